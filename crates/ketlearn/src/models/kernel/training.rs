//! The preprocessing and hyperparameter tuning that the classifier and the regressor share.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayView2, Axis, aview1};

use super::embedded::Embedded;
use super::kernel_expansion::{KernelExpansion, Record, repeat_features};
use super::wide::WideLayout;
use super::{Kernel, KernelParams};
use crate::data::preprocessing::{PreprocessingOptions, Preprocessor, Scale, check_states};
use crate::data::sample_weights::check_weights;
use crate::data::split::{self, Splitter};
use crate::estimator::progress::{Reporter, Stage};
use crate::{Dataset, ExecutionContext, RegressionTargets, Result, Target};

/// The candidate bandwidths. Ties go to the first.
const BANDWIDTHS: [f64; 5] = [1.0, 0.5, 2.0, 0.25, 4.0];

/// The maximum number of rows that tuning uses.
const TUNING_ROWS: usize = 1000;

/// The preprocessed training rows that have a positive weight.
pub(super) struct Training<'a> {
    pub params: &'a KernelParams,
    /// Their indices in the table.
    pub rows: Vec<usize>,
    pub weights: Vec<f64>,
    pub target: Target,
    splitter: Splitter,
    preprocessor: Preprocessor,
    layout: Option<WideLayout>,
    /// The kernel of the hyperparameters, in that layout.
    kernel: Kernel,
    features: Array2<f64>,
    /// The scale factor of the features at bandwidth 1.
    base_scale: f64,
    /// The numbers of rows and of row pairs that a device would have run so far.
    run_counts: [u64; 2],
    context: ExecutionContext,
}

/// The rows on which hyperparameters are tuned. A group of duplicates is one row, or one for each of its classes.
pub(super) struct TuningSample {
    /// Indices among the training rows. One that represents several independent observations is repeated.
    pub rows: Vec<usize>,
    pub weights: Vec<f64>,
    pub target: Target,
    pub splitter: Splitter,
}

/// The selected hyperparameters, and the result of their trial.
pub(super) struct Tuned<T> {
    pub bandwidth: f64,
    pub regularization: f64,
    pub trial: T,
}

impl<'a> Training<'a> {
    /// Rows with weight 0 are excluded. `class_weights` has an additional factor for each row, which changes its loss
    /// but not the distribution of the data.
    pub fn new(
        params: &'a KernelParams,
        dataset: &Dataset,
        class_weights: Option<&[f64]>,
        context: ExecutionContext,
    ) -> Result<Self> {
        let (table, target) = (&*dataset.table, &dataset.target);
        check_states(table, None)?;
        dataset.check_shape()?;
        let sample_weights = dataset.weights.clone().unwrap_or_else(|| vec![1.0; table.rows()]);
        check_weights("sample_weight", &sample_weights, table.rows())?;
        let get_weight = |row: usize| sample_weights[row] * class_weights.map_or(1.0, |factors| factors[row]);
        let rows = Vec::from_iter((0..table.rows()).filter(|&row| get_weight(row) > 0.0));
        let table = if rows.len() < table.rows() { &table.select(&rows) } else { table };
        let (target, frequencies) =
            (target.select(&rows), Vec::from_iter(rows.iter().map(|&row| sample_weights[row])));
        let options = PreprocessingOptions {
            scale: params.scale,
            max_features: params.get_max_features(),
            target: Some(&target),
            weights: Some(&frequencies),
            keep_counters: params.uses_all_columns(table.columns().len()),
            seed: params.seed,
            ..Default::default()
        };
        let (preprocessor, features) = Preprocessor::fit_with(table, &options)?;
        let (layout, features) = (params.choose_layout(features.ncols()), repeat_features(&features, params));
        let kernel = layout.map_or_else(
            || Ok(params.kernel.clone()),
            |layout| layout.apply(&params.kernel, features.ncols()),
        )?;
        let probabilities = &aview1(&frequencies) / frequencies.iter().sum::<f64>();
        let deviation = probabilities.dot(&(&features - probabilities.dot(&features)).pow2()).sum().sqrt();
        Ok(Self {
            base_scale: if params.scale == Scale::None || deviation == 0.0 { 1.0 } else { deviation.recip() },
            weights: rows.iter().map(|&row| get_weight(row)).collect(),
            splitter: Splitter::new(table, Some(&frequencies))?,
            run_counts: [0; 2],
            context,
            params,
            rows,
            target,
            preprocessor,
            layout,
            kernel,
            features,
        })
    }

    /// The mean weight of a distinct row: the unit of the regularization, so that repeating all rows changes nothing.
    pub fn compute_mean_weight(&self) -> f64 {
        self.weights.iter().sum::<f64>() / self.splitter.count_distinct_rows() as f64
    }

