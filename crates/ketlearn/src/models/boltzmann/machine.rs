//! A fitted Boltzmann machine.

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayView2, s};
use serde::{Deserialize, Serialize};

use super::training::Training;
use super::{BoltzmannParams, Kind};
use crate::algorithms::annealing::chebyshev::HalfPropagator;
use crate::algorithms::annealing::exact::{Thermal, marginalize};
use crate::algorithms::annealing::ising::{compute_state_index, enumerate_spins};
use crate::algorithms::annealing::sampler::CHAINS;
use crate::algorithms::annealing::{Ising, Sampler};
use crate::data::preprocessing::{Preprocessor, check_matrix};
use crate::estimator::softmax::softmax;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::threads;
use crate::{Cost, Error, ModelResources, Result};

/// Up to this many visible and hidden units, approximate probabilities are normalized by their sum over all rows.
const MAX_ENUMERATED_UNITS: usize = 14;
const MAX_ENUMERATED_HIDDEN_UNITS: usize = 64;

/// A thermal state whose first spins are visible.
#[derive(Debug, Clone)]
pub struct BoltzmannMachine {
    params: BoltzmannParams,
    preprocessor: Preprocessor,
    summary: Summary,
    ising: Ising,
    /// Shared between clones, so that it is computed once.
    distribution: Arc<OnceLock<Distribution>>,
}

/// The normalization that scoring computes once per machine, and caches.
#[derive(Debug, Clone)]
struct Distribution {
    log_partition: f64,
    scoring: Scoring,
}

/// How a row's log probability is computed.
#[derive(Debug, Clone)]
enum Scoring {
    /// By the Golden-Thompson bound, which is exact without a field.
    Classical,
    /// From a table of all states of the visible units.
    Table(Array1<f64>),
    /// By the mean-field bound, minus the logarithm of its sum over all rows.
    MeanField { log_normalizer: f64 },
}

impl PartialEq for BoltzmannMachine {
    fn eq(&self, other: &Self) -> bool {
        (&self.params, &self.preprocessor, &self.summary, &self.ising)
            == (&other.params, &other.preprocessor, &other.summary, &other.ising)
    }
}

/// The resolved hyperparameters and the loss history of a fit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
#[schemars(rename = "BoltzmannSummary")]
pub struct Summary {
    /// The type of machine.
    #[serde(rename = "machine")]
    pub kind: Kind,
    /// The sampler.
    pub sampler: Sampler,
    /// Whether the rows were spins, -1 and 1. Otherwise they are bits, and a 0 is the spin 1.
    pub signed: bool,
    /// The loss of each step or, with sampling, the norm of its gradient.
    pub loss_history: Vec<f64>,
}

impl Fit<Samples<'_>> for BoltzmannMachine {
    /// Trains on rows of bits or of spins.
    fn fit_checked(
        params: &BoltzmannParams,
        samples: &Samples<'_>,
        context: &mut FitContext<'_>,
    ) -> Result<Self> {
        let Samples { x, weights, names } = *samples;
        crate::data::sample_weights::reject_weights(weights, "BoltzmannMachine")?;
        let (kind, sampler) = params.choose(x.ncols().saturating_add(params.n_hidden))?;
        if x.is_empty() {
            return Err(Error::invalid(
                "X",
                "at least one row and one column",
                format!("shape {:?}", x.dim()),
            ));
        }
        check_matrix(x, x.ncols())?;
        let signed = x.iter().all(|value| value.abs() == 1.0) && x.iter().any(|&value| value < 0.0);
        let rows = to_spins(x, params.threshold, signed);
        let (ising, loss_history) = Training::new(params, kind, rows.view()).run(
            sampler,
            context.thread_count(),
            &mut context.callback,
        )?;
        let preprocessor = Preprocessor::identity(names, &vec![0.0; x.ncols()])?;
        let machine = Self {
            params: params.clone(),
            preprocessor,
            summary: Summary { kind, sampler, signed, loss_history },
            ising,
            distribution: Arc::default(),
        };
        // With the Chebyshev series, the exact table costs about as much as training, and makes scoring a lookup.
        let ising = &machine.ising;
        if ising.field > 0.0 && Thermal::is_tractable(ising) && HalfPropagator::new(ising).is_some() {
            machine.get_distribution(&context.to_execution())?;
        }
        Ok(machine)
    }
}

