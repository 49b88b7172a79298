//! The state that a fitted classifier and a fitted regressor share.

use std::borrow::Cow;
use std::cell::Cell;

use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::VariationalParams;
use super::fit_input::FitInput;
use super::layout::Layout;
use super::loss::{Loss, LossTarget};
use super::network::{Network, ShotSeed, encode};
use super::objective::Evaluator;
use super::rows::append_states;
use super::train::{Penalty, Solution, Trainer};
use crate::data::preprocessing::{PreprocessingOptions, Preprocessor};
use crate::estimator::NamedArrays;
use crate::estimator::progress::Callback;
use crate::optimize::adam::Adam;
use crate::persistence::{Reader, Writer};
use crate::prelude::*;
use crate::{Circuit, Cost, Error, ModelResources, NoiseModel, Result};

/// A fitted variational model, without the conversion of its outputs to classes or numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct VariationalModel {
    params: VariationalParams,
    preprocessor: Preprocessor,
    output_count: usize,
    solution: Solution,
    /// The circuit runs and the shots that a device would have needed, summed over all fits so far.
    circuit_runs: u64,
    total_shots: Option<u64>,
    /// The shots of one prediction on the device of the fit.
    prediction_shots: Option<u64>,
}

/// The fitted attributes of a variational model.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct VariationalAttributes {
    /// The penalty that was passed or selected.
    pub penalty: f64,
    /// The loss of each step's batch, including the penalty.
    pub loss_history: Vec<f64>,
    /// With early stopping, the validation loss after each epoch. The parameters with the lowest one are restored.
    pub validation_history: Vec<f64>,
}

/// The field `fit` of a model file.
#[derive(Serialize, Deserialize)]
struct Record {
    penalty: f64,
    steps: usize,
    circuit_runs: u64,
    shots: Option<u64>,
    validations: usize,
    partial: bool,
}

fn make_layout(
    params: &VariationalParams,
    preprocessor: &Preprocessor,
    output_count: usize,
) -> Result<Layout> {
    Layout::new(params, preprocessor.width(), preprocessor.state_qubits(), output_count)
}

impl VariationalModel {
    /// `target` has an entry for each row of `input`. `get_penalty` is called only if neither the hyperparameters nor
    /// `start` have a penalty.
    pub(super) fn train(
        input: &FitInput<'_>,
        start: Option<&Self>,
        output_count: usize,
        target: LossTarget<'_>,
        get_penalty: impl FnOnce() -> Result<Penalty>,
        callback: &mut Callback<'_>,
    ) -> Result<Self> {
        let params = input.params;
        let (preprocessor, features) = match start {
            Some(start) => {
                params.check_warm_start(&start.params)?;
                (start.preprocessor.clone(), start.preprocessor.transform(&input.table)?)
            }
            None => {
                let uses_all_columns = params.uses_all_columns(input.table.columns().len());
                let options = PreprocessingOptions {
                    scale: params.scale,
                    max_features: params.get_max_features(output_count),
                    target: Some(&input.target),
                    weights: input.sample_weights.as_deref(),
                    // A column that is constant in the first batch may vary in the next.
                    keep_constant: input.partial || uses_all_columns,
                    keep_counters: uses_all_columns,
                    shrink_wide_rows: params.architecture.has_encoder(),
                    seed: params.seed,
                };
                Preprocessor::fit_with(&input.table, &options)?
            }
        };
        let features = append_states(features, &input.table)?;
        let network =
            Network::new(make_layout(params, &preprocessor, output_count)?, params, &input.context)?;
        network.require_memory(params.get_batch_size(features.nrows()), params.optimizer)?;
        let fixed_penalty = params.penalty.or(start.map(|start| start.solution.penalty));
        let penalty = fixed_penalty.map_or_else(get_penalty, |penalty| Ok(Penalty::Fixed(penalty)))?;
        let (solution, previous_runs, previous_shots) = match start {
            Some(start) => (start.solution.clone(), start.circuit_runs, start.total_shots),
            None => {
                let parameters = network.layout.draw_initial_parameters(params.seed);
                (Solution { parameters, ..Solution::default() }, 0, Some(0))
            }
        };
        let evaluator = Evaluator {
            network: &network,
            features: features.view(),
            loss: Loss { target, weights: &input.weights },
            seed: params.seed,
            runs_per_gradient: network.layout.count_runs_per_gradient()?,
            run_count: Cell::new(previous_runs),
        };
        let solution = Trainer { input, evaluator: &evaluator }.solve(solution, penalty, callback)?;
        let (circuit_runs, prediction_shots) =
            (evaluator.run_count.get(), input.context.device.resolve_shots(params.shots));
        let total_shots = (previous_shots.zip(prediction_shots)).map(|(previous, per_run)| {
            previous.saturating_add(per_run.saturating_mul(circuit_runs - previous_runs))
        });
        let params = params.clone();
        Ok(Self { params, preprocessor, output_count, solution, circuit_runs, total_shots, prediction_shots })
    }

