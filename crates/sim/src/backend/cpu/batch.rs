//! Running a batch, which is split into tasks, then chunks, then tiles.
//!
//! A *tile* is the rows in the lanes of one state. A *chunk* is the tiles whose angles are computed together. A *task*
//! is the chunks that one thread processes as a unit, with its own gradient sums.

use std::ops::Range;

use ndarray::{Array2, ArrayViewMut2, s};
use num_complex::{Complex, Complex64};

use super::amplitude_access::AmplitudeAccessor;
use super::buffer::{Buffer, PAGE, align_staggered};
use super::coefficients::PerCall;
use super::kernels::transfer;
use super::measure;
use super::scheduling::Schedule;
use super::tile::Tile;
use super::vector::{Real, Vector};
use super::worker_group::WorkerGroup;
use crate::plan::measure::Measure;
use crate::plan::{Plan, Stage};
use crate::support::memory_limit::zeroed;
use crate::support::{interrupt, threads};
use crate::{Batch, Cotangent, Error, Gradients, Result, Values};

/// One call of a plan.
pub struct Call<'a, V: Vector> {
    pub simd: V::Isa,
    pub plan: &'a Plan,
    pub batch: &'a Batch<'a>,
    pub schedule: Schedule,
    pub per_call: &'a PerCall<V>,
}

