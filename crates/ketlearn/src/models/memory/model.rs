//! A memory that holds patterns.

use std::any::Any;
use std::collections::HashMap;
use std::num::NonZero;
use std::ops::Deref;
use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

use super::distribution::{RecallOutput, Rule, ShotDistribution};
use super::patterns::{PatternSet, Probe};
use super::{Alphabet, MemoryParams, Symbol};
use crate::data::preprocessing::Preprocessor;
use crate::data::row_seeds::hash_row;
use crate::memory_limit::{Bytes, require};
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::random::{self, Stream};
use crate::{Circuit, Cost, Error, ModelResources, Result, interrupt, threads};

/// The maximum number of probes per task.
const TASK_PROBES: usize = 32;

/// Stored patterns and their recall rule. Some methods apply to one memory type, and fail for the others.
#[derive(Debug, Clone)]
pub struct Memory {
    pub(super) params: MemoryParams,
    pub(super) pattern_set: Arc<PatternSet>,
    rule: Arc<dyn Rule>,
    preprocessor: Arc<Preprocessor>,
}

/// The output of a memory for each probe.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Recall {
    /// The [pattern](Memory::patterns) that was recalled, or `None` if the probe was not recognized.
    pub indices: Vec<Option<usize>>,
    /// The final state, which may be spurious. The row is NaN if there is no output.
    pub states: Array2<f32>,
    /// The probability that an accepted shot gives that state, or its relative frequency if shots are simulated.
    /// It is 0 without an output, and NaN after a single simulated shot.
    pub probability: Vec<f64>,
    /// The number of shots, including rejected ones.
    pub attempts: Vec<u64>,
}

/// The distribution of one shot, for each probe.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RecallDistribution {
    /// The log probability that the shot is accepted.
    pub log_acceptance: Vec<f64>,
    /// The probability of each stored pattern, conditioned on acceptance. The remainder is that of spurious states.
    pub probabilities: Array2<f64>,
}

/// A memory, with the seed and the threads of one retrieval.
#[derive(Debug, Clone, Copy)]
pub struct Retrieval<'a> {
    memory: &'a Memory,
    pub(super) seed: u64,
    pub(super) max_threads: Option<NonZero<usize>>,
}

impl Deref for Retrieval<'_> {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        self.memory
    }
}

/// The fitted attributes of a memory.
#[derive(Debug, Clone, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct MemoryAttributes {
    /// The number of control qubits of a [`HammingMemory`](super::HammingMemory).
    pub b: Option<u64>,
    /// The maximum number of attempts for each probe, or `None` if there is no limit.
    pub max_attempts: Option<u64>,
}

impl<T: Symbol> Fit<ArrayView2<'_, T>> for Memory {
    /// Stores the rows of `patterns`, whose entries are all 0 and 1, or all -1 and 1.
    fn fit_checked(
        params: &MemoryParams,
        patterns: &ArrayView2<'_, T>,
        _: &mut FitContext<'_>,
    ) -> Result<Self> {
        Self::from_patterns(params.clone(), PatternSet::new(patterns.view())?)
    }
}

