//! The standard noise channels, and models that attach them to gates.

mod channels;
mod model;

pub use model::NoiseModel;

use crate::{Error, Result};

/// Fails unless `value` lies in [0, 1].
pub(crate) fn check_probability(subject: &str, value: f64) -> Result<()> {
    if (0.0..=1.0).contains(&value) { Ok(()) } else { Err(Error::invalid(subject, "in [0, 1]", value)) }
}
