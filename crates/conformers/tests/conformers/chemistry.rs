//! Geometry that a chemist expects under the default options.

use crate::{generate, generate_with, measure_dihedral};
use ssd_chemistry::force_field::{ForceField, Relaxation};
use ssd_conformers::{Environment, Molecule, Options};
use ssd_geometry::{Point, distance};
use ssd_models::torsions::list_torsion_bonds;

const OSIMERTINIB: &str = "COc1cc(N(C)CCN(C)C)c(NC(=O)C=C)cc1Nc1nccc(n1)-c1cn(C)c2ccccc12";

fn list_elements(molecule: &Molecule, atoms: [u16; 4]) -> [u8; 4] {
    atoms.map(|atom| molecule.atoms[usize::from(atom)].element)
}

/// The dihedrals O=C–X–Y of each bond from a carbonyl carbon to an X of `element` that has a hydrogen.
fn list_acyl_dihedrals(molecule: &Molecule, element: u8) -> Vec<[u16; 4]> {
    let neighbours = molecule.neighbours();
    let has_hydrogen = |atom: u16| {
        neighbours[atom.into()].iter().any(|&next| molecule.atoms[usize::from(next)].element == 1)
    };
    (list_torsion_bonds(molecule).into_iter().flat_map(|bond| bond.dihedrals))
        .flat_map(|[a, b, c, d]| [[a, b, c, d], [d, c, b, a]])
        .filter(|&atoms| list_elements(molecule, atoms)[..3] == [8, 6, element])
        .filter(|&[oxo, _, x, _]| neighbours[oxo.into()].len() == 1 && has_hydrogen(x))
        .collect()
}

/// How many of `dihedrals` are over 90° in `conformers`, and their total number.
fn count_anti(dihedrals: &[[u16; 4]], conformers: &[Vec<Point>]) -> (usize, usize) {
    let angles = conformers
        .iter()
        .flat_map(|positions| dihedrals.iter().map(|&atoms| measure_dihedral(atoms, positions)));
    assert!(!dihedrals.is_empty());
    (angles.filter(|angle| angle.abs() > 90.0).count(), dihedrals.len() * conformers.len())
}

/// For each ring of six atoms, whether its dihedrals alternate in sign and are all over 35°.
fn classify_chairs(molecule: &Molecule, positions: &[Point]) -> Vec<bool> {
    let mut rings: Vec<_> = molecule.find_bond_rings().into_iter().filter(|ring| ring.len() == 6).collect();
    rings.sort_by_key(|ring| ring.iter().min().copied());
    rings.dedup_by_key(|ring| ring.iter().min().copied());
    let is_chair = |ring: &Vec<u16>| {
        let angle = |first: usize| {
            measure_dihedral(std::array::from_fn(|offset| ring[(first + offset) % 6]), positions)
        };
        (0..6).all(|first| angle(first).abs() > 35.0 && angle(first) * angle(first + 1) < 0.0)
    };
    rings.iter().map(is_chair).collect()
}

#[test]
fn bonds_are_those_of_the_force_field() {
    for environment in [Environment::Bound, Environment::Vacuum] {
        let (molecule, conformers) =
            generate_with(OSIMERTINIB, Options { environment: Some(environment), ..Options::default() });
        let field = ForceField::mmff94s(&molecule).unwrap();
        for positions in conformers {
            let mut minimum = positions.clone();
            field.relax(&mut minimum, &Relaxation::default());
            for [a, b] in molecule.bonds.iter().map(|bond| bond.atoms.map(usize::from)) {
                let (actual, expected) =
                    (distance(positions[a], positions[b]), distance(minimum[a], minimum[b]));
                let tolerance =
                    if molecule.atoms[a].element.min(molecule.atoms[b].element) == 1 { 0.015 } else { 0.04 };
                assert!(
                    (actual - expected).abs() < tolerance,
                    "{environment}: bond {a}-{b} is {actual}, not {expected}"
                );
            }
        }
    }
}

