//! Gates, and the rows of the gate table.

use std::sync::Arc;

use ketlearn_sim::circuit::{Standard, TABLE};
use ketlearn_sim::{self as sim, Error, Pauli};
use pyo3::prelude::*;

use crate::arrays;
use crate::error::Result;

/// A gate type, without angles or qubits.
#[pyclass(module = "ketlearn._core", frozen)]
pub struct Gate(pub sim::Gate);

/// A gate's name, angle names, control count, qubit count and summary.
type GateTableRow = (&'static str, &'static [&'static str], usize, usize, &'static str);

#[pymethods]
impl Gate {
    /// Returns the rows of the gate table.
    #[staticmethod]
    fn list_standard() -> Vec<GateTableRow> {
        TABLE
            .iter()
            .map(|gate| (gate.name, gate.angles, gate.controls, gate.qubits(), gate.summary))
            .collect()
    }

    /// The standard gate `name`.
    #[staticmethod]
    fn from_name(name: &str) -> Result<Self> {
        Ok(Self(sim::Gate::Standard(Standard::named(name)?)))
    }

    /// The rotation about a Pauli word.
    #[staticmethod]
    fn pauli_rotation(word: &str) -> Result<Self> {
        Ok(Self(sim::Gate::PauliRotation(Pauli::word(word)?)))
    }

    /// A fixed matrix.
    #[staticmethod]
    fn unitary(matrix: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(sim::Gate::Unitary(Arc::new(arrays::extract_matrix(
            "the matrix of a unitary gate",
            matrix,
        )?))))
    }

    /// The exponential of a combination of these Pauli words.
    #[staticmethod]
    fn exponential(words: Vec<String>) -> Result<Self> {
        Ok(Self(sim::Gate::Exponential(
            words.iter().map(|word| Pauli::word(word)).collect::<sim::Result<_>>()?,
        )))
    }

    /// A matrix whose entries are the angles.
    #[staticmethod]
    fn linear(qubit_count: usize) -> Self {
        Self(sim::Gate::Linear(qubit_count))
    }

    /// A uniformly controlled rotation.
    #[staticmethod]
    fn multiplexed(axis: &str, selects: usize) -> Result<Self> {
        Ok(Self(sim::Gate::Multiplexed { axis: parse_pauli("the axis of a rotation", axis)?, selects }))
    }
}

/// Parses a single Pauli letter. `arg_name` is its name in error messages.
pub fn parse_pauli(arg_name: &str, text: &str) -> Result<Pauli> {
    match Pauli::word(text).as_deref() {
        Ok(&[letter]) => Ok(letter),
        _ => Err(Error::invalid(arg_name, "one of the letters I, X, Y and Z", format!("{text:?}")).into()),
    }
}