impl BoltzmannMachine {
    /// Creates a machine from a Hamiltonian whose last `n_hidden` spins are hidden. Its rows are bits.
    pub fn from_ising(ising: Ising, n_hidden: usize) -> Result<Self> {
        if n_hidden >= ising.spins() {
            return Err(Error::invalid(
                "n_hidden",
                format!("below {}, the number of units", ising.spins()),
                n_hidden,
            ));
        }
        let params = BoltzmannParams {
            n_hidden,
            kind: (ising.field == 0.0).then_some(Kind::Classical),
            ..BoltzmannParams::default()
        };
        let (kind, sampler) = params.choose(ising.spins())?;
        let preprocessor = Preprocessor::identity(None, &vec![0.0; ising.spins() - n_hidden])?;
        Ok(Self {
            params,
            preprocessor,
            summary: Summary { kind, sampler, signed: false, loss_history: Vec::new() },
            ising,
            distribution: Arc::default(),
        })
    }

    /// The resolved hyperparameters and the loss history.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The Hamiltonian.
    pub fn ising(&self) -> &Ising {
        &self.ising
    }

    /// Samples rows, in the training rows' encoding (bits or spins). `None` selects the sampler of the fit.
    pub fn sample(
        &self,
        count: usize,
        sampler: Option<Sampler>,
        seed: u64,
        context: &ExecutionContext,
    ) -> Result<Array2<f64>> {
        let samples = self.ising.sample(
            count,
            sampler.unwrap_or(self.summary.sampler),
            seed,
            context.thread_count(),
        )?;
        Ok(samples
            .slice(s![.., ..self.preprocessor.width()])
            .mapv(|spin| if self.summary.signed { spin } else { (1.0 - spin) / 2.0 }))
    }

    /// `ln Tr exp(-H)`. It is an estimate where [`log_probabilities`](Self::log_probabilities) are.
    pub fn log_partition(&self, context: &ExecutionContext) -> Result<f64> {
        Ok(self.get_distribution(context)?.log_partition)
    }

    /// The log of each row's probability.
    ///
    /// It is exact up to 12 units, or 24 without a field. A larger quantum machine uses a time-dependent mean field,
    /// and a larger machine of either type estimates its partition function by annealed importance sampling.
    pub fn log_probabilities(
        &self,
        x: ArrayView2<'_, f64>,
        context: &ExecutionContext,
    ) -> Result<Array1<f64>> {
        let (rows, thread_count) = (self.to_spins(x)?, context.thread_count());
        match &self.get_distribution(context)?.scoring {
            Scoring::Classical => self.log_bounds(x, context),
            Scoring::Table(table) => {
                Ok(rows.outer_iter().map(|row| table[compute_state_index(row)]).collect())
            }
            Scoring::MeanField { log_normalizer } => {
                Ok(self.ising.compute_mean_field_bounds(rows.view(), thread_count)? - *log_normalizer)
            }
        }
    }

    fn get_distribution(&self, context: &ExecutionContext) -> Result<&Distribution> {
        if let Some(distribution) = self.distribution.get() {
            return Ok(distribution);
        }
        let distribution = self.compute_distribution(context)?;
        Ok(self.distribution.get_or_init(|| distribution))
    }

