//! Quantum algorithms that are not estimators.

pub mod annealing;
pub mod bayes;
pub mod dissipative;
pub mod graph;
pub mod linear_systems;
