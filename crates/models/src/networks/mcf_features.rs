//! MCF's features of an atom: the graph Laplacian's eigenvectors, and one-hot chemistry.

use crate::rings::RingBond;
use nalgebra::DMatrix;
use ssd_chemistry::{BondOrder, Molecule, Neighbours};

const EIGENVECTORS: usize = 32;
/// Aromaticity, degree, hybridisation, implicit valence, charge, ring count and ring sizes.
const ONE_HOT: [usize; 7] = [1, 8, 6, 8, 4, 5, 6];

/// The features of an atom, for data of so many elements.
pub(super) fn width(elements: usize) -> usize {
    EIGENVECTORS + elements + ONE_HOT.iter().sum::<usize>()
}

/// The solutions of Lv = λDv after the constant one, by rising λ and times √n, as columns.
fn eigenvectors(molecule: &Molecule, neighbours: &Neighbours) -> Vec<Vec<f32>> {
    let n = molecule.atoms.len();
    let scale = |atom: usize| (neighbours[atom].len().max(1) as f64).sqrt().recip();
    let mut laplacian = DMatrix::<f64>::identity(n, n);
    for [i, j] in molecule.bonds.iter().map(|bond| bond.atoms.map(usize::from)) {
        laplacian[(i, j)] = -scale(i) * scale(j);
        laplacian[(j, i)] = laplacian[(i, j)];
    }
    let (eigen, mut order) = (laplacian.symmetric_eigen(), (0..n).collect::<Vec<_>>());
    order.sort_by(|&a, &b| eigen.eigenvalues[a].total_cmp(&eigen.eigenvalues[b]));
    let entry = |atom: usize, vector: usize| {
        (eigen.eigenvectors[(atom, vector)] * scale(atom) * (n as f64).sqrt()) as f32
    };
    order
        .into_iter()
        .skip(1)
        .take(EIGENVECTORS)
        .map(|vector| (0..n).map(|atom| entry(atom, vector)).collect())
        .collect()
}

/// sp, sp², sp³, sp³d, sp³d², or none, as 0 to 5.
fn hybridisation(molecule: &Molecule, neighbours: &Neighbours, atom: usize) -> usize {
    let count = |atom: usize, order| neighbours.orders(atom).iter().filter(|&&own| own == order).count();
    let is_unsaturated = |atom: usize| count(atom, BondOrder::Single) < neighbours[atom].len();
    let is_conjugated = || neighbours[atom].iter().any(|&other| is_unsaturated(other.into()));
    match (molecule.atoms[atom].element, neighbours[atom].len()) {
        (1, _) | (_, 7..) => 5,
        (_, degree @ 4..) => degree - 2,
        (_, ..=2) if count(atom, BondOrder::Triple) > 0 || count(atom, BondOrder::Double) > 1 => 0,
        (15 | 16, 3) => 2,
        (7 | 8, _) if is_conjugated() => 1,
        _ => 2 - usize::from(is_unsaturated(atom)),
    }
}

/// `[n, width]`. Hydrogens are explicit, so the implicit valence is always 0.
pub(super) fn of(molecule: &Molecule, elements: &[u8]) -> Vec<f32> {
    let (neighbours, rings, width) =
        (molecule.neighbours(), molecule.smallest_rings(), width(elements.len()));
    let mut ring_sizes = vec![Vec::new(); molecule.atoms.len()];
    for bond in &molecule.bonds {
        let size = RingBond::of(bond.atoms, &neighbours, &rings).map(|ring| ring.size);
        bond.atoms.iter().for_each(|&atom| ring_sizes[usize::from(atom)].extend(size));
    }
    let (vectors, mut features) =
        (eigenvectors(molecule, &neighbours), vec![0.0; molecule.atoms.len() * width]);
    for (index, (row, atom)) in features.chunks_exact_mut(width).zip(&molecule.atoms).enumerate() {
        row.iter_mut().zip(&vectors).for_each(|(value, vector)| *value = vector[index]);
        let marked: [Vec<usize>; 8] = [
            Vec::from_iter(elements.iter().position(|&element| element == atom.element)),
            Vec::from_iter(neighbours.orders(index).contains(&BondOrder::Aromatic).then_some(0)),
            vec![neighbours[index].len().min(7)],
            vec![hybridisation(molecule, &neighbours, index)],
            vec![0],
            vec![if atom.charge.unsigned_abs() <= 1 { (atom.charge + 1) as usize } else { 3 }],
            vec![ring_sizes[index].len().saturating_sub(1).min(4)],
            ring_sizes[index].iter().filter(|&&size| size <= 8).map(|size| size - 3).collect(),
        ];
        let mut start = EIGENVECTORS;
        for (places, length) in marked.into_iter().zip([elements.len()].into_iter().chain(ONE_HOT)) {
            places.into_iter().for_each(|place| row[start + place] = 1.0);
            start += length;
        }
    }
    features
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_has_cosines_as_its_eigenvectors() {
        let chain = Molecule::from_smiles("C#CC#C").unwrap();
        let (features, along) = (of(&chain, &[1, 6, 7, 8, 9]), [1, 2, 3, 4, 0, 5]);
        assert_eq!(features.len(), 6 * 75);
        for mode in 1..6 {
            let found: Vec<f32> =
                features.chunks(75).map(|row| row[mode - 1] / features[4 * 75 + mode - 1]).collect();
            for (value, place) in found.into_iter().zip(along) {
                assert!((value - (std::f32::consts::PI * (mode * place) as f32 / 5.0).cos()).abs() < 1e-5);
            }
        }
    }
}
