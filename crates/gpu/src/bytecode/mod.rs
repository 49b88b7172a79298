//! Compiling a plan to bytecode for the kernel. Each instruction's operands are listed at its function in `cuda/`.

mod gates;
pub mod matrices;
mod readout;
mod tape;
mod transfers;
mod writer;

use ketlearn_sim::Expr;
use ketlearn_sim::Precision;
use ketlearn_sim::plan::Plan;
use tape::Tape;
use transfers::{Array, LAMBDA, Map, PSI, TransferScheduler};
pub use writer::{Bytecode, Launch};
use writer::{Opcode, Writer};

/// The log2 of the maximum amplitudes per thread, threads per block, and amplitudes per block.
pub const THREAD_AMPLITUDE_BITS: usize = 4;
const MAX_THREAD_BITS: usize = 8;
pub const MAX_BLOCK_BITS: usize = THREAD_AMPLITUDE_BITS + MAX_THREAD_BITS;

/// The maximum number of rotations that one instruction takes.
pub const RADIX: usize = 4;

/// A plan, and the parameters for compiling it to bytecode.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub plan: &'a Plan,
    pub dtype: Precision,
    pub thread_amplitude_bits: usize,
    /// The number of values per row.
    pub width: usize,
    pub inputs: usize,
    pub weights: usize,
    /// Whether each row has an initial state.
    pub from_states: bool,
    /// If the bytecode computes the initial states: the index and the value of each non-zero amplitude.
    pub encoded: &'a [(usize, Expr)],
}

impl<'a> Job<'a> {
    /// The bytecode that computes each row's values.
    pub fn forward(self) -> Bytecode {
        let (mut scheduler, _) = self.emit_prologue();
        scheduler.emit_windows(&self.plan.forward, PSI, false, PSI);
        readout::emit_readout(&mut scheduler);
        scheduler.out.finish()
    }

    /// The bytecode that computes each row's gradients from the cotangent of its values.
    pub fn backward(self) -> Bytecode {
        let (stages, (mut scheduler, tape)) = (self.plan.plan_backward(), self.emit_prologue());
        let last = stages.len() - 1;
        // Noise is irreversible, so the state before it is checkpointed.
        for (index, stage) in stages.iter().enumerate() {
            scheduler.emit_windows(&stage.advance, PSI, false, PSI);
            if index < last {
                scheduler.emit_copy(PSI, Array::Checkpoint(index), None);
            }
        }
        scheduler.flush(PSI);
        scheduler.out.mark_recomputation();
        readout::emit_seed(&mut scheduler);
        for (index, stage) in stages.iter().enumerate().rev() {
            scheduler.emit_windows(&stage.noise, LAMBDA, true, LAMBDA);
            if index < last {
                scheduler.set_location(PSI, Array::Checkpoint(index));
            }
            scheduler.emit_windows(
                &stage.gates,
                PSI | LAMBDA,
                true,
                if index > 0 || self.from_states { LAMBDA } else { 0 },
            );
        }
        if self.from_states {
            scheduler.export_initial_order(
                LAMBDA,
                if self.plan.density { Array::Psi } else { Array::InitialGradients },
            );
        }
        let mut out = scheduler.out;
        out.reduce_partials();
        if self.from_states && self.plan.density {
            out.launch_threads(self.initial_state_len());
            out.emit(Opcode::PullBackDensity, &[]);
        }
        tape.pull_back(&mut out);
        Bytecode { checkpoints: last, ..out.finish() }
    }

    /// Emits the angle computation, and sets the location of the initial state.
    fn emit_prologue(self) -> (TransferScheduler<'a>, Tape) {
        let (mut out, tape) = (Writer::new(self), Tape::new(self));
        tape.evaluate(&mut out);
        let mut scheduler = TransferScheduler::new(out);
        if self.from_states {
            scheduler.set_location(PSI, Array::Initial);
            scheduler.emit_copy(PSI, Array::Psi, Some(&Map::initial_order(self.plan)));
            scheduler.set_location(PSI, Array::Psi);
        }
        (scheduler, tape)
    }

    /// The number of amplitudes of an initial state.
    pub fn initial_state_len(self) -> usize {
        1 << (self.plan.bits >> usize::from(self.plan.density))
    }

    /// Whether the full state is one block, so that the bytecode runs in one launch.
    fn is_single_block(self) -> bool {
        self.plan.bits <= self.plan.layout.unblocked_bits
    }
}
