//! The `ssd` program: arguments, progress and exit codes.
//!
//! Data goes to standard output, and messages to standard error. The exit status is 0 if all was done,
//! 1 if anything failed, 2 for misuse, 3 if an error left the output incomplete, and 128 + N after signal N.

mod data;
mod eval;
mod extensions;
mod fragments;
mod generate;
mod groups;
mod ledger;
mod options;
mod output;
mod partial;
mod records;
mod refine;
mod report;
mod resume;
mod sample;
mod terminal;
mod train;

use clap::{CommandFactory, Parser, Subcommand};
use std::io::Write;
use std::process::ExitCode;

// Tensors are large and short-lived. glibc would hand them back to the kernel and fault them in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// 3D molecular structures by Spherical Shell Diffusion
#[derive(Parser)]
#[command(name = "ssd", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// CPU threads [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Make conformers of molecules
    Generate(generate::Arguments),
    /// Make whole new molecules
    Sample(sample::Arguments),
    /// Repair noisy or distorted structures
    Refine(refine::Arguments),
    /// Train a model
    Train(train::Arguments),
    /// Score a model, or any tool's conformers or molecules
    Eval(eval::Arguments),
    /// Show a run, a study or a file of structures as one HTML page
    Report(report::Arguments),
    /// Fetch, inspect, split or pack data sets
    #[command(subcommand)]
    Data(data::Command),
    /// List the training presets, or print every setting of one
    Presets {
        /// The preset to print as TOML
        name: Option<String>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Whether a command that ran to its end did all that was asked.
enum Outcome {
    Complete,
    Partial,
}

impl Outcome {
    fn complete_if(complete: bool) -> Self {
        if complete { Self::Complete } else { Self::Partial }
    }
}

/// A mistake in how the program was called.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misuse(String);

fn run(Arguments { command, threads }: Arguments) -> anyhow::Result<Outcome> {
    extensions::check_structure_output(&Arguments::command().get_matches())?;
    rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build_global()?;
    match command {
        Command::Generate(arguments) => generate::run(arguments),
        Command::Sample(arguments) => sample::run(arguments),
        Command::Refine(arguments) => refine::run(arguments),
        Command::Train(arguments) => train::run(arguments),
        Command::Eval(arguments) => eval::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Data(command) => data::run(command),
        Command::Presets { name } => train::presets(name),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "ssd", &mut script);
            std::io::stdout().write_all(&script)?;
            Ok(Outcome::Complete)
        }
    }
}

/// The exit status of a command that ended with `error`, which is printed.
fn report_error(error: &anyhow::Error) -> u8 {
    const SIGPIPE: u8 = 13;
    // A reader such as `head` has seen enough.
    let is_broken_pipe = error
        .downcast_ref()
        .is_some_and(|error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe);
    if !is_broken_pipe {
        // Standard error may be on the disk that is full.
        _ = writeln!(std::io::stderr(), "error: {error}");
    }
    let is_incomplete = ledger::abandon_outputs();
    match error.downcast_ref() {
        _ if is_broken_pipe => 128 + SIGPIPE,
        _ if error.is::<Misuse>() => 2,
        Some(ssd_training::Error::Setting(_)) => 2,
        _ if is_incomplete => 3,
        _ => 1,
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    terminal::start_logging();
    let status = match run(arguments).and_then(|outcome| ledger::finish_outputs().map(|()| outcome)) {
        Ok(Outcome::Complete) => 0,
        Ok(Outcome::Partial) => 1,
        Err(error) => report_error(&error),
    };
    ExitCode::from(terminal::get_signal_status().unwrap_or(status))
}
