//! Matrices of inner products.

use bytemuck::{Pod, Zeroable};
use ketlearn_sim::backend::accelerator::Vectors;
use ketlearn_sim::support::interrupt;
use ketlearn_sim::{Error, Result};
use ndarray::{Array2, s};

use crate::device::{Grid, Kernel};
use crate::{Gpu, real_bytes};

/// The dimension of a block's tile of products, and the number of entries of each vector that it loads at a time.
const TILE: usize = 64;
const DEPTH: usize = 16;

/// The maximum number of vectors per operand in one launch. Interrupts are checked between launches.
const MAX_LAUNCH_VECTORS: usize = 8192;

/// Mirrors `Products` in `gram.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    left: u64,
    right: u64,
    out: u64,
    rows: u64,
    columns: u64,
    length: u64,
    complex: u64,
}

#[allow(unsafe_code, reason = "it launches a kernel")]
pub fn compute_products(gpu: &Gpu, left: Vectors<'_>, right: Vectors<'_>) -> Result<Array2<f64>> {
    let Vectors { length, complex, dtype, .. } = left;
    if length == 0 || (right.length, right.complex, right.dtype) != (length, complex, dtype) {
        let describe = |vectors: Vectors<'_>| {
            format!("length={}, complex={}, dtype={:?}", vectors.length, vectors.complex, vectors.dtype)
        };
        let actual = format!("left ({}) and right ({})", describe(left), describe(right));
        return Err(Error::invalid(
            "the vectors of a product",
            "of the same type and positive length",
            actual,
        ));
    }
    let (stream, vector) = (gpu.device.stream(0)?, (length * real_bytes(dtype)) << usize::from(complex));
    let chunk_len =
        (gpu.chunk_bytes() / 3 / vector).min((gpu.chunk_bytes() / 24).isqrt()).clamp(1, MAX_LAUNCH_VECTORS);
    let mut matrix = Array2::zeros((left.bytes.len() / vector, right.bytes.len() / vector));
    for (first_row, left) in (0..).step_by(chunk_len).zip(left.bytes.chunks(chunk_len * vector)) {
        let (row_count, left) = (left.len() / vector, stream.upload(left)?);
        for (first_column, right) in (0..).step_by(chunk_len).zip(right.bytes.chunks(chunk_len * vector)) {
            interrupt::check()?;
            let (column_count, right) = (right.len() / vector, stream.upload(right)?);
            let (out, mut part) = (
                stream.allocate(8 * row_count * column_count)?,
                Array2::<f64>::zeros((row_count, column_count)),
            );
            let arguments = Arguments {
                left: left.address(),
                right: right.address(),
                out: out.address(),
                rows: row_count as u64,
                columns: column_count as u64,
                length: length as u64,
                complex: complex.into(),
            };
            let shared_bytes = 2 * DEPTH * (TILE + 1) * 2 * real_bytes(dtype);
            let grid = Grid {
                blocks: row_count.div_ceil(TILE) * column_count.div_ceil(TILE),
                threads: 256,
                shared_bytes,
            };
            // SAFETY: the three buffers have the sizes that the arguments state.
            unsafe { stream.launch(Kernel::Products, dtype, grid, arguments) }?;
            stream.download(&out, part.as_slice_mut().expect("it is row-major"))?;
            matrix
                .slice_mut(s![first_row..first_row + row_count, first_column..first_column + column_count])
                .assign(&part);
        }
    }
    Ok(matrix)
}
