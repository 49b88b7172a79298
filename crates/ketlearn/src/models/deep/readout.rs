//! The effects of a quantum convolution on exact inner products: noise, clipping, sampling, and gradient noise.

use ndarray::{Array3, ArrayView1, ArrayView3, ArrayViewMut2, Axis};
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use serde::{Deserialize, Serialize};

use crate::primitives::{AmplitudeEstimation, Float, Overlap, Tomography};
use crate::random::{self, Stream};
use crate::threads;
use crate::{Error, Method, Result, sim};

/// The noise model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Noise {
    /// Products come from amplitude estimation of a Hadamard test, and gradients from tomography.
    #[default]
    AmplitudeEstimation,
    /// The authors' simplified model: normal errors in the capped products, and in the gradients of the weights.
    Gaussian,
}

/// The weight to which the sampling probability of a position is proportional.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Weighting {
    /// The square of its value, as for a state with those amplitudes.
    Square,
    /// Its value, as in the authors' code.
    Value,
}

/// The hyperparameters of the quantum part of a convolution (Kerenidis, Landman and Prakash 2020).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ReadoutOptions {
    /// The paper's ε. The error bound or standard deviation of a product is `2 ε` times the two norms.
    pub precision: f64,
    /// The paper's δ. The error bound or standard deviation of a gradient entry is δ times the gradient's norm.
    pub gradient_error: f64,
    /// The maximum output of the ReLU.
    pub cap: Option<f64>,
    /// The number of samples per image, as a fraction of its output positions. `None` retains every value.
    pub sampling_ratio: Option<f64>,
    /// The noise model.
    pub noise: Noise,
    /// `None` depends on `noise`: squares for amplitude estimation, and values for the Gaussian model.
    pub weighting: Option<Weighting>,
}

impl Default for ReadoutOptions {
    fn default() -> Self {
        Self {
            precision: 0.01,
            gradient_error: 0.01,
            cap: Some(10.0),
            sampling_ratio: Some(0.5),
            noise: Noise::default(),
            weighting: None,
        }
    }
}

impl ReadoutOptions {
    /// Fails at the first hyperparameter that is out of range.
    pub fn check(&self) -> Result<()> {
        for (name, value) in [("precision", self.precision), ("gradient_error", self.gradient_error)] {
            if !(0.0..1.0).contains(&value) {
                return Err(Error::invalid(name, "at least 0 and below 1", value));
            }
        }
        for (name, value, max) in [("cap", self.cap, 1e30), ("sampling_ratio", self.sampling_ratio, 1e3)] {
            if let Some(value) = value.filter(|value| !(*value > 0.0 && *value <= max)) {
                return Err(Error::invalid(name, format!("above 0 and at most {max:e}"), value));
            }
        }
        Ok(())
    }

    /// The amplitude estimation of each product, if there is one.
    pub fn estimation(&self) -> Option<AmplitudeEstimation> {
        let is_enabled = self.noise == Noise::AmplitudeEstimation && self.precision > 0.0;
        is_enabled
            .then(|| AmplitudeEstimation::within(self.precision, crate::primitives::NEGLIGIBLE_PROBABILITY))
    }

