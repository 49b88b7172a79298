//! Rotations of pairs of real numbers.
//!
//! A rotation of the whole block defers its cosine and computes `(x - t y, y + t x)`, with `t` the tangent, which is
//! one multiply-add for each number. The caller tracks the product of the cosines.

use fearless_simd_macros::simd;

use crate::backend::cpu::trig::Trig;
use crate::backend::cpu::vector::Vector;
use crate::plan::gf2::SubspaceIter;
use crate::plan::step::{GivensRotation, Region, Rotations};

/// The maximum number of rotations in a pass, which is limited by sixteen vector registers.
pub const RADIX: usize = 3;

/// The number of groups in one partial sum, which bounds the rounding error on large states.
const RUN: usize = 128;

/// `N` vectors that a pass mixes, in each of `M` states.
struct Group<V, const N: usize, const M: usize> {
    states: [*mut V; M],
    /// Byte offsets, which are in bounds for every state.
    byte_offsets: [usize; N],
}

#[allow(unsafe_code, reason = "with a bounds check on each access, these loops are limited by scalar work")]
impl<V: Vector, const N: usize, const M: usize> Group<V, N, M> {
    /// Calls `update` on the group at `offsets` from each point of `walk`, with sums that it may add to, and returns
    /// their totals.
    #[inline(always)]
    fn for_each<const K: usize>(
        states: [&mut [V]; M],
        (walk, start): (&SubspaceIter, usize),
        offsets: [usize; N],
        mut update: impl FnMut(&mut Self, &mut [V; K]),
    ) -> [V; K] {
        // Each index is an XOR of values below the length, which is a power of two, so it is in bounds.
        let bit_mask = offsets.iter().fold(start | walk.bit_mask(), |bit_mask, bits| bit_mask | bits);
        assert!(states.iter().all(|state| bit_mask < state.len() && state.len().is_power_of_two()));
        const { assert!(size_of::<V>().is_power_of_two()) };
        let zeros = [V::broadcast(states[0][0].token(), 0.0); K];
        let (states, offsets) =
            (states.map(<[V]>::as_mut_ptr), offsets.map(|offset| offset * size_of::<V>()));
        let (mut point, mut totals, run) = (start * size_of::<V>(), zeros, walk.len.min(RUN));
        for first in (1..=walk.len).step_by(run) {
            let mut sums = zeros;
            for count in first..first + run {
                let mut byte_offsets = offsets;
                for byte_offset in &mut byte_offsets {
                    *byte_offset ^= point;
                }
                // Advance before the update: a branch after it makes the compiler sink the sums there and spill their
                // terms.
                point ^= walk.increment_to(count) * size_of::<V>();
                update(&mut Self { states, byte_offsets }, &mut sums);
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += sum;
            }
        }
        totals
    }

    #[inline(always)]
    fn get(&self, state: usize, j: usize) -> V {
        // SAFETY: `for_each` checked the offset, and holds the borrow of the state.
        unsafe { *self.states[state].byte_add(self.byte_offsets[j]) }
    }

    #[inline(always)]
    fn load(&self, state: usize) -> [V; N] {
        let mut vectors = [self.get(state, 0); N];
        for (j, vector) in vectors.iter_mut().enumerate() {
            *vector = self.get(state, j);
        }
        vectors
    }

    #[inline(always)]
    fn store(&mut self, state: usize, vectors: [V; N]) {
        for (vector, byte_offset) in vectors.into_iter().zip(self.byte_offsets) {
            // SAFETY: as in `get`.
            unsafe { *self.states[state].byte_add(byte_offset) = vector };
        }
    }
}

/// Whether entry `j` of a group is the `y` of its pair under the rotation with index `rotation`.
#[inline(always)]
const fn is_y<const TWISTED: bool>(j: usize, rotation: usize) -> bool {
    (if TWISTED { j.count_ones() as usize } else { j >> rotation }) & 1 == 1
}

#[inline(always)]
fn rotate<V: Vector, const K: usize, const N: usize, const TWISTED: bool>(
    mut group: [V; N],
    tangents: &[V; K],
) -> [V; N] {
    for (rotation, &tangent) in tangents.iter().enumerate() {
        let previous_group = group;
        for j in 0..N {
            let partner = previous_group[j ^ 1 << rotation];
            group[j] = (if is_y::<TWISTED>(j, rotation) { partner } else { -partner })
                .mul_add(tangent, previous_group[j]);
        }
    }
    group
}

/// The offsets of a group, and each rotation's tangent with the sign that it has in this block.
#[inline(always)]
fn prepare_group<V: Vector, const K: usize, const N: usize>(
    rotations: &[GivensRotation],
    trig: &[Trig<V>],
    block: u64,
    inverse: bool,
) -> ([usize; N], [V; K]) {
    let (mut offsets, mut tangents) = ([0; N], [trig[0].tan; K]);
    for (k, rotation) in rotations[..K].iter().enumerate() {
        for j in 0..1 << k {
            offsets[j + (1 << k)] = offsets[j] ^ rotation.direction;
        }
        tangents[k] = trig[rotation.slot]
            .tan
            .negated_in(rotation.role.at(block, 0) ^ u32::from(inverse).wrapping_neg());
    }
    (offsets, tangents)
}

