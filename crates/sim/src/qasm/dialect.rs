//! Detection of the software that wrote a version 3 program.
//!
//! Qiskit and Braket deviate from the specification in two ways. Their `U(theta, phi, lambda)` lacks the factor
//! `exp(i theta / 2)`, and their exporters write a fraction in a gate's argument as a quotient of integers.

use super::error::ReadResult;
use super::parser::Parser;
use crate::support::interrupt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Specification,
    /// The specification, in a program that cannot observe the phase of `U`. Qiskit's exports without gate
    /// definitions are of this kind, so `U` has Qiskit's phase.
    PhaseInsensitive,
    Qiskit,
    Braket,
    /// The specification or Braket, so a phase on which they differ is an error.
    Ambiguous,
}

/// The features of a program that identify its dialect.
#[derive(Clone, Copy, Default)]
pub struct Markers {
    /// An `include` or a gate definition, neither of which Braket's exporter writes.
    pub has_definitions: bool,
    pub has_gphase: bool,
    /// `ctrl`, `negctrl` or `pow`.
    pub has_modifiers: bool,
    /// A Braket pragma, or a Braket gate that the program does not define.
    pub has_braket_extensions: bool,
    /// `bit[n] b;` directly before the qubit declaration, as Braket's exporter writes it.
    pub has_braket_layout: bool,
    /// An identifier that Qiskit's exporter generates.
    pub has_qiskit_identifiers: bool,
    /// `cx` defined as `ctrl @ U(pi, 0, pi)`, which is CX only with Qiskit's phase.
    pub has_qiskit_cx: bool,
}

impl Dialect {
    /// Parses the whole program, since a marker may follow the construct that needs it.
    pub fn detect(text: &str) -> ReadResult<Self> {
        let mut parser = Parser::new(text)?;
        while parser.parse_next()?.is_some() {
            interrupt::check()?;
        }
        Ok(match parser.markers {
            Markers { has_qiskit_identifiers: true, .. }
            | Markers { has_qiskit_cx: true, has_gphase: false, .. } => Self::Qiskit,
            Markers { has_braket_extensions: true, has_definitions: false, .. } => Self::Braket,
            Markers { has_braket_extensions: true, .. }
            | Markers { has_braket_layout: true, has_definitions: false, .. } => Self::Ambiguous,
            Markers { has_gphase: false, has_modifiers: false, .. } => Self::PhaseInsensitive,
            _ => Self::Specification,
        })
    }
}
