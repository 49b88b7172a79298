//! Measurements and resets, exactly, by the principle of deferred measurement.
//!
//! A measurement is a CX onto an extra qubit, and a condition on its bit is a control on that qubit. Either each
//! measurement takes a new qubit and the state stays pure, or each bit has one qubit, which channels reset.

use std::collections::{BTreeSet, HashMap};

use super::{extend_circuit, initial_state};
use crate::{
    Channel, Circuit, Control, Error, Executable, Instruction, NoiseModel, Operation, Options, Readout,
    Result,
};

/// The circuit without the measurements of `eligible` qubits that nothing later depends on, and the bit and the
/// qubit of each of those.
pub fn split_off_final_measurements(
    circuit: &Circuit,
    eligible: impl Fn(usize) -> bool,
) -> Result<(Circuit, Vec<(usize, usize)>)> {
    let (mut busy_qubits, mut busy_bits) = (BTreeSet::new(), BTreeSet::new());
    let (mut rest, mut finals) = (Vec::new(), Vec::new());
    for instruction in circuit.instructions().iter().rev() {
        match *instruction {
            Instruction::Measure { qubit, bit }
                if !busy_qubits.contains(&qubit) && !busy_bits.contains(&bit) && eligible(qubit) =>
            {
                finals.push((bit, qubit));
            }
            _ => rest.push(instruction.clone()),
        }
        busy_qubits.extend(instruction.qubits());
        busy_bits.extend(instruction.bits());
    }
    Ok((extend_circuit(circuit.empty_like(), rest.into_iter().rev())?, finals))
}

/// Compiles the result of [`defer_measurements`] on `original`. A memory error reports the number of ancillas.
pub fn compile(
    deferred: &Circuit,
    original: &Circuit,
    readout: &Readout,
    options: &Options,
) -> Result<Box<dyn Executable>> {
    initial_state::compile(deferred, readout, options).map_err(|mut error| {
        let added = deferred.n_qubits() - original.n_qubits();
        if let Error::Memory { what: subject, .. } = &mut error
            && added > 0
        {
            *subject +=
                &format!(" ({added} of them for measurements and resets, which trajectories would avoid)");
        }
        error
    })
}

/// Returns the live bits: the `output_bits`, and those that conditions read.
fn find_live_bits(circuit: &Circuit, output_bits: &[usize]) -> BTreeSet<usize> {
    let conditions = circuit
        .instructions()
        .iter()
        .filter(|instruction| matches!(instruction, Instruction::Conditional(..)));
    conditions.flat_map(Instruction::bits).chain(output_bits.iter().copied()).collect()
}

/// Returns an upper bound on the index bits of the deferred circuit's state, and whether it uses channels.
pub fn estimate_state_bits(circuit: &Circuit, output_bits: &[usize], noise: &NoiseModel) -> (usize, bool) {
    let live = find_live_bits(circuit, output_bits);
    let (mut events, mut noisy) = (0, circuit.is_noisy());
    for instruction in circuit.instructions() {
        events += usize::from(matches!(instruction, Instruction::Measure { .. } | Instruction::Reset(_)));
        noisy |= matches!(instruction, Instruction::Measure { qubit, bit } if live.contains(bit) && noise.readout_error(*qubit).is_some());
    }
    let (pure, mixed) = (circuit.n_qubits() + events, 2 * (circuit.n_qubits() + live.len()));
    if noisy || mixed < pure { (mixed, true) } else { (pure, false) }
}

/// Returns a circuit of gates and channels whose leading qubits end in the same state as those of `circuit`, and the
/// ancilla that holds each of `output_bits`. The circuit must write each of those bits.
pub fn defer_measurements(
    circuit: &Circuit,
    output_bits: &[usize],
    noise: &NoiseModel,
) -> Result<(Circuit, Vec<usize>)> {
    let (live, (_, mixed)) =
        (find_live_bits(circuit, output_bits), estimate_state_bits(circuit, output_bits, noise));
    let (reset, dephase) = (Channel::amplitude_damping(1.0)?, Channel::phase_flip(0.5)?);
    let cx = |control, target| Operation::named("cx", [], [control, target]).map(Instruction::Gate);
    let mut qubit_count = circuit.n_qubits();
    let mut allocate_ancilla = || {
        qubit_count += 1;
        qubit_count - 1
    };
    // The ancilla that holds each bit, and the ancilla that holds a copy of each qubit that was just measured.
    let (mut ancillas, mut copies) = (HashMap::new(), HashMap::new());
    let mut out = Vec::new();
    for instruction in circuit.instructions() {
        let copy = instruction.qubits().iter().filter_map(|qubit| copies.remove(qubit)).last();
        match *instruction {
            Instruction::Measure { qubit, bit } if mixed && !live.contains(&bit) => {
                out.push(Instruction::Channel(dephase.clone(), vec![qubit]));
            }
            Instruction::Measure { qubit, bit } => {
                let reused = ancillas.get(&bit).copied().filter(|_| mixed);
                let ancilla = reused.unwrap_or_else(&mut allocate_ancilla);
                out.extend(reused.map(|ancilla| Instruction::Channel(reset.clone(), vec![ancilla])));
                out.push(cx(qubit, ancilla)?);
                if let Some(error) = noise.readout_error(qubit).filter(|_| mixed) {
                    out.push(Instruction::Channel(Channel::readout_error(error)?, vec![ancilla]));
                }
                ancillas.insert(bit, ancilla);
                copies.insert(qubit, ancilla);
            }
            Instruction::Reset(qubit) if mixed => out.push(Instruction::Channel(reset.clone(), vec![qubit])),
            Instruction::Reset(qubit) => {
                let ancilla = copy.unwrap_or_else(&mut allocate_ancilla);
                out.extend(copy.is_none().then(|| cx(qubit, ancilla)).transpose()?);
                out.push(cx(ancilla, qubit)?);
            }
            // A bit that was never written is 0.
            Instruction::Conditional(ref condition, _)
                if condition.iter().any(|(bit, value)| *value && !ancillas.contains_key(bit)) => {}
            Instruction::Conditional(ref condition, ref operation) => {
                let controls = condition
                    .iter()
                    .filter_map(|&(bit, value)| Some(Control { qubit: *ancillas.get(&bit)?, value }));
                out.push(operation.clone().controlled(controls).into());
            }
            ref other => out.push(other.clone()),
        }
    }
    Ok((
        extend_circuit(circuit.empty_on(qubit_count)?, out)?,
        output_bits.iter().map(|bit| ancillas[bit]).collect(),
    ))
}
