//! Selection of the candidates that can be among a row's nearest neighbors, by a blocked matrix product.
//!
//! The product is in float32 and only excludes candidates, with a margin for its rounding. The remaining candidates
//! get exact distances, so the result depends neither on the block sizes nor on the other rows.

use std::collections::BinaryHeap;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use ndarray::ArrayView2;
use rand::seq::SliceRandom;

use super::candidates::{CandidateSet, iter_rows};
use crate::{Result, interrupt, random};

/// The numbers of queries and candidates in one block product, whose result fits in the L2 cache.
pub(super) const QUERIES_PER_BLOCK: usize = 128;
const CANDIDATES_PER_BLOCK: usize = 512;

/// The number of products that are compared with the threshold at once.
const LANES: usize = 32;

/// A query this many radii from the center overflows float32, and gets exact distances to all candidates.
const MAX_OFFSET: f64 = 1e15;

/// A candidate's index and its distance.
pub(super) type Entry = (usize, f64);

/// The candidates `c` as rows `(-2 c, |c|²)`, whose product with `(q, 1)` is `|q - c|² - |q|²`. Coordinates are
/// centered, and divided by the radius.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct CandidateFilter {
    rows: Vec<f32>,
    /// The candidate in each row. They are shuffled, since in sorted data each would improve on the previous ones.
    order: Vec<usize>,
    /// The factor of both squared norms that makes the product a lower bound despite rounding.
    rounding_factor: f64,
}

/// The candidates of one query so far.
struct Shortlist {
    entries: Vec<Entry>,
    /// The bits of the `k` smallest distances, which have the same order as the distances.
    nearest_heap: BinaryHeap<u64>,
    /// Candidates beyond this distance are excluded.
    max_distance: f64,
    /// Candidates whose product exceeds this are excluded.
    threshold: f32,
}

impl CandidateFilter {
    pub fn new(candidate_set: &CandidateSet) -> Self {
        let (candidates, mut order) = (candidate_set.candidates(), Vec::from_iter(0..candidate_set.len()));
        order.shuffle(&mut random::stream(0, "sieve", 0, 0));
        let rounding_factor = 1.0 - 1.5 * (candidates.ncols() + 8) as f64 * f64::from(f32::EPSILON);
        let mut rows = Vec::with_capacity(order.len() * (candidates.ncols() + 1));
        for point in order.iter().filter_map(|&candidate| iter_rows(candidates).nth(candidate)) {
            rows.extend(candidate_set.center_point(point).map(|x| (-2.0 * x / candidate_set.radius) as f32));
            rows.push(
                (rounding_factor * (candidate_set.offset(point) / candidate_set.radius).powi(2)) as f32,
            );
        }
        Self { rows, order, rounding_factor }
    }

    /// For each query, lists by index the candidates that are at most its margin farther than its `k`-th nearest.
    pub fn find_shortlists(
        &self,
        candidate_set: &CandidateSet,
        queries: ArrayView2<'_, f64>,
        k: usize,
        margins: &[f64],
    ) -> Result<Vec<Vec<Entry>>> {
        let (count, width) = (queries.nrows(), queries.ncols() + 1);
        let offsets = Vec::from_iter(
            iter_rows(queries).map(|query| candidate_set.offset(query) / candidate_set.radius),
        );
        let mut right = Vec::with_capacity(count * width);
        for (query, &offset) in iter_rows(queries).zip(&offsets) {
            let entry = |x: f64| if offset < MAX_OFFSET { (x / candidate_set.radius) as f32 } else { 0.0 };
            right.extend(candidate_set.center_point(query).map(entry).chain([1.0]));
        }
        let right = MatRef::from_column_major_slice(&right, width, count);
        let list = |_| Shortlist {
            entries: Vec::new(),
            nearest_heap: BinaryHeap::new(),
            max_distance: f64::INFINITY,
            threshold: f32::INFINITY,
        };
        let mut lists = Vec::from_iter((0..count).map(list));

        let mut block = Mat::<f32>::zeros(CANDIDATES_PER_BLOCK.min(self.order.len()), count);
        for (rows, order) in
            self.rows.chunks(CANDIDATES_PER_BLOCK * width).zip(self.order.chunks(CANDIDATES_PER_BLOCK))
        {
            interrupt::check()?;
            let left = MatRef::from_row_major_slice(rows, order.len(), width);
            matmul(block.as_mut().subrows_mut(0, order.len()), Accum::Replace, left, right, 1.0, Par::Seq);
            for (row, (list, query)) in lists.iter_mut().zip(iter_rows(queries)).enumerate() {
                for (products, order) in
                    block.col_as_slice(row)[..order.len()].chunks(LANES).zip(order.chunks(LANES))
                {
                    if !any_at_most(products, list.threshold) {
                        continue;
                    }
                    for (&product, &candidate) in products.iter().zip(order) {
                        if product <= list.threshold
                            && list.insert(
                                (candidate, candidate_set.distance(query, candidate)),
                                k,
                                margins[row],
                            )
                        {
                            list.threshold = self
                                .compute_threshold(list.max_distance / candidate_set.radius, offsets[row]);
                        }
                    }
                }
            }
        }
        let finish = |Shortlist { mut entries, max_distance, .. }| {
            entries.retain(|&(_, distance)| distance <= max_distance);
            entries.sort_unstable_by_key(|&(candidate, _)| candidate);
            entries
        };
        Ok(lists.into_iter().map(finish).collect())
    }

    /// Computes an upper bound on the product of any candidate within `max_distance` of a query at this `offset`.
    fn compute_threshold(&self, max_distance: f64, offset: f64) -> f32 {
        // The constant covers terms that underflow.
        let threshold = max_distance * max_distance - self.rounding_factor * offset * offset + 1e-30;
        if offset < MAX_OFFSET { (threshold as f32).next_up() } else { f32::INFINITY }
    }
}

/// There is no early exit, and a full chunk has a constant length, so the comparisons are vectorized.
#[inline]
fn any_at_most(products: &[f32], threshold: f32) -> bool {
    let Ok(products) = <&[f32; LANES]>::try_from(products) else { return true };
    let mut any = false;
    for &product in products {
        any |= product <= threshold;
    }
    any
}

impl Shortlist {
    /// Adds a candidate, and returns whether `max_distance` decreased.
    fn insert(&mut self, entry @ (_, distance): Entry, k: usize, margin: f64) -> bool {
        if distance > self.max_distance {
            return false;
        }
        self.entries.push(entry);
        if self.nearest_heap.len() < k {
            self.nearest_heap.push(distance.to_bits());
        } else if let Some(mut worst) =
            self.nearest_heap.peek_mut().filter(|worst| distance.to_bits() < **worst)
        {
            *worst = distance.to_bits();
        } else {
            return false;
        }
        let Some(&worst) = self.nearest_heap.peek().filter(|_| self.nearest_heap.len() == k) else {
            return false;
        };
        self.max_distance = f64::from_bits(worst) + margin;
        true
    }
}
