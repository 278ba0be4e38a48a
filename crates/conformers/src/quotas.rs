//! Quotas on cis amides and on six-membered rings that are not chairs.
//!
//! Medoids cover a rare state as soon as the common ones are covered. A quota keeps its share of the conformers to
//! its share of the samples.

use crate::torsions::{MoleculeTorsions, measure_dihedral};
use ssd_chemistry::{BondOrder, Molecule};
use ssd_geometry::Point;
use std::f32::consts::FRAC_PI_2;

/// A chair's dihedrals alternate in sign, and exceed this, in radians.
const MIN_CHAIR_DIHEDRAL: f32 = 0.5;

/// The fraction of NH amides that are cis in crystals. It caps an amide's quota, since the density overrates cis forms
/// that are common in the gas phase.
const CRYSTAL_CIS_FRACTION: f32 = 0.034;
/// An amide that is cis in more of its samples has a reason to be, such as a hydrogen bond, and keeps its quota.
const MAX_CAPPED_FRACTION: f32 = 0.4;

/// Atoms are indices into `TorsionTree::heavy_atoms`.
enum Site {
    /// O=C–NH–X outside a ring.
    Amide([u16; 4]),
    /// A ring without double bonds, in ring order.
    SixRing([u16; 6]),
}

impl Site {
    fn is_rare(&self, positions: &[Point]) -> bool {
        match self {
            Self::Amide(atoms) => measure_dihedral(*atoms, positions).abs() > FRAC_PI_2,
            Self::SixRing(ring) => {
                let measure = |first: usize| {
                    measure_dihedral(std::array::from_fn(|offset| ring[(first + offset) % 6]), positions)
                };
                let angles = [0, 1, 2, 3, 4, 5, 0].map(measure);
                angles.array_windows().any(|[a, b]| a.abs() < MIN_CHAIR_DIHEDRAL || a * b > 0.0)
            }
        }
    }
}

/// How often each site of a molecule has been in its rare state.
pub(crate) struct Quotas {
    sites: Vec<Site>,
    /// For each site, its fraction of rare samples.
    fractions: Vec<f32>,
    /// For each site, its number of rare conformers.
    rare_counts: Vec<usize>,
    conformer_count: usize,
}

impl Quotas {
    pub fn new(molecule: &Molecule, torsions: &MoleculeTorsions, small_rings: &[Vec<u16>]) -> Self {
        let neighbours = molecule.neighbours();
        let element = |atom: u16| molecule.atoms[usize::from(atom)].element;
        let find_index =
            |atom: u16| torsions.tree.heavy_atoms.iter().take_while(|&&heavy| heavy != atom).count() as u16;
        let is_amide = |&atoms @ [oxo, _, nitrogen, last]: &[u16; 4]| {
            atoms.map(element)[..3] == [8, 6, 7]
                && element(last) > 1
                && neighbours.orders(oxo.into()) == [BondOrder::Double]
                && neighbours[nitrogen.into()].iter().any(|&next| element(next) == 1)
        };
        let amides = (torsions.bonds.iter().filter(|bond| !bond.is_cyclic).flat_map(|bond| &bond.dihedrals))
            .flat_map(|&[a, b, c, d]| [[a, b, c, d], [d, c, b, a]])
            .filter(is_amide);
        let is_saturated =
            |&atom: &u16| neighbours.orders(atom.into()).iter().all(|&order| order == BondOrder::Single);
        let rings = small_rings
            .iter()
            .filter(|ring| ring.iter().all(is_saturated))
            .flat_map(|ring| <[u16; 6]>::try_from(&ring[..]));
        let sites: Vec<_> = (amides.map(|atoms| Site::Amide(atoms.map(find_index))))
            .chain(rings.map(|ring| Site::SixRing(ring.map(find_index))))
            .collect();
        Self {
            fractions: vec![0.0; sites.len()],
            rare_counts: vec![0; sites.len()],
            conformer_count: 0,
            sites,
        }
    }

    /// The sites that are in their rare state at these heavy-atom `positions`.
    pub fn list_rare_sites(&self, positions: &[Point]) -> Vec<usize> {
        (0..self.sites.len()).filter(|&index| self.sites[index].is_rare(positions)).collect()
    }

    pub fn set_fractions(&mut self, samples: &[&[Point]]) {
        for (site, fraction) in self.sites.iter().zip(&mut self.fractions) {
            *fraction = samples.iter().filter(|positions| site.is_rare(positions)).count() as f32
                / samples.len() as f32;
            if matches!(site, Site::Amide(_)) && *fraction < MAX_CAPPED_FRACTION {
                *fraction = fraction.min(CRYSTAL_CIS_FRACTION);
            }
        }
    }

    /// How many of `rare_sites` the next conformer would take over their quotas, which are rounded to the nearest count.
    pub fn count_violations(&self, rare_sites: &[usize]) -> usize {
        let get_quota =
            |site: usize| (self.fractions[site] * (self.conformer_count + 1) as f32).round() as usize;
        rare_sites.iter().filter(|&&site| self.rare_counts[site] >= get_quota(site)).count()
    }

    pub fn add_conformer(&mut self, rare_sites: &[usize]) {
        rare_sites.iter().for_each(|&site| self.rare_counts[site] += 1);
        self.conformer_count += 1;
    }
}
