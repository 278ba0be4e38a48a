//! Evaluations as text for the terminal.

use std::fmt::{self, Display, Formatter};

use crate::{Evaluation, Notice, Protocol, RepairEvaluation, Unmatched, WholeEvaluation};

/// Longer lists are cut short. The serialised form has them whole.
const LISTED: usize = 10;

impl Display for Evaluation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { protocol, threshold, molecules, failed, skipped, .. } = self;
        let molecules = counted(*molecules, "molecule");
        writeln!(
            f,
            "{molecules}, {failed} failed, {skipped} skipped; {protocol} protocol, δ = {threshold} Å\n"
        )?;
        write!(f, "{:6}{:>11}{:>11}{:>11}{:>11}", "", "COV-R %", "MAT-R Å", "COV-P %", "MAT-P Å")?;
        let columns = [(self.cov_r, 1), (self.mat_r, 3), (self.cov_p, 1), (self.mat_p, 3)];
        for (row, label) in ["mean", "median"].into_iter().enumerate() {
            write!(f, "\n{label:6}")?;
            for (summary, decimals) in columns {
                f.write_str(&cell([summary.mean, summary.median][row], decimals))?;
            }
        }
        let failed_heading = match protocol {
            Protocol::Geomol | Protocol::Geomol2021 => "Failed, counted as 0 in COV and left out of MAT",
            Protocol::Geodiff => "Failed, left out of COV and MAT",
        };
        if self.fragmented > 0 {
            let fragmented = counted(self.fragmented, "molecule");
            write!(f, "\n\n{fragmented} of several fragments counted as 0 in COV, as in GeoMol's script.")?;
        }
        list(f, failed_heading, &self.failures)?;
        list(f, "Scored with a warning", &self.warnings)?;
        if let Some(matching) = &self.matching {
            list(f, "Generated, but no reference has the same graph", &matching.unmatched)?;
            let remarks = [
                (matching.without_stereo, "went to a reference that is another stereoisomer"),
                (
                    matching.surplus,
                    "went unused: a molecule is scored on twice as many as it lists references",
                ),
            ];
            for (count, remark) in remarks.into_iter().filter(|&(count, _)| count > 0) {
                write!(f, "\n\n{} {remark}.", counted(count, "generated conformer"))?;
            }
        }
        Ok(())
    }
}

impl Display for WholeEvaluation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}; {} protocol", counted(self.molecules, "molecule"), self.protocol)?;
        let scores = [
            ("atom stability", Some(self.atom_stability), 2, "%"),
            ("molecule stability", Some(self.molecule_stability), 2, "%"),
            ("validity", Some(self.validity), 2, "%"),
            ("connected validity", Some(self.connected_validity), 2, "%"),
            ("uniqueness", Some(self.uniqueness), 2, "%"),
            ("novelty", self.novelty, 2, "%"),
            ("bond lengths, W1", self.bond_lengths, 4, "Å"),
            ("bond angles, W1", self.bond_angles, 2, "°"),
        ];
        rows(f, &scores)
    }
}

impl Display for RepairEvaluation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, {} failed", counted(self.molecules, "molecule"), self.failed)?;
        let scores = [
            ("atoms within 1 Å", Some(self.atoms_within_1a), 2, "%"),
            ("molecules within 1 Å", Some(self.molecules_within_1a), 2, "%"),
            ("bond-length error", Some(self.bond_length_error), 4, "Å"),
            ("RMSD", Some(self.rmsd), 4, "Å"),
        ];
        rows(f, &scores)
    }
}

/// A line for each label, value, number of decimals and unit, where there is a value.
fn rows(f: &mut Formatter<'_>, scores: &[(&str, Option<f64>, usize, &str)]) -> fmt::Result {
    scores.iter().try_for_each(|&(label, value, decimals, unit)| {
        value.map_or(Ok(()), |value| write!(f, "\n{label:20}{} {unit}", cell(value, decimals)))
    })
}

fn cell(value: f64, decimals: usize) -> String {
    match value {
        _ if value.is_nan() => format!("{:>11}", "-"),
        1e5.. => format!("{value:>11.2e}"),
        _ => format!("{value:>11.decimals$}"),
    }
}

impl Display for Notice {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "reference {} `{}`: {}", self.index + 1, self.name, self.problem)
    }
}

impl Display for Unmatched {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.name, counted(self.conformers, "conformer"))
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn list(f: &mut Formatter<'_>, heading: &str, items: &[impl Display]) -> fmt::Result {
    if !items.is_empty() {
        write!(f, "\n\n{heading} ({}):", items.len())?;
    }
    items.iter().take(LISTED).try_for_each(|item| write!(f, "\n  {item}"))?;
    if items.len() > LISTED {
        write!(f, "\n  and {} more", items.len() - LISTED)?;
    }
    Ok(())
}
