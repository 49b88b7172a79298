//! Blocked inner products between two sets of vectors, in any of the four scalar types.

use std::borrow::Cow;
use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::{Accum, Mat, MatRef, Par};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, s};

use super::embedded::Form;
use crate::accelerator::Vectors;
use crate::{Complex32, Complex64, Error, Precision, Result, Values, interrupt, threads};

/// The number of columns of one block product. With a band of rows, it stays in cache until it is converted.
const BLOCK_COLUMNS: usize = 512;

/// One vector for each row, row-major.
#[derive(Clone)]
pub enum Rows {
    Real32(Array2<f32>),
    Real64(Array2<f64>),
    Complex32(Array2<Complex32>),
    Complex64(Array2<Complex64>),
}

macro_rules! dispatch_scalar_type {
    ($rows:expr, $array:ident, $make:ident => $body:expr) => {
        dispatch_scalar_type!($rows, $array, $make, $body, Real32 Real64 Complex32 Complex64)
    };
    ($rows:expr, $array:ident, $make:ident, $body:expr, $($variant:ident)*) => {
        match $rows {
            $(Rows::$variant($array) => {
                let $make = Rows::$variant;
                $body
            })*
        }
    };
}

impl Rows {
    /// Converts a program's outputs. Real vectors are stored as real, which takes a quarter of the arithmetic.
    ///
    /// The sum of the real and imaginary parts of a Hermitian matrix has the same inner products as the matrix.
    pub fn new(values: Values, form: Form) -> Self {
        let real = matches!(form, Form::Trace);
        match values {
            Values::Real(rows) => Self::Real64(rows),
            Values::Complex32(rows) if real || rows.iter().all(|z| z.im == 0.0) => {
                Self::Real32(rows.mapv(|z| z.re + z.im))
            }
            Values::Complex64(rows) if real || rows.iter().all(|z| z.im == 0.0) => {
                Self::Real64(rows.mapv(|z| z.re + z.im))
            }
            Values::Complex32(rows) => Self::Complex32(rows),
            Values::Complex64(rows) => Self::Complex64(rows),
        }
    }

    pub fn len(&self) -> usize {
        dispatch_scalar_type!(self, rows, _make => rows.nrows())
    }

    /// The number of entries of each vector.
    pub fn dimension(&self) -> usize {
        dispatch_scalar_type!(self, rows, _make => rows.ncols())
    }

    pub fn count_bytes(&self) -> usize {
        self.vectors(0..self.len()).bytes.len()
    }

    pub fn as_real(&self) -> Option<ArrayView2<'_, f64>> {
        if let Self::Real64(rows) = self { Some(rows.view()) } else { None }
    }

    /// For each of these vectors `a`, computes the sum of `weights[j] |<a|b_j>|²` over the vectors of `other`, of the
    /// same type.
    pub fn sum_fidelities(
        &self,
        other: &Self,
        weights: ArrayView1<'_, f64>,
        thread_count: usize,
    ) -> Result<Array1<f64>> {
        match (self, other) {
            (Self::Real32(a), Self::Real32(b)) => {
                sum_fidelities([a, b], weights, thread_count, f64::from, |x| x)
            }
            (Self::Real64(a), Self::Real64(b)) => sum_fidelities([a, b], weights, thread_count, |x| x, |x| x),
            (Self::Complex32(a), Self::Complex32(b)) => sum_fidelities(
                [a, b],
                weights,
                thread_count,
                |z| Complex64::new(z.re.into(), z.im.into()),
                |z| z.re,
            ),
            (Self::Complex64(a), Self::Complex64(b)) => {
                sum_fidelities([a, b], weights, thread_count, |z| z, |z| z.re)
            }
            _ => unreachable!("both operands come from one kernel, and have the same scalar type"),
        }
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        dispatch_scalar_type!(self, rows, make => make(rows.select(Axis(0), indices)))
    }

    pub fn is_complex(&self) -> bool {
        matches!(self, Self::Complex32(_) | Self::Complex64(_))
    }

    /// Borrows a range of the vectors as bytes, for a device.
    pub fn vectors(&self, rows: Range<usize>) -> Vectors<'_> {
        let is_single = matches!(self, Self::Real32(_) | Self::Complex32(_));
        let dtype = if is_single { Precision::Float32 } else { Precision::Float64 };
        dispatch_scalar_type!(self, array, _make => {
            let bytes = bytemuck::cast_slice(array.slice(s![rows, ..]).to_slice().expect("rows are row-major"));
            Vectors { bytes, length: array.ncols(), complex: self.is_complex(), dtype }
        })
    }

    /// Converts the vectors to complex numbers if those of `other` are complex.
    pub fn promote_to(&self, other: &Self) -> Cow<'_, Self> {
        match self {
            Self::Real32(rows) if other.is_complex() => Cow::Owned(Self::Complex32(rows.mapv(Into::into))),
            Self::Real64(rows) if other.is_complex() => Cow::Owned(Self::Complex64(rows.mapv(Into::into))),
            _ => Cow::Borrowed(self),
        }
    }

    /// Writes the inner product of each of these `rows` with each of the `columns` of `other`, which has the same
    /// type. For complex vectors it writes the squared modulus.
    pub fn products(
        &self,
        rows: Range<usize>,
        other: &Self,
        columns: Range<usize>,
        out: ArrayViewMut2<'_, f64>,
    ) {
        match (self, other) {
            (Self::Real32(a), Self::Real32(b)) => multiply_matrices((a, rows), (b, columns), out, f64::from),
            (Self::Real64(a), Self::Real64(b)) => multiply_matrices((a, rows), (b, columns), out, f64::from),
            (Self::Complex32(a), Self::Complex32(b)) => {
                multiply_matrices((a, rows), (b, columns), out, |z| z.norm_sqr().into())
            }
            (Self::Complex64(a), Self::Complex64(b)) => {
                multiply_matrices((a, rows), (b, columns), out, |z| z.norm_sqr())
            }
            _ => unreachable!("both operands come from one kernel, and have the same scalar type"),
        }
    }
}

