//! The coefficients of the steps, computed once per call or once per tile of rows.

use crate::math::simd::Float;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd_macros::simd;
use ndarray::{ArrayViewMut2, s};
use num_complex::Complex;

use super::kernels::{matrix, phase};
use super::trig::Trig;
use super::vector::{Amplitude, Vector};
use crate::circuit::expr::RowValues;
use crate::circuit::matrix_function::{Evaluation, assemble_matrix};
use crate::math::simd::compute_half_angles;
use crate::plan::{DenseOperator, Plan};
use crate::{Batch, Result};

/// The coefficients of a plan's steps, for one tile.
#[derive(Clone)]
pub struct Coefficients<V: Vector> {
    /// For each slot.
    pub trig: Vec<Trig<V>>,
    /// One period of each of the plan's tables.
    pub tables: Arc<[Vec<Complex<V::Element>>]>,
    /// The matrix of each of the plan's dense operators.
    pub matrices: Vec<Vec<Amplitude<V>>>,
}

/// The coefficients that depend only on the weights.
pub struct PerCall<V: Vector> {
    /// The shared values of the plan's tape.
    values: Vec<f64>,
    /// For each dense operator that does not depend on the row.
    evaluations: Vec<Option<Evaluation>>,
    coefficients: Coefficients<V>,
}

impl<V: Vector> PerCall<V> {
    #[simd]
    pub fn new(simd: V::Isa, plan: &Plan, weights: &[f64]) -> Result<Self> {
        let values = plan.angles.tape.evaluate_shared(weights);
        let angles = plan.angles.shared_angles(&values)?;
        let [mut cosines, mut sines] = [(); 2].map(|()| vec![Float::from_f64(1.0); plan.angles.len()]);
        compute_half_angles(simd, &angles, &mut cosines, &mut sines);
        let mut trig = Vec::with_capacity(cosines.len());
        for (cos, sin) in cosines.into_iter().zip(sines) {
            trig.push(Trig::new(V::splat(simd, cos), V::splat(simd, sin)));
        }

        let zeros = |len: usize| vec![Amplitude::<V>::real(simd, 0.0); len];
        let mut table = zeros(plan.tables.iter().map(|phases| phases.walsh.period).max().unwrap_or(0));
        let tables = plan.tables.iter().map(|phases| {
            phase::tabulate_phases(simd, phases, &trig, (0, 0), &mut table);
            table[..phases.walsh.period].iter().map(|entry| Complex::new(entry.re[0], entry.im[0])).collect()
        });
        let tables = tables.collect();

        let (mut evaluations, mut matrices) = (Vec::new(), Vec::new());
        for DenseOperator { function, slots, per_row, .. } in &plan.dense_operators {
            let mut entries = zeros(function.dimension().pow(2));
            let evaluation =
                (!per_row).then(|| function.evaluate(slots.iter().map(|&slot| angles[slot]))).transpose()?;
            if let Some(evaluation) = &evaluation {
                matrix::set_lanes(&mut entries, 0..V::LEN, &evaluation.matrix);
            }
            evaluations.push(evaluation);
            matrices.push(entries);
        }
        Ok(Self { values, evaluations, coefficients: Coefficients { trig, tables, matrices } })
    }

    /// Zeros for the gradients of the tape's shared values.
    pub fn zero_gradients(&self) -> Vec<f64> {
        vec![0.0; self.values.len()]
    }