/// Splits `range` into consecutive subranges of `size`.
fn split_range(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Send {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// Splits `slice` into consecutive chunks of `size`, followed by infinitely many empty slices.
fn split_padded<T: Send>(slice: &mut [T], size: usize) -> impl Iterator<Item = &mut [T]> + Send {
    slice.chunks_mut(size.max(1)).chain(std::iter::repeat_with(Default::default))
}

fn view_rows<T>(data: &mut [T], rows: Range<usize>, first: usize, width: usize) -> ArrayViewMut2<'_, T> {
    let data = &mut data[(rows.start - first) * width..(rows.end - first) * width];
    ArrayViewMut2::from_shape((rows.len(), width), data).expect("the length is rows times width")
}

fn to_array<T>(data: Vec<T>, row_count: usize, width: usize) -> Array2<T> {
    Array2::from_shape_vec((row_count, width), data).expect("the length is rows times width")
}

impl<V: Vector> Call<'_, V> {
    /// Computes the readout, which has `width` values per row, and the final states if the schedule saves them.
    pub fn forward<const COMPLEX: bool>(&self, width: usize) -> Result<(Values, Option<Buffer<V>>)> {
        let Self { simd, plan, batch, schedule, per_call: call } = *self;
        let (rows, reads_state) = (batch.rows(), matches!(plan.measure, Measure::State));
        let mut real = zeroed::<f64>(if reads_state { 0 } else { rows * width });
        let mut complex =
            zeroed::<Complex<V::Element>>(if reads_state && !schedule.in_place { rows * width } else { 0 });
        let saved_tiles =
            if schedule.save_states || schedule.in_place { rows.div_ceil(schedule.tile) } else { 0 };
        let mut saved_states = Buffer::new(simd, saved_tiles * plan.vectors());

        let outputs = split_padded(&mut real, schedule.task * width)
            .zip(split_padded(&mut complex, schedule.task * width));
        let tasks = split_range(0..rows, schedule.task)
            .zip(outputs)
            .zip(split_padded(&mut saved_states, schedule.task / schedule.tile * plan.vectors()));
        let worker = || {
            let tile = Tile::<V, COMPLEX>::new(simd, plan, call, schedule.inner_threads, false);
            (tile, Buffer::new(simd, if saved_tiles == 0 { plan.vectors() } else { 0 }))
        };
        threads::map_with(
            schedule.outer_threads,
            tasks,
            worker,
            |(tile, local_state), ((task, (real, complex)), saved_states)| {
                let mut saved_states = saved_states.chunks_exact_mut(plan.vectors());
                let mut complex = complex.chunks_mut(schedule.tile * width);
                for chunk in split_range(task.clone(), schedule.chunk) {
                    interrupt::check()?;
                    tile.per_row.start_chunk(simd, batch, chunk.clone(), false)?;
                    for rows in split_range(chunk, schedule.tile) {
                        let psi = saved_states.next().unwrap_or(local_state);
                        tile.start_tile(rows.clone())?;
                        tile.initialize_state(psi, batch.states)?;
                        tile.run_windows(&plan.forward, false, [psi])?;
                        if !reads_state {
                            measure::read_values::<V, COMPLEX>(
                                &mut tile.workers,
                                psi,
                                view_rows(real, rows, task.start, width),
                            )?;
                        } else if let Some(out) = complex.next() {
                            AmplitudeAccessor::new(plan).read_states::<V, COMPLEX>(simd, psi, out);
                        } else {
                            let parts = psi
                                .chunks_mut(plan.vectors() / tile.workers.partition(plan.elements()).len());
                            tile.workers.run_tasks(
                                parts,
                                |_, part| transfer::interleave(simd, part),
                                drop,
                            )?;
                        }
                    }
                }
                Ok::<_, Error>(())
            },
        )?;
        if schedule.in_place {
            return Ok((Real::wrap_states(saved_states.into_row()), None));
        }
        let values = if reads_state {
            Real::wrap_states(to_array(complex, rows, width))
        } else {
            Values::Real(to_array(real, rows, width))
        };
        Ok((values, schedule.save_states.then_some(saved_states)))
    }

    /// Computes the gradients. `saved_states` holds the final states, if [`forward`](Self::forward) saved them.
    pub fn backward<const COMPLEX: bool>(
        &self,
        stages: &[Stage],
        cotangent: Cotangent<'_>,
        saved_states: &mut [V],
    ) -> Result<Gradients> {
        let Self { simd, plan, batch, schedule, per_call: call } = *self;
        let ((rows, column_count), dimension) =
            (batch.inputs.dim(), batch.states.map_or(0, |states| states.ncols()));
        let (mut inputs, mut states) =
            (zeroed::<f64>(rows * column_count), zeroed::<Complex64>(rows * dimension));

        let local_vectors = if saved_states.is_empty() { plan.vectors() } else { 0 };
        let outputs = split_padded(&mut inputs, schedule.task * column_count)
            .zip(split_padded(&mut states, schedule.task * dimension));
        let tasks = split_range(0..rows, schedule.task)
            .zip(outputs)
            .zip(split_padded(saved_states, schedule.task / schedule.tile * plan.vectors()));
        let worker = || {
            let tile = Tile::<V, COMPLEX>::new(simd, plan, call, schedule.inner_threads, true);
            (
                tile,
                Buffer::new(simd, local_vectors),
                Buffer::new(simd, plan.vectors() + PAGE / size_of::<V>()),
            )
        };
        let sums = threads::map_with(
            schedule.outer_threads,
            tasks,
            worker,
            |(tile, local_state, lambda), ((task, (inputs, states)), saved_states)| {
                let mut saved_states = saved_states.chunks_exact_mut(plan.vectors());
                let mut shared = call.zero_gradients();
                for chunk in split_range(task.clone(), schedule.chunk) {
                    interrupt::check()?;
                    tile.per_row.start_chunk(simd, batch, chunk.clone(), true)?;
                    for rows in split_range(chunk.clone(), schedule.tile) {
                        let psi = saved_states.next().unwrap_or(local_state);
                        let lambda = align_staggered(lambda, psi);
                        tile.start_tile(rows.clone())?;
                        if local_vectors > 0 {
                            tile.initialize_state(psi, batch.states)?;
                            tile.run_windows(&stages[0].advance, false, [psi])?;
                        }
                        let tile_rows = s![rows.clone(), ..];
                        let seed =
                            |workers: &mut WorkerGroup<'_, V>, psi: &[V], lambda: &mut [V]| match cotangent {
                                Cotangent::Real(all) => measure::seed_cotangent::<V, COMPLEX>(
                                    workers,
                                    psi,
                                    lambda,
                                    all.slice(tile_rows),
                                ),
                                Cotangent::Complex(all) => {
                                    AmplitudeAccessor::new(plan).seed_states::<V, COMPLEX>(
                                        simd,
                                        lambda,
                                        all.slice(tile_rows),
                                    );
                                    Ok(())
                                }
                            };
                        tile.backpropagate(stages, [psi, lambda], schedule.checkpoints, Some(&seed))?;
                        if let Some(all) = batch.states {
                            let gradients = view_rows(states, rows.clone(), task.start, dimension);
                            AmplitudeAccessor::new(plan).store_state_gradients(
                                lambda,
                                all.slice(tile_rows),
                                gradients,
                            );
                        } else {
                            tile.backpropagate_prefix(lambda)?;
                        }
                        tile.per_row.reduce_gradients(simd, &rows, &mut tile.accumulators, &mut shared);
                    }
                    tile.per_row
                        .finish_chunk(&mut shared, view_rows(inputs, chunk, task.start, column_count));
                }
                call.reduce_gradients(simd, plan, &mut tile.accumulators, &mut shared);
                Ok::<_, Error>(shared)
            },
        )?;

        let mut shared = call.zero_gradients();
        sums.iter().for_each(|sum| shared.iter_mut().zip(sum).for_each(|(total, term)| *total += term));
        Ok(Gradients {
            inputs: to_array(inputs, rows, column_count),
            weights: call.pull_back(plan, shared, batch.weights.len()),
            states: batch.states.map(|_| to_array(states, rows, dimension)),
        })
    }
}
