//! Relaxes reference structures with the general force field and lists what is wrong: `audit FILE.sdf [STRIDE]`.
//!
//! It reads every `STRIDE`th record, and prints one tab-separated line for each finding.

use std::error::Error;

use ssd_chemistry::force_field::{ForceField, Relaxation};
use ssd_chemistry::{GeometryCheck, Record, element, sdf};
use ssd_geometry::distance;

/// Bonds that relax further than this from the reference are listed, in Å.
const MAX_LENGTH_ERROR: f32 = 0.08;

fn audit_record(Record { molecule, positions, .. }: &Record) {
    let Some(reference) = positions else { return };
    let report = |kind: &str, detail: String| {
        println!("{kind}\t{detail}\t{}", molecule.to_smiles().unwrap_or_default());
    };
    let field = match ForceField::general(molecule) {
        Ok(field) => field,
        Err(error) => return report("unparameterised", error.to_string()),
    };
    let (check, neighbours) = (GeometryCheck::new(molecule), molecule.neighbours());
    if let Err(flaw) = check.check(reference) {
        report("reference", format!("{flaw:?}"));
    }
    let mut relaxed = reference.clone();
    field.relax(&mut relaxed, &Relaxation { tolerance: 1.0, electrostatics: 0.25, ..Default::default() });
    if let Err(flaw) = check.check(&relaxed) {
        report("relaxed", format!("{flaw:?}"));
    }
    let describe_atom = |index: usize| {
        let atom = molecule.atoms[index];
        format!("{}X{}{:+}", element::symbol(atom.element), neighbours[index].len(), atom.charge)
    };
    for bond in &molecule.bonds {
        let [a, b] = bond.atoms.map(usize::from);
        let [expected, actual] = [reference, &relaxed].map(|points| distance(points[a], points[b]));
        if (actual - expected).abs() > MAX_LENGTH_ERROR {
            let mut ends = [a, b].map(describe_atom);
            ends.sort();
            report("length", format!("{} {:?}\t{expected:.3}\t{actual:.3}", ends.join(" "), bond.order));
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: audit FILE.sdf [STRIDE]")?;
    let stride = arguments.next().map_or(Ok(1), |stride| stride.parse())?;
    let reader = std::io::BufReader::new(std::fs::File::open(path)?);
    let mut record_count = 0;
    for raw in sdf::split(reader).step_by(stride) {
        if let Ok(record) = raw?.parse() {
            audit_record(&record);
            record_count += 1;
        }
    }
    println!("records\t{record_count}");
    Ok(())
}
