//! Cleans molecules on all threads while the next ones are read, and stores them in a fixed order.

use std::io::Write;

use rayon::prelude::*;

use crate::clean::Cleaned;
use crate::pack::{PackWriter, Record};
use crate::{ReadReport, Rejection, Result};

/// Two batches are in memory at a time: one being read, and one being cleaned.
const BATCH_BYTES_PER_THREAD: usize = 1 << 20;
const BATCH_JOBS: usize = 4096;

/// A file, and which of its molecules, from 1, if it holds several.
pub(crate) type Origin = (String, Option<usize>);

/// Takes the molecule's place, for messages, and counts drops in the report.
type Work<'a> = Box<dyn FnOnce(&str, &mut ReadReport) -> Cleaned + Send + 'a>;

/// The cleaning of one molecule.
pub(crate) struct Job<'a> {
    origin: Origin,
    bytes: usize,
    work: Work<'a>,
}

impl<'a> Job<'a> {
    pub fn new(
        origin: Origin,
        bytes: usize,
        work: impl FnOnce(&str, &mut ReadReport) -> Cleaned + Send + 'a,
    ) -> Self {
        Self { origin, bytes, work: Box::new(work) }
    }

    fn run(self) -> (Origin, Option<Record>, ReadReport) {
        let place = match &self.origin {
            (file, None) => file.clone(),
            (file, Some(number)) => format!("{file}, molecule {number}"),
        };
        let mut report = ReadReport::default();
        let record = (self.work)(&place, &mut report).unwrap_or_else(|fault| {
            report.reject(Rejection { place, reason: fault.to_string() });
            None
        });
        (self.origin, record, report)
    }
}

pub(crate) fn run<'a>(
    jobs: impl Iterator<Item = Result<Job<'a>>>,
    pack: &mut PackWriter<impl Write>,
) -> Result<()> {
    let mut origins = Vec::new();
    let mut jobs = jobs.fuse();
    let mut batch = next_batch(&mut jobs)?;
    while !batch.is_empty() {
        let mut done = Vec::new();
        batch = rayon::in_place_scope(|scope| {
            scope.spawn(|_| batch.into_par_iter().with_max_len(1).map(Job::run).collect_into_vec(&mut done));
            next_batch(&mut jobs)
        })?;
        for (origin, record, report) in done {
            pack.report.absorb(report);
            if let Some(record) = record {
                pack.push(&record)?;
                origins.push(origin);
            }
        }
    }
    // An archive's members come in any order. This gives it the order of the folder that it holds.
    pack.sort_latest(origins);
    Ok(())
}

fn next_batch<'a>(jobs: &mut impl Iterator<Item = Result<Job<'a>>>) -> Result<Vec<Job<'a>>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES_PER_THREAD * rayon::current_num_threads() && batch.len() < BATCH_JOBS {
        let Some(job) = jobs.next().transpose()? else { break };
        bytes += job.bytes;
        batch.push(job);
    }
    Ok(batch)
}
