//! Variables and assignments.

use std::mem;
use std::rc::Rc;

use super::Interpreter;
use super::expression::{STEPS_PER_ELEMENT, Values};
use crate::qasm::condition::Condition;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::syntax::{BinaryOperator, Expression, Slot};
use crate::qasm::value::{Indices, Type, Value, WordType};

#[derive(Clone)]
pub struct Variable {
    pub value: Value,
    /// The type of the variable, or of its elements.
    element_type: Type,
    /// The guard at the declaration. An assignment under the same guard is unconditional.
    guard: Condition,
}

/// How an assignment converts and selects each scalar.
#[derive(Clone, Copy)]
pub struct Store {
    pub element_type: Type,
    pub condition: Condition,
}

/// The variable of an assignment's destination.
fn find_root(mut destination: &Expression) -> ReadResult<Slot> {
    loop {
        match destination {
            Expression::Variable(slot) => return Ok(*slot),
            Expression::Index(base, _) => destination = base,
            _ => return fail("a mutable argument must be a variable or a slice of one"),
        }
    }
}

impl Interpreter<'_> {
    pub(super) fn bind(&mut self, slot: Slot, value: Value, element_type: Type) {
        let variable = Variable { value, element_type, guard: self.guard };
        if slot >= self.variables.len() {
            self.variables.resize(slot + 1, Variable { value: Value::Void, ..variable });
        }
        self.variables[slot] = variable;
    }

    pub(super) fn load_bits(&mut self, bits: &Indices) -> ReadResult<Value> {
        let bits = self.access_bits(bits)?;
        Ok(Value::from_bits(bits.iter().map(|&bit| self.bits[bit]), WordType::bits(bits.len())))
    }

    /// Records a read or a write of these global bits.
    pub(super) fn access_bits<'b>(&mut self, bits: &'b Indices) -> ReadResult<&'b [usize]> {
        let bits = bits.as_slice();
        self.accessed_bit_count = bits.iter().fold(self.accessed_bit_count, |count, bit| count.max(bit + 1));
        self.budget.add_steps(bits.len()).map(|()| bits)
    }

    pub(super) fn execute_assignment(
        &mut self,
        destination: &Expression,
        operator: Option<BinaryOperator>,
        value: &Expression,
    ) -> ReadResult<()> {
        if let (None, Expression::Measure(qubits)) = (operator, value)
            && let Value::Bits(_) = self.variables[find_root(destination)?].value
        {
            let qubits = self.evaluate(qubits)?;
            return self.for_each_destination(destination, |this, bits| this.measure_into(&qubits, bits));
        }
        let value = self.evaluate(value)?;
        self.assign_with(destination, operator, &value)
    }

    pub(super) fn assign(&mut self, destination: &Expression, value: &Value) -> ReadResult<()> {
        self.assign_with(destination, None, value)
    }

    fn assign_with(
        &mut self,
        destination: &Expression,
        operator: Option<BinaryOperator>,
        value: &Value,
    ) -> ReadResult<()> {
        let slot = find_root(destination)?;
        if let Value::Bits(_) = self.variables[slot].value {
            return self.for_each_destination(destination, |this, bits| {
                let value = this.combine_with_current(operator, value, |this| this.load_bits(bits))?;
                this.store_bits(bits, &value)
            });
        }
        let subscripts = self.evaluate_subscripts(destination, false)?;
        self.for_each_case(&subscripts, |this, subscripts| {
            let Variable { element_type, guard, .. } = this.variables[slot];
            let mut current = mem::take(&mut this.variables[slot].value);
            let value =
                this.combine_with_current(operator, value, |this| this.index(&current, subscripts))?;
            let condition = if this.guard == guard { Condition::TRUE } else { this.guard };
            this.update(&mut current, subscripts, &value, Store { element_type, condition })?;
            this.variables[slot].value = current;
            Ok(())
        })
    }

    /// The value that a simple or a compound assignment stores.
    fn combine_with_current(
        &mut self,
        operator: Option<BinaryOperator>,
        value: &Value,
        load_current: impl FnOnce(&mut Self) -> ReadResult<Value>,
    ) -> ReadResult<Value> {
        match operator {
            Some(operator) => {
                load_current(self).and_then(|current| self.apply_binary(operator, &current, value))
            }
            None => Ok(value.clone()),
        }
    }

    /// The subscripts of a destination, in one list. `a[i][j]` equals `a[i, j]` unless `i` is a slice.
    fn evaluate_subscripts(
        &mut self,
        destination: &Expression,
        is_indexed_again: bool,
    ) -> ReadResult<Values> {
        let Expression::Index(base, subscripts) = destination else { return Ok(Values::new()) };
        let (mut all, last) = (self.evaluate_subscripts(base, true)?, self.evaluate_all(subscripts)?);
        if is_indexed_again
            && last.iter().any(|subscript| matches!(subscript, Value::Range(_) | Value::Array(_)))
        {
            return fail("in an assignment, only the last square brackets may contain a slice");
        }
        all.extend(last);
        Ok(all)
    }

    /// Runs `body` on the global bits that `destination` refers to, for each case of its subscripts.
    fn for_each_destination(
        &mut self,
        destination: &Expression,
        mut body: impl FnMut(&mut Self, &Indices) -> ReadResult<()>,
    ) -> ReadResult<()> {
        let register = self.variables[find_root(destination)?].value.clone();
        let subscripts = self.evaluate_subscripts(destination, false)?;
        self.for_each_case(&subscripts, |this, subscripts| match this.index(&register, subscripts)? {
            Value::Bits(bits) => body(this, &bits),
            other => other.fail_type("the destination", "a bit register"),
        })
    }

    fn store_bits(&mut self, bits: &Indices, value: &Value) -> ReadResult<()> {
        let bits = self.access_bits(bits)?;
        let value = self.cast(value, Type::Word(WordType::bits(bits.len())))?;
        for (&bit, &new_bit) in bits.iter().zip(&*self.convert_to_word(&value)?.bits) {
            self.bits[bit] = self.diagram.select(self.guard, new_bit, self.bits[bit])?;
        }
        Ok(())
    }

    /// `current[subscripts] = value`, for constant subscripts.
    pub(super) fn update(
        &mut self,
        current: &mut Value,
        subscripts: &[Value],
        value: &Value,
        store: Store,
    ) -> ReadResult<()> {
        match (&mut *current, subscripts) {
            (Value::Array(elements), _) => self.update_array(elements, subscripts, value, store),
            (_, []) => {
                let value = self.cast(value, store.element_type)?;
                self.select_value(store.condition, value, mem::take(current)).map(|value| *current = value)
            }
            (_, [subscript]) => {
                let word = self.convert_to_word(current)?;
                let indices = self.resolve_subscript(subscript, word.word_type.bit_count())?;
                let value = self.cast(value, Type::Word(WordType::bits(indices.as_slice().len())))?;
                let mut bits = word.bits.to_vec();
                for (&index, &new_bit) in indices.as_slice().iter().zip(&*self.convert_to_word(&value)?.bits)
                {
                    bits[index] = self.diagram.select(store.condition, new_bit, bits[index])?;
                }
                *current = Value::from_bits(bits, word.word_type);
                Ok(())
            }
            _ => fail(format!("{current} does not have {} dimensions", subscripts.len())),
        }
    }

    fn update_array(
        &mut self,
        elements: &mut Rc<Vec<Value>>,
        subscripts: &[Value],
        value: &Value,
        store: Store,
    ) -> ReadResult<()> {
        if Rc::strong_count(elements) > 1 || subscripts.is_empty() {
            self.budget.add_steps(STEPS_PER_ELEMENT * elements.len())?;
        }
        let elements = Rc::make_mut(elements);
        let (indices, remaining) = match subscripts.split_first() {
            Some((subscript, remaining)) => (self.resolve_subscript(subscript, elements.len())?, remaining),
            None => (Indices::Many((0..elements.len()).collect()), subscripts),
        };
        match (indices, value) {
            (Indices::One(index), _) => self.update(&mut elements[index], remaining, value, store),
            (Indices::Many(indices), Value::Array(values)) if indices.len() == values.len() => (indices
                .iter()
                .zip(&**values))
            .try_for_each(|(&index, value)| self.update(&mut elements[index], remaining, value, store)),
            (Indices::Many(indices), _) => {
                value.fail_type("the assigned value", &format!("an array of length {}", indices.len()))
            }
        }
    }
}
