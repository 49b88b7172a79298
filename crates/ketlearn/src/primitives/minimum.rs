//! Minimum finding (Dürr and Høyer 1996).

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::k_minima::{KMinimaSearch, compare_entries, find_smaller_indices, padded_size};
use super::method::Method;
use super::search::{Schedule, Search, compute_success_probability};
use crate::random::Stream;
use crate::simd::argmax_by_key;
use crate::{Circuit, Error, Result, interrupt};

/// Minimum finding: start at a random index, and repeatedly move to the result of a [`Search`] for smaller values.
///
/// A run may make `22.5 sqrt(N) + 1.4 log2(N)²` oracle calls, where `N` is the number of values padded to a power
/// of two. An attempt of `j` iterations costs `j + 1` calls, and the run ends at the first attempt that exceeds
/// the budget. Ties are broken by the lower index, so the distribution depends only on ranks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MinimumFinding {
    /// The result is the best of this many runs, at least one.
    pub runs: u32,
}

impl Default for MinimumFinding {
    fn default() -> Self {
        Self { runs: 1 }
    }
}

impl MinimumFinding {
    /// Returns the index of the estimated minimum. The values may be infinite, but not NaN.
    pub fn find(&self, values: &[f64], method: Method, rng: &mut Stream) -> Result<usize> {
        if self.runs == 0 {
            return Err(Error::invalid("the number of runs", "at least 1", 0));
        }
        check_values(values)?;
        let single_run = MinimumFindingRun::new(values.len());
        let compare_entries = |a: &usize, b: &usize| compare_entries(values, *a, *b);
        if method == Method::Emulate {
            return Ok(match self.sample_rank(values.len(), rng) {
                0 => argmax_by_key(values, |value| -value),
                rank => *Vec::from_iter(0..values.len()).select_nth_unstable_by(rank, compare_entries).1,
            });
        }
        let mut best = single_run.run(values, rng)?;
        for _ in 1..self.runs {
            interrupt::check()?;
            best = std::cmp::min_by(best, single_run.run(values, rng)?, compare_entries);
        }
        Ok(best)
    }

    /// The probability of each rank of the result among `n` values, in `O(n²)` time.
    pub fn rank_distribution(&self, n: usize) -> Vec<f64> {
        compute_minimum_distribution(MinimumFindingRun::new(n).distribution(), self.runs.max(1))
    }

    /// Samples the rank of the result among `n` values, in `O(log(n)²)` time.
    pub fn sample_rank(&self, n: usize, rng: &mut Stream) -> usize {
        let single_run = MinimumFindingRun::new(n);
        let mut best = single_run.sample(rng);
        for _ in 1..self.runs {
            if best == 0 {
                break;
            }
            best = best.min(single_run.sample(rng));
        }
        best
    }

    /// The oracle budget of all runs. A device cannot detect that it has found the minimum, so it always exhausts
    /// the budget.
    pub fn queries(&self, n: usize) -> u64 {
        MinimumFindingRun::new(n).budget.saturating_mul(self.runs.max(1).into())
    }

    /// The circuit of one attempt: `iteration_count` Grover iterations that mark the values below `values[threshold]`.
    pub fn circuit(values: &[f64], threshold: usize, iteration_count: u64) -> Result<Circuit> {
        check_values(values)?;
        if threshold >= values.len() {
            return Err(Error::invalid(
                "the threshold",
                format!("an index below {}", values.len()),
                threshold,
            ));
        }
        Search::grover(values.len(), &find_smaller_indices(values, threshold))?.circuit(iteration_count)
    }
}

fn check_values(values: &[f64]) -> Result<()> {
    if values.is_empty() {
        return Err(Error::invalid("the number of values", "at least 1", 0));
    }
    match values.iter().position(|value| value.is_nan()) {
        Some(index) => Err(Error::invalid(format!("value {index}"), "a number", "NaN")),
        None => Ok(()),
    }
}

