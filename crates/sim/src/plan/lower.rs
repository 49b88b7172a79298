//! Lowering of gate parts to flips, rotations and matrices, with runs of constant one-qubit gates fused.

use std::sync::Arc;

use ndarray::array;
use num_complex::Complex64;

use super::op::Operator;
use crate::circuit::matrix_exponential::Generator;
use crate::circuit::matrix_function::MatrixFunction;
use crate::circuit::{Action, OperandList, Part};
use crate::{Control, Expr, Matrix, Pauli};

/// Matrix entries and angles below this magnitude are rounding errors.
pub const NEGLIGIBLE: f64 = 1e-15;

/// A matrix on one qubit, row by row.
type Matrix2 = [[Complex64; 2]; 2];

/// A part of a gate or, if `lossy`, a channel's superoperator.
#[derive(Clone)]
pub struct CircuitOp {
    pub part: Part,
    pub lossy: bool,
}

/// The structure of a [`CircuitOp`]'s action.
pub enum Shape {
    Diagonal,
    Flip,
    Swap,
    General,
}

impl CircuitOp {
    pub fn from_superoperator(action: Action, qubits: &[usize]) -> Self {
        Self { part: Part { controls: OperandList::new(), targets: qubits.into(), action }, lossy: true }
    }

    pub fn qubits(&self) -> impl Iterator<Item = usize> {
        self.part.controls.iter().map(|control| control.qubit).chain(self.part.targets.iter().copied())
    }

    pub fn remap_qubits(&self, mapping: impl Fn(usize) -> usize) -> Self {
        let mut remap_qubits = self.clone();
        remap_qubits.part.controls.iter_mut().for_each(|control| control.qubit = mapping(control.qubit));
        remap_qubits.part.targets.iter_mut().for_each(|target| *target = mapping(*target));
        remap_qubits
    }

    pub fn shape(&self) -> Shape {
        match &self.part.action {
            _ if self.lossy => Shape::General,
            Action::Swap => Shape::Swap,
            Action::Rotation(word, _) if !word.iter().any(|letter| letter.flips()) => Shape::Diagonal,
            Action::Matrix(m) if m.indexed_iter().all(|((i, j), z)| i == j || *z == Complex64::ZERO) => {
                Shape::Diagonal
            }
            Action::Matrix(m) if m.iter().eq(Pauli::X.entries().as_flattened()) => Shape::Flip,
            _ => Shape::General,
        }
    }

    pub fn is_real(&self) -> bool {
        match &self.part.action {
            Action::Rotation(word, _) => has_odd_y(word),
            Action::Matrix(matrix) => matrix.iter().all(|z| z.im.abs() < NEGLIGIBLE),
            Action::Swap => true,
            Action::Exponential(..) | Action::Linear(_) => false,
        }
    }

    /// The matrix of a gate on one qubit that has no symbols.
    fn as_constant_matrix(&self) -> Option<Matrix2> {
        match &self.part.action {
            _ if self.part.targets.len() != 1 || !self.part.controls.is_empty() => None,
            Action::Matrix(matrix) => Some(build_matrix2(|i, j| matrix[[i, j]])),
            Action::Rotation(word, angle) => {
                let (sin, cos) = (angle.as_constant()? / 2.0).sin_cos();
                let axis = word[0].entries();
                Some(build_matrix2(|i, j| f64::from(i == j) * cos - axis[i][j] * (Complex64::I * sin)))
            }
            _ => None,
        }
    }
}

fn build_matrix2(entry: impl Fn(usize, usize) -> Complex64) -> Matrix2 {
    [0, 1].map(|i| [0, 1].map(|j| entry(i, j)))
}

pub fn has_odd_y(word: &[Pauli]) -> bool {
    word.iter().filter(|&&letter| letter == Pauli::Y).count() % 2 == 1
}

/// A lowered gate.
pub enum Primitive {
    /// X or CX.
    Flip { control: Option<usize>, target: usize },
    /// `exp(-i t P / 2)`, where `P` has these factors, none of them the identity.
    Rotation { factors: OperandList<(usize, Pauli)>, angle: Expr, controls: OperandList<Control> },
    /// Any other operator.
    Matrix { targets: OperandList<usize>, controls: OperandList<Control>, operator: Operator<Expr> },
}

impl Primitive {
    pub fn qubits(&self) -> OperandList<usize> {
        let (targets, controls) = match self {
            Self::Flip { control, target } => return control.iter().chain([target]).copied().collect(),
            Self::Rotation { factors, controls, .. } => {
                (factors.iter().map(|factor| factor.0).collect(), controls)
            }
            Self::Matrix { targets, controls, .. } => (targets.clone(), controls),
        };
        controls.iter().map(|control| control.qubit).chain(targets).collect()
    }
}

/// Lowers `circuit_ops`. Unless `complex`, all of them are real, and so is every primitive.
pub fn lower(
    circuit_ops: &[CircuitOp],
    qubit_count: usize,
    complex: bool,
    keep_global_phase: bool,
) -> Vec<Primitive> {
    let mut lowering = Lowering { out: Vec::new(), complex, global_phase: 0.0 };
    let mut runs: Vec<Option<Matrix2>> = vec![None; qubit_count];
    for circuit_op in circuit_ops {
        if let Some(matrix) = circuit_op.as_constant_matrix() {
            let run = &mut runs[circuit_op.part.targets[0]];
            let after = |earlier: Matrix2| {
                build_matrix2(|i, j| matrix[i][0] * earlier[0][j] + matrix[i][1] * earlier[1][j])
            };
            *run = Some(run.map_or(matrix, after));
            continue;
        }
        circuit_op.qubits().for_each(|qubit| lowering.emit_one_qubit_unitary(runs[qubit].take(), qubit));
        lowering.emit_op(circuit_op);
    }
    runs.into_iter().enumerate().for_each(|(qubit, run)| lowering.emit_one_qubit_unitary(run, qubit));
    if keep_global_phase {
        lowering.emit_constant_rotation(OperandList::new(), -2.0 * lowering.global_phase, OperandList::new());
    }
    lowering.out
}

