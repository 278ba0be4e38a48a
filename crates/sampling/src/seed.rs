//! Random streams that are named, not shared, so that no result depends on threads or on order.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// The generator named by `parts`, such as a seed, a molecule and a conformer's number.
pub fn seeded_rng(parts: &[u64]) -> Pcg64Mcg {
    let absorb = |mut rng: Pcg64Mcg, part: &u64| Pcg64Mcg::seed_from_u64(rng.next_u64() ^ part);
    parts.iter().fold(Pcg64Mcg::seed_from_u64(0), absorb)
}
