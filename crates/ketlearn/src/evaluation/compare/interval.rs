//! Scores and their paired differences, with intervals, from one held-out prediction of each row.
//!
//! A score is one minus the rows' mean loss. Folds share training rows, so their errors are not independent: the
//! variance is multiplied by `1 + k / (k - 1)` for `k` folds, as in Nadeau and Bengio's corrected test (2003).

use ndarray::Array1;
use serde::Serialize;

use crate::Target;

/// The standard deviations on each side of a 95% interval.
const Z: f64 = 1.96;

/// The same for the best of ten models, by Bonferroni's bound.
const BONFERRONI_Z: f64 = 2.807;

/// A value with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The value.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// The interval's upper end.
    pub high: f64,
}

/// Computes scores from the predictions of a target.
pub struct Scorer<'a> {
    expected: &'a Target,
    /// For numbers: the standard deviation, and each row's contribution to the variance, with a mean of 1.
    target_variance: Option<(f64, Array1<f64>)>,
    /// The number of independent rows that would give the same variance.
    effective_rows: f64,
}

impl<'a> Scorer<'a> {
    /// `independent_rows` is the number of rows, or fewer if some are duplicates.
    pub fn new(expected: &'a Target, independent_rows: f64, folds: usize) -> Self {
        let (rows, folds) = (expected.rows() as f64, folds as f64);
        let target_variance = match expected {
            Target::Classes(_) => None,
            Target::Numbers(numbers) => {
                let values = Array1::from(numbers.values().to_vec());
                let centered = &values - (&values / rows).sum();
                let deviation = centered.fold(0.0, |norm, x| x.hypot(norm)) / rows.sqrt();
                Some((deviation, (centered / deviation).pow2()))
            }
        };
        Self { expected, target_variance, effective_rows: independent_rows / (1.0 + folds / (folds - 1.0)) }
    }

    /// The loss of each prediction of these `rows`: 1 for a wrong class, or the squared error over the variance.
    pub fn losses(&self, rows: &[usize], predicted: &Target) -> Vec<f64> {
        match (self.expected, predicted, &self.target_variance) {
            (Target::Classes(expected), Target::Classes(actual), _) => rows
                .iter()
                .zip(actual.codes())
                .map(|(&row, &code)| f64::from(expected.codes()[row] != code))
                .collect(),
            (Target::Numbers(expected), Target::Numbers(actual), Some((deviation, _))) => {
                let loss = |(&row, y): (&usize, &f64)| ((expected.values()[row] - y) / deviation).powi(2);
                rows.iter().zip(actual.values()).map(loss).collect()
            }
            _ => unreachable!("a model predicts the type of target that it was trained on"),
        }
    }

    /// The accuracy, with Wilson's interval, or the R².
    pub fn score(&self, losses: &Array1<f64>) -> Estimate {
        let value = 1.0 - mean(losses);
        let (center, radius) = if self.target_variance.is_some() {
            (value, Z * self.standard_error(losses))
        } else {
            let correction = Z * Z / self.effective_rows;
            let radius = (correction * value * (1.0 - value) + correction * correction / 4.0).sqrt();
            ((value + correction / 2.0) / (1.0 + correction), radius / (1.0 + correction))
        };
        Estimate { value, low: (center - radius).min(value), high: (center + radius).min(1.0).max(value) }
    }

    /// Computes the score of `losses` minus that of `other_losses`, which are paired by row.
    pub fn difference(&self, losses: &Array1<f64>, other_losses: &Array1<f64>) -> Estimate {
        let gains = other_losses - losses;
        let (value, radius) = (mean(&gains), Z * self.standard_error(&gains));
        Estimate { value, low: value - radius, high: value + radius }
    }

    /// Whether `losses` are significantly lower than the `constant`'s, corrected for ten comparisons.
    ///
    /// The class sizes are fixed, so only the variance within each class counts. Otherwise a perfect recall of a rare
    /// class could be insignificant.
    pub fn beats(&self, losses: &Array1<f64>, constant: &Array1<f64>) -> bool {
        let mut gains = constant - losses;
        let gain = mean(&gains);
        if let Target::Classes(labels) = self.expected {
            let (mut means, counts) = (vec![0.0; labels.classes().len()], labels.counts());
            gains
                .iter()
                .zip(labels.codes())
                .for_each(|(gain, &code)| means[code] += gain / counts[code] as f64);
            gains.iter_mut().zip(labels.codes()).for_each(|(gain, &code)| *gain -= means[code]);
        }
        gain > BONFERRONI_Z * self.standard_error(&gains)
    }

    /// The standard error of the mean of losses, or of their differences.
    fn standard_error(&self, terms: &Array1<f64>) -> f64 {
        let variance = match &self.target_variance {
            // The variance that R² divides by is an estimate too.
            Some((_, contributions)) => {
                (terms - contributions * mean(terms)).pow2().sum() / terms.len() as f64
            }
            // One pseudo-disagreement gives two models that agree on every row a nonzero variance.
            None => terms.var(0.0) + 1.0 / terms.len() as f64,
        };
        (variance / self.effective_rows).sqrt()
    }
}

pub fn mean(terms: &Array1<f64>) -> f64 {
    terms.sum() / terms.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Labels, RegressionTargets};

    #[test]
    fn accuracy_has_wilsons_interval_on_the_effective_rows() {
        // With 5 folds, 225 rows count as 100. SciPy's `binomtest(80, 100).proportion_ci(method="wilson")`.
        let expected = Labels::new("y", vec![0i64; 225]).into();
        let score =
            Scorer::new(&expected, 225.0, 5).score(&(0..225).map(|row| f64::from(row < 45)).collect());
        assert!((score.low - 0.711171).abs() < 1e-5 && (score.high - 0.866633).abs() < 1e-5);
    }

    #[test]
    fn the_score_of_numbers_is_r_squared() {
        let [expected, actual] = [[1.0, 2.0, 4.0, 9.0], [2.0, 2.0, 3.0, 7.0]]
            .map(|y| Target::from(RegressionTargets::new("y", y.into()).unwrap()));
        let scorer = Scorer::new(&expected, 4.0, 2);
        let score = scorer.score(&scorer.losses(&[0, 1, 2, 3], &actual).into());
        assert!((score.value - expected.score(&actual).unwrap()).abs() < 1e-12);
    }
}
