//! Circuit descriptions, independent of any back end.

mod channel;
mod compose;
mod decompose;
mod draw;
pub mod expr;
mod gate;
mod instruction;
pub mod matrix_exponential;
pub mod matrix_function;
pub(crate) mod noise;
mod operation;
pub mod pauli;
pub mod readout;
mod table;

pub use channel::{Channel, MAX_CHANNEL_QUBITS};
pub use decompose::Resources;
pub(crate) use decompose::diagonalize;
pub use gate::{Gate, MAX_EXPONENTIAL_QUBITS, MAX_LINEAR_QUBITS, MAX_SELECT_QUBITS};
pub use instruction::{Encoding, Instruction, MAX_BITS};
pub use operation::{Action, Control, OperandList, Operation, Part};
use serde::{Deserialize, Serialize};
pub use table::{Body, Factor, Standard, TABLE};

use crate::circuit::expr::Node;
use crate::{Error, Expr, Result};

/// The maximum number of qubits that a circuit may have. Memory limits simulation to far fewer.
pub const MAX_QUBITS: usize = 4096;

/// The maximum number of inputs, and of weights, that a circuit may declare.
pub const MAX_SYMBOLS: usize = 1 << 24;

/// A named array of weights. Programs take all groups as one slice: in order of declaration, each row-major.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WeightGroup {
    /// Its name.
    pub name: String,
    /// Its shape.
    pub shape: Vec<usize>,
}

impl WeightGroup {
    /// The number of weights in it.
    pub fn size(&self) -> usize {
        self.shape.iter().fold(1, |size, &length| size.saturating_mul(length))
    }
}

/// A sequence of instructions on qubits that start in `|0...0>`. Every instruction in it has been checked.
///
/// A circuit holds no values for its inputs and weights: those are arguments of its [`Program`](crate::Program).
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SerializedCircuit")]
pub struct Circuit {
    qubits: usize,
    inputs: usize,
    groups: Vec<WeightGroup>,
    #[serde(skip)]
    weights: usize,
    #[serde(skip)]
    bits: usize,
    instructions: Vec<Instruction>,
}

#[derive(Deserialize)]
struct SerializedCircuit {
    qubits: usize,
    inputs: usize,
    groups: Vec<WeightGroup>,
    instructions: Vec<Instruction>,
}

impl Circuit {
    /// An empty circuit.
    pub fn new(qubit_count: usize) -> Result<Self> {
        if !(1..=MAX_QUBITS).contains(&qubit_count) {
            return Err(Error::invalid(
                "the number of qubits",
                format!("from 1 to {MAX_QUBITS}"),
                qubit_count,
            ));
        }
        Ok(Self {
            qubits: qubit_count,
            inputs: 0,
            groups: Vec::new(),
            weights: 0,
            bits: 0,
            instructions: Vec::new(),
        })
    }

    /// A circuit with the same qubits, inputs and weights, and no instructions.
    pub fn empty_like(&self) -> Self {
        Self { groups: self.groups.clone(), bits: 0, instructions: Vec::new(), ..*self }
    }

    /// A circuit with the same inputs and weights on another number of qubits, and no instructions.
    pub fn empty_on(&self, qubit_count: usize) -> Result<Self> {
        Ok(Self { qubits: Self::new(qubit_count)?.qubits, ..self.empty_like() })
    }

    /// The same circuit on its first `qubit_count`, which must hold all that its instructions name.
    pub(crate) fn narrowed(self, qubit_count: usize) -> Self {
        Self { qubits: qubit_count, ..self }
    }

    /// Declares `count` more input columns, and returns their symbols.
    pub fn inputs(&mut self, count: usize) -> Result<Vec<Expr>> {
        Ok(declare_symbols("inputs", &mut self.inputs, &[count])?
            .map(|index| Expr::new(Node::Input(index)))
            .collect())
    }

    /// Declares a group of weights, and returns their symbols in row-major order.
    pub fn weights(&mut self, name: &str, shape: &[usize]) -> Result<Vec<Expr>> {
        let indices = self.declare_group(WeightGroup { name: name.into(), shape: shape.into() })?;
        Ok(indices.map(|index| Expr::new(Node::Weight(index))).collect())
    }

    fn declare_group(&mut self, group: WeightGroup) -> Result<std::ops::Range<usize>> {
        if self.groups.iter().any(|other| other.name == group.name) {
            let received = format!("{:?} twice", group.name);
            return Err(Error::invalid("the name of a weight group", "unique within the circuit", received));
        }
        let indices = declare_symbols("weights", &mut self.weights, &group.shape)?;
        self.groups.push(group);
        Ok(indices)
    }

    /// Appends the gate of the [table](TABLE) that has this name.
    pub fn gate(
        &mut self,
        name: &str,
        angles: impl IntoIterator<Item = Expr>,
        qubits: impl IntoIterator<Item = usize>,
    ) -> Result<&mut Self> {
        self.append(Operation::named(name, angles, qubits)?)
    }

