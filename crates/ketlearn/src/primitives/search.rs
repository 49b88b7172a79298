//! Grover search and amplitude amplification (Grover 1996; Boyer, Brassard, Høyer and Tapp 1998).

use std::collections::hash_map::{Entry, HashMap};
use std::f64::consts::{FRAC_PI_4, PI};

use rand::RngExt;

use super::method::{
    MAX_CIRCUIT_QUBITS, Method, check_gates, check_run, compute_outcome_probabilities, count_index_qubits,
    count_weighted_gates, draw, to_unitary_circuit,
};
use crate::random::Stream;
use crate::{Circuit, Control, Error, Operation, Result, interrupt};

const SUBROUTINE_NAME: &str = "a search";

/// The maximum number of items of a Grover search.
const MAX_ITEMS: u64 = 1 << 48;

/// The maximum number of iterations. Far above it, rounding error dominates the rotation angle.
const MAX_ITERATIONS: u64 = 1 << 32;

/// A preparation `A` and the basis states that are marked. An iteration negates the marked states, and then
/// reflects about `A|0>`.
#[derive(Debug, Clone)]
pub struct Search {
    preparation: Circuit,
    /// The probabilities of `A|0>`, or `None` if they are uniform.
    initial: Option<Vec<f64>>,
    /// Sorted and deduplicated.
    marked: Vec<usize>,
}

/// The result of a search with an unknown number of marked items.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SearchResult {
    /// A marked item, or `None` if the search timed out.
    pub item: Option<usize>,
    /// The oracle calls: one for each iteration, and one to test each measured item.
    pub queries: u64,
    /// The number of circuits that were measured.
    pub attempts: u64,
    /// The number of iterations in the last attempt.
    pub iterations: u64,
}

impl Search {
    /// Grover's search among `item_count` items, which are padded with unmarked ones to a power of two.
    pub fn grover(item_count: usize, marked: &[usize]) -> Result<Self> {
        if !(1..=MAX_ITEMS).contains(&(item_count as u64)) {
            return Err(Error::invalid("the number of items", format!("from 1 to {MAX_ITEMS}"), item_count));
        }
        let mut preparation = Circuit::new(count_index_qubits(item_count))?;
        for qubit in 0..preparation.n_qubits() {
            preparation.gate("h", [], [qubit])?;
        }
        Ok(Self { preparation, initial: None, marked: sort_marked_items(marked, item_count)? })
    }

    /// Amplitude amplification of the marked basis states in the output of `preparation`. Both methods run the
    /// preparation once, to compute their total probability.
    pub fn amplify(preparation: &Circuit, marked: &[usize]) -> Result<Self> {
        let qubit_count = check_width("the preparation", preparation)?;
        let marked = sort_marked_items(marked, 1 << qubit_count)?;
        let preparation = to_unitary_circuit("the preparation", preparation)?.into_owned();
        Ok(Self {
            initial: Some(compute_outcome_probabilities(&preparation, 0..qubit_count)?),
            preparation,
            marked,
        })
    }

    /// Whether an item is marked.
    pub fn is_marked(&self, item: usize) -> bool {
        self.marked.binary_search(&item).is_ok()
    }

    /// The probability of a marked item before any iteration.
    pub fn marked_weight(&self) -> f64 {
        match &self.initial {
            Some(initial) => self.marked.iter().map(|&item| initial[item]).sum::<f64>().clamp(0.0, 1.0),
            None => self.marked.len() as f64 / self.padded_size() as f64,
        }
    }

    /// The iterations to use when that probability is known: `floor(pi / (4 asin(sqrt(weight))))`. It is 0 if
    /// there is nothing to amplify.
    pub fn best_iterations(&self) -> u64 {
        let best = FRAC_PI_4 / self.marked_weight().sqrt().asin();
        if best <= MAX_ITERATIONS as f64 { best as u64 } else { 0 }
    }

    /// The probability of a marked item after `iteration_count` iterations.
    pub fn success_probability(&self, iteration_count: u64, method: Method) -> Result<f64> {
        check_iterations(iteration_count)?;
        if method == Method::Emulate {
            return Ok(compute_success_probability(self.marked_weight(), iteration_count));
        }
        let distribution = self.probabilities(iteration_count, method)?;
        Ok(self.marked.iter().fold(0.0, |sum, &item| sum + distribution[item]).min(1.0))
    }

    /// The preparation and `iteration_count` iterations. The oracle is a controlled phase for each marked item.
    pub fn circuit(&self, iteration_count: u64) -> Result<Circuit> {
        check_gates(SUBROUTINE_NAME, self.count_gates(iteration_count))?;
        let mut circuit = self.preparation.clone();
        let (qubit_count, inverse) = (circuit.n_qubits(), circuit.inverse()?);
        for _ in 0..iteration_count {
            for &item in &self.marked {
                circuit.append(build_phase_flip(0..qubit_count, item)?)?;
            }
            circuit.extend(inverse.instructions().iter().cloned())?;
            circuit.extend([build_phase_flip(0..qubit_count, 0)?, build_phase_flip(0..0, 0)?])?;
            circuit.extend(self.preparation.instructions().iter().cloned())?;
        }
        Ok(circuit)
    }

