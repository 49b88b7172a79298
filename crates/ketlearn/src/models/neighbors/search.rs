//! The nearest-neighbor search, by estimated distances and Grover searches.

use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis};

use super::NeighborsParams;
use super::candidate_filter::{CandidateFilter, Entry, QUERIES_PER_BLOCK};
use super::candidates::{CandidateSet, iter_rows};
use crate::data::preprocessing::{PreprocessingOptions, Preprocessor, Scale, check_states};
use crate::data::row_seeds::hash_rows;
use crate::persistence::{Reader, Writer};
use crate::prelude::*;
use crate::primitives::gate_counts::GateCounts;
use crate::primitives::{
    AmplitudeEstimation, KMinimaSearch, MAX_CIRCUIT_WORK, count_index_qubits, mean_distance,
};
use crate::random::{self, Stream};
use crate::{
    Circuit, Control, Cost, Encoding, Error, Instruction, Method, ModelResources, Operation, Result,
    interrupt, threads,
};

/// The probability that the error of any of one row's distances exceeds epsilon.
const FAILURE_PROBABILITY: f64 = 1e-9;

/// The default epsilon, as a fraction of the first decile of the nearest-neighbor distances.
const EPSILON_FRACTION: f64 = 0.01;

/// Building and compiling a gate takes about as long as applying it to this many qubits.
const OVERHEAD_QUBITS: usize = 10;

/// The neighbors of each query row, sorted by distance.
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbors {
    /// The estimated distances between preprocessed rows, with shape (rows, neighbors).
    pub distances: Array2<f64>,
    /// The indices of the training rows or, for class means, of the classes among the non-empty ones.
    pub indices: Array2<usize>,
}

/// The fitted attributes of the nearest-neighbor classifier.
#[derive(Debug, Clone, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct NeighborsAttributes {
    /// The bound on a distance's error that was passed or selected.
    pub epsilon: f64,
    /// The amplitude estimation for a row within the radius of the training rows, or `None` if `epsilon` is 0.
    pub estimation: Option<AmplitudeEstimation>,
}

/// A fitted nearest-neighbor search.
#[derive(Debug, Clone, PartialEq)]
pub struct NeighborSearch {
    params: NeighborsParams,
    preprocessor: Preprocessor,
    pub(super) candidate_set: Arc<CandidateSet>,
    filter: Arc<CandidateFilter>,
    epsilon: f64,
}

/// The parameters with which one row's distances are estimated.
#[derive(Clone, Copy)]
struct DistanceEstimator {
    /// An upper bound on the norm of the vectors in its circuits.
    radius: f64,
    /// `None` reads the exact probability.
    estimation: Option<AmplitudeEstimation>,
    /// The maximum error of a distance.
    error: f64,
}

impl NeighborSearch {
    pub(super) fn fit(params: &NeighborsParams, dataset: &Dataset, thread_count: usize) -> Result<Self> {
        dataset.check_unweighted("QuantumKNeighborsClassifier")?;
        let (table, labels) = (&*dataset.table, dataset.target.labels()?);
        check_states(table, None)?;
        // Unscaled distances are those of the raw rows, so a constant column can contribute.
        let (keep_constant, target) = (params.scale == Scale::None, labels.clone().into());
        let options = PreprocessingOptions {
            scale: params.scale,
            max_features: params.get_max_features(),
            target: Some(&target),
            keep_constant,
            seed: params.seed,
            ..Default::default()
        };
        let (preprocessor, features) = Preprocessor::fit_with(table, &options)?;
        labels.check_learnable()?;
        params.check_shape(features.dim())?;
        let candidate_set =
            CandidateSet::new(features, labels.codes().into(), labels.classes().len(), params.nearest);
        let epsilon = match params.epsilon {
            Some(epsilon) => epsilon,
            None => EPSILON_FRACTION * candidate_set.estimate_short_distance(thread_count)?,
        };
        let search = Self::new(params.clone(), preprocessor, candidate_set, epsilon);
        search.check_circuits([search.make_estimator(search.candidate_set.radius)])?;
        Ok(search)
    }

    fn new(
        params: NeighborsParams,
        preprocessor: Preprocessor,
        candidate_set: CandidateSet,
        epsilon: f64,
    ) -> Self {
        Self {
            params,
            preprocessor,
            filter: CandidateFilter::new(&candidate_set).into(),
            candidate_set: candidate_set.into(),
            epsilon,
        }
    }

    /// The amplitude estimation for a row that lies among the training rows, or `None` if epsilon is 0.
    fn estimation(&self) -> Option<AmplitudeEstimation> {
        self.make_estimator(self.candidate_set.radius).estimation
    }

