//! Szegedy's walk (2004).

use std::num::NonZero;

use ndarray::{Array1, Array2, s};

use super::chain::Chain;
use super::{Graph, gates};
use crate::error::check_range;
use crate::primitives::{check_gates, check_run, count_index_qubits};
use crate::threads;
use crate::{Batch, Circuit, Complex64, Cost, Error, Method, Options, Program, Readout, Result, interrupt};

/// The maximum number of steps. On a reversible chain, the emulator's rounding error grows with their square, to 1e-5 here.
pub const MAX_STEPS: usize = 100_000;

/// The quantum walk of a graph's Google matrix `G`.
///
/// With `ψ_j = |j> Σ_k sqrt(G_kj) |k>`, let `U` reflect about the span of all `ψ_j` and then swap the two
/// registers. The walk starts in the uniform superposition of the `ψ_j`, a step is `U²`, and the walker's position is
/// the second register. The `ψ_j` of marked nodes are left out of the span.
#[derive(Debug, Clone)]
pub struct SzegedyWalk {
    pub(super) chain: Chain,
    /// The maximum number of threads.
    pub threads: Option<NonZero<usize>>,
}

/// The result of a search.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Search {
    /// The probability of finding a marked node after 0, 1, 2, ... steps.
    pub success: Vec<f64>,
    /// The first step count at which `success` is maximal.
    pub steps: usize,
    /// The probability of each node after `steps` steps.
    pub probabilities: Array1<f64>,
    /// One run of that many steps.
    pub resources: Cost,
}

impl SzegedyWalk {
    /// A step follows an edge with probability `damping`. Otherwise, and from a dangling node, it teleports.
    pub fn new(graph: &Graph, damping: f64) -> Result<Self> {
        check_range("damping", damping, 0.0..=1.0)?;
        Ok(Self { chain: Chain::new(graph, damping), threads: None })
    }

    /// The probability of each node after `step_count` steps.
    pub fn probabilities(&self, step_count: usize, marked: &[usize], method: Method) -> Result<Array1<f64>> {
        let mut walker = self.create_walker(marked, step_count, method)?;
        (0..step_count).try_for_each(|_| walker.step())?;
        walker.compute_distribution()
    }

    /// Searches for the marked nodes for `steps` steps. With `None`, it runs until the success probability has peaked
    /// and lost half of its gain, or for `4 N + 16` steps.
    pub fn search(&self, marked: &[usize], steps: Option<usize>, method: Method) -> Result<Search> {
        let (marked, max_steps) = (
            self.validate_marked(marked)?,
            steps.unwrap_or((4 * self.chain.node_count() + 16).min(MAX_STEPS)),
        );
        if marked.is_empty() {
            return Err(Error::invalid("marked", "non-empty", "no nodes"));
        }
        let mut walker = self.create_walker(&marked, max_steps, method)?;
        let (mut success, mut best) = (Vec::<f64>::new(), (0, Array1::zeros(0)));
        loop {
            let distribution = walker.compute_distribution()?;
            let probability = marked.iter().map(|&node| distribution[node]).sum();
            success.push(probability);
            if success.len() == 1 || probability > success[best.0] + 1e-12 {
                best = (success.len() - 1, distribution);
            }
            let is_past_peak = best.0 > 0 && 2.0 * probability < success[best.0] + success[0];
            if success.len() > max_steps || (is_past_peak && steps.is_none()) {
                let resources = self.resources(best.0, &marked)?;
                return Ok(Search { success, steps: best.0, probabilities: best.1, resources });
            }
            walker.step()?;
        }
    }

    /// The circuit of `step_count` steps. Its second half of qubits holds the walker's node.
    pub fn circuit(&self, step_count: usize, marked: &[usize]) -> Result<Circuit> {
        check_gates(gates::CIRCUIT_NAME, gates::estimate_gate_count(self.chain.node_count(), step_count))?;
        let [mut circuit, step] = gates::build_circuits(&self.chain, &self.validate_marked(marked)?)?;
        (0..step_count).try_for_each(|_| circuit.extend(step.instructions().iter().cloned()).map(drop))?;
        Ok(circuit)
    }

    /// The cost of that circuit. A query loads, or unloads, the neighbors of a node.
    pub fn resources(&self, step_count: usize, marked: &[usize]) -> Result<Cost> {
        let circuit =
            gates::count_resources(self.chain.node_count(), &self.validate_marked(marked)?, step_count)?;
        Ok(Cost {
            circuit,
            circuit_runs: 1,
            shots: None,
            qram_queries: (step_count as u64).saturating_mul(4).saturating_add(1),
        })
    }

