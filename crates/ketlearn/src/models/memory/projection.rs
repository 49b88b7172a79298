//! Recall as one measurement of the probe, which is a unit vector with an amplitude for each unit.
//!
//! Kak (1995) and Peruš (2000) give analogies. The procedures here are reconstructions.

use std::sync::Arc;

use faer::Mat;
use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use super::bits::pack;
use super::distribution::{Outcomes, Rule, ShotDistribution, count_shot_cost};
use super::patterns::{PatternSet, Probe};
use crate::error::check_range;
use crate::math::eigh_faer;
use crate::primitives::count_index_qubits;
use crate::primitives::gate_counts::GateCounts;
use crate::random::Stream;
use crate::{Cost, Error, Result};

/// Eigenvalues that differ by less than this fraction of the largest are equal, and smaller amplitudes are 0.
const RELATIVE_TOLERANCE: f64 = 1e-10;

/// Measures the observable `Σ λ_k |ξ_k><ξ_k|`, and outputs the signs of the post-measurement state.
///
/// Its eigenvectors are the patterns only if those are orthogonal. The eigenvalue 0 produces no output.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct KakMemory {
    /// A positive `λ` for each pattern. The default is 1, 2, 3 and so on. Equal values do not distinguish patterns.
    pub eigenvalues: Option<Vec<f64>>,
}

/// Projects the probe onto a pattern, with the probability of their squared overlap. Otherwise there is no output.
///
/// The patterns are first orthogonalized symmetrically, so that the probabilities sum to at most 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct PerusMemory {}

#[derive(Debug)]
pub(super) struct Measurement {
    /// The vectors that are measured, as rows.
    vectors: Array2<f64>,
    /// The eigenvalue of each, in ascending order. If `None`, each vector represents one pattern.
    eigenvalues: Option<Vec<f64>>,
}

/// The eigenvalues of `Σ |row><row|` other than 0, the left singular vectors as columns, and the right ones as rows.
fn decompose_rows(rows: &Array2<f64>) -> Result<(Vec<f64>, Array2<f64>, Array2<f64>)> {
    let (gram, count) = (rows.dot(&rows.t()), rows.nrows());
    let (mut values, vectors) = eigh_faer(Mat::from_fn(count, count, |i, j| gram[[i, j]]))?;
    let zeros = values.partition_point(|&value| value <= RELATIVE_TOLERANCE * values[count - 1]);
    let values = values.split_off(zeros);
    let left = Array2::from_shape_fn((count, values.len()), |(i, k)| vectors[(i, zeros + k)]);
    let right = left.t().dot(rows) / Array1::from(values.clone()).sqrt().insert_axis(Axis(1));
    Ok((values, left, right))
}

impl KakMemory {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<Measurement> {
        pattern_set.check_size("KakMemory", usize::MAX, 2048)?;
        let eigenvalues =
            self.eigenvalues.clone().unwrap_or_else(|| (1..=pattern_set.len()).map(|k| k as f64).collect());
        if eigenvalues.len() < pattern_set.len() {
            let allowed = format!("{}, one for each pattern", pattern_set.len());
            return Err(Error::invalid("the number of eigenvalues", allowed, eigenvalues.len()));
        }
        eigenvalues.iter().try_for_each(|&value| check_range("an eigenvalue", value, 1e-4..=1e4))?;
        let scales = Array1::from_iter(eigenvalues[..pattern_set.len()].iter().map(|value| value.sqrt()));
        let (values, _, vectors) = decompose_rows(&(pattern_set.spins()? * scales.insert_axis(Axis(1))))?;
        Ok(Measurement { vectors, eigenvalues: Some(values) })
    }
}

impl PerusMemory {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<Measurement> {
        pattern_set.check_size("PerusMemory", usize::MAX, 2048)?;
        let (_, left, right) = decompose_rows(&pattern_set.spins()?)?;
        Ok(Measurement { vectors: left.dot(&right), eigenvalues: None })
    }
}

impl Rule for Measurement {
    fn compute_distribution(&self, probe: &Probe, _: &mut Stream) -> Result<ShotDistribution> {
        let unit_count = self.vectors.ncols();
        let amplitudes =
            self.vectors.dot(&probe.spins(unit_count)) / (probe.count_known().max(1) as f64).sqrt();
        let Some(eigenvalues) = &self.eigenvalues else {
            return Ok(ShotDistribution::weighted(amplitudes.pow2().to_vec(), Outcomes::Patterns));
        };
        let (tolerance, mut parts) = (
            RELATIVE_TOLERANCE * eigenvalues[eigenvalues.len() - 1],
            self.vectors.outer_iter().zip(amplitudes),
        );
        let (states, probabilities) = (eigenvalues.chunk_by(|a, b| b - a <= tolerance))
            .map(|equal| {
                let mut projection = Array1::zeros(unit_count);
                parts
                    .by_ref()
                    .take(equal.len())
                    .for_each(|(vector, amplitude)| projection.scaled_add(amplitude, &vector));
                // Where the state has no amplitude, the probe's bit is retained.
                (
                    pack(unit_count, |unit| projection[unit] + RELATIVE_TOLERANCE * probe.spin(unit) < 0.0),
                    projection.dot(&projection),
                )
            })
            .unzip();
        Ok(ShotDistribution::weighted(probabilities, |probabilities| Outcomes::Listed(states, probabilities)))
    }

    /// The loading of the probe, and a unitary that maps each measured vector to a basis state.
    fn cost(&self) -> Result<Cost> {
        // Linearly dependent vectors are projections of orthonormal ones, with a further dimension for each dependency.
        let ((vector_count, unit_count), rank) =
            (self.vectors.dim(), self.vectors.pow2().sum().round() as usize);
        let qubits = count_index_qubits(unit_count + vector_count.saturating_sub(rank));
        Ok(count_shot_cost(
            (GateCounts::loading(count_index_qubits(unit_count)) + GateCounts::unitary(qubits))
                .to_resources(qubits),
            1.0,
        ))
    }
}
