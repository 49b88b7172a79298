//! Derivatives beyond the executor's own backward pass.
//!
//! All of them use a [`shiftable_circuit`], in which each use of an angle is a separate input. The chain rule then
//! handles shared weights and expressions, and every shifted circuit is one more row of a batch.

pub mod metric;
pub mod second_order;
pub mod shift;
mod shiftable_circuit;

use crate::{Circuit, Result};

/// The circuit with its weights as extra inputs, so that each row has its own gradient with respect to them.
pub fn weights_as_inputs(circuit: &Circuit) -> Result<Circuit> {
    let mut flat = Circuit::new(circuit.n_qubits())?;
    let (inputs, weights) = (flat.inputs(circuit.n_inputs())?, flat.inputs(circuit.n_weights())?);
    flat.compose(circuit, &Vec::from_iter(0..circuit.n_qubits()), &inputs, &weights)?;
    Ok(flat)
}
