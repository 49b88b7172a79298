//! Hopfield's network, binary (1982) and graded (1984).

use std::f64::consts::LN_2;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::bits::{Bits, spin};
use super::distribution::{Outcomes, Rule, ShotDistribution, VotingRule};
use super::graded::{Hebb, Relaxation, signs};
use super::hopfield_updates::{Binary, Run};
use super::model::attach_key;
use super::patterns::{PatternSet, Probe};
use super::{Alphabet, Retrieval};
use crate::error::check_range;
use crate::random::Stream;
use crate::{Error, Result, interrupt, sim};

/// The order in which binary units are updated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Update {
    /// One at a time, each at most once per sweep, in order of the most opposing field. So a corrupted bit is
    /// corrected before it can flip its neighbors.
    #[default]
    Steepest,
    /// One at a time, from first to last.
    Ordered,
    /// One at a time, in a new random order in each sweep.
    Random,
    /// All at once. This can end in a cycle of two states, which produces no output.
    Synchronous,
}

/// The classical network. A unit becomes 1 if its field exceeds its threshold, and keeps its value on a tie.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Hopfield {
    /// The order of the binary network's updates.
    pub update: Update,
    /// With a gain, the units are graded: `du/dt = -u + w tanh(gain u) - thresholds`.
    pub gain: Option<f64>,
    /// One threshold for all units, or one for each. Fields come from the values -1 and 1, in either alphabet.
    pub thresholds: Option<Vec<f64>>,
    /// The maximum number of sweeps over all units, or of units of time for the graded network.
    pub max_sweeps: usize,
    /// The maximum fraction of bits in which a fixed point may differ from a stored pattern and still match it.
    pub tolerance: f64,
}

impl Default for Hopfield {
    fn default() -> Self {
        Self { update: Update::Steepest, gain: None, thresholds: None, max_sweeps: 1000, tolerance: 0.05 }
    }
}

/// The trajectory of one recall.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Path {
    /// The start, and the state after each sweep or unit of time. A graded unit lies between the two symbols.
    pub states: Array2<f64>,
    /// Their energies or, for the graded network, its Lyapunov function.
    pub energies: Array1<f64>,
}

#[derive(Debug)]
pub(super) struct Network {
    params: Hopfield,
    pattern_set: Arc<PatternSet>,
    voting_rule: VotingRule,
    /// The threshold of each unit's spin.
    thresholds: Vec<f64>,
    units: Units,
}

#[derive(Debug)]
enum Units {
    Binary(Binary),
    Graded(Hebb, f64),
}

impl Hopfield {
    pub(super) fn prepare(&self, pattern_set: &Arc<PatternSet>) -> Result<Network> {
        pattern_set.check_size("Hopfield", 16_384, 4096)?;
        check_range("max_sweeps", self.max_sweeps, 1..=1_000_000)?;
        let (voting_rule, input_thresholds) = (
            VotingRule::SINGLE_SHOT.with_tolerance(self.tolerance)?,
            self.thresholds.as_deref().unwrap_or(&[0.0]),
        );
        if input_thresholds.len() != 1 && input_thresholds.len() != pattern_set.units {
            return Err(Error::invalid(
                "the number of thresholds",
                format!("1 or {}", pattern_set.units),
                input_thresholds.len(),
            ));
        }
        input_thresholds
            .iter()
            .try_for_each(|&threshold| check_range("a threshold", threshold, -1e6..=1e6))?;
        // The bit 1 is the spin -1.
        let sign = if pattern_set.alphabet == Alphabet::Bits { -1.0 } else { 1.0 };
        let thresholds = Vec::from_iter(
            input_thresholds.iter().cycle().take(pattern_set.units).map(|threshold| sign * threshold),
        );
        let units = match self.gain {
            Some(gain) => check_range("gain", gain, 1e-3..=1e3)
                .and_then(|()| Ok(Units::Graded(Hebb::new(pattern_set)?, gain)))?,
            None => Units::Binary(Binary::new(pattern_set, &thresholds)?),
        };
        Ok(Network { params: self.clone(), pattern_set: pattern_set.clone(), voting_rule, thresholds, units })
    }
}

/// A callback that receives the spins of each intermediate state.
type Visitor<'a> = Option<&'a mut dyn FnMut(&Array1<f64>)>;

