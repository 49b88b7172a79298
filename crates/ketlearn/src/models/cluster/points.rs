//! The rows to cluster, and iteration over them in tiles.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::Float;
use super::kernels::{MAX_STRIP, Panel, Scores, Source};
use super::normalization::Normalization;
use crate::simd::run_vectorized;
use crate::threads;
use crate::{Error, Result};

/// The target number of scores in a tile, and its maximum number of rows.
const TILE: (usize, usize) = (2048, 128);

/// The minimum number of rows in a task.
const TASK_ROWS: usize = 2048;

/// Rows with their weights and their normalization.
#[derive(Clone, Copy)]
pub struct Points<'a, T> {
    /// Row-major, as [`Normalization::prepare_rows`] returns them.
    pub x: ArrayView2<'a, T>,
    /// The maximum is 1.
    pub weights: Option<&'a [f64]>,
    pub normalization: &'a Normalization,
    pub threads: usize,
}

/// One thread's view of the rows, with the scores of a consecutive range.
pub struct Tile<'a, T> {
    /// The rows that are scored, at most `capacity`.
    pub rows: Range<usize>,
    pub capacity: usize,
    pub scores: Scores<T>,
    pub panel: &'a Panel<T>,
    x: &'a [T],
    features: usize,
    scale: T,
    /// The scaled origin, padded with zeros.
    shift: Vec<T>,
}

impl<T: Float> Tile<'_, T> {
    /// Scores the next tile of `rows`, and removes it from that range. Returns false if the range is empty.
    pub fn advance(&mut self, rows: &mut Range<usize>) -> bool {
        self.rows = rows.start..rows.end.min(rows.start + self.capacity);
        rows.start = self.rows.end;
        let (rest, count) = (&self.x[self.rows.start * self.features..], self.rows.len());
        let required_length = count.next_multiple_of(MAX_STRIP) * self.features + MAX_STRIP;
        let padded = (rest.len() < required_length)
            .then(|| [rest, &vec![T::zero(); required_length - rest.len()]].concat());
        let source = Source { x: padded.as_deref().unwrap_or(rest), scale: self.scale, shift: &self.shift };
        self.panel.score(source, count, &mut self.scores);
        count > 0
    }

    /// The normalized coordinates of any row.
    #[inline(always)]
    pub fn coordinates(&self, row: usize) -> impl Iterator<Item = T> {
        let scale = self.scale;
        self.x[row * self.features..][..self.features]
            .iter()
            .zip(&self.shift)
            .map(move |(&x, &shift)| x * scale - shift)
    }

    #[inline(always)]
    pub fn squared_norm(&self, row: usize) -> f64 {
        self.sum_of_squares(row, &self.shift, |x, _| x)
    }

    /// The squared distance of any row from `center`, without the cancellation error of the scores.
    #[inline(always)]
    pub fn squared_distance(&self, row: usize, center: &[T]) -> f64 {
        self.sum_of_squares(row, center, |x, c| x - c)
    }

    #[inline(always)]
    fn sum_of_squares(&self, row: usize, other: &[T], term: impl Fn(T, T) -> T) -> f64 {
        let x = &self.x[row * self.features..][..self.features];
        sum_of_squares([x, &self.shift, other], |[x, shift, other]| term(x * self.scale - shift, other))
    }
}

/// Sums the squares of `term` at each index of the first slice.
#[inline(always)]
pub fn sum_of_squares<T: Float, const N: usize>(slices: [&[T]; N], term: impl Fn([T; N]) -> T) -> f64 {
    const LANES: usize = 8;
    let (length, square) = (slices[0].len(), |values| term(values) * term(values));
    let parts = slices.map(|slice| slice[..length].as_chunks::<LANES>());
    let mut sum = (0..length % LANES).fold(T::zero(), |sum, k| sum + square(parts.map(|part| part.1[k])));
    if length >= LANES {
        let mut sums = [T::zero(); LANES];
        for chunk in 0..length / LANES {
            let chunks = parts.map(|part| &part.0[chunk]);
            (0..LANES).for_each(|lane| sums[lane] += square(chunks.map(|chunk| chunk[lane])));
        }
        sum += (0..LANES / 2).fold(T::zero(), |sum, lane| sum + (sums[lane] + sums[lane + LANES / 2]));
    }
    sum.into()
}

/// Statistics of the rows' squared norms. Rows with weight 0 affect only `max`.
#[derive(Clone, Copy)]
pub struct NormStatistics {
    pub mean: f64,
    pub max: f64,
    pub weight: f64,
}

impl<T: Float> Points<'_, T> {
    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    pub fn features(&self) -> usize {
        self.x.ncols()
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Normalizes one row.
    pub fn row(&self, row: usize) -> Array1<f64> {
        self.normalization.apply(self.x.row(row))
    }

    /// Normalizes the given rows.
    pub fn select(&self, rows: &[usize]) -> Array2<f64> {
        self.normalization.apply_to_rows(self.x.select(Axis(0), rows).view())
    }

    /// The number of rows in one task of a pass against `panel`. All tasks' partial sums stay smaller than the data.
    pub fn task_rows(panel: &Panel<T>) -> usize {
        TASK_ROWS.max(64 * panel.centers)
    }

    /// Calls `work` with a tile for `panel` and each task's index, rows and slice of `state`.
    pub fn map<S: Send, R: Send>(
        &self,
        panel: &Panel<T>,
        state: &mut [S],
        work: impl Fn(&mut Tile<'_, T>, usize, Range<usize>, &mut [S]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (Normalization { origin, scale, .. }, size) = (self.normalization, Self::task_rows(panel));
        let capacity = (TILE.0 / panel.centers.max(1)).clamp(1, TILE.1).next_multiple_of(MAX_STRIP);
        let tile = || Tile {
            rows: 0..0,
            capacity,
            scores: panel.allocate_scores(capacity),
            panel,
            x: self.x.as_slice().expect("rows are row-major"),
            features: self.features(),
            scale: T::from_f64(*scale),
            shift: origin.iter().map(|o| T::from_f64(o * scale)).chain([T::zero(); MAX_STRIP]).collect(),
        };
        let tasks = state.chunks_mut(size).enumerate();
        threads::map_with::<_, _, _, Error>(self.threads, tasks, tile, |tile, (index, state)| {
            work(tile, index, index * size..index * size + state.len(), state)
        })
    }

    pub fn compute_norm_statistics(&self) -> Result<NormStatistics> {
        let empty_panel = Panel::new(Array2::zeros((0, self.features())).view());
        let parts = self.map(&empty_panel, &mut vec![(); self.len()], |tile, _, rows, _| {
            let mut part = NormStatistics { mean: 0.0, max: 0.0, weight: 0.0 };
            run_vectorized(
                #[inline(always)]
                || {
                    for row in rows {
                        let (squared, weight) = (tile.squared_norm(row), self.weight(row));
                        part.max = if squared > part.max { squared } else { part.max };
                        (part.mean, part.weight) = (part.mean + weight * squared, part.weight + weight);
                    }
                },
            );
            Ok(part)
        })?;
        let weight = parts.iter().map(|part| part.weight).sum();
        Ok(NormStatistics {
            mean: parts.iter().map(|part| part.mean).sum::<f64>() / weight,
            max: parts.iter().fold(0.0, |max, part| part.max.max(max)),
            weight,
        })
    }
}
