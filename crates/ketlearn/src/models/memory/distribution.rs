//! The interface of a memory type, which is the distribution of one shot, and the sampling of outputs from it.

use std::any::Any;
use std::collections::HashMap;
use std::fmt::Debug;

use rand::RngExt;
use rand_distr::weighted::WeightedIndex;

use super::bits::Bits;
use super::patterns::{PatternSet, Probe};
use crate::error::check_range;
use crate::primitives::{Shots, check_count, draw};
use crate::random::Stream;
use crate::{Circuit, Cost, Error, Resources, Result};

/// The default number of attempts per stored pattern. A probe equal to a pattern needs about one per pattern.
const ATTEMPTS_PER_PATTERN: f64 = 100.0;

/// A type of memory, prepared for one set of patterns.
pub trait Rule: Any + Debug + Send + Sync {
    fn compute_distribution(&self, probe: &Probe, rng: &mut Stream) -> Result<ShotDistribution>;

    fn voting_rule(&self) -> VotingRule {
        VotingRule::SINGLE_SHOT
    }

    /// The device cost of one recall of the first stored pattern.
    fn cost(&self) -> Result<Cost> {
        Ok(Cost::default())
    }

    fn circuit(&self, _: &Probe) -> Result<Circuit> {
        Err(Error::unsupported(
            "building a recall circuit",
            "the memory must be a CompletionMemory, HammingMemory or AdiabaticMemory",
        ))
    }
}

/// How shots are reduced to one output.
#[derive(Debug, Clone, Copy)]
pub struct VotingRule {
    /// The output is the most frequent outcome of this many shots.
    pub shots: usize,
    /// The maximum number of attempts for an accepted shot. `None` is unlimited.
    pub max_attempts: Option<u64>,
    /// The maximum fraction of bits in which an output may differ from a stored pattern and still match it.
    pub tolerance: f64,
}

impl VotingRule {
    pub const SINGLE_SHOT: Self = Self { shots: 1, max_attempts: Some(1), tolerance: 0.0 };

    pub fn with_shots(shot_count: usize) -> Result<Self> {
        check_range("shots", shot_count, 1..=1_000_000)
            .map(|()| Self { shots: shot_count, ..Self::SINGLE_SHOT })
    }

    pub fn with_retries(max_attempts: Shots, pattern_set: &PatternSet) -> Result<Self> {
        let max_attempts = max_attempts.count(ATTEMPTS_PER_PATTERN * pattern_set.len() as f64);
        check_count("max_attempts", max_attempts).map(|()| Self { max_attempts, ..Self::SINGLE_SHOT })
    }

    pub fn with_tolerance(self, tolerance: f64) -> Result<Self> {
        check_range("tolerance", tolerance, 0.0..=0.5).map(|()| Self { tolerance, ..self })
    }
}

/// The cost of this many shots of one circuit.
pub fn count_shot_cost(circuit: Resources, shots: f64) -> Cost {
    Cost::of_run(Some(shots.round() as u64), 0).with_circuit(circuit)
}

/// The distribution of one shot.
#[derive(Debug)]
pub struct ShotDistribution {
    /// The log probability that the shot is accepted.
    pub log_acceptance: f64,
    /// The distribution of the output, conditioned on acceptance.
    pub outcomes: Outcomes,
}

#[derive(Debug)]
pub enum Outcomes {
    /// The probability of each stored pattern.
    Patterns(Vec<f64>),
    /// The probability of each stored pattern, and the total probability and count of the unstored completions.
    Completions(Vec<f64>, f64, f64),
    /// The probability of each basis state.
    Strings(Vec<f64>),
    /// A list of strings, and the probability of each.
    Listed(Vec<Bits>, Vec<f64>),
    /// The outcomes of all shots, if the distribution is not available.
    Sampled(Vec<Bits>),
}

impl From<Outcomes> for ShotDistribution {
    fn from(outcomes: Outcomes) -> Self {
        Self { log_acceptance: 0.0, outcomes }
    }
}

/// One probe's result. The default is "not recognized".
#[derive(Debug, Default)]
pub struct RecallOutput {
    pub state: Option<Bits>,
    pub index: Option<usize>,
    pub probability: f64,
    pub attempts: u64,
}

impl ShotDistribution {
    /// Always outputs `state`, or always rejects if it is `None`.
    pub fn deterministic(state: Option<Bits>) -> Self {
        match state {
            Some(state) => Outcomes::Listed(vec![state], vec![1.0]).into(),
            None => Self::weighted(Vec::new(), Outcomes::Patterns),
        }
    }

