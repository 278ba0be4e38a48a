//! Geometry where MMFF has no parameters or wrong ones.

use ssd_chemistry::force_field::{ForceField, Relaxation};
use ssd_chemistry::{Flaw, Molecule};
use ssd_geometry::{Point, RigidMotion, dihedral, distance};

use crate::force_field::{embedded, shaken};
use crate::molecule;

fn build_conformer(smiles: &str) -> (Molecule, ForceField, Vec<Point>) {
    let molecule = molecule(smiles);
    let field = ForceField::general(&molecule).unwrap_or_else(|error| panic!("{smiles}: {error}"));
    let mut positions = shaken(&vec![[0.0; 3]; molecule.atoms.len()], 3.0, 0);
    if field.repair_stereo(&molecule.stereo, &mut positions, &Relaxation::default()).is_none() {
        field.relax(&mut positions, &Relaxation::default());
        panic!("{smiles}: {:?}", molecule.check_geometry(&positions));
    }
    (molecule, field, positions)
}

fn measure_angle(positions: &[Point], [a, b, c]: [usize; 3]) -> f32 {
    let [x, y, z] = [(a, b), (b, c), (a, c)].map(|(i, j)| distance(positions[i], positions[j]));
    ((x * x + y * y - z * z) / (2.0 * x * y)).clamp(-1.0, 1.0).acos().to_degrees()
}

/// The acute angle between the two planes of a dihedral, in degrees.
fn measure_twist(positions: &[Point], path: [usize; 4]) -> f32 {
    dihedral(path.map(|atom| positions[atom])).cos().abs().acos().to_degrees()
}

/// The expected values are typical of gas-phase and crystal structures.
#[test]
fn bond_lengths_are_near_experiment() {
    let mut errors = Vec::new();
    for (smiles, [a, b], expected) in [
        ("CC#[N+][O-]", [1, 2], 1.169),
        ("CC#[N+][O-]", [2, 3], 1.217),
        ("CC#[C-]", [1, 2], 1.24),
        ("FF", [0, 1], 1.412),
        ("FOF", [0, 1], 1.405),
        ("[H][H]", [0, 1], 0.741),
        ("CN=C=S", [1, 2], 1.21),
        ("CN=C=S", [2, 3], 1.57),
        ("S=C=S", [0, 1], 1.553),
        ("[C-]#[O+]", [0, 1], 1.128),
        ("C#CC#C", [1, 2], 1.383),
        ("c1ccnnc1", [3, 4], 1.337),
        ("COc1cccccc1=O", [7, 8], 1.45),
        ("NS(=O)(=O)c1nnc(NC(N)=[NH2+])s1", [7, 8], 1.38),
        ("c1ccc(s1)-c1cn[nH]c1", [3, 5], 1.46),
        ("O=c1cc(-c2nn[n-]n2)[nH]cn1", [3, 4], 1.46),
        ("O=Nc1ccccc1", [1, 2], 1.44),
        ("C=C=C=C", [1, 2], 1.283),
        ("C[N+]#CC", [1, 2], 1.14),
        ("C=P(C)(C)C", [0, 1], 1.66),
        ("CN=P(C)(C)C", [1, 2], 1.58),
        ("O=S=O", [0, 1], 1.431),
        ("[O-]N=O", [0, 1], 1.25),
        ("[O-]N=O", [1, 2], 1.25),
        ("CO[O]", [1, 2], 1.32),
        ("CN(C)[O]", [1, 3], 1.28),
        ("OB(O)c1ccccc1", [0, 1], 1.37),
        ("OB(O)c1ccccc1", [1, 3], 1.565),
        ("C[B-](O)(O)O", [1, 2], 1.48),
        ("F[B-](F)(F)c1ccccc1", [0, 1], 1.41),
        ("C[Se]C", [0, 1], 1.945),
        ("C[Se][Se]C", [1, 2], 2.326),
        ("c1cc[se]c1", [2, 3], 1.855),
        ("C[As](C)(=O)[O-]", [0, 1], 1.92),
        ("FS(F)(F)(F)(F)c1ccc(O)cc1", [0, 1], 1.58),
        ("FS(F)(F)(F)(F)c1ccc(O)cc1", [1, 6], 1.80),
        ("F[P-](F)(F)(F)(F)F", [0, 1], 1.60),
        ("CC(=O)O[I](OC(C)=O)c1ccccc1", [3, 4], 2.156),
        ("CC(=O)O[I](OC(C)=O)c1ccccc1", [4, 9], 2.09),
    ] {
        let positions = build_conformer(smiles).2;
        let length = distance(positions[a], positions[b]);
        if (length - expected).abs() > 0.05 {
            errors.push(format!("{smiles} {a}-{b}: {length}, expected {expected}"));
        }
    }
    assert!(errors.is_empty(), "{errors:#?}");
}

