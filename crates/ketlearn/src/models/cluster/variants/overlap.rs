//! Distances by an overlap test between a row and a classical center.

use ndarray::aview1;

use super::Scales;
use super::assignment_candidates::{AssignmentCandidates, Candidate, bound_deviation};
use crate::models::cluster::Float;
use crate::models::cluster::Shots;
use crate::primitives::{Overlap, frequency, generic_pair};
use crate::random::Stream;
use crate::{Circuit, Method, Resources, Result};

#[derive(Debug, Clone, PartialEq)]
pub struct OverlapTest {
    test: Overlap,
    pub shots: Option<u64>,
}

impl OverlapTest {
    pub fn new(test: Overlap, shots: Shots, scales: &Scales) -> Self {
        // The error of one shot is up to 2 |x| |c| in the Hadamard test, and twice that in the others.
        let deviation = if test == Overlap::Hadamard { 2.0 } else { 4.0 }
            * (scales.mean * scales.max_squared_norm).sqrt();
        Self { test, shots: scales.shots(shots, deviation) }
    }

    /// The square of a coordinate that is appended to both vectors. The swap test loses the sign of an inner product,
    /// and `sqrt(|x| |c|)` makes that product non-negative without changing the distance.
    fn extra_square(&self, xx: f64, cc: f64) -> f64 {
        if self.test == Overlap::Swap { (xx * cc).sqrt() } else { 0.0 }
    }

    fn append_coordinate(&self, x: &[f64], c: &[f64]) -> [Vec<f64>; 2] {
        let extra_square = self.extra_square(aview1(x).dot(&aview1(x)), aview1(c).dot(&aview1(c)));
        let extra = (self.test == Overlap::Swap).then(|| extra_square.sqrt());
        [x, c].map(|vector| vector.iter().copied().chain(extra).collect())
    }

    pub fn choose<T: Float>(
        &self,
        assignment: &AssignmentCandidates<'_, T>,
        rng: &mut Stream,
    ) -> Result<usize> {
        let (test, step, norm, deviation) =
            (self.test, assignment.step, assignment.squared_norm(), bound_deviation(self.shots));
        let compute_probability = |candidate @ (cluster, _): Candidate| {
            let extra_square = self.extra_square(norm, step.squares[cluster]);
            let (xx, cc) = (norm + extra_square, step.squares[cluster] + extra_square);
            (test.probability(xx, cc, assignment.product(candidate) + extra_square), xx, cc)
        };
        // The probability of outcome 0 increases with distance in the norm-state test, and decreases in the others.
        let shift = if test == Overlap::NormState { -deviation } else { deviation };
        let can_improve = |candidate, best| {
            let (p, xx, cc) = compute_probability(candidate);
            test.squared_distance((p + shift).clamp(0.0, 1.0), xx, cc) <= best
        };
        assignment.select_minimum(can_improve, |candidate| {
            let (mut p, xx, cc) = compute_probability(candidate);
            if step.method == Method::Circuit {
                let [x, c] = self.append_coordinate(&assignment.coordinates(), &step.center(candidate.0));
                p = test.run(&x, &c)?;
            }
            Ok(test.squared_distance(frequency(p, self.shots, rng), xx, cc))
        })
    }

    pub fn circuit(&self, row: &[f64], center: &[f64]) -> Result<Circuit> {
        let [x, c] = self.append_coordinate(row, center);
        self.test.circuit(&x, &c)
    }

    pub fn resources(&self, feature_count: usize) -> Result<Resources> {
        let [x, c] = generic_pair(feature_count);
        Ok(self.circuit(&x, &c)?.resources()?)
    }
}
