//! The error bounds of δ-k-means.

use ndarray::{Array1, ArrayViewMut1};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::random::Stream;

/// The maximum displacement of a center. Normalized coordinates are at most about 1.
const MAX_RADIUS: f64 = 1e12;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Delta {
    pub delta: f64,
    pub unit: f64,
}

impl Delta {
    pub const NONE: Self = Self { delta: 0.0, unit: 1.0 };

    pub fn new(delta: f64, unit: f64) -> Self {
        Self { delta: delta.min(f64::MAX), unit: if unit > 0.0 { unit } else { 1.0 } }
    }

    /// The bound on the error of a center.
    pub fn radius(self) -> f64 {
        (self.delta / self.unit / 2.0).min(MAX_RADIUS)
    }

    /// Moves `mean` to a uniformly sampled point in the ball of that radius.
    pub fn displace(self, mut mean: ArrayViewMut1<'_, f64>, rng: &mut Stream) {
        if self.delta > 0.0 {
            let direction = Array1::<f64>::from_shape_simple_fn(mean.len(), || rng.sample(StandardNormal));
            let distance = self.radius() * rng.random::<f64>().powf(1.0 / mean.len() as f64);
            mean.scaled_add(distance / direction.dot(&direction).sqrt().max(f64::MIN_POSITIVE), &direction);
        }
    }
}
