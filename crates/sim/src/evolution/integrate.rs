//! Solving `y' = A(t) y` for a real vector `y`: by Taylor series if `A` is constant, and otherwise by Dormand-Prince.
//!
//! Errors are measured in a norm in which the exact evolution is contractive, so the sum of the local errors bounds the
//! global error. Each step gets a fraction of the tolerance that is proportional to its length.

use std::mem::swap;

use fearless_simd::{Level, dispatch};

use super::hamiltonian::Drive;
use crate::math::norm;
use crate::{Error, Result};

/// The maximum product of the generator's norm and the duration. The number of steps is proportional to it.
const MAX_ACTION: f64 = 1e9;

/// The maximum of `-shift * step`, which keeps the first Taylor term far from underflow.
const MAX_SHIFT: f64 = 60.0;

/// The minimum step, as a fraction of the duration. Without it, a discontinuous coefficient would shrink steps
/// indefinitely.
const MIN_STEP: f64 = 1e-14;

/// The maximum number of steps near the minimum size, after which the integration fails.
const MAX_MIN_SIZE_STEPS: usize = 100_000;

/// The nodes, stages and error weights of Dormand and Prince's pair of orders 5 and 4.
const DISTINCT_NODES: [f64; 6] = [0.0, 0.2, 0.3, 0.8, 8.0 / 9.0, 1.0];
const STAGES: [&[f64]; 6] = [
    &[0.2],
    &[3.0 / 40.0, 9.0 / 40.0],
    &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
    &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
    &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
    &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
];
const ERROR_WEIGHTS: [f64; 7] =
    [71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -1.0 / 40.0];

/// The linear map `A - shift`.
pub trait Generator {
    /// Writes the image of `y`. Each term of the map is multiplied by its entry of `coefficients`.
    fn apply(&mut self, coefficients: &[f64], y: &[f64], out: &mut [f64]) -> Result<()>;
}

/// The parameters of an [`Integrator`] other than the linear map.
#[derive(Debug)]
pub struct Equation {
    pub drive: Drive,
    /// A non-positive shift that was subtracted from a constant generator to center its spectrum.
    pub shift: f64,
    /// An estimate of the norm of the generator's constant terms.
    pub rate: f64,
    /// The Euclidean norm times this is at least the norm in which errors are measured.
    pub norm_factor: f64,
    pub duration: f64,
    pub tolerance: f64,
}

impl Equation {
    /// The equation, unless it would need too many steps.
    pub fn checked(self) -> Result<Self> {
        let action = self.rate * self.duration;
        if action <= MAX_ACTION {
            return Ok(self);
        }
        let subject = "the last time, multiplied by the norm of the Hamiltonian and jumps,";
        Err(Error::invalid(subject, format!("at most {MAX_ACTION:e}"), format!("{action:.1e}")))
    }
}

/// The number of vectors that an [`Integrator`] holds.
pub fn count_work_vectors(is_constant: bool) -> usize {
    if is_constant { 3 } else { 9 }
}

/// Advances one vector, and accumulates the error.
pub struct Integrator<'a, G> {
    equation: &'a Equation,
    generator: G,
    work: Vec<Vec<f64>>,
    /// The coefficients at each of `DISTINCT_NODES` of the step.
    coefficients: [Vec<f64>; 6],
    step: f64,
    min_size_steps: usize,
    /// The sum of the errors of all steps so far.
    pub error: f64,
}

impl<'a, G: Generator> Integrator<'a, G> {
    pub fn new(equation: &'a Equation, generator: G, length: usize) -> Self {
        let work = (0..count_work_vectors(equation.drive.is_constant())).map(|_| vec![0.0; length]).collect();
        let step = equation.duration.min(8.0 / equation.rate.abs());
        Self {
            equation,
            generator,
            work,
            coefficients: Default::default(),
            step,
            min_size_steps: 0,
            error: 0.0,
        }
    }

    /// Advances `y` from `time` to `end`.
    pub fn advance(&mut self, y: &mut Vec<f64>, mut time: f64, end: f64) -> Result<()> {
        let Equation { drive, shift, duration, .. } = self.equation;
        let mut has_derivative = false;
        while time < end {
            let step = self.step.min(MAX_SHIFT / shift.abs()).max(MIN_STEP * duration);
            let next = (time + step)
                .max(time.next_up())
                .min(end)
                .min(drive.find_next_breakpoint(time).max(time.next_up()));
            let error = if drive.is_constant() {
                self.try_taylor_step(y, next - time)?
            } else {
                self.try_dormand_prince_step(y, time, next - time, has_derivative)?
            };
            has_derivative = true;
            if let Some(error) = error {
                (time, self.error) = (next, self.error + error);
            }
            self.min_size_steps += usize::from(step < 1e3 * MIN_STEP * duration);
            if self.min_size_steps > MAX_MIN_SIZE_STEPS || !self.error.is_finite() {
                let hint = "the coefficients must be bounded and piecewise smooth";
                return Err(Error::not_converged(
                    format!("time integration near time {time:.6}"),
                    Some(hint.into()),
                ));
            }
        }
        Ok(())
    }

