//! Lists a molecule's bonded terms and finds their parameters.

use std::collections::HashMap;

use super::bonded::{Bend, Bonded, OutOfPlane, Straight, Stretch, Torsion};
use super::fallback::{self, ANGLE_CONSTANT, CIS_CONSTANT, OUT_OF_PLANE_CONSTANT, TRANS_CONSTANT};
use super::lengths::{LengthEstimator, get_element_constants};
use super::rules::{self, ordered};
use super::tables::{self, AtomType};
use super::terms::Terms;
use super::typing::Typing;
use super::{Coverage, Unparameterised, Variant};
use crate::cumulene::find_cumulenes;
use crate::element::{self, CARBON};
use crate::graph::Search;
use crate::vsepr::{Shell, dot};
use crate::{BondOrder, Neighbours};

/// Millidyne ångströms in kcal/mol.
const MILLIDYNE: f64 = 143.9325;

/// How much longer than the estimate a length from MMFF's table may be before it is replaced, in ångströms.
const MAX_LISTED_ERROR: f64 = 0.075;
/// The same for a length from MMFF's rule.
const MAX_RULE_ERROR: f64 = 0.05;

pub(super) struct Parameters<'a> {
    typed: &'a Typing,
    neighbours: Neighbours,
    /// The direction of the bond from each trigonal-bipyramidal or octahedral atom to each of its neighbours.
    vertices: HashMap<[u16; 2], [f32; 3]>,
    /// The smallest ring through each atom. Empty if small cages keep their stretch–bend terms.
    cage_rings: Vec<u8>,
    variant: Variant,
}

impl<'a> Parameters<'a> {
    pub fn new(typed: &'a Typing, variant: Variant, coverage: Coverage) -> Result<Self, Unparameterised> {
        let neighbours = typed.molecule.neighbours();
        let mut vertices = HashMap::new();
        for (centre, shell) in (0u16..).zip(&typed.fallback) {
            if let Some(polyhedron) = shell.and_then(|shell| shell.polyhedron()) {
                let directions = fallback::assign_vertices(&typed.molecule, &neighbours, centre, polyhedron);
                vertices.extend(neighbours[centre.into()].iter().map(|&next| [centre, next]).zip(directions));
            } else if neighbours[centre.into()].len() > 4 {
                let element = element::symbol(typed.molecule.atoms[usize::from(centre)].element);
                return Err(Unparameterised::Atom { atom: usize::from(centre) + 1, element });
            }
        }
        let cage_rings =
            if coverage == Coverage::General { typed.molecule.smallest_rings() } else { Vec::new() };
        Ok(Self { typed, neighbours, vertices, cage_rings, variant })
    }

