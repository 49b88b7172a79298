//! Formatting of angle expressions.

use std::fmt::Write;

use smallvec::SmallVec;

use crate::circuit::expr::{Function, Node, Operator};
use crate::{Error, Expr, Result};

/// The maximum number of operations in one angle. The text repeats shared subexpressions, so it can be far larger.
const MAX_OPERATIONS: usize = 1 << 20;

/// Appends `angle`, with the names of the inputs and of the weights.
pub fn write_angle(output: &mut String, angle: &Expr, [inputs, weights]: [&[String]; 2]) -> Result<()> {
    enum Item {
        /// An expression, which needs parentheses if its precedence is below this one.
        Expr(Expr, u8),
        Text(&'static str),
    }
    let (mut stack, mut operations) = (SmallVec::<_, 8>::from_iter([Item::Expr(angle.clone(), 0)]), 0);
    while let Some(item) = stack.pop() {
        let (expression, outer) = match item {
            Item::Expr(expression, outer) => (expression, outer),
            Item::Text(text) => {
                output.push_str(text);
                continue;
            }
        };
        operations += 1;
        if operations > MAX_OPERATIONS {
            return Err(build_angle_error(format!("an expression of more than {MAX_OPERATIONS} operations")));
        }
        match expression.node() {
            Node::Constant(value) if value.is_finite() => write_number(output, *value, outer > 0),
            Node::Constant(value) => return Err(build_angle_error(value)),
            Node::Input(index) => output.push_str(&inputs[*index]),
            Node::Weight(index) => output.push_str(&weights[*index]),
            Node::Unary(Function::Sign, _) => {
                return Err(build_angle_error("an expression with the function sign"));
            }
            Node::Unary(Function::Abs, a) => stack.push(Item::Expr(a.pow(2.0).apply(Function::Sqrt), outer)),
            Node::Unary(Function::Tanh, a) => {
                stack.push(Item::Expr(1.0 - &(2.0 / &((2.0 * a).apply(Function::Exp) + 1.0)), outer));
            }
            Node::Unary(function, a) => {
                stack.extend([
                    Item::Text(")"),
                    Item::Expr(a.clone(), 0),
                    Item::Text("("),
                    Item::Text(function.name()),
                ]);
            }
            Node::Binary(operator, a, b) => {
                let (precedence, left, right) = match operator {
                    Operator::Add | Operator::Sub => (1, 1, 2),
                    Operator::Mul | Operator::Div => (2, 2, 3),
                    Operator::Pow => (3, 4, 4),
                };
                let [open, close] = if precedence < outer { ["(", ")"] } else { ["", ""] }.map(Item::Text);
                let [before, symbol, after] = [" ", operator.symbol(), " "].map(Item::Text);
                let (a, b) = (Item::Expr(a.clone(), left), Item::Expr(b.clone(), right));
                stack.extend([close, b, after, symbol, before, a, open]);
            }
        }
    }
    Ok(())
}

/// Writes the shortest form that round-trips. It always has a decimal point, so that it is not parsed as an integer.
fn write_number(output: &mut String, value: f64, is_operand: bool) {
    let [open, close] = if is_operand && value.is_sign_negative() { ["(", ")"] } else { ["", ""] };
    let start = output.len();
    let _ = write!(output, "{open}{value:?}{close}");
    if let Some(index) = output[start..]
        .find(['.', 'e'])
        .map(|index| start + index)
        .filter(|&index| output[index..].starts_with('e'))
    {
        output.insert_str(index, ".0");
    }
}

fn build_angle_error(received: impl std::fmt::Display) -> Error {
    Error::invalid("an angle", "expressible in OpenQASM; bind the circuit first", received)
}
