//! Qubit reuse: assigning the register of a dead qubit to a qubit that is not yet live.
//!
//! In a tree or a ladder circuit few qubits are live at once. Tracing each out after its last gate leaves a density
//! matrix on the live qubits, which can be far smaller than the full state vector. The order is the greedy one of
//! DeCross et al. (2023), "Qubit-reuse compilation with mid-circuit measurement and reset".

use std::sync::Arc;

use super::density;
use super::lower::CircuitOp;
use crate::Channel;
use crate::circuit::Action;

/// A bit set of qubits.
type QubitSet = u128;

/// A circuit with fewer registers than logical qubits.
pub struct RegisterAllocation {
    /// Its ops, with a reset wherever a register is reassigned.
    pub circuit_ops: Vec<CircuitOp>,
    /// The register of each measured qubit.
    pub registers: Vec<usize>,
    /// The number of registers.
    pub width: usize,
}

/// Schedules `circuit_ops`, from `|0...0>`, on at most `max_registers` registers. `is_measured` is indexed by qubit.
pub fn reuse_qubits(
    circuit_ops: &[CircuitOp],
    is_measured: &[bool],
    max_registers: usize,
) -> Option<RegisterAllocation> {
    if is_measured.len() > QubitSet::BITS as usize {
        return None;
    }
    // For each qubit: its last op, and the qubits that must be live before that op.
    let (mut last, mut dependencies) =
        (vec![None; is_measured.len()], vec![0 as QubitSet; is_measured.len()]);
    for (index, circuit_op) in circuit_ops.iter().enumerate() {
        let dependency_mask = circuit_op
            .qubits()
            .fold(0, |dependency_mask, qubit| dependency_mask | dependencies[qubit] | 1 << qubit);
        circuit_op
            .qubits()
            .for_each(|qubit| (last[qubit], dependencies[qubit]) = (Some(index), dependency_mask));
    }
    let mut pending: Vec<_> = (0..is_measured.len()).filter(|&qubit| last[qubit].is_some()).collect();
    let (mut started, mut scheduled, mut allocator) =
        (0, vec![false; circuit_ops.len()], RegisterAllocator::new(is_measured.len(), max_registers));
    let priority =
        |qubit: usize, started: QubitSet| (is_measured[qubit], (dependencies[qubit] & !started).count_ones());
    while let Some(next) = (0..pending.len()).min_by_key(|&position| priority(pending[position], started)) {
        let qubit = pending.remove(next);
        if (dependencies[qubit] & !started).count_ones() as usize > max_registers {
            return None;
        }
        started |= dependencies[qubit];
        for index in collect_dependencies(circuit_ops, qubit, &mut scheduled).into_iter().rev() {
            allocator.append_op(&circuit_ops[index])?;
            let finished = circuit_ops[index]
                .qubits()
                .filter(|&qubit| !is_measured[qubit] && last[qubit] == Some(index));
            finished.for_each(|qubit| allocator.free.extend(allocator.registers[qubit]));
        }
    }
    let register = |qubit: usize| if is_measured[qubit] { allocator.get_or_allocate(qubit) } else { Some(0) };
    let registers = (0..is_measured.len()).map(register).collect::<Option<_>>()?;
    Some(RegisterAllocation { circuit_ops: allocator.circuit_ops, registers, width: allocator.width })
}

/// Returns the unscheduled ops on which the final state of `qubit` depends, in reverse order, and marks them
/// `scheduled`.
fn collect_dependencies(circuit_ops: &[CircuitOp], qubit: usize, scheduled: &mut [bool]) -> Vec<usize> {
    let (mut involved, mut indices): (QubitSet, _) = (1 << qubit, Vec::new());
    for (index, circuit_op) in circuit_ops.iter().enumerate().rev() {
        let op_qubits = circuit_op.qubits().fold(0, |op_qubits, qubit| op_qubits | 1 << qubit);
        if op_qubits & involved != 0 && !scheduled[index] {
            involved |= op_qubits;
            scheduled[index] = true;
            indices.push(index);
        }
    }
    indices
}

/// The rewritten circuit so far, and its register assignment.
struct RegisterAllocator {
    circuit_ops: Vec<CircuitOp>,
    registers: Vec<Option<usize>>,
    free: Vec<usize>,
    width: usize,
    max_registers: usize,
    reset: Action,
}

impl RegisterAllocator {
    fn new(qubit_count: usize, max_registers: usize) -> Self {
        let reset = Channel::amplitude_damping(1.0).expect("1 is a probability");
        let reset = Action::Matrix(Arc::new(density::build_superoperator(&reset)));
        Self {
            circuit_ops: Vec::new(),
            registers: vec![None; qubit_count],
            free: Vec::new(),
            width: 0,
            max_registers,
            reset,
        }
    }

    /// Returns the register of `qubit`, allocating one if necessary, or `None` if all are in use.
    fn get_or_allocate(&mut self, qubit: usize) -> Option<usize> {
        if self.registers[qubit].is_none() {
            let register = self.free.pop().unwrap_or(self.width);
            if register < self.width {
                self.circuit_ops.push(CircuitOp::from_superoperator(self.reset.clone(), &[register]));
            }
            self.width = self.width.max(register + 1);
            self.registers[qubit] = Some(register);
        }
        self.registers[qubit].filter(|_| self.width <= self.max_registers)
    }

    fn append_op(&mut self, circuit_op: &CircuitOp) -> Option<()> {
        circuit_op.qubits().try_for_each(|qubit| self.get_or_allocate(qubit).map(drop))?;
        self.circuit_ops.push(
            circuit_op.remap_qubits(|qubit| self.registers[qubit].expect("a register was just allocated")),
        );
        Some(())
    }
}