    /// Finds the neighbors of each row. Ties go to the candidate with the lower index.
    pub fn find_neighbors(&self, table: &Table, context: &ExecutionContext) -> Result<Neighbors> {
        let (candidate_set, k) = (&*self.candidate_set, self.params.neighbor_count());
        let queries = candidate_set.scale_queries(self.preprocessor.transform(table)?)?;
        let default_estimator = self.make_estimator(candidate_set.radius);
        let estimator = |query| {
            Some(candidate_set.offset(query))
                .filter(|&offset| offset > candidate_set.radius)
                .map_or(default_estimator, |offset| self.make_estimator(offset))
        };
        self.check_circuits(iter_rows(queries.view()).map(estimator))?;
        crate::memory_limit::require(
            crate::memory_limit::Bytes(16.0 * queries.nrows() as f64 * k as f64),
            |available| {
                let hint = format!("{:.0} rows would fit", available.0 / 16.0 / k as f64);
                (format!("listing {k} neighbours of {} rows", queries.nrows()), hint)
            },
        )?;

        let shape = (queries.nrows(), k);
        let (mut distances, mut indices) = (Array2::zeros(shape), Array2::zeros(shape));
        let rows = if self.params.method == Method::Circuit { 1 } else { QUERIES_PER_BLOCK };
        let outputs =
            distances.axis_chunks_iter_mut(Axis(0), rows).zip(indices.axis_chunks_iter_mut(Axis(0), rows));
        let tasks = queries.axis_chunks_iter(Axis(0), rows).zip(outputs);
        threads::map(context.thread_count(), tasks, |(queries, (mut distances, mut indices))| {
            let estimators = Vec::from_iter(iter_rows(queries).map(estimator));
            for (row, neighbors) in self.search(queries, &estimators)?.into_iter().enumerate() {
                for (rank, (index, distance)) in neighbors.into_iter().enumerate() {
                    (indices[[row, rank]], distances[[row, rank]]) = (index, distance * candidate_set.unit);
                }
            }
            Ok::<_, Error>(())
        })?;
        Ok(Neighbors { distances, indices })
    }

    fn search(
        &self,
        queries: ArrayView2<'_, f64>,
        estimators: &[DistanceEstimator],
    ) -> Result<Vec<Vec<Entry>>> {
        let streams =
            hash_rows(queries).into_iter().map(|key| random::stream(self.params.seed, "neighbors", 0, key));
        let rows = iter_rows(queries).zip(estimators).zip(streams);
        if self.params.method == Method::Circuit {
            return rows.map(|((query, &estimator), mut rng)| self.run(query, estimator, &mut rng)).collect();
        }
        // A candidate beyond the margin can displace one of the nearest only if an estimate exceeds its error bound.
        let margins = Vec::from_iter(estimators.iter().map(|estimator| 2.0 * estimator.error));
        let lists = self.filter.find_shortlists(
            &self.candidate_set,
            queries,
            self.params.neighbor_count(),
            &margins,
        )?;
        let emulate = |(((query, &estimator), mut rng), list)| {
            interrupt::check()?;
            Ok(self.emulate(query, estimator, list, &mut rng))
        };
        rows.zip(lists).map(emulate).collect()
    }

    /// The outcome distribution depends only on ranks, so the ranks are sampled first, and then the estimates they need.
    fn emulate(
        &self,
        query: &[f64],
        estimator: DistanceEstimator,
        mut list: Vec<Entry>,
        rng: &mut Stream,
    ) -> Vec<Entry> {
        let k_minima = self.make_k_minima();
        let Some(estimation) = estimator.estimation else { return select_ranks(list, 0..k_minima.k) };
        let ranks = k_minima.sample(rng);
        if ranks[k_minima.k - 1] >= k_minima.k {
            list = (0..k_minima.n)
                .map(|candidate| (candidate, self.candidate_set.distance(query, candidate)))
                .collect();
        }
        let diameter = 2.0 * estimator.radius;
        for (_, distance) in &mut list {
            *distance = diameter * estimation.sample((*distance / diameter).powi(2), rng).sqrt();
        }
        select_ranks(list, ranks)
    }

    fn run(&self, query: &[f64], estimator: DistanceEstimator, rng: &mut Stream) -> Result<Vec<Entry>> {
        let measure = |candidate| {
            let circuit = self.build_marked_circuit(query, candidate, estimator.radius)?;
            let probability = match estimator.estimation {
                Some(estimation) => estimation.run(&circuit, 0, rng)?,
                None => AmplitudeEstimation::flag_probability(&circuit, 0)?,
            };
            Ok(2.0 * estimator.radius * probability.sqrt())
        };
        let k_minima = self.make_k_minima();
        let distances: Vec<_> = (0..k_minima.n).map(measure).collect::<Result<_>>()?;
        if estimator.estimation.is_none() {
            return Ok(select_ranks(distances.into_iter().enumerate().collect(), 0..k_minima.k));
        }
        Ok(k_minima.run(&distances, rng)?.into_iter().map(|index| (index, distances[index])).collect())
    }

