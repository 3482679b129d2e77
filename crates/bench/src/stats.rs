//! Percentiles of samples. There is no mean, because one disk stall would skew it.

pub struct Samples(Vec<f64>);

impl Samples {
    pub fn new(mut values: Vec<f64>) -> Self {
        assert!(!values.is_empty(), "a measure takes at least one sample");
        values.sort_by(f64::total_cmp);
        Self(values)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Returns the nearest-rank percentile: the smallest sample that `percent`% of the samples do
    /// not exceed.
    pub fn percentile(&self, percent: usize) -> f64 {
        self.0[(self.count() * percent).div_ceil(100).saturating_sub(1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let countdown = |from: u32| (1..=from).rev().map(f64::from).collect::<Vec<_>>();
        for (values, percent, expected) in [
            (vec![7.0], 0, 7.0),
            (vec![7.0], 99, 7.0),
            (vec![3.0, 1000.0, 1.0], 50, 3.0),
            (countdown(4), 50, 2.0),
            (countdown(100), 99, 99.0),
            (countdown(101), 99, 100.0),
            (countdown(2000), 99, 1980.0),
            (countdown(2000), 100, 2000.0),
        ] {
            let samples = Samples::new(values);
            assert_eq!(samples.percentile(percent), expected, "p{percent} of {}", samples.count());
        }
    }
}
