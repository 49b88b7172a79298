//! The threshold unit of McCulloch and Pitts, trained by Rosenblatt's rule. It is the classical baseline.

use ndarray::{Array2, aview1};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::learner::{FitState, Layout, Learner, Rows, with_bias};
use crate::error::check_range;
use crate::simd::{dot, run_vectorized};
use crate::{ExecutionContext, Result, interrupt};

/// A unit fires if its weighted input exceeds its threshold. With several classes, each has a unit, and the largest
/// pre-activation is predicted. Each unit retains the weights of its epoch with the fewest errors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Perceptron {
    /// The maximum number of epochs. Training stops once no row is misclassified.
    pub max_iter: usize,
}

impl Default for Perceptron {
    fn default() -> Self {
        Self { max_iter: 100 }
    }
}

/// Adds each misclassified row to `weights`, in `order`, and returns the resulting number of misclassified rows.
#[inline(always)]
fn run_epoch(rows: &[f64], order: &[usize], weights: &mut [f64]) -> usize {
    let (width, mut errors) = (weights.len(), 0);
    for row in order.iter().map(|row| &rows[row * width..][..width]) {
        if dot(row, weights) <= 0.0 {
            weights.iter_mut().zip(row).for_each(|(weight, x)| *weight += x);
        }
    }
    for row in rows.chunks_exact(width) {
        errors += usize::from(dot(row, weights) <= 0.0);
    }
    errors
}

impl Learner for Perceptron {
    fn max_features(&self) -> Result<usize> {
        check_range("max_iter", self.max_iter, 1..=1_000_000).map(|()| usize::MAX)
    }

    /// The last weight is minus the threshold.
    fn layout(&self, fit: &FitState) -> Layout {
        vec![("weights", [fit.count_machines(), fit.features + 1])]
    }

    fn train(&self, fit: &mut FitState, x: Rows<'_>, codes: &[usize], _: &ExecutionContext) -> Result<()> {
        let (width, mut order) = (fit.features + 1, Vec::from_iter(0..fit.rows));
        let mut best_weights = Array2::zeros((fit.count_machines(), width));
        for (machine, mut best_weights) in best_weights.outer_iter_mut().enumerate() {
            // With the rows that should not fire negated, all fields should be positive.
            let mut signed = with_bias(x);
            for (mut row, fires) in signed.outer_iter_mut().zip(fit.targets(machine, codes)) {
                row *= if fires { 1.0 } else { -1.0 };
            }
            let rows = signed.as_slice().expect("the array is contiguous and row-major");
            let (mut weights, mut min_errors, rng) = (vec![0.0; width], usize::MAX, &mut fit.stream(machine));
            for _ in 0..self.max_iter {
                interrupt::check()?;
                order.shuffle(rng);
                let errors = run_vectorized(
                    #[inline(always)]
                    || run_epoch(rows, &order, &mut weights),
                );
                fit.loss_history.push(errors as f64 / fit.rows as f64);
                if errors < min_errors {
                    min_errors = errors;
                    best_weights.assign(&aview1(&weights));
                }
                if errors == 0 {
                    break;
                }
            }
        }
        fit.parameters = vec![best_weights];
        Ok(())
    }

    /// Of two classes, the first has the score 0.
    fn scores(&self, fit: &FitState, x: Rows<'_>, _: &ExecutionContext) -> Result<Array2<f64>> {
        let mut scores = fit.to_class_scores(with_bias(x).dot(&fit.parameters[0].t()));
        if fit.classes == 2 {
            scores.column_mut(0).fill(0.0);
        }
        Ok(scores)
    }
}
