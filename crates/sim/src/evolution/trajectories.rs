//! The Lindblad equation as an average over state vectors that jump at random.
//!
//! Between jumps a vector evolves under `-i H - sum L†L / 2`. Its squared norm is then the probability that no jump has
//! occurred, and it jumps when that falls to a uniform random threshold. The distribution of the jumps therefore has no
//! time-step bias.

use ndarray::{Array2, ArrayView1, Axis};
use num_complex::Complex64;
use rand::RngExt;

use super::diagonals::Diagonals;
use super::integrate::{Integrator, count_work_vectors};
use super::operator::count_qubits;
use super::state_vector::{
    SchrodingerEquation, SchrodingerGenerator, add_amplitude, check_unit_norm, get_amplitude,
};
use super::{Evolution, EvolutionOptions, Hamiltonian, Operator};
use crate::math::norm;
use crate::support::random::{self, Stream};
use crate::support::threads;
use crate::{Error, Result};

/// The maximum number of trajectories of one call.
const MAX_COUNT: usize = 1 << 24;

/// The maximum number of root-finding iterations for the time of one jump. A few usually suffice.
const MAX_ROOT_ITERATIONS: usize = 100;

/// Samples whose mean is the solution of the Lindblad equation.
#[derive(Debug, Clone)]
pub struct Trajectories {
    /// A row for each trajectory. Its error is that of the integration, and leaves out that of sampling.
    pub samples: Evolution,
    /// The mean of the samples' values, by time and observable.
    pub mean: Array2<f64>,
    /// The standard error of that mean, which is NaN for one trajectory.
    pub standard_error: Array2<f64>,
    /// For each trajectory, the time of each jump and the index of its operator.
    pub jumps: Vec<Vec<(f64, usize)>>,
}

/// Draws `count` trajectories from a unit vector. Trajectory `k` depends on `seed` and `k`, and not on `count`.
pub fn trajectories(
    hamiltonian: &Hamiltonian,
    jumps: &[Operator],
    state: ArrayView1<'_, Complex64>,
    count: usize,
    seed: u64,
    options: &EvolutionOptions,
) -> Result<Trajectories> {
    if !(1..=MAX_COUNT).contains(&count) {
        return Err(Error::invalid("the number of trajectories", format!("from 1 to {MAX_COUNT}"), count));
    }
    let (qubits, thread_count) =
        (count_qubits("the length of a state", state.len())?, threads::resolve_thread_count(options.threads));
    let concurrency = thread_count.min(count);
    let work = concurrency * (2 + count_work_vectors(hamiltonian.is_constant()));
    let (observables, mut samples) = options.prepare(count, qubits, 2, work as f64)?;
    check_unit_norm("the state", state)?;
    let (jumps, decay) = Diagonals::lower_dissipation(jumps, qubits)?;
    let stride = 1.0 / decay.norm_bound().abs();
    let schrodinger_equation = SchrodingerEquation::new(hamiltonian, decay, options)?;

    let runs = threads::map(concurrency, (0..count as u64).zip(samples.records()), |(row, mut record)| {
        let mut stream = random::stream(seed, "quantum jumps", 0, row);
        let mut trajectory = TrajectoryIntegrator {
            integrator: schrodinger_equation.create_integrator(thread_count / concurrency),
            y: schrodinger_equation.load_state(state),
            trial: Vec::new(),
            threshold: 1.0 - stream.random::<f64>(),
            tolerance: options.tolerance,
        };
        let mut history = Vec::new();
        for (index, (mut time, end)) in options.intervals().enumerate() {
            while time < end {
                let stop = end.min(time + stride);
                let jump_time = trajectory.advance_to_jump(time, stop)?;
                time = jump_time.unwrap_or(stop);
                if jump_time.is_some() {
                    history.extend(
                        trajectory
                            .sample_jump(&jumps, &mut stream)?
                            .map(|operator_index| (time, operator_index)),
                    );
                }
            }
            schrodinger_equation.record_state(
                &trajectory.y,
                norm(&trajectory.y),
                &observables,
                &mut record,
                index,
            )?;
        }
        Ok::<_, Error>((trajectory.integrator.error, history))
    })?;

    samples.error = runs.iter().map(|run| run.0).fold(0.0, f64::max);
    let mean = samples.values.sum_axis(Axis(0)) / count as f64;
    let standard_error = samples.values.std_axis(Axis(0), 1.0) / (count as f64).sqrt();
    Ok(Trajectories { samples, mean, standard_error, jumps: runs.into_iter().map(|run| run.1).collect() })
}

