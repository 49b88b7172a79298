//! Statements other than declarations, gate calls and directives.

use super::expression::find_binary_operator;
use super::{Callable, Context, Parser, SymbolKind};
use crate::qasm::Version;
use crate::qasm::error::{ReadResult, fail_at};
use crate::qasm::lexer::Token;
use crate::qasm::syntax::{Action, BinaryOperator, Expression, Statement, Storage, TypeExpression, TypeKind};
use crate::qasm::value::WordKind;
use crate::support::interrupt;

impl<'a> Parser<'a> {
    pub(super) fn parse_statement(&mut self) -> ReadResult<Statement> {
        let first = self.lexer.next;
        let action = self.parse_action()?;
        let is_unitary = matches!(
            action,
            Action::Gate(_)
                | Action::Unitary(..)
                | Action::Idle(_)
                | Action::Block(_)
                | Action::If(..)
                | Action::For(..)
        );
        if !is_unitary && matches!(self.context, Context::Gate(_)) {
            let message =
                format!("a gate definition may contain only gate calls, `for` and `if`; got {first}");
            return fail_at(first.offset, message);
        }
        Ok(Statement { offset: first.offset, action })
    }

    fn parse_action(&mut self) -> ReadResult<Action> {
        let is_version_three = self.version == Version::Three;
        match self.lexer.next.text {
            "{" if is_version_three => return self.parse_block().map(Action::Block),
            "@" | "#" | "pragma" if is_version_three => return self.parse_directive(),
            _ if self.is_declaration_next() => return self.parse_declaration(),
            ";" => return self.lexer.advance().map(|_| Action::Block(Vec::new())),
            _ => {}
        }
        let first = self.lexer.expect_identifier("a statement")?;
        let action = match first.text {
            "measure" => self.parse_measurement()?,
            "reset" => Action::Reset(self.parse_qubit_operand()?),
            "if" => return self.parse_if(),
            "barrier" | "delay" | "nop" if !self.callables.contains_key(first.text) => {
                return self.parse_idle();
            }
            _ if !is_version_three => return self.parse_gate_call(first),
            "for" => return self.parse_for(),
            "while" => return Ok(Action::While(self.parse_parenthesized()?, self.parse_loop_body()?)),
            "switch" => return self.parse_switch(),
            "box" => return self.parse_designator().and_then(|_| self.parse_block()).map(Action::Block),
            "break" | "continue" if !self.is_in_loop => {
                return fail_at(first.offset, format!("{first} must be inside a loop"));
            }
            "break" => Action::Break,
            "continue" => Action::Continue,
            "return" if !matches!(self.context, Context::Subroutine(_)) => {
                return fail_at(first.offset, "`return` must be inside a subroutine");
            }
            "return" => {
                Action::Return((!self.lexer.is_next(";")).then(|| self.parse_assigned_value()).transpose()?)
            }
            "end" => Action::End,
            "extern" => {
                return fail_at(
                    first.offset,
                    "`extern` functions are not supported; define the function with `def`",
                );
            }
            "cal" | "defcal" | "defcalgrammar" => {
                return fail_at(first.offset, format!("pulse-level programs are not supported; got {first}"));
            }
            _ => return self.parse_named_statement(first),
        };
        self.lexer.expect(";").map(|()| action)
    }

    /// Parses the assignment, subroutine call or gate call that starts with `name`.
    fn parse_named_statement(&mut self, name: Token<'a>) -> ReadResult<Action> {
        if self.lexer.next.text.ends_with('=')
            || self.lexer.is_next("[") && self.symbols.contains_key(name.text)
        {
            let destination = self.parse_destination(name)?;
            let operator = self.parse_assignment_operator()?;
            let value = self.parse_assigned_value()?;
            return self.lexer.expect(";").map(|()| Action::Assign(destination, operator, value));
        }
        let Some(Callable::Subroutine(subroutine)) = self.callables.get(name.text) else {
            return self.parse_gate_call(name);
        };
        // The specification's examples also pass qubits after the parentheses, as to a gate.
        let subroutine = subroutine.clone();
        let mut arguments = self.parse_arguments()?;
        arguments.extend(self.parse_list(";", Self::parse_qubit_operand)?);
        self.build_subroutine_call(name, subroutine, arguments).map(Action::Evaluate)
    }

