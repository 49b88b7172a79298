//! Evaluation of expressions.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Interpreter;
use crate::circuit::expr::Operator;
use crate::qasm::condition::Condition;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::syntax::{BinaryOperator, Builtin, Expression, UnaryOperator};
use crate::qasm::value::{Indices, Range, Value};

/// The cost of one stored element of an array.
pub const STEPS_PER_ELEMENT: usize = 4;

pub type Values = SmallVec<Value, 4>;

impl Interpreter<'_> {
    pub(super) fn evaluate(&mut self, expression: &Expression) -> ReadResult<Value> {
        match self.evaluate_reference(expression)? {
            Value::Bits(bits) => self.load_bits(&bits),
            value => Ok(value),
        }
    }

    pub(super) fn evaluate_all(&mut self, expressions: &[Expression]) -> ReadResult<Values> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    pub(super) fn evaluate_condition(&mut self, expression: &Expression) -> ReadResult<Condition> {
        self.evaluate(expression).and_then(|value| self.convert_to_condition(&value))
    }

    pub(super) fn evaluate_integer(
        &mut self,
        expression: &Expression,
        description: &str,
    ) -> ReadResult<i128> {
        let value = self.evaluate(expression).and_then(|value| self.resolve_constant(value, description))?;
        value.as_integer().map_or_else(|| value.fail_type(description, "an integer"), Ok)
    }

    /// Like [`evaluate`](Self::evaluate), but bits of the global registers remain a [`Value::Bits`].
    pub(super) fn evaluate_reference(&mut self, expression: &Expression) -> ReadResult<Value> {
        self.budget.add_steps(1)?;
        match expression {
            Expression::Literal(value) => Ok(value.clone()),
            Expression::Variable(slot) => Ok(self.variables[*slot].value.clone()),
            Expression::Index(base, subscripts) => self.evaluate_index(base, subscripts),
            Expression::Range(parts) => self.evaluate_range(parts),
            Expression::List(elements) => self.evaluate_list(elements),
            Expression::Unary(operator, operand) => self.evaluate_unary(*operator, operand),
            Expression::Binary(first, operations) => self.evaluate_operations(first, operations),
            Expression::Cast(target, operand) => {
                let (target, value) = (self.evaluate_type(target)?, self.evaluate(operand)?);
                self.cast(&value, target)
            }
            Expression::Builtin(builtin, arguments) => self.evaluate_builtin(*builtin, arguments),
            Expression::Call(subroutine, arguments) => self.call_subroutine(subroutine, arguments),
            Expression::Measure(qubits) => self.evaluate_measurement(qubits),
        }
    }

    fn evaluate_index(&mut self, base: &Expression, subscripts: &[Expression]) -> ReadResult<Value> {
        let (base, subscripts) = (self.evaluate_reference(base)?, self.evaluate_all(subscripts)?);
        if !subscripts.iter().any(Value::is_dynamic) {
            return self.index(&base, &subscripts);
        }
        self.map_cases(&subscripts, |this, subscripts| match this.index(&base, subscripts)? {
            Value::Bits(bits) => this.load_bits(&bits),
            value => Ok(value),
        })
    }

    fn evaluate_range(&mut self, parts: &[Option<Expression>; 3]) -> ReadResult<Value> {
        let [start, step, end] = parts.each_ref().map(|part| {
            part.as_ref().map(|part| self.evaluate_integer(part, "each part of a range")).transpose()
        });
        Ok(Value::Range(Rc::new(Range { start: start?, step: step?.unwrap_or(1), end: end? })))
    }

    fn evaluate_list(&mut self, elements: &[Expression]) -> ReadResult<Value> {
        self.budget.add_steps(STEPS_PER_ELEMENT * elements.len())?;
        Ok(Value::Array(Rc::new(self.evaluate_all(elements)?.into_vec())))
    }

    fn evaluate_unary(&mut self, operator: UnaryOperator, operand: &Expression) -> ReadResult<Value> {
        match (operator, self.evaluate(operand)?) {
            (UnaryOperator::Negate, value) => {
                self.apply_binary(BinaryOperator::Arithmetic(Operator::Mul), &(-1).into(), &value)
            }
            (UnaryOperator::BitwiseNot, value) => self.invert_bits(&value),
            (UnaryOperator::LogicalNot, value) => self
                .convert_to_condition(&value)
                .and_then(|condition| self.diagram.not(condition))
                .map(Value::from),
        }
    }

    fn evaluate_operations(
        &mut self,
        first: &Expression,
        operations: &[(BinaryOperator, Expression)],
    ) -> ReadResult<Value> {
        let mut result = self.evaluate(first)?;
        for (operator, operand) in operations {
            self.budget.add_steps(1)?;
            // The right operand of a logical operator is evaluated only where it determines the result.
            let is_needed = match operator {
                BinaryOperator::LogicalAnd => self.convert_to_condition(&result)?,
                BinaryOperator::LogicalOr => {
                    self.convert_to_condition(&result).and_then(|condition| self.diagram.not(condition))?
                }
                _ => {
                    result = self
                        .evaluate(operand)
                        .and_then(|right| self.apply_binary(*operator, &result, &right))?;
                    continue;
                }
            };
            let mut right = Value::from(Condition::FALSE);
            self.with_condition(is_needed, |this| this.evaluate(operand).map(|value| right = value))?;
            result = self.apply_binary(*operator, &result, &right)?;
        }
        Ok(result)
    }

    pub(super) fn apply_binary(
        &mut self,
        operator: BinaryOperator,
        left: &Value,
        right: &Value,
    ) -> ReadResult<Value> {
        match operator {
            BinaryOperator::Arithmetic(operator) => self
                .map_cases(&[left.clone(), right.clone()], |this, operands| {
                    this.apply_arithmetic(operator, &operands[0], &operands[1])
                }),
            BinaryOperator::Remainder => self.map_cases(&[left.clone(), right.clone()], |this, operands| {
                this.apply_remainder(&operands[0], &operands[1])
            }),
            BinaryOperator::Comparison(results) => self.compare(results, left, right).map(Value::from),
            BinaryOperator::Bitwise(operator) => self.apply_bitwise(operator, left, right),
            BinaryOperator::ShiftLeft => self.shift_bits(left, right, true),
            BinaryOperator::ShiftRight => self.shift_bits(left, right, false),
            BinaryOperator::LogicalAnd | BinaryOperator::LogicalOr => {
                let (a, b) = (self.convert_to_condition(left)?, self.convert_to_condition(right)?);
                let is_and = operator == BinaryOperator::LogicalAnd;
                if is_and { self.diagram.and(a, b) } else { self.diagram.or(a, b) }.map(Value::from)
            }
            BinaryOperator::Concatenate => self.concatenate(left, right),
        }
    }

    pub(super) fn concatenate(&mut self, left: &Value, right: &Value) -> ReadResult<Value> {
        let join = |a: &Indices, b: &Indices| {
            self.budget.add_steps(a.as_slice().len() + b.as_slice().len())?;
            ReadResult::Ok(Indices::Many([a.as_slice(), b.as_slice()].concat().into()))
        };
        match (left, right) {
            (Value::Qubits(a), Value::Qubits(b)) => join(a, b).map(Value::Qubits),
            (Value::Bits(a), Value::Bits(b)) => join(a, b).map(Value::Bits),
            (Value::Array(a), Value::Array(b)) => {
                self.budget.add_steps(STEPS_PER_ELEMENT * (a.len() + b.len()))?;
                Ok(Value::Array(Rc::new([&a[..], b].concat())))
            }
            _ if left.is_bit_register() && right.is_bit_register() => self.concatenate_bits(left, right),
            _ => fail(format!("`++` needs two registers or two arrays; got {left} and {right}")),
        }
    }

    fn evaluate_builtin(&mut self, builtin: Builtin, arguments: &[Expression]) -> ReadResult<Value> {
        let arguments = self.evaluate_all(arguments)?;
        match builtin {
            Builtin::Operator(operator) => self.apply_binary(operator, &arguments[0], &arguments[1]),
            Builtin::Popcount => self.count_ones(&arguments[0]),
            Builtin::RotateLeft => self.rotate_bits(&arguments[0], &arguments[1], true),
            Builtin::RotateRight => self.rotate_bits(&arguments[0], &arguments[1], false),
            Builtin::Sizeof => self.map_cases(&arguments, |_, values| get_dimension(&values[0], &values[1])),
            Builtin::Elementary(function) => {
                self.map_cases(&arguments, |this, values| this.apply_function(function, &values[0]))
            }
            Builtin::Floor => self.map_cases(&arguments, |this, values| this.round_down(&values[0], 1.0)),
            Builtin::Ceiling => self.map_cases(&arguments, |this, values| this.round_down(&values[0], -1.0)),
            Builtin::Real | Builtin::Imag => self.map_cases(&arguments, |_, values| {
                let number = values[0].to_complex("the argument of `real` or `imag`")?;
                Ok(Value::Float(if let Builtin::Real = builtin { number.re } else { number.im }))
            }),
        }
    }
}

/// `sizeof(array, axis)`.
fn get_dimension(array: &Value, axis: &Value) -> ReadResult<Value> {
    let mut subarrays = std::iter::successors(Some(array), |value| match value {
        Value::Array(elements) => elements.first(),
        _ => None,
    });
    match axis.as_integer().and_then(|axis| subarrays.nth(axis.try_into().ok()?)) {
        Some(Value::Array(elements)) => Ok((elements.len() as i128).into()),
        _ => fail(format!(
            "`sizeof` needs an array and the index of one of its dimensions; got {array} and {axis}"
        )),
    }
}
