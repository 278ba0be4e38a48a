//! 95% intervals: by the bootstrap over molecules, and by Student's t over seeds.

use rand::{RngExt, SeedableRng};

const RESAMPLES: usize = 2000;

/// The lower and upper end of a 95% interval.
pub type Interval = [f64; 2];

/// A score for each molecule, as a part of a whole: 1 of 1 for a plain value, 17 of 18 for stable atoms,
/// and 0 of 0 where there is none. Their mean is the sum of the parts over the sum of the wholes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observations(pub Vec<[f64; 2]>);

impl Observations {
    /// Values of equal weight, some of them missing.
    pub fn of(values: impl IntoIterator<Item = Option<f64>>) -> Self {
        Self(values.into_iter().map(|value| value.map_or([0.0; 2], |value| [value, 1.0])).collect())
    }

    /// Several runs on the same molecules as one, in which a molecule still counts once.
    pub fn pooled(runs: &[Self]) -> Self {
        let count = runs.iter().map(|run| run.0.len()).min().unwrap_or(0);
        Self(
            (0..count)
                .map(|index| [0, 1].map(|side| runs.iter().map(|run| run.0[index][side]).sum()))
                .collect(),
        )
    }

    /// The molecules whose index `keep` accepts.
    pub fn select(&self, keep: impl Fn(usize) -> bool) -> Self {
        Self((0..self.0.len()).filter(|&index| keep(index)).map(|index| self.0[index]).collect())
    }

    /// `None` if no molecule has a score.
    pub fn mean(&self) -> Option<f64> {
        self.mean_at(0..self.0.len())
    }

    fn mean_at(&self, indices: impl Iterator<Item = usize>) -> Option<f64> {
        let [part, whole] =
            indices.map(|index| self.0[index]).fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
        Some(part / whole).filter(|mean| mean.is_finite())
    }

    fn scored(&self) -> usize {
        self.0.iter().filter(|[_, whole]| *whole > 0.0).count()
    }

    /// The percentile bootstrap of the mean. It is seeded, and needs two scores.
    pub fn interval(&self) -> Option<Interval> {
        (self.scored() > 1).then(|| bootstrap(self.0.len(), |drawn| self.mean_at(drawn.iter().copied())))?
    }

    /// The same for this mean less that of `other`, with both resampled on the same molecules.
    /// `None` unless they have the same number of molecules.
    pub fn paired_interval(&self, other: &Self) -> Option<Interval> {
        let difference = |drawn: &[usize]| {
            Some(self.mean_at(drawn.iter().copied())? - other.mean_at(drawn.iter().copied())?)
        };
        let are_paired = self.0.len() == other.0.len() && self.scored().min(other.scored()) > 1;
        are_paired.then(|| bootstrap(self.0.len(), difference))?
    }
}

fn bootstrap(count: usize, statistic: impl Fn(&[usize]) -> Option<f64>) -> Option<Interval> {
    let (mut rng, mut drawn) = (rand_pcg::Pcg64Mcg::seed_from_u64(0), vec![0; count]);
    let resample = |_| {
        drawn.fill_with(|| rng.random_range(0..count));
        statistic(&drawn)
    };
    let mut values: Vec<f64> = (0..RESAMPLES).filter_map(resample).collect();
    values.sort_by(f64::total_cmp);
    let tail = values.len() / 40;
    Some([*values.get(tail)?, values[values.len() - 1 - tail]])
}

/// `None` if there are no values.
pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn squared_deviations(values: &[f64]) -> Option<f64> {
    let centre = mean(values).filter(|_| values.len() > 1)?;
    Some(values.iter().map(|value| (value - centre).powi(2)).sum())
}

/// The sample standard deviation. It needs two values.
pub fn standard_deviation(values: &[f64]) -> Option<f64> {
    Some((squared_deviations(values)? / (values.len() - 1) as f64).sqrt())
}

/// Student's interval for the mean of `a` less that of `b`, with a pooled variance. Each needs two values.
///
/// A handful of seeds is too few to resample: the bootstrap of three values is far too narrow.
pub fn student_interval(a: &[f64], b: &[f64]) -> Option<Interval> {
    /// t at 97.5%, from two degrees of freedom. More than these take the last, which errs on the wide side.
    const QUANTILES: [f64; 11] =
        [4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179];
    let squares = squared_deviations(a)? + squared_deviations(b)?;
    let freedom = a.len() + b.len() - 2;
    let error = (squares / freedom as f64 * (1.0 / a.len() as f64 + 1.0 / b.len() as f64)).sqrt();
    let (centre, reach) = (mean(a)? - mean(b)?, error * QUANTILES[(freedom - 2).min(QUANTILES.len() - 1)]);
    Some([centre - reach, centre + reach])
}
