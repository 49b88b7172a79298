//! Braket's `unitary` and `noise` pragmas.

use std::sync::Arc;

use super::Interpreter;
use super::power::estimate_matrix_steps;
use crate::qasm::braket_noise::NoiseKind;
use crate::qasm::condition::Condition;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::syntax::Expression;
use crate::qasm::value::Value;
use crate::{Channel, Gate, Instruction, Matrix};

/// The cost of building and storing a channel, for each entry of its operators.
const STEPS_PER_KRAUS_ENTRY: usize = 4;

impl Interpreter<'_> {
    pub(super) fn execute_unitary(&mut self, matrix: &Expression, targets: &[Expression]) -> ReadResult<()> {
        let (matrix, targets) = (self.evaluate_matrix(matrix)?, self.evaluate_targets(targets)?);
        self.budget.add_steps(self.gate_context.controls.len())?;
        self.emit_gate(Gate::Unitary(Arc::new(matrix)), &[], &targets)
    }

    pub(super) fn execute_noise(
        &mut self,
        kind: &NoiseKind,
        arguments: &[Expression],
        targets: &[Expression],
    ) -> ReadResult<()> {
        if self.guard != Condition::TRUE {
            return fail(format!("the channel {} must not depend on measurements", kind.name));
        }
        let channel = if kind.takes_matrices() {
            let operators = arguments.iter().map(|matrix| self.evaluate_matrix(matrix));
            Channel::kraus(kind.name, &operators.collect::<ReadResult<Vec<_>>>()?)?
        } else {
            let values = self.evaluate_all(arguments)?;
            let probabilities = values.iter().map(|value| value.to_float("the argument of a channel"));
            kind.build_channel(&probabilities.collect::<ReadResult<Vec<_>>>()?)?
        };
        self.budget
            .add_steps(STEPS_PER_KRAUS_ENTRY * channel.operators().iter().map(Matrix::len).sum::<usize>())?;
        let targets = self.evaluate_targets(targets)?;
        self.emitter.push(Instruction::Channel(channel, targets))
    }

    /// The qubits of all operands, in order.
    fn evaluate_targets(&mut self, operands: &[Expression]) -> ReadResult<Vec<usize>> {
        let mut targets = Vec::new();
        for operand in self.evaluate_all(operands)? {
            let operand = self.resolve_constant(operand, "the target of a pragma")?;
            let qubits = operand.to_qubits()?.as_slice();
            self.budget.add_steps(qubits.len())?;
            targets.extend_from_slice(qubits);
        }
        Ok(targets)
    }

    fn evaluate_matrix(&mut self, expression: &Expression) -> ReadResult<Matrix> {
        let rows = self.evaluate(expression)?;
        let (dimension, mut entries) = (self.get_length(&rows, "a matrix")?, Vec::new());
        for index in 0..dimension {
            match self.index(&rows, &[(index as i128).into()])? {
                Value::Array(row) if row.len() == dimension => {
                    row.iter().try_for_each(|entry| {
                        entry.to_complex("a matrix entry").map(|entry| entries.push(entry))
                    })?;
                }
                row => {
                    return row.fail_type(
                        &format!("row {index} of a square matrix"),
                        &format!("of length {dimension}"),
                    );
                }
            }
        }
        let matrix = Matrix::from_shape_fn((dimension, dimension), |(i, j)| entries[i * dimension + j]);
        self.budget.add_steps(estimate_matrix_steps(&matrix)).map(|()| matrix)
    }
}
