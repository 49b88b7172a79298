//! The eigenvalues of a linear system, and its right-hand side in the eigenbasis.
//!
//! A non-Hermitian matrix is embedded as `[[0, A], [A†, 0]]`, whose eigenvalues are its singular values with both
//! signs. HHL's response is odd in the eigenvalue, so only the positive ones are stored.

use faer::{Mat, MatRef};
use ndarray::{Array1, ArrayView1};

use super::Operator;
use super::hhl::make_singular_error;
use super::krylov::Lanczos;
use crate::math::eigh_faer;
use crate::{Complex64, Error, Result, interrupt};

/// A sparse system with more unknowns than this is first solved in its Krylov space.
const KRYLOV_THRESHOLD: usize = 512;

/// The maximum number of unknowns for a dense decomposition.
pub const MAX_DENSE: usize = 16_384;

/// Maps a coefficient for each eigenvector to their linear combination.
type Combine<'a> = Box<dyn Fn(&[Complex64]) -> Result<Array1<Complex64>> + 'a>;

pub struct Eigenpairs<'a> {
    pub values: Vec<f64>,
    pub weights: Vec<Complex64>,
    pub combine: Combine<'a>,
    /// A bound on the residual of the right-hand side, which is 0 for a dense decomposition.
    pub residual: f64,
}

impl<'a> Eigenpairs<'a> {
    /// Decomposes the normalized matrix `a`, and projects the unit vector `b` onto its eigenvectors.
    pub fn new(
        a: &'a Operator,
        hermitian: bool,
        b: ArrayView1<'a, Complex64>,
        precision: f64,
    ) -> Result<Self> {
        let dimension = b.len();
        if dimension > KRYLOV_THRESHOLD && matches!(a, Operator::Sparse(..)) {
            if a.is_trivially_singular(dimension) {
                return Err(make_singular_error("A"));
            }
            // Above half as many steps as unknowns, the dense decomposition is as fast.
            let steps = if dimension > MAX_DENSE {
                Lanczos::MAX_STEPS
            } else {
                Lanczos::MAX_STEPS.min(dimension / 2)
            };
            match (Lanczos { a, hermitian, b }).eigenpairs(steps, precision)? {
                Some(eigenpairs) => return Ok(eigenpairs),
                None if dimension > MAX_DENSE => {
                    return Err(Error::not_converged(
                        format!("the Lanczos iteration on A ({dimension} x {dimension}, {steps} steps)"),
                        Some(format!(
                            "A is singular or badly conditioned, and a dense decomposition supports at most \
                             {MAX_DENSE} unknowns"
                        )),
                    ));
                }
                None => {}
            }
        }
        if dimension > MAX_DENSE {
            return Err(Error::invalid(
                "the unknowns of a dense system",
                format!("at most {MAX_DENSE}"),
                dimension,
            ));
        }
        match a.is_real() {
            true => Self::decompose_dense(a.dense(dimension, 8.0, |z| z.re)?, hermitian, b),
            false => Self::decompose_dense(a.dense(dimension, 8.0, |z| z)?, hermitian, b),
        }
    }

    fn decompose_dense<T>(a: Mat<T>, hermitian: bool, b: ArrayView1<'_, Complex64>) -> Result<Self>
    where
        T: crate::math::Scalar + Into<Complex64> + 'static,
    {
        let (values, left, right) = if hermitian {
            let (values, vectors) = eigh_faer(a)?;
            (values, None, vectors)
        } else {
            let svd = interrupt::run_factorization(b.len(), move || a.svd())?.map_err(|_| {
                Error::not_converged(
                    format!("the singular value decomposition of A ({0} x {0})", b.len()),
                    None,
                )
            })?;
            let values = svd.S().column_vector().iter().map(|&value| value.into().re).collect();
            (values, Some(svd.U().to_owned()), svd.V().to_owned())
        };
        let overlap =
            |vector: faer::ColRef<'_, T>| vector.iter().zip(b).map(|(&u, b)| u.into().conj() * b).sum();
        let weights = left.as_ref().unwrap_or(&right).col_iter().map(overlap).collect();
        let combine =
            Box::new(move |coefficients: &[Complex64]| Ok(combine_columns(right.as_ref(), coefficients)));
        Ok(Self { values, weights, combine, residual: 0.0 })
    }
}

/// The sum of the columns, each times its coefficient.
pub fn combine_columns<T: Copy + Into<Complex64>>(
    columns: MatRef<'_, T>,
    coefficients: &[Complex64],
) -> Array1<Complex64> {
    let mut sum = Array1::zeros(columns.nrows());
    for (column, coefficient) in columns.col_iter().zip(coefficients) {
        sum.iter_mut().zip(column.iter()).for_each(|(sum, &entry)| *sum += coefficient * entry.into());
    }
    sum
}
