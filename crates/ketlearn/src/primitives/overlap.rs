//! Tests that read the overlap of two vectors from one ancilla.

use serde::{Deserialize, Serialize};

use super::method::{
    check_gates, check_run, check_vector, compute_outcome_probabilities, count_index_qubits,
};
use super::tree::{Tree, load};
use crate::math::norm;
use crate::simd::dot;
use crate::{Circuit, Error, Result, sim};

/// A circuit whose ancilla is 0 with a probability `P0` that depends on two real vectors, `a` and `b`.
///
/// A zero vector is loaded as a state orthogonal to the other vector.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Overlap {
    /// `P0 = (1 + cos) / 2`, for the cosine of the angle between them.
    Hadamard,
    /// `P0 = 1/2 + |a - b|² / (4 (|a|² + |b|²))` (Lloyd, Mohseni and Rebentrost 2013).
    NormState,
    /// `P0 = (1 + cos²) / 2` (Buhrman et al. 2001). It is invariant under negating `b`.
    Swap,
}

const SUBROUTINE_NAME: &str = "an overlap test";

impl Overlap {
    /// `P0`, from the two squared norms and the inner product.
    #[inline]
    pub fn probability(self, aa: f64, bb: f64, ab: f64) -> f64 {
        let ratio = |scale: f64, fallback| if scale > 0.0 { (ab / scale).clamp(-1.0, 1.0) } else { fallback };
        match self {
            Self::Hadamard => 0.5 + 0.5 * ratio(aa.sqrt() * bb.sqrt(), 0.0),
            Self::NormState => 0.75 - 0.25 * ratio(0.5 * (aa + bb), 1.0),
            Self::Swap => 0.5 + 0.5 * ratio(aa.sqrt() * bb.sqrt(), 0.0).powi(2),
        }
    }

    /// `|a - b|²`, from `P0` and the two squared norms. The swap test gives the distance to the nearer of `b`
    /// and `-b`. The norm-state test can give a negative number for a sampled `P0`.
    #[inline]
    pub fn squared_distance(self, p0: f64, aa: f64, bb: f64) -> f64 {
        match self {
            Self::NormState => 2.0 * (aa + bb) * (2.0 * p0 - 1.0),
            _ => aa + bb - 2.0 * self.inner_product(p0, aa, bb),
        }
    }

    /// The inner product, from `P0` and the two squared norms. The swap test gives only its absolute value.
    #[inline]
    pub fn inner_product(self, p0: f64, aa: f64, bb: f64) -> f64 {
        let excess = 2.0 * p0 - 1.0;
        match self {
            Self::Hadamard => aa.sqrt() * bb.sqrt() * excess,
            Self::NormState => (aa + bb) * (0.5 - excess),
            Self::Swap => aa.sqrt() * bb.sqrt() * excess.max(0.0).sqrt(),
        }
    }

    /// Validates the vectors, and returns `|a|²`, `|b|²` and their inner product.
    pub fn products(a: &[f64], b: &[f64]) -> Result<[f64; 3]> {
        check_pair(a, b)?;
        for (subject, magnitude) in [("a", norm(a)), ("b", norm(b))] {
            if magnitude != 0.0 && !(1e-150..=1e150).contains(&magnitude) {
                let allowed = "zero, or from 1e-150 to 1e150";
                return Err(Error::invalid(
                    format!("the norm of {subject}"),
                    allowed,
                    format!("{magnitude:e}"),
                ));
            }
        }
        Ok([dot(a, a), dot(b, b), dot(a, b)])
    }

    /// The circuit, whose qubit 0 is the ancilla that is read.
    pub fn circuit(self, a: &[f64], b: &[f64]) -> Result<Circuit> {
        check_pair(a, b)?;
        let data = count_index_qubits(a.len());
        let (qubit_count, gates) = self.estimate_size(data);
        check_gates(SUBROUTINE_NAME, gates)?;
        let norms = [norm(a), norm(b)];
        let (a, b): (&[f64], &[f64]) = match norms {
            [0.0, 0.0] if self == Self::NormState => (&[1.0], &[1.0]),
            [0.0, _] | [_, 0.0] => (&[1.0], &[0.0, 1.0]),
            _ => (a, b),
        };
        let [a, b] = [a, b].map(|x| Tree::new(x.iter().copied(), data));

        let mut circuit = Circuit::new(qubit_count)?;
        circuit.gate("h", [], [0])?;
        match self {
            Self::Hadamard => load(&mut circuit, 0..1, 1..qubit_count, &[&a, &b])?,
            Self::NormState => {
                let [first, second] = if norms == [0.0; 2] { [1.0; 2] } else { norms };
                circuit.gate("ry", [(-2.0 * second.atan2(first)).into()], [1])?.gate("h", [], [2])?;
                load(&mut circuit, 2..3, 3..qubit_count, &[&a, &b])?;
                circuit.gate("cswap", [], [0, 1, 2])?;
            }
            Self::Swap => {
                load(&mut circuit, 0..0, 1..1 + data, &[&a])?;
                load(&mut circuit, 0..0, 1 + data..qubit_count, &[&b])?;
                for qubit in 1..=data {
                    circuit.gate("cswap", [], [0, qubit, qubit + data])?;
                }
            }
        }
        circuit.gate("h", [], [0])?;
        Ok(circuit)
    }

    /// The exact `P0`, from the circuit.
    pub fn run(self, a: &[f64], b: &[f64]) -> Result<f64> {
        let (qubits, gates) = self.estimate_size(count_index_qubits(a.len()));
        check_run(SUBROUTINE_NAME, qubits, gates)?;
        Ok(compute_outcome_probabilities(&self.circuit(a, b)?, [0])?[0].min(1.0))
    }

    /// Returns the qubit count and the approximate gate count, for vectors on `data` qubits.
    fn estimate_size(self, data: usize) -> (usize, f64) {
        let qubits = match self {
            Self::Hadamard => 1 + data,
            Self::NormState => 3 + data,
            Self::Swap => 1 + 2 * data,
        };
        (qubits, 2.0 * (data as f64).exp2())
    }
}

fn check_pair(a: &[f64], b: &[f64]) -> Result<()> {
    check_vector("a", a)?;
    sim::Error::check_shape("b", &[a.len()], &[b.len()])?;
    check_vector("b", b)
}

/// Two vectors with no structure that would make their circuit shorter.
pub(crate) fn generic_pair(feature_count: usize) -> [Vec<f64>; 2] {
    [1.0, 2.0].map(|phase| (0..feature_count).map(|j| (phase + (j * j) as f64).sin()).collect())
}
