//! The list of instructions, and the circuit that is built from it.
//!
//! Until then, each measurement writes a new *outcome*, and conditions refer to outcomes rather than to bits.

use super::bit_allocation::allocate_bits;
use crate::circuit::MAX_QUBITS;
use crate::qasm::budget::Budget;
use crate::qasm::error::{ReadError, ReadResult};
use crate::support::interrupt;
use crate::support::memory_limit::{self, Bytes};
use crate::{Circuit, Expr, Instruction, Operation};

/// A placeholder for the ancilla's index, which is known only after all declarations.
pub const ANCILLA: usize = usize::MAX;

/// An upper estimate of the memory for one instruction.
const BYTES_PER_INSTRUCTION: f64 = 600.0;

/// The number of instructions that move into the circuit between two releases of memory and interrupt checks.
const RELEASE_INTERVAL: usize = 1 << 15;

pub struct Emitter<'a> {
    /// The byte offset of the statement that is being executed.
    pub offset: usize,
    budget: &'a Budget,
    /// It has the inputs, and the maximum number of qubits.
    circuit: Circuit,
    /// Each instruction with the offset of its statement, or `None` after there were more than `capacity`.
    instructions: Option<Vec<(Instruction, usize)>>,
    capacity: usize,
    /// For each outcome, the bit of a global register that its measurement named.
    destinations: Vec<Option<usize>>,
}

impl<'a> Emitter<'a> {
    pub fn new(budget: &'a Budget, capacity: usize) -> ReadResult<Self> {
        let circuit = Circuit::new(MAX_QUBITS)?;
        Ok(Self {
            offset: 0,
            budget,
            circuit,
            instructions: Some(Vec::new()),
            capacity,
            destinations: Vec::new(),
        })
    }

    pub fn add_input(&mut self) -> ReadResult<Expr> {
        Ok(self.circuit.inputs(1)?.remove(0))
    }

    pub fn get_outcome_count(&self) -> usize {
        self.destinations.len()
    }

    pub fn check_distinct(&self, name: &str, qubits: &[usize]) -> ReadResult<()> {
        Ok(self.circuit.check_qubits(name, qubits.iter().copied())?)
    }

    pub fn push(&mut self, instruction: Instruction) -> ReadResult<()> {
        let count = self.budget.add_instruction()?;
        self.instructions.take_if(|_| count > self.capacity);
        let Some(instructions) = &mut self.instructions else { return Ok(()) };
        if count.is_power_of_two() {
            memory_limit::require(Bytes(count as f64 * BYTES_PER_INSTRUCTION), |_| {
                (format!("importing more than {count} instructions"), "use a shorter circuit".into())
            })?;
        }
        instructions.push((instruction, self.offset));
        Ok(())
    }

    /// Returns the index of the new outcome.
    pub fn push_measurement(&mut self, qubit: usize, destination: Option<usize>) -> ReadResult<usize> {
        let outcome = self.destinations.len();
        self.destinations.push(destination);
        self.push(Instruction::Measure { qubit, bit: outcome }).map(|()| outcome)
    }

    /// `outputs` has the outcome that each bit must end with. A circuit with measurements has at least
    /// `min_bit_count` bits. The result is `None` if the capacity was exceeded.
    pub fn build_circuit(
        self,
        qubit_count: usize,
        outputs: &[Option<usize>],
        min_bit_count: usize,
    ) -> ReadResult<Option<Circuit>> {
        let Self { mut circuit, instructions: Some(mut instructions), destinations, .. } = self else {
            return Ok(None);
        };
        let bits =
            allocate_bits(instructions.iter().map(|(instruction, _)| instruction), &destinations, outputs);
        let mut has_ancilla = false;
        let mut resolve_ancilla = |qubit: &mut usize| {
            if *qubit == ANCILLA {
                (*qubit, has_ancilla) = (qubit_count, true);
            }
        };
        // The list is consumed from its end, so that its memory can be released as the circuit grows.
        instructions.reverse();
        while let Some((mut instruction, offset)) = instructions.pop() {
            match &mut instruction {
                Instruction::Gate(operation) => operation.qubits.iter_mut().for_each(&mut resolve_ancilla),
                Instruction::Conditional(path, operation) => {
                    operation.qubits.iter_mut().for_each(&mut resolve_ancilla);
                    path.iter_mut().for_each(|(bit, _)| *bit = bits[*bit]);
                    path.sort_unstable();
                }
                Instruction::Measure { qubit, bit } => {
                    resolve_ancilla(qubit);
                    *bit = bits[*bit];
                }
                Instruction::Reset(qubit) => resolve_ancilla(qubit),
                Instruction::Channel(..) | Instruction::Superoperator(..) | Instruction::Encode(..) => {}
            }
            circuit.append(instruction).map_err(|error| ReadError::from(error).or_at(offset))?;
            if instructions.len().is_multiple_of(RELEASE_INTERVAL) {
                instructions.shrink_to_fit();
                interrupt::check()?;
            }
        }
        // A circuit has only the bits that its instructions refer to. This one refers to the last, and has no effect.
        if (1..min_bit_count).contains(&circuit.n_bits()) {
            let identity = Operation::named("gphase", [0.0.into()], [])?;
            circuit.append(Instruction::Conditional(vec![(min_bit_count - 1, true)], identity))?;
        }
        Ok(Some(circuit.narrowed(qubit_count + usize::from(has_ancilla))))
    }
}
