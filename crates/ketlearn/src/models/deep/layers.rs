//! Truncation of a trained circuit after a layer, for transfer learning.
//!
//! A layer is a sequence of multi-qubit gates, and the one-qubit gates that follow it. The instructions before the
//! first such sequence are also a layer.

use crate::{Circuit, Error, Instruction, Result};

/// Returns the index of the first instruction of each layer.
fn find_layer_starts(circuit: &Circuit) -> Vec<usize> {
    let is_entangling = |step: &Instruction| matches!(step, Instruction::Gate(_)) && step.qubits().len() > 1;
    let steps = circuit.instructions();
    (0..steps.len())
        .filter(|&index| index == 0 || (is_entangling(&steps[index]) && !is_entangling(&steps[index - 1])))
        .collect()
}

/// The number of layers.
pub fn count_layers(circuit: &Circuit) -> usize {
    find_layer_starts(circuit).len()
}

/// Truncates `circuit` after `count` layers, preserving its inputs and weights.
pub fn first_layers(circuit: &Circuit, count: usize) -> Result<Circuit> {
    let (starts, mut truncated) = (find_layer_starts(circuit), circuit.empty_like());
    if count > starts.len() {
        return Err(Error::invalid(
            "the cut",
            format!("after at most {} layers, which is all", starts.len()),
            count,
        ));
    }
    let end = starts.get(count).copied().unwrap_or(circuit.instructions().len());
    truncated.extend(circuit.instructions()[..end].iter().cloned())?;
    Ok(truncated)
}
