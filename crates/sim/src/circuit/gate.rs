//! The kinds of gate that a circuit can hold.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Standard;
use crate::math::matrix;
use crate::{Error, Matrix, Pauli, Result};

/// The maximum number of qubits of a [`Gate::Exponential`], whose matrix is diagonalized at every call.
pub const MAX_EXPONENTIAL_QUBITS: usize = 6;

/// The maximum number of qubits of a [`Gate::Linear`], which has two expressions for each of its `4^k` entries.
pub const MAX_LINEAR_QUBITS: usize = 8;

/// The maximum number of select qubits of a [`Gate::Multiplexed`], which has an angle for each of their values.
pub const MAX_SELECT_QUBITS: usize = 20;

/// An operator, before it is given angles and qubits.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// A row of the [gate table](super::TABLE).
    Standard(&'static Standard),
    /// `exp(-i t P / 2)` for a word `P`, which has a letter for each qubit.
    PauliRotation(Vec<Pauli>),
    /// A fixed unitary matrix.
    Unitary(Arc<Matrix>),
    /// The trainable unitary `exp(i sum a_P P)`, with an angle `a_P` for each of these equally long words.
    Exponential(Arc<[Vec<Pauli>]>),
    /// A matrix on this many qubits that is an argument at run time. The angles are its entries in row-major
    /// order, each as its real part and then its imaginary part.
    ///
    /// It is applied as it is, unitary or not, so each entry has its own partial derivative. If all entries are
    /// constants and the matrix is unitary, a circuit stores it as a [`Gate::Unitary`].
    Linear(usize),
    /// A uniformly controlled rotation. The first `selects` qubits, read as a binary number, select the angle by which
    /// the last qubit is rotated about `axis`.
    Multiplexed {
        /// The axis of the rotation.
        axis: Pauli,
        /// The number of qubits that choose the angle.
        selects: usize,
    },
}

impl Gate {
    /// The name under which the gate appears in drawings, errors and noise models.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Standard(gate) => gate.name,
            Self::PauliRotation(_) => "pauli_rotation",
            Self::Unitary(_) => "unitary",
            Self::Exponential(_) => "trainable_unitary",
            Self::Linear(_) => "linear_operator",
            Self::Multiplexed { .. } => "multiplexed_rotation",
        }
    }

    /// Checks the gate's own data, and returns the numbers of angles and of qubits that it takes.
    pub(super) fn validate(&mut self) -> Result<(usize, usize)> {
        let name = self.name();
        match self {
            Self::Standard(gate) => Ok((gate.angles.len(), gate.qubits())),
            Self::PauliRotation(word) => Ok((1, word.len())),
            Self::Unitary(unitary) => {
                let subject = "the matrix of a unitary gate";
                let qubits = matrix::count_qubits(subject, unitary)?;
                let mut exact =
                    matrix::renormalize_kraus(std::slice::from_ref(unitary)).map_err(|error| {
                        let allowed = format!("unitary to within {:e}", matrix::TOLERANCE);
                        Error::invalid(
                            subject,
                            allowed,
                            format!("U†U that differs from the identity by {error:.1e}"),
                        )
                    })?;
                *unitary = Arc::new(exact.remove(0));
                Ok((0, qubits))
            }
            Self::Exponential(words) => {
                let qubits = words.first().map_or(0, Vec::len);
                let fits = (1..=MAX_EXPONENTIAL_QUBITS).contains(&qubits);
                match words.iter().map(Vec::len).find(|&length| length != qubits) {
                    None if fits => Ok((words.len(), qubits)),
                    other => Err(Error::invalid(
                        format!("the Pauli words of {name}"),
                        format!("of equal length, from 1 to {MAX_EXPONENTIAL_QUBITS}"),
                        format!("length {}", other.unwrap_or(qubits)),
                    )),
                }
            }
            Self::Linear(qubits @ 1..=MAX_LINEAR_QUBITS) => Ok((2 << (2 * *qubits), *qubits)),
            Self::Linear(qubits) => Err(Error::invalid(
                format!("the number of qubits of {name}"),
                format!("from 1 to {MAX_LINEAR_QUBITS}"),
                qubits,
            )),
            Self::Multiplexed { selects, .. } if *selects > MAX_SELECT_QUBITS => Err(Error::invalid(
                format!("the number of select qubits of {name}"),
                format!("at most {MAX_SELECT_QUBITS}"),
                selects,
            )),
            Self::Multiplexed { selects, .. } => Ok((1 << *selects, *selects + 1)),
        }
    }
}
