use std::f32::consts::PI;

use ssd_chemistry::Flaw;
use ssd_chemistry::force_field::{DihedralRestraint, ForceField, Relaxation};
use ssd_geometry::{Point, dihedral};

use crate::force_field::embedded;
use crate::{ALANINE, molecule, read_one};

#[test]
fn a_mirror_image_is_the_other_isomer() {
    let record = read_one(ALANINE);
    let (mut alanine, positions) = (record.molecule, record.positions.unwrap());
    let mirrored: Vec<Point> = positions.iter().map(|&[x, y, z]| [-x, y, z]).collect();
    assert_eq!(alanine.stereo, molecule("C[C@H](N)C(=O)O").stereo);
    assert!(alanine.stereo.matches(&positions) && !alanine.stereo.matches(&mirrored));
    assert_eq!(alanine.check_geometry(&mirrored), Err(Flaw::Centre { atom: 1 }));

    let reread = alanine.stereo.read_from(&mirrored);
    alanine.perceive_stereo(&mirrored);
    assert_eq!(alanine.stereo, reread);
    assert_eq!(alanine.to_smiles().unwrap(), "C[C@@H](N)C(=O)O");
    assert_eq!(alanine.check_geometry(&mirrored), Ok(()));
}

#[test]
fn each_kind_of_damage_is_named() {
    let record = read_one(ALANINE);
    let sound = record.positions.unwrap();
    let flaw = |damage: &dyn Fn(&mut Vec<Point>)| {
        let mut positions = sound.clone();
        damage(&mut positions);
        record.molecule.check_geometry(&positions).unwrap_err()
    };
    assert_eq!(record.molecule.check_geometry(&sound), Ok(()));
    assert!(matches!(flaw(&|p| p.truncate(5)), Flaw::PositionCount { .. }));
    assert_eq!(flaw(&|p| p[4][1] = f32::NAN), Flaw::NotFinite { atom: 4 });
    assert!(flaw(&|p| p.iter_mut().for_each(|point| point[2] *= 0.05)).is_stereo());
    assert!(matches!(
        flaw(&|p| p.as_flattened_mut().iter_mut().for_each(|x| *x *= 1.2)),
        Flaw::BondLength { .. }
    ));
    assert!(matches!(flaw(&|p| p[6] = p[7]), Flaw::Angle { atoms: [7, 0, 6], .. }));

    let bent = [[0.0, 0.0, 0.0], [1.15, 0.0, 0.0], [-0.53, 0.92, 0.0]];
    assert!(matches!(molecule("C#N").check_geometry(&bent), Err(Flaw::Angle { .. })));
    let overlapping = molecule("[Cl-].[Cl-]").check_geometry(&[[0.0; 3], [2.0, 0.0, 0.0]]);
    assert_eq!(overlapping, Err(Flaw::Clash { atoms: [0, 1], distance: 2.0 }));
}

#[test]
fn a_double_bond_twisted_halfway_is_neither_isomer() {
    let twisted = |degrees: f32| {
        let (sin, cos) = degrees.to_radians().sin_cos();
        [[-0.5, 1.3, 0.0], [0.0; 3], [1.22, 0.0, 0.0], [1.72, 1.3 * cos, 1.3 * sin]]
    };
    let (cis, trans) = (molecule(r"F/N=N\F"), molecule("F/N=N/F"));
    for (degrees, verdicts) in
        [(0.0, [true, false]), (-80.0, [false; 2]), (100.0, [false; 2]), (170.0, [false, true])]
    {
        assert_eq!([&cis, &trans].map(|isomer| isomer.check_geometry(&twisted(degrees)).is_ok()), verdicts);
        assert_eq!(cis.stereo.matches(&twisted(degrees)), degrees.abs() < 90.0);
    }
}

#[test]
fn planar_groups_must_be_planar_and_cyclohexane_must_not() {
    for (smiles, paths) in
        [("c1ccccc1", [[0, 1, 2, 3], [6, 0, 1, 7]]), ("CC=C", [[0, 1, 2, 7], [0, 1, 2, 8]])]
    {
        let molecule = molecule(smiles);
        let mut positions = embedded(&molecule, 0).unwrap();
        let restraints = paths.map(|atoms: [u16; 4]| {
            let angle = dihedral(atoms.map(|atom| positions[usize::from(atom)])) + 1.2;
            DihedralRestraint { atoms, angle, stiffness: 1000.0 }
        });
        let field = ForceField::general(&molecule).unwrap();
        field.relax_restrained(&molecule.stereo, &mut positions, &restraints, &Relaxation::default());
        let result = molecule.check_geometry(&positions);
        assert!(matches!(result, Err(Flaw::NotPlanar { .. })), "{smiles}: {result:?}");
    }
    let get_vertex = |index: usize, radius: f32, z: f32| {
        let (sin, cos) = (60.0 * index as f32).to_radians().sin_cos();
        [radius * cos, radius * sin, z]
    };
    let hydrogens = (0..6).flat_map(|index| [0.87, -0.87].map(|z| get_vertex(index, 2.2, z)));
    let hexagon: Vec<Point> = (0..6).map(|index| get_vertex(index, 1.54, 0.0)).chain(hydrogens).collect();
    assert_eq!(molecule("C1CCCCC1").check_geometry(&hexagon), Err(Flaw::PlanarRing { atom: 0 }));
}

#[test]
fn a_crowded_cis_amide_clashes_as_in_posebusters() {
    let hydrazone = molecule(r"C/C=N\NC(=O)c1ccccc1");
    let field = ForceField::general(&hydrazone).unwrap();
    for (amide_angle, is_sound) in [(PI, true), (0.0, false)] {
        let mut positions = embedded(&hydrazone, 0).unwrap();
        let restraints = [([2, 3, 4, 6], amide_angle), ([1, 2, 3, 4], PI), ([3, 4, 6, 7], 0.5)];
        let restraints =
            restraints.map(|(atoms, angle)| DihedralRestraint { atoms, angle, stiffness: 200.0 });
        field.relax_restrained(&hydrazone.stereo, &mut positions, &restraints, &Relaxation::default());
        let result = hydrazone.check_geometry(&positions);
        assert!(
            if is_sound { result.is_ok() } else { matches!(result, Err(Flaw::Clash { .. })) },
            "{result:?}"
        );
    }
}
