//! `ssd data split`.

use crate::Outcome;
use crate::terminal::counted;
use ssd_datasets::{Scheme, split};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Paths {
    /// The data set
    path: PathBuf,
    /// A new folder for train.ssdpack, val.ssdpack and test.ssdpack
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// By Bemis-Murcko scaffold, of any data set: no two parts share a scaffold or a molecule
    Scaffold {
        #[command(flatten)]
        paths: Paths,
        /// The share of the molecules to validate on
        #[arg(long, value_name = "SHARE", default_value_t = 0.1, value_parser = share)]
        val: f64,
        /// The share of the molecules to test on
        #[arg(long, value_name = "SHARE", default_value_t = 0.1, value_parser = share)]
        test: f64,
        /// Seed of the order of equally common scaffolds
        #[arg(long, value_name = "S", default_value_t = 0)]
        seed: u64,
    },
    /// ConfGF's split of rdkit_folder/qm9 or rdkit_folder/drugs
    Confgf {
        #[command(flatten)]
        paths: Paths,
        /// How many molecules to draw: 80% to train on, 10% to validate on
        #[arg(long, value_name = "N", default_value_t = 50_000)]
        molecules: usize,
        /// How many test molecules to draw
        #[arg(long, value_name = "N", default_value_t = 200)]
        test_molecules: usize,
    },
    /// The 200 molecules of test_data_1k.pkl that GeoDiff scores, as test.ssdpack
    Geodiff(Paths),
    /// GeoMol's split of rdkit_folder/qm9 or rdkit_folder/drugs
    Geomol {
        #[command(flatten)]
        paths: Paths,
        /// GeoMol's split0.npy of the same set
        #[arg(long, value_name = "FILE")]
        indices: PathBuf,
    },
    /// EDM's split of the original QM9
    Edm {
        #[command(flatten)]
        paths: Paths,
        /// QM9's list of uncharacterised molecules [default: uncharacterized.txt beside the data set]
        #[arg(long, value_name = "FILE")]
        exclude: Option<PathBuf>,
    },
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&share| 0.0 < share && share < 1.0).ok_or("expected a number between 0 and 1")
}

pub fn run(command: Command) -> anyhow::Result<Outcome> {
    let (Paths { path, out }, scheme) = match command {
        Command::Scaffold { paths, val, test, seed } => (paths, Scheme::Scaffold { val, test, seed }),
        Command::Confgf { paths, molecules, test_molecules } => {
            (paths, Scheme::Confgf { molecules, test_molecules })
        }
        Command::Geodiff(paths) => (paths, Scheme::Geodiff),
        Command::Geomol { paths, indices } => (paths, Scheme::Geomol { indices }),
        Command::Edm { paths, exclude } => {
            let uncharacterised = exclude.unwrap_or_else(|| paths.path.with_file_name("uncharacterized.txt"));
            (paths, Scheme::Edm { uncharacterised })
        }
    };
    super::discard_on_interrupt(&out)?;
    let made = split(&path, &scheme, &out)?;
    if let Some(report) = &made.input {
        tracing::info!("{}: {report}", path.display());
    }
    for part in &made.parts {
        tracing::info!("{}: {}", part.path.display(), part.report);
        if part.also_in_training > 0 {
            tracing::warn!(
                "  {} also in the training part, stereo aside",
                counted(part.also_in_training, "molecule")
            );
        }
    }
    let mut reports = made.input.iter().chain(made.parts.iter().map(|part| &part.report));
    Ok(Outcome::complete_if(reports.all(|report| report.rejected == 0)))
}
