//! The part of a page that shows molecules: their scores, coverage against threshold, and the gallery.

use crate::{Block, Exhibit, Figure, Mark, Observations, Plot, Series, Table};
use ssd_chemistry::{Ensemble, Structure};
use ssd_geometry::Point;
use ssd_metrics::{
    BestRmsd, Evaluation, Listed, Nearest, Protocol, Scores, Stability, Summary, evaluate, evaluate_whole,
};

/// Points of a coverage curve, which runs to twice the protocol's threshold.
const THRESHOLDS: usize = 40;

/// Samples beside what they are held to.
#[derive(Clone, Copy, Debug)]
pub struct Compared<'a> {
    /// The true conformers.
    pub references: &'a [Listed],
    /// For each reference, its samples in its atom order.
    pub samples: &'a [Vec<Vec<Point>>],
    /// For each reference, the path of its first sample. It may be empty.
    pub paths: &'a [Vec<Vec<Point>>],
    /// δ, in ångström.
    pub threshold: f64,
}

/// Scores every molecule under the `geomol` protocol, and shows the first `most_shown`.
pub fn conformer_blocks(compared: Compared, most_shown: usize) -> Vec<Block> {
    let Compared { references, samples, paths, threshold } = compared;
    let evaluation = evaluate(references, samples, Protocol::Geomol, threshold);
    let mut table = Table::new(&["molecule", "atoms", "references", "COV-R", "MAT-R", "COV-P", "MAT-P"], []);
    let mut exhibits = Vec::new();
    for result in evaluation.per_molecule.iter().take(most_shown) {
        let Ensemble { name, molecule, conformers } = &references[result.index].ensemble;
        let scores =
            result.scores.map(|Scores { cov_r, mat_r, cov_p, mat_p }| cells([cov_r, mat_r, cov_p, mat_p]));
        let counts = [name.clone(), molecule.atoms.len().to_string(), conformers.len().to_string()];
        table
            .rows
            .push(counts.into_iter().chain(scores.unwrap_or(["failed"; 4].map(String::from))).collect());
        let path = path_at(paths, result.index);
        exhibits
            .push(Exhibit::conformers(name, molecule, &samples[result.index], conformers).with_path(path));
    }
    let Evaluation { molecules, failed, cov_r, mat_r, cov_p, mat_p, .. } = evaluation;
    let row = |name: &str, pick: fn(Summary) -> f64| {
        [name.to_owned()].into_iter().chain(cells([cov_r, mat_r, cov_p, mat_p].map(pick))).collect()
    };
    let summary = [row("mean", |score| score.mean), row("median", |score| score.median)];
    let cut =
        if molecules > most_shown { format!(" The first {most_shown} are listed.") } else { String::new() };
    vec![
        Block::Paragraph(format!(
            "Molecules scored: {molecules}, of which {failed} failed. The protocol is geomol, with δ = {threshold} Å.{cut}"
        )),
        Block::Table(Table::new(&["", "COV-R, % ↑", "MAT-R, Å ↓", "COV-P, % ↑", "MAT-P, Å ↓"], summary)),
        Block::Figure(coverage(compared, &evaluation)),
        Block::Gallery(table, exhibits),
    ]
}

fn cells([cov_r, mat_r, cov_p, mat_p]: [f64; 4]) -> [String; 4] {
    [(cov_r, 1), (mat_r, 3), (cov_p, 1), (mat_p, 3)].map(|(score, decimals)| format!("{score:.decimals$}"))
}

