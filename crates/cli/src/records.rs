//! Conformers, structures and trajectories as text.

use ssd_chemistry::{Atom, Record, Structure, sdf, xyz};
use ssd_conformers::Conformer;
use ssd_geometry::Point;

const ISOMER_FIELD: &str = "ssd_isomer";
const ENERGY_FIELD: &str = "ssd_energy";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Sdf,
    Xyz,
}

fn labels(conformer: &Conformer) -> Vec<(&'static str, String)> {
    let energy = conformer.energy.map(|energy| (ENERGY_FIELD, format!("{energy:.4}")));
    [(ISOMER_FIELD, conformer.isomer.clone())].into_iter().chain(energy).collect()
}

impl Format {
    pub fn render(self, record: &Record, conformers: &[Conformer]) -> anyhow::Result<Vec<u8>> {
        match self {
            Self::Sdf => as_sdf(record, conformers),
            Self::Xyz => Ok(as_xyz(record, conformers)),
        }
    }

    pub fn render_structure(self, structure: &Structure) -> anyhow::Result<Vec<u8>> {
        let (atoms, mut text) = (&structure.molecule.atoms, Vec::new());
        match self {
            Self::Sdf => structure.append_sdf(&mut text)?,

            Self::Xyz => xyz::append(&mut text, &structure.title, atoms, &structure.positions),
        }
        Ok(text)
    }
}

fn as_sdf(record: &Record, conformers: &[Conformer]) -> anyhow::Result<Vec<u8>> {
    let (writer, mut text) = (sdf::Writer::new(&record.molecule)?, Vec::new());
    // Labels of an earlier run describe other coordinates.
    let kept =
        record.fields.iter().filter(|(name, _)| ![ISOMER_FIELD, ENERGY_FIELD].contains(&name.as_str()));
    for conformer in conformers {
        let fields =
            kept.clone().map(|(name, value)| (name.as_str(), value.clone())).chain(labels(conformer));
        writer.append(&mut text, &record.title, &conformer.positions, fields)?;
    }
    Ok(text)
}

/// The comment line holds the title, the net charge and the labels.
fn as_xyz(record: &Record, conformers: &[Conformer]) -> Vec<u8> {
    let (atoms, mut text) = (&record.molecule.atoms, Vec::new());
    for conformer in conformers {
        let labels: String =
            labels(conformer).iter().map(|(name, value)| format!(" {name}={value}")).collect();
        xyz::append(&mut text, &(comment(&record.title, atoms) + &labels), atoms, &conformer.positions);
    }
    text
}

fn comment(title: &str, atoms: &[Atom]) -> String {
    format!("{title} charge={}", atoms.iter().map(|atom| i32::from(atom.charge)).sum::<i32>())
}

/// The states of one sample, from the prior to the structure.
pub fn frames_as_xyz(title: &str, atoms: &[Atom], frames: &[Vec<Point>]) -> Vec<u8> {
    let mut text = Vec::new();
    for (step, frame) in frames.iter().enumerate() {
        xyz::append(&mut text, &format!("{title} step={step}"), atoms, frame);
    }
    text
}
