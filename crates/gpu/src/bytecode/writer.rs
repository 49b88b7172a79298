//! The bytecode writer, and the division of bytecode into kernel launches.

use std::ops::Range;

use ketlearn_sim::Precision;
use ketlearn_sim::plan::angles::Slot;
use ketlearn_sim::plan::step::LocalParity;

use super::{Job, MAX_THREAD_BITS, THREAD_AMPLITUDE_BITS};

/// The sentinel for an absent operand.
pub const NONE: u64 = u64::MAX;

/// The number of threads of a warp, as a base-2 logarithm.
const WARP_BITS: usize = 5;

/// The maximum number of blocks for each row of a launch that holds no state, as a base-2 logarithm.
const MAX_HELPER_BITS: usize = 10;

/// Mirrors `Opcode` in `run.cu`.
#[derive(Clone, Copy)]
pub enum Opcode {
    End,
    Symbols,
    Evaluate,
    Trigonometry,
    Gather,
    Load,
    Store,
    Rotate,
    Phases,
    Multiply,
    Cross,
    Expect,
    Seed,
    Probabilities,
    SeedProbabilities,
    ReducePartials,
    ClearInitialState,
    Encode,
    PullBackDensity,
    Exponentiate,
    AssembleMatrix,
}

/// One launch of the kernel. Sizes are base-2 logarithms.
#[derive(Debug, Clone, Copy, Default)]
pub struct Launch {
    /// The word at which its code starts.
    pub start: usize,
    /// The amplitudes of a block, the blocks of a row, and the threads of a block.
    pub block_bits: usize,
    pub grid_bits: usize,
    pub thread_bits: usize,
    /// The number of states that it has in shared memory.
    pub states: usize,
    /// The number of full-state transfers to or from global memory.
    pub transfer_count: usize,
}

/// The bytecode of a forward or a backward pass, and its working memory per row.
#[derive(Default)]
pub struct Bytecode {
    pub words: Vec<u64>,
    pub launches: Vec<Launch>,
    /// The launches that recompute the final state, which are skipped if it was saved.
    pub recomputation: Range<usize>,
    pub nodes: usize,
    pub partials: usize,
    pub sums: usize,
    pub checkpoints: usize,
    /// Whether the state, and whether the cotangent, is ever stored in global memory.
    pub stores: [bool; 2],
}

pub struct Writer<'a> {
    pub job: Job<'a>,
    pub bytecode: Bytecode,
    /// Each sum that is twice a term of an angle's gradient, with that angle's slot.
    pub angle_gradients: Vec<(usize, Slot)>,
    /// Each dense operator, with the first of the sums that hold its cross matrix.
    pub crosses: Vec<(usize, usize)>,
    /// The number of gradient slots whose partial sums are not yet reduced.
    pending_slots: usize,
}

impl<'a> Writer<'a> {
    pub fn new(job: Job<'a>) -> Self {
        let mut writer = Self {
            job,
            bytecode: Bytecode::default(),
            angle_gradients: Vec::new(),
            crosses: Vec::new(),
            pending_slots: 0,
        };
        if job.is_single_block() {
            writer.begin_launch(writer.configure_launch(job.plan.bits));
        }
        writer
    }

    fn configure_launch(&self, block_bits: usize) -> Launch {
        let thread_bits = block_bits
            .saturating_sub(self.job.thread_amplitude_bits.min(THREAD_AMPLITUDE_BITS))
            .clamp(WARP_BITS, MAX_THREAD_BITS);
        Launch { block_bits, grid_bits: self.job.plan.bits - block_bits, thread_bits, ..Launch::default() }
    }

    fn begin_launch(&mut self, launch: Launch) {
        self.bytecode.words.push(Opcode::End as u64);
        self.bytecode.launches.push(Launch { start: self.bytecode.words.len(), ..launch });
    }

    /// Starts a launch on blocks of this size. A single-block state stays in its one launch.
    pub fn launch_blocks(&mut self, block_bits: usize) {
        if !self.job.is_single_block() {
            self.reduce_partials();
            self.begin_launch(self.configure_launch(block_bits));
        }
    }

