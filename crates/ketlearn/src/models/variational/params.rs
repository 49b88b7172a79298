//! The hyperparameters of variational models.

use std::num::NonZero;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Architecture, Optimizer};
use crate::data::preprocessing::{Reduce, Scale};
use crate::error::check_range;
use crate::primitives::count_index_qubits;
use crate::{Error, MAX_SHOTS, NoiseModel, Params, Precision, Result};

const MAX_QUBITS: usize = 30;
const MAX_LAYERS: usize = 1000;
const MAX_STEPS: usize = 10_000_000;

/// The hyperparameters of a variational model. A fit selects each `None` from the data.
#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VariationalParams {
    /// The encoding of a row, and the trainable gates.
    pub architecture: Architecture,
    /// Whether the circuit includes its multi-qubit gates. `false` is the unentangled control.
    pub entangle: bool,
    /// The number of qubits, from 1 to 30. `None` is one for each class, from 4 to 8, or as many as the amplitudes,
    /// the input states or a custom circuit require.
    pub n_qubits: Option<usize>,
    /// The number of layers, from 1 to 1,000. It does not apply to a custom circuit.
    pub n_layers: usize,
    /// The optimization algorithm.
    pub optimizer: Optimizer,
    /// The maximum number of steps. `None` is 300, or up to 3,000 on large tables; for SPSA 5 times that, and for
    /// Nelder-Mead 10 times.
    pub max_iter: Option<usize>,
    /// The number of rows in each step. `None` is all rows, up to 512 for the optimizers that use minibatches.
    pub batch_size: Option<usize>,
    /// The initial step size. It decays to zero on a cosine schedule.
    pub learning_rate: f64,
    /// The coefficient of the two linear maps' squared norms in the loss. `None` is derived from the row count for a
    /// classifier, and selected by cross-validation for a regressor.
    pub penalty: Option<f64>,
    /// Whether to stop when the validation loss no longer decreases, and restore the parameters with the lowest one.
    pub early_stopping: bool,
    /// The fraction of rows that early stopping holds out.
    pub validation_fraction: f64,
    /// The number of epochs without improvement after which early stopping ends the fit.
    pub n_iter_no_change: usize,
    /// The minimum decrease of the validation loss that counts as an improvement.
    pub tol: f64,
    /// The shots of each circuit run, in training and in prediction. `None` is infinitely many.
    pub shots: Option<u64>,
    /// The noise of the circuit, in training and in prediction.
    #[schemars(with = "serde_json::Value")]
    pub noise: NoiseModel,
    /// How numeric columns are scaled.
    pub scale: Scale,
    /// Whether features are replaced by principal components.
    pub reduce: Reduce,
    /// The precision of the simulation.
    #[schemars(with = "crate::estimator::PrecisionSchema")]
    pub dtype: Precision,
    /// The seed of the initial weights, of the row order and of the shots.
    pub seed: u64,
}

impl Default for VariationalParams {
    fn default() -> Self {
        Self {
            architecture: Architecture::Reuploading,
            entangle: true,
            n_qubits: None,
            n_layers: 3,
            optimizer: Optimizer::Adam,
            max_iter: None,
            batch_size: None,
            learning_rate: 0.05,
            penalty: None,
            early_stopping: false,
            validation_fraction: 0.1,
            n_iter_no_change: 20,
            tol: 1e-4,
            shots: None,
            noise: NoiseModel::default(),
            scale: Scale::Auto,
            reduce: Reduce::Auto,
            dtype: Precision::Float64,
            seed: 0,
        }
    }
}

/// Hyperparameters are equal if their serialized forms are.
impl PartialEq for VariationalParams {
    fn eq(&self, other: &Self) -> bool {
        json!(self) == json!(other)
    }
}

impl Params for VariationalParams {
    fn check(&self) -> Result<()> {
        check_range("n_qubits", self.n_qubits, 1..=MAX_QUBITS)?;
        check_range("n_layers", self.n_layers, 1..=MAX_LAYERS)?;
        check_range("max_iter", self.max_iter, 1..=MAX_STEPS)?;
        if self.batch_size == Some(0) {
            return Err(Error::invalid("batch_size", "at least 1", 0));
        }
        if !(self.learning_rate > 0.0 && self.learning_rate <= 10.0) {
            return Err(Error::invalid("learning_rate", "above 0 and at most 10", self.learning_rate));
        }
        check_range("penalty", self.penalty, 0.0..=1e6)?;
        if !(self.validation_fraction > 0.0 && self.validation_fraction < 1.0) {
            return Err(Error::invalid("validation_fraction", "between 0 and 1", self.validation_fraction));
        }
        check_range("n_iter_no_change", self.n_iter_no_change, 1..=MAX_STEPS)?;
        check_range("tol", self.tol, 0.0..=1e6)?;
        check_range("shots", self.shots, 1..=MAX_SHOTS)?;
        if let Architecture::Circuit(circuit) = &self.architecture {
            check_range("the qubits of the circuit", circuit.n_qubits(), 1..=MAX_QUBITS)?;
            if let Some(qubits) = self.n_qubits.filter(|&qubits| qubits != circuit.n_qubits()) {
                let allowed = format!("automatic or {}, the width of the circuit", circuit.n_qubits());
                return Err(Error::invalid("n_qubits", allowed, qubits));
            }
        }
        match (self.shots, self.batch_size) {
            (Some(shots), _) => self.check_stochastic(format!("shots={shots}")),
            (_, Some(batch_size)) => self.check_stochastic(format!("batch_size={batch_size}")),
            _ => Ok(()),
        }
    }
}

