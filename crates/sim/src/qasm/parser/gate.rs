//! Gate definitions and gate calls.

use std::mem;
use std::rc::Rc;

use super::{Callable, Context, Parser, SymbolKind, check_count};
use crate::circuit::Standard;
use crate::qasm::error::{ReadResult, fail_at};
use crate::qasm::lexer::{Lexer, Token};
use crate::qasm::syntax::{Action, Callee, Expression, GateCall, GateDefinition};
use crate::qasm::{Version, library};

/// Whether this is the definition of CX that Qiskit exports, and that `stdgates.inc` has for `CX`.
fn is_qiskit_cx(name: &str, definition: &str) -> bool {
    if !name.split('_').any(|part| part.eq_ignore_ascii_case("cx")) {
        return false;
    }
    let definition = String::from_iter(definition.split_whitespace()).replace('π', "pi");
    let qubits = definition.split('{').next().unwrap_or_default();
    definition.starts_with(&format!("{qubits}{{ctrl@U(pi,0,pi){qubits};}}"))
}

impl<'a> Parser<'a> {
    /// Parses what follows `gate`.
    pub(super) fn parse_gate_definition(&mut self) -> ReadResult<()> {
        let name = self.lexer.expect_identifier("the name of a gate")?;
        let start = self.lexer.next.offset;
        let mut callee = self.parse_parameters_and_body(name)?;
        self.markers.has_definitions = true;
        if is_qiskit_cx(name.text, &self.lexer.text[start..self.lexer.next.offset]) {
            self.markers.has_qiskit_cx = true;
            callee = Callee::Standard(Standard::named("cx")?);
        }
        self.define_callable(name, Callable::Gate(callee))
    }

    /// Parses what follows `opaque`. Qiskit declares `delay` this way in version 2.
    pub(super) fn parse_opaque_gate(&mut self) -> ReadResult<()> {
        let name = self.lexer.expect_identifier("the name of a gate")?;
        self.with_scope(Self::parse_gate_parameters)?;
        self.lexer.expect(";")?;
        if name.text == "delay" { Ok(()) } else { self.define_callable(name, Callable::OpaqueGate) }
    }

    /// Declares the angles and qubits of a gate, and returns their numbers.
    fn parse_gate_parameters(&mut self) -> ReadResult<(usize, usize)> {
        let parse_name = |parser: &mut Self, kind| {
            let name = parser.lexer.expect_identifier("a name")?;
            parser.declare_symbol(name, kind)
        };
        let (mut angle_count, mut qubit_count) = (0, 0);
        if self.lexer.accept("(")? {
            angle_count = self.parse_list(")", |parser| parse_name(parser, SymbolKind::Constant))?.len();
        }
        while qubit_count == 0 || self.lexer.accept(",")? {
            parse_name(self, SymbolKind::Qubit)?;
            qubit_count += 1;
        }
        Ok((angle_count, qubit_count))
    }

    fn parse_parameters_and_body(&mut self, name: Token<'a>) -> ReadResult<Callee> {
        let first_slot = self.slot_count;
        let (((angle_count, qubit_count), body), depth) =
            self.with_context(Context::Gate(name.text), |parser| {
                let counts = parser.parse_gate_parameters()?;
                if !parser.lexer.is_next("{") {
                    return parser.lexer.fail_expected("`{`");
                }
                Ok((counts, parser.parse_block()?))
            })?;
        let name = name.to_string();
        Ok(Callee::Defined(Rc::new(GateDefinition {
            name,
            first_slot,
            angle_count,
            qubit_count,
            body,
            depth,
        })))
    }

    /// Parses the rest of a gate call, whose first token is `name`.
    pub(super) fn parse_gate_call(&mut self, mut name: Token<'a>) -> ReadResult<Action> {
        let (mut controls, mut exponents) = (Vec::new(), Vec::new());
        while self.version == Version::Three {
            match name.text {
                "inv" => exponents.push(Expression::Literal((-1).into())),
                "pow" => exponents.push(self.parse_parenthesized()?),
                "ctrl" | "negctrl" => {
                    let count = self.lexer.is_next("(").then(|| self.parse_parenthesized()).transpose()?;
                    controls.push((count.unwrap_or(Expression::Literal(1.into())), name.text == "ctrl"));
                }
                _ => break,
            }
            self.markers.has_modifiers |= name.text != "inv";
            self.lexer.expect("@")?;
            name = self.lexer.expect_identifier("a gate")?;
        }
        let callee = self.find_gate(name)?;
        if let Callee::Defined(definition) = &callee {
            self.record_depth(definition.depth, name.offset)?;
        }
        let angles = self.parse_arguments()?;
        self.parse_designator()?;
        let operands = self.parse_list(";", Self::parse_qubit_operand)?;
        let (_, angle_count, qubit_count) = callee.get_signature();
        check_count("angles", name, angle_count, angles.len())?;
        // The number of controls is known only when the call is executed, and `gphase` may have any operands.
        if controls.is_empty() && qubit_count > 0 {
            check_count("qubits", name, qubit_count, operands.len())?;
        }
        Ok(Action::Gate(GateCall { callee, controls, exponents, angles, operands }))
    }

    fn find_gate(&mut self, name: Token<'a>) -> ReadResult<Callee> {
        match self.callables.get(name.text) {
            Some(Callable::Gate(callee)) => return Ok(callee.clone()),
            Some(Callable::OpaqueGate) => {
                return fail_at(name.offset, format!("the gate {name} is opaque, so it cannot be simulated"));
            }
            Some(Callable::Subroutine(_)) => {
                return fail_at(name.offset, format!("{name} is a subroutine, and cannot be used as a gate"));
            }
            None => self.markers.has_gphase |= name.text == "gphase",
        }
        if let Some(callee) = self.library_gates.get(name.text) {
            return Ok(callee.clone());
        }
        let callee = self.load_library_gate(name)?;
        self.library_gates.insert(name.text, callee.clone());
        Ok(callee)
    }

    fn load_library_gate(&mut self, name: Token<'a>) -> ReadResult<Callee> {
        let is_version_three = self.version == Version::Three;
        if let Some(gate) = library::find_standard_gate(name.text) {
            return Ok(if name.text == "U" && is_version_three {
                Callee::BuiltinU
            } else {
                Callee::Standard
            }(gate));
        }
        if let Some(definition) = library::find_definition(library::QELIB_DEFINITIONS, name.text) {
            return self.parse_library_definition(definition);
        }
        // Programs in version 2 use some of Braket's names for other matrices.
        if is_version_three {
            self.markers.has_braket_extensions = true;
            if let Some(gate) = library::find_braket_gate(name.text) {
                return Ok(Callee::Standard(gate));
            }
            if let Some(definition) = library::find_definition(library::BRAKET_DEFINITIONS, name.text) {
                return self.parse_library_definition(definition);
            }
        }
        self.fail_undefined("gate", name)
    }

    /// Parses a built-in definition, with the program's own names hidden.
    fn parse_library_definition(&mut self, definition: &'static str) -> ReadResult<Callee> {
        let lexer = mem::replace(&mut self.lexer, Lexer::new(definition, 0)?);
        let version = mem::replace(&mut self.version, Version::Three);
        let outer =
            (lexer, version, self.markers, mem::take(&mut self.symbols), mem::take(&mut self.callables));
        let callee = self.lexer.advance().and_then(|name| self.parse_parameters_and_body(name));
        (self.lexer, self.version, self.markers, self.symbols, self.callables) = outer;
        callee
    }
}
