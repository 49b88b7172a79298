//! Running a [`Cut`]: the states of both subcircuits, and the matrix products that combine them.

use std::ops::{Neg, Range};

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::{matmul, triangular};
use faer::traits::ComplexField;
use faer::{Accum, Mat, MatRef, Par};
use ndarray::{Array2, s};
use num_complex::{Complex32, Complex64};

use super::scheduling::{CHECKPOINT_BYTES, LARGE_STATE};
use crate::backend::chunking;
use crate::backend::executor::SavedContext;
use crate::plan::cut::Cut;
use crate::plan::gf2::has_odd_parity;
use crate::support::memory_limit::{self, Bytes};
use crate::support::{interrupt, threads};
use crate::{Batch, Cotangent, Error, Executable, Gradients, Result, Values};

/// The number of amplitudes, over all paths, in one matrix product. They fit in cache.
const BLOCK: usize = 1 << 14;

/// The target working memory of one task.
const TASK_BYTES: usize = 4 << 20;

/// An amplitude in either precision.
pub trait ComplexScalar: ComplexField + Copy + Neg<Output = Self> + Default + Send + Sync + 'static {
    fn from_complex64(value: Complex64) -> Self;
    fn to_complex64(self) -> Complex64;
    fn extract_states(values: Values) -> Array2<Self>;
}

macro_rules! impl_complex_scalar {
    ($($type:ident)*) => {$(
        impl ComplexScalar for $type {
            fn from_complex64(value: Complex64) -> Self {
                Self::new(value.re as _, value.im as _)
            }

            fn to_complex64(self) -> Complex64 {
                Complex64::new(self.re as _, self.im as _)
            }

            fn extract_states(values: Values) -> Array2<Self> {
                let Values::$type(states) = values else { unreachable!("a subcircuit is read as a state") };
                states
            }
        }
    )*};
}

impl_complex_scalar!(Complex32 Complex64);

/// A [`Cut`], with an engine for each subcircuit.
pub struct CutExecutor<T> {
    cut: Cut,
    engines: [Box<dyn Executable>; 2],
    width: usize,
    threads: usize,
    /// The working memory of a row.
    row_bytes: usize,
    _precision: std::marker::PhantomData<T>,
}

/// The result of one subcircuit on the rows of a task.
struct SubcircuitRun<T> {
    states: Array2<T>,
    /// For each row and string, `<A_k|P|A_l>`.
    overlaps: Vec<Vec<Mat<T>>>,
    saved_context: SavedContext,
}

/// The saved context: the row count and weights, which identify the batch, and the runs of each task.
type ForwardContext<T> = (usize, Vec<f64>, Vec<[SubcircuitRun<T>; 2]>);

impl<T: ComplexScalar> CutExecutor<T> {
    /// It fails if one row would not fit in memory.
    pub fn new(
        cut: Cut,
        engines: [Box<dyn Executable>; 2],
        width: usize,
        thread_count: usize,
    ) -> Result<Self> {
        let bytes = |part_index: usize| {
            let (state, strings) =
                (1 << cut.subcircuits[part_index].cone.bits(), cut.subcircuits[part_index].strings.len());
            size_of::<T>() * (3 * state + strings * cut.paths.pow(2)) + size_of::<Complex64>() * state
        };
        let row_bytes = bytes(0) + bytes(1);
        memory_limit::require(Bytes(row_bytes as f64), |_| {
            ("a circuit that is cut in two".into(), "fewer qubits or entangling layers would fit".into())
        })?;
        Ok(Self {
            cut,
            engines,
            width,
            threads: thread_count,
            row_bytes,
            _precision: std::marker::PhantomData,
        })
    }

    /// The bytes per row to report to [`chunking`], so that one chunk fits in the checkpoint budget.
    fn chunking_row_bytes(&self) -> usize {
        self.row_bytes.div_ceil(CHECKPOINT_BYTES / chunking::CHUNK_BYTES)
    }

    /// Returns the thread count, and the rows of each task.
    fn split_tasks(&self, row_count: usize) -> (usize, impl Iterator<Item = Range<usize>> + Send + use<T>) {
        let threads = if self.row_bytes > 8 * LARGE_STATE { 1 } else { self.threads };
        (threads, chunking::split_by_size(row_count, TASK_BYTES / self.row_bytes))
    }

