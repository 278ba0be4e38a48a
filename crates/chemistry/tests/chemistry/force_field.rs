use std::f32::consts::{PI, TAU};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::force_field::{DihedralRestraint, ForceField, Relaxation};
use ssd_chemistry::{Molecule, Record};
use ssd_geometry::{Point, dihedral, distance, signed_volume};

use crate::{molecule, read_sdf};

/// `benchmarks/oracles/mmff.py` made it from `mmff.smi`. Each record names the RDKit version.
fn fixture() -> Vec<(Record, ForceField, Vec<Point>)> {
    let records = read_sdf(include_str!("mmff.sdf")).into_iter().map(Result::unwrap);
    let prepare = |record: Record| {
        let (field, positions) = (ForceField::mmff94(&record.molecule).unwrap(), record.positions.clone());
        (record, field, positions.unwrap())
    };
    records.map(prepare).collect()
}

pub fn shaken(positions: &[Point], size: f32, seed: u64) -> Vec<Point> {
    let mut rng = Pcg64::seed_from_u64(seed);
    positions.iter().map(|point| point.map(|x| x + rng.random_range(-size..size))).collect()
}

/// A sound conformer, repaired from nothing but noise.
pub fn embedded(molecule: &Molecule, seed: u64) -> Option<Vec<Point>> {
    let mut positions = shaken(&vec![[0.0; 3]; molecule.atoms.len()], 3.0, seed);
    let field = ForceField::general_mmff94(molecule).unwrap();
    field.repair_stereo(&molecule.stereo, &mut positions, &Relaxation::default()).map(|_| positions)
}

#[test]
fn energies_equal_rdkits_unless_a_length_is_corrected() {
    let mut different = Vec::new();
    for (record, plain, positions) in fixture() {
        let fields = [("MMFF94", plain), ("MMFF94s", ForceField::mmff94s(&record.molecule).unwrap())];
        let is_equal = fields.iter().all(|(name, field)| {
            let theirs: f64 = record.fields.iter().find(|field| field.0 == *name).unwrap().1.parse().unwrap();
            (field.energy(&positions) - theirs).abs() < 5e-4
        });
        different.extend((!is_equal).then_some(record.title));
    }
    // RDKit gives a conjugated bond of each the length of a saturated one. `fallback.rs` tests those lengths.
    let corrected = ["O=c1cc(-c2nn[n-]n2)[nH]c(N=[N+]=[N-])n1", "COc1cccccc1=O"];
    assert_eq!(different, corrected);
}

#[test]
fn gradients_equal_finite_differences() {
    for (record, field, positions) in fixture() {
        let positions = shaken(&positions, 0.15, 1);
        for (index, &slope) in field.energy_and_gradient(&positions).1.as_flattened().iter().enumerate() {
            let energy = |shift: f32| {
                let mut moved = positions.clone();
                moved.as_flattened_mut()[index] += shift;
                field.energy(&moved)
            };
            let estimate = ((energy(0.002) - energy(-0.002)) / 0.004) as f32;
            assert!(
                (slope - estimate).abs() < 0.05 + 2e-3 * slope.abs(),
                "{}: {slope}, {estimate}",
                record.title
            );
        }
    }
}

#[test]
fn relaxation_reaches_a_sound_minimum_quickly_and_repeatably() {
    for (record, field, positions) in fixture() {
        let [mut first, mut second] = [0; 2].map(|_| shaken(&positions, 0.2, 2));
        let relaxed = field.relax(&mut first, &Relaxation::default());
        assert!(relaxed.converged && relaxed.steps < 150, "{}: {relaxed:?}", record.title);
        assert_eq!((field.relax(&mut second, &Relaxation::default()), &second), (relaxed, &first));
        let (energy, gradient) = field.energy_and_gradient(&first);
        assert!(energy == relaxed.energy && energy < field.energy(&positions));
        assert!(gradient.iter().all(|&force| distance(force, [0.0; 3]) < 0.051));
        assert_eq!(record.molecule.check_geometry(&first), Ok(()), "{}", record.title);
    }
}

#[test]
fn relaxation_inverts_no_site_however_distorted_the_start() {
    for (record, _, positions) in fixture() {
        for seed in 0..20 {
            let mut positions = shaken(&positions, 1.0, seed);
            let stereo = record.molecule.stereo.read_from(&positions);
            let isomer = Molecule { stereo, ..record.molecule.clone() };
            ForceField::mmff94(&isomer).unwrap().relax(&mut positions, &Relaxation::default());
            assert!(isomer.stereo.matches(&positions), "{}", record.title);
        }
    }
}

