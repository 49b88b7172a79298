//! The light cone: the gates and qubits that can affect a readout.

use std::collections::HashMap;
use std::sync::Arc;

use super::lower::{CircuitOp, Shape};
use super::op::{Footprint, Op};
use super::qubit_reuse::reuse_qubits;
use super::{Start, density};
use crate::circuit::pauli::Masks;
use crate::circuit::{Action, Part};
use crate::{Circuit, Error, Expr, Instruction, Observable, Pauli, PauliString, PauliSum, Readout, Result};

/// The largest state that is stored as real numbers although all of it is read out. A larger one is stored as complex
/// numbers, so that it can be returned without a copy.
const MAX_COPIED_BITS: usize = 20;

/// The log2 of the size ratio at which a density matrix becomes faster than a pure state.
const DENSITY_OVERHEAD_BITS: usize = 3;

/// The maximum number of registers for qubit reuse. A wider circuit is run, or rejected, without reuse.
const MAX_REUSED_QUBITS: usize = 13;

/// The part of a circuit that can affect its readout.
#[derive(Clone)]
pub struct LightCone {
    pub(super) circuit_ops: Vec<CircuitOp>,
    pub(super) qubits: usize,
    pub(super) readout: Readout,
}

/// The Pauli operators that the readout can have on a qubit, when it is propagated backward to some gate.
#[derive(Clone, Copy, Default, PartialEq)]
struct PauliSupport {
    flips: bool,
    signs: bool,
}

const FULL_SUPPORT: PauliSupport = PauliSupport { flips: true, signs: true };

impl LightCone {
    /// Prunes the gates of `circuit`. All qubits are retained, as initial states require.
    pub fn new(circuit: &Circuit, readout: &Readout) -> Result<Self> {
        let mut superoperators = HashMap::new();
        let mut circuit_ops = Vec::new();
        for instruction in circuit.instructions() {
            match instruction {
                Instruction::Gate(operation) => {
                    circuit_ops
                        .extend(operation.parts().into_iter().map(|part| CircuitOp { part, lossy: false }));
                }
                Instruction::Channel(channel, qubits) => {
                    let matrix = (superoperators.entry(channel.operators().as_ptr()))
                        .or_insert_with(|| Arc::new(density::build_superoperator(channel)));
                    circuit_ops.push(CircuitOp::from_superoperator(Action::Matrix(matrix.clone()), qubits));
                }
                Instruction::Superoperator(parts, qubits) => {
                    let parts = density::preserve_hermiticity(parts, qubits.len());
                    circuit_ops.push(CircuitOp::from_superoperator(Action::Linear(parts), qubits));
                }
                other => {
                    return Err(Error::unsupported(
                        format!("planning the instruction {}", other.name()),
                        "an executor accepts only gates and channels",
                    ));
                }
            }
        }
        let qubits = circuit.n_qubits();
        if !matches!(readout, Readout::State) {
            let mut support = compute_support(readout, qubits);
            circuit_ops = circuit_ops
                .into_iter()
                .rev()
                .filter(|circuit_op| affects_readout(circuit_op, &mut support))
                .collect();
            circuit_ops.reverse();
        }
        Ok(Self { circuit_ops, qubits, readout: readout.clone() })
    }