    /// The marked nodes, sorted and without duplicates.
    fn validate_marked(&self, marked: &[usize]) -> Result<Vec<usize>> {
        let (mut marked, nodes) = (marked.to_vec(), self.chain.node_count());
        marked.sort_unstable();
        marked.dedup();
        match marked.last() {
            Some(&node) if node >= nodes => {
                Err(Error::invalid("a marked node", format!("below {nodes}"), node))
            }
            _ => Ok(marked),
        }
    }

    /// A walker in the initial state, for at most `step_count` steps.
    pub(super) fn create_walker(
        &self,
        marked: &[usize],
        step_count: usize,
        method: Method,
    ) -> Result<Walker<'_>> {
        if step_count > MAX_STEPS {
            return Err(Error::invalid("steps", format!("at most {MAX_STEPS}"), step_count));
        }
        let (chain, marked, node_count) =
            (&self.chain, self.validate_marked(marked)?, self.chain.node_count());
        let state = match method {
            Method::Emulate => {
                let a = Array1::from_elem(node_count, (node_count as f64).sqrt().recip());
                let da = chain.discriminant.multiply(&a, 1)?;
                State::Span { a, da, b: Array1::zeros(node_count), db: Array1::zeros(node_count), marked }
            }
            Method::Circuit => {
                // Only one step is built, so the limit applies to the work of all steps.
                check_run(
                    gates::CIRCUIT_NAME,
                    2 * count_index_qubits(node_count),
                    gates::estimate_gate_count(node_count, 1)
                        .max(gates::estimate_gate_count(node_count, step_count) / 64.0),
                )?;
                let options = Options { threads: self.threads, ..Options::default() };
                let [start, step] =
                    gates::build_circuits(chain, &marked)?.map(|part| part.compile(Readout::State, &options));
                State::Full(start?.run(&Batch::single(&[]))?.into_complex(), Box::new(step?))
            }
        };
        Ok(Walker { chain, threads: threads::resolve_thread_count(self.threads), state })
    }
}

pub(super) struct Walker<'a> {
    chain: &'a Chain,
    threads: usize,
    state: State,
}

#[allow(clippy::large_enum_variant, reason = "a walk has only one")]
enum State {
    /// The state `Σ a_j ψ_j + SWAP Σ b_j ψ_j`, with the products of the discriminant and `a` and `b`.
    Span { a: Array1<f64>, b: Array1<f64>, da: Array1<f64>, db: Array1<f64>, marked: Vec<usize> },
    /// All amplitudes, and the program of a step.
    Full(Array2<Complex64>, Box<Program>),
}

impl Walker<'_> {
    pub fn step(&mut self) -> Result<()> {
        interrupt::check()?;
        match &mut self.state {
            State::Span { a, b, da, db, marked } => {
                for _ in 0..2 {
                    // `(a, b)` becomes `(-b, a + 2 D b)`, but `(-b, -a)` at a marked node.
                    let marked_values = Vec::from_iter(marked.iter().map(|&node| -a[node]));
                    a.scaled_add(2.0, db);
                    marked.iter().zip(marked_values).for_each(|(&node, value)| a[node] = value);
                    std::mem::swap(a, b);
                    std::mem::swap(da, db);
                    [&mut *a, &mut *da].into_iter().for_each(|x| x.mapv_inplace(|x| -x));
                    *db = self.chain.discriminant.multiply(b, self.threads)?;
                }
            }
            State::Full(state, step) => {
                let inputs = Array2::zeros((1, 0));
                *state = step
                    .run(&Batch { states: Some(state.view()), ..Batch::new(inputs.view(), &[]) })?
                    .into_complex();
            }
        }
        Ok(())
    }

    /// The probability of each node.
    pub fn compute_distribution(&self) -> Result<Array1<f64>> {
        match &self.state {
            State::Span { a, b, da, .. } => self.chain.compute_distribution([a, b, da], self.threads),
            State::Full(state, _) => {
                let dimension = state.len().isqrt() as isize;
                Ok(Array1::from_shape_fn(self.chain.node_count(), |k| {
                    state.slice(s![0, k..;dimension]).fold(0.0, |p, z| p + z.norm_sqr())
                }))
            }
        }
    }
}
