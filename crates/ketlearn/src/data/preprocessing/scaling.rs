//! Bringing a column of numbers to a common scale.

use serde::{Deserialize, Serialize};

/// How numeric columns are scaled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    /// Like `Standard`, but robust to outliers. The mean and the variance are those of the winsorized values, and
    /// beyond 4 standard deviations the map is logarithmic. It is strictly increasing, and stays within ±11.
    #[default]
    Auto,
    /// To mean 0 and variance 1.
    Standard,
    /// So that the training rows span -1 to 1.
    MinMax,
    /// Not at all.
    None,
}

/// The number of standard deviations up to which [`Scale::Auto`] is linear.
const LINEAR_LIMIT: f64 = 4.0;

/// The supremum of what the tails add to that.
const TAIL_LIMIT: f64 = 7.0;

/// Values are winsorized at this many interquartile ranges beyond the quartiles: Tukey's outer fences.
const FENCE: f64 = 3.0;

/// A finite value and its positive weight.
pub(crate) type Weighted = (f64, f64);

/// The map `x -> (x - center) / unit`, with its tails compressed or clipped.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaling {
    #[serde(rename = "centre")]
    center: f64,
    unit: f64,
    /// The bound of `Scale::Auto` in model file format 1.
    clip: Option<f64>,
    #[serde(default)]
    compresses_tails: bool,
}

impl Scaling {
    /// The map that changes nothing.
    pub const IDENTITY: Self = Self { center: 0.0, unit: 1.0, clip: None, compresses_tails: false };

    /// Fits to `values`, which it reorders. If they are all equal, they are only centered.
    pub fn fit(values: &mut [Weighted], scale: Scale) -> Self {
        if scale == Scale::None {
            return Self::IDENTITY;
        }
        let mut bounds =
            values.iter().fold([f64::MAX, f64::MIN], |[min, max], &(x, _)| [min.min(x), max.max(x)]);
        let compresses_tails = scale == Scale::Auto;
        if compresses_tails && let Some([low, high]) = find_fences(values) {
            bounds = [bounds[0].max(low), bounds[1].min(high)];
        }
        let [min, max] = bounds;
        let range = Self { center: min / 2.0 + max / 2.0, unit: max / 2.0 - min / 2.0, ..Self::IDENTITY };
        if range.unit < f64::MIN_POSITIVE {
            return Self { unit: 1.0, compresses_tails, ..range };
        }
        if scale == Scale::MinMax {
            return range;
        }
        // Moments are taken within -1 to 1, where squares neither overflow nor vanish.
        let total_weight: f64 = values.iter().map(|value| value.1).sum();
        let average = |function: &dyn Fn(f64) -> f64| {
            values.iter().map(|&(x, weight)| weight * function(range.apply(x.clamp(min, max)))).sum::<f64>()
                / total_weight
        };
        let mean = average(&|x| x);
        let unit = range.unit * average(&|x| (x - mean).powi(2)).sqrt();
        Self { center: range.invert(mean), unit: unit.max(f64::MIN_POSITIVE), clip: None, compresses_tails }
    }

    pub fn apply(&self, x: f64) -> f64 {
        let scaled = (x - self.center) / self.unit;
        if self.compresses_tails && scaled.abs() > LINEAR_LIMIT {
            let tail = (scaled.abs().min(f64::MAX) - LINEAR_LIMIT).ln_1p();
            return (LINEAR_LIMIT + tail / (tail / TAIL_LIMIT).hypot(1.0)).copysign(scaled);
        }
        self.clip.map_or(scaled, |clip| scaled.max(-clip).min(clip))
    }

    /// The inverse of a map whose tails are linear.
    pub fn invert(&self, scaled: f64) -> f64 {
        scaled * self.unit + self.center
    }
}

/// The bounds outside which values are outliers. Where the quartiles are equal, as in a sparse column, more
/// extreme quantiles replace them. There are none if nearly all values are equal.
fn find_fences(values: &mut [Weighted]) -> Option<[f64; 2]> {
    [0.25, 0.1, 0.03, 0.01, 0.002].into_iter().find_map(|tail| {
        let [low, high] = [tail, 1.0 - tail].map(|fraction| find_quantile(values, fraction));
        (high > low).then_some([low - FENCE * (high - low), high + FENCE * (high - low)])
    })
}

/// The smallest value at which the cumulative weight exceeds this `fraction` of the total, in linear time.
pub(super) fn find_quantile(mut values: &mut [Weighted], fraction: f64) -> f64 {
    let sum_weights = |values: &[Weighted]| values.iter().map(|value| value.1).sum::<f64>();
    let mut remaining_weight = fraction * sum_weights(values);
    loop {
        let (below, &mut (pivot, weight), above) =
            values.select_nth_unstable_by(values.len() / 2, |a, b| a.0.total_cmp(&b.0));
        let weight_below = sum_weights(below);
        if remaining_weight < weight_below {
            values = below;
        } else if remaining_weight < weight_below + weight || above.is_empty() {
            return pivot;
        } else {
            (values, remaining_weight) = (above, (remaining_weight - weight_below - weight).max(0.0));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_weights_equal_repeated_values() {
        let mut weighted =
            Vec::from_iter((0..40).map(|k| (f64::from(k * 7 % 40).powi(5), f64::from(1 + k % 3))));
        let mut repeated =
            Vec::from_iter(weighted.iter().flat_map(|&(x, weight)| vec![(x, 1.0); weight as usize]));
        for scale in [Scale::Auto, Scale::Standard, Scale::MinMax] {
            let [actual, expected] = [&mut weighted, &mut repeated].map(|values| Scaling::fit(values, scale));
            assert!([0.0, 1e6, 1e9].iter().all(|&x| (actual.apply(x) - expected.apply(x)).abs() < 1e-9));
        }
    }

    #[test]
    fn automatic_scaling_is_strictly_increasing_and_ignores_the_size_of_outliers() {
        let fit = |outlier: f64| {
            let values = (0..100).map(|k| (if k < 15 { outlier } else { f64::from(k) / 100.0 }, 1.0));
            Scaling::fit(&mut Vec::from_iter(values), Scale::Auto)
        };
        assert_eq!(fit(999.0), fit(1e300));
        let scaled =
            [f64::MIN, -1e9, -5.0, 0.2, 0.9, 5.0, 100.0, 101.0, 1e9, 1e300].map(|x| fit(999.0).apply(x));
        assert!(scaled.is_sorted_by(|a, b| a < b) && scaled.iter().all(|x| x.abs() < 11.0));
        assert!(scaled[4] - scaled[3] > 0.5);
    }
}
