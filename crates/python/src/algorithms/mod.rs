//! Bindings for the algorithms that are not estimators.

pub mod bayes;
pub mod dissipative;
pub mod graph;
pub mod linear_systems;
