//! Noise, as a set of Kraus operators.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::math::matrix;
use crate::{Error, Matrix, Result};

/// The maximum number of qubits that one channel may act on.
pub const MAX_CHANNEL_QUBITS: usize = 4;

/// The map `rho -> sum K rho K†`, where `sum K†K` is the identity.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SerializedChannel")]
pub struct Channel {
    name: String,
    operators: Arc<[Matrix]>,
}

#[derive(Deserialize)]
struct SerializedChannel {
    name: String,
    operators: Vec<Matrix>,
}

impl Channel {
    /// The channel with these Kraus operators. `name` appears in drawings and errors.
    pub fn kraus(name: &str, operators: &[Matrix]) -> Result<Self> {
        let subject = format!("the Kraus operators of {name}");
        let first =
            operators.first().ok_or_else(|| Error::invalid(&subject, "at least one matrix", "0 matrices"))?;
        for (index, operator) in operators.iter().enumerate() {
            let subject = format!("Kraus operator {index} of {name}");
            Error::check_shape(&subject, first.shape(), operator.shape())?;
            let qubit_count = matrix::count_qubits(&subject, operator)?;
            if qubit_count > MAX_CHANNEL_QUBITS {
                return Err(Error::invalid(
                    subject,
                    format!("on at most {MAX_CHANNEL_QUBITS} qubits"),
                    qubit_count,
                ));
            }
        }
        let operators = matrix::renormalize_kraus(operators).map_err(|error| {
            let allowed = format!("complete to within {:e}", matrix::TOLERANCE);
            Error::invalid(
                subject,
                allowed,
                format!("sum of K†K that differs from the identity by {error:.1e}"),
            )
        })?;
        Ok(Self { name: name.into(), operators: operators.into() })
    }

    /// The name passed to the constructor.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The Kraus operators.
    pub fn operators(&self) -> &[Matrix] {
        &self.operators
    }

    /// The number of qubits that it acts on.
    pub fn qubits(&self) -> usize {
        self.operators[0].nrows().ilog2() as usize
    }
}

impl TryFrom<SerializedChannel> for Channel {
    type Error = Error;

    fn try_from(serialized: SerializedChannel) -> Result<Self> {
        Self::kraus(&serialized.name, &serialized.operators)
    }
}
