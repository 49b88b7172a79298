//! Shot counts.

use serde::{Deserialize, Serialize};

use crate::random::{self, Stream};
use crate::{Error, MAX_SHOTS, Result};

/// The number of times that a circuit is measured.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Shots {
    /// Chosen from the data.
    #[default]
    Auto,
    /// Exact probabilities: the infinite-shot limit.
    #[serde(rename = "none")]
    Exact,
    /// A fixed number of shots.
    #[serde(untagged)]
    Count(u64),
}

impl Shots {
    /// Resolves the shot count, using `required` for `Auto`. `None` means exact probabilities, which `Auto` selects
    /// if `required` exceeds [`MAX_SHOTS`].
    pub(crate) fn count(self, required: f64) -> Option<u64> {
        match self {
            Self::Auto => Some((required.ceil() as u64).max(1)).filter(|&count| count <= MAX_SHOTS),
            Self::Exact => None,
            Self::Count(count) => Some(count),
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        check_count("shots", self.count(1.0))
    }
}

/// Fails unless a number of shots or copies, if there is one, is from 1 to [`MAX_SHOTS`].
pub(crate) fn check_count(subject: &str, count: Option<u64>) -> Result<()> {
    let invalid = count.filter(|count| !(1..=MAX_SHOTS).contains(count));
    invalid.map_or(Ok(()), |count| Err(Error::invalid(subject, "from 1 to 2^53", count)))
}

/// Samples the relative frequency of an outcome of probability `p` in `shots` shots.
pub fn frequency(p: f64, shots: Option<u64>, rng: &mut Stream) -> f64 {
    shots.map_or(p, |shots| random::binomial(rng, shots, p) as f64 / shots as f64)
}
