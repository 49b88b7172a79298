//! Linear algebra over GF(2), with a vector in each `u64`.

use smallvec::SmallVec;

/// A list of vectors with inline capacity. A plan has several for each gate, and most are short.
pub type VectorList = SmallVec<u64, 8>;

/// Whether an odd number of bits is set.
#[inline(always)]
pub fn has_odd_parity(bits: u64) -> bool {
    bits.count_ones() & 1 == 1
}

/// The XOR of the vectors of `basis` that the bits of `choice` select.
pub fn combine(basis: &[u64], choice: u64) -> u64 {
    basis
        .iter()
        .enumerate()
        .fold(0, |sum, (bit, vector)| if choice >> bit & 1 == 1 { sum ^ vector } else { sum })
}

/// [`combine`] for every choice, in order.
pub fn combinations(basis: &[u64]) -> Vec<u64> {
    let mut combinations = vec![0];
    for vector in basis {
        combinations.extend_from_within(..);
        let half = combinations.len() / 2;
        combinations[half..].iter_mut().for_each(|sum| *sum ^= vector);
    }
    combinations
}

/// The parity of `mask` on each vector of `basis`, as the bits of one number.
pub fn coordinates(mask: u64, basis: &[u64]) -> u64 {
    basis.iter().enumerate().map(|(bit, vector)| u64::from(has_odd_parity(mask & vector)) << bit).sum()
}

/// The first `count` unit vectors.
pub fn unit_vectors(count: usize) -> Vec<u64> {
    (0..count).map(|bit| 1 << bit).collect()
}

/// Restricts `basis` to the subspace on which `mask` has even parity, and returns the removed pivot.
///
/// The pivot is the last eligible vector, so that the earlier vectors change as little as possible.
pub fn restrict(basis: &mut Vec<u64>, mask: u64) -> Option<u64> {
    let pivot = basis.remove(basis.iter().rposition(|vector| has_odd_parity(vector & mask))?);
    basis.iter_mut().filter(|vector| has_odd_parity(**vector & mask)).for_each(|vector| *vector ^= pivot);
    Some(pivot)
}

/// An affine function of a basis index: the parity of its bits under `mask`, inverted if `flip`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Parity {
    /// The bits that contribute.
    pub mask: u64,
    /// The value at index 0.
    pub flip: bool,
}

impl Parity {
    /// This function, inverted if `invert`.
    pub fn inverted(self, invert: bool) -> Self {
        Self { flip: self.flip ^ invert, ..self }
    }
}

impl std::ops::BitXor for Parity {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self { mask: self.mask ^ other.mask, flip: self.flip ^ other.flip }
    }
}

/// A subspace. Its basis is in ascending order, and a vector's highest bit is set in no other vector.
#[derive(Debug, Clone, Default)]
pub struct Span(VectorList);

impl Span {
    /// The basis.
    pub fn basis(&self) -> &[u64] {
        &self.0
    }

    /// The dimension.
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Adds a vector, and returns whether the subspace grew.
    pub fn insert(&mut self, vector: u64) -> bool {
        let reduced = self.0.iter().fold(vector, |reduced, basis_vector| reduced.min(reduced ^ basis_vector));
        if reduced != 0 {
            self.0
                .iter_mut()
                .for_each(|basis_vector| *basis_vector = (*basis_vector).min(*basis_vector ^ reduced));
            self.0.insert(self.0.partition_point(|&basis_vector| basis_vector < reduced), reduced);
        }
        reduced != 0
    }

    /// Whether `mask` has even parity on the whole subspace.
    pub fn is_orthogonal_to(&self, mask: u64) -> bool {
        self.0.iter().all(|vector| !has_odd_parity(vector & mask))
    }

    /// Returns the coefficients for which [`combine`] gives `vector`, which must lie in the subspace.
    pub fn express(&self, vector: u64) -> u64 {
        self.0.iter().enumerate().map(|(bit, basis_vector)| (vector >> basis_vector.ilog2() & 1) << bit).sum()
    }
}

impl Extend<u64> for Span {
    fn extend<I: IntoIterator<Item = u64>>(&mut self, vectors: I) {
        for vector in vectors {
            self.insert(vector);
        }
    }
}

impl FromIterator<u64> for Span {
    fn from_iter<I: IntoIterator<Item = u64>>(vectors: I) -> Self {
        let mut span = Self::default();
        span.extend(vectors);
        span
    }
}

/// An enumeration of a subspace that costs one XOR per point.
#[derive(Debug, Clone)]
pub struct SubspaceIter {
    /// The XOR increment to point `k >= 1` is `increments[k.trailing_zeros()]`. The last entry is padding.
    increments: Vec<usize>,
    /// The bitwise OR of all increments.
    bit_mask: usize,
    /// The number of points.
    pub len: usize,
}

impl SubspaceIter {
    /// Visits the [`combinations`] of `basis` in order.
    pub fn new(basis: &[u64]) -> Self {
        let (mut increments, mut sum) = (vec![0; basis.len() + 1], 0);
        for (step, vector) in increments.iter_mut().zip(basis) {
            sum ^= *vector as usize;
            *step = sum;
        }
        let bit_mask = basis.iter().fold(0, |bit_mask, &vector| bit_mask | vector as usize);
        Self { increments, bit_mask, len: 1 << basis.len() }
    }

    /// Enumerates the span of `basis` in nearly ascending order, for cache locality.
    pub fn ascending(basis: &[u64]) -> Self {
        let mut span = Span(VectorList::with_capacity(basis.len()));
        span.extend(basis.iter().copied());
        Self::new(span.basis())
    }

    /// The basis whose [`combinations`] it visits.
    pub fn basis(&self) -> Vec<u64> {
        let previous_increments = [0].iter().chain(&self.increments);
        self.increments[..self.increments.len() - 1]
            .iter()
            .zip(previous_increments)
            .map(|(sum, previous_increments)| (sum ^ previous_increments) as u64)
            .collect()
    }

    /// The bits that are set in any point.
    #[inline(always)]
    pub fn bit_mask(&self) -> usize {
        self.bit_mask
    }

    /// The XOR increment from point `count - 1` to point `count`.
    #[inline(always)]
    pub fn increment_to(&self, count: usize) -> usize {
        self.increments[count.trailing_zeros() as usize]
    }

    /// The points, each XORed with `start`.
    #[inline(always)]
    pub fn from(&self, start: usize) -> impl Iterator<Item = usize> {
        (1..self.len + 1)
            .scan(start, |point, count| Some(std::mem::replace(point, *point ^ self.increment_to(count))))
    }
}
