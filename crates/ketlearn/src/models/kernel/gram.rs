//! The kernel matrix that a solver reads.

use ndarray::{Array1, Array2, ArrayView2};

use super::embedded::Embedded;
use crate::Result;

/// The kernel matrix of the training rows: stored if it fits in the cache, and otherwise computed on demand.
pub enum Gram<'a> {
    Stored(ArrayView2<'a, f64>),
    OnDemand(&'a Embedded),
}

/// Copies the submatrix with the given rows and columns.
pub fn select_submatrix(matrix: ArrayView2<'_, f64>, rows: &[usize], columns: &[usize]) -> Array2<f64> {
    let mut entries = Vec::with_capacity(rows.len() * columns.len());
    for row in rows.iter().map(|&row| matrix.row(row)) {
        entries.extend(columns.iter().map(move |&column| row[column]));
    }
    Array2::from_shape_vec((rows.len(), columns.len()), entries)
        .expect("there is one entry for each row and column")
}

impl Gram<'_> {
    /// Returns the kernel matrix of the given rows.
    pub fn select_square(&self, rows: &[usize]) -> Result<Array2<f64>> {
        match self {
            Self::Stored(matrix) => Ok(select_submatrix(*matrix, rows, rows)),
            Self::OnDemand(embedded) => embedded.select(rows).compute_symmetric(),
        }
    }

    /// For every row, computes the sum of its kernel with each of `rows`, weighted by `factors`.
    pub fn sum_weighted_rows(&self, rows: &[usize], factors: Vec<f64>) -> Result<Array1<f64>> {
        match self {
            Self::Stored(matrix) => {
                let mut sums = Array1::zeros(matrix.ncols());
                rows.iter().zip(factors).for_each(|(&row, factor)| sums.scaled_add(factor, &matrix.row(row)));
                Ok(sums)
            }
            Self::OnDemand(embedded) => embedded.multiply_vector(&embedded.select(rows), &factors.into()),
        }
    }
}
