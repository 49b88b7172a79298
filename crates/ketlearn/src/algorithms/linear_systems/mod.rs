//! Linear algebra by phase estimation: the HHL algorithm and density matrix exponentiation.
//!
//! The emulators diagonalize the matrix, and compute the circuit's effect on each eigenvector.

pub(crate) mod circuit;
pub(crate) mod density_phase_estimation;
pub(crate) mod eigenpairs;
mod exponentiation;
pub(crate) mod hhl;
mod integer_sums;
pub(crate) mod inversion;
mod krylov;
mod operator;
mod product;

pub use exponentiation::exponentiate;
pub use hhl::{HhlSettings, Solution, hhl};
pub use operator::Operator;
pub(crate) use product::product;
