//! Processing a large batch in chunks of rows, so that working memory does not grow with the row count.

use std::ops::Range;

use ndarray::{Array2, Axis};

use crate::support::interrupt;
use crate::support::memory_limit::{self, Bytes};
use crate::{Batch, Gradients, Result, Values};

/// The target working memory of one chunk.
pub const CHUNK_BYTES: usize = 16 << 20;

/// Splits `0..rows` into chunks of about [`CHUNK_BYTES`]. There is always at least one.
pub fn split_rows(row_count: usize, bytes_per_row: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    split_by_size(row_count, CHUNK_BYTES / bytes_per_row.max(1))
}

/// Splits `0..rows` into chunks of about `size` rows. There is always at least one.
pub fn split_by_size(row_count: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    // A multiple of the tile size at every vector width.
    let size = if size > 16 { size / 16 * 16 } else { size.max(1) };
    (0..row_count.max(1)).step_by(size).map(move |start| start..row_count.min(start + size))
}

/// Appends the rows of `chunk` to `merged`.
fn append_rows<T: Clone>(merged: &mut Array2<T>, chunk: &Array2<T>) {
    merged.append(Axis(0), chunk.view()).expect("all chunks have the same width");
}

/// Calls `run` on each chunk, and concatenates the values.
pub fn collect_values(
    batch: &Batch<'_>,
    bytes_per_row: usize,
    run: impl Fn(&Batch<'_>) -> Result<Values>,
) -> Result<Values> {
    let mut chunks = split_rows(batch.rows(), bytes_per_row)
        .map(|rows| interrupt::check().and_then(|()| run(&batch.slice(rows))));
    let mut merged = chunks.next().expect("there is always a chunk")?;
    match &mut merged {
        Values::Real(merged) => reserve(merged, batch.rows())?,
        Values::Complex32(merged) => reserve(merged, batch.rows())?,
        Values::Complex64(merged) => reserve(merged, batch.rows())?,
    }
    for chunk in chunks {
        match (&mut merged, &chunk?) {
            (Values::Real(merged), Values::Real(more)) => append_rows(merged, more),
            (Values::Complex32(merged), Values::Complex32(more)) => append_rows(merged, more),
            (Values::Complex64(merged), Values::Complex64(more)) => append_rows(merged, more),
            _ => unreachable!("all chunks have the same readout"),
        }
    }
    Ok(merged)
}

/// Calls `pull` on each chunk and its row range, and merges the gradients.
pub fn collect_gradients(
    batch: &Batch<'_>,
    bytes_per_row: usize,
    mut pull: impl FnMut(&Batch<'_>, Range<usize>) -> Result<Gradients>,
) -> Result<Gradients> {
    let chunks = split_rows(batch.rows(), bytes_per_row);
    merge_gradients(
        batch.rows(),
        chunks.map(|rows| interrupt::check().and_then(|()| pull(&batch.slice(rows.clone()), rows))),
    )
}

/// Merges the gradients of consecutive `chunks` into those of a batch with this many `row_count`.
pub fn merge_gradients(
    row_count: usize,
    mut chunks: impl Iterator<Item = Result<Gradients>>,
) -> Result<Gradients> {
    let mut merged = chunks.next().expect("there is always a chunk")?;
    reserve(&mut merged.inputs, row_count)?;
    merged.states.iter_mut().try_for_each(|states| reserve(states, row_count))?;
    for chunk in chunks {
        let chunk = chunk?;
        append_rows(&mut merged.inputs, &chunk.inputs);
        merged.weights.iter_mut().zip(&chunk.weights).for_each(|(sum, term)| *sum += term);
        merged.states.iter_mut().zip(&chunk.states).for_each(|(merged, more)| append_rows(merged, more));
    }
    Ok(merged)
}

/// Allocates a zeroed result of this shape, or fails if it would not fit in memory.
pub fn zeros<T: Clone + Default>(row_count: usize, width: usize) -> Result<Array2<T>> {
    require_result_memory::<T>(row_count, width)?;
    Ok(Array2::from_elem((row_count, width), T::default()))
}

/// Reserves capacity for `row_count` rows in `merged`, or fails if they would not fit in memory.
fn reserve<T>(merged: &mut Array2<T>, row_count: usize) -> Result<()> {
    if row_count > merged.nrows() {
        require_result_memory::<T>(row_count, merged.ncols())?;
        merged.reserve_rows(row_count - merged.nrows()).expect("what fits in memory has a valid shape");
    }
    Ok(())
}

fn require_result_memory<T>(row_count: usize, width: usize) -> Result<()> {
    let row = size_of::<T>() as f64 * width as f64;
    memory_limit::require(Bytes(row * row_count as f64), |available| {
        let hint = format!("at most {} rows at a time would fit", (available.0 / row) as usize);
        (format!("a result of {row_count} rows with {width} values each"), hint)
    })
}
