//! Decomposition into CX and one-qubit gates, and gate counts.
//!
//! One traversal implements both, so the counts always match the decomposed circuit. No decomposition uses ancillas,
//! and adjacent gates are not fused.

mod controlled;
mod multiplexed;
mod one_qubit;
mod shannon;
#[cfg(test)]
mod tests;
mod two_qubit;

use std::borrow::Cow;
use std::f64::consts::FRAC_PI_2;

use serde::{Deserialize, Serialize};
pub(crate) use shannon::diagonalize;

use super::{Action, Circuit, Gate, Instruction, Operation, Part};
use crate::circuit::matrix_exponential::Generator;
use crate::support::interrupt;
use crate::support::memory_limit::{self, Bytes};
use crate::{Error, Expr, Matrix, Pauli, Result};

/// An upper estimate of the memory of one gate with its angles.
const BYTES_PER_GATE: f64 = 512.0;

/// The gate counts of a circuit on an all-to-all device whose basis gates are CX and arbitrary one-qubit gates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// The width of the circuit.
    pub qubits: usize,
    /// The number of CX gates.
    pub cx_gates: u64,
    /// The number of one-qubit gates.
    pub one_qubit_gates: u64,
    /// The length of the critical path, counting gates of both kinds.
    pub depth: u64,
}

impl Circuit {
    /// The same circuit in CX gates, one-qubit gates and at most one `gphase`. Angles stay symbolic, and
    /// channels and measurements stay where they are.
    ///
    /// A [`Gate::Exponential`] has no such form while its angles are symbols, unless it acts on one qubit and
    /// has no control; nor has a [`Gate::Linear`] or an amplitude encoding. [`bind`](Self::bind) the circuit first.
    pub fn decompose(&self) -> Result<Self> {
        self.rewrite(is_one_qubit).map(Cow::into_owned)
    }

    /// The same circuit in gates that other frameworks support: table gates without extra controls or an adjoint, and X
    /// with any controls. Other gates are [decomposed](Self::decompose).
    pub fn portable(&self) -> Result<Self> {
        self.rewrite(|operation| match operation.gate {
            Gate::Standard(gate) => !operation.adjoint && (operation.controls.is_empty() || gate.name == "x"),
            _ => false,
        })
        .map(Cow::into_owned)
    }

    /// Decomposes the gates for which `is_basis_gate` is false into CX, `gphase` and one-qubit table gates.
    pub(crate) fn rewrite(&self, is_basis_gate: GateFilter) -> Result<Cow<'_, Self>> {
        if self.instructions.iter().all(
            |instruction| matches!(instruction, Instruction::Gate(operation) if is_basis_gate(operation)),
        ) {
            return Ok(Cow::Borrowed(self));
        }
        let mut counter = Decomposer::new(self.qubits, is_basis_gate, None);
        counter.emit_circuit(self)?;
        let count = counter.count;
        let gate_count = count.cx_gates + count.one_qubit_gates;
        memory_limit::require(Bytes(gate_count as f64 * BYTES_PER_GATE), |available| {
            let hint = format!("{:.0} gates would fit", available.0 / BYTES_PER_GATE);
            (format!("a decomposition into {gate_count} gates"), hint)
        })?;
        let mut decomposer =
            Decomposer::new(self.qubits, is_basis_gate, Some(Vec::with_capacity(gate_count as usize + 1)));
        decomposer.emit_circuit(self)?;
        let mut circuit =
            Self { instructions: decomposer.built.unwrap_or_default(), bits: self.bits, ..self.empty_like() };
        if decomposer.global_phase.as_constant() != Some(0.0) {
            circuit.gate("gphase", [decomposer.global_phase], [])?;
        }
        Ok(Cow::Owned(circuit))
    }

    /// The cost of [`decompose`](Self::decompose)'s circuit, which is counted without being built.
    ///
    /// A [`Gate::Exponential`] costs as much as any unitary of its size. Channels, measurements and the global phase
    /// are free. It fails only if it is [interrupted](crate::support::interrupt).
    ///
    /// ```
    /// let mut circuit = ketlearn_sim::Circuit::new(3)?;
    /// assert_eq!(circuit.gate("ccx", [], [0, 1, 2])?.resources()?.cx_gates, 6);
    /// # Ok::<(), ketlearn_sim::Error>(())
    /// ```
    pub fn resources(&self) -> Result<Resources> {
        let mut decomposer = Decomposer::new(self.qubits, is_one_qubit, None);
        decomposer.emit_circuit(self)?;
        Ok(Resources { depth: decomposer.depths.into_iter().max().unwrap_or(0), ..decomposer.count })
    }
}

/// Returns whether an operation is emitted without decomposition.
type GateFilter = fn(&Operation) -> bool;

fn is_one_qubit(operation: &Operation) -> bool {
    operation.controls.is_empty() && operation.qubits.len() == 1
}

