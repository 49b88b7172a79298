//! The matrix of a linear system, or of an observable.

use ndarray::{Array1, Array2, ArrayView1};

use super::hhl::MAX_CONDITION;
use crate::math::array_norm;
use crate::memory_limit::{self, Bytes};
use crate::{Complex64, Error, Result, sim};

/// A matrix is Hermitian if it differs from its adjoint by at most this fraction of its largest entry.
const HERMITIAN_TOLERANCE: f64 = 4.0 * f64::EPSILON;

/// A square matrix.
#[derive(Debug, Clone, PartialEq)]
pub enum Operator {
    /// Real entries.
    Real(Array2<f64>),
    /// Complex entries.
    Complex(Array2<Complex64>),
    /// A shape, and the row, column and value of each non-zero entry. Duplicate entries are summed.
    Sparse([usize; 2], Vec<(usize, usize, Complex64)>),
}

impl Operator {
    /// The expectation value in `state`. It fails unless the matrix is Hermitian and matches the state's dimension.
    pub fn expectation(mut self, state: ArrayView1<'_, Complex64>) -> Result<f64> {
        let dimension = self.check("the observable")?;
        sim::Error::check_shape("the observable", &[state.len(); 2], &[dimension; 2])?;
        let scale = self.normalize();
        if !self.is_hermitian() {
            return Err(Error::invalid(
                "the observable",
                "Hermitian",
                "a matrix that differs from its adjoint",
            ));
        }
        Ok(scale * state.iter().zip(&self.apply(state, false)).map(|(x, y)| (x.conj() * y).re).sum::<f64>())
    }

    /// Checks that the matrix is square and finite, and returns its dimension. `subject` names it in errors.
    pub(crate) fn check(&self, subject: &str) -> Result<usize> {
        let [rows, columns] = match self {
            Self::Real(matrix) => matrix.dim().into(),
            Self::Complex(matrix) => matrix.dim().into(),
            Self::Sparse(shape, _) => *shape,
        };
        if rows != columns || rows == 0 {
            return Err(Error::invalid(
                subject,
                "square, and not empty",
                format!("shape {}", sim::tuple(&[rows, columns])),
            ));
        }
        let mut invalid_entry = None;
        self.for_each(|row, column, value| {
            invalid_entry = invalid_entry
                .or((!value.is_finite() || row.max(column) >= rows).then_some((row, column, value)));
        });
        let Some((row, column, value)) = invalid_entry else { return Ok(rows) };
        let location = format!("row {row}, column {column} of {subject}");
        sim::Error::check_finite([value.re, value.im], |_| location.clone())?;
        Err(Error::invalid(
            format!("each index of {subject}"),
            format!("within its {rows} rows and columns"),
            format!("row {row}, column {column}"),
        ))
    }

    fn for_each(&self, mut visit: impl FnMut(usize, usize, Complex64)) {
        match self {
            Self::Real(matrix) => matrix.indexed_iter().for_each(|((i, j), &x)| visit(i, j, x.into())),
            Self::Complex(matrix) => matrix.indexed_iter().for_each(|((i, j), &z)| visit(i, j, z)),
            Self::Sparse(_, entries) => entries.iter().for_each(|&(i, j, z)| visit(i, j, z)),
        }
    }

    /// Sums duplicate entries, and divides by the largest real or imaginary part, which it returns.
    pub(crate) fn normalize(&mut self) -> f64 {
        if let Self::Sparse(_, entries) = self {
            entries.sort_by_key(|&(row, column, _)| (row, column));
            entries.dedup_by(|next, previous| {
                let repeated = (next.0, next.1) == (previous.0, previous.1);
                previous.2 += if repeated { next.2 } else { Complex64::ZERO };
                repeated
            });
        }
        let mut max_magnitude = 0.0;
        self.for_each(|_, _, z| max_magnitude = z.re.abs().max(z.im.abs()).max(max_magnitude));
        match self {
            _ if max_magnitude == 0.0 => {}
            Self::Real(matrix) => *matrix /= max_magnitude,
            Self::Complex(matrix) => matrix.mapv_inplace(|z| z / max_magnitude),
            Self::Sparse(_, entries) => entries.iter_mut().for_each(|entry| entry.2 /= max_magnitude),
        }
        max_magnitude
    }

    pub(crate) fn is_real(&self) -> bool {
        let mut real = true;
        self.for_each(|_, _, z| real &= z.im == 0.0);
        real
    }

    /// Whether a matrix that was [normalized](Self::normalize) equals its adjoint, to within rounding.
    pub(crate) fn is_hermitian(&self) -> bool {
        let get_entry = |row: usize, column: usize| match self {
            Self::Real(matrix) => matrix[[row, column]].into(),
            Self::Complex(matrix) => matrix[[row, column]],
            Self::Sparse(_, entries) => (entries.binary_search_by_key(&(row, column), |&(i, j, _)| (i, j)))
                .map_or(Complex64::ZERO, |index| entries[index].2),
        };
        let mut hermitian = true;
        self.for_each(|i, j, z| {
            hermitian = hermitian && (z - get_entry(j, i).conj()).l1_norm() <= HERMITIAN_TOLERANCE
        });
        hermitian
    }

    /// Whether a normalized matrix has an empty row or column, or sums to 0 along all rows or all columns, as a
    /// graph's Laplacian does. That shows it to be singular without a decomposition.
    pub(crate) fn is_trivially_singular(&self, dimension: usize) -> bool {
        [false, true].into_iter().any(|adjoint| {
            let mut filled = vec![false; dimension];
            self.for_each(|row, column, z| {
                filled[if adjoint { column } else { row }] |= z != Complex64::ZERO
            });
            let sums = self.apply(Array1::ones(dimension).view(), adjoint);
            filled.contains(&false) || array_norm(sums.view()) * MAX_CONDITION < (dimension as f64).sqrt()
        })
    }

    /// Converts to a dense matrix of the type that `convert` returns. `copies` of it must fit in memory.
    pub(crate) fn dense<T: faer::traits::ComplexField>(
        &self,
        dimension: usize,
        copies: f64,
        convert: impl Fn(Complex64) -> T,
    ) -> Result<faer::Mat<T>> {
        let bytes = copies * size_of::<T>() as f64;
        memory_limit::require(Bytes(bytes * (dimension as f64).powi(2)), |available| {
            (
                format!("a system of {dimension} unknowns"),
                format!("up to {:.0} would fit", (available.0 / bytes).sqrt().floor()),
            )
        })?;
        let mut dense = faer::Mat::zeros(dimension, dimension);
        self.for_each(|row, column, value| dense[(row, column)] = convert(value));
        Ok(dense)
    }

    /// The product of the matrix, or of its adjoint, with `x`.
    pub(crate) fn apply(&self, x: ArrayView1<'_, Complex64>, adjoint: bool) -> Array1<Complex64> {
        let mut product = Array1::zeros(x.len());
        match adjoint {
            false => self.for_each(|row, column, value| product[row] += value * x[column]),
            true => self.for_each(|row, column, value| product[column] += value.conj() * x[row]),
        }
        product
    }
}