    /// Parses `=`, or a compound assignment, whose operator is returned.
    fn parse_assignment_operator(&mut self) -> ReadResult<Option<BinaryOperator>> {
        if self.lexer.accept("=")? {
            return Ok(None);
        }
        match self.lexer.next.text.strip_suffix('=').and_then(|text| find_binary_operator(text, self.version))
        {
            None | Some((BinaryOperator::Comparison(_), _)) => {
                self.lexer.fail_expected("an assignment operator")
            }
            Some((operator, _)) => self.lexer.advance().map(|_| Some(operator)),
        }
    }

    /// Parses arguments in parentheses, if there are any.
    pub(super) fn parse_arguments(&mut self) -> ReadResult<Vec<Expression>> {
        if self.lexer.accept("(")? { self.parse_list(")", Self::parse_expression) } else { Ok(Vec::new()) }
    }

    fn parse_measurement(&mut self) -> ReadResult<Action> {
        let qubits = self.parse_qubit_operand()?;
        if self.version == Version::Three && self.lexer.is_next(";") {
            return Ok(Action::Measure(qubits));
        }
        self.lexer.expect("->")?;
        let name = self.lexer.expect_identifier("a bit")?;
        Ok(Action::Assign(self.parse_destination(name)?, None, Expression::Measure(Box::new(qubits))))
    }

    /// Parses a barrier or a delay. A duration is in square brackets, or in parentheses in version 2.
    fn parse_idle(&mut self) -> ReadResult<Action> {
        self.parse_designator()?;
        self.parse_arguments()?;
        self.parse_list(";", Self::parse_qubit_operand).map(Action::Idle)
    }

    /// Parses statements in braces, or one statement, in a new scope.
    pub(super) fn parse_block(&mut self) -> ReadResult<Vec<Statement>> {
        self.record_depth(1, self.lexer.next.offset)?;
        self.with_nesting(|parser| {
            parser.with_scope(|parser| {
                if !parser.lexer.accept("{")? {
                    return Ok(vec![parser.parse_statement()?]);
                }
                let mut body = Vec::new();
                while !parser.lexer.accept("}")? {
                    interrupt::check()?;
                    body.push(parser.parse_statement()?);
                }
                Ok(body)
            })
        })
    }

    fn parse_loop_body(&mut self) -> ReadResult<Vec<Statement>> {
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        let body = self.parse_block();
        self.is_in_loop = was_in_loop;
        body
    }

    fn parse_if(&mut self) -> ReadResult<Action> {
        let (condition, true_body) = (self.parse_parenthesized()?, self.parse_block()?);
        let false_body = if self.lexer.accept("else")? { self.parse_block()? } else { Vec::new() };
        Ok(Action::If(condition, true_body, false_body))
    }

    fn parse_switch(&mut self) -> ReadResult<Action> {
        let (value, mut cases) = (self.parse_parenthesized()?, Vec::new());
        self.lexer.expect("{")?;
        while self.lexer.accept("case")? {
            let mut labels = vec![self.parse_expression()?];
            while self.lexer.accept(",")? {
                labels.push(self.parse_expression()?);
            }
            cases.push((labels, self.parse_block()?));
        }
        let default_body = if self.lexer.accept("default")? { self.parse_block()? } else { Vec::new() };
        self.lexer.expect("}").map(|()| Action::Switch(value, cases, default_body))
    }

    fn parse_for(&mut self) -> ReadResult<Action> {
        let variable_type = match self.is_type_next() {
            true => self.parse_type()?,
            false => {
                TypeExpression { kind: TypeKind::Word(WordKind::Int), width: None, shape: Some(Vec::new()) }
            }
        };
        let name = self.lexer.expect_identifier("the name of a loop variable")?;
        self.lexer.expect("in")?;
        let values = if self.lexer.accept("[")? {
            let range = self.parse_subscript()?;
            self.lexer.expect("]").map(|()| range)?
        } else {
            self.parse_expression()?
        };
        self.with_scope(|parser| {
            let variable = parser.declare(name, SymbolKind::Variable, Storage::Local, variable_type)?;
            Ok(Action::For(Box::new(variable), values, parser.parse_loop_body()?))
        })
    }
}
