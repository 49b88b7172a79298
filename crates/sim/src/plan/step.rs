//! Steps: ops in the coordinates of a block, as the kernels take them.

use std::collections::VecDeque;

use num_complex::Complex64;

use super::Plan;
use super::angles::Slot;
use super::cache_blocking::{BlockCoordinates, PassDirection};
use super::gf2::{self, Parity, Span, SubspaceIter, has_odd_parity};
use super::lower::NEGLIGIBLE;
use super::op::{Footprint, Op, Operator, Rotation};
use super::walsh::{TABLE_BITS, Walsh};
use crate::Matrix;
use crate::math::matrix;

/// The number of ops that are searched for rotations that can share a pass.
const LOOK_AHEAD: usize = 24;

/// Returns the bit mask of lanes whose index has odd parity under `mask`, complemented if `flip`.
pub fn lanes_where_odd(mask: u64, flip: bool) -> u32 {
    const WHERE_SET: [u64; 5] = [0xaaaa_aaaa, 0xcccc_cccc, 0xf0f0_f0f0, 0xff00_ff00, 0xffff_0000];
    gf2::combine(&WHERE_SET, mask) as u32 ^ if flip { u32::MAX } else { 0 }
}

/// A [`Parity`] as a function of a block index, a position in the block, and a lane.
#[derive(Debug, Clone, Copy)]
pub struct LocalParity {
    /// The mask on the position.
    pub inner: u64,
    /// The mask on the block index.
    pub outer: u64,
    /// The lanes in which it is 1 at position 0 of block 0.
    pub lanes: u32,
}

impl LocalParity {
    /// The lanes in which it is 1.
    #[inline(always)]
    pub fn at(&self, block: u64, position: usize) -> u32 {
        self.lanes
            ^ u32::from(has_odd_parity((block & self.outer) ^ (position as u64 & self.inner))).wrapping_neg()
    }
}

/// The positions of a block at which some parities are all 0.
pub struct Region {
    /// Each parity, with an XOR offset that inverts it and no earlier parity, or 0 if none exists.
    pub constraints: Vec<(LocalParity, usize)>,
    /// Enumerates the region from any one of its positions.
    pub walk: SubspaceIter,
}

impl Region {
    fn new(parities: impl Iterator<Item = LocalParity>, bit_count: usize) -> Self {
        let mut free = gf2::unit_vectors(bit_count);
        let constraints =
            parities.map(|p| (p, gf2::restrict(&mut free, p.inner).unwrap_or(0) as usize)).collect();
        Self { constraints, walk: SubspaceIter::ascending(&free) }
    }

    /// For each set of lanes that agree on the region, the lanes and one of its positions in `block`.
    pub fn iter_starts(&self, block: u64) -> impl Iterator<Item = (u32, usize)> {
        let mut remaining = u32::MAX;
        std::iter::from_fn(move || {
            while remaining != 0 {
                let (lane, mut lanes, mut start, mut empty) =
                    (remaining.trailing_zeros(), remaining, 0, false);
                for &(parity, correction) in &self.constraints {
                    let violated = parity.at(block, start);
                    if violated >> lane & 1 == 1 {
                        (lanes, start, empty) =
                            (lanes & violated, start ^ correction, empty || correction == 0);
                    } else {
                        lanes &= !violated;
                    }
                }
                remaining &= !lanes;
                if !empty {
                    return Some((lanes, start));
                }
            }
            None
        })
    }
}

/// A Givens rotation of pairs of real numbers. Its positions count vectors, not elements.
#[derive(Debug, Clone, Copy)]
pub struct GivensRotation {
    /// The XOR offset from `x` to `y`.
    pub direction: usize,
    /// Where it is 1, `x` and `y` are swapped.
    pub role: LocalParity,
    /// The angle.
    pub slot: Slot,
}

/// Commuting rotations that share a pass.
pub struct Rotations {
    /// The rotations.
    pub rotations: Vec<GivensRotation>,
    /// Whether each direction inverts every role, as in a layer of RX gates, and not just its own.
    pub twisted: bool,
    /// The positions at which the `inner` part of every role is 0, one from each group that is mixed.
    pub walk: SubspaceIter,
    /// Whether any angle needs a gradient.
    pub trainable: bool,
}

/// The product of `exp(-i t (-1)^parity / 2)` over some terms.
pub struct Phases {
    /// Each parity and angle.
    pub terms: Vec<(LocalParity, Slot)>,
    /// The number of elements that one table covers.
    pub run: usize,
    /// The transform for the terms' masks within a run.
    pub walsh: Walsh,
}