    fn make_layout(&self) -> Result<Layout> {
        make_layout(&self.params, &self.preprocessor, self.output_count)
    }

    pub(super) fn compute_outputs(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        let features = append_states(self.preprocessor.transform(table)?, table)?;
        let mut params = Cow::Borrowed(&self.params);
        // The noise model approximates a real device, so it is not applied on one.
        if !context.device.capabilities().simulates_noise {
            params.to_mut().noise = NoiseModel::default();
        }
        let network = Network::new(self.make_layout()?, &params, context)?;
        network.compute_outputs(&self.solution.parameters, features.view(), ShotSeed::ByContent(params.seed))
    }

    /// Changes the shots and the noise of later predictions.
    pub(crate) fn set_noise(&mut self, shot_count: u64, noise: &NoiseModel) {
        (self.params.shots, self.params.noise) = (Some(shot_count), noise.clone());
    }

    pub(super) fn write(&self, file: &mut Writer) -> Result<()> {
        let Solution { parameters, penalty, loss_history, validation_history, adam } = &self.solution;
        let record = Record {
            penalty: *penalty,
            steps: loss_history.len(),
            circuit_runs: self.circuit_runs,
            shots: self.total_shots,
            validations: validation_history.len(),
            partial: adam.is_some(),
        };
        file.write_field("settings", &self.params)?;
        file.write_field("fit", &record)?;
        file.write_tensor("loss_history", &[record.steps], loss_history);
        if record.validations > 0 {
            file.write_tensor("validation_history", &[record.validations], validation_history);
        }
        if let Some(adam) = adam {
            adam.write(file);
        }
        for (name, array) in self.make_layout()?.view_arrays(parameters) {
            file.write_tensor(name, array.shape(), &array);
        }
        self.preprocessor.write(file)
    }

    pub(super) fn read(file: &Reader<'_>, output_count: usize) -> Result<Self> {
        let (params, record): (VariationalParams, Record) =
            (file.read_field("settings")?, file.read_field("fit")?);
        params.check().map_err(Error::model_file)?;
        let preprocessor = Preprocessor::read(file)?;
        let layout = make_layout(&params, &preprocessor, output_count).map_err(Error::model_file)?;
        let solution = Solution {
            parameters: layout.read(file)?,
            penalty: record.penalty,
            loss_history: file.read_tensor("loss_history", &[record.steps])?,
            validation_history: match record.validations {
                0 => Vec::new(),
                count => file.read_tensor("validation_history", &[count])?,
            },
            adam: record.partial.then(|| Adam::read(file, layout.n_parameters())).transpose()?,
        };
        let (circuit_runs, total_shots, prediction_shots) = (record.circuit_runs, record.shots, params.shots);
        Ok(Self { params, preprocessor, output_count, solution, circuit_runs, total_shots, prediction_shots })
    }
}

impl Fitted for VariationalModel {
    type Params = VariationalParams;
    type Attributes = VariationalAttributes;

    fn params(&self) -> &VariationalParams {
        &self.params
    }

    fn attributes(&self) -> VariationalAttributes {
        let Solution { penalty, loss_history, validation_history, .. } = self.solution.clone();
        VariationalAttributes { penalty, loss_history, validation_history }
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    fn resources(&self) -> Result<ModelResources> {
        let layout = self.make_layout()?;
        if layout.is_classical {
            return Ok(ModelResources::default());
        }
        let one_run = Cost::exact(&layout.circuit, 1)?;
        Ok(ModelResources {
            fit: Cost { circuit_runs: self.circuit_runs, shots: self.total_shots, ..one_run },
            prediction: Cost { shots: self.prediction_shots, ..one_run },
        })
    }

    fn copy_arrays(&self) -> Result<NamedArrays> {
        let arrays = self.make_layout()?.view_arrays(&self.solution.parameters);
        Ok(arrays.into_iter().map(|(name, array)| (name, array.to_owned())).collect())
    }
}

impl CircuitModel for VariationalModel {
    fn build_circuit(&self) -> Result<Circuit> {
        self.make_layout()?.bind_weights(&self.solution.parameters)
    }

    fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        let features = self.preprocessor.transform(table)?;
        encode(&self.make_layout()?.split_parameters(&self.solution.parameters), features.view())
    }
}