struct Lowering {
    out: Vec<Primitive>,
    complex: bool,
    global_phase: f64,
}

impl Lowering {
    fn emit_op(&mut self, circuit_op: &CircuitOp) {
        let Part { controls, targets, action } = circuit_op.part.clone();
        let operator = match (action, circuit_op.shape()) {
            (Action::Swap, _) => {
                let (a, b) = (targets[0], targets[1]);
                self.emit_flip([Control::from(b)].into(), a);
                self.emit_flip(controls.into_iter().chain([a.into()]).collect(), b);
                return self.emit_flip([Control::from(b)].into(), a);
            }
            (Action::Rotation(word, angle), _) => {
                let factors = targets.into_iter().zip(word).filter(|factor| factor.1 != Pauli::I).collect();
                return self.out.push(Primitive::Rotation { factors, angle, controls });
            }
            (Action::Matrix(_), Shape::Flip) => return self.emit_flip(controls, targets[0]),
            (Action::Matrix(matrix), Shape::Diagonal) if targets.len() == 1 => {
                for (value, &entry) in [false, true].into_iter().zip(matrix.diag()) {
                    self.emit_phase(
                        controls.iter().copied().chain([Control { qubit: targets[0], value }]).collect(),
                        entry,
                    );
                }
                return;
            }
            (Action::Matrix(matrix), _) => Operator::Fixed { matrix, lossy: circuit_op.lossy },
            (Action::Exponential(words, angles), _) => {
                Operator::Dense(Arc::new(MatrixFunction::Exponential(Generator::new(&words))), angles)
            }
            (Action::Linear(parts), _) => {
                Operator::Dense(Arc::new(MatrixFunction::Entries(1 << targets.len())), parts)
            }
        };
        self.out.push(Primitive::Matrix { targets, controls, operator });
    }

    fn emit_flip(&mut self, controls: OperandList<Control>, target: usize) {
        if controls.len() > 1 {
            return self.emit_fixed_matrix([target].into(), controls, Pauli::X.matrix());
        }
        self.out.push(Primitive::Flip { control: controls.first().map(|control| control.qubit), target });
        if controls.iter().any(|control| !control.value) {
            self.out.push(Primitive::Flip { control: None, target });
        }
    }

    /// Multiplies by the phase `factor` where `controls` hold.
    fn emit_phase(&mut self, controls: OperandList<Control>, factor: Complex64) {
        if self.complex {
            self.emit_constant_rotation(OperandList::new(), -2.0 * factor.arg(), controls);
        } else if factor.re < 0.0 {
            self.emit_fixed_matrix(OperandList::new(), controls, array![[-Complex64::ONE]]);
        }
    }

    fn emit_fixed_matrix(
        &mut self,
        targets: OperandList<usize>,
        controls: OperandList<Control>,
        matrix: Matrix,
    ) {
        let operator = Operator::Fixed { matrix: Arc::new(matrix), lossy: false };
        self.out.push(Primitive::Matrix { targets, controls, operator });
    }

    fn emit_constant_rotation(
        &mut self,
        factors: OperandList<(usize, Pauli)>,
        angle: f64,
        controls: OperandList<Control>,
    ) {
        if angle.abs() > NEGLIGIBLE {
            self.out.push(Primitive::Rotation { factors, angle: angle.into(), controls });
        }
    }

    /// Emits a one-qubit unitary as the fewest rotations, with a flip where that saves one.
    fn emit_one_qubit_unitary(&mut self, run: Option<Matrix2>, qubit: usize) {
        let Some(mut m) = run else { return };
        let is_negligible = |x: f64| x.abs() < NEGLIGIBLE;
        let determinant = |m: &Matrix2| m[0][0] * m[1][1] - m[0][1] * m[1][0];
        let as_real =
            !self.complex || m.as_flattened().iter().all(|z| is_negligible(z.im) && !is_negligible(z.re));
        let flip = if as_real { determinant(&m).re < 0.0 } else { is_negligible(m[0][0].norm()) };
        if flip {
            m.reverse();
        }
        // The rest is exp(i phase) [[a, -conj(b)], [b, conj(a)]].
        let phase = if as_real { 0.0 } else { determinant(&m).arg() / 2.0 };
        let [a, b] = [0, 1].map(|row| m[row][0] * Complex64::cis(-phase));
        self.global_phase = (self.global_phase + phase) % std::f64::consts::TAU;
        let rotations: &[_] = if as_real {
            &[(Pauli::Y, 2.0 * b.re.atan2(a.re))]
        } else if is_negligible(b.norm()) {
            &[(Pauli::Z, -2.0 * a.arg())]
        } else if is_negligible(a.im) && is_negligible(b.re) {
            &[(Pauli::X, -2.0 * b.im.atan2(a.re))]
        } else {
            let polar_angle = 2.0 * b.norm().atan2(a.norm());
            &[(Pauli::Z, -a.arg() - b.arg()), (Pauli::Y, polar_angle), (Pauli::Z, b.arg() - a.arg())]
        };
        for &(axis, angle) in rotations {
            self.emit_constant_rotation([(qubit, axis)].into(), angle, OperandList::new());
        }
        if flip {
            self.emit_flip(OperandList::new(), qubit);
        }
    }
}
