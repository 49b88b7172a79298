//! The network of multi-level units of Purushothaman and Karayiannis (1997). It is classical.

use ndarray::{Array2, Axis, s};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::learner::{FitState, Layout, Learner, Rows, with_bias};
use crate::error::check_range;
use crate::estimator::softmax::{apply_softmax, softmax};
use crate::memory_limit::{Bytes, require};
use crate::optimize::adam::Adam;
use crate::{ExecutionContext, Result, interrupt};

/// A hidden unit outputs a staircase: the mean of `sigmoid(steepness (field - level))` over its levels.
///
/// Each step trains the weights by backpropagation, and then updates the levels by gradient descent on the hidden
/// outputs' variance within the classes. The softmax output and Adam are departures from the paper.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct MultiLevelNetwork {
    /// The number of hidden units.
    pub n_hidden: usize,
    /// The number of levels per hidden unit. With 1 it is a standard sigmoid network.
    pub n_levels: usize,
    /// The gain of each sigmoid.
    pub steepness: f64,
    /// The number of full-batch steps.
    pub max_iter: usize,
    /// The learning rate of Adam for the weights, and of gradient descent for the levels.
    pub learning_rate: f64,
}

impl Default for MultiLevelNetwork {
    fn default() -> Self {
        Self { n_hidden: 8, n_levels: 3, steepness: 4.0, max_iter: 100, learning_rate: 0.05 }
    }
}

impl MultiLevelNetwork {
    /// The hidden outputs, and their derivatives with respect to each level.
    fn compute_hidden_layer(
        &self,
        parameters: &[Array2<f64>],
        x: &Array2<f64>,
    ) -> Result<(Array2<f64>, Vec<Array2<f64>>)> {
        require(Bytes(8.0 * x.nrows() as f64 * (self.n_hidden * (self.n_levels + 6)) as f64), |_| {
            (format!("the hidden units of {} rows", x.nrows()), "use fewer rows, units or levels".into())
        })?;
        let (fields, level_weight) = (x.dot(&parameters[0]), 1.0 / self.n_levels as f64);
        let (mut outputs, mut derivatives) = (Array2::zeros(fields.dim()), Vec::new());
        for levels in parameters[2].outer_iter() {
            let step = (&fields - &levels).mapv_into(|excess| 1.0 / (1.0 + (-self.steepness * excess).exp()));
            outputs.scaled_add(level_weight, &step);
            derivatives.push(step.mapv_into(|step| -level_weight * self.steepness * step * (1.0 - step)));
        }
        Ok((outputs, derivatives))
    }

    /// Returns the cross-entropy and the within-class variance, the gradients of the former with respect to both
    /// matrices, and the gradient of the latter with respect to the levels.
    fn compute_gradients(
        &self,
        fit: &FitState,
        x: &Array2<f64>,
        codes: &[usize],
    ) -> Result<([f64; 2], [Array2<f64>; 3])> {
        let ((hidden, derivatives), row_count) =
            (self.compute_hidden_layer(&fit.parameters, x)?, fit.rows as f64);
        let (extended, head) = (with_bias(hidden.view()), &fit.parameters[1]);
        let (mut errors, mut loss) = (extended.dot(head), 0.0);
        let mut sums = Array2::<f64>::zeros((fit.classes, self.n_hidden + 1));
        for ((mut row, &code), outputs) in errors.outer_iter_mut().zip(codes).zip(extended.outer_iter()) {
            let score = row[code];
            loss += (softmax(row.view_mut()) - score) / row_count;
            row[code] -= 1.0;
            sums.row_mut(code).scaled_add(1.0, &outputs);
        }
        errors /= row_count;
        let field_derivatives =
            derivatives.iter().fold(Array2::<f64>::zeros(hidden.dim()), |sum, derivative| sum - derivative);
        let input_gradient = x.t().dot(&(errors.dot(&head.slice(s![..-1, ..]).t()) * field_derivatives));

        let means = &sums.slice(s![.., ..-1]) / &sums.slice(s![.., -1..]);
        let (deviations, mut level_gradient) =
            (hidden - means.select(Axis(0), codes), Array2::zeros(fit.parameters[2].dim()));
        for (mut row, derivative) in level_gradient.outer_iter_mut().zip(derivatives) {
            row.assign(&((derivative * &deviations).sum_axis(Axis(0)) * 2.0 / row_count));
        }
        Ok((
            [loss, deviations.pow2().sum() / row_count],
            [input_gradient, extended.t().dot(&errors), level_gradient],
        ))
    }
}