    pub fn bonded(&self) -> Result<Bonded, Unparameterised> {
        let (mut stretches, mut bends, mut straights) = (Vec::new(), Vec::new(), Vec::new());
        let (mut out_of_plane, mut torsions) = (Vec::new(), Vec::new());
        for bond in &self.typed.molecule.bonds {
            let [constant, length] = self.bond(bond.atoms)?;
            stretches.push((bond.atoms, Stretch::parameters(MILLIDYNE * constant, length)));
            let [j, k] = bond.atoms;
            if bond.atoms.iter().all(|&end| self.typed.bent[usize::from(end)]) {
                let estimated = self.estimate_torsion(j, k).or_else(|| self.estimate_torsion(k, j));
                for i in self.neighbours.except(j, k) {
                    let paths = self.neighbours.except(k, j).filter(|&l| l != i).map(|l| [i, j, k, l]);
                    torsions.extend(paths.map(|path| {
                        (path, Torsion::parameters(estimated.unwrap_or_else(|| self.torsion(path))))
                    }));
                }
            }
        }
        for j in 0..self.typed.atoms.len() as u16 {
            let around = &self.neighbours[j.into()];
            for (index, &i) in around.iter().enumerate() {
                for &k in &around[index + 1..] {
                    let path = [i, j, k];
                    let lengths = [self.bond([i, j])?[1], self.bond([j, k])?[1]];
                    let estimated = self.estimate_angle(path);
                    let ([constant, degrees], couplings) =
                        estimated.map_or_else(|| self.angle(path, lengths), |angle| (angle, [0.0; 2]));
                    if estimated.map_or(self.atom(j).is_linear, |_| degrees > 175.0) {
                        straights.push((path, Straight::parameters(MILLIDYNE * constant)));
                    } else {
                        let scale = if self.is_coupling_unstable(j) { 0.0 } else { MILLIDYNE };
                        let couplings = couplings.map(|coupling| scale * coupling);
                        bends.push((
                            path,
                            Bend::parameters(MILLIDYNE * constant, degrees, couplings, lengths),
                        ));
                    }
                }
            }
            if let &[i, k, l] = around
                && let Some(constant) = match self.get_fallback(j) {
                    Some(shell) => (shell.steric_number() == 3).then_some(OUT_OF_PLANE_CONSTANT),
                    None => self.out_of_plane(j, [i, k, l]),
                }
            {
                out_of_plane.push(([j, i, k, l], OutOfPlane::parameters(MILLIDYNE * constant)));
            }
        }
        Ok(Bonded {
            stretches: Terms::new(&stretches),
            bends: Terms::new(&bends),
            straights: Terms::new(&straights),
            out_of_plane: Terms::new(&out_of_plane),
            torsions: Terms::new(&torsions),
            extra_torsions: Terms::new(&self.list_cumulene_torsions()),
        })
    }

    /// MMFF has no term across a linear atom, so nothing else sets the twist between a cumulene's ends.
    fn list_cumulene_torsions(&self) -> Vec<([u16; 4], [f32; 6])> {
        let mut torsions = Vec::new();
        for cumulene in find_cumulenes(&self.typed.molecule, &self.neighbours) {
            let paths = cumulene.list_dihedrals(&self.neighbours);
            // The barrier in kcal/mol, shared between the dihedrals.
            let barrier = if cumulene.is_perpendicular() { -40.0 } else { 30.0 };
            let share = barrier / paths.len() as f64;
            torsions.extend(paths.into_iter().map(|path| (path, Torsion::parameters([0.0, share, 0.0]))));
        }
        torsions
    }

    /// Whether `apex` is a bridgehead or spiro atom of small rings. Its angles are so far from rest that
    /// MMFF's linear stretch–bend term changes its bonds by up to 0.3 Å.
    fn is_coupling_unstable(&self, apex: u16) -> bool {
        let is_in_small_ring = |&atom: &u16| matches!(self.cage_rings.get(usize::from(atom)), Some(3 | 4));
        is_in_small_ring(&apex) && {
            let is_ring_bond = |&&next: &&u16| {
                Search::new(&self.neighbours).ring_through([apex, next]).is_some_and(|size| size <= 6)
            };
            self.neighbours[apex.into()].iter().filter(is_ring_bond).count() >= 3
        }
    }

    fn get_element(&self, atom: u16) -> u8 {
        self.typed.molecule.atoms[usize::from(atom)].element
    }

    /// The shell of an atom whose terms come from the fallback rules.
    fn get_fallback(&self, atom: u16) -> Option<Shell> {
        let shell = self.typed.fallback[usize::from(atom)]?;
        let is_conjugated =
            |&next: &u16| self.neighbours.orders(next.into()).iter().any(|&order| order != BondOrder::Single);
        // A conjugated carbanion is planar: its lone pair is in the π system.
        let is_carbanion = self.get_element(atom) == CARBON && shell.degree == 3 && shell.lone_pairs == 1;
        let is_planar = is_carbanion && self.neighbours[atom.into()].iter().any(is_conjugated);
        Some(if is_planar { Shell { lone_pairs: 0, ..shell } } else { shell })
    }

