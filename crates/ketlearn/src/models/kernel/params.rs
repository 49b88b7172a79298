//! The hyperparameters of kernel models.

use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use super::wide::{MAX_PACKED_QUBITS, WideLayout};
use super::{Kernel, Source};
use crate::data::preprocessing::{Reduce, Scale};
use crate::error::check_range;
use crate::templates::Encoding;
use crate::{Device, Error, Params, Result};

const MAX_QUBITS: usize = 30;

/// The default maximum number of qubits of a template.
const DEFAULT_QUBITS: usize = 10;

/// Fewer features are repeated to fill this many qubits. A kernel on `n` qubits spans only `4^n` functions, which
/// on one or two qubits is too few for a nonlinear boundary.
const MIN_FILLED_QUBITS: usize = 6;

/// The weight of each class.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClassWeight {
    /// All rows have the same weight.
    #[default]
    None,
    /// All classes have the same total weight.
    Balanced,
    /// A factor for the rows of each class, in the order of the classes.
    #[serde(untagged)]
    Explicit(Vec<f64>),
}

/// The hyperparameters of a kernel model. A fit selects each `None` from the data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KernelParams {
    /// The kernel.
    pub kernel: Kernel,
    /// The maximum number of qubits of a template, from 1 to 30. `None` is 6 for repeated features, and otherwise 10,
    /// or as many as a wide table needs to keep all of its features.
    pub n_qubits: Option<usize>,
    /// If `n_qubits` is `None`, the maximum number of qubits that are simulated together. It is not saved.
    #[serde(skip)]
    pub max_register_size: Option<usize>,
    /// The scale factor of the preprocessed features. `None` is selected by cross-validation.
    pub bandwidth: Option<f64>,
    /// For a classifier, the penalty of a margin violation. `None` is selected by cross-validation.
    #[serde(rename = "C")]
    pub c: Option<f64>,
    /// For a classifier, the weight of each class.
    pub class_weight: ClassWeight,
    /// For a regressor, the coefficient of the function's squared norm. `None` is selected by cross-validation.
    pub alpha: Option<f64>,
    /// For a regressor, whether the target's mean is subtracted first.
    pub fit_intercept: bool,
    /// How numeric columns are scaled. Unless it is `None`, the features are then scaled to a total variance of 1.
    pub scale: Scale,
    /// What happens to features that outnumber the circuit's inputs. Under [`Reduce::Auto`] a template takes several
    /// on each qubit, and repeats features that would leave half of its qubits unused. Only what still does not fit
    /// is reduced to principal components.
    pub reduce: Reduce,
    /// The tolerance of the iterative solvers.
    pub tol: f64,
    /// The maximum size in megabytes of a stored kernel matrix, and of the cached states of the support vectors.
    pub cache_size: f64,
    /// The seed of the folds.
    pub seed: u64,
}

impl Default for KernelParams {
    fn default() -> Self {
        Self {
            kernel: Kernel::default(),
            n_qubits: None,
            max_register_size: None,
            bandwidth: None,
            c: None,
            class_weight: ClassWeight::None,
            alpha: None,
            fit_intercept: true,
            scale: Scale::Auto,
            reduce: Reduce::Auto,
            tol: 1e-3,
            cache_size: 1000.0,
            seed: 0,
        }
    }
}

impl Params for KernelParams {
    fn check(&self) -> Result<()> {
        check_range("n_qubits", self.n_qubits, 1..=MAX_QUBITS)?;
        let numbers = [
            ("bandwidth", self.bandwidth),
            ("C", self.c),
            ("alpha", self.alpha),
            ("tol", Some(self.tol)),
            ("cache_size", Some(self.cache_size)),
        ];
        for (name, value) in numbers {
            if let Some(value) = value.filter(|value| !(1e-12..=1e12).contains(value)) {
                return Err(Error::invalid(name, "from 1e-12 to 1e12", value));
            }
        }
        Ok(())
    }
}

impl KernelParams {
    /// The maximum number of features, beyond which they are reduced to principal components.
    pub(super) fn get_max_features(&self) -> Option<usize> {
        let map = self.kernel.map().filter(|_| self.reduce != Reduce::None)?;
        Some(match self.choose_layout(usize::MAX) {
            Some(WideLayout::Packed(qubit_count)) => (1 << qubit_count.min(MAX_PACKED_QUBITS)) - 1,
            Some(WideLayout::Registers(_)) => crate::sim::circuit::MAX_QUBITS,
            None => map.capacity(self.n_qubits.unwrap_or(DEFAULT_QUBITS)) - self.count_constant_inputs(),
        })
    }

    /// Selects the layout, if the template cannot give each feature a qubit in one register.
    pub(super) fn choose_layout(&self, feature_count: usize) -> Option<WideLayout> {
        let &Source::Template { encoding, .. } = &self.kernel.map()?.source else { return None };
        let limit = self.n_qubits.or(self.max_register_size);
        if encoding == Encoding::Amplitude
            || self.reduce != Reduce::Auto
            || feature_count <= limit.unwrap_or(DEFAULT_QUBITS)
        {
            return None;
        }
        if matches!(self.kernel, Kernel::Fidelity(_)) && encoding != Encoding::Angle {
            let required_qubits =
                (feature_count.ilog2() as usize + 1).clamp(DEFAULT_QUBITS, MAX_PACKED_QUBITS);
            return Some(WideLayout::Packed(limit.unwrap_or(required_qubits)));
        }
        self.n_qubits.is_none().then_some(WideLayout::Registers(limit.unwrap_or(MIN_FILLED_QUBITS)))
    }

    /// Whether a custom circuit has one input for each of `column_count` columns.
    pub(super) fn uses_all_columns(&self, column_count: usize) -> bool {
        let source = self.kernel.map().map(|map| &map.source);
        matches!(source, Some(Source::Circuit { circuit, .. }) if circuit.n_inputs() == column_count)
    }

    /// Counts the inputs of 1 that follow the features.
    ///
    /// Amplitude encoding discards a row's sign and norm, which centered data needs. An additional constant preserves
    /// both, and makes the mean row nonzero.
    pub(super) fn count_constant_inputs(&self) -> usize {
        let source = self.kernel.map().map(|map| &map.source);
        let is_amplitude = matches!(source, Some(Source::Template { encoding: Encoding::Amplitude, .. }));
        usize::from(is_amplitude && self.scale != Scale::None)
    }

    /// Multiplies preprocessed features by `factor`, and appends the constant inputs.
    pub(super) fn make_inputs(&self, features: Array2<f64>, factor: f64) -> Array2<f64> {
        let (row_count, column_count) = features.dim();
        let mut inputs = Array2::ones((row_count, column_count + self.count_constant_inputs()));
        inputs.slice_mut(s![.., ..column_count]).assign(&(features * factor));
        inputs
    }

    /// Counts how many times each of `feature_count` features is encoded.
    pub(super) fn count_copies(&self, feature_count: usize) -> usize {
        match self.kernel.map().map(|map| &map.source) {
            Some(Source::Template { encoding, .. })
                if *encoding != Encoding::Amplitude && self.reduce == Reduce::Auto =>
            {
                (self.n_qubits.unwrap_or(MIN_FILLED_QUBITS) / feature_count).max(1)
            }
            _ => 1,
        }
    }

    /// Whether the kernel matrix of `row_count` rows is stored. Measured entries are too expensive to compute twice.
    pub(super) fn stores_gram_matrix(&self, row_count: usize, device: &Device) -> bool {
        (self.kernel.map().is_some() && !device.capabilities().returns_states)
            || 8.0 * (row_count as f64).powi(2) <= self.cache_size * 1e6
    }
}
