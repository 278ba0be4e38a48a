//! Prints a tab-separated line for each molecule of an input: its number, title, canonical SMILES, atom
//! count, open centres, open double bonds and the verdict on its geometry.
//!
//! `describe INPUT [COPY.sdf]` also copies the 3D records, and `describe INPUT --count` only reads them.

use std::io::{BufWriter, Write, stdout};
use std::time::Instant;

use ssd_chemistry::{input, sdf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let source = arguments.get(1).ok_or("usage: describe INPUT [COPY.sdf | --count]")?;
    let inputs = input::open(source).map_err(|error| error.to_string())?;
    let option = arguments.get(2);
    if option.is_some_and(|option| option == "--count") {
        let start = Instant::now();
        let count = inputs.filter(|entry| matches!(entry, Ok(Ok(_)))).count();
        println!("{count} records, {:.0} a second", count as f64 / start.elapsed().as_secs_f64());
        return Ok(());
    }
    let mut out = BufWriter::new(stdout().lock());
    let mut copy = Vec::new();
    for entry in inputs {
        let record = match entry? {
            Ok(record) => record,
            Err(rejected) => {
                writeln!(out, "{}\t\t{rejected}", rejected.number)?;
                continue;
            }
        };
        let molecule = &record.molecule;
        let smiles = molecule.to_smiles().unwrap_or_else(|error| error.to_string());
        let open = molecule.open_sites();
        let verdict = match record.positions.as_ref().map(|positions| molecule.check_geometry(positions)) {
            None => "no geometry".to_owned(),
            Some(Ok(())) => "sound".to_owned(),
            Some(Err(flaw)) => flaw.to_string(),
        };
        let counts =
            [molecule.atoms.len(), open.centres.len(), open.double_bonds.len()].map(|n| n.to_string());
        writeln!(out, "{}\t{}\t{smiles}\t{}\t{verdict}", record.number, record.title, counts.join("\t"))?;
        if let (Some(positions), Some(_)) = (&record.positions, option) {
            sdf::Writer::new(molecule)?.append(&mut copy, &record.title, positions, record.fields)?;
        }
    }
    option.map_or(Ok(()), |path| std::fs::write(path, copy))?;
    Ok(out.flush()?)
}
