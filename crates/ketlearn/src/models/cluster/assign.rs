//! One pass over the rows, which labels them and sums each cluster.

use ndarray::{Array1, Array2};

use super::Float;
use super::kernels::Panel;
use super::points::{Points, Tile};
use super::variants::{AssignmentCandidates, AssignmentRule, Step};
use crate::Result;
use crate::data::row_seeds::hash_row;
use crate::random::{self, Stream};
use crate::simd::run_vectorized;

/// The label of a row before the first step.
pub const UNLABELED: u32 = u32::MAX;

/// The weight of each cluster, and the weighted sum of its rows.
pub struct ClusterSums {
    pub sums: Array2<f64>,
    pub weights: Array1<f64>,
}

impl ClusterSums {
    pub fn zeros(shape: (usize, usize)) -> Self {
        Self { sums: Array2::zeros(shape), weights: Array1::zeros(shape.0) }
    }

    /// Adds a row to a cluster or, with a negative weight, removes it.
    #[inline(always)]
    pub fn add(&mut self, cluster: u32, weight: f64, row: impl Iterator<Item = f64>) {
        let (cluster, feature_count) = (cluster as usize, self.sums.ncols());
        self.weights[cluster] += weight;
        let sums = &mut self.sums.as_slice_mut().expect("the sums are row-major")[cluster * feature_count..]
            [..feature_count];
        sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += weight * x);
    }
}

/// The weighted sums, over all rows, of the distance to their centers and of its square.
#[derive(Clone, Copy, Default)]
pub struct Loss {
    pub distances: f64,
    pub squares: f64,
}

/// Labels rows by one variant's rule against one set of centers.
pub struct Assigner<'a, 'x, T> {
    points: &'a Points<'x, T>,
    rule: &'a AssignmentRule,
    step: &'a Step<'a>,
    panel: Panel<T>,
}

/// One task's buffers for labeling a tile.
struct TileBuffers {
    labels: Vec<u32>,
    /// The indices, within the tile, of a subset of its rows.
    indices: Vec<usize>,
    candidates: Vec<(usize, f64)>,
}

/// Writes the indices at which `flags` is true. It is branchless, since the flags are unpredictable.
#[inline(always)]
fn compact_indices(out: &mut [usize], flags: impl Iterator<Item = bool>) -> &[usize] {
    let mut count = 0;
    for (index, flag) in flags.enumerate() {
        out[count] = index;
        count += usize::from(flag);
    }
    &out[..count]
}

impl<'a, 'x, T: Float> Assigner<'a, 'x, T> {
    pub fn new(points: &'a Points<'x, T>, rule: &'a AssignmentRule, step: &'a Step<'a>) -> Self {
        Self { points, rule, step, panel: Panel::new(step.centers.view()) }
    }

    /// Updates `labels`, and `sums_by_cluster` to match them. Returns whether any label changed.
    ///
    /// Only the rows that change cluster are summed. With weights all rows are, since subtracting a large weight could
    /// cancel the small ones. Each task has its own random stream of `seed`.
    pub fn update_labels(
        &self,
        labels: &mut [u32],
        sums_by_cluster: &mut ClusterSums,
        seed: u64,
    ) -> Result<bool> {
        let (points, shape, recomputes_sums) =
            (self.points, self.step.centers.dim(), self.points.weights.is_some());
        let parts = points.map(&self.panel, labels, |tile, task, mut rows, labels| {
            let (mut buffers, mut rng) =
                (self.allocate_buffers(tile), random::stream(seed, "labels", 0, task as u64));
            let (mut moves, mut changed, first) = (ClusterSums::zeros(shape), false, rows.start);
            while tile.advance(&mut rows) {
                self.label_tile(tile, &mut buffers, |assignment| self.rule.choose(assignment, &mut rng))?;
                let (new, old) = (&buffers.labels, &mut labels[tile.rows.start - first..][..tile.rows.len()]);
                changed = changed || old != &new[..old.len()];
                run_vectorized(
                    #[inline(always)]
                    || {
                        for &index in compact_indices(
                            &mut buffers.indices,
                            old.iter().zip(new).map(|(old, new)| recomputes_sums | (old != new)),
                        ) {
                            let (row, old) =
                                (tile.rows.start + index, std::mem::replace(&mut old[index], new[index]));
                            moves.add(new[index], points.weight(row), tile.coordinates(row).map(Into::into));
                            if old != UNLABELED && !recomputes_sums {
                                moves.add(old, -1.0, tile.coordinates(row).map(Into::into));
                            }
                        }
                    },
                );
            }
            Ok((moves, changed))
        })?;
        if recomputes_sums {
            *sums_by_cluster = ClusterSums::zeros(shape);
        }
        for (moves, _) in &parts {
            sums_by_cluster.sums += &moves.sums;
            sums_by_cluster.weights += &moves.weights;
        }
        Ok(parts.iter().any(|part| part.1))
    }

