//! A linear axis with round ticks.

pub(crate) struct Axis {
    /// The first and last tick, in units of `step`.
    ends: [i64; 2],
    step: f64,
    pixels: [f64; 2],
}

impl Axis {
    /// The axis between two `pixels` that holds every finite value, in about `parts` parts.
    pub fn fitting(values: impl Iterator<Item = f64>, parts: f64, pixels: [f64; 2]) -> Self {
        let ranges = values.filter(|value| value.is_finite()).map(|value| (value, value));
        let (low, high) = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let span = if high - low > 1e-9 * high.abs() { high - low } else { high.abs().max(1.0) };
        let power = 10f64.powf((span / parts).log10().floor());
        let factor = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power * parts >= span);
        let step = power * factor.unwrap_or(10.0);
        let first = (low / step + 1e-9).floor() as i64;
        Self { ends: [first, ((high / step - 1e-9).ceil() as i64).max(first + 1)], step, pixels }
    }

    pub fn pixel(&self, value: f64) -> f64 {
        let ([first, last], [from, to]) = (self.ends, self.pixels);
        from + (to - from) * (value / self.step - first as f64) / (last - first) as f64
    }

    /// Each tick's pixel and label.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        (self.ends[0]..=self.ends[1]).map(move |tick| {
            let value = tick as f64 * self.step;
            let is_long = decimals > 4 || (self.step >= 1e5 && tick != 0);
            (
                self.pixel(value),
                if is_long { format!("{:e}", value as f32) } else { format!("{value:.decimals$}") },
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Axis;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn axis_ticks_are_round() {
        let axis = Axis::fitting([0.21, f64::NAN, 0.38].into_iter(), 5.0, [0.0, 100.0]);
        assert_eq!(
            axis.ticks().map(|tick| tick.1).collect::<Vec<_>>(),
            ["0.20", "0.25", "0.30", "0.35", "0.40"]
        );
    }

    #[test]
    fn axis_holds_values_of_any_size() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
        for _ in 0..2000 {
            let size = 10f64.powi(rng.random_range(-12..30));
            let values: Vec<_> =
                (0..rng.random_range(1..4)).map(|_| size * rng.random_range(-1.0..1.0)).collect();
            let axis = Axis::fitting(values.iter().copied(), 5.0, [0.0, 100.0]);
            assert!(values.iter().all(|&value| (-0.01..100.01).contains(&axis.pixel(value))), "{values:?}");
            assert!((2..=8).contains(&axis.ticks().count()), "{values:?}");
        }
    }
}