/// The distribution of the minimum of `runs` samples from `distribution`.
pub(super) fn compute_minimum_distribution(mut distribution: Vec<f64>, runs: u32) -> Vec<f64> {
    // Tails are summed from the last rank, which preserves the precision of tiny probabilities.
    let (mut tail, mut previous_survival) = (0.0, 0.0);
    for (rank, probability) in distribution.iter_mut().enumerate().rev() {
        tail += *probability;
        let survival = if rank == 0 { 1.0 } else { tail.powf(runs.into()) };
        (*probability, previous_survival) = (survival - previous_survival, survival);
    }
    distribution
}

/// One run among `n` values.
#[derive(Debug, Clone, Copy)]
pub(super) struct MinimumFindingRun {
    pub n: usize,
    pub budget: u64,
}

impl MinimumFindingRun {
    fn new(n: usize) -> Self {
        Self { n, budget: KMinimaSearch::new(n, 1).budget }
    }

    fn schedule(&self) -> Schedule {
        Schedule::new(padded_size(self.n), self.budget)
    }

    /// The index at which a run of circuits ends.
    pub fn run(&self, values: &[f64], rng: &mut Stream) -> Result<usize> {
        Ok(KMinimaSearch { n: self.n, k: 1, budget: self.budget }.run(values, rng)?[0])
    }

    /// Samples the final rank of an emulated run. At rank `r` there are `r` marked items, all equally likely.
    pub fn sample(&self, rng: &mut Stream) -> usize {
        let (mut schedule, mut rank) = (self.schedule(), rng.random_range(0..self.n.max(1)));
        while rank > 0 && schedule.sample_success(rank, rng) {
            rank = rng.random_range(0..rank);
        }
        rank
    }

    /// The distribution of the final rank. The Markov state is the rank, the call count and the consecutive failures.
    pub fn distribution(&self) -> Vec<f64> {
        let (n, mut schedule) = (self.n, self.schedule());
        if n <= 1 {
            return vec![1.0; n];
        }
        let max_range = schedule.max_range() as usize;
        let mut choices = vec![schedule.grow_range() as usize];
        while choices[choices.len() - 1] < max_range {
            choices.push(schedule.grow_range() as usize);
        }
        let success_by_rank = |j: usize| {
            Vec::from_iter(
                (0..n).map(|rank| compute_success_probability(rank as f64 / padded_size(n), j as u64)),
            )
        };
        let success_rates: Vec<_> = (0..max_range).map(success_by_rank).collect();

        // An attempt costs at most `max_range` calls, so a ring buffer indexed by call count suffices.
        let (stage_count, ring_size) = (choices.len(), max_range + 1);
        let mut pending = vec![vec![0.0; n]; ring_size * stage_count];
        let mut hits = vec![vec![0.0; n]; ring_size];
        let (mut distribution, mut current) = (vec![0.0; n], vec![0.0; n]);
        pending[0].fill(1.0 / n as f64);
        for query_count in 0..=self.budget as usize {
            let slot = query_count % ring_size;
            let mut inflow = 0.0;
            for rank in (1..n).rev() {
                inflow += std::mem::take(&mut hits[slot][rank]) / rank as f64;
                pending[slot * stage_count][rank - 1] += inflow;
            }
            for (stage, &choices) in choices.iter().enumerate() {
                let arrived = current.iter_mut().zip(&mut pending[slot * stage_count + stage]);
                arrived.for_each(|(current, mass)| *current = std::mem::take(mass) / choices as f64);
                for (j, success_rates) in success_rates[..choices].iter().enumerate() {
                    if query_count + j >= self.budget as usize {
                        distribution
                            .iter_mut()
                            .zip(&current)
                            .for_each(|(distribution, mass)| *distribution += mass);
                        continue;
                    }
                    let next_slot = (query_count + j + 1) % ring_size;
                    let misses =
                        &mut pending[next_slot * stage_count + (stage + 1).min(stage_count - 1)][..n];
                    let (hits, current, success_rates) =
                        (&mut hits[next_slot][..n], &current[..n], &success_rates[..n]);
                    for rank in 0..n {
                        hits[rank] += current[rank] * success_rates[rank];
                        misses[rank] += current[rank] * (1.0 - success_rates[rank]);
                    }
                }
            }
        }
        distribution
    }
}
