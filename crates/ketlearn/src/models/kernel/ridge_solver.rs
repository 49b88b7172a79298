//! Solvers for `(K + alpha / w) c = y`, where `w` is the sample weights, and the leave-one-out error of `alpha`.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::embedded::{Embedded, diagonalize};
use crate::{Error, Result, interrupt};

/// The maximum number of landmark rows of the preconditioner, and the maximum number of entries of their kernel.
const LANDMARKS: (usize, usize) = (1000, 1 << 26);

const MAX_ITERATIONS: usize = 1000;

/// For each of `alphas`, computes the weighted mean squared leave-one-out error.
pub fn compute_leave_one_out_errors(
    kernel: ArrayView2<'_, f64>,
    y: &Array1<f64>,
    weights: &Array1<f64>,
    alphas: &[f64],
) -> Result<Vec<f64>> {
    let roots = weights.mapv(f64::sqrt);
    let (values, vectors) = diagonalize((&kernel * &roots * roots.view().insert_axis(Axis(1))).view())?;
    let (projected, squares) = (vectors.t().dot(&(y * &roots)), vectors.mapv(|x| x * x));
    let error = |alpha: &f64| {
        // Row i's error is entry i of G y over entry (i, i) of G, where G is the inverse of the system's matrix.
        let inverse = values.mapv(|value| (value.max(0.0) + alpha).recip());
        let errors = vectors.dot(&(&projected * &inverse)) / squares.dot(&inverse);
        errors.dot(&errors) / weights.sum()
    };
    Ok(alphas.iter().map(error).collect())
}

/// Solves the system by a Cholesky factorization.
pub fn solve_direct(kernel: Array2<f64>, y: &Array1<f64>, ridge: &Array1<f64>) -> Result<Array1<f64>> {
    let row_count = y.len();
    Embedded::require_memory(2 * row_count, row_count)?;
    let system =
        Mat::from_fn(row_count, row_count, |i, j| kernel[[j, i]] + if i == j { ridge[i] } else { 0.0 });
    drop(kernel);
    let factors = interrupt::run_factorization(row_count, move || system.llt(Side::Lower))?;
    let to_error = |_| {
        let allowed = "large enough to dominate the rounding errors of the kernel matrix";
        Error::invalid("alpha / sample_weight", allowed, ridge.fold(f64::INFINITY, |min, &x| x.min(min)))
    };
    let solution = factors.map_err(to_error)?.solve(Mat::from_fn(row_count, 1, |i, _| y[i]));
    Ok(Array1::from_shape_fn(row_count, |i| solution[(i, 0)]))
}

/// Solves the system by conjugate gradients without storing the matrix, and returns whether it reached `tolerance`.
///
/// The preconditioner is the exact inverse for the Nyström approximation `K = F F'` from evenly spaced rows.
pub fn solve_iterative(
    embedded: &Embedded,
    y: &Array1<f64>,
    ridge: &Array1<f64>,
    tolerance: f64,
) -> Result<(Array1<f64>, bool)> {
    let row_count = y.len();
    let count = LANDMARKS.0.min(LANDMARKS.1 / row_count).clamp(1, row_count);
    let landmarks = embedded.select(&Vec::from_iter((0..count).map(|k| k * row_count / count)));
    let (values, vectors) = diagonalize(landmarks.compute_symmetric()?.view())?;
    let whitening = vectors
        * values.mapv(|value| if value > 1e-8 * values[count - 1] { value.sqrt().recip() } else { 0.0 });
    let roots = ridge.mapv(f64::sqrt);
    let factor = embedded.reduce(&landmarks, count, |band, mut out| out.assign(&band.dot(&whitening)))?
        / roots.view().insert_axis(Axis(1));
    let (values, vectors) = diagonalize(factor.t().dot(&factor).view())?;
    let precondition = |residual: &Array1<f64>| {
        let scaled = residual / &roots;
        let inner = vectors.t().dot(&factor.t().dot(&scaled)) / (&values + 1.0);
        (scaled - factor.dot(&vectors.dot(&inner))) / &roots
    };

    let (mut solution, mut residual) = (Array1::zeros(row_count), y.clone());
    let mut direction = precondition(&residual);
    let mut residual_product = residual.dot(&direction);
    for _ in 0..MAX_ITERATIONS {
        if residual.dot(&residual) <= tolerance.powi(2) * y.dot(y) {
            return Ok((solution, true));
        }
        let product = embedded.multiply_vector(embedded, &direction)? + &direction * ridge;
        let curvature = direction.dot(&product);
        if curvature <= 0.0 {
            return Err(Error::invalid(
                "alpha / sample_weight",
                "large enough to dominate the shot noise of the kernel matrix",
                ridge.fold(f64::INFINITY, |min, &x| x.min(min)),
            ));
        }
        solution.scaled_add(residual_product / curvature, &direction);
        residual.scaled_add(-residual_product / curvature, &product);
        let next = precondition(&residual);
        let previous_product = std::mem::replace(&mut residual_product, residual.dot(&next));
        direction = next + direction * (residual_product / previous_product);
    }
    Ok((solution, false))
}