impl VariationalParams {
    /// The defaults of the quantum convolutional network.
    pub fn conv_pool() -> Self {
        Self { architecture: Architecture::ConvPool, n_layers: 2, ..Self::default() }
    }

    /// Fails unless the optimizer tolerates a stochastic loss, which `cause` produces.
    pub(super) fn check_stochastic(&self, cause: impl std::fmt::Display) -> Result<()> {
        if self.optimizer.compares_losses() {
            let optimizer = format!("optimizer={}, which needs a deterministic loss,", json!(self.optimizer));
            return Err(Error::conflict(optimizer, format!(r#"{cause}; use "adam", "spsa" or "natural""#)));
        }
        Ok(())
    }

    /// Fails unless the model can be trained one epoch at a time.
    pub(super) fn check_partial(&self) -> Result<()> {
        if self.early_stopping {
            return Err(Error::conflict("early_stopping=True", "a partial fit"));
        }
        self.check_stochastic("a partial fit")
    }

    /// Fails unless these hyperparameters define the same model structure as `previous`.
    pub(super) fn check_warm_start(&self, previous: &Self) -> Result<()> {
        let (current, previous) = (json!(self), json!(previous));
        let fixed = ["architecture", "entangle", "n_qubits", "n_layers", "scale", "reduce"];
        match fixed.into_iter().find(|name| current[name] != previous[name]) {
            Some(name) => {
                let describe = |value: &serde_json::Value| match value {
                    serde_json::Value::Null => format!("{name}=\"auto\""),
                    serde_json::Value::Object(_) => format!("a custom {name} circuit"),
                    value => format!("{name}={value}"),
                };
                let previous = format!("continuing a fit that had {}", describe(&previous[name]));
                Err(Error::conflict(describe(&current[name]), previous))
            }
            None => Ok(()),
        }
    }

    pub(super) fn choose_qubit_count(&self, feature_count: usize, output_count: usize) -> usize {
        let default_count = output_count.clamp(4, 8);
        self.n_qubits.unwrap_or(match &self.architecture {
            Architecture::Circuit(circuit) => circuit.n_qubits(),
            Architecture::Amplitude => default_count.max(count_index_qubits(feature_count + 1)),
            Architecture::ConvPool => count_index_qubits(feature_count + 1).max(3),
            _ => default_count,
        })
    }

    /// Fails unless the circuit accepts initial states of `qubit_count` qubits.
    pub(super) fn check_states(&self, qubit_count: usize) -> Result<()> {
        check_range("the qubits of the states", qubit_count, 1..=MAX_QUBITS)?;
        let width = match &self.architecture {
            Architecture::Circuit(circuit) => Some(circuit.n_qubits()),
            _ => self.n_qubits,
        };
        match width.filter(|&width| width != qubit_count) {
            Some(width) => Err(Error::invalid(
                "the qubits of the states",
                format!("{width}, those of the circuit"),
                qubit_count,
            )),
            None => Ok(()),
        }
    }

    /// Whether a custom circuit has one input for each of `column_count` columns, so that none may be dropped.
    pub(super) fn uses_all_columns(&self, column_count: usize) -> bool {
        matches!(&self.architecture, Architecture::Circuit(circuit) if circuit.n_inputs() == column_count)
    }

    pub(super) fn get_max_features(&self, output_count: usize) -> Option<usize> {
        Some(match (&self.architecture, self.reduce) {
            (_, Reduce::None) => return None,
            (Architecture::Circuit(circuit), _) => NonZero::new(circuit.n_inputs())?.get(),
            (_, Reduce::Pca) => self.choose_qubit_count(0, output_count),
            // One amplitude stores the constant.
            (Architecture::Amplitude | Architecture::ConvPool, _) => (1 << self.n_qubits?) - 1,
            // The trained linear map reduces better than principal components, since it uses the target.
            _ => return None,
        })
    }

    pub(super) fn get_batch_size(&self, row_count: usize) -> usize {
        if self.optimizer.compares_losses() {
            row_count
        } else {
            self.batch_size.unwrap_or(512).min(row_count)
        }
    }

    pub(super) fn count_steps(&self, row_count: usize) -> usize {
        const EPOCH_COUNT: usize = 50;
        let factor = match self.optimizer {
            Optimizer::Spsa => 5,
            Optimizer::NelderMead => 10,
            _ => 1,
        };
        self.max_iter.unwrap_or_else(|| {
            factor * (EPOCH_COUNT * row_count / self.get_batch_size(row_count)).clamp(300, 3000)
        })
    }
}
