//! The outputs of a program for each row.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::math::matrix;
use crate::{Circuit, Error, Matrix, Pauli, PauliSum, Result};

/// A Hermitian operator.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observable {
    /// A sum of Pauli strings.
    Paulis(PauliSum),
    /// A Hermitian matrix on these qubits, the first being the most significant bit of its index.
    Matrix(Arc<Matrix>, Vec<usize>),
}

impl From<PauliSum> for Observable {
    fn from(sum: PauliSum) -> Self {
        Self::Paulis(sum)
    }
}

/// The quantity that is read from the final state.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readout {
    /// The expectation value of each observable.
    Expectations(Vec<Observable>),
    /// The probability of each value of these qubits, the first being the most significant bit.
    Probabilities(Vec<usize>),
    /// The state vector or, for a noisy circuit, the density matrix row by row.
    State,
}

impl Readout {
    /// The expectation values of `observables`.
    pub fn expectations(observables: impl IntoIterator<Item: Into<Observable>>) -> Self {
        Self::Expectations(observables.into_iter().map(Into::into).collect())
    }

    /// The number of values for each row of `circuit`, or `usize::MAX` if there are more than that.
    pub fn width(&self, circuit: &Circuit) -> usize {
        let bits = match self {
            Self::Expectations(observables) => return observables.len(),
            Self::Probabilities(qubits) => qubits.len(),
            Self::State => circuit.n_qubits() * if circuit.is_noisy() { 2 } else { 1 },
        };
        2usize.saturating_pow(bits as u32)
    }

    /// Whether measuring `qubit` at the end provably changes no value.
    pub(crate) fn is_diagonal_on(&self, qubit: usize) -> bool {
        let is_diagonal = |observable: &Observable| match observable {
            Observable::Paulis(sum) => (sum.terms.iter().flat_map(|(_, string)| string.factors()))
                .all(|&(factor_qubit, letter)| factor_qubit != qubit || letter == Pauli::Z),
            Observable::Matrix(_, qubits) => !qubits.contains(&qubit),
        };
        match self {
            Self::Expectations(observables) => observables.iter().all(is_diagonal),
            Self::Probabilities(_) => true,
            Self::State => false,
        }
    }

    /// Fails unless this can be read from `circuit`.
    pub fn check(&self, circuit: &Circuit) -> Result<()> {
        match self {
            Self::Expectations(observables) if observables.is_empty() => {
                Err(Error::invalid("a list of observables", "non-empty", "an empty list"))
            }
            Self::Expectations(observables) => {
                (observables.iter().enumerate()).try_for_each(|(index, observable)| {
                    observable.check(&format!("observable {index}"), circuit)
                })
            }
            Self::Probabilities(qubits) => {
                circuit.check_qubits("the probability readout", qubits.iter().copied())
            }
            Self::State => Ok(()),
        }
    }
}

impl Observable {
    fn check(&self, subject: &str, circuit: &Circuit) -> Result<()> {
        match self {
            Self::Paulis(sum) => {
                Error::check_finite(sum.terms.iter().map(|term| term.0), |i| {
                    format!("coefficient {i} of {subject}")
                })?;
                (sum.terms.iter()).try_for_each(|(_, string)| {
                    circuit.check_qubits(subject, string.factors().iter().map(|f| f.0))
                })
            }
            Self::Matrix(operator, qubits) => {
                let name = format!("the matrix of {subject}");
                let required_qubit_count = matrix::count_qubits(&name, operator)?;
                if required_qubit_count != qubits.len() {
                    return Err(Error::invalid(
                        format!("the number of qubits of {subject}"),
                        required_qubit_count,
                        qubits.len(),
                    ));
                }
                let size = operator.iter().map(|z| z.norm()).fold(0.0, f64::max);
                let error = matrix::distance(operator, &matrix::adjoint(operator));
                if error > matrix::TOLERANCE * size {
                    let received = format!("a matrix that differs from its adjoint by {error:.1e}");
                    return Err(Error::invalid(name, "Hermitian", received));
                }
                circuit.check_qubits(subject, qubits.iter().copied())
            }
        }
    }
}
