//! The circuit architectures of variational models.

use std::f64::consts::FRAC_PI_2;

use serde::{Deserialize, Serialize};

use crate::expr::Function;
use crate::templates::{chains, conv_pool};
use crate::{Circuit, Encoding, Error, Expr, Instruction, Result};

/// The encoding of a row, and the trainable gates.
///
/// A *ladder* is CX on the pairs (0, 1), (2, 3), ... and then on (1, 2), (3, 4), ...
///
/// Rows that are [states](crate::Table::with_states) need no encoding. For them, each of the first three
/// architectures is a trained `RZ` and `RY` on each qubit, followed by layers of a ladder and those two gates.
#[derive(Debug, Clone, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    /// Each layer is `RY(x W_l + b_l)` and a ladder. A trained `RY` on each qubit ends the circuit.
    #[default]
    Reuploading,
    /// `H` and `RY(pi/2 tanh(x W + b))`, and then layers of a ladder and a trained `RY` (Mari and others, 2020).
    Dressed,
    /// The features and a constant are the amplitudes. A trained `RY` follows, and then layers as in
    /// [`Dressed`](Self::Dressed). The constant preserves a row's norm and sign, which normalization would remove.
    Amplitude,
    /// Convolutions and poolings along the chain of qubits (Cong, Choi and Lukin, 2019), after which one qubit
    /// indicates the second of two classes. With more classes, the head reads the last two to five qubits.
    /// Features are encoded as in [`Amplitude`](Self::Amplitude).
    ConvPool,
    /// No circuit: the head reads the features directly. It is a classical baseline.
    Linear,
    /// A circuit whose inputs are the features, and whose weights are trained.
    Circuit(#[schemars(with = "serde_json::Value")] Circuit),
}

impl Architecture {
    /// Whether a trained linear map computes the circuit's inputs. Otherwise they are the features.
    pub(super) fn has_encoder(&self) -> bool {
        matches!(self, Self::Reuploading | Self::Dressed)
    }

    /// Whether the head is fixed, so that a single `Z` is trained towards 1 for the second class and 0 for the first.
    /// A state that is far from all training rows then tends to give 0.
    pub(super) fn has_fixed_head(&self, output_count: usize) -> bool {
        matches!(self, Self::ConvPool) && output_count == 2
    }

    /// The qubits whose `Z` the head reads.
    pub(super) fn list_readout_qubits(&self, qubit_count: usize, output_count: usize) -> Vec<usize> {
        match self {
            Self::ConvPool if output_count <= 2 => vec![qubit_count / 2],
            Self::ConvPool => {
                chains(qubit_count).into_iter().rfind(|chain| chain.len() > 1).unwrap_or(vec![0])
            }
            _ => (0..qubit_count).collect(),
        }
    }

    /// Builds the circuit for rows of features.
    pub(super) fn build_circuit(
        &self,
        feature_count: usize,
        qubit_count: usize,
        layer_count: usize,
    ) -> Result<Circuit> {
        let mut circuit = Circuit::new(qubit_count)?;
        let angles = match self {
            Self::Reuploading => {
                [circuit.inputs(layer_count * qubit_count)?, circuit.weights("weights", &[qubit_count])?]
                    .concat()
            }
            Self::Dressed => {
                for qubit in 0..qubit_count {
                    circuit.gate("h", [], [qubit])?;
                }
                let to_angle = |input: &Expr| input.apply(Function::Tanh).scaled(FRAC_PI_2);
                let first = circuit.inputs(qubit_count)?.iter().map(to_angle).collect();
                [first, circuit.weights("weights", &[layer_count, qubit_count])?].concat()
            }
            Self::Linear => return Ok(Circuit::new(1)?),
            Self::Amplitude | Self::ConvPool if feature_count >> qubit_count > 0 => {
                let allowed =
                    format!("less than {}, the amplitudes of {qubit_count} qubits", 1u64 << qubit_count);
                return Err(Error::invalid("the number of features", allowed, feature_count));
            }
            Self::Amplitude | Self::ConvPool => {
                let mut values = circuit.inputs(feature_count)?;
                // The typical norm of a row of standardized features.
                values.push((feature_count as f64).sqrt().into());
                circuit.append(Instruction::Encode(
                    Encoding::Amplitudes,
                    values,
                    (0..qubit_count).collect(),
                ))?;
                if matches!(self, Self::ConvPool) {
                    return conv_pool(&mut circuit, layer_count).map(|()| circuit);
                }
                circuit.weights("weights", &[layer_count + 1, qubit_count])?
            }
            Self::Circuit(custom) if custom.n_inputs() == feature_count => return Ok(custom.clone()),
            Self::Circuit(custom) if custom.n_inputs() == 0 => {
                let reason =
                    format!("the rows have {feature_count} feature(s), and the circuit has no inputs");
                return Err(Error::unsupported("this architecture circuit", reason));
            }
            Self::Circuit(custom) => {
                let allowed = format!("{}, the inputs of the circuit", custom.n_inputs());
                return Err(Error::invalid("the number of prepared features", allowed, feature_count));
            }
        };
        for (layer, angles) in angles.chunks(qubit_count).enumerate() {
            if layer > 0 {
                append_ladder(&mut circuit)?;
            }
            for (qubit, angle) in angles.iter().enumerate() {
                circuit.gate("ry", [angle.clone()], [qubit])?;
            }
        }
        Ok(circuit)
    }