#[test]
fn secondary_amides_are_trans() {
    let peptide = format!("CC(=O){}NC", "N[C@@H](C)C(=O)N[C@@H](CC(C)C)C(=O)NCC(=O)".repeat(5));
    let cyclic_peptide = "C[C@@H]1NC(=O)[C@H](C)NC(=O)CNC(=O)[C@H](C)NC(=O)[C@@H](C)NC(=O)CNC1=O";
    for smiles in ["CC(=O)Nc1nccs1", "CC(=O)NC1CC1", &peptide, cyclic_peptide] {
        for environment in [Environment::Bound, Environment::Vacuum] {
            let (molecule, conformers) =
                generate_with(smiles, Options { environment: Some(environment), ..Options::default() });
            let amides = list_acyl_dihedrals(&molecule, 7);
            assert_eq!(count_anti(&amides, &conformers[..1]).0, 0, "{environment}: {smiles}");
            let (cis_count, total) = count_anti(&amides, &conformers);
            assert!(
                environment == Environment::Vacuum || cis_count * 10 <= total,
                "{smiles}: {cis_count} of {total}"
            );
        }
    }
}

#[test]
fn saturated_six_rings_are_chairs() {
    let maltotriose = "OC[C@H]1O[C@H](O[C@H]2[C@H](O)[C@@H](O)[C@@H](O[C@H]3[C@H](O)[C@@H](O)[C@H](O)O[C@@H]3CO)O[C@@H]2CO)\
                       [C@H](O)[C@@H](O)[C@@H]1O";
    let cyclodextrin = "OC[C@H]1O[C@@H]2O[C@H]3[C@H](O)[C@@H](O)[C@@H](O[C@H]4[C@H](O)[C@@H](O)[C@@H](O[C@H]5[C@H](O)[C@@H](O)\
                        [C@@H](O[C@H]6[C@H](O)[C@@H](O)[C@@H](O[C@H]7[C@H](O)[C@@H](O)[C@@H](O[C@H]8[C@H](O)[C@@H](O)[C@@H](O\
                        [C@H]1[C@H](O)[C@H]2O)O[C@@H]8CO)O[C@@H]7CO)O[C@@H]6CO)O[C@@H]5CO)O[C@@H]4CO)O[C@@H]3CO";
    for (smiles, ring_count) in [("NC[C@H]1CC[C@@H](CC1)C(O)=O", 1), (maltotriose, 3), (cyclodextrin, 7)] {
        for seed in 0..3 {
            let (molecule, conformers) =
                generate_with(smiles, Options { count: 1, seed, ..Options::default() });
            assert_eq!(
                classify_chairs(&molecule, &conformers[0]),
                vec![true; ring_count],
                "seed {seed}: {smiles}"
            );
        }
    }
}

#[test]
fn a_dihydropyridine_is_not_flat() {
    for positions in generate("C1C=CN(C)C=C1C(N)=O", 10).1 {
        assert!(measure_dihedral([6, 0, 1, 2], &positions).abs() > 8.0);
    }
}

#[test]
fn ring_substituents_are_equatorial_first() {
    for smiles in ["CC1CCC(CC1)", "CN1CCC(CC1)", "CN1CCN(CC1)c1ccccc1"] {
        let angle = measure_dihedral([0, 1, 2, 3], &generate(smiles, 1).1[0]);
        assert!(angle.abs() > 150.0, "{smiles}: {angle}");
    }
}

