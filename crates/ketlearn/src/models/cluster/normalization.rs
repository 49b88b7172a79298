//! The normalized coordinates of a fit, which make it invariant to the unit and offset of the data.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, CowArray, Ix2};
use serde::{Deserialize, Serialize};

use super::Float;
use crate::simd::run_vectorized;
use crate::threads;
use crate::{Error, Result, sim};

/// The maximum absolute value of a coordinate. Sums of squares of such numbers are finite.
const MAX_COORDINATE: f64 = 1e140;

/// The map `x -> (x - origin) * scale`, or with `by_angle` the map to `x / |x|`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Normalization {
    /// The mean row.
    pub origin: Vec<f64>,
    /// A power of two that scales every training coordinate to about 1 or less.
    pub scale: f64,
    pub by_angle: bool,
}

/// The minimum, maximum and mean of each column.
pub struct Extent([Array1<f64>; 3]);

impl Extent {
    /// Fails at the first entry that is not finite or is too large. `x` must be row-major and non-empty.
    pub fn compute<T: Float>(subject: &str, x: ArrayView2<'_, T>, thread_count: usize) -> Result<Self> {
        let (row_count, feature_count) = x.dim();
        // Several consecutive rows form one slice that is long enough to vectorize.
        let slice_length = feature_count * 256usize.div_ceil(feature_count);
        let tasks = x.as_slice().expect("rows are row-major").chunks(slice_length * 1024);
        let parts = threads::map(thread_count, tasks, |part| {
            let (mut low, mut high) =
                (vec![T::infinity(); slice_length], vec![T::neg_infinity(); slice_length]);
            let mut sum = vec![0.0; slice_length];
            run_vectorized(
                #[inline(always)]
                || {
                    for values in part.chunks(slice_length) {
                        for (((low, high), sum), &x) in
                            low.iter_mut().zip(&mut high).zip(&mut sum).zip(values)
                        {
                            (*low, *high) =
                                (if x < *low { x } else { *low }, if x > *high { x } else { *high });
                            *sum += x.into();
                        }
                    }
                },
            );
            Ok::<_, Error>((low, high, sum))
        })?;
        let [mut low, mut high, mut mean] =
            [f64::INFINITY, f64::NEG_INFINITY, 0.0].map(|start| Array1::from_elem(feature_count, start));
        for part in parts {
            for (offset, column) in (0..slice_length).zip((0..feature_count).cycle()) {
                low[column] = low[column].min(part.0[offset].into());
                high[column] = high[column].max(part.1[offset].into());
                mean[column] += part.2[offset] / row_count as f64;
            }
        }
        let allowed = |value: &f64| value.abs() <= MAX_COORDINATE;
        if low.iter().chain(&high).chain(&mean).all(allowed) {
            return Ok(Self([low, high, mean]));
        }
        let index = x.iter().position(|&value| !allowed(&value.into())).unwrap_or_default();
        let (row, column) = (index / feature_count, index % feature_count);
        let (value, location) = (x[[row, column]].into(), format!("row {row}, column {column} of {subject}"));
        sim::Error::check_finite([value], |_| location.clone())?;
        Err(Error::invalid(location, format!("at most {MAX_COORDINATE:e} in size"), format!("{value:e}")))
    }

    pub fn means(&self) -> &[f64] {
        self.0[2].as_slice().expect("an owned array is contiguous")
    }

    /// The maximum absolute difference between a coordinate and that of `origin`.
    fn compute_max_deviation(&self, origin: &[f64]) -> f64 {
        let [low, high, _] = &self.0;
        (origin.iter().zip(low).zip(high))
            .fold(0.0, |deviation, ((o, low), high)| (o - low).max(high - o).max(deviation))
    }
}

impl Normalization {
    pub fn fit<T: Float>(extent: &Extent, by_angle: bool) -> Self {
        let [low, high, mean] = &extent.0;
        if by_angle {
            return Self { origin: vec![0.0; mean.len()], scale: 1.0, by_angle };
        }
        // The origin is rounded like the rows, so that a constant column becomes exactly 0.
        let origin: Vec<f64> =
            (0..mean.len()).map(|j| T::from_f64(mean[j].clamp(low[j], high[j])).into()).collect();
        let max_abs = origin.iter().fold(1.0, |max_abs, o| o.abs().max(max_abs));
        let max_scale = (T::max_value().into() / max_abs).min(1e280) / 4.0;
        let scale = match extent.compute_max_deviation(&origin) {
            0.0 => 1.0,
            deviation => deviation.recip().min(max_scale).log2().floor().exp2(),
        };
        Self { origin, scale, by_angle }
    }

    /// Fails unless distances between rows with this `extent` and the training rows can be computed in type `T`.
    pub fn check<T: Float, X: Float>(
        &self,
        subject: &str,
        x: ArrayView2<'_, X>,
        extent: &Extent,
    ) -> Result<()> {
        if self.by_angle {
            let zero = x.outer_iter().position(|row| row.iter().all(X::is_zero));
            return zero.map_or(Ok(()), |row| {
                let allowed = "nonzero, since readout=\"A\" uses its direction";
                Err(Error::invalid(format!("row {row} of {subject}"), allowed, "only zeros"))
            });
        }
        let (deviation, limit) = (extent.compute_max_deviation(&self.origin), T::MAX_COORDINATE / self.scale);
        if deviation > limit {
            let allowed = format!("within {limit:.1e} of the mean training row");
            return Err(Error::invalid(
                format!("each coordinate of {subject}"),
                allowed,
                format!("{deviation:.1e}"),
            ));
        }
        Ok(())
    }

    /// Whether type `T` represents this normalization exactly.
    pub fn is_representable<T: Float>(&self) -> bool {
        let is_exact = |value: f64| T::from_f64(value).into() == value;
        is_exact(self.scale) && self.origin.iter().all(|o| is_exact(o * self.scale))
    }

    /// Normalizes one row.
    pub fn apply<T: Float>(&self, row: ArrayView1<'_, T>) -> Array1<f64> {
        let shifted = Array1::from_shape_fn(row.len(), |j| (row[j].into() - self.origin[j]) * self.scale);
        if !self.by_angle {
            return shifted;
        }
        let bounded = &shifted / shifted.fold(0.0, |max_abs, x| x.abs().max(max_abs));
        &bounded / bounded.dot(&bounded).sqrt()
    }

    /// Returns the rows as a pass reads them: unchanged or, with `by_angle`, scaled to unit norm.
    pub fn prepare_rows<'a, T: Float>(&self, x: ArrayView2<'a, T>) -> CowArray<'a, T, Ix2> {
        if self.by_angle { self.apply_to_rows(x).mapv(T::from_f64).into() } else { x.into() }
    }

    /// Normalizes each row.
    pub fn apply_to_rows<T: Float>(&self, rows: ArrayView2<'_, T>) -> Array2<f64> {
        let mut normalized = Array2::zeros(rows.dim());
        normalized
            .outer_iter_mut()
            .zip(rows.outer_iter())
            .for_each(|(mut out, row)| out.assign(&self.apply(row)));
        normalized
    }

    /// Converts normalized centers to the coordinates of the data.
    pub fn invert(&self, centers: &Array2<f64>) -> Array2<f64> {
        centers / self.scale + ArrayView1::from(&self.origin).insert_axis(Axis(0))
    }

    /// Converts a normalized squared distance to the units of the data.
    pub fn to_squared_units(&self, squared: f64) -> f64 {
        squared / self.scale / self.scale
    }
}
