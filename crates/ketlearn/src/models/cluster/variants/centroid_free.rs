//! Distances from a cluster's mean that are measured on its members (Ohno 2022).

use ndarray::{ArrayView2, aview1};
use rand::RngExt;

use super::Scales;
use super::assignment_candidates::{AssignmentCandidates, Candidate, LOG_INVERSE_FAILURE, bound_deviation};
use crate::models::cluster::Float;
use crate::models::cluster::init::find_quantile_index;
use crate::models::cluster::model::count_sizes;
use crate::models::cluster::{Minimum, Readout, Shots};
use crate::primitives::{KMinimaSearch, MinimumFinding, frequency, mean_distance};
use crate::random::Stream;
use crate::{Circuit, Cost, Method, Resources, Result};

/// The two values of `b = sin²t M / N` at which readout A runs.
const MIXING_WEIGHTS: [f64; 2] = [0.25, 0.5];

/// Up to this many clusters, the outcome distribution of the search is tabulated.
const MAX_TABULATED_CLUSTERS: usize = 256;

const SEARCH: MinimumFinding = MinimumFinding { runs: 1 };

#[derive(Debug, Clone, PartialEq)]
pub struct CentroidFree {
    pub shots: Option<u64>,
    readout: Readout,
    minimum: Minimum,
    /// `R²`, the maximum squared norm of a training row.
    radius: f64,
    /// The probability that the search ends at each rank after the first.
    failure_probabilities: Option<Vec<f64>>,
    failure_probability: f64,
}

impl CentroidFree {
    pub fn new(
        (shots, readout, minimum): (Shots, Readout, Minimum),
        cluster_count: usize,
        scales: &Scales,
    ) -> Self {
        // The error of one shot is 2 R D with readout B, and about 14 D with readout A.
        let factor = if readout == Readout::B { 2.0 * scales.max_squared_norm.sqrt() } else { 14.0 };
        let failure_probabilities = match minimum {
            Minimum::Exact => Some(Vec::new()),
            Minimum::Quantum => (cluster_count <= MAX_TABULATED_CLUSTERS)
                .then(|| SEARCH.rank_distribution(cluster_count)[1..].to_vec()),
        };
        let failure_probability = failure_probabilities
            .as_ref()
            .map_or(1.0, |failure_probabilities| failure_probabilities.iter().sum());
        let shots = scales.shots(shots, factor * scales.within_cluster.sqrt());
        Self {
            shots,
            readout,
            minimum,
            radius: scales.max_squared_norm,
            failure_probabilities,
            failure_probability,
        }
    }

    pub fn is_noisy(&self) -> bool {
        self.shots.is_some() || self.failure_probability > crate::primitives::NEGLIGIBLE_PROBABILITY
    }

    /// Samples the rank, among the estimates, of the one that the search returns.
    fn sample_rank(&self, cluster_count: usize, rng: &mut Stream) -> usize {
        let Some(failure_probabilities) = &self.failure_probabilities else {
            return SEARCH.sample_rank(cluster_count, rng);
        };
        if self.failure_probability <= crate::primitives::NEGLIGIBLE_PROBABILITY
            || !rng.random_bool(self.failure_probability)
        {
            return 0;
        }
        1 + find_quantile_index(rng.random(), failure_probabilities.iter().copied())
    }

    /// `R²` for a row with this squared norm. It slightly exceeds every norm, to allow for rounding.
    fn squared_radius(&self, norm: f64, centers: &[f64]) -> f64 {
        centers.iter().fold(self.radius.max(norm), |r, &c| r.max(c)).max(f64::MIN_POSITIVE) * (1.0 + 1e-6)
    }

