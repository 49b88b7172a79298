//! The Euclidean norm of real and complex vectors.

use ndarray::ArrayView1;

use super::Scalar;
use super::simd::dot;

/// Returns the Euclidean norm of `vector`, without overflow or underflow in the sum of squares.
pub fn norm<T: Scalar>(vector: &[T]) -> f64 {
    let components: &[f64] = bytemuck::cast_slice(vector);
    let squared_norm = dot(components, components);
    if (1e-280..=1e280).contains(&squared_norm) {
        return squared_norm.sqrt();
    }
    let scale = components.iter().fold(0.0, |max, x| x.abs().max(max));
    if scale == 0.0 || scale.is_infinite() {
        return squared_norm.sqrt();
    }
    scale * components.iter().map(|x| (x / scale).powi(2)).sum::<f64>().sqrt()
}

/// [`norm`] for an array view with any stride.
pub fn array_norm<T: Scalar>(vector: ArrayView1<'_, T>) -> f64 {
    vector.as_slice().map_or_else(|| norm(&vector.to_vec()), norm)
}

#[cfg(test)]
mod tests {
    use ndarray::{array, s};
    use num_complex::Complex64;

    use super::*;

    #[test]
    fn norm_is_accurate_at_extreme_scales() {
        for scale in [1e-200, 1.0, 1e200] {
            let (re, im) = (3.0 * scale, -4.0 * scale);
            let strided = array_norm(array![re, 1.0, im].slice(s![..;2]));
            for actual in [norm(&[re, im]), norm(&[Complex64::new(re, im)]), strided] {
                assert!((actual / scale - 5.0).abs() < 1e-14);
            }
        }
    }

    #[test]
    fn norm_propagates_zero_infinity_and_nan() {
        assert_eq!([norm::<f64>(&[]), norm(&[0.0]), norm(&[1.0, f64::INFINITY])], [0.0, 0.0, f64::INFINITY]);
        assert!(norm(&[0.0, f64::NAN]).is_nan() && norm(&[1.0, f64::NAN]).is_nan());
    }
}
