//! Measurements, resets and the program's outputs.
//!
//! A circuit has no conditional measurement or reset, and writes a bit only by measuring. Each of those is built
//! from conditional gates on one ancilla qubit, which is then measured or reset unconditionally.

use super::Interpreter;
use super::emitter::ANCILLA;
use crate::qasm::Register;
use crate::qasm::condition::Condition;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::syntax::{Expression, Storage};
use crate::qasm::value::{Indices, Value, WordType};
use crate::{Instruction, Operation};

impl Interpreter<'_> {
    pub(super) fn execute_reset(&mut self, qubits: &Expression) -> ReadResult<()> {
        let qubits = self.evaluate(qubits)?;
        self.for_each_case(&[qubits], |this, qubits| {
            qubits[0].to_qubits()?.as_slice().iter().try_for_each(|&qubit| {
                if this.guard == Condition::TRUE {
                    return this.emitter.push(Instruction::Reset(qubit));
                }
                this.emit_operation(Operation::named("swap", [], [qubit, ANCILLA])?, this.guard)?;
                this.emitter.push(Instruction::Reset(ANCILLA))
            })
        })
    }

    pub(super) fn evaluate_measurement(&mut self, qubits: &Expression) -> ReadResult<Value> {
        let (qubits, mut results) = (self.evaluate(qubits)?, Vec::new());
        self.for_each_case(&[qubits], |this, qubits| {
            let qubits = qubits[0].to_qubits()?.as_slice();
            let outcomes = qubits.iter().map(|&qubit| this.measure_qubit(qubit, Condition::FALSE, None));
            let outcomes = outcomes.collect::<ReadResult<Vec<_>>>()?;
            results.push((this.guard, Value::from_bits(outcomes, WordType::bits(qubits.len()))));
            Ok(())
        })?;
        self.merge_cases(results)
    }

    pub(super) fn execute_unassigned_measurement(&mut self, qubits: &Expression) -> ReadResult<()> {
        let outcomes = self.evaluate_measurement(qubits).and_then(|value| self.convert_to_word(&value))?;
        self.unassigned_outcomes.extend(&*outcomes.bits);
        Ok(())
    }

    /// Measures into bits of the global registers.
    pub(super) fn measure_into(&mut self, qubits: &Value, bits: &Indices) -> ReadResult<()> {
        let bits = self.access_bits(bits)?;
        self.for_each_case(std::slice::from_ref(qubits), |this, qubits| {
            let qubits = qubits[0].to_qubits()?.as_slice();
            if qubits.len() != bits.len() {
                return fail(format!("cannot measure {} qubits into {} bits", qubits.len(), bits.len()));
            }
            for (&qubit, &bit) in qubits.iter().zip(bits) {
                this.bits[bit] = this.measure_qubit(qubit, this.bits[bit], Some(bit))?;
            }
            Ok(())
        })
    }

    /// The outcome of measuring `qubit` where the guard holds, and `default` elsewhere.
    fn measure_qubit(
        &mut self,
        qubit: usize,
        default: Condition,
        destination: Option<usize>,
    ) -> ReadResult<Condition> {
        let outcome = if self.guard == Condition::TRUE {
            self.emitter.push_measurement(qubit, destination)?
        } else {
            self.emit_operation(Operation::named("cx", [], [qubit, ANCILLA])?, self.guard)?;
            let keeps_one = self.diagram.select(self.guard, Condition::FALSE, default)?;
            self.measure_ancilla(keeps_one, destination)?
        };
        Ok(self.diagram.add_outcome(outcome))
    }

    /// Flips the ancilla where `condition` holds, measures it and resets it. Returns the outcome's index.
    fn measure_ancilla(&mut self, condition: Condition, destination: Option<usize>) -> ReadResult<usize> {
        self.emit_operation(Operation::named("x", [], [ANCILLA])?, condition)?;
        let outcome = self.emitter.push_measurement(ANCILLA, destination)?;
        self.emitter.push(Instruction::Reset(ANCILLA)).map(|()| outcome)
    }

    /// Makes the final value of each output bit a distinct outcome, and returns its index, or `None` for a zero.
    /// A program without measurements has no classical output.
    pub(super) fn write_outputs(&mut self) -> ReadResult<Vec<Option<usize>>> {
        let mut is_output = vec![false; self.emitter.get_outcome_count()];
        if is_output.is_empty() {
            return Ok(Vec::new());
        }
        self.append_output_registers()?;
        let mut outputs = Vec::new();
        for bit in std::mem::take(&mut self.bits) {
            outputs.push(match self.diagram.as_outcome(bit) {
                Some(outcome) if !std::mem::replace(&mut is_output[outcome], true) => Some(outcome),
                _ if bit == Condition::FALSE => None,
                _ => Some(self.measure_ancilla(bit, None)?),
            });
        }
        Ok(outputs)
    }

    /// Appends the outputs other than bit registers. Without any bit register or `output` declaration, they include
    /// every global variable that depends on measurements.
    fn append_output_registers(&mut self) -> ReadResult<()> {
        let variables = std::mem::take(&mut self.global_words);
        let has_outputs =
            !self.bits.is_empty() || variables.iter().any(|&(.., storage)| storage == Storage::Output);
        let mut outputs = Vec::new();
        for (name, slot, storage) in variables {
            let value = self.variables[slot].value.clone();
            if storage == Storage::Output || !has_outputs && value.is_dynamic() && value.has_bit_pattern() {
                outputs.push((name, self.convert_to_word(&value)?.bits));
            }
        }
        outputs.push(("measure".into(), self.unassigned_outcomes[..].into()));
        for (name, bits) in outputs.into_iter().filter(|(_, bits)| !bits.is_empty()) {
            self.bit_registers.push(Register { name, size: bits.len() });
            self.bits.extend(&*bits);
            self.accessed_bit_count = self.bits.len();
        }
        Ok(())
    }
}
