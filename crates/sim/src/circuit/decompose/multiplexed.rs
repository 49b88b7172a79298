//! Uniformly controlled rotations: `2^k` rotations and as many CX gates for `k` select qubits.

use super::Decomposer;
use crate::support::interrupt;
use crate::{Expr, Pauli, Result};

/// Iterates over the cyclic Gray code of the non-empty `qubits`. Each item is a mask, with the first qubit as the
/// highest bit, and the qubit in which it differs from the next mask.
pub(super) fn gray_cycle(qubits: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    (0..1usize << qubits.len()).map(|step| {
        let bit = step.trailing_ones() as usize;
        (step ^ (step >> 1), qubits[qubits.len().saturating_sub(bit + 1)])
    })
}

impl Decomposer {
    /// A rotation of `target` by the angle that `selects` choose, where all controls are 1.
    pub(super) fn emit_multiplexed(
        &mut self,
        axis: Pauli,
        mut angles: Vec<Expr>,
        selects: &[usize],
        target: usize,
        controls: &[usize],
    ) -> Result<()> {
        let Some((&last, others)) = selects.split_last() else {
            return self.emit_rotation(axis, &angles[0], target, controls);
        };
        match axis {
            Pauli::I => {
                // Two phases equal their mean phase times a Z rotation of the select qubit.
                let (means, differences) =
                    angles.chunks(2).map(|pair| compute_butterfly(&pair[0], &pair[1])).unzip();
                self.emit_multiplexed(Pauli::Z, differences, others, last, controls)?;
                self.emit_multiplexed(Pauli::I, means, others, last, controls)?;
            }
            Pauli::X => {
                self.emit_fixed_gate("h", target);
                self.emit_multiplexed(Pauli::Z, angles, selects, target, controls)?;
                self.emit_fixed_gate("h", target);
            }
            Pauli::Y | Pauli::Z => {
                if self.built.is_some() {
                    apply_walsh_transform(&mut angles)?;
                }
                // The CX gates alone multiply to the identity, so they need no controls.
                for (code, select) in gray_cycle(selects) {
                    interrupt::check()?;
                    self.emit_rotation(axis, &angles[code], target, controls)?;
                    self.emit_cx(select, target);
                }
            }
        }
        Ok(())
    }
}

fn compute_butterfly(a: &Expr, b: &Expr) -> (Expr, Expr) {
    ((a + b) / 2.0, (a - b) / 2.0)
}

/// Replaces the angles by the `c` for which angle `j` is the sum of `(-1)^|j & m| c[m]` over all masks `m`.
fn apply_walsh_transform(angles: &mut [Expr]) -> Result<()> {
    for bit in 0..angles.len().ilog2() {
        interrupt::check()?;
        for block in angles.chunks_mut(2 << bit) {
            let (low, high) = block.split_at_mut(1 << bit);
            low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = compute_butterfly(a, b));
        }
    }
    Ok(())
}
