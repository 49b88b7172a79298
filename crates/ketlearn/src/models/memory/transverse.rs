//! The Hopfield model in a transverse field (Nishimori and Nonomura 1996).

use std::sync::Arc;

use ndarray::{Array1, ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::Retrieval;
use super::distribution::{Rule, ShotDistribution, VotingRule};
use super::graded::{Hebb, Relaxation, signs};
use super::patterns::{PatternSet, Probe};
use crate::algorithms::annealing::{Ising, Sampler};
use crate::error::check_range;
use crate::random::Stream;
use crate::{Cost, Error, Result};

const EXPECTED_TYPE: &str = "a TransverseHopfield";

/// The maximum time for the mean field to converge.
const MAX_TIME: usize = 10_000;

/// The maximum unit count for exact diagonalization.
const MAX_EXACT_UNITS: usize = 10;

/// The thermal state of `H = -½ Σ w_ij Z_i Z_j - field Σ X_i`.
///
/// The paper has no dynamics. Here a recall lets the mean field relax from the probe, and reads its signs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct TransverseHopfield {
    /// The transverse field.
    pub field: f64,
    /// The inverse temperature.
    pub beta: f64,
    /// As for [`Hopfield`](super::Hopfield).
    pub tolerance: f64,
}

impl Default for TransverseHopfield {
    fn default() -> Self {
        Self { field: 0.2, beta: 10.0, tolerance: 0.05 }
    }
}

#[derive(Debug)]
pub(super) struct MeanField {
    params: TransverseHopfield,
    voting_rule: VotingRule,
    hebb: Hebb,
}

impl TransverseHopfield {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<MeanField> {
        check_range("field", self.field, 0.0..=10.0)?;
        check_range("beta", self.beta, 1e-3..=100.0)?;
        let voting_rule = VotingRule::SINGLE_SHOT.with_tolerance(self.tolerance)?;
        Ok(MeanField { params: self.clone(), voting_rule, hebb: Hebb::new(pattern_set)? })
    }
}

impl MeanField {
    /// Each `<Z_i>` at the fixed point.
    fn compute_magnetization(&self, probe: &Probe) -> Result<Option<Array1<f64>>> {
        let TransverseHopfield { field, beta, .. } = self.params;
        let relaxation = Relaxation { hebb: &self.hebb, thresholds: &[], beta, field, max_time: MAX_TIME };
        relaxation.run(probe.spins(self.hebb.0.ncols()), &mut |_| {})
    }
}

impl Rule for MeanField {
    fn compute_distribution(&self, probe: &Probe, _: &mut Stream) -> Result<ShotDistribution> {
        Ok(ShotDistribution::deterministic(self.compute_magnetization(probe)?.and_then(signs)))
    }

    fn voting_rule(&self) -> VotingRule {
        self.voting_rule
    }

    fn cost(&self) -> Result<Cost> {
        Ok(Cost::of_analog_run(self.hebb.0.ncols(), None))
    }
}

impl Retrieval<'_> {
    /// The overlap with each pattern at the fixed point of a [`TransverseHopfield`]'s mean field, from a probe.
    pub fn resting_overlaps(&self, probe: ArrayView1<'_, f64>) -> Result<Array1<f64>> {
        let model = self.rule::<MeanField>(EXPECTED_TYPE)?;
        let TransverseHopfield { field, beta, .. } = model.params;
        let convergence_error = || {
            Error::not_converged(
                format!("the mean field with field={field} and beta={beta}"),
                Some("move them off the phase boundary".into()),
            )
        };
        Ok(model.hebb.overlaps(
            &model
                .compute_magnetization(&self.pattern_set.probe(0, probe)?)?
                .ok_or_else(convergence_error)?,
        ))
    }

    /// The mean square of each overlap in a [`TransverseHopfield`]'s thermal state, where the overlap's own mean is
    /// 0 by symmetry. It is exact up to 10 units, and beyond them comes from `sample_count` path-integral samples.
    pub fn squared_overlaps(&self, sample_count: usize) -> Result<Array1<f64>> {
        let (MeanField { params: TransverseHopfield { field, beta, .. }, hebb, .. }, unit_count) =
            (self.rule(EXPECTED_TYPE)?, self.pattern_set.units);
        let ising = Ising::new(beta * field, Array1::zeros(unit_count), self.weights()? * *beta)?;
        let sampler = if unit_count <= MAX_EXACT_UNITS { Sampler::Exact } else { Sampler::MonteCarlo };
        let pairs = ising.averages(sample_count, sampler, self.seed, self.threads())?.pairs;
        Ok((hebb.0.dot(&pairs) * &hebb.0).sum_axis(Axis(1)) / (unit_count as f64).powi(2))
    }
}
