//! Families of trainable layers.

use std::fmt;
use std::iter::successors;
use std::str::FromStr;

use ndarray::ArrayViewD;
use serde::{Deserialize, Serialize};

use super::{Weights, append, append_chain, parse_variant};
use crate::sim::{Circuit, Error, Expr, Result};

/// A family of trainable layers on `n` qubits. Qubits are numbered by their index in the template's list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ansatz {
    /// RY and RZ on each qubit, then CX from each qubit to the next. Shape `(layers, n, 2)`.
    HardwareEfficient,
    /// PennyLane's `StronglyEntanglingLayers`: `rot` on each qubit, then a ring of CX, whose range in layer `l`
    /// is `l mod (n - 1) + 1`. Shape `(layers, n, 3)`.
    StronglyEntangling,
    /// Qiskit's `real_amplitudes`: RY on each qubit, then CX from each qubit to the next, last pair first.
    /// RY on each qubit follows the last layer. Shape `(layers + 1, n)`.
    RealAmplitudes,
    /// A binary tree whose root is the first qubit. Each node is RY on two qubits and CX from the later to the
    /// earlier, which continues to the next level. RY on the root ends the layer. Shape `(layers, 2 n - 1)`.
    Tree,
}

impl Ansatz {
    /// Every family.
    pub const ALL: [Self; 4] =
        [Self::HardwareEfficient, Self::StronglyEntangling, Self::RealAmplitudes, Self::Tree];

    /// The name used by [`FromStr`] and in serialization.
    pub fn name(self) -> &'static str {
        match self {
            Self::HardwareEfficient => "hardware_efficient",
            Self::StronglyEntangling => "strongly_entangling",
            Self::RealAmplitudes => "real_amplitudes",
            Self::Tree => "tree",
        }
    }

    /// The shape of the weights.
    pub fn shape(self, qubit_count: usize, layer_count: usize) -> Vec<usize> {
        match self {
            Self::HardwareEfficient => vec![layer_count, qubit_count, 2],
            Self::StronglyEntangling => vec![layer_count, qubit_count, 3],
            Self::RealAmplitudes => vec![layer_count.saturating_add(1), qubit_count],
            Self::Tree => vec![layer_count, qubit_count.saturating_mul(2).saturating_sub(1)],
        }
    }

    /// Appends the layers.
    pub fn append(self, circuit: &mut Circuit, weights: Weights<'_>, qubits: &[usize]) -> Result<()> {
        let shape = weights.shape(self.name(), |layers| self.shape(qubits.len(), layers))?;
        append(circuit, self.name(), qubits, &[shape[0], qubits.len(), 3], |circuit| {
            let angles = weights.angles(circuit, &shape)?;
            (angles.outer_iter().enumerate())
                .try_for_each(|(index, angles)| self.append_layer(circuit, index, angles, qubits))
        })
    }

    fn append_layer(
        self,
        circuit: &mut Circuit,
        index: usize,
        angles: ArrayViewD<'_, Expr>,
        qubits: &[usize],
    ) -> Result<()> {
        let n = qubits.len();
        let mut angles = angles.iter().cloned();
        match self {
            Self::HardwareEfficient => {
                for &qubit in qubits {
                    circuit.gate("ry", angles.next(), [qubit])?.gate("rz", angles.next(), [qubit])?;
                }
                append_chain(circuit, "cx", qubits)?;
            }
            Self::StronglyEntangling => {
                for &qubit in qubits {
                    circuit.gate("rot", angles.by_ref().take(3), [qubit])?;
                }
                if let Some(skipped) = index.checked_rem(n - 1) {
                    for i in 0..n {
                        circuit.gate("cx", [], [qubits[i], qubits[(i + skipped + 1) % n]])?;
                    }
                }
            }
            Self::RealAmplitudes => {
                if index > 0 {
                    for &pair in qubits.array_windows::<2>().rev() {
                        circuit.gate("cx", [], pair)?;
                    }
                }
                for &qubit in qubits {
                    circuit.gate("ry", angles.next(), [qubit])?;
                }
            }
            Self::Tree => {
                for stride in successors(Some(1), |stride| Some(2 * stride)).take_while(|&stride| stride < n)
                {
                    for i in (0..n - stride).step_by(2 * stride) {
                        let (parent, child) = (qubits[i], qubits[i + stride]);
                        circuit.gate("ry", angles.next(), [parent])?.gate("ry", angles.next(), [child])?;
                        circuit.gate("cx", [], [child, parent])?;
                    }
                }
                circuit.gate("ry", angles.next(), [qubits[0]])?;
            }
        }
        Ok(())
    }
}

impl FromStr for Ansatz {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_variant("the ansatz", &Self::ALL, Self::name, name)
    }
}

impl fmt::Display for Ansatz {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