    pub fn choose<T: Float>(
        &self,
        assignment: &AssignmentCandidates<'_, T>,
        rng: &mut Stream,
    ) -> Result<usize> {
        let (step, norm, shots) = (assignment.step, assignment.squared_norm(), self.shots);
        let (radius, circuit) =
            (self.squared_radius(norm, &[step.max_square]), step.method == Method::Circuit);
        let squared_distance = |(_, score): Candidate| (norm + score).max(0.0);
        let factor = 0.25 / radius;
        // The estimate increases with the squared distance: readout B's probability, or readout A's distance.
        let estimate = |candidate @ (cluster, _): Candidate, rng: &mut Stream| -> Result<f64> {
            if self.readout == Readout::B {
                let p = match circuit {
                    true => {
                        mean_distance::run(&assignment.coordinates(), step.members(cluster), radius.sqrt())?
                    }
                    false => squared_distance(candidate) * factor,
                };
                return Ok(frequency(p, shots, rng));
            }
            let mut frequencies = MIXING_WEIGHTS;
            for (observed, b) in frequencies.iter_mut().zip(MIXING_WEIGHTS) {
                let p = match circuit {
                    true => mean_distance::published_run(
                        &normalize_row(assignment.coordinates()),
                        step.members(cluster),
                        b,
                    )?,
                    false => mean_distance::published_probability(
                        b,
                        1.0 - step.squares[cluster],
                        squared_distance(candidate),
                    ),
                };
                *observed = frequency(p, shots, rng);
            }
            Ok(mean_distance::published_squared_distance(MIXING_WEIGHTS, frequencies))
        };

        let runs_search = circuit && self.minimum == Minimum::Quantum;
        let rank = if runs_search { 0 } else { self.sample_rank(step.squares.len(), rng) };
        if runs_search || rank > 0 {
            // The estimates are sampled once, and are constant during the search.
            let values = assignment
                .candidates
                .iter()
                .map(|&candidate| estimate(candidate, rng))
                .collect::<Result<Vec<_>>>()?;
            let mut order = Vec::from_iter(0..values.len());
            order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
            return if runs_search { SEARCH.find(&values, step.method, rng) } else { Ok(order[rank]) };
        }
        // Chernoff's bound on the lower tail of a count, and Hoeffding's on both counts of readout A.
        let per_shot = shots.map_or(0.0, |shots| 2.0 * LOG_INVERSE_FAILURE / shots as f64);
        let error_bound = match self.readout {
            Readout::A => {
                bound_deviation(shots) * (1.0 / MIXING_WEIGHTS[0] + 1.0 / MIXING_WEIGHTS[1])
                    / (MIXING_WEIGHTS[1] - MIXING_WEIGHTS[0])
            }
            Readout::B => 0.0,
        };
        let can_improve = |candidate, best: f64| match self.readout {
            Readout::A => squared_distance(candidate) - error_bound <= best,
            Readout::B => {
                let p = squared_distance(candidate) * factor;
                (p - best) * (p - best).abs() <= per_shot * p
            }
        };
        assignment.select_minimum(can_improve, |candidate| estimate(candidate, rng))
    }

    pub fn count_labeling_cost(&self, cluster_count: usize) -> Cost {
        let circuits = if self.readout == Readout::A { MIXING_WEIGHTS.len() } else { 1 };
        let search =
            (self.minimum == Minimum::Quantum).then(|| KMinimaSearch::new(cluster_count, 1).bound_cost());
        Cost::of_run(self.shots, 1).repeat((cluster_count * circuits) as u64) + search.unwrap_or_default()
    }

    /// The size of the distance circuit of the largest cluster.
    pub fn resources(&self, labels: &[u32], (clusters, features): (usize, usize)) -> Resources {
        let member_count = count_sizes(labels, clusters).into_iter().max().unwrap_or(1);
        match self.readout {
            Readout::A => mean_distance::published_resources(member_count, features),
            Readout::B => mean_distance::resources(member_count, features),
        }
    }

    pub fn circuit(&self, row: &[f64], members: ArrayView2<'_, f64>) -> Result<Circuit> {
        if self.readout == Readout::A {
            let angle = mean_distance::angle(members.nrows(), MIXING_WEIGHTS[1])?;
            return mean_distance::published_circuit(row, members, angle);
        }
        let squares = Vec::from_iter(members.outer_iter().map(|member| member.dot(&member)));
        mean_distance::circuit(
            row,
            members,
            self.squared_radius(aview1(row).dot(&aview1(row)), &squares).sqrt(),
        )
    }
}

/// Normalizes a row to the precision of `f64`, whichever type it was rounded to.
fn normalize_row(row: Vec<f64>) -> Vec<f64> {
    let norm = aview1(&row).dot(&aview1(&row)).sqrt();
    row.into_iter().map(|x| x / norm).collect()
}
