//! The energy surface that one relaxation descends: MMFF with its restraints.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch};
use ssd_geometry::{Point, dihedral};

use super::bonded::{Bonded, Torsion};
use super::lanes::{LANES, Quad};
use super::minimise::{Objective, minimise};
use super::pairs::Column;
use super::stiffness::Stiffness;
use super::terms::Terms;
use super::vector::{add_scaled, cross, difference, dot, padded, point, unpad};
use super::{DihedralRestraint, ForceField, Relaxation, Relaxed};
use crate::element::HYDROGEN;
use crate::stereo::gather;
use crate::{BondOrder, Centre, Stereo, StereoBond};

/// The share of its usual volume below which a centre is pushed back. It is too flat to pass the geometry
/// check by then, so the push never shapes an accepted conformer.
const GUARDED_VOLUME: f32 = 0.22;

pub(super) struct Surface<'a> {
    field: &'a ForceField,
    level: Level,
    bonded: Cow<'a, Bonded>,
    electrostatics: f32,
    /// The sites that must not invert.
    kept: Stereo,
    columns: Vec<Column>,
    stiffness: Stiffness<'a>,
}

impl<'a> Surface<'a> {
    pub fn plain(field: &'a ForceField) -> Self {
        Self {
            field,
            level: Level::new(),
            bonded: Cow::Borrowed(&field.bonded),
            electrostatics: 1.0,
            kept: Stereo::default(),
            columns: vec![Column::default(); field.molecule.atoms.len().div_ceil(LANES)],
            stiffness: Stiffness::new(&field.pattern),
        }
    }

    /// Adds `restraints`, holds other dihedrals as they are in `start`, and keeps the sites of `stereo` that
    /// are right there.
    pub fn restrained(
        field: &'a ForceField,
        stereo: &Stereo,
        start: &[Point],
        restraints: &[DihedralRestraint],
        options: &Relaxation,
    ) -> Self {
        let mut surface =
            Self { electrostatics: options.electrostatics, kept: stereo.clone(), ..Self::plain(field) };
        surface.kept.centres.extend(stereo.axes.iter().map(|axis| axis.to_centre()));
        surface.kept.centres.retain(|centre| centre.holds_in(start));
        surface.kept.double_bonds.retain(|bond| bond.is_cis_in(start) == bond.cis);
        if restraints.is_empty() && options.chain_stiffness <= 0.0 && options.ring_stiffness <= 0.0 {
            return surface;
        }
        let orient = |[a, b, c, d]: [u16; 4]| [a, b, c, d].min([d, c, b, a]);
        let mut pending: Vec<_> = restraints.iter().map(|&r| (orient(r.atoms), Some(r))).collect();
        pending.sort_by_key(|entry| entry.0);
        surface.hold(|atoms @ [_, b, c, _]| {
            if let Ok(index) = pending.binary_search_by_key(&orient(atoms), |entry| entry.0) {
                return pending[index].1.take().map(|restraint| (restraint.stiffness, restraint.angle));
            }
            let stiffness = match field.neighbours.order(b, c) {
                _ if atoms.iter().any(|&a| field.molecule.atoms[usize::from(a)].element == HYDROGEN) => 0.0,
                _ if field.is_ring_bond(b, c) => options.ring_stiffness,
                Some(BondOrder::Single) => options.chain_stiffness,
                _ => 0.0,
            };
            (stiffness > 0.0).then(|| (stiffness, dihedral(gather(atoms, start))))
        });
        surface.add_restraints(pending.into_iter().filter_map(|entry| entry.1));
        surface
    }

    /// Adds restraints as terms of their own.
    fn add_restraints(&mut self, restraints: impl Iterator<Item = DihedralRestraint>) {
        let mut terms: Vec<_> =
            restraints.map(|r| (r.atoms, Torsion::held([0.0; 6], r.stiffness, r.angle))).collect();
        if !terms.is_empty() {
            let atom_count = self.field.molecule.atoms.len();
            let is_in_range = terms.iter().flat_map(|term| term.0).all(|atom| usize::from(atom) < atom_count);
            assert!(is_in_range, "a restraint's atom indices must be less than {atom_count}");
            terms.extend(self.bonded.extra_torsions.iter());
            self.bonded.to_mut().extra_torsions = Terms::new(&terms);
        }
    }

