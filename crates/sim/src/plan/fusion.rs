//! Gate fusion: each op moves as early as commutation allows, so that ops of the same kind become adjacent.
//!
//! Ops are assigned to layers whose kinds alternate: mixing, diagonal, noise. Rotations about the same axis within a
//! layer add their angles, and a diagonal layer becomes one pass over the state.

use std::collections::BTreeMap;

use super::gf2::Parity;
use super::op::{Footprint, Op, Rotation};
use crate::Expr;

const MIXING: usize = 0;
const DIAGONAL: usize = 1;
const NOISE: usize = 2;
const KINDS: usize = 3;

/// The number of layers, or ops within one, that are searched backwards. It keeps planning linear in the circuit.
const LOOK_BACK: usize = 96;

/// The cost of a phase pass, in rotations of the full state.
const PASS_COST: f64 = 2.5;

/// A diagonal gate with more conditions has too many parity terms to join a pass.
const MAX_EXPANDED_CONDITIONS: usize = 3;

#[derive(Default)]
struct Layer {
    ops: Vec<(Op<Expr>, Footprint)>,
    footprint: Footprint,
}

/// Returns ops that are equivalent to `ops` and need fewer passes.
pub fn fuse_ops(ops: Vec<Op<Expr>>) -> Vec<Op<Expr>> {
    let mut layers: Vec<Layer> = Vec::new();
    for op in ops {
        let kind = match &op {
            Op::Rotation(rotation) if rotation.direction == 0 => DIAGONAL,
            op if op.is_lossy() => NOISE,
            _ => MIXING,
        };
        let footprint = Footprint::new(&op);
        let search_start = layers.len().saturating_sub(LOOK_BACK);
        let last_conflict =
            layers[search_start..].iter().rposition(|layer| !layer.footprint.commutes_with(&footprint));
        let earliest = search_start + last_conflict.unwrap_or(0);
        let index = earliest + (kind + KINDS - earliest % KINDS) % KINDS;
        layers.resize_with(layers.len().max(index + 1), Layer::default);
        layers[index].add(op, footprint);
    }
    let mut merged = Vec::new();
    for (index, layer) in layers.into_iter().enumerate() {
        let ops = layer.ops.into_iter().map(|(op, _)| op).collect();
        merged.extend(if index % KINDS == DIAGONAL { fuse_phases(ops) } else { ops });
    }
    merged
}

impl Layer {
    fn add(&mut self, op: Op<Expr>, footprint: Footprint) {
        if let Op::Rotation(new) = &op {
            let axis =
                |diagonal: &Rotation<Expr>| (diagonal.direction, diagonal.role.mask, diagonal.imaginary);
            for (earlier, earlier_footprint) in self.ops.iter_mut().rev().take(LOOK_BACK) {
                match earlier {
                    Op::Rotation(old) if axis(old) == axis(new) && old.conditions == new.conditions => {
                        return add_angle(old.role, &mut old.angle, new.role, &new.angle);
                    }
                    _ if earlier_footprint.commutes_with(&footprint) => {}
                    _ => break,
                }
            }
        }
        self.footprint.add(&footprint);
        self.ops.push((op, footprint));
    }
}

/// Adds to `total` an angle about the same axis, possibly with the opposite sign.
fn add_angle(axis: Parity, total: &mut Expr, other_axis: Parity, angle: &Expr) {
    *total = if axis == other_axis { &*total + angle } else { &*total - angle };
}

/// Diagonal rotations, with as many as possible in one phase pass if that is cheaper than applying each.
fn fuse_phases(ops: Vec<Op<Expr>>) -> Vec<Op<Expr>> {
    fn as_expandable(op: &Op<Expr>) -> Option<&Rotation<Expr>> {
        if let Op::Rotation(diagonal) = op {
            (diagonal.conditions.len() <= MAX_EXPANDED_CONDITIONS).then_some(diagonal)
        } else {
            None
        }
    }
    let active_fraction = |diagonal: &Rotation<Expr>| 0.5f64.powi(diagonal.conditions.len() as i32);
    if ops.iter().filter_map(as_expandable).map(active_fraction).sum::<f64>() < PASS_COST {
        return ops;
    }
    // A condition is the projector (1 + (-1)^parity) / 2, so each one doubles the terms.
    let mut terms: BTreeMap<u64, (Parity, Expr)> = BTreeMap::new();
    for diagonal in ops.iter().filter_map(as_expandable) {
        let angle = diagonal.angle.scaled(active_fraction(diagonal));
        let parities = diagonal.conditions.iter().fold(vec![diagonal.role], |parities, &condition| {
            parities.into_iter().flat_map(|parity| [parity, parity ^ condition]).collect()
        });
        for parity in parities {
            (terms.entry(parity.mask))
                .and_modify(|(axis, total)| add_angle(*axis, total, parity, &angle))
                .or_insert_with(|| (parity, angle.clone()));
        }
    }
    let remaining_ops = ops.into_iter().filter(|op| as_expandable(op).is_none());
    remaining_ops.chain([Op::Phases(terms.into_values().collect())]).collect()
}
