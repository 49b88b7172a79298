//! The perceptrons and the early network models of quantum machine learning.
//!
//! Each classifier type is a struct of hyperparameters, and is fitted as a [`NeuronClassifier`].
//!
//! ```
//! use ketlearn::ndarray::array;
//! use ketlearn::models::neuron::{Kind, NeuronClassifier, SiomauPerceptron};
//! use ketlearn::prelude::*;
//!
//! let table = Table::from_matrix(array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]].view())?;
//! let xor = Dataset::new(table, Labels::new("xor", [0, 1, 1, 0]));
//! let params = Kind::SiomauPerceptron(SiomauPerceptron::default()).into();
//! let classifier = NeuronClassifier::fit(&params, &xor, &mut FitContext::default())?;
//! assert_eq!(classifier.score(&xor, &ExecutionContext::default())?, 1.0);
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod altaisky;
mod classifier;
mod dot_array;
mod dots;
mod entangled;
mod interpolation;
mod learner;
mod measured;
mod multilevel;
mod params;
mod perceptron;
mod ram;
mod searched;
mod siomau;
mod superposed;
#[cfg(test)]
mod tests;
mod threshold;
mod weightless;

pub use altaisky::{AltaiskyParams, AltaiskyPerceptron};
pub use classifier::NeuronClassifier;
pub use dot_array::{DotArray, DotArrayParams};
pub use dots::{Array, DotNetwork};
pub use entangled::{EntangledNetwork, Received};
pub use measured::MeasuredWalk;
pub use multilevel::MultiLevelNetwork;
pub use params::{Kind, NeuronParams};
pub use perceptron::Perceptron;
pub use ram::RAMNetwork;
pub use searched::SearchedNetwork;
pub use siomau::SiomauPerceptron;
pub use superposed::{Collapse, SuperposedNetworks};
pub use threshold::DissipativeGate;
pub use weightless::WeightlessNetwork;