    /// Holds the kept double bonds flat, so that a crowded one turns its substituents and does not twist.
    pub fn with_flat_double_bonds(mut self) -> Self {
        let bonds = self.kept.double_bonds.clone();
        self.hold(|[a, b, c, d]| {
            let bond = bonds.iter().find(|bond| bond.ends() == [b.min(c), b.max(c)])?;
            let is_cis = bond.cis ^ bond.atoms.contains(&a) ^ bond.atoms.contains(&d);
            Some((100.0, if is_cis { 0.0 } else { std::f32::consts::PI }))
        });
        self
    }

    /// Restrains each dihedral for which `restraint` gives a stiffness and an angle.
    fn hold(&mut self, mut restraint: impl FnMut([u16; 4]) -> Option<(f32, f32)>) {
        let held = self.bonded.torsions.iter().map(|(atoms, free)| {
            (atoms, restraint(atoms).map_or(free, |(stiffness, angle)| Torsion::held(free, stiffness, angle)))
        });
        let torsions = Terms::new(&held.collect::<Vec<_>>());
        self.bonded.to_mut().torsions = torsions;
    }

    pub fn descend(mut self, positions: &mut [Point], options: &Relaxation) -> Relaxed {
        let mut points = padded(positions);
        let (steps, converged) = minimise(&mut self, &mut points, options.tolerance, options.max_steps);
        unpad(&points, positions);
        Relaxed { energy: self.field.energy(positions), converged, steps }
    }
}

impl Objective for Surface<'_> {
    fn evaluate(&mut self, points: &[Quad], gradient: &mut [Quad]) -> f64 {
        let mut energy = dispatch!(self.level, simd => {
            self.field.pairs.evaluate(simd, self.electrostatics, points, gradient, &mut self.columns)
                + self.bonded.evaluate(simd, points, gradient)
        });
        for centre in &self.kept.centres {
            let (volume, penalty) = keep_open(centre, GUARDED_VOLUME, 1000.0, points, gradient);
            energy += if volume > 0.0 { f64::from(penalty) } else { f64::INFINITY };
        }
        let is_flipped = |bond: &StereoBond| {
            let path = bond.atoms.map(|atom| point(points[usize::from(atom)]));
            StereoBond { atoms: [0, 1, 2, 3], ..*bond }.is_cis_in(&path) != bond.cis
        };
        if self.kept.double_bonds.iter().any(is_flipped) { f64::INFINITY } else { energy }
    }

    fn adapt(&mut self, points: &[Quad], force: f32) {
        // Under large forces a firm tether stops soft modes from carrying the conformer into another basin.
        self.stiffness.reset((0.6 * force).clamp(0.3, 1000.0));
        dispatch!(self.level, simd => {
            self.bonded.stiffen(simd, points, &mut self.stiffness);
            self.stiffness.factorise();
        });
    }

    fn precondition(&self, vector: &mut [Quad]) {
        dispatch!(self.level, _simd => self.stiffness.solve(vector));
    }
}

/// Returns a centre's signed volume as a share of the usual, and `weight` times the square of its shortfall
/// from `least`. Adds the gradient of the latter. The fourth dimension takes no part.
pub(super) fn keep_open(
    centre: &Centre,
    least: f32,
    weight: f32,
    points: &[Quad],
    gradient: &mut [Quad],
) -> (f32, f32) {
    let usual = if centre.corners.contains(&centre.atom) { 4.0 } else { 8.5 };
    let [origin, corners @ ..] = centre.corners.map(usize::from);
    let [a, b, c] = corners.map(|corner| difference(points[corner], points[origin]));
    let volume = dot(a, cross(b, c)) / usual;
    let shortfall = (least - volume).max(0.0);
    if shortfall > 0.0 {
        let slope = 2.0 * weight * shortfall / usual;
        for (corner, normal) in corners.into_iter().zip([cross(b, c), cross(c, a), cross(a, b)]) {
            gradient[corner] = add_scaled(gradient[corner], normal, -slope);
            gradient[origin] = add_scaled(gradient[origin], normal, slope);
        }
    }
    (volume, weight * shortfall * shortfall)
}
