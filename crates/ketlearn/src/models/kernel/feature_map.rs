//! The circuit that encodes a row as a state, and its execution options.

use std::num::NonZero;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::templates::Encoding;
use crate::{Circuit, Error, ExecutionContext, NoiseModel, Options, Precision, Result};

/// The definition of a kernel's circuit.
#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// An encoding template, which is instantiated for the number of features.
    Template {
        /// The encoding.
        encoding: Encoding,
        /// The number of times that it is applied.
        repeats: usize,
    },
    /// A circuit whose inputs are the features.
    Circuit {
        /// The circuit.
        #[schemars(with = "serde_json::Value")]
        circuit: Circuit,
        /// Its weights, with all groups concatenated.
        weights: Vec<f64>,
    },
}

/// The circuit of a kernel, with its shots, noise and precision. The default is one exact IQP layer.
#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeatureMap {
    /// The circuit.
    pub source: Source,
    /// The shots of each circuit that a device would run, or `None` for infinitely many.
    pub shots: Option<u64>,
    /// The noise of the circuit.
    #[schemars(with = "serde_json::Value")]
    pub noise: NoiseModel,
    /// The precision of the states and of their products.
    #[schemars(with = "crate::estimator::PrecisionSchema")]
    pub dtype: Precision,
    /// The seed of the shots. Their random streams also depend on the content of the rows, but not on their order.
    pub seed: u64,
    /// If it is set, a template acts separately on registers of at most this many features. It is not saved.
    #[serde(skip)]
    pub register_size: Option<NonZero<usize>>,
}

impl Default for FeatureMap {
    fn default() -> Self {
        Self::template(Encoding::Iqp, 1)
    }
}

impl From<Source> for FeatureMap {
    fn from(source: Source) -> Self {
        Self {
            source,
            shots: None,
            noise: NoiseModel::default(),
            dtype: Precision::Float64,
            seed: 0,
            register_size: None,
        }
    }
}

impl FeatureMap {
    /// Creates an exact float64 feature map from an encoding template.
    pub fn template(encoding: Encoding, repeat_count: usize) -> Self {
        Source::Template { encoding, repeats: repeat_count }.into()
    }

    /// Builds the circuit for rows of `feature_count` features.
    pub fn circuit(&self, feature_count: usize) -> Result<Circuit> {
        match &self.source {
            Source::Template { encoding, repeats } => {
                let mut circuit = Circuit::new(encoding.qubits(feature_count).max(1))?;
                let inputs = circuit.inputs(feature_count)?;
                for range in self.split_registers(feature_count) {
                    let register = encoding.circuit(range.len(), *repeats)?;
                    let qubits = Vec::from_iter(range.start..range.start + register.n_qubits());
                    circuit.compose(&register, &qubits, &inputs[range], &[])?;
                }
                Ok(circuit)
            }
            Source::Circuit { circuit, .. } if circuit.n_inputs() == feature_count => Ok(circuit.clone()),
            Source::Circuit { circuit, .. } => {
                let allowed = format!("{}, the inputs of the kernel's circuit", circuit.n_inputs());
                Err(Error::invalid("the number of features", allowed, feature_count))
            }
        }
    }

    /// The features of each register, whose sizes differ by at most 1.
    pub(super) fn split_registers(&self, feature_count: usize) -> Vec<Range<usize>> {
        let is_separable =
            matches!(self.source, Source::Template { encoding, .. } if encoding != Encoding::Amplitude);
        let size = self.register_size.filter(|_| is_separable);
        let count = size.map_or(1, |size| feature_count.div_ceil(size.get()).max(1));
        (0..count).map(|index| index * feature_count / count..(index + 1) * feature_count / count).collect()
    }

    /// The circuit's weights.
    pub fn weights(&self) -> &[f64] {
        if let Source::Circuit { weights, .. } = &self.source { weights } else { &[] }
    }

    /// The maximum number of features that `qubit_count` qubits can encode.
    pub(super) fn capacity(&self, qubit_count: usize) -> usize {
        match &self.source {
            Source::Template { encoding: Encoding::Amplitude, .. } => 1 << qubit_count,
            Source::Template { .. } => qubit_count,
            Source::Circuit { circuit, .. } => circuit.n_inputs(),
        }
    }

    /// Returns the options that run the circuit with infinitely many shots.
    pub(super) fn make_options(&self, context: &ExecutionContext) -> Options {
        let options = Options { dtype: self.dtype, noise: self.noise.clone(), ..Options::default() };
        Options { shots: None, ..context.apply_to(options) }
    }
}