    /// The layer's output, from exact `products` of shape (images, filters, positions).
    ///
    /// `patches` has the norm of the patch at each position, with shape (images, groups of filters, positions).
    /// `filters` has each filter's norm and its bias.
    pub fn apply<T: Float>(
        &self,
        products: ArrayView3<'_, T>,
        patches: ArrayView3<'_, T>,
        filters: [ArrayView1<'_, T>; 2],
        seed: u64,
        thread_count: usize,
    ) -> Result<Array3<T>> {
        self.check()?;
        let ((images, count, positions), groups) = (products.dim(), patches.dim().1.max(1));
        sim::Error::check_shape("the patches", &[images, groups, positions], patches.shape())?;
        sim::Error::check_shape("the filters", &[count; 2], &filters.map(|values| values.len()))?;
        let (mut output, estimation, cap) =
            (Array3::zeros(products.dim()), self.estimation(), self.cap.unwrap_or(f64::INFINITY));
        threads::map(thread_count, output.outer_iter_mut().enumerate(), |(image, mut output)| {
            let mut rng = random::stream(seed, "convolution", 0, image as u64);
            for (filter, mut output) in output.outer_iter_mut().enumerate() {
                let [filter_norm, bias] = filters.map(|values| values[filter].into());
                let (products, patches) =
                    (products.index_axis(Axis(0), image), patches.index_axis(Axis(0), image));
                for ((out, &product), &patch) in
                    output.iter_mut().zip(products.row(filter)).zip(patches.row(filter * groups / count))
                {
                    let (product, patch): (f64, f64) = (product.into(), patch.into());
                    let error = 2.0 * self.precision * patch * filter_norm;
                    let value = match estimation {
                        // Sampling is skipped if the ReLU maps every possible estimate to 0.
                        Some(estimation) if product + bias + error > 0.0 => {
                            let p = Overlap::Hadamard.probability(
                                patch * patch,
                                filter_norm * filter_norm,
                                product,
                            );
                            (1.0 - 2.0 * estimation.sample(1.0 - p, &mut rng)) * patch * filter_norm + bias
                        }
                        None if error > 0.0 => {
                            (product + bias).clamp(0.0, cap) + error * rng.sample::<f64, _>(StandardNormal)
                        }
                        _ => product + bias,
                    };
                    *out = T::from_f64(value.clamp(0.0, cap));
                }
            }
            self.sample(output, &mut rng);
            Ok::<_, Error>(())
        })?;
        Ok(output)
    }

    /// The number of samples from `value_count` values.
    pub(super) fn count_samples(&self, value_count: usize) -> Option<usize> {
        self.sampling_ratio.map(|ratio| (ratio * value_count as f64) as usize)
    }

    /// Sets the values of one image to 0, except those that are sampled.
    pub(super) fn sample<T: Float>(&self, mut values: ArrayViewMut2<'_, T>, rng: &mut Stream) {
        let Some(draws) = self.count_samples(values.len()) else { return };
        let squares =
            self.weighting.map_or(self.noise != Noise::Gaussian, |weighting| weighting == Weighting::Square);
        let weight = |value: T| if squares { value.into().powi(2) } else { value.into() };
        let values = values.as_slice_mut().expect("an image's values are contiguous");
        // Cumulative sums of exponential variates are sorted uniform variates, up to a factor.
        let mut end = 0.0;
        let points = Vec::from_iter((0..=draws).map(|_| {
            end += rng.sample::<f64, _>(Exp1);
            end
        }));
        let factor = end / values.iter().map(|&value| weight(value)).sum::<f64>();
        let (mut cumulative_weight, mut consumed) = (0.0, 0);
        // NaN propagates, as in any other layer.
        for value in values.iter_mut().filter(|_| factor.is_finite()) {
            let previously_consumed = consumed;
            cumulative_weight += factor * weight(*value);
            while consumed < draws && points[consumed] < cumulative_weight {
                consumed += 1;
            }
            *value = if consumed > previously_consumed { *value } else { T::zero() };
        }
    }

    /// Replaces `gradient` by a noisy estimate. The Gaussian model does not perturb the gradient of the images.
    pub fn perturb_gradient<T: Float>(&self, gradient: &mut [T], of_weights: bool, seed: u64) -> Result<()> {
        if self.gradient_error == 0.0 || (self.noise == Noise::Gaussian && !of_weights) {
            return Ok(());
        }
        let gradient_norm =
            crate::math::norm(&Vec::from_iter(gradient.iter().map(|&derivative| derivative.into())));
        let mut rng = random::stream(seed, "gradient", 0, of_weights.into());
        match self.noise {
            _ if !gradient_norm.is_normal() => {}
            Noise::Gaussian => {
                let deviation = self.gradient_error * gradient_norm;
                gradient.iter_mut().for_each(|derivative| {
                    *derivative += T::from_f64(deviation * rng.sample::<f64, _>(StandardNormal))
                });
            }
            Noise::AmplitudeEstimation => {
                let unit =
                    Vec::from_iter(gradient.iter().map(|&derivative| derivative.into() / gradient_norm));
                let estimate = Tomography::linf(unit.len(), self.gradient_error).estimate(
                    &unit,
                    Method::Emulate,
                    &mut rng,
                )?;
                gradient
                    .iter_mut()
                    .zip(estimate)
                    .for_each(|(derivative, entry)| *derivative = T::from_f64(entry * gradient_norm));
            }
        }
        Ok(())
    }
}
