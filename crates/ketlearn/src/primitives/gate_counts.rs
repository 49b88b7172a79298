//! Gate counts of circuits that are too large to build, computed from the counts of their blocks.
//!
//! Gate counts are exact. Blocks are assumed to run sequentially, so the depth is an upper bound.

use std::ops::{Add, Mul};

use crate::Resources;

/// The CX gates, the one-qubit gates and the depth of a block.
#[derive(Debug, Clone, Copy)]
pub struct GateCounts([f64; 3]);

impl GateCounts {
    pub const NONE: Self = Self([0.0; 3]);

    pub fn serial(cx: f64, one_qubit: f64) -> Self {
        Self([cx, one_qubit, cx + one_qubit])
    }

    /// A Y or Z rotation with `control_count` control qubits.
    pub fn controlled_rotation(control_count: usize) -> Self {
        match control_count {
            ..=6 => Self::multiplexed(control_count),
            _ => Self::serial(24.0 * control_count as f64 - 72.0, 32.0 * control_count as f64 - 84.0),
        }
    }

    /// A phase gate with `control_count` control qubits.
    pub fn controlled_phase(control_count: usize) -> Self {
        (0..control_count).map(Self::controlled_rotation).fold(Self::NONE, Add::add)
    }

    pub fn one_qubit_layer(gate_count: usize) -> Self {
        Self([0.0, gate_count as f64, 1.0])
    }

    pub fn swaps(pair_count: usize) -> Self {
        Self([3.0 * pair_count as f64, 0.0, 3.0])
    }

    /// A multiplexed rotation with `select_count` select qubits.
    pub fn multiplexed(select_count: usize) -> Self {
        let angles = (select_count as f64).exp2();
        Self::serial(if select_count > 0 { angles } else { 0.0 }, angles)
    }

    /// State preparation of a real vector, or of the phases of a complex one.
    pub fn loading(qubit_count: usize) -> Self {
        (0..qubit_count).fold(Self([0.0; 3]), |sum, selects| sum + Self::multiplexed(selects))
    }

    /// The Hadamard test of two real vectors.
    pub fn hadamard_test(qubit_count: usize) -> Self {
        (1..=qubit_count).fold(Self::serial(0.0, 2.0), |sum, selects| sum + Self::multiplexed(selects))
    }

    /// Any unitary, by the Shannon decomposition.
    pub fn unitary(qubit_count: usize) -> Self {
        let split =
            |half: Self, selects| half * 4.0 + Self::multiplexed(selects) * 3.0 + Self::serial(0.0, 2.0);
        if qubit_count == 1 {
            Self::one_qubit_layer(1)
        } else {
            (2..qubit_count).fold(Self([3.0, 7.0, 7.0]), split)
        }
    }

    /// Any unitary under one control, by the Shannon decomposition.
    pub fn controlled_unitary(qubit_count: usize) -> Self {
        let split = |Self([cx, one_qubit, _]), select_count: usize| {
            let angles = (select_count as f64).exp2();
            Self::serial(4.0 * cx + 9.0 * angles, 4.0 * one_qubit + 6.0 * angles + 2.0)
        };
        // A one-qubit matrix needs a change of basis to its rotation axis: one more gate, except for special axes.
        (1..qubit_count).fold(Self::serial(2.0, if qubit_count == 1 { 4.0 } else { 3.0 }), split)
            + Self::one_qubit_layer(1)
    }

    /// The Hadamard gates and the inverse Fourier transform of a clock.
    pub fn clock(qubits: usize) -> Self {
        let (qubits, pairs) = (qubits as f64, (qubits * (qubits - 1) / 2) as f64);
        Self([2.0 * pairs, 2.0 * qubits + 3.0 * pairs, 10.0 * qubits])
    }

    /// Converts to resource counts on `qubit_count` qubits, saturating at `u64::MAX`.
    pub fn to_resources(self, qubit_count: usize) -> Resources {
        let [cx_gates, one_qubit_gates, depth] = self.0.map(|count| count as u64);
        Resources { qubits: qubit_count, cx_gates, one_qubit_gates, depth }
    }
}

impl From<Resources> for GateCounts {
    fn from(resources: Resources) -> Self {
        Self([resources.cx_gates, resources.one_qubit_gates, resources.depth].map(|count| count as f64))
    }
}

impl Add for GateCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|k| self.0[k] + other.0[k]))
    }
}

impl Mul<f64> for GateCounts {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|count| count * factor))
    }
}
