//! Inverts single stereo sites by turning the smallest piece of the molecule that will do.

use std::f32::consts::PI;

use ssd_geometry::{Point, RigidMotion};

use super::lanes::Quad;
use super::vector::{add_scaled, cross, difference, dot, point, quad, unit};
use crate::{Neighbours, StereoBond};

/// A piece that would come loose if some atom were taken away.
struct Branch {
    /// Those of its atoms that are bonded to that atom. A lone pair has none.
    roots: Vec<u16>,
    atoms: Vec<u16>,
}

fn branches(neighbours: &Neighbours, atom: u16) -> Vec<Branch> {
    let mut found: Vec<Branch> = Vec::new();
    for &root in &neighbours[atom.into()] {
        match found.iter_mut().find(|branch| branch.atoms.contains(&root)) {
            Some(branch) => branch.roots.push(root),
            None => found.push(Branch { roots: vec![root], atoms: neighbours.beyond(atom, root) }),
        }
    }
    found.sort_by_key(|branch| branch.atoms.len());
    found
}

fn position(positions: &[Point], atom: u16) -> Quad {
    quad(positions[usize::from(atom)])
}

/// Gives `atoms` half a turn about the line through `pivot` along `axis`.
fn half_turn(positions: &mut [Point], atoms: &[u16], pivot: Quad, axis: Quad) {
    let turn = RigidMotion::rotation(point(unit(axis)), PI);
    let turn = RigidMotion::translation(point(pivot))
        .compose(&turn)
        .compose(&RigidMotion::translation(point(pivot)).inverse());
    for &atom in atoms {
        turn.apply(std::slice::from_mut(&mut positions[usize::from(atom)]));
    }
}

/// Whether three or more of a centre's bonds lie in one ring system, so that no two can just swap.
pub(super) fn is_ring_fusion(neighbours: &Neighbours, atom: u16) -> bool {
    branches(neighbours, atom).iter().any(|branch| branch.roots.len() >= 3)
}

/// Inverts a centre. Every piece that moves keeps its own handedness.
pub(super) fn flip_centre(neighbours: &Neighbours, atom: u16, positions: &mut [Point]) {
    let middle = position(positions, atom);
    let mut branches = branches(neighbours, atom);
    if let Some(index) = branches.iter().position(|branch| branch.roots.len() >= 3) {
        // The centre goes through the plane of three ring neighbours, and takes its substituent along.
        let roots = branches.remove(index).roots;
        let [a, b, c] = [0, 1, 2].map(|k| position(positions, roots[k]));
        let normal = unit(cross(difference(b, a), difference(c, a)));
        let foot = add_scaled(middle, normal, dot(difference(a, middle), normal));
        let mut moved = branches.pop().map(|branch| branch.atoms).unwrap_or_default();
        moved.push(atom);
        return half_turn(positions, &moved, foot, difference(a, b));
    }
    let direction = |root: &u16| unit(difference(position(positions, *root), middle));
    let sum =
        |roots: &[u16]| roots.iter().map(direction).fold([0.0; 4], |sum, next| add_scaled(sum, next, 1.0));
    if neighbours[atom.into()].len() == 3 {
        branches.insert(0, Branch { roots: Vec::new(), atoms: Vec::new() });
    }
    // Two bonds change places: those of the two smallest substituents, or those of a smaller ring.
    let (rings, singles): (Vec<_>, Vec<_>) = branches.into_iter().partition(|branch| branch.roots.len() == 2);
    let pair = singles.get(..2).map(|pair| Branch {
        roots: [&pair[0].roots[..], &pair[1].roots].concat(),
        atoms: [&pair[0].atoms[..], &pair[1].atoms].concat(),
    });
    if let Some(moved) = pair.into_iter().chain(rings).min_by_key(|branch| branch.atoms.len()) {
        let lone_pair = if moved.roots.len() == 1 { unit(sum(&neighbours[atom.into()])) } else { [0.0; 4] };
        let axis = difference(sum(&moved.roots), lone_pair);
        half_turn(positions, &moved.atoms, middle, axis);
    }
}

/// Turns the smaller side of a double bond or an axis over. In a ring, only the substituents turn.
pub(super) fn flip_double_bond(neighbours: &Neighbours, bond: &StereoBond, positions: &mut [Point]) {
    let [b, c] = bond.ends();
    let side = |end: u16, far: u16| {
        let loose = branches(neighbours, end).into_iter().filter(|branch| !branch.atoms.contains(&far));
        loose.flat_map(|branch| branch.atoms).collect::<Vec<_>>()
    };
    let moved = std::cmp::min_by_key(side(b, c), side(c, b), Vec::len);
    let pivot = position(positions, b);
    half_turn(positions, &moved, pivot, difference(position(positions, c), pivot));
}