    /// Starts a launch that holds no state and has about `thread_count` threads per row, unless the state is a single
    /// block.
    pub fn launch_threads(&mut self, thread_count: usize) {
        if !self.job.is_single_block() {
            let bit_count = thread_count.next_power_of_two().ilog2() as usize;
            let thread_bits = bit_count.clamp(WARP_BITS, MAX_THREAD_BITS);
            let grid_bits = bit_count.saturating_sub(thread_bits).min(MAX_HELPER_BITS);
            self.begin_launch(Launch { thread_bits, grid_bits, ..Launch::default() });
        }
    }

    /// Like [`launch_threads`](Self::launch_threads), with one block per row, so that its instructions can depend on
    /// each other.
    pub fn launch_one_block(&mut self, thread_count: usize) {
        self.launch_threads(thread_count.min(1 << MAX_THREAD_BITS));
    }

    /// The current launch.
    pub fn current_launch(&mut self) -> &mut Launch {
        self.bytecode.launches.last_mut().expect("a launch is begun before anything is written")
    }

    pub fn emit(&mut self, opcode: Opcode, operands: &[&[u64]]) {
        let length: usize = operands.iter().map(|words| words.len()).sum();
        self.bytecode.words.extend([opcode as u64, 2 + length as u64]);
        self.bytecode.words.extend(operands.iter().copied().flatten());
    }

    /// Allocates `count` gradient slots. Returns the first, and the index of its sum among the row's sums.
    pub fn allocate_gradient_slots(&mut self, count: usize) -> (u64, usize) {
        self.pending_slots += count;
        ((self.pending_slots - count) as u64, self.bytecode.sums + self.pending_slots - count)
    }

    /// Reduces the partial sums of all pending gradient slots.
    pub fn reduce_partials(&mut self) {
        let pending_slots = std::mem::take(&mut self.pending_slots);
        if pending_slots > 0 {
            let parts =
                1 << (self.current_launch().grid_bits + self.current_launch().thread_bits - WARP_BITS);
            self.reduce_partials_into(self.bytecode.sums as u64, pending_slots, parts);
            self.bytecode.sums += pending_slots;
        }
    }

    /// Reduces `count` runs of partial sums into the sums from index `first`, or into the values if it is [`NONE`].
    pub fn reduce_partials_into(&mut self, first: u64, count: usize, part_count: usize) {
        self.bytecode.partials = self.bytecode.partials.max(count * part_count);
        self.launch_threads(if part_count > 1 << WARP_BITS { count << WARP_BITS } else { count });
        self.emit(Opcode::ReducePartials, &[&[count as u64, part_count as u64, first]]);
    }

    /// Marks all launches so far, except the angle computation, as skippable if the final state was saved.
    pub fn mark_recomputation(&mut self) {
        self.bytecode.recomputation = 1..self.bytecode.launches.len();
    }

    /// Encodes a real number as a word.
    pub fn encode_real(&self, value: f64) -> u64 {
        if self.job.dtype == Precision::Float32 { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    /// Encodes terms for `walsh.cu` from their encode_parity, source and factor. It sorts `terms` into gradient slot
    /// order.
    pub fn encode_terms(&mut self, terms: &mut [(LocalParity, usize, f64)]) -> Vec<u64> {
        let thread_bits = self.current_launch().thread_bits;
        terms.sort_by_key(|term| term.0.inner >> thread_bits);
        let bound = |mask| terms.partition_point(|term| term.0.inner >> thread_bits < mask) as u64;
        let term = |&(sign, source, factor): &(LocalParity, usize, f64)| {
            [
                encode_parity(LocalParity { inner: sign.inner % (1 << thread_bits), ..sign }),
                source as u64,
                self.encode_real(factor),
            ]
        };
        (0..=1 << THREAD_AMPLITUDE_BITS).map(bound).chain(terms.iter().flat_map(term)).collect()
    }

    pub fn finish(mut self) -> Bytecode {
        self.bytecode.words.push(Opcode::End as u64);
        self.bytecode
    }
}

/// Encodes a parity as a word.
pub fn encode_parity(LocalParity { inner, outer, lanes }: LocalParity) -> u64 {
    outer << 32 | u64::from(lanes & 1) << 31 | inner
}