/// A sink for the gates of a decomposition. Its methods take controls that act on `|1>`.
struct Decomposer {
    is_basis_gate: GateFilter,
    count: Resources,
    /// The depth reached on each qubit.
    depths: Vec<u64>,
    /// The emitted instructions, or `None` in counting mode, which skips the computation of angles.
    built: Option<Vec<Instruction>>,
    global_phase: Expr,
}

impl Decomposer {
    fn new(qubit_count: usize, is_basis_gate: GateFilter, built: Option<Vec<Instruction>>) -> Self {
        let count = Resources { qubits: qubit_count, ..Resources::default() };
        Self { is_basis_gate, count, depths: vec![0; qubit_count], built, global_phase: 0.0.into() }
    }

    fn emit_circuit(&mut self, circuit: &Circuit) -> Result<()> {
        for instruction in circuit.instructions() {
            interrupt::check()?;
            match instruction {
                Instruction::Gate(operation) => self.emit_gate(operation)?,
                Instruction::Conditional(condition, operation) => {
                    let first = self.built.as_ref().map_or(0, Vec::len);
                    self.emit_gate(operation)?;
                    for built in self.built.iter_mut().flat_map(|built| &mut built[first..]) {
                        if let Instruction::Gate(operation) = built {
                            *built = Instruction::Conditional(condition.clone(), operation.clone());
                        }
                    }
                }
                Instruction::Encode(encoding, values, qubits) => {
                    let for_counting = || {
                        encoding
                            .lower_to_gates(&vec![1.0.into(); values.len()], qubits)
                            .filter(|_| self.built.is_none())
                    };
                    let gates = encoding.lower_to_gates(values, qubits).or_else(for_counting);
                    gates
                        .ok_or_else(|| {
                            create_unbound_error(
                                "the values of encode_amplitudes",
                                format!("symbolic on qubits {qubits:?}"),
                            )
                        })?
                        .iter()
                        .try_for_each(|gate| self.emit_gate(gate))?;
                }
                Instruction::Channel(..)
                | Instruction::Superoperator(..)
                | Instruction::Measure { .. }
                | Instruction::Reset(_) => self.emit_instruction(|| instruction.clone()),
            }
        }
        Ok(())
    }

    fn emit_gate(&mut self, operation: &Operation) -> Result<()> {
        if (self.is_basis_gate)(operation) {
            operation.qubits.first().into_iter().for_each(|&qubit| self.count_one_qubit_gate(qubit));
            self.emit_instruction(|| operation.clone().into());
            return Ok(());
        }
        let open_controls = || operation.controls.iter().filter(|control| !control.value);
        open_controls().for_each(|control| self.emit_fixed_gate("x", control.qubit));
        self.emit_operation(operation)?;
        open_controls().for_each(|control| self.emit_fixed_gate("x", control.qubit));
        Ok(())
    }

    fn emit_operation(&mut self, operation: &Operation) -> Result<()> {
        if let Gate::Multiplexed { axis, selects } = operation.gate {
            let controls: Vec<_> = operation.controls.iter().map(|control| control.qubit).collect();
            let sign = if operation.adjoint { -1.0 } else { 1.0 };
            let angles = operation.angles.iter().map(|angle| angle.scaled(sign)).collect();
            let (selects, target) = operation.qubits.split_at(selects);
            return self.emit_multiplexed(axis, angles, selects, target[0], &controls);
        }
        // The parts of any other gate have the same controls, and only rotation gates have more than one part.
        let parts = operation.parts();
        let Part { controls, targets, action } = &parts[0];
        let controls: Vec<_> = controls.iter().map(|control| control.qubit).collect();
        match action {
            Action::Rotation(..) => self.emit_rotations(&parts, &controls),
            Action::Matrix(unitary) if targets.len() == 1 && !controls.is_empty() => {
                self.emit_matrix(unitary, targets[0], &controls)
            }
            Action::Matrix(unitary) => {
                self.emit_unitary(self.built.is_some().then_some(unitary), targets, &controls)
            }
            Action::Exponential(words, angles) => {
                let unitary = self.built.is_some().then(|| compute_exponential(words, angles)).transpose()?;
                self.emit_unitary(unitary.as_ref(), targets, &controls)
            }
            Action::Linear(_) if self.built.is_some() => Err(Error::unsupported(
                format!("decomposing the symbolic or non-unitary linear_operator on qubits {targets:?}"),
                "the matrix must be a constant unitary, so bind the circuit first",
            )),
            Action::Linear(_) => self.emit_unitary(None, targets, &controls),
            Action::Swap => {
                self.emit_cx(targets[1], targets[0]);
                self.emit_matrix(&Pauli::X.matrix(), targets[1], &[&controls[..], &targets[..1]].concat())?;
                self.emit_cx(targets[1], targets[0]);
                Ok(())
            }
        }
    }

