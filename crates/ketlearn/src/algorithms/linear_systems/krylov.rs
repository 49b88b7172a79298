//! The eigenpairs of a large sparse system, within the Krylov space of its right-hand side.

use faer::Mat;
use ndarray::{Array1, ArrayView1, aview_mut1, aview1, s};
use rand::RngExt;

use super::Operator;
use super::eigenpairs::{Eigenpairs, combine_columns};
use super::hhl::compute_condition_number;
use crate::math::array_norm;
use crate::math::eigh_faer;
use crate::math::lanczos::LanczosRecurrence;
use crate::{Complex64, Result, random};

/// Once a random right-hand side reaches this residual, both extreme eigenvalues have almost surely converged.
const PROBE_RESIDUAL: f64 = 1e-7;

/// The minimum and maximum residual tolerance for the system's own right-hand side.
const RESIDUALS: [f64; 2] = [1e-13, 1e-10];

/// The Lanczos recurrence on the matrix, or on its Hermitian embedding. It stores no basis, and is run again to
/// build the solution.
#[derive(Clone, Copy)]
pub struct Lanczos<'a> {
    pub a: &'a Operator,
    pub hermitian: bool,
    pub b: ArrayView1<'a, Complex64>,
}

impl<'a> Lanczos<'a> {
    pub const MAX_STEPS: usize = 4096;

    /// Returns the eigenpairs, if the system converges to `precision` within `step_count` steps.
    ///
    /// `b` can be orthogonal to the smallest eigenvectors, and a small residual then does not bound the error. So the
    /// extreme eigenvalues are computed from a random right-hand side, and appended with weight 0.
    pub fn eigenpairs(self, step_count: usize, precision: f64) -> Result<Option<Eigenpairs<'a>>> {
        let mut rng = random::stream(0, "probe", 0, 0);
        let mut probe = self.b.mapv(|_| Complex64::from(rng.random::<f64>() - 0.5));
        probe /= Complex64::from(array_norm(probe.view()));
        let probing = Lanczos { a: self.a, hermitian: self.hermitian, b: probe.view() };
        let Some(Eigenpairs { values, .. }) = probing.solve(step_count, PROBE_RESIDUAL)? else {
            return Ok(None);
        };
        let residual =
            (0.01 * precision / compute_condition_number("A", &values)?).clamp(RESIDUALS[0], RESIDUALS[1]);
        let by_magnitude = |a: &&f64, b: &&f64| a.abs().total_cmp(&b.abs());
        Ok(self.solve(step_count, residual)?.map(|mut eigenpairs| {
            eigenpairs.values.extend(
                values.iter().min_by(by_magnitude).into_iter().chain(values.iter().max_by(by_magnitude)),
            );
            eigenpairs.weights.resize(eigenpairs.values.len(), Complex64::ZERO);
            eigenpairs
        }))
    }

    /// Returns the Ritz pairs that overlap `b`, if the residual falls to `residual` within `step_count` steps.
    fn solve(self, step_count: usize, residual: f64) -> Result<Option<Eigenpairs<'a>>> {
        // The residual is the inverse of the orthogonal polynomial's value at 0.
        let (mut entries, mut polynomial, mut solved) = (Vec::<[f64; 2]>::new(), [0.0, 1.0], false);
        self.run(|_, diagonal, coupling| {
            let next = diagonal * polynomial[1] - entries.last().map_or(0.0, |last| last[1]) * polynomial[0];
            (polynomial, solved) = ([polynomial[1], next / coupling], coupling < residual * next.abs());
            entries.push([diagonal, coupling]);
            !solved && coupling > 0.0 && entries.len() < step_count
        })?;
        if !solved {
            return Ok(None);
        }
        let entry =
            |i: usize, j: usize| i.checked_sub(j).and_then(|k| entries[j].get(k).copied()).unwrap_or(0.0);
        let (values, vectors) = eigh_faer(Mat::from_fn(entries.len(), entries.len(), entry))?;
        // An indefinite matrix can produce a spurious Ritz value near 0, which has no weight.
        let retained = Vec::from_iter((0..values.len()).filter(|&k| vectors[(0, k)].abs() > 1e-3 * residual));
        let vectors = Mat::from_fn(values.len(), retained.len(), |i, k| vectors[(i, retained[k])]);
        let weights = vectors.row(0).iter().map(Complex64::from).collect();
        let combine = move |coefficients: &[Complex64]| {
            let (lanczos_coefficients, mut sum) =
                (combine_columns(vectors.as_ref(), coefficients), Array1::zeros(self.b.len()));
            let mut lanczos_coefficients = lanczos_coefficients.iter();
            self.run(|vector, _, _| {
                // In the embedding, the solution is the second half.
                sum.scaled_add(
                    *lanczos_coefficients.next().expect("the recurrence stops at the last coefficient"),
                    &vector.slice(s![vector.len() - self.b.len()..]),
                );
                lanczos_coefficients.len() > 0
            })?;
            Ok(sum)
        };
        let values = retained.iter().map(|&k| values[k]).collect();
        Ok(Some(Eigenpairs { values, weights, combine: Box::new(combine), residual: 10.0 * residual }))
    }

    /// Calls `visit` with each vector, its diagonal entry and its coupling to the next, while that returns true.
    fn run(&self, mut visit: impl FnMut(ArrayView1<'_, Complex64>, f64, f64) -> bool) -> Result<()> {
        let dimension = self.b.len();
        let mut vector = Array1::zeros(if self.hermitian { dimension } else { 2 * dimension });
        vector.slice_mut(s![..dimension]).assign(&self.b);
        let mut recurrence = LanczosRecurrence::new(vector.to_vec());
        loop {
            let [diagonal, coupling] = recurrence.step(|input, output| {
                let (input, mut output) = (aview1(input), aview_mut1(output));
                output
                    .slice_mut(s![..dimension])
                    .assign(&self.a.apply(input.slice(s![input.len() - dimension..]), false));
                if !self.hermitian {
                    output
                        .slice_mut(s![dimension..])
                        .assign(&self.a.apply(input.slice(s![..dimension]), true));
                }
                Ok(())
            })?;
            if !visit(aview1(recurrence.vector()), diagonal, coupling) {
                return Ok(());
            }
        }
    }
}