#[test]
fn a_bound_zwitterion_has_no_internal_salt_bridge() {
    let fexofenadine = "CC(C)(C(=O)[O-])c1ccc(cc1)[C@H](O)CCC[NH+]1CCC(CC1)C(O)(c1ccccc1)c1ccccc1";
    for (smiles, cation, anions, limit) in
        [("[NH3+]CC1(CC(=O)[O-])CCCCC1", 0, [5, 6], 4), (fexofenadine, 17, [4, 5], 0)]
    {
        let is_bridged = |positions: &&Vec<Point>| {
            anions.iter().any(|&anion| distance(positions[cation], positions[anion]) < 3.3)
        };
        let conformers = generate(smiles, 40).1;
        assert!(
            !is_bridged(&&conformers[0]) && conformers.iter().filter(is_bridged).count() <= limit,
            "{smiles}"
        );
    }
}

#[test]
fn a_long_linker_is_more_open_when_bound_than_in_vacuum() {
    let degrader = "Cc1sc2c(c1C)C(c1ccc(Cl)cc1)=N[C@@H](CC(=O)NCCOCCOCCNC(=O)COc1cccc3c1C(=O)N([C@H]1CCC(=O)NC1=O)C3=O)c1nnc(C)n1-2";
    let [bound, vacuum] = [Environment::Bound, Environment::Vacuum].map(|environment| {
        let conformers =
            generate_with(degrader, Options { environment: Some(environment), ..Options::default() }).1;
        conformers.iter().map(|positions| ssd_geometry::mean_radius(positions)).sum::<f32>() / 10.0
    });
    assert!(bound > 6.0 && bound > vacuum, "{bound} and {vacuum}");
}

#[test]
fn a_bound_carboxylic_acid_is_syn() {
    let (molecule, conformers) = generate("N[C@@H](Cc1ccccc1)C(=O)O", 30);
    assert_eq!(count_anti(&list_acyl_dihedrals(&molecule, 8), &conformers), (0, 30));
}

#[test]
fn cumulated_bonds_have_their_twist() {
    let cases = [
        ("OC(=O)C=C=CC", [1, 3, 5, 6], 90.0),
        ("CC(C)N=C=NC(C)C", [1, 3, 5, 6], 90.0),
        ("CC=C=C=CC", [0, 1, 4, 5], 0.0),
    ];
    for (smiles, atoms, expected) in cases {
        for positions in generate(smiles, 10).1 {
            let angle = measure_dihedral(atoms, &positions).abs();
            assert!((angle.min(180.0 - angle) - expected).abs() < 20.0, "{smiles}: {angle}");
        }
    }
}

#[test]
fn groups_outside_mmff_have_their_bond_lengths() {
    let cases = [
        ("FS(F)(F)(F)(F)c1ccc(O)cc1", [0, 1], 1.58),
        ("CC(=O)O[I](OC(C)=O)c1ccccc1", [3, 4], 2.15),
        ("F[P-](F)(F)(F)(F)F", [0, 1], 1.60),
        ("CO[O]", [1, 2], 1.33),
        ("OB(O)c1ccccc1", [0, 1], 1.37),
        ("C[Se]C", [0, 1], 1.95),
        ("C[Si](C)(C)C", [0, 1], 1.87),
        ("CC#[N+][O-]", [2, 3], 1.22),
        ("CC#[C-]", [1, 2], 1.23),
        ("FF", [0, 1], 1.41),
        ("CN=C=S", [2, 3], 1.58),
    ];
    for (smiles, [a, b], expected) in cases {
        for positions in generate(smiles, 4).1 {
            let length = distance(positions[a], positions[b]);
            assert!((length - expected).abs() < 0.07, "{smiles}: {length}");
        }
    }
}

#[test]
fn a_z_hydrazone_has_no_clash() {
    let (molecule, conformers) = generate(r"C/C=N\NC(=O)c1ccccc1", 30);
    let (separations, atom_count) = (molecule.graph_distances(), molecule.atoms.len());
    for (a, b) in
        (0..12).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|(a, b)| separations[a * atom_count + b] > 3)
    {
        assert!(
            conformers.iter().all(|positions| distance(positions[a], positions[b]) > 2.5),
            "atoms {a} and {b}"
        );
    }
}
