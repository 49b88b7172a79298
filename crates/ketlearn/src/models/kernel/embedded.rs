//! The circuit outputs of a set of rows, and the kernel between two such sets.

use std::ops::Range;
use std::sync::Arc;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};

use super::inversion::InversionTest;
use super::product::Rows;
use crate::memory_limit::{self, Bytes};
use crate::simd::{exp, run_vectorized};
use crate::threads;
use crate::{Device, Result, interrupt, random};

/// The minimum and maximum number of rows in one thread's band.
const BAND_ROWS: (usize, usize) = (32, 256);

/// The maximum number of rows in a band on a device that schedules its own batches.
const DEVICE_BAND_ROWS: usize = 4096;

/// The maximum number of entries of a temporary band.
const BAND_ENTRIES: usize = 1 << 22;

/// The kernel as a function of two rows' vectors.
#[derive(Clone, Copy)]
pub enum Form {
    /// The squared modulus of their inner product.
    Overlap,
    /// Their inner product.
    Trace,
    /// `exp(-gamma d²)` of their distance `d`.
    Gaussian(f64),
}

#[derive(Clone)]
struct EntrySampling {
    count: u64,
    seed: u64,
    keys: Vec<u64>,
}

#[derive(Clone)]
pub struct Embedded {
    rows: Rows,
    form: Form,
    /// For a Gaussian kernel, each vector's squared norm.
    squares: Vec<f64>,
    /// The same rows in additional registers, whose kernels multiply this one.
    factors: Vec<Self>,
    shots: Option<EntrySampling>,
    /// On a device that returns no states, the test that estimates each entry. `rows` are then its inputs.
    test: Option<Arc<InversionTest>>,
    /// The device that computes the inner products, if it has that capability.
    device: Device,
    pub threads: usize,
}

impl Embedded {
    pub fn new(rows: Rows, form: Form, thread_count: usize) -> Self {
        let squares = match (&rows, form) {
            (Rows::Real64(rows), Form::Gaussian(_)) => rows.outer_iter().map(|row| row.dot(&row)).collect(),
            _ => Vec::new(),
        };
        Self {
            rows,
            form,
            squares,
            factors: Vec::new(),
            shots: None,
            test: None,
            device: Device::default(),
            threads: thread_count,
        }
    }

    /// Combines `factors`, of which there is at least one, into rows whose kernel is the product of theirs.
    pub fn multiply(mut factors: Vec<Self>) -> Self {
        let first = factors.remove(0);
        if let Form::Gaussian(_) = first.form {
            let vectors = Vec::from_iter(
                [&first].into_iter().chain(&factors).filter_map(|embedded| embedded.rows.as_real()),
            );
            let joined = ndarray::concatenate(Axis(1), &vectors).expect("each factor has the same rows");
            let rows = Rows::Real64(joined.as_standard_layout().into_owned());
            return Self::new(rows, first.form, first.threads).with_device(&first.device);
        }
        Self { factors, ..first }
    }

    /// Sets the device for the inner products.
    pub fn with_device(self, device: &Device) -> Self {
        Self { device: device.clone(), ..self }
    }

    /// Returns the number of concurrent bands, and their minimum and maximum row counts.
    fn get_band_limits(&self, max_rows: usize) -> (usize, (usize, usize)) {
        match self.device.capabilities().schedules_batches {
            true => (1, ((16 * max_rows).min(DEVICE_BAND_ROWS), DEVICE_BAND_ROWS)),
            false => (self.threads, (BAND_ROWS.0, max_rows.min(BAND_ROWS.1))),
        }
    }

    /// Estimates each entry from `count` shots, whose random stream depends on the unordered pair of row `keys`.
    pub fn with_shots(self, count: u64, seed: u64, keys: Vec<u64>) -> Self {
        Self { shots: Some(EntrySampling { count, seed, keys }), ..self }
    }

    /// Estimates each entry with `test`.
    pub fn with_test(self, test: Arc<InversionTest>) -> Self {
        Self { test: Some(test), ..self }
    }

    /// If there is a test, runs it for the kernel with `other`, or for the upper triangle of these rows' own kernel.
    fn run_test(&self, other: Option<&Self>) -> Option<Result<Array2<f64>>> {
        let (test, Rows::Real64(rows)) = (self.test.as_ref()?, &self.rows) else { return None };
        Some(match other.map(|other| &other.rows) {
            Some(Rows::Real64(columns)) => test.matrix(rows.view(), Some(columns.view())),
            _ => test.matrix(rows.view(), None),
        })
    }

