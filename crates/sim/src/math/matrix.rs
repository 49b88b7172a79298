//! Small dense complex matrices: gates, observables and Kraus operators.

use ndarray::Array2;
use num_complex::Complex64;

use crate::{Error, Result};

/// A matrix on `k` qubits has dimension `2^k`, and its first qubit is the most significant bit of an index.
pub type Matrix = Array2<Complex64>;

/// The maximum number of qubits that a dense gate or observable may act on.
pub const MAX_QUBITS: usize = 10;

/// The maximum deviation from unitarity, Hermiticity or completeness. It admits matrices rounded to float32.
pub const TOLERANCE: f64 = 1e-6;

/// The conjugate transpose.
pub fn adjoint(matrix: &Matrix) -> Matrix {
    Matrix::from_shape_fn((matrix.ncols(), matrix.nrows()), |(i, j)| matrix[[j, i]].conj())
}

/// The largest absolute difference between entries of two matrices of one shape.
pub fn distance(a: &Matrix, b: &Matrix) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).norm()).fold(0.0, f64::max)
}

/// Returns the number of qubits of `matrix`, which must be finite and square with a power-of-two dimension.
pub fn count_qubits(subject: &str, matrix: &Matrix) -> Result<usize> {
    let (rows, column_count) = matrix.dim();
    if rows != column_count || !rows.is_power_of_two() || !(2..=1 << MAX_QUBITS).contains(&rows) {
        let allowed =
            format!("square, with a dimension that is a power of two from 2 to {}", 1 << MAX_QUBITS);
        return Err(Error::invalid(subject, allowed, format!("shape ({rows}, {column_count})")));
    }
    Error::check_finite(matrix.iter().map(|z| z.re + z.im), |i| {
        format!("entry ({}, {}) of {subject}", i / rows, i % rows)
    })?;
    Ok(rows.ilog2() as usize)
}

/// Renormalizes operators whose `sum K†K` is within [`TOLERANCE`] of the identity, to within rounding error.
///
/// The engine uncomputes a gate by its adjoint, so an approximately unitary gate would bias gradients. The error value
/// is the distance from the identity.
pub(crate) fn renormalize_kraus(operators: &[Matrix]) -> Result<Vec<Matrix>, f64> {
    let identity = Matrix::eye(operators[0].nrows());
    let sum = operators.iter().fold(Matrix::zeros(identity.dim()), |sum, k| sum + adjoint(k).dot(k));
    let error = distance(&sum, &identity);
    if error <= 1e-13 {
        Ok(operators.to_vec())
    } else if error <= TOLERANCE && sum.iter().all(|z| z.is_finite()) {
        // The series of sum^(-1/2) around the identity, to second order.
        let excess = sum - &identity;
        let correction = identity - &excess * 0.5 + excess.dot(&excess) * 0.375;
        Ok(operators.iter().map(|k| k.dot(&correction)).collect())
    } else {
        Err(error)
    }
}
