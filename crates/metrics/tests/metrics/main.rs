//! The metrics against closed forms, a plain search and RDKit.

mod coverage;
mod matching;
mod oracle;
mod repair;
mod rmsd;
mod whole;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::{Ensemble, Molecule};
use ssd_geometry::Point;

fn molecule(smiles: &str) -> Molecule {
    Molecule::from_smiles(smiles).unwrap()
}

fn ensemble(smiles: &str, conformers: Vec<Vec<Point>>) -> Ensemble {
    Ensemble { name: smiles.into(), molecule: molecule(smiles), conformers }
}

fn seeded(seed: u64) -> Pcg64 {
    Pcg64::seed_from_u64(seed)
}

fn jittered(rng: &mut Pcg64, points: &[Point], reach: f32) -> Vec<Point> {
    points.iter().map(|point| point.map(|x| x + reach * rng.random_range(-1.0..1.0))).collect()
}

/// Random positions. The metrics do not care whether a geometry is physical.
fn cloud(rng: &mut Pcg64, molecule: &Molecule) -> Vec<Point> {
    jittered(rng, &vec![[0.0; 3]; molecule.atoms.len()], 3.0)
}

fn mirrored(points: &[Point]) -> Vec<Point> {
    points.iter().map(|&[x, y, z]| [-x, y, z]).collect()
}
