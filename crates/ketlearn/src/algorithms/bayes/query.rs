//! Sampling under evidence.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rand::RngExt;

use super::network::MAX_TABLE;
use super::{BayesianNetwork, gates};
use crate::error::check_range;
use crate::primitives::{check_run, compute_outcome_probabilities, draw};
use crate::random::{self, Stream};
use crate::{Cost, Error, Method, Result, interrupt};

/// The maximum number of accepted samples of a query.
pub const MAX_SAMPLES: u64 = 100_000_000;

/// After each failure, the range of the number of iterations grows by this factor (Boyer et al. 1998).
const GROWTH: f64 = 1.2;

/// The minimum probability of evidence that can be sampled.
const MIN_PROBABILITY: f64 = 1e-300;

/// The result of a query. Combinations of states are in row-major order.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Posterior {
    /// The relative frequency of each combination among the accepted samples.
    pub probabilities: Vec<f64>,
    /// The posterior by exact inference.
    pub exact: Vec<f64>,
    /// The probability of the evidence.
    pub evidence_probability: f64,
    /// The total number of applications of the network's circuit or its inverse. `None` for infinitely many samples.
    pub preparations: Option<f64>,
    /// The expected number of joint samples that classical rejection sampling would need.
    pub classical_preparations: Option<f64>,
    /// The cost of all attempts, with the resource counts of the longest circuit.
    pub resources: Cost,
}

impl BayesianNetwork {
    /// The joint posterior of `variables`, given the `(node, state)` pairs in `evidence`.
    ///
    /// Each of the `shots` repeats attempts, with a growing random number of iterations, until the evidence is
    /// measured. `None` is the infinite-shot limit, with the cost of the circuit without iterations.
    pub fn query(
        &self,
        variables: &[usize],
        evidence: &[(usize, usize)],
        shots: Option<u64>,
        method: Method,
        rng: &mut Stream,
    ) -> Result<Posterior> {
        self.check(variables, evidence)?;
        check_range("shots", shots, 1..=MAX_SAMPLES)?;
        let (exact, log) = self.infer(variables, evidence)?;
        let evidence_probability = log.exp();
        if log == f64::NEG_INFINITY || (shots.is_some() && evidence_probability < MIN_PROBABILITY) {
            let mut names = Vec::from_iter(
                evidence.iter().take(8).map(|observation| self.nodes[observation.0].name.clone()),
            );
            names.extend((evidence.len() > 8).then(|| format!("and {} more", evidence.len() - 8)));
            let received = if log.is_finite() {
                format!("1e{:.0}, which needs shots=None", log / std::f64::consts::LN_10)
            } else {
                "0: that evidence is impossible".into()
            };
            return Err(Error::invalid(
                format!("the probability of the evidence on {}", names.join(", ")),
                "at least 1e-300",
                received,
            ));
        }
        let angle = evidence_probability.sqrt().asin();
        let (mut cache, mut counts) = (HashMap::new(), vec![0.0; exact.len()]);
        let (mut attempt_count, mut preparations, mut longest) = (0, 0.0, 0.0f64);
        for _ in 0..shots.unwrap_or(0) {
            interrupt::check()?;
            for range in std::iter::successors(Some(1.0f64), |range| Some(range * GROWTH)) {
                let iteration_count = (rng.random::<f64>() * range.ceil()).floor();
                (attempt_count, preparations, longest) = (
                    attempt_count + 1,
                    preparations + 2.0 * iteration_count + 1.0,
                    longest.max(iteration_count),
                );
                let distribution =
                    match (method, cache.entry(iteration_count as u64)) {
                        (Method::Emulate, _) => None,
                        (_, Entry::Occupied(distribution)) => Some(distribution.into_mut()),
                        (_, Entry::Vacant(entry)) => Some(entry.insert(
                            self.compute_accepted_probabilities(variables, evidence, iteration_count as u64)?,
                        )),
                    };
                if rng.random::<f64>()
                    < distribution.as_ref().map_or_else(
                        || compute_acceptance_probability(angle, iteration_count),
                        |distribution| distribution.iter().sum(),
                    )
                {
                    distribution.into_iter().for_each(|distribution| counts[draw(distribution, rng)] += 1.0);
                    break;
                }
            }
        }
        match (method, shots) {
            // An accepted sample follows the posterior, whatever the iterations were.
            (Method::Emulate, Some(shots)) => {
                random::multinomial(rng, shots, &mut exact.clone(), &mut |k, n| counts[k] = n as f64)
            }
            (Method::Emulate, None) => counts.clone_from(&exact),
            (Method::Circuit, None) => {
                counts = self.compute_accepted_probabilities(variables, evidence, 0)?
            }
            (Method::Circuit, Some(_)) => {}
        }
        let total: f64 = counts.iter().sum();
        Ok(Posterior {
            probabilities: counts.into_iter().map(|count| count / total).collect(),
            preparations: shots.map(|_| preparations),
            classical_preparations: shots.map(|shots| shots as f64 / evidence_probability),
            resources: Cost {
                circuit: self.resources(evidence, longest)?,
                circuit_runs: attempt_count.max(1),
                shots: shots.map(|_| attempt_count),
                qram_queries: 0,
            },
            exact,
            evidence_probability,
        })
    }