impl Memory {
    /// Starts a retrieval whose measurements use `seed`.
    pub fn retrieve(&self, seed: u64, context: &ExecutionContext) -> Retrieval<'_> {
        Retrieval { memory: self, seed, max_threads: context.threads }
    }

    pub(super) fn from_patterns(params: MemoryParams, pattern_set: PatternSet) -> Result<Self> {
        let pattern_set = Arc::new(pattern_set);
        let rule = params.kind.prepare(&pattern_set)?;
        let preprocessor = Arc::new(Preprocessor::identity(None, &vec![0.0; pattern_set.units])?);
        Ok(Self { params, pattern_set, rule, preprocessor })
    }

    /// The alphabet of the patterns, the probes and the outputs.
    pub fn alphabet(&self) -> Alphabet {
        self.pattern_set.alphabet
    }

    /// The stored patterns.
    pub fn patterns(&self) -> Array2<i8> {
        let (mut patterns, unpack) = (
            Array2::zeros((self.pattern_set.len(), self.pattern_set.units)),
            self.pattern_set.make_unpacker(),
        );
        for (bits, row) in self.pattern_set.patterns().zip(patterns.outer_iter_mut()) {
            unpack(bits, row.into_slice().expect("rows are contiguous"));
        }
        patterns
    }

    /// The Hebbian weights: the sum of the patterns' outer products, as spins, divided by the number of units. The
    /// diagonal is 0.
    pub fn weights(&self) -> Result<Array2<f64>> {
        self.pattern_set.weights()
    }

    /// The circuit of one attempt, if the memory is a circuit. Its first qubits are the units.
    pub fn recall_circuit(&self, probe: ArrayView1<'_, f64>) -> Result<Circuit> {
        self.rule.circuit(&self.pattern_set.probe(0, probe)?)
    }

    /// Downcasts the recall rule, for the methods of one memory type. `expected` names that type in errors.
    pub(super) fn rule<R: Rule>(&self, expected: &str) -> Result<&R> {
        let any: &dyn Any = &*self.rule;
        any.downcast_ref().ok_or_else(|| Error::invalid("the memory", expected, self.params.kind.name()))
    }
}

impl Retrieval<'_> {
    /// Recalls a pattern for each row of `probes`.
    ///
    /// A probe's output depends on the seed and on its content. Duplicates in one call are sampled independently.
    pub fn recall<T: Symbol>(&self, probes: ArrayView2<'_, T>) -> Result<Recall> {
        let probes = self.read_probes(probes, 4 * self.pattern_set.units)?;
        let (mut states, unpack) =
            (Array2::zeros((probes.len(), self.pattern_set.units)), self.pattern_set.make_unpacker());
        let outputs =
            self.map_probes(&probes, states.outer_iter_mut(), |probe, distribution, mut row, rng| {
                let output = self.sample_output(probe, distribution, rng);
                match &output.state {
                    Some(bits) => unpack(bits, row.into_slice().expect("rows are contiguous")),
                    None => row.fill(f32::NAN),
                }
                (output.index, output.probability, output.attempts)
            })?;
        let (indices, probability, attempts) = outputs.into_iter().collect();
        Ok(Recall { indices, states, probability, attempts })
    }

    /// The distribution of one shot. It is exact, or the relative frequencies if each shot is simulated.
    pub fn compute_recall_distribution<T: Symbol>(
        &self,
        probes: ArrayView2<'_, T>,
    ) -> Result<RecallDistribution> {
        let probes = self.read_probes(probes, 8 * self.pattern_set.len())?;
        let mut probabilities = Array2::zeros((probes.len(), self.pattern_set.len()));
        let log_acceptance =
            self.map_probes(&probes, probabilities.outer_iter_mut(), |_, distribution, mut row, _| {
                row.assign(&ArrayView1::from(
                    &distribution
                        .compute_pattern_probabilities(&self.pattern_set, self.rule.voting_rule().tolerance),
                ));
                distribution.log_acceptance
            })?;
        Ok(RecallDistribution { log_acceptance, probabilities })
    }

    pub(super) fn threads(&self) -> usize {
        threads::resolve_thread_count(self.max_threads)
    }

    /// The random stream of a probe that has occurred `repeat_count` times before.
    pub(super) fn stream(&self, key: u64, repeat_count: u64) -> Stream {
        random::stream(self.seed, "recall", repeat_count, key)
    }

    pub(super) fn sample_output(
        &self,
        probe: &Probe,
        distribution: ShotDistribution,
        rng: &mut Stream,
    ) -> RecallOutput {
        distribution.sample_output(&self.pattern_set, probe, self.rule.voting_rule(), rng)
    }

    /// Parses each probe and computes its key. `byte_count` is the size of one probe's result.
    fn read_probes<T: Symbol>(
        &self,
        rows: ArrayView2<'_, T>,
        byte_count: usize,
    ) -> Result<Vec<(Probe, u64)>> {
        require(Bytes(rows.nrows() as f64 * (byte_count + self.pattern_set.units / 4 + 256) as f64), |_| {
            (format!("recalling {} probes", rows.nrows()), "pass fewer probes per call".into())
        })?;
        let chunks = rows.axis_chunks_iter(Axis(0), TASK_PROBES).enumerate();
        let chunks = threads::map(self.threads(), chunks, |(chunk_index, rows)| {
            let read = |(number, row)| self.pattern_set.probe(number, row).map(attach_key);
            (chunk_index * TASK_PROBES..).zip(rows.outer_iter()).map(read).collect::<Result<Vec<_>>>()
        })?;
        Ok(chunks.into_iter().flatten().collect())
    }

    /// Calls `finish` with each probe, its distribution, its item of `items`, and its random stream.
    pub(super) fn map_probes<P: Send, R: Send>(
        &self,
        probes: &[(Probe, u64)],
        items: impl Iterator<Item = P>,
        finish: impl Fn(&Probe, ShotDistribution, P, &mut Stream) -> R + Sync,
    ) -> Result<Vec<R>> {
        let mut occurrences = HashMap::with_capacity(probes.len());
        let mut jobs = probes.iter().zip(items).map(|((probe, key), item)| {
            (probe, *key, *occurrences.entry(*key).and_modify(|repeats| *repeats += 1).or_insert(0), item)
        });
        let size = (probes.len() / (16 * self.threads())).clamp(1, TASK_PROBES);
        let tasks = (0..probes.len().div_ceil(size)).map(|_| Vec::from_iter(jobs.by_ref().take(size)));
        let results = threads::map(self.threads(), Vec::from_iter(tasks), |task| {
            let run = |(probe, key, repeats, item)| {
                interrupt::check()?;
                let rng = &mut self.stream(key, repeats);
                Ok(finish(probe, self.rule.compute_distribution(probe, rng)?, item, rng))
            };
            task.into_iter().map(run).collect::<Result<Vec<_>>>()
        })?;
        Ok(results.into_iter().flatten().collect())
    }
}

