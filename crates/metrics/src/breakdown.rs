//! COV and MAT in classes of some property of the molecules, such as their atom count.

use crate::Scores;
use serde::Serialize;
use std::fmt::{self, Display, Formatter};

/// Classes hold about equal numbers of molecules. Molecules of one value are never parted.
const CLASSES: usize = 4;

/// The molecules whose property lies in one range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Class {
    /// The lowest value among them.
    pub from: f64,
    /// The highest.
    pub to: f64,
    /// How many they are.
    pub molecules: usize,
    /// Their mean scores.
    #[serde(flatten)]
    pub scores: Scores,
}

/// Up to four classes, by rising value. It displays as the rows of a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Breakdown(pub Vec<Class>);

impl Breakdown {
    /// From each molecule's value and scores.
    pub fn of(molecules: impl IntoIterator<Item = (f64, Scores)>) -> Self {
        let mut sorted: Vec<_> = molecules.into_iter().collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let quantile =
            |value: f64| sorted.partition_point(|(other, _)| *other < value) * CLASSES / sorted.len();
        let class = |members: &[(f64, Scores)]| {
            let mean = |of: fn(Scores) -> f64| {
                members.iter().map(|(_, scores)| of(*scores)).sum::<f64>() / members.len() as f64
            };
            let scores = Scores {
                cov_r: mean(|s| s.cov_r),
                mat_r: mean(|s| s.mat_r),
                cov_p: mean(|s| s.cov_p),
                mat_p: mean(|s| s.mat_p),
            };
            Class { from: members[0].0, to: members[members.len() - 1].0, molecules: members.len(), scores }
        };
        Self(sorted.chunk_by(|a, b| quantile(a.0) == quantile(b.0)).map(class).collect())
    }
}

impl Display for Breakdown {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:>14}{:>11}{:>11}{:>11}{:>11}{:>11}",
            "", "molecules", "COV-R %", "MAT-R Å", "COV-P %", "MAT-P Å"
        )?;
        for Class { from, to, molecules, scores: Scores { cov_r, mat_r, cov_p, mat_p } } in &self.0 {
            let range = format!("{from:.0$} to {to:.0$}", f.precision().unwrap_or(0));
            write!(f, "\n{range:>14}{molecules:>11}{cov_r:>11.1}{mat_r:>11.3}{cov_p:>11.1}{mat_p:>11.3}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_even_and_never_part_equal_values() {
        let scored = |value: f64| (value, Scores { cov_r: 10.0 * value, mat_r: 0.0, cov_p: 0.0, mat_p: 0.0 });
        let Breakdown(classes) = Breakdown::of([9., 1., 2., 2., 2., 5., 7., 6.].map(scored));
        let found: Vec<_> = classes.iter().map(|c| (c.from, c.to, c.molecules, c.scores.cov_r)).collect();
        assert_eq!(found, [(1., 2., 4, 17.5), (5., 6., 2, 55.), (7., 9., 2, 80.)]);
    }
}