    /// Fails unless a matrix of this shape fits in memory.
    pub fn require_memory(row_count: usize, column_count: usize) -> Result<()> {
        Ok(memory_limit::require(Bytes(8.0 * row_count as f64 * column_count as f64), |available| {
            let hint = format!("{:.0} by {0:.0} would fit", (available.0 / 8.0).sqrt().floor());
            (format!("a kernel matrix of {row_count} by {column_count} rows"), hint)
        })?)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn count_bytes(&self) -> usize {
        self.rows.count_bytes() + self.factors.iter().map(Self::count_bytes).sum::<usize>()
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        fn select_values<T: Copy>(values: &[T], indices: &[usize]) -> Vec<T> {
            indices.iter().filter_map(|&index| values.get(index).copied()).collect()
        }
        let shots = self
            .shots
            .as_ref()
            .map(|shots| EntrySampling { keys: select_values(&shots.keys, indices), ..*shots });
        let (rows, test) = (self.rows.select(indices), self.test.clone());
        Self {
            rows,
            squares: select_values(&self.squares, indices),
            factors: self.factors.iter().map(|factor| factor.select(indices)).collect(),
            shots,
            test,
            device: self.device.clone(),
            ..*self
        }
    }

    /// Writes the kernel of `rows` with the `columns` of `other`. `vectors` are those of both, in a common type.
    fn block(
        &self,
        rows: Range<usize>,
        other: &Self,
        columns: Range<usize>,
        vectors: [&Rows; 2],
        mut out: ArrayViewMut2<'_, f64>,
    ) -> Result<()> {
        if self.device.capabilities().computes_inner_products {
            let [left, right] = [vectors[0].vectors(rows.clone()), vectors[1].vectors(columns.clone())];
            out.assign(&self.device.compute_inner_products(left, right)?);
        } else {
            vectors[0].products(rows.clone(), vectors[1], columns.clone(), out.view_mut());
        }
        let mut product = None::<Array2<f64>>;
        for (left, right) in self.factors.iter().zip(&other.factors) {
            let (mut factor, vectors) = (
                Array2::zeros(out.dim()),
                [left.rows.promote_to(&right.rows), right.rows.promote_to(&left.rows)],
            );
            left.block(rows.clone(), right, columns.clone(), [&vectors[0], &vectors[1]], factor.view_mut())?;
            product = Some(if let Some(product) = product { product * factor } else { factor });
        }
        for (index, (row, mut out)) in rows.zip(out.outer_iter_mut()).enumerate() {
            match self.form {
                Form::Overlap if vectors[0].is_complex() => out.mapv_inplace(|overlap| overlap.min(1.0)),
                Form::Overlap => out.mapv_inplace(|product| (product * product).min(1.0)),
                Form::Trace => {}
                Form::Gaussian(gamma) => run_vectorized(
                    #[inline(always)]
                    || {
                        let (row_square, out) =
                            (self.squares[row], out.as_slice_mut().expect("bands are row-major"));
                        for (entry, square) in out.iter_mut().zip(&other.squares[columns.clone()]) {
                            *entry = exp(-gamma * (row_square + square - 2.0 * *entry).max(0.0));
                        }
                    },
                ),
            }
            product.iter().for_each(|product| out *= &product.row(index));
            let (Some(EntrySampling { count, seed, keys }), Some(other_sampling)) =
                (&self.shots, &other.shots)
            else {
                continue;
            };
            for (entry, &key) in out.iter_mut().zip(&other_sampling.keys[columns.clone()]) {
                let mut stream =
                    random::stream(*seed, "kernel entry", key.min(keys[row]), key.max(keys[row]));
                let mut frequency = |p| random::binomial(&mut stream, *count, p) as f64 / *count as f64;
                *entry = match self.form {
                    Form::Trace => 2.0 * frequency((1.0 + *entry) / 2.0) - 1.0,
                    _ if key == keys[row] => 1.0,
                    _ => frequency(*entry),
                };
            }
        }
        Ok(())
    }

    /// Computes the kernel of each of these rows with each row of `other`.
    pub fn compute_cross(&self, other: &Self) -> Result<Array2<f64>> {
        if let Some(matrix) = self.run_test(Some(other)) {
            return matrix;
        }
        let (left, right) = (self.rows.promote_to(&other.rows), other.rows.promote_to(&self.rows));
        let mut matrix = Array2::zeros((self.len(), other.len()));
        for_each_band(self.get_band_limits(BAND_ROWS.1), &mut matrix, |rows, band| {
            self.block(rows, other, 0..other.len(), [&left, &right], band)
        })?;
        Ok(matrix)
    }

    /// Computes `width` outputs for each row. `reduce` computes them from one band of the kernel with `other`.
    pub fn reduce(
        &self,
        other: &Self,
        width: usize,
        reduce: impl Fn(ArrayView2<'_, f64>, ArrayViewMut2<'_, f64>) + Sync,
    ) -> Result<Array2<f64>> {
        let (left, right) = (self.rows.promote_to(&other.rows), other.rows.promote_to(&self.rows));
        let mut result = Array2::zeros((self.len(), width));
        if let Some(matrix) = self.run_test(Some(other)) {
            reduce(matrix?.view(), result.view_mut());
            return Ok(result);
        }
        for_each_band(self.get_band_limits(BAND_ENTRIES / other.len().max(1)), &mut result, |rows, out| {
            let mut band = Array2::zeros((rows.len(), other.len()));
            self.block(rows, other, 0..other.len(), [&left, &right], band.view_mut())?;
            reduce(band.view(), out);
            Ok(())
        })?;
        Ok(result)
    }

    /// Multiplies the kernel with `other` by `vector`, without storing the matrix.
    pub fn multiply_vector(&self, other: &Self, vector: &Array1<f64>) -> Result<Array1<f64>> {
        // Through the operator sum_j v_j |psi_j><psi_j|, the cost is linear in the numbers of rows.
        let is_exact = self.shots.is_none() && self.test.is_none() && self.factors.is_empty();
        let is_cheaper = (self.len() + other.len()) * self.rows.dimension() < self.len() * other.len();
        if matches!(self.form, Form::Overlap)
            && is_exact
            && is_cheaper
            && !self.device.capabilities().computes_inner_products
        {
            let (left, right) = (self.rows.promote_to(&other.rows), other.rows.promote_to(&self.rows));
            return left.sum_fidelities(&right, vector.view(), self.threads);
        }
        Ok(self
            .reduce(other, 1, |band, mut out| out.column_mut(0).assign(&band.dot(vector)))?
            .remove_axis(Axis(1)))
    }

    /// Computes the symmetric kernel matrix from its upper triangle. Sampled entries are not corrected.
    pub fn compute_symmetric(&self) -> Result<Array2<f64>> {
        let count = self.len();
        Self::require_memory(count, count)?;
        if let Some(mut matrix) = self.run_test(None).transpose()? {
            return copy_upper_triangle(&mut matrix).map(|()| matrix);
        }
        let mut matrix = Array2::zeros((count, count));
        for_each_band(self.get_band_limits(BAND_ROWS.1), &mut matrix, |rows, band| {
            let first = rows.start;
            self.block(rows, self, first..count, [&self.rows; 2], band.slice_move(s![.., first..]))
        })?;
        copy_upper_triangle(&mut matrix)?;
        if !matches!(self.form, Form::Trace) {
            matrix.diag_mut().fill(1.0);
        }
        Ok(matrix)
    }

    /// Like [`compute_symmetric`](Self::compute_symmetric), with a sampled matrix projected onto the positive semi-definite cone.
    pub fn gram(&self) -> Result<Array2<f64>> {
        let matrix = self.compute_symmetric()?;
        if self.shots.is_some() || self.test.is_some() {
            project_positive_semidefinite(matrix, self.threads)
        } else {
            Ok(matrix)
        }
    }
}

/// Calls `work` with the row range and the entries of each band of `out`.
fn for_each_band(
    (threads, (min_rows, max_rows)): (usize, (usize, usize)),
    out: &mut Array2<f64>,
    work: impl Fn(Range<usize>, ArrayViewMut2<'_, f64>) -> Result<()> + Sync,
) -> Result<()> {
    let height = (out.nrows() / 8).min(max_rows).max(min_rows.max(1)).next_multiple_of(8);
    let bands = out.axis_chunks_iter_mut(Axis(0), height).enumerate();
    let run = |(index, band): (usize, ArrayViewMut2<'_, f64>)| {
        work(index * height..index * height + band.nrows(), band)
    };
    threads::map(threads, bands, run).map(drop)
}

/// Projects a symmetric, row-major matrix onto the nearest positive semi-definite matrix.
pub fn project_positive_semidefinite(mut matrix: Array2<f64>, thread_count: usize) -> Result<Array2<f64>> {
    if !matrix.is_empty() {
        let (values, vectors) = diagonalize(matrix.view())?;
        let negative = values.iter().take_while(|&&value| value < 0.0).count();
        let negative_part =
            &vectors.slice(s![.., ..negative]) * &values.slice(s![..negative]).mapv(|value| (-value).sqrt());
        for_each_band((thread_count, BAND_ROWS), &mut matrix, |rows, mut band| {
            general_mat_mul(1.0, &negative_part.slice(s![rows, ..]), &negative_part.t(), 1.0, &mut band);
            Ok(())
        })?;
        copy_upper_triangle(&mut matrix)?;
    }
    Ok(matrix)
}

/// Copies the upper triangle of a square matrix to the lower.
fn copy_upper_triangle(matrix: &mut Array2<f64>) -> Result<()> {
    const TILE: usize = 64;
    let dimension = matrix.nrows();
    let entries = matrix.as_slice_mut().expect("the matrix is row-major");
    for top in (0..dimension).step_by(TILE) {
        interrupt::check()?;
        for left in (0..=top).step_by(TILE) {
            for row in top..dimension.min(top + TILE) {
                (left..row.min(left + TILE))
                    .for_each(|column| entries[row * dimension + column] = entries[column * dimension + row]);
            }
        }
    }
    Ok(())
}

/// Diagonalizes a kernel matrix, or fails if its work space would not fit in memory.
pub fn diagonalize(matrix: ArrayView2<'_, f64>) -> Result<(Array1<f64>, Array2<f64>)> {
    Embedded::require_memory(5 * matrix.nrows(), matrix.nrows())?;
    Ok(crate::math::eigh(&matrix)?)
}
