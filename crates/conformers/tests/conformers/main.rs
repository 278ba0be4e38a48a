//! Generation with the built-in model.

mod chemistry;
mod options;
mod scores;

use ssd_conformers::{Compute, ConformerGenerator, Model, Molecule, Options, Precision};
use ssd_geometry::{Point, dihedral};
use std::sync::LazyLock;

static MODEL: LazyLock<Model> = LazyLock::new(Model::built_in);

fn build_generator(options: Options) -> ConformerGenerator {
    ConformerGenerator::new(&MODEL, &Compute::cpu(Precision::F32), options).unwrap()
}

/// The molecule, whose heavy atoms are in the order of `smiles`, and the positions of its conformers.
fn generate_with(smiles: &str, options: Options) -> (Molecule, Vec<Vec<Point>>) {
    let molecule = Molecule::from_smiles(smiles).unwrap();
    let set = build_generator(options)
        .generate(&[&molecule])
        .remove(0)
        .unwrap_or_else(|error| panic!("{smiles}: {error}"));
    (molecule, set.conformers.into_iter().map(|conformer| conformer.positions).collect())
}

fn generate(smiles: &str, count: usize) -> (Molecule, Vec<Vec<Point>>) {
    generate_with(smiles, Options { count, ..Options::default() })
}

/// In degrees.
fn measure_dihedral(atoms: [u16; 4], positions: &[Point]) -> f32 {
    dihedral(atoms.map(|atom| positions[usize::from(atom)])).to_degrees()
}
