//! A run's `metrics.jsonl`, and its curves.

use crate::{Figure, Plot, Series, mean};
use serde_json::Value;

/// The scores of a validation that are plotted, where a run has them.
const PANELS: [(&str, &[(&str, &str)]); 4] = [
    ("Validation coverage, %", &[("cov_r", "COV-R"), ("cov_p", "COV-P")]),
    ("Validation matching, Å", &[("mat_r", "MAT-R"), ("mat_p", "MAT-P")]),
    ("Validation stability, %", &[("atom_stability", "atoms"), ("molecule_stability", "molecules")]),
    ("Validation samples, %", &[("validity", "valid"), ("uniqueness", "unique")]),
];
/// A longer curve is averaged down to this many points.
const MOST_POINTS: usize = 400;

/// What a run logged.
#[derive(Clone, Debug, Default)]
pub struct TrainingLog(Vec<Value>);

impl TrainingLog {
    /// The log of a run in progress may end in half a line, so lines that are not JSON are passed over.
    pub fn parse(text: &str) -> Self {
        Self(text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    /// The steps and values of a field, such as `/loss` or `/validation/mat_r`.
    pub fn curve(&self, pointer: &str) -> Vec<(f64, f64)> {
        self.0
            .iter()
            .filter_map(|line| Some((line["step"].as_f64()?, line.pointer(pointer)?.as_f64()?)))
            .collect()
    }

    /// Losses, validation scores and speed. `None` if nothing was logged.
    pub fn figure(&self) -> Option<Figure> {
        let series = |pointer: &str, name: &str| {
            // No run logs such numbers, and no axis can be divided for them.
            let is_drawable = |x: f64| x == 0.0 || (1e-100..1e100).contains(&x.abs());
            let mut points = self.curve(pointer);
            points.retain(|&(step, value)| is_drawable(step) && is_drawable(value));
            let groups = points.chunks(points.len().div_ceil(MOST_POINTS).max(1));
            let average = |group: &[(f64, f64)]| {
                let (steps, values): (Vec<_>, Vec<_>) = group.iter().copied().unzip();
                mean(&steps).zip(mean(&values))
            };
            Series::through(name, groups.filter_map(average))
        };
        let losses = ("Loss", vec![series("/loss", "training"), series("/validation/loss", "validation")]);
        let scores = PANELS.map(|(title, fields)| {
            (
                title,
                fields.iter().map(|(field, name)| series(&format!("/validation/{field}"), name)).collect(),
            )
        });
        let speed = ("Molecules a second", vec![series("/samples_per_second", "training")]);
        let plot = |(title, mut series): (&str, Vec<Series>)| {
            series.retain(|series| !series.marks.is_empty());
            (!series.is_empty()).then(|| Plot::Lines { title: title.into(), x_label: "step".into(), series })
        };
        let plots: Vec<_> = [losses, speed].into_iter().chain(scores).filter_map(plot).collect();
        (!plots.is_empty()).then(|| Figure { name: "training".into(), plots })
    }
}

#[cfg(test)]
mod tests {
    use super::TrainingLog;

    #[test]
    fn log_lines_that_cannot_be_drawn_are_passed_over() {
        let drawn = |text: &str| TrainingLog::parse(text).figure().unwrap().to_svg();
        let good = r#"{"step": 1, "loss": 0}"#;
        for bad in [r#"{"step": 2, "loss": 5e-324}"#, r#"{"step": -1e308, "loss": 1}"#, &"[".repeat(100_000)]
        {
            assert_eq!(drawn(&format!("{good}\n{bad}")), drawn(good));
        }
    }
}
