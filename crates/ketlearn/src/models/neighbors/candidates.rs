//! The candidates that a row is compared with, and the exact distances to them.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::Nearest;
use crate::{Error, Result, threads};

/// The number of candidates whose nearest-neighbor distance is sampled.
const SAMPLE_SIZE: usize = 64;

/// The number of candidates in one cache block of that computation.
const BLOCK_SIZE: usize = 256;

/// The training rows and the candidates, divided by a `unit` for which squares neither overflow nor underflow.
///
/// The unit is a power of two, so that distances which are equal in the data stay equal.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct CandidateSet {
    pub unit: f64,
    /// Row-major.
    pub rows: Array2<f64>,
    /// The class of each row.
    pub codes: Vec<usize>,
    /// If classes are the candidates: the mean of each non-empty class, and the indices of its rows.
    means: Option<(Array2<f64>, Vec<Vec<usize>>)>,
    /// The mean row. Circuits load differences from it, which reduces their radius and so their clock register.
    center: Array1<f64>,
    /// The maximum distance of a row from the center, or 1 if that is 0.
    pub radius: f64,
}

impl CandidateSet {
    /// Requires at least one row, and a code below `class_count` for each.
    pub fn new(features: Array2<f64>, codes: Vec<usize>, class_count: usize, nearest: Nearest) -> Self {
        const EXPONENT_BITS: u64 = 0x7ff << 52;
        let max_abs = features.fold(0.0, |max_abs: f64, x| max_abs.max(x.abs()));
        let unit = if max_abs.is_normal() { f64::from_bits(max_abs.to_bits() & EXPONENT_BITS) } else { 1.0 };
        let rows = features.as_standard_layout().mapv(|x| x / unit);
        let mean = |rows: &Array2<f64>| rows.sum_axis(Axis(0)) / rows.nrows() as f64;
        let means = (nearest == Nearest::Mean).then(|| {
            let mut members = vec![Vec::new(); class_count];
            codes.iter().enumerate().for_each(|(row, &code)| members[code].push(row));
            members.retain(|members| !members.is_empty());
            let mut means = Array2::zeros((members.len(), rows.ncols()));
            for (mut out, members) in means.outer_iter_mut().zip(&members) {
                out.assign(&mean(&rows.select(Axis(0), members)));
            }
            (means, members)
        });
        let mut candidate_set = Self { unit, center: mean(&rows), rows, codes, means, radius: 1.0 };
        let radius =
            iter_rows(candidate_set.rows.view()).map(|row| candidate_set.offset(row)).fold(0.0, f64::max);
        candidate_set.radius = if radius > 0.0 { radius } else { 1.0 };
        candidate_set
    }

    /// The coordinates of each candidate, row-major.
    pub fn candidates(&self) -> ArrayView2<'_, f64> {
        self.means.as_ref().map_or(self.rows.view(), |(means, _)| means.view())
    }

    /// The number of candidates.
    pub fn len(&self) -> usize {
        self.candidates().nrows()
    }

    /// The class of a candidate.
    pub fn code(&self, candidate: usize) -> usize {
        self.codes[self.means.as_ref().map_or(candidate, |(_, members)| members[candidate][0])]
    }

    /// The centered rows whose mean is the given candidate.
    pub fn center_members(&self, candidate: usize) -> Array2<f64> {
        let members =
            self.means.as_ref().map_or(std::slice::from_ref(&candidate), |(_, values)| &values[candidate]);
        self.rows.select(Axis(0), members) - &self.center
    }

    /// The maximum number of rows of any candidate.
    pub fn max_member_count(&self) -> usize {
        self.means.iter().flat_map(|(_, members)| members).map(Vec::len).max().unwrap_or(1)
    }

    /// Estimates the first decile, in preprocessed units, of the distance from a candidate to the nearest distinct one.
    /// A median would leave dense regions unresolved.
    pub fn estimate_short_distance(&self, thread_count: usize) -> Result<f64> {
        let sample = Vec::from_iter(iter_rows(self.candidates()).step_by(self.len().div_ceil(SAMPLE_SIZE)));
        let blocks = threads::map(thread_count, (0..self.len()).step_by(BLOCK_SIZE), |first| {
            let find_nearest_distance = |point: &&[f64]| {
                let distances =
                    (first..self.len().min(first + BLOCK_SIZE)).map(|other| self.distance(point, other));
                distances.filter(|&distance| distance > 0.0).fold(self.radius, f64::min)
            };
            Ok::<_, Error>(Vec::from_iter(sample.iter().map(find_nearest_distance)))
        })?;
        let reduce_blocks = |point: usize| {
            blocks.iter().map(|nearest_distances| nearest_distances[point]).fold(self.radius, f64::min)
        };
        let mut nearest_distances = Vec::from_iter((0..sample.len()).map(reduce_blocks));
        nearest_distances.sort_by(f64::total_cmp);
        Ok(nearest_distances[nearest_distances.len() / 10] * self.unit)
    }

    /// Converts preprocessed rows to the unit of this set, row-major.
    pub fn scale_queries(&self, features: Array2<f64>) -> Result<Array2<f64>> {
        let queries = features.as_standard_layout().mapv(|x| x / self.unit);
        if let Some(row) = iter_rows(queries.view()).position(|query| self.offset(query) > 1e150) {
            let problem = "it is too far from the training rows for its distances to be computed; rescale it";
            return Err(Error::data(format!("row {row}"), problem));
        }
        Ok(queries)
    }

    /// Subtracts the center from a point.
    pub fn center_point<'a>(&'a self, point: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        point.iter().zip(&self.center).map(|(x, center)| x - center)
    }

    /// The distance of a point from the center.
    pub fn offset(&self, point: &[f64]) -> f64 {
        distance(point, self.center.as_slice().expect("a sum is contiguous"))
    }

    /// The distance of a point from a candidate.
    pub fn distance(&self, point: &[f64], candidate: usize) -> f64 {
        let values = self.candidates().to_slice().expect("candidates are row-major");
        distance(point, &values[candidate * point.len()..][..point.len()])
    }
}

/// Iterates over the rows of a row-major matrix with at least one column.
pub(super) fn iter_rows<'a>(matrix: ArrayView2<'a, f64>) -> std::slice::ChunksExact<'a, f64> {
    matrix.to_slice().expect("the matrix is row-major").chunks_exact(matrix.ncols())
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    // Independent accumulators allow vectorization, and their order is fixed.
    const LANES: usize = 8;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
        }
    }
    let remainder_squares = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b));
    sums.into_iter().chain(remainder_squares).sum::<f64>().sqrt()
}
