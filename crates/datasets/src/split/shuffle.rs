//! Python's and NumPy's shuffles, draw for draw. Both take words from a Mersenne Twister, in different ways.

use rand_mt::Mt;

/// Python's `random` module.
pub struct PythonRandom(Mt);

impl PythonRandom {
    /// `random.seed(seed)`.
    pub fn seed(seed: u64) -> Self {
        let words = [seed as u32, (seed >> 32) as u32];
        Self(Mt::new_with_key(words.into_iter().take(if words[1] == 0 { 1 } else { 2 })))
    }

    /// `random.shuffle(items)`, for fewer than 2³² items.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        // As many high bits as the number of choices has.
        fisher_yates(items, |last| self.0.next_u32() >> (last + 1).leading_zeros());
    }
}

/// `numpy.random.seed(seed)` and then `numpy.random.permutation(count)`.
pub fn numpy_permutation(seed: u32, count: u32) -> Vec<u32> {
    let (mut twister, mut items) = (Mt::new(seed), (0..count).collect::<Vec<_>>());
    // As many low bits as the largest choice has.
    fisher_yates(&mut items, |last| twister.next_u32() & (u32::MAX >> last.leading_zeros()));
    items
}

/// `draw` proposes an index up to the one that it is given, and is asked again if it overshoots.
fn fisher_yates<T>(items: &mut [T], mut draw: impl FnMut(u32) -> u32) {
    for last in (1..items.len()).rev() {
        let other = loop {
            let other = draw(last as u32) as usize;
            if other <= last {
                break other;
            }
        };
        items.swap(last, other);
    }
}
