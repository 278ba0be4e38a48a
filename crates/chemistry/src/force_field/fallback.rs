//! Angles and torsions at atoms that MMFF cannot describe, from their VSEPR shapes.

use super::lengths::get_element_constants;
use crate::element::{CARBON, NITROGEN};
use crate::vsepr::{Shell, dot};
use crate::{BondOrder, Molecule, Neighbours};

/// The force constant of an angle, in mdyn Å/rad².
pub(super) const ANGLE_CONSTANT: f64 = 0.75;
/// The same for trans ligands of an atom with four or more. It outweighs the right angles, so that a start
/// with the ligands in another order is no local minimum.
pub(super) const TRANS_CONSTANT: f64 = 5.0;
/// The same for cis ligands.
pub(super) const CIS_CONSTANT: f64 = 1.2;
/// The out-of-plane constant of a trigonal atom, in mdyn Å/rad².
pub(super) const OUT_OF_PLANE_CONSTANT: f64 = 0.08;

/// The rest angle in degrees at an atom of steric number 4 or less. `ring` is the size of the ring that
/// holds the angle, if it is 5 or less.
pub(super) fn estimate_rest_angle(element: u8, shell: Shell, ring: Option<u8>) -> f64 {
    let open: f64 = match (shell.steric_number(), shell.lone_pairs) {
        (..=2, _) => return 180.0,
        (3, 1) if element > 10 && shell.valence < 4 => 102.0,
        (3, 0) if shell.degree == 2 => 134.0,
        (3, _) => 120.0,
        (_, 0) => 109.47,
        (_, 1) if element > 10 => 101.0,
        (_, _) if element > 10 => 96.0,
        _ => 107.0,
    };
    match ring {
        Some(3) => 60.0,
        Some(4) => open.min(if element > 10 { 80.0 } else { 90.0 }),
        Some(_) => open - if element > 10 { 10.0 } else { 0.75 * (open - 105.0) },
        None => open,
    }
}

/// V2 in kcal/mol of each torsion about a bond from a trigonal atom of `element` to an atom with π electrons.
pub(super) fn estimate_twofold_barrier([element, other]: [u8; 2], order: BondOrder) -> f64 {
    match (order, element, other) {
        (BondOrder::Double, ..) => 10.0,
        (BondOrder::Aromatic, ..) | (_, 5, NITROGEN) => 6.0,
        (_, 5, CARBON) => 1.0,
        (_, 5, _) => 4.0,
        _ => 3.0,
    }
}

/// The direction of each bond of a trigonal-bipyramidal or octahedral `centre`, in the order of its
/// neighbours. Chelate rings span right angles, electronegative ligands are axial, and like ligands are trans.
pub(super) fn assign_vertices(
    molecule: &Molecule,
    neighbours: &Neighbours,
    centre: u16,
    vertices: &[[f32; 3]],
) -> Vec<[f32; 3]> {
    let ligands = &neighbours[centre.into()];
    let get_axial_preference = |ligand: u16| match neighbours.order(centre, ligand) {
        Some(BondOrder::Single) => {
            let atom = molecule.atoms[usize::from(ligand)];
            get_element_constants(atom.element).map_or(0.0, |[_, chi]| chi)
                + 2.0 * f64::from(atom.charge.min(0))
        }
        _ => 0.0,
    };
    // For each pair: whether a ring of up to seven atoms joins it, and the cost of placing it trans.
    let mut pairs = Vec::new();
    for (i, &a) in ligands.iter().enumerate() {
        let mut reached = vec![a];
        for _ in 0..5 {
            reached =
                reached.iter().flat_map(|&atom| neighbours.except(atom, centre).chain([atom])).collect();
            reached.sort_unstable();
            reached.dedup();
        }
        for (j, &b) in ligands[..i].iter().enumerate() {
            let [x, y] = [a, b].map(get_axial_preference);
            pairs.push((i, j, reached.contains(&b), 0.1 * (x - y).abs() - x - y));
        }
    }
    let compute_cost = |directions: &Vec<[f32; 3]>| {
        let costs = pairs.iter().map(|&(i, j, is_chelate, trans_cost)| {
            let cosine = f64::from(dot(directions[i], directions[j]));
            let ring_cost = if is_chelate { 20.0 * cosine * cosine } else { 0.0 };
            ring_cost + if cosine < -0.9 { trans_cost } else { 0.0 }
        });
        costs.sum::<f64>()
    };
    // Each rank in the factorial number system is one permutation.
    let permutations = (0..(1..=vertices.len()).product()).map(|mut rank: usize| {
        let mut remaining = vertices.to_vec();
        let take_vertex = |count: usize| {
            let vertex = remaining.remove(rank % count);
            rank /= count;
            vertex
        };
        (1..=vertices.len()).rev().map(take_vertex).collect::<Vec<_>>()
    });
    let costed = permutations.map(|directions| (compute_cost(&directions), directions));
    costed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1).unwrap_or_default()
}
