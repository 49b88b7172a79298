//! Cache blocking: windows of ops whose directions span a subspace small enough to stay in cache.
//!
//! The cosets of that subspace are *blocks*. The ops never mix two blocks, so each block is gathered, processed by all
//! ops of the window, and scattered back.
//!
//! Where lanes hold qubits, the copy also transposes: the lane qubits join the block's elements, and the lanes
//! take *spectator* directions that no op of the window mixes. So no kernel ever shuffles lanes.

use std::collections::VecDeque;

use super::Plan;
use super::gf2::{self, Parity, Span, SubspaceIter};
use super::op::{Footprint, Op};
use super::step::{self, LocalParity, Step, lanes_where_odd};

/// The maximum number of ops that a window skips while searching for more. It keeps planning time linear.
const LOOK_AHEAD: usize = 256;

/// The direction of a pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PassDirection {
    /// The ops in order.
    Forward,
    /// Their adjoints, in reverse order.
    Backward,
}

/// Steps that run on one block at a time.
pub struct Window {
    /// The partition of the state, or `None` if it is a single block that is updated in place.
    pub blocks: Option<Blocks>,
    /// The steps, in the order in which they run.
    pub steps: Vec<Step>,
    /// The [accumulators](Plan::accumulator_count) that the backward pass of these steps adds to.
    pub accumulators: Vec<usize>,
}

/// The positions of each block's elements in the state.
pub struct Blocks {
    /// Block `b` starts at element [`gf2::combine`]`(outer, b)`.
    pub outer: Vec<u64>,
    /// The offset of each group of elements from the block's start, in block order.
    pub inner: SubspaceIter,
    /// From the start of a group, the elements that are transposed together. It is `[0]` if lanes hold rows.
    pub group: Vec<usize>,
}

/// The coordinates of one window. All vectors are in elements, with the lane bits dropped.
pub(super) struct BlockCoordinates {
    lane_bits: usize,
    inner: Span,
    spectators: Vec<u64>,
    outer: Vec<u64>,
}

impl BlockCoordinates {
    /// The element bits of a block.
    pub fn bits(&self) -> usize {
        self.lane_bits + self.inner.len()
    }

    /// Converts a direction to an XOR offset between a block's elements.
    pub fn direction(&self, direction: u64) -> u64 {
        self.inner.express(direction >> self.lane_bits) << self.lane_bits
            | (direction % (1 << self.lane_bits))
    }

    /// A parity, as a function of block, element and lane.
    pub fn parity(&self, parity: Parity) -> LocalParity {
        let (high, low) = (parity.mask >> self.lane_bits, parity.mask % (1 << self.lane_bits));
        LocalParity {
            inner: gf2::coordinates(high, self.inner.basis()) << self.lane_bits | low,
            outer: gf2::coordinates(high, &self.outer),
            lanes: lanes_where_odd(gf2::coordinates(high, &self.spectators), parity.flip),
        }
    }

    pub fn unblocked(bit_count: usize) -> Self {
        Self {
            lane_bits: 0,
            inner: gf2::unit_vectors(bit_count).into_iter().collect(),
            spectators: vec![],
            outer: vec![],
        }
    }

    /// Pads `mixed` with low bits to a block of `block_bits`, so that blocks consist of long contiguous runs.
    fn new(plan: &Plan, mixed: Span, block_bits: usize, ops: &[(&Op, Footprint)]) -> Self {
        let lane_bits = plan.layout.lane_bits;
        let mut outer = find_complement(&mixed, gf2::unit_vectors(plan.bits - lane_bits));
        let padding: Vec<_> = outer.drain(..block_bits - mixed.len()).collect();

        // An op whose conditions differ between lanes runs once for each kind of lane. Avoid that if possible.
        let mut candidates = [&padding, mixed.basis()].concat();
        let conditional = |op: &Op| match op {
            Op::Rotation(rotation) => !rotation.conditions.is_empty(),
            op => matches!(op, Op::Matrix { .. }),
        };
        for mask in
            ops.iter().filter(|(op, _)| lane_bits > 0 && conditional(op)).flat_map(|(op, _)| op.masks())
        {
            let mut restricted = candidates.clone();
            if gf2::restrict(&mut restricted, mask >> lane_bits).is_some()
                && find_complement(&mixed, restricted.clone()).len() >= lane_bits
            {
                candidates = restricted;
            }
        }
        let mut spectators = find_complement(&mixed, candidates);
        spectators.truncate(lane_bits);
        let padding = find_complement(&mixed.basis().iter().chain(&spectators).copied().collect(), padding);
        Self { lane_bits, inner: mixed.basis().iter().copied().chain(padding).collect(), spectators, outer }
    }
}