    /// From the probability of each output in one shot. They may sum to less than 1.
    pub fn weighted(mut probabilities: Vec<f64>, outcomes: impl FnOnce(Vec<f64>) -> Outcomes) -> Self {
        let total: f64 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|probability| *probability /= total.max(f64::MIN_POSITIVE));
        Self { log_acceptance: total.min(1.0).ln(), outcomes: outcomes(probabilities) }
    }

    /// The probability that the output matches each stored pattern.
    pub fn compute_pattern_probabilities(&self, pattern_set: &PatternSet, tolerance: f64) -> Vec<f64> {
        let mut probabilities = vec![0.0; pattern_set.len()];
        let mut add = |state: &Bits, probability: f64| {
            pattern_set
                .find(state, tolerance)
                .into_iter()
                .for_each(|index| probabilities[index] += probability);
        };
        match &self.outcomes {
            Outcomes::Patterns(stored_probabilities) | Outcomes::Completions(stored_probabilities, ..) => {
                probabilities[..stored_probabilities.len()].copy_from_slice(stored_probabilities)
            }
            Outcomes::Strings(distribution) => {
                probabilities =
                    pattern_set.patterns().map(|p| distribution[pattern_set.basis_state(p)]).collect()
            }
            Outcomes::Listed(states, distribution) => {
                states.iter().zip(distribution).for_each(|(state, &p)| add(state, p))
            }
            Outcomes::Sampled(states) => {
                states.iter().for_each(|state| add(state, 1.0 / states.len() as f64))
            }
        }
        probabilities
    }

    pub fn sample_output(
        self,
        pattern_set: &PatternSet,
        probe: &Probe,
        voting_rule: VotingRule,
        rng: &mut Stream,
    ) -> RecallOutput {
        let Some(attempts) = self.sample_attempt_count(voting_rule.max_attempts, rng) else {
            return RecallOutput {
                attempts: voting_rule.max_attempts.unwrap_or(u64::MAX),
                ..RecallOutput::default()
            };
        };
        let stored = |index: usize, probabilities: &[f64]| {
            (pattern_set.pattern(index).into(), Some(index), probabilities[index])
        };
        let (state, index, probability) = match self.outcomes {
            Outcomes::Completions(_, probability, count) if rng.random::<f64>() < probability => {
                (sample_unstored_completion(pattern_set, probe, rng), None, probability / count)
            }
            Outcomes::Patterns(probabilities) | Outcomes::Completions(probabilities, ..) => {
                stored(draw(&probabilities, rng), &probabilities)
            }
            Outcomes::Strings(distribution) => {
                let sampler =
                    WeightedIndex::new(distribution.iter().map(|p| p.max(0.0))).expect("it sums to 1");
                let shots = Vec::from_iter((0..voting_rule.shots).map(|_| rng.sample(&sampler)));
                let state = *most_frequent(&shots).0;
                (pattern_set.string(state), None, distribution[state])
            }
            Outcomes::Listed(mut states, distribution) => {
                let sampled_index = if distribution.len() > 1 { draw(&distribution, rng) } else { 0 };
                (states.swap_remove(sampled_index), None, distribution[sampled_index])
            }
            Outcomes::Sampled(states) => {
                let (state, count) = most_frequent(&states);
                (
                    state.clone(),
                    None,
                    if states.len() > 1 { count as f64 / states.len() as f64 } else { f64::NAN },
                )
            }
        };
        let index = index.or_else(|| pattern_set.find(&state, voting_rule.tolerance));
        RecallOutput {
            state: Some(state),
            index,
            probability,
            attempts: attempts.saturating_mul(voting_rule.shots as u64),
        }
    }

    /// Samples the number of attempts up to the first accepted one, from its geometric distribution.
    fn sample_attempt_count(&self, limit: Option<u64>, rng: &mut Stream) -> Option<u64> {
        if self.log_acceptance >= 0.0 {
            return Some(1);
        }
        let exponential: f64 = rng.sample(rand_distr::Exp1);
        let attempts = ((exponential / -(-self.log_acceptance.exp()).ln_1p()).ceil() as u64).max(1);
        (self.log_acceptance.is_finite() && limit.is_none_or(|limit| attempts <= limit)).then_some(attempts)
    }
}

/// Returns the most frequent outcome and its count. Ties go to the earliest, which favors no string.
fn most_frequent<T: Eq + std::hash::Hash>(shots: &[T]) -> (&T, usize) {
    let mut counts = HashMap::new();
    shots.iter().for_each(|shot| *counts.entry(shot).or_insert(0) += 1);
    shots
        .iter()
        .rev()
        .map(|shot| (shot, counts[shot]))
        .max_by_key(|&(_, count)| count)
        .expect("there is at least one shot")
}

/// Samples an unstored string that matches the probe's known bits. At least one must exist.
fn sample_unstored_completion(pattern_set: &PatternSet, probe: &Probe, rng: &mut Stream) -> Bits {
    loop {
        let string =
            probe.filled(pattern_set.unit_mask.iter().map(|unit_mask| unit_mask & rng.random::<u64>()));
        if pattern_set.find(&string, 0.0).is_none() {
            return string;
        }
    }
}
