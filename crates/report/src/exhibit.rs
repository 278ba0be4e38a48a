//! One molecule for the 3D viewer: its samples, each with its nearest reference, and a path.

use serde::{Serialize, Serializer};
use ssd_chemistry::symmetry::Automorphisms;
use ssd_chemistry::{Atom, Bond, BondOrder, Molecule, element};
use ssd_geometry::{Point, RigidMotion, kabsch, superposed_rmsd};

const MOST_POSES: usize = 8;
const MOST_FRAMES: usize = 41;
/// Symmetries tried for an overlay.
const MOST_SYMMETRIES: usize = 500;

/// A molecule as the viewer shows it.
#[derive(Clone, Debug, Serialize)]
pub struct Exhibit {
    name: String,
    elements: Vec<&'static str>,
    /// Two atoms and the number of sticks.
    bonds: Vec<[u16; 3]>,
    poses: Vec<Pose>,
    /// From the prior to the first pose.
    path: Vec<Positions>,
}

#[derive(Clone, Debug, Serialize)]
struct Pose {
    sample: Positions,
    /// The nearest reference, laid over the sample.
    reference: Option<Positions>,
    rmsd: Option<f32>,
}

#[derive(Clone, Debug)]
struct Positions(Vec<Point>);

impl Serialize for Positions {
    /// To a hundredth of an ångström, which halves the page.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|point| point.map(|x| (x * 100.0).round() / 100.0)))
    }
}

pub(crate) fn is_finite(points: &[Point]) -> bool {
    points.as_flattened().iter().all(|x| x.is_finite())
}

/// Up to `most` evenly spaced indices below `count`, the first and the last among them.
pub(crate) fn spaced(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let taken = count.min(most);
    (0..taken).map(move |index| index * (count - 1) / (taken - 1).max(1))
}

/// The nearest of `candidates` by best RMSD, moved onto `target`, and that RMSD.
fn overlay(
    symmetries: &Automorphisms,
    candidates: &[Vec<Point>],
    target: &[Point],
) -> Option<(Positions, f32)> {
    let atom = |position: u16| usize::from(symmetries.atoms()[usize::from(position)]);
    let fixed: Vec<_> = symmetries.atoms().iter().map(|&atom| target[usize::from(atom)]).collect();
    let mut best: Option<(f32, &Vec<Point>, RigidMotion)> = None;
    for candidate in candidates.iter().filter(|candidate| is_finite(candidate)) {
        symmetries.for_each(|permutation| {
            let mobile: Vec<_> = permutation.iter().map(|&position| candidate[atom(position)]).collect();
            let rmsd = superposed_rmsd(&mobile, &fixed);
            if rmsd < best.map_or(f32::INFINITY, |best| best.0) {
                best = Some((rmsd, candidate, kabsch(&mobile, &fixed)));
            }
        });
    }
    let (rmsd, candidate, motion) = best?;
    let mut moved = candidate.clone();
    motion.apply(&mut moved);
    Some((Positions(moved), rmsd))
}

impl Exhibit {
    /// One structure, whose bonds need not make chemical sense.
    pub fn single(name: &str, atoms: &[Atom], bonds: &[Bond], positions: &[Point]) -> Self {
        let sticks = |order| match order {
            BondOrder::Single | BondOrder::Aromatic => 1,
            BondOrder::Double => 2,
            BondOrder::Triple => 3,
        };
        let pose = Pose { sample: Positions(positions.into()), reference: None, rmsd: None };
        Self {
            name: name.into(),
            elements: atoms.iter().map(|atom| element::symbol(atom.element)).collect(),
            bonds: bonds.iter().map(|&Bond { atoms: [a, b], order }| [a, b, sticks(order)]).collect(),
            poses: (!positions.is_empty() && is_finite(positions)).then_some(pose).into_iter().collect(),
            path: Vec::new(),
        }
    }

    /// The first few finite `samples`, superposed on the first, each with the nearest of `references`.
    ///
    /// # Panics
    /// If a conformer does not have one point for each atom.
    pub fn conformers(
        name: &str,
        molecule: &Molecule,
        samples: &[Vec<Point>],
        references: &[Vec<Point>],
    ) -> Self {
        let symmetries = Automorphisms::with_cap(molecule, MOST_SYMMETRIES);
        let mut poses: Vec<Pose> = Vec::new();
        for sample in samples.iter().filter(|sample| is_finite(sample)).take(MOST_POSES) {
            let on_first = |first: &Pose| overlay(&symmetries, std::slice::from_ref(sample), &first.sample.0);
            let sample =
                poses.first().and_then(on_first).map_or_else(|| Positions(sample.clone()), |moved| moved.0);
            let (reference, rmsd) = overlay(&symmetries, references, &sample.0).unzip();
            poses.push(Pose { sample, reference, rmsd });
        }
        let kekule = molecule.kekulized().ok();
        Self { poses, ..Self::single(name, &molecule.atoms, &kekule.as_ref().unwrap_or(molecule).bonds, &[]) }
    }

    /// Adds the path of the first sample, from the prior on, thinned if it is long. One that blew up is left out.
    pub fn with_path(mut self, frames: &[Vec<Point>]) -> Self {
        if frames.iter().all(|frame| is_finite(frame)) {
            self.path =
                spaced(frames.len(), MOST_FRAMES).map(|index| Positions(frames[index].clone())).collect();
        }
        self
    }
}
