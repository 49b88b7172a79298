//! Recall by Hamming distance (Trugenberger 2001, 2002).

use std::f64::consts::FRAC_PI_2;
use std::num::NonZero;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bits::is_set;
use super::distribution::{Outcomes, Rule, ShotDistribution, VotingRule, count_shot_cost};
use super::patterns::{PatternSet, Probe, nearest};
use super::{Memory, storage};
use crate::error::check_range;
use crate::primitives::Shots;
use crate::primitives::gate_counts::GateCounts;
use crate::random::Stream;
use crate::{Batch, Circuit, Cost, Instruction, Method, Options, Readout, Result, interrupt};

/// The default `b` bounds the total weight of all other patterns by this, relative to a pattern one bit from the probe.
const MAX_OTHER_WEIGHT: f64 = 1e-4;
/// Rounds that only separate close patterns stop when the nearest pattern retains this fraction of its weight.
const MIN_RETENTION: f64 = 0.1;
/// Patterns are close if they differ in fewer than `units / CLOSE_DIVISOR` bits.
const CLOSE_DIVISOR: usize = 4;
/// The number of patterns whose distances determine the default `b`.
const SAMPLED_PATTERNS: usize = 64;

/// Each of `b` rounds retains a pattern at distance `d` with probability `cos²(π d / 2n)`, over `n` known bits.
///
/// An attempt is accepted if every round's control qubit reads 0. The paper has `b` such qubits; here one is
/// measured after each round.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct HammingMemory {
    /// The number of rounds. `None` is the minimum that separates the stored patterns, reduced for a probe that so
    /// many rounds would reject.
    pub b: Option<u64>,
    /// The maximum number of attempts per probe. `Auto` is 100 for each stored pattern.
    pub max_attempts: Shots,
    /// How an attempt is run.
    pub method: Method,
}

#[derive(Debug)]
pub(super) struct Filter {
    pattern_set: Arc<PatternSet>,
    voting_rule: VotingRule,
    /// The minimum and maximum number of rounds for a probe.
    min_rounds: u64,
    rounds: u64,
    method: Method,
}

/// The log probability that one round retains a pattern. The sine is exactly 0 where no bit agrees.
fn log_retention(distance: usize, known: usize) -> f64 {
    2.0 * (FRAC_PI_2 * (1.0 - distance as f64 / known.max(1) as f64)).sin().ln()
}

/// The number of rounds that separates the patterns, if those closer than `min_distance` count as unrelated.
fn count_separating_rounds(pattern_set: &PatternSet, min_distance: usize) -> Result<u64> {
    let (units, unrelated_distance) = (pattern_set.units, pattern_set.units.div_ceil(2));
    let max_rounds = (MIN_RETENTION.ln() / log_retention(1, units)).max(1.0) as u64;
    // A flipped bit reduces another pattern's distance by 1. Very close ones are separated only for exact probes.
    let log_ratio = |d: usize| {
        if d > 2 { log_retention(d - 1, units) - log_retention(1, units) } else { log_retention(d, units) }
    };
    let (log_ratios, mut rounds) = (Vec::from_iter((1..=unrelated_distance).map(log_ratio)), 1);
    for pattern in pattern_set.patterns().step_by(pattern_set.len().div_ceil(SAMPLED_PATTERNS)) {
        interrupt::check()?;
        // The pattern itself is counted as unrelated, so that a memory of one pattern rejects unrelated probes.
        let mut counts = vec![0.0; unrelated_distance];
        for distance in pattern_set.distances(pattern, &pattern_set.unit_mask) {
            counts[if distance < min_distance {
                unrelated_distance
            } else {
                distance.min(unrelated_distance)
            } - 1] += 1.0;
        }
        let other_weight =
            |b: u64| counts.iter().zip(&log_ratios).map(|(n, log)| n * (b as f64 * log).exp()).sum::<f64>();
        let mut high = if other_weight(rounds) <= MAX_OTHER_WEIGHT { rounds } else { max_rounds };
        while rounds < high {
            let middle = rounds.midpoint(high);
            (rounds, high) =
                if other_weight(middle) <= MAX_OTHER_WEIGHT { (rounds, middle) } else { (middle + 1, high) };
        }
    }
    Ok(rounds)
}

impl HammingMemory {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<Filter> {
        let voting_rule = VotingRule::with_retries(self.max_attempts, pattern_set)?;
        storage::check_distinct(pattern_set)?;
        let choose =
            |min_distance| self.b.map_or_else(|| count_separating_rounds(pattern_set, min_distance), Ok);
        let rounds = choose(1)?;
        let min_rounds = choose((pattern_set.units / CLOSE_DIVISOR).max(3))?.min(rounds);
        check_range("b", rounds, 1..=1 << 53)?;
        let filter =
            Filter { pattern_set: pattern_set.clone(), voting_rule, min_rounds, rounds, method: self.method };
        if self.method == Method::Circuit {
            storage::check_runnable(pattern_set, filter.estimate_gate_count())?;
        }
        Ok(filter)
    }
}

impl Filter {
    /// The number of rounds for a probe that is at `distance` from its nearest pattern, over `known` bits.
    fn choose_rounds(&self, distance: usize, known: usize) -> u64 {
        ((MIN_RETENTION.ln() / log_retention(distance, known)).abs() as u64)
            .clamp(self.min_rounds, self.rounds)
    }