struct TrajectoryIntegrator<'a> {
    integrator: Integrator<'a, SchrodingerGenerator<'a>>,
    y: Vec<f64>,
    trial: Vec<f64>,
    /// The squared norm at which the next jump happens.
    threshold: f64,
    tolerance: f64,
}

impl TrajectoryIntegrator<'_> {
    /// Advances to `end`, or to the time of a jump, which it returns.
    ///
    /// The logarithm of the norm is nearly linear in time, so the root is found by the Illinois variant of regula
    /// falsi.
    fn advance_to_jump(&mut self, start: f64, end: f64) -> Result<Option<f64>> {
        let excess = |y: &[f64]| (norm(y).powi(2) / self.threshold).ln();
        let (mut early, mut late) = ((start, excess(&self.y)), (end, 0.0));
        let (mut time, mut was_early) = (end, None);
        for iteration in 0..MAX_ROOT_ITERATIONS {
            let error = self.integrator.error;
            self.trial.clone_from(&self.y);
            self.integrator.advance(&mut self.trial, early.0, time)?;
            let residual = excess(&self.trial);
            let (is_early, is_close) = (residual >= 0.0, residual.abs() <= self.tolerance);
            if is_early || is_close {
                std::mem::swap(&mut self.y, &mut self.trial);
                if iteration == 0 && is_early {
                    return Ok(None);
                } else if is_close {
                    return Ok(Some(time));
                }
            } else {
                self.integrator.error = error;
            }
            let (updated, retained) =
                if is_early { (&mut early, &mut late) } else { (&mut late, &mut early) };
            *updated = (time, residual);
            if was_early.replace(is_early) == Some(is_early) {
                retained.1 /= 2.0;
            }
            time = early.0 + (late.0 - early.0) * (early.1 / (early.1 - late.1)).clamp(0.0, 1.0);
        }
        Ok(Some(early.0))
    }

    /// Applies one of `jumps`, chosen by its rate, and returns its index. If all rates are zero, none acts.
    fn sample_jump(&mut self, jumps: &[Diagonals], stream: &mut Stream) -> Result<Option<usize>> {
        let mut total = 0.0;
        let cumulative = jumps.iter().map(|jump| {
            total += self.try_jump(jump)?.powi(2);
            Ok(total)
        });
        let cumulative = cumulative.collect::<Result<Vec<_>>>()?;
        let drawn = total * stream.random::<f64>();
        let sampled_index = cumulative.iter().position(|&sum| sum > drawn);
        if let Some(index) = sampled_index {
            self.try_jump(&jumps[index])?;
            std::mem::swap(&mut self.y, &mut self.trial);
        }
        let state_norm = norm(&self.y);
        self.y.iter_mut().for_each(|entry| *entry /= state_norm);
        self.threshold = 1.0 - stream.random::<f64>();
        Ok(sampled_index)
    }

    /// Writes `L y` to `trial`, and returns its norm.
    fn try_jump(&mut self, jump: &Diagonals) -> Result<f64> {
        self.trial.fill(0.0);
        jump.for_each(|row, column, value| {
            add_amplitude(&mut self.trial, row, value * get_amplitude(&self.y, column))
        })?;
        Ok(norm(&self.trial))
    }
}
