//! The subroutines from which the algorithms are built.
//!
//! Each provides a circuit, which can be inspected and run, and an emulator, which computes that circuit's outcome
//! probabilities in closed form. [`Method`] selects between the two.
//!
//! ```
//! use ketlearn::primitives::{Method, Search};
//!
//! let search = Search::grover(8, &[5])?;
//! for method in [Method::Emulate, Method::Circuit] {
//!     assert!((search.probabilities(2, method)?[5] - 0.9453125).abs() < 1e-12);
//! }
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod amplitude;
mod amplitude_distribution;
mod float;
pub(crate) mod gate_counts;
mod k_minima;
pub mod mean_distance;
mod method;
mod minimum;
mod overlap;
mod phase;
mod qram;
mod search;
mod shots;
mod spectrum;
#[cfg(test)]
mod tests;
mod tomography;
mod tree;

pub use amplitude::{AmplitudeEstimation, NEGLIGIBLE_PROBABILITY};
pub use float::Float;
pub(crate) use k_minima::KMinimaSearch;
pub use method::{MAX_CIRCUIT_GATES, MAX_CIRCUIT_QUBITS, MAX_CIRCUIT_WORK, Method};
pub use minimum::MinimumFinding;
pub use overlap::Overlap;
pub(crate) use overlap::generic_pair;
pub use phase::{MAX_CLOCK_QUBITS, PhaseEstimation};
pub use qram::QRAM;
pub use search::{Search, SearchResult};
pub(crate) use shots::check_count;
pub use shots::{Shots, frequency};
pub use spectrum::Spectrum;
pub use tomography::Tomography;

pub(crate) use method::{
    check_gates, check_run, compute_outcome_probabilities, count_index_qubits, draw, to_unitary_circuit,
};
pub(crate) use phase::append_phase_estimation;
pub(crate) use search::build_phase_flip;
pub(crate) use tree::{Tree, load};
