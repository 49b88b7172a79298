//! Search for the `k` smallest values: minimum finding generalized to a set of candidates.

use std::cmp::Ordering;

use rand::RngExt;
use rand::seq::index;

use super::method::{Method, check_run, count_index_qubits};
use super::search::{Schedule, Search, compute_budget};
use crate::primitives::gate_counts::GateCounts;
use crate::random::Stream;
use crate::{Cost, Result};

/// Starts with `k` random indices, and repeatedly replaces the worst by the result of a [`Search`] for a better one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct KMinimaSearch {
    pub n: usize,
    /// From 1 to `n`.
    pub k: usize,
    /// The maximum number of oracle calls, summed over all searches.
    pub budget: u64,
}

impl KMinimaSearch {
    /// About `sqrt(k n)` calls are needed, so the budget is that of minimum finding among `k n` values.
    pub fn new(n: usize, k: usize) -> Self {
        Self { n, k, budget: if k < n { compute_budget(padded_size(n) * k as f64) } else { 0 } }
    }

    /// Samples the resulting ranks, in ascending order. A search depends only on the number of marked items, and
    /// returns each with equal probability.
    pub fn sample(&self, rng: &mut Stream) -> Vec<usize> {
        let mut schedule = Schedule::new(padded_size(self.n), self.budget);
        let mut ranks = index::sample(rng, self.n, self.k).into_vec();
        ranks.sort_unstable();
        loop {
            let hit_count = ranks[self.k - 1] + 1 - self.k;
            if hit_count == 0 || !schedule.sample_success(hit_count, rng) {
                return ranks;
            }
            ranks.pop();
            let (mut rank, mut position) = (rng.random_range(0..hit_count), 0);
            while ranks.get(position).is_some_and(|&selected| selected <= rank) {
                (rank, position) = (rank + 1, position + 1);
            }
            ranks.insert(position, rank);
        }
    }

    /// An upper bound on the cost of the searches. Each attempt makes at least one oracle call.
    pub fn bound_cost(&self) -> Cost {
        self.bound_attempt_cost().repeat(self.budget)
    }

    /// One shot of the attempt with the maximum number of iterations, in which all values are marked.
    pub fn bound_attempt_cost(&self) -> Cost {
        let (qubit_count, iteration_count) =
            (count_index_qubits(self.n), Schedule::new(padded_size(self.n), 0).max_range() - 1);
        let count_zeros = |bit: usize| (self.n >> bit >> 1 << bit) + (self.n % (2 << bit)).min(1 << bit);
        // Each 0 in a marked index is a control between two X gates.
        let open_controls =
            GateCounts::serial(0.0, (0..qubit_count).map(|bit| 2.0 * count_zeros(bit) as f64).sum());
        let (phase, layer) =
            (GateCounts::controlled_phase(qubit_count), GateCounts::one_qubit_layer(qubit_count));
        let iteration = phase * (self.n as f64 + 1.0) + open_controls + layer * 4.0;
        Cost::of_run(Some(1), 1)
            .with_circuit((layer + iteration * iteration_count as f64).to_resources(qubit_count))
    }

    /// Fails unless the longest attempt can be run as a circuit.
    pub fn check_run(&self) -> Result<()> {
        let qubit_count = count_index_qubits(self.n);
        let subject = format!("a search among {} values", self.n);
        check_run(
            &subject,
            qubit_count,
            padded_size(self.n).sqrt() * (self.n as f64 + 2.0 * qubit_count as f64),
        )
    }

    /// Runs the circuits and returns the indices, best first. Attempts with no marked item are no-ops, and are skipped.
    pub fn run(&self, values: &[f64], rng: &mut Stream) -> Result<Vec<usize>> {
        self.check_run()?;
        let mut schedule = Schedule::new(padded_size(self.n), self.budget);
        let mut selected = index::sample(rng, self.n, self.k).into_vec();
        loop {
            selected.sort_by(|&a, &b| compare_entries(values, a, b));
            let mut marked = find_smaller_indices(values, selected[self.k - 1]);
            marked.retain(|index| !selected.contains(index));
            if marked.is_empty() {
                return Ok(selected);
            }
            match Search::grover(self.n, &marked)?.run_schedule(&mut schedule, Method::Circuit, rng)? {
                Some(hit) => selected[self.k - 1] = hit,
                None => return Ok(selected),
            }
        }
    }
}

/// The number of basis states of an index to `n` values.
pub(super) fn padded_size(n: usize) -> f64 {
    (1u128 << count_index_qubits(n)) as f64
}

/// Compares by value, and then by index.
pub(super) fn compare_entries(values: &[f64], a: usize, b: usize) -> Ordering {
    // Adding 0 maps -0.0 to 0.0.
    (values[a] + 0.0).total_cmp(&(values[b] + 0.0)).then(a.cmp(&b))
}

/// Returns the indices that precede `threshold` in that order.
pub(super) fn find_smaller_indices(values: &[f64], threshold: usize) -> Vec<usize> {
    (0..values.len()).filter(|&index| compare_entries(values, index, threshold).is_lt()).collect()
}
