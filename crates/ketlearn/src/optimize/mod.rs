//! Optimizers behind one interface, independent of circuits and datasets.

pub(crate) mod adam;
mod descent;
mod search;

use std::ops::{ControlFlow, Range};

use ndarray::Array2;
use serde::{Deserialize, Serialize};

pub(crate) use self::descent::Schedule;
pub(crate) use self::search::minimize_lbfgs;
use crate::Result;
use crate::optimize::adam::Adam;

/// How a model's parameters are trained.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Optimizer {
    /// Adam (Kingma and Ba, 2015).
    #[default]
    Adam,
    /// L-BFGS with a line search. It is full-batch and does not support shots.
    Lbfgs,
    /// Adam on Spall's gradient estimate, from two losses with all parameters perturbed simultaneously.
    Spsa,
    /// The natural gradient (Stokes et al., 2020) for the circuit's angles, and Adam for the encoder and the head.
    Natural,
    /// The adaptive Nelder-Mead simplex, which is gradient-free. It is full-batch and does not support shots.
    NelderMead,
}

impl Optimizer {
    /// Whether the optimizer compares losses, and so requires a deterministic objective.
    pub(crate) fn compares_losses(self) -> bool {
        matches!(self, Self::Lbfgs | Self::NelderMead)
    }

    /// The approximate number of parameter vectors that the optimizer stores.
    pub(crate) fn count_stored_vectors(self, parameter_count: usize) -> usize {
        match self {
            Self::Adam | Self::Spsa | Self::Natural => 6,
            Self::Lbfgs => 30,
            Self::NelderMead => parameter_count + 6,
        }
    }

    /// Minimizes `objective`, updating `parameters` in place to the last iterate.
    pub(crate) fn minimize(
        self,
        objective: &mut dyn Objective,
        parameters: &mut [f64],
        adam: &mut Adam,
        schedule: &Schedule,
        observer: &mut Observer<'_>,
    ) -> Result<()> {
        match self {
            Self::Lbfgs => minimize_lbfgs(
                &|point| objective.compute_value_and_gradient(point),
                parameters,
                schedule.steps,
                observer,
            ),
            Self::NelderMead => search::minimize_nelder_mead(objective, parameters, schedule.steps, observer),
            _ => descent::run_gradient_descent(self, objective, parameters, adam, schedule, observer),
        }
    }
}

/// A function to minimize.
pub(crate) trait Objective {
    /// Advances to the next minibatch.
    fn advance_batch(&mut self);

    fn compute_value(&self, parameters: &[f64]) -> Result<f64>;

    /// The value and its gradient.
    fn compute_value_and_gradient(&self, parameters: &[f64]) -> Result<(f64, Vec<f64>)>;

    /// Returns the range of parameters that have a metric tensor, and that tensor.
    fn compute_metric_tensor(&self, parameters: &[f64]) -> Result<(Range<usize>, Array2<f64>)>;
}

/// A callback that receives the parameters and the loss after each step, and returns whether to continue.
pub(crate) type Observer<'a> = dyn FnMut(&[f64], f64) -> Result<ControlFlow<()>> + 'a;

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    /// The Rosenbrock function with this coefficient. Its minimum is at (1, 1).
    struct Rosenbrock(f64);

    impl Objective for Rosenbrock {
        fn advance_batch(&mut self) {}

        fn compute_value(&self, p: &[f64]) -> Result<f64> {
            Ok((1.0 - p[0]).powi(2) + self.0 * (p[1] - p[0] * p[0]).powi(2))
        }

        fn compute_value_and_gradient(&self, p: &[f64]) -> Result<(f64, Vec<f64>)> {
            let dy = 2.0 * self.0 * (p[1] - p[0] * p[0]);
            Ok((self.compute_value(p)?, vec![2.0 * (p[0] - 1.0) - 2.0 * p[0] * dy, dy]))
        }

        fn compute_metric_tensor(&self, _: &[f64]) -> Result<(Range<usize>, Array2<f64>)> {
            Ok((1..2, array![[0.49]]))
        }
    }

    fn minimize_rosenbrock(optimizer: Optimizer, coefficient: f64, step_count: usize) -> [f64; 2] {
        let (mut point, schedule) = (
            [-1.2, 1.0],
            Schedule { steps: step_count, rate: 0.05, seed: 0, completed_steps: 0, cosine_decay: true },
        );
        let observer = &mut |_: &[f64], _| Ok(ControlFlow::Continue(()));
        optimizer
            .minimize(&mut Rosenbrock(coefficient), &mut point, &mut Adam::new(2), &schedule, observer)
            .unwrap();
        point
    }

    #[test]
    fn each_optimizer_finds_the_minimum() {
        use Optimizer::{Adam, Lbfgs, Natural, NelderMead, Spsa};
        for (optimizer, coefficient, steps, tolerance) in [
            (Lbfgs, 100.0, 100, 1e-6),
            (NelderMead, 100.0, 300, 1e-3),
            (Adam, 1.0, 2000, 1e-3),
            (Natural, 1.0, 2000, 1e-3),
            (Spsa, 1.0, 5000, 0.05),
        ] {
            let point = minimize_rosenbrock(optimizer, coefficient, steps);
            assert!(point.iter().all(|x| (x - 1.0).abs() < tolerance), "{optimizer:?} ends at {point:?}");
        }
    }

    #[test]
    fn natural_step_divides_gradient_by_damped_metric() {
        let derivative = 2.0 * (1.0 - 1.44);
        assert!(
            (minimize_rosenbrock(Optimizer::Natural, 1.0, 1)[1] - (1.0 - 0.05 * derivative / 0.5)).abs()
                < 1e-12
        );
    }
}
