//! An open system on the hypercube of bit strings: `H = hop Σ X_i`, and jumps that flip one unit at a rate that
//! depends on the string. The walk memory and the open Hopfield network are both of this form.
//!
//! Its trajectories do not use the general solver, because this form lets them be real. With `ψ(s) = (-i)^|s| φ(s)`,
//! each `-i X` becomes `[[0, -1], [1, 0]]`, and a jump changes only the global phase.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use ndarray::{Array1, ArrayView1};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::distribution::{Outcomes, ShotDistribution};
use super::patterns::{PatternSet, Probe};
use super::{Retrieval, open, walk};
use crate::evolution::{self, Evolution, EvolutionOptions, InitialState, Operator};
use crate::memory_limit::{Bytes, require};
use crate::primitives::draw;
use crate::random::Stream;
use crate::{Complex64, Matrix, Result, interrupt};

/// The maximum product of the generator's norm and a step. A Taylor series then has at most [`MAX_TERMS`] terms.
const MAX_STEP_NORM: f64 = 4.0;
const MAX_TERMS: usize = 30;

/// The norm of the last term of a series, and the relative error of the weight at which a jump occurs.
const TOLERANCE: f64 = 1e-8;

/// The amplitudes that stay in registers: those that differ in the four lowest bits.
type Block = [[f64; 4]; 4];

/// How an open system is simulated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Solver {
    /// A stochastic state vector for each shot. It supports up to 20 units.
    #[default]
    Trajectories,
    /// The density matrix, which gives exact probabilities. It supports up to 10 units.
    Density,
    /// The mean-field equations of the open Hopfield network. They support any number of units.
    MeanField,
}

impl Solver {
    pub(super) fn check_size(self, model: &str, pattern_set: &PatternSet) -> Result<()> {
        match self {
            Self::Trajectories => pattern_set.check_size(&format!("the trajectories of {model}"), 20, 4096),
            Self::Density => pattern_set.check_size(&format!("the density matrix of {model}"), 10, 4096),
            Self::MeanField => Ok(()),
        }
    }
}

/// Which flips share a jump operator.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Jumps {
    /// None: a jump reveals the string.
    ByEdge,
    /// All flips of one unit in one direction. The other units stay coherent.
    ByUnit,
}

#[derive(Debug)]
pub struct HypercubeLindbladian {
    pub pattern_set: Arc<PatternSet>,
    hop: f64,
    jumps: Jumps,
    /// For each string, the rate at which each of its bits flips. Bit 0 is the last unit.
    rates: Vec<f64>,
    /// Half of each string's total rate, padded to a block.
    decay: Vec<f64>,
    /// The absorbing strings, which neither `H` nor any jump couples to other strings.
    sinks: Vec<usize>,
    max_step: f64,
}

/// The terms of a Taylor series, stored so that the state can be evaluated at any time within a step.
#[derive(Default)]
pub struct Series(Vec<Vec<f64>>);

impl HypercubeLindbladian {
    /// `rate` takes a string and a bit index.
    pub fn new(
        pattern_set: &Arc<PatternSet>,
        (hop, jumps, sinks): (f64, Jumps, Vec<usize>),
        rate: impl Fn(usize, usize) -> f64,
    ) -> Result<Self> {
        let (unit_count, dimension) = (pattern_set.units, 1usize << pattern_set.units);
        require(Bytes(8.0 * (dimension * (unit_count + 2 * MAX_TERMS)) as f64), |_| {
            (format!("an open system of {unit_count} units"), "each unit removed halves the memory".into())
        })?;
        let mut rates = Vec::with_capacity(dimension * unit_count);
        for state in 0..dimension {
            interrupt::check()?;
            rates.extend((0..unit_count).map(|bit| rate(state, bit)));
        }
        let mut decay = Vec::from_iter(rates.chunks(unit_count).map(|rates| rates.iter().sum::<f64>() / 2.0));
        decay.resize(dimension.max(16), 0.0);
        let max_step = MAX_STEP_NORM / (decay.iter().copied().fold(0.0, f64::max) + hop * unit_count as f64);
        Ok(Self { pattern_set: pattern_set.clone(), hop, jumps, rates, decay, sinks, max_step })
    }

    fn get_rates(&self, state: usize) -> &[f64] {
        &self.rates[state * self.pattern_set.units..][..self.pattern_set.units]
    }