    /// Removes unused qubits, and reuses qubits where that is faster, for rows that start from `|0...0>`.
    pub fn narrowed(&self) -> Result<Self> {
        let mut live_qubits = self.get_measured_qubits();
        self.circuit_ops.iter().flat_map(CircuitOp::qubits).for_each(|qubit| live_qubits[qubit] = true);
        let used_qubits: Vec<_> = (0..self.qubits).filter(|&qubit| live_qubits[qubit]).collect();
        let renumber = |qubit: usize| used_qubits.partition_point(|&other| other < qubit);
        let cone = Self {
            circuit_ops: self
                .circuit_ops
                .iter()
                .map(|circuit_op| circuit_op.remap_qubits(renumber))
                .collect(),
            qubits: used_qubits.len().max(1),
            readout: self.remap_readout(renumber)?,
        };
        let overhead_bits = if cone.is_noisy() { 1 } else { DENSITY_OVERHEAD_BITS };
        let max_registers = (cone.bits().saturating_sub(overhead_bits) / 2).min(MAX_REUSED_QUBITS);
        let Some(reused) = reuse_qubits(&cone.circuit_ops, &cone.get_measured_qubits(), max_registers) else {
            return Ok(cone);
        };
        let readout = cone.remap_readout(|qubit| reused.registers[qubit])?;
        Ok(Self { circuit_ops: reused.circuit_ops, qubits: reused.width.max(1), readout })
    }

    /// Whether each qubit is read.
    fn get_measured_qubits(&self) -> Vec<bool> {
        compute_support(&self.readout, self.qubits)
            .iter()
            .map(|&support| support != PauliSupport::default())
            .collect()
    }

    fn remap_readout(&self, renumber: impl Fn(usize) -> usize + Copy) -> Result<Readout> {
        let renumber_all = |qubits: &[usize]| qubits.iter().copied().map(renumber).collect();
        let observable = |observable: &Observable| match observable {
            Observable::Matrix(matrix, qubits) => {
                Ok(Observable::Matrix(matrix.clone(), renumber_all(qubits)))
            }
            Observable::Paulis(sum) => {
                let terms = sum.terms.iter().map(|(coefficient, string)| {
                    Ok((
                        *coefficient,
                        PauliString::new(string.factors().iter().map(|&(q, p)| (renumber(q), p)))?,
                    ))
                });
                Ok(PauliSum { terms: terms.collect::<Result<_>>()? }.into())
            }
        };
        Ok(match &self.readout {
            Readout::Expectations(all) => {
                Readout::Expectations(all.iter().map(observable).collect::<Result<_>>()?)
            }
            Readout::Probabilities(qubits) => Readout::Probabilities(renumber_all(qubits)),
            Readout::State => Readout::State,
        })
    }

    /// The number of qubits.
    pub fn qubits(&self) -> usize {
        self.qubits
    }

    /// The bits of an index into the state.
    pub fn bits(&self) -> usize {
        self.qubits << usize::from(self.is_noisy())
    }

    /// Whether any noise is left, so that the state is a density matrix.
    pub fn is_noisy(&self) -> bool {
        self.circuit_ops.iter().any(|circuit_op| circuit_op.lossy)
    }

    /// The maximum number of index bits that one step mixes.
    pub fn widest_step(&self) -> usize {
        let width = |circuit_op: &CircuitOp| match circuit_op.part.action {
            Action::Rotation(..) | Action::Swap => 1,
            _ => circuit_op.part.targets.len() << usize::from(circuit_op.lossy),
        };
        self.circuit_ops.iter().map(width).max().unwrap_or(0)
    }

    /// Whether the state or its cotangent needs an imaginary part.
    pub fn is_complex(&self, start: Start) -> bool {
        let is_real = |observable: &Observable| match observable {
            Observable::Matrix(matrix, _) => matrix.iter().all(|z| z.im == 0.0),
            Observable::Paulis(sum) => (sum.terms.iter()).all(|(_, string)| {
                string.factors().iter().filter(|factor| factor.1 == Pauli::Y).count() % 2 == 0
            }),
        };
        // From |0...0>, a real circuit's gradients do not depend on the imaginary part of the cotangent.
        let real_readout = match &self.readout {
            Readout::Expectations(all) => start == Start::Zeros || all.iter().all(is_real),
            Readout::Probabilities(_) => true,
            Readout::State => start == Start::Zeros && self.bits() <= MAX_COPIED_BITS,
        };
        start == Start::States || !real_readout || !self.circuit_ops.iter().all(CircuitOp::is_real)
    }

