//! Encodings of a row's features into a quantum state.

use std::f64::consts::PI;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Weights, append, append_chain, parse_variant};
use crate::sim::{self, Circuit, Error, Expr, Instruction, Pauli, Result};

/// An encoding without weights, which builds a complete circuit from the number of features.
///
/// ```
/// use ketlearn::templates::Encoding;
///
/// assert_eq!("iqp".parse::<Encoding>()?.circuit(5, 2)?.n_qubits(), 5);
/// assert_eq!(Encoding::Amplitude.circuit(5, 1)?.n_qubits(), 3);
/// # Ok::<(), ketlearn::sim::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// [`angle_encoding`] about Y.
    Angle,
    /// [`amplitude_encoding`], which cannot be repeated.
    Amplitude,
    /// [`iqp_encoding`].
    Iqp,
    /// [`zz_encoding`].
    Zz,
}

impl Encoding {
    /// Every encoding.
    pub const ALL: [Self; 4] = [Self::Angle, Self::Amplitude, Self::Iqp, Self::Zz];

    /// The name used by [`FromStr`] and in serialization.
    pub fn name(self) -> &'static str {
        match self {
            Self::Angle => "angle",
            Self::Amplitude => "amplitude",
            Self::Iqp => "iqp",
            Self::Zz => "zz",
        }
    }

    /// The number of qubits that `feature_count` features need.
    pub fn qubits(self, feature_count: usize) -> usize {
        match self {
            Self::Amplitude => (feature_count.max(2) - 1).ilog2() as usize + 1,
            _ => feature_count,
        }
    }

    /// The circuit whose inputs are the features.
    pub fn circuit(self, feature_count: usize, repeat_count: usize) -> Result<Circuit> {
        if feature_count == 0 {
            return Err(Error::invalid("the number of features", "at least 1", feature_count));
        }
        let mut circuit = Circuit::new(self.qubits(feature_count))?;
        let (x, qubits) = (circuit.inputs(feature_count)?, Vec::from_iter(0..circuit.n_qubits()));
        match self {
            Self::Angle => angle_encoding(&mut circuit, &x, &qubits, Pauli::Y, repeat_count),
            Self::Amplitude if repeat_count == 1 => amplitude_encoding(&mut circuit, &x, &qubits),
            Self::Amplitude => Err(Error::invalid("the repeats of amplitude_encoding", 1, repeat_count)),
            Self::Iqp => iqp_encoding(&mut circuit, &x, &qubits, repeat_count),
            Self::Zz => zz_encoding(&mut circuit, &x, &qubits, repeat_count),
        }?;
        Ok(circuit)
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_variant("the encoding", &Self::ALL, Self::name, name)
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Rotates each qubit about `axis` by its feature. Between repeats, CZ acts on each adjacent pair.
pub fn angle_encoding(
    circuit: &mut Circuit,
    x: &[Expr],
    qubits: &[usize],
    axis: Pauli,
    repeat_count: usize,
) -> Result<()> {
    let subject = "angle_encoding";
    let gate = match axis {
        Pauli::X => "rx",
        Pauli::Y => "ry",
        Pauli::Z => "rz",
        Pauli::I => return Err(Error::invalid(format!("the axis of {subject}"), "X, Y or Z", "I")),
    };
    check_features(subject, x, qubits, repeat_count)?;
    append(circuit, subject, qubits, &[repeat_count, qubits.len(), 2], |circuit| {
        for repeat in 0..repeat_count {
            if repeat > 0 {
                append_chain(circuit, "cz", qubits)?;
            }
            for (feature, &qubit) in x.iter().zip(qubits) {
                circuit.gate(gate, [feature.clone()], [qubit])?;
            }
        }
        Ok(())
    })
}

/// Encodes the features, zero-padded and normalized, as the amplitudes of unused qubits.
pub fn amplitude_encoding(circuit: &mut Circuit, x: &[Expr], qubits: &[usize]) -> Result<()> {
    circuit.append(Instruction::Encode(sim::circuit::Encoding::Amplitudes, x.into(), qubits.into())).map(drop)
}

/// PennyLane's `IQPEmbedding`. Each repeat is H and `RZ(x_i)` on each qubit, then `RZZ(x_i x_j)` on all pairs.
pub fn iqp_encoding(circuit: &mut Circuit, x: &[Expr], qubits: &[usize], repeat_count: usize) -> Result<()> {
    append_phase_layers(circuit, "iqp_encoding", x, qubits, repeat_count, Expr::clone, |a, b| a * b)
}

/// Qiskit's `zz_feature_map`, up to a global phase. Each repeat is H and `RZ(2 x_i)` on each qubit, then
/// `RZZ(2 (pi - x_i) (pi - x_j))` on all pairs.
pub fn zz_encoding(circuit: &mut Circuit, x: &[Expr], qubits: &[usize], repeat_count: usize) -> Result<()> {
    append_phase_layers(
        circuit,
        "zz_encoding",
        x,
        qubits,
        repeat_count,
        |a| 2.0 * a,
        |a, b| (PI - a) * (PI - b) * 2.0,
    )
}

/// The shape of the weights of [`reuploading`]: a scale and a shift for each layer, qubit and feature.
pub fn reuploading_shape(qubit_count: usize, layer_count: usize, feature_count: usize) -> Vec<usize> {
    vec![layer_count, qubit_count, feature_count, 2]
}

/// Trainable data re-uploading. In each layer, each qubit is rotated by `scale * x_j + shift` for each feature.
///
/// A qubit's rotations alternate between RY and RZ, also across layers. Between layers, CZ acts on each adjacent
/// pair.
pub fn reuploading(circuit: &mut Circuit, x: &[Expr], weights: Weights<'_>, qubits: &[usize]) -> Result<()> {
    let subject = "reuploading";
    if x.is_empty() {
        return Err(Error::invalid(format!("the number of features of {subject}"), "at least 1", 0));
    }
    let shape = weights.shape(subject, |layers| reuploading_shape(qubits.len(), layers, x.len()))?;
    append(circuit, subject, qubits, &[shape[0], qubits.len(), x.len() + 1], |circuit| {
        for (layer, w) in weights.angles(circuit, &shape)?.outer_iter().enumerate() {
            if layer > 0 {
                append_chain(circuit, "cz", qubits)?;
            }
            for (i, &qubit) in qubits.iter().enumerate() {
                for (j, feature) in x.iter().enumerate() {
                    let gate = ["ry", "rz"][(layer * x.len() + j) % 2];
                    circuit.gate(gate, [&w[[i, j, 0]] * feature + &w[[i, j, 1]]], [qubit])?;
                }
            }
        }
        Ok(())
    })
}

/// Repeats of H and `RZ(single)` on each qubit, and `RZZ(pair)` on all pairs.
fn append_phase_layers(
    circuit: &mut Circuit,
    subject: &str,
    x: &[Expr],
    qubits: &[usize],
    repeat_count: usize,
    single: fn(&Expr) -> Expr,
    pair: fn(&Expr, &Expr) -> Expr,
) -> Result<()> {
    check_features(subject, x, qubits, repeat_count)?;
    let n = qubits.len();
    append(circuit, subject, qubits, &[repeat_count, n.saturating_mul(n + 3) / 2], |circuit| {
        for &qubit in qubits {
            circuit.gate("h", [], [qubit])?;
        }
        for (feature, &qubit) in x.iter().zip(qubits) {
            circuit.gate("rz", [single(feature)], [qubit])?;
        }
        for (i, j) in (0..n).flat_map(|i| (i + 1..n).map(move |j| (i, j))) {
            circuit.gate("rzz", [pair(&x[i], &x[j])], [qubits[i], qubits[j]])?;
        }
        // The repeats share their angles, which the engine then evaluates once.
        let first_repeat = circuit.instructions().to_vec();
        (1..repeat_count)
            .flat_map(|_| &first_repeat)
            .try_for_each(|instruction| circuit.append(instruction.clone()).map(drop))
    })
}

fn check_features(subject: &str, x: &[Expr], qubits: &[usize], repeat_count: usize) -> Result<()> {
    if repeat_count == 0 {
        return Err(Error::invalid(format!("the repeats of {subject}"), "at least 1", repeat_count));
    }
    Error::check_shape(format!("the features of {subject}, one for each qubit,"), &[qubits.len()], &[x.len()])
}
