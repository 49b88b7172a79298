//! Rules that attach noise channels to gates.

use serde::{Deserialize, Serialize};

use super::check_probability;
use crate::circuit::TABLE;
use crate::{Channel, Circuit, Error, Instruction, Result};

/// The instructions that can carry noise, apart from the gates of the table.
const OTHER_NAMES: [&str; 7] = [
    "pauli_rotation",
    "unitary",
    "trainable_unitary",
    "linear_operator",
    "multiplexed_rotation",
    "measure",
    "reset",
];

/// Noise that is added to a circuit when it is compiled. The default has none.
///
/// ```
/// use ketlearn_sim::{Channel, NoiseModel};
///
/// let mut noise = NoiseModel::default();
/// noise.add(Channel::depolarizing(0.01, 2)?, Some(&["cx"]), None)?;
/// noise.add_readout_error(0.02, 0.05, None)?;
/// # Ok::<(), ketlearn_sim::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct NoiseModel {
    rules: Vec<Rule>,
    readout: Vec<ReadoutError>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Rule {
    channel: Channel,
    gates: Option<Vec<String>>,
    qubits: Option<Vec<usize>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct ReadoutError {
    probabilities: [f64; 2],
    qubits: Option<Vec<usize>>,
}

fn contains_qubit(qubits: &Option<Vec<usize>>, qubit: usize) -> bool {
    qubits.as_ref().is_none_or(|qubits| qubits.contains(&qubit))
}

impl NoiseModel {
    /// Adds `channel` after each of the named `gates`, or after every gate, restricted to `qubits`.
    ///
    /// A one-qubit channel acts on each qubit of a gate, and a wider one on gates of its own width. A gate with extra
    /// controls has a `c` in front of its name for each. Noise named for `measure` comes before the measurement. Noise
    /// follows a conditional gate whether or not that acts, and encodings have none.
    pub fn add(
        &mut self,
        channel: Channel,
        gates: Option<&[&str]>,
        qubits: Option<&[usize]>,
    ) -> Result<&mut Self> {
        let names = || TABLE.iter().map(|gate| gate.name).chain(OTHER_NAMES);
        let is_known = |name: &str| names().any(|is_known| is_known == name.trim_start_matches('c'));
        if let Some(name) = gates.into_iter().flatten().find(|name| !is_known(name)) {
            let allowed = format!("one of {}", names().collect::<Vec<_>>().join(", "));
            return Err(Error::invalid("a gate's name in a noise model", allowed, format!("{name:?}")));
        }
        let gates = gates.map(|gates| gates.iter().map(|&name| name.into()).collect());
        self.rules.push(Rule { channel, gates, qubits: qubits.map(Vec::from) });
        Ok(self)
    }

    /// Makes a measurement of `qubits`, or of any qubit, report 0 as 1 with probability `zero_to_one`, and 1 as 0
    /// with probability `one_to_zero`. It replaces what was set for those qubits before.
    pub fn add_readout_error(
        &mut self,
        zero_to_one: f64,
        one_to_zero: f64,
        qubits: Option<&[usize]>,
    ) -> Result<&mut Self> {
        let readout_error =
            ReadoutError { probabilities: [zero_to_one, one_to_zero], qubits: qubits.map(Vec::from) };
        readout_error.check()?;
        self.readout.push(readout_error);
        Ok(self)
    }

    /// Whether it has no rules and no readout errors.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.readout.is_empty()
    }

    /// The flip probabilities `[zero_to_one, one_to_zero]` of measuring `qubit`, or `None` if both are zero.
    pub fn readout_error(&self, qubit: usize) -> Option<[f64; 2]> {
        let latest =
            self.readout.iter().rfind(|readout_error| contains_qubit(&readout_error.qubits, qubit))?;
        (latest.probabilities != [0.0; 2]).then_some(latest.probabilities)
    }

    /// Returns `circuit` with the channels inserted. Readout error is applied separately.
    pub fn apply(&self, circuit: &Circuit) -> Result<Circuit> {
        self.readout.iter().try_for_each(ReadoutError::check)?;
        if self.rules.is_empty() {
            return Ok(circuit.clone());
        }
        let mut noisy = circuit.empty_like();
        for instruction in circuit.instructions() {
            let mut sequence = vec![instruction.clone()];
            for rule in &self.rules {
                sequence.extend(
                    rule.get_targets(instruction)?
                        .into_iter()
                        .map(|targets| Instruction::Channel(rule.channel.clone(), targets)),
                );
            }
            if matches!(instruction, Instruction::Measure { .. }) {
                sequence.rotate_left(1);
            }
            for instruction in sequence {
                noisy.append(instruction)?;
            }
        }
        Ok(noisy)
    }
}

impl ReadoutError {
    fn check(&self) -> Result<()> {
        self.probabilities
            .iter()
            .try_for_each(|&value| check_probability("the probability of a readout error", value))
    }
}

impl Rule {
    /// The qubits of each copy of the channel that is attached to `instruction`.
    fn get_targets(&self, instruction: &Instruction) -> Result<Vec<Vec<usize>>> {
        let (name, is_gate) = match instruction {
            Instruction::Gate(operation) | Instruction::Conditional(_, operation) => {
                ("c".repeat(operation.controls.len()) + operation.gate.name(), true)
            }
            Instruction::Measure { .. } | Instruction::Reset(_) => (instruction.name().into(), false),
            Instruction::Channel(..) | Instruction::Superoperator(..) | Instruction::Encode(..) => {
                return Ok(Vec::new());
            }
        };
        let (qubits, width) = (instruction.qubits(), self.channel.qubits());
        if !self.gates.as_ref().map_or(is_gate, |gates| gates.contains(&name)) {
            return Ok(Vec::new());
        }
        if width > 1 && width != qubits.len() {
            let subject = format!("the {} channel after {name}", self.channel.name());
            let mismatch = Error::invalid(
                subject,
                format!("on 1 qubit, or on as many as the gate has: {}", qubits.len()),
                width,
            );
            return if self.gates.is_some() { Err(mismatch) } else { Ok(Vec::new()) };
        }
        Ok(qubits
            .chunks(width)
            .filter(|targets| targets.iter().all(|&qubit| contains_qubit(&self.qubits, qubit)))
            .map(Vec::from)
            .collect())
    }
}
