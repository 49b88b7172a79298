//! The allocation of threads and memory for one call.

use super::vector::Vector;
use crate::plan::measure::Measure;
use crate::plan::{LightCone, Plan, Start};
use crate::support::memory_limit::{self, Bytes};
use crate::{Batch, Result};

/// The minimum [cost](Plan::cost) of a task, and the cost at which its fixed overhead is negligible.
const TASK_COST: (usize, usize) = (1 << 13, 1 << 17);

/// The target number of tasks in a call, as long as their cost stays within those bounds.
const TARGET_TASK_COUNT: usize = 8;

/// The minimum cost of a call for which waking a worker is worthwhile.
const THREADED_COST: usize = 1 << 14;

/// The maximum number of tasks in a call. Each holds a gradient of all shared angles until the end.
const MAX_TASKS: usize = 256;

/// The maximum rows in a chunk, and the maximum number of tape values for evaluating its angles.
const MAX_CHUNK: (usize, usize) = (128, 1 << 15);

/// The maximum cost of a chunk. The interrupt hook is polled between chunks.
const CHUNK_COST: usize = 1 << 21;

/// States of at least this size are processed one at a time by all threads, which saves memory and cache.
pub const LARGE_STATE: usize = 8 << 20;

/// The minimum number of elements for which threads share a state.
const SHARED_ELEMENTS: usize = 1 << 13;

/// The maximum memory for states that are stored only to avoid recomputation.
pub const CHECKPOINT_BYTES: usize = 256 << 20;

/// The maximum number of checkpoints, which bounds the depth of the recursion over them.
const MAX_CHECKPOINTS: usize = 128;

/// The kind of call.
#[derive(Clone, Copy, PartialEq)]
pub enum CallKind {
    /// Values alone.
    Run,
    /// Values, with gradients to follow.
    Forward,
    /// Gradients, through this many stages.
    Backward(usize),
}

/// The partition sizes of one call. Those that determine summation order are independent of the thread count.
#[derive(Clone, Copy)]
pub struct Schedule {
    /// The number of rows in a tile.
    pub tile: usize,
    /// The number of rows in a chunk.
    pub chunk: usize,
    /// The number of rows in a task.
    pub task: usize,
    /// The number of threads that run tasks.
    pub outer_threads: usize,
    /// The number of threads that share each state.
    pub inner_threads: usize,
    /// Whether final states are saved for the backward pass.
    pub save_states: bool,
    /// Whether the single computed state is returned without a copy.
    pub in_place: bool,
    /// The maximum number of checkpoints of a noisy state for each thread.
    pub checkpoints: usize,
}

impl Schedule {
    /// Computes the schedule for `batch`. It fails if the call would not fit in memory.
    pub fn new<V: Vector>(
        plan: &Plan,
        batch: &Batch<'_>,
        width: usize,
        threads: usize,
        call_kind: CallKind,
    ) -> Result<Self> {
        let (row_count, tile) = (batch.rows(), V::LEN >> plan.layout.lane_bits);
        let (tiles, state) = (row_count.div_ceil(tile), plan.vectors() * size_of::<V>());
        let cost = tiles.saturating_mul(plan.cost());
        let task_cost = (cost / TARGET_TASK_COUNT).clamp(TASK_COST.0, TASK_COST.1);
        let task_tiles = task_cost.div_ceil(plan.cost()).next_power_of_two().max(tiles.div_ceil(MAX_TASKS));
        let chunk_rows = MAX_CHUNK.0.min(MAX_CHUNK.1 / plan.angles.tape.row_len().max(1));
        let chunk_tiles = (chunk_rows / tile).clamp(1, CHUNK_COST.div_ceil(plan.cost()));

        let threads = if cost < THREADED_COST { 1 } else { threads };
        let outer_threads =
            if state >= LARGE_STATE { 1 } else { tiles.div_ceil(task_tiles).clamp(1, threads) };
        let reads_state = matches!(plan.measure, Measure::State);
        let in_place = reads_state
            && plan.complex
            && row_count == 1
            && tile == 1
            && !matches!(call_kind, CallKind::Backward(_));
        let schedule = Self {
            tile,
            chunk: chunk_tiles * tile,
            task: task_tiles * tile,
            outer_threads,
            inner_threads: if plan.elements() >= SHARED_ELEMENTS { threads / outer_threads } else { 1 },
            save_states: call_kind == CallKind::Forward
                && plan.is_reversible
                && !in_place
                && tiles.saturating_mul(state) <= CHECKPOINT_BYTES,
            in_place,
            checkpoints: (CHECKPOINT_BYTES / state / outer_threads).min(MAX_CHECKPOINTS),
        };

        let (copy_count, row_bytes) = match call_kind {
            CallKind::Backward(stage_count) => {
                let checkpoints =
                    (stage_count - 1).min(schedule.checkpoints.max(stage_count.ilog2() as usize + 1));
                (
                    2 + checkpoints,
                    8.0 * (batch.inputs.ncols() + 2 * batch.states.map_or(0, |states| states.ncols())) as f64,
                )
            }
            _ if in_place => (1, 0.0),
            // Reject a forward pass up front if its backward pass would not fit.
            _ => (
                1 + usize::from(call_kind == CallKind::Forward),
                width as f64 * if reads_state { 2.0 * size_of::<V::Element>() as f64 } else { 8.0 },
            ),
        };
        let working =
            state as f64 * if schedule.save_states { tiles } else { copy_count * outer_threads } as f64;
        memory_limit::require(Bytes(working + row_bytes * row_count as f64), |available| {
            let qubits = plan.bits >> usize::from(plan.density);
            let job = if copy_count > 1 { "the gradient of" } else { "a run of" };
            let hint = match ((available.0 - working) / row_bytes) as usize {
                0 => {
                    let qubit_hint =
                        format_qubit_hint(qubits, plan.density, (working + row_bytes) / available.0);
                    if row_count > 1 { format!("a row at a time, {qubit_hint}") } else { qubit_hint }
                }
                fit => format!("at most {fit} rows at a time would fit"),
            };
            (format!("{job} {} for {row_count} rows", describe_state(qubits, plan.density)), hint)
        })?;
        Ok(schedule)
    }
}

/// Fails unless one state of `cone` fits in memory, in vectors of which it uses one lane in `padding`.
pub fn require_state<V: Vector>(cone: &LightCone, start: Start, padding: usize) -> Result<()> {
    let amplitude = (padding * size_of::<V::Element>()) << usize::from(cone.is_complex(start));
    let required_bytes = amplitude as f64 * 2f64.powi(cone.bits() as i32);
    memory_limit::require(Bytes(required_bytes), |available| {
        let bits = (available.0 / amplitude as f64).log2() as usize;
        let fit = bits >> usize::from(cone.is_noisy());
        (describe_state(cone.qubits(), cone.is_noisy()), format!("at most {fit} qubits would fit"))
    })
}

fn describe_state(qubit_count: usize, density: bool) -> String {
    format!("a {} of {qubit_count} qubits", if density { "density matrix" } else { "state" })
}

/// Returns the hint for a job that needs `excess` times the available memory.
fn format_qubit_hint(qubit_count: usize, density: bool, excess: f64) -> String {
    let excess_qubits = (excess.log2() / if density { 2.0 } else { 1.0 }).ceil() as usize;
    format!("at most {} qubits would fit", qubit_count.saturating_sub(excess_qubits))
}
