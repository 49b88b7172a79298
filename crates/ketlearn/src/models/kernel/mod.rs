//! Quantum kernels, and the support vector classifier and ridge regressor that use them.
//!
//! A kernel runs its circuit once for each row, and computes all pairs of rows with one blocked matrix product.
//!
//! ```
//! use ketlearn::models::kernel::{FeatureMap, FidelityKernel, Kernel};
//! use ketlearn::ndarray::array;
//! use ketlearn::templates::Encoding;
//!
//! let kernel = Kernel::from(FidelityKernel { map: FeatureMap::template(Encoding::Angle, 1) });
//! let gram = kernel.matrix(array![[0.0], [0.6]].view(), None, &Default::default())?;
//! assert!((gram[[0, 1]] - 0.3f64.cos().powi(2)).abs() < 1e-12);
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod alignment;
mod embedded;
mod feature_map;
mod gram;
mod inversion;
mod kernel_expansion;
mod kernel_types;
mod one_vs_one;
mod params;
mod product;
mod ridge;
mod ridge_solver;
mod smo;
mod svc;
mod training;
mod wide;

pub use alignment::AlignmentParams;
pub use feature_map::{FeatureMap, Source};
pub use kernel_expansion::{KernelAttributes, KernelExpansion};
pub use kernel_types::{FidelityKernel, Kernel, ProjectedKernel};
pub use params::{ClassWeight, KernelParams};
pub use ridge::QuantumKernelRidge;
pub use svc::QuantumSVC;
