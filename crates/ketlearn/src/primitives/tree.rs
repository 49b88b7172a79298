//! The binary tree of Kerenidis and Prakash (2017), and its state preparation circuit.

use rand::RngExt;

use crate::random::Stream;
use crate::{Circuit, Gate, Operation, Pauli, Result};

/// A binary tree with a vector at the leaves, and at each node the norm of its subtree's leaves.
///
/// Node 1 is the root, and node `k` has the children `2k` and `2k + 1`. The paper stores squares, which could
/// overflow or underflow.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tree {
    nodes: Vec<f64>,
}

impl Tree {
    /// The tree of `values`, padded with zeros to `2^qubit_count` leaves.
    pub fn new(values: impl IntoIterator<Item = f64>, qubit_count: usize) -> Self {
        let mut nodes = vec![0.0; 2 << qubit_count];
        nodes[1 << qubit_count..].iter_mut().zip(values).for_each(|(leaf, value)| *leaf = value);
        for node in (1..1 << qubit_count).rev() {
            nodes[node] = nodes[2 * node].hypot(nodes[2 * node + 1]);
        }
        Self { nodes }
    }

    pub fn qubits(&self) -> usize {
        self.nodes.len().ilog2() as usize - 1
    }

    pub fn norm(&self) -> f64 {
        self.nodes[1]
    }

    /// The nodes at this distance from the root.
    pub fn level(&self, depth: usize) -> &[f64] {
        &self.nodes[1 << depth..2 << depth]
    }

    pub fn leaves(&self) -> &[f64] {
        self.level(self.qubits())
    }

    /// Sets a leaf, and returns the number of nodes written. Each is recomputed from its children, so rounding errors
    /// do not accumulate.
    pub fn set(&mut self, leaf: usize, value: f64) -> u64 {
        let mut node = self.nodes.len() / 2 + leaf;
        self.nodes[node] = value;
        while node > 1 {
            node /= 2;
            self.nodes[node] = self.nodes[2 * node].hypot(self.nodes[2 * node + 1]);
        }
        self.qubits() as u64 + 1
    }

    /// The angle of the RY on qubit `depth`, for each value of the qubits before it.
    pub fn angles(&self, depth: usize) -> impl Iterator<Item = f64> {
        // Adding 0 maps -0.0 to 0.0, so that an empty subtree has the angle 0.
        self.level(depth + 1).chunks(2).map(|pair| 2.0 * (pair[1] + 0.0).atan2(pair[0] + 0.0))
    }

    /// Samples a leaf with probability proportional to its square. The norm must be non-zero.
    pub fn sample(&self, rng: &mut Stream) -> usize {
        let mut node = 1;
        for _ in 0..self.qubits() {
            let left = (self.nodes[2 * node] / self.nodes[node]).powi(2);
            node = 2 * node + usize::from(rng.random::<f64>() >= left);
        }
        node - self.nodes.len() / 2
    }
}

/// Appends `|j>|0> -> |j>|trees[j]>`, where the `selects` hold `j`. There is a tree for every `j`, and a tree of
/// zeros leaves `|0>`.
pub(crate) fn load(
    circuit: &mut Circuit,
    selects: std::ops::Range<usize>,
    targets: std::ops::Range<usize>,
    trees: &[&Tree],
) -> Result<()> {
    for (depth, target) in targets.clone().enumerate() {
        let gate = Gate::Multiplexed { axis: Pauli::Y, selects: selects.len() + depth };
        let angles = trees.iter().flat_map(|tree| tree.angles(depth)).map(Into::into);
        circuit.append(Operation::new(gate, angles, selects.clone().chain(targets.start..=target)))?;
    }
    Ok(())
}
