//! Dense matrices that are computed at run time from real parameters, and their gradients.

use num_complex::Complex64;

use crate::circuit::matrix_exponential::{Generator, Spectrum};
use crate::{Matrix, Result};

/// A map from real parameters to a square matrix.
#[derive(Debug)]
pub enum MatrixFunction {
    /// The unitary `exp(i sum a_P P)` of the parameters `a_P`.
    Exponential(Generator),
    /// Any matrix of this dimension. The parameters are its entries in row-major order, each as its real part and
    /// then its imaginary part.
    Entries(usize),
}

/// A [`MatrixFunction`] at one set of parameters.
pub struct Evaluation {
    /// The matrix.
    pub matrix: Matrix,
    /// The eigendecomposition that the gradient of an exponential needs.
    spectrum: Option<Spectrum>,
}

impl MatrixFunction {
    /// The number of rows and of columns.
    pub fn dimension(&self) -> usize {
        match self {
            Self::Exponential(generator) => generator.dimension,
            Self::Entries(dimension) => *dimension,
        }
    }

    /// Whether the matrix is unitary for all parameters, so that its adjoint undoes it.
    pub fn is_unitary(&self) -> bool {
        matches!(self, Self::Exponential(_))
    }

    /// Computes the matrix.
    pub fn evaluate(&self, parameters: impl IntoIterator<Item = f64>) -> Result<Evaluation> {
        Ok(match self {
            Self::Exponential(generator) => {
                let spectrum = generator.diagonalize(parameters)?;
                Evaluation { matrix: spectrum.unitary(), spectrum: Some(spectrum) }
            }
            Self::Entries(_) => {
                Evaluation { matrix: assemble_matrix(&Vec::from_iter(parameters)), spectrum: None }
            }
        })
    }

    /// The gradient of `Re sum(cross ∘ matrix)` with respect to each parameter.
    pub fn compute_gradients(&self, evaluation: &Evaluation, cross: &Matrix) -> Vec<f64> {
        match (self, &evaluation.spectrum) {
            (Self::Exponential(generator), Some(spectrum)) => {
                generator.compute_gradients(spectrum, cross).collect()
            }
            _ => cross.iter().flat_map(|entry| [entry.re, -entry.im]).collect(),
        }
    }
}

/// The square matrix whose row-major entries have these alternating real and imaginary `parts`.
pub(crate) fn assemble_matrix(parts: &[f64]) -> Matrix {
    let dimension = (parts.len() / 2).isqrt();
    Matrix::from_shape_fn((dimension, dimension), |(row, column)| {
        let index = 2 * (row * dimension + column);
        Complex64::new(parts[index], parts[index + 1])
    })
}