    /// The rotations of one gate. Its phases commute with the rest, and are applied as one.
    fn emit_rotations(&mut self, parts: &[Part], controls: &[usize]) -> Result<()> {
        let mut rotations = Vec::new();
        let mut phase: Option<Expr> = None;
        for part in parts {
            let Action::Rotation(word, angle) = &part.action else { continue };
            let letters = word.iter().copied().zip(part.targets.iter().copied());
            let letters: Vec<_> = letters.filter(|&(letter, _)| letter != Pauli::I).collect();
            if letters.is_empty() {
                let global_angle = angle.scaled(-0.5);
                phase = Some(phase.map_or_else(|| global_angle.clone(), |phase| phase + &global_angle));
            } else {
                rotations.push((letters, angle));
            }
        }
        match &rotations[..] {
            [(a, first), (b, second), (c, third)]
                if a == c && a[..] == [(Pauli::Z, a[0].1)] && b[..] == [(Pauli::Y, a[0].1)] =>
            {
                self.emit_euler([first, second, third], a[0].1, controls)?;
            }
            _ => rotations
                .iter()
                .try_for_each(|(letters, angle)| self.emit_pauli_rotation(letters, angle, controls))?,
        }
        phase.map_or(Ok(()), |phase| self.emit_phase(&phase, controls))
    }

    /// Changes each factor's basis to Z, computes the parity on the last qubit, rotates it, and uncomputes.
    fn emit_pauli_rotation(
        &mut self,
        letters: &[(Pauli, usize)],
        angle: &Expr,
        controls: &[usize],
    ) -> Result<()> {
        let (axis, target) = letters[letters.len() - 1];
        if letters.len() == 1 {
            return self.emit_rotation(axis, angle, target, controls);
        }
        let change_basis = |decomposer: &mut Self, sign: f64| {
            for &(letter, qubit) in letters {
                match letter {
                    Pauli::X => decomposer.emit_fixed_gate("h", qubit),
                    Pauli::Y => decomposer.emit_bare_rotation(Pauli::X, sign * FRAC_PI_2, qubit),
                    Pauli::I | Pauli::Z => {}
                }
            }
        };
        change_basis(self, 1.0);
        letters.array_windows().for_each(|[a, b]| self.emit_cx(a.1, b.1));
        self.emit_rotation(Pauli::Z, angle, target, controls)?;
        letters.array_windows().rev().for_each(|[a, b]| self.emit_cx(a.1, b.1));
        change_basis(self, -1.0);
        Ok(())
    }

    fn emit_cx(&mut self, control: usize, target: usize) {
        self.count.cx_gates += 1;
        let depth = self.depths[control].max(self.depths[target]) + 1;
        (self.depths[control], self.depths[target]) = (depth, depth);
        self.emit_instruction(|| build_standard_gate("cx", [], [control, target]));
    }

    fn emit_fixed_gate(&mut self, name: &str, qubit: usize) {
        self.emit_one_qubit_gate(name, [0.0; 0], qubit);
    }

    /// A rotation without controls.
    fn emit_bare_rotation(&mut self, axis: Pauli, angle: impl Into<Expr>, qubit: usize) {
        match axis {
            Pauli::I => self.add_global_phase(&angle.into().scaled(-0.5)),
            Pauli::X => self.emit_one_qubit_gate("rx", [angle], qubit),
            Pauli::Y => self.emit_one_qubit_gate("ry", [angle], qubit),
            Pauli::Z => self.emit_one_qubit_gate("rz", [angle], qubit),
        }
    }

    fn emit_one_qubit_gate<const N: usize>(
        &mut self,
        name: &str,
        angles: [impl Into<Expr>; N],
        qubit: usize,
    ) {
        self.count_one_qubit_gate(qubit);
        self.emit_instruction(|| build_standard_gate(name, angles.map(Into::into), [qubit]));
    }

    fn add_global_phase(&mut self, angle: &Expr) {
        if self.built.is_some() {
            self.global_phase = &self.global_phase + angle;
        }
    }

    fn count_one_qubit_gate(&mut self, qubit: usize) {
        self.count.one_qubit_gates += 1;
        self.depths[qubit] += 1;
    }

    fn emit_instruction(&mut self, instruction: impl FnOnce() -> Instruction) {
        if let Some(built) = &mut self.built {
            built.push(instruction());
        }
    }
}

fn build_standard_gate<const A: usize, const Q: usize>(
    name: &str,
    angles: [Expr; A],
    qubits: [usize; Q],
) -> Instruction {
    Operation::named(name, angles, qubits).expect("decompositions name gates of the table").into()
}

fn create_unbound_error(subject: &str, received: impl std::fmt::Display) -> Error {
    Error::unsupported(
        format!("decomposing {subject} ({received})"),
        "they must be constants, so bind the circuit first",
    )
}

/// Computes `exp(i sum a_P P)` for constant coefficients `a_P`.
fn compute_exponential(words: &[Vec<Pauli>], angles: &[Expr]) -> Result<Matrix> {
    let value = |angle: &Expr| {
        angle.as_constant().ok_or_else(|| create_unbound_error("the angles of trainable_unitary", angle))
    };
    Ok(Generator::new(words).diagonalize(angles.iter().map(value).collect::<Result<Vec<_>>>()?)?.unitary())
}
