//! The SIMD loops of a Lloyd step, over a tile of rows that stays in cache.
//!
//! Each lane holds a row, so that any number of centers fills the lanes and the minimum needs no shuffle. A strip of
//! two vectors of rows is transposed as it is read, so the full matrix is never rearranged.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use ndarray::ArrayView2;

use super::Float;
use crate::memory_limit::prefetch;

/// The number of rows in a strip of the widest vectors. Tile sizes are multiples of it, and reads overrun by it.
pub const MAX_STRIP: usize = 32;

type Native<S, T> = <T as fearless_simd::SimdFloatElement>::Native<S>;

/// Contiguous rows, and their normalization `x -> x * scale - shift`. `shift` ends in [`MAX_STRIP`] zeros.
#[derive(Clone, Copy)]
pub struct Source<'a, T> {
    pub x: &'a [T],
    pub scale: T,
    pub shift: &'a [T],
}

/// Centers, packed for scoring. A row's score for center `c` is `|c|² - 2 x·c`, its squared distance minus `|x|²`.
pub struct Panel<T> {
    level: Level,
    lanes: usize,
    features: usize,
    pub centers: usize,
    /// `-2 c`, as `[group][feature][center]`, for the [`list_groups`] of the centers.
    factors: Vec<T>,
    /// `|c|²`, padded with infinities to the end of the last group.
    squares: Vec<T>,
}

/// Lists the first center and the size of each group whose scores are accumulated together, in 12 or 8 registers.
fn list_groups(padded: usize) -> impl Iterator<Item = (usize, usize)> {
    let wide_group_end = padded - 4 * (padded / 2 % 3 * 2 % 3);
    (0..wide_group_end)
        .step_by(6)
        .map(|first| (first, 6))
        .chain((wide_group_end..padded).step_by(4).map(|first| (first, 4)))
}

/// The result of scoring a tile. All fields but `all` and `columns` have one entry for each row.
pub struct Scores<T> {
    /// `[strip][center][row]`.
    all: Vec<T>,
    pub min_score: Vec<T>,
    /// The second smallest score, which may equal the smallest.
    pub second_score: Vec<T>,
    /// The first center with the smallest score.
    pub nearest: Vec<T>,
    /// One strip's coordinates, as `[feature][row]`.
    columns: Vec<T>,
}

impl<T: Float> Panel<T> {
    pub fn new(centers: ArrayView2<'_, f64>) -> Self {
        fn lanes<S: Simd, T: Float>(_: S) -> usize {
            Native::<S, T>::LEN
        }
        let (level, (count, feature_count)) = (Level::new(), centers.dim());
        let padded = count.max(4).next_multiple_of(2);
        let (mut factors, mut squares) =
            (Vec::with_capacity(padded * feature_count), vec![T::infinity(); padded]);
        squares
            .iter_mut()
            .zip(centers.outer_iter())
            .for_each(|(square, center)| *square = T::from_f64(center.dot(&center)));
        for (first, size) in list_groups(padded) {
            for feature in 0..feature_count {
                factors.extend(
                    (first..first + size)
                        .map(|k| T::from_f64(centers.get([k, feature]).map_or(0.0, |c| -2.0 * c))),
                );
            }
        }
        Self {
            level,
            lanes: dispatch!(level, simd => lanes::<_, T>(simd)),
            features: feature_count,
            centers: count,
            factors,
            squares,
        }
    }

    /// Allocates the scores of `row_count` rows, a multiple of [`MAX_STRIP`].
    pub fn allocate_scores(&self, row_count: usize) -> Scores<T> {
        let [min_score, second_score, nearest] = [(); 3].map(|()| vec![T::zero(); row_count]);
        let columns = vec![T::zero(); self.features.next_multiple_of(self.lanes) * 2 * self.lanes];
        Scores {
            all: vec![T::zero(); row_count * self.squares.len()],
            min_score,
            second_score,
            nearest,
            columns,
        }
    }