#[test]
fn each_stiffness_holds_its_own_dihedrals() {
    let butylcyclohexane = molecule("CCCCC1CCCCC1");
    let field = ForceField::mmff94(&butylcyclohexane).unwrap();
    let start = shaken(&embedded(&butylcyclohexane, 0).unwrap(), 0.2, 4);
    let turns = |chain_stiffness, ring_stiffness| {
        let mut end = start.clone();
        let relaxed =
            field.relax(&mut end, &Relaxation { chain_stiffness, ring_stiffness, ..Default::default() });
        assert!(relaxed.converged && relaxed.energy == field.energy(&end));
        [[0, 1, 2, 3], [5, 6, 7, 8]].map(|path| {
            let turn = dihedral(path.map(|atom| end[atom])) - dihedral(path.map(|atom| start[atom]));
            ((turn + PI).rem_euclid(TAU) - PI).abs()
        })
    };
    let [free, chain, ring] = [turns(0.0, 0.0), turns(1000.0, 0.0), turns(0.0, 1000.0)];
    assert!(chain[0] < 0.1 * free[0] && chain[1] > 0.5 * free[1], "{free:?} {chain:?}");
    assert!(ring[1] < 0.3 * free[1] && ring[0] > 0.5 * free[0], "{free:?} {ring:?}");
}

#[test]
fn restraints_set_listed_and_unlisted_dihedrals() {
    // The last path spans a triple bond, so MMFF has no torsion on it.
    for (smiles, atoms) in [("CCCC", [0, 1, 2, 3]), ("CCCC", [3, 2, 1, 0]), ("CCC#CCC", [0, 1, 4, 5])] {
        let molecule = molecule(smiles);
        let field = ForceField::mmff94(&molecule).unwrap();
        let mut positions = embedded(&molecule, 0).unwrap();
        let angle = dihedral(atoms.map(|atom| positions[usize::from(atom)])) + 0.6;
        let restraints = [DihedralRestraint { atoms, angle, stiffness: 500.0 }];
        let options = Relaxation { chain_stiffness: 500.0, ..Default::default() };
        let relaxed = field.relax_restrained(&molecule.stereo, &mut positions, &restraints, &options);
        let error = dihedral(atoms.map(|atom| positions[usize::from(atom)])) - angle;
        assert!(relaxed.converged && error.cos() > 0.02f32.cos(), "{smiles}: {error} {relaxed:?}");
        assert_eq!(relaxed.energy, field.energy(&positions));
    }
}

#[test]
fn invert_atom_inverts_an_amine() {
    for smiles in ["CN(CC)CCC", "CN1CCCCC1"] {
        let amine = molecule(smiles);
        let field = ForceField::mmff94(&amine).unwrap();
        let around = amine.neighbours()[1].to_vec();
        let get_volume = |positions: &[Point]| {
            signed_volume([1, around[0], around[1], around[2]].map(|atom| positions[usize::from(atom)]))
        };
        let mut positions = embedded(&amine, 0).unwrap();
        let before = get_volume(&positions);
        field.invert_atom(1, &mut positions);
        field.relax(&mut positions, &Relaxation::default());
        assert!(before * get_volume(&positions) < -1.0, "{smiles}");
        assert_eq!(amine.check_geometry(&positions), Ok(()));
    }
}

#[test]
fn weaker_electrostatics_loosen_a_salt_bridge() {
    let (_, field, mut positions) = fixture().remove(0);
    let mut relax = |electrostatics| {
        let energy = field.relax(&mut positions, &Relaxation { electrostatics, ..Default::default() }).energy;
        (energy, distance(positions[0], positions[5]).min(distance(positions[0], positions[6])))
    };
    let (full, none) = (relax(1.0), relax(0.0));
    assert!(none.0 > full.0 + 1.0 && none.1 > full.1 + 0.1, "{full:?} {none:?}");
}

#[test]
fn degenerate_geometry_gives_finite_results() {
    for smiles in ["[Cl-]", "C#N", "CC#CC", "C/C=C/[C@H](N)C(=O)O"] {
        let molecule = molecule(smiles);
        let field = ForceField::mmff94(&molecule).unwrap();
        for spacing in [0.0, 1e-6, 1.2, 500.0] {
            let start: Vec<Point> =
                (0..molecule.atoms.len()).map(|k| [k as f32 * spacing, 0.0, 0.0]).collect();
            let (energy, gradient) = field.energy_and_gradient(&start);
            assert!(energy.is_finite() && gradient.as_flattened().iter().all(|x| x.is_finite()));
            let mut positions = start.clone();
            let options = Relaxation { chain_stiffness: 5.0, ..Default::default() };
            assert!(field.relax(&mut positions, &options).energy.is_finite(), "{smiles} {spacing}");
            let repaired = field.repair_stereo(&molecule.stereo, &mut positions, &options);
            assert!(repaired.is_some() || spacing > 100.0, "{smiles} {spacing}");
        }
        let mut lost = vec![[f32::NAN; 3]; molecule.atoms.len()];
        assert_eq!(field.relax(&mut lost, &Relaxation::default()).energy, f64::INFINITY);
        assert_eq!(field.repair_stereo(&molecule.stereo, &mut lost, &Relaxation::default()), None);
    }
}

