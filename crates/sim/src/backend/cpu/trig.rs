//! The trigonometric coefficients of a rotation.

use super::vector::{Real, Vector};

/// The cosine, sine and tangent of half of a rotation angle.
#[derive(Clone, Copy)]
pub struct Trig<V> {
    /// The cosine, clamped away from 0.
    pub cos: V,
    pub sin: V,
    pub tan: V,
}

impl<V: Vector> Trig<V> {
    #[inline(always)]
    pub fn new(cos: V, sin: V) -> Self {
        let cos = cos.abs().max(V::broadcast(cos.token(), V::Element::MIN_COSINE)).copysign(cos);
        Self { cos, sin, tan: sin / cos }
    }

    /// The coefficients of the negated angle, if `inverse`.
    #[inline(always)]
    pub fn inverted(self, inverse: bool) -> Self {
        if inverse { Self { cos: self.cos, sin: -self.sin, tan: -self.tan } } else { self }
    }
}
