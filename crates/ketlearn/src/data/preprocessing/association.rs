//! A significance test that selects optional features, such as a missing-value indicator, by the target.

use crate::Target;

/// Whether `feature` is associated with `target` at a significance level of about 0.001.
///
/// The statistic is the number of observations times the fraction of the feature's variance that the target
/// explains. Without an association it has a chi-squared distribution. `counts` has each row's observations.
pub(super) fn is_associated(feature: &[f64], target: &Target, counts: &[f64]) -> bool {
    let total: f64 = counts.iter().sum();
    let center = |values: &[f64]| {
        let mean = values.iter().zip(counts).map(|(value, count)| value * (count / total)).sum::<f64>();
        let max_deviation = values.iter().fold(f64::MIN_POSITIVE, |max, value| max.max((value - mean).abs()));
        Vec::from_iter(values.iter().map(|value| (value - mean) / max_deviation))
    };
    let dot =
        |a: &[f64], b: &[f64]| a.iter().zip(b).zip(counts).map(|((a, b), count)| a * b * count).sum::<f64>();
    // A feature that varies only by rounding errors, as the time of day of dates does, is constant.
    if feature.iter().all(|value| (value - feature[0]).abs() < 1e-6) {
        return false;
    }
    let feature = center(feature);
    let (explained, degrees_of_freedom) = match target {
        Target::Numbers(numbers) => {
            let y = center(numbers.values());
            (dot(&feature, &y).powi(2) / dot(&y, &y), 1.0)
        }
        Target::Classes(labels) => {
            let mut sums = vec![[0.0; 2]; labels.classes().len()];
            for ((&code, value), count) in labels.codes().iter().zip(&feature).zip(counts) {
                sums[code] = [sums[code][0] + value * count, sums[code][1] + count];
            }
            sums.retain(|&[_, count]| count > 0.0);
            (sums.iter().map(|[sum, count]| sum * sum / count).sum(), sums.len() as f64 - 1.0)
        }
    };
    // The bound of Laurent and Massart (2000) on the chi-squared quantile, with a tail parameter of 3.5.
    let threshold = degrees_of_freedom + 2.0 * (3.5 * degrees_of_freedom).sqrt() + 7.0;
    total * explained / dot(&feature, &feature) > threshold
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{Labels, RegressionTargets, random};

    #[test]
    fn false_positives_are_rare_and_dependence_is_detected() {
        let mut rng = random::stream(0, "association test", 0, 0);
        let codes = Vec::from_iter((0..300).map(|row| row % 3));
        let values = Vec::from_iter(codes.iter().map(|&code| code as f64));
        let counts = vec![1.0; codes.len()];
        let numbers = RegressionTargets::new("y", values.clone()).unwrap();
        for target in [Labels::new("y", codes).into(), numbers.into()] {
            let mut draw =
                |slope: f64| Vec::from_iter(values.iter().map(|y| slope * y + rng.random::<f64>()));
            assert!((0..2000).filter(|_| is_associated(&draw(0.0), &target, &counts)).count() <= 6);
            assert!(is_associated(&draw(0.2), &target, &counts));
        }
    }
}
