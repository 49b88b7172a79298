//! Preprocessed rows as one real matrix: a row's features, followed by the real and imaginary part of each amplitude
//! of its state, if it has one. Batching and shot seeds then need no special case for states.
//!
//! Rows are short, so loops use slices: the per-row overhead of `ndarray` would dominate.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis};

use crate::memory_limit::{self, Bytes};
use crate::{Complex64, Result, Table};

/// Appends the states of `table` to its `features`. The result is row-major.
pub(super) fn append_states(features: Array2<f64>, table: &Table) -> Result<Array2<f64>> {
    let Some(states) = table.states() else {
        return Ok(if features.is_standard_layout() {
            features
        } else {
            features.as_standard_layout().into_owned()
        });
    };
    let mut rows = allocate_zeros(table.rows(), features.ncols() + 2 * states.ncols())?;
    for ((mut row, features), state) in rows.outer_iter_mut().zip(features.rows()).zip(states.rows()) {
        let values = features.iter().copied().chain(state.iter().flat_map(|z| [z.re, z.im]));
        row.iter_mut().zip(values).for_each(|(entry, value)| *entry = value);
    }
    Ok(rows)
}

/// Splits rows into their first `features` columns and their states.
pub(super) fn split_states(
    rows: ArrayView2<'_, f64>,
    features: usize,
) -> (ArrayView2<'_, f64>, Option<Array2<Complex64>>) {
    let (features, parts) = rows.split_at(Axis(1), features);
    let amplitude = |(row, index)| Complex64::new(parts[[row, 2 * index]], parts[[row, 2 * index + 1]]);
    let states =
        (parts.ncols() > 0).then(|| Array2::from_shape_fn((parts.nrows(), parts.ncols() / 2), amplitude));
    (features, states)
}

/// Copies the given rows of a matrix that [`append_states`] returned.
pub(super) fn gather_rows(rows: ArrayView2<'_, f64>, indices: &[usize]) -> Array2<f64> {
    let (width, entries) = (rows.ncols(), rows.as_slice().expect("joined rows are row-major"));
    let mut gathered = Vec::with_capacity(indices.len() * width);
    indices.iter().for_each(|&row| gathered.extend_from_slice(&entries[row * width..][..width]));
    Array2::from_shape_vec((indices.len(), width), gathered).expect("each row has this width")
}

/// Computes `rows * matrix + bias`. `bias` must not be empty.
pub(super) fn apply_affine(
    rows: ArrayView2<'_, f64>,
    matrix: ArrayView2<'_, f64>,
    bias: &[f64],
) -> Result<Array2<f64>> {
    let mut result = allocate_zeros(rows.nrows(), bias.len())?;
    let entries = result.as_slice_mut().expect("a new array is row-major");
    entries.chunks_exact_mut(bias.len()).for_each(|row| row.copy_from_slice(bias));
    general_mat_mul(1.0, &rows, &matrix, 1.0, &mut result);
    Ok(result)
}

/// Sums each column. There must be at least one.
pub(super) fn sum_columns(rows: &Array2<f64>) -> Vec<f64> {
    let (mut sums, entries) = (vec![0.0; rows.ncols()], rows.as_standard_layout());
    for row in entries.as_slice().expect("the layout is standard").chunks_exact(rows.ncols()) {
        sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += entry);
    }
    sums
}

/// Allocates a zero matrix, or fails if it would not fit in memory.
pub(super) fn allocate_zeros(row_count: usize, width: usize) -> Result<Array2<f64>> {
    memory_limit::require(Bytes(8.0 * row_count as f64 * width as f64), |_| {
        (format!("a result of {row_count} rows and {width} columns"), "pass fewer rows at a time".into())
    })?;
    Ok(Array2::zeros((row_count, width)))
}
