//! `cargo xtask`: builds `ssd` for the device at hand and runs it, its tests, its benchmarks or the studies.

mod cargo;

use std::process::{Command, ExitCode};

const USAGE: &str = "\
cargo xtask train|eval|generate|...                        build ssd and run any of its commands; each takes --help
cargo xtask test [--device wgpu|cuda] [FILTER]             run the tests
cargo xtask bench [FILTER] [--json]                        time ssd beside PyTorch and RDKit
cargo xtask reproduce [STUDY] --budget smoke|small|paper   rerun the paper's experiments";

/// Becomes `command` where that is possible, so that signals and the exit status are its own.
fn hand_over(mut command: Command) -> anyhow::Result<ExitCode> {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command).into());
    #[cfg(not(unix))]
    Ok(ExitCode::from(command.status()?.code().map_or(1, |code| code as u8)))
}

fn test(arguments: &[String]) -> anyhow::Result<ExitCode> {
    let mut tests = cargo::command("test", arguments)?;
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        if argument == "--device" {
            rest.next();
        } else if !argument.starts_with("--device=") {
            tests.arg(argument);
        }
    }
    hand_over(tests)
}

fn build_and_run(program: &str, arguments: &[String]) -> anyhow::Result<ExitCode> {
    cargo::build(arguments)?;
    let mut program = Command::new(cargo::release_folder().join(program));
    program.args(arguments);
    hand_over(program)
}

fn run(arguments: &[String]) -> anyhow::Result<ExitCode> {
    match arguments.first().map(String::as_str) {
        None | Some("help" | "--help" | "-h") => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        Some("test") => test(&arguments[1..]),
        Some("bench") => build_and_run("ssd-bench", &arguments[1..]),
        Some("reproduce") => build_and_run("ssd-reproduce", &arguments[1..]),
        Some(_) => build_and_run("ssd", arguments),
    }
}

fn main() -> ExitCode {
    run(&std::env::args().skip(1).collect::<Vec<_>>()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
