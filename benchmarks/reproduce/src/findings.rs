//! From evaluations to estimates, differences and verdicts.

use crate::budget::Budget;
use crate::metrics::{Metric, Scored, median};
use crate::plan::Plan;
use crate::study::{Claim, Cut, Experiment, Picture, Study};
use ssd_report::findings::{self, Difference, Estimate, Findings, Verdict};
use ssd_report::{Interval, Observations, student_interval};
use std::path::PathBuf;

/// An experiment with the finished seeds of each arm.
pub struct Measured<'a> {
    pub experiment: &'a Experiment,
    pub arms: Vec<Vec<Scored>>,
}

/// Which molecules count, by index.
pub type Filter<'a> = &'a dyn Fn(usize) -> bool;

pub fn of(study: &Study, budget: &Budget, plan: &Plan) -> anyhow::Result<Findings> {
    let mut experiments = Vec::new();
    for (number, experiment) in study.experiments.iter().enumerate() {
        let files: Vec<_> =
            (0..experiment.arms.len()).map(|arm| plan.evaluations(study, number, arm)).collect();
        let read = |files: &&[PathBuf]| {
            files.iter().filter(|file| file.exists()).map(|file| Scored::read(file)).collect()
        };
        let measured = Measured { experiment, arms: files.iter().map(read).collect::<anyhow::Result<_>>()? };
        let name = if study.experiments.len() > 1 {
            format!("{}-{}", study.name, number + 1)
        } else {
            study.name.clone()
        };
        experiments.push(findings::Experiment {
            title: experiment.title.clone(),
            about: experiment.about.trim().into(),
            metrics: experiment.metrics.iter().map(|metric| metric.shown.clone()).collect(),
            arms: files.iter().enumerate().map(|(arm, files)| measured.arm(arm, files)).collect(),
            claims: experiment
                .claims
                .iter()
                .map(|claim| measured.judge(claim))
                .collect::<anyhow::Result<_>>()?,
            figure: crate::figures::of(&measured, name),
        });
    }
    Ok(Findings { title: study.title.clone(), budget: budget.note.clone(), experiments })
}

/// `intervals` are of a difference in which more is better. With a `margin`, the claim is that it lies within that.
fn verdict(intervals: &[Interval], margin: Option<f64>) -> Verdict {
    let judge = |&[low, high]: &Interval| match margin {
        None if low > 0.0 => Verdict::Held,
        None if high < 0.0 => Verdict::DidNotHold,
        Some(margin) if -margin <= low && high <= margin => Verdict::Held,
        Some(margin) if low > margin || high < -margin => Verdict::DidNotHold,
        _ => Verdict::NotDecided,
    };
    let agreed = |a, b| if a == b { a } else { Verdict::NotDecided };
    intervals.iter().map(judge).reduce(agreed).unwrap_or(Verdict::NotDecided)
}

