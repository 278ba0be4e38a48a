//! `ssd data fetch`.

use crate::{Outcome, terminal};
use ssd_datasets::{Progress, Published};
use std::io::Write;
use std::path::PathBuf;

const MEGABYTE: u64 = 1_000_000;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Set {
    /// GEOM's rdkit_folder, with both QM9 and Drugs: about 50 GB
    Geom,
    /// GEOM-QM9 as msgpack
    GeomQm9Msgpack,
    /// GEOM-Drugs as msgpack
    GeomDrugsMsgpack,
    /// The original QM9, with one geometry for each molecule
    Qm9,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// What to download
    set: Set,
    /// The folder to put it in
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// A mirror with the API of Dataverse (for GEOM) or figshare (for QM9)
    #[arg(long, value_name = "URL")]
    server: Option<String>,
}

pub fn run(Arguments { set, out, server }: Arguments) -> anyhow::Result<Outcome> {
    let set = match set {
        Set::Geom => Published::Geom,
        Set::GeomQm9Msgpack => Published::GeomQm9Msgpack,
        Set::GeomDrugsMsgpack => Published::GeomDrugsMsgpack,
        Set::Qm9 => Published::Qm9,
    };
    for file in set.files(server.as_deref())? {
        let megabytes = file.size.div_ceil(MEGABYTE);
        tracing::info!("{}: {megabytes} MB from {}", file.name, file.url);
        let (bar, mut stage) = (terminal::progress(Some(megabytes), "MB"), "");
        let path = file.fetch(&out, |progress| {
            let (now, bytes) = match progress {
                Progress::Received(bytes) => ("downloading", bytes),
                Progress::Checked(bytes) => ("checking", bytes),
            };
            bar.set_position(bytes / MEGABYTE);
            if std::mem::replace(&mut stage, now) != now {
                bar.set_message(now);
                bar.reset_eta();
            }
        })?;
        drop(bar);
        writeln!(std::io::stdout(), "{}", path.display())?;
    }
    Ok(Outcome::Complete)
}
