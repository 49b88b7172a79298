//! Encoding a column with many categories by the mean target of each (Micci-Barreca, 2001).

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Scale, Scaling};
use crate::data::split::Split;
use crate::{Target, random};

/// The maximum number of features of one column. More classes than this get random codes of this length.
const MAX_OUTPUTS: usize = 32;

/// The maximum weight of the prior, in observations. It keeps an uninformative column's features from being constant.
const MAX_PRIOR_WEIGHT: f64 = 1000.0;

/// The training rows' targets as vectors with mean 0 and total variance 1, and their weights.
pub struct TargetEncoder<'a> {
    outputs: Array2<f64>,
    /// The number of observations that each row represents, or its relative weight.
    weights: &'a [f64],
}

impl<'a> TargetEncoder<'a> {
    pub fn new(target: &Target, weights: &'a [f64]) -> Self {
        let mut outputs = match target {
            Target::Numbers(responses) => {
                let mut values =
                    Vec::from_iter(responses.values().iter().copied().zip(weights.iter().copied()));
                let scaling = Scaling::fit(&mut values, Scale::Auto);
                Array1::from_iter(responses.values().iter().map(|&y| scaling.apply(y))).insert_axis(Axis(1))
            }
            Target::Classes(labels) => {
                make_class_codes(labels.classes().len()).select(Axis(0), labels.codes())
            }
        };
        let probabilities = &ndarray::aview1(weights) / weights.iter().sum::<f64>();
        outputs -= &probabilities.dot(&outputs);
        outputs /= probabilities.dot(&outputs.pow2()).sum().sqrt().max(f64::MIN_POSITIVE);
        Self { outputs, weights }
    }

    /// The features of each of `level_count` levels, and those of each training row, whose level is in `codes`.
    ///
    /// A row's features come from the rows outside its fold, so they do not contain its own target.
    pub fn fit(&self, codes: &[usize], level_count: usize, folds: &[Split]) -> [Array2<f64>; 2] {
        let all_rows = Vec::from_iter(0..codes.len());
        let (sums, totals) = self.sum_by_level(codes, level_count, &all_rows);
        let prior_weight = self.estimate_prior_weight(sums.view(), &totals);
        let shrink =
            |sums: Array2<f64>, totals: Array1<f64>| sums / (totals + prior_weight).insert_axis(Axis(1));
        let mut row_features = Array2::zeros(self.outputs.dim());
        for Split { train, test } in folds {
            let (fold_sums, fold_totals) = self.sum_by_level(codes, level_count, train);
            let features = shrink(fold_sums, fold_totals);
            test.iter().for_each(|&row| row_features.row_mut(row).assign(&features.row(codes[row])));
        }
        [shrink(sums, totals), row_features]
    }

    /// The weighted sum of the outputs of each level among `rows`, and its total weight.
    fn sum_by_level(
        &self,
        codes: &[usize],
        level_count: usize,
        rows: &[usize],
    ) -> (Array2<f64>, Array1<f64>) {
        let (mut sums, mut totals) =
            (Array2::zeros((level_count, self.outputs.ncols())), Array1::zeros(level_count));
        for &row in rows {
            sums.row_mut(codes[row]).scaled_add(self.weights[row], &self.outputs.row(row));
            totals[codes[row]] += self.weights[row];
        }
        (sums, totals)
    }

    /// The variance within levels over that between them, by the analysis of variance of a random-effects model.
    fn estimate_prior_weight(&self, sums: ArrayView2<'_, f64>, totals: &Array1<f64>) -> f64 {
        let (total, level_count) = (totals.sum(), totals.len() as f64);
        let explained = (sums.pow2().sum_axis(Axis(1)) / totals).sum();
        let within_variance = (total - explained).max(0.0) / (total - level_count).max(1.0);
        let between_variance =
            (explained - (level_count - 1.0) * within_variance) / (total - totals.dot(totals) / total);
        if between_variance > 0.0 {
            (within_variance / between_variance).clamp(1e-9, MAX_PRIOR_WEIGHT)
        } else {
            MAX_PRIOR_WEIGHT
        }
    }
}

/// A vector for each class: one number for two classes, and otherwise one-hot if that is short enough.
fn make_class_codes(class_count: usize) -> Array2<f64> {
    match class_count {
        ..=2 => ndarray::array![[0.0], [1.0]],
        3..=MAX_OUTPUTS => Array2::eye(class_count),
        _ => {
            let mut rng = random::stream(0, "class codes", 0, 0);
            Array2::from_shape_simple_fn((class_count, MAX_OUTPUTS), || rng.sample(StandardNormal))
        }
    }
}