    fn make_k_minima(&self) -> KMinimaSearch {
        KMinimaSearch::new(self.candidate_set.len(), self.params.neighbor_count())
    }

    /// The circuit's amplitude is the distance divided by twice the radius, and its error is at most that of the angle.
    fn make_estimator(&self, radius: f64) -> DistanceEstimator {
        if self.epsilon == 0.0 {
            return DistanceEstimator { radius, estimation: None, error: 0.0 };
        }
        let error =
            (self.epsilon / self.candidate_set.unit).max(2.0 * AmplitudeEstimation::MIN_ERROR * radius);
        let angle = (error / (2.0 * radius)).min(FRAC_PI_2);
        let estimation =
            AmplitudeEstimation::within(angle.sin(), FAILURE_PROBABILITY / self.candidate_set.len() as f64);
        DistanceEstimator { radius, estimation: Some(estimation), error }
    }

    /// With [`Method::Circuit`], fails if the total work of these rows' circuits exceeds the limit.
    fn check_circuits(&self, estimators: impl IntoIterator<Item = DistanceEstimator>) -> Result<()> {
        if self.params.method == Method::Emulate {
            return Ok(());
        }
        let size = mean_distance::resources(self.candidate_set.max_member_count(), self.preprocessor.width());
        let work = |estimator: DistanceEstimator| {
            let single_run =
                estimator.estimation.map(|estimation| AmplitudeEstimation { repeats: 1, ..estimation });
            let (clock_qubit_count, uses) = single_run
                .map_or((0, 1), |single_run| (single_run.clock_qubits as usize, single_run.preparations()));
            let amplitudes = ((size.qubits + 1 + clock_qubit_count).max(OVERHEAD_QUBITS) as f64).exp2();
            self.candidate_set.len() as f64 * uses as f64 * size.one_qubit_gates as f64 * amplitudes
        };
        let work: f64 = estimators.into_iter().map(work).sum();
        if work > MAX_CIRCUIT_WORK as f64 {
            return Err(Error::invalid(
                "the gates times the amplitudes, over all circuits of a prediction,",
                format!("at most {:.1e}", MAX_CIRCUIT_WORK as f64),
                format!(
                    "{work:.1e}; method=\"emulate\" would work, and so may fewer rows, a larger epsilon or 0"
                ),
            ));
        }
        if self.epsilon > 0.0 { self.make_k_minima().check_run() } else { Ok(()) }
    }

    /// Builds the circuit that amplitude estimation is applied to, for a table of one row and one candidate, and its
    /// radius `R`. Qubit 0 is 1 with probability `D² / (4 R²)`.
    pub fn distance_circuit(&self, table: &Table, candidate: usize) -> Result<(Circuit, f64)> {
        if table.rows() != 1 {
            return Err(Error::invalid("the number of rows for a distance circuit", 1, table.rows()));
        }
        if candidate >= self.candidate_set.len() {
            return Err(Error::invalid(
                "the index",
                format!("below {}", self.candidate_set.len()),
                candidate,
            ));
        }
        let query = Vec::from_iter(self.candidate_set.scale_queries(self.preprocessor.transform(table)?)?);
        let radius = self.candidate_set.offset(&query).max(self.candidate_set.radius);
        Ok((self.build_marked_circuit(&query, candidate, radius)?, radius * self.candidate_set.unit))
    }

    /// Builds readout B, with an additional first qubit that is flipped where the index and the flag are 0.
    fn build_marked_circuit(&self, query: &[f64], candidate: usize, radius: f64) -> Result<Circuit> {
        let members = self.candidate_set.center_members(candidate);
        let inner = mean_distance::circuit(
            &Vec::from_iter(self.candidate_set.center_point(query)),
            members.view(),
            radius,
        )?;
        let mut circuit = Circuit::new(inner.n_qubits() + 1)?;
        circuit.compose(&inner, &Vec::from_iter(1..=inner.n_qubits()), &[], &[])?;
        circuit.append(mark_branch(members.nrows())?)?;
        Ok(circuit)
    }
}

impl CircuitModel for NeighborSearch {
    /// The circuit loads one row onto the flag and the data qubits.
    fn build_circuit(&self) -> Result<Circuit> {
        let data = count_index_qubits(self.preprocessor.width());
        let mut circuit = Circuit::new(data + 1)?;
        let amplitudes = circuit.inputs((1 << data) + 1)?;
        circuit.append(Instruction::Encode(Encoding::Amplitudes, amplitudes, (0..=data).collect()))?;
        Ok(circuit)
    }

