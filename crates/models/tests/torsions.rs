//! The torsion density and the united-atom representation, against closed forms and finite differences.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use ssd_chemistry::Molecule;
use ssd_dynamics::gaussian_points;
use ssd_geometry::{Point, RigidMotion, distance};
use ssd_kernels::{Compute, Precision, values};
use ssd_models::torsions::*;
use ssd_models::{Environment, ExplicitAtoms, FlagshipConfig, Weights};

fn build_structure(smiles: &str, rng: &mut Pcg64Mcg) -> (Molecule, Vec<Point>) {
    let molecule = Molecule::from_smiles(smiles).unwrap();
    let positions = gaussian_points(rng, molecule.atoms.len(), 3.0);
    (molecule, positions)
}

#[test]
fn torsion_bonds_skip_methyls_and_span_alkynes() {
    let list = |smiles| -> Vec<_> {
        let bonds = list_torsion_bonds(&Molecule::from_smiles(smiles).unwrap());
        bonds.into_iter().map(|bond| (bond.dihedrals[0], bond.is_cyclic, bond.moves_only_hydrogens)).collect()
    };
    assert_eq!(list("CCCC"), [([0, 1, 2, 3], false, false)]);
    assert_eq!(list("CCC#CCC"), [([0, 1, 4, 5], false, false)]);
    assert_eq!(list("CO"), []);
    assert_eq!(list("CCC#N"), []);
    assert!(matches!(list("CCO")[..], [([0, 1, 2, _], false, true)]));
    assert_eq!(list("C1CCC1").iter().filter(|bond| bond.1).count(), 4);
}

#[test]
fn a_profile_is_its_fourier_series_in_the_rotated_dihedral() {
    let (molecule, mut positions) = build_structure("CCCC", &mut Pcg64Mcg::seed_from_u64(0));
    positions[..4].copy_from_slice(&[[1.0, 0.0, -0.5], [0.0; 3], [0.0, 0.0, 1.5], [1.0, 0.0, 2.0]]);
    RigidMotion::rotation_about([positions[1], positions[2]], 2.0).apply(&mut positions[3..4]);
    // A von Mises density about 180°.
    let coefficients = std::array::from_fn(|index| if index == 0 { -4.0 } else { 0.0 });
    let profile = TorsionProfile::new(&list_torsion_bonds(&molecule)[0], &[coefficients], &positions);
    assert!((profile.find_nearest_mode() + 2.0 - std::f32::consts::PI).abs() < 0.01);
    assert!((profile.interpolate(-2.0) - profile.0[0] + 4.0 - 4.0 * 2f32.cos()).abs() < 0.01);
    assert!((profile.0.iter().map(|value| value.exp()).sum::<f32>() - 1.0).abs() < 1e-5);
}

#[test]
fn the_batched_loss_equals_that_of_the_profiles_on_every_device() {
    let rng = &mut Pcg64Mcg::seed_from_u64(1);
    let config = FlagshipConfig { width: 32, pair_width: 32, layers: 2, mlp_ratio: 1 };
    let network = TorsionNetwork::new(&config).unwrap();
    let mut parameters = network.layout().initial_values(0);
    parameters.iter_mut().flatten().for_each(|value| *value += rng.random_range(-0.1..0.1));
    let structures = ["CC(C)C(=O)NC1CCOC1", "C", "OCc1ccccc1"].map(|smiles| build_structure(smiles, rng));
    for compute in Compute::all(Precision::F32) {
        let (weights, mut expected) = (Weights::upload(network.layout(), &parameters, &compute), 0.0);
        for (molecule, positions) in &structures {
            let graph = TorsionGraph::new(molecule, Environment::Bound).unwrap();
            for (bond, coefficients) in
                graph.bonds.iter().zip(network.predict(&weights, &graph, &compute).unwrap())
            {
                expected += TorsionProfile::new(bond, &coefficients, positions).compute_loss()
                    * f32::from(!bond.moves_only_hydrogens);
            }
        }
        let examples = structures
            .each_ref()
            .map(|(molecule, x)| TorsionExample::new(molecule, x, Environment::Bound).unwrap());
        let actual =
            values(network.compute_loss(&weights, &network.build_batch(&examples.each_ref(), 1.0, &compute)))
                [0];
        assert!(
            (actual / expected - 1.0).abs() < 1e-4 + 10.0 * compute.rounding(),
            "{compute}: {actual}, {expected}"
        );
    }
}

#[test]
fn the_contact_gradient_matches_finite_differences() {
    let rng = &mut Pcg64Mcg::seed_from_u64(2);
    let (molecule, positions) = build_structure("NCCCOc1ccccc1S", rng);
    let bonds = list_torsion_bonds(&molecule).into_iter().filter(|bond| !bond.moves_only_hydrogens);
    let bonds: Vec<_> = bonds.map(|bond| (bond, TorsionProfile::from_logits([0.0; ANGLE_COUNT]))).collect();
    let [direction, mut gradient] = [(); 2].map(|()| vec![0.0; CONTACT_PARAMETERS]);
    let direction: Vec<f32> = direction.iter().map(|_| rng.random_range(-1.0..1.0)).collect();
    let evaluate = |step: f32, gradient: &mut [f32]| {
        let parameters: Vec<f32> = direction.iter().map(|value| value * step).collect();
        add_contact_gradient(&parameters, (&molecule, &positions), &bonds, gradient)
    };
    evaluate(0.0, &mut gradient);
    let actual: f32 = gradient.iter().zip(&direction).map(|(a, b)| a * b).sum();
    let expected = (evaluate(0.01, &mut gradient) - evaluate(-0.01, &mut gradient)) / 0.02;
    assert!(expected.abs() > 0.1 && (actual - expected).abs() < 0.01, "{actual}, {expected}");
}

#[test]
fn placed_hydrogens_complete_each_carbon() {
    // Propane's carbons, with bonds of 1.53 Å at 112°.
    let (molecule, carbons) =
        (Molecule::from_smiles("CCC").unwrap(), [[-1.268, 0.856, 0.0], [0.0; 3], [1.268, 0.856, 0.0]]);
    let positions = ExplicitAtoms::new(&molecule, true).add_hydrogens(&carbons);
    assert_eq!(molecule.check_geometry(&positions), Ok(()));
    let separations = molecule.graph_distances();
    for (a, b) in
        (3..11).flat_map(|a| (3..a).map(move |b| (a, b))).filter(|(a, b)| separations[a * 11 + b] == 2)
    {
        assert!((distance(positions[a], positions[b]) - 1.77).abs() < 0.02, "hydrogens {a} and {b}");
    }
}
