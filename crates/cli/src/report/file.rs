//! The page of a file of structures.

use crate::eval::conformers::{listed, read_generated};
use ssd_chemistry::{Ensemble, Structure, structures};
use ssd_datasets::Dataset;
use ssd_metrics::{Protocol, is_scored, match_generated};
use ssd_report::{Block, Compared, conformer_blocks, ensemble_gallery};
use std::path::Path;

/// The conformers of `file` against those references that it has any for.
pub fn scored_file(
    file: &Path,
    set: &Dataset,
    threshold: Option<f64>,
    count: usize,
    unreadable: &mut u64,
) -> anyhow::Result<Vec<Block>> {
    let all: Vec<_> = (0..set.len()).map(|index| listed(set, index, Protocol::Geomol)).collect();
    let threshold = threshold.unwrap_or_else(|| Protocol::Geomol.default_threshold(&all));
    let ((samples, matching), rejected) = read_generated(file, |generated| match_generated(&all, generated))?;
    *unreadable += rejected;
    let scored = all.iter().filter(|reference| is_scored(&reference.ensemble)).count();
    let (references, samples): (Vec<_>, Vec<_>) =
        all.into_iter().zip(samples).filter(|(_, samples)| !samples.is_empty()).unzip();
    anyhow::ensure!(
        !references.is_empty(),
        "{}: none of its molecules is among the references",
        file.display()
    );
    let note = format!(
        "The file has samples for {} of the {scored} reference molecules, and only those count here. Molecules with no reference: {}.",
        references.len(),
        matching.unmatched.len()
    );
    let blocks = conformer_blocks(
        Compared { references: &references, samples: &samples, paths: &[], threshold },
        count,
    );
    Ok([vec![Block::Paragraph(note)], blocks].concat())
}

/// The first molecules of `file`, valid or not. Adjacent records of one title and graph are one molecule's conformers.
pub fn plain_file(file: &Path, count: usize, unreadable: &mut u64) -> anyhow::Result<Vec<Block>> {
    let (mut ensembles, mut blocks) = (Vec::<Ensemble>::new(), Vec::new());
    for entry in structures::open(file)? {
        let Structure { title: name, molecule, positions, .. } = match entry? {
            Ok(structure) => structure.with_inferred_bonds(),
            Err(rejected) => {
                tracing::warn!("{}, {rejected}", file.display());
                *unreadable += 1;
                continue;
            }
        };
        let is_full = ensembles.len() == count;
        match ensembles.last_mut() {
            Some(last)
                if (&last.name, &last.molecule.atoms, &last.molecule.bonds)
                    == (&name, &molecule.atoms, &molecule.bonds) =>
            {
                last.conformers.push(positions)
            }
            _ if is_full => {
                blocks.push(Block::Paragraph(format!(
                    "These are the file's first {count} molecules; --molecules shows more."
                )));
                break;
            }
            _ => ensembles.push(Ensemble { name, molecule, conformers: vec![positions] }),
        }
    }
    anyhow::ensure!(!ensembles.is_empty(), "{}: it holds no structure to show", file.display());
    blocks.push(ensemble_gallery(&ensembles, &[]));
    Ok(blocks)
}
