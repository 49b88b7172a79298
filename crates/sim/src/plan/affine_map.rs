//! Absorbing X and CX gates into the coordinates of the other operations.

use super::gf2::Parity;
use super::lower::Primitive;
use super::op::{Axis, Op, Rotation};
use crate::{Control, Expr, Pauli};

/// Absorbs the flips. Returns the remaining ops, and each qubit's axis before the first op.
///
/// It iterates backward from the final state, in which qubit 0 is the highest bit of an index.
pub fn absorb_flips(primitives: Vec<Primitive>, qubit_count: usize) -> (Vec<Op<Expr>>, Vec<Axis>) {
    let natural = |bit: usize| Axis { direction: 1 << bit, value: Parity { mask: 1 << bit, flip: false } };
    let mut axis_map: Vec<_> = (0..qubit_count).rev().map(natural).collect();
    let mut ops = Vec::new();
    for primitive in primitives.into_iter().rev() {
        let conditions = |controls: &[Control]| {
            controls.iter().map(|control| axis_map[control.qubit].value.inverted(control.value)).collect()
        };
        match primitive {
            Primitive::Flip { control: None, target } => axis_map[target].value.flip ^= true,
            Primitive::Flip { control: Some(control), target } => {
                axis_map[target].value = axis_map[target].value ^ axis_map[control].value;
                axis_map[control].direction ^= axis_map[target].direction;
            }
            Primitive::Matrix { targets, controls, operator } => {
                let targets = targets.iter().map(|&target| axis_map[target]).collect();
                ops.push(Op::Matrix { targets, conditions: conditions(&controls), operator });
            }
            Primitive::Rotation { factors, angle, controls } => {
                let axes = |test: fn(Pauli) -> bool| {
                    factors.iter().filter(move |f| test(f.1)).map(|f| axis_map[f.0])
                };
                let direction = axes(Pauli::flips).fold(0, |sum, axis| sum ^ axis.direction);
                let sign = axes(Pauli::signs).fold(Parity::default(), |sum, axis| sum ^ axis.value);
                // With k Ys, -iP takes amplitude j to j ^ direction, times i^(k - 1) (-1)^sign(j).
                let ys = axes(|pauli| pauli == Pauli::Y).count();
                let (role, imaginary) = (sign.inverted(ys % 4 >= 2), ys % 2 == 0);
                ops.push(Op::Rotation(Rotation {
                    direction,
                    role,
                    imaginary,
                    conditions: conditions(&controls),
                    angle,
                }));
            }
        }
    }
    ops.reverse();
    (ops, axis_map)
}
