//! Quantum PageRank (Paparo and Martin-Delgado 2012): the time average of the position of Szegedy's walker.

use std::f64::consts::PI;
use std::num::NonZero;
use std::ops::Range;

use ndarray::Array1;

use super::chain::l1_distance;
use super::spectrum::Spectrum;
use super::{Graph, SzegedyWalk};
use crate::error::check_range;
use crate::estimator::progress::{Callback, Reporter, Stage};
use crate::primitives::check_count;
use crate::threads;
use crate::{Cost, Error, Method, Result, random};

/// The length of the first averaging window, in steps. Each subsequent window is twice as long.
const FIRST_WINDOW: usize = 64;

/// The walk ends when the L1 distance between the means of two windows is below this.
const TOLERANCE: f64 = 2e-4;

/// A final L1 distance above this causes a warning.
const WARNING_THRESHOLD: f64 = 0.01;

/// The maximum of the steps times the nodes and edges. The first three windows are exempt.
const MAX_WORK: usize = 2_000_000_000;

/// The largest damping. The steps of classical PageRank grow as `1 / (1 - damping)`.
const MAX_DAMPING: f64 = 0.9999;

/// The options of [`pagerank`].
#[derive(Debug, Clone, Copy, PartialEq, serde::Deserialize)]
pub struct PageRankSettings {
    /// The probability of following an edge, from 0 to 0.9999.
    pub damping: f64,
    /// The mean is over the times `0..steps`. `None` is its limit.
    pub steps: Option<usize>,
    /// The number of measurements at each time. `None` gives exact probabilities.
    pub shots: Option<u64>,
    /// Whether the circuit is run.
    pub method: Method,
    /// The seed of the shots.
    pub seed: u64,
    /// The maximum number of threads.
    pub threads: Option<NonZero<usize>>,
}

impl Default for PageRankSettings {
    fn default() -> Self {
        Self { damping: 0.85, steps: None, shots: None, method: Method::Emulate, seed: 0, threads: None }
    }
}

/// The ranks of a graph's nodes. The quantum and the classical ranks each sum to 1.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PageRank {
    /// The mean probability of each node.
    pub ranks: Array1<f64>,
    /// The variance of that probability over time.
    pub variance: Array1<f64>,
    /// Classical PageRank, which is a different ranking.
    pub classical: Array1<f64>,
    /// The steps that were simulated or, for the exact limit, the period of the walk's slowest oscillation.
    pub steps: usize,
    /// The L1 distance between the last two estimates of the limit, or 0 if it is exact. `None` if `steps` was set.
    pub change: Option<f64>,
    /// One run for each averaged time, with the resource counts of the longest circuit.
    pub resources: Cost,
}

impl PageRank {
    /// A warning, if the walk ended before the estimate of the limit converged.
    pub fn note(&self) -> Option<String> {
        self.change.filter(|&change| change > WARNING_THRESHOLD).map(|change| {
            format!(
                "the ranks did not converge in {} steps: the last two estimates have an L1 distance of \
                 {change:.2}, so close ranks may be out of order",
                self.steps
            )
        })
    }
}

/// The moments of each node's probability over some times.
struct TimeAverage {
    mean: Array1<f64>,
    variance: Array1<f64>,
    times: Range<usize>,
    change: f64,
}

/// Ranks the nodes of a graph.
pub fn pagerank(graph: &Graph, settings: &PageRankSettings, callback: &mut Callback<'_>) -> Result<PageRank> {
    let PageRankSettings { damping, steps, shots, method, threads, .. } = *settings;
    check_range("damping", damping, 0.0..=MAX_DAMPING)?;
    if steps == Some(0) {
        return Err(Error::invalid("steps", "at least 1", 0));
    }
    check_count("shots", shots)?;
    let walk = SzegedyWalk { threads, ..SzegedyWalk::new(graph, damping)? };
    let is_limit_exact = steps.is_none() && shots.is_none() && method == Method::Emulate;
    let spectrum = if is_limit_exact { Spectrum::new(&walk.chain)? } else { None };
    let TimeAverage { mean, variance, times, change } = match spectrum {
        Some(spectrum) => {
            let [mean, variance] = spectrum.compute_moments(threads::resolve_thread_count(threads))?;
            TimeAverage { mean, variance, times: 0..spectrum.find_longest_period(), change: 0.0 }
        }
        None => average_over_windows(&walk, &plan_windows(graph, settings), settings, callback)?,
    };
    // The run of `t` steps makes `4 t + 1` queries.
    let (runs, queries_per_run) = (times.len() as u64, 2 * (times.start + times.end) as u64 - 1);
    Ok(PageRank {
        ranks: mean,
        variance,
        classical: walk.chain.find_stationary_distribution(threads::resolve_thread_count(threads))?,
        steps: times.end,
        change: steps.is_none().then_some(change),
        resources: Cost {
            circuit_runs: runs,
            shots: shots.map(|shots| shots.saturating_mul(runs)),
            qram_queries: runs.saturating_mul(queries_per_run).saturating_mul(shots.unwrap_or(1)),
            ..walk.resources(times.end - 1, &[])?
        },
    })
}

/// The length of each window.
fn plan_windows(graph: &Graph, settings: &PageRankSettings) -> Vec<usize> {
    let max_count = if settings.method == Method::Circuit { 5 } else { 10 };
    let count = (MAX_WORK / (graph.nodes + graph.edges.len()) / FIRST_WINDOW + 1).ilog2().clamp(3, max_count);
    settings.steps.map_or_else(|| (0..count).map(|k| FIRST_WINDOW << k).collect(), |steps| vec![steps])
}

/// Simulates consecutive windows until two agree, and returns the average over the last.
fn average_over_windows(
    walk: &SzegedyWalk,
    lengths: &[usize],
    settings: &PageRankSettings,
    callback: &mut Callback<'_>,
) -> Result<TimeAverage> {
    let mut walker = walk.create_walker(&[], lengths.iter().sum(), settings.method)?;
    let mut reporter = Reporter::new(callback, lengths.iter().sum());
    let zeros = Array1::zeros(walk.chain.node_count());
    let mut average = TimeAverage { mean: zeros.clone(), variance: zeros.clone(), times: 0..0, change: 1.0 };
    for &length in lengths {
        let times = average.times.end..average.times.end + length;
        let (mut mean, mut mean_square) = (zeros.clone(), zeros.clone());
        for time in times.clone() {
            // A Hann window has the same limit as the unweighted mean, and converges much faster.
            let hann = 2.0 * (PI * ((time - times.start) as f64 + 0.5) / length as f64).sin().powi(2);
            let weight = if settings.steps.is_some() { 1.0 } else { hann } / length as f64;
            let mut distribution = walker.compute_distribution()?;
            if let Some(shot_count) = settings.shots {
                let mut rng = random::stream(settings.seed, "pagerank", time as u64, 0);
                let mut exact = distribution.to_vec();
                distribution.fill(0.0);
                random::multinomial(&mut rng, shot_count, &mut exact, &mut |node, count| {
                    distribution[node] = count as f64 / shot_count as f64
                });
            }
            mean.scaled_add(weight, &distribution);
            mean_square.zip_mut_with(&distribution, |sum, p| *sum += weight * p * p);
            walker.step()?;
            reporter.step(Stage::Training, average.change)?;
        }
        let variance = (mean_square - mean.pow2()).mapv_into(|variance| variance.max(0.0));
        average = TimeAverage { change: l1_distance(&mean, &average.mean), mean, variance, times };
        if average.change < TOLERANCE {
            break;
        }
    }
    Ok(average)
}