impl Phases {
    fn new(terms: &[(Parity, Slot)], coordinate_map: &BlockCoordinates, table_bits: usize) -> Self {
        let terms: Vec<_> =
            terms.iter().map(|&(parity, slot)| (coordinate_map.parity(parity), slot)).collect();
        let run = 1 << table_bits.min(coordinate_map.bits());
        Self { walsh: Walsh::new(terms.iter().map(|(parity, _)| parity.inner as usize % run)), terms, run }
    }

    /// Creates the pass as one table over the full state.
    pub(super) fn unblocked(terms: &[(Parity, Slot)], bit_count: usize) -> Self {
        Self::new(terms, &BlockCoordinates::unblocked(bit_count), bit_count)
    }
}

/// A matrix without its zeros, and without the rows that it shares with the identity.
pub struct Sparse {
    /// Each stored row, and the end offset of its entries.
    pub rows: Vec<(usize, usize)>,
    /// The column and value of each entry.
    pub entries: Vec<(usize, Complex64)>,
    /// Whether every value is real.
    pub real: bool,
}

impl Sparse {
    fn new(matrix: &Matrix) -> Self {
        let (mut rows, mut entries) = (Vec::new(), Vec::new());
        for (row, values) in matrix.outer_iter().enumerate() {
            let nonzeros: Vec<_> =
                values.iter().copied().enumerate().filter(|(_, z)| z.norm() > NEGLIGIBLE).collect();
            if nonzeros != [(row, Complex64::ONE)] {
                entries.extend(nonzeros);
                rows.push((row, entries.len()));
            }
        }
        Self { real: entries.iter().all(|(_, z)| z.im.abs() < NEGLIGIBLE), rows, entries }
    }
}

/// The groups of elements that a matrix mixes.
pub struct Groups {
    /// The first element of each group.
    pub region: Region,
    /// The XOR offset from there to the element of each matrix column.
    pub offsets: Vec<usize>,
}

/// One pass over a block. In the backward pass, kernels negate the angles, and fixed matrices are adjoints.
pub enum Step {
    /// Rotations of the whole block.
    Rotations(Rotations),
    /// A rotation of part of it. The region holds each pair's `x`.
    Conditional(GivensRotation, Region),
    /// A phase pass, a run at a time. Its phases are one of [`Plan::tables`], or else are computed for each run.
    Phases(Phases, Option<usize>),
    /// One of [`Plan::tables`], over a state that is a single run, with its own
    /// [accumulators](Plan::table_accumulator_offset).
    Table(usize),
    /// A fixed matrix.
    Sparse(Groups, Sparse),
    /// One of [`Plan::dense_operators`]. Unless it is unitary, the backward pass has the state from before it.
    Dense(Groups, usize),
}

/// The steps for the `ops` of one window.
pub(super) fn build_steps(
    plan: &Plan,
    coordinate_map: &BlockCoordinates,
    ops: Vec<(&Op, Footprint)>,
    pass_direction: PassDirection,
) -> Vec<Step> {
    let part_bits = usize::from(plan.complex);
    let on_vectors = |parity: Parity| {
        let parity = coordinate_map.parity(parity);
        LocalParity { inner: parity.inner << part_bits, ..parity }
    };
    let givens = |rotation: &Rotation<Slot>| {
        let part = u64::from(rotation.imaginary);
        let role = on_vectors(rotation.role.inverted(rotation.imaginary));
        let direction = (coordinate_map.direction(rotation.direction) << part_bits | part) as usize;
        GivensRotation {
            direction,
            role: LocalParity { inner: role.inner | part, ..role },
            slot: rotation.angle,
        }
    };
    let as_unconditional = |op: &Op| match op {
        Op::Rotation(rotation) if rotation.conditions.is_empty() => Some(givens(rotation)),
        _ => None,
    };
    let mut pending = VecDeque::from(ops);
    let mut steps = Vec::new();
    while let Some((op, _)) = pending.pop_front() {
        steps.push(match op {
            Op::Rotation(rotation) if rotation.conditions.is_empty() => {
                let rotations = take_fusable_rotations(
                    givens(rotation),
                    &mut pending,
                    plan.layout.radix,
                    as_unconditional,
                );
                Step::Rotations(Rotations::new(plan, rotations, coordinate_map.bits() + part_bits))
            }
            Op::Rotation(rotation) => {
                let givens = givens(rotation);
                let parities =
                    [givens.role].into_iter().chain(rotation.conditions.iter().copied().map(on_vectors));
                Step::Conditional(givens, Region::new(parities, coordinate_map.bits() + part_bits))
            }
            Op::Phases(terms) => Step::Phases(Phases::new(terms, coordinate_map, TABLE_BITS), None),
            Op::Table(table, _) if plan.bits <= TABLE_BITS => Step::Table(*table),
            Op::Table(table, terms) => {
                Step::Phases(Phases::new(terms, coordinate_map, TABLE_BITS), Some(*table))
            }
            Op::Matrix { targets, conditions, operator } => {
                let parities = targets
                    .iter()
                    .map(|axis| &axis.value)
                    .chain(conditions)
                    .map(|&p| coordinate_map.parity(p));
                let directions: Vec<_> =
                    targets.iter().rev().map(|axis| coordinate_map.direction(axis.direction)).collect();
                let offsets =
                    gf2::combinations(&directions).into_iter().map(|offset| offset as usize).collect();
                let groups = Groups { region: Region::new(parities, coordinate_map.bits()), offsets };
                match (operator, pass_direction) {
                    (Operator::Fixed { matrix, .. }, PassDirection::Forward) => {
                        Step::Sparse(groups, Sparse::new(matrix))
                    }
                    (Operator::Fixed { matrix, .. }, PassDirection::Backward) => {
                        Step::Sparse(groups, Sparse::new(&matrix::adjoint(matrix)))
                    }
                    (Operator::Prepared { index, .. }, _) => Step::Dense(groups, *index),
                    (Operator::Dense(..), _) => {
                        unreachable!("dense operators are prepared before scheduling")
                    }
                }
            }
        });
    }
    steps
}

