//! The `angle` type: an unsigned integer that counts multiples of `2 pi / 2^width`.

use std::f64::consts::{PI, TAU};

use super::Interpreter;
use super::arithmetic::STEPS_PER_SYMBOLIC_NODE;
use crate::Expr;
use crate::circuit::expr::{Function, Node, Operator};
use crate::qasm::budget::Budget;
use crate::qasm::error::ReadResult;
use crate::qasm::value::{Type, Value, WordKind, WordType};

/// From this width, an angle that depends on inputs is not rounded, so it has a derivative. The error is below 1e-9.
const MIN_CONTINUOUS_WIDTH: usize = 32;

/// The fraction of a period by which a discontinuity is moved, so that rounding errors do not cross it.
pub const BRANCH_TOLERANCE: f64 = 1e-9;

/// `value` modulo `period`, from 0. Expressions have no such function, so it is built from `arctan(tan(x))`, which
/// has the exact derivative 1.
pub fn reduce_modulo(value: &Expr, period: f64, budget: &Budget) -> ReadResult<Expr> {
    if let Some(constant) = value.as_constant() {
        return Ok((constant - period * (constant / period + BRANCH_TOLERANCE).floor()).into());
    }
    budget.add_steps(10 * STEPS_PER_SYMBOLIC_NODE)?;
    let center = period * (0.5 - BRANCH_TOLERANCE);
    let phase = (value - center).scaled(PI / period);
    Ok(phase.apply(Function::Tan).apply(Function::Arctan).scaled(period / PI) + center)
}

impl Interpreter<'_> {
    /// A real number as an expression. An angle is in [0, 2 pi).
    pub(super) fn convert_to_real(&self, value: &Value, description: &str) -> ReadResult<Expr> {
        match value {
            Value::Symbolic(expression) => Ok(expression.clone()),
            Value::SymbolicAngle(radians, _) => reduce_modulo(radians, TAU, self.budget),
            _ => value
                .as_float()
                .map_or_else(|| value.fail_type(description, "a real number"), |number| Ok(number.into())),
        }
    }

    /// A real number as an expression that is correct modulo 2 pi.
    pub(super) fn convert_to_unreduced(&self, value: &Value, description: &str) -> ReadResult<Expr> {
        match value {
            Value::SymbolicAngle(radians, _) => Ok(radians.clone()),
            _ => self.convert_to_real(value, description),
        }
    }

    /// The nearest angle of type `target`. Ties round to even.
    pub(super) fn cast_to_angle(&mut self, value: &Value, target: WordType) -> ReadResult<Value> {
        let source = value.get_angle_type();
        if let Value::SymbolicAngle(radians, source) = value
            && source.bit_count() <= target.bit_count()
        {
            return Ok(Value::SymbolicAngle(radians.clone(), target));
        }
        let radians = self.convert_to_unreduced(value, "a value that is cast to an angle")?;
        let revolutions = match (value, source, radians.as_constant()) {
            (&Value::Integer(count, _), Some(source), _) => count as f64 / (source.bit_count() as f64).exp2(),
            (.., Some(radians)) if radians.is_finite() => radians % TAU / TAU,
            (.., Some(_)) => return value.fail_type("a value that is cast to an angle", "finite"),
            _ => return self.round_symbolic_angle(radians, 0.5, target),
        };
        target.wrap((revolutions * (target.bit_count() as f64).exp2()).round_ties_even() as i128)
    }

    /// Adds `offset` times the resolution of a narrow type, and rounds down to a multiple of that resolution.
    fn round_symbolic_angle(&self, radians: Expr, offset: f64, target: WordType) -> ReadResult<Value> {
        if target.bit_count() >= MIN_CONTINUOUS_WIDTH {
            return Ok(Value::SymbolicAngle(radians, target));
        }
        let shifted = radians + offset * target.resolution();
        Ok(Value::SymbolicAngle(
            &shifted - reduce_modulo(&shifted, target.resolution(), self.budget)?,
            target,
        ))
    }

    /// The operations that the specification defines on angles. For any other the result is `None`, and an angle is
    /// converted to a float.
    pub(super) fn apply_angle_operator(
        &mut self,
        operator: Operator,
        left: &Value,
        right: &Value,
    ) -> ReadResult<Option<Value>> {
        let result = match (operator, left.get_angle_type(), right.get_angle_type()) {
            (_, None, None) => return Ok(None),
            (Operator::Add | Operator::Sub | Operator::Div, Some(a), Some(b)) => {
                self.combine_angles(operator, left, right, if a.bit_count() < b.bit_count() { b } else { a })
            }
            (Operator::Add | Operator::Sub, ..) => {
                self.combine_angles(operator, left, right, WordType::ANGLE)
            }
            (Operator::Mul, Some(angle_type), _) if let Some(factor) = right.as_integer() => {
                self.multiply_angle(left, factor, angle_type)
            }
            (Operator::Mul, _, Some(angle_type)) if let Some(factor) = left.as_integer() => {
                self.multiply_angle(right, factor, angle_type)
            }
            (Operator::Div, Some(angle_type), _) if let Some(divisor @ 1..) = right.as_integer() => {
                match left {
                    Value::Integer(count, _) => angle_type.wrap(count / divisor),
                    _ => {
                        let quotient = self.convert_to_real(left, "a dividend")? / divisor as f64;
                        self.round_symbolic_angle(quotient, 0.5 / divisor as f64, angle_type)
                    }
                }
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    fn combine_angles(
        &mut self,
        operator: Operator,
        left: &Value,
        right: &Value,
        common: WordType,
    ) -> ReadResult<Value> {
        let (left, right) = (self.cast(left, Type::Word(common))?, self.cast(right, Type::Word(common))?);
        match (operator, &left, &right) {
            (Operator::Add, Value::Integer(a, _), Value::Integer(b, _)) => common.wrap(a + b),
            (Operator::Sub, Value::Integer(a, _), Value::Integer(b, _)) => common.wrap(a - b),
            (Operator::Div, Value::Integer(a, _), Value::Integer(b @ 1.., _)) => {
                WordType { kind: WordKind::Uint, ..common }.wrap(a / b)
            }
            (Operator::Div, Value::SymbolicAngle(..), _) => {
                left.fail_type("an angle that is divided by an angle", "constant")
            }
            (Operator::Div, ..) => right.fail_type("an angle that divides an angle", "constant and not zero"),
            _ => {
                self.budget.add_steps(STEPS_PER_SYMBOLIC_NODE)?;
                let (a, b) = (
                    self.convert_to_unreduced(&left, "an angle")?,
                    self.convert_to_unreduced(&right, "an angle")?,
                );
                Ok(Value::SymbolicAngle(Expr::new(Node::Binary(operator, a, b)), common))
            }
        }
    }

    fn multiply_angle(&self, angle: &Value, factor: i128, angle_type: WordType) -> ReadResult<Value> {
        if let Value::Integer(count, _) = angle {
            return angle_type.wrap(count.wrapping_mul(factor));
        }
        self.budget.add_steps(2 * STEPS_PER_SYMBOLIC_NODE)?;
        Ok(Value::SymbolicAngle(
            self.convert_to_unreduced(angle, "an angle")?.scaled(factor as f64),
            angle_type,
        ))
    }
}
