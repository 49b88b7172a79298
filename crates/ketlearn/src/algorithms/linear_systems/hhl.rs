//! The linear solver of Harrow, Hassidim and Lloyd (2009).

use std::num::NonZero;
use std::sync::Arc;

use ndarray::{Array1, ArrayView1};
use rand::RngExt;
use rand_distr::{Gamma, Poisson};

use super::Operator;
use super::circuit::Plan;
use super::eigenpairs::Eigenpairs;
use super::inversion::{Inversion, InversionOptions, find_magnitude_range};
use crate::error::check_range;
use crate::math::array_norm;
use crate::primitives::{MAX_CLOCK_QUBITS, Tomography, check_count};
use crate::threads;
use crate::{Circuit, Complex64, Cost, Error, Method, Result, random, sim};

/// A matrix with a larger condition number counts as singular.
pub(crate) const MAX_CONDITION: f64 = 1e12;

/// The options of [`hhl`].
#[derive(Debug, Clone, Copy, PartialEq, serde::Deserialize)]
pub struct HhlSettings {
    /// The maximum relative error of the solution, from 1e-10 to 0.5. It determines `clock_qubits`, if that is `None`.
    pub precision: f64,
    /// The number of clock qubits. If it is set, every non-zero outcome `y` is rotated to the amplitude `1 / y`.
    pub clock_qubits: Option<u32>,
    /// The time `t` of the unitary `exp(i A t)`. `None` puts the largest eigenvalue at 90% of the clock's range.
    pub evolution_time: Option<f64>,
    /// Whether the clock value is a signed integer. It must be true unless the matrix is positive definite.
    pub signed: bool,
    /// The number of copies of the solution in each round of tomography. `None` gives exact amplitudes.
    pub shots: Option<u64>,
    /// Whether the circuit is run.
    pub method: Method,
    /// The seed of the shots.
    pub seed: u64,
    /// The maximum number of threads.
    pub threads: Option<NonZero<usize>>,
}

impl Default for HhlSettings {
    fn default() -> Self {
        let (clock_qubits, evolution_time, shots, method, seed, threads) = Default::default();
        Self { precision: 1e-3, clock_qubits, evolution_time, signed: true, shots, method, seed, threads }
    }
}

/// The result of [`hhl`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Solution {
    /// The solution of `A x = b`, including its norm and sign.
    pub x: Array1<Complex64>,
    /// The normalized state after post-selection on ancilla 1 and clock 0.
    pub state: Array1<Complex64>,
    /// The probability of measuring 1 on the ancilla.
    pub success_probability: f64,
    /// The joint probability of ancilla 1 and clock 0, which determines the norm of `x`.
    pub branch_probability: f64,
    /// A bound on the error of `x`, relative to the norm of the true solution. With shots it holds with high
    /// probability.
    pub error_bound: f64,
    /// The ratio of the largest to the smallest singular value.
    pub condition_number: f64,
    /// The number of clock qubits.
    pub clock_qubits: u32,
    /// The time `t` of the unitary `exp(i A t)`.
    pub evolution_time: f64,
    /// Whether the system is real, so that `x` and `state` are.
    pub real: bool,
    /// The cost on a device. A query is one application of the unitary.
    pub resources: Cost,
    plan: Plan,
}

/// Solves `A x = b` for any invertible matrix.
///
/// ```
/// use ketlearn::algorithms::linear_systems::{Operator, hhl};
/// use ketlearn::ndarray::array;
///
/// let a = Operator::Real(array![[1.0, 2.0], [3.0, 0.5]]);
/// let solution = hhl(a, array![1.0.into(), 1.0.into()].view(), &Default::default())?;
/// assert!((solution.x[0].re - 3.0 / 11.0).abs() < 1e-3);
/// # Ok::<(), ketlearn::Error>(())
/// ```
pub fn hhl(mut a: Operator, b: ArrayView1<'_, Complex64>, settings: &HhlSettings) -> Result<Solution> {
    settings.check()?;
    let dimension = a.check("A")?;
    sim::Error::check_shape("b", &[dimension], &[b.len()])?;
    sim::Error::check_finite(b.iter().flat_map(|z| [z.re, z.im]), |index| {
        format!("entry {} of b", index / 2)
    })?;
    let (scale, b_norm) = (a.normalize(), array_norm(b));
    if b_norm == 0.0 {
        return Err(Error::invalid("b", "non-zero, since it is encoded as a quantum state", "only zeros"));
    }
    let (a, b) = (Arc::new(a), b.mapv(|z| z / b_norm));
    let (hermitian, real) = (a.is_hermitian(), a.is_real() && b.iter().all(|z| z.im == 0.0));
    if !hermitian && !settings.signed {
        return Err(Error::invalid("signed", "true for a matrix that is not Hermitian", false));
    }
    let eigenpairs = Eigenpairs::new(&a, hermitian, b.view(), settings.precision)?;
    let condition_number = compute_condition_number("A", &eigenpairs.values)?;
    let HhlSettings { precision, clock_qubits, signed, .. } = *settings;
    let options = InversionOptions {
        precision,
        clock_qubits,
        time: settings.evolution_time.map(|time| time * scale),
        signed,
    };
    let (inversion, responses) =
        Inversion::choose(&eigenpairs.values, options, threads::resolve_thread_count(settings.threads))?;
    let plan = Plan { a: a.clone(), hermitian, b: b.clone(), inversion };

    let pairs = || eigenpairs.weights.iter().zip(&responses);
    let (mut branch, success_probability) = match settings.method {
        Method::Circuit => plan.run(settings.threads)?,
        Method::Emulate => (
            (eigenpairs.combine)(&Vec::from_iter(
                pairs().map(|(weight, response)| weight * response.amplitude),
            ))?,
            pairs().map(|(weight, response)| weight.norm_sqr() * response.probability).sum(),
        ),
    };
    branch.mapv_inplace(|z| if real { z.re.into() } else { z });
    let amplitude = array_norm(branch.view());
    if amplitude == 0.0 {
        let received =
            format!("clock_qubits={}, for which the success probability is 0", inversion.clock_qubits);
        return Err(Error::invalid("the clock", "fine enough for some run to succeed", received));
    }
    // A Krylov space's solution has a residual, which counts as an error in `b`.
    let backward_error = 16.0 * f64::EPSILON * (dimension as f64).sqrt() + eigenpairs.residual;
    let mut error_bound = inversion.error(&eigenpairs.values, &responses) + backward_error * condition_number;
    let (mut state, mut branch_probability, mut runs) =
        (branch.mapv(|z| z / amplitude), amplitude * amplitude, None);
    if let Some(copy_count) = settings.shots {
        let tomography = run_tomography(&state, real, branch_probability, copy_count, settings)?;
        (state, branch_probability) = (tomography.state, 2.0 * copy_count as f64 / tomography.runs);
        (runs, error_bound) =
            (Some(tomography.runs as u64), error_bound + (1.0 + error_bound) * tomography.error);
    }
    let x_norm = branch_probability.sqrt() / inversion.constant() * (b_norm / scale);
    if !x_norm.is_normal() {
        return Err(Error::invalid("the norm of the solution", "within the range of float64", x_norm));
    }
    let query_count = 2 * (inversion.bin_count() as u64 - 1);
    Ok(Solution {
        x: state.mapv(|z| z * x_norm),
        state,
        success_probability,
        branch_probability,
        error_bound,
        condition_number,
        clock_qubits: inversion.clock_qubits,
        evolution_time: inversion.time / scale,
        real,
        resources: Cost {
            circuit: plan.resources(),
            circuit_runs: if runs.is_some() { 2 } else { 1 },
            shots: runs,
            qram_queries: query_count.saturating_mul(runs.unwrap_or(1)),
        },
        plan,
    })
}

