//! A gate with its angles and qubits, and the parts that it is made of.

use std::sync::Arc;

use ndarray::arr2;
use serde::{Deserialize, Serialize};

use super::{Body, Gate, Standard};
use crate::circuit::matrix_function::assemble_matrix;
use crate::math::matrix;
use crate::{Error, Expr, Matrix, Pauli, Result};

/// A vector with inline capacity for the operands of a typical gate.
pub type OperandList<T> = smallvec::SmallVec<T, 2>;

/// A qubit that must have the specified value for a gate to act.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Control {
    /// The qubit.
    pub qubit: usize,
    /// The value: `true` for `|1>`.
    pub value: bool,
}

impl From<usize> for Control {
    fn from(qubit: usize) -> Self {
        Self { qubit, value: true }
    }
}

/// A gate applied to qubits. It is validated when it is appended to a [`Circuit`](super::Circuit).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Operation {
    /// The gate.
    pub gate: Gate,
    /// Its angles.
    pub angles: Vec<Expr>,
    /// Its qubits, starting with the gate's built-in controls.
    pub qubits: Vec<usize>,
    /// Extra controls.
    pub controls: Vec<Control>,
    /// Whether the gate is inverted.
    pub adjoint: bool,
}

/// One factor of an [`Operation`]: an action that happens where all controls hold.
#[derive(Debug, Clone)]
pub struct Part {
    /// The controls, the gate's own included.
    pub controls: OperandList<Control>,
    /// The qubits that are acted on.
    pub targets: OperandList<usize>,
    /// The action on the targets.
    pub action: Action,
}

/// The action of a [`Part`]. Back ends implement these five variants and do not dispatch on gate names.
#[derive(Debug, Clone)]
pub enum Action {
    /// `exp(-i t P / 2)`, with a letter of `P` for each target. Without targets it is a phase.
    Rotation(OperandList<Pauli>, Expr),
    /// A fixed unitary.
    Matrix(Arc<Matrix>),
    /// The exchange of two targets.
    Swap,
    /// `exp(i sum a_P P)` over these words and coefficients.
    Exponential(Arc<[Vec<Pauli>]>, Vec<Expr>),
    /// Any matrix, from the real and imaginary part of each entry in row-major order.
    Linear(Vec<Expr>),
}

impl Operation {
    /// `gate` with `angles` on `qubits`.
    pub fn new(
        gate: Gate,
        angles: impl IntoIterator<Item = Expr>,
        qubits: impl IntoIterator<Item = usize>,
    ) -> Self {
        let (angles, qubits) = (angles.into_iter().collect(), qubits.into_iter().collect());
        Self { gate, angles, qubits, controls: Vec::new(), adjoint: false }
    }

    /// The gate of the table that has this name.
    pub fn named(
        name: &str,
        angles: impl IntoIterator<Item = Expr>,
        qubits: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        Ok(Self::new(Gate::Standard(Standard::named(name)?), angles, qubits))
    }

    /// The same operation with more controls.
    pub fn controlled(mut self, controls: impl IntoIterator<Item: Into<Control>>) -> Self {
        self.controls.extend(controls.into_iter().map(Into::into));
        self
    }

    /// The inverse.
    pub fn inverse(mut self) -> Self {
        self.adjoint = !self.adjoint;
        self
    }

    /// Every qubit that is involved: the extra controls, and then the gate's own qubits.
    pub fn all_qubits(&self) -> impl Iterator<Item = usize> + Clone {
        self.controls.iter().map(|control| control.qubit).chain(self.qubits.iter().copied())
    }

