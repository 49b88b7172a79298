//! The Lanczos recurrence, and an eigensolver for the lowest eigenpair that is built on it.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::{Col, ColMut, Mat};

use super::simd::dot;
use super::{Scalar, norm};
use crate::Result;
use crate::support::interrupt;

/// The residual norm at which an eigenvector is accepted, for an operator whose norm is at most 1.
const TOLERANCE: f64 = 1e-14;

/// The number of iterations between convergence checks.
const CHECK_INTERVAL: usize = 8;

/// The three-term Lanczos recurrence for a Hermitian operator. It stores no basis, and is deterministic, so a
/// second run regenerates the same vectors.
pub struct LanczosRecurrence<T> {
    previous: Vec<T>,
    vector: Vec<T>,
    residual: Vec<T>,
    residual_norm: f64,
}

impl<T: Scalar> LanczosRecurrence<T> {
    /// Starts from `initial`, which must be non-zero and need not be normalized.
    pub fn new(initial: Vec<T>) -> Self {
        let zeros = || bytemuck::zeroed_vec(initial.len());
        Self { previous: zeros(), vector: zeros(), residual_norm: norm(&initial), residual: initial }
    }

    /// The Lanczos vector of the last step.
    pub fn vector(&self) -> &[T] {
        &self.vector
    }

    /// Computes the next Lanczos vector, and returns its row `[diagonal, off_diagonal]` of the tridiagonal matrix.
    ///
    /// `apply(x, out)` overwrites `out` with the operator times `x`. The caller must stop once `off_diagonal` is 0.
    pub fn step(&mut self, apply: impl FnOnce(&[T], &mut [T]) -> Result<()>) -> Result<[f64; 2]> {
        interrupt::check()?;
        std::mem::swap(&mut self.previous, &mut self.vector);
        let beta = self.residual_norm;
        let vector = cast_slice_mut::<T, f64>(&mut self.vector).iter_mut();
        vector
            .zip(cast_slice::<T, f64>(&self.residual))
            .for_each(|(entry, residual)| *entry = residual / beta);
        apply(&self.vector, &mut self.residual)?;
        // The coefficients are real, so complex vectors are processed as real vectors of twice the length.
        let residual = cast_slice_mut(&mut self.residual);
        subtract_scaled(residual, beta, cast_slice(&self.previous));
        let alpha = dot(cast_slice(&self.vector), residual);
        subtract_scaled(residual, alpha, cast_slice(&self.vector));
        self.residual_norm = norm(residual);
        Ok([alpha, self.residual_norm])
    }
}

fn subtract_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target -= factor * source);
}

/// Returns the lowest eigenvalue whose eigenspace overlaps `initial`, and a unit eigenvector.
///
/// `apply` is a symmetric operator whose norm is at most 1. The basis is fully reorthogonalized, so the iteration
/// ends after at most `initial.len()` steps.
pub fn find_lowest_eigenpair(
    initial: &[f64],
    mut apply: impl FnMut(&[f64], &mut [f64]) -> Result<()>,
) -> Result<(f64, Col<f64>)> {
    let dimension = initial.len();
    let mut recurrence = LanczosRecurrence::new(initial.to_vec());
    let (mut basis, mut tridiagonal) = (Mat::<f64>::zeros(dimension, 0), Vec::new());
    loop {
        let [diagonal, _] = recurrence.step(&mut apply)?;
        let step_count = tridiagonal.len() + 1;
        basis.reserve(dimension, step_count.next_power_of_two());
        basis.resize_with(dimension, step_count, |i, _| recurrence.vector[i]);
        let mut residual = ColMut::from_slice_mut(&mut recurrence.residual);
        let overlaps = basis.transpose() * &residual;
        residual -= &basis * &overlaps;
        let off_diagonal = norm(&recurrence.residual);
        recurrence.residual_norm = off_diagonal;
        tridiagonal.push([diagonal + overlaps[step_count - 1], off_diagonal]);
        let is_exhausted = off_diagonal <= TOLERANCE || step_count == dimension;
        if is_exhausted || step_count % CHECK_INTERVAL == 0 {
            let (value, vector) = find_lowest_tridiagonal_eigenpair(&tridiagonal);
            if is_exhausted || off_diagonal * vector[step_count - 1].abs() <= TOLERANCE {
                return Ok((value, &basis * vector));
            }
        }
    }
}

/// Solves a symmetric tridiagonal matrix with rows `[diagonal, off_diagonal]`, by bisection and inverse iteration.
fn find_lowest_tridiagonal_eigenpair(rows: &[[f64; 2]]) -> (f64, Col<f64>) {
    // The LDL pivots of the matrix minus `shift`. All are positive iff `shift` is below every eigenvalue.
    let pivots = |shift: f64| {
        rows.iter().scan(0.0, move |correction, [diagonal, off_diagonal]| {
            let pivot = diagonal - shift - *correction;
            *correction = off_diagonal * off_diagonal / pivot;
            Some(pivot)
        })
    };
    let (mut lower, mut upper) = (-2.0, 2.0);
    while upper - lower > f64::EPSILON {
        let middle = f64::midpoint(lower, upper);
        *if pivots(middle).all(|pivot| pivot > 0.0) { &mut lower } else { &mut upper } = middle;
    }
    // With positive off-diagonal entries the eigenvector alternates in sign, so this vector overlaps it.
    let pivots = Vec::from_iter(pivots(lower - f64::EPSILON));
    let mut vector = Col::from_fn(rows.len(), |i| if i % 2 == 0 { 1.0 } else { -1.0 });
    for _ in 0..3 {
        for i in 1..rows.len() {
            vector[i] -= rows[i - 1][1] / pivots[i - 1] * vector[i - 1];
        }
        let mut next = 0.0;
        for i in (0..rows.len()).rev() {
            next = (vector[i] - rows[i][1] * next) / pivots[i];
            vector[i] = next;
        }
        vector /= vector.norm_l2();
    }
    (f64::midpoint(lower, upper), vector)
}

#[cfg(test)]
mod tests {
    use num_complex::Complex64;

    use super::*;

    #[test]
    fn lowest_eigenvalue_of_a_path_graph_matches_the_closed_form() {
        let initial = Vec::from_iter((0..60).map(|k| f64::from(k * k).cos()));
        let (actual, vector) = find_lowest_eigenpair(&initial, |x, out| {
            let get = |index: usize| x.get(index).copied().unwrap_or(0.0);
            (0..60).for_each(|i: usize| out[i] = (get(i.wrapping_sub(1)) + get(i + 1)) / 2.0);
            Ok(())
        })
        .unwrap();
        assert!((actual + (std::f64::consts::PI / 61.0).cos()).abs() < 1e-13);
        assert!((vector.norm_l2() - 1.0).abs() < 1e-13);
    }

    #[test]
    fn complex_recurrence_tridiagonalizes_pauli_y() {
        let apply = |x: &[Complex64], out: &mut [Complex64]| {
            out.copy_from_slice(&[-Complex64::I * x[1], Complex64::I * x[0]]);
            Ok(())
        };
        let mut recurrence = LanczosRecurrence::new(vec![2.0.into(), Complex64::ZERO]);
        assert_eq!([(); 2].map(|()| recurrence.step(apply).unwrap()), [[0.0, 1.0], [0.0, 0.0]]);
        assert_eq!(recurrence.vector(), [Complex64::ZERO, Complex64::I]);
    }
}
