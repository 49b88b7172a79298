//! The transverse-field Ising model: its thermal averages, its samplers, and annealing.

mod anneal;
pub(crate) mod chebyshev;
pub(crate) mod exact;
pub(crate) mod ising;
mod mean_field;
pub(crate) mod modes;
mod path;
pub(crate) mod sampler;

pub use anneal::{AnnealSettings, Annealed, Dynamics, Problem, anneal};
pub use ising::{Averages, Ising};
pub use sampler::Sampler;
