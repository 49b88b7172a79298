//! Phase passes: any number of diagonal gates, at one complex product for each amplitude.

use fearless_simd_macros::simd;
use num_complex::Complex;

use super::walsh;
use crate::backend::cpu::trig::Trig;
use crate::backend::cpu::vector::{Amplitude, Vector};
use crate::plan::step::Phases;

/// Writes one period of the phases of the run that starts at element `first` of `block`.
#[simd]
pub fn tabulate_phases<V: Vector>(
    simd: V::Isa,
    phases: &Phases,
    trig: &[Trig<V>],
    (block, first): (u64, usize),
    table: &mut [Amplitude<V>],
) {
    for &leaf in &phases.walsh.leaves {
        table[leaf] = Amplitude::real(simd, 1.0);
    }
    for (parity, slot) in &phases.terms {
        let phase =
            Amplitude { re: trig[*slot].cos, im: trig[*slot].sin.negated_in(!parity.at(block, first)) };
        let leaf = &mut table[parity.inner as usize & (phases.run - 1)];
        *leaf = *leaf * phase;
    }
    walsh::synthesize(
        &phases.walsh,
        table,
        #[inline(always)]
        |a, b| {
            let (direct, times_i) = (a.scaled(b.re), a.times_i());
            (times_i.scaled_add(b.im, direct), times_i.scaled_add(-b.im, direct))
        },
    );
}

/// Reduces `sums`, which hold `Im(conj(lambda) psi)` for one run, into each angle's accumulator.
#[simd]
pub fn accumulate_gradients<V: Vector>(
    weight: V,
    phases: &Phases,
    (block, first): (u64, usize),
    sums: &mut [V],
    accumulators: &mut [V],
) {
    walsh::analyze(&phases.walsh, sums);
    for (parity, slot) in &phases.terms {
        let sum = sums[parity.inner as usize & (phases.run - 1)].negated_in(parity.at(block, first));
        accumulators[*slot] = sum.mul_add(weight, accumulators[*slot]);
    }
}

/// An entry of a table of phases: one for each lane, or one for all.
pub trait Phase<V: Vector>: Copy {
    fn broadcast(self, simd: V::Isa) -> Amplitude<V>;
}

impl<V: Vector> Phase<V> for Amplitude<V> {
    #[inline(always)]
    fn broadcast(self, _: V::Isa) -> Self {
        self
    }
}

impl<V: Vector> Phase<V> for Complex<V::Element> {
    #[inline(always)]
    fn broadcast(self, simd: V::Isa) -> Amplitude<V> {
        Amplitude::splat(simd, self)
    }
}

/// Multiplies `state` by the periodic `table`, or by its conjugate.
#[simd]
pub fn apply<V: Vector, P: Phase<V>>(simd: V::Isa, state: &mut [V], table: &[P], inverse: bool) {
    for period in state.as_chunks_mut::<2>().0.chunks_exact_mut(table.len()) {
        for (parts, phase) in period.iter_mut().zip(table) {
            let phase = phase.broadcast(simd);
            (Amplitude::read(parts) * if inverse { phase.conj() } else { phase }).write(parts);
        }
    }
}

/// Multiplies both states by the conjugate of the periodic `table`, and adds `weight Im(conj(lambda) psi)` for
/// each element to `sums`, which have the table's period. Unless `add`, they start from 0.
#[simd]
pub fn apply_backward<V: Vector, P: Phase<V>>(
    weight: V,
    [psi, lambda]: [&mut [V]; 2],
    table: &[P],
    sums: &mut [V],
    mut add: bool,
) {
    let periods = |state| <[V]>::as_chunks_mut::<2>(state).0.chunks_exact_mut(table.len());
    for (psi, lambda) in periods(psi).zip(periods(lambda)) {
        for (((psi, lambda), phase), sum) in psi.iter_mut().zip(lambda).zip(table).zip(&mut *sums) {
            let (a, b, phase) =
                (Amplitude::read(psi), Amplitude::read(lambda), phase.broadcast(weight.token()).conj());
            *sum = if add { b.cross(a).mul_add(weight, *sum) } else { b.cross(a) * weight };
            (a * phase).write(psi);
            (b * phase).write(lambda);
        }
        add = true;
    }
}