impl Network {
    fn run_to_convergence(
        &self,
        probe: &Probe,
        rng: &mut Stream,
        mut visitor: Visitor<'_>,
    ) -> Result<Option<Bits>> {
        let (pattern_set, Hopfield { update, max_sweeps, .. }) = (&*self.pattern_set, &self.params);
        match &self.units {
            Units::Binary(binary) => {
                let start = pattern_set.fill_unknown_units(probe);
                let visit = &mut |bits: &[u64]| {
                    let spins = || Array1::from_shape_fn(pattern_set.units, |unit| spin(bits, unit));
                    visitor.iter_mut().for_each(|visit| visit(&spins()));
                };
                visit(&start);
                binary.run_to_convergence(
                    start,
                    Run { pattern_set, update: *update, max_sweeps: *max_sweeps, rng, visit },
                )
            }
            Units::Graded(hebb, gain) => {
                let relaxation = Relaxation {
                    hebb,
                    thresholds: &self.thresholds,
                    beta: *gain,
                    field: 0.0,
                    max_time: *max_sweeps,
                };
                Ok(relaxation
                    .run(probe.spins(pattern_set.units), visitor.unwrap_or(&mut |_| {}))?
                    .and_then(signs))
            }
        }
    }

    fn compute_energy(&self, hebb: &Hebb, spins: &Array1<f64>) -> f64 {
        // The integral of artanh from 0.
        let integral = |v: f64| match v.abs() {
            magnitude if magnitude < 1.0 => ((1.0 + v) * v.ln_1p() + (1.0 - v) * (-v).ln_1p()) / 2.0,
            _ => LN_2,
        };
        let leak = self.params.gain.map_or(0.0, |gain| spins.mapv(integral).sum() / gain);
        spins.dot(&(hebb.fields(spins) / -2.0 + ArrayView1::from(&self.thresholds))) + leak
    }
}

impl Rule for Network {
    fn compute_distribution(&self, probe: &Probe, rng: &mut Stream) -> Result<ShotDistribution> {
        let is_random = self.params.update == Update::Random && self.params.gain.is_none();
        Ok(match self.run_to_convergence(probe, rng, None)? {
            Some(state) if is_random => Outcomes::Sampled(vec![state]).into(),
            state => ShotDistribution::deterministic(state),
        })
    }

    fn voting_rule(&self) -> VotingRule {
        self.voting_rule
    }
}

impl Retrieval<'_> {
    /// The energy of each state of a [`Hopfield`] network, or the Lyapunov function of a graded one. An entry may
    /// lie anywhere between the two symbols.
    pub fn energies(&self, states: ArrayView2<'_, f64>) -> Result<Array1<f64>> {
        let (network, hebb) = (self.rule::<Network>("a Hopfield network")?, Hebb::new(&self.pattern_set)?);
        sim::Error::check_shape("the states", &[states.nrows(), self.pattern_set.units], states.shape())?;
        let [up, down] = self.alphabet().symbols().map(f64::from);
        states
            .iter()
            .try_for_each(|&value| check_range("a unit's value", value, up.min(down)..=up.max(down)))?;
        let energy = |state: ArrayView1<'_, f64>| {
            interrupt::check()?;
            Ok(network.compute_energy(&hebb, &state.mapv(|value| (2.0 * value - up - down) / (up - down))))
        };
        states.outer_iter().map(energy).collect()
    }

    /// The trajectory of a [`Hopfield`] network from one probe to the output of `recall`.
    pub fn path(&self, probe: ArrayView1<'_, f64>) -> Result<Path> {
        let (network, (probe, key)) =
            (self.rule::<Network>("a Hopfield network")?, attach_key(self.pattern_set.probe(0, probe)?));
        let ([up, down], mut states) =
            (self.alphabet().symbols().map(f64::from), Array2::zeros((0, self.pattern_set.units)));
        let visit = &mut |spins: &Array1<f64>| {
            let row = spins.mapv(|spin| (up + down + spin * (up - down)) / 2.0);
            states.push_row(row.view()).expect("all states are equally long");
        };
        network.run_to_convergence(&probe, &mut self.stream(key, 0), Some(visit))?;
        Ok(Path { energies: self.energies(states.view())?, states })
    }
}
