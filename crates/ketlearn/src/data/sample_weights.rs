//! Validation of the weights of rows or of classes.

use crate::{Error, Result, sim};

/// Fails unless there are `count` weights, none negative and not all zero.
pub(crate) fn check_weights(subject: &str, weights: &[f64], count: usize) -> Result<()> {
    sim::Error::check_shape(subject, &[count], &[weights.len()])?;
    match weights.iter().position(|weight| !(0.0..=1e100).contains(weight)) {
        Some(index) => {
            Err(Error::invalid(format!("entry {index} of {subject}"), "from 0 to 1e100", weights[index]))
        }
        None if count > 0 && weights.iter().all(|&weight| weight == 0.0) => {
            Err(Error::invalid(subject, "positive for at least one row", "only zeros"))
        }
        None => Ok(()),
    }
}

/// The number of observations that each row represents: its weight if all weights are integers, and otherwise 1.
pub(crate) fn get_observation_counts(weights: &[f64]) -> Vec<f64> {
    if weights.iter().all(|weight| weight.fract() == 0.0) { weights.into() } else { vec![1.0; weights.len()] }
}

/// Fails if there are `weights`, which `estimator` does not accept.
pub(crate) fn reject_weights(weights: Option<&[f64]>, estimator: &str) -> Result<()> {
    match weights {
        Some(_) => Err(Error::unsupported("sample_weight", format!("{estimator} weights all rows equally"))),
        None => Ok(()),
    }
}