#[test]
fn missing_parameters_are_named() {
    for (smiles, cause) in [("OB(O)c1ccccc1", "atom 2 (B)"), ("[H]B([H])C", "atom 2 (B)"), ("C[Se]C", "(Se)")]
    {
        let message = ForceField::mmff94(&molecule(smiles)).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn any_isomer_of_a_sugar_a_steroid_or_a_macrolide_can_be_had() {
    let mut rng = Pcg64::seed_from_u64(3);
    for (record, field, start) in
        fixture().into_iter().filter(|(record, ..)| record.molecule.stereo.len() >= 5)
    {
        for _ in 0..30 {
            let mut wanted = record.molecule.clone();
            wanted
                .stereo
                .centres
                .iter_mut()
                .for_each(|centre| centre.corners.swap(2, rng.random_range(2..4)));
            wanted.stereo.double_bonds.iter_mut().for_each(|bond| bond.cis = rng.random());
            let mut positions = start.clone();
            let relaxed = field.repair_stereo(&wanted.stereo, &mut positions, &Relaxation::default());
            assert_eq!(relaxed.map(|r| r.energy), Some(field.energy(&positions)), "{:?}", wanted.to_smiles());
            assert_eq!(wanted.check_geometry(&positions), Ok(()));
        }
    }
}

#[test]
fn repair_of_one_centre_leaves_the_others_side_alone() {
    let (from, to) = (molecule("CCC[C@H](F)CCC[C@H](C)O"), molecule("CCC[C@H](F)CCC[C@@H](C)O"));
    let start = embedded(&from, 1).unwrap();
    let mut end = start.clone();
    ForceField::mmff94(&to).unwrap().repair_stereo(&to.stereo, &mut end, &Relaxation::default()).unwrap();
    assert!(to.stereo.matches(&end) && ssd_geometry::superposed_rmsd(&start[..6], &end[..6]) < 0.1);
}

#[test]
fn possible_isomers_are_found_from_noise_and_impossible_ones_never() {
    for (smiles, is_possible) in [
        ("C[C@]12CC[C@H](CC1=O)C2(C)C", true),
        (r"c1ccccc1/N=N\c1ccccc1", true),
        ("C1CCC/C=C/CC1", true),
        ("C[S@@](=O)c1ccc(C)cc1", true),
        ("CN1CC[C@]23c4c5ccc(O)c4O[C@H]2[C@@H](O)C=C[C@H]3[C@H]1C5", true),
        (
            "CC[C@H]1OC(=O)[C@H](C)[C@@H](O)[C@H](C)[C@@H](O)[C@](C)(O)C[C@@H](C)C(=O)[C@H](C)[C@@H](O)[C@]1(C)O",
            true,
        ),
        ("C[C@]12CC[C@@H](CC1=O)C2(C)C", false),
        (r"Cc1cc(/N=N\c2ccc(S(=O)(=O)[N-]c3ccccn3)cc2)cc(C)c1[O-]", true),
        ("O=C1C[C@@H]2CC[C@H]1C2", true),
        ("O=C1C[C@H]2CC[C@H]1C2", false),
        ("C1C[C@H]2CC[C@H]1C2=O", false),
        ("CN1[C@H]2CC[C@H]1CC(=O)C2", false),
    ] {
        let found = (0..20).filter_map(|seed| embedded(&molecule(smiles), seed)).count();
        assert_eq!(found, if is_possible { 20 } else { 0 }, "{smiles}");
    }
}

#[test]
fn only_one_relation_of_two_bridgeheads_is_ever_built() {
    for template in [
        "O=C1C[C@H]2CC[C?H]1OC2",
        "O=C1C[C@H]2CCC[C?H]1C2",
        "O=C1CC[C@H]2CCC[C?H]1C2",
        "O=C1CC[C@H]2CCC[C?H]1O2",
        "O=C1C[C@H]2CCC[C?H]1CC2",
        "O=C1C[C@]2(C)CC[C?]1(F)OC2",
        "O=C1CCC[C@H]2CC[C?H]1N2",
    ] {
        let mut found = ["@", "@@"].map(|mark| {
            let isomer = molecule(&template.replace('?', mark));
            (0..20).filter_map(|seed| embedded(&isomer, seed)).count()
        });
        found.sort_unstable();
        assert_eq!(found, [0, 20], "{template}");
    }
}

#[test]
#[cfg(unix)]
fn ctrl_c_still_arrives_while_many_threads_set_up_force_fields() {
    let (sender, receiver) = std::sync::mpsc::channel();
    ctrlc::set_handler(move || sender.send(()).unwrap()).unwrap();
    let interrupt = || {
        let command = format!("kill -INT {}", std::process::id());
        assert!(std::process::Command::new("sh").args(["-c", &command]).status().unwrap().success());
        receiver.recv_timeout(std::time::Duration::from_secs(30)).expect("the handler was replaced");
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..10).for_each(|_| drop(fixture())));
        }
        (0..3).for_each(|_| interrupt());
    });
    interrupt();
}
