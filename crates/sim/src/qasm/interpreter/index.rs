//! Subscripts of registers, arrays and bit patterns.

use std::rc::Rc;

use super::Interpreter;
use super::expression::STEPS_PER_ELEMENT;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::value::{Indices, Range, Value, WordType};

/// The members of a range.
#[derive(Clone, Copy)]
pub struct Progression {
    start: i128,
    step: i128,
    pub count: usize,
}

impl Progression {
    pub fn get_term(self, index: usize) -> i128 {
        self.start + index as i128 * self.step
    }
}

/// A negative index counts from the end.
fn resolve_index(index: i128, length: usize) -> ReadResult<usize> {
    match usize::try_from(if index < 0 { index + length as i128 } else { index }) {
        Ok(resolved) if resolved < length => Ok(resolved),
        _ => fail(format!("the index {index} is out of range for size {length}")),
    }
}

impl Interpreter<'_> {
    /// In a subscript of something with a `length`, the ends may be omitted or negative.
    pub(super) fn resolve_range(&self, range: &Range, length: Option<usize>) -> ReadResult<Progression> {
        let resolve_end = |end: Option<i128>, default| match length {
            Some(length) => Ok(resolve_index(end.unwrap_or(default), length)? as i128),
            None => end.map_or_else(|| fail("the range of a for loop must have a start and an end"), Ok),
        };
        let (start, step, end) = (resolve_end(range.start, 0)?, range.step, resolve_end(range.end, -1)?);
        if step == 0 {
            return fail("the step of a range must not be 0");
        }
        let is_empty = if step > 0 { end < start } else { end > start };
        let count = if is_empty { 0 } else { (end.abs_diff(start) / step.unsigned_abs()).saturating_add(1) };
        if count > 1 && end.checked_sub(start).is_none() {
            return fail(format!("integer overflow in the range from {start} to {end}"));
        }
        let count = count.try_into().unwrap_or(usize::MAX);
        self.budget.add_steps(count).map(|()| Progression { start, step, count })
    }

    /// The indices that a constant subscript selects in something of this `length`.
    pub(super) fn resolve_subscript(&mut self, subscript: &Value, length: usize) -> ReadResult<Indices> {
        let resolve = |index: &Value| match index.as_integer() {
            Some(index) => resolve_index(index, length),
            None => index.fail_type("an index", "an integer"),
        };
        let indices: Rc<[usize]> = match subscript {
            Value::Range(range) => {
                let progression = self.resolve_range(range, Some(length))?;
                (0..progression.count).map(|index| progression.get_term(index) as usize).collect()
            }
            Value::Array(members) => {
                self.budget.add_steps(members.len())?;
                let constants =
                    members.iter().map(|member| self.resolve_constant(member.clone(), "an index set"));
                constants.map(|member| resolve(&member?)).collect::<ReadResult<_>>()?
            }
            index => return resolve(index).map(Indices::One),
        };
        if indices.is_empty() { fail("a slice must not be empty") } else { Ok(Indices::Many(indices)) }
    }

    pub(super) fn get_length(&self, value: &Value, description: &str) -> ReadResult<usize> {
        match (value, value.get_word_type()) {
            (Value::Array(elements), _) => Ok(elements.len()),
            (_, Some(word_type)) if value.is_bit_register() => Ok(word_type.bit_count()),
            _ => value.fail_type(description, "a range, a set, an array or a bit register"),
        }
    }

    /// `base[subscripts]`, for constant subscripts.
    pub(super) fn index(&mut self, base: &Value, subscripts: &[Value]) -> ReadResult<Value> {
        let Some((subscript, remaining)) = subscripts.split_first() else { return Ok(base.clone()) };
        match base {
            Value::Array(elements) => match self.resolve_subscript(subscript, elements.len())? {
                Indices::One(index) => self.index(&elements[index], remaining),
                Indices::Many(indices) => {
                    self.budget.add_steps(STEPS_PER_ELEMENT * indices.len())?;
                    let selected = indices.iter().map(|&index| self.index(&elements[index], remaining));
                    Ok(Value::Array(Rc::new(selected.collect::<ReadResult<_>>()?)))
                }
            },
            Value::Cases(_) if !base.has_bit_pattern() => {
                self.map_cases(std::slice::from_ref(base), |this, base| this.index(&base[0], subscripts))
            }
            _ if !remaining.is_empty() => {
                fail(format!("{base} does not have {} dimensions", subscripts.len()))
            }
            Value::Qubits(Indices::Many(qubits)) => self.select_indices(qubits, subscript).map(Value::Qubits),
            Value::Bits(Indices::Many(bits)) => self.select_indices(bits, subscript).map(Value::Bits),
            _ if base.has_bit_pattern() => {
                let word = self.convert_to_word(base)?;
                let indices = self.resolve_subscript(subscript, word.word_type.bit_count())?;
                let indices = indices.as_slice();
                self.permute_bits(&word, WordType::bits(indices.len()), |index| Some(indices[index]))
            }
            _ => base.fail_type("an indexed value", "a register, an array, an integer or an angle"),
        }
    }

    fn select_indices(&mut self, register: &[usize], subscript: &Value) -> ReadResult<Indices> {
        Ok(match self.resolve_subscript(subscript, register.len())? {
            Indices::One(index) => Indices::One(register[index]),
            Indices::Many(indices) => Indices::Many(indices.iter().map(|&index| register[index]).collect()),
        })
    }
}
