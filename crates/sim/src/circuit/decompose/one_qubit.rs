//! Any one-qubit gate, under any controls.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::Decomposer;
use crate::{Complex64, Expr, Matrix, Pauli, Result};

/// Angles that differ by less than this differ only by rounding.
const ANGLE_TOLERANCE: f64 = 1e-14;

/// A one-qubit unitary as rotations about Z, Y and Z, in order of application, and the phase `exp(i phase)`.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Euler {
    pub angles: [f64; 3],
    pub phase: f64,
}

impl Euler {
    /// The angles of the unitary that has these entries.
    pub fn new(entry: impl Fn(usize, usize) -> Complex64) -> Self {
        let (phase, a, b) = factor_su2(entry);
        Self { angles: [-a.arg() - b.arg(), 2.0 * b.norm().atan2(a.norm()), b.arg() - a.arg()], phase }
    }
}

/// The `t`, `a` and `b` for which the unitary is `exp(i t) [[a, -b*], [b, a*]]`.
fn factor_su2(entry: impl Fn(usize, usize) -> Complex64) -> (f64, Complex64, Complex64) {
    let phase = (entry(0, 0) * entry(1, 1) - entry(0, 1) * entry(1, 0)).arg().rem_euclid(TAU) / 2.0;
    let inverse_phase = Complex64::cis(-phase);
    (phase, entry(0, 0) * inverse_phase, entry(1, 0) * inverse_phase)
}

impl Decomposer {
    /// Rotations about Z, Y and Z, where all controls are 1.
    pub(super) fn emit_euler(
        &mut self,
        [a, b, c]: [&Expr; 3],
        target: usize,
        controls: &[usize],
    ) -> Result<()> {
        match *controls {
            [] => self.emit_one_qubit_gate("rot", [a, b, c], target),
            [control] => {
                // Barenco et al. 1995, lemma 5.1: the three gates cancel unless X comes between them.
                let zero = Expr::from(0.0);
                self.emit_bare_rotation(Pauli::Z, (a - c) / 2.0, target);
                self.emit_cx(control, target);
                self.emit_one_qubit_gate("rot", [(a + c) / -2.0, b / -2.0, zero.clone()], target);
                self.emit_cx(control, target);
                self.emit_one_qubit_gate("rot", [zero, b / 2.0, c.clone()], target);
            }
            _ => {
                for (axis, angle) in [(Pauli::Z, a), (Pauli::Y, b), (Pauli::Z, c)] {
                    self.emit_rotation(axis, angle, target, controls)?;
                }
            }
        }
        Ok(())
    }

    /// A fixed matrix, where all controls are 1, as a phase and a rotation about the matrix's own axis.
    pub(super) fn emit_matrix(&mut self, unitary: &Matrix, target: usize, controls: &[usize]) -> Result<()> {
        let (mut phase, a, b) = factor_su2(|i, j| unitary[[i, j]]);
        let angle = 2.0 * b.norm().hypot(a.im).atan2(a.re);
        let polar = b.norm().atan2(-a.im);
        let azimuth = if b.norm() < ANGLE_TOLERANCE { 0.0 } else { (b * Complex64::I).arg() };

        // Up to a basis change, a rotation by pi with one control is a CX, and any other rotation is an RZ.
        let is_cx = controls.len() == 1 && (angle - PI).abs() < ANGLE_TOLERANCE;
        let basis_angle = if is_cx { polar - FRAC_PI_2 } else { polar };
        let needs_basis_change = basis_angle.abs().max(azimuth.abs()) > ANGLE_TOLERANCE;
        if needs_basis_change {
            self.emit_one_qubit_gate("rot", [-azimuth, -basis_angle, 0.0], target);
        }
        if is_cx {
            self.emit_cx(controls[0], target);
            phase -= FRAC_PI_2;
        } else if angle > ANGLE_TOLERANCE {
            self.emit_rotation(Pauli::Z, &angle.into(), target, controls)?;
        }
        if needs_basis_change {
            self.emit_one_qubit_gate("rot", [0.0, basis_angle, azimuth], target);
        }
        if phase.abs() > ANGLE_TOLERANCE { self.emit_phase(&phase.into(), controls) } else { Ok(()) }
    }
}