    /// The factors in order of application, with the adjoint applied.
    ///
    /// # Panics
    /// If the operation has too few angles or qubits, which one taken from a circuit never has.
    pub fn parts(&self) -> Vec<Part> {
        let builtin_controls = match self.gate {
            Gate::Standard(gate) => gate.controls,
            Gate::Multiplexed { selects, .. } => selects,
            _ => 0,
        };
        let (selects, targets) = self.qubits.split_at(builtin_controls);
        let part = |choice: usize, targets: &[usize], action| {
            let chosen = selects
                .iter()
                .rev()
                .enumerate()
                .map(|(bit, &qubit)| Control { qubit, value: choice >> bit & 1 == 1 });
            let controls = self.controls.iter().copied().chain(chosen.rev()).collect();
            Part { controls, targets: targets.into(), action }
        };
        let single_part = |action| vec![part(usize::MAX, targets, action)];
        let mut parts = match &self.gate {
            Gate::Standard(gate) => match gate.body {
                Body::Fixed(entries) => single_part(Action::Matrix(Arc::new(arr2(&entries)))),
                Body::Swap => single_part(Action::Swap),
                Body::Rotations(factors) => factors
                    .iter()
                    .map(|factor| {
                        let angle = match (factor.scale, factor.offset) {
                            (0.0, offset) => offset.into(),
                            (scale, 0.0) => self.angles[factor.angle].scaled(scale),
                            (scale, offset) => self.angles[factor.angle].scaled(scale) + offset,
                        };
                        part(
                            usize::MAX,
                            &targets[..factor.word.len()],
                            Action::Rotation(factor.word.into(), angle),
                        )
                    })
                    .collect(),
            },
            Gate::PauliRotation(word) => {
                single_part(Action::Rotation(word[..].into(), self.angles[0].clone()))
            }
            Gate::Unitary(unitary) => single_part(Action::Matrix(unitary.clone())),
            Gate::Exponential(words) => single_part(Action::Exponential(words.clone(), self.angles.clone())),
            Gate::Linear(_) => single_part(Action::Linear(self.angles.clone())),
            Gate::Multiplexed { axis, .. } => (self.angles.iter().enumerate())
                .map(|(choice, angle)| part(choice, targets, Action::Rotation([*axis].into(), angle.clone())))
                .collect(),
        };
        if self.adjoint {
            parts.reverse();
            parts.iter_mut().for_each(|part| part.action.invert());
        }
        parts
    }

    /// Validates all properties that do not depend on the circuit.
    pub(super) fn validate(&mut self) -> Result<()> {
        let name = self.gate.name();
        let (angles, qubits) = self.gate.validate()?;
        for (subject, expected, received) in
            [("angles", angles, self.angles.len()), ("qubits", qubits, self.qubits.len())]
        {
            if expected != received {
                return Err(Error::invalid(format!("the number of {subject} of {name}"), expected, received));
            }
        }
        let constants = self.angles.iter().map(|angle| angle.as_constant().unwrap_or(0.0));
        Error::check_finite(constants, |index| format!("angle {index} of {name}"))?;
        if let Gate::Linear(_) = self.gate
            && let Some(parts) = self.angles.iter().map(Expr::as_constant).collect::<Option<Vec<_>>>()
            && let Ok(mut unitary) = matrix::renormalize_kraus(&[assemble_matrix(&parts)])
        {
            (self.gate, self.angles) = (Gate::Unitary(Arc::new(unitary.remove(0))), Vec::new());
        }
        Ok(())
    }
}

impl Action {
    fn invert(&mut self) {
        match self {
            Self::Rotation(_, angle) => *angle = -&*angle,
            Self::Matrix(unitary) => *unitary = Arc::new(matrix::adjoint(unitary)),
            Self::Swap => {}
            Self::Exponential(_, angles) => angles.iter_mut().for_each(|angle| *angle = -&*angle),
            Self::Linear(parts) => {
                let dimension = (parts.len() / 2).isqrt();
                let transposed = |entry: usize| 2 * (entry % dimension * dimension + entry / dimension);
                let indices = (0..dimension * dimension).map(transposed);
                *parts = indices.flat_map(|index| [parts[index].clone(), -&parts[index + 1]]).collect();
            }
        }
    }
}
