//! An experiment's picture: a panel for each metric.

use crate::findings::Measured;
use crate::metrics::Metric;
use crate::study::Picture;
use ssd_report::{Figure, Mark, Plot, Row, Series, mean};

/// Molecules are put in at most this many bins, of about equal size.
const BINS: usize = 5;

pub fn of(measured: &Measured, name: String) -> Option<Figure> {
    let Measured { experiment, arms } = measured;
    let finished: Vec<usize> = (0..arms.len()).filter(|&arm| !arms[arm].is_empty()).collect();
    let name_of = |arm: usize| experiment.arms[arm].name.clone();
    let plot = |metric: &Metric| {
        let title = metric.shown.label.clone();
        let (x_label, series) = match experiment.figure {
            Picture::None => return None,
            Picture::Arms => {
                let row = |&arm: &usize| {
                    let estimate = measured.estimate(arm, metric);
                    Row {
                        name: name_of(arm),
                        value: estimate.value,
                        interval: estimate.interval,
                        paper: estimate.paper,
                    }
                };
                return Some(Plot::Intervals { title, rows: finished.iter().map(row).collect() });
            }
            Picture::Curves => {
                let curve = |arm: usize| arms[arm][0].log.curve(&format!("/validation/{}", metric.field));
                (
                    "training step".into(),
                    finished.iter().map(|&arm| Series::through(&name_of(arm), curve(arm))).collect(),
                )
            }
            Picture::Steps => ("sampling steps".into(), by_steps(measured, metric)),
            Picture::Atoms => ("atoms".into(), binned(measured, metric)),
            Picture::Drift => (format!("drift under {}, Å", name_of(0)), binned(measured, metric)),
        };
        Some(Plot::Lines { title, x_label, series })
    };
    let plots = experiment.metrics.iter().map(plot).collect::<Option<_>>()?;
    (!finished.is_empty()).then_some(Figure { name, plots })
}

/// A line for each run of adjacent arms of one preset.
fn by_steps(measured: &Measured, metric: &Metric) -> Vec<Series> {
    let arms: Vec<_> = measured.experiment.arms.iter().enumerate().collect();
    let lines = arms.chunk_by(|a, b| a.1.preset == b.1.preset).map(|line| {
        let marks = line.iter().filter_map(|&(index, arm)| {
            let estimate = measured.estimate(index, metric);
            Some(Mark { x: arm.steps? as f64, y: estimate.value?, interval: estimate.interval })
        });
        Series { name: line[0].1.preset.clone(), marks: marks.collect() }
    });
    lines.collect()
}

fn binned(measured: &Measured, metric: &Metric) -> Vec<Series> {
    let axis = measured.axis();
    let mut sorted: Vec<f64> = axis.iter().flatten().copied().collect();
    sorted.sort_by(f64::total_cmp);
    // By the first rank of a value, so that equal values share a bin.
    let bin_of = |value: f64| sorted.partition_point(|&other| other < value) * BINS / sorted.len();
    let mark = |arm: usize, bin: usize| {
        let inside = |index: usize| axis.get(index).is_some_and(|value| value.map(bin_of) == Some(bin));
        let values: Vec<_> = sorted.iter().copied().filter(|&value| bin_of(value) == bin).collect();
        let (scores, _) = measured.observe(arm, metric, &inside);
        Some(Mark { x: mean(&values)?, y: scores.mean()?, interval: scores.interval() })
    };
    let arms = measured.experiment.arms.iter().enumerate();
    arms.map(|(index, arm)| Series {
        name: arm.name.clone(),
        marks: (0..BINS).filter_map(|bin| mark(index, bin)).collect(),
    })
    .collect()
}