    /// The distribution of a measurement at `time`.
    pub fn compute_distribution(
        &self,
        probe: &Probe,
        (solver, time, shot_count): (Solver, f64, usize),
        rng: &mut Stream,
    ) -> Result<ShotDistribution> {
        if solver == Solver::Density {
            let distribution =
                self.compute_density_matrix(probe, time, 1)?.diag().iter().map(|p| p.re).collect();
            return Ok(Outcomes::Strings(distribution).into());
        }
        let (mut series, mut outcomes) = (Series::default(), Vec::new());
        for _ in 0..shot_count {
            let phi = self.trajectory(probe, &[time], &mut series, rng, &mut |_, _| {})?;
            outcomes.push(self.pattern_set.string(draw(&Vec::from_iter(phi.iter().map(|a| a * a)), rng)));
        }
        Ok(Outcomes::Sampled(outcomes).into())
    }

    /// Solves the Lindblad equation. Unknown bits start fully mixed.
    pub fn lindblad(&self, probe: &Probe, options: &EvolutionOptions) -> Result<Evolution> {
        Solver::Density.check_size("a memory", &self.pattern_set)?;
        let (unit_count, dimension) = (self.pattern_set.units, 1 << self.pattern_set.units);
        let edges = || (0..dimension).flat_map(|state| (0..unit_count).map(move |bit| (state, bit)));
        let entry = |(state, bit): (usize, usize), value: f64| (state ^ 1 << bit, state, value.into());
        let jump = |edge: (usize, usize)| entry(edge, self.get_rates(edge.0)[edge.1].sqrt());
        let is_open = |&(state, bit): &(usize, usize)| {
            !self.sinks.iter().any(|&sink| sink | 1 << bit == state | 1 << bit)
        };
        let hamiltonian =
            Operator::sparse(dimension, edges().filter(is_open).map(|edge| entry(edge, self.hop)))?;
        let jumps: Result<Vec<_>, _> = match self.jumps {
            Jumps::ByEdge => (edges().filter(|&(state, bit)| self.get_rates(state)[bit] > 0.0))
                .map(|edge| Operator::sparse(dimension, [jump(edge)]))
                .collect(),
            Jumps::ByUnit => (0..2 * unit_count)
                .map(|k| {
                    Operator::sparse(
                        dimension,
                        edges().filter(|&(s, bit)| 2 * bit + (s >> bit & 1) == k).map(jump),
                    )
                })
                .collect(),
        };
        let (bits, known) =
            (self.pattern_set.basis_state(&probe.bits), self.pattern_set.basis_state(&probe.known));
        let initial_probability = (probe.count_known() as f64 - unit_count as f64).exp2();
        let start = Array1::from_shape_fn(dimension, |state| {
            Complex64::from(f64::from(state & known == bits) * initial_probability)
        });
        Ok(evolution::lindblad(
            &hamiltonian.into(),
            &jumps?,
            InitialState::Mixed(Matrix::from_diag(&start).view()),
            options,
        )?)
    }

    fn compute_density_matrix(&self, probe: &Probe, time: f64, thread_count: usize) -> Result<Matrix> {
        let options = EvolutionOptions {
            threads: std::num::NonZero::new(thread_count),
            ..EvolutionOptions::at([time])
        };
        let (states, dimension) = (self.lindblad(probe, &options)?.states, 1 << self.pattern_set.units);
        Ok(states.into_shape_with_order((dimension, dimension)).expect("it is one matrix"))
    }

    /// Samples one trajectory, calls `visit` with its `φ` at each of the ascending `times`, and returns the last.
    /// Unknown bits start at random.
    ///
    /// Between jumps the squared norm of `φ` is the probability of no jump so far, as in [`evolution::trajectories`].
    pub fn trajectory(
        &self,
        probe: &Probe,
        times: &[f64],
        series: &mut Series,
        rng: &mut Stream,
        visit: &mut dyn FnMut(usize, &[f64]),
    ) -> Result<Vec<f64>> {
        let start = self
            .pattern_set
            .basis_state(&probe.filled([self.pattern_set.unit_mask[0] & rng.random::<u64>()]));
        let (mut phi, mut is_absorbed) = (vec![0.0; self.decay.len()], self.sinks.contains(&start));
        phi[start] = 1.0;
        let (mut time, mut threshold) = (0.0, 1.0 - rng.random::<f64>());
        for (index, &end) in times.iter().enumerate() {
            while time < end && !is_absorbed {
                interrupt::check()?;
                let stop = end.min(time + self.max_step);
                match self.advance(&mut phi, stop - time, threshold, series) {
                    None => time = stop,
                    Some(elapsed) => {
                        is_absorbed = self.sinks.contains(&self.apply_jump(&mut phi, rng));
                        normalize_state(&mut phi);
                        (time, threshold) = (time + elapsed, 1.0 - rng.random::<f64>());
                    }
                }
            }
            threshold /= normalize_state(&mut phi);
            visit(index, &phi);
        }
        Ok(phi)
    }

