//! Evaluation of a memory on its own patterns, with the same probes for every memory type.

use rand::RngExt;
use rand::seq::index;
use serde::{Deserialize, Serialize};

use super::bits::flip;
use super::model::attach_key;
use super::patterns::{Probe, nearest};
use super::{Kind, Memory, Retrieval};
use crate::error::check_range;
use crate::memory_limit::{Bytes, require};
use crate::{ExecutionContext, Result, random};

/// A pattern count is within the capacity if at least this fraction of its probes is restored.
const CAPACITY_THRESHOLD: f64 = 0.9;

/// The maximum number of points of a curve, excluding the point without corruption.
const MAX_CURVE_POINTS: usize = 8;

/// The probes of an [`Assessment`].
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Trials {
    /// The number of probes for each metric.
    pub count: usize,
    /// The numbers of bits to corrupt. `None` is up to nine, from none to half of the bits.
    pub corruptions: Option<Vec<usize>>,
}

impl Default for Trials {
    fn default() -> Self {
        Self { count: 100, corruptions: None }
    }
}

/// The recall metrics of a memory. "Not recognized" counts as a failure.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// The numbers of corrupted bits.
    pub corruptions: Vec<usize>,
    /// The fraction of patterns that is restored with that many bits flipped.
    pub flipped: Vec<f64>,
    /// The fraction of patterns that is restored with that many bits unknown.
    pub erased: Vec<f64>,
    /// Pattern counts. Each is evaluated on a memory of the first patterns.
    pub loads: Vec<usize>,
    /// The fraction restored at each load, from one flipped bit or, for a completion memory, one unknown bit.
    pub by_load: Vec<f64>,
    /// The largest load up to which that fraction is at least 0.9.
    pub capacity: usize,
    /// The fraction of random strings that converges to a nearest pattern.
    pub nearest: f64,
    /// The fraction that converges to a state that is not stored.
    pub spurious: f64,
    /// The fraction that produces no output.
    pub unanswered: f64,
}

/// Up to [`MAX_CURVE_POINTS`] evenly spaced numbers from 1 to `last`.
fn space_evenly(last: usize) -> Vec<usize> {
    let mut points =
        Vec::from_iter((0..MAX_CURVE_POINTS).map(|k| 1 + (last.max(1) - 1) * k / (MAX_CURVE_POINTS - 1)));
    points.dedup();
    points
}

impl Retrieval<'_> {
    /// Measures recall under corruption, capacity, and the outcomes of random strings. The probes depend only on the
    /// seed and the patterns.
    pub fn assess(&self, trials: &Trials) -> Result<Assessment> {
        let (pattern_set, count) = (&*self.pattern_set, trials.count);
        check_range("the number of trials", count, 1..=1_000_000)?;
        require(Bytes(count as f64 * pattern_set.units as f64), |_| {
            (format!("{count} trials"), "use fewer trials".into())
        })?;
        let corruptions = trials
            .corruptions
            .clone()
            .unwrap_or_else(|| [vec![0], space_evenly(pattern_set.units / 2)].concat());
        corruptions
            .iter()
            .try_for_each(|&bits| check_range("a number of corrupted bits", bits, 0..=pattern_set.units))?;
        let curve = |erases| {
            corruptions
                .iter()
                .map(|&bits| self.measure_recall_rate(count, bits, erases))
                .collect::<Result<_>>()
        };
        let (flipped, erased) = (curve(false)?, curve(true)?);

        let (loads, completes) =
            (space_evenly(pattern_set.len()), matches!(self.params.kind, Kind::CompletionMemory(_)));
        let at_load = |&load: &usize| {
            Memory::from_patterns(self.params.clone(), pattern_set.first(load)?)?
                .retrieve(self.seed, &ExecutionContext::with_threads(self.max_threads))
                .measure_recall_rate(count, 1, completes)
        };
        let by_load: Vec<_> = loads.iter().map(at_load).collect::<Result<_>>()?;
        let capacity = loads
            .iter()
            .zip(&by_load)
            .take_while(|load| *load.1 >= CAPACITY_THRESHOLD)
            .last()
            .map_or(0, |load| *load.0);

        let rng = &mut random::stream(self.seed, "strangers", 0, 0);
        let mut sample_string =
            || pattern_set.unit_mask.iter().map(|unit_mask| unit_mask & rng.random::<u64>()).collect();
        let probes = Vec::from_iter(
            (0..count)
                .map(|_| attach_key(Probe { bits: sample_string(), known: pattern_set.unit_mask.clone() })),
        );
        let outcomes = self.map_probes(&probes, 0..count, |probe, distribution, _, rng| {
            let (output, distances) = (
                self.sample_output(probe, distribution, rng),
                pattern_set.distances(&probe.bits, &probe.known),
            );
            let is_nearest = output.index.is_some_and(|index| distances[index] == nearest(&distances).1);
            [is_nearest, output.state.is_some() && output.index.is_none(), output.state.is_none()]
        })?;
        let [nearest, spurious, unanswered] =
            [0, 1, 2].map(|k| compute_true_fraction(outcomes.iter().map(|outcome| outcome[k])));
        Ok(Assessment {
            corruptions,
            flipped,
            erased,
            loads,
            by_load,
            capacity,
            nearest,
            spurious,
            unanswered,
        })
    }

    /// The fraction of `count` random patterns that is restored with `bits` bits flipped or erased.
    fn measure_recall_rate(&self, count: usize, bits: usize, erases: bool) -> Result<f64> {
        let (pattern_set, rng) =
            (&*self.pattern_set, &mut random::stream(self.seed, "corruption", bits as u64, 0));
        let trial = |_| {
            let source = rng.random_range(0..pattern_set.len());
            let mut probe = pattern_set.exact_probe(source);
            for unit in index::sample(rng, pattern_set.units, bits) {
                flip(if erases { &mut probe.known } else { &mut probe.bits }, unit);
            }
            probe.bits.iter_mut().zip(&probe.known).for_each(|(bits, known)| *bits &= known);
            (attach_key(probe), source)
        };
        let (probes, sources): (Vec<_>, Vec<_>) = (0..count).map(trial).unzip();
        let hits = self.map_probes(&probes, sources.into_iter(), |probe, distribution, source, rng| {
            self.sample_output(probe, distribution, rng)
                .index
                .is_some_and(|index| pattern_set.pattern(index) == pattern_set.pattern(source))
        })?;
        Ok(compute_true_fraction(hits.into_iter()))
    }
}

fn compute_true_fraction(flags: impl ExactSizeIterator<Item = bool>) -> f64 {
    let count = flags.len() as f64;
    flags.filter(|&flag| flag).count() as f64 / count
}
