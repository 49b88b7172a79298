//! Pragmas and annotations.
//!
//! The specification asks that unknown directives be ignored. Braket's are applied or rejected, and another is
//! rejected if its words show that it changes the result.

use std::mem;

use super::Parser;
use crate::qasm::braket_noise::NOISE_KINDS;
use crate::qasm::error::{ReadResult, fail_at};
use crate::qasm::lexer::{Lexer, Token, TokenKind};
use crate::qasm::syntax::{Action, Expression};

/// Prefixes of the words in a directive that changes gates, states, measurements or arithmetic.
const SEMANTIC_PREFIXES: &str = "basis braket channel crosstalk damping decoherence dephas depolariz error initial \
    kraus matrix nois postselect reversible round truncat unitary";

impl<'a> Parser<'a> {
    pub(super) fn parse_directive(&mut self) -> ReadResult<Action> {
        let line = self.lexer.take_line()?;
        let pragma = line.text.trim_start_matches(['#', ' ', '\t']).strip_prefix("pragma");
        if let Some(arguments) = pragma.and_then(|pragma| pragma.trim_start().strip_prefix("braket")) {
            self.markers.has_braket_extensions = true;
            let end = line.offset + line.text.len();
            let line_lexer = Lexer::new(&self.lexer.text[..end], end - arguments.len())?;
            let lexer = mem::replace(&mut self.lexer, line_lexer);
            let action = self.parse_braket_pragma()?;
            if self.lexer.next.kind != TokenKind::End {
                return self.lexer.fail_expected("the end of the line");
            }
            self.lexer = lexer;
            return Ok(action);
        }
        let lowercase = line.text.to_lowercase();
        let is_semantic = |word: &&str| SEMANTIC_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix));
        match lowercase.split(|c: char| !c.is_alphabetic()).find(is_semantic) {
            Some(word) => {
                let word = Token { text: word, ..line };
                fail_at(
                    line.offset,
                    format!("the directive {line} is not supported, and {word} may change the result"),
                )
            }
            None => Ok(Action::Block(Vec::new())),
        }
    }

    fn parse_braket_pragma(&mut self) -> ReadResult<Action> {
        if self.lexer.accept("verbatim")? {
            // It disables compilation of the next box, which cannot change the result of a simulation.
            Ok(Action::Block(Vec::new()))
        } else if self.lexer.accept("unitary")? {
            self.lexer.expect("(")?;
            let matrix = self.parse_matrix()?;
            self.lexer.expect(")")?;
            Ok(Action::Unitary(matrix, self.parse_targets()?))
        } else if self.lexer.accept("noise")? {
            let Some(kind) = NOISE_KINDS.iter().find(|kind| self.lexer.is_next(kind.name)) else {
                let names = Vec::from_iter(NOISE_KINDS.iter().map(|kind| kind.name));
                return self.lexer.fail_expected(&format!("one of {}", names.join(", ")));
            };
            self.lexer.advance()?;
            self.lexer.expect("(")?;
            let parse_argument =
                if kind.takes_matrices() { Self::parse_matrix } else { Self::parse_expression };
            Ok(Action::Noise(kind, self.parse_list(")", parse_argument)?, self.parse_targets()?))
        } else if self.lexer.accept("result")? {
            self.parse_result_type()
        } else {
            self.lexer.fail_expected("`unitary`, `noise`, `verbatim` or `result` in a Braket pragma")
        }
    }

    /// Accepts a request for the full final state, which the circuit itself provides. A circuit has no readout, so
    /// it cannot represent any other request.
    fn parse_result_type(&mut self) -> ReadResult<Action> {
        let name = self.lexer.expect_identifier("a result type")?;
        self.lexer.accept("all")?;
        if matches!(name.text, "state_vector" | "density_matrix" | "probability")
            && self.lexer.next.kind == TokenKind::End
        {
            return Ok(Action::Block(Vec::new()));
        }
        let allowed = "`state_vector`, `density_matrix all` or `probability all`";
        let hint = "remove the pragma, and compile the circuit with a readout or add measurements";
        fail_at(
            name.offset,
            format!("a Braket result must be {allowed}; got {name} of selected qubits or states; {hint}"),
        )
    }

    fn parse_matrix(&mut self) -> ReadResult<Expression> {
        let parse_row = |parser: &mut Self| {
            parser.lexer.expect("[")?;
            parser.parse_list("]", Self::parse_expression).map(Expression::List)
        };
        self.lexer.expect("[")?;
        self.parse_list("]", parse_row).map(Expression::List)
    }

    fn parse_targets(&mut self) -> ReadResult<Vec<Expression>> {
        let mut targets = vec![self.parse_qubit_operand()?];
        while self.lexer.accept(",")? {
            targets.push(self.parse_qubit_operand()?);
        }
        Ok(targets)
    }
}
