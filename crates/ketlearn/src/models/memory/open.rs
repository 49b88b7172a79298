//! The open quantum Hopfield network (Rotondo, Marcuzzi, Garrahan, Lesanovsky and Müller 2018).

use std::sync::Arc;

use ndarray::{Array1, Array2, Array3, ArrayView1, Axis, concatenate, s};
use serde::{Deserialize, Serialize};

use super::distribution::{Rule, ShotDistribution, VotingRule};
use super::graded::{Hebb, runge_kutta, signs};
use super::hypercube_lindbladian::{HypercubeLindbladian, Jumps, Series};
use super::patterns::{PatternSet, Probe};
use super::{Retrieval, Solver};
use crate::error::check_range;
use crate::evolution::EvolutionOptions;
use crate::memory_limit::{Bytes, require};
use crate::random::{self, Stream};
use crate::{Cost, Error, Pauli, PauliSum, Result, interrupt, threads};

const MAX_TIME: f64 = 1e4;

/// The time step of the mean-field equations, multiplied by the sum of their rates.
const STEP: f64 = 0.1;

/// Spins under `H = omega Σ X_i`, whose jumps `exp(±beta h_i / 2) σ_i^± / sqrt(2 cosh(beta h_i))` depend on the
/// operators `h_i = Σ w_ij Z_j` of the Hebbian weights. Without the drive it is Glauber dynamics.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct OpenHopfield {
    /// The inverse temperature.
    pub beta: f64,
    /// The coherent drive.
    pub omega: f64,
    /// The time at which the spins are measured.
    pub time: f64,
    /// The output is the most frequent outcome of this many shots. The mean-field solver outputs its signs.
    pub shots: usize,
    /// How the system is simulated.
    pub solver: Solver,
}

impl Default for OpenHopfield {
    fn default() -> Self {
        Self { beta: 10.0, omega: 0.05, time: 3.0, shots: 15, solver: Solver::Trajectories }
    }
}

/// The overlaps of an open Hopfield network, by time and pattern.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Overlaps {
    /// The mean of `ξ_i <Z_i>` over the units.
    pub z: Array2<f64>,
    /// The same for `Y`, which is 0 without coherence.
    pub y: Array2<f64>,
    /// The standard error of `z`, which is 0 unless it comes from trajectories.
    pub standard_error: Array2<f64>,
}

#[derive(Debug)]
pub(super) struct Network {
    params: OpenHopfield,
    pattern_set: Arc<PatternSet>,
    voting_rule: VotingRule,
    hebb: Hebb,
    /// `None` for the mean-field solver.
    pub lindbladian: Option<HypercubeLindbladian>,
}

impl OpenHopfield {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<Network> {
        self.solver.check_size("OpenHopfield", pattern_set)?;
        check_range("beta", self.beta, 0.0..=1e3)?;
        check_range("omega", self.omega, 0.0..=100.0)?;
        check_range("time", self.time, 0.0..=MAX_TIME)?;
        let (voting_rule, unit_count) = (VotingRule::with_shots(self.shots)?, pattern_set.units);
        let lindbladian = (self.solver != Solver::MeanField).then(|| {
            let weights = pattern_set.weights()?;
            let rate = |state: usize, bit: usize| {
                let spin = |bit: usize| 1.0 - 2.0 * (state >> bit & 1) as f64;
                let field: f64 = weights
                    .row(unit_count - 1 - bit)
                    .iter()
                    .rev()
                    .enumerate()
                    .map(|(b, w)| w * spin(b))
                    .sum();
                1.0 / (1.0 + (2.0 * self.beta * spin(bit) * field).exp())
            };
            HypercubeLindbladian::new(pattern_set, (self.omega, Jumps::ByUnit, Vec::new()), rate)
        });
        Ok(Network {
            params: self.clone(),
            pattern_set: pattern_set.clone(),
            voting_rule,
            hebb: Hebb::new(pattern_set)?,
            lindbladian: lindbladian.transpose()?,
        })
    }
}

impl Network {
    /// A row for each time, with each unit's `<Z>` and then each unit's `<Y>`.
    ///
    /// Their overlaps obey the paper's equations, which include self-coupling.
    fn mean_field(&self, probe: &Probe, times: &[f64]) -> Result<Array2<f64>> {
        let (OpenHopfield { beta, omega, .. }, unit_count) = (self.params.clone(), self.pattern_set.units);
        let derivative = |state: &Array1<f64>| {
            let (z, y) = (state.slice(s![..unit_count]).to_owned(), state.slice(s![unit_count..]));
            let activation = self.hebb.fields_with_self_coupling(&z).mapv_into(|field| (beta * field).tanh());
            concatenate![Axis(0), activation - &z + 2.0 * omega * &y, -2.0 * omega * &z - 0.5 * &y]
        };
        let (mut state, mut time) =
            (concatenate![Axis(0), probe.spins(unit_count), Array1::zeros(unit_count)], 0.0);
        let mut rows = Array2::zeros((times.len(), 2 * unit_count));
        for (mut row, &end) in rows.outer_iter_mut().zip(times) {
            let step_count = ((end - time) * (1.0 + 2.0 * omega + beta.sqrt()) / STEP).ceil();
            for _ in 0..step_count as usize {
                interrupt::check()?;
                runge_kutta(&mut state, (end - time) / step_count, derivative);
            }
            row.assign(&state);
            time = end;
        }
        Ok(rows)
    }

