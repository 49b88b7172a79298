//! Scaling a large cotangent to prevent overflow.
//!
//! With deferred cosines, amplitudes can span most of the exponent range of their type, so the cotangent must be small.
//! Gradients are linear in the cotangent, and division by a power of two is exact.

use crate::plan::measure::Measure;
use crate::{Cotangent, Gradients, Result};

/// The maximum product of a cotangent entry and a readout coefficient that needs no scaling.
const MAX_MAGNITUDE: f64 = 1024.0;

/// Calls `backward` with `cotangent`, scaled down if necessary, and scales the gradients back up.
pub fn compute_scaled_gradients(
    measure: &Measure,
    cotangent: Cotangent<'_>,
    backward: impl FnOnce(Cotangent<'_>) -> Result<Gradients>,
) -> Result<Gradients> {
    let max_abs = |a: f64, b: f64| if b.abs() > a { b.abs() } else { a };
    let coefficient = match measure {
        Measure::Paulis(groups) => {
            groups.iter().flat_map(|group| &group.terms).map(|term| term.weight).fold(1.0, max_abs)
        }
        _ => 1.0,
    };
    // Comparisons are vectorized, which a running maximum is not.
    let is_large = |x: f64| x.abs() * coefficient > MAX_MAGNITUDE;
    let max_magnitude = match cotangent {
        Cotangent::Real(all) if all.fold(false, |any, &x| any | is_large(x)) => {
            all.fold(0.0, |max, &x| max_abs(max, x))
        }
        Cotangent::Complex(all) if all.fold(false, |any, z| any | is_large(z.re) | is_large(z.im)) => {
            all.fold(0.0, |max, z| max_abs(max_abs(max, z.re), z.im))
        }
        _ => return backward(cotangent),
    };
    let scale = 2f64.powi(((max_magnitude * coefficient).log2() as i32).min(f64::MAX_EXP - 1));
    let mut gradients = match cotangent {
        Cotangent::Real(all) => backward(Cotangent::Real((&all / scale).view())),
        Cotangent::Complex(all) => backward(Cotangent::Complex((&all / scale).view())),
    }?;
    gradients.inputs.iter_mut().chain(&mut gradients.weights).for_each(|gradient| *gradient *= scale);
    gradients.states.iter_mut().flatten().for_each(|gradient| *gradient *= scale);
    Ok(gradients)
}
