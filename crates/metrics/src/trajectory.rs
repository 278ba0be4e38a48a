//! How a sample travelled from the prior to its structure: the measures of the SSD paper's appendix N.

use serde::Serialize;
use ssd_geometry::{Point, distance};

/// The measures of one trajectory, or their means. Lengths are in ångström.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Trajectory {
    /// The mean, over states and atoms, of how far an atom's distance from the centre is from the shell's radius.
    pub radial_deviation: f64,
    /// The length of the path over the drift. A straight path has 1.
    pub path_excess: f64,
    /// The distance from the first state to the last, over all 3n coordinates.
    pub drift: f64,
}

fn gap(a: &[Point], b: &[Point]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(distance(a, b)).powi(2)).sum::<f64>().sqrt()
}

impl Trajectory {
    /// The measures of centred `frames`, about a shell of this `radius`.
    ///
    /// ```
    /// let corner = [[[3.0, 0.0, 0.0]], [[0.0; 3]], [[0.0, 4.0, 0.0]]].map(Vec::from);
    /// let measures = ssd_metrics::Trajectory::of(&corner, 3.0);
    /// assert_eq!((measures.radial_deviation, measures.path_excess, measures.drift), (4.0 / 3.0, 1.4, 5.0));
    /// ```
    ///
    /// # Panics
    /// If there is no frame.
    pub fn of(frames: &[Vec<Point>], radius: f32) -> Self {
        let drift = gap(&frames[0], &frames[frames.len() - 1]);
        let length: f64 = frames.array_windows().map(|[a, b]| gap(a, b)).sum();
        let deviations =
            frames.iter().flatten().map(|&point| f64::from(distance(point, [0.0; 3]) - radius).abs());
        Self {
            radial_deviation: deviations.sum::<f64>() / (frames.len() * frames[0].len()) as f64,
            path_excess: if drift == 0.0 { 1.0 } else { length / drift },
            drift,
        }
    }

    /// The mean of each measure. `None` if there are no trajectories.
    pub fn mean(all: impl IntoIterator<Item = Self>) -> Option<Self> {
        let all: Vec<Self> = all.into_iter().collect();
        let mean = |of: fn(&Self) -> f64| all.iter().map(of).sum::<f64>() / all.len() as f64;
        (!all.is_empty()).then(|| Self {
            radial_deviation: mean(|each| each.radial_deviation),
            path_excess: mean(|each| each.path_excess),
            drift: mean(|each| each.drift),
        })
    }
}

impl std::fmt::Display for Trajectory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { radial_deviation, path_excess, drift } = self;
        write!(
            formatter,
            "radial deviation {radial_deviation:.3} Å, path excess ratio {path_excess:.2}, drift {drift:.1} Å"
        )
    }
}
