//! Several devices that share one job, and the sum of their results.

use crate::{Compute, DeviceChoice, DeviceError, Matrix, Precision, matrix, try_values};
use burn::tensor::distributed::{ReduceOperation, all_reduce};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::Mutex;

/// One device or several of one kind, each worked by a thread of its own. It displays as what they are.
pub struct Team {
    members: Vec<Compute>,
    /// A GPU's stream and its recorded graphs belong to a thread. A lone member is worked by the caller's.
    threads: Option<ThreadPool>,
    has_nccl: bool,
}

impl From<Compute> for Team {
    fn from(only: Compute) -> Self {
        Self::of(vec![only])
    }
}

impl Team {
    /// A team of these `members`, of which there must be one or more. A device may be named twice.
    pub fn of(members: Vec<Compute>) -> Self {
        assert!(!members.is_empty(), "a team has members");
        let pool = || ThreadPoolBuilder::new().num_threads(members.len()).build().expect("threads can start");
        let threads = (members.len() > 1).then(pool);
        // NCCL waits forever for a rank that a repeated device would have.
        let is_first = |(place, member): (usize, &Compute)| {
            members[..place].iter().all(|earlier| earlier.device != member.device)
        };
        let has_nccl = members.iter().all(Compute::has_nccl) && members.iter().enumerate().all(is_first);
        Self { members, threads, has_nccl }
    }

    /// The first `count` devices of `choice`. More than one must be GPUs.
    pub fn open(choice: DeviceChoice, precision: Precision, count: usize) -> Result<Self, DeviceError> {
        let first = Compute::open(choice, precision)?;
        let others: Result<Vec<_>, _> = (1..count).map(|index| first.sibling(index, count)).collect();
        Ok(Self::of([vec![first], others?].concat()))
    }

    /// The devices.
    pub fn members(&self) -> &[Compute] {
        &self.members
    }

    /// Gives each member its item of `inputs`, in order, and does all the `work` at once. There may be fewer items.
    pub fn each<T: Send, U: Send>(
        &self,
        inputs: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> U + Sync,
    ) -> Vec<U> {
        let Some(threads) = &self.threads else { return inputs.into_iter().map(work).collect() };
        let inputs = Mutex::new(inputs.into_iter().map(Some).collect::<Vec<_>>());
        let input_of = |member: usize| inputs.lock().expect("taking cannot panic").get_mut(member)?.take();
        threads.broadcast(|thread| input_of(thread.index()).map(&work)).into_iter().flatten().collect()
    }

    /// Gives every member the sum of `parts`, which has a `[1, N]` matrix on each member.
    pub fn sum(&self, parts: Vec<Matrix>) -> Result<Vec<Matrix>, DeviceError> {
        let read =
            |parts: Vec<Matrix>| self.each(parts, try_values).into_iter().collect::<Result<Vec<_>, _>>();
        if self.has_nccl {
            // A member that has failed would never join the sum, and the others would wait forever.
            let heads = self.each(&parts, |part| part.clone().narrow(1, 0, 1));
            read(heads)?;
            let devices: Vec<_> = self.members.iter().map(|member| member.device.clone()).collect();
            return Ok(
                self.each(parts, |part| all_reduce(part, ReduceOperation::Sum, devices.clone()).resolve())
            );
        }
        let add = |mut sum: Vec<f32>, part: Vec<f32>| {
            sum.iter_mut().zip(part).for_each(|(sum, term)| *sum += term);
            sum
        };
        let sum = read(parts)?.into_iter().reduce(add).unwrap_or_default();
        Ok(self.each(&self.members, |member| matrix(sum.clone(), sum.len(), &member.device)))
    }
}

impl std::fmt::Display for Team {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (first, route) = (&self.members[0], if self.has_nccl { "NCCL" } else { "the host" });
        match self.members.len() {
            1 => first.fmt(formatter),
            count => write!(formatter, "{count} × {first}, summed by {route}"),
        }
    }
}
