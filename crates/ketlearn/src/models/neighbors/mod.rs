//! Classification by the nearest training rows or the nearest class mean (Wiebe, Kapoor and Svore 2015).
//!
//! Each distance is read from the [`mean_distance`](crate::primitives::mean_distance) circuit by amplitude
//! estimation, and Grover searches then select the smallest.
//!
//! ```
//! use ketlearn::models::neighbors::{NeighborsParams, QuantumKNeighborsClassifier};
//! use ketlearn::{data::table::csv, prelude::*};
//!
//! let table = csv::parse(b"size\n1\n2\n3\n7\n8\n9\n", csv::Header::Auto)?;
//! let dataset = Dataset::new(table, Labels::new("kind", ["a", "a", "a", "b", "b", "b"]));
//! let params = NeighborsParams { n_neighbors: 3, ..NeighborsParams::default() };
//! let classifier = QuantumKNeighborsClassifier::fit(&params, &dataset, &mut FitContext::default())?;
//! assert_eq!(classifier.score(&dataset, &ExecutionContext::default())?, 1.0);
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod candidate_filter;
mod candidates;
mod classifier;
mod params;
mod search;
#[cfg(test)]
mod tests;

pub use classifier::QuantumKNeighborsClassifier;
pub use params::{Nearest, NeighborsParams};
pub use search::{NeighborSearch, Neighbors, NeighborsAttributes};