    fn compute_distribution(&self, context: &ExecutionContext) -> Result<Distribution> {
        let (ising, visible_count) = (&self.ising, self.preprocessor.width());
        let (is_classical, thread_count) = (ising.field == 0.0, context.thread_count());
        if Thermal::is_tractable(ising) {
            let (log_partition, probabilities) = ising.compute_distribution(thread_count)?;
            let make_table = || Array1::from(marginalize(&probabilities, visible_count)).ln();
            let scoring = if is_classical { Scoring::Classical } else { Scoring::Table(make_table()) };
            return Ok(Distribution { log_partition, scoring });
        }
        let mut paths = ising.draw_weighted_paths(self.params.seed, thread_count)?;
        let log_partition = softmax(Array1::from_iter(paths.iter().map(|path| path.1)).view_mut());
        let scoring = if is_classical {
            Scoring::Classical
        } else if visible_count <= MAX_ENUMERATED_UNITS && self.params.n_hidden <= MAX_ENUMERATED_HIDDEN_UNITS
        {
            let bounds =
                ising.compute_mean_field_bounds(enumerate_spins(visible_count).view(), thread_count)?;
            Scoring::Table(&bounds - softmax(bounds.clone().view_mut()))
        } else {
            let log_terms = threads::map(thread_count, &mut paths, |(path, log_weight)| {
                ising.estimate_log_bound_ratio(path, visible_count).map(|log_ratio| *log_weight + log_ratio)
            })?;
            Scoring::MeanField { log_normalizer: softmax(Array1::from(log_terms).view_mut()) }
        };
        Ok(Distribution { log_partition, scoring })
    }

    /// The lower bound of Golden and Thompson on the log of each row's probability. A classical machine attains it.
    pub fn log_bounds(&self, x: ArrayView2<'_, f64>, context: &ExecutionContext) -> Result<Array1<f64>> {
        let rows = self.to_spins(x)?;
        Ok(self.ising.compute_clamped_averages(rows.view(), Array1::zeros(rows.nrows()).view())?.0
            - self.log_partition(context)?)
    }

    fn to_spins(&self, x: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
        check_matrix(x, self.preprocessor.width())?;
        Ok(to_spins(x, self.params.threshold, self.summary.signed))
    }
}

fn to_spins(x: ArrayView2<'_, f64>, threshold: f64, signed: bool) -> Array2<f64> {
    x.mapv(|value| if (value > threshold) == signed { 1.0 } else { -1.0 })
}

impl Persist for BoltzmannMachine {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("settings", &self.params)?;
        file.write_field("fit", &self.summary)?;
        file.write_tensor("field", &[1], &[self.ising.field]);
        file.write_tensor("bias", self.ising.bias.shape(), &self.ising.bias);
        file.write_tensor("weights", self.ising.weights.shape(), &self.ising.weights);
        self.preprocessor.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let (params, preprocessor): (BoltzmannParams, _) =
            (file.read_field("settings")?, Preprocessor::read(file)?);
        let units = preprocessor.width().saturating_add(params.n_hidden);
        let (field, bias, weights) = (
            file.read_tensor("field", &[1])?,
            file.read_tensor("bias", &[units])?,
            file.read_matrix("weights", [units; 2])?,
        );
        let ising = Ising::new(field[0], bias.into(), weights).map_err(Error::model_file)?;
        Ok(Self {
            params,
            preprocessor,
            summary: file.read_field("fit")?,
            ising,
            distribution: Arc::default(),
        })
    }
}

impl Fitted for BoltzmannMachine {
    type Params = BoltzmannParams;
    type Attributes = Summary;

    fn params(&self) -> &BoltzmannParams {
        &self.params
    }

    fn attributes(&self) -> Summary {
        self.summary.clone()
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    /// An annealer would be programmed once in each step. A prediction is one sample.
    fn resources(&self) -> Result<ModelResources> {
        if self.summary.kind == Kind::Classical {
            return Ok(ModelResources::default());
        }
        let count_run = |shots| Cost::of_analog_run(self.ising.spins(), shots);
        let step = count_run((self.summary.sampler != Sampler::Exact).then_some(CHAINS as u64));
        let fit = step.repeat(self.summary.loss_history.len() as u64);
        Ok(ModelResources { fit, prediction: count_run(Some(1)) })
    }
}
