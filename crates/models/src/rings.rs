//! The smallest rings through a bond, defined so that the order of the atoms plays no part.

use ssd_chemistry::Neighbours;

pub(crate) struct RingBond {
    pub size: usize,
    /// The atoms of every ring of that size through the bond.
    pub members: Vec<u16>,
}

/// Steps from `start` to each ring atom, without crossing the bond to `other`.
fn detours(start: u16, other: u16, neighbours: &Neighbours, rings: &[u8]) -> Vec<Option<usize>> {
    let (mut steps, mut queue) = (vec![None; rings.len()], std::collections::VecDeque::from([(start, 0)]));
    steps[usize::from(start)] = Some(0);
    while let Some((atom, count)) = queue.pop_front() {
        for &next in &neighbours[usize::from(atom)] {
            if rings[usize::from(next)] > 0
                && steps[usize::from(next)].is_none()
                && (atom, next) != (start, other)
            {
                steps[usize::from(next)] = Some(count + 1);
                queue.push_back((next, count + 1));
            }
        }
    }
    steps
}

impl RingBond {
    /// `None` for a bond in no ring. `rings` is each atom's smallest ring, or 0.
    pub fn of([a, b]: [u16; 2], neighbours: &Neighbours, rings: &[u8]) -> Option<Self> {
        if rings[usize::from(a)] == 0 || rings[usize::from(b)] == 0 {
            return None;
        }
        let from_a = detours(a, b, neighbours, rings);
        let length = from_a[usize::from(b)]?;
        let on_the_way = |(atom, (from_a, from_b)): (u16, (Option<usize>, Option<usize>))| {
            (from_a? + from_b? == length).then_some(atom)
        };
        let members = (0..)
            .zip(from_a.into_iter().zip(detours(b, a, neighbours, rings)))
            .filter_map(on_the_way)
            .collect();
        Some(Self { size: length + 1, members })
    }

    /// Whether only one ring of that size passes through the bond.
    pub fn is_alone(&self) -> bool {
        self.members.len() == self.size
    }
}
