//! Terminal oxygens, amines and axes.

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand_pcg::Pcg64;
use ssd_chemistry::force_field::{DihedralRestraint, ForceField, Relaxation};
use ssd_chemistry::symmetry::stereo_isomorphism;
use ssd_chemistry::{Flaw, Isomers, Molecule, sdf};
use ssd_geometry::{Point, dihedral};

use crate::force_field::embedded;
use crate::smiles::shuffled;
use crate::{molecule, read_one, read_sdf};

const BINOL: &str = "Oc1ccc2ccccc2c1-c1c(O)ccc2ccccc12";
const TROGERS_BASE: &str = "Cc1ccc2c(c1)CN1CN2Cc2cc(C)ccc21";

fn mirror(positions: &[Point]) -> Vec<Point> {
    positions.iter().map(|&[x, y, z]| [-x, y, z]).collect()
}

fn is_same_isomer(a: &Molecule, b: &Molecule) -> bool {
    stereo_isomorphism(a, b).is_some()
}

#[test]
fn sites_are_counted() {
    for (smiles, centre_count, axis_count) in [
        ("CCOP(=O)([O-])OC", 0, 0),
        ("CCOP(=O)(O)OC", 0, 0),
        ("CCOP(=S)([S-])OC", 0, 0),
        ("CS(=O)O", 0, 0),
        ("Nc1ncnc2c1ncn2C1OC(COP(=O)(O)OP(=O)(O)OP(=O)(O)O)C(O)C1O", 4, 0),
        ("CCOP(=O)([S-])OC", 1, 0),
        ("CCOP(=[18O])([O-])OC", 1, 0),
        ("CN1OC1(C)C", 1, 0),
        (TROGERS_BASE, 2, 0),
        ("CN(CC)CCC", 0, 0),
        ("CC1(C)CC2CCN1CC2=O", 1, 0),
        (BINOL, 0, 1),
        ("Cc1ccccc1-n1c(C)nc2ccccc2c1=O", 0, 1),
        ("Fc1cccc(O)c1-c1ncccc1F", 0, 0),
        ("CC=C=CC", 0, 1),
        ("CN=C=NC", 0, 0),
    ] {
        let sites = molecule(smiles).open_sites();
        assert_eq!((sites.centres.len(), sites.axes.len()), (centre_count, axis_count), "{smiles}");
    }
    assert!(molecule("CCO[P@](=O)([O-])OC").stereo.is_empty() && molecule("C[N@](CC)CCC").stereo.is_empty());
}

/// `benchmarks/oracles/stereo_fixture.py` made the fixture: each conformer is followed by its drawing.
#[test]
fn marks_mean_what_they_do_in_rdkit() {
    let records: Vec<_> = read_sdf(include_str!("stereo.sdf")).into_iter().map(Result::unwrap).collect();
    for [conformer, drawing] in records.as_chunks().0 {
        let spellings: Vec<&str> = conformer.fields[0].1.lines().collect();
        let (expected, positions) = (molecule(spellings[0]), conformer.positions.as_ref().unwrap());
        let is_specified = expected.stereo.axes.len() == 1
            || expected
                .stereo
                .centres
                .iter()
                .any(|centre| expected.atoms[usize::from(centre.atom)].element == 7);
        assert!(is_specified && expected.stereo.matches(positions), "{}", spellings[0]);
        assert!(!expected.stereo.matches(&mirror(positions)), "{}", spellings[0]);
        assert!(conformer.molecule.open_sites().is_empty() && conformer.molecule.stereo.matches(positions));
        assert!(is_same_isomer(&drawing.molecule, &expected), "the drawing of {}", spellings[0]);
        for spelling in spellings {
            assert!(is_same_isomer(&molecule(spelling), &expected), "{spelling}");
        }
    }
}

#[test]
fn an_allene_tag_follows_the_written_order() {
    // By the OpenSMILES rule, seen from N the atoms Br, O and C run anticlockwise, so N–C–C–O is +90°.
    let allene = molecule("NC(Br)=[C@]=C(O)C");
    let positions = embedded(&allene, 0).unwrap();
    assert!(dihedral([0, 1, 4, 5].map(|atom| positions[atom])).sin() > 0.95);
    for (first, second) in [
        ("NC(Br)=[C@]=C(O)C", "NC(Br)=[C@AL1]=C(O)C"),
        ("NC(Br)=[C@]=C(O)C", "BrC(N)=[C@AL2]=C(O)C"),
        ("NC(Br)=[C@]=C(O)C", "NC(=[C@]=C(O)C)Br"),
        ("NC(Br)=[C@]=C(O)C", "NC(Br)=[C@@]=C1O.C1"),
        ("CC=[C@]=CC", "CC([H])=[C@]=C([H])C"),
        ("CC=[C@]=CC", "C(C)=[C@@]=CC"),
    ] {
        assert!(is_same_isomer(&molecule(first), &molecule(second)), "{second}");
    }
    assert!(!is_same_isomer(&molecule("CC=[C@]=CC"), &molecule("CC=[C@@]=CC")));
}

