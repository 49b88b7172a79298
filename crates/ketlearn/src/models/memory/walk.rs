//! The stochastic quantum walk as a memory (Schuld, Sinayskiy and Petruccione 2014).

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Solver;
use super::distribution::{Rule, ShotDistribution, VotingRule};
use super::hypercube_lindbladian::{HypercubeLindbladian, Jumps};
use super::patterns::{PatternSet, Probe};
use crate::error::check_range;
use crate::random::Stream;
use crate::{Cost, Error, Result};

/// A walk on the hypercube of bit strings, in which the patterns are sinks.
///
/// It hops coherently between all other strings, and jumps along each edge that leads strictly nearer to a pattern.
/// So the orientation of the edges already encodes the result of the recall.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct WalkMemory {
    /// The strength of the coherent hops. With 0 the walk is a Markov chain.
    pub kappa: f64,
    /// The rate of each jump.
    pub gamma: f64,
    /// The time at which the walker is measured.
    pub time: f64,
    /// The output is the most frequent outcome of this many shots.
    pub shots: usize,
    /// Trajectories or the density matrix.
    pub solver: Solver,
}

impl Default for WalkMemory {
    fn default() -> Self {
        Self { kappa: 0.1, gamma: 1.0, time: 20.0, shots: 15, solver: Solver::Trajectories }
    }
}

#[derive(Debug)]
pub(super) struct Walk {
    params: WalkMemory,
    voting_rule: VotingRule,
    pub lindbladian: HypercubeLindbladian,
}

impl WalkMemory {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<Walk> {
        if self.solver == Solver::MeanField {
            return Err(Error::conflict(
                "solver=\"mean-field\"",
                "WalkMemory, which needs \"trajectories\" or \"density\"",
            ));
        }
        self.solver.check_size("WalkMemory", pattern_set)?;
        check_range("kappa", self.kappa, 0.0..=100.0)?;
        check_range("gamma", self.gamma, 0.0..=100.0)?;
        check_range("time", self.time, 0.0..=1e4)?;
        let (voting_rule, sinks) = (
            VotingRule::with_shots(self.shots)?,
            Vec::from_iter(pattern_set.patterns().map(|p| pattern_set.basis_state(p))),
        );

        let (mut distances, mut queue) =
            (vec![u8::MAX; 1 << pattern_set.units], VecDeque::from_iter(sinks.iter().map(|&s| (s, 0))));
        sinks.iter().for_each(|&sink| distances[sink] = 0);
        while let Some((state, distance)) = queue.pop_front() {
            for next in (0..pattern_set.units).map(|bit| state ^ 1 << bit) {
                if distances[next] == u8::MAX {
                    distances[next] = distance + 1;
                    queue.push_back((next, distance + 1));
                }
            }
        }
        // The paper's self-loops are equal on all strings that hop, so they add only a phase.
        let rate =
            |state: usize, bit: usize| self.gamma * f64::from(distances[state ^ 1 << bit] < distances[state]);
        Ok(Walk {
            params: self.clone(),
            voting_rule,
            lindbladian: HypercubeLindbladian::new(pattern_set, (self.kappa, Jumps::ByEdge, sinks), rate)?,
        })
    }
}

impl Rule for Walk {
    fn compute_distribution(&self, probe: &Probe, rng: &mut Stream) -> Result<ShotDistribution> {
        self.lindbladian.compute_distribution(
            probe,
            (self.params.solver, self.params.time, self.params.shots),
            rng,
        )
    }

    fn voting_rule(&self) -> VotingRule {
        self.voting_rule
    }

    fn cost(&self) -> Result<Cost> {
        Ok(Cost::of_analog_run(self.lindbladian.pattern_set.units, Some(self.params.shots as u64)))
    }
}
