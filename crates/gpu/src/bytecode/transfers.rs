//! Transfers of the state and its cotangent between global memory and shared memory.

use ketlearn_sim::plan::Plan;
use ketlearn_sim::plan::cache_blocking::Window;
use ketlearn_sim::plan::gf2::unit_vectors;

use super::gates;
use super::writer::{Opcode, Writer};

/// A set of the two states, as bits.
pub type States = u64;
pub const PSI: States = 1;
pub const LAMBDA: States = 2;

/// The location of a state outside shared memory. Mirrors `Array` in `run.cu`.
#[derive(Clone, Copy, PartialEq)]
pub enum Array {
    /// A virtual array that is 1 at this index, which may be out of range, and 0 elsewhere.
    BasisState(u64),
    Initial,
    InitialGradients,
    Values,
    Cotangent,
    Psi,
    Lambda,
    Checkpoint(usize),
}

impl Array {
    pub const ZEROS: Self = Self::BasisState(1 << 63);

    /// The global memory buffer that holds `state` between windows.
    fn global_buffer(state: States) -> Self {
        if state == PSI { Self::Psi } else { Self::Lambda }
    }
}

/// The index in an array of each position of each block.
pub struct Map {
    origin: u64,
    /// The XOR offset of each bit of a position, and then of each bit of the block index.
    basis: Vec<u64>,
}

impl Map {
    /// Blocks that are runs of the array.
    fn from_plan_order(plan: &Plan) -> Self {
        Self { origin: 0, basis: unit_vectors(plan.bits) }
    }

    /// Blocks that are runs of basis states, in an array that is in the order before the first window.
    pub fn initial_order(plan: &Plan) -> Self {
        Self { origin: plan.prefix.origin as u64, basis: plan.prefix.order.basis() }
    }
}

/// A bytecode writer that tracks the current location of each state.
pub struct TransferScheduler<'a> {
    pub out: Writer<'a>,
    /// `None` is shared memory, where only a single-block state stays resident.
    locations: [Option<Array>; 2],
}

fn iter_states(states: States) -> impl Iterator<Item = States> {
    [PSI, LAMBDA].into_iter().filter(move |state| states & state != 0)
}

impl<'a> TransferScheduler<'a> {
    pub fn new(out: Writer<'a>) -> Self {
        let start = Array::BasisState(out.job.plan.prefix.origin as u64);
        Self { out, locations: [Some(start), Some(Array::ZEROS)] }
    }

    fn location_mut(&mut self, state: States) -> &mut Option<Array> {
        &mut self.locations[state as usize - 1]
    }

    /// Records that `array` now holds `state`.
    pub fn set_location(&mut self, state: States, array: Array) {
        *self.location_mut(state) = Some(array);
    }

    fn emit_transfer(&mut self, opcode: Opcode, state: States, array: Array, map: &Map) {
        let (number, shift) = match array {
            Array::BasisState(index) => (0, index),
            Array::Initial => (1, 0),
            Array::InitialGradients => (2, 0),
            Array::Values => (3, 0),
            Array::Cotangent => (4, 0),
            Array::Psi => (5, 0),
            Array::Lambda => (6, 0),
            Array::Checkpoint(number) => (7 + number as u64, 0),
        };
        self.out.bytecode.stores[0] |= array == Array::Psi;
        self.out.bytecode.stores[1] |= array == Array::Lambda;
        let launch = self.out.current_launch();
        launch.states = launch.states.max(state as usize);
        launch.transfer_count += usize::from(number > 0);
        let (inner, outer) = map.basis.split_at(launch.block_bits);
        self.out.emit(opcode, &[&[state, number, map.origin ^ shift], outer, inner]);
    }

    /// Loads `states` into shared memory, emits `body`, and stores the `saved` states.
    fn emit_pass(
        &mut self,
        map: &Map,
        block_bits: usize,
        [states, saved]: [States; 2],
        body: impl FnOnce(&mut Self),
    ) {
        let is_single_block = self.out.job.is_single_block();
        self.out.launch_blocks(block_bits);
        for state in iter_states(states) {
            if let Some(array) = *self.location_mut(state) {
                self.emit_transfer(Opcode::Load, state, array, map);
                self.location_mut(state).take_if(|_| is_single_block);
            }
        }
        body(self);
        for state in iter_states(saved).filter(|_| !is_single_block) {
            self.emit_transfer(Opcode::Store, state, Array::global_buffer(state), map);
            self.set_location(state, Array::global_buffer(state));
        }
    }

    /// The amplitudes of a block that is a run of the state, as a base-2 logarithm. Two such blocks fit in shared
    /// memory.
    fn run_bits(&self) -> usize {
        self.out.job.plan.bits.min(self.out.job.plan.layout.unblocked_bits)
    }

    /// A [pass](Self::emit_pass) on runs of the state.
    pub fn emit_natural_pass(&mut self, states: States, saved: States, body: impl FnOnce(&mut Writer<'a>)) {
        self.emit_pass(
            &Map::from_plan_order(self.out.job.plan),
            self.run_bits(),
            [states, saved],
            |scheduler| body(&mut scheduler.out),
        );
    }

    /// Applies `windows` to `states`. The last window stores only the `required_states` states.
    pub fn emit_windows(
        &mut self,
        windows: &[Window],
        states: States,
        inverse: bool,
        required_states: States,
    ) {
        let plan = self.out.job.plan;
        for (number, window) in (1..).zip(windows) {
            let (map, block_bits) =
                window.blocks.as_ref().map_or((Map::from_plan_order(plan), plan.bits), |blocks| {
                    let basis = [blocks.inner.basis(), blocks.outer.clone()].concat();
                    (Map { origin: 0, basis }, plan.bits - blocks.outer.len())
                });
            let saved = if number == windows.len() { required_states } else { states };
            self.emit_pass(&map, block_bits, [states, saved], |scheduler| {
                window
                    .steps
                    .iter()
                    .for_each(|step| gates::emit_step(&mut scheduler.out, step, states, inverse));
            });
        }
    }

    /// Writes a copy of `state` to `array`, in the natural order or through `map`.
    pub fn emit_copy(&mut self, state: States, array: Array, map: Option<&Map>) {
        let natural = Map::from_plan_order(self.out.job.plan);
        self.emit_pass(&natural, self.run_bits(), [state, 0], |scheduler| {
            scheduler.emit_transfer(Opcode::Store, state, array, map.unwrap_or(&natural))
        });
    }

    /// Makes all of `state` readable: from shared memory if it is a single block, and otherwise from its global buffer.
    pub fn flush(&mut self, state: States) {
        if *self.location_mut(state) != Some(Array::global_buffer(state)) || self.out.job.is_single_block() {
            self.emit_natural_pass(state, state, |_| ());
        }
    }

    /// Writes `state`, which is in the order before the first window, to `array` in the order of the basis.
    pub fn export_initial_order(&mut self, state: States, array: Array) {
        let (plan, global_buffer) = (self.out.job.plan, Array::global_buffer(state));
        if *self.location_mut(state) != Some(global_buffer) {
            self.emit_copy(state, global_buffer, None);
            self.set_location(state, global_buffer);
        }
        self.emit_pass(&Map::initial_order(plan), self.run_bits(), [state, 0], |scheduler| {
            scheduler.emit_transfer(Opcode::Store, state, array, &Map::from_plan_order(plan))
        });
    }
}
