//! Learning-rate optimizers, which tolerate minibatches and shot noise.

use std::f64::consts::PI;

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use ndarray::Array2;
use rand::RngExt;

use super::{Objective, Observer, Optimizer};
use crate::optimize::adam::Adam;
use crate::{Error, Result, random};

/// Added to the metric's diagonal, since redundant weights make it singular. One rotation's entry is up to 0.25.
const DAMPING: f64 = 0.01;
/// SPSA's initial perturbation of each parameter, and its decay exponent (Spall, 1998).
const SPSA_PERTURBATION: f64 = 0.1;
const SPSA_DECAY: f64 = 0.101;
/// SPSA perturbs all parameters by the same magnitude. Above this parameter count, perturbations and updates are
/// scaled down to keep their norm constant.
const SPSA_PARAMETERS: f64 = 6.0;
/// Without cosine decay, the learning rate halves after three times this many steps.
const DECAY_STEPS: f64 = 100.0;

/// The step count and the learning-rate schedule.
pub(crate) struct Schedule {
    pub steps: usize,
    pub rate: f64,
    pub seed: u64,
    /// The number of steps completed by earlier fits.
    pub completed_steps: usize,
    /// Whether these are the final steps, in which case the learning rate decays to zero along a cosine.
    pub cosine_decay: bool,
}

impl Schedule {
    fn compute_learning_rate(&self, step: usize) -> f64 {
        if self.cosine_decay {
            self.rate * 0.5 * (1.0 + (PI * step as f64 / self.steps as f64).cos())
        } else {
            self.rate / (1.0 + (self.completed_steps + step) as f64 / DECAY_STEPS).sqrt()
        }
    }
}

pub(super) fn run_gradient_descent(
    optimizer: Optimizer,
    objective: &mut dyn Objective,
    parameters: &mut [f64],
    adam: &mut Adam,
    schedule: &Schedule,
    observer: &mut Observer<'_>,
) -> Result<()> {
    let scale = match optimizer {
        Optimizer::Spsa => (SPSA_PARAMETERS / parameters.len() as f64).sqrt().min(1.0),
        _ => 1.0,
    };
    for step in 0..schedule.steps {
        objective.advance_batch();
        let rate = scale * schedule.compute_learning_rate(step);
        let (loss, gradient) = match optimizer {
            Optimizer::Spsa => estimate_spsa_gradient(
                objective,
                parameters,
                scale,
                schedule.seed,
                schedule.completed_steps + step,
            )?,
            _ => objective.compute_value_and_gradient(parameters)?,
        };
        if optimizer == Optimizer::Natural {
            let (range, metric) = objective.compute_metric_tensor(parameters)?;
            let direction = precondition_gradient(&metric, &gradient[range.clone()])?;
            let updated: Vec<_> = parameters[range.clone()]
                .iter()
                .zip(direction)
                .map(|(x, derivative)| x - rate * derivative)
                .collect();
            adam.step(parameters, &gradient, rate);
            parameters[range].copy_from_slice(&updated);
        } else {
            adam.step(parameters, &gradient, rate);
        }
        if observer(parameters, loss)?.is_break() {
            break;
        }
    }
    Ok(())
}

/// Estimates the loss and the gradient from two opposite perturbations of all parameters.
fn estimate_spsa_gradient(
    objective: &dyn Objective,
    parameters: &[f64],
    scale: f64,
    seed: u64,
    step: usize,
) -> Result<(f64, Vec<f64>)> {
    let size = scale * SPSA_PERTURBATION / (step as f64 + 1.0).powf(SPSA_DECAY);
    let mut stream = random::stream(seed, "perturbation", step as u64, 0);
    let perturbations: Vec<_> =
        parameters.iter().map(|_| if stream.random() { size } else { -size }).collect();
    let value = |sign: f64| {
        objective.compute_value(&Vec::from_iter(
            parameters.iter().zip(&perturbations).map(|(x, delta)| x + sign * delta),
        ))
    };
    let (above, below) = (value(1.0)?, value(-1.0)?);
    Ok(((above + below) / 2.0, perturbations.iter().map(|delta| (above - below) / (2.0 * delta)).collect()))
}

/// Solves `(metric + DAMPING) x = gradient`.
fn precondition_gradient(metric: &Array2<f64>, gradient: &[f64]) -> Result<Vec<f64>> {
    let size = gradient.len();
    let system = Mat::from_fn(size, size, |i, j| metric[[i, j]] + if i == j { DAMPING } else { 0.0 });
    let factor = (system.llt(Side::Lower)).map_err(|error| {
        Error::invalid(
            "the circuit's metric",
            "positive definite",
            format!("a {size} x {size} matrix whose Cholesky factorization failed ({error})"),
        )
    })?;
    Ok(factor.solve(Mat::from_fn(size, 1, |i, _| gradient[i])).col(0).iter().copied().collect())
}
