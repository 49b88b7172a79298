//! Matrices on a few qubits: fixed ones, which are often sparse, and trainable ones.

use crate::math::simd::Float;
use fearless_simd_macros::simd;
use num_complex::Complex;

use crate::backend::cpu::vector::{Amplitude, Vector};
use crate::plan::step::{Groups, Sparse};

/// The groups that are multiplied together, so that they share the loads of the matrix and hide latency.
const BUNDLE: usize = 4;

/// Applies a fixed matrix. `scratch` grows to hold a few groups.
#[simd]
pub fn apply_sparse<V: Vector, const COMPLEX: bool>(
    simd: V::Isa,
    state: &mut [V],
    (groups, matrix): (&Groups, &Sparse),
    block: u64,
    scratch: &mut Vec<V>,
) {
    let parts = Amplitude::<V, COMPLEX>::PARTS;
    scratch.resize(scratch.len().max(groups.offsets.len() * BUNDLE * parts), V::broadcast(simd, 0.0));
    for (lanes, start) in groups.region.iter_starts(block) {
        let mut points = groups.region.walk.from(start);
        while let Some(first) = points.next() {
            // A short bundle repeats its first group, which then is written more than once.
            let mut bundle = [first; BUNDLE];
            bundle[1..].iter_mut().zip(&mut points).for_each(|(slot, point)| *slot = point);
            for (column, offset) in scratch.chunks_exact_mut(BUNDLE * parts).zip(&groups.offsets) {
                for (k, point) in bundle.iter().enumerate() {
                    Amplitude::<V, COMPLEX>::load(state, point ^ offset).store(column, k);
                }
            }
            let column = |index: usize| &scratch[index * BUNDLE * parts..][..BUNDLE * parts];
            let mut begin = 0;
            for &(row, end) in &matrix.rows {
                let mut sums = [Amplitude::<V, COMPLEX>::real(simd, 0.0); BUNDLE];
                for &(index, entry) in &matrix.entries[begin..end] {
                    let (column, re) = (column(index), V::broadcast(simd, entry.re));
                    for (k, sum) in sums.iter_mut().enumerate() {
                        *sum = Amplitude::load(column, k).scaled_add(re, *sum);
                    }
                    if COMPLEX && !matrix.real {
                        let im = V::broadcast(simd, entry.im);
                        for (k, sum) in sums.iter_mut().enumerate() {
                            *sum = Amplitude::load(column, k).times_i().scaled_add(im, *sum);
                        }
                    }
                }
                if lanes != u32::MAX {
                    for (k, sum) in sums.iter_mut().enumerate() {
                        *sum = sum.in_lanes(lanes, Amplitude::load(column(row), k));
                    }
                }
                for (sum, point) in sums.into_iter().zip(bundle) {
                    sum.store(state, point ^ groups.offsets[row]);
                }
                begin = end;
            }
        }
    }
}

/// Writes `matrix`, row-major, into these `lanes` of `dense`.
pub fn set_lanes<V: Vector>(
    dense: &mut [Amplitude<V>],
    lanes: std::ops::Range<usize>,
    matrix: &crate::Matrix,
) {
    for (entry, &Complex { re, im }) in dense.iter_mut().zip(matrix) {
        entry.re.as_mut_slice()[lanes.clone()].fill(Float::from_f64(re));
        entry.im.as_mut_slice()[lanes.clone()].fill(Float::from_f64(im));
    }
}

/// Applies a dense matrix, or its adjoint.
#[simd]
pub fn apply_dense<V: Vector>(
    simd: V::Isa,
    state: &mut [V],
    (groups, matrix): (&Groups, &[Amplitude<V>]),
    (block, inverse): (u64, bool),
    scratch: &mut Vec<V>,
) {
    let dimension = groups.offsets.len();
    scratch.resize(scratch.len().max(2 * dimension), V::broadcast(simd, 0.0));
    for (lanes, start) in groups.region.iter_starts(block) {
        for point in groups.region.walk.from(start) {
            for (column, offset) in groups.offsets.iter().enumerate() {
                Amplitude::<V>::load(state, point ^ offset).store(scratch, column);
            }
            for (row, offset) in groups.offsets.iter().enumerate() {
                let mut sum = Amplitude::real(simd, 0.0);
                for column in 0..dimension {
                    let entry = if inverse {
                        matrix[column * dimension + row].conj()
                    } else {
                        matrix[row * dimension + column]
                    };
                    sum = entry.mul_add(Amplitude::load(scratch, column), sum);
                }
                sum.in_lanes(lanes, Amplitude::load(scratch, row)).store(state, point ^ offset);
            }
        }
    }
}

/// Adds `weight conj(lambda[a]) psi[b]`, over all groups, to entry `(a, b)` of the complex matrix `sums`.
#[simd]
pub fn accumulate_cross<V: Vector>(
    weight: V,
    [psi, lambda]: [&[V]; 2],
    groups: &Groups,
    block: u64,
    sums: &mut [V],
) {
    for (lanes, start) in groups.region.iter_starts(block) {
        let weight = weight.in_lanes(lanes, V::broadcast(weight.token(), 0.0));
        for point in groups.region.walk.from(start) {
            for (sums, a) in sums.chunks_exact_mut(2 * groups.offsets.len()).zip(&groups.offsets) {
                let left = Amplitude::<V>::load(lambda, point ^ a).conj().scaled(weight);
                for (sum, b) in sums.as_chunks_mut::<2>().0.iter_mut().zip(&groups.offsets) {
                    left.mul_add(Amplitude::load(psi, point ^ b), Amplitude::read(sum)).write(sum);
                }
            }
        }
    }
}