impl Measured<'_> {
    /// An arm's seeds pooled, and each one's mean.
    pub fn observe(&self, arm: usize, metric: &Metric, keep: Filter) -> (Observations, Vec<f64>) {
        let seeds: Vec<_> = self.arms[arm].iter().map(|seed| seed.observe(metric).select(keep)).collect();
        (Observations::pooled(&seeds), seeds.iter().filter_map(Observations::mean).collect())
    }

    fn paper(&self, arm: usize, metric: &Metric) -> Option<f64> {
        self.experiment.arms[arm].paper.get(&metric.key).copied()
    }

    pub fn estimate(&self, arm: usize, metric: &Metric) -> Estimate {
        let (pooled, seeds) = self.observe(arm, metric, &|_| true);
        Estimate { value: pooled.mean(), interval: pooled.interval(), seeds, paper: self.paper(arm, metric) }
    }

    /// Each molecule's atom count or drift, as the figure asks. The first arm gives it, so all share their bins.
    pub fn axis(&self) -> Vec<Option<f64>> {
        let field = if self.experiment.figure == Picture::Atoms { "atoms" } else { "drift" };
        self.arms[0]
            .iter()
            .take(1)
            .flat_map(Scored::molecules)
            .map(|molecule| molecule[field].as_f64())
            .collect()
    }

    fn arm(&self, arm: usize, files: &[PathBuf]) -> findings::Arm {
        let seeds = &self.arms[arm];
        let total = |field: &str| seeds.iter().filter_map(|seed| seed.scores[field].as_u64()).sum::<u64>();
        let remark = match (files.len(), files.len() - seeds.len(), total("failed")) {
            (0, ..) => Some("not run at this budget".into()),
            (planned, missing @ 1.., _) => {
                Some(format!("{missing} of {planned} runs failed or are unfinished"))
            }
            (.., failed @ 1..) => {
                Some(format!("{failed} of {} molecules failed, and have no scores", total("molecules")))
            }
            _ => None,
        };
        findings::Arm {
            name: self.experiment.arms[arm].name.clone(),
            evaluations: files.iter().map(|file| file.display().to_string()).collect(),
            remark,
            estimates: self.experiment.metrics.iter().map(|metric| self.estimate(arm, metric)).collect(),
        }
    }

    fn judge(&self, claim: &Claim) -> anyhow::Result<findings::Claim> {
        let axis = self.axis();
        let cut = claim.above.and_then(|cut| match cut {
            Cut::At(value) => Some(value),
            Cut::Median => median(axis.iter().flatten().copied().collect()),
        });
        let keep =
            |index: usize| cut.is_none_or(|cut| axis.get(index).is_some_and(|&value| value > Some(cut)));
        let mut differences = Vec::new();
        for other in &claim.against {
            let arms = [self.experiment.arm_named(&claim.arm)?, self.experiment.arm_named(other)?];
            let metrics = claim.metrics.as_ref().unwrap_or(&self.experiment.metrics);
            differences
                .extend(metrics.iter().map(|metric| self.difference(arms, metric, claim.within, &keep)));
        }
        let verdict =
            differences.iter().map(|difference| difference.verdict).min().unwrap_or(Verdict::NotRun);
        Ok(findings::Claim { says: claim.says.clone(), verdict, differences })
    }

    fn difference(&self, arms: [usize; 2], metric: &Metric, within: Option<f64>, keep: Filter) -> Difference {
        let [(a, a_seeds), (b, b_seeds)] = arms.map(|arm| self.observe(arm, metric, keep));
        let less = |a: Option<f64>, b: Option<f64>| Some(a? - b?);
        let value = less(a.mean(), b.mean());
        let (over_molecules, over_seeds) = (a.paired_interval(&b), student_interval(&a_seeds, &b_seeds));
        let mut intervals: Vec<_> = over_molecules.into_iter().chain(over_seeds).collect();
        // A count or a time is one number for a run, and stands as it is. One molecule of many does not.
        if intervals.is_empty()
            && arms.iter().flat_map(|&arm| &self.arms[arm]).all(|seed| seed.observe(metric).0.len() == 1)
        {
            intervals.extend(value.map(|value| [value; 2]));
        }
        let gains: Vec<_> = intervals
            .iter()
            .map(|&[low, high]| if metric.rises() { [low, high] } else { [-high, -low] })
            .collect();
        let margin = within.zip(b.mean()).map(|(share, score)| share * score.abs());
        let was_run = arms.iter().all(|&arm| !self.arms[arm].is_empty());
        Difference {
            arms: arms.map(|arm| self.experiment.arms[arm].name.clone()),
            metric: metric.shown.clone(),
            value,
            over_molecules,
            over_seeds,
            paper: less(self.paper(arms[0], metric), self.paper(arms[1], metric)),
            verdict: if was_run { verdict(&gains, margin) } else { Verdict::NotRun },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// Judges `claim` of arm a against arm b, given each seed's MAT-R for molecules of 0, 1, 2... atoms.
    fn judged(claim: &str, a: &[Vec<f64>], b: &[Vec<f64>]) -> Verdict {
        let text = format!(
            "title = ''\nabout = ''\nfamily = ''\nmetrics = ['mat_r']\nfigure = 'atoms'\n\
             arms = [{{ name = 'a', preset = '' }}, {{ name = 'b', preset = '' }}]\n\
             [[claims]]\nsays = ''\narm = 'a'\nagainst = ['b']\n{claim}"
        );
        let experiment: Experiment = toml::from_str(&text).unwrap();
        let scored = |scores: &Vec<f64>| {
            let molecules: Vec<_> = scores
                .iter()
                .enumerate()
                .map(|(atoms, score)| json!({ "atoms": atoms, "mat_r": score }))
                .collect();
            Scored { scores: json!({ "per_molecule": molecules }), log: Default::default() }
        };
        let arms = [a, b].map(|seeds| seeds.iter().map(scored).collect()).into();
        Measured { experiment: &experiment, arms }.judge(&experiment.claims[0]).unwrap().verdict
    }

    /// Molecules differ far more than the arms do.
    fn seed(shift: impl Fn(usize) -> f64) -> Vec<f64> {
        (0..40).map(|index| 1.0 + (index % 7) as f64 / 10.0 + shift(index)).collect()
    }

    #[test]
    fn verdicts_follow_the_paired_difference() {
        let (base, lower) = ([seed(|_| 0.0)], [seed(|_| -0.01)]);
        let mixed = [seed(|index| if index % 2 == 0 { -0.11 } else { 0.1 })];
        assert_eq!(judged("", &lower, &base), Verdict::Held);
        assert_eq!(judged("", &base, &lower), Verdict::DidNotHold);
        assert_eq!(judged("", &mixed, &base), Verdict::NotDecided);
        assert_eq!(judged("", &base, &base), Verdict::NotDecided);
        assert_eq!(judged("", &[], &base), Verdict::NotRun);
        assert_eq!(judged("within = 0.02", &lower, &base), Verdict::Held);
        assert_eq!(judged("within = 0.005", &lower, &base), Verdict::DidNotHold);
        assert_eq!(judged("within = 0.005", &mixed, &base), Verdict::NotDecided);
    }

    #[test]
    fn verdicts_need_the_seeds_to_agree() {
        let seeds = |shifts: [f64; 3]| shifts.map(|shift| seed(|_| shift));
        assert_eq!(judged("", &seeds([-0.1, -0.11, -0.09]), &seeds([0.0, 0.01, -0.01])), Verdict::Held);
        assert_eq!(judged("", &seeds([-0.1, 0.05, -0.04]), &seeds([0.0, 0.06, -0.06])), Verdict::NotDecided);
    }

    #[test]
    fn verdicts_count_only_the_molecules_above_a_cut() {
        let (base, late) = ([seed(|_| 0.0)], [seed(|atoms| if atoms > 19 { -0.1 } else { 0.5 })]);
        assert_eq!(judged("", &late, &base), Verdict::DidNotHold);
        assert_eq!(judged("above = 19", &late, &base), Verdict::Held);
        assert_eq!(judged("above = 'median'", &late, &base), Verdict::Held);
        assert_eq!(judged("above = 38", &late, &base), Verdict::NotDecided);
    }
}
