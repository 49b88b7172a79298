//! Arithmetic operators and mathematical functions. Operands do not depend on measurements.

use super::Interpreter;
use super::angle::reduce_modulo;
use crate::circuit::expr::{Function, Node, Operator};
use crate::qasm::Version;
use crate::qasm::dialect::Dialect;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::value::{MACHINE_WIDTH, Value, WordKind, WordType};
use crate::{Complex64, Expr};

/// The cost of an operation on inputs, which the circuit stores.
pub const STEPS_PER_SYMBOLIC_NODE: usize = 4;

const OPERAND: &str = "an operand of arithmetic";

/// Converts the result of `a operator b`. Narrow types are promoted, as in C; wide unsigned ones wrap.
fn finish_integer_operation(
    result: Option<i128>,
    left: &Value,
    symbol: &str,
    right: &Value,
) -> ReadResult<Value> {
    let Some(number) = result else {
        let problem = if right.as_integer() == Some(0) { "division by zero" } else { "integer overflow" };
        return fail(format!("{problem} in {left} {symbol} {right}"));
    };
    let widest = [left, right]
        .into_iter()
        .filter_map(Value::get_word_type)
        .max_by_key(|word_type| (word_type.width, word_type.kind == WordKind::Uint));
    match widest {
        Some(word_type @ WordType { kind: WordKind::Uint, width: Some(width) })
            if width as usize >= MACHINE_WIDTH =>
        {
            word_type.wrap(number)
        }
        _ => Ok(number.into()),
    }
}

fn apply_duration_operator(operator: Operator, left: &Value, right: &Value) -> ReadResult<Value> {
    Ok(match (operator, left, right) {
        (Operator::Add | Operator::Sub, &Value::Duration(a), &Value::Duration(b)) => {
            Value::Duration(operator.value(a, b))
        }
        (Operator::Div, Value::Duration(a), Value::Duration(b)) if !(a + b).is_nan() => Value::Float(a / b),
        (Operator::Div, Value::Duration(_), Value::Duration(_)) => {
            return fail("a ratio of durations must not depend on `dt`, `stretch` or `durationof`");
        }
        (Operator::Mul | Operator::Div, &Value::Duration(duration), factor)
        | (Operator::Mul, factor, &Value::Duration(duration)) => {
            Value::Duration(operator.value(duration, factor.as_float().unwrap_or(f64::NAN)))
        }
        _ => return fail(format!("`{}` is not defined for {left} and {right}", operator.symbol())),
    })
}

fn apply_complex_operator(operator: Operator, a: Complex64, b: Complex64) -> Complex64 {
    match operator {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mul => a * b,
        Operator::Div => a / b,
        Operator::Pow => a.powc(b),
    }
}

impl Interpreter<'_> {
    pub(super) fn apply_arithmetic(
        &mut self,
        operator: Operator,
        left: &Value,
        right: &Value,
    ) -> ReadResult<Value> {
        if let Some(result) = self.apply_angle_operator(operator, left, right)? {
            return Ok(result);
        }
        if let (Some(a), Some(b)) = (left.as_integer(), right.as_integer())
            && self.has_integer_result(operator, a, b)?
        {
            let result = match operator {
                Operator::Add => a.checked_add(b),
                Operator::Sub => a.checked_sub(b),
                Operator::Mul => a.checked_mul(b),
                Operator::Div => a.checked_div(b),
                Operator::Pow => b.try_into().ok().and_then(|b| a.checked_pow(b)),
            };
            return finish_integer_operation(result, left, operator.symbol(), right);
        }
        if let (Some(a), Some(b)) = (left.as_float(), right.as_float()) {
            return Ok(Value::Float(operator.value(a, b)));
        }
        match (left, right) {
            (Value::Duration(_), _) | (_, Value::Duration(_)) => {
                apply_duration_operator(operator, left, right)
            }
            (Value::Complex(_), _) | (_, Value::Complex(_)) => Ok(Value::Complex(apply_complex_operator(
                operator,
                left.to_complex(OPERAND)?,
                right.to_complex(OPERAND)?,
            ))),
            _ => {
                self.budget.add_steps(STEPS_PER_SYMBOLIC_NODE)?;
                let (a, b) = (self.convert_to_real(left, OPERAND)?, self.convert_to_real(right, OPERAND)?);
                Ok(Expr::new(Node::Binary(operator, a, b)).into())
            }
        }
    }

    fn has_integer_result(&mut self, operator: Operator, a: i128, b: i128) -> ReadResult<bool> {
        let is_inexact_quotient =
            operator == Operator::Div && a.checked_rem(b).is_some_and(|remainder| remainder != 0);
        if self.version == Version::Two || operator == Operator::Pow && b < 0 {
            return Ok(false);
        }
        if !(is_inexact_quotient && self.is_in_gate_argument) {
            return Ok(true);
        }
        match self.get_dialect()? {
            Dialect::Specification | Dialect::PhaseInsensitive => Ok(true),
            Dialect::Qiskit => Ok(false),
            // Braket's simulator truncates, although its exporter writes fractions this way.
            Dialect::Braket | Dialect::Ambiguous => fail(format!(
                "{a}/{b} is an integer in the OpenQASM specification and a fraction in Braket's exports, and this \
                 program could mean either; write {a}.0/{b} or {}",
                a / b
            )),
        }
    }

    /// The remainder has the sign of the dividend, as in C.
    pub(super) fn apply_remainder(&mut self, left: &Value, right: &Value) -> ReadResult<Value> {
        if let (Some(a), Some(b)) = (left.as_integer(), right.as_integer()) {
            return finish_integer_operation(a.checked_rem(b), left, "%", right);
        }
        let divisor = right.to_float("the divisor of a remainder")?;
        if let Some(dividend) = left.as_float() {
            return Ok(Value::Float(dividend % divisor));
        }
        if !divisor.is_normal() {
            return right.fail_type("the divisor of a remainder", "finite and not zero");
        }
        // The sign has derivative 0, and is not 0 itself at 0.
        let dividend = self.convert_to_real(left, OPERAND)?;
        let sign = (dividend.apply(Function::Sign) + 0.5).apply(Function::Sign);
        Ok((reduce_modulo(&(&dividend * &sign), divisor.abs(), self.budget)? * sign).into())
    }

    pub(super) fn apply_function(&mut self, function: Function, argument: &Value) -> ReadResult<Value> {
        self.budget.add_steps(if argument.as_float().is_some() { 0 } else { STEPS_PER_SYMBOLIC_NODE })?;
        Ok(match (function, argument) {
            (Function::Exp, Value::Complex(number)) => Value::Complex(number.exp()),
            (Function::Sqrt, Value::Complex(number)) => Value::Complex(number.sqrt()),
            (Function::Sin | Function::Cos | Function::Tan, Value::SymbolicAngle(angle, _)) => {
                angle.apply(function).into()
            }
            _ => self.convert_to_real(argument, "the argument of a function")?.apply(function).into(),
        })
    }

    /// `floor` for a `direction` of 1, and `ceiling` for -1.
    pub(super) fn round_down(&mut self, argument: &Value, direction: f64) -> ReadResult<Value> {
        let number = self.convert_to_real(argument, "the argument of a function")?.scaled(direction);
        let floor = match number.as_constant() {
            Some(constant) => constant.floor().into(),
            None => &number - reduce_modulo(&number, 1.0, self.budget)?,
        };
        Ok(floor.scaled(direction).into())
    }
}
