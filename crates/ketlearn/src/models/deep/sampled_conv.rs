//! The convolution layer of Kerenidis, Landman and Prakash (2020), with its forward and backward passes.

use ndarray::{Array1, Array2, Array3, Array4, ArrayView2, ArrayView3, ArrayView4, Axis, s};
use serde::Deserialize;

use super::{Noise, ReadoutOptions};
use crate::memory_limit::{self, Bytes};
use crate::primitives::{Overlap, generic_pair};
use crate::threads;
use crate::{Cost, Error, Method, Result, random, sim};

/// How the samples in a square window are reduced, as they are written to the QRAM.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    /// The maximum.
    #[default]
    Max,
    /// The sum divided by the window's area.
    Average,
}

/// A convolution whose products are estimated, capped, sampled and pooled.
///
/// Images have the shape (images, channels, height, width), and kernels (filters, channels, height, width).
///
/// ```
/// use ketlearn::models::deep::SampledConv;
/// use ketlearn::ndarray::Array4;
///
/// let (images, kernels) = (Array4::ones((1, 1, 5, 5)), Array4::ones((2, 1, 2, 2)));
/// let (output, _) = SampledConv::default().forward(images.view(), kernels.view(), 0)?;
/// assert_eq!(output.dim(), (1, 2, 4, 4));
/// assert!(output.iter().all(|&value| value == 0.0 || (value - 4.0).abs() < 0.1));
/// # Ok::<(), ketlearn::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct SampledConv {
    /// The noise, the cap and the sampling.
    #[serde(flatten)]
    pub readout: ReadoutOptions,
    /// The vertical and horizontal stride.
    pub stride: [usize; 2],
    /// The vertical and horizontal zero padding, on both ends.
    pub padding: [usize; 2],
    /// The height and width of the pooling window. Incomplete windows are dropped.
    pub pool_size: usize,
    /// How a window is pooled.
    pub pooling: Pooling,
    /// Whether each product's circuit is run.
    pub method: Method,
}

impl Default for SampledConv {
    fn default() -> Self {
        let (readout, padding, pooling, method) = Default::default();
        Self { readout, stride: [1; 2], padding, pool_size: 1, pooling, method }
    }
}

/// The sizes of one call.
struct Shape {
    /// The channels, height and width of an image, and of a kernel.
    image: [usize; 3],
    kernel: [usize; 3],
    /// The height and width of the output before pooling.
    grid: [usize; 2],
}

impl SampledConv {
    fn shape(&self, images: &[usize], kernels: &[usize]) -> Result<Shape> {
        self.readout.check()?;
        sim::Error::check_shape("the kernels", &[kernels[0], images[1], kernels[2], kernels[3]], kernels)?;
        let output_size = |axis: usize| {
            let slack = self.padding[axis]
                .checked_mul(2)?
                .checked_add(images[2 + axis])?
                .checked_sub(kernels[2 + axis])?;
            Some(slack.checked_div(self.stride[axis])? + 1)
                .filter(|&output_size| (1..=output_size).contains(&self.pool_size))
        };
        let (Some(height), Some(width), false) = (output_size(0), output_size(1), kernels.contains(&0))
        else {
            let allowed = "at least 1, and small enough to leave an output";
            return Err(Error::invalid(
                "the kernels' height and width, the stride and the pool size",
                allowed,
                format!(
                    "kernels of shape {}, stride={:?} and pool_size={} for images of shape {}",
                    sim::tuple(kernels),
                    self.stride,
                    self.pool_size,
                    sim::tuple(images)
                ),
            ));
        };
        let element_count = height as f64
            * width as f64
            * (3 * images[0] * kernels[0] + kernels[1..].iter().product::<usize>()) as f64;
        memory_limit::require(Bytes(8.0 * element_count), |_| {
            ("the convolution".into(), "pass fewer or smaller images".into())
        })?;
        Ok(Shape {
            image: [images[1], images[2], images[3]],
            kernel: [kernels[1], kernels[2], kernels[3]],
            grid: [height, width],
        })
    }

