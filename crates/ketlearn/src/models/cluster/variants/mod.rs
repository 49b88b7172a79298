//! The differences between the variants: how a row is assigned to a center, and how a center is read out.
//!
//! All distances here are [normalized](super::normalization::Frame).

mod assignment_candidates;
mod centroid_free;
mod delta;
mod medians;
mod overlap;
mod q_means;

pub use assignment_candidates::{AssignmentCandidates, Step};
use centroid_free::CentroidFree;
use delta::Delta;
use medians::Medians;
use ndarray::{Array2, ArrayView1, ArrayView2};
use overlap::OverlapTest;
use q_means::QMeans;
use serde::{Deserialize, Serialize};

use super::Float;
use super::points::Points;
use super::{Algorithm, Bounds, Shots};
use crate::random::{self, Stream};
use crate::{Circuit, Cost, Error, Method, ModelResources, Resources, Result};

/// The squared norms and distances in the training data from which precisions are selected.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scales {
    /// The mean and the maximum squared norm of the rows.
    pub mean: f64,
    #[serde(rename = "largest")]
    pub max_squared_norm: f64,
    /// The mean squared distance from a row to the nearest center of the first initialization.
    #[serde(rename = "within")]
    pub within_cluster: f64,
    pub features: usize,
}

impl Scales {
    /// The fraction of [`mean`](Self::mean) that is rounding error.
    pub const ROUNDING: f64 = f64::EPSILON * f64::EPSILON;

    /// The default error of a squared distance. In `d` dimensions, a row's squared distances to neighboring centers
    /// have a relative difference of about `1 / sqrt(d)`.
    fn resolution(&self) -> f64 {
        0.03 * self.within_cluster / (self.features as f64).sqrt()
    }

    /// Selects the shots for an estimate whose standard deviation is `deviation` with one shot.
    fn shots(&self, shots: Shots, deviation: f64) -> Option<u64> {
        shots.count((deviation / self.resolution()).powi(2))
    }

    /// Resolves the defaults of `bounds`, for a normalization with this `scale`.
    fn bounds(&self, bounds: Bounds, scale: f64) -> Delta {
        // With a center on every row, only an error of 0 is small enough.
        let default = if self.within_cluster > Self::ROUNDING * self.mean { self.resolution() } else { 0.0 };
        let delta = bounds.delta.map_or(default, |delta| delta * scale * scale);
        Delta::new(delta, bounds.unit.map_or(self.mean.sqrt(), |unit| unit * scale))
    }
}

/// An [`Algorithm`] with every precision resolved.
#[derive(Debug, Clone, PartialEq)]
pub enum AssignmentRule {
    Delta(Delta),
    QMeans(QMeans),
    CentroidFree(CentroidFree),
    Overlap(OverlapTest),
    Medians(Medians),
}

impl AssignmentRule {
    pub const EXACT: Self = Self::Delta(Delta::NONE);

    pub fn new(algorithm: Algorithm, cluster_count: usize, scales: &Scales, scale: f64) -> Self {
        match algorithm {
            Algorithm::DeltaKMeans(bounds) => Self::Delta(scales.bounds(bounds, scale)),
            Algorithm::QMeans { bounds, failure_probability } => {
                Self::QMeans(QMeans::new(scales.bounds(bounds, scale), failure_probability, scales))
            }
            Algorithm::CentroidFreeKMeans { shots, readout, minimum } => {
                Self::CentroidFree(CentroidFree::new((shots, readout, minimum), cluster_count, scales))
            }
            Algorithm::OverlapKMeans { shots, test } => Self::Overlap(OverlapTest::new(test, shots, scales)),
            Algorithm::QuantumKMedians { minimum } => Self::Medians(Medians { minimum }),
        }
    }

    /// The bounds of δ-k-means and q-means.
    pub fn bounds(&self) -> Option<Delta> {
        match self {
            Self::Delta(bounds) | Self::QMeans(QMeans { bounds, .. }) => Some(*bounds),
            _ => None,
        }
    }

    /// The shots of each distance, if they are finite.
    pub fn shots(&self) -> Option<u64> {
        match self {
            Self::CentroidFree(CentroidFree { shots, .. }) | Self::Overlap(OverlapTest { shots, .. }) => {
                *shots
            }
            _ => None,
        }
    }

    /// The rule of the final labels and of predictions. δ-k-means has no device, and uses the nearest center.
    pub fn prediction_rule(&self) -> &Self {
        if matches!(self, Self::Delta(_)) { &Self::EXACT } else { self }
    }

    /// Whether labels may keep changing after the centers have converged.
    pub fn is_noisy(&self) -> bool {
        self.margin(Method::Emulate).is_some()
    }

