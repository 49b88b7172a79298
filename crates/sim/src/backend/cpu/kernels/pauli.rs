//! Expectation values of sums of Pauli strings in a pure state, and their cotangent.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::walsh;
use crate::backend::cpu::vector::{Amplitude, Vector};
use crate::plan::measure::Group;
use crate::plan::walsh::TABLE_BITS;

/// Reads `psi[j ^ flips]` for the indices `j` of one run of elements.
struct FlippedView<'a, V: Vector> {
    run: &'a [V],
    element_flips: usize,
    /// If lanes are flipped, the source index of each byte of a vector.
    shuffle: Option<V::ByteVector>,
}

impl<'a, V: Vector> FlippedView<'a, V> {
    #[inline(always)]
    fn new<const COMPLEX: bool>(psi: &'a [V], flips: usize, lane_bits: usize, run: Range<usize>) -> Self {
        let (parts, element_flips) = (Amplitude::<V, COMPLEX>::PARTS, flips >> lane_bits);
        let byte_flips = (flips % (1 << lane_bits)) * size_of::<V::Element>();
        let first = run.start ^ (element_flips & !(run.len() - 1));
        Self {
            run: &psi[first * parts..][..run.len() * parts],
            element_flips: element_flips & (run.len() - 1),
            shuffle: if byte_flips == 0 {
                None
            } else {
                Some(SimdBase::from_fn(psi[0].token(), |j| (j ^ byte_flips) as u8))
            },
        }
    }

    #[inline(always)]
    fn load<const COMPLEX: bool>(&self, element: usize) -> Amplitude<V, COMPLEX> {
        let partner = Amplitude::load(self.run, element ^ self.element_flips);
        match self.shuffle {
            None => partner,
            Some(bytes) => Amplitude { re: partner.re.swizzle_dyn(bytes), im: partner.im.swizzle_dyn(bytes) },
        }
    }
}

/// Adds the contribution of these `elements` to each observable's entry of `values`. `table` holds one run.
#[simd]
pub fn accumulate_expectations<V: Vector, const COMPLEX: bool>(
    simd: V::Isa,
    (groups, lane_bits): (&[Group], usize),
    psi: &[V],
    elements: Range<usize>,
    (table, values): (&mut [V], &mut [V]),
) {
    let (run, parts) = (elements.len().min(1 << TABLE_BITS), Amplitude::<V, COMPLEX>::PARTS);
    let table = &mut table[..run];
    for first in elements.step_by(run) {
        for group in groups.iter().filter(|group| COMPLEX || !group.imaginary) {
            let entries = table.iter_mut().zip(psi[first * parts..].chunks_exact(parts));
            if group.flips == 0 {
                for (entry, amplitude) in entries {
                    let amplitude = Amplitude::<V, COMPLEX>::read(amplitude);
                    *entry = amplitude.dot(amplitude);
                }
            } else {
                let partners = FlippedView::new::<COMPLEX>(psi, group.flips, lane_bits, first..first + run);
                for (j, (entry, amplitude)) in entries.enumerate() {
                    let (partner, amplitude) = (partners.load::<COMPLEX>(j), Amplitude::read(amplitude));
                    *entry = if group.imaginary { partner.cross(amplitude) } else { partner.dot(amplitude) };
                }
            }
            walsh::analyze(&group.walsh, table);
            for term in &group.terms {
                let sum = table[term.sign.inner as usize & (run - 1)].negated_in(term.sign.at(0, first));
                values[term.output] = sum.mul_add(V::broadcast(simd, term.weight), values[term.output]);
            }
        }
    }
}

/// Writes into `lambda`, which starts at element `start`, twice `sum cotangent[k] O_k psi`.
#[simd]
pub fn seed_cotangent<V: Vector, const COMPLEX: bool>(
    simd: V::Isa,
    (groups, lane_bits): (&[Group], usize),
    psi: &[V],
    (lambda, start): (&mut [V], usize),
    (table, cotangent): (&mut [V], &[V]),
) {
    let (zero, parts) = (V::broadcast(simd, 0.0), Amplitude::<V, COMPLEX>::PARTS);
    let run = (lambda.len() / parts).min(1 << TABLE_BITS);
    for (lambda, first) in lambda.chunks_exact_mut(run * parts).zip((start..).step_by(run)) {
        let mut written = false;
        for group in groups.iter().filter(|group| COMPLEX || !group.imaginary) {
            for &leaf in &group.walsh.leaves {
                table[leaf] = zero;
            }
            for term in &group.terms {
                let weight = V::broadcast(simd, 2.0 * term.weight).negated_in(term.sign.at(0, first));
                table[term.sign.inner as usize & (run - 1)] += cotangent[term.output] * weight;
            }
            walsh::synthesize(
                &group.walsh,
                table,
                #[inline(always)]
                |a, b| (a + b, a - b),
            );
            // Strings with only Z factors form the first group, and are the common case.
            if group.flips == 0 {
                let period = group.walsh.period;
                let periods = psi[first * parts..].chunks_exact(period * parts);
                for (lambda, psi) in lambda.chunks_exact_mut(period * parts).zip(periods) {
                    for ((out, amplitude), &factor) in
                        lambda.chunks_exact_mut(parts).zip(psi.chunks_exact(parts)).zip(&*table)
                    {
                        Amplitude::<V, COMPLEX>::read(amplitude).scaled(factor).write(out);
                    }
                }
                written = true;
                continue;
            }
            let partners = FlippedView::new::<COMPLEX>(psi, group.flips, lane_bits, first..first + run);
            for (j, out) in lambda.chunks_exact_mut(parts).enumerate() {
                let partner = partners.load::<COMPLEX>(j);
                let partner = if group.imaginary { partner.times_i() } else { partner };
                let factor = table[j & (group.walsh.period - 1)];
                if written {
                    partner.scaled_add(factor, Amplitude::read(out))
                } else {
                    partner.scaled(factor)
                }
                .write(out);
            }
            written = true;
        }
        if !written {
            lambda.fill(zero);
        }
    }
}
