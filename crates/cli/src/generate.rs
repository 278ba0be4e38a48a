//! `ssd generate`.

use crate::Outcome;
use crate::extensions::check_failed_output;
use crate::fragments::keep_main_fragment;
use crate::groups::take_group;
use crate::ledger::Ledger;
use crate::options::{Sampling, Writing, positive};
use crate::output::{Output, as_file};
use crate::terminal::{self, counted};
use ssd_chemistry::{Record, Rejected, input};
use ssd_conformers::{ConformerGenerator, ConformerSet, Environment, Options, Refusal};
use std::path::{Path, PathBuf};

/// Conformers for each thread in a group of molecules that is sampled together, and then written.
const GROUP: usize = 512;

#[derive(clap::Args)]
pub struct Arguments {
    /// A SMILES string, a file (.smi, .csv, .sdf or .mol, each also gzipped), or - for standard input
    input: String,
    #[command(flatten)]
    writing: Writing,
    /// Conformers of each molecule
    #[arg(short, value_name = "N", default_value_t = Options::default().count as u16, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    n: u16,
    /// bound for docking-ready shapes, or vacuum for low-energy gas-phase ones [default: bound; vacuum with --minimize]
    #[arg(long, value_name = "bound|vacuum")]
    environment: Option<Environment>,
    /// Drop conformers within this heavy-atom RMSD of an earlier one, in ångström
    #[arg(long, value_name = "RMSD", value_parser = positive)]
    prune: Option<f64>,
    /// Minimise with MMFF94, write the energies, and rank by them
    #[arg(long, alias = "minimise")]
    minimize: bool,
    /// A factor on the number of candidates that conformers are selected from
    #[arg(long, value_name = "K", default_value_t = Options::default().candidates as u8, value_parser = clap::value_parser!(u8).range(1..=64))]
    candidates: u8,
    /// The energy that a new shape may cost, in kcal/mol [default: 6]
    #[arg(long, value_name = "KCAL", value_parser = positive)]
    diversity: Option<f64>,
    /// Keep only the main fragment of a salt or a mixture: the largest, after common counter-ions and solvents
    #[arg(long)]
    largest_fragment: bool,
    /// Copy the inputs that get no conformers to this file
    #[arg(long, value_name = "FILE")]
    failed: Option<PathBuf>,
    /// Continue from OUT.partial, if an interrupted run of the same command left it
    #[arg(long)]
    resume: bool,
    /// Take only the inputs whose number, from 0, leaves I when divided by N
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// A run's folder or a model file [default: the built-in model]
    #[arg(long, value_name = "M")]
    model: Option<PathBuf>,
    #[command(flatten)]
    sampling: Sampling,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(own, all)| own.parse().ok().zip(all.parse().ok()));
    parts.filter(|(own, all)| own < all).ok_or("expected I/N, with I from 0 to N − 1")
}

impl Arguments {
    fn options(&self) -> Options {
        let (count, candidates, prune) =
            (self.n.into(), self.candidates.into(), self.prune.map(|rmsd| rmsd as f32));
        Options {
            count,
            seed: self.sampling.seed,
            environment: self.environment,
            candidates,
            steps: self.sampling.steps.map(usize::from),
            diversity: self.diversity,
            minimize: self.minimize,
            prune,
        }
    }

    /// Opens the outputs, once it is clear that they destroy nothing that is read.
    fn ledger(&self, inputs: &input::Inputs) -> anyhow::Result<Ledger> {
        let (input, out, model) = (as_file(Path::new(&self.input)), &self.writing.out, self.model.as_deref());
        Output::check(out, &[input], model)?;
        if let Some(path) = &self.failed {
            Output::check(path, &[input, out], model)?;
            Output::check(out, &[path], model)?;
            check_failed_output(path, inputs.format())?;
        }
        Ledger::open_resumable(out, self.failed.as_deref().map(|path| (path, inputs.header())), self.resume)
    }