    /// Takes a step, or stops where the squared norm falls to `threshold` and returns the elapsed time.
    fn advance(&self, phi: &mut [f64], step: f64, threshold: f64, Series(terms): &mut Series) -> Option<f64> {
        let (level, mut count, mut squares) = (Level::new(), 1, 1.0);
        terms.resize_with(MAX_TERMS, Vec::new);
        phi.clone_into(&mut terms[0]);
        while squares > TOLERANCE * TOLERANCE * threshold && count < MAX_TERMS {
            let (computed, remainder) = terms.split_at_mut(count);
            let (last, next, factor) = (&computed[count - 1], &mut remainder[0], step / count as f64);
            next.resize(phi.len(), 0.0);
            squares = dispatch!(level, simd => self.generate(simd, factor, last, next));
            self.sinks.iter().for_each(|&sink| next[sink] = 0.0);
            count += 1;
        }
        // Newton's method on the log of the weight, within a bracket.
        let (mut lower, mut upper, mut fraction) = (0.0, 1.0, 1.0);
        loop {
            let [weight, loss] = dispatch!(level, simd => self.sum(simd, &terms[..count], fraction, phi));
            let excess = (weight / threshold).ln();
            if fraction == 1.0 && excess >= 0.0 {
                return None;
            } else if excess.abs() <= TOLERANCE || upper - lower <= f64::EPSILON {
                return Some(fraction * step);
            }
            *(if excess > 0.0 { &mut lower } else { &mut upper }) = fraction;
            let guess = fraction + excess * weight / (2.0 * loss * step);
            fraction = if lower < guess && guess < upper { guess } else { lower.midpoint(upper) };
        }
    }

    /// Applies a jump, and returns the destination string of a jump by edge.
    fn apply_jump(&self, phi: &mut [f64], rng: &mut Stream) -> usize {
        let state = draw(&Vec::from_iter(phi.iter().zip(&self.decay).map(|(a, decay)| a * a * decay)), rng);
        let bit = draw(self.get_rates(state), rng);
        let mask = 1 << bit;
        if self.jumps == Jumps::ByEdge {
            phi.fill(0.0);
            phi[state ^ mask] = 1.0;
        } else {
            for from in (0..1 << self.pattern_set.units).filter(|from| from & mask == state & mask) {
                phi[from ^ mask] = std::mem::take(&mut phi[from]) * self.get_rates(from)[bit].sqrt();
            }
        }
        state ^ mask
    }

    /// Writes `factor` times the time derivative of `phi`, ignoring sinks, and returns its squared norm.
    #[inline(always)]
    fn generate<S: Simd>(&self, simd: S, factor: f64, phi: &[f64], out: &mut [f64]) -> f64 {
        let hop = |bit: usize| if bit < self.pattern_set.units { factor * self.hop } else { 0.0 };
        let vector = |values: [f64; 4]| f64x4::simd_from(simd, values);
        let lanes = [vector([-1.0, 1.0, -1.0, 1.0]) * hop(0), vector([-1.0, -1.0, 1.0, 1.0]) * hop(1)];
        let (source, mut squares) = (as_blocks(phi), vector([0.0; 4]));
        for (index, (out, decay)) in blocks_mut(out).iter_mut().zip(as_blocks(&self.decay)).enumerate() {
            let (block, mut sums) = (&source[index], [vector([0.0; 4]); 4]);
            for (k, sum) in sums.iter_mut().enumerate() {
                let [a, b, c, d] = block[k];
                *sum = vector(block[k]) * vector(decay[k]) * -factor;
                *sum = vector([b, a, d, c]).mul_add(lanes[0], *sum);
                *sum = vector([c, d, a, b]).mul_add(lanes[1], *sum);
                *sum = vector(block[k ^ 1]).mul_add(if k & 1 == 0 { -hop(2) } else { hop(2) }, *sum);
                *sum = vector(block[k ^ 2]).mul_add(if k & 2 == 0 { -hop(3) } else { hop(3) }, *sum);
            }
            let signed = [-hop(4), hop(4)];
            for bit in 0..self.pattern_set.units.saturating_sub(4) {
                let ([a, b, c, d], hop) =
                    (source[index ^ 1 << bit], f64x4::splat(simd, signed[index >> bit & 1]));
                sums = [
                    vector(a).mul_add(hop, sums[0]),
                    vector(b).mul_add(hop, sums[1]),
                    vector(c).mul_add(hop, sums[2]),
                    vector(d).mul_add(hop, sums[3]),
                ];
            }
            for (out, sum) in out.iter_mut().zip(sums) {
                squares = sum.mul_add(sum, squares);
                *out = sum.into();
            }
        }
        squares.reduce_sum()
    }

