//! The operations of a [`Model`], which fail at run time if its type does not implement them.

use std::path::Path;

use ndarray::Array2;

use crate::estimator::{DecisionFunction, Fit, Predict, PredictProba};
use crate::persistence::{self, Persist, Reader, Writer};
use crate::{
    Circuit, Dataset, Device, Error, ExecutionContext, FitContext, Label, Model, Result, Table, Target,
};

impl Model {
    /// Fits a `Classifier` if the target of `dataset` is classes, and otherwise a `Regressor`.
    pub fn fit_by_task<Classifier, Regressor>(
        params: &Classifier::Params,
        dataset: &Dataset,
        context: &mut FitContext<'_>,
    ) -> Result<Self>
    where
        Classifier: Fit + Into<Self>,
        Regressor: Fit<Params = Classifier::Params> + Into<Self>,
    {
        match dataset.target {
            Target::Classes(_) => Classifier::fit(params, dataset, context).map(Into::into),
            Target::Numbers(_) => Regressor::fit(params, dataset, context).map(Into::into),
        }
    }

    /// Fails unless the model type `kind` runs on `device`.
    pub fn check_device(kind: &str, device: &Device) -> Result<()> {
        if device.name() == "cpu" || Self::DEVICE_KINDS.contains(&kind) {
            return Ok(());
        }
        let reason = format!("{kind} runs only on the CPU; variational and kernel models take a device");
        Err(Error::unsupported(format!("device={:?}", device.name()), reason))
    }

    /// See [`CircuitModel::build_circuit`](crate::CircuitModel::build_circuit).
    pub fn build_circuit(&self) -> Result<Circuit> {
        self.require(self.interfaces().circuit, "a single circuit for all rows")?.build_circuit()
    }

    /// Computes the inputs of the model's circuit or, if it has none, its features.
    pub fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        self.interfaces()
            .circuit
            .map_or_else(|| self.preprocessor().transform(table), |model| model.encode(table))
    }

    /// Lists the preprocessing steps that were applied, and any warning about the fit.
    pub fn list_notes(&self) -> Vec<String> {
        self.preprocessor().notes().into_iter().chain(self.warning()).collect()
    }

    /// Serializes the model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut file = Writer::default();
        self.write(&mut file)?;
        file.finish()
    }

    /// Deserializes a model file. Every shape is validated, and no code is executed.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(&Reader::new(bytes)?)
    }

    /// Writes the model file [atomically](persistence::write_atomically).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        persistence::write_atomically(path.as_ref(), &self.to_bytes()?)
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        // Peak memory is three copies: the bytes, the tensors, and the concatenated parameters.
        Self::from_bytes(&persistence::read_file_checked(path.as_ref(), 3.0)?)
    }

    fn require<T>(&self, interface: Option<T>, operation: &str) -> Result<T> {
        interface.ok_or_else(|| Error::unsupported(operation, format!("{} does not provide it", self.kind())))
    }
}

impl Predict for Model {
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target> {
        Self::check_device(self.kind(), &context.device)?;
        self.require(self.interfaces().predict, "prediction on a table")?.predict(table, context)
    }

    fn classes(&self) -> Option<&[Label]> {
        self.interfaces().predict?.classes()
    }
}

impl PredictProba for Model {
    fn predict_proba(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        Self::check_device(self.kind(), &context.device)?;
        self.require(self.interfaces().predict_proba, "predicting probabilities")?
            .predict_proba(table, context)
    }
}

impl DecisionFunction for Model {
    fn compute_scores(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        Self::check_device(self.kind(), &context.device)?;
        self.require(self.interfaces().decision_function, "a decision function")?
            .compute_scores(table, context)
    }
}
