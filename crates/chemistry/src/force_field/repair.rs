//! Turns a conformer of the wrong stereoisomer into one of the right.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use ssd_geometry::Point;

use super::bonded::Bend;
use super::flip::{flip_centre, flip_double_bond, is_ring_fusion};
use super::surface::Surface;
use super::untangle::Tangle;
use super::vector::{difference, dot, quad, unit};
use super::{ForceField, Relaxation, Relaxed};
use crate::{Flaw, GeometryCheck, Molecule, Stereo};

/// How far atoms are shaken in space before each round of untangling, in ångströms.
const SHAKES: [f32; 8] = [0.1, 0.1, 0.6, 0.6, 1.2, 1.2, 2.5, 2.5];

/// A larger molecule gets fewer rounds, since the time of one grows with the square of its atom count.
const FULL_EFFORT_ATOMS: usize = 170;

/// Beyond this RMS error in its six angles, in degrees, a bridgehead has been forced inside out.
const MOST_DISTORTION: f32 = 13.0;

impl ForceField {
    /// Makes every site of `stereo` right and relaxes, so that the conformer passes [`GeometryCheck`].
    ///
    /// A conformer that is right already, and sound once relaxed, is only relaxed. Returns `None`, and leaves
    /// the positions alone, if a bounded effort finds nothing, as for an isomer that cannot exist.
    ///
    /// # Panics
    /// If there is not one position for each atom.
    pub fn repair_stereo(
        &self,
        stereo: &Stereo,
        positions: &mut [Point],
        options: &Relaxation,
    ) -> Option<Relaxed> {
        if !self.accepts(positions) {
            return None;
        }
        let check = GeometryCheck::new(&Molecule { stereo: stereo.clone(), ..self.molecule.clone() });
        let start = positions.to_vec();
        let mut finish = |mut trial: Vec<Point>, was_rebuilt: bool| {
            if !stereo.matches(&trial) {
                return None;
            }
            if was_rebuilt {
                // The moved pieces must settle before their dihedrals are worth holding.
                let free = Relaxation {
                    electrostatics: options.electrostatics,
                    tolerance: 1.0,
                    max_steps: 300,
                    ..Default::default()
                };
                Surface::restrained(self, stereo, &trial, &[], &free)
                    .with_flat_double_bonds()
                    .descend(&mut trial, &free);
            }
            let mut relaxed = self.relax_restrained(stereo, &mut trial, &[], options);
            // MMFF has no minimum at all for some Z azo dyes and imines.
            if matches!(check.check(&trial), Err(Flaw::DoubleBond { atoms: [a, b] }) if !self.is_ring_bond(a, b))
            {
                let flat = Surface::restrained(self, stereo, &trial, &[], options).with_flat_double_bonds();
                relaxed = flat.descend(&mut trial, options);
            }
            check.check(&trial).ok()?;
            if self.worst_bridgehead(&trial) > MOST_DISTORTION {
                return None;
            }
            positions.copy_from_slice(&trial);
            Some(relaxed)
        };

        let is_mirror_nearer = self.is_mirror_nearer(stereo, &start);
        let nearest = self.flipped(stereo, &start, is_mirror_nearer);
        if let Some(relaxed) = finish(nearest.clone(), nearest != start) {
            return Some(relaxed);
        }
        let mut tangle = Tangle::new(self, stereo);
        let mut rng = Pcg32::seed_from_u64(0);
        let starts = [nearest, self.flipped(stereo, &start, !is_mirror_nearer)];
        let round_count = (SHAKES.len() * FULL_EFFORT_ATOMS.pow(2) / start.len().pow(2)).max(1);
        SHAKES.iter().take(round_count).zip(starts.iter().cycle()).find_map(|(&shake, start)| {
            let mut trial = start.clone();
            let sizes = [shake, shake, shake, 0.5 + shake];
            tangle.untangle(&mut trial, || sizes.map(|size| rng.random_range(-size..size)));
            finish(trial, true)
        })
    }

    /// The largest RMS error in the angles of a tetrahedral atom with three ring bonds, in degrees. Rings of
    /// three and four atoms are left out: real molecules strain those as much as false ones.
    fn worst_bridgehead(&self, positions: &[Point]) -> f32 {
        let mut squares = vec![0.0; positions.len()];
        for (path, bend) in self.bonded.bends.iter() {
            let apex = path[1];
            let around = &self.neighbours[apex.into()];
            if around.len() == 4 && around.iter().filter(|&&next| self.is_ring_bond(apex, next)).count() >= 3
            {
                let [a, b, c] = path.map(|atom| quad(positions[usize::from(atom)]));
                let angle = dot(unit(difference(a, b)), unit(difference(c, b))).clamp(-1.0, 1.0).acos();
                squares[usize::from(apex)] += (angle - Bend::rest_angle(bend)).powi(2);
            }
        }
        let unstrained =
            squares.into_iter().zip(self.molecule.smallest_rings()).filter(|&(_, ring)| ring > 4);
        unstrained.map(|(sum, _)| (sum / 6.0).sqrt().to_degrees()).fold(0.0, f32::max)
    }

    /// Whether the mirror image needs less work. Ring-fusion centres are the hard ones to invert.
    fn is_mirror_nearer(&self, stereo: &Stereo, positions: &[Point]) -> bool {
        let votes = stereo.centres.iter().map(|centre| {
            let weight = if is_ring_fusion(&self.neighbours, centre.atom) { 4 } else { 1 };
            if centre.holds_in(positions) { -weight } else { weight }
        });
        let axis_votes = stereo.axes.iter().map(|axis| if axis.holds_in(positions) { -1 } else { 1 });
        !stereo.matches(positions) && votes.chain(axis_votes).sum::<i32>() > 0
    }

    /// The conformer or its mirror image, with each wrong site flipped.
    fn flipped(&self, stereo: &Stereo, start: &[Point], mirror: bool) -> Vec<Point> {
        let mut positions: Vec<Point> =
            start.iter().map(|&[x, y, z]| [if mirror { -x } else { x }, y, z]).collect();
        for centre in &stereo.centres {
            if !centre.holds_in(&positions) {
                flip_centre(&self.neighbours, centre.atom, &mut positions);
            }
        }
        for bond in &stereo.double_bonds {
            if bond.is_cis_in(&positions) != bond.cis {
                flip_double_bond(&self.neighbours, bond, &mut positions);
            }
        }
        for axis in &stereo.axes {
            if !axis.holds_in(&positions) {
                flip_double_bond(&self.neighbours, &axis.to_bond(), &mut positions);
            }
        }
        positions
    }
}