    /// Evaluates the series at `fraction` of its step. Returns the squared norm, and half of its decay rate.
    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, terms: &[Vec<f64>], fraction: f64, out: &mut [f64]) -> [f64; 2] {
        let vector = |values: [f64; 4]| f64x4::simd_from(simd, values);
        let (mut weight, mut loss, fraction) = (vector([0.0; 4]), vector([0.0; 4]), vector([fraction; 4]));
        for (index, (out, decay)) in blocks_mut(out).iter_mut().zip(as_blocks(&self.decay)).enumerate() {
            let mut sums = [vector([0.0; 4]); 4];
            for term in terms.iter().rev() {
                let [a, b, c, d] = as_blocks(term)[index];
                sums = [
                    sums[0].mul_add(fraction, vector(a)),
                    sums[1].mul_add(fraction, vector(b)),
                    sums[2].mul_add(fraction, vector(c)),
                    sums[3].mul_add(fraction, vector(d)),
                ];
            }
            for ((out, decay), sum) in out.iter_mut().zip(decay).zip(sums) {
                (weight, loss) = (sum.mul_add(sum, weight), (sum * sum).mul_add(vector(*decay), loss));
                *out = sum.into();
            }
        }
        [weight.reduce_sum(), loss.reduce_sum()]
    }
}

#[inline(always)]
fn as_blocks(values: &[f64]) -> &[Block] {
    values.as_chunks().0.as_chunks().0
}

#[inline(always)]
fn blocks_mut(values: &mut [f64]) -> &mut [Block] {
    values.as_chunks_mut().0.as_chunks_mut().0
}

/// Normalizes `phi`, and returns its previous squared norm.
fn normalize_state(phi: &mut [f64]) -> f64 {
    let weight = ArrayView1::from(&*phi).dot(&ArrayView1::from(&*phi));
    let factor = weight.sqrt().recip();
    phi.iter_mut().for_each(|amplitude| *amplitude *= factor);
    weight
}

impl Retrieval<'_> {
    fn get_lindbladian(&self) -> Result<&HypercubeLindbladian> {
        let expected = "a WalkMemory, or an OpenHopfield that is not solved by mean field";
        match self.rule::<open::Network>(expected) {
            Ok(open::Network { lindbladian: Some(lindbladian), .. }) => Ok(lindbladian),
            _ => Ok(&self.rule::<walk::Walk>(expected)?.lindbladian),
        }
    }

    /// The state of a walk memory or an open Hopfield network of up to 10 units, at `time` after a probe.
    pub fn density_matrix(&self, probe: ArrayView1<'_, f64>, time: f64) -> Result<Matrix> {
        self.get_lindbladian()?.compute_density_matrix(
            &self.pattern_set.probe(0, probe)?,
            time,
            self.threads(),
        )
    }

    /// The rate at which the jumps of those two memories flip each unit of a string, which has no unknown bit.
    pub fn flip_rates(&self, string: ArrayView1<'_, f64>) -> Result<Array1<f64>> {
        let (lindbladian, probe) = (self.get_lindbladian()?, self.pattern_set.probe(0, string)?);
        crate::sim::Error::check_finite(string.iter().copied(), |unit| format!("bit {unit} of the string"))?;
        Ok(lindbladian.get_rates(self.pattern_set.basis_state(&probe.bits)).iter().rev().copied().collect())
    }
}
