//! Completing a pattern by Grover's search in the stored state (Ventura and Martinez 2000).

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bits::{distance, is_set};
use super::distribution::{Outcomes, Rule, ShotDistribution, VotingRule, count_shot_cost};
use super::patterns::{PatternSet, Probe};
use super::storage::{self, controls};
use crate::error::check_range;
use crate::primitives::gate_counts::GateCounts;
use crate::primitives::{Shots, build_phase_flip, compute_outcome_probabilities};
use crate::random::Stream;
use crate::{Circuit, Cost, Method, Operation, Result};

/// Up to this many iterations, the first peak is located by linear search.
const MAX_SCANNED_ITERATIONS: u64 = 64;

/// Finds a stored pattern that matches the probe's known bits. It does not correct errors.
///
/// An attempt is rejected if its outcome does not match those bits. An accepted outcome may still be unstored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct CompletionMemory {
    /// The number of iterations after the two initial rounds. `None` stops at the first peak of success.
    pub iterations: Option<u64>,
    /// The maximum number of attempts per probe. `Auto` is 100 for each stored pattern.
    pub max_attempts: Shots,
    /// How an attempt is run.
    pub method: Method,
}

#[derive(Debug)]
pub(super) struct Completion {
    params: CompletionMemory,
    pattern_set: Arc<PatternSet>,
    voting_rule: VotingRule,
}

impl CompletionMemory {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<Completion> {
        // The number of strings of this many bits is finite in float64.
        pattern_set.check_size("CompletionMemory", 1000, usize::MAX)?;
        check_range("iterations", self.iterations.unwrap_or(0), 0..=1 << 32)?;
        storage::check_distinct(pattern_set)?;
        if self.method == Method::Circuit {
            storage::check_runnable(pattern_set, 0.0)?;
        }
        Ok(Completion {
            params: self.clone(),
            pattern_set: pattern_set.clone(),
            voting_rule: VotingRule::with_retries(self.max_attempts, pattern_set)?,
        })
    }
}

/// The state after the initial rounds. Amplitudes are equal within each of four classes of strings: the stored
/// matches, the other matches, the other stored strings, and all remaining strings.
struct Classes {
    counts: [f64; 4],
    amplitudes: [f64; 4],
}

impl Classes {
    fn new(pattern_set: &PatternSet, probe: &Probe, hits: usize) -> Self {
        let (strings, stored, hits) =
            ((pattern_set.units as f64).exp2(), pattern_set.len() as f64, hits as f64);
        let matches = strings / (probe.count_known() as f64).exp2();
        let counts = [hits, matches - hits, stored - hits, strings - matches - (stored - hits)];
        let mut amplitudes = [1.0, 0.0, 1.0, 0.0].map(|a| a / stored.sqrt());
        for negated in [[0, 1], [0, 2]] {
            negated.into_iter().for_each(|class| amplitudes[class] *= -1.0);
            let mean = (0..4).map(|class| counts[class] * amplitudes[class]).sum::<f64>() / strings;
            amplitudes = amplitudes.map(|amplitude| 2.0 * mean - amplitude);
        }
        Self { counts, amplitudes }
    }

    /// An iteration rotates the mean of the matches against the mean of the others, and preserves the differences
    /// among the matches. Returns the number of matches, and the radius, phase and angle of that rotation.
    fn compute_rotation(&self) -> [f64; 4] {
        let Self { counts: c, amplitudes: a } = self;
        let (matches, others) = (c[0] + c[1], c[2] + c[3]);
        let matching_component = (c[0] * a[0] + c[1] * a[1]) / matches.sqrt();
        let orthogonal_component = (c[2] * a[2] + c[3] * a[3]) / others.max(1.0).sqrt();
        [
            matches,
            matching_component.hypot(orthogonal_component),
            matching_component.atan2(orthogonal_component),
            2.0 * matches.sqrt().atan2(others.sqrt()),
        ]
    }

    /// The probability of one stored match, and of one other match.
    fn compute_probabilities(&self, iteration_count: u64) -> [f64; 2] {
        let [matches, radius, phase, angle] = self.compute_rotation();
        let shift = radius * ((phase + iteration_count as f64 * angle).sin() - phase.sin()) / matches.sqrt();
        [0, 1].map(|class| (self.amplitudes[class] + shift).powi(2))
    }

    fn first_peak(&self) -> u64 {
        let is_peak = |&k: &u64| {
            self.counts[0] == 0.0
                || self.compute_probabilities(k + 1)[0] <= self.compute_probabilities(k)[0] * (1.0 + 1e-9)
        };
        (0..MAX_SCANNED_ITERATIONS).find(is_peak).unwrap_or_else(|| {
            let [_, _, phase, angle] = self.compute_rotation();
            ((FRAC_PI_2 - phase).rem_euclid(PI) / angle).round() as u64
        })
    }
}

