//! State buffers: SIMD-aligned, pooled between calls, and shared between threads.
#![allow(
    unsafe_code,
    reason = "scalars are reinterpreted as vectors, and threads access interleaved parts of a state"
)]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use ndarray::{Array1, Array2, s};
use num_complex::Complex;

use super::vector::{Real, Vector};
use crate::support::memory_limit::zeroed;

/// The maximum count and total bytes of free buffers in a thread's pool. Fresh memory costs a page fault for every 4
/// KiB, which is comparable to simulating a small circuit in it.
const POOL_LIMITS: (usize, usize) = (16, 64 << 20);

const CACHE_LINE: usize = 64;

/// The byte offset between a state and its cotangent, modulo the page size. Without it, corresponding elements would
/// compete for the same cache sets.
pub const STAGGER: usize = 37 * CACHE_LINE;

/// Returns the `state.len()` vectors of `storage`, which is a page longer, that start at offset [`STAGGER`] from
/// `state` modulo the page size.
pub fn align_staggered<'a, V>(storage: &'a mut [V], state: &[V]) -> &'a mut [V] {
    let offset = (state.as_ptr().addr() + STAGGER).wrapping_sub(storage.as_ptr().addr()) % PAGE;
    &mut storage[offset / size_of::<V>()..][..state.len()]
}

/// The period, in bytes, of the L1 cache's set mapping.
pub const PAGE: usize = 4096;

/// A slice of vectors with arbitrary finite contents, which starts on a cache line.
pub struct Buffer<V: Vector> {
    data: Vec<Complex<V::Element>>,
    /// The index in `data` of the first cache line boundary.
    offset: usize,
    len: usize,
    _isa_token: V::Isa,
}

impl<V: Vector> Buffer<V> {
    pub fn new(simd: V::Isa, len: usize) -> Self {
        let size = size_of::<Complex<V::Element>>();
        let required_length = if len == 0 { 0 } else { (len * size_of::<V>() + CACHE_LINE) / size };
        let reused = V::Element::buffer_pool().with_borrow_mut(|pool| {
            pool.iter()
                .rposition(|buffer| (required_length..2 * required_length).contains(&buffer.len()))
                .map(|index| pool.remove(index))
        });
        let data = reused.unwrap_or_else(|| zeroed(required_length));
        let offset = if len == 0 { 0 } else { data.as_ptr().align_offset(CACHE_LINE) };
        assert!(
            offset <= CACHE_LINE / size
                && size_of::<V>() == V::LEN * size / 2
                && align_of::<V>() <= CACHE_LINE
        );
        Self { data, offset, len, _isa_token: simd }
    }

    pub fn copy_of(simd: V::Isa, vectors: &[V]) -> Self {
        let mut copy = Self::new(simd, vectors.len());
        copy.copy_from_slice(vectors);
        copy
    }

    /// Converts the buffer to one row of complex numbers, without copying.
    pub fn into_row(mut self) -> Array2<Complex<V::Element>> {
        let data = Array1::from_vec(std::mem::take(&mut self.data));
        data.slice_move(s![self.offset..self.offset + self.len * V::LEN / 2]).insert_axis(ndarray::Axis(0))
    }
}

impl<V: Vector> Deref for Buffer<V> {
    type Target = [V];

    fn deref(&self) -> &[V] {
        if self.len == 0 {
            return &[];
        }
        // SAFETY: `new` checked the size and the alignment. A vector consists of its lanes and a zero-sized token, and
        // the buffer holds such a token.
        unsafe { std::slice::from_raw_parts(self.data.as_ptr().add(self.offset).cast(), self.len) }
    }
}

impl<V: Vector> DerefMut for Buffer<V> {
    fn deref_mut(&mut self) -> &mut [V] {
        if self.len == 0 {
            return &mut [];
        }
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.data.as_mut_ptr().add(self.offset).cast(), self.len) }
    }
}

impl<V: Vector> Drop for Buffer<V> {
    fn drop(&mut self) {
        let data = std::mem::take(&mut self.data);
        if (1..=POOL_LIMITS.1).contains(&size_of_val(&data[..])) {
            // This fails only during thread teardown, when the buffer should be freed anyway.
            let _ = V::Element::buffer_pool().try_with(|pool| {
                let mut pool = pool.borrow_mut();
                pool.push(data);
                while pool.len() > POOL_LIMITS.0
                    || pool.iter().map(|b| size_of_val(&b[..])).sum::<usize>() > POOL_LIMITS.1
                {
                    pool.remove(0);
                }
            });
        }
    }
}

/// A state that several threads work on, each on its own elements, which are not contiguous.
pub struct SharedState<'a, V> {
    start: *mut V,
    len: usize,
    _borrow: PhantomData<&'a mut [V]>,
}

// SAFETY: every access is through `part`, whose callers guarantee disjoint elements.
unsafe impl<V: Send> Sync for SharedState<'_, V> {}

impl<'a, V> SharedState<'a, V> {
    pub fn new(state: &'a mut [V]) -> Self {
        Self { start: state.as_mut_ptr(), len: state.len(), _borrow: PhantomData }
    }

    /// Prefetches an element of `part_count` vectors.
    #[inline(always)]
    pub fn prefetch(&self, element: usize, part_count: usize) {
        for line in (0..part_count * size_of::<V>()).step_by(CACHE_LINE) {
            crate::support::memory_limit::prefetch(
                self.start.wrapping_add(element * part_count).wrapping_byte_add(line),
            );
        }
    }

    /// The `part_count` vectors of one element.
    ///
    /// # Safety
    /// Nothing else may use that element while the result lives.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "that is the purpose of the type")]
    pub unsafe fn part(&self, element: usize, part_count: usize) -> &mut [V] {
        assert!(element < self.len / part_count);
        // SAFETY: the range was just checked, and the caller guarantees exclusive access.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(element * part_count), part_count) }
    }
}
