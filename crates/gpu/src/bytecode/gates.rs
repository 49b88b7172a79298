//! The instructions for the steps of a window.

use ketlearn_sim::Complex64;
use ketlearn_sim::plan::angles::Slot;
use ketlearn_sim::plan::gf2::{Span, SubspaceIter};
use ketlearn_sim::plan::step::{GivensRotation, Groups, LocalParity, Phases, Step};

use super::matrices;
use super::transfers::{LAMBDA, PSI, States};
use super::writer::{NONE, Opcode, Writer, encode_parity};
use crate::real_bytes;

/// The size in bytes of one row of shared memory's banks.
const BANK_BYTES: usize = 128;

pub fn emit_step(out: &mut Writer<'_>, step: &Step, states: States, inverse: bool) {
    match step {
        Step::Rotations(all) => emit_rotate(
            out,
            &all.rotations,
            all.twisted,
            &emit_region(out, &[], &all.walk, false),
            states,
            inverse,
        ),
        Step::Conditional(rotation, part) => {
            // The region contains the first element of each pair, in every block.
            let rotation = GivensRotation { role: LocalParity { inner: 0, outer: 0, lanes: 0 }, ..*rotation };
            emit_rotate(
                out,
                &[rotation],
                false,
                &emit_region(out, &part.constraints, &part.walk, false),
                states,
                inverse,
            );
        }
        Step::Phases(terms, _) => emit_phases(out, terms, states, inverse),
        Step::Table(table) => emit_phases(out, &out.job.plan.tables[*table], states, inverse),
        Step::Sparse(groups, matrix) => {
            for state in [PSI, LAMBDA].into_iter().filter(|state| states & state != 0) {
                emit_multiply(out, state, groups, (&matrix.rows, &matrix.entries), NONE);
            }
        }
        Step::Dense(groups, index) => {
            let dimension = groups.offsets.len();
            let rows = Vec::from_iter((0..dimension).map(|row| (row, (row + 1) * dimension)));
            let entries =
                Vec::from_iter((0..dimension * dimension).map(|entry| (entry % dimension, Complex64::ZERO)));
            let matrix_offset = matrices::get_offset(out.job.plan, *index, inverse) as u64;
            if states != PSI | LAMBDA || out.job.plan.dense_operators[*index].function.is_unitary() {
                emit_multiply(
                    out,
                    if states == LAMBDA { LAMBDA } else { PSI },
                    groups,
                    (&rows, &entries),
                    matrix_offset,
                );
            }
            if states == PSI | LAMBDA {
                let (gradient_slot, sum) = out.allocate_gradient_slots(2 * dimension * dimension);
                out.crosses.push((*index, sum));
                let offsets = Vec::from_iter(groups.offsets.iter().map(|&offset| offset as u64));
                let part = emit_region(out, &groups.region.constraints, &groups.region.walk, true);
                out.emit(Opcode::Cross, &[&[gradient_slot, dimension as u64], &part, &offsets]);
                emit_multiply(out, LAMBDA, groups, (&rows, &entries), matrix_offset);
            }
        }
    }
}

/// Allocates gradient slots for these angles and returns the first, or [`NONE`] if no gradient is required.
fn allocate_angle_slots(
    out: &mut Writer<'_>,
    states: States,
    slots: impl ExactSizeIterator<Item = Slot> + Clone,
) -> u64 {
    let angles = &out.job.plan.angles;
    if states != PSI | LAMBDA || slots.clone().all(|slot| angles.is_constant(slot)) {
        return NONE;
    }
    let (gradient_slot, sum) = out.allocate_gradient_slots(slots.len());
    out.angle_gradients.extend((sum..).zip(slots));
    gradient_slot
}

fn emit_rotate(
    out: &mut Writer<'_>,
    rotations: &[GivensRotation],
    twisted: bool,
    region: &[u64],
    states: States,
    inverse: bool,
) {
    let gradient_slot = allocate_angle_slots(out, states, rotations.iter().map(|rotation| rotation.slot));
    let words = Vec::from_iter(rotations.iter().flat_map(|rotation| {
        [rotation.direction as u64, encode_parity(rotation.role), rotation.slot as u64]
    }));
    out.emit(
        Opcode::Rotate,
        &[&[states, inverse.into(), gradient_slot, twisted.into(), rotations.len() as u64], &words, region],
    );
}

fn emit_phases(out: &mut Writer<'_>, phases: &Phases, states: States, inverse: bool) {
    let mut terms = Vec::from_iter(phases.terms.iter().map(|&(sign, slot)| (sign, slot, 1.0)));
    let words = out.encode_terms(&mut terms);
    let gradient_slot = allocate_angle_slots(out, states, terms.iter().map(|term| term.1));
    out.emit(Opcode::Phases, &[&[states, inverse.into(), gradient_slot], &words]);
}

/// Each row of a matrix with the end of its entries, and each entry's column and value.
type Entries<'a> = (&'a [(usize, usize)], &'a [(usize, Complex64)]);

fn emit_multiply(
    out: &mut Writer<'_>,
    state: States,
    groups: &Groups,
    (rows, entries): Entries<'_>,
    matrix_offset: u64,
) {
    let offset = |index: usize| groups.offsets[index] as u64;
    let starts = [0].into_iter().chain(rows.iter().map(|row| row.1));
    let bounds = Vec::from_iter(
        rows.iter().zip(starts).flat_map(|(&(row, end), start)| [offset(row), start as u64, end as u64]),
    );
    let values = Vec::from_iter(
        entries
            .iter()
            .flat_map(|&(column, z)| [offset(column), out.encode_real(z.re), out.encode_real(z.im)]),
    );
    let part = emit_region(out, &groups.region.constraints, &groups.region.walk, true);
    out.emit(Opcode::Multiply, &[&[state, matrix_offset, rows.len() as u64], &part, &bounds, &values]);
}

/// Encodes a region whose positions count amplitudes if `counts_amplitudes`, and otherwise reals.
///
/// Basis vectors that map to different shared memory banks come first, since a warp's lanes differ in those.
fn emit_region(
    out: &Writer<'_>,
    constraints: &[(LocalParity, usize)],
    walk: &SubspaceIter,
    counts_amplitudes: bool,
) -> Vec<u64> {
    let banks = (BANK_BYTES / real_bytes(out.job.dtype)) as u64;
    let bank = |vector: u64| {
        let real = vector << u64::from(counts_amplitudes && out.job.plan.complex);
        (0..4).fold(0, |bank, digit| bank ^ (real / banks.pow(digit) % banks))
    };
    let mut banks_used = Span::default();
    let (bank_distinct, rest): (Vec<_>, Vec<_>) =
        walk.basis().into_iter().partition(|&vector| banks_used.insert(bank(vector)));
    let corrections = Vec::from_iter(
        constraints.iter().flat_map(|&(sign, correction)| [encode_parity(sign), correction as u64]),
    );
    [
        &[constraints.len() as u64],
        &corrections[..],
        &[(bank_distinct.len() + rest.len()) as u64],
        &bank_distinct,
        &rest,
    ]
    .concat()
}
