//! The hyperparameters of a Boltzmann machine.

use serde::{Deserialize, Serialize};

use crate::algorithms::annealing::Sampler;
use crate::algorithms::annealing::exact::MAX_EXACT;
use crate::error::check_range;
use crate::{Error, Params, Result};

/// The maximum unit count at which the default sampler is exact, with and without a transverse field.
const EXACT_SAMPLER_LIMITS: [usize; 2] = [8, 16];

/// The type of machine, which determines the training loss.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "MachineType")]
pub enum Kind {
    /// No transverse field.
    Classical,
    /// The cross-entropy, by its exact gradient. The field is trained too.
    Quantum,
    /// An upper bound on the cross-entropy, whose gradient can be sampled. The field is fixed.
    Bound,
}

/// The hyperparameters of a [`BoltzmannMachine`](super::BoltzmannMachine).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct BoltzmannParams {
    /// The number of hidden units.
    pub n_hidden: usize,
    /// `None` is [`Kind::Quantum`] with the exact sampler, and otherwise [`Kind::Bound`].
    #[serde(rename = "machine")]
    pub kind: Option<Kind>,
    /// `None` is exact up to 8 units, or 16 for a classical machine, and Monte Carlo beyond.
    pub sampler: Option<Sampler>,
    /// The transverse field of every unit, or its initial value if it is trained.
    pub field: f64,
    /// Whether hidden units are coupled to each other. All other pairs always are.
    pub hidden_links: bool,
    /// The maximum number of steps: of L-BFGS with the exact sampler, otherwise of Adam. `None` is 100, or 500 for Adam.
    pub max_iter: Option<usize>,
    /// The initial learning rate of Adam. It is divided by the square root of the number of units.
    pub learning_rate: f64,
    /// The coefficient of the L2 penalty on the biases and weights.
    pub penalty: f64,
    /// A value above this is a 1.
    pub threshold: f64,
    /// The seed of the initial weights and of all samples.
    pub seed: u64,
}

impl Default for BoltzmannParams {
    fn default() -> Self {
        let (n_hidden, kind, sampler, hidden_links, max_iter, seed) = Default::default();
        Self {
            n_hidden,
            kind,
            sampler,
            field: 1.0,
            hidden_links,
            max_iter,
            learning_rate: 0.2,
            penalty: 1e-5,
            threshold: 0.5,
            seed,
        }
    }
}

impl Params for BoltzmannParams {
    fn check(&self) -> Result<()> {
        let classical = self.kind == Some(Kind::Classical);
        if !(classical && self.field == 0.0 || self.field > 0.0 && self.field <= 1e3) {
            let allowed = "above 0 and at most 1000 (the \"classical\" machine has none)";
            return Err(Error::invalid("field", allowed, self.field));
        }
        if !(self.learning_rate > 0.0 && self.learning_rate <= 10.0) {
            return Err(Error::invalid("learning_rate", "above 0 and at most 10", self.learning_rate));
        }
        let max_hidden = MAX_EXACT[usize::from(classical)];
        if self.hidden_links && self.n_hidden > max_hidden {
            return Err(Error::invalid(
                "n_hidden, with hidden_links,",
                format!("at most {max_hidden}"),
                self.n_hidden,
            ));
        }
        check_range("penalty", self.penalty, 0.0..=1e6)?;
        if self.max_iter == Some(0) {
            return Err(Error::invalid("max_iter", "at least 1", 0));
        }
        Ok(())
    }
}

impl BoltzmannParams {
    /// Resolves the machine type and the sampler for `unit_count` units.
    pub(super) fn choose(&self, unit_count: usize) -> Result<(Kind, Sampler)> {
        crate::algorithms::annealing::ising::check_spins(unit_count)?;
        let classical = self.kind == Some(Kind::Classical);
        let prefers_exact =
            unit_count <= EXACT_SAMPLER_LIMITS[usize::from(classical)] || self.kind == Some(Kind::Quantum);
        match (
            self.kind,
            self.sampler.unwrap_or(if prefers_exact { Sampler::Exact } else { Sampler::MonteCarlo }),
        ) {
            (kind, Sampler::Exact) => Ok((kind.unwrap_or(Kind::Quantum), Sampler::Exact)),
            (Some(Kind::Quantum), sampler) => Err(Error::conflict(
                "machine=\"quantum\", whose gradient cannot be sampled,",
                format!("sampler={}; use \"classical\" or \"bound\"", serde_json::json!(sampler)),
            )),
            (kind, sampler) => Ok((kind.unwrap_or(Kind::Bound), sampler)),
        }
    }
}
