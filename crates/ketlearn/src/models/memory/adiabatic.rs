//! Recall by adiabatic evolution (Neigovzen, Neves, Sollacher and Glaser 2009).

use std::sync::Arc;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::distribution::{Outcomes, Rule, ShotDistribution, VotingRule, count_shot_cost};
use super::patterns::{PatternSet, Probe};
use crate::algorithms::annealing::Ising;
use crate::error::check_range;
use crate::primitives::gate_counts::GateCounts;
use crate::primitives::{check_gates, check_run, compute_outcome_probabilities};
use crate::random::Stream;
use crate::{Circuit, Complex64, Cost, Error, Method, Result, interrupt};

const CIRCUIT_NAME: &str = "an adiabatic memory";

/// The default time step, multiplied by the largest field on a unit if that exceeds 1.
const STEP: f64 = 0.25;

/// Evolves `|+...+>` under `-(1 - s) Σ X_i + s (-½ Σ w_ij Z_i Z_j - gamma Σ y_i Z_i)`, where `y` is the probe and `s`
/// increases from 0 to 1. Both methods use the same steps of the second-order product formula.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct AdiabaticMemory {
    /// The strength of the probe's bias field. A large value returns the probe itself.
    pub gamma: f64,
    /// The duration. `None` is the adiabatic limit, which is uniform over the ground states.
    pub time: Option<f64>,
    /// The number of steps. `None` is four per unit of time, and more for strong weights.
    pub steps: Option<usize>,
    /// The output is the most frequent outcome of this many shots.
    pub shots: usize,
    /// How the steps are run.
    pub method: Method,
}

impl Default for AdiabaticMemory {
    fn default() -> Self {
        Self { gamma: 0.25, time: Some(50.0), steps: None, shots: 15, method: Method::Emulate }
    }
}

#[derive(Debug)]
pub(super) struct AdiabaticRecall {
    params: AdiabaticMemory,
    pattern_set: Arc<PatternSet>,
    voting_rule: VotingRule,
    weights: Array2<f64>,
    steps: usize,
}

impl AdiabaticMemory {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<AdiabaticRecall> {
        pattern_set.check_size("AdiabaticMemory", 20, 4096)?;
        check_range("gamma", self.gamma, 0.0..=100.0)?;
        let (time, weights) = (self.time.unwrap_or(1.0), pattern_set.weights()?);
        check_range("time", time, 1e-3..=1e5)?;
        let field = weights.outer_iter().map(|row| row.abs().sum() + self.gamma).fold(1.0, f64::max);
        let steps = self.steps.unwrap_or((time * field / STEP).ceil() as usize);
        check_range("steps", steps, 1..=100_000_000)?;
        let sweep = AdiabaticRecall {
            params: self.clone(),
            pattern_set: pattern_set.clone(),
            voting_rule: VotingRule::with_shots(self.shots)?,
            weights,
            steps,
        };
        if self.method == Method::Circuit {
            check_run(CIRCUIT_NAME, pattern_set.units, sweep.step()?.1)?;
        }
        Ok(sweep)
    }
}

impl AdiabaticRecall {
    /// The duration of a step, and an upper bound on the total gate count.
    fn step(&self) -> Result<(f64, f64)> {
        let time =
            self.params.time.ok_or_else(|| Error::invalid("the time of a circuit", "a number", "None"))?;
        let unit_count = self.pattern_set.units as f64;
        Ok((time / self.steps as f64, self.steps as f64 * unit_count * (unit_count + 3.0) / 2.0))
    }

    /// For each step, `s` at its middle, and the mean of `1 - s` over the two half steps of the driver that follow.
    /// The half step before the first only changes the phase of `|+...+>`.
    fn schedule(&self) -> impl Iterator<Item = (f64, f64)> {
        let middle = |step: usize| ((step as f64 + 0.5) / self.steps as f64).min(1.0);
        (0..self.steps).map(move |step| (middle(step), 1.0 - middle(step).midpoint(middle(step + 1))))
    }

    fn add_step(
        &self,
        circuit: &mut Circuit,
        probe: &Probe,
        [problem_time, driver_time]: [f64; 2],
    ) -> Result<()> {
        for ((i, j), weight) in
            self.weights.indexed_iter().filter(|&((i, j), &weight)| i < j && weight != 0.0)
        {
            circuit.gate("rzz", [(-2.0 * problem_time * weight).into()], [i, j])?;
        }
        for unit in 0..self.pattern_set.units {
            circuit.gate(
                "rz",
                [(-2.0 * problem_time * self.params.gamma * probe.spin(unit)).into()],
                [unit],
            )?;
            circuit.gate("rx", [(-2.0 * driver_time).into()], [unit])?;
        }
        Ok(())
    }