/// Returns a maximal subset of `vectors` that is linearly independent of `span`.
fn find_complement(span: &Span, mut vectors: Vec<u64>) -> Vec<u64> {
    let mut span = span.clone();
    vectors.retain(|&vector| span.insert(vector));
    vectors
}

/// Partitions `ops` into windows.
pub(super) fn schedule(plan: &Plan, ops: &[Op], pass_direction: PassDirection) -> Vec<Window> {
    let mut pending: VecDeque<_> = ops.iter().map(|op| (op, Footprint::new(op))).collect();
    if pass_direction == PassDirection::Backward {
        pending.make_contiguous().reverse();
    }
    let lane_bits = plan.layout.lane_bits;
    let mut windows = Vec::new();
    while let Some((_, first)) = pending.front() {
        let (coordinate_map, ops) = if plan.is_unblocked() {
            (BlockCoordinates::unblocked(plan.bits), pending.drain(..).collect())
        } else {
            let requested_bits =
                plan.layout.block_bits[pass_direction as usize].max(first.directions().len() + lane_bits);
            let block_bits = requested_bits.min(plan.bits - lane_bits);
            let capacity = block_bits - lane_bits;
            let run_bits = plan.layout.run_bits.min(capacity.saturating_sub(first.directions().len()));
            let (mixed, ops) =
                take_window(plan, &mut pending, gf2::unit_vectors(run_bits).into_iter().collect(), capacity);
            (BlockCoordinates::new(plan, mixed, block_bits, &ops), ops)
        };
        let steps = step::build_steps(plan, &coordinate_map, ops, pass_direction);
        let accumulators = step::collect_accumulators(plan, &steps);
        let blocks = (!plan.is_unblocked()).then(|| Blocks {
            inner: SubspaceIter::new(coordinate_map.inner.basis()),
            group: gf2::combinations(&coordinate_map.spectators)
                .into_iter()
                .map(|element| element as usize)
                .collect(),
            outer: coordinate_map.outer,
        });
        windows.push(Window { blocks, steps, accumulators });
    }
    windows
}

/// Removes every op that is ready to run, while `mixed` grows to at most `capacity` element directions.
fn take_window<'a>(
    plan: &Plan,
    pending: &mut VecDeque<(&'a Op, Footprint)>,
    mut mixed: Span,
    capacity: usize,
) -> (Span, Vec<(&'a Op, Footprint)>) {
    let (mut selected, lane_bits) = (Vec::new(), plan.layout.lane_bits);
    let (mut skipped_footprint, mut skipped) = (Footprint::default(), Vec::new());
    while skipped.len() < LOOK_AHEAD
        && !skipped_footprint.is_full(plan.bits)
        && let Some((op, footprint)) = pending.pop_front()
    {
        let widened = || {
            let mut wider = mixed.clone();
            wider.extend(footprint.directions().iter().map(|direction| direction >> lane_bits));
            Some(wider).filter(|wider| wider.len() <= capacity)
        };
        if footprint.commutes_with(&skipped_footprint)
            && let Some(wider) = widened()
        {
            mixed = wider;
            selected.push((op, footprint));
        } else {
            skipped_footprint.add(&footprint);
            skipped.push((op, footprint));
        }
    }
    skipped.into_iter().rev().for_each(|entry| pending.push_front(entry));
    (mixed, selected)
}
