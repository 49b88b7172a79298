//! The properties of a data matrix that determine the running time of q-means in its paper.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par, Side};
use serde::{Deserialize, Serialize};

use super::Float;
use super::points::Points;
use crate::threads;
use crate::{Error, Result, interrupt};

/// The spectrum is not computed if both dimensions exceed this.
const MAX_DIMENSION: usize = 2048;

/// The parameters of Theorem 3.1 in Kerenidis et al. (2019), for the centered rows in units of `unit`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct CostParameters {
    /// The maximum squared norm of a row.
    pub eta: f64,
    /// The condition number, over the singular values above 1e-6 of the largest.
    pub kappa: f64,
    /// The Frobenius norm over the spectral norm, which bounds the paper's μ.
    pub mu: f64,
    /// The precision, in those units.
    pub delta: f64,
    /// The theorem's time for one step, with no constants or logarithms. `None` is infinite.
    pub step_cost: Option<f64>,
}

impl CostParameters {
    pub(super) fn compute<T: Float>(
        points: &Points<'_, T>,
        k: usize,
        eta: f64,
        delta: f64,
    ) -> Result<Option<Self>> {
        let Some(gram) = compute_gram(points)? else { return Ok(None) };
        let squares =
            interrupt::run_factorization(gram.nrows(), move || gram.self_adjoint_eigenvalues(Side::Lower))?;
        let squares = squares
            .map_err(|_| Error::not_converged("the eigendecomposition of the Gram matrix of X", None))?;
        let max_square = squares.iter().copied().fold(0.0, f64::max);
        let min_square =
            squares.iter().copied().filter(|&square| square > 1e-12 * max_square).fold(max_square, f64::min);
        let (kappa, mu) =
            ((max_square / min_square).sqrt(), (squares.iter().sum::<f64>() / max_square).sqrt());
        let (k, d) = (k as f64, points.features() as f64);
        let cost =
            (k * d * eta * (mu + k * eta / delta) + k * k * eta.powf(1.5) * mu) * kappa / (delta * delta);
        let parameters = Self { eta, kappa, mu, delta, step_cost: cost.is_finite().then_some(cost) };
        Ok([eta, kappa, mu, delta].iter().all(|value| value.is_finite()).then_some(parameters))
    }
}

/// Computes the smaller of `X Xᵀ` and `Xᵀ X`.
fn compute_gram<T: Float>(points: &Points<'_, T>) -> Result<Option<Mat<f64>>> {
    const BLOCK: usize = 512;
    /// The number of partial sums. It is fixed, so that the result does not depend on the thread count.
    const PARTIAL_SUM_COUNT: usize = 8;

    let (row_count, feature_count) = points.x.dim();
    if row_count.min(feature_count) > MAX_DIMENSION {
        return Ok(None);
    }
    let block = |range: std::ops::Range<usize>| {
        let (x, normalization) = (points.x.slice(ndarray::s![range, ..]), points.normalization);
        let mut values = Vec::with_capacity(x.len());
        for row in x.as_slice().expect("rows are row-major").chunks(feature_count) {
            values.extend(
                row.iter()
                    .zip(&normalization.origin)
                    .map(|(&x, origin)| (x.into() - origin) * normalization.scale),
            );
        }
        values
    };
    if row_count < feature_count {
        let values = block(0..row_count);
        let x = MatRef::from_row_major_slice(&values, row_count, feature_count);
        return Ok(Some(x * x.transpose()));
    }
    let size = row_count.div_ceil(PARTIAL_SUM_COUNT).max(BLOCK).max(4 * feature_count);
    let parts = threads::map(points.threads, (0..row_count).step_by(size), |start| {
        let (mut sum, end) = (Mat::zeros(feature_count, feature_count), row_count.min(start + size));
        for first in (start..end).step_by(BLOCK) {
            interrupt::check()?;
            let values = block(first..end.min(first + BLOCK));
            let x = MatRef::from_row_major_slice(&values, values.len() / feature_count, feature_count);
            matmul(&mut sum, Accum::Add, x.transpose(), x, 1.0, Par::Seq);
        }
        Ok::<_, Error>(sum)
    })?;
    Ok(parts.into_iter().reduce(|a, b| a + b))
}
