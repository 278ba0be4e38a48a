//! Limits on rings. The toolkit lists every smallest ring, and a graph of 70 atoms can have millions.

use cosmolkit as ck;
use cosmolkit_ringdecomposer::{Graph, RingDecomposition};

use crate::Error;

/// The most independent rings that a molecule may have: its bonds, less its atoms, plus its fragments.
pub const MAX_RINGS: usize = 300;
/// The limit on the number of smallest rings times the bonds of the largest, with those of its alternatives.
const MAX_RING_LISTING: f64 = 4e6;
/// So few independent rings combine in too few ways to reach that limit.
const FEW_RINGS: usize = 10;

/// Refuses a graph whose rings would take long to find. Bonds to missing atoms are left for others to report.
pub(crate) fn check_rings(
    atoms: usize,
    bonds: impl Iterator<Item = [usize; 2]> + Clone,
) -> Result<(), Error> {
    let bonds = bonds.filter(|ends| ends.iter().all(|&end| end < atoms));
    if bonds.clone().count() > 2 * atoms {
        return Err(Error::Tangle);
    }
    match independent_rings(atoms, bonds.clone()) {
        ..=FEW_RINGS => Ok(()),
        rings if rings > MAX_RINGS => Err(Error::TooManyRings(rings)),
        _ => {
            let mut graph = Graph::new(atoms);
            bonds.for_each(|[a, b]| _ = graph.add_undirected_edge(a, b));
            let rings = RingDecomposition::calculate(graph).map_err(super::graph_error)?;
            let largest = rings.urfs().iter().map(|family| family.edges().len()).max().unwrap_or(0);
            let fits = rings.relevant_cycle_count() * largest as f64 <= MAX_RING_LISTING;
            if fits { Ok(()) } else { Err(Error::TooManyRingPaths) }
        }
    }
}

/// The Kekulé form of a sanitised molecule.
///
/// The toolkit's memory is quadratic in the number of cached rings, and a cycloparaphenylene of 14 units has
/// 16,398. Without that cache it uses a minimum cycle basis, which has 15.
pub(super) fn kekulize_sanitized(clean: &ck::Molecule) -> Result<ck::Molecule, Error> {
    let bonds = clean.topology().bonds.iter().map(|bond| super::ends(bond).map(usize::from));
    let kekulized = if independent_rings(clean.num_atoms(), bonds) <= FEW_RINGS {
        clean.with_kekulized_bonds()
    } else {
        super::write::build(clean.topology().clone())?.with_kekulized_bonds()
    };
    kekulized.map_err(super::graph_error)
}

/// The number of bonds that join atoms which earlier bonds have connected.
fn independent_rings(atoms: usize, bonds: impl Iterator<Item = [usize; 2]>) -> usize {
    let mut parents: Vec<usize> = (0..atoms).collect();
    let closes_ring = |ends: &[usize; 2]| {
        let [a, b] = ends.map(|mut atom| {
            while parents[atom] != atom {
                parents[atom] = parents[parents[atom]];
                atom = parents[atom];
            }
            atom
        });
        parents[b] = a;
        a == b
    };
    bonds.filter(closes_ring).count()
}
