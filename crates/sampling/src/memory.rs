//! Batches for a GPU, which shrink until they fit its memory.

use ssd_kernels::DeviceError;
use ssd_models::split_by_cost;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A pair tensor then stays under 128 MiB, the least that Vulkan promises for one buffer.
const FIRST_BUDGET: usize = 800_000;

/// The cost of one batch. It is halved for good each time the memory runs out.
pub(crate) struct Budget(AtomicUsize);

impl Budget {
    pub fn new() -> Self {
        Self(FIRST_BUDGET.into())
    }

    /// The results of `run` for jobs of these `costs`. Before a batch is tried again, memory is `release`d.
    pub fn spend<T>(
        &self,
        costs: &[usize],
        run: impl Fn(Range<usize>) -> Result<Vec<T>, DeviceError>,
        release: impl Fn(),
    ) -> Result<Vec<T>, DeviceError> {
        let mut done = Vec::new();
        while done.len() < costs.len() {
            let (first, budget) = (done.len(), self.0.load(Relaxed));
            let batch = first..first + split_by_cost(&costs[first..], budget, 1)[0].end;
            match run(batch.clone()) {
                Err(DeviceError::OutOfMemory) if batch.len() > 1 => {
                    self.0.store(costs[batch].iter().sum::<usize>().min(budget).div_ceil(2), Relaxed);
                    release();
                }
                outcome => done.extend(outcome?),
            }
        }
        Ok(done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_job_is_done_once_unless_one_alone_is_too_large() {
        let costs: Vec<usize> = (0..500).map(|job| 100 + job * 7919 % 9000).collect();
        let with_room = |room: usize| {
            let run = |batch: Range<usize>| match costs[batch.clone()].iter().sum::<usize>() <= room {
                true => Ok(batch.collect()),
                false => Err(DeviceError::OutOfMemory),
            };
            Budget::new().spend(&costs, run, || ())
        };
        for room in [9100, 50_000, usize::MAX] {
            assert!(with_room(room).unwrap().into_iter().eq(0..500));
        }
        assert!(matches!(with_room(8000), Err(DeviceError::OutOfMemory)));
    }
}
