//! Samples and averages of a thermal state.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use rand_distr::weighted::WeightedIndex;
use serde::{Deserialize, Serialize};

use super::Ising;
use super::exact::log_cosh;
use super::ising::{Averages, compute_moments, decode_spins};
use super::modes::Modes;
use super::path::Path;
use crate::memory_limit::{self, Bytes};
use crate::threads;
use crate::{Error, Result, random};

/// The number of parallel chains.
pub(crate) const CHAINS: usize = 32;

/// The number of burn-in sweeps of a chain, and of sweeps in one anneal.
const BURN_IN_SWEEPS: usize = 200;
const ANNEAL_SWEEPS: usize = 40;

/// The number of sweeps between two samples of a chain.
const THINNING_SWEEPS: usize = 5;

/// The jumps between modes that a new chain attempts. It attempts one more before each later sample.
const INITIAL_JUMP_COUNT: usize = 16;

/// The method for sampling a thermal state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    /// Exact diagonalization.
    Exact,
    /// Chains of path-integral Monte Carlo.
    MonteCarlo,
    /// A short, independent path-integral anneal for each sample, which stops at the model's Hamiltonian.
    Annealer,
}

impl Sampler {
    /// Advances a chain to its next sample, with burn-in if it is `new`.
    pub(crate) fn advance(self, path: &mut Path, ising: &Ising, modes: &Modes, new: bool) -> Result<()> {
        let ramp = |sweep_count: usize| {
            (1..=sweep_count)
                .map(move |sweep| [ising.field, (2.0 * sweep as f64 / sweep_count as f64).min(1.0)])
        };
        match self {
            Self::Annealer => {
                let amplify_field = |[field, factor]: [f64; 2]| [field * (3.0 - 2.0 * factor), factor];
                path.run(
                    ising,
                    [[3.0 * ising.field, 0.0]].into_iter().chain(ramp(ANNEAL_SWEEPS).map(amplify_field)),
                )
            }
            _ => {
                if new {
                    path.run(ising, ramp(BURN_IN_SWEEPS))?;
                }
                (0..if new { INITIAL_JUMP_COUNT } else { 1 }).for_each(|_| modes.attempt_jump(ising, path));
                path.run(ising, std::iter::repeat_n([ising.field, 1.0], THINNING_SWEEPS))
            }
        }
    }
}

impl Ising {
    /// Creates a chain with enough replicas that the Trotter error, inversely quadratic in their count, is negligible.
    pub(crate) fn path(&self, seed: u64, purpose: &str, chain: usize) -> Path {
        let replicas = if self.field == 0.0 { 1 } else { (16.0 * self.field).clamp(16.0, 256.0) as usize };
        Path::new(self.spins(), replicas, random::stream(seed, purpose, 0, chain as u64))
    }

    fn find_modes(&self, seed: u64) -> Result<Modes> {
        Modes::find(self, Array2::zeros((0, 0)).view(), &mut random::stream(seed, "modes", 0, 0))
    }

    /// Samples `count` measurements of all spins, as rows.
    pub fn sample(
        &self,
        count: usize,
        sampler: Sampler,
        seed: u64,
        thread_count: usize,
    ) -> Result<Array2<f64>> {
        memory_limit::require(Bytes(16.0 * count as f64 * self.spins() as f64), |_| {
            (format!("{count} samples"), "request fewer samples per call".into())
        })?;
        let mut samples = Array2::zeros((count, self.spins()));
        if sampler == Sampler::Exact {
            let distribution =
                WeightedIndex::new(self.compute_distribution(thread_count)?.1).expect("it sums to 1");
            let mut rng = random::stream(seed, "samples", 0, 0);
            for mut row in samples.outer_iter_mut() {
                row.iter_mut()
                    .zip(decode_spins(rng.sample(&distribution), self.spins()))
                    .for_each(|(out, spin)| *out = spin);
            }
            return Ok(samples);
        }
        let modes = self.find_modes(seed)?;
        let chunks = samples.axis_chunks_iter_mut(Axis(0), count.div_ceil(8 * CHAINS).max(1)).enumerate();
        threads::map(thread_count, chunks, |(chain, mut rows)| {
            let mut path = self.path(seed, "samples", chain);
            for (index, mut row) in rows.outer_iter_mut().enumerate() {
                sampler.advance(&mut path, self, &modes, index == 0)?;
                row.assign(&path.spins.row(0));
            }
            Ok::<_, Error>(())
        })?;
        Ok(samples)
    }

    /// The thermal averages, from about `sample_count` samples unless they are exact.
    pub fn averages(
        &self,
        sample_count: usize,
        sampler: Sampler,
        seed: u64,
        thread_count: usize,
    ) -> Result<Averages> {
        if sampler == Sampler::Exact {
            return Ok(compute_moments(self.compute_distribution(thread_count)?.1));
        }
        memory_limit::require(Bytes(16.0 * (CHAINS * self.weights.len()) as f64), |_| {
            ("the averages".into(), "use fewer units".into())
        })?;
        let (samples_per_chain, modes) = (sample_count.div_ceil(CHAINS).max(1), self.find_modes(seed)?);
        let chains = threads::map(thread_count, 0..CHAINS, |chain| {
            let (mut path, mut sums) =
                (self.path(seed, "averages", chain), Array2::zeros((self.spins() + 1, self.spins())));
            for index in 0..samples_per_chain {
                sampler.advance(&mut path, self, &modes, index == 0)?;
                let replica_weights = Array1::from_elem(
                    path.spins.nrows(),
                    1.0 / (path.spins.nrows() * samples_per_chain) as f64,
                );
                let chain_averages = Averages::from_samples(path.spins.view(), replica_weights.view());
                sums += &ndarray::concatenate![
                    Axis(0),
                    chain_averages.spins.insert_axis(Axis(0)),
                    chain_averages.pairs
                ];
            }
            Ok::<_, Error>(sums)
        })?;
        let stacked = ndarray::stack(Axis(0), &Vec::from_iter(chains.iter().map(|sums| sums.view())))
            .expect("all chains have the same shape");
        let (mean, std_dev) = (stacked.sum_axis(Axis(0)) / CHAINS as f64, stacked.std_axis(Axis(0), 1.0));
        let error = std_dev.fold(0.0, |largest, &next| next.max(largest)) / (CHAINS as f64).sqrt();
        Ok(Averages {
            spins: mean.row(0).to_owned(),
            pairs: mean.slice(ndarray::s![1.., ..]).to_owned(),
            error,
        })
    }

    /// Chains in the thermal state, each with the logarithm of an importance weight. The weights sum to an estimate
    /// of `Tr exp(-H)`. It is annealed importance sampling from the transverse field alone.
    pub(crate) fn draw_weighted_paths(&self, seed: u64, thread_count: usize) -> Result<Vec<(Path, f64)>> {
        const STAGES: usize = 1000;
        threads::map(thread_count, 0..CHAINS, |chain| {
            let mut path = self.path(seed, "partition", chain);
            let mut log_weight = self.spins() as f64 * log_cosh(self.field) - (CHAINS as f64).ln();
            path.run(self, std::iter::repeat_n([self.field, 0.0], 20))?;
            for stage in 1..=STAGES {
                log_weight -= self.energies(path.spins.view()).sum() / (path.spins.nrows() * STAGES) as f64;
                path.run(self, [[self.field, stage as f64 / STAGES as f64]].into_iter())?;
            }
            Ok((path, log_weight))
        })
    }
}