    /// The overlaps of such rows, for Z and then for Y.
    fn overlaps(&self, rows: Array2<f64>) -> Array3<f64> {
        let (z, y) = rows.view().split_at(Axis(1), self.pattern_set.units);
        let [z, y] = [z, y].map(|spins| spins.dot(&self.hebb.0.t()) / self.pattern_set.units as f64);
        ndarray::stack![Axis(0), z, y]
    }
}

/// Each unit's `<Z>` and then each unit's `<Y>`, from a trajectory's real amplitudes.
fn compute_spins(phi: &[f64], unit_count: usize) -> Array1<f64> {
    let mut spins = Array1::zeros(2 * unit_count);
    for unit in 0..unit_count {
        let (half, mut z, mut y) = (1 << (unit_count - 1 - unit), 0.0, 0.0);
        for block in phi.chunks_exact(2 * half) {
            for (up, down) in block.iter().zip(&block[half..]) {
                (z, y) = (z + (up * up - down * down), y - 2.0 * up * down);
            }
        }
        (spins[unit], spins[unit_count + unit]) = (z, y);
    }
    spins
}

impl Rule for Network {
    fn compute_distribution(&self, probe: &Probe, rng: &mut Stream) -> Result<ShotDistribution> {
        let OpenHopfield { solver, time, shots, .. } = self.params;
        match &self.lindbladian {
            Some(lindbladian) => lindbladian.compute_distribution(probe, (solver, time, shots), rng),
            None => Ok(ShotDistribution::deterministic(signs(
                self.mean_field(probe, &[time])?.slice_move(s![0, ..self.pattern_set.units]),
            ))),
        }
    }

    fn voting_rule(&self) -> VotingRule {
        if self.lindbladian.is_some() { self.voting_rule } else { VotingRule::SINGLE_SHOT }
    }

    fn cost(&self) -> Result<Cost> {
        Ok(Cost::of_analog_run(self.pattern_set.units, Some(self.params.shots as u64)))
    }
}

impl Retrieval<'_> {
    /// The overlaps of an [`OpenHopfield`] network at ascending `times` after a probe, by its solver.
    /// `count` is the number of trajectories, if the solver samples them.
    pub fn overlaps(&self, probe: ArrayView1<'_, f64>, times: &[f64], count: usize) -> Result<Overlaps> {
        let network = self.rule::<Network>("an OpenHopfield")?;
        let (probe, unit_count) = (self.pattern_set.probe(0, probe)?, self.pattern_set.units);
        times.iter().try_for_each(|&time| check_range("each time", time, 0.0..=MAX_TIME))?;
        if times.is_empty() {
            return Err(Error::invalid("times", "non-empty and sorted", "0 times"));
        }
        if let Some(index) = (1..times.len()).find(|&index| times[index] < times[index - 1]) {
            let received = format!("times[{index}]={} after {}", times[index], times[index - 1]);
            return Err(Error::invalid("times", "non-empty and sorted", received));
        }
        check_range("the number of trajectories", count, 2..=1 << 24)?;
        let runs = if network.params.solver == Solver::Trajectories { count } else { 1 };
        require(
            Bytes(
                32.0 * times.len() as f64 * (runs as f64 * self.pattern_set.len() as f64 + unit_count as f64),
            ),
            |_| {
                (
                    format!("recording {runs} run(s) at {} times", times.len()),
                    "use fewer trajectories or times".into(),
                )
            },
        )?;

        let runs = match &network.lindbladian {
            None => vec![network.overlaps(network.mean_field(&probe, times)?)],
            Some(lindbladian) if runs == 1 => {
                let list_observables =
                    |pauli| (0..unit_count).map(move |unit| PauliSum::single(pauli, unit).into());
                let observables = list_observables(Pauli::Z).chain(list_observables(Pauli::Y)).collect();
                let options = EvolutionOptions {
                    observables,
                    threads: self.max_threads,
                    ..EvolutionOptions::at(times)
                };
                vec![
                    network
                        .overlaps(lindbladian.lindblad(&probe, &options)?.values.index_axis_move(Axis(0), 0)),
                ]
            }
            Some(lindbladian) => {
                threads::map_with(self.threads(), 0..count as u64, Series::default, |series, run| {
                    let rng = &mut random::stream(self.seed, "trajectories", 0, run);
                    let mut rows = Array2::zeros((times.len(), 2 * unit_count));
                    let visit =
                        &mut |index, phi: &[f64]| rows.row_mut(index).assign(&compute_spins(phi, unit_count));
                    lindbladian.trajectory(&probe, times, series, rng, visit)?;
                    Ok::<_, Error>(network.overlaps(rows))
                })?
            }
        };
        let (zeros, count) = (Array3::zeros(runs[0].dim()), runs.len() as f64);
        let mean = runs.iter().fold(zeros.clone(), |sum, run| sum + run) / count;
        let squares = runs.iter().fold(zeros, |sum, run| sum + (run - &mean).pow2());
        let part = |array: &Array3<f64>, index| array.index_axis(Axis(0), index).to_owned();
        let standard_error = (part(&squares, 0) / (count * (count - 1.0)).max(1.0)).sqrt();
        Ok(Overlaps { z: part(&mean, 0), y: part(&mean, 1), standard_error })
    }
}