    /// For each block of a row's `state`, calls `work` with its first index, the block, and the corresponding block of
    /// `X^x Z^z state`. Each block has a column for each path.
    fn for_each_block(
        &self,
        state: &[T],
        [x, z]: [u64; 2],
        mut work: impl FnMut(usize, MatRef<'_, T>, MatRef<'_, T>),
    ) -> Result<()> {
        let (paths, length) = (self.cut.paths, state.len() / self.cut.paths);
        let size = (BLOCK / paths).max(paths).min(length);
        let (original, mut transformed) =
            (MatRef::from_column_major_slice(state, length, paths), Mat::zeros(size, paths));
        let (inner_flips, outer_flips) = (x as usize % size, x as usize / size * size);
        let signs = Vec::from_iter((0..size).map(|j| has_odd_parity((j ^ inner_flips) as u64 & z)));
        for first in (0..length).step_by(size) {
            interrupt::check()?;
            let flip = has_odd_parity((first ^ outer_flips) as u64 & z);
            for (path, all) in state.chunks_exact(length).enumerate() {
                let (source, out) = (&all[first ^ outer_flips..][..size], transformed.col_as_slice_mut(path));
                let signed = |sign: bool, value: T| if sign == flip { value } else { -value };
                if inner_flips == 0 {
                    out.iter_mut()
                        .zip(&signs)
                        .zip(source)
                        .for_each(|((out, &sign), &z)| *out = signed(sign, z));
                } else {
                    (0..size).for_each(|j| out[j] = signed(signs[j], source[j ^ inner_flips]));
                }
            }
            work(first, original.subrows(first, size), transformed.as_ref());
        }
        Ok(())
    }

    fn run_subcircuit(
        &self,
        part_index: usize,
        batch: &Batch<'_>,
        save_context: bool,
    ) -> Result<SubcircuitRun<T>> {
        let engine = &self.engines[part_index];
        let (values, saved_context) =
            if save_context { engine.forward(batch)? } else { (engine.run(batch)?, None) };
        let states = T::extract_states(values);
        let overlaps = threads::map(self.threads, states.outer_iter(), |state| {
            let overlap = |&[x, z]: &[u64; 2]| {
                let mut sum = Mat::zeros(self.cut.paths, self.cut.paths);
                let add = |_, block: MatRef<'_, T>, transformed: MatRef<'_, T>| {
                    let (left, one) = (block.adjoint(), T::from_complex64(Complex64::ONE));
                    triangular::matmul(
                        &mut sum,
                        TriangularLower,
                        Accum::Add,
                        left,
                        Rectangular,
                        transformed,
                        Rectangular,
                        one,
                        Par::Seq,
                    )
                };
                self.for_each_block(state.to_slice().expect("rows are contiguous"), [x, z], add)?;
                // The string is self-adjoint up to a sign for each Y.
                for k in 0..self.cut.paths {
                    for l in 0..k {
                        let mirrored = faer::traits::math_utils::conj(&sum[(k, l)]);
                        sum[(l, k)] = if has_odd_parity(x & z) { -mirrored } else { mirrored };
                    }
                }
                Ok(sum)
            };
            self.cut.subcircuits[part_index].strings.iter().map(overlap).collect::<Result<_>>()
        })?;
        Ok(SubcircuitRun { states, overlaps, saved_context })
    }

    fn run_subcircuits(&self, batch: &Batch<'_>, save_context: bool) -> Result<[SubcircuitRun<T>; 2]> {
        Ok([self.run_subcircuit(0, batch, save_context)?, self.run_subcircuit(1, batch, save_context)?])
    }

    /// Computes the values of a chunk and, if `save_context`, the runs of its tasks.
    fn compute_values(
        &self,
        batch: &Batch<'_>,
        save_context: bool,
    ) -> Result<(Values, Vec<[SubcircuitRun<T>; 2]>)> {
        let (mut values, (threads, tasks)) =
            (chunking::zeros::<f64>(batch.rows(), self.width)?, self.split_tasks(batch.rows()));
        let results = threads::map(threads, tasks, |rows| {
            let runs = self.run_subcircuits(&batch.slice(rows.clone()), save_context)?;
            let mut values = Array2::zeros((rows.len(), self.width));
            for (row, mut values) in values.outer_iter_mut().enumerate() {
                for term in &self.cut.terms {
                    let [a, b] =
                        [0, 1].map(|part_index| &runs[part_index].overlaps[row][term.strings[part_index]]);
                    let pairs = (0..a.ncols()).flat_map(|l| a.col_as_slice(l).iter().zip(b.col_as_slice(l)));
                    let sum: Complex64 = pairs.map(|(a, b)| a.to_complex64() * b.to_complex64()).sum();
                    values[term.output] += (term.coefficient * sum).re;
                }
            }
            Ok::<_, Error>((rows, values, save_context.then_some(runs)))
        })?;
        let store_values = |(rows, task_values, runs): (Range<usize>, Array2<f64>, _)| {
            values.slice_mut(s![rows, ..]).assign(&task_values);
            runs
        };
        let runs = results.into_iter().filter_map(store_values).collect();
        Ok((Values::Real(values), runs))
    }

