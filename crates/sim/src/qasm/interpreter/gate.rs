//! Gate calls: modifiers, broadcasting and inlining.

use std::mem;

use smallvec::SmallVec;

use super::Interpreter;
use super::expression::Values;
use super::power::{capture_operation, estimate_matrix_steps};
use crate::circuit::Standard;
use crate::qasm::Version;
use crate::qasm::condition::Condition;
use crate::qasm::dialect::Dialect;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::syntax::{Callee, GateCall, GateDefinition};
use crate::qasm::value::{Indices, Type, Value, WordKind};
use crate::{Circuit, Control, Expr, Gate, Instruction, Operation};

/// The modifiers of the enclosing gate calls.
#[derive(Default)]
pub struct GateContext {
    pub controls: Vec<Control>,
    pub is_inverted: bool,
    pub is_in_definition: bool,
    /// Receives the gates, in place of the emitter, while the matrix for a fractional power is computed.
    pub capture: Option<Circuit>,
}

impl GateContext {
    /// The indices below `count`, in descending order inside an inverted gate.
    pub fn iterate_in_order(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let is_inverted = self.is_inverted;
        (0..count).map(move |index| if is_inverted { count - 1 - index } else { index })
    }

    /// Whether the global phase of a gate affects probabilities.
    fn is_phase_observable(&self) -> bool {
        !self.controls.is_empty() || self.capture.is_some()
    }
}

/// A gate with its arguments, on the qubits that remain after the controls of its modifiers.
#[derive(Clone, Copy)]
pub struct Application<'a> {
    pub callee: &'a Callee,
    pub angles: &'a [Expr],
    pub qubits: &'a [usize],
}