/// Applies the rotations, or their inverses, without their cosines.
#[simd]
pub fn apply<V: Vector>(
    _: V::Isa,
    state: &mut [V],
    step: &Rotations,
    trig: &[Trig<V>],
    block: u64,
    inverse: bool,
) {
    macro_rules! run {
        ($k:literal, $twisted:literal) => {{
            let (offsets, tangents) =
                prepare_group::<V, $k, { 1 << $k }>(&step.rotations, trig, block, inverse);
            Group::for_each::<0>(
                [state],
                (&step.walk, 0),
                offsets,
                #[inline(always)]
                |group, _| group.store(0, rotate::<V, $k, { 1 << $k }, $twisted>(group.load(0), &tangents)),
            );
        }};
    }
    match (step.rotations.len(), step.twisted) {
        (1, _) => run!(1, false),
        (2, false) => run!(2, false),
        (2, true) => run!(2, true),
        (3, false) => run!(3, false),
        (3, true) => run!(3, true),
        _ => unreachable!("a pass has at most RADIX rotations"),
    }
}

/// Undoes the rotations without their cosines, and accumulates their gradients times `weight`.
#[simd]
pub fn apply_backward<V: Vector>(
    weight: V,
    states: [&mut [V]; 2],
    step: &Rotations,
    trig: &[Trig<V>],
    block: u64,
    accumulators: &mut [V],
) {
    match (step.rotations.len(), step.twisted) {
        (1, _) => apply_group_backward::<V, 1, 2, false>(weight, states, step, trig, block, accumulators),
        (2, false) => apply_group_backward::<V, 2, 4, false>(weight, states, step, trig, block, accumulators),
        (2, true) => apply_group_backward::<V, 2, 4, true>(weight, states, step, trig, block, accumulators),
        (3, false) => apply_group_backward::<V, 3, 8, false>(weight, states, step, trig, block, accumulators),
        (3, true) => apply_group_backward::<V, 3, 8, true>(weight, states, step, trig, block, accumulators),
        _ => unreachable!("a pass has at most RADIX rotations"),
    }
}

#[inline(always)]
fn apply_group_backward<V: Vector, const K: usize, const N: usize, const TWISTED: bool>(
    weight: V,
    states: [&mut [V]; 2],
    step: &Rotations,
    trig: &[Trig<V>],
    block: u64,
    accumulators: &mut [V],
) {
    let (offsets, tangents) = prepare_group::<V, K, N>(&step.rotations, trig, block, true);
    let sums = Group::for_each::<K>(
        states,
        (&step.walk, 0),
        offsets,
        #[inline(always)]
        |group, terms| {
            let psi = group.load(0);
            for j in 0..N {
                let lambda = group.get(1, j);
                for (rotation, term) in terms.iter_mut().enumerate() {
                    let lambda = if is_y::<TWISTED>(j, rotation) { lambda } else { -lambda };
                    *term = lambda.mul_add(psi[j ^ 1 << rotation], *term);
                }
            }
            group.store(0, rotate::<V, K, N, TWISTED>(psi, &tangents));
            group.store(1, rotate::<V, K, N, TWISTED>(group.load(1), &tangents));
        },
    );
    for (rotation, sum) in step.rotations.iter().zip(sums) {
        accumulators[rotation.slot] =
            sum.negated_in(rotation.role.at(block, 0)).mul_add(weight, accumulators[rotation.slot]);
    }
}

/// Applies a rotation, with its cosine, within a region of each state.
///
/// With two states, `psi` and `lambda`, it returns the increment of the angle's accumulator. With one, it returns 0.
#[simd]
pub fn apply_conditional<V: Vector, const M: usize>(
    simd: V::Isa,
    states: &mut [&mut [V]; M],
    (rotation, region): (&GivensRotation, &Region),
    trig: Trig<V>,
    block: u64,
) -> V {
    let zero = V::broadcast(simd, 0.0);
    let mut gradient = zero;
    for (lanes, start) in region.iter_starts(block) {
        let (cos, sin) = (trig.cos.in_lanes(lanes, V::broadcast(simd, 1.0)), trig.sin.in_lanes(lanes, zero));
        let [plus, minus] = Group::for_each(
            states.each_mut().map(|state| &mut **state),
            (&region.walk, start),
            [0, rotation.direction],
            #[inline(always)]
            |group, [plus, minus]| {
                if M == 2 {
                    let (psi, lambda) = (group.load(0), group.load(M - 1));
                    (*plus, *minus) = (lambda[1].mul_add(psi[0], *plus), lambda[0].mul_add(psi[1], *minus));
                }
                for state in 0..M {
                    let [x, y] = group.load(state);
                    group.store(state, [x.mul_sub(cos, y * sin), x.mul_add(sin, y * cos)]);
                }
            },
        );
        gradient += (plus - minus).in_lanes(lanes, zero);
    }
    gradient
}
