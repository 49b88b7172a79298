//! Kernel ridge regression.

use ndarray::{Array1, Axis, aview1};

use super::training::{Training, TuningSample};
use super::{Kernel, KernelExpansion, KernelParams, ridge_solver};
use crate::estimator::delegate_fitted;
use crate::estimator::progress::{Reporter, Stage};
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::{Device, Precision, Result};

/// The candidate penalties, in units of the mean weight of a distinct row.
const ALPHAS: [f64; 15] =
    [10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6];

/// Computes the minimum penalty that dominates the errors in a kernel matrix of `row_count` rows.
///
/// Leave-one-out validation cannot find it: the projection of a sampled matrix leaks information between rows.
fn compute_min_alpha(kernel: &Kernel, row_count: usize, device: &Device) -> f64 {
    let Some(map) = kernel.map() else { return 0.0 };
    let rounding = if map.dtype == Precision::Float32 { 1e-3 } else { 0.0 };
    // A matrix of independent errors of size s has the norm 2 s sqrt(rows), and s is at most 1 / sqrt(shots).
    let shots = device.resolve_shots(map.shots).filter(|_| matches!(kernel, Kernel::Fidelity(_)));
    shots.map_or(0.0, |shots| 2.0 * (row_count as f64 / shots as f64).sqrt()).max(rounding)
}

/// A fitted kernel ridge regressor.
#[derive(Debug, Clone, PartialEq)]
pub struct QuantumKernelRidge {
    pub(crate) expansion: KernelExpansion,
    target: String,
    intercept: f64,
}

delegate_fitted!(QuantumKernelRidge, expansion: KernelExpansion);

impl Fit for QuantumKernelRidge {
    fn fit_checked(params: &KernelParams, dataset: &Dataset, context: &mut FitContext<'_>) -> Result<Self> {
        let (targets, device) = (dataset.target.numbers()?, context.device.clone());
        let mut training = Training::new(params, dataset, None, context.to_execution())?;
        let mut reporter = Reporter::new(&mut context.callback, Training::count_steps(params));
        let y = Array1::from_iter(training.rows.iter().map(|&row| targets.values()[row]));
        let weights = Array1::from(training.weights.clone());
        let intercept = if params.fit_intercept { y.dot(&(&weights / weights.sum())) } else { 0.0 };
        // The target is scaled to a maximum of 1, so that no square overflows.
        let scale = y.fold(f64::MIN_POSITIVE, |max_abs, y| max_abs.max((y - intercept).abs()));
        let y = (y - intercept) / scale;

        let (bandwidth, alpha) = if let (Some(bandwidth), Some(alpha)) = (params.bandwidth, params.alpha) {
            reporter.step(Stage::Tuning, 0.0)?;
            (bandwidth, alpha)
        } else {
            let (min_alpha, mean_weight) =
                (compute_min_alpha(&params.kernel, y.len(), &device), training.compute_mean_weight());
            let mut candidates = Vec::from(ALPHAS.map(|alpha| alpha.max(min_alpha) * mean_weight));
            candidates.dedup();
            let alphas = params.alpha.map_or(candidates, |alpha| vec![alpha]);
            let TuningSample { rows: sample, weights, target, .. } = training.make_tuning_sample()?;
            let Target::Numbers(means) = target else {
                unreachable!("the sample has the type of the target")
            };
            let (y, weights) = ((&aview1(means.values()) - intercept) / scale, Array1::from(weights));
            let evaluate = |kernel: ndarray::ArrayView2<'_, f64>| {
                Ok(ridge_solver::compute_leave_one_out_errors(kernel, &y, &weights, &alphas)?
                    .into_iter()
                    .map(|loss| (loss, ()))
                    .collect())
            };
            let tuned = training.tune(&sample, &alphas, &mut reporter, evaluate)?;
            (tuned.bandwidth, tuned.regularization)
        };

        let (embedded, ridge) = (training.embed(None, bandwidth)?, alpha / weights);
        let (solution, converged) = if params.stores_gram_matrix(y.len(), &device) {
            (ridge_solver::solve_direct(embedded.gram()?, &y, &ridge)?, true)
        } else {
            ridge_solver::solve_iterative(&embedded, &y, &ridge, params.tol)?
        };
        reporter.step(Stage::Training, 0.0)?;
        let coefficients = (solution * scale).insert_axis(Axis(1));
        let expansion =
            training.finish((bandwidth, alpha), &Vec::from_iter(0..y.len()), coefficients, converged);
        Ok(Self { expansion, target: targets.name().into(), intercept })
    }
}

impl Supervised for QuantumKernelRidge {
    fn list_defaults() -> Vec<(&'static str, KernelParams)> {
        vec![("QuantumKernelRidge", KernelParams::default())]
    }
}

impl Predict for QuantumKernelRidge {
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target> {
        let coefficients = &self.expansion.coefficients;
        let sums = self
            .expansion
            .compute_outputs(table, 1, context, |kernel, mut out| out.assign(&kernel.dot(coefficients)))?;
        Ok(RegressionTargets::new(&self.target, sums.iter().map(|sum| sum + self.intercept).collect())?
            .into())
    }
}

impl Persist for QuantumKernelRidge {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("target", &self.target)?;
        file.write_field("intercept", &self.intercept)?;
        self.expansion.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        Ok(Self {
            expansion: KernelExpansion::read(file, 1)?,
            target: file.read_field("target")?,
            intercept: file.read_field("intercept")?,
        })
    }
}