    /// Reduces the `accumulators` that [`PerRow::reduce_gradients`] left into the gradients of the tape's shared
    /// values.
    #[simd]
    pub fn reduce_gradients(&self, simd: V::Isa, plan: &Plan, accumulators: &mut [V], gradients: &mut [f64]) {
        let (slot_sums, table_sums) = accumulators.split_at_mut(plan.angles.len());
        let table_sums =
            &mut table_sums[..plan.table_accumulator_offset(plan.tables.len()) - plan.angles.len()];
        for (phases, sums) in plan.tables.iter().zip(table_sums.chunks_exact_mut(plan.elements())) {
            phase::accumulate_gradients(
                V::broadcast(simd, 1.0),
                phases,
                (0, 0),
                &mut sums[..phases.walsh.period],
                slot_sums,
            );
        }
        for (slot, accumulator) in slot_sums[..plan.angles.shared_count()].iter().enumerate() {
            gradients[plan.angles.node(slot)] += accumulator.sum_lanes() / 2.0;
        }
        for (operator, evaluation) in plan.dense_operators.iter().zip(&self.evaluations) {
            let Some(evaluation) = evaluation else { continue };
            for (slot, gradient) in reduce_dense_gradients(operator, evaluation, accumulators, 0..V::LEN) {
                gradients[plan.angles.node(slot)] += gradient;
            }
        }
        accumulators.fill(V::broadcast(simd, 0.0));
    }

    /// The gradient of the `count` weights, from the gradients of the tape's shared values.
    pub fn pull_back(&self, plan: &Plan, mut gradients: Vec<f64>, count: usize) -> Vec<f64> {
        let mut weights = vec![0.0; count];
        plan.angles.tape.pull_shared(&self.values, &mut gradients, &mut weights);
        weights
    }
}

/// The gradient with respect to each slot of `operator`, from these `lanes` of its accumulators.
fn reduce_dense_gradients<V: Vector>(
    operator: &DenseOperator,
    evaluation: &Evaluation,
    accumulators: &[V],
    lanes: Range<usize>,
) -> Vec<(usize, f64)> {
    let sum_lanes = |accumulator: &V| accumulator.as_slice()[lanes.clone()].iter().map(|&x| x.into()).sum();
    let cross =
        assemble_matrix(&Vec::from_iter(accumulators[operator.accumulators.clone()].iter().map(sum_lanes)));
    operator.slots.iter().copied().zip(operator.function.compute_gradients(evaluation, &cross)).collect()
}

/// The coefficients that depend on the inputs, for one chunk. Row indices are relative to the batch.
pub struct PerRow<'a, V: Vector> {
    plan: &'a Plan,
    call: &'a PerCall<V>,
    chunk: Range<usize>,
    values: RowValues,
    gradients: RowValues,
    /// For each per-row slot, the chunk's rows, padded to whole tiles.
    cosines: Vec<V::Element>,
    sines: Vec<V::Element>,
    /// For the current tile: each dense operator that depends on the row, for each row.
    evaluations: Vec<(usize, usize, Evaluation)>,
    /// For the current tile.
    pub coefficients: Coefficients<V>,
}

impl<'a, V: Vector> PerRow<'a, V> {
    pub fn new(plan: &'a Plan, call: &'a PerCall<V>) -> Self {
        let (chunk, values, gradients, cosines, sines, evaluations) = Default::default();
        Self {
            plan,
            call,
            chunk,
            values,
            gradients,
            cosines,
            sines,
            evaluations,
            coefficients: call.coefficients.clone(),
        }
    }

    fn slots(&self) -> Range<usize> {
        self.plan.angles.shared_count()..self.plan.angles.len()
    }

    /// The lanes of the tile's row with index `row`.
    fn lanes(&self, row: usize) -> Range<usize> {
        row..row + (1 << self.plan.layout.lane_bits)
    }

    fn stride(&self) -> usize {
        self.chunk.len().next_multiple_of(V::LEN >> self.plan.layout.lane_bits)
    }

