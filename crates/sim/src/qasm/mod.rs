//! Import and export of OpenQASM 2 and 3.
//!
//! Import handles one top-level statement at a time: `lexer` produces tokens, `parser` resolves names and builds a
//! `syntax::Statement`, and `interpreter` executes it, evaluating the classical part and recording the quantum part
//! as instructions. No file is opened, since the standard libraries are built in.
//!
//! ```
//! use ketlearn_sim::qasm::{self, Version};
//!
//! let source = qasm::parse("input float t; qubit[2] q; rx(t / 2) q[0]; ctrl @ x q[0], q[1];")?;
//! assert_eq!(source.inputs, ["t"]);
//! assert!(source.circuit.to_qasm(Version::Three)?.contains("rx(x_0 / 2.0) q[0];"));
//! # Ok::<(), ketlearn_sim::Error>(())
//! ```

mod braket_noise;
mod budget;
mod condition;
mod dialect;
mod error;
mod interpreter;
mod lexer;
mod library;
mod parser;
mod print;
mod syntax;
mod value;
mod write;

use budget::Budget;
use error::{ReadError, ReadResult};
use interpreter::Interpreter;
use parser::Parser;

use crate::{Circuit, Result};

/// The maximum nesting depth of brackets, blocks, gate definitions and subroutines.
pub const MAX_NESTING: usize = 64;

/// A program may expand to this many instructions, plus one for each byte of its text.
pub const MAX_INSTRUCTIONS: usize = 1_000_000;

/// The number of expansion steps allowed for each allowed instruction. A step is a loop iteration, a statement, an
/// arithmetic operation, or a reference to a qubit or bit.
pub const STEPS_PER_INSTRUCTION: usize = 10;

/// A version of the language.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Version {
    /// OpenQASM 2.0, which has no inputs and no global phase.
    Two,
    /// OpenQASM 3.0.
    #[default]
    Three,
}

/// A named range of qubits or classical bits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Register {
    /// The declared name.
    pub name: String,
    /// The number of qubits or bits.
    pub size: usize,
}

/// A circuit, and the names that the program declares. Each list is in the order of the circuit's indices.
#[derive(Debug, Clone)]
pub struct Source {
    /// The circuit.
    pub circuit: Circuit,
    /// The name of each input.
    pub inputs: Vec<String>,
    /// The qubit registers. A circuit with measurements may have one ancilla qubit after them.
    pub qubits: Vec<Register>,
    /// The output registers. The circuit may omit unused bits at their end, or have temporary bits after them.
    pub bits: Vec<Register>,
}

/// Parses either version. A program without a version statement is version 3, unless it includes `qelib1.inc`.
pub fn parse(text: &str) -> Result<Source> {
    // The first pass only counts the instructions past its capacity, so that a short program that exceeds a limit is
    // rejected before it allocates much memory.
    let capacity = (1 << 16) + text.len() / 4;
    let result = interpret_source(text, capacity)
        .transpose()
        .or_else(|| interpret_source(text, usize::MAX).transpose());
    result.expect("the second pass has unlimited capacity").map_err(|error| error.locate_in(text))
}

/// Parses UTF-8 bytes, as [`parse`] does text.
pub fn parse_bytes(bytes: &[u8]) -> Result<Source> {
    match bytes.utf8_chunks().next() {
        Some(chunk) if !chunk.invalid().is_empty() => {
            Err(ReadError::new("the program is not valid UTF-8").locate_in(chunk.valid()))
        }
        chunk => parse(chunk.map_or("", |chunk| chunk.valid())),
    }
}

/// Runs the program. The result is `None` if it is within all limits but has more than `capacity` instructions.
fn interpret_source(text: &str, capacity: usize) -> ReadResult<Option<Source>> {
    let budget = Budget::new(text.len());
    let mut parser = Parser::new(text)?;
    let mut interpreter = Interpreter::new(text, &budget, capacity)?;
    while let Some(statement) = parser.parse_next()? {
        interpreter.run(&statement, parser.version)?;
    }
    interpreter.finish(parser.physical_qubit_count)
}
