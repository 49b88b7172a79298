//! Bindings for the methods that are specific to one model family.

pub mod boltzmann;
pub mod cluster;
pub mod convolution;
pub mod deep;
pub mod kernel;
pub mod linalg;
pub mod memory;
pub mod neighbors;
pub mod neuron;
pub mod transfer;
pub mod variational;
