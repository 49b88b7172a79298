//! Tables and targets, their readers, cross-validation splits and preprocessing.

pub(crate) mod dataset;
pub mod preprocessing;
pub(crate) mod row_seeds;
pub(crate) mod sample_weights;
pub mod split;
pub mod table;
pub(crate) mod target;