    /// The probability of every basis state after `iteration_count` iterations.
    pub fn probabilities(&self, iteration_count: u64, method: Method) -> Result<Vec<f64>> {
        check_iterations(iteration_count)?;
        let qubit_count = self.preparation.n_qubits();
        if method == Method::Circuit {
            check_run(SUBROUTINE_NAME, qubit_count, self.count_gates(iteration_count))?;
            return compute_outcome_probabilities(&self.circuit(iteration_count)?, 0..qubit_count);
        }
        check_width("a search whose probabilities are listed", &self.preparation)?;
        // Relative probabilities are invariant within the marked items and within the unmarked items.
        let (before, after) =
            (self.marked_weight(), compute_success_probability(self.marked_weight(), iteration_count));
        let gain = |after: f64, before: f64| if before > 0.0 { after / before } else { 0.0 };
        let initial = |item: usize| {
            self.initial.as_ref().map_or(1.0 / self.padded_size() as f64, |initial| initial[item])
        };
        let unmarked_gain = gain(1.0 - after, 1.0 - before);
        let mut distribution: Vec<_> =
            (0..self.padded_size()).map(|item| initial(item) * unmarked_gain).collect();
        self.marked.iter().for_each(|&item| distribution[item] = initial(item) * gain(after, before));
        Ok(distribution)
    }

    /// The item that is measured after `iteration_count` iterations. It may be unmarked, or lie in the padding.
    pub fn measure(&self, iteration_count: u64, method: Method, rng: &mut Stream) -> Result<usize> {
        if method == Method::Circuit || self.initial.is_some() {
            return Ok(draw(&self.probabilities(iteration_count, method)?, rng));
        }
        let (hit_count, miss_count) = (self.marked.len(), self.padded_size() - self.marked.len());
        if rng.random::<f64>() < self.success_probability(iteration_count, method)? || miss_count == 0 {
            return Ok(self.marked[rng.random_range(0..hit_count)]);
        }
        let unmarked = rng.random_range(0..miss_count);
        Ok(self.marked.iter().fold(unmarked, |item, &marked| item + usize::from(marked <= item)))
    }

    /// Searches for an unknown number of marked items, sampling the iteration count from a growing range.
    ///
    /// It times out after the oracle budget of [minimum finding](super::MinimumFinding) among `1 / min_weight` items.
    /// `min_weight` is a lower bound on the probability of a marked item, and defaults to that of one basis state in
    /// the uniform superposition.
    pub fn find(&self, min_weight: Option<f64>, method: Method, rng: &mut Stream) -> Result<SearchResult> {
        let padded_size = min_weight.map_or(self.padded_size() as f64, f64::recip);
        if !(1.0..=MAX_ITEMS as f64).contains(&padded_size) {
            let allowed = format!("from {:e} to 1", 1.0 / MAX_ITEMS as f64);
            return Err(Error::invalid("least_weight", allowed, padded_size.recip()));
        }
        let mut schedule = Schedule::new(padded_size, compute_budget(padded_size));
        let item = self.run_schedule(&mut schedule, method, rng)?;
        let Schedule { query_count: queries, attempts, iterations, .. } = schedule;
        Ok(SearchResult { item, queries, attempts, iterations })
    }

