//! Writing a product state, and propagating a cotangent backward through it.

use std::ops::Range;

use fearless_simd_macros::simd;

use crate::Pauli;
use crate::backend::cpu::buffer::SharedState;
use crate::backend::cpu::trig::Trig;
use crate::backend::cpu::vector::{Amplitude, Vector};
use crate::plan::prefix::{FactorGroup, Prefix, PrefixGate};

type Qubit<V, const COMPLEX: bool> = [Amplitude<V, COMPLEX>; 2];

/// `-i P` times a qubit.
#[inline(always)]
fn apply_generator<V: Vector, const COMPLEX: bool>(
    axis: Pauli,
    [a, b]: Qubit<V, COMPLEX>,
) -> Qubit<V, COMPLEX> {
    let minus = |z: Amplitude<V, COMPLEX>| Amplitude { re: -z.re, im: -z.im };
    match axis {
        Pauli::I => [minus(a.times_i()), minus(b.times_i())],
        Pauli::X => [minus(b.times_i()), minus(a.times_i())],
        Pauli::Y => [minus(b), a],
        Pauli::Z => [minus(a.times_i()), b.times_i()],
    }
}

#[inline(always)]
fn apply_prefix_gate<V: Vector, const COMPLEX: bool>(
    gate: PrefixGate,
    qubit: Qubit<V, COMPLEX>,
    trig: &[Trig<V>],
    inverse: bool,
) -> Qubit<V, COMPLEX> {
    let PrefixGate::Rotation(axis, slot) = gate else { return [qubit[1], qubit[0]] };
    let (Trig { cos, sin, .. }, generated) = (trig[slot].inverted(inverse), apply_generator(axis, qubit));
    [generated[0].scaled_add(sin, qubit[0].scaled(cos)), generated[1].scaled_add(sin, qubit[1].scaled(cos))]
}

#[inline(always)]
fn swap_in_lanes<V: Vector, const COMPLEX: bool>(
    lane_mask: u32,
    [a, b]: Qubit<V, COMPLEX>,
) -> Qubit<V, COMPLEX> {
    [b.in_lanes(lane_mask, a), a.in_lanes(lane_mask, b)]
}

/// The product of some qubits, with the partial products that its gradient needs.
#[derive(Clone)]
pub struct Table<V, const COMPLEX: bool> {
    qubits: Vec<Qubit<V, COMPLEX>>,
    /// The product of the first `k` qubits is at `2^k..2^(k + 1)`.
    products: Vec<Amplitude<V, COMPLEX>>,
}

impl<V: Vector, const COMPLEX: bool> Table<V, COMPLEX> {
    pub fn new(simd: V::Isa, group: &FactorGroup) -> Self {
        let one = Amplitude::real(simd, 1.0);
        Self { qubits: vec![[one; 2]; group.factors.len()], products: vec![one; 2 << group.factors.len()] }
    }

    /// The product of all the qubits.
    #[inline(always)]
    pub fn entries(&self) -> &[Amplitude<V, COMPLEX>] {
        &self.products[self.products.len() / 2..]
    }

    #[simd]
    pub fn fill(&mut self, simd: V::Isa, group: &FactorGroup, trig: &[Trig<V>]) {
        for (k, factor) in group.factors.iter().enumerate() {
            let mut qubit = [Amplitude::real(simd, 1.0), Amplitude::real(simd, 0.0)];
            for &gate in &factor.gates {
                qubit = apply_prefix_gate(gate, qubit, trig, false);
            }
            self.qubits[k] = qubit;
            let (earlier, later) = self.products.split_at_mut(2 << k);
            for (products, amplitude) in
                later.chunks_exact_mut(1 << k).zip(swap_in_lanes(factor.swapped, qubit))
            {
                for (product, partial) in products.iter_mut().zip(&earlier[1 << k..]) {
                    *product = *partial * amplitude;
                }
            }
        }
    }

    /// Accumulates the gradients of the qubits' angles from the cotangent of the entries, which is overwritten.
    #[simd]
    pub fn pull_back(
        &self,
        simd: V::Isa,
        group: &FactorGroup,
        trig: &[Trig<V>],
        cotangent: &mut [Amplitude<V, COMPLEX>],
        accumulators: &mut [V],
    ) {
        for (k, factor) in group.factors.iter().enumerate().rev() {
            let mut qubit = self.qubits[k];
            let [a, b] = swap_in_lanes(factor.swapped, qubit);
            let mut sums = [Amplitude::real(simd, 0.0); 2];
            let (low, high) = cotangent.split_at_mut(1 << k);
            for ((low, high), partial) in low.iter_mut().zip(high).zip(&self.products[1 << k..]) {
                sums = [low.mul_add(partial.conj(), sums[0]), high.mul_add(partial.conj(), sums[1])];
                *low = low.mul_add(a.conj(), *high * b.conj());
            }
            let mut lambda = swap_in_lanes(factor.swapped, sums);
            for &gate in factor.gates.iter().rev() {
                if let PrefixGate::Rotation(axis, slot) = gate {
                    let generated = apply_generator(axis, qubit);
                    accumulators[slot] += lambda[0].dot(generated[0]) + lambda[1].dot(generated[1]);
                }
                (qubit, lambda) =
                    (apply_prefix_gate(gate, qubit, trig, true), apply_prefix_gate(gate, lambda, trig, true));
            }
        }
    }
}

/// Writes the amplitudes that belong to entries `rows` of the high table.
///
/// # Safety
/// No other thread may be using the state, except to write other rows.
#[simd]
#[allow(unsafe_code, reason = "threads write interleaved parts of one state")]
pub unsafe fn write<V: Vector, const COMPLEX: bool>(
    _: V::Isa,
    prefix: &Prefix,
    [low, high]: &[Table<V, COMPLEX>; 2],
    rows: Range<usize>,
    state: &SharedState<'_, V>,
) {
    for (&(start, index_offset), &outer) in prefix.high.points[rows.clone()].iter().zip(&high.entries()[rows])
    {
        for &(offset, index) in &prefix.low.points {
            // SAFETY: each pair of a high and a low point maps to a distinct element.
            let parts = unsafe { state.part(start ^ offset, Amplitude::<V, COMPLEX>::PARTS) };
            (outer * low.entries()[index ^ index_offset]).write(parts);
        }
    }
}

/// The cotangent of the low table from entries `rows` of the high table, followed by that of those entries.
#[simd]
pub fn contract<V: Vector, const COMPLEX: bool>(
    simd: V::Isa,
    prefix: &Prefix,
    [low, high]: &[Table<V, COMPLEX>; 2],
    rows: Range<usize>,
    lambda: &[V],
    out: &mut Vec<Amplitude<V, COMPLEX>>,
) {
    let zero = Amplitude::real(simd, 0.0);
    out.clear();
    out.resize(low.entries().len() + rows.len(), zero);
    let (low_cotangent, high_cotangent) = out.split_at_mut(low.entries().len());
    for (row, high_cotangent) in rows.zip(high_cotangent) {
        let ((start, index_offset), outer, mut sum) =
            (prefix.high.points[row], high.entries()[row].conj(), zero);
        for &(offset, index) in &prefix.low.points {
            let amplitude = Amplitude::load(lambda, start ^ offset);
            sum = sum + amplitude * low.entries()[index ^ index_offset].conj();
            low_cotangent[index ^ index_offset] =
                amplitude.mul_add(outer, low_cotangent[index ^ index_offset]);
        }
        *high_cotangent = sum;
    }
}
