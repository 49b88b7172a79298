//! Complex matrix multiplication by faer, which is much faster at it than ndarray.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use crate::{Complex64, Matrix};

pub fn product(a: &Matrix, b: &Matrix) -> Matrix {
    // A row-major matrix is its column-major transpose, so the factors are multiplied in reverse order.
    let (mut out, factors) = (Matrix::zeros((a.nrows(), b.ncols())), [b, a].map(|m| m.as_standard_layout()));
    let [left, right] = factors.each_ref().map(|m| {
        MatRef::from_column_major_slice(m.as_slice().expect("the layout is standard"), m.ncols(), m.nrows())
    });
    let target =
        MatMut::from_column_major_slice_mut(out.as_slice_mut().expect("it is new"), b.ncols(), a.nrows());
    matmul(target, Accum::Replace, left, right, Complex64::ONE, Par::Seq);
    out
}
