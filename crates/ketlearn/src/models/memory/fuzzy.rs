//! The memory with fuzzy weights of Rigatos and Tzafestas (2006). It is classical.

use std::sync::Arc;

use ndarray::{Array1, Array2};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::bits::{Bits, flip, spin};
use super::distribution::{Outcomes, Rule, ShotDistribution, VotingRule};
use super::patterns::{PatternSet, Probe};
use crate::error::check_range;
use crate::random::Stream;
use crate::{Result, interrupt};

/// Each Hebbian weight belongs to two adjacent centers, with memberships that are interpreted as squared amplitudes.
///
/// A shot measures every weight, and runs Hopfield's ordered updates on the rounded matrix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct FuzzyMemory {
    /// The number of centers. They are evenly spaced from minus to plus the largest absolute weight.
    pub n_levels: usize,
    /// The output is the most frequent outcome of this many shots.
    pub shots: usize,
    /// As for [`Hopfield`](super::Hopfield).
    pub tolerance: f64,
}

impl Default for FuzzyMemory {
    fn default() -> Self {
        Self { n_levels: 5, shots: 15, tolerance: 0.05 }
    }
}

#[derive(Debug)]
pub(super) struct Mixture {
    pattern_set: Arc<PatternSet>,
    voting_rule: VotingRule,
    /// Each weight's fractional index among the centers, from 0 to `last`.
    positions: Array2<f64>,
    last: f64,
    largest: f64,
}

impl FuzzyMemory {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<Mixture> {
        pattern_set.check_size("FuzzyMemory", 4096, 4096)?;
        check_range("n_levels", self.n_levels, 2..=1_000_000)?;
        let (voting_rule, weights) =
            (VotingRule::with_shots(self.shots)?.with_tolerance(self.tolerance)?, pattern_set.weights()?);
        let (last, largest) =
            (self.n_levels as f64 - 1.0, weights.fold(f64::MIN_POSITIVE, |a, w| w.abs().max(a)));
        let positions = weights.mapv_into(|weight| (weight / largest + 1.0) * last / 2.0);
        Ok(Mixture { pattern_set: pattern_set.clone(), voting_rule, positions, last, largest })
    }
}

impl Mixture {
    fn run_shot(&self, mut bits: Bits, rng: &mut Stream) -> Result<Bits> {
        // In units of half a spacing the centers are integers, so fields and ties are exact.
        let (unit_count, mut changed) = (self.pattern_set.units, true);
        let mut weights = vec![0.0; unit_count * unit_count];
        for (i, positions) in self.positions.outer_iter().enumerate() {
            for (j, position) in positions.iter().take(i).enumerate() {
                let center =
                    2.0 * f64::from((position + rng.random::<f64>()).min(self.last) as u32) - self.last;
                (weights[i * unit_count + j], weights[j * unit_count + i]) = (center, center);
            }
        }
        let weights =
            Array2::from_shape_vec((unit_count, unit_count), weights).expect("the matrix is square");
        let mut fields = weights.dot(&Array1::from_shape_fn(unit_count, |unit| spin(&bits, unit)));
        while std::mem::take(&mut changed) {
            interrupt::check()?;
            for unit in 0..unit_count {
                if fields[unit] * spin(&bits, unit) < 0.0 {
                    flip(&mut bits, unit);
                    fields.scaled_add(2.0 * spin(&bits, unit), &weights.row(unit));
                    changed = true;
                }
            }
        }
        Ok(bits)
    }
}

impl Rule for Mixture {
    fn compute_distribution(&self, probe: &Probe, rng: &mut Stream) -> Result<ShotDistribution> {
        let start = self.pattern_set.fill_unknown_units(probe);
        let shots = (0..self.voting_rule.shots).map(|_| self.run_shot(start.clone(), rng));
        Ok(Outcomes::Sampled(shots.collect::<Result<_>>()?).into())
    }

    fn voting_rule(&self) -> VotingRule {
        self.voting_rule
    }
}

impl Memory {
    /// For each weight of a [`FuzzyMemory`]: the center below it, the center above, and its membership of the first.
    pub fn memberships(&self) -> Result<[Array2<f64>; 3]> {
        let Mixture { positions, last, largest, .. } = self.rule("a FuzzyMemory")?;
        let lower = positions.mapv(|position| position.floor().min(last - 1.0));
        let centers = |offset: f64| lower.mapv(|level| (2.0 * (level + offset) / last - 1.0) * largest);
        Ok([centers(0.0), centers(1.0), 1.0 - (positions - &lower)])
    }
}
