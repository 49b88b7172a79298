//! A density matrix on `n` qubits as a vector on `2n`: the row is in the first `n`, the column in the rest.

use std::sync::Arc;

use ndarray::linalg::kron;

use super::lower::{CircuitOp, has_odd_y};
use crate::circuit::Action;
use crate::{Channel, Expr, Matrix, Pauli};

/// `sum K ⊗ conj(K)`, which acts on a channel's row qubits followed by its column qubits.
pub fn build_superoperator(channel: &Channel) -> Matrix {
    let dimension = 1 << (2 * channel.qubits());
    let terms = channel.operators().iter().map(|kraus| kron(kraus, &kraus.mapv(|z| z.conj())));
    terms.fold(Matrix::zeros((dimension, dimension)), |sum, term| sum + term)
}

/// Converts `circuit_ops` on a density matrix to the equivalent ops on its vectorization.
pub fn vectorize_ops(circuit_ops: &[CircuitOp], qubit_count: usize) -> Vec<CircuitOp> {
    let mut doubled = Vec::new();
    for circuit_op in circuit_ops {
        let (mut row, mut column) =
            (circuit_op.clone(), circuit_op.remap_qubits(|qubit| qubit + qubit_count));
        if circuit_op.lossy {
            row.part.targets.extend(column.part.targets);
            doubled.push(row);
        } else {
            conjugate_action(&mut column.part.action);
            doubled.extend([row, column]);
        }
    }
    doubled
}

fn conjugate_action(action: &mut Action) {
    // i P is real exactly when P has an odd number of Ys.
    let reflect = |word: &[Pauli], angle: &mut Expr| {
        if !has_odd_y(word) {
            *angle = -&*angle;
        }
    };
    match action {
        Action::Rotation(word, angle) => reflect(word, angle),
        Action::Matrix(matrix) => *matrix = Arc::new(matrix.mapv(|z| z.conj())),
        Action::Linear(parts) => parts.iter_mut().skip(1).step_by(2).for_each(|part| *part = -&*part),
        Action::Swap => {}
        Action::Exponential(words, angles) => {
            words.iter().zip(angles).for_each(|(word, angle)| reflect(word, angle))
        }
    }
}

/// The entries of the map that gives the Hermitian part of what the superoperator `parts` gives. Readouts and
/// gradients assume that the density matrix is Hermitian.
pub(super) fn preserve_hermiticity(parts: &[Expr], qubit_count: usize) -> Vec<Expr> {
    let dimension = 1 << qubit_count;
    let transpose = |index: usize| index % dimension * dimension + index / dimension;
    let symmetrize = |(index, part): (usize, &Expr)| {
        let (row, column) = (index / 2 / dimension.pow(2), index / 2 % dimension.pow(2));
        let mirrored = &parts[2 * (transpose(row) * dimension.pow(2) + transpose(column)) + index % 2];
        if index % 2 == 0 { part + mirrored } else { part - mirrored }.scaled(0.5)
    };
    parts.iter().enumerate().map(symmetrize).collect()
}