    /// The text of one molecule's conformers and their number, or why there are none.
    fn render(
        &self,
        record: &Record,
        result: Result<ConformerSet, Refusal>,
    ) -> anyhow::Result<(Vec<u8>, usize)> {
        let generated = result.map_err(|refusal| match refusal {
            Refusal::Fragments(_) => anyhow::anyhow!("{refusal}; `--largest-fragment` keeps the largest"),
            _ => refusal.into(),
        })?;
        if generated.open_centres + generated.open_double_bonds + generated.open_axes > 0 {
            let (centres, bonds) = (
                counted(generated.open_centres, "centre"),
                counted(generated.open_double_bonds, "double bond"),
            );
            let sites = match generated.open_axes {
                0 => format!("{centres} and {bonds}"),
                1 => format!("{centres}, {bonds} and 1 axis"),
                count => format!("{centres}, {bonds} and {count} axes"),
            };
            tracing::info!("{}: sampled {sites} left open; ssd_isomer names each isomer", place(record));
        }
        if generated.has_fallback_energies {
            tracing::warn!(
                "{}: MMFF94 has no type for some atoms, so ssd_energy includes general parameters",
                place(record)
            );
        }
        if let Some(reason) = &generated.no_force_field {
            tracing::warn!("{}: not relaxed, and given no energy, since {reason}", place(record));
        }
        Ok((self.writing.format().render(record, &generated.conformers)?, generated.conformers.len()))
    }
}

type Entry = Result<Record, Rejected>;

fn get_text(entry: &Entry) -> &[u8] {
    entry.as_ref().map_or_else(|rejected| &rejected.text, |record| &record.text)
}

fn place(record: &Record) -> String {
    format!("line {} ({})", record.line, record.title.replace(char::is_control, " "))
}

pub fn run(arguments: Arguments) -> anyhow::Result<Outcome> {
    let mut inputs = input::open(&arguments.input)?;
    let (sampler, options) = (arguments.sampling.sampler(arguments.model.as_deref())?, arguments.options());
    if sampler.description().makes_molecules() {
        return Err(Refusal::MakesMolecules.into());
    }
    let generator = ConformerGenerator::from_sampler(sampler, options.clone())?;
    let ledger = arguments.ledger(&inputs)?;
    inputs.notice().inspect(|notice| tracing::info!("{notice}"));
    let (bar, group_size) = (
        terminal::progress(None, "molecules"),
        (GROUP * rayon::current_num_threads()).div_ceil(options.count),
    );
    let (mut fault, mut read, (own, shards)) = (None, 0, arguments.shard.unwrap_or((0, 1)));
    // What was read before a fault, such as a truncated file, is still written.
    let entries = inputs.by_ref().map_while(|entry| entry.map_err(|error| fault = Some(error)).ok()).fuse();
    let mut entries = entries.inspect(|_| read += 1).skip(own).step_by(shards);
    ledger.skip_processed(entries.by_ref().map(|entry| get_text(&entry).to_vec()))?;
    let ledger = ledger.until_interrupted()?;
    loop {
        let estimate_size =
            |entry: &Entry| entry.as_ref().map_or_else(|rejected| rejected.text.len(), Record::estimate_size);
        let mut group = take_group(&mut entries, group_size, estimate_size);
        if group.is_empty() {
            break;
        }
        for record in group.iter_mut().flatten().filter(|_| arguments.largest_fragment) {
            if let Some(message) = keep_main_fragment(&mut record.molecule) {
                tracing::info!("{}: {message}", place(record));
            }
        }
        let molecules: Vec<_> = group.iter().flatten().map(|record| &record.molecule).collect();
        let mut results = generator.generate(&molecules).into_iter();
        for entry in &group {
            match entry {
                Err(rejected) => ledger.get().fail(&rejected.to_string(), &rejected.text)?,
                Ok(record) => {
                    match arguments.render(record, results.next().expect("a result for each molecule")) {
                        Ok((text, conformers)) => ledger.get().succeed(&text, conformers)?,
                        Err(reason) => {
                            ledger.get().fail(&format!("{}: {reason}", place(record)), &record.text)?
                        }
                    }
                }
            }
            ledger.get().save_progress(get_text(entry))?;
        }
        bar.inc(group.len() as u64);
    }
    let ledger = ledger.get();
    tracing::info!("{ledger}");
    fault.map_or(Ok(()), Err)?;
    anyhow::ensure!(read > 0, "{} holds no molecules", arguments.input);
    Ok(Outcome::complete_if(ledger.failed == 0))
}