impl Learner for MultiLevelNetwork {
    fn max_features(&self) -> Result<usize> {
        check_range("n_hidden", self.n_hidden, 1..=10_000)?;
        check_range("n_levels", self.n_levels, 1..=1000)?;
        check_range("steepness", self.steepness, 1e-3..=1e6)?;
        check_range("max_iter", self.max_iter, 1..=1_000_000)?;
        check_range("learning_rate", self.learning_rate, 0.0..=10.0).map(|()| usize::MAX)
    }

    /// The last row of either matrix is its bias.
    fn layout(&self, fit: &FitState) -> Layout {
        let hidden = self.n_hidden;
        vec![
            ("hidden", [fit.features + 1, hidden]),
            ("output", [hidden + 1, fit.classes]),
            ("levels", [self.n_levels, hidden]),
        ]
    }

    fn train(&self, fit: &mut FitState, x: Rows<'_>, codes: &[usize], _: &ExecutionContext) -> Result<()> {
        let (x, rng, layout) = (with_bias(x), &mut fit.stream(0), self.layout(fit));
        let mut normal = |[row_count, columns]: [usize; 2]| {
            Array2::from_shape_simple_fn((row_count, columns), || {
                rng.sample::<f64, _>(StandardNormal) / (row_count as f64).sqrt()
            })
        };
        let levels = Array2::from_shape_fn(layout[2].1, |(level, _)| {
            (4 * level + 2) as f64 / self.n_levels as f64 - 2.0
        });
        fit.parameters = vec![normal(layout[0].1), normal(layout[1].1), levels];
        let mut optimizers = [0, 1].map(|k| Adam::new(fit.parameters[k].len()));
        for _ in 0..self.max_iter {
            interrupt::check()?;
            let ([loss, _], gradients) = self.compute_gradients(fit, &x, codes)?;
            fit.loss_history.push(loss);
            for ((adam, weights), gradient) in optimizers.iter_mut().zip(&mut fit.parameters).zip(&gradients)
            {
                let gradient = Vec::from_iter(gradient.iter().copied());
                adam.step(
                    weights.as_slice_mut().expect("the array is contiguous and row-major"),
                    &gradient,
                    self.learning_rate,
                );
            }
            fit.parameters[2].scaled_add(-self.learning_rate, &gradients[2]);
        }
        Ok(())
    }

    fn scores(&self, fit: &FitState, x: Rows<'_>, context: &ExecutionContext) -> Result<Array2<f64>> {
        Ok(apply_softmax(with_bias(self.inner(fit, x, context)?.view()).dot(&fit.parameters[1])))
    }

    fn inner(&self, fit: &FitState, x: Rows<'_>, _: &ExecutionContext) -> Result<Array2<f64>> {
        Ok(self.compute_hidden_layer(&fit.parameters, &with_bias(x))?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gradients_equal_finite_differences() {
        let (network, codes) =
            (MultiLevelNetwork { n_hidden: 3, max_iter: 2, ..Default::default() }, [0, 1, 2, 0, 1, 1]);
        let x = Array2::from_shape_fn((6, 2), |(i, j)| ((3 * i + 7 * j) as f64).sin());
        let mut fit = FitState { rows: 6, features: 2, classes: 3, ..FitState::default() };
        network.train(&mut fit, x.view(), &codes, &ExecutionContext::default()).unwrap();
        let gradients =
            |fit: &FitState| network.compute_gradients(fit, &with_bias(x.view()), &codes).unwrap();
        for (k, gradient) in gradients(&fit).1.iter().enumerate() {
            for (index, derivative) in gradient.indexed_iter() {
                let [up, down] = [1e-6, -1e-6].map(|step| {
                    let mut perturbed = fit.clone();
                    perturbed.parameters[k][index] += step;
                    gradients(&perturbed).0[k / 2]
                });
                assert!(((up - down) / 2e-6 - derivative).abs() < 1e-8, "array {k} at {index:?}");
            }
        }
    }
}
