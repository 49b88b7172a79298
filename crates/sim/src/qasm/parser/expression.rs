//! Expressions and operands.

use std::rc::Rc;

use super::literal::find_constant;
use super::{Callable, Context, Parser, SymbolKind, check_count};
use crate::circuit::MAX_QUBITS;
use crate::circuit::expr::{Function, Operator};
use crate::qasm::Version;
use crate::qasm::error::{ReadResult, fail_at};
use crate::qasm::lexer::{Token, TokenKind};
use crate::qasm::syntax::{BinaryOperator, BitwiseOperator, Builtin, Expression, Subroutine, UnaryOperator};
use crate::qasm::value::{Indices, Value};

/// The precedence of unary operators: above a product, and below a power.
const UNARY_PRECEDENCE: u8 = 12;

/// A binary operator and its precedence.
pub fn find_binary_operator(text: &str, version: Version) -> Option<(BinaryOperator, u8)> {
    use BinaryOperator::{Arithmetic, Bitwise, Comparison};
    Some(match text {
        "**" => (Arithmetic(Operator::Pow), UNARY_PRECEDENCE + 1),
        "^" if version == Version::Two => (Arithmetic(Operator::Pow), UNARY_PRECEDENCE + 1),
        "*" => (Arithmetic(Operator::Mul), 11),
        "/" => (Arithmetic(Operator::Div), 11),
        "%" => (BinaryOperator::Remainder, 11),
        "+" => (Arithmetic(Operator::Add), 10),
        "-" => (Arithmetic(Operator::Sub), 10),
        "<<" => (BinaryOperator::ShiftLeft, 9),
        ">>" => (BinaryOperator::ShiftRight, 9),
        "<" => (Comparison([true, false, false]), 8),
        "<=" => (Comparison([true, true, false]), 8),
        ">" => (Comparison([false, false, true]), 8),
        ">=" => (Comparison([false, true, true]), 8),
        "==" => (BinaryOperator::EQUAL, 7),
        "!=" => (Comparison([true, false, true]), 7),
        "&" => (Bitwise(BitwiseOperator::And), 6),
        "^" => (Bitwise(BitwiseOperator::Xor), 5),
        "|" => (Bitwise(BitwiseOperator::Or), 4),
        "&&" => (BinaryOperator::LogicalAnd, 3),
        "||" => (BinaryOperator::LogicalOr, 2),
        "++" => (BinaryOperator::Concatenate, 1),
        _ => return None,
    })
}

/// A built-in function and its number of arguments.
fn find_builtin(name: &str) -> Option<(Builtin, usize)> {
    let numpy_name = match name {
        "floor" => return Some((Builtin::Floor, 1)),
        "ceiling" => return Some((Builtin::Ceiling, 1)),
        "real" => return Some((Builtin::Real, 1)),
        "imag" => return Some((Builtin::Imag, 1)),
        "popcount" => return Some((Builtin::Popcount, 1)),
        "rotl" => return Some((Builtin::RotateLeft, 2)),
        "rotr" => return Some((Builtin::RotateRight, 2)),
        "sizeof" => return Some((Builtin::Sizeof, 2)),
        "mod" => return Some((Builtin::Operator(BinaryOperator::Remainder), 2)),
        "pow" => return Some((Builtin::Operator(BinaryOperator::Arithmetic(Operator::Pow)), 2)),
        "ln" => "log",
        "asin" => "arcsin",
        "acos" => "arccos",
        "atan" => "arctan",
        name => name,
    };
    let function = Function::ALL.iter().find(|function| function.name() == numpy_name)?;
    Some((Builtin::Elementary(*function), 1))
}

impl<'a> Parser<'a> {
    pub(super) fn parse_expression(&mut self) -> ReadResult<Expression> {
        self.parse_operations(0)
    }

    pub(super) fn parse_parenthesized(&mut self) -> ReadResult<Expression> {
        self.lexer.expect("(")?;
        let expression = self.parse_expression()?;
        self.lexer.expect(")").map(|()| expression)
    }

