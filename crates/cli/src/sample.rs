//! `ssd sample`.

use crate::ledger::Ledger;
use crate::options::{Sampling, Writing};
use crate::output::Output;
use crate::{Outcome, terminal};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder or a model file, of a preset that makes whole molecules, such as ssd-flow
    #[arg(long, value_name = "M")]
    model: PathBuf,
    /// Molecules to sample
    #[arg(short, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    n: u32,
    /// The atoms of each, hydrogens included [default: as many as a random training molecule has]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=ssd_sampling::MAX_ATOMS as i64))]
    atoms: Option<u16>,
    /// Leave out the samples that are not valid molecules in one piece; do not score such a file
    #[arg(long)]
    valid_only: bool,
    /// Continue from OUT.partial, if an interrupted run of the same command left it
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    sampling: Sampling,
}

pub fn run(
    Arguments { model, n, atoms, valid_only, resume, writing, sampling }: Arguments,
) -> anyhow::Result<Outcome> {
    let (sampler, count, format) = (sampling.sampler(Some(&model))?, n as usize, writing.format());
    let invent = |numbers| {
        sampler.invent(numbers, atoms.map(usize::from), sampling.seed, |sample, _| {
            let is_kept =
                !valid_only || sample.valid_molecule().is_some_and(|molecule| molecule.fragment_count() == 1);
            is_kept.then(|| format.render_structure(&sample))
        })
    };
    // A model of the wrong kind is refused before the output is opened.
    invent(0..0)?;
    Output::check(&writing.out, &[], Some(&model))?;
    let ledger = Ledger::open_resumable(&writing.out, None, resume)?.until_interrupted()?;
    let bar = terminal::progress(Some(n.into()), "molecules");
    let start = ledger.get().input_count();
    bar.set_position(start as u64);
    for first in (start..count).step_by(sampler.group_size()) {
        for text in invent(first..count.min(first + sampler.group_size()))? {
            text.map_or(Ok(()), |text| ledger.get().succeed(&text?, 1))?;
            ledger.get().save_progress(b"")?;
            bar.inc(1);
        }
    }
    tracing::info!("wrote {} of {}", ledger.get().done, terminal::counted(count, "sample"));
    Ok(Outcome::Complete)
}