/// A failed molecule has no coverage at any threshold, as in the table.
fn coverage(Compared { references, samples, threshold, .. }: Compared, evaluation: &Evaluation) -> Figure {
    let nearest: Vec<Option<Nearest>> = (evaluation.per_molecule.iter())
        .map(|result| {
            let (reference, samples) =
                (&references[result.index].ensemble, &samples[result.index][..result.samples]);
            result.scores.map(|_| BestRmsd::new(&reference.molecule).nearest(&reference.conformers, samples))
        })
        .collect();
    let plot = |title: &str, pick: fn(&Nearest) -> &Vec<f32>| {
        let mark = |index: usize| {
            let x = 2.0 * threshold * index as f64 / THRESHOLDS as f64;
            let share = |distances: &Vec<f32>| {
                100.0 * distances.iter().filter(|&&rmsd| f64::from(rmsd) < x).count() as f64
                    / distances.len() as f64
            };
            let shares =
                Observations::of(nearest.iter().map(|one| Some(one.as_ref().map(pick).map_or(0.0, share))));
            Some(Mark { x, y: shares.mean()?, interval: shares.interval() })
        };
        let marks = (0..=THRESHOLDS).filter_map(mark).collect();
        let series = vec![Series { name: "mean over molecules, with its 95% interval".into(), marks }];
        Plot::Lines { title: title.into(), x_label: "threshold, Å".into(), series }
    };
    let plots = vec![
        plot("COV-R, %", |nearest| &nearest.to_sample),
        plot("COV-P, %", |nearest| &nearest.to_reference),
    ];
    Figure { name: "coverage".into(), plots }
}

/// Molecules with nothing to hold them to. `paths` has the path of each one's first conformer, or is empty.
pub fn ensemble_gallery(ensembles: &[Ensemble], paths: &[Vec<Vec<Point>>]) -> Block {
    let row = |Ensemble { name, molecule, conformers }: &Ensemble| {
        let counts = [molecule.atoms.len(), molecule.heavy_atom_count(), conformers.len()];
        [name.clone()].into_iter().chain(counts.map(|count| count.to_string())).collect()
    };
    let exhibit = |(index, ensemble): (usize, &Ensemble)| {
        Exhibit::conformers(&ensemble.name, &ensemble.molecule, &ensemble.conformers, &[])
            .with_path(path_at(paths, index))
    };
    let table = Table::new(&["molecule", "atoms", "heavy atoms", "conformers"], ensembles.iter().map(row));
    Block::Gallery(table, ensembles.iter().enumerate().map(exhibit).collect())
}

/// Whole molecules under each protocol. `paths` has each one's path, or is empty.
pub fn whole_blocks(samples: &[Structure], paths: &[Vec<Vec<Point>>]) -> Vec<Block> {
    let evaluations = [Stability::Edm, Stability::Semla, Stability::Corrected]
        .map(|protocol| evaluate_whole(samples, protocol, None));
    let summary = evaluations.iter().map(|scores| {
        let shares = [scores.atom_stability, scores.molecule_stability, scores.validity, scores.uniqueness];
        [scores.protocol.to_string()].into_iter().chain(shares.map(|share| format!("{share:.1}"))).collect()
    });
    let mut table = Table::new(&["molecule", "atoms", "stable atoms", "valid", "connected"], []);
    let mut exhibits = Vec::new();
    let [.., corrected] = &evaluations;
    for (index, (sample, verdict)) in samples.iter().zip(&corrected.per_molecule).enumerate() {
        let smiles = sample.valid_molecule().and_then(|molecule| molecule.to_smiles().ok());
        let (name, graph) = (smiles.unwrap_or_else(|| format!("sample {}", index + 1)), sample.graph());
        exhibits.push(
            Exhibit::single(&name, &graph.atoms, &graph.bonds, &sample.positions)
                .with_path(path_at(paths, index)),
        );
        let [valid, connected] =
            [verdict.valid, verdict.connected].map(|holds| if holds { "yes" } else { "no" }.into());
        table.rows.push(vec![
            name,
            verdict.atoms.to_string(),
            verdict.stable_atoms.to_string(),
            valid,
            connected,
        ]);
    }
    vec![
        Block::Table(Table::new(
            &["protocol", "stable atoms, %", "stable molecules, %", "valid, %", "unique, %"],
            summary,
        )),
        Block::Paragraph(format!(
            "The {} samples behind these scores, under the corrected protocol:",
            samples.len()
        )),
        Block::Gallery(table, exhibits),
    ]
}

fn path_at(paths: &[Vec<Vec<Point>>], index: usize) -> &[Vec<Point>] {
    paths.get(index).map_or(&[], Vec::as_slice)
}