#[test]
fn a_wedge_specifies_a_drawn_allene() {
    let atoms = [(-0.75, 1.3), (0.0, 0.0), (1.5, 0.0), (3.0, 0.0), (3.75, 1.3)];
    let atoms = atoms.map(|(x, y)| format!("{x:10.4}{y:10.4}    0.0000 C   0  0\n")).concat();
    // Seen along +x, the first methyl group is at +y, and a clockwise turn takes +y to +z.
    for (code, expected) in [(1, Some(true)), (6, Some(false)), (0, None)] {
        let bonds = format!("  1  2  1  0\n  2  3  2  0\n  3  4  2  0\n  4  5  1  {code}\n");
        let record =
            read_one(format!("\n\n\n  5  4  0  0  0  0  0  0  0  0999 V2000\n{atoms}{bonds}M  END\n"));
        let axis = record.molecule.stereo.axes.first().map(|axis| (axis.atoms, axis.is_positive));
        assert_eq!(axis, expected.map(|is_positive| ([0, 1, 3, 4], is_positive)));
    }
}

#[test]
fn a_drawn_atropisomer_is_kept() {
    assert_eq!(read_one(include_str!("atropisomer.mol")).molecule.stereo.axes.len(), 1);
}

#[test]
fn open_axes_and_amines_are_told_apart_and_survive_smiles_and_sdf() {
    let mut rng = Pcg64::seed_from_u64(1);
    for (smiles, site_count) in [(BINOL, 1), ("CC=C=CC", 1), ("CN1OC1(C)C", 1), (TROGERS_BASE, 2)] {
        let open = molecule(smiles);
        let positions = (0..5).find_map(|seed| embedded(&open, seed)).unwrap();
        let (mut isomers, mut labels) = (Isomers::new(&open), BTreeSet::new());
        for positions in [mirror(&positions), positions] {
            let isomer = isomers.of(&positions).unwrap();
            let specified = Molecule { stereo: isomer.stereo.clone(), ..open.clone() };
            assert_eq!(isomer.open.len(), site_count, "{smiles}");
            assert!(is_same_isomer(&molecule(&isomer.smiles), &specified), "{}", isomer.smiles);
            for _ in 0..4 {
                assert_eq!(shuffled(&specified, &mut rng).to_smiles().unwrap(), isomer.smiles);
            }
            let mut text = Vec::new();
            sdf::Writer::new(&open).unwrap().append(&mut text, "", &positions, [("", ""); 0]).unwrap();
            assert_eq!(read_one(text).molecule.stereo, specified.stereo, "{smiles}");
            labels.insert(isomer.smiles.clone());
        }
        assert_eq!(labels.len(), 2, "{labels:?}");
    }
}

#[test]
fn repair_inverts_an_axis_or_an_amine_and_keeps_the_other_centre() {
    for template in [
        "C[C@H](O)C=[C?]=CC",
        "C[C@H](O)C[N?]1OC1(C)C",
        "Cc1cccc(F)c1-c1c(C)cccc1[C@H](C)O |w?:7.7|",
        "CC(=O)N(C)c1c(C)cccc1[C@H](C)O |w?:5.5|",
    ] {
        let marks = if template.contains('|') { ["U", "D"] } else { ["@", "@@"] };
        let [from, to] = marks.map(|mark| molecule(&template.replace('?', mark)));
        assert_eq!(to.stereo.len(), 2, "{template}");
        assert!(is_same_isomer(&molecule(&to.to_smiles().unwrap()), &to), "{template}");
        let mut positions = embedded(&from, 0).unwrap();
        assert!(to.check_geometry(&positions).unwrap_err().is_stereo(), "{template}");
        let field = ForceField::general(&to).unwrap();
        assert!(
            field.repair_stereo(&to.stereo, &mut positions, &Relaxation::default()).is_some(),
            "{template}"
        );
        assert_eq!(to.check_geometry(&positions), Ok(()), "{template}");
    }
}

#[test]
fn relaxation_keeps_an_axis_against_a_restraint() {
    let biphenyl = molecule("Fc1ccccc1-c1ccccc1F |wU:6.6|");
    let ([axis], field) = (biphenyl.stereo.axes.as_array().unwrap(), ForceField::general(&biphenyl).unwrap());
    let start = embedded(&biphenyl, 0).unwrap();
    let angle = if axis.is_positive { -1.0 } else { 1.0 };
    let restraints = [DihedralRestraint { atoms: axis.atoms, angle, stiffness: 50.0 }];
    let [kept, free] = [biphenyl.stereo.clone(), Default::default()].map(|stereo| {
        let mut positions = start.clone();
        field.relax_restrained(&stereo, &mut positions, &restraints, &Relaxation::default());
        positions
    });
    assert!(biphenyl.stereo.matches(&kept));
    assert_eq!(biphenyl.check_geometry(&free), Err(Flaw::Axis { atoms: [6, 7] }));
}
