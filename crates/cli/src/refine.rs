//! `ssd refine`.

use crate::groups::take_group;
use crate::ledger::Ledger;
use crate::options::{Sampling, Writing, positive};
use crate::output::{Output, as_file};
use crate::{Outcome, terminal};
use ssd_chemistry::{Rejected, Structure, estimate_fields_size, structures};
use std::path::PathBuf;

/// In ångström.
pub const USUAL_NOISE: f64 = 0.3;
pub const REPAIR_STEPS: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file (.sdf, .mol or .xyz, each also gzipped) with every hydrogen, or - for standard input
    input: PathBuf,
    /// A run's folder or a model file; XYZ needs one that makes whole molecules [default: the built-in model]
    #[arg(long, value_name = "M")]
    model: Option<PathBuf>,
    /// About how far each coordinate is off
    #[arg(long, value_name = "Å", default_value_t = USUAL_NOISE, value_parser = positive)]
    noise: f64,
    /// Continue from OUT.partial, if an interrupted run of the same command left it
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    sampling: Sampling,
}

type Entry = Result<Structure, Rejected>;

fn estimate_size(entry: &Entry) -> usize {
    entry
        .as_ref()
        .map_or_else(|rejected| rejected.text.len(), |structure| estimate_fields_size(&structure.fields))
}

/// The bytes by which `--resume` recognises an input.
fn serialize_entry(entry: &Entry) -> Vec<u8> {
    match entry {
        Ok(structure) => format!("{} {:?}", structure.title, structure.positions).into(),
        Err(rejected) => rejected.text.clone(),
    }
}

pub fn run(
    Arguments { input, model, noise, resume, writing, sampling }: Arguments,
) -> anyhow::Result<Outcome> {
    let (entries, sampler) =
        (structures::open(&input)?, sampling.sampler_with(model.as_deref(), Some(REPAIR_STEPS))?);
    let refine = |structures: &[Structure]| sampler.refine(structures, noise as f32, sampling.seed);
    // A model of the wrong kind is refused before the output is opened.
    refine(&[])?;
    Output::check(&writing.out, &[as_file(&input)], model.as_deref())?;
    let ledger = Ledger::open_resumable(&writing.out, None, resume)?;
    let (bar, mut fault, mut number) = (terminal::progress(None, "structures"), None, ledger.input_count());
    // What was read before a fault, such as a truncated file, is still written.
    let mut entries = entries.map_while(|entry| entry.map_err(|error| fault = Some(error)).ok()).fuse();
    ledger.skip_processed(entries.by_ref().map(|entry| serialize_entry(&entry)))?;
    let ledger = ledger.until_interrupted()?;
    loop {
        let group = take_group(&mut entries, sampler.group_size(), estimate_size);
        if group.is_empty() {
            break;
        }
        let mut results = refine(&group.iter().flatten().cloned().collect::<Vec<_>>())?.into_iter();
        for entry in group {
            number += 1;
            let input_bytes = serialize_entry(&entry);
            let text = entry.map_err(|rejected| rejected.to_string()).and_then(|structure| {
                let repaired =
                    results.next().expect("a result for each structure").map_err(anyhow::Error::from);
                let title = structure.title.replace(char::is_control, " ");
                let text = repaired.and_then(|repaired| writing.format().render_structure(&repaired));
                text.map_err(|reason| format!("structure {number} ({title}): {reason}"))
            });
            text.map_or_else(|reason| ledger.get().fail(&reason, ""), |text| ledger.get().succeed(&text, 1))?;
            ledger.get().save_progress(&input_bytes)?;
            bar.inc(1);
        }
    }
    let ledger = ledger.get();
    tracing::info!("repaired {}; {} failed", terminal::counted(ledger.done, "structure"), ledger.failed);
    fault.map_or(Ok(()), Err)?;
    anyhow::ensure!(number > 0, "{} holds no structures", input.display());
    Ok(Outcome::complete_if(ledger.failed == 0))
}
