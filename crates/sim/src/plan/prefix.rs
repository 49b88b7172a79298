//! The product state that a circuit prepares before its first entangling gates.
//!
//! Each qubit's leading gates act on two amplitudes instead of the full state. The state is then written in one pass,
//! each amplitude as the product of entries of two small tables.

use super::angles::Slot;
use super::gf2::{self, SubspaceIter};
use super::lower::Primitive;
use super::op::Axis;
use super::step::lanes_where_odd;
use crate::{Expr, Pauli};

/// A gate on a qubit that is not yet entangled.
#[derive(Debug, Clone, Copy)]
pub enum PrefixGate<A = Slot> {
    /// X.
    Flip,
    /// `exp(-i t P / 2)`.
    Rotation(Pauli, A),
}

impl PrefixGate<Expr> {
    pub(super) fn angle(&self) -> Option<&Expr> {
        if let Self::Rotation(_, angle) = self { Some(angle) } else { None }
    }
}

/// Removes each qubit's leading gates from `primitives` and returns them. Global phases are assigned to qubit 0.
pub(super) fn extract_gates(
    primitives: &mut Vec<Primitive>,
    qubit_count: usize,
) -> Vec<Vec<PrefixGate<Expr>>> {
    let mut prefix_gates = vec![Vec::new(); qubit_count];
    let mut entangled = vec![false; qubit_count];
    primitives.retain(|primitive| {
        let (qubit, prefix_gate) = match primitive {
            Primitive::Flip { control: None, target } if !entangled[*target] => (*target, PrefixGate::Flip),
            Primitive::Rotation { factors, angle, controls }
                if controls.is_empty()
                    && factors.len() <= 1
                    && factors.iter().all(|factor| !entangled[factor.0]) =>
            {
                let (qubit, axis) = factors.first().copied().unwrap_or((0, Pauli::I));
                (qubit, PrefixGate::Rotation(axis, angle.clone()))
            }
            _ => {
                primitive.qubits().into_iter().for_each(|qubit| entangled[qubit] = true);
                return true;
            }
        };
        prefix_gates[qubit].push(prefix_gate);
        false
    });
    prefix_gates
}

/// One qubit of the product.
pub struct Factor {
    /// Its gates, applied to `|0>`.
    pub gates: Vec<PrefixGate>,
    /// The lanes in which its two amplitudes are swapped in the tables.
    pub swapped: u32,
}

/// The qubits of one table, the first being the lowest bit of its index.
pub struct FactorGroup {
    /// The qubits.
    pub factors: Vec<Factor>,
    /// For each value of this table's free qubits: its XOR offsets to the element and to the low table's index.
    pub points: Vec<(usize, usize)>,
}

/// The initial product state and its memory order.
pub struct Prefix {
    /// The qubits that the inner loop runs over. It also has those whose values the lanes determine.
    pub low: FactorGroup,
    /// The qubits that the outer loop runs over.
    pub high: FactorGroup,
    /// The index in memory of basis state 0.
    pub origin: usize,
    /// The XOR offset from `origin` of each basis state, in order.
    pub order: SubspaceIter,
}

impl Prefix {
    /// `prefix_gates` is empty for rows with initial states, which need only the order.
    pub(super) fn new(
        prefix_gates: Vec<Vec<PrefixGate<Expr>>>,
        slots: &mut impl Iterator<Item = Slot>,
        axis_map: &[Axis],
        lane_bits: usize,
    ) -> Self {
        let mut with_slot = |prefix_gate: &PrefixGate<Expr>| match prefix_gate {
            PrefixGate::Flip => PrefixGate::Flip,
            PrefixGate::Rotation(axis, _) => {
                PrefixGate::Rotation(*axis, slots.next().expect("every angle has a slot"))
            }
        };
        let gates: Vec<Vec<_>> =
            prefix_gates.iter().map(|gates| gates.iter().map(&mut with_slot).collect()).collect();

        // Within a lane, only some qubits are free. Find each, with the XOR offset that flips no other free qubit.
        let mask = |qubit: usize| axis_map[qubit].value.mask >> lane_bits;
        let mut unused = gf2::unit_vectors(axis_map.len() - lane_bits);
        let (mut free, mut offsets, mut bound) = (Vec::new(), Vec::<u64>::new(), Vec::new());
        for qubit in (0..gates.len()).rev() {
            let Some(pivot) = gf2::restrict(&mut unused, mask(qubit)) else {
                bound.push(qubit);
                continue;
            };
            offsets
                .iter_mut()
                .filter(|earlier| gf2::has_odd_parity(**earlier & mask(qubit)))
                .for_each(|earlier| *earlier ^= pivot);
            offsets.push(pivot);
            free.push(qubit);
        }
        let split = free.len().div_ceil(2);
        let low_qubits = [&free[..split], &bound].concat();
        let low_masks: Vec<_> = low_qubits.iter().map(|&qubit| mask(qubit)).collect();
        let build_group = |qubits: &[usize], offsets: &[u64]| {
            let factor = |&qubit: &usize| Factor {
                gates: gates[qubit].clone(),
                swapped: lanes_where_odd(
                    axis_map[qubit].value.mask % (1 << lane_bits),
                    axis_map[qubit].value.flip,
                ),
            };
            let point = |element| (element as usize, gf2::coordinates(element, &low_masks) as usize);
            FactorGroup {
                factors: qubits.iter().map(factor).collect(),
                points: gf2::combinations(offsets).into_iter().map(point).collect(),
            }
        };
        let origin =
            axis_map.iter().filter(|axis| axis.value.flip).fold(0, |origin, axis| origin ^ axis.direction);
        Self {
            low: build_group(&low_qubits, &offsets[..split]),
            high: build_group(&free[split..], &offsets[split..]),
            origin: origin as usize,
            order: SubspaceIter::new(&axis_map.iter().rev().map(|axis| axis.direction).collect::<Vec<_>>()),
        }
    }
}
