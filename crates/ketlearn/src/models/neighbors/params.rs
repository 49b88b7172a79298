//! The hyperparameters of the nearest-neighbor classifier.

use serde::{Deserialize, Serialize};

use crate::data::preprocessing::{Reduce, Scale};
use crate::error::check_range;
use crate::{Error, Method, Params, Result};

/// The maximum number of qubits for the features of a row.
const MAX_QUBITS: usize = 20;

/// The default number of qubits for the features of a row.
const DEFAULT_QUBITS: usize = 10;

/// What a row is compared with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Nearest {
    /// The training rows, of which the nearest vote.
    #[default]
    Points,
    /// The mean of each class, of which the nearest is predicted.
    Mean,
}

/// The hyperparameters of the nearest-neighbor classifier. A fit selects each `None` from the data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NeighborsParams {
    /// The number of rows that vote. [`Nearest::Mean`] does not use it.
    pub n_neighbors: usize,
    /// What a row is compared with.
    pub nearest: Nearest,
    /// The maximum error of a distance between preprocessed rows. 0 gives exact distances and an exact search.
    /// `None` is 1% of the first decile of the nearest-neighbor distances.
    pub epsilon: Option<f64>,
    /// How the distances and the searches are run.
    pub method: Method,
    /// The maximum number of qubits whose amplitudes store a row's features, from 1 to 20. `None` is 10.
    pub n_qubits: Option<usize>,
    /// How numeric columns are scaled.
    pub scale: Scale,
    /// Unless it is [`Reduce::None`], features that outnumber those amplitudes are replaced by principal components.
    pub reduce: Reduce,
    /// The seed of all measurements.
    pub seed: u64,
}

impl Default for NeighborsParams {
    fn default() -> Self {
        Self {
            n_neighbors: 5,
            nearest: Nearest::Points,
            epsilon: None,
            method: Method::Emulate,
            n_qubits: None,
            scale: Scale::Auto,
            reduce: Reduce::Auto,
            seed: 0,
        }
    }
}

impl Params for NeighborsParams {
    fn check(&self) -> Result<()> {
        if self.n_neighbors == 0 {
            return Err(Error::invalid("n_neighbors", "at least 1", 0));
        }
        check_range("n_qubits", self.n_qubits, 1..=MAX_QUBITS)?;
        match self.epsilon {
            Some(epsilon) if !(epsilon >= 0.0 && epsilon.is_finite()) => {
                Err(Error::invalid("epsilon", "finite and at least 0", epsilon))
            }
            _ => Ok(()),
        }
    }
}

impl NeighborsParams {
    /// The number of neighbors that a search returns.
    pub(super) fn neighbor_count(&self) -> usize {
        if self.nearest == Nearest::Mean { 1 } else { self.n_neighbors }
    }

    /// The number of features above which they are reduced.
    pub(super) fn get_max_features(&self) -> Option<usize> {
        (self.reduce != Reduce::None).then(|| 1 << self.n_qubits.unwrap_or(DEFAULT_QUBITS))
    }

    /// Fails unless the hyperparameters are valid for this shape of the preprocessed rows.
    pub(super) fn check_shape(&self, (row_count, feature_count): (usize, usize)) -> Result<()> {
        if feature_count == 0 {
            return Err(Error::invalid("the number of features", "at least 1", 0));
        }
        if self.neighbor_count() > row_count {
            return Err(Error::invalid(
                "n_neighbors",
                format!("at most the {row_count} training rows"),
                self.neighbor_count(),
            ));
        }
        match self.n_qubits {
            Some(qubit_count) if feature_count > 1 << qubit_count => {
                let allowed = format!("enough for {feature_count} features, unless they may be reduced");
                Err(Error::invalid("n_qubits", allowed, qubit_count))
            }
            _ => Ok(()),
        }
    }
}