    /// The maximum excess of a selectable center's squared distance over the nearest one's. It is `None` for a rule
    /// that always selects the nearest.
    pub fn margin(&self, method: Method) -> Option<f64> {
        match self {
            Self::Delta(bounds) => (bounds.delta > 0.0).then_some(bounds.delta),
            Self::QMeans(rule) => rule.margin(method),
            Self::CentroidFree(rule) if rule.is_noisy() || method == Method::Circuit => Some(f64::INFINITY),
            Self::Overlap(rule) if rule.shots.is_some() || method == Method::Circuit => Some(f64::INFINITY),
            _ => None,
        }
    }

    /// Selects the label of a row that has several centers within the margin.
    pub fn choose<T: Float>(
        &self,
        assignment: &AssignmentCandidates<'_, T>,
        rng: &mut Stream,
    ) -> Result<usize> {
        match self {
            Self::Delta(_) => Ok(assignment.sample_uniformly(rng)),
            Self::QMeans(rule) => rule.choose(assignment, rng),
            Self::CentroidFree(rule) => rule.choose(assignment, rng),
            Self::Overlap(rule) => rule.choose(assignment, rng),
            Self::Medians(_) => Ok(assignment.nearest.0),
        }
    }

    /// Converts the clusters' means to the next centers, and returns the cost of doing so.
    pub fn read_centers<T: Float>(
        &self,
        points: &Points<'_, T>,
        labels: &[u32],
        means: &mut Array2<f64>,
        method: Method,
        seed: u64,
    ) -> Result<Cost> {
        let (mut rng, clusters) = (random::stream(seed, "centres", 0, 0), means.nrows());
        match self {
            Self::Delta(bounds) => means.outer_iter_mut().for_each(|mean| bounds.displace(mean, &mut rng)),
            Self::QMeans(rule) => return rule.read_centers(means, method, &mut rng),
            Self::Medians(rule) => {
                return rule.read_centers(points, &list_members(labels, clusters), means, method, seed);
            }
            // The clusters represent the centers, and the next step's circuits load them.
            Self::CentroidFree(rule) => {
                return Ok(Cost::default().with_circuit(rule.resources(labels, means.dim())));
            }
            Self::Overlap(_) => {}
        }
        Ok(Cost::default())
    }

    /// The cost of labeling one row on a device, without the size of its distance circuits.
    pub fn count_labeling_cost(&self, cluster_count: usize) -> Cost {
        match self {
            Self::QMeans(rule) => rule.count_distance_totals().repeat(cluster_count as u64),
            Self::CentroidFree(rule) => rule.count_labeling_cost(cluster_count),
            Self::Overlap(rule) => Cost::of_run(rule.shots, 2).repeat(cluster_count as u64),
            Self::Delta(_) | Self::Medians(_) => Cost::default(),
        }
    }

    /// The cost of a fit whose steps cost `steps`, and of a prediction. `shape` is that of the centers.
    pub fn count_resources(
        &self,
        steps: Cost,
        labels: &[u32],
        shape: (usize, usize),
    ) -> Result<ModelResources> {
        let (distance, fit) = match self {
            Self::Delta(_) | Self::Medians(_) => (Resources::default(), steps),
            Self::QMeans(rule) => {
                (rule.resources(shape.1)?, steps.with_circuit(rule.count_norm_resources()?))
            }
            Self::CentroidFree(rule) => (rule.resources(labels, shape), steps),
            Self::Overlap(rule) => (rule.resources(shape.1)?, steps),
        };
        let prediction = self.count_labeling_cost(shape.0).with_circuit(distance);
        Ok(ModelResources { fit: fit.with_circuit(distance), prediction })
    }

    /// Builds the circuit that measures the distance of `row` from the mean of `members`.
    pub fn circuit(&self, row: ArrayView1<'_, f64>, members: ArrayView2<'_, f64>) -> Result<Circuit> {
        let (row, mean) =
            (row.to_vec(), (members.sum_axis(ndarray::Axis(0)) / members.nrows() as f64).to_vec());
        match self {
            Self::QMeans(rule) => rule.circuit(&row, &mean),
            Self::CentroidFree(rule) => rule.circuit(&row, members),
            Self::Overlap(rule) => rule.circuit(&row, &mean),
            Self::Delta(_) | Self::Medians(_) => Err(Error::unsupported(
                "a distance circuit",
                "DeltaKMeans and QuantumKMedians compute distances classically",
            )),
        }
    }
}

/// Lists the rows of each cluster.
pub fn list_members(labels: &[u32], cluster_count: usize) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); cluster_count];
    labels.iter().enumerate().for_each(|(row, &label)| members[label as usize].push(row));
    members
}
