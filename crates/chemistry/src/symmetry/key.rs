//! A hash of the molecular graph.

use super::graph::{Graph, mix};
use crate::Molecule;

/// How many bonds away each atom looks. Rings of up to twice this size are told apart.
const HORIZON: u64 = 8;

/// A hash of the elements, charges, isotopes and bonds. It ignores stereochemistry and the order of atoms and
/// bonds, and is the same on every platform. Different graphs almost always get different keys;
/// [`isomorphism`](super::isomorphism) gives certainty.
pub fn graph_key(molecule: &Molecule) -> u64 {
    let graph = Graph::of(molecule);
    let colours = graph.colouring().colours;
    let mut key = colours.iter().fold(0u64, |sum, &colour| sum.wrapping_add(colour));
    // Refinement cannot see ring sizes: it confuses decalin with bicyclopentyl. Distances can, and the number of
    // shortest paths tells small cages apart.
    let mut routes: Vec<Option<Route>> = vec![None; graph.len()];
    let mut queue = Vec::with_capacity(graph.len());
    for origin in (0..graph.len()).filter(|&atom| graph.degree(atom) > 1) {
        queue.push(origin);
        routes[origin] = Some(Route { length: 0, count: 1 });
        let (mut view, mut visited) = (0u64, 0);
        while let Some(&atom) = queue.get(visited) {
            let Some(Route { length, count }) = routes[atom].filter(|route| route.length <= HORIZON) else {
                break;
            };
            visited += 1;
            view = view.wrapping_add(mix(colours[atom] ^ length ^ count << 8));
            let neighbours = graph.neighbours(atom).iter().map(|&(next, _)| usize::from(next));
            for next in neighbours.filter(|&next| graph.degree(next) > 1) {
                let route = routes[next].get_or_insert_with(|| {
                    queue.push(next);
                    Route { length: length + 1, count: 0 }
                });
                if route.length > length {
                    route.count = route.count.wrapping_add(count);
                }
            }
        }
        queue.drain(..).for_each(|atom| routes[atom] = None);
        key = key.wrapping_add(mix(view));
    }
    key
}

/// The shortest paths from one atom to another.
#[derive(Clone, Copy)]
struct Route {
    length: u64,
    count: u64,
}
