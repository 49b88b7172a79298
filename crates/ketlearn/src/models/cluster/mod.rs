//! k-means and k-medians with quantum subroutines, on one shared Lloyd iteration.
//!
//! ```
//! use ketlearn::models::cluster::{Algorithm, ClusterParams, Clustering};
//! use ketlearn::ndarray::array;
//! use ketlearn::{prelude::*, primitives::NEGLIGIBLE_PROBABILITY};
//!
//! let rows = array![[0.0f32, 0.1], [0.2, 0.0], [5.0, 5.1], [5.2, 4.9]];
//! let algorithm = Algorithm::QMeans { bounds: Default::default(), failure_probability: NEGLIGIBLE_PROBABILITY };
//! let (params, samples) = (ClusterParams::new(algorithm, 2), Samples::from(rows.view()));
//! let clustering = Clustering::fit(&params, &samples, &mut FitContext::default())?;
//! let labels = clustering.labels();
//! assert!(labels[0] == labels[1] && labels[2] == labels[3] && labels[0] != labels[2]);
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod assign;
mod fit;
mod init;
mod kernels;
mod lloyd;
mod model;
mod normalization;
mod params;
mod points;
mod spectrum;
#[cfg(test)]
mod tests;
mod variants;

use crate::primitives::Float;
pub use model::{ClusterAttributes, Clustering, Summary};
pub use params::{Algorithm, Bounds, ClusterParams, Init, Minimum, Readout};
pub use spectrum::CostParameters;

pub use crate::primitives::Shots;
