//! Types, and declarations of registers, variables, aliases and subroutines.

use std::rc::Rc;

use super::{Callable, Context, Parser, SymbolKind};
use crate::qasm::Version;
use crate::qasm::error::{ReadResult, fail_at};
use crate::qasm::lexer::{Token, TokenKind};
use crate::qasm::syntax::{Action, Declaration, Expression, Storage, Subroutine, TypeExpression, TypeKind};
use crate::qasm::value::WordKind;

/// The specification's limit.
const MAX_ARRAY_DIMENSIONS: usize = 7;

fn find_type_kind(name: &str) -> Option<TypeKind> {
    Some(match name {
        "bool" => TypeKind::Word(WordKind::Bool),
        "bit" => TypeKind::Word(WordKind::Bit),
        "int" => TypeKind::Word(WordKind::Int),
        "uint" => TypeKind::Word(WordKind::Uint),
        "angle" => TypeKind::Word(WordKind::Angle),
        "float" => TypeKind::Float,
        "complex" => TypeKind::Complex,
        "duration" | "stretch" => TypeKind::Duration,
        "qubit" => TypeKind::Qubit,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub(super) fn is_type_next(&self) -> bool {
        self.version == Version::Three && find_type_kind(self.lexer.next.text).is_some()
    }

    pub(super) fn is_declaration_next(&self) -> bool {
        match self.lexer.next.text {
            "include" | "qreg" | "creg" | "gate" | "opaque" => true,
            "input" | "output" | "const" | "let" | "def" | "array" => self.version == Version::Three,
            _ => self.is_type_next(),
        }
    }

    pub(super) fn parse_declaration(&mut self) -> ReadResult<Action> {
        let keyword = self.lexer.next;
        let must_be_global = matches!(
            keyword.text,
            "include" | "qreg" | "qubit" | "gate" | "opaque" | "def" | "input" | "output"
        );
        if must_be_global && self.scope_depth > 0 {
            return fail_at(keyword.offset, format!("{keyword} is allowed only in the global scope"));
        }
        let parse_definition = match keyword.text {
            "include" => Self::parse_include,
            "gate" => Self::parse_gate_definition,
            "opaque" => Self::parse_opaque_gate,
            "def" => Self::parse_subroutine,
            "let" => return self.parse_alias(),
            _ => return self.parse_variable(),
        };
        self.lexer.advance()?;
        parse_definition(self).map(|()| Action::Block(Vec::new()))
    }

    pub(super) fn declare(
        &mut self,
        name: Token<'a>,
        kind: SymbolKind,
        storage: Storage,
        declared_type: TypeExpression,
    ) -> ReadResult<Declaration> {
        let kind = if declared_type.kind == TypeKind::Qubit { SymbolKind::Qubit } else { kind };
        Ok(Declaration {
            name: name.text.into(),
            slot: self.declare_symbol(name, kind)?,
            storage,
            declared_type,
        })
    }

    /// Parses a scalar type.
    pub(super) fn parse_type(&mut self) -> ReadResult<TypeExpression> {
        let Some(kind) = find_type_kind(self.lexer.next.text) else {
            return self.lexer.fail_expected("a type");
        };
        self.lexer.advance()?;
        let width = if kind == TypeKind::Complex && self.lexer.accept("[")? {
            self.lexer.expect("float")?;
            let width = self.parse_designator()?;
            self.lexer.expect("]").map(|()| width)?
        } else {
            self.parse_designator()?
        };
        Ok(TypeExpression { kind, width, shape: Some(Vec::new()) })
    }

    /// Parses what follows `array`.
    fn parse_array_type(&mut self, is_parameter: bool) -> ReadResult<TypeExpression> {
        self.lexer.expect("[")?;
        if self.lexer.is_next("qubit") {
            return self.lexer.fail_expected("a classical type");
        }
        let element_type = self.parse_type()?;
        self.lexer.expect(",")?;
        if is_parameter && self.lexer.accept("#")? {
            self.lexer.expect("dim")?;
            self.lexer.expect("=")?;
            self.parse_expression()?;
            return self.lexer.expect("]").map(|()| TypeExpression { shape: None, ..element_type });
        }
        let (offset, shape) = (self.lexer.next.offset, self.parse_list("]", Self::parse_expression)?);
        if !(1..=MAX_ARRAY_DIMENSIONS).contains(&shape.len()) {
            let message =
                format!("an array must have 1 to {MAX_ARRAY_DIMENSIONS} dimensions; got {}", shape.len());
            return fail_at(offset, message);
        }
        Ok(TypeExpression { shape: Some(shape), ..element_type })
    }

    /// Parses a type and a name. The size of a `qreg` or `creg` follows the name.
    fn parse_typed_name(&mut self, is_parameter: bool) -> ReadResult<(TypeExpression, Token<'a>)> {
        let kind = match self.lexer.next.text {
            "qreg" => TypeKind::Qubit,
            "creg" => TypeKind::Word(WordKind::Bit),
            _ => {
                let is_array = self.lexer.accept("array")?;
                let declared_type =
                    if is_array { self.parse_array_type(is_parameter) } else { self.parse_type() }?;
                return Ok((declared_type, self.lexer.expect_identifier("a name")?));
            }
        };
        self.lexer.advance()?;
        let name = self.lexer.expect_identifier("a name")?;
        Ok((TypeExpression { kind, width: self.parse_designator()?, shape: Some(Vec::new()) }, name))
    }

    fn parse_variable(&mut self) -> ReadResult<Action> {
        let is_constant = self.lexer.accept("const")?;
        let (kind, storage) = match self.scope_depth {
            _ if is_constant => (SymbolKind::Constant, Storage::Local),
            0 if self.lexer.accept("input")? => (SymbolKind::Constant, Storage::Input),
            0 if self.lexer.accept("output")? => (SymbolKind::Variable, Storage::Output),
            0 => (SymbolKind::Variable, Storage::Global),
            _ => (SymbolKind::Variable, Storage::Local),
        };
        let (declared_type, name) = self.parse_typed_name(false)?;
        let is_qubit = declared_type.kind == TypeKind::Qubit;
        if is_qubit && storage != Storage::Global {
            return fail_at(name.offset, format!("the qubit {name} cannot be `const`, `input` or `output`"));
        }
        if is_qubit && self.physical_qubit_count > 0 {
            return fail_at(
                name.offset,
                format!("a program that uses physical qubits cannot declare {name}"),
            );
        }
        self.has_virtual_qubits |= is_qubit;
        let allows_initializer = !is_qubit && storage != Storage::Input && self.version == Version::Three;
        let mut initializer = None;
        if is_constant || allows_initializer && self.lexer.is_next("=") {
            self.lexer.expect("=")?;
            initializer = Some(self.parse_assigned_value()?);
        }
        self.lexer.expect(";")?;
        self.markers.has_braket_layout |= self.has_version_statement
            && declared_type.kind == TypeKind::Word(WordKind::Bit)
            && declared_type.width.is_some()
            && name.text == "b"
            && self.lexer.is_next("qubit");
        Ok(Action::Declare(Box::new(self.declare(name, kind, storage, declared_type)?), initializer))
    }

    fn parse_include(&mut self) -> ReadResult<()> {
        let Token { kind, text, .. } = self.lexer.next;
        match (kind, text.trim_matches(['"', '\''])) {
            (TokenKind::String, "qelib1.inc") if !self.has_version_statement => self.version = Version::Two,
            (TokenKind::String, "qelib1.inc" | "stdgates.inc") => {}
            _ => {
                return self
                    .lexer
                    .fail_expected(r#""qelib1.inc" or "stdgates.inc", since no file is opened"#);
            }
        }
        self.markers.has_definitions = true;
        self.lexer.advance()?;
        self.lexer.expect(";")
    }

    fn parse_alias(&mut self) -> ReadResult<Action> {
        self.lexer.expect("let")?;
        let name = self.lexer.expect_identifier("a name")?;
        self.lexer.expect("=")?;
        let is_classical =
            self.symbols.get(self.lexer.next.text).is_some_and(|symbol| symbol.kind != SymbolKind::Qubit);
        let mut registers = Vec::new();
        while registers.is_empty() || self.lexer.accept("++")? {
            registers.push(if is_classical {
                let register = self.lexer.expect_identifier("a register")?;
                self.parse_subscripts(Expression::Variable(self.find_symbol(register)?.slot))?
            } else {
                self.parse_qubit_operand()?
            });
        }
        self.lexer.expect(";")?;
        let kind = if is_classical { SymbolKind::Variable } else { SymbolKind::Qubit };
        Ok(Action::Alias(self.declare_symbol(name, kind)?, registers))
    }

    fn parse_subroutine(&mut self) -> ReadResult<()> {
        let name = self.lexer.expect_identifier("the name of a subroutine")?;
        self.lexer.expect("(")?;
        let ((parameters, return_type, body), depth) =
            self.with_context(Context::Subroutine(name.text), |parser| {
                let parameters = parser.parse_list(")", Self::parse_parameter)?;
                let return_type = parser.lexer.accept("->")?.then(|| parser.parse_type()).transpose()?;
                Ok((parameters, return_type, parser.parse_block()?))
            })?;
        let subroutine = Subroutine { name: name.to_string(), parameters, return_type, body, depth };
        self.define_callable(name, Callable::Subroutine(Rc::new(subroutine)))
    }

    fn parse_parameter(&mut self) -> ReadResult<Declaration> {
        let kind = if self.lexer.accept("readonly")? { SymbolKind::Constant } else { SymbolKind::Variable };
        let storage = if self.lexer.accept("mutable")? { Storage::Reference } else { Storage::Local };
        let (declared_type, name) = self.parse_typed_name(true)?;
        self.declare(name, kind, storage, declared_type)
    }
}
