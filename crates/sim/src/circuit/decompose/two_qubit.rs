//! Any two-qubit unitary in three CX gates, which is optimal in the worst case.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, PI};

use super::Decomposer;
use super::one_qubit::Euler;
use super::shannon::{Mat, diagonalize};
use crate::{Complex64, Pauli, Result};

/// A gate on each qubit, then `exp(i (phase + a XX + b YY + c ZZ))`, then a gate on each qubit.
#[derive(Debug, Default)]
pub(super) struct Cartan {
    before: [Euler; 2],
    interaction: [f64; 3],
    phase: f64,
    after: [Euler; 2],
}

impl Cartan {
    /// In the magic basis, products of one-qubit gates are real rotations, and the interaction is diagonal.
    pub fn new(unitary: &Mat) -> Result<Self> {
        let (o, r, i) = (Complex64::ZERO, Complex64::from(FRAC_1_SQRT_2), Complex64::I * FRAC_1_SQRT_2);
        let magic: Mat = faer::mat![[r, i, o, o], [o, o, i, r], [o, o, i, -r], [r, -i, o, o]];
        let transformed = magic.adjoint() * unitary * &magic;

        // Averaging with the transpose makes the matrix exactly symmetric, which keeps the eigenvectors real.
        let square = transformed.transpose() * &transformed;
        let (phases, mut right) =
            diagonalize(&Mat::from_fn(4, 4, |i, j| (square[(i, j)] + square[(j, i)]) / 2.0))?;
        if right.determinant().re < 0.0 {
            right.col_mut(0).iter_mut().for_each(|entry| *entry = -*entry);
        }
        let mut d: [f64; 4] = std::array::from_fn(|k| phases[k] / 2.0);
        if (transformed.determinant() * Complex64::cis(-d.iter().sum::<f64>())).re < 0.0 {
            d[0] += PI;
        }
        let product = &transformed * &right;
        let left = Mat::from_fn(4, 4, |i, j| product[(i, j)] * Complex64::cis(-d[j]));
        Ok(Self {
            before: factor_kronecker(&(&magic * right.transpose() * magic.adjoint())),
            interaction: [d[0] - d[1] + d[2] - d[3], d[1] - d[0] + d[2] - d[3], d[0] + d[1] - d[2] - d[3]]
                .map(|sum| sum / 4.0),
            phase: d.iter().sum::<f64>() / 4.0,
            after: factor_kronecker(&(&magic * left * magic.adjoint())),
        })
    }
}

/// The two one-qubit gates of which `product` is the Kronecker product.
fn factor_kronecker(product: &Mat) -> [Euler; 2] {
    let block = |i: usize, j: usize| product.submatrix(2 * i, 2 * j, 2, 2);
    // Every block is a multiple of the second gate, and the larger of these two is far from zero.
    let large = block(0, usize::from(block(0, 1).norm_l2() > block(0, 0).norm_l2()));
    let scale = large.norm_l2() * FRAC_1_SQRT_2;
    let first = |i, j| (large.adjoint() * block(i, j))[(0, 0)] / scale;
    [Euler::new(first), Euler::new(|i, j| large[(i, j)] / scale)]
}

impl Decomposer {
    /// Returns the phase that is still to be applied.
    pub(super) fn emit_two_qubit(&mut self, cartan: &Cartan, first: usize, second: usize) -> f64 {
        let Cartan { mut before, interaction: [a, b, c], phase, mut after } = *cartan;
        // Between these two rotations by pi / 2, the CX gates act as a swap and the rotations are about ZZ, XX and YY.
        before[1].angles[2] -= FRAC_PI_2;
        after[0].angles[0] += FRAC_PI_2;
        self.emit_one_qubit_gate("rot", before[0].angles, first);
        self.emit_one_qubit_gate("rot", before[1].angles, second);
        self.emit_cx(second, first);
        self.emit_bare_rotation(Pauli::Z, FRAC_PI_2 - 2.0 * c, first);
        self.emit_bare_rotation(Pauli::Y, 2.0 * a - FRAC_PI_2, second);
        self.emit_cx(first, second);
        self.emit_bare_rotation(Pauli::Y, FRAC_PI_2 - 2.0 * b, second);
        self.emit_cx(second, first);
        self.emit_one_qubit_gate("rot", after[0].angles, first);
        self.emit_one_qubit_gate("rot", after[1].angles, second);
        phase + FRAC_PI_4 + before.iter().chain(&after).map(|euler| euler.phase).sum::<f64>()
    }
}