/// Returns `first` and the pending rotations that can share its pass, which are removed from `pending`.
fn take_fusable_rotations(
    first: GivensRotation,
    pending: &mut VecDeque<(&Op, Footprint)>,
    radix: usize,
    as_unconditional: impl Fn(&Op) -> Option<GivensRotation>,
) -> Vec<GivensRotation> {
    let fits = |rotations: &[GivensRotation]| {
        let pairs = || (0..rotations.len()).flat_map(|a| (0..a).map(move |b| (rotations[a], rotations[b])));
        let independent = pairs().all(|(a, b)| !a.inverts(&b) && !b.inverts(&a));
        let twisted = pairs().all(|(a, b)| a.role.inner == b.role.inner);
        (independent || twisted)
            && rotations.iter().map(|givens| givens.direction as u64).collect::<Span>().len()
                == rotations.len()
    };
    let (mut rotations, mut skipped_footprint, mut skipped) = (vec![first], Footprint::default(), 0);
    while rotations.len() < radix
        && skipped < LOOK_AHEAD
        && let Some((op, footprint)) = pending.get(skipped)
    {
        match as_unconditional(op).map(|givens| [&rotations[..], &[givens]].concat()) {
            Some(extended) if footprint.commutes_with(&skipped_footprint) && fits(&extended) => {
                rotations = extended;
                pending.remove(skipped);
            }
            _ => {
                skipped_footprint.add(footprint);
                skipped += 1;
            }
        }
    }
    rotations
}

impl GivensRotation {
    fn inverts(&self, other: &Self) -> bool {
        has_odd_parity(self.direction as u64 & other.role.inner)
    }
}

impl Rotations {
    fn new(plan: &Plan, rotations: Vec<GivensRotation>, bit_count: usize) -> Self {
        let twisted = rotations.len() > 1 && rotations[0].inverts(&rotations[1]);
        // A group starts where every role is 0. Twisted rotations have one common role, so extra pivots are needed.
        let mut starts = gf2::unit_vectors(bit_count);
        let differences: Span = rotations[1..]
            .iter()
            .filter(|_| twisted)
            .map(|t| (t.direction ^ rotations[0].direction) as u64)
            .collect();
        let pivots = differences.basis().iter().map(|vector| 1 << vector.ilog2());
        for mask in rotations.iter().map(|givens| givens.role.inner).chain(pivots) {
            gf2::restrict(&mut starts, mask);
        }
        let trainable = rotations.iter().any(|givens| !plan.angles.is_constant(givens.slot));
        Self { rotations, twisted, walk: SubspaceIter::ascending(&starts), trainable }
    }
}

/// Returns the distinct accumulators that the backward pass of `steps` adds to, excluding those of tables.
pub(super) fn collect_accumulators(plan: &Plan, steps: &[Step]) -> Vec<usize> {
    let mut accumulators = Vec::new();
    for step in steps {
        match step {
            Step::Rotations(rotations) => {
                accumulators.extend(rotations.rotations.iter().map(|givens| givens.slot))
            }
            Step::Conditional(givens, _) => accumulators.push(givens.slot),
            Step::Phases(phases, _) => accumulators.extend(phases.terms.iter().map(|&(_, slot)| slot)),
            Step::Dense(_, index) => accumulators.extend(plan.dense_operators[*index].accumulators.clone()),
            Step::Table(_) | Step::Sparse(..) => {}
        }
    }
    accumulators.sort_unstable();
    accumulators.dedup();
    accumulators
}
