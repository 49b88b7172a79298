//! Declarations of registers, variables, inputs and aliases.

use std::rc::Rc;

use super::Interpreter;
use super::expression::STEPS_PER_ELEMENT;
use super::variable::Store;
use crate::circuit::{MAX_BITS, MAX_QUBITS};
use crate::qasm::Register;
use crate::qasm::condition::Condition;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::syntax::{Declaration, Expression, Slot, Storage};
use crate::qasm::value::{Indices, Type, Value, WordKind, WordType};

/// The cost of an input's symbol and name.
const STEPS_PER_INPUT: usize = 16;

impl Interpreter<'_> {
    pub(super) fn execute_declaration(
        &mut self,
        declaration: &Declaration,
        initializer: Option<&Expression>,
    ) -> ReadResult<()> {
        let Declaration { name, slot, storage, declared_type } = declaration;
        let element_type = self.evaluate_type(declared_type)?;
        let is_global_scalar = matches!(storage, Storage::Global | Storage::Output)
            && declared_type.shape.as_ref().is_some_and(Vec::is_empty);
        match element_type {
            Type::Qubit(size) => {
                let qubits = allocate(name, size, self.qubit_count, MAX_QUBITS, &mut self.qubit_registers)?;
                self.qubit_count += qubits.as_slice().len();
                self.bind(*slot, Value::Qubits(qubits), element_type);
                return Ok(());
            }
            Type::Word(WordType { kind: WordKind::Bit, width }) if is_global_scalar => {
                let size = width.filter(|_| declared_type.width.is_some());
                let bits = allocate(name, size, self.bits.len(), MAX_BITS, &mut self.bit_registers)?;
                self.bits.extend(bits.as_slice().iter().map(|_| Condition::FALSE));
                self.bind(*slot, Value::Bits(bits), element_type);
                return initializer.map_or(Ok(()), |value| {
                    self.execute_assignment(&Expression::Variable(*slot), None, value)
                });
            }
            Type::Word(_) if is_global_scalar => self.global_words.push((name.clone(), *slot, *storage)),
            _ if *storage == Storage::Output => {
                return fail(format!("the output `{name}` must be a bit, bool, int, uint or angle"));
            }
            _ => {}
        }
        let value = match (storage, initializer) {
            (Storage::Input, _) => {
                let shape = self.evaluate_shape(declared_type.shape.as_deref().unwrap_or_default())?;
                Some(self.declare_inputs(name, element_type, &shape)?)
            }
            (_, initializer) => initializer.map(|value| self.evaluate(value)).transpose()?,
        };
        self.initialize_variable(declaration, value)
    }

    /// Binds a variable or a parameter to `value`, converted to the declared type. The default is zero.
    pub(super) fn initialize_variable(
        &mut self,
        declaration: &Declaration,
        value: Option<Value>,
    ) -> ReadResult<()> {
        let element_type = self.evaluate_type(&declaration.declared_type)?;
        let mut current = match (&declaration.declared_type.shape, &value) {
            (Some(shape), _) => (self.evaluate_shape(shape)?.into_iter().rev())
                .fold(Value::zero(element_type), |element, length| {
                    Value::Array(Rc::new(vec![element; length]))
                }),
            (None, Some(array @ Value::Array(_))) => array.clone(),
            (None, _) => return fail(format!("the argument for `{}` must be an array", declaration.name)),
        };
        if let Some(value) = value {
            self.update(&mut current, &[], &value, Store { element_type, condition: Condition::TRUE })?;
        }
        self.bind(declaration.slot, current, element_type);
        Ok(())
    }

    fn evaluate_shape(&mut self, dimensions: &[Expression]) -> ReadResult<Vec<usize>> {
        let (mut shape, mut steps) = (Vec::new(), STEPS_PER_ELEMENT);
        for dimension in dimensions {
            let length = self.evaluate_integer(dimension, "an array dimension")?;
            if length < 0 {
                return fail(format!("an array dimension must not be negative; got {length}"));
            }
            let length = usize::try_from(length).unwrap_or(usize::MAX);
            steps = steps.saturating_mul(length.max(1));
            self.budget.add_steps(steps)?;
            shape.push(length);
        }
        Ok(shape)
    }

    /// Each element of an array is one input of the circuit, in row-major order.
    fn declare_inputs(&mut self, name: &str, element_type: Type, shape: &[usize]) -> ReadResult<Value> {
        if !matches!(element_type, Type::Float(_) | Type::Word(WordType { kind: WordKind::Angle, .. })) {
            return fail(format!("the input `{name}` must be a float or an angle; got {element_type}"));
        }
        self.budget.add_steps(STEPS_PER_INPUT + name.len() / STEPS_PER_INPUT)?;
        let Some((&length, inner_shape)) = shape.split_first() else {
            self.input_names.push(name.into());
            return self.emitter.add_input().map(Value::Symbolic);
        };
        let elements = (0..length)
            .map(|index| self.declare_inputs(&format!("{name}[{index}]"), element_type, inner_shape));
        Ok(Value::Array(Rc::new(elements.collect::<ReadResult<_>>()?)))
    }

    pub(super) fn execute_alias(&mut self, slot: Slot, registers: &[Expression]) -> ReadResult<()> {
        let mut alias = Value::Void;
        for register in registers {
            let register = self.evaluate_reference(register)?;
            if !matches!(register, Value::Qubits(_) | Value::Bits(_)) {
                return register
                    .fail_type("each part of an alias", "fixed qubits, or fixed bits of a global register");
            }
            alias = if let Value::Void = alias { register } else { self.concatenate(&alias, &register)? };
        }
        self.bind(slot, alias, Type::Qubit(None));
        Ok(())
    }
}

/// Adds a register, or a scalar if there is no `size`, after `start` existing qubits or bits.
fn allocate(
    name: &str,
    size: Option<u32>,
    start: usize,
    max: usize,
    registers: &mut Vec<Register>,
) -> ReadResult<Indices> {
    let length = size.unwrap_or(1) as usize;
    if start + length > max {
        return fail(format!(
            "the total size of the registers must be at most {max}; got {}",
            start + length
        ));
    }
    if length > 0 {
        registers.push(Register { name: name.into(), size: length });
    }
    Ok(if size.is_some() { Indices::Many((start..start + length).collect()) } else { Indices::One(start) })
}
