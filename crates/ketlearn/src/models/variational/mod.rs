//! Variational models: a trained circuit, and a linear head on the `Z` expectation values of its qubits.
//!
//! The [`Architecture`] defines how a row's features are encoded. The head computes class scores or a number, and an
//! [`Optimizer`] trains all parts jointly.

mod architecture;
mod classifier;
mod fit_input;
mod layout;
mod loss;
mod model;
mod network;
mod objective;
mod params;
mod regressor;
mod rows;
mod train;

pub use architecture::Architecture;
pub use classifier::VariationalClassifier;
pub use model::{VariationalAttributes, VariationalModel};
pub use params::VariationalParams;
pub use regressor::VariationalRegressor;

pub use crate::optimize::Optimizer;