impl Completion {
    /// Whether each pattern matches, the classes, and the iterations.
    fn plan(&self, probe: &Probe) -> (Vec<bool>, Classes, u64) {
        let hits =
            Vec::from_iter(self.pattern_set.distances(&probe.bits, &probe.known).iter().map(|&d| d == 0));
        let classes = Classes::new(&self.pattern_set, probe, hits.iter().filter(|&&hit| hit).count());
        let iterations = self.params.iterations.unwrap_or_else(|| classes.first_peak());
        (hits, classes, iterations)
    }

    fn estimate_gate_count(&self, iteration_count: u64) -> f64 {
        self.pattern_set.len() as f64
            + (iteration_count as f64 + 2.0) * (2.0 * self.pattern_set.units as f64 + 2.0)
    }
}

impl Rule for Completion {
    fn compute_distribution(&self, probe: &Probe, _: &mut Stream) -> Result<ShotDistribution> {
        let (pattern_set, (hits, classes, iterations)) = (&*self.pattern_set, self.plan(probe));
        let (mut probabilities, unstored): (Vec<_>, _) = if self.params.method == Method::Emulate {
            let [stored, unstored] = classes.compute_probabilities(iterations);
            (hits.iter().map(|&hit| f64::from(hit) * stored).collect(), unstored * classes.counts[1])
        } else {
            storage::check_runnable(pattern_set, self.estimate_gate_count(iterations))?;
            let mut distribution =
                compute_outcome_probabilities(&self.circuit(probe)?, 0..pattern_set.units)?;
            let (bits, known) = (pattern_set.basis_state(&probe.bits), pattern_set.basis_state(&probe.known));
            distribution.iter_mut().enumerate().for_each(|(state, p)| *p *= f64::from(state & known == bits));
            (
                pattern_set
                    .patterns()
                    .map(|p| std::mem::take(&mut distribution[pattern_set.basis_state(p)]))
                    .collect(),
                distribution.iter().sum(),
            )
        };
        probabilities.push(unstored);
        Ok(ShotDistribution::weighted(probabilities, |mut probabilities| {
            let unstored = probabilities.pop().unwrap_or_default();
            Outcomes::Completions(probabilities, unstored, classes.counts[1])
        }))
    }

    fn voting_rule(&self) -> VotingRule {
        self.voting_rule
    }

    fn cost(&self) -> Result<Cost> {
        let (pattern_set, unit_count) = (&*self.pattern_set, self.pattern_set.units);
        let ((_, classes, iteration_count), phase) =
            (self.plan(&pattern_set.exact_probe(0)), GateCounts::controlled_phase(unit_count));
        let matching = phase
            + GateCounts::one_qubit_layer(distance(pattern_set.pattern(0), &pattern_set.unit_mask)) * 2.0;
        let inversion = phase + GateCounts::one_qubit_layer(unit_count) * 4.0;
        let stored = phase * pattern_set.len() as f64 + storage::open_controls(pattern_set);
        let gate_counts = storage::count_gates(pattern_set)
            + stored
            + inversion
            + (matching + inversion) * (iteration_count as f64 + 1.0);
        Ok(count_shot_cost(
            gate_counts.to_resources(unit_count + 1),
            classes.compute_probabilities(iteration_count)[0].recip(),
        ))
    }

    fn circuit(&self, probe: &Probe) -> Result<Circuit> {
        let (unit_count, iteration_count) = (self.pattern_set.units, self.plan(probe).2);
        let mut circuit = storage::circuit(&self.pattern_set, self.estimate_gate_count(iteration_count))?;
        let negate = Operation::named("gphase", [PI.into()], [])?;
        let matches = negate
            .clone()
            .controlled(controls(&probe.bits, (0..unit_count).filter(|&u| is_set(&probe.known, u))));
        let hadamards =
            (0..unit_count).map(|unit| Operation::named("h", [], [unit])).collect::<Result<Vec<_>, _>>()?;
        let inversion = [&hadamards[..], &[build_phase_flip(0..unit_count, 0)?], &hadamards].concat();
        for round in 0..iteration_count + 2 {
            if round == 1 {
                circuit.extend(
                    self.pattern_set
                        .patterns()
                        .map(|p| negate.clone().controlled(controls(p, 0..unit_count))),
                )?;
            } else {
                circuit.append(matches.clone())?;
            }
            circuit.extend(inversion.iter().cloned())?;
        }
        Ok(circuit)
    }
}
