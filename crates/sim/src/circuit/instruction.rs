//! The kinds of step that a circuit can hold.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::{Channel, Gate, MAX_CHANNEL_QUBITS, MAX_SELECT_QUBITS, Operation};
use crate::{Error, Expr, Pauli, Result};

/// The maximum number of classical bits that a circuit may have.
pub const MAX_BITS: usize = 1 << 16;

/// One step of a circuit.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Instruction {
    /// A unitary.
    Gate(Operation),
    /// Noise on these qubits.
    Channel(Channel, Vec<usize>),
    /// A linear map of the density matrix of these qubits that is an argument at run time, such as
    /// `sum K ⊗ conj(K)`. The expressions are its entries, as for [`Gate::Linear`]. Only the Hermitian part of its
    /// result is kept.
    Superoperator(Vec<Expr>, Vec<usize>),
    /// An encoding of values into qubits that no earlier instruction acts on.
    Encode(Encoding, Vec<Expr>, Vec<usize>),
    /// A measurement of Z, whose outcome replaces a classical bit. Bits start at 0.
    Measure {
        /// The qubit that is measured.
        qubit: usize,
        /// The bit that is written.
        bit: usize,
    },
    /// A reset of this qubit to `|0>`.
    Reset(usize),
    /// A unitary that is applied only if each `(bit, value)` condition holds.
    Conditional(Vec<(usize, bool)>, Operation),
}

/// How [`Instruction::Encode`] encodes values as a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// The values are the amplitudes, after padding with zeros and normalizing.
    Amplitudes,
    /// The values are 0 or 1, one for each qubit.
    Basis,
}

impl From<Operation> for Instruction {
    fn from(operation: Operation) -> Self {
        Self::Gate(operation)
    }
}

impl Instruction {
    /// The name under which it appears in errors and listings.
    pub fn name(&self) -> &str {
        match self {
            Self::Gate(operation) | Self::Conditional(_, operation) => operation.gate.name(),
            Self::Channel(channel, _) => channel.name(),
            Self::Superoperator(..) => "superoperator",
            Self::Encode(Encoding::Amplitudes, ..) => "encode_amplitudes",
            Self::Encode(Encoding::Basis, ..) => "encode_basis",
            Self::Measure { .. } => "measure",
            Self::Reset(_) => "reset",
        }
    }

    /// Every qubit that it involves, controls first.
    pub fn qubits(&self) -> Vec<usize> {
        match self {
            Self::Gate(operation) | Self::Conditional(_, operation) => operation.all_qubits().collect(),
            Self::Channel(_, qubits) | Self::Superoperator(_, qubits) | Self::Encode(.., qubits) => {
                qubits.clone()
            }
            Self::Measure { qubit, .. } | Self::Reset(qubit) => vec![*qubit],
        }
    }

    /// The classical bits that it writes or reads.
    pub fn bits(&self) -> Vec<usize> {
        match self {
            Self::Measure { bit, .. } => vec![*bit],
            Self::Conditional(condition, _) => condition.iter().map(|&(bit, _)| bit).collect(),
            _ => Vec::new(),
        }
    }

    /// Its angles, or the values that it encodes.
    pub fn expressions(&self) -> &[Expr] {
        match self {
            Self::Gate(operation) | Self::Conditional(_, operation) => &operation.angles,
            Self::Superoperator(values, _) | Self::Encode(_, values, _) => values,
            _ => &[],
        }
    }

    /// Mutable access to [`expressions`](Self::expressions).
    pub fn expressions_mut(&mut self) -> &mut [Expr] {
        match self {
            Self::Gate(operation) | Self::Conditional(_, operation) => &mut operation.angles,
            Self::Superoperator(values, _) | Self::Encode(_, values, _) => values,
            _ => &mut [],
        }
    }

    /// Whether it is a matrix that is not known to preserve the norm or the trace of the state.
    pub fn is_unconstrained(&self) -> bool {
        match self {
            Self::Gate(operation) | Self::Conditional(_, operation) => {
                matches!(operation.gate, Gate::Linear(_))
            }
            other => matches!(other, Self::Superoperator(..)),
        }
    }

    /// Maps each qubit `k` to `mapping[k]`.
    pub(super) fn relocate(&mut self, mapping: &[usize]) {
        let relocate = |qubit: &mut usize| *qubit = mapping[*qubit];
        match self {
            Self::Gate(operation) | Self::Conditional(_, operation) => {
                let controls = operation.controls.iter_mut().map(|control| &mut control.qubit);
                controls.chain(&mut operation.qubits).for_each(relocate)
            }
            Self::Channel(_, qubits) | Self::Superoperator(_, qubits) | Self::Encode(.., qubits) => {
                qubits.iter_mut().for_each(relocate)
            }
            Self::Measure { qubit, .. } | Self::Reset(qubit) => relocate(qubit),
        }
    }