#[test]
fn angles_are_near_experiment() {
    let mut errors = Vec::new();
    for (smiles, path, expected) in [
        ("CC#[N+][O-]", [1, 2, 3], 180.0),
        ("OB(O)c1ccccc1", [0, 1, 2], 118.0),
        ("COB(OC)OC", [0, 1, 2], 121.0),
        ("CB1OCCO1", [2, 1, 5], 113.0),
        ("F[B-](F)(F)F", [0, 1, 2], 109.5),
        ("C[Se]C", [0, 1, 2], 96.3),
        ("c1cc[se]c1", [2, 3, 4], 87.8),
        ("C[C+](C)C", [0, 1, 2], 120.0),
        ("CO[O]", [0, 1, 2], 111.0),
        ("O=S=O", [0, 1, 2], 119.3),
        ("c1ccccc1[I+]c1ccccc1", [5, 6, 7], 95.0),
        ("CC(=O)O[I](OC(C)=O)c1ccccc1", [3, 4, 9], 83.0),
        ("ClI(Cl)c1ccccc1", [0, 1, 2], 178.0),
    ] {
        let degrees = measure_angle(&build_conformer(smiles).2, path);
        if (degrees - expected).abs() > 6.0 {
            errors.push(format!("{smiles} {path:?}: {degrees}, expected {expected}"));
        }
    }
    assert!(errors.is_empty(), "{errors:#?}");
}

#[test]
fn unusual_groups_get_sound_conformers() {
    for smiles in [
        "OB1OCc2cc(F)ccc12",
        "CC1(C)OB(c2ccccc2)OC1(C)C",
        "CB(C)N(C)C",
        "[BH3-][N+](C)(C)C",
        "b1ccccn1",
        "B",
        "F[B-]1(F)n2cccc2C=C2C=CC=[N+]12",
        "O=C1OI(=O)(O)c2ccccc12",
        "CC(=O)OI1(OC(C)=O)(OC(C)=O)OC(=O)c2ccccc12",
        "FC(F)(F)I1OC(=O)c2ccccc12",
        "O=c1c2ccccc2[se]n1-c1ccccc1",
        "C[Se](=O)O",
        "C[Se+](C)C",
        "C[Se-]",
        "NC(N)=[Se]",
        "CC1(C)CCCC(C)(C)N1[O]",
        "[CH2]c1ccccc1",
        "[c]1ccccc1",
        "[c-]1ccccc1",
        "[CH3]",
        "[CH3-]",
        "C[C]C",
        "[OH]",
        "CC(=O)[CH-]C(C)=O",
        "C[Si](C)(C)[O-]",
        "C[Si-]12(OCCO1)OCCO2",
        "CP12(OCCO1)OCCO2",
        "O=S(=O)=O",
        "C[Sn](C)(C)C",
        "O=I(=O)(=O)[O-]",
        "[O-]Cl=O",
        "O=[N+]=O",
        "[N]=O",
        "N#N",
        "O=O",
        "[O-][O+]=O",
        "Cl",
        "I",
        "[SiH4]",
        "C[S]",
        "[F-]",
        "c1cc[s+]cc1",
        "O=C1CCC2N3CC12C3",
        "C[Te]C",
        "C[Al](C)C",
        "CN=S(C)C",
        "C#P",
        "C[S+](C)[CH2-]",
        "FS(F)(F)N(C)C",
    ] {
        let (molecule, field, mut positions) = build_conformer(smiles);
        let relaxed = field.relax(&mut positions, &Relaxation::default());
        assert!(relaxed.converged, "{smiles}: {relaxed:?}");
        assert_eq!(molecule.check_geometry(&positions), Ok(()), "{smiles}");
    }
    assert!(ForceField::general(&molecule("Cl[Pt]Cl")).unwrap_err().to_string().contains("atom 2 (Pt)"));
}

#[test]
fn hypervalent_atoms_relax_to_their_polyhedra_from_random_starts() {
    // The numbers of angles near 90°, 120° and 180°.
    for (smiles, expected) in [
        ("F[P-](F)(F)(F)(F)F", [12, 0, 3]),
        ("FS(F)(F)(F)(F)C(F)(F)F", [12, 0, 3]),
        ("FP(F)(F)(F)F", [6, 3, 1]),
        ("FP(F)(C)(C)C", [6, 3, 1]),
        ("FI(F)(F)(F)F", [8, 0, 2]),
        ("ClI(Cl)C", [2, 0, 1]),
        ("I[I-]I", [0, 0, 1]),
    ] {
        let molecule = molecule(smiles);
        let (field, ligands) = (ForceField::general(&molecule).unwrap(), molecule.neighbours()[1].to_vec());
        for seed in 0..20 {
            let mut positions = shaken(&vec![[0.0; 3]; molecule.atoms.len()], 2.0, seed);
            field.relax(&mut positions, &Relaxation::default());
            let mut counts = [0; 3];
            for (index, &a) in ligands.iter().enumerate() {
                for &b in &ligands[..index] {
                    let degrees = measure_angle(&positions, [a.into(), 1, b.into()]);
                    for (count, ideal) in counts.iter_mut().zip([90.0, 120.0, 180.0]) {
                        *count += usize::from((degrees - ideal).abs() < 10.0);
                    }
                }
            }
            assert_eq!(counts, expected, "{smiles}, seed {seed}");
        }
    }
}

