//! One row, and the centers that it could be assigned to.

use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;

use crate::models::cluster::Float;
use crate::models::cluster::points::Tile;
use crate::random::Stream;
use crate::{Method, Result};

/// `ln(1 / NEGLIGIBLE_PROBABILITY)`, the bound on the probability that a skipped sample would change the result.
pub const LOG_INVERSE_FAILURE: f64 = 20.73;

/// The centers of one step.
pub struct Step<'a> {
    pub centers: &'a Array2<f64>,
    /// Their squared norms, and the maximum of those.
    pub squares: Vec<f64>,
    pub max_square: f64,
    pub method: Method,
    /// Each cluster's rows, if circuits are run and a previous step has formed clusters.
    members: &'a [Array2<f64>],
}

impl<'a> Step<'a> {
    pub fn new(centers: &'a Array2<f64>, method: Method, members: &'a [Array2<f64>]) -> Self {
        let squares = Vec::from_iter(centers.outer_iter().map(|center| center.dot(&center)));
        Self { centers, max_square: squares.iter().copied().fold(0.0, f64::max), squares, method, members }
    }

    pub fn center(&self, cluster: usize) -> Vec<f64> {
        self.centers.row(cluster).to_vec()
    }

    /// The rows of a cluster, or its center if it has no rows yet.
    pub fn members(&self, cluster: usize) -> ArrayView2<'_, f64> {
        let rows = self.members.get(cluster).filter(|rows| !rows.is_empty());
        rows.map_or_else(|| self.centers.row(cluster).insert_axis(Axis(0)), |rows| rows.view())
    }
}

/// A center's index, and a row's squared distance from it minus the row's squared norm.
pub type Candidate = (usize, f64);

pub struct AssignmentCandidates<'a, T> {
    pub tile: &'a Tile<'a, T>,
    pub row: usize,
    /// The centers within the rule's margin, by index.
    pub candidates: &'a [Candidate],
    pub nearest: Candidate,
    pub step: &'a Step<'a>,
}

impl<T: Float> AssignmentCandidates<'_, T> {
    pub fn coordinates(&self) -> Vec<f64> {
        self.tile.coordinates(self.row).map(Into::into).collect()
    }

    pub fn squared_norm(&self) -> f64 {
        self.tile.squared_norm(self.row)
    }

    /// The inner product of the row with a center.
    pub fn product(&self, (cluster, score): Candidate) -> f64 {
        (self.step.squares[cluster] - score) / 2.0
    }

    /// Samples a candidate uniformly.
    pub fn sample_uniformly(&self, rng: &mut Stream) -> usize {
        self.candidates[rng.random_range(0..self.candidates.len() as u32) as usize].0
    }

    /// Selects the first candidate with the minimum `estimate`.
    ///
    /// The nearest is estimated first. The emulator then skips a candidate if `can_improve` is false, which means that
    /// its estimate is below the current minimum only with negligible probability.
    pub fn select_minimum(
        &self,
        can_improve: impl Fn(Candidate, f64) -> bool,
        mut estimate: impl FnMut(Candidate) -> Result<f64>,
    ) -> Result<usize> {
        let (mut best, estimates_all) =
            ((estimate(self.nearest)?, self.nearest.0), self.step.method == Method::Circuit);
        for &candidate in self.candidates {
            if (can_improve(candidate, best.0) | estimates_all) & (candidate.0 != self.nearest.0) {
                let next = (estimate(candidate)?, candidate.0);
                best = if next < best { next } else { best };
            }
        }
        Ok(best.1)
    }
}

/// Hoeffding's bound on the difference between a frequency and its probability.
pub fn bound_deviation(shots: Option<u64>) -> f64 {
    shots.map_or(0.0, |shots| (LOG_INVERSE_FAILURE / 2.0 / shots as f64).sqrt())
}
