//! The interface that all estimators share.
//!
//! An estimator is a [`Params`] type and a [`Fitted`] type. [`Fit`] turns the first into the second, and the fitted
//! type implements those of [`Predict`], [`PredictProba`], [`DecisionFunction`], [`Transform`] and [`CircuitModel`]
//! that apply to it. `examples/cross_validate.rs` uses them generically.

pub(crate) mod classes;
mod context;
mod delegate;
mod device;
pub mod progress;
mod resources;
pub(crate) mod softmax;
mod traits;

pub use context::{ExecutionContext, FitContext};
pub(crate) use delegate::delegate_fitted;
pub(crate) use device::PrecisionSchema;
pub use device::{Capabilities, Device};
pub use resources::{Cost, ModelResources};
pub use traits::{
    CircuitModel, DecisionFunction, Fit, Fitted, LossHistory, NamedArrays, Params, Predict, PredictProba,
    Supervised, Transform,
};