    /// Iterates over one row's score for each center.
    #[inline]
    pub fn iter_row_scores<'a>(
        &self,
        scores: &'a Scores<T>,
        row: usize,
    ) -> impl Iterator<Item = T> + use<'a, T> {
        let (strip, offset) = (2 * self.lanes, row & (2 * self.lanes - 1));
        let row_scores = &scores.all[(row - offset) * self.squares.len() + offset..];
        (0..self.centers).map(move |center| row_scores[center * strip])
    }

    /// Scores `row_count` rows. The source must extend [`MAX_STRIP`] values past the end of their last strip.
    pub fn score(&self, source: Source<'_, T>, row_count: usize, scores: &mut Scores<T>) {
        dispatch!(self.level, simd => self.score_with(simd, source, row_count, scores))
    }

    #[inline(always)]
    fn score_with<S: Simd>(&self, simd: S, source: Source<'_, T>, row_count: usize, scores: &mut Scores<T>) {
        let (lane_count, feature_count) = (Native::<S, T>::LEN, self.features);
        for first in (0..row_count).step_by(2 * lane_count) {
            let x = &source.x[first * feature_count..];
            let (strip, columns) = (Source { x, ..source }, &mut scores.columns);
            match lane_count {
                2 => transpose_strip::<S, T, 2>(simd, strip, feature_count, columns),
                4 => transpose_strip::<S, T, 4>(simd, strip, feature_count, columns),
                8 => transpose_strip::<S, T, 8>(simd, strip, feature_count, columns),
                _ => transpose_strip::<S, T, 16>(simd, strip, feature_count, columns),
            }
            let row_scores =
                &mut scores.all[first * self.squares.len()..][..2 * lane_count * self.squares.len()];
            // Without prefetching, a step with few centers stalls on memory for 10% of its time.
            let mut prefetch_cursor = (
                x.as_ptr().wrapping_add(2 * lane_count * feature_count),
                (2 * lane_count).div_ceil(self.squares.len().div_ceil(6)),
            );
            for (start, size) in list_groups(self.squares.len()) {
                let out = &mut row_scores[start * 2 * lane_count..];
                match size {
                    6 => self.score_group::<S, 6>(simd, start, &scores.columns, out, &mut prefetch_cursor),
                    _ => self.score_group::<S, 4>(simd, start, &scores.columns, out, &mut prefetch_cursor),
                }
            }

            let splat = |value: T| Native::<S, T>::splat(simd, value);
            let (mut best, mut center) =
                ([[T::infinity(), T::infinity(), T::zero()].map(splat); 2], splat(T::zero()));
            for pair in row_scores.chunks_exact(2 * lane_count) {
                for ([min_score, second_score, nearest], score) in
                    best.iter_mut().zip(pair.chunks_exact(lane_count))
                {
                    let score = Native::<S, T>::from_slice(simd, score);
                    *nearest = score.simd_lt(*min_score).select(center, *nearest);
                    (*min_score, *second_score) =
                        (min_score.min(score), second_score.min(min_score.max(score)));
                }
                center += splat(T::one());
            }
            for (half, [min_score, second_score, nearest]) in best.into_iter().enumerate() {
                min_score.store_slice(&mut scores.min_score[first + half * lane_count..][..lane_count]);
                second_score.store_slice(&mut scores.second_score[first + half * lane_count..][..lane_count]);
                nearest.store_slice(&mut scores.nearest[first + half * lane_count..][..lane_count]);
            }
        }
    }

    /// Scores a strip for `SIZE` centers from `first`, while prefetching from the address and stride in `prefetch_cursor`.
    #[inline(always)]
    fn score_group<S: Simd, const SIZE: usize>(
        &self,
        simd: S,
        first: usize,
        columns: &[T],
        out: &mut [T],
        prefetch_cursor: &mut (*const T, usize),
    ) {
        let (lane_count, factors) =
            (Native::<S, T>::LEN, &self.factors[first * self.features..][..SIZE * self.features]);
        let mut sums = [[Native::<S, T>::splat(simd, T::zero()); 2]; SIZE];
        for (sums, &square) in sums.iter_mut().zip(&self.squares[first..][..SIZE]) {
            *sums = [Native::<S, T>::splat(simd, square); 2];
        }
        for (column, factors) in columns.chunks_exact(2 * lane_count).zip(factors.as_chunks::<SIZE>().0) {
            prefetch(prefetch_cursor.0);
            prefetch_cursor.0 = prefetch_cursor.0.wrapping_add(prefetch_cursor.1);
            let (low, high) = (
                Native::<S, T>::from_slice(simd, &column[..lane_count]),
                Native::<S, T>::from_slice(simd, &column[lane_count..]),
            );
            for (sums, &factor) in sums.iter_mut().zip(factors) {
                let factor = Native::<S, T>::splat(simd, factor);
                *sums = [low.mul_add(factor, sums[0]), high.mul_add(factor, sums[1])];
            }
        }
        for (sum, out) in
            sums.as_flattened().iter().zip(out[..2 * SIZE * lane_count].chunks_exact_mut(lane_count))
        {
            sum.store_slice(out);
        }
    }
}

/// Writes a strip of normalized rows as one column for each feature. The padding columns are unspecified.
#[inline(always)]
fn transpose_strip<S: Simd, T: Float, const LANES: usize>(
    simd: S,
    source: Source<'_, T>,
    feature_count: usize,
    columns: &mut [T],
) {
    let (scale, shifts) = (Native::<S, T>::splat(simd, source.scale), source.shift.as_chunks::<LANES>().0);
    let blocks = columns.as_chunks_mut::<LANES>().0.as_chunks_mut::<2>().0.as_chunks_mut::<LANES>().0;
    for half in 0..2 {
        let row = |row: usize| {
            &source.x[(half * LANES + row) * feature_count..].as_chunks::<LANES>().0[..blocks.len()]
        };
        let rows: [_; LANES] = std::array::from_fn(row);
        for (index, (columns, shift)) in blocks.iter_mut().zip(shifts).enumerate() {
            let (shift, mut block) = (Native::<S, T>::from_slice(simd, shift), [scale; LANES]);
            for (vector, row) in block.iter_mut().zip(rows) {
                *vector = Native::<S, T>::from_slice(simd, &row[index]).mul_sub(scale, shift);
            }
            for _ in 0..LANES.ilog2() {
                let previous_block = block;
                for j in 0..LANES / 2 {
                    (block[2 * j], block[2 * j + 1]) =
                        previous_block[j].interleave(previous_block[j + LANES / 2]);
                }
            }
            for (vector, column) in block.into_iter().zip(columns) {
                vector.store_slice(&mut column[half]);
            }
        }
    }
}
