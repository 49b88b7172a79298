//! Copying a block out of a state and back.
#![allow(unsafe_code, reason = "threads work on interleaved blocks of one state")]
#![allow(
    clippy::needless_range_loop,
    reason = "index loops over constant ranges are unrolled into registers"
)]

use fearless_simd_macros::simd;

use crate::backend::cpu::buffer::SharedState;
use crate::backend::cpu::vector::Vector;
use crate::plan::cache_blocking::Blocks;

/// The prefetch distance in elements. The hardware prefetcher cannot predict a block's access pattern.
const PREFETCH_DISTANCE: usize = 32;

/// Transposes `N` vectors of `N` lanes. With `N = 1` it is the identity.
#[inline(always)]
fn transpose_vectors<V: Vector, const N: usize>(mut vectors: [V; N]) -> [V; N] {
    for _ in 0..N.ilog2() {
        let previous_vectors = vectors;
        for j in 0..N / 2 {
            (vectors[2 * j], vectors[2 * j + 1]) =
                previous_vectors[j].interleave(previous_vectors[j + N / 2]);
        }
    }
    vectors
}

/// Evaluates `$body` with `$n` as a constant: the size of the groups of `$blocks`, which is 1 or `V::LEN`.
macro_rules! with_group_size {
    ($blocks:expr, $n:ident, $body:expr) => {
        with_group_size!($blocks, $n, $body, 2 4 8 16)
    };
    ($blocks:expr, $n:ident, $body:expr, $($lanes:literal)*) => {
        $(if const { V::LEN == $lanes } && $blocks.group.len() > 1 {
            const $n: usize = $lanes;
            $body
        } else)* {
            const $n: usize = 1;
            $body
        }
    };
}

/// Copies into `block` the block of `state` that starts at element `start`.
///
/// # Safety
/// No other thread may be using that block.
#[simd]
pub unsafe fn gather<V: Vector, const PARTS: usize>(
    simd: V::Isa,
    state: &SharedState<'_, V>,
    (blocks, start): (&Blocks, usize),
    block: &mut [V],
) {
    with_group_size!(blocks, N, {
        let offsets: [usize; N] = std::array::from_fn(|j| blocks.group[j]);
        let mut ahead = blocks.inner.from(start);
        ahead.nth(PREFETCH_DISTANCE / N);
        let groups = block.as_chunks_mut::<PARTS>().0.as_chunks_mut::<N>().0;
        for (group, point) in groups.iter_mut().zip(blocks.inner.from(start)) {
            let prefetch_point = ahead.next().unwrap_or(point);
            let mut parts = [[V::broadcast(simd, 0.0); N]; PARTS];
            for j in 0..N {
                state.prefetch(prefetch_point ^ offsets[j], PARTS);
                // SAFETY: the element lies in the block.
                let element = unsafe { state.part(point ^ offsets[j], PARTS) };
                for part in 0..PARTS {
                    parts[part][j] = element[part];
                }
            }
            for part in 0..PARTS {
                let vectors = transpose_vectors(parts[part]);
                for j in 0..N {
                    group[j][part] = vectors[j];
                }
            }
        }
    });
}

/// Writes `block`, times `scale`, back to the positions that [`gather`] read.
///
/// # Safety
/// No other thread may be using that block.
#[simd]
pub unsafe fn scatter<V: Vector, const PARTS: usize>(
    scale: V,
    state: &SharedState<'_, V>,
    (blocks, start): (&Blocks, usize),
    block: &[V],
) {
    with_group_size!(blocks, N, {
        let offsets: [usize; N] = std::array::from_fn(|j| blocks.group[j]);
        let groups = block.as_chunks::<PARTS>().0.as_chunks::<N>().0;
        for (group, point) in groups.iter().zip(blocks.inner.from(start)) {
            let mut parts = [[scale; N]; PARTS];
            for part in 0..PARTS {
                for j in 0..N {
                    parts[part][j] *= group[j][part];
                }
                parts[part] = transpose_vectors(parts[part]);
            }
            for j in 0..N {
                // SAFETY: the element lies in the block.
                let element = unsafe { state.part(point ^ offsets[j], PARTS) };
                for part in 0..PARTS {
                    element[part] = parts[part][j];
                }
            }
        }
    });
}

/// Multiplies every vector by `factor`.
#[simd]
pub fn rescale<V: Vector>(factor: V, state: &mut [V]) {
    for vector in state {
        *vector *= factor;
    }
}

/// Reorders a complex state whose lanes hold qubits, so that each real part is followed by its imaginary part.
#[simd]
pub fn interleave<V: Vector>(_: V::Isa, state: &mut [V]) {
    for [re, im] in state.as_chunks_mut::<2>().0 {
        (*re, *im) = re.interleave(*im);
    }
}
