//! Input that would take the toolkit minutes or gigabytes, or make it panic.

use ssd_chemistry::{Atom, Bond, BondOrder, Error, Molecule, Structure, structures};

use crate::{ALANINE, molecule, read_one, read_sdf};

fn irons(count: u16, bonds: impl Iterator<Item = [u16; 2]>) -> Structure {
    let atoms = vec![Atom { element: 26, charge: 0, isotope: 0 }; count.into()];
    let bonds = bonds.map(|atoms| Bond { atoms, order: BondOrder::Single }).collect();
    let positions = (0..count).map(|atom| [f32::from(atom), 0.0, 1.0]).collect();
    Structure {
        molecule: Molecule { atoms, bonds, ..Molecule::default() },
        positions,
        has_bonds: true,
        ..Structure::default()
    }
}

fn all_pairs(count: u16) -> impl Iterator<Item = [u16; 2]> {
    (0..count).flat_map(|b| (0..b).map(move |a| [a, b]))
}

/// Four-membered rings that share their corners and close a circle, which has 2ⁿ shortest ways round.
fn necklace(beads: u16) -> Structure {
    let bead =
        |k: u16| [[0, 1], [0, 2], [1, 3], [2, 3]].map(|ends| ends.map(|end| (3 * k + end) % (3 * beads)));
    irons(3 * beads, (0..beads).flat_map(bead))
}

#[test]
fn a_table_with_too_many_rings_is_refused_but_can_be_scored() {
    for (structure, error) in [
        (irons(44, all_pairs(44)), Error::Tangle),
        (irons(200, all_pairs(200)), Error::Tangle),
        (irons(2000, all_pairs(80)), Error::TooManyRings(3081)),
        (necklace(28), Error::TooManyRingPaths),
        (necklace(280), Error::TooManyRingPaths),
    ] {
        assert_eq!(structure.molecule.sanitized(), Err(error.clone()));
        let mut text = Vec::new();
        structure.append_sdf(&mut text).unwrap();
        text.extend(ALANINE.bytes());
        let [refused, neighbour] = read_sdf(&text).try_into().unwrap();
        assert_eq!((refused.unwrap_err().error, neighbour.is_ok()), (error, true));

        let file = tempfile::NamedTempFile::with_suffix(".sdf").unwrap();
        std::fs::write(&file, text).unwrap();
        let as_given = structures::open(file.path()).unwrap().next().unwrap().unwrap().unwrap();
        assert_eq!((&as_given.molecule, as_given.valid_molecule()), (&structure.molecule, None));
    }
}

#[test]
fn a_hoop_of_benzene_rings_is_read_up_to_fourteen() {
    let hoop = |rings: usize| format!("c12ccc(cc1){}c1ccc2cc1", "c1ccc(cc1)".repeat(rings - 2));
    let bonds = molecule(&hoop(14)).kekule_bonds().unwrap();
    assert_eq!((bonds.len(), bonds.iter().filter(|bond| bond.order == BondOrder::Double).count()), (154, 42));
    for extension in ["", " |wU:3.3,c:1|"] {
        assert_eq!(Molecule::from_smiles(&(hoop(28) + extension)), Err(Error::TooManyRingPaths));
    }
}

#[test]
fn deep_nesting_and_absurd_counts_are_refused() {
    let nested = format!("{}C{}", "C(".repeat(10_000), ")".repeat(10_000));
    assert_eq!(Molecule::from_smiles(&nested), Err(Error::TooManyAtoms(10_001)));
    for counts in ["COUNTS 2000000000 0", "counts 2000000000 0", "COUNTS 1 2000000000"] {
        let header = "\n\n\n  0  0  0  0  0  0  0  0  0  0999 V3000\nM  V30 BEGIN CTAB";
        let [entry] = read_sdf(format!("{header}\nM  V30 {counts} 0 0 0\nM  V30 END CTAB\nM  END\n"))
            .try_into()
            .unwrap();
        assert_eq!(entry.unwrap_err().line, 6, "{counts}");
    }
}

#[test]
fn a_label_that_is_not_ascii_costs_nothing() {
    let labelled =
        ALANINE.replace("M  END", "M  STY  1   1 SUP\nM  SAL   1  1   1\nM  SMT   1\u{a0}α\nM  END");
    assert_eq!(read_one(labelled).molecule, read_one(ALANINE).molecule);
}

#[test]
fn wildcards_in_an_aromatic_ring_are_refused_before_kekulisation() {
    assert_eq!(Molecule::from_smiles(&format!("c1ccC{}C1", "*".repeat(80))), Err(Error::Query));
}