    /// Calls `visit` with each entry of the matrix of patches, which has a column for each position, and its pixel.
    fn unfold(&self, shape: &Shape, mut visit: impl FnMut([usize; 2], [usize; 3])) {
        let pixel = |axis: usize, position: usize, offset: usize| {
            (position * self.stride[axis] + offset)
                .checked_sub(self.padding[axis])
                .filter(|&pixel| pixel < shape.image[1 + axis])
        };
        for (entry, (channel, i, j)) in ndarray::indices(shape.kernel).into_iter().enumerate() {
            for (position, (y, x)) in ndarray::indices(shape.grid).into_iter().enumerate() {
                if let (Some(y), Some(x)) = (pixel(0, y, i), pixel(1, x, j)) {
                    visit([entry, position], [channel, y, x]);
                }
            }
        }
    }

    fn extract_patches(&self, shape: &Shape, image: ArrayView3<'_, f64>) -> Array2<f64> {
        let mut patches = Array2::zeros((shape.kernel.iter().product(), shape.grid[0] * shape.grid[1]));
        self.unfold(shape, |entry, pixel| patches[entry] = image[pixel]);
        patches
    }

    /// The pooled output, and the output before pooling, which [`backward`](Self::backward) takes.
    pub fn forward(
        &self,
        images: ArrayView4<'_, f64>,
        kernels: ArrayView4<'_, f64>,
        seed: u64,
    ) -> Result<(Array4<f64>, Array4<f64>)> {
        let shape = self.shape(images.shape(), kernels.shape())?;
        sim::Error::check_finite(images.iter().chain(kernels).copied(), |_| {
            "an entry of the images or the kernels".into()
        })?;
        let (filters, [height, width], count) = (flatten_kernels(kernels), shape.grid, images.dim().0);
        let compute_column_norms =
            |vectors: ArrayView2<'_, f64>| vectors.map_axis(Axis(0), crate::math::array_norm);
        let (mut products, mut norms) = (
            Array3::zeros((count, filters.nrows(), height * width)),
            Array3::zeros((count, 1, height * width)),
        );
        let (filter_norms, mut readout) = (compute_column_norms(filters.t()), self.readout);
        if self.method == Method::Circuit && readout.noise == Noise::Gaussian {
            return Err(Error::conflict("noise=\"gaussian\", which has no circuit,", "method=\"circuit\""));
        }
        let tasks =
            images.outer_iter().zip(products.outer_iter_mut()).zip(norms.outer_iter_mut()).enumerate();
        threads::map(
            threads::resolve_thread_count(None),
            tasks,
            |(index, ((image, mut products), mut norms))| {
                let (patches, mut rng) =
                    (self.extract_patches(&shape, image), random::stream(seed, "circuits", 0, index as u64));
                norms.assign(&compute_column_norms(patches.view()));
                products.assign(&filters.dot(&patches));
                for ((filter, position), product) in
                    products.indexed_iter_mut().filter(|_| self.method == Method::Circuit)
                {
                    let (a, b) = (patches.column(position).to_vec(), filters.row(filter).to_vec());
                    let p = match readout.estimation() {
                        Some(estimation) => {
                            1.0 - estimation.run(&Overlap::Hadamard.circuit(&a, &b)?, 0, &mut rng)?
                        }
                        None => Overlap::Hadamard.run(&a, &b)?,
                    };
                    *product = (2.0 * p - 1.0) * norms[[0, position]] * filter_norms[filter];
                }
                Ok::<_, Error>(())
            },
        )?;
        readout.precision *= f64::from(self.method == Method::Emulate);
        let sampled = readout.apply(
            products.view(),
            norms.view(),
            [filter_norms.view(), Array1::zeros(filter_norms.len()).view()],
            seed,
            threads::resolve_thread_count(None),
        )?;
        let sampled = sampled
            .into_shape_with_order((count, filter_norms.len(), height, width))
            .expect("the element count matches the shape");
        let pooled = Array4::from_shape_fn(
            (count, filter_norms.len(), height / self.pool_size, width / self.pool_size),
            |position| {
                self.window(sampled.view(), position)
                    .map(|(position, weight)| sampled[position] * weight)
                    .sum()
            },
        );
        Ok((pooled, sampled))
    }

