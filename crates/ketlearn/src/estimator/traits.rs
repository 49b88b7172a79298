//! The estimator traits.

use ndarray::{Array2, ArrayD};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{ExecutionContext, FitContext, ModelResources};
use crate::data::preprocessing::Preprocessor;
use crate::{Circuit, Dataset, Label, Result, Table, Target};

/// Trained arrays, each with its name.
pub type NamedArrays = Vec<(&'static str, ArrayD<f64>)>;

/// The [attributes](Fitted::Attributes) of a model that records only its training loss.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LossHistory {
    /// The loss of each step.
    pub loss_history: Vec<f64>,
}

/// The hyperparameters of an estimator.
pub trait Params: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// Validates everything that does not depend on the data.
    fn check(&self) -> Result<()>;
}

/// A fitted model.
pub trait Fitted {
    /// Its hyperparameters.
    type Params: Params;
    /// The values that a fit selects or measures, such as a tuned hyperparameter or the loss history.
    type Attributes: Serialize + JsonSchema;

    /// The hyperparameters that were passed to the fit.
    fn params(&self) -> &Self::Params;

    /// The values that the fit selected or measured.
    fn attributes(&self) -> Self::Attributes;

    /// The mapping from table rows to features.
    fn preprocessor(&self) -> &Preprocessor;

    /// The cost of the fit and of one prediction on a quantum device.
    fn resources(&self) -> Result<ModelResources>;

    /// Copies the trained real arrays that the model exposes.
    fn copy_arrays(&self) -> Result<NamedArrays> {
        Ok(Vec::new())
    }

    /// A problem with the fit that the user should know of, such as a solver that did not converge.
    fn warning(&self) -> Option<String> {
        None
    }
}

/// A model that is trained on `Data`.
pub trait Fit<Data = Dataset>: Fitted + Sized {
    /// Trains with `params` that have passed [`Params::check`].
    fn fit_checked(params: &Self::Params, data: &Data, context: &mut FitContext<'_>) -> Result<Self>;

    /// Validates `params`, and trains on `data`.
    fn fit(params: &Self::Params, data: &Data, context: &mut FitContext<'_>) -> Result<Self> {
        params.check()?;
        Self::fit_checked(params, data, context)
    }
}

/// A classifier or a regressor on tables.
pub trait Supervised: Fit + Predict {
    /// Lists the name and the default hyperparameters of each estimator that this type implements.
    fn list_defaults() -> Vec<(&'static str, Self::Params)>;
}

/// A model that predicts a class, a number or a cluster for each row.
pub trait Predict {
    /// Predicts the target of each row.
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target>;

    /// The classes of a classifier, in the order of the columns of its probabilities and scores.
    fn classes(&self) -> Option<&[Label]> {
        None
    }

    /// Computes the accuracy or the R² of the predictions for `dataset`, without its weights.
    fn score(&self, dataset: &Dataset, context: &ExecutionContext) -> Result<f64> {
        dataset.target.score(&self.predict(&dataset.table, context)?)
    }
}

/// A classifier that estimates probabilities.
pub trait PredictProba: Predict {
    /// Predicts the probability of each class, with shape (rows, classes).
    fn predict_proba(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>>;
}

/// A classifier that selects the class from real-valued scores.
pub trait DecisionFunction: Predict {
    /// Computes the scores of each row.
    fn compute_scores(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>>;
}

/// A model that maps each row of an array to another representation.
pub trait Transform<Input> {
    /// The array of transformed rows.
    type Output;

    /// Transforms each row.
    fn transform(&self, input: Input, context: &ExecutionContext) -> Result<Self::Output>;
}

/// A model that runs the same circuit on every row.
pub trait CircuitModel: Fitted {
    /// Builds the circuit with its weights bound. Its inputs are those that [`encode`](Self::encode) returns.
    fn build_circuit(&self) -> Result<Circuit>;

    /// Computes the circuit's inputs for each row.
    fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        self.preprocessor().transform(table)
    }
}