/// The condition number of a matrix that has these eigenvalues. It fails if the matrix is singular.
pub(crate) fn compute_condition_number(subject: &str, values: &[f64]) -> Result<f64> {
    let (smallest, largest) = find_magnitude_range(values);
    if smallest * MAX_CONDITION > largest {
        Ok(largest / smallest)
    } else {
        Err(make_singular_error(subject))
    }
}

pub(crate) fn make_singular_error(subject: &str) -> Error {
    let allowed = format!("invertible, with a condition number below {MAX_CONDITION:e}");
    Error::invalid(subject, allowed, "a matrix that is singular or nearly so")
}

/// The outcome of tomography.
struct TomographyResult {
    state: Array1<Complex64>,
    /// The number of runs needed to post-select the copies of both rounds.
    runs: f64,
    /// A bound on the relative error due to the estimated state and the random run count.
    error: f64,
}

fn run_tomography(
    state: &Array1<Complex64>,
    real: bool,
    probability: f64,
    copy_count: u64,
    settings: &HhlSettings,
) -> Result<TomographyResult> {
    let mut rng = random::stream(settings.seed, "tomography", 0, 0);
    let parts = if real { 1 } else { 2 };
    let entries = Vec::from_iter(state.iter().flat_map(|z| [z.re, z.im].into_iter().take(parts)));
    let entries = Tomography { copies: copy_count }.estimate(&entries, settings.method, &mut rng)?;
    let state =
        entries.chunks(parts).map(|z| Complex64::new(z[0], z.get(1).copied().unwrap_or(0.0))).collect();
    // The failure count is negative binomial: Poisson with a Gamma-distributed rate.
    let successes = 2.0 * copy_count as f64;
    let rate =
        Gamma::new(successes, 1.0 / probability - 1.0).map_or(0.0, |distribution| rng.sample(distribution));
    let runs = successes + Poisson::new(rate).map_or(rate, |distribution| rng.sample(distribution));
    let direction_error =
        (Tomography::l2(entries.len(), 1.0).copies as f64 / copy_count as f64).sqrt().min(2.0);
    Ok(TomographyResult {
        state,
        runs,
        error: direction_error + (1.0 + direction_error) * 3.0 / successes.sqrt(),
    })
}

impl HhlSettings {
    fn check(&self) -> Result<()> {
        check_precision(self.precision)?;
        check_range("clock_qubits", self.clock_qubits, 2..=MAX_CLOCK_QUBITS)?;
        if let Some(time) = self.evolution_time.filter(|time| !(time.is_finite() && *time > 0.0)) {
            return Err(Error::invalid("evolution_time", "finite and above 0", time));
        }
        check_count("shots", self.shots)
    }
}

pub(crate) fn check_precision(precision: f64) -> Result<()> {
    if (1e-10..=0.5).contains(&precision) {
        Ok(())
    } else {
        Err(Error::invalid("precision", "from 1e-10 to 0.5", precision))
    }
}

impl Solution {
    /// The circuit: the ancilla, the clock, and then the system. For a matrix that is not Hermitian, the solution
    /// is where the system's first qubit is 1.
    pub fn circuit(&self) -> Result<Circuit> {
        self.plan.circuit()
    }

    /// The expectation value of a Hermitian matrix in [`state`](Self::state), which a device could measure without
    /// tomography.
    pub fn expectation(&self, observable: Operator) -> Result<f64> {
        observable.expectation(self.state.view())
    }
}