/// Pairs the probe with a hash of its content.
pub(super) fn attach_key(probe: Probe) -> (Probe, u64) {
    let half_words =
        probe.bits.iter().chain(&probe.known).flat_map(|&word| [word as u32, (word >> 32) as u32]);
    let key = hash_row(half_words.map(f64::from));
    (probe, key)
}

impl PartialEq for Memory {
    fn eq(&self, other: &Self) -> bool {
        self.params == other.params && self.pattern_set == other.pattern_set
    }
}

impl Persist for Memory {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("settings", &self.params)?;
        file.write_field("alphabet", &self.pattern_set.alphabet)?;
        file.write_field("units", &self.pattern_set.units)?;
        file.write_bytes(
            "patterns".into(),
            self.pattern_set.patterns().flatten().flat_map(|word| word.to_le_bytes()).collect(),
        );
        Ok(())
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let words = file.read_bytes("patterns")?.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
        let pattern_set =
            PatternSet::packed(file.read_field("alphabet")?, file.read_field("units")?, words.collect());
        let params = file.read_field("settings")?;
        pattern_set
            .and_then(|pattern_set| Self::from_patterns(params, pattern_set))
            .map_err(Error::in_model_file)
    }
}

impl Fitted for Memory {
    type Params = MemoryParams;
    type Attributes = MemoryAttributes;

    fn params(&self) -> &MemoryParams {
        &self.params
    }

    fn attributes(&self) -> MemoryAttributes {
        MemoryAttributes { b: self.rounds().ok(), max_attempts: self.rule.voting_rule().max_attempts }
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    /// A fit runs no circuit. Measurement destroys the stored state, so each attempt includes its preparation.
    fn resources(&self) -> Result<ModelResources> {
        Ok(ModelResources { fit: Cost::default(), prediction: self.rule.cost()? })
    }
}
