//! Time evolution of closed and open systems, and their ground and thermal states.
//!
//! Evolution starts at time 0, in units where Planck's constant is 1. No matrix of a Hamiltonian or
//! Liouvillian is built: an [`Operator`] becomes a few diagonals, which one kernel applies.
//!
//! ```
//! use ketlearn_sim::evolution::{self, EvolutionOptions, Operator};
//! use ketlearn_sim::{Complex64, Pauli, PauliSum};
//! use ndarray::array;
//!
//! let hamiltonian = Operator::from(PauliSum::single(Pauli::X, 0)).into();
//! let options = EvolutionOptions { observables: vec![PauliSum::z(0).into()], ..EvolutionOptions::at([0.5]) };
//! let up = array![[Complex64::ONE, Complex64::ZERO]];
//! let result = evolution::schrodinger(&hamiltonian, up.view(), &options)?;
//! assert!((result.values[[0, 0, 0]] - 1f64.cos()).abs() <= 2.0 * result.error);
//! # Ok::<(), ketlearn_sim::Error>(())
//! ```

mod density;
mod diagonals;
mod equilibrium;
mod hamiltonian;
mod integrate;
mod operator;
mod options;
mod state_vector;
mod stencil;
mod trajectories;
mod trotter;

pub use density::{InitialState, lindblad};
pub use equilibrium::{MAX_DENSE_QUBITS, ground_state, thermal_state};
pub use hamiltonian::{Coefficient, Hamiltonian, Schedule};
pub use operator::Operator;
pub use options::{Evolution, EvolutionOptions};
pub use state_vector::schrodinger;
pub use trajectories::{Trajectories, trajectories};
pub use trotter::{Trotter, trotter};
