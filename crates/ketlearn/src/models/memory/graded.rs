//! Networks of continuous units with Hebbian weights, which are applied through the patterns without being formed.

use ndarray::{Array1, Array2};

use super::bits::{Bits, pack};
use super::patterns::PatternSet;
use crate::simd::{exp, run_vectorized};
use crate::{Result, interrupt};

/// A network has converged when every unit's absolute time derivative is below this.
const CONVERGENCE_TOLERANCE: f64 = 1e-9;

/// An output of smaller magnitude than this has no definite sign.
const MIN_OUTPUT: f64 = 1e-4;

/// The patterns as rows of spins.
#[derive(Debug)]
pub struct Hebb(pub Array2<f64>);

impl Hebb {
    pub fn new(pattern_set: &PatternSet) -> Result<Self> {
        pattern_set.spins().map(Self)
    }

    /// The number of patterns per unit. Its negative is a lower bound on the eigenvalues of the weights.
    pub fn load(&self) -> f64 {
        self.0.nrows() as f64 / self.0.ncols() as f64
    }

    /// The mean product of `values` with each pattern.
    pub fn overlaps(&self, values: &Array1<f64>) -> Array1<f64> {
        self.0.dot(values) / values.len() as f64
    }

    /// The field on each unit, including its self-coupling.
    pub fn fields_with_self_coupling(&self, values: &Array1<f64>) -> Array1<f64> {
        let mut fields = Array1::zeros(values.len());
        for (pattern, overlap) in self.0.outer_iter().zip(self.overlaps(values)) {
            fields.scaled_add(overlap, &pattern);
        }
        fields
    }

    pub fn fields(&self, values: &Array1<f64>) -> Array1<f64> {
        self.fields_with_self_coupling(values) - self.load() * values
    }
}

/// Takes one step of the classical Runge-Kutta method, and returns the largest absolute derivative at its start.
pub fn runge_kutta(y: &mut Array1<f64>, step: f64, derivative: impl Fn(&Array1<f64>) -> Array1<f64>) -> f64 {
    let first = derivative(y);
    let second = derivative(&(step / 2.0 * &first + &*y));
    let third = derivative(&(step / 2.0 * &second + &*y));
    let fourth = derivative(&(step * &third + &*y));
    y.scaled_add(step / 6.0, &(fourth + &first + 2.0 * (second + third)));
    first.fold(0.0, |largest, derivative| derivative.abs().max(largest))
}

/// The equation `du/dt = -u + w output(u) - thresholds`, where `output(u) = tanh(beta s) u / s` and `s² = u² + field²`.
pub struct Relaxation<'a> {
    pub hebb: &'a Hebb,
    pub thresholds: &'a [f64],
    pub beta: f64,
    pub field: f64,
    pub max_time: usize,
}

impl Relaxation<'_> {
    fn outputs(&self, u: &Array1<f64>) -> Array1<f64> {
        let (beta, field, mut outputs) = (self.beta, self.field, u.to_vec());
        run_vectorized(
            #[inline(always)]
            || {
                for u in &mut outputs {
                    let magnitude = (*u * *u + field * field + f64::MIN_POSITIVE).sqrt();
                    let decay = exp(-2.0 * beta * magnitude);
                    *u = *u * (1.0 - decay) / (magnitude * (1.0 + decay));
                }
            },
        );
        outputs.into()
    }

    /// The converged outputs, or `None` on timeout. `visit` receives the outputs initially and after each unit of time.
    pub fn run(
        &self,
        mut u: Array1<f64>,
        visit: &mut dyn FnMut(&Array1<f64>),
    ) -> Result<Option<Array1<f64>>> {
        let max_gain =
            if self.field > 0.0 { (self.beta * self.field).tanh() / self.field } else { self.beta };
        let step_count = (2.0 * (1.0 + max_gain * self.hebb.load())).ceil().max(4.0);
        let derivative = |u: &Array1<f64>| {
            let mut derivative = self.hebb.fields(&self.outputs(u)) - u;
            derivative
                .iter_mut()
                .zip(self.thresholds)
                .for_each(|(derivative, threshold)| *derivative -= threshold);
            derivative
        };
        visit(&self.outputs(&u));
        for _ in 0..self.max_time {
            let mut max_derivative = 0.0;
            for _ in 0..step_count as usize {
                interrupt::check()?;
                max_derivative = runge_kutta(&mut u, 1.0 / step_count, derivative);
            }
            let outputs = self.outputs(&u);
            visit(&outputs);
            if max_derivative < CONVERGENCE_TOLERANCE {
                return Ok(Some(outputs));
            }
        }
        Ok(None)
    }
}

/// The signs of `outputs`, or `None` if any is too close to 0.
pub fn signs(outputs: Array1<f64>) -> Option<Bits> {
    outputs
        .iter()
        .all(|output| output.abs() > MIN_OUTPUT)
        .then(|| pack(outputs.len(), |unit| outputs[unit] < 0.0))
}