impl Interpreter<'_> {
    pub(super) fn execute_gate_call(&mut self, call: &GateCall) -> ReadResult<()> {
        let mut control_values = Vec::new();
        for (count, value) in &call.controls {
            let count = self.evaluate_integer(count, "the number of controls")?;
            let max_count = call.operands.len() - control_values.len();
            if !(1..=max_count as i128).contains(&count) {
                return fail(format!(
                    "the number of controls must be from 1 to the {max_count} remaining operands; got {count}"
                ));
            }
            control_values.resize(control_values.len() + count as usize, *value);
        }
        let (name, _, target_count) = call.callee.get_signature();
        let operand_count = control_values.len() + target_count;
        // A global phase may have operands that it does not use.
        if target_count > 0 && call.operands.len() != operand_count {
            return fail(format!(
                "the number of qubits of {name} must be {operand_count}; got {}",
                call.operands.len()
            ));
        }
        let (mut arguments, was_in_gate_argument) =
            (Values::new(), mem::replace(&mut self.is_in_gate_argument, true));
        for expression in call.angles.iter().chain(&call.exponents) {
            arguments.push(self.evaluate(expression)?);
        }
        self.is_in_gate_argument = was_in_gate_argument;
        for operand in &call.operands[..operand_count] {
            arguments.push(self.evaluate(operand)?);
        }
        let broadcast =
            |this: &mut Self, arguments: &[Value]| this.broadcast(call, &control_values, arguments);
        match (&call.callee, &arguments[..], &call.angles[..]) {
            // A rotation by a measured angle is a rotation for each bit, rather than for each value.
            (Callee::Standard(_), [Value::Word(angle), others @ ..], [_])
                if angle.word_type.kind == WordKind::Angle
                    && others[..call.exponents.len()]
                        .iter()
                        .all(|exponent| exponent.as_integer().is_some()) =>
            {
                angle.bits.iter().enumerate().try_for_each(|(index, &bit)| {
                    let arguments = [&[Value::Integer(1 << index, angle.word_type)], others].concat();
                    self.with_condition(bit, |this| this.for_each_case(&arguments, broadcast))
                })
            }
            _ => self.for_each_case(&arguments, broadcast),
        }
    }

    /// Applies a gate to each qubit of the registers among its operands. `arguments` are the angles, the exponents
    /// and the operands.
    fn broadcast(&mut self, call: &GateCall, control_values: &[bool], arguments: &[Value]) -> ReadResult<()> {
        let (parameters, operands) = arguments.split_at(call.angles.len() + call.exponents.len());
        // The reduction of an input angle modulo 2 pi is omitted where it changes only the global phase.
        let needs_reduction = !matches!(call.callee, Callee::Standard(Standard { controls: 0, .. }))
            || self.gate_context.is_phase_observable()
            || control_values.len() + call.exponents.len() > 0;
        let convert = if needs_reduction { Self::convert_to_real } else { Self::convert_to_unreduced };
        let mut expressions = SmallVec::<Expr, 3>::new();
        for parameter in parameters {
            if parameter.as_float().is_some_and(|number| !number.is_finite()) {
                return parameter.fail_type("an angle or exponent of a gate", "finite");
            }
            expressions.push(convert(self, parameter, "an angle or exponent of a gate")?);
        }
        let (angles, exponents) = expressions.split_at(call.angles.len());
        let operands = operands.iter().map(Value::to_qubits).collect::<ReadResult<SmallVec<_, 4>>>()?;
        let outer_control_count = self.gate_context.controls.len();
        for repetition in 0..get_broadcast_length(&operands)? {
            self.budget.add_steps(arguments.len() + outer_control_count)?;
            let qubits = SmallVec::<usize, 4>::from_iter(operands.iter().map(|operand| match operand {
                Indices::One(qubit) => *qubit,
                Indices::Many(qubits) => qubits[repetition],
            }));
            if qubits.len() > 1 {
                self.emitter.check_distinct(call.callee.get_signature().0, &qubits)?;
            }
            let controls = qubits.iter().zip(control_values).map(|(&qubit, &value)| Control { qubit, value });
            self.gate_context.controls.extend(controls);
            let application =
                Application { callee: &call.callee, angles, qubits: &qubits[control_values.len()..] };
            self.apply_power(application, exponents)?;
            self.gate_context.controls.truncate(outer_control_count);
        }
        Ok(())
    }

    /// Applies a gate once, under the modifiers of the context.
    pub(super) fn apply_gate(
        &mut self,
        Application { callee, angles, qubits }: Application<'_>,
    ) -> ReadResult<()> {
        let gate = match callee {
            Callee::Defined(definition) => return self.inline_definition(definition, angles, qubits),
            Callee::BuiltinU(gate) => {
                self.apply_phase_of_u(&angles[0])?;
                gate
            }
            Callee::Standard(gate) => {
                self.check_phase_of_legacy_gate(gate.name, angles)?;
                gate
            }
        };
        self.emit_gate(Gate::Standard(gate), angles, qubits)
    }

    fn inline_definition(
        &mut self,
        definition: &GateDefinition,
        angles: &[Expr],
        qubits: &[usize],
    ) -> ReadResult<()> {
        // Parameters are floats. Exporters rely on that: `rz(t / 2)` must not reduce `t` modulo 2 pi first.
        let angles = angles.iter().map(|angle| (angle.clone().into(), Type::Float(None)));
        let qubits = qubits.iter().map(|&qubit| (Value::Qubits(Indices::One(qubit)), Type::Qubit(None)));
        for (slot, (value, value_type)) in (definition.first_slot..).zip(angles.chain(qubits)) {
            self.bind(slot, value, value_type);
        }
        let was_in_definition = mem::replace(&mut self.gate_context.is_in_definition, true);
        self.execute_block(&definition.body)?;
        self.gate_context.is_in_definition = was_in_definition;
        Ok(())
    }

    /// The specification's `U` is the gate table's `u` times `exp(i theta / 2)`.
    fn apply_phase_of_u(&mut self, theta: &Expr) -> ReadResult<()> {
        if theta.as_constant() == Some(0.0) {
            return Ok(());
        }
        match self.get_dialect()? {
            Dialect::Specification => {
                self.emit_gate(Gate::Standard(Standard::named("gphase")?), &[theta.scaled(0.5)], &[])
            }
            Dialect::Qiskit | Dialect::Ambiguous if self.gate_context.is_phase_observable() => fail(
                "under `ctrl` or a fractional `pow`, `U` has one phase in the OpenQASM specification and another in \
                 Qiskit and Braket, and this program could follow either; write `u` for their matrix, and add \
                 `gphase(theta / 2)` for the specification's",
            ),
            _ => Ok(()),
        }
    }

    /// In `stdgates.inc`, `u2` and `u3` are Qiskit's gates times `exp(-i (phi + lambda) / 2)`.
    fn check_phase_of_legacy_gate(&self, name: &str, angles: &[Expr]) -> ReadResult<()> {
        if let ("u2" | "u3", [.., phi, lambda], Version::Three) = (name, angles, self.version)
            && self.gate_context.is_phase_observable()
            && (phi + lambda).as_constant() != Some(0.0)
        {
            return fail(format!(
                "under `ctrl` or a fractional `pow`, `{name}` has one phase in the OpenQASM specification and another \
                 in Qiskit; write `u` for Qiskit's matrix, and add `gphase(-(phi + lambda) / 2)` for the specification's"
            ));
        }
        Ok(())
    }

    /// Emits a gate under the modifiers of the context and the guard.
    pub(super) fn emit_gate(&mut self, gate: Gate, angles: &[Expr], qubits: &[usize]) -> ReadResult<()> {
        let GateContext { controls, is_inverted, capture, .. } = &mut self.gate_context;
        let operation = Operation {
            gate,
            angles: angles.into(),
            qubits: qubits.into(),
            controls: controls.clone(),
            adjoint: *is_inverted,
        };
        match capture {
            Some(circuit) => capture_operation(circuit, operation, self.guard, self.budget),
            None => self.emit_operation(operation, self.guard),
        }
    }

    /// Emits a copy of `operation` for each path of `condition`.
    pub(super) fn emit_operation(&mut self, operation: Operation, condition: Condition) -> ReadResult<()> {
        if condition == Condition::TRUE {
            return self.emitter.push(operation.into());
        }
        let paths = self.diagram.list_paths(condition)?;
        let matrix_steps =
            if let Gate::Unitary(matrix) = &operation.gate { estimate_matrix_steps(matrix) } else { 0 };
        self.budget
            .add_steps(paths.len() * (operation.angles.len() + operation.controls.len() + matrix_steps))?;
        paths
            .into_iter()
            .try_for_each(|path| self.emitter.push(Instruction::Conditional(path, operation.clone())))
    }
}

/// The common size of the registers among `operands`, or 1 if there is none.
fn get_broadcast_length(operands: &[&Indices]) -> ReadResult<usize> {
    let registers = operands.iter().filter(|operand| matches!(operand, Indices::Many(_)));
    let mut sizes = registers.map(|register| register.as_slice().len());
    let size = sizes.next().unwrap_or(1);
    match sizes.find(|&other| other != size) {
        Some(other) => {
            fail(format!("the registers in a gate call must have equal sizes; got {size} and {other}"))
        }
        None => Ok(size),
    }
}
