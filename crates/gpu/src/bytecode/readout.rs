//! The instructions that read the final state, and that seed its cotangent.

use ketlearn_sim::plan::Plan;
use ketlearn_sim::plan::gf2::{coordinates, unit_vectors};
use ketlearn_sim::plan::measure::{Group, Measure};
use ketlearn_sim::plan::step::LocalParity;

use super::tape::{Edge, emit_gather};
use super::transfers::{Array, LAMBDA, PSI, TransferScheduler};
use super::writer::{NONE, Opcode, Writer};

/// Each thread sums at least `2^SUMMED_BITS` probabilities, and more if there would be over `2^ITEM_BITS` threads.
const SUMMED_BITS: usize = 5;
const ITEM_BITS: usize = 16;

/// The bit offset of a density matrix's row within an index, or 0 for a pure state.
fn get_row_shift(plan: &Plan) -> usize {
    if plan.density { plan.bits / 2 } else { 0 }
}

/// The terms of a group, with their signs as functions of a run of the state and a position in it.
fn collect_terms(out: &mut Writer<'_>, group: &Group, factor: f64) -> Vec<(LocalParity, usize, f64)> {
    let (shift, bit_count) = (get_row_shift(out.job.plan), out.current_launch().block_bits);
    let local =
        |mask: u64| LocalParity { inner: mask % (1 << bit_count), outer: mask >> bit_count, lanes: 0 };
    group
        .terms
        .iter()
        .map(|term| (local(term.sign.inner << shift), term.output, factor * term.weight))
        .collect()
}

pub fn emit_readout(scheduler: &mut TransferScheduler<'_>) {
    let job = scheduler.out.job;
    scheduler.flush(PSI);
    match &job.plan.measure {
        Measure::State => scheduler.emit_copy(PSI, Array::Values, None),
        Measure::Probabilities(bits) => emit_probabilities(&mut scheduler.out, bits),
        Measure::Paulis(groups) => {
            let mut outputs = Vec::from_iter((0..job.width).map(|output| (output, Vec::new())));
            scheduler.emit_natural_pass(PSI, 0, |out| {
                for group in groups {
                    let mut terms = collect_terms(out, group, 1.0);
                    let (words, (gradient_slot, first)) =
                        (out.encode_terms(&mut terms), out.allocate_gradient_slots(terms.len()));
                    out.emit(
                        Opcode::Expect,
                        &[&[group.flips as u64, group.imaginary.into(), gradient_slot], &words],
                    );
                    for (sum, (_, output, factor)) in (first..).zip(terms) {
                        outputs[output].1.push(Edge::Sum(sum, factor));
                    }
                }
            });
            scheduler.out.reduce_partials();
            scheduler.out.launch_one_block(job.width);
            emit_gather(&mut scheduler.out, true, &outputs);
        }
    }
}

fn emit_probabilities(out: &mut Writer<'_>, measured: &[u64]) {
    let (plan, shift) = (out.job.plan, get_row_shift(out.job.plan));
    let qubits = unit_vectors(plan.bits - shift);
    let unmeasured_qubits = Vec::from_iter(qubits.iter().copied().filter(|bit| !measured.contains(bit)));
    // A thread sums over the highest bits, so that neighboring threads read neighboring amplitudes.
    let (parts, summed) = unmeasured_qubits.split_at(
        unmeasured_qubits.len().saturating_sub(SUMMED_BITS.max(qubits.len().saturating_sub(ITEM_BITS))),
    );
    let items = Vec::from_iter(qubits.iter().copied().filter(|bit| !summed.contains(bit)));
    let partial_offsets =
        Vec::from_iter(items.iter().map(|&bit| coordinates(bit, &[parts, measured].concat())));
    let indices = |bits: &[u64]| Vec::from_iter(bits.iter().map(|bit| bit | bit << shift));
    out.launch_threads(1 << items.len());
    let sizes = [out.job.is_single_block().into(), items.len() as u64, summed.len() as u64];
    out.emit(Opcode::Probabilities, &[&sizes, &indices(&items), &partial_offsets, &indices(summed)]);
    out.reduce_partials_into(NONE, 1 << measured.len(), 1 << parts.len());
}

/// Seeds lambda with the cotangent of the final state, which must be [flushed](TransferScheduler::flush).
pub fn emit_seed(scheduler: &mut TransferScheduler<'_>) {
    let plan = scheduler.out.job.plan;
    match &plan.measure {
        Measure::State => scheduler.set_location(LAMBDA, Array::Cotangent),
        Measure::Probabilities(measured) => scheduler.emit_natural_pass(PSI | LAMBDA, LAMBDA, |out| {
            let outcomes =
                Vec::from_iter(unit_vectors(plan.bits).into_iter().map(|bit| coordinates(bit, measured)));
            out.emit(Opcode::SeedProbabilities, &[&outcomes]);
        }),
        Measure::Paulis(groups) => scheduler.emit_natural_pass(PSI | LAMBDA, LAMBDA, |out| {
            for group in groups {
                // A value is linear in a density matrix, and quadratic in a state.
                let mut terms = collect_terms(out, group, if plan.density { 1.0 } else { 2.0 });
                let words = out.encode_terms(&mut terms);
                out.emit(Opcode::Seed, &[&[group.flips as u64, group.imaginary.into()], &words]);
            }
        }),
    }
}