    /// The probability that a run with `iteration_count` iterations measures the evidence.
    pub fn acceptance(
        &self,
        evidence: &[(usize, usize)],
        iteration_count: u64,
        method: Method,
    ) -> Result<f64> {
        self.check(&[], evidence)?;
        match method {
            Method::Emulate => Ok(compute_acceptance_probability(
                (self.infer(&[], evidence)?.1 / 2.0).exp().asin(),
                iteration_count as f64,
            )),
            Method::Circuit => Ok(self.compute_accepted_probabilities(&[], evidence, iteration_count)?[0]),
        }
    }

    /// Runs the circuit for the joint probability of the evidence and each combination of the variables' states.
    fn compute_accepted_probabilities(
        &self,
        variables: &[usize],
        evidence: &[(usize, usize)],
        iteration_count: u64,
    ) -> Result<Vec<f64>> {
        check_run(gates::CIRCUIT_NAME, self.qubits(), self.estimate_gate_count(iteration_count))?;
        let (registers, nodes) =
            (self.registers(), evidence.iter().map(|observation| &observation.0).chain(variables));
        let qubits = Vec::from_iter(nodes.flat_map(|&node| registers[node].clone()));
        let distribution = if qubits.is_empty() {
            vec![1.0]
        } else {
            compute_outcome_probabilities(&self.circuit(evidence, iteration_count)?, qubits)?
        };
        let evidence_value =
            evidence.iter().fold(0, |value, &(node, state)| value << registers[node].len() | state);
        let value_count = 1 << variables.iter().map(|&node| registers[node].len()).sum::<usize>();
        let possible = (0..value_count).filter(|&value| self.decode_states(variables, value).is_some());
        Ok(possible.map(|value| distribution[evidence_value * value_count + value]).collect())
    }

    pub(super) fn check(&self, variables: &[usize], evidence: &[(usize, usize)]) -> Result<()> {
        let mut is_listed = vec![false; self.nodes.len()];
        for (index, state) in variables.iter().map(|&node| (node, 0)).chain(evidence.iter().copied()) {
            let Some(node) = self.nodes.get(index) else {
                return Err(Error::invalid("a node", format!("below {}", self.nodes.len()), index));
            };
            if std::mem::replace(&mut is_listed[index], true) {
                return Err(Error::invalid(
                    &node.name,
                    "named once among the variables and the evidence",
                    "2 occurrences",
                ));
            }
            if state >= node.states {
                return Err(Error::invalid(
                    format!("the state of {}", node.name),
                    format!("below {}", node.states),
                    state,
                ));
            }
        }
        match variables.iter().fold(1, |size: usize, &node| size.saturating_mul(self.nodes[node].states)) {
            ..=MAX_TABLE => Ok(()),
            size => Err(Error::invalid("the combinations of the variables' states", "at most 2^24", size)),
        }
    }
}

fn compute_acceptance_probability(angle: f64, iterations: f64) -> f64 {
    ((2.0 * iterations + 1.0) * angle).sin().powi(2)
}
