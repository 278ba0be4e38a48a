//! `cargo xtask reproduce`: runs the studies of `benchmarks/studies` with the `ssd` program, and writes their results.

mod budget;
mod figures;
mod findings;
mod metrics;
mod plan;
mod program;
mod study;

use anyhow::{Context, ensure};
use budget::Budget;
use clap::Parser;
use plan::{Job, Plan};
use program::Program;
use ssd_report::findings::{FINDINGS_FILE, Findings};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;
use study::Study;

/// Rerun the paper's experiments. Finished work is kept, so the same command goes on after an interruption
#[derive(Parser)]
#[command(name = "cargo xtask reproduce")]
struct Arguments {
    /// Studies in benchmarks/studies, such as `radius`, or files like them [default: all]
    #[arg(value_name = "STUDY")]
    studies: Vec<String>,
    /// smoke, small or paper
    #[arg(long)]
    budget: String,
    /// The file of budgets [default: benchmarks/budgets.toml]
    #[arg(long, value_name = "FILE")]
    budgets: Option<PathBuf>,
    /// The folder of the data sets that the budget names [default: ../shared/data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The folder of runs and results
    #[arg(long, value_name = "DIR", default_value = "runs/studies")]
    out: PathBuf,
    /// Runs side by side. With more than one, each has a single thread
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Do only the I-th of N shares of the runs, counting from 0, and write no results
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Print the cost, and stop
    #[arg(long)]
    dry_run: bool,
    /// Write results from the work that is finished, and run nothing
    #[arg(long, conflicts_with_all = ["shard", "dry_run"])]
    results_only: bool,
    /// auto, cpu, cuda or wgpu
    #[arg(long, default_value = "auto")]
    device: String,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(share, count)| share.parse().ok().zip(count.parse().ok()));
    numbers.filter(|&(share, count)| share < count).ok_or("expected I/N with I from 0 to N − 1")
}

/// The folder `benchmarks`.
fn home() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in benchmarks/")
}

fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    let parse = || {
        let text = encoding_rs_io::DecodeReaderBytes::new(std::fs::File::open(path)?);
        anyhow::Ok(toml::from_str(&std::io::read_to_string(text)?)?)
    };
    parse().with_context(|| path.display().to_string())
}

/// Whole or not at all, since a file's presence marks its work as done.
fn write_file(path: &Path, content: &str) -> anyhow::Result<()> {
    let draft = path.with_extension(format!("{}.draft", std::process::id()));
    let write = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        std::fs::write(&draft, content)?;
        std::fs::rename(&draft, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A failed job does not stop the others. Returns how many failed.
fn work_through(jobs: &[&Job], program: &Program, workers: usize) -> usize {
    let queue = Mutex::new(jobs.iter().enumerate());
    let next = || queue.lock().expect("no worker panicked").next().filter(|_| program::go_on().is_ok());
    let work = || {
        let fails = |&(index, job): &(usize, &&Job)| {
            let started = Instant::now();
            let outcome = program.finish(job);
            let heading = format!("[{}/{}] {}", index + 1, jobs.len(), job.folder.display());
            match &outcome {
                Ok(()) => eprintln!("{heading}: {:.0} s", started.elapsed().as_secs_f64()),
                Err(error) => eprintln!("{heading}: {error:#}"),
            }
            outcome.is_err()
        };
        std::iter::from_fn(next).filter(fails).count()
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers.min(jobs.len())).map(|_| scope.spawn(work)).collect();
        threads.into_iter().map(|thread| thread.join().expect("no worker panicked")).sum()
    })
}

fn publish(findings: &Findings, folder: &Path) -> anyhow::Result<()> {
    let document = findings.document();
    for figure in document.figures() {
        write_file(&folder.join(format!("{}.svg", figure.name)), &figure.to_svg())?;
    }
    write_file(&folder.join(FINDINGS_FILE), &serde_json::to_string_pretty(findings)?)?;
    write_file(&folder.join("results.md"), &document.to_markdown())?;
    write_file(&folder.join("report.html"), &document.to_html())?;
    Ok(writeln!(std::io::stdout(), "{}", folder.join("report.html").display())?)
}

fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { out, jobs: workers, shard, .. } = arguments;
    let budget = Budget::load(&arguments.budgets.unwrap_or(home().join("budgets.toml")), &arguments.budget)?;
    let studies = Study::load(&home().join("studies"), &arguments.studies)?;
    let program = Program::beside_this_one(arguments.device, workers.get() > 1)?;
    let data = arguments.data.unwrap_or(home().join("../../shared/data"));
    let plan = Plan::new(&studies, &budget, &|preset| program.preset(preset), &data, &out)?;

    let mut failed = 0;
    if !arguments.results_only {
        let mut jobs = plan.share(shard.unwrap_or((0, 1)));
        writeln!(std::io::stdout(), "{}", plan::cost(&jobs))?;
        if arguments.dry_run {
            return Ok(());
        }
        program::wait_on_interrupt()?;
        jobs.retain(|job| !job.is_finished());
        jobs.iter().flat_map(|job| &job.data).try_for_each(|set| program.pack(set))?;
        failed = work_through(&jobs, &program, workers.get());
        program::go_on()?;
    }
    if shard.is_none() {
        let folder = out.join(&arguments.budget);
        let mut all = Findings {
            title: "The paper's claims, rerun".into(),
            budget: budget.note.clone(),
            experiments: Vec::new(),
        };
        for study in &studies {
            let findings = findings::of(study, &budget, &plan)?;
            publish(&findings, &folder.join(&study.name))?;
            all.experiments.extend(findings.experiments);
        }
        if arguments.studies.is_empty() {
            publish(&all, &folder)?;
        }
    }
    ensure!(failed == 0, "{failed} of the runs failed; the same command tries them again");
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = run(Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
