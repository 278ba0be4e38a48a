//! Times ssd beside PyTorch and RDKit. `cargo xtask bench` builds and runs it, and `README.md` has the method.

mod bare;
mod exchange;
mod flops;
mod inputs;
mod ours;
mod peers;
mod process;
mod report;
mod rows;

use anyhow::ensure;
use clap::Parser;
use inputs::Inputs;
use peers::Peers;
use report::Report;
use rows::Row;
use ssd_kernels::{Compute, Precision};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

// As in `ssd`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Time ssd beside PyTorch and RDKit. SSD_PYTHON names the Python that has them
#[derive(Clone, Parser, serde::Serialize, serde::Deserialize)]
#[command(name = "cargo xtask bench", bin_name = "cargo xtask bench")]
struct Options {
    /// Only the rows whose names contain this, such as train, drugs, rmsd or a preset's name
    #[arg(default_value = "")]
    filter: String,
    /// Print a list of objects
    #[arg(long)]
    json: bool,
    /// Time only ssd, which needs no Python
    #[arg(long)]
    no_peers: bool,
    /// Time nothing: only check that the PyTorch peers compute what ssd does, in eager f32
    #[arg(long, conflicts_with_all = ["no_peers", "json"])]
    check: bool,
    /// auto, cpu, cuda or wgpu
    #[arg(long, default_value = "auto")]
    device: String,
    /// Of ssd's matrix products: bf16 (where the hardware has it) or f32
    #[arg(long, default_value = "bf16")]
    precision: String,
    /// CPU threads for each side [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Repeat each row for this many seconds, and keep the fastest pass
    #[arg(long, value_name = "S", default_value_t = 2)]
    seconds: u16,
    /// For the flagship's rows, a run's folder or a model file [default: the built-in model]
    #[arg(long, value_name = "M")]
    model: Option<PathBuf>,
    /// The folder with geom/{qm9,drugs}-{train,test}.tar.gz [default: ../shared/data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// What a child process is to measure
    #[arg(long, hide = true)]
    job: Option<String>,
}

impl Options {
    fn start_threads(&self) -> anyhow::Result<()> {
        Ok(rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from)).build_global()?)
    }

    fn compute(&self) -> anyhow::Result<Compute> {
        Ok(Compute::open(self.device.parse()?, self.precision.parse::<Precision>()?)?)
    }
}

/// This crate's folder.
fn benchmarks() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Whether every row was measured. One that fails does not stop the others.
fn run(options: Options) -> anyhow::Result<bool> {
    if let Some(job) = &options.job {
        println!("{}", serde_json::to_string(&ours::work(&serde_json::from_str(job)?)?)?);
        return Ok(true);
    }
    let filter = options.filter.to_lowercase();
    let mut rows = Row::matching(&filter);
    let names = || Row::all().map(|row| row.to_string()).collect::<Vec<_>>().join(", ");
    ensure!(!rows.is_empty(), "no row's name contains `{filter}`; they are {}", names());
    rows.retain(|row| !options.check || row.is_checked());
    ensure!(!rows.is_empty(), "`--check` needs a row that samples or trains");
    options.start_threads()?;
    let compute = options.compute()?;
    let peers = (!options.no_peers).then(|| Peers::find(&compute, &rows)).transpose()?;
    let inputs = Inputs::prepare(&options, &rows)?;
    if let Some(peers) = peers.as_ref().filter(|_| options.check) {
        for (row, errors) in rows.iter().zip(peers.check(&inputs, &rows)?) {
            let errors: Vec<_> = errors.iter().map(|(name, error)| format!("{name} {error:.0e}")).collect();
            println!("{row:<34}{}", errors.join(", "));
        }
        return Ok(true);
    }
    let trials = peers.as_ref().map(|peers| peers.search(&inputs, &rows)).transpose()?.unwrap_or_default();

    let mut report = Report::new(&compute, options.json);
    let mut complete = true;
    for rows in rows.chunk_by(|a, b| a.preset.is_some() && a.preset == b.preset) {
        let mut measure = || -> anyhow::Result<()> {
            let ours = rows.iter().map(|&row| ours::measure(&options, &inputs, row));
            let (ours, row) = (ours.collect::<anyhow::Result<Vec<_>>>()?, rows[0]);
            let theirs = match &peers {
                Some(peers) if row.preset.is_some() => peers.survey(&inputs, rows, options.seconds)?,
                Some(peers) => {
                    vec![peers.measure(&inputs, row, &ours[0], trials.get(&row), options.seconds)?]
                }
                None => Vec::new(),
            };
            let mut theirs = theirs.into_iter();
            rows.iter().zip(ours).for_each(|(&row, ours)| report.add(row, ours, theirs.next()));
            Ok(())
        };
        if let Err(error) = measure() {
            eprintln!("error: {}: {error:#}", rows.iter().map(Row::to_string).collect::<Vec<_>>().join(", "));
            complete = false;
        }
    }
    report.finish()?;
    Ok(complete)
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("error: {error:#}"),
    }
    ExitCode::FAILURE
}