    /// Parses an expression in square brackets, if one is next.
    pub(super) fn parse_designator(&mut self) -> ReadResult<Option<Expression>> {
        if !self.lexer.accept("[")? {
            return Ok(None);
        }
        let expression = self.parse_expression()?;
        self.lexer.expect("]").map(|()| Some(expression))
    }

    /// Parses the right-hand side of an assignment or a `return`, which may be a measurement.
    pub(super) fn parse_assigned_value(&mut self) -> ReadResult<Expression> {
        if self.lexer.accept("measure")? {
            return Ok(Expression::Measure(Box::new(self.parse_qubit_operand()?)));
        }
        self.parse_expression()
    }

    /// Parses terms that are joined by operators with a precedence above `outer_precedence`.
    fn parse_operations(&mut self, outer_precedence: u8) -> ReadResult<Expression> {
        self.with_nesting(|parser| {
            let (first, mut operations) = (parser.parse_term()?, Vec::new());
            while let Some((operator, precedence)) =
                find_binary_operator(parser.lexer.next.text, parser.version)
                && precedence > outer_precedence
            {
                parser.lexer.advance()?;
                // The minimum makes a power right-associative.
                operations.push((operator, parser.parse_operations(precedence.min(UNARY_PRECEDENCE))?));
            }
            Ok(if operations.is_empty() { first } else { Expression::Binary(Box::new(first), operations) })
        })
    }

    fn parse_term(&mut self) -> ReadResult<Expression> {
        let token = self.lexer.next;
        let operator = match (token.kind, token.text) {
            (TokenKind::Identifier, _) => {
                return self.parse_named_term().and_then(|term| self.parse_subscripts(term));
            }
            (TokenKind::Number | TokenKind::String, _) => {
                self.lexer.advance()?;
                return self.parse_literal(token).map(Expression::Literal);
            }
            (_, "(") => return self.parse_parenthesized().and_then(|term| self.parse_subscripts(term)),
            (_, "{") => {
                self.lexer.advance()?;
                return self.parse_list("}", Self::parse_expression).map(Expression::List);
            }
            (_, "+") => return self.lexer.advance().and_then(|_| self.parse_operations(UNARY_PRECEDENCE)),
            (_, "-") => UnaryOperator::Negate,
            (_, "!") => UnaryOperator::LogicalNot,
            (_, "~") => UnaryOperator::BitwiseNot,
            _ => return self.lexer.fail_expected("an expression"),
        };
        self.lexer.advance()?;
        Ok(Expression::Unary(operator, Box::new(self.parse_operations(UNARY_PRECEDENCE)?)))
    }

    /// Parses a cast, a call, a variable or a constant.
    fn parse_named_term(&mut self) -> ReadResult<Expression> {
        if self.is_type_next() && !self.symbols.contains_key(self.lexer.next.text) {
            let target = self.parse_type()?;
            return Ok(Expression::Cast(Box::new(target), Box::new(self.parse_parenthesized()?)));
        }
        let name = self.lexer.advance()?;
        if self.lexer.accept("(")? {
            return self.parse_call(name);
        }
        match find_constant(name.text) {
            Some(constant) if !self.symbols.contains_key(name.text) => Ok(Expression::Literal(constant)),
            _ if name.text.starts_with('$') => self.parse_physical_qubit(name),
            _ => Ok(Expression::Variable(self.find_symbol(name)?.slot)),
        }
    }

    /// Parses what follows `name(`.
    fn parse_call(&mut self, name: Token<'a>) -> ReadResult<Expression> {
        if name.text == "durationof" {
            self.parse_block()?;
            return self.lexer.expect(")").map(|()| Expression::Literal(Value::Duration(f64::NAN)));
        }
        let mut arguments = self.parse_list(")", Self::parse_expression)?;
        if let Some(Callable::Subroutine(subroutine)) = self.callables.get(name.text) {
            return self.build_subroutine_call(name, subroutine.clone(), arguments);
        }
        let Some((builtin, argument_count)) = find_builtin(name.text) else {
            return self.fail_undefined("function", name);
        };
        if let (Builtin::Sizeof, 1) = (builtin, arguments.len()) {
            arguments.push(Expression::Literal(0.into()));
        }
        check_count("arguments", name, argument_count, arguments.len())?;
        Ok(Expression::Builtin(builtin, arguments))
    }