    fn count_rounds(&self, probe: &Probe) -> u64 {
        self.choose_rounds(
            nearest(&self.pattern_set.distances(&probe.bits, &probe.known)).1,
            probe.count_known(),
        )
    }

    fn estimate_gate_count(&self) -> f64 {
        self.rounds as f64 * (self.pattern_set.units as f64 + 4.0)
    }

    /// `exp(i π d Z / 2n)` on the control, between Hadamard gates. The probe is classical, so it sets only signs.
    fn round(&self, probe: &Probe) -> Result<Circuit> {
        let (control, known) = (self.pattern_set.units, probe.count_known() as f64);
        let (mut round, angle) = (Circuit::new(control + 1)?, FRAC_PI_2 / known.max(1.0));
        round.gate("h", [], [control])?.gate("rz", [(-angle * known).into()], [control])?;
        for unit in (0..control).filter(|&unit| is_set(&probe.known, unit)) {
            round.gate("rzz", [(angle * probe.spin(unit)).into()], [unit, control])?;
        }
        round.gate("h", [], [control])?;
        Ok(round)
    }

    fn emulate(&self, probe: &Probe) -> ShotDistribution {
        let (known, distances) = (probe.count_known(), self.pattern_set.distances(&probe.bits, &probe.known));
        let min_distance = nearest(&distances).1;
        let round_count = self.choose_rounds(min_distance, known) as f64;
        let log_weight = |distance| round_count * log_retention(distance, known);
        if log_weight(min_distance) == f64::NEG_INFINITY {
            return ShotDistribution::deterministic(None);
        }
        // Weights are taken relative to the nearest pattern's, so that none that matters underflows.
        let (mut by_distance, count) = (vec![None; known + 1], self.pattern_set.len() as f64);
        let weight = |&d: &usize| {
            *by_distance[d].get_or_insert_with(|| (log_weight(d) - log_weight(min_distance)).exp() / count)
        };
        let mut distribution =
            ShotDistribution::weighted(distances.iter().map(weight).collect(), Outcomes::Patterns);
        distribution.log_acceptance += log_weight(min_distance);
        distribution
    }

    /// Runs the rounds on the simulator, post-selecting on control 0 after each.
    fn run(&self, probe: &Probe) -> Result<ShotDistribution> {
        let options = Options { threads: NonZero::new(1), ..Options::default() };
        let stored = storage::circuit(&self.pattern_set, 0.0)?.compile(Readout::State, &options)?;
        let round = self.round(probe)?.compile(Readout::State, &options)?;
        let (mut state, mut log_acceptance) = (stored.run(&Batch::single(&[]))?.into_complex(), 0.0);
        for _ in 0..self.count_rounds(probe) {
            let start = Batch { states: Some(state.view()), ..Batch::single(&[]) };
            state = round.run(&start)?.into_complex();
            state.slice_mut(ndarray::s![.., 1..;2]).fill(0.0.into());
            let acceptance: f64 = state.iter().map(|amplitude| amplitude.norm_sqr()).sum();
            // For a pattern that agrees in no bit, only rounding error remains.
            if acceptance < 1e-20 {
                return Ok(ShotDistribution::deterministic(None));
            }
            state.mapv_inplace(|amplitude| amplitude / acceptance.sqrt());
            log_acceptance += acceptance.ln();
        }
        let get_probability = |pattern| state[[0, 2 * self.pattern_set.basis_state(pattern)]].norm_sqr();
        Ok(ShotDistribution {
            log_acceptance,
            outcomes: Outcomes::Patterns(self.pattern_set.patterns().map(get_probability).collect()),
        })
    }
}

impl Rule for Filter {
    fn compute_distribution(&self, probe: &Probe, _: &mut Stream) -> Result<ShotDistribution> {
        if self.method == Method::Emulate { Ok(self.emulate(probe)) } else { self.run(probe) }
    }

    fn voting_rule(&self) -> VotingRule {
        self.voting_rule
    }

    fn cost(&self) -> Result<Cost> {
        let unit_count = self.pattern_set.units as f64;
        let gate_counts = storage::count_gates(&self.pattern_set)
            + GateCounts::serial(2.0 * unit_count, unit_count + 3.0) * self.rounds as f64;
        let attempts = (-self.emulate(&self.pattern_set.exact_probe(0)).log_acceptance).exp();
        Ok(count_shot_cost(gate_counts.to_resources(self.pattern_set.units + 1), attempts))
    }

    /// Its classical bits are the units, and then the control of each round.
    fn circuit(&self, probe: &Probe) -> Result<Circuit> {
        let (unit_count, mut circuit) =
            (self.pattern_set.units, storage::circuit(&self.pattern_set, self.estimate_gate_count())?);
        let round = self.round(probe)?;
        for bit in unit_count..unit_count + self.count_rounds(probe) as usize {
            circuit
                .extend(round.instructions().iter().cloned())?
                .append(Instruction::Measure { qubit: unit_count, bit })?;
        }
        circuit.extend((0..unit_count).map(|qubit| Instruction::Measure { qubit, bit: qubit }))?;
        Ok(circuit)
    }
}

impl Memory {
    /// The `b` of a [`HammingMemory`]: its explicit value, or the maximum for any probe.
    pub fn rounds(&self) -> Result<u64> {
        Ok(self.rule::<Filter>("a HammingMemory")?.rounds)
    }
}
