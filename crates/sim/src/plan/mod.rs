//! The planner, which lowers a circuit to the few kinds of step that an engine runs. It is independent of SIMD.
//!
//! The design rests on two observations.
//!
//! *X, CX and SWAP move no data.* They are affine maps of the basis over GF(2), so the planner tracks them as a
//! change of coordinates. A qubit becomes a *direction*, which is XORed into an index to flip it, and a
//! *parity* of the index, which reads it. Memory is in the natural order of the final state.
//!
//! *Every Pauli rotation is a real rotation.* With the choice between real and imaginary part as one more coordinate,
//! it is a Givens rotation of pairs of real numbers, at one multiply-add for each.
//!
//! The stages, in order:
//!
//! | Stage | What it does |
//! |---|---|
//! | [`LightCone`] | Drops the gates and qubits that cannot affect the readout. |
//! | `qubit_reuse` | Assigns qubits whose live ranges do not overlap to the same register. |
//! | [`cut`] | Divides a shallow circuit into two narrow ones, which are each planned. |
//! | `density` | Makes a noisy circuit act on a density matrix, held as a vector. |
//! | `lower` | Fuses constant gates, and leaves flips, rotations and matrices. |
//! | [`prefix`] | Extracts each qubit's gates before its first entangling gate. |
//! | `affine_map` | Absorbs the flips into the coordinates. |
//! | `fusion` | Merges equal rotations, and fuses diagonal gates into phase passes. |
//! | [`cache_blocking`] | Partitions the ops into windows that each process one cache-sized block at a time. |
//! | [`step`] | Groups rotations, and writes each step in its block's coordinates. |

mod affine_map;
pub mod angles;
pub mod cache_blocking;
pub mod cut;
mod density;
mod fusion;
pub mod gf2;
mod light_cone;
mod lower;
pub mod measure;
mod op;
pub mod prefix;
mod qubit_reuse;
pub mod step;
pub mod walsh;

use std::sync::Arc;

use angles::{Angles, Slot};
use cache_blocking::{PassDirection, Window};
pub use light_cone::LightCone;
use measure::Measure;
use op::{Op, Operator};
use prefix::Prefix;
use step::Phases;

use crate::circuit::matrix_function::MatrixFunction;

/// The maximum number of entries that all [`Plan::tables`] have together, so that memory does not grow with depth.
const MAX_TABLE_ENTRIES: usize = 1 << 15;

/// An engine's memory layout for a state, and its limits for one pass.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// The number of low bits of a basis index that select a lane. With 0, the lanes hold different rows. The remaining
    /// bits choose an *element*: one vector if the state is real, and two if it is complex.
    pub lane_bits: usize,
    /// A state with at most this many element bits is processed without blocking.
    pub unblocked_bits: usize,
    /// The element bits of one block of a larger state, in the forward and the backward pass.
    pub block_bits: [usize; 2],
    /// The low element bits that every block has, so that it is made of runs of at least this length.
    pub run_bits: usize,
    /// The maximum number of rotations in one pass.
    pub radix: usize,
    /// Whether unentangled qubits are simulated as a product state. If not, the [`Prefix`] is one basis state.
    pub product: bool,
}

/// The kind of initial state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// `|0...0>`.
    Zeros,
    /// Caller-supplied states whose amplitudes are all real.
    RealStates,
    /// Arbitrary caller-supplied states.
    States,
}

/// One matrix of a plan that is computed at run time.
pub struct DenseOperator {
    /// The map from its parameters to its entries.
    pub function: Arc<MatrixFunction>,
    /// The slot of each parameter.
    pub slots: Vec<Slot>,
    /// Whether a parameter depends on the row.
    pub per_row: bool,
    /// The accumulators of its cross matrix in the backward pass: row-major, with real and imaginary parts interleaved.
    pub accumulators: std::ops::Range<usize>,
}

/// A circuit, ready to be run in one [`Layout`].
pub struct Plan {
    /// The layout that it was made for.
    pub layout: Layout,
    /// The bits of a basis index: the number of qubits in the light cone, doubled for a density matrix.
    pub bits: usize,
    /// Whether the state is a density matrix, with the row in the high bits.
    pub density: bool,
    /// Whether amplitudes need an imaginary part.
    pub complex: bool,
    /// The angles that steps refer to.
    pub angles: Angles,
    /// The state before the first step.
    pub prefix: Prefix,
    /// The phase passes that are the same for all rows, and so are tabulated once for each call.
    pub tables: Vec<Phases>,
    /// The matrices that are computed at run time.
    pub dense_operators: Vec<DenseOperator>,
    /// Whether adjoints undo every step, so that the backward pass is one [`Stage`] from the final state.
    pub is_reversible: bool,
    /// The steps from the prefix to the final state.
    pub forward: Vec<Window>,
    /// The readout.
    pub measure: Measure,
    ops: Vec<Op>,
}

/// A segment of the backward pass: reversible gates, followed by irreversible noise.
///
/// A matrix that is an argument need not be unitary, and so counts as noise. The last stage of a pure state has no
/// noise, since the cotangent is computed from the final state.
pub struct Stage {
    /// Advances the state from the end of the previous stage's gates to the end of this one's.
    pub advance: Vec<Window>,
    /// Propagates the cotangent backward through the noise.
    pub noise: Vec<Window>,
    /// Propagates the state and the cotangent backward through the gates, and gathers their gradients. If the noise
    /// begins with a [`DenseOperator`], its gradient and the cotangent's pass through it come first.
    pub gates: Vec<Window>,
}

