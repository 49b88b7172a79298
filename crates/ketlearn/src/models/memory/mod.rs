//! Associative memories, classical and quantum, behind one interface.
//!
//! Each memory type is a struct of hyperparameters, whose `fit` stores patterns and returns a [`Memory`]. A type
//! implements only the distribution of one shot. Retries, voting and pattern matching are shared.
//!
//! ```
//! use ketlearn::models::memory::HammingMemory;
//! use ketlearn::ndarray::array;
//!
//! let patterns = array![[0i8, 0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 0, 0, 1, 1]];
//! let memory = HammingMemory::default().fit(patterns.view())?;
//! let probes = array![[1.0, 0.0, 1.0, 1.0, 0.0, 0.0, f64::NAN, 1.0]];
//! let recall = memory.retrieve(0, &Default::default()).recall(probes.view())?;
//! assert_eq!(recall.indices, [Some(1)]);
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod adiabatic;
mod bits;
mod completion;
mod distribution;
mod evaluation;
mod fuzzy;
mod graded;
mod hamming;
mod hopfield;
mod hopfield_updates;
mod hypercube_lindbladian;
mod model;
mod open;
mod params;
mod patterns;
mod projection;
mod storage;
#[cfg(test)]
mod tests;
mod transverse;
mod walk;

pub use adiabatic::AdiabaticMemory;
pub use completion::CompletionMemory;
pub use evaluation::{Assessment, Trials};
pub use fuzzy::FuzzyMemory;
pub use hamming::HammingMemory;
pub use hopfield::{Hopfield, Path, Update};
pub use hypercube_lindbladian::Solver;
pub use model::{Memory, MemoryAttributes, Recall, RecallDistribution, Retrieval};
pub use open::{OpenHopfield, Overlaps};
pub use params::{Kind, MemoryParams};
pub use patterns::{Alphabet, Symbol};
pub use projection::{KakMemory, PerusMemory};
pub use transverse::TransverseHopfield;
pub use walk::WalkMemory;
