//! The state that a fitted classifier and a fitted regressor share: a weighted sum of kernels with support vectors.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::embedded::Embedded;
use super::wide::WideLayout;
use super::{Kernel, KernelParams};
use crate::data::preprocessing::Preprocessor;
use crate::persistence::{Reader, Writer};
use crate::prelude::*;
use crate::{Circuit, Error, ModelResources, NoiseModel, Result};

/// The number of rows whose states are in memory at a time during prediction.
const PREDICTION_ROWS: usize = 4096;

/// Repeats the feature columns as many times as the circuit encodes them.
pub(super) fn repeat_features(features: &Array2<f64>, params: &KernelParams) -> Array2<f64> {
    let (row_count, width) = features.dim();
    Array2::from_shape_fn((row_count, width * params.count_copies(width)), |(row, column)| {
        features[[row, column % width]]
    })
}

/// The field `fit` of a model file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub bandwidth: f64,
    pub regularization: f64,
    pub factor: f64,
    pub converged: bool,
    /// The numbers of rows and of row pairs that a device would have run.
    pub rows_run: u64,
    pub pairs_run: u64,
    pub support: Vec<usize>,
    #[serde(default)]
    pub layout: Option<WideLayout>,
}

/// The fitted attributes of a kernel model.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct KernelAttributes {
    /// The bandwidth that was passed or selected.
    pub bandwidth: f64,
    /// The `C` or the `alpha` that was passed or selected.
    pub regularization: f64,
    /// The indices of the training rows that predictions depend on. Those of a classifier are grouped by class.
    pub support: Vec<usize>,
}

/// The simulated support vectors, with the name of the device that simulated them. Clones start empty.
#[derive(Default)]
pub(super) struct SupportCache(Mutex<Option<(String, Arc<Embedded>)>>);

impl Clone for SupportCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for SupportCache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for SupportCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SupportCache")
    }
}

/// A fitted kernel model, without the conversion of its outputs to classes or numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct KernelExpansion {
    pub(super) params: KernelParams,
    pub(super) preprocessor: Preprocessor,
    pub(super) fit: Record,
    /// The circuit's inputs for each support vector.
    pub(super) vectors: Array2<f64>,
    /// A row of dual coefficients for each support vector.
    pub(super) coefficients: Array2<f64>,
    /// The default shots of the device of the fit.
    pub(super) default_shots: Option<u64>,
    pub(super) cache: SupportCache,
}

impl KernelExpansion {
    /// Builds the kernel of the hyperparameters, in the layout that the fit selected.
    fn build_kernel(&self) -> Result<Kernel> {
        let kernel = &self.params.kernel;
        self.fit
            .layout
            .map_or_else(|| Ok(kernel.clone()), |layout| layout.apply(kernel, self.vectors.ncols()))
    }

    /// Runs the circuit on the support vectors. Simulated results that fit in `cache_size` are cached.
    fn embed_support(&self, kernel: &Kernel, context: &ExecutionContext) -> Result<Arc<Embedded>> {
        // The lock is not held during the simulation, which can be interrupted.
        let lock_cache = || self.cache.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, support)) = lock_cache().as_ref().filter(|(name, _)| name == context.device.name()) {
            return Ok(Arc::clone(support));
        }
        let support = Arc::new(kernel.embed(self.vectors.view(), context)?);
        if context.device.capabilities().returns_states
            && support.count_bytes() as f64 <= self.params.cache_size * 1e6
        {
            *lock_cache() = Some((context.device.name().into(), Arc::clone(&support)));
        }
        Ok(support)
    }

    /// Computes `width` outputs for each row. `reduce` computes them from the kernel with the support vectors.
    pub(super) fn compute_outputs(
        &self,
        table: &Table,
        width: usize,
        context: &ExecutionContext,
        reduce: impl Fn(ArrayView2<'_, f64>, ArrayViewMut2<'_, f64>) + Sync,
    ) -> Result<Array2<f64>> {
        let mut kernel = self.build_kernel()?;
        // The noise model approximates a real device, so it is not applied on one.
        if let Some(map) = kernel.map_mut().filter(|_| !context.device.capabilities().simulates_noise) {
            map.noise = NoiseModel::default();
        }
        let (features, support) = (self.encode(table)?, self.embed_support(&kernel, context)?);
        let mut outputs = Array2::zeros((features.nrows(), width));
        let input_chunks = features.axis_chunks_iter(Axis(0), PREDICTION_ROWS);
        for (rows, mut out) in input_chunks.zip(outputs.axis_chunks_iter_mut(Axis(0), PREDICTION_ROWS)) {
            out.assign(&kernel.embed(rows, context)?.reduce(&support, width, &reduce)?);
        }
        Ok(outputs)
    }

    /// Changes the shots and the noise of later predictions.
    pub(crate) fn set_noise(&mut self, shot_count: u64, noise: &NoiseModel) {
        if let Some(map) = self.params.kernel.map_mut() {
            (map.shots, map.noise, self.cache) = (Some(shot_count), noise.clone(), SupportCache::default());
        }
    }

    pub(super) fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("settings", &self.params)?;
        file.write_field("fit", &self.fit)?;
        file.write_tensor("support_vectors", self.vectors.shape(), &self.vectors);
        file.write_tensor("coefficients", self.coefficients.shape(), &self.coefficients);
        self.preprocessor.write(file)
    }

    /// Reads a model that has `width` coefficients for each support vector.
    pub(super) fn read(file: &Reader<'_>, width: usize) -> Result<Self> {
        let (params, fit): (KernelParams, Record) = (file.read_field("settings")?, file.read_field("fit")?);
        params.check().map_err(Error::model_file)?;
        let preprocessor = Preprocessor::read(file)?;
        let read_matrix = |name, column_count| file.read_matrix(name, [fit.support.len(), column_count]);
        let feature_count = preprocessor.width();
        let input_count = feature_count * params.count_copies(feature_count) + params.count_constant_inputs();
        let (vectors, coefficients) =
            (read_matrix("support_vectors", input_count)?, read_matrix("coefficients", width)?);
        Ok(Self {
            params,
            preprocessor,
            fit,
            vectors,
            coefficients,
            default_shots: None,
            cache: SupportCache::default(),
        })
    }
}

impl Fitted for KernelExpansion {
    type Params = KernelParams;
    type Attributes = KernelAttributes;

    fn params(&self) -> &KernelParams {
        &self.params
    }

    fn attributes(&self) -> KernelAttributes {
        let Record { bandwidth, regularization, support, .. } = self.fit.clone();
        KernelAttributes { bandwidth, regularization, support }
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    fn resources(&self) -> Result<ModelResources> {
        let kernel = self.build_kernel()?;
        let compute_cost =
            |rows, pairs| kernel.compute_cost(self.vectors.ncols(), rows, pairs, self.default_shots);
        Ok(ModelResources {
            fit: compute_cost(self.fit.rows_run, self.fit.pairs_run)?,
            prediction: compute_cost(1, self.vectors.nrows() as u64)?,
        })
    }

    fn warning(&self) -> Option<String> {
        let tol = self.params.tol;
        (!self.fit.converged)
            .then(|| format!("the solver did not converge to tol={tol}; increase the regularization"))
    }
}

impl CircuitModel for KernelExpansion {
    fn build_circuit(&self) -> Result<Circuit> {
        self.build_kernel()?.bind_weights(self.vectors.ncols())
    }

    fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        let features = repeat_features(&self.preprocessor.transform(table)?, &self.params);
        Ok(self.params.make_inputs(features, self.fit.factor))
    }
}
