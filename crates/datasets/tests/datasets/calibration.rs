use std::f32::consts::{PI, TAU};

use ssd_chemistry::{Atom, Bond, BondOrder, Ensemble, Molecule};
use ssd_datasets::{Calibration, Dataset, Error, Split};

/// A regular ring away from the origin, with one conformer for each radius.
fn ring(element: u8, size: u16, radii: &[f32]) -> Ensemble {
    let molecule = Molecule {
        atoms: vec![Atom { element, charge: 0, isotope: 0 }; size.into()],
        bonds: (1..size).map(|atom| Bond { atoms: [atom - 1, atom], order: BondOrder::Single }).collect(),
        ..Molecule::default()
    };
    let angles = (0..size).map(|atom| TAU * f32::from(atom) / f32::from(size));
    let place =
        |&radius: &f32| angles.clone().map(|a| [5.0 + radius * a.cos(), radius * a.sin(), -2.0]).collect();
    Ensemble { name: String::new(), molecule, conformers: radii.iter().map(place).collect() }
}

#[track_caller]
fn assert_near(found: f32, expected: f32) {
    assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
}

#[test]
fn molecules_count_equally_however_many_conformers_they_have() {
    let data = Dataset::from_ensembles([ring(6, 6, &[1.0, 2.0, 3.0]), ring(16, 8, &[4.0])]).unwrap();
    let calibration = Calibration::of(&[(&data, 1.0)]).unwrap();
    assert_near(calibration.shell_radius, 3.0);
    assert_near(calibration.min_bond, 2.0 * (PI / 6.0).sin());
    assert_near(calibration.max_atom_radius, 4.0);
    assert_eq!((calibration.median_atoms, calibration.max_atoms, calibration.elements), (6, 8, vec![6, 16]));
}

#[test]
fn data_sets_count_by_weight_whatever_their_size() {
    let many = Dataset::from_ensembles(vec![ring(6, 4, &[1.0]); 9]).unwrap();
    let one = Dataset::from_ensembles([ring(7, 10, &[5.0])]).unwrap();
    let mixed = Calibration::of(&[(&many, 1.0), (&one, 3.0)]).unwrap();
    assert_near(mixed.shell_radius, 4.0);
    assert_eq!(mixed.median_atoms, 10);
    assert_eq!(
        Calibration::of(&[(&many, 2.0), (&one, 0.0)]).unwrap(),
        Calibration::of(&[(&many, 1.0)]).unwrap()
    );
    for weights in [[0.0, 0.0], [2.0, -1.0], [1.0, f64::NAN], [1.0, f64::INFINITY]] {
        let result = Calibration::of(&[(&many, weights[0]), (&one, weights[1])]);
        assert!(matches!(result, Err(Error::InvalidWeights(_))));
    }
}

#[test]
fn a_power_law_is_recovered_despite_a_lone_atom() {
    let rings = [1, 3, 10, 40].map(|size| ring(6, size, &[0.4 * f32::from(size).powf(0.6)]));
    let fit = Calibration::of(&[(&Dataset::from_ensembles(rings).unwrap(), 1.0)]).unwrap().radius_fit;
    assert_near(fit.scale, 0.4);
    assert_near(fit.exponent, 0.6);

    let one_size = Dataset::from_ensembles([ring(6, 5, &[2.0])]).unwrap();
    assert_near(Calibration::of(&[(&one_size, 1.0)]).unwrap().radius_fit.radius(5), 2.0);
}

#[test]
fn the_sample_is_whole_and_calibrates_like_qm9() {
    let parts = [Split::Train, Split::Val, Split::Test].map(|split| Dataset::sample(split).unwrap());
    assert_eq!(parts.each_ref().map(Dataset::len), [4000, 100, 200]);
    let keys = |data: &Dataset| -> std::collections::HashSet<u64> {
        (0..data.len()).map(|index| ssd_chemistry::symmetry::graph_key(&data.molecule(index))).collect()
    };
    let [train, val, test] = parts.each_ref().map(keys);
    assert!(train.is_disjoint(&val) && train.is_disjoint(&test) && val.is_disjoint(&test));

    let calibration = Calibration::of(&[(&parts[0], 1.0)]).unwrap();
    assert!((calibration.shell_radius - 2.27).abs() < 0.02 && (calibration.min_bond - 0.96).abs() < 0.005);
    assert_eq!(calibration.elements, [1, 6, 7, 8, 9]);
    let json = serde_json::to_string(&calibration).unwrap();
    assert_eq!(serde_json::from_str::<Calibration>(&json).unwrap(), calibration);
}