    /// Computes the angles of the rows `chunk`.
    pub fn start_chunk(
        &mut self,
        simd: V::Isa,
        batch: &Batch<'_>,
        chunk: Range<usize>,
        gradients: bool,
    ) -> Result<()> {
        self.plan.angles.tape.evaluate_rows(
            &self.call.values,
            batch.inputs.slice(s![chunk.clone(), ..]),
            &mut self.values,
        );
        self.chunk = chunk;
        if gradients {
            self.gradients.zero_like(&self.values);
        }
        let (slots, stride) = (self.slots(), self.stride());
        self.cosines.resize(slots.len() * stride, Float::from_f64(1.0));
        self.sines.resize(slots.len() * stride, Float::from_f64(0.0));
        for (slot, (cosines, sines)) in
            slots.zip(self.cosines.chunks_mut(stride).zip(self.sines.chunks_mut(stride)))
        {
            compute_half_angles(
                simd,
                self.plan.angles.row_angles(slot, &self.values, batch.first_row + self.chunk.start)?,
                cosines,
                sines,
            );
        }
        Ok(())
    }

    /// Sets the coefficients to those of `tile`, which lies in the chunk.
    #[simd]
    pub fn start_tile(&mut self, simd: V::Isa, tile: &Range<usize>) -> Result<()> {
        let (first, stride, angles) = (tile.start - self.chunk.start, self.stride(), &self.plan.angles);
        for (slot, offset) in self.slots().zip((first..).step_by(stride)) {
            self.coefficients.trig[slot] = if self.plan.layout.lane_bits == 0 {
                Trig::new(
                    V::from_slice(simd, &self.cosines[offset..][..V::LEN]),
                    V::from_slice(simd, &self.sines[offset..][..V::LEN]),
                )
            } else {
                Trig::new(V::splat(simd, self.cosines[offset]), V::splat(simd, self.sines[offset]))
            };
        }
        self.evaluations.clear();
        for (index, operator) in self.plan.dense_operators.iter().enumerate().filter(|(_, e)| e.per_row) {
            for row in 0..tile.len() {
                let evaluation =
                    operator.function.evaluate(operator.slots.iter().map(
                        |&slot| match angles.node(slot) {
                            node if slot < angles.shared_count() => self.call.values[node],
                            node => self.values.node_values(node)[first + row],
                        },
                    ))?;
                let lanes = self.lanes(row);
                matrix::set_lanes(&mut self.coefficients.matrices[index], lanes, &evaluation.matrix);
                self.evaluations.push((index, row, evaluation));
            }
        }
        Ok(())
    }

    /// Reduces and clears the `accumulators` that belong to individual rows of `tile`.
    #[simd]
    pub fn reduce_gradients(
        &mut self,
        simd: V::Isa,
        tile: &Range<usize>,
        accumulators: &mut [V],
        shared: &mut [f64],
    ) {
        let (first, angles, zero) =
            (tile.start - self.chunk.start, &self.plan.angles, V::broadcast(simd, 0.0));
        for slot in self.slots() {
            let accumulator = std::mem::replace(&mut accumulators[slot], zero);
            let gradients = &mut self.gradients.node_values_mut(angles.node(slot))[first..][..tile.len()];
            if self.plan.layout.lane_bits == 0 {
                gradients
                    .iter_mut()
                    .zip(accumulator.as_slice())
                    .for_each(|(sum, &lane)| *sum += lane.into() / 2.0);
            } else {
                gradients[0] += accumulator.sum_lanes() / 2.0;
            }
        }
        for (index, row, evaluation) in &self.evaluations {
            let operator = &self.plan.dense_operators[*index];
            for (slot, gradient) in
                reduce_dense_gradients(operator, evaluation, accumulators, self.lanes(*row))
            {
                match angles.node(slot) {
                    node if slot < angles.shared_count() => shared[node] += gradient,
                    node => self.gradients.node_values_mut(node)[first + row] += gradient,
                }
            }
        }
        for (index, ..) in &self.evaluations {
            accumulators[self.plan.dense_operators[*index].accumulators.clone()].fill(zero);
        }
    }

    /// Adds the chunk's gradients to those of its `inputs` and of the tape's `shared` values.
    pub fn finish_chunk(&mut self, shared: &mut [f64], inputs: ArrayViewMut2<'_, f64>) {
        self.plan.angles.tape.pull_rows(&self.values, &mut self.gradients, shared, inputs);
    }
}
