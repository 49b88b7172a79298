//! Eigendecomposition of real symmetric and complex Hermitian matrices.

use faer::traits::math_utils::real;
use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayRef2};

use super::Scalar;
use crate::support::interrupt;
use crate::{Error, Result};

/// Returns the eigenvalues of a Hermitian matrix in ascending order, and its eigenvectors as columns.
///
/// Only the lower triangle is read. A large decomposition can be [interrupted](interrupt::run_factorization).
pub fn eigh<T: Scalar>(matrix: &ArrayRef2<T>) -> Result<(Array1<f64>, Array2<T>)> {
    let dimension = matrix.nrows();
    let (values, vectors) = eigh_faer(Mat::from_fn(dimension, dimension, |i, j| matrix[[i, j]]))?;
    Ok((values.into(), Array2::from_shape_fn((dimension, dimension), |index| vectors[index])))
}

/// [`eigh`] for a faer matrix.
pub fn eigh_faer<T: Scalar>(matrix: Mat<T>) -> Result<(Vec<f64>, Mat<T>)> {
    let dimension = matrix.nrows();
    let eigen = interrupt::run_factorization(dimension, move || matrix.self_adjoint_eigen(Side::Lower))?;
    let eigen = eigen.map_err(|_| {
        let method = format!("eigendecomposition of a {dimension} x {dimension} matrix");
        Error::not_converged(method, Some("its entries must be finite".into()))
    })?;
    Ok((eigen.S().column_vector().iter().map(real).collect(), eigen.U().to_owned()))
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use num_complex::Complex64;

    use super::*;

    #[test]
    fn real_and_complex_matrices_satisfy_the_eigenvalue_equation() {
        let symmetric = array![[2.0, 1.0], [1.0, 2.0]];
        let (values, vectors) = eigh(&symmetric.view()).unwrap();
        assert!((&values - array![1.0, 3.0]).iter().all(|error| error.abs() < 1e-14));
        assert!((symmetric.dot(&vectors) - vectors * values).iter().all(|error: &f64| error.abs() < 1e-14));

        let hermitian = array![[Complex64::ZERO, -Complex64::I], [Complex64::I, Complex64::ZERO]];
        let (values, vectors) = eigh(&hermitian).unwrap();
        assert!((hermitian.dot(&vectors) - vectors * values).iter().all(|error| error.norm() < 1e-14));
    }
}