    /// Sets `labels` to predictions that depend only on `seed` and each row's content. The loss is 0 unless `computes_loss`.
    pub fn predict_labels(&self, labels: &mut [u32], seed: u64, computes_loss: bool) -> Result<Loss> {
        let (points, centers) = (self.points, self.step.centers.mapv(T::from_f64));
        let (centers, feature_count) =
            (centers.as_slice().expect("centers are row-major"), points.features());
        let stream_seed = random::stream(seed, "answers", 0, 0).get_seed();
        let parts = points.map(&self.panel, labels, |tile, _, rows, labels| {
            let (mut buffers, mut loss, mut remaining) =
                (self.allocate_buffers(tile), Loss::default(), rows.clone());
            while tile.advance(&mut remaining) {
                self.label_tile(tile, &mut buffers, |assignment| {
                    let mut rng: Stream = rand::SeedableRng::from_seed(stream_seed);
                    rng.set_stream(hash_row(points.x.row(assignment.row).iter().map(|&x| x.into())));
                    self.rule.choose(assignment, &mut rng)
                })?;
                let labels = &mut labels[tile.rows.start - rows.start..][..tile.rows.len()];
                labels.copy_from_slice(&buffers.labels[..labels.len()]);
                if !computes_loss {
                    continue;
                }
                run_vectorized(
                    #[inline(always)]
                    || {
                        for (row, &label) in tile.rows.clone().zip(&*labels) {
                            let squared =
                                tile.squared_distance(row, &centers[label as usize * feature_count..]);
                            loss.distances += points.weight(row) * squared.sqrt();
                            loss.squares += points.weight(row) * squared;
                        }
                    },
                );
            }
            Ok(loss)
        })?;
        Ok(parts.iter().fold(Loss::default(), |sum, part| Loss {
            distances: sum.distances + part.distances,
            squares: sum.squares + part.squares,
        }))
    }

    fn allocate_buffers(&self, tile: &Tile<'_, T>) -> TileBuffers {
        TileBuffers {
            labels: vec![0; tile.capacity],
            indices: vec![0; tile.capacity],
            candidates: vec![(0, 0.0); self.panel.centers],
        }
    }

    /// Labels a scored tile. `choose` labels each row that has several centers within the rule's margin.
    fn label_tile(
        &self,
        tile: &Tile<'_, T>,
        buffers: &mut TileBuffers,
        mut choose: impl FnMut(&AssignmentCandidates<'_, T>) -> Result<usize>,
    ) -> Result<()> {
        let (TileBuffers { labels, indices, candidates }, scores) = (buffers, &tile.scores);
        labels.iter_mut().zip(&scores.nearest).for_each(|(label, &nearest)| *label = nearest.to_index());
        let Some(margin) = self.rule.margin(self.step.method).map(T::from_f64) else { return Ok(()) };
        let is_ambiguous = scores.min_score[..tile.rows.len()]
            .iter()
            .zip(&scores.second_score)
            .map(|(&min_score, &second_score)| second_score <= min_score + margin);
        for &index in compact_indices(indices, is_ambiguous) {
            let (bound, mut count) = (scores.min_score[index] + margin, 0);
            for (center, score) in self.panel.iter_row_scores(scores, index).enumerate() {
                candidates[count] = (center, score.into());
                count += usize::from(score <= bound);
            }
            let nearest = (labels[index] as usize, scores.min_score[index].into());
            labels[index] = choose(&AssignmentCandidates {
                tile,
                row: tile.rows.start + index,
                candidates: &candidates[..count],
                nearest,
                step: self.step,
            })? as u32;
        }
        Ok(())
    }
}