fn multiply_matrices<T: ComplexField + Copy>(
    (a, rows): (&Array2<T>, Range<usize>),
    (b, columns): (&Array2<T>, Range<usize>),
    mut out: ArrayViewMut2<'_, f64>,
    convert: impl Fn(T) -> f64,
) {
    fn view<T>(array: &Array2<T>) -> MatRef<'_, T> {
        MatRef::from_row_major_slice(
            array.as_slice().expect("rows are row-major"),
            array.nrows(),
            array.ncols(),
        )
    }
    // The product is transposed, since faer is column-major.
    let mut block = Mat::<T>::zeros(columns.len().min(BLOCK_COLUMNS), rows.len());
    for first in (0..columns.len()).step_by(BLOCK_COLUMNS) {
        let count = BLOCK_COLUMNS.min(columns.len() - first);
        let (left, right) =
            (view(b).subrows(columns.start + first, count), view(a).subrows(rows.start, rows.len()));
        matmul(
            block.as_mut().subrows_mut(0, count),
            Accum::Replace,
            left,
            right.adjoint(),
            T::one_impl(),
            Par::Seq,
        );
        for (row, mut out) in out.slice_mut(s![.., first..first + count]).outer_iter_mut().enumerate() {
            out.iter_mut().zip(block.col_as_slice(row)).for_each(|(out, &product)| *out = convert(product));
        }
    }
}

/// [`Rows::sum_fidelities`] in double precision, since the weights of a regression cancel to many digits.
fn sum_fidelities<S: Copy + Sync, T: ComplexField<Real = f64> + Copy>(
    [left, right]: [&Array2<S>; 2],
    weights: ArrayView1<'_, f64>,
    thread_count: usize,
    widen: impl Fn(S) -> T + Sync,
    real_part: impl Fn(T) -> f64 + Sync,
) -> Result<Array1<f64>> {
    /// The number of partial sums of the operator. It is fixed, so that the thread count changes no bit.
    const PARTIAL_SUM_COUNT: usize = 8;
    let dimension = left.ncols();
    let to_columns =
        |rows: ArrayView2<'_, S>| Mat::from_fn(dimension, rows.nrows(), |i, j| widen(rows[[j, i]]));
    let part_size = right.nrows().div_ceil(PARTIAL_SUM_COUNT).max(1);
    let parts = right.axis_chunks_iter(Axis(0), part_size).zip(weights.axis_chunks_iter(Axis(0), part_size));
    let partial_sums = threads::map(thread_count, parts, |(rows, weights)| {
        let mut sum = Mat::<T>::zeros(dimension, dimension);
        for (rows, weights) in rows
            .axis_chunks_iter(Axis(0), BLOCK_COLUMNS)
            .zip(weights.axis_chunks_iter(Axis(0), BLOCK_COLUMNS))
        {
            interrupt::check()?;
            let states = to_columns(rows);
            let weighted = Mat::from_fn(dimension, states.ncols(), |i, j| {
                T::mul_real_impl(&states[(i, j)], &weights[j])
            });
            matmul(&mut sum, Accum::Add, &weighted, states.adjoint(), T::one_impl(), Par::Seq);
        }
        Ok::<_, Error>(sum)
    })?;
    let operator =
        partial_sums.into_iter().fold(Mat::<T>::zeros(dimension, dimension), |total, sum| total + sum);
    let bands = threads::map(thread_count, left.axis_chunks_iter(Axis(0), BLOCK_COLUMNS), |rows| {
        let (states, mut images) = (to_columns(rows), Mat::<T>::zeros(dimension, rows.nrows()));
        matmul(&mut images, Accum::Replace, &operator, &states, T::one_impl(), Par::Seq);
        Ok::<_, Error>(Vec::from_iter(
            (0..rows.nrows()).map(|j| real_part(states.col(j).adjoint() * images.col(j))),
        ))
    })?;
    Ok(bands.concat().into())
}
