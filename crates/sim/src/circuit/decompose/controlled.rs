//! Rotations and phases with any number of controls, without ancillas.
//!
//! With `k` controls a rotation costs at most `24 k` CX gates, and a phase is `k` such rotations.

use std::f64::consts::FRAC_PI_4;

use super::Decomposer;
use super::multiplexed::gray_cycle;
use crate::support::interrupt;
use crate::{Expr, Pauli, Result};

/// Up to this many controls, the Gray code's `2^k` CX gates are fewer than the linear construction's.
const MAX_GRAY_CONTROLS: usize = 6;

impl Decomposer {
    /// The phase `exp(i angle)`, where all controls are 1.
    pub(super) fn emit_phase(&mut self, angle: &Expr, controls: &[usize]) -> Result<()> {
        // P(t) is RZ(t) and the phase t / 2, which has one control fewer.
        let mut scale = 1.0;
        for last in (1..controls.len()).rev() {
            self.emit_rotation(Pauli::Z, &angle.scaled(scale), controls[last], &controls[..last])?;
            scale /= 2.0;
        }
        match controls.first() {
            Some(&first) => self.emit_one_qubit_gate("p", [angle.scaled(scale)], first),
            None => self.add_global_phase(angle),
        }
        Ok(())
    }

    /// A rotation of one qubit, where all controls are 1.
    pub(super) fn emit_rotation(
        &mut self,
        axis: Pauli,
        angle: &Expr,
        target: usize,
        controls: &[usize],
    ) -> Result<()> {
        match axis {
            _ if controls.is_empty() => self.emit_bare_rotation(axis, angle, target),
            Pauli::I => self.emit_phase(&angle.scaled(-0.5), controls)?,
            Pauli::X => {
                self.emit_fixed_gate("h", target);
                self.emit_rotation(Pauli::Z, angle, target, controls)?;
                self.emit_fixed_gate("h", target);
            }
            // The remaining cases use that conjugation by X negates a Y or Z rotation.
            _ if controls.len() <= MAX_GRAY_CONTROLS => {
                let scale = 0.5f64.powi(controls.len() as i32);
                let scaled_angles = [angle.scaled(scale), angle.scaled(-scale)];
                for (code, control) in gray_cycle(controls) {
                    self.emit_bare_rotation(axis, &scaled_angles[code.count_ones() as usize % 2], target);
                    self.emit_cx(control, target);
                }
            }
            _ => {
                // The four quarter-angle rotations add up if both control groups flip the target, and cancel
                // otherwise.
                interrupt::check()?;
                let (first, second) = controls.split_at(controls.len() / 2);
                for _ in 0..2 {
                    self.emit_multi_controlled_x(first, target, second);
                    self.emit_bare_rotation(axis, angle.scaled(-0.25), target);
                    self.emit_multi_controlled_x(second, target, first);
                    self.emit_bare_rotation(axis, angle.scaled(0.25), target);
                }
            }
        }
        Ok(())
    }

    /// Emits X with `k >= 3` controls. It uses `k - 2` dirty ancillas and restores them (Barenco et al. 1995, lemma
    /// 7.2).
    fn emit_multi_controlled_x(&mut self, controls: &[usize], target: usize, ancillas: &[usize]) {
        let ancilla_count = controls.len() - 2;
        for _ in 0..2 {
            self.emit_toffoli(controls[ancilla_count + 1], ancillas[ancilla_count - 1], target);
            // This Toffoli chain is self-inverse and does not act on the target, so its signs cancel on the second
            // pass.
            for level in (1..ancilla_count).rev().chain(0..ancilla_count) {
                let previous = if level == 0 { controls[0] } else { ancillas[level - 1] };
                self.emit_relative_phase_toffoli(controls[level + 1], previous, ancillas[level]);
            }
        }
    }

    fn emit_toffoli(&mut self, a: usize, b: usize, target: usize) {
        self.emit_fixed_gate("h", target);
        for (control, gate) in [(b, "tdg"), (a, "t"), (b, "tdg"), (a, "t")] {
            self.emit_cx(control, target);
            self.emit_fixed_gate(gate, target);
        }
        self.emit_fixed_gate("h", target);
        self.emit_fixed_gate("t", b);
        self.emit_cx(a, b);
        self.emit_fixed_gate("t", a);
        self.emit_fixed_gate("tdg", b);
        self.emit_cx(a, b);
    }

    fn emit_relative_phase_toffoli(&mut self, a: usize, b: usize, target: usize) {
        self.emit_bare_rotation(Pauli::Y, FRAC_PI_4, target);
        for (control, angle) in [(b, FRAC_PI_4), (a, -FRAC_PI_4), (b, -FRAC_PI_4)] {
            self.emit_cx(control, target);
            self.emit_bare_rotation(Pauli::Y, angle, target);
        }
    }
}
