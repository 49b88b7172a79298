//! The circuit that stores patterns as a uniform superposition (Ventura and Martinez 2000).
//!
//! One ancilla marks the branch that is being written. The paper has `n` more, with which it builds the
//! rotation under `n` controls. That is one gate here, and decomposes without them.

use std::collections::HashMap;

use super::bits::{differences, distance, is_set};
use super::patterns::PatternSet;
use super::{Kind, Memory};
use crate::primitives::gate_counts::GateCounts;
use crate::primitives::{check_gates, check_run};
use crate::{Circuit, Control, Error, Operation, Result};

const CIRCUIT_NAME: &str = "a memory";

/// Fails unless the patterns are distinct, as the branches of a superposition are.
pub fn check_distinct(pattern_set: &PatternSet) -> Result<()> {
    let mut seen = HashMap::with_capacity(pattern_set.len());
    for (index, pattern) in pattern_set.patterns().enumerate() {
        if let Some(first) = seen.insert(pattern, index) {
            let received = format!("pattern {first} again as pattern {index}");
            return Err(Error::invalid("the patterns of a superposition", "distinct", received));
        }
    }
    Ok(())
}

/// The controls that hold where these `units` have the values of `bits`.
pub fn controls(bits: &[u64], units: impl Iterator<Item = usize>) -> impl Iterator<Item = Control> {
    units.map(|qubit| Control { qubit, value: is_set(bits, qubit) })
}

/// Fails unless the storage circuit and `extra_gates` additional gates can be run.
pub fn check_runnable(pattern_set: &PatternSet, extra_gates: f64) -> Result<()> {
    check_run(CIRCUIT_NAME, pattern_set.units + 1, estimate_gate_count(pattern_set) + extra_gates)
}

fn estimate_gate_count(pattern_set: &PatternSet) -> f64 {
    pattern_set.len() as f64 * (pattern_set.units + 1) as f64
}

/// The storage circuit, if `extra_gates` additional gates fit within the limit. Its last qubit ends in `|0>`.
pub fn circuit(pattern_set: &PatternSet, extra_gates: f64) -> Result<Circuit> {
    check_gates(CIRCUIT_NAME, estimate_gate_count(pattern_set) + extra_gates)?;
    let (marker, zeros) = (pattern_set.units, vec![0; pattern_set.unit_mask.len()]);
    let (mut circuit, mut written) = (Circuit::new(marker + 1)?, &zeros[..]);
    circuit.gate("x", [], [marker])?;
    for (index, pattern) in pattern_set.patterns().enumerate() {
        for unit in differences(written, pattern) {
            circuit.gate("cx", [], [marker, unit])?;
        }
        // Each remaining pattern gets an equal fraction of the marked branch.
        let angle = -2.0 * ((pattern_set.len() - index) as f64).sqrt().recip().asin();
        circuit.append(
            Operation::named("ry", [angle.into()], [marker])?.controlled(controls(pattern, 0..marker)),
        )?;
        written = pattern;
    }
    Ok(circuit)
}

/// The X gates that convert controls on each pattern's zeros to controls on ones, and back.
pub fn open_controls(pattern_set: &PatternSet) -> GateCounts {
    let zeros = pattern_set
        .patterns()
        .map(|pattern| GateCounts::one_qubit_layer(distance(pattern, &pattern_set.unit_mask)));
    zeros.fold(GateCounts::NONE, |sum, layer| sum + layer * 2.0)
}

pub fn count_gates(pattern_set: &PatternSet) -> GateCounts {
    let zeros = vec![0; pattern_set.unit_mask.len()];
    let previous_patterns = [&zeros[..]].into_iter().chain(pattern_set.patterns());
    let writes: usize = previous_patterns.zip(pattern_set.patterns()).map(|(a, b)| distance(a, b)).sum();
    let splits = GateCounts::controlled_rotation(pattern_set.units) * pattern_set.len() as f64;
    GateCounts::one_qubit_layer(1)
        + GateCounts::serial(writes as f64, 0.0)
        + splits
        + open_controls(pattern_set)
}

impl Memory {
    /// The circuit that prepares the uniform superposition of a completion or Hamming memory's patterns.
    /// Its last qubit ends in `|0>`.
    pub fn storage_circuit(&self) -> Result<Circuit> {
        match &self.params.kind {
            Kind::CompletionMemory(_) | Kind::HammingMemory(_) => circuit(&self.pattern_set, 0.0),
            other => Err(Error::invalid("the memory", "a CompletionMemory or a HammingMemory", other.name())),
        }
    }
}
