//! The search for one isomorphism: single out a node, refine both colourings, and backtrack if they differ.

use super::graph::{Colouring, Graph};

/// A further demand on a match. It gets each node's image, or `None` while that is open, and says whether the
/// match can still succeed.
pub(super) type Constraint<'a> = &'a dyn Fn(&dyn Fn(u16) -> Option<u16>) -> bool;

pub(super) struct Search<'a> {
    from: &'a Graph,
    onto: &'a Graph,
    /// The nodes to branch on, in order.
    choices: Vec<usize>,
    constraint: Constraint<'a>,
}

impl<'a> Search<'a> {
    pub fn new(from: &'a Graph, onto: &'a Graph) -> Self {
        // Alike leaves on one node, such as a methyl group's hydrogens, can be paired in any way: no branching.
        let is_leaf =
            |node| matches!(from.neighbours(node), &[(parent, _)] if from.degree(parent.into()) > 1);
        let choices = (0..from.len()).filter(|&node| from.degree(node) > 0 && !is_leaf(node)).collect();
        Self { from, onto, choices, constraint: &|_| true }
    }

    /// Adds a constraint on `nodes`. They are placed first, so a conflict shows before the search has spread
    /// over symmetries that have no bearing on it.
    pub fn constrained(mut self, nodes: impl Iterator<Item = u16>, constraint: Constraint<'a>) -> Self {
        self.choices.splice(0..0, nodes.map(usize::from));
        Self { constraint, ..self }
    }

    /// An isomorphism that keeps the colours, as the image of each node.
    pub fn find(&self, left: &Colouring, right: &Colouring) -> Option<Vec<u16>> {
        if left.sorted != right.sorted {
            return None;
        }
        let images = |node: usize| right.nodes_of(left.colours[node]);
        let settled = |node: u16| {
            left.is_unique(node.into())
                .then(|| images(node.into()).next())
                .flatten()
                .map(|image| image as u16)
        };
        if !(self.constraint)(&settled) {
            return None;
        }
        let Some(&node) = self.choices.iter().find(|&&node| !left.is_unique(node)) else {
            return Some(left.pair_with(right)).filter(|map| self.is_isomorphism(map));
        };
        let narrowed = self.from.single_out(left, node);
        images(node).find_map(|image| self.find(&narrowed, &self.onto.single_out(right, image)))
    }

    /// Colours are hashes, so the answer is checked against the graphs themselves.
    fn is_isomorphism(&self, map: &[u16]) -> bool {
        map.iter().enumerate().all(|(node, &image)| {
            let (edges, image_edges) = (self.from.neighbours(node), self.onto.neighbours(image.into()));
            self.from.labels[node] == self.onto.labels[usize::from(image)]
                && edges.len() == image_edges.len()
                && edges.iter().all(|&(other, label)| image_edges.contains(&(map[usize::from(other)], label)))
        })
    }
}
