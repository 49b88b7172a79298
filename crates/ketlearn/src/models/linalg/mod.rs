//! Estimators that use phase estimation: a least-squares support vector machine, and principal component analysis.

mod pca;
mod svm;
mod svm_training;
#[cfg(test)]
mod tests;

pub use pca::{Components, PcaParams, PcaSummary, QuantumPCA};
pub use svm::{LeastSquaresQSVM, Polynomial, SvmParams};
