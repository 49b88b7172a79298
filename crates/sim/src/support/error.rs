//! The error type for building and running circuits.

use std::fmt::Display;

use crate::support::memory_limit::Bytes;

/// The result type of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error, with the parameter or position that caused it and the accepted values.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument has a value that is not allowed.
    #[error("{what} must be {allowed}; got {received}")]
    Invalid {
        /// The argument.
        what: String,
        /// The values that are accepted.
        allowed: String,
        /// The actual value.
        received: String,
    },
    /// The operation is not available for this circuit, model or device.
    #[error("{operation} is not supported: {reason}")]
    Unsupported {
        /// The operation, with the parameter values that select it.
        operation: String,
        /// The reason, and the alternative if there is one.
        reason: String,
    },
    /// An iterative method stopped before it reached its tolerance.
    #[error("{method} did not converge{}", hint.as_ref().map_or_default(|hint| format!("; {hint}")))]
    NotConverged {
        /// The method and the size of its input.
        method: String,
        /// The probable cause, or the parameter to change.
        hint: Option<String>,
    },
    /// Two parameter values are valid separately, but not together.
    #[error("{first} cannot be combined with {second}")]
    Conflict {
        /// One parameter and its value.
        first: String,
        /// The other parameter and its value.
        second: String,
    },
    /// A qubit lies outside the circuit.
    #[error("{what} acts on qubit {qubit}, but there are only qubits 0 to {}", qubits - 1)]
    Qubit {
        /// The gate or readout.
        what: String,
        /// The out-of-range qubit index.
        qubit: usize,
        /// The number of qubits in the circuit.
        qubits: usize,
    },
    /// An array has the wrong shape.
    #[error("{what} must have shape {}; got {}", tuple(expected), tuple(received))]
    Shape {
        /// The array.
        what: String,
        /// The expected shape.
        expected: Vec<usize>,
        /// The actual shape.
        received: Vec<usize>,
    },
    /// A number is NaN or infinite.
    #[error("{what} is {value}; only finite numbers are allowed")]
    NotFinite {
        /// The number and its position.
        what: String,
        /// Its value.
        value: f64,
    },
    /// A job would not fit in memory. Nothing was allocated for it.
    #[error("{what} needs {needed} of memory, but {available} is available; {hint}")]
    Memory {
        /// The job.
        what: String,
        /// The required amount of memory.
        needed: Bytes,
        /// The free memory of the machine or its container.
        available: Bytes,
        /// A job size that would fit.
        hint: String,
    },
    /// An OpenQASM source is invalid, unsupported or exceeds a limit.
    #[error("line {line}, column {column}: {problem}")]
    Qasm {
        /// The line, counted from 1.
        line: usize,
        /// The character in that line, counted from 1.
        column: usize,
        /// The offending input and the accepted alternatives.
        problem: String,
    },
    /// A device's driver or library is missing. The message names it and the fix.
    #[error("{0}")]
    Unavailable(String),
    /// A device could not finish a job.
    #[error("the device failed: {0}")]
    Device(String),
    /// The caller's [`interrupt`](crate::support::interrupt) hook requested cancellation.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// An [`Error::Invalid`], which reads "`subject` must be `allowed`; got `received`".
    pub fn invalid(subject: impl Display, allowed: impl Display, received: impl Display) -> Self {
        // `Display` never uses scientific notation for floats. No 64-bit integer has this many digits.
        let received = received.to_string();
        let float = received.parse::<f64>().ok().filter(|number| received.len() > 24 && number.is_finite());
        let received = float.map_or(received, |number| format!("{number:e}"));
        Self::Invalid { what: subject.to_string(), allowed: allowed.to_string(), received }
    }

    /// Creates an [`Error::Unsupported`].
    pub fn unsupported(operation: impl Display, reason: impl Display) -> Self {
        Self::Unsupported { operation: operation.to_string(), reason: reason.to_string() }
    }

    /// Creates an [`Error::NotConverged`].
    pub fn not_converged(method: impl Display, hint: Option<String>) -> Self {
        Self::NotConverged { method: method.to_string(), hint }
    }

    /// Creates an [`Error::Conflict`].
    pub fn conflict(first: impl Display, second: impl Display) -> Self {
        Self::Conflict { first: first.to_string(), second: second.to_string() }
    }

    /// Fails with [`Error::Shape`] unless the two shapes are equal.
    pub fn check_shape(subject: impl Display, expected: &[usize], received: &[usize]) -> Result<()> {
        if expected == received {
            return Ok(());
        }
        Err(Self::Shape { what: subject.to_string(), expected: expected.into(), received: received.into() })
    }

    /// Fails with [`Error::NotFinite`] at the first NaN or infinity, which `name` describes from its position.
    pub fn check_finite(
        values: impl IntoIterator<Item = f64>,
        name: impl FnOnce(usize) -> String,
    ) -> Result<()> {
        match values.into_iter().enumerate().find(|(_, value)| !value.is_finite()) {
            Some((index, value)) => Err(Self::NotFinite { what: name(index), value }),
            None => Ok(()),
        }
    }
}

/// Formats a shape as NumPy does.
pub fn tuple(shape: &[usize]) -> String {
    match shape {
        [length] => format!("({length},)"),
        _ => format!("({})", shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")),
    }
}
