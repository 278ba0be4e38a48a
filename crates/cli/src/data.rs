//! `ssd data`.

mod fetch;
mod split;

use crate::{Outcome, terminal};
use ssd_chemistry::element;
use ssd_datasets::{Calibration, Dataset, discard_draft, prepare};
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count a data set's molecules and what is dropped from it, and calibrate on it
    Info {
        /// A pack, an SDF file, or a file, folder or archive of GEOM, QM9, GeoDiff or GeoMol
        path: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Clean data sets and write them as one pack, which opens at once
    Prepare {
        /// Packs, SDF files, or files, folders or archives of GEOM, QM9, GeoDiff or GeoMol
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// The pack to write, such as drugs.ssdpack
        #[arg(short, long, value_name = "OUT")]
        out: PathBuf,
    },
    /// Divide a data set into packs to train, validate and test on
    #[command(subcommand)]
    Split(split::Command),
    /// Download GEOM or QM9 from its official home, going on from where an earlier download stopped
    Fetch(fetch::Arguments),
}

pub fn run(command: Command) -> anyhow::Result<Outcome> {
    match command {
        Command::Info { path, json } => info(&path, json),
        Command::Prepare { paths, out } => {
            crate::extensions::check_pack_output(&out)?;
            discard_on_interrupt(&out)?;
            let report = prepare(&paths, &out)?;
            tracing::info!("{}: {}", out.display(), report.to_string().trim_end());
            Ok(Outcome::complete_if(report.rejected == 0))
        }
        Command::Split(command) => split::run(command),
        Command::Fetch(arguments) => fetch::run(arguments),
    }
}

fn discard_on_interrupt(out: &Path) -> anyhow::Result<()> {
    let out = out.to_owned();
    terminal::on_interrupt(move || {
        discard_draft(&out);
        tracing::warn!("interrupted before {} was complete", out.display());
        terminal::exit_on_signal();
    })
}

fn info(path: &Path, json: bool) -> anyhow::Result<Outcome> {
    #[derive(serde::Serialize)]
    struct Info<'a> {
        #[serde(flatten)]
        report: &'a ssd_datasets::ReadReport,
        #[serde(flatten)]
        calibration: &'a Calibration,
    }

    let set = Dataset::open(path)?;
    let (report, calibration, mut out) = (set.report(), &Calibration::of(&[(&set, 1.0)])?, std::io::stdout());
    if json {
        writeln!(out, "{}", serde_json::to_string(&Info { report, calibration })?)?;
    } else {
        let elements: Vec<_> = calibration.elements.iter().map(|&number| element::symbol(number)).collect();
        let fit = calibration.radius_fit;
        writeln!(out, "{}", report.to_string().trim_end())?;
        writeln!(out, "elements       {}", elements.join(" "))?;
        writeln!(
            out,
            "atoms          median {}, at most {}",
            calibration.median_atoms, calibration.max_atoms
        )?;
        writeln!(
            out,
            "shell radius   {:.2} Å, or {:.2}·n^{:.2} by size",
            calibration.shell_radius, fit.scale, fit.exponent
        )?;
        writeln!(out, "shortest bond  {:.2} Å", calibration.min_bond)?;
    }
    Ok(Outcome::complete_if(report.rejected == 0))
}
