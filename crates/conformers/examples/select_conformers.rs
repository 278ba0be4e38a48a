//! The control for `--environment vacuum`: relaxes another generator's candidates, and selects among them as ssd does.
//!
//! `select_conformers IN.sdf OUT.sdf K` keeps one conformer for every K adjacent records of a molecule.

use ssd_chemistry::{Record, input, sdf};
use ssd_conformers::{Options, select_low_energy};
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let [input_path, output_path, ratio] =
        <[String; 3]>::try_from(std::env::args().skip(1).collect::<Vec<_>>())
            .map_err(|_| "expected the arguments IN.sdf OUT.sdf K")?;
    let entries = input::open_file(input_path.as_ref())?.collect::<Result<Vec<_>, _>>()?;
    let (records, mut text): (Vec<Record>, _) = (entries.into_iter().flatten().collect(), Vec::new());
    for group in records.chunk_by(|a, b| a.title == b.title && a.molecule.bonds == b.molecule.bonds) {
        let Record { title, molecule, .. } = &group[0];
        let options = Options { count: group.len().div_ceil(ratio.parse()?), ..Options::default() };
        let structures = group.iter().filter_map(|record| record.positions.clone()).collect();
        let selected = select_low_energy(molecule, structures, &options)
            .inspect_err(|error| eprintln!("{title}: {error}"));
        let writer = sdf::Writer::new(molecule)?;
        for positions in selected.unwrap_or_default() {
            writer.append(&mut text, title, &positions, std::iter::empty::<(&str, &str)>())?;
        }
    }
    Ok(std::fs::write(output_path, text)?)
}
