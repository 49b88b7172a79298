//! The circuit of Szegedy's walk, on two registers that each hold a node.

use ndarray::Array1;

use super::chain::Chain;
use crate::primitives::gate_counts::GateCounts;
use crate::primitives::{Tree, build_phase_flip, check_gates, count_index_qubits, load};
use crate::{Circuit, Resources, Result};

pub const CIRCUIT_NAME: &str = "the walk";

/// The approximate gate count of `step_count` steps and the state preparation.
pub fn estimate_gate_count(node_count: usize, step_count: usize) -> f64 {
    4f64.powi(count_index_qubits(node_count) as i32) * (4.0 * step_count as f64 + 1.0)
}

/// The circuits that prepare the initial state and that apply one step.
pub fn build_circuits(chain: &Chain, marked: &[usize]) -> Result<[Circuit; 2]> {
    let (nodes, qubit_count) = (chain.node_count(), count_index_qubits(chain.node_count()));
    check_gates(CIRCUIT_NAME, estimate_gate_count(nodes, 1))?;
    let build_tree = |node: usize| {
        let distribution =
            chain.google.multiply(&Array1::from_shape_fn(nodes, |j| f64::from(j == node)), 1)?;
        Ok(Tree::new(distribution.into_iter().map(f64::sqrt), qubit_count))
    };
    let trees = (0..1 << qubit_count).map(build_tree).collect::<Result<Vec<_>>>()?;
    let mut load_neighbors = Circuit::new(2 * qubit_count)?;
    load(&mut load_neighbors, 0..qubit_count, qubit_count..2 * qubit_count, &Vec::from_iter(&trees))?;

    let (mut preparation, mut step) = (load_neighbors.empty_like(), load_neighbors.empty_like());
    load(&mut preparation, 0..0, 0..qubit_count, &[&Tree::new(vec![1.0; nodes], qubit_count)])?;
    preparation.extend(load_neighbors.instructions().iter().cloned())?;
    // Each application of `U` lacks a factor of -1, which the other cancels.
    for _ in 0..2 {
        step.extend(load_neighbors.inverse()?.instructions().iter().cloned())?;
        step.extend(build_reflection(qubit_count, marked)?.instructions().iter().cloned())?;
        step.extend(load_neighbors.instructions().iter().cloned())?;
        (0..qubit_count)
            .try_for_each(|qubit| step.gate("swap", [], [qubit, qubit_count + qubit]).map(drop))?;
    }
    Ok([preparation, step])
}

/// The phase -1 where the second register is 0 and the first holds a node that is not marked.
fn build_reflection(qubit_count: usize, marked: &[usize]) -> Result<Circuit> {
    let mut circuit = Circuit::new(2 * qubit_count)?;
    circuit.append(build_phase_flip(qubit_count..2 * qubit_count, 0)?)?;
    for &node in marked {
        circuit.append(build_phase_flip(0..2 * qubit_count, node << qubit_count)?)?;
    }
    Ok(circuit)
}

pub fn count_resources(node_count: usize, marked: &[usize], step_count: usize) -> Result<Resources> {
    let qubit_count = count_index_qubits(node_count);
    let load_neighbors = (qubit_count..2 * qubit_count)
        .fold(GateCounts::loading(0), |sum, selects| sum + GateCounts::multiplexed(selects));
    let half_step = load_neighbors * 2.0
        + build_reflection(qubit_count, marked)?.resources()?.into()
        + GateCounts::swaps(qubit_count);
    Ok((GateCounts::loading(qubit_count) + load_neighbors + half_step * (2.0 * step_count as f64))
        .to_resources(2 * qubit_count))
}
