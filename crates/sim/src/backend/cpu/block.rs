//! Running the steps of a window on one block.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::buffer::Buffer;
use super::coefficients::Coefficients;
use super::kernels::{matrix, phase, rotation, transfer};
use super::vector::{Amplitude, Real, Vector};
use crate::plan::Plan;
use crate::plan::step::{Phases, Step};
use crate::plan::walsh::TABLE_BITS;

/// One thread's working memory.
pub struct Scratch<V: Vector> {
    /// For copies of a block of the state and of the cotangent.
    pub blocks: Buffer<V>,
    /// The gradient accumulators of one task that covers part of a state. They are zero between tasks.
    pub accumulators: Vec<V>,
    pub kernel: KernelScratch<V>,
}

/// The working memory of the kernels.
pub struct KernelScratch<V> {
    phases: Vec<Amplitude<V>>,
    /// One run of a Walsh transform.
    pub run: Vec<V>,
    groups: Vec<V>,
}

impl<V: Vector> Scratch<V> {
    pub fn new(simd: V::Isa, plan: &Plan) -> Self {
        let run = vec![V::broadcast(simd, 0.0); plan.elements().min(1 << TABLE_BITS)];
        let kernel = KernelScratch { phases: Vec::new(), run, groups: Vec::new() };
        Self { blocks: Buffer::new(simd, 0), accumulators: Vec::new(), kernel }
    }
}

/// One block's pass through a window.
pub struct Pass<'a, V: Vector> {
    pub plan: &'a Plan,
    pub coefficients: &'a Coefficients<V>,
    /// Whether this is the backward pass.
    pub inverse: bool,
    /// The block index.
    pub block: u64,
    pub scratch: &'a mut KernelScratch<V>,
    /// The plan's accumulators. They are used only when there are two states.
    pub accumulators: &'a mut [V],
}

impl<V: Vector> Pass<'_, V> {
    /// Runs `steps` on one state, or on the state and the cotangent, with gradients.
    ///
    /// Returns the product of the deferred cosines, by which the caller must multiply the states.
    #[simd]
    pub fn run<const M: usize, const COMPLEX: bool>(
        &mut self,
        simd: V::Isa,
        steps: &[Step],
        states: &mut [&mut [V]; M],
    ) -> V {
        let Coefficients { trig, tables, matrices } = self.coefficients;
        let (block, inverse) = (self.block, self.inverse);
        let mut scale = V::broadcast(simd, 1.0);
        for step in steps {
            let weight = scale * scale;
            match (step, &mut states[..]) {
                (Step::Rotations(step), [psi, lambda]) if step.trainable => {
                    rotation::apply_backward(weight, [psi, lambda], step, trig, block, self.accumulators);
                }
                (Step::Rotations(step), states) => {
                    states
                        .iter_mut()
                        .for_each(|state| rotation::apply(simd, state, step, trig, block, inverse));
                }
                (Step::Conditional(rotation, region), _) => {
                    let gradient = rotation::apply_conditional(
                        simd,
                        states,
                        (rotation, region),
                        trig[rotation.slot].inverted(inverse),
                        block,
                    );
                    if M == 2 {
                        self.accumulators[rotation.slot] += gradient * weight;
                    }
                }
                (Step::Phases(phases, table), states) => self.apply_phases(weight, phases, *table, states),
                (Step::Table(table), [psi, lambda]) => {
                    let sums = &mut self.accumulators[self.plan.table_accumulator_offset(*table)..];
                    phase::apply_backward(weight, [psi, lambda], &tables[*table], sums, true);
                }
                (Step::Table(table), states) => phase::apply(simd, states[0], &tables[*table], inverse),
                (Step::Sparse(groups, sparse), states) => {
                    for state in states {
                        matrix::apply_sparse::<V, COMPLEX>(
                            simd,
                            state,
                            (groups, sparse),
                            block,
                            &mut self.scratch.groups,
                        );
                    }
                }
                (Step::Dense(groups, index), [psi, lambda]) => {
                    let (dense, operator) =
                        (&self.plan.dense_operators[*index], (groups, &matrices[*index][..]));
                    if dense.function.is_unitary() {
                        matrix::apply_dense(simd, psi, operator, (block, inverse), &mut self.scratch.groups);
                    }
                    matrix::accumulate_cross(
                        weight,
                        [psi, lambda],
                        groups,
                        block,
                        &mut self.accumulators[dense.accumulators.clone()],
                    );
                    matrix::apply_dense(simd, lambda, operator, (block, inverse), &mut self.scratch.groups);
                }
                (Step::Dense(groups, index), states) => {
                    let operator = (groups, &matrices[*index][..]);
                    matrix::apply_dense(
                        simd,
                        states[0],
                        operator,
                        (block, inverse),
                        &mut self.scratch.groups,
                    );
                }
            }
            let Step::Rotations(step) = step else { continue };
            for rotation in &step.rotations {
                scale *= trig[rotation.slot].cos;
            }
            if scale.abs().simd_lt(V::broadcast(simd, V::Element::MIN_SCALE)).any_true() {
                // Scaling by a power of two is exact, so no row's result depends on the other rows of the tile.
                let power = V::from_bits(scale.to_bits() & V::broadcast(simd, f64::INFINITY).to_bits());
                states.iter_mut().for_each(|state| transfer::rescale(power, state));
                scale /= power;
            }
        }
        scale
    }

    #[simd]
    fn apply_phases(
        &mut self,
        weight: V,
        phases: &Phases,
        tabulated: Option<usize>,
        states: &mut [&mut [V]],
    ) {
        let (simd, period) = (weight.token(), phases.walsh.period);
        let KernelScratch { phases: table, run: sums, .. } = &mut *self.scratch;
        table.resize(table.len().max(period), Amplitude::real(simd, 0.0));
        for first in (0..states[0].len() / 2).step_by(phases.run) {
            let (position, run) = ((self.block, first), 2 * first..2 * (first + phases.run));
            macro_rules! multiply {
                ($table:expr) => {
                    if let [psi, lambda] = states {
                        let (table, states) = ($table, [&mut psi[run.clone()], &mut lambda[run]]);
                        phase::apply_backward(weight, states, table, sums, false);
                        phase::accumulate_gradients(
                            V::broadcast(simd, 1.0),
                            phases,
                            position,
                            &mut sums[..table.len()],
                            self.accumulators,
                        );
                    } else {
                        phase::apply(simd, &mut states[0][run], $table, self.inverse);
                    }
                };
            }
            if let Some(full_table) = tabulated.map(|table| &self.coefficients.tables[table]) {
                multiply!(&full_table[first & (full_table.len() - 1)..][..full_table.len().min(phases.run)]);
            } else {
                phase::tabulate_phases(simd, phases, &self.coefficients.trig, position, table);
                multiply!(&table[..period]);
            }
        }
    }
}
