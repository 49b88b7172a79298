//! Projection on principal components.

use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::memory_limit::{self, Bytes};
use crate::persistence::{Reader, Writer};
use crate::{Error, Result, interrupt};

/// A component whose variance is below this fraction of the largest is rounding noise.
const RANK_TOLERANCE: f64 = 1e-12;

/// The map `x -> (x - mean) axes`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Projection {
    pub mean: Array1<f64>,
    /// Orthonormal columns, by decreasing variance.
    pub axes: Array2<f64>,
}

impl Projection {
    /// Fits the first `count` components, or as many as the rank of the rows. The features must not be constant.
    pub fn fit(features: ArrayView2<'_, f64>, count: usize) -> Result<Self> {
        Ok(Self::with_squares(features, count)?.0)
    }

    /// Like [`fit`](Self::fit), and also returns the sum of the rows' squared coordinates along each component.
    pub fn with_squares(features: ArrayView2<'_, f64>, count: usize) -> Result<(Self, Vec<f64>)> {
        let (row_count, width) = features.dim();
        let dimension = row_count.min(width);
        memory_limit::require(
            Bytes(8.0 * (features.len() as f64 + 5.0 * (dimension as f64).powi(2))),
            |_| (format!("reducing {row_count} rows of {width} features"), "use reduce=None".into()),
        )?;
        let mean = features.sum_axis(Axis(0)) / row_count as f64;
        let centered = &features - &mean;
        interrupt::run_factorization(dimension, move || Self::fit_centered(&centered, mean, count))?
    }

    fn fit_centered(centered: &Array2<f64>, mean: Array1<f64>, count: usize) -> Result<(Self, Vec<f64>)> {
        let (row_count, width) = centered.dim();
        let dimension = row_count.min(width);
        // X'X and XX' have the same spectrum, and X' maps the second's eigenvectors to the first's.
        let is_wide = width > row_count;
        let product = if is_wide { centered.dot(&centered.t()) } else { centered.t().dot(centered) };
        let make_error =
            || Error::data("the table", "its numbers are too large or small to reduce; turn `scale` on");
        let eigen =
            Mat::from_fn(dimension, dimension, |i, j| product[[i, j]]).self_adjoint_eigen(Side::Lower);
        let eigen = eigen.map_err(|_| make_error())?;
        let variance = |rank: usize| eigen.S()[dimension - 1 - rank];
        let count = (0..count.min(dimension))
            .take_while(|&rank| variance(rank) > RANK_TOLERANCE * variance(0))
            .count();
        if count == 0 {
            return Err(make_error());
        }
        let vectors =
            Array2::from_shape_fn((dimension, count), |(i, rank)| eigen.U()[(i, dimension - 1 - rank)]);
        let mut axes = if is_wide { centered.t().dot(&vectors) } else { vectors };
        for mut axis in axes.columns_mut() {
            // The solver's signs are arbitrary, so make the largest entry positive.
            let dominant_entry = axis.fold(0.0, |a: f64, &b| if b.abs() > a.abs() { b } else { a });
            axis /= axis.dot(&axis).sqrt().copysign(dominant_entry);
        }
        Ok((Self { mean, axes: axes.as_standard_layout().into_owned() }, (0..count).map(variance).collect()))
    }

    pub fn width(&self) -> usize {
        self.axes.ncols()
    }

    pub fn apply(&self, features: Array2<f64>) -> Array2<f64> {
        (features - &self.mean).dot(&self.axes)
    }

    pub fn write(&self, file: &mut Writer) {
        file.write_tensor("projection.mean", self.mean.shape(), &self.mean);
        file.write_tensor("projection.axes", self.axes.shape(), &self.axes);
    }

    pub fn read(file: &Reader<'_>, feature_count: usize, count: usize) -> Result<Self> {
        let mean = file.read_tensor("projection.mean", &[feature_count])?.into();
        let axes = file.read_tensor("projection.axes", &[feature_count, count])?;
        Ok(Self {
            mean,
            axes: Array2::from_shape_vec((feature_count, count), axes).map_err(Error::model_file)?,
        })
    }
}
