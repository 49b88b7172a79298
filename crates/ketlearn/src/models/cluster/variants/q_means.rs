//! The steps of q-means (Kerenidis, Landman, Luongo and Prakash 2019).
//!
//! Squared distances are estimated to `delta / 2`. A center's norm and its direction each contribute at most half
//! of the error that δ-k-means allows it, so each step is a valid step of δ-k-means.

use ndarray::{Array1, Array2, aview1};

use super::Scales;
use super::assignment_candidates::AssignmentCandidates;
use super::delta::Delta;
use crate::models::cluster::Float;
use crate::primitives::{AmplitudeEstimation, Overlap, Tomography, generic_pair};
use crate::random::Stream;
use crate::{Circuit, Cost, Error, Method, Resources, Result};

#[derive(Debug, Clone, PartialEq)]
pub struct QMeans {
    pub bounds: Delta,
    failure_probability: f64,
    /// An upper bound on the norm of every training row and of every center that is read out.
    radius: f64,
    /// `None` is the limit of `delta = 0`.
    estimates: Option<Estimates>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Estimates {
    distance: AmplitudeEstimation,
    norm: AmplitudeEstimation,
    direction: Tomography,
}

impl QMeans {
    pub fn new(bounds: Delta, failure_probability: f64, scales: &Scales) -> Self {
        let radius = scales.max_squared_norm.sqrt() + bounds.radius();
        let mut rule = Self { bounds, failure_probability, radius, estimates: None };
        let error = bounds.radius() / 2.0 / radius;
        rule.estimates = (bounds.delta > 0.0).then(|| Estimates {
            distance: rule.distance_estimation(radius * radius),
            norm: AmplitudeEstimation::within(error, failure_probability),
            direction: Tomography::l2(scales.features, error),
        });
        rule
    }

    /// An error `e` in the test's probability is `4 |x| |c| e` in the squared distance.
    fn distance_estimation(&self, norms: f64) -> AmplitudeEstimation {
        AmplitudeEstimation::within(self.bounds.delta / 8.0 / norms, self.failure_probability)
    }

    /// Whether the probability that an estimate exceeds its error bound is negligible.
    fn is_reliable(&self) -> bool {
        self.failure_probability <= crate::primitives::NEGLIGIBLE_PROBABILITY
    }

    pub fn margin(&self, method: Method) -> Option<f64> {
        match method {
            Method::Emulate if self.is_reliable() => self.estimates.map(|_| self.bounds.delta),
            Method::Emulate => self.estimates.map(|_| f64::INFINITY),
            Method::Circuit => Some(f64::INFINITY),
        }
    }

    pub fn choose<T: Float>(
        &self,
        assignment: &AssignmentCandidates<'_, T>,
        rng: &mut Stream,
    ) -> Result<usize> {
        let (step, xx, test) = (assignment.step, assignment.squared_norm(), Overlap::Hadamard);
        let can_improve =
            |(_, score), best| !self.is_reliable() || xx + score - self.bounds.delta / 2.0 <= best;
        assignment.select_minimum(can_improve, |candidate @ (cluster, _)| {
            let cc = step.squares[cluster];
            // A new row or an explicit center may have a larger norm than the clock register was sized for.
            let estimation = self.estimates.map(|default| match (xx * cc).sqrt() {
                norms if norms > self.radius * self.radius => self.distance_estimation(norms),
                _ => default.distance,
            });
            let a = match (estimation, step.method) {
                (None, _) => 1.0 - test.run(&assignment.coordinates(), &step.center(cluster))?,
                (Some(estimation), Method::Emulate) => {
                    estimation.sample(1.0 - test.probability(xx, cc, assignment.product(candidate)), rng)
                }
                (Some(estimation), Method::Circuit) => estimation.run(
                    &test.circuit(&assignment.coordinates(), &step.center(cluster))?,
                    0,
                    rng,
                )?,
            };
            Ok(test.squared_distance(1.0 - a, xx, cc))
        })
    }

    pub fn read_centers(&self, means: &mut Array2<f64>, method: Method, rng: &mut Stream) -> Result<Cost> {
        let Some(Estimates { norm: estimation, direction, .. }) = self.estimates else {
            return Ok(Cost::of_run(None, 1).repeat(3 * means.nrows() as u64));
        };
        for mut mean in means.outer_iter_mut() {
            let norm = mean.dot(&mean).sqrt();
            if norm == 0.0 {
                continue;
            }
            // The success amplitude of the paper's matrix product is proportional to the norm.
            let amplitude = (norm / self.radius).min(1.0);
            let probability = match method {
                Method::Emulate => estimation.sample(amplitude * amplitude, rng),
                Method::Circuit => estimation.run(&prepare_flag(amplitude)?, 0, rng)?,
            };
            let estimate = Array1::from(direction.estimate(&(&mean / norm).to_vec(), method, rng)?);
            mean.assign(&(estimate * (self.radius * probability.sqrt())));
        }
        let center_cost = estimation.count_totals(1) + Cost::of_run(Some(direction.copies), 1).repeat(2);
        Ok(center_cost.repeat(means.nrows() as u64))
    }

    pub fn count_distance_totals(&self) -> Cost {
        self.estimates.map_or(Cost::of_run(None, 2), |estimates| estimates.distance.count_totals(2))
    }

    /// The size of the estimation of a center's norm. Its tomography is no larger than a distance circuit.
    pub fn count_norm_resources(&self) -> Result<Resources> {
        let Some(estimates) = self.estimates else { return Ok(Resources::default()) };
        estimates.norm.resources(&prepare_flag(0.5)?, 0)
    }

    pub fn circuit(&self, row: &[f64], center: &[f64]) -> Result<Circuit> {
        let test = Overlap::Hadamard.circuit(row, center)?;
        let norms = [row, center].map(|vector| aview1(vector).dot(&aview1(vector)).sqrt());
        match self.estimates {
            Some(_) => self
                .distance_estimation((norms[0] * norms[1]).max(self.radius * self.radius))
                .circuit(&test, 0),
            None => Ok(test),
        }
    }

    pub fn resources(&self, feature_count: usize) -> Result<Resources> {
        let [x, c] = generic_pair(feature_count);
        let test = Overlap::Hadamard.circuit(&x, &c)?;
        match self.estimates {
            Some(estimates) => estimates.distance.resources(&test, 0),
            None => test.resources().map_err(Error::from),
        }
    }
}

/// The circuit of one qubit whose state `|1>` has this `amplitude`.
fn prepare_flag(amplitude: f64) -> Result<Circuit> {
    let mut circuit = Circuit::new(1)?;
    circuit.gate("ry", [(2.0 * amplitude.asin()).into()], [0])?;
    Ok(circuit)
}