    fn make_estimator(&self) -> LengthEstimator<'_> {
        LengthEstimator { molecule: &self.typed.molecule, neighbours: &self.neighbours }
    }

    /// The torsion parameters about the bond j–k, if `j` is a fallback atom.
    fn estimate_torsion(&self, j: u16, k: u16) -> Option<[f64; 3]> {
        let (shell, order) = (self.get_fallback(j)?, self.neighbours.order(j, k)?);
        let has_pi_electrons = self.make_estimator().has_pi_electrons(k);
        Some(match (shell.steric_number(), has_pi_electrons) {
            (3, true) => {
                [0.0, fallback::estimate_twofold_barrier([j, k].map(|a| self.get_element(a)), order), 0.0]
            }
            (4, _) if self.atom(k).multiple_bond == 0 => [0.0, 0.0, 0.2],
            _ => [0.0; 3],
        })
    }

    /// The force constant and rest angle, if the apex is a fallback atom or a π donor to trigonal boron.
    fn estimate_angle(&self, path @ [i, j, k]: [u16; 3]) -> Option<[f64; 2]> {
        let is_bridged = |a: u16| self.neighbours.except(k, j).any(|b| self.neighbours.order(a, b).is_some());
        let find_ring =
            || self.ring(&path).or_else(|| self.neighbours.except(i, j).any(is_bridged).then_some(5));
        let Some(shell) = self.get_fallback(j) else {
            let is_acceptor =
                |&next: &u16| self.get_element(next) == 5 && self.neighbours[next.into()].len() == 3;
            if !matches!(self.atom(j).number, 6 | 8) || !self.neighbours[j.into()].iter().any(is_acceptor) {
                return None;
            }
            let is_hydroxyl =
                self.atom(j).number == 6 && path.iter().any(|&atom| self.get_element(atom) == 1);
            let degrees = match find_ring() {
                Some(3) => 60.0,
                Some(4) => 90.0,
                Some(_) => 107.0,
                None if is_hydroxyl => 112.0,
                None => 120.0,
            };
            return Some([ANGLE_CONSTANT, degrees]);
        };
        Some(match (self.vertices.get(&[j, i]), self.vertices.get(&[j, k])) {
            (Some(&a), Some(&b)) => {
                let degrees = f64::from(dot(a, b)).acos().to_degrees();
                // Lone pairs push the ligands together, and equatorial angles are soft.
                match degrees {
                    ..100.0 => [CIS_CONSTANT, 90.0 - 3.0 * shell.lone_pairs as f64],
                    ..150.0 => [ANGLE_CONSTANT, if shell.lone_pairs > 0 { 103.0 } else { 120.0 }],
                    _ if shell.degree > 3 => [TRANS_CONSTANT, 180.0],
                    _ => [ANGLE_CONSTANT, 180.0],
                }
            }
            _ => [ANGLE_CONSTANT, fallback::estimate_rest_angle(self.get_element(j), shell, find_ring())],
        })
    }

    /// How much longer than a two-centre bond the three-centre bond from `centre` to `ligand` is.
    fn estimate_hypervalent_extension(&self, centre: u16, ligand: u16) -> f64 {
        let (Some(shell), Some(&direction)) =
            (self.get_fallback(centre), self.vertices.get(&[centre, ligand]))
        else {
            return 0.0;
        };
        let is_trans = |other: u16| dot(direction, self.vertices[&[centre, other]]) < -0.9;
        let per_lone_pair = if self.get_element(ligand) == 9 { 0.05 } else { 0.10 };
        if self.neighbours.except(centre, ligand).any(is_trans) {
            per_lone_pair * shell.lone_pairs as f64
        } else {
            0.0
        }
    }

    fn atom(&self, atom: u16) -> &AtomType {
        &self.typed.atoms[usize::from(atom)]
    }

    /// 1 for a conjugated single bond, or else 0.
    fn bond_class(&self, a: u16, b: u16) -> u8 {
        let (x, y) = (self.atom(a), self.atom(b));
        let is_conjugated = (x.conjugates && y.conjugates) || (x.is_aromatic && y.is_aromatic);
        u8::from(is_conjugated && self.neighbours.order(a, b) == Some(BondOrder::Single))
    }

    /// The size of the ring, if one more bond or two close the path into one.
    fn ring(&self, path: &[u16]) -> Option<u8> {
        let size = path.len();
        let (first, last) = (path[0], path[size - 1]);
        let is_shared = |atom: u16| atom != path[size - 2] && self.neighbours.order(atom, last).is_some();
        match self.neighbours.order(first, last) {
            Some(_) => Some(size as u8),
            None => self.neighbours.except(first, path[1]).any(is_shared).then_some(size as u8 + 1),
        }
    }

    /// The force constant and rest length.
    fn bond(&self, ends @ [a, b]: [u16; 2]) -> Result<[f64; 2], Unparameterised> {
        let missing = || Unparameterised::Bond(ends.map(|atom| element::symbol(self.get_element(atom))));
        let estimate = || self.make_estimator().estimate_bond(ends);
        if ends.iter().any(|&end| self.typed.fallback[usize::from(end)].is_some()) {
            let [constant, length] = estimate().ok_or_else(missing)?;
            let extension =
                self.estimate_hypervalent_extension(a, b) + self.estimate_hypervalent_extension(b, a);
            return Ok([constant, length + extension]);
        }
        let (x, y) = (self.atom(a), self.atom(b));
        let [low, high] = ordered(x.number, y.number);
        let order = self.neighbours.order(a, b).ok_or_else(missing)?;
        let corrected = tables::BOND_CORRECTIONS.get(&[order as u8 + 1, low, high]);
        let listed = corrected.or_else(|| tables::BONDS.get(&[self.bond_class(a, b), low, high])).copied();
        let Some([constant, mut length]) = listed.or_else(|| rules::bond(x, y)) else {
            return estimate().ok_or_else(missing);
        };
        // A congener has the terms of its surrogate, and its own radius.
        for end in ends.into_iter().filter(|&end| self.get_element(end) != self.atom(end).element) {
            let get_radius = |element| get_element_constants(element).map_or(0.0, |[radius, _]| radius);
            length += get_radius(self.get_element(end)) - get_radius(self.atom(end).element);
        }
        // RDKit's rule ignores the bond order, and the table has one length for a pair of types.
        let is_delocalised = x.multiple_bond == 1 || y.multiple_bond == 1;
        let is_multiple = matches!(order, BondOrder::Double | BondOrder::Triple) && !is_delocalised;
        if corrected.is_none()
            && (listed.is_none() || is_multiple)
            && let Some(estimated) = estimate()
            && length - estimated[1] > if listed.is_some() { MAX_LISTED_ERROR } else { MAX_RULE_ERROR }
        {
            return Ok(estimated);
        }
        Ok([constant, length])
    }

    /// The force constant and rest angle, and the couplings to the stretch of each bond.
    fn angle(&self, path @ [i, j, k]: [u16; 3], lengths: [f64; 2]) -> ([f64; 2], [f64; 2]) {
        let atoms @ [first, apex, last] = path.map(|atom| self.atom(atom));
        let classes = [self.bond_class(i, j), self.bond_class(j, k)];
        let ring = self.ring(&path);
        let class = match ring {
            None => [0, 1, 2],
            Some(3) => [3, 5, 6],
            Some(_) => [4, 7, 8],
        }[usize::from(classes[0] + classes[1])];
        let listed = (0..4).find_map(|level| {
            let [low, high] = ordered(first.equivalents[level], last.equivalents[level]);
            tables::ANGLES.get(&[class, low, apex.number, high]).copied()
        });
        let [mut constant, degrees] = listed.unwrap_or_else(|| [0.0, rules::rest_angle(apex, ring)]);
        if constant == 0.0 {
            constant = rules::angle_constant(atoms.map(|atom| atom.element), lengths, degrees, ring);
        }
        ([constant, degrees], stretch_bend(atoms, class, classes))
    }

    fn out_of_plane(&self, centre: u16, around: [u16; 3]) -> Option<f64> {
        (0..4).find_map(|level| {
            let mut outer = around.map(|atom| self.atom(atom).equivalents[level]);
            outer.sort_unstable();
            let key = [outer[0], self.atom(centre).number, outer[1], outer[2]];
            let changed = (self.variant == Variant::Static).then(|| tables::OUT_OF_PLANE_94S.get(&key));
            changed.flatten().or_else(|| tables::OUT_OF_PLANE.get(&key)).map(|&[constant]| constant)
        })
    }

    fn torsion(&self, path @ [i, j, k, l]: [u16; 4]) -> [f64; 3] {
        let atoms @ [first, second, third, last] = path.map(|atom| self.atom(atom));
        let order = self.neighbours.order(j, k).unwrap_or(BondOrder::Single);
        let plain = match self.bond_class(j, k) {
            0 if order == BondOrder::Single && self.bond_class(i, j) + self.bond_class(k, l) > 0 => 2,
            class => class,
        };
        let (class, fallback) = match self.ring(&path) {
            Some(4) if self.neighbours.order(i, k).is_none() && self.neighbours.order(j, l).is_none() => {
                (4, plain)
            }
            Some(5) if atoms.iter().any(|atom| atom.number == 1) => (5, plain),
            _ => (plain, 0),
        };
        let find = |class: u8, levels: &[[usize; 2]]| {
            levels.iter().find_map(|&[near, far]| {
                let (a, d) = (first.equivalents[near], last.equivalents[far]);
                let (b, c) = (second.number, third.number);
                let key = if (b, a) <= (c, d) { [class, a, b, c, d] } else { [class, d, c, b, a] };
                let changed = (self.variant == Variant::Static).then(|| tables::TORSIONS_94S.get(&key));
                changed.flatten().or_else(|| tables::TORSIONS.get(&key)).copied()
            })
        };
        let levels = [[0, 0], [1, 3], [3, 1], [3, 3]];
        // In a five-membered ring, a conjugated bond's own class outranks the ring's wildcard.
        let specific = if class == 5 && fallback != 0 { 3 } else { 4 };
        find(class, &levels[..specific])
            .or_else(|| find(fallback, &levels))
            .or_else(|| find(class, &levels[specific..]))
            .unwrap_or_else(|| rules::torsion(second, third, order))
    }
}

fn stretch_bend([first, apex, last]: [&AtomType; 3], angle_class: u8, bond_classes: [u8; 2]) -> [f64; 2] {
    let is_reversed = (first.number, bond_classes[1]) > (last.number, bond_classes[0]);
    let is_second_conjugated = bond_classes[usize::from(is_reversed)] == 0;
    let class = [0, 1, 3, 5, 4, 6, 8, 9, 11][usize::from(angle_class)]
        + u8::from(matches!(angle_class, 1 | 5 | 7) && is_second_conjugated);
    let oriented = |&[a, b]: &[f64; 2], is_reversed: bool| if is_reversed { [b, a] } else { [a, b] };
    let [low, high] = ordered(first.number, last.number);
    if let Some(listed) = tables::STRETCH_BENDS.get(&[class, low, apex.number, high]) {
        return oriented(listed, is_reversed);
    }
    let [low, high] = ordered(first.row(), last.row());
    let default = tables::STRETCH_BEND_DEFAULTS.get(&[low, apex.row(), high]);
    default.map_or([0.0; 2], |default| oriented(default, first.row() > last.row()))
}