    /// Counts the steps that a fit reports.
    pub fn count_steps(params: &KernelParams) -> usize {
        1 + if params.bandwidth.is_some() { 1 } else { BANDWIDTHS.len() }
    }

    /// Selects the rows on which hyperparameters are tuned.
    pub fn make_tuning_sample(&self) -> Result<TuningSample> {
        let count_observations = |row| self.splitter.count_independent_observations(row) as f64;
        let sampling_rate =
            (TUNING_ROWS as f64 / (0..self.rows.len()).map(count_observations).sum::<f64>()).min(1.0);
        let (mut rows, mut weights, mut means) = (Vec::new(), Vec::new(), Vec::new());
        for group in self.splitter.list_groups() {
            // For each class: its first row, its total weight and the mean of a numeric target.
            let mut merged = BTreeMap::new();
            for row in group {
                let (class, value) = match &self.target {
                    Target::Classes(labels) => (labels.codes()[row], 0.0),
                    Target::Numbers(responses) => (0, responses.values()[row]),
                };
                let (_, weight, mean) = merged.entry(class).or_insert((row, 0.0, value));
                *weight += self.weights[row];
                *mean += (value - *mean) * (self.weights[row] / *weight);
            }
            for (row, weight, mean) in merged.into_values() {
                let copy_count = (count_observations(row) * sampling_rate).ceil() as usize;
                rows.extend(std::iter::repeat_n(row, copy_count));
                weights.extend(std::iter::repeat_n(weight / copy_count as f64, copy_count));
                means.extend(std::iter::repeat_n(mean, copy_count));
            }
        }
        let target = match &self.target {
            Target::Classes(_) => self.target.select(&rows),
            Target::Numbers(responses) => RegressionTargets::new(responses.name(), means)?.into(),
        };
        let sample = split::sample_rows(&target, TUNING_ROWS, self.params.seed)?;
        let (rows, weights): (Vec<_>, _) = sample.iter().map(|&index| (rows[index], weights[index])).unzip();
        Ok(TuningSample {
            splitter: self.splitter.select(&rows),
            target: target.select(&sample),
            rows,
            weights,
        })
    }

    /// Runs the circuit on the given rows, or on all.
    pub fn embed(&mut self, rows: Option<&[usize]>, bandwidth: f64) -> Result<Embedded> {
        let features = rows.map_or_else(|| self.features.clone(), |rows| self.features.select(Axis(0), rows));
        let count = features.nrows() as u64;
        self.run_counts =
            [self.run_counts[0] + count, self.run_counts[1] + count * count.saturating_sub(1) / 2];
        self.kernel
            .embed(self.params.make_inputs(features, self.base_scale * bandwidth).view(), &self.context)
    }

    /// Selects the bandwidth and regularization with the lowest loss. `evaluate` returns the loss and a trial for each of the
    /// `regularizations`, from the kernel matrix of `sample`.
    pub fn tune<T>(
        &mut self,
        sample: &[usize],
        regularizations: &[f64],
        reporter: &mut Reporter<'_, '_>,
        evaluate: impl Fn(ArrayView2<'_, f64>) -> Result<Vec<(f64, T)>>,
    ) -> Result<Tuned<T>> {
        let mut best: Option<(f64, Tuned<T>)> = None;
        for bandwidth in self.params.bandwidth.map_or(BANDWIDTHS.into(), |bandwidth| vec![bandwidth]) {
            let trials = evaluate(self.embed(Some(sample), bandwidth)?.gram()?.view())?;
            for ((loss, trial), &regularization) in trials.into_iter().zip(regularizations) {
                if best.as_ref().is_none_or(|(min_loss, _)| loss < *min_loss) {
                    best = Some((loss, Tuned { bandwidth, regularization, trial }));
                }
            }
            reporter.step(Stage::Tuning, best.as_ref().map_or(0.0, |best| best.0))?;
        }
        Ok(best.expect("there is always a candidate").1)
    }

    /// Builds the model whose support vectors are the rows with the indices `support`.
    pub fn finish(
        self,
        (bandwidth, regularization): (f64, f64),
        support: &[usize],
        coefficients: Array2<f64>,
        converged: bool,
    ) -> KernelExpansion {
        let factor = self.base_scale * bandwidth;
        let fit = Record {
            bandwidth,
            regularization,
            factor,
            converged,
            rows_run: self.run_counts[0],
            pairs_run: self.run_counts[1],
            layout: self.layout,
            support: support.iter().map(|&k| self.rows[k]).collect(),
        };
        let vectors = self.params.make_inputs(self.features.select(Axis(0), support), factor);
        KernelExpansion {
            params: self.params.clone(),
            preprocessor: self.preprocessor,
            fit,
            vectors,
            coefficients,
            default_shots: self.context.device.capabilities().default_shots,
            cache: Default::default(),
        }
    }
}