    /// The index and the weight of each sample in one pooling window.
    fn window(
        &self,
        sampled: ArrayView4<'_, f64>,
        (image, filter, y, x): (usize, usize, usize, usize),
    ) -> impl Iterator<Item = ([usize; 4], f64)> + use<> {
        let size = self.pool_size;
        let positions = ndarray::indices([size; 2])
            .into_iter()
            .map(move |(i, j)| [image, filter, y * size + i, x * size + j]);
        let best =
            positions.clone().reduce(|best, next| if sampled[next] > sampled[best] { next } else { best });
        let average = self.pooling == Pooling::Average;
        positions.map(move |position| {
            (position, if average { 1.0 / (size * size) as f64 } else { f64::from(Some(position) == best) })
        })
    }

    /// The estimated gradients of the images and the kernels. Unsampled and capped values have zero gradient.
    pub fn backward(
        &self,
        [images, kernels, sampled]: [ArrayView4<'_, f64>; 3],
        cotangent: ArrayView4<'_, f64>,
        seed: u64,
    ) -> Result<[Array4<f64>; 2]> {
        let (shape, filters) = (self.shape(images.shape(), kernels.shape())?, flatten_kernels(kernels));
        let output_shape =
            |size: usize| [images.dim().0, filters.nrows(), shape.grid[0] / size, shape.grid[1] / size];
        sim::Error::check_shape("the samples", &output_shape(1), sampled.shape())?;
        sim::Error::check_shape("the cotangent", &output_shape(self.pool_size), cotangent.shape())?;
        let (mut product_gradients, cap) =
            (Array4::zeros(sampled.dim()), self.readout.cap.unwrap_or(f64::INFINITY));
        for (position, derivative) in cotangent.indexed_iter() {
            let active = self
                .window(sampled, position)
                .filter(|&(position, _)| sampled[position] > 0.0 && sampled[position] < cap);
            active.for_each(|(position, weight)| product_gradients[position] = derivative * weight);
        }
        let (mut image_gradients, mut filter_gradients) =
            (Array4::zeros(images.dim()), Array2::zeros(filters.dim()));
        for (index, mut image_gradient) in image_gradients.outer_iter_mut().enumerate() {
            crate::interrupt::check()?;
            let derivatives = product_gradients
                .slice(s![index, .., .., ..])
                .into_shape_with_order((filters.nrows(), shape.grid[0] * shape.grid[1]));
            let derivatives = derivatives.expect("the element count matches the shape");
            filter_gradients +=
                &derivatives.dot(&self.extract_patches(&shape, images.index_axis(Axis(0), index)).t());
            let patch_gradients = filters.t().dot(&derivatives);
            self.unfold(&shape, |entry, pixel| image_gradient[pixel] += patch_gradients[entry]);
        }
        let mut gradients = [
            image_gradients,
            filter_gradients
                .into_shape_with_order(kernels.dim())
                .expect("the element count matches the shape"),
        ];
        for (gradient, of_weights) in gradients.iter_mut().zip([false, true]) {
            self.readout.perturb_gradient(
                gradient.as_slice_mut().expect("the array is contiguous and row-major"),
                of_weights,
                seed,
            )?;
        }
        Ok(gradients)
    }
}

impl ReadoutOptions {
    /// The cost of one image with `output_count` outputs, each from a patch of `patch` entries: one run of a product's
    /// estimation circuit per sample. The amplitude amplification of large values is not counted.
    pub fn resources(&self, patch: usize, output_count: usize) -> Result<Cost> {
        let [a, b] = generic_pair(patch);
        let (test, estimation) = (
            Overlap::Hadamard.circuit(&a, &b)?,
            Self { noise: Noise::AmplitudeEstimation, ..*self }.estimation(),
        );
        let (shots, loads) = (
            self.count_samples(output_count).map(|draws| draws as u64),
            estimation.map_or(1, |e| e.preparations()),
        );
        Ok(Cost {
            circuit: estimation
                .map_or_else(|| Ok(test.resources()?), |estimation| estimation.resources(&test, 0))?,
            circuit_runs: 1,
            shots,
            qram_queries: loads.saturating_mul(2 * shots.unwrap_or(1)),
        })
    }
}

/// Flattens the kernels to one row per filter.
fn flatten_kernels(kernels: ArrayView4<'_, f64>) -> Array2<f64> {
    let filters = kernels.dim().0;
    Array2::from_shape_vec((filters, kernels.len() / filters), kernels.iter().copied().collect())
        .expect("the element count matches the shape")
}