    /// Validates all properties that do not depend on the circuit.
    pub(super) fn validate(&mut self) -> Result<()> {
        let mut bits = self.bits();
        bits.sort_unstable();
        if let Some(bit) = bits.last().filter(|&&bit| bit >= MAX_BITS) {
            return Err(Error::invalid(
                format!("a classical bit of {}", self.name()),
                format!("below {MAX_BITS}"),
                bit,
            ));
        }
        if let Some(pair) = bits.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Error::invalid("the bits of a condition", "distinct", format!("{} twice", pair[0])));
        }
        match self {
            Self::Gate(operation) | Self::Conditional(_, operation) => operation.validate(),
            Self::Channel(channel, qubits) if qubits.len() != channel.qubits() => Err(Error::invalid(
                format!("the number of qubits of {}", channel.name()),
                channel.qubits(),
                qubits.len(),
            )),
            Self::Superoperator(parts, qubits) => validate_superoperator(parts, qubits.len()),
            Self::Encode(encoding, values, qubits) => encoding.validate(values, qubits.len()),
            _ => Ok(()),
        }
    }
}

fn validate_superoperator(parts: &[Expr], qubit_count: usize) -> Result<()> {
    if !(1..=MAX_CHANNEL_QUBITS).contains(&qubit_count) {
        let allowed = format!("from 1 to {MAX_CHANNEL_QUBITS}");
        return Err(Error::invalid("the number of qubits of superoperator", allowed, qubit_count));
    }
    Error::check_shape(
        "the real and imaginary parts of superoperator",
        &[2 << (4 * qubit_count)],
        &[parts.len()],
    )?;
    let constants = parts.iter().map(|part| part.as_constant().unwrap_or_default());
    Error::check_finite(constants, |index| format!("entry {} of superoperator", index / 2))
}

impl Encoding {
    fn validate(self, values: &[Expr], qubit_count: usize) -> Result<()> {
        let constants = || values.iter().map(Expr::as_constant);
        Error::check_finite(constants().map(Option::unwrap_or_default), |index| {
            format!("encoded value {index}")
        })?;
        match self {
            Self::Basis if values.len() != qubit_count => Err(Error::invalid(
                "the number of bits in encode_basis",
                format!("{qubit_count}, one for each qubit"),
                values.len(),
            )),
            Self::Basis => {
                constants().flatten().try_for_each(|value| Self::check_bit(value, "a bit in encode_basis"))
            }
            Self::Amplitudes if !(1..=MAX_SELECT_QUBITS + 1).contains(&qubit_count) => Err(Error::invalid(
                "the number of qubits of encode_amplitudes",
                format!("from 1 to {}", MAX_SELECT_QUBITS + 1),
                qubit_count,
            )),
            Self::Amplitudes if values.len() > 1 << qubit_count => Err(Error::invalid(
                format!("the number of amplitudes on {qubit_count} qubits"),
                format!("at most {}", 1 << qubit_count),
                values.len(),
            )),
            Self::Amplitudes if constants().all(|value| value == Some(0.0)) => {
                Err(Self::create_zero_norm_error(None))
            }
            Self::Amplitudes => Ok(()),
        }
    }

    /// The error for amplitudes that are all zero, in this row or in every one.
    pub(crate) fn create_zero_norm_error(row: Option<usize>) -> Error {
        let subject = row.map_or("the amplitudes".into(), |row| format!("the amplitudes in row {row}"));
        Error::invalid(subject, "a vector that can be normalized", "only zeros")
    }

    pub(crate) fn check_bit(value: f64, subject: impl std::fmt::Display) -> Result<()> {
        if value == 0.0 || value == 1.0 { Ok(()) } else { Err(Error::invalid(subject, "0 or 1", value)) }
    }

    /// Gates that prepare the encoded state from `|0...0>`, or `None` for amplitudes that are symbolic.
    ///
    /// Amplitudes take one uniformly controlled RY for each qubit (Möttönen et al., 2004).
    pub(crate) fn lower_to_gates(self, values: &[Expr], qubits: &[usize]) -> Option<Vec<Operation>> {
        if self == Self::Basis {
            return values
                .iter()
                .zip(qubits)
                .map(|(bit, &qubit)| Operation::named("ry", [PI * bit], [qubit]).ok())
                .collect();
        }
        let mut norms: Vec<_> = values.iter().map(Expr::as_constant).collect::<Option<_>>()?;
        norms.resize(1 << qubits.len(), 0.0);
        let mut gates = Vec::new();
        for last in (0..qubits.len()).rev() {
            let angles: Vec<Expr> =
                norms.chunks(2).map(|pair| (2.0 * pair[1].atan2(pair[0])).into()).collect();
            gates.push(Operation::new(
                Gate::Multiplexed { axis: Pauli::Y, selects: last },
                angles,
                qubits[..=last].to_vec(),
            ));
            norms = norms.chunks(2).map(|pair| pair[0].hypot(pair[1])).collect();
        }
        gates.reverse();
        Some(gates)
    }
}