    /// Computes the gradients through one subcircuit. With `W` the other subcircuit's overlaps times the cotangent, the
    /// gradient with respect to `A_k` is `2 sum_l W_kl P A_l`.
    fn pull_back_subcircuit(
        &self,
        part_index: usize,
        runs: &mut [SubcircuitRun<T>; 2],
        batch: &Batch<'_>,
        cotangent: ndarray::ArrayView2<'_, f64>,
    ) -> Result<Gradients> {
        let (saved_context, paths) = (runs[part_index].saved_context.take(), self.cut.paths);
        let (run, other) = (&runs[part_index], &runs[1 - part_index]);
        let mut state_gradients = Array2::<Complex64>::zeros(run.states.dim());
        // Factored out to avoid overflow in float32.
        let scale = cotangent.fold(f64::MIN_POSITIVE, |max, x| x.abs().max(max));
        threads::map(self.threads, state_gradients.outer_iter_mut().enumerate(), |(row, out)| {
            let (state, out) = (run.states.row(row), out.into_slice().expect("rows are contiguous"));
            let strings = &self.cut.subcircuits[part_index].strings;
            let (mut weights, mut product) = (vec![Mat::<T>::zeros(paths, paths); strings.len()], Mat::new());
            for term in &self.cut.terms {
                let factor = T::from_complex64(term.coefficient * (cotangent[[row, term.output]] / scale));
                weights[term.strings[part_index]] +=
                    faer::Scale(factor) * &other.overlaps[row][term.strings[1 - part_index]];
            }
            strings.iter().zip(&weights).try_for_each(|(&string, weights)| {
                self.for_each_block(
                    state.to_slice().expect("rows are contiguous"),
                    string,
                    |first, _, transformed| {
                        product.resize_with(transformed.nrows(), paths, |_, _| T::default());
                        matmul(
                            &mut product,
                            Accum::Replace,
                            transformed,
                            weights.transpose(),
                            T::from_complex64(2.0.into()),
                            Par::Seq,
                        );
                        for (path, out) in out.chunks_exact_mut(state.len() / paths).enumerate() {
                            let terms = product.col_as_slice(path);
                            out[first..]
                                .iter_mut()
                                .zip(terms)
                                .for_each(|(sum, term)| *sum += term.to_complex64() * scale);
                        }
                    },
                )
            })
        })?;
        self.engines[part_index].backward(batch, Cotangent::Complex(state_gradients.view()), saved_context)
    }
}

impl<T: ComplexScalar> Executable for CutExecutor<T> {
    fn run(&self, batch: &Batch<'_>) -> Result<Values> {
        chunking::collect_values(batch, self.chunking_row_bytes(), |chunk| {
            Ok(self.compute_values(chunk, false)?.0)
        })
    }

    fn forward(&self, batch: &Batch<'_>) -> Result<(Values, SavedContext)> {
        if chunking::split_rows(batch.rows(), self.chunking_row_bytes()).len() > 1 {
            return Ok((self.run(batch)?, None));
        }
        let (values, runs) = self.compute_values(batch, true)?;
        Ok((values, Some(Box::<ForwardContext<T>>::new((batch.rows(), batch.weights.into(), runs)))))
    }

    fn backward(
        &self,
        batch: &Batch<'_>,
        cotangent: Cotangent<'_>,
        saved_context: SavedContext,
    ) -> Result<Gradients> {
        let (cotangent, saved) = (
            cotangent.real()?,
            saved_context.and_then(|saved_context| saved_context.downcast::<ForwardContext<T>>().ok()),
        );
        let saved = saved.filter(|saved| saved.0 == batch.rows() && saved.1 == batch.weights);
        let mut saved = saved.into_iter().flat_map(|saved| saved.2);
        chunking::collect_gradients(batch, self.chunking_row_bytes(), |chunk, rows| {
            let (cotangent, (threads, tasks)) =
                (cotangent.slice(s![rows, ..]), self.split_tasks(chunk.rows()));
            let parts = threads::map(threads, tasks.map(|rows| (rows, saved.next())), |(rows, runs)| {
                let (task, cotangent) = (chunk.slice(rows.clone()), cotangent.slice(s![rows, ..]));
                let mut runs = runs.map_or_else(|| self.run_subcircuits(&task, true), Ok)?;
                let mut gradients = self.pull_back_subcircuit(0, &mut runs, &task, cotangent)?;
                gradients += &self.pull_back_subcircuit(1, &mut runs, &task, cotangent)?;
                Ok::<_, Error>(gradients)
            })?;
            chunking::merge_gradients(chunk.rows(), parts.into_iter().map(Ok))
        })
    }
}
