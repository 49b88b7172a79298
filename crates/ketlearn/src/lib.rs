//! Quantum machine learning on a fast batched simulator.
//!
//! A model [preprocesses](data::preprocessing) the rows of a [`Table`], runs a circuit on each, and computes its
//! prediction from the readout. [`estimator`] defines the interface of all [`models`]. The crate of circuits and
//! simulators is [`sim`], and its main types are re-exported here.
//!
//! ```
//! use ketlearn::data::table::csv;
//! use ketlearn::models::variational::{VariationalClassifier, VariationalParams};
//! use ketlearn::prelude::*;
//!
//! let text = "length,color,kind\n1,red,a\n2,red,a\n3,red,a\n8,blue,b\n,blue,b\n9,red,b\n";
//! let table = csv::parse(text.as_bytes(), csv::Header::Auto)?;
//! let dataset = Dataset::from_table(table, "kind", Task::Auto, &[])?;
//!
//! let classifier = VariationalClassifier::fit(&VariationalParams::default(), &dataset, &mut FitContext::default())?;
//! assert_eq!(classifier.predict(&dataset.table, &ExecutionContext::default())?, dataset.target);
//!
//! let bytes = Model::from(classifier).to_bytes()?;
//! assert_eq!(Model::from_bytes(&bytes)?.score(&dataset, &ExecutionContext::default())?, 1.0);
//! # Ok::<(), ketlearn::Error>(())
//! ```

pub mod algorithms;
pub mod data;
mod error;
pub mod estimator;
pub mod evaluation;
pub mod models;
mod optimize;
pub mod persistence;
pub mod primitives;
pub mod templates;

/// The traits and types that fitting and prediction need.
pub mod prelude {
    pub use crate::{
        CircuitModel, Dataset, DecisionFunction, ExecutionContext, Fit, FitContext, Fitted, Labels, Model,
        Params, Predict, PredictProba, RegressionTargets, Samples, Supervised, Table, Target, Task,
        Transform,
    };
}

pub use data::dataset::{Dataset, Samples, StateExamples, StateRows, Task};
pub use data::table::Table;
pub use data::target::{Label, Labels, RegressionTargets, Target};
pub use error::{Error, Result};
pub use estimator::{
    CircuitModel, Cost, DecisionFunction, Device, ExecutionContext, Fit, FitContext, Fitted, ModelResources,
    Params, Predict, PredictProba, Supervised, Transform,
};
pub use ketlearn_sim as sim;
pub use models::Model;
pub use ndarray;
pub use primitives::Method;
use sim::backend::{accelerator, reference, sampler};
use sim::circuit::{self, expr};
use sim::evolution;
use sim::math::{self, matrix, simd};
use sim::support::{interrupt, memory_limit, random, threads};
pub use sim::{
    Batch, Channel, Circuit, Complex32, Complex64, Control, Cotangent, Cpu, Encoding, Executor, Expr, Gate,
    Gradient, Gradients, Instruction, MAX_SHOTS, Matrix, NoiseModel, Observable, Operation, Options, Pauli,
    PauliString, PauliSum, Precision, Program, Readout, Resources, Values,
};