    /// Runs attempts until one returns a marked item or the schedule's budget is exhausted.
    pub(crate) fn run_schedule(
        &self,
        schedule: &mut Schedule,
        method: Method,
        rng: &mut Stream,
    ) -> Result<Option<usize>> {
        if method == Method::Circuit {
            check_run(
                SUBROUTINE_NAME,
                self.preparation.n_qubits(),
                self.count_gates(schedule.max_range() - 1),
            )?;
        }
        // The probabilities of small circuits are cached by iteration count.
        const MAX_CACHED_STATES: usize = 1 << 12;
        let mut cache = HashMap::new();
        schedule.restart();
        while let Some(iterations) = schedule.next(rng) {
            interrupt::check()?;
            let item = match cache.entry(iterations) {
                Entry::Occupied(distribution) => draw(distribution.into_mut() as &Vec<f64>, rng),
                Entry::Vacant(entry)
                    if method == Method::Circuit && self.padded_size() <= MAX_CACHED_STATES =>
                {
                    draw(entry.insert(self.probabilities(iterations, method)?), rng)
                }
                Entry::Vacant(_) => self.measure(iterations, method, rng)?,
            };
            if self.is_marked(item) {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    fn padded_size(&self) -> usize {
        1 << self.preparation.n_qubits()
    }

    fn count_gates(&self, iteration_count: u64) -> f64 {
        let preparation = count_weighted_gates(&self.preparation);
        preparation + iteration_count as f64 * (2.0 * preparation + self.marked.len() as f64 + 2.0)
    }
}

/// The iteration schedule of searches for an unknown number of marked items, under one oracle budget.
#[derive(Debug, Clone)]
pub(crate) struct Schedule {
    padded_size: f64,
    /// The exclusive upper bound of the next iteration count.
    range: f64,
    budget: u64,
    query_count: u64,
    attempts: u64,
    iterations: u64,
}

impl Schedule {
    pub fn new(padded_size: f64, budget: u64) -> Self {
        Self { padded_size, range: 1.0, budget, query_count: 0, attempts: 0, iterations: 0 }
    }

    /// The maximum size of the range from which an iteration count is sampled.
    pub fn max_range(&self) -> u64 {
        self.padded_size.sqrt().ceil() as u64
    }

    /// Starts a new search with the remaining budget.
    pub fn restart(&mut self) {
        self.range = 1.0;
    }

    /// Returns the size of the next attempt's range, and grows the range for the following attempt.
    pub fn grow_range(&mut self) -> u64 {
        let choices = self.range.ceil() as u64;
        self.range = (1.2 * self.range).min(self.padded_size.sqrt());
        choices
    }

    /// The iterations of the next attempt, or `None` if it would overrun the budget.
    fn next(&mut self, rng: &mut Stream) -> Option<u64> {
        let iteration_count = rng.random_range(0..self.grow_range());
        (self.query_count + iteration_count < self.budget).then(|| {
            (self.query_count, self.attempts, self.iterations) =
                (self.query_count + iteration_count + 1, self.attempts + 1, iteration_count);
            iteration_count
        })
    }

    /// Samples whether a Grover search with `hit_count` marked items succeeds within the budget.
    pub fn sample_success(&mut self, hit_count: usize, rng: &mut Stream) -> bool {
        let angle = (hit_count as f64 / self.padded_size).sqrt().asin();
        self.restart();
        while let Some(iteration_count) = self.next(rng) {
            // `sin(x) <= x` rejects most early attempts without evaluating the sine.
            let u: f64 = rng.random();
            if u < ((2 * iteration_count + 1) as f64 * angle).powi(2)
                && u < compute_rotated_probability(angle, iteration_count)
            {
                return true;
            }
        }
        false
    }
}

/// The timeout of Dürr and Høyer, in oracle calls.
pub(crate) fn compute_budget(padded_size: f64) -> u64 {
    (22.5 * padded_size.sqrt() + 1.4 * padded_size.log2().powi(2)) as u64
}

/// The probability of a marked item after `iteration_count` iterations, if it is initially `weight`.
pub(super) fn compute_success_probability(weight: f64, iteration_count: u64) -> f64 {
    compute_rotated_probability(weight.sqrt().asin(), iteration_count)
}

fn compute_rotated_probability(angle: f64, iteration_count: u64) -> f64 {
    ((2 * iteration_count + 1) as f64 * angle).sin().powi(2)
}

/// Returns the operation that negates the amplitudes in which `qubits` equal `item`.
pub(crate) fn build_phase_flip(qubits: std::ops::Range<usize>, item: usize) -> Result<Operation> {
    let bit = |qubit: usize| item.checked_shr((qubits.end - 1 - qubit) as u32).unwrap_or(0) & 1 == 1;
    let controls = qubits.clone().map(|qubit| Control { qubit, value: bit(qubit) });
    Ok(Operation::named("gphase", [PI.into()], [])?.controlled(controls))
}

/// Returns the qubit count of `circuit`, or an error if its state vector is too large.
pub(super) fn check_width(subject: &str, circuit: &Circuit) -> Result<usize> {
    match circuit.n_qubits() {
        qubits @ ..=MAX_CIRCUIT_QUBITS => Ok(qubits),
        qubits => Err(Error::invalid(subject, format!("at most {MAX_CIRCUIT_QUBITS} qubits wide"), qubits)),
    }
}

fn check_iterations(iteration_count: u64) -> Result<()> {
    if iteration_count > MAX_ITERATIONS {
        return Err(Error::invalid(
            "the number of iterations",
            format!("at most {MAX_ITERATIONS}"),
            iteration_count,
        ));
    }
    Ok(())
}

fn sort_marked_items(marked: &[usize], item_count: usize) -> Result<Vec<usize>> {
    if let Some(item) = marked.iter().find(|&&item| item >= item_count) {
        return Err(Error::invalid("a marked item", format!("from 0 to {}", item_count - 1), item));
    }
    let mut marked = marked.to_vec();
    marked.sort_unstable();
    marked.dedup();
    Ok(marked)
}