    /// Drops the ops that commute with the readout and with all later ops. In memory coordinates this detects what a
    /// per-qubit test cannot: two CX gates whose effects on the readout cancel.
    pub(super) fn drop_commuting_ops(&self, mut ops: Vec<Op<Expr>>) -> Vec<Op<Expr>> {
        let string = |factors: &[(usize, Pauli)]| Masks::new(factors.iter().copied(), self.qubits);
        let on_each = |qubits: &[usize], pauli| {
            qubits.iter().map(|&qubit| string(&[(qubit, pauli)])).collect::<Vec<_>>()
        };
        let strings = match &self.readout {
            Readout::Expectations(observables) if !self.is_noisy() => (observables.iter())
                .flat_map(|observable| match observable {
                    Observable::Paulis(sum) => {
                        sum.terms.iter().map(|term| string(term.1.factors())).collect()
                    }
                    Observable::Matrix(_, qubits) => on_each(qubits, Pauli::Y),
                })
                .collect(),
            Readout::Probabilities(qubits) if !self.is_noisy() => on_each(qubits, Pauli::Z),
            _ => return ops,
        };
        let mut later_footprint = Footprint::from_strings(&strings);
        ops.reverse();
        ops.retain(|op| {
            let footprint = Footprint::new(op);
            let affects_readout = op.is_lossy() || !footprint.commutes_with(&later_footprint);
            if affects_readout {
                later_footprint.add(&footprint);
            }
            affects_readout
        });
        ops.reverse();
        ops
    }

    pub(super) fn reads_state(&self) -> bool {
        matches!(self.readout, Readout::State)
    }
}

fn compute_support(readout: &Readout, qubits: usize) -> Vec<PauliSupport> {
    let mut support = vec![PauliSupport::default(); qubits];
    match readout {
        Readout::State => support.fill(FULL_SUPPORT),
        Readout::Probabilities(qubits) => qubits.iter().for_each(|&qubit| support[qubit].signs = true),
        Readout::Expectations(observables) => {
            for observable in observables {
                match observable {
                    Observable::Matrix(_, qubits) => {
                        qubits.iter().for_each(|&qubit| support[qubit] = FULL_SUPPORT)
                    }
                    Observable::Paulis(sum) => {
                        for &(qubit, pauli) in sum.terms.iter().flat_map(|(_, string)| string.factors()) {
                            support[qubit].flips |= pauli.flips();
                            support[qubit].signs |= pauli.signs();
                        }
                    }
                }
            }
        }
    }
    support
}

/// Returns whether `circuit_op` may not commute with the readout. If so, propagates `support` backward through it.
fn affects_readout(circuit_op: &CircuitOp, support: &mut [PauliSupport]) -> bool {
    let Part { controls, targets, action } = &circuit_op.part;
    let control_flips = controls.iter().any(|control| support[control.qubit].flips);
    let target_in_support = targets.iter().any(|&target| support[target] != PauliSupport::default());
    match circuit_op.shape() {
        Shape::Diagonal => {
            let affects_readout = circuit_op.qubits().any(|qubit| support[qubit].flips);
            circuit_op.qubits().for_each(|qubit| support[qubit].signs |= affects_readout);
            affects_readout
        }
        Shape::Flip if controls.len() <= 1 => {
            let target_signs = support[targets[0]].signs;
            support[targets[0]].flips |= control_flips;
            controls.iter().for_each(|control| support[control.qubit].signs |= target_signs);
            control_flips || target_signs
        }
        Shape::Swap if controls.is_empty() => {
            support.swap(targets[0], targets[1]);
            target_in_support
        }
        // A matrix that is not unitary rescales the state, and so affects every readout.
        _ if control_flips || target_in_support || matches!(action, Action::Linear(_)) => {
            targets.iter().for_each(|&target| support[target] = FULL_SUPPORT);
            controls.iter().for_each(|control| support[control.qubit].signs = true);
            true
        }
        _ => false,
    }
}