    fn get_step_tolerance(&self, step: f64) -> f64 {
        self.equation.tolerance * (step / self.equation.duration)
    }

    /// Tries a step of `exp(h shift) sum (h B)^k y / k!`, where `B = A - shift`, and returns its error.
    ///
    /// By the integral form of the remainder, the tail after term `k` is at most that term times `1 + k / (k - 1 + h
    /// shift)`. A step is rejected if its terms grow so large that cancellation exceeds the tolerance.
    fn try_taylor_step(&mut self, y: &mut Vec<f64>, h: f64) -> Result<Option<f64>> {
        let (step_tolerance, damping) = (self.get_step_tolerance(h), h * self.equation.shift);
        let [sum, term, next] = &mut self.work[..] else {
            unreachable!("a constant equation has three vectors")
        };
        let first = damping.exp();
        term.iter_mut().zip(&*y).for_each(|(term, y)| *term = first * y);
        sum.copy_from_slice(term);

        let size = self.equation.norm_factor * norm(y);
        let limit = (step_tolerance / (16.0 * f64::EPSILON)).clamp(4.0 * size, 1e7 * size);
        let (mut k, mut total) = (0.0, first * size);
        let remainder = loop {
            k += 1.0;
            self.generator.apply(&[h / k], term, next)?;
            swap(term, next);
            let term_norm = self.equation.norm_factor * add_and_measure(sum, term);
            total += term_norm;
            if total > limit || total.is_nan() {
                self.step = 0.6 * h;
                return Ok(None);
            }
            let denominator = k - 1.0 + damping;
            if denominator > 0.0 && term_norm * (1.0 + k / denominator) <= step_tolerance / 2.0 {
                break term_norm * (1.0 + k / denominator);
            }
        };
        // The total grows exponentially with the step.
        let growth = (0.8 * (limit / size).ln() / (total / size).ln().max(0.1)).min(3.0);
        if growth * h > self.step {
            self.step = growth * h;
        }
        swap(y, sum);
        Ok(Some(remainder + 4.0 * f64::EPSILON * total))
    }

    /// Tries a step, and returns its estimated error. `has_derivative` means that the derivative at `y` is already
    /// computed.
    fn try_dormand_prince_step(
        &mut self,
        y: &mut Vec<f64>,
        time: f64,
        h: f64,
        has_derivative: bool,
    ) -> Result<Option<f64>> {
        let allowed = self.get_step_tolerance(h).max(f64::EPSILON);
        let Self { equation, generator, coefficients, .. } = self;
        let [trial, difference, derivatives @ ..] = &mut self.work[..] else {
            unreachable!("a driven equation has nine vectors")
        };
        if !has_derivative {
            equation.drive.evaluate(time, &mut coefficients[0])?;
            generator.apply(&coefficients[0], y, &mut derivatives[0])?;
        }
        for (node, values) in DISTINCT_NODES.iter().zip(&mut *coefficients).skip(1) {
            equation.drive.evaluate(time + node * h, values)?;
        }
        for weights in STAGES {
            combine_stages(trial, (1.0, y), h, weights, derivatives);
            // The last two stages share a node.
            generator.apply(&coefficients[weights.len().min(5)], trial, &mut derivatives[weights.len()])?;
        }
        combine_stages(difference, (0.0, y), h, &ERROR_WEIGHTS, derivatives);
        let unresolved_error =
            h * equation.drive.measure_unresolved_norm(time, h, DISTINCT_NODES, coefficients);
        let error = equation.norm_factor * norm(difference) + unresolved_error;

        let factor = if error.is_nan() { 0.2 } else { (0.9 * (allowed / error).powf(0.25)).clamp(0.2, 5.0) };
        let accepted = error <= allowed || self.step <= MIN_STEP * equation.duration;
        // A step that was truncated at an output time does not reduce the next step size.
        self.step = if factor < 1.0 { factor * h } else { self.step.max(factor * h) };
        if accepted {
            swap(y, trial);
            derivatives.swap(0, 6);
            coefficients.swap(0, 5);
        }
        Ok(accepted.then_some(error + f64::EPSILON))
    }
}

/// Adds `term` to `sum`, and returns its norm.
fn add_and_measure(sum: &mut [f64], term: &[f64]) -> f64 {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += term);
    norm(term)
}

/// Writes `factor * y`, plus `h` times the derivatives with `weights`, in one pass.
fn combine_stages(
    out: &mut [f64],
    (factor, y): (f64, &[f64]),
    h: f64,
    weights: &[f64],
    derivatives: &[Vec<f64>],
) {
    dispatch!(Level::new(), _simd => {
        for (index, (out, y)) in out.as_chunks_mut::<16>().0.iter_mut().zip(y.as_chunks::<16>().0).enumerate() {
            let mut sums = y.map(|y| factor * y);
            for (weight, derivative) in weights.iter().zip(derivatives) {
                for (sum, derivative) in sums.iter_mut().zip(&derivative.as_chunks::<16>().0[index]) {
                    *sum += h * weight * derivative;
                }
            }
            *out = sums;
        }
    })
}