    pub(super) fn build_subroutine_call(
        &mut self,
        name: Token<'a>,
        subroutine: Rc<Subroutine>,
        arguments: Vec<Expression>,
    ) -> ReadResult<Expression> {
        if let Context::Gate(_) = self.context {
            return fail_at(name.offset, format!("a gate definition cannot call the subroutine {name}"));
        }
        check_count("arguments", name, subroutine.parameters.len(), arguments.len())?;
        self.record_depth(subroutine.depth, name.offset)?;
        Ok(Expression::Call(subroutine, arguments))
    }

    /// Parses any number of subscripts in square brackets.
    pub(super) fn parse_subscripts(&mut self, base: Expression) -> ReadResult<Expression> {
        if !self.lexer.accept("[")? {
            return Ok(base);
        }
        let subscripts = self.parse_list("]", Self::parse_subscript)?;
        if subscripts.is_empty() {
            return fail_at(self.lexer.next.offset, "square brackets must contain an index");
        }
        let indexed = Expression::Index(Box::new(base), subscripts);
        if self.lexer.is_next("[") {
            self.with_nesting(|parser| parser.parse_subscripts(indexed))
        } else {
            Ok(indexed)
        }
    }

    /// Parses an index, an index set or a range.
    pub(super) fn parse_subscript(&mut self) -> ReadResult<Expression> {
        let parse_bound = |parser: &mut Self| {
            (!matches!(parser.lexer.next.text, ":" | "]" | ","))
                .then(|| parser.parse_expression())
                .transpose()
        };
        let start = parse_bound(self)?;
        if !self.lexer.accept(":")? {
            return start.map_or_else(|| self.lexer.fail_expected("an index"), Ok);
        }
        let second = parse_bound(self)?;
        let (step, end) = if self.lexer.accept(":")? { (second, parse_bound(self)?) } else { (None, second) };
        Ok(Expression::Range(Box::new([start, step, end])))
    }

    pub(super) fn parse_qubit_operand(&mut self) -> ReadResult<Expression> {
        let name = self.lexer.expect_identifier("a qubit")?;
        let is_in_gate = matches!(self.context, Context::Gate(_));
        if name.text.starts_with('$') && !is_in_gate {
            return self.parse_physical_qubit(name);
        }
        let symbol = self.find_symbol(name)?;
        if symbol.kind != SymbolKind::Qubit || is_in_gate && symbol.scope_depth == 0 {
            let allowed = if is_in_gate { "a qubit parameter of this gate" } else { "a qubit" };
            return fail_at(name.offset, format!("{name} is not {allowed}"));
        }
        self.parse_subscripts(Expression::Variable(symbol.slot))
    }

    fn parse_physical_qubit(&mut self, name: Token<'a>) -> ReadResult<Expression> {
        match name.text[1..].parse::<usize>() {
            _ if self.has_virtual_qubits => fail_at(
                name.offset,
                format!("a program that declares qubits cannot use the physical qubit {name}"),
            ),
            Ok(qubit) if qubit < MAX_QUBITS => {
                self.physical_qubit_count = self.physical_qubit_count.max(qubit + 1);
                Ok(Expression::Literal(Value::Qubits(Indices::One(qubit))))
            }
            _ => fail_at(
                name.offset,
                format!("a physical qubit must have an index below {MAX_QUBITS}; got {name}"),
            ),
        }
    }

    /// Parses the subscripts of the variable `name`, which is being assigned to.
    pub(super) fn parse_destination(&mut self, name: Token<'a>) -> ReadResult<Expression> {
        let symbol = self.find_symbol(name)?;
        if symbol.kind != SymbolKind::Variable {
            return fail_at(
                name.offset,
                format!("cannot assign to {name}, which is a qubit, a constant or an input"),
            );
        }
        self.parse_subscripts(Expression::Variable(symbol.slot))
    }
}
