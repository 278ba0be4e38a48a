//! Processes that move one part of a structure at a time: SubGDiff's, and its counterpart on an SSD path.

use crate::{Diffusion, Step};

/// K: an SSD path is cut into this many blocks, each with a mask of its own.
const PATH_BLOCKS: usize = 20;

/// The block of an SSD path that holds the time `t`. A block includes its start.
pub fn path_block(t: f32) -> usize {
    // The margin keeps a grid time that is a block's start from rounding into the block before.
    ((t * PATH_BLOCKS as f32 + 1e-4) as usize).min(PATH_BLOCKS - 1)
}

/// The times of the atoms outside the mask and inside it, at the common time `t`.
///
/// Those inside cross a block in its first half, and the others in its second, so all agree at its ends.
pub fn staggered_times(t: f32) -> [f32; 2] {
    let (block, blocks) = (path_block(t) as f32, PATH_BLOCKS as f32);
    [1.0, 0.0].map(|delay| (block + (2.0 * (t * blocks - block) - delay).clamp(0.0, 1.0)) / blocks)
}

/// Whether it is the atoms inside the mask that move at the time `t`.
pub fn mask_moves(t: f32) -> bool {
    t * (PATH_BLOCKS as f32) - (path_block(t) as f32) < 0.5
}

impl Diffusion {
    /// m, the number of SubGDiff's blocks that are finished at `level`.
    pub fn block_of(&self, level: usize) -> usize {
        level.saturating_sub(1) / self.config.block
    }

    /// Π(1 − β) over the levels from `first` to `last`, which is 1 if there are none.
    fn kept_over(&self, first: usize, last: Option<usize>) -> f64 {
        (self.kept(last) / self.kept(first.checked_sub(1))).min(1.0)
    }

    /// A and V: the squared signal and the variance after `blocks`, for an atom that is in this `share` of the masks.
    fn expectation(&self, blocks: usize, share: f64) -> (f64, f64) {
        (0..blocks).fold((1.0, 0.0), |(signal, variance), block| {
            let kept = self.kept_over(block * self.config.block, Some((block + 1) * self.config.block - 1));
            let shrink = (share * kept.sqrt() + 1.0 - share).powi(2);
            (signal * shrink, variance * shrink + share * share * (1.0 - kept))
        })
    }

    /// SubGDiff's σ at `level`, for atoms outside the mask and inside it. Each atom is in this `share` of the masks.
    pub fn subgraph_noise(&self, level: usize, share: f32) -> [f32; 2] {
        let blocks = self.block_of(level);
        let (signal, variance) = self.expectation(blocks, share.into());
        // The first three levels noise every atom, so that none is without noise.
        let outside = if blocks == 0 { self.kept(Some(level.min(2))) } else { 1.0 };
        [outside, self.kept_over(blocks * self.config.block, Some(level))]
            .map(|kept| ((kept * variance + 1.0 - kept) / (kept * signal)).sqrt() as f32 * self.config.scale)
    }

    /// SubGDiff's step from the level `from` to any lower one, for the atoms inside the mask.
    pub fn subgraph_step(&self, from: usize, to: Option<usize>) -> Step {
        let (blocks, beta) = (self.block_of(from), 1.0 - self.kept(Some(from)) / self.kept(to));
        let kept = self.kept_over(blocks * self.config.block, to);
        let before = kept * self.expectation(blocks + 1, 0.5).1 + 1.0 - kept;
        let (now, keep) = ((1.0 - beta) * before + beta, (1.0 - beta).sqrt().recip());
        self.scaled([keep, keep * beta / now.sqrt(), to.map_or(0.0, |_| (beta * before / now).sqrt())])
    }
}