    /// Builds the circuit for rows that are states, and may also have features.
    pub(super) fn build_circuit_for_states(
        &self,
        feature_count: usize,
        qubit_count: usize,
        layer_count: usize,
    ) -> Result<Circuit> {
        if let Self::Circuit(_) = self {
            return self.build_circuit(feature_count, qubit_count, layer_count);
        }
        if feature_count > 0 {
            let reason = format!(
                "the states have {feature_count} input(s), which only an architecture that is a circuit takes"
            );
            return Err(Error::unsupported(format!("architecture={}", serde_json::json!(self)), reason));
        }
        let mut circuit = Circuit::new(qubit_count)?;
        match self {
            Self::Linear => {
                return Err(Error::conflict(
                    "architecture=\"linear\", which has no circuit,",
                    "rows that are states",
                ));
            }
            Self::ConvPool => return conv_pool(&mut circuit, layer_count).map(|()| circuit),
            _ => {}
        }
        for (layer, angles) in circuit
            .weights("weights", &[layer_count + 1, qubit_count, 2])?
            .chunks(2 * qubit_count)
            .enumerate()
        {
            if layer > 0 {
                append_ladder(&mut circuit)?;
            }
            // Real gates cannot distinguish a state from its complex conjugate.
            for (qubit, pair) in angles.chunks(2).enumerate() {
                circuit.gate("rz", [pair[0].clone()], [qubit])?.gate("ry", [pair[1].clone()], [qubit])?;
            }
        }
        Ok(circuit)
    }
}

fn append_ladder(circuit: &mut Circuit) -> Result<()> {
    let qubit_count = circuit.n_qubits();
    for control in (0..2).flat_map(|first| (first..qubit_count - 1).step_by(2)) {
        circuit.gate("cx", [], [control, control + 1])?;
    }
    Ok(())
}

/// Copies the circuit without its multi-qubit gates. The inputs and weights are unchanged.
pub(super) fn remove_entangling_gates(circuit: &Circuit) -> Result<Circuit> {
    let is_entangling = |instruction: &Instruction| {
        matches!(instruction, Instruction::Gate(_) | Instruction::Conditional(..))
            && instruction.qubits().len() > 1
    };
    let mut result = circuit.empty_like();
    result
        .extend(circuit.instructions().iter().filter(|instruction| !is_entangling(instruction)).cloned())?;
    Ok(result)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::{Batch, Options, PauliSum, Readout};

    #[test]
    fn dressed_circuit_matches_published_values() {
        let circuit = Architecture::Dressed.build_circuit(2, 2, 1).unwrap();
        let program = circuit.compile(Readout::expectations((0..2).map(PauliSum::z)), &Options::default());
        let inputs = array![[0.3, -0.5]].mapv(|angle: f64| (angle / FRAC_PI_2).atanh());
        let z = program.unwrap().run(&Batch::new(inputs.view(), &[0.1, 0.2])).unwrap().into_real().unwrap();
        assert!((z - array![[-0.377743, -0.313205]]).iter().all(|error| error.abs() < 1e-6));
    }
}