    /// The amplitudes of a row are its centered features divided by the radius, zero padding, and a normalizing entry.
    fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        let queries = self.candidate_set.scale_queries(self.preprocessor.transform(table)?)?;
        let mut encoded = Array2::zeros((queries.nrows(), (1 << count_index_qubits(queries.ncols())) + 1));
        for (query, mut out) in iter_rows(queries.view()).zip(encoded.outer_iter_mut()) {
            let radius = self.candidate_set.offset(query).max(self.candidate_set.radius);
            out.assign(&ndarray::aview1(&mean_distance::append_flag_amplitude(
                &Vec::from_iter(self.candidate_set.center_point(query)),
                radius,
            )));
        }
        Ok(encoded)
    }
}

impl Fitted for NeighborSearch {
    type Params = NeighborsParams;
    type Attributes = NeighborsAttributes;

    fn params(&self) -> &NeighborsParams {
        &self.params
    }

    fn attributes(&self) -> NeighborsAttributes {
        NeighborsAttributes { epsilon: self.epsilon, estimation: self.estimation() }
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    /// The fit only stores rows. A prediction estimates the distance to each candidate, and then searches among
    /// those estimates unless epsilon is 0.
    fn resources(&self) -> Result<ModelResources> {
        let member_count = self.candidate_set.max_member_count();
        let inner = mean_distance::resources(member_count, self.preprocessor.width());
        let mut marker = Circuit::new(inner.qubits + 1)?;
        marker.append(mark_branch(member_count)?)?;
        let marked = (GateCounts::from(inner) + marker.resources()?.into()).to_resources(marker.n_qubits());
        let (distance, search) = match self.estimation() {
            Some(estimation) => (
                estimation.count_totals(1).with_circuit(estimation.bound_resources(marked)?),
                self.make_k_minima().bound_cost(),
            ),
            None => (Cost::of_run(None, 1).with_circuit(marked), Cost::default()),
        };
        Ok(ModelResources {
            fit: Cost::default(),
            prediction: distance.repeat(self.candidate_set.len() as u64) + search,
        })
    }
}

impl NeighborSearch {
    pub(super) fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("settings", &self.params)?;
        file.write_field("epsilon", &self.epsilon)?;
        file.write_field("rows", &self.candidate_set.codes.len())?;
        file.write_tensor(
            "features",
            self.candidate_set.rows.shape(),
            &(&self.candidate_set.rows * self.candidate_set.unit),
        );
        let codes = Vec::from_iter(self.candidate_set.codes.iter().map(|&code| code as f64));
        file.write_tensor("labels", &[codes.len()], &codes);
        self.preprocessor.write(file)
    }

    /// Reads a model that has `class_count` classes.
    pub(super) fn read(file: &Reader<'_>, class_count: usize) -> Result<Self> {
        let (params, epsilon): (NeighborsParams, f64) =
            (file.read_field("settings")?, file.read_field("epsilon")?);
        let preprocessor = Preprocessor::read(file)?;
        let shape = (file.read_field("rows")?, preprocessor.width());
        let checked = NeighborsParams { epsilon: Some(epsilon), ..params.clone() };
        checked.check().and_then(|()| checked.check_shape(shape)).map_err(Error::model_file)?;
        let features = file.read_matrix("features", shape.into())?;
        let labels = file.read_tensor("labels", &[shape.0])?;
        if labels.iter().any(|label| label.fract() != 0.0 || !(0.0..class_count as f64).contains(label)) {
            return Err(Error::model_file(format!("its labels must be integers below {class_count}")));
        }
        let codes = labels.into_iter().map(|label| label as usize).collect();
        let candidate_set = CandidateSet::new(features, codes, class_count, params.nearest);
        Ok(Self::new(params, preprocessor, candidate_set, epsilon))
    }
}

/// The gate that flips qubit 0 where the index of `member_count` members and the flag, which follow it, are 0.
fn mark_branch(member_count: usize) -> Result<Operation> {
    let zeros =
        (1..=mean_distance::index_qubits(member_count) + 1).map(|qubit| Control { qubit, value: false });
    Ok(Operation::named("x", [], [0])?.controlled(zeros))
}

/// Selects the entries with the given `ranks` by distance. The input is sorted by index, which breaks ties.
fn select_ranks(mut entries: Vec<Entry>, ranks: impl IntoIterator<Item = usize>) -> Vec<Entry> {
    entries.sort_by(|a, b| a.1.total_cmp(&b.1));
    ranks.into_iter().map(|rank| entries[rank]).collect()
}
