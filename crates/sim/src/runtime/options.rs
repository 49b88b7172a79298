//! Execution options.

use std::num::NonZero;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::backend::sampler::create_simulator_required_error;
use crate::{Cpu, Error, Executor, NoiseModel, Precision, Result};

/// The maximum shot count, up to which float64 represents every integer.
pub const MAX_SHOTS: u64 = 1 << 53;

/// The maximum number of trajectories, or SPSA directions, for one row.
pub const MAX_REPEATS: usize = 1 << 30;

/// Execution options. The default is exact, in float64, on every core of the CPU.
#[derive(Debug, Clone)]
pub struct Options {
    /// The precision of the amplitudes.
    pub dtype: Precision,
    /// The maximum number of threads to use; see
    /// [`threads::resolve_thread_count`](crate::support::threads::resolve_thread_count).
    pub threads: Option<NonZero<usize>>,
    /// The back end.
    pub executor: Arc<dyn Executor>,
    /// The number of shots for each row and each measurement basis, or `None` for the limit of infinitely many.
    pub shots: Option<u64>,
    /// The differentiation method.
    pub gradient: Gradient,
    /// Whether gradients with respect to the inputs are required. If not, angles and amplitudes without weights may be
    /// skipped, and the returned input gradients are unspecified.
    pub input_gradients: bool,
    /// Noise in addition to the circuit's own channels.
    pub noise: NoiseModel,
    /// Averages over this many random pure states for each row, instead of a density matrix, which has the square of
    /// their size. With shots, every shot is one trajectory, and the number is not used.
    pub trajectories: Option<usize>,
}

/// A differentiation method.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gradient {
    /// Parameter shift with shots or trajectories, and otherwise the adjoint method.
    #[default]
    Auto,
    /// One backward pass of the simulator. With shots it gives the gradient of the exact mean.
    Adjoint,
    /// Runs of the circuit with one angle shifted at a time, as on a device. It is exact up to shot noise.
    ParameterShift,
    /// Runs with all angles perturbed at once, each by `step` with a random sign. It is a stochastic estimate.
    Spsa {
        /// The perturbation of each angle, in radians.
        step: f64,
        /// The number of random perturbations that are averaged for each row, at two runs each.
        directions: usize,
    },
}

impl Gradient {
    /// SPSA with one direction and a step of 0.1.
    pub const SPSA: Self = Self::Spsa { step: 0.1, directions: 1 };
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dtype: Precision::default(),
            threads: None,
            executor: Arc::new(Cpu::default()),
            shots: None,
            gradient: Gradient::Auto,
            input_gradients: true,
            noise: NoiseModel::default(),
            trajectories: None,
        }
    }
}

impl Options {
    /// Whether values or gradients can depend on a call's seed.
    pub fn is_random(&self) -> bool {
        self.shots.is_some() || self.trajectories.is_some() || matches!(self.gradient, Gradient::Spsa { .. })
    }

    pub(crate) fn check(&self) -> Result<()> {
        let count = |subject: &str, count: Option<u64>, max: u64| match count {
            Some(count) if !(1..=max).contains(&count) => {
                Err(Error::invalid(subject, format!("from 1 to {max}"), count))
            }
            _ => Ok(()),
        };
        count("shots", self.shots, MAX_SHOTS)?;
        count("trajectories", self.trajectories.map(|count| count as u64), MAX_REPEATS as u64)?;
        let simulated = [
            (self.trajectories.is_some(), "trajectories"),
            (self.gradient == Gradient::Adjoint, "the adjoint method"),
            (!self.noise.is_empty(), "a noise model"),
        ];
        if let Some((_, subject)) =
            simulated.iter().find(|(is_requested, _)| *is_requested && self.executor.sampler().is_some())
        {
            return Err(create_simulator_required_error(subject));
        }
        let Gradient::Spsa { step, directions } = self.gradient else { return Ok(()) };
        if !(step > 0.0 && step.is_finite()) {
            return Err(Error::invalid("the step of SPSA", "positive and finite", step));
        }
        count("the directions of SPSA", Some(directions as u64), MAX_REPEATS as u64)
    }

    pub(crate) fn thread_count(&self) -> usize {
        crate::support::threads::resolve_thread_count(self.threads)
    }

    /// The same noise, computed exactly, in float64 and with every gradient.
    pub(crate) fn exact(&self) -> Self {
        Self {
            dtype: Precision::Float64,
            shots: None,
            trajectories: None,
            gradient: Gradient::Adjoint,
            input_gradients: true,
            ..self.clone()
        }
    }
}
