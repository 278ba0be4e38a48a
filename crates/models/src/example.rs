//! One training example: a molecule noised to some time, and what the network should make of it.

use crate::augment::{add_centres, match_twins};
use crate::networks::{CUTOFF, edge_type};
use crate::{Augmentation, Classes, Environment, Error, Graph, Identity, Mask, System};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use ssd_chemistry::Molecule;
use ssd_dynamics::{Level, gaussian_points, mask_moves, staggered_times};
use ssd_geometry::{Point, centre, distance};

/// One noised molecule.
#[derive(Clone, Debug)]
pub struct Example {
    pub(crate) graph: Graph,
    pub(crate) coordinates: Coordinates,
    pub(crate) mask: Option<Mask>,
    pub(crate) atoms: Atoms,
}

/// Each list has a row for each atom.
#[derive(Clone, Debug)]
pub(crate) struct Coordinates {
    pub t: f32,
    pub x: Vec<Point>,
    /// The reverse velocity, the negative of the noise, or GeoDiff's target over its local edges.
    pub target: Vec<Point>,
    /// GeoDiff's target over its other edges.
    pub distant: Vec<Point>,
    /// Whether the atom's vectors count in the loss.
    pub scored: Vec<bool>,
}

#[derive(Clone, Debug)]
pub(crate) enum Atoms {
    Given,
    /// Both `[n, K + 1]`. The target is the negative of the noise.
    Diffused {
        state: Vec<f32>,
        target: Vec<f32>,
    },
    Flowed {
        state: Classes,
        truth: Classes,
    },
}

impl Example {
    /// The number of atoms.
    pub fn size(&self) -> usize {
        self.graph.size()
    }
}

/// GeoDiff's targets over the local edges and the others: (d⁰ − d)/σ on each edge, sent along it.
fn edge_targets(graph: &Graph, clean: &[Point], x: &[Point], sigmas: &[f32]) -> [Vec<Point>; 2] {
    let mut targets = [vec![[0.0; 3]; x.len()], vec![[0.0; 3]; x.len()]];
    for (i, j) in (0..x.len()).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let (length, is_distant) = (distance(x[i], x[j]).max(1e-5), edge_type(graph.pair(i, j)) == 0);
        if is_distant && length > CUTOFF {
            continue;
        }
        let scalar = (distance(clean[i], clean[j]) - length) * (sigmas[i].recip() + sigmas[j].recip());
        let target = &mut targets[usize::from(is_distant)];
        for axis in 0..3 {
            target[i][axis] += scalar * (x[i][axis] - x[j][axis]) / length;
            target[j][axis] -= scalar * (x[i][axis] - x[j][axis]) / length;
        }
    }
    targets
}

impl System {
    /// Noises `conformer` to the training time at this `quantile`, from 0 to 1.
    ///
    /// The network is told the stereoisomer that the conformer really is.
    pub fn draw(
        &self,
        rng: &mut impl Rng,
        quantile: f32,
        augmentation: Augmentation,
        (mut molecule, conformer): (Molecule, &[Point]),
        environment: Environment,
    ) -> Result<Example, Error> {
        if augmentation.extra_centres {
            add_centres(rng, &mut molecule);
        }
        molecule.stereo = molecule.stereo.read_from(conformer);
        let (graph, explicit) = self.featurise(&molecule, environment)?;
        let (molecule, conformer) = (explicit.reduce_molecule(&molecule), &explicit.select(conformer));
        let mask = self.subgraphs.then(|| Mask::draw(rng, &molecule));
        let coordinates = if self.follows_path() {
            let (mut x, z) = self.process.couple(rng, conformer);
            if augmentation.match_twins {
                match_twins(&molecule, &mut x, &z);
            }
            self.on_path(rng, [&x, &z], self.process.training_time(quantile), mask.as_ref())
        } else {
            // SubGDiff never trains on the lowest level.
            let first = usize::from(self.subgraphs);
            let level = first + (quantile * (self.diffusion.last() + 1 - first) as f32) as usize;
            self.diffused(rng, &graph, conformer, level.min(self.diffusion.last()), mask.as_ref())
        };
        let atoms = self.noised_atoms(rng, &molecule, coordinates.t)?;
        Ok(Example { graph, coordinates, mask, atoms })
    }

    fn on_path(&self, rng: &mut impl Rng, [x, z]: [&[Point]; 2], t: f32, mask: Option<&Mask>) -> Coordinates {
        let (times, inside_moves) = (staggered_times(t), mask_moves(t));
        // A molecule that cannot be cut moves whole.
        let inside = |atom: usize| mask.filter(|mask| mask.share < 1.0).map(|mask| mask.inside[atom]);
        let mut sample = self
            .process
            .interpolate_each(x, z, t, |atom| inside(atom).map_or(t, |inside| times[usize::from(inside)]));
        self.process.add_jitter(rng, &mut sample);
        let scored =
            (0..x.len()).map(|atom| inside(atom).is_none_or(|inside| inside == inside_moves)).collect();
        Coordinates { t, x: sample.x_t, target: sample.reverse_velocity, distant: Vec::new(), scored }
    }

    fn diffused(
        &self,
        rng: &mut impl Rng,
        graph: &Graph,
        conformer: &[Point],
        level: usize,
        mask: Option<&Mask>,
    ) -> Coordinates {
        let (n, sides, Level { signal, noise }) =
            (conformer.len(), self.diffusion.extent().unwrap_or([1.0; 3]), self.diffusion.level(level));
        let mut clean: Vec<Point> =
            conformer.iter().map(|point| [0, 1, 2].map(|axis| signal * point[axis] / sides[axis])).collect();
        let sigmas: Vec<f32> = match mask {
            Some(Mask { inside, share }) => {
                let sigmas = self.diffusion.subgraph_noise(level, *share);
                inside.iter().map(|&inside| signal * sigmas[usize::from(inside)]).collect()
            }
            None => vec![noise; n],
        };
        let mut toward = gaussian_points(rng, n, 1.0);
        [&mut clean, &mut toward].into_iter().for_each(|points| centre(points));
        let mut x: Vec<Point> =
            (0..n).map(|i| [0, 1, 2].map(|axis| clean[i][axis] - sigmas[i] * toward[i][axis])).collect();
        centre(&mut x);
        let [target, distant] =
            if self.on_edges { edge_targets(graph, &clean, &x, &sigmas) } else { [toward, Vec::new()] };
        let scored = mask.map_or_else(|| vec![true; n], |mask| mask.inside.clone());
        Coordinates { t: self.diffusion.time_of(level), x, target, distant, scored }
    }

    fn noised_atoms(&self, rng: &mut impl Rng, molecule: &Molecule, t: f32) -> Result<Atoms, Error> {
        Ok(match self.identity {
            Identity::Given => Atoms::Given,
            Identity::Diffused => {
                let Level { signal, noise } = self.diffusion.level(self.diffusion.level_at(t));
                let noised = |clean: f32| {
                    let toward: f32 = rng.sample(StandardNormal);
                    (signal * clean - noise * toward, toward)
                };
                let channels = Classes::of(molecule, &self.elements)?.channels(&self.elements);
                let (state, target) = channels.into_iter().map(noised).unzip();
                Atoms::Diffused { state, target }
            }
            Identity::Flowed => {
                let truth = Classes::of(molecule, &self.elements)?;
                let times = [t, self.process.lagging_time(rng, t)];
                Atoms::Flowed { state: truth.noised(rng, self.elements.len(), times), truth }
            }
        })
    }
}
