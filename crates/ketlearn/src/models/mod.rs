//! The estimators, with one module for each family. No family imports another.

pub mod boltzmann;
pub mod cluster;
pub mod deep;
mod dispatch;
pub mod kernel;
pub mod linalg;
pub mod memory;
pub mod neighbors;
pub mod neuron;
mod registry;
pub mod variational;

pub use registry::{Estimator, EstimatorDefaults, Model};