#[test]
fn a_pyramidal_iodane_fails_the_check() {
    let pyramid = [[1.8, 0.0, 0.0], [0.0; 3], [0.0, 1.8, 0.0], [0.0, 0.0, 1.8]];
    assert_eq!(molecule("FI(F)F").check_geometry(&pyramid), Err(Flaw::Polyhedron { atom: 1 }));
}

#[test]
fn cumulenes_have_the_right_twist_and_the_check_tests_it() {
    for (smiles, path, expected) in [
        ("OC(=O)C=C=CC", [1, 3, 5, 6], 90.0),
        ("CC(C)N=C=NC(C)C", [1, 3, 5, 6], 90.0),
        ("CC=C=NC", [0, 1, 3, 4], 90.0),
        ("CC=C=C=CC", [0, 1, 4, 5], 0.0),
        ("CC=C=C=C=CC", [0, 1, 5, 6], 90.0),
    ] {
        let molecule = molecule(smiles);
        for build in [ForceField::mmff94, ForceField::general] {
            let mut positions = embedded(&molecule, 1).unwrap();
            // Rotates the far end by 80° about the chain.
            let [_, near, far, _] = path;
            let origin = positions[far];
            let axis =
                std::array::from_fn(|k| (origin[k] - positions[near][k]) / distance(origin, positions[near]));
            let shift = RigidMotion::translation(origin);
            let turn = shift.compose(&RigidMotion::rotation(axis, 1.4)).compose(&shift.inverse());
            let distances = molecule.graph_distances();
            for (point, row) in positions.iter_mut().zip(distances.chunks(molecule.atoms.len())) {
                if row[near] == row[far] + (far - near) as u8 {
                    turn.apply(std::slice::from_mut(point));
                }
            }
            assert!(matches!(molecule.check_geometry(&positions), Err(Flaw::Cumulene { .. })), "{smiles}");
            assert!(build(&molecule).unwrap().relax(&mut positions, &Relaxation::default()).converged);
            assert!((measure_twist(&positions, path) - expected).abs() < 5.0, "{smiles}");
            assert_eq!(molecule.check_geometry(&positions), Ok(()), "{smiles}");
        }
    }
}

#[test]
fn a_boronic_acid_is_planar() {
    let positions = build_conformer("OB(O)c1ccccc1").2;
    // Atom 9 is the hydrogen on atom 0.
    assert!(measure_twist(&positions, [9, 0, 1, 2]) < 10.0 && measure_twist(&positions, [0, 1, 3, 2]) < 3.0);
}

#[test]
fn typed_parts_keep_their_mmff_terms() {
    let (paracetamol, field, positions) = build_conformer("CC(=O)Nc1ccc(O)cc1");
    assert_eq!(field.energy(&positions), ForceField::mmff94s(&paracetamol).unwrap().energy(&positions));
    let (_, borylated_field, borylated) = build_conformer("CC(=O)Nc1ccc(B(O)O)cc1");
    assert!(borylated_field.has_fallback_atoms() && !field.has_fallback_atoms());
    for [a, b] in [[0, 1], [1, 2], [1, 3], [3, 4]] {
        assert!((distance(positions[a], positions[b]) - distance(borylated[a], borylated[b])).abs() < 0.003);
    }
}

#[test]
fn fallback_gradients_equal_finite_differences() {
    for smiles in ["CC=C=CB(O)O", "FS(F)(F)(F)(F)C[Se]C"] {
        let (_, field, positions) = build_conformer(smiles);
        let positions = shaken(&positions, 0.15, 1);
        for (index, &slope) in field.energy_and_gradient(&positions).1.as_flattened().iter().enumerate() {
            let [above, below] = [0.002, -0.002].map(|shift| {
                let mut moved = positions.clone();
                moved.as_flattened_mut()[index] += shift;
                field.energy(&moved)
            });
            let estimate = ((above - below) / 0.004) as f32;
            assert!((slope - estimate).abs() < 0.05 + 2e-3 * slope.abs(), "{smiles}: {slope}, {estimate}");
        }
    }
}