    fn emulate(&self, energies: &[f64]) -> Result<Vec<f64>> {
        let (step, dimension) = (self.step()?.0, energies.len());
        // The phases are linear in the step index, so they are updated by multiplication.
        let mut phases =
            Vec::from_iter(energies.iter().map(|e| Complex64::cis(-e * step / (2 * self.steps) as f64)));
        let phase_increment = Vec::from_iter(phases.iter().map(|phase| phase * phase));
        let (mut re, mut im) = (vec![(dimension as f64).sqrt().recip(); dimension], vec![0.0; dimension]);
        for (_, driver) in self.schedule() {
            interrupt::check()?;
            for (((re, im), phase), phase_increment) in
                re.iter_mut().zip(&mut im).zip(&mut phases).zip(&phase_increment)
            {
                let rotated = Complex64::new(*re, *im) * *phase;
                (*re, *im, *phase) = (rotated.re, rotated.im, *phase * phase_increment);
            }
            let (sin, cos) = (step * driver).sin_cos();
            let rotate = |re: &mut [f64], im: &mut [f64]| {
                for (re, im) in re.iter_mut().zip(im) {
                    (*re, *im) = (cos * *re - sin * *im, cos * *im + sin * *re);
                }
            };
            for half in (0..self.pattern_set.units).map(|bit| 1 << bit) {
                for (re, im) in re.chunks_exact_mut(2 * half).zip(im.chunks_exact_mut(2 * half)) {
                    let ((re_low, re_high), (im_low, im_high)) =
                        (re.split_at_mut(half), im.split_at_mut(half));
                    rotate(re_low, im_high);
                    rotate(re_high, im_low);
                }
            }
        }
        Ok(re.iter().zip(im).map(|(re, im)| re * re + im * im).collect())
    }
}

impl Rule for AdiabaticRecall {
    fn compute_distribution(&self, probe: &Probe, _: &mut Stream) -> Result<ShotDistribution> {
        let unit_count = self.pattern_set.units;
        if self.params.method == Method::Circuit {
            return Ok(Outcomes::Strings(compute_outcome_probabilities(
                &self.circuit(probe)?,
                0..unit_count,
            )?)
            .into());
        }
        let energies =
            Ising::new(0.0, probe.spins(unit_count) * self.params.gamma, self.weights.clone())?.diagonal();
        if self.params.time.is_some() {
            return Ok(Outcomes::Strings(self.emulate(&energies)?).into());
        }
        let ground_energy = energies.iter().copied().fold(f64::INFINITY, f64::min);
        let ground_states = energies.iter().map(|energy| f64::from(energy - ground_energy < 1e-9));
        Ok(ShotDistribution::weighted(ground_states.collect(), Outcomes::Strings))
    }

    fn voting_rule(&self) -> VotingRule {
        self.voting_rule
    }

    fn cost(&self) -> Result<Cost> {
        let (qubits, shots) = (self.pattern_set.units, self.voting_rule.shots as f64);
        if self.params.time.is_none() {
            return Ok(Cost::of_analog_run(qubits, Some(shots as u64)));
        }
        let mut step = Circuit::new(qubits)?;
        self.add_step(&mut step, &self.pattern_set.exact_probe(0), [1.0; 2])?;
        let gate_counts =
            GateCounts::one_qubit_layer(qubits) + GateCounts::from(step.resources()?) * self.steps as f64;
        Ok(count_shot_cost(gate_counts.to_resources(qubits), shots))
    }

    fn circuit(&self, probe: &Probe) -> Result<Circuit> {
        let ((step, gates), mut circuit) = (self.step()?, Circuit::new(self.pattern_set.units)?);
        check_gates(CIRCUIT_NAME, gates)?;
        (0..self.pattern_set.units).try_for_each(|unit| circuit.gate("h", [], [unit]).map(drop))?;
        self.schedule()
            .try_for_each(|(s, driver)| self.add_step(&mut circuit, probe, [step * s, step * driver]))?;
        Ok(circuit)
    }
}
