//! The parameters of a comparison.

use serde::{Deserialize, Serialize};

use super::candidates::MAX_BUDGET;
use crate::error::check_range;
use crate::{Channel, MAX_SHOTS, NoiseModel, Result};

/// The minimum number of rows for meaningful intervals.
pub(super) const MIN_ROWS: usize = 20;

/// The parameters of a comparison.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CompareOptions {
    /// The number of folds, from 2 to 20.
    pub n_folds: usize,
    /// The number of grid points that each model tries within each fold, from 1 to 10.
    pub budget: usize,
    /// The qubits of every circuit, from 2 to 8. `None` is 6 for kernels, and a variational model's own default.
    pub n_qubits: Option<usize>,
    /// The shots of each circuit, when the fitted quantum models are run as on a device.
    pub shots: u64,
    /// The depolarizing probability of a CX there, from 0 to 0.5. A one-qubit gate has a tenth of it.
    pub noise: f64,
    /// The maximum number of rows, from 20 to 20,000. A larger table is sampled.
    pub max_rows: usize,
    /// The seed of the folds, of training and of the shots.
    pub seed: u64,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self {
            n_folds: 5,
            budget: MAX_BUDGET,
            n_qubits: None,
            shots: 1000,
            noise: 0.01,
            max_rows: 1000,
            seed: 0,
        }
    }
}

impl CompareOptions {
    /// Fails at the first parameter that is out of range.
    pub fn check(&self) -> Result<()> {
        check_range("n_folds", self.n_folds, 2..=MIN_ROWS)?;
        check_range("budget", self.budget, 1..=MAX_BUDGET)?;
        check_range("n_qubits", self.n_qubits, 2..=8)?;
        check_range("shots", self.shots, 1..=MAX_SHOTS)?;
        check_range("noise", self.noise, 0.0..=0.5)?;
        check_range("max_rows", self.max_rows, MIN_ROWS..=20_000)
    }

    /// The noise of the gates that the compared circuits have. RZZ is two CX gates.
    pub(super) fn noise_model(&self) -> Result<NoiseModel> {
        let mut model = NoiseModel::default();
        let rules: [(&[&str], _, _); 3] = [
            (&["h", "ry", "rz"], self.noise / 10.0, 1),
            (&["cx"], self.noise, 2),
            (&["rzz"], 1.0 - (1.0 - self.noise).powi(2), 2),
        ];
        for (gates, probability, qubits) in rules.into_iter().filter(|rule| rule.1 > 0.0) {
            model.add(Channel::depolarizing(probability, qubits)?, Some(gates), None)?;
        }
        Ok(model)
    }
}