    /// Appends any instruction. On failure the circuit is unchanged.
    pub fn append(&mut self, instruction: impl Into<Instruction>) -> Result<&mut Self> {
        let mut instruction = instruction.into();
        instruction.validate()?;
        let name = instruction.name();
        match &instruction {
            // Gates, the common case, avoid allocating a list of their qubits.
            Instruction::Gate(operation) => self.check_qubits(name, operation.all_qubits()),
            other => self.check_qubits(name, other.qubits()),
        }?;
        instruction.expressions().iter().try_for_each(|angle| self.check_symbols(name, angle))?;
        if let Instruction::Encode(.., qubits) = &instruction
            && let Some(used) =
                self.instructions.iter().flat_map(Instruction::qubits).find(|qubit| qubits.contains(qubit))
        {
            let received = format!("qubit {used}, which is in use");
            return Err(Error::invalid(
                format!("the qubits of {name}"),
                "qubits that nothing has acted on yet",
                received,
            ));
        }
        self.bits = instruction.bits().into_iter().fold(self.bits, |bits, bit| bits.max(bit + 1));
        self.instructions.push(instruction);
        Ok(self)
    }

    /// Appends all of `instructions` or, on failure, none.
    pub fn extend(&mut self, instructions: impl IntoIterator<Item: Into<Instruction>>) -> Result<&mut Self> {
        let original_sizes = (self.instructions.len(), self.bits);
        for instruction in instructions {
            if let Err(error) = self.append(instruction) {
                self.instructions.truncate(original_sizes.0);
                self.bits = original_sizes.1;
                return Err(error);
            }
        }
        Ok(self)
    }

    /// The number of qubits.
    pub fn n_qubits(&self) -> usize {
        self.qubits
    }

    /// The number of classical bits: one more than the highest that is used.
    pub fn n_bits(&self) -> usize {
        self.bits
    }

    /// The number of input columns.
    pub fn n_inputs(&self) -> usize {
        self.inputs
    }

    /// The number of weights in all groups together.
    pub fn n_weights(&self) -> usize {
        self.weights
    }

    /// The weight groups, in order of declaration.
    pub fn weight_groups(&self) -> &[WeightGroup] {
        &self.groups
    }

    /// The instructions, in order.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// Whether the circuit has a channel, so that its state is a density matrix.
    pub fn is_noisy(&self) -> bool {
        self.instructions.iter().any(|instruction| {
            matches!(instruction, Instruction::Channel(..) | Instruction::Superoperator(..))
        })
    }

    /// Whether the circuit has a measurement, a reset or a condition.
    pub fn is_dynamic(&self) -> bool {
        use Instruction::{Conditional, Measure, Reset};
        self.instructions
            .iter()
            .any(|instruction| matches!(instruction, Measure { .. } | Reset(_) | Conditional(..)))
    }

    /// Fails unless `qubits` are distinct qubits of this circuit. `subject` names the instruction or readout in errors.
    pub fn check_qubits(&self, subject: &str, qubits: impl IntoIterator<Item = usize>) -> Result<()> {
        let mut seen = [0u64; MAX_QUBITS / 64];
        for qubit in qubits {
            if qubit >= self.qubits {
                return Err(Error::Qubit { what: subject.into(), qubit, qubits: self.qubits });
            }
            if seen[qubit / 64] >> (qubit % 64) & 1 == 1 {
                return Err(Error::invalid(
                    format!("the qubits of {subject}"),
                    "distinct",
                    format!("{qubit} twice"),
                ));
            }
            seen[qubit / 64] |= 1 << (qubit % 64);
        }
        Ok(())
    }

    fn check_symbols(&self, subject: &str, angle: &Expr) -> Result<()> {
        if angle.inputs_needed() <= self.inputs && angle.weights_needed() <= self.weights {
            return Ok(());
        }
        let allowed = format!("made of this circuit's {} inputs and {} weights", self.inputs, self.weights);
        Err(Error::invalid(format!("an angle of {subject}"), allowed, angle))
    }
}

/// Adds the size of `shape` to `total`, and returns the new indices.
fn declare_symbols(subject: &str, total: &mut usize, shape: &[usize]) -> Result<std::ops::Range<usize>> {
    let start = *total;
    let end = shape.iter().fold(1, |size: usize, &length| size.saturating_mul(length)).saturating_add(start);
    if end > MAX_SYMBOLS {
        return Err(Error::invalid(
            format!("the number of {subject}"),
            format!("at most {MAX_SYMBOLS}"),
            end,
        ));
    }
    *total = end;
    Ok(start..end)
}

impl TryFrom<SerializedCircuit> for Circuit {
    type Error = Error;

    fn try_from(serialized: SerializedCircuit) -> Result<Self> {
        let mut circuit = Self::new(serialized.qubits)?;
        declare_symbols("inputs", &mut circuit.inputs, &[serialized.inputs])?;
        for group in serialized.groups {
            circuit.declare_group(group)?;
        }
        for instruction in serialized.instructions {
            circuit.append(instruction)?;
        }
        Ok(circuit)
    }
}