impl Plan {
    /// Plans the light `cone` of a circuit. The state must have fewer than 64 index bits.
    pub fn new(cone: &LightCone, start: Start, layout: Layout) -> Self {
        let (bits, density, complex) = (cone.bits(), cone.is_noisy(), cone.is_complex(start));
        let circuit_ops =
            if density { &density::vectorize_ops(&cone.circuit_ops, cone.qubits) } else { &cone.circuit_ops };
        let mut primitives = lower::lower(circuit_ops, bits, complex, density || cone.reads_state());
        let prefix_gates = if start == Start::Zeros && layout.product {
            prefix::extract_gates(&mut primitives, bits)
        } else {
            Vec::new()
        };
        let (ops, axis_map) = affine_map::absorb_flips(primitives, bits);
        let ops = fusion::fuse_ops(cone.drop_commuting_ops(ops));

        let prefix_angles = prefix_gates.iter().flatten().filter_map(prefix::PrefixGate::angle);
        let angles = Angles::new(prefix_angles.chain(ops.iter().flat_map(Op::angles)));
        let mut slots = angles.slots().iter().copied();
        let prefix = Prefix::new(prefix_gates, &mut slots, &axis_map, layout.lane_bits);
        let ops = Vec::from_iter(ops.into_iter().map(|op| op.with_slots(&mut slots)));

        let measure = Measure::new(&cone.readout, cone.qubits, if density { 0 } else { layout.lane_bits });
        let (tables, dense_operators, forward) = Default::default();
        let mut plan = Self {
            layout,
            bits,
            density,
            complex,
            angles,
            prefix,
            tables,
            dense_operators,
            is_reversible: !ops.iter().any(Op::is_lossy),
            forward,
            measure,
            ops,
        };
        plan.hoist_per_call_work();
        plan.forward = cache_blocking::schedule(&plan, &plan.ops, PassDirection::Forward);
        plan
    }

    /// The number of elements in a state.
    pub fn elements(&self) -> usize {
        1 << (self.bits - self.layout.lane_bits)
    }

    /// The number of vectors in a state.
    pub fn vectors(&self) -> usize {
        self.elements() << usize::from(self.complex)
    }

    /// An estimate of the number of vectors that a forward run of one state reads and writes.
    pub fn cost(&self) -> usize {
        self.vectors().saturating_mul(self.ops.len() + 4) + self.angles.tape.row_len()
    }

    /// The number of gradient accumulators: one for each angle, followed by those of the
    /// [tables](Self::table_accumulator_offset) and of each [`DenseOperator`].
    pub fn accumulator_count(&self) -> usize {
        self.dense_operators
            .last()
            .map_or(self.table_accumulator_offset(self.tables.len()), |last| last.accumulators.end)
    }

    /// The index of a table's first accumulator. If the state is a single run, the table has one for each element, and
    /// they are reduced to gradients once for many tiles. Otherwise it has none.
    pub fn table_accumulator_offset(&self, table: usize) -> usize {
        self.angles.len() + if self.bits <= walsh::TABLE_BITS { table * self.elements() } else { 0 }
    }

    /// Plans the backward pass.
    pub fn plan_backward(&self) -> Vec<Stage> {
        let mut stages = Vec::new();
        let (mut reached, mut start) = (0, 0);
        while stages.is_empty() || (if self.density { start } else { reached }) < self.ops.len() {
            let find = |from: usize, test: &dyn Fn(&Op) -> bool| {
                self.ops[from..].iter().position(test).map_or(self.ops.len(), |offset| from + offset)
            };
            let reverse = |ops| cache_blocking::schedule(self, ops, PassDirection::Backward);
            let noise = find(start, &Op::is_lossy);
            let fixed_noise =
                noise + usize::from(self.ops.get(noise).is_some_and(|op| self.is_trainable(op)));
            let end = find(fixed_noise, &|op| self.is_trainable(op));
            // Scheduled separately, so that no gate is undone before the cotangent has passed the trainable noise.
            let gates =
                [&self.ops[noise..fixed_noise], &self.ops[start..noise]].into_iter().flat_map(reverse);
            stages.push(Stage {
                advance: cache_blocking::schedule(self, &self.ops[reached..noise], PassDirection::Forward),
                noise: reverse(&self.ops[fixed_noise..end]),
                gates: gates.collect(),
            });
            (reached, start) = (noise, end);
        }
        stages
    }

    fn is_trainable(&self, op: &Op) -> bool {
        matches!(op, Op::Matrix { operator: Operator::Prepared { .. }, .. })
            || op.angles().any(|&slot| !self.angles.is_constant(slot))
    }

    fn is_unblocked(&self) -> bool {
        self.layout.lane_bits == 0 && self.bits <= self.layout.unblocked_bits
    }

    /// Hoists phase tables and dense operators, which the engine precomputes, out of the ops.
    fn hoist_per_call_work(&mut self) {
        let max_tables = if self.is_unblocked() { MAX_TABLE_ENTRIES / self.elements() } else { 0 };
        for op in &mut self.ops {
            if let Op::Phases(terms) = op
                && self.tables.len() < max_tables
                && terms.iter().all(|&(_, slot)| slot < self.angles.shared_count())
            {
                self.tables.push(Phases::unblocked(terms, self.bits));
                *op = Op::Table(self.tables.len() - 1, std::mem::take(terms));
            }
        }
        let mut offset = self.accumulator_count();
        for op in &mut self.ops {
            if let Op::Matrix { operator, .. } = op
                && let Operator::Dense(function, slots) = operator
            {
                let (function, slots) = (function.clone(), std::mem::take(slots));
                let accumulators = offset..offset + 2 * function.dimension().pow(2);
                let per_row = slots.iter().any(|&slot| slot >= self.angles.shared_count());
                offset = accumulators.end;
                *operator =
                    Operator::Prepared { index: self.dense_operators.len(), lossy: !function.is_unitary() };
                self.dense_operators.push(DenseOperator { function, slots, per_row, accumulators });
            }
        }
    }
}
