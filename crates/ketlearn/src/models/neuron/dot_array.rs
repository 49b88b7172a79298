//! A spatial array of quantum dots that maps states to numbers (Behrman et al. 2008).

use std::num::NonZero;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::Array;
use super::dots::{Slices, Training, check_training};
use crate::circuit::MAX_EXPONENTIAL_QUBITS;
use crate::data::preprocessing::Preprocessor;
use crate::error::check_range;
use crate::estimator::LossHistory;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::{
    Batch, Circuit, Cost, Error, ModelResources, Options, PauliSum, Program, Readout, Result, StateExamples,
    StateRows, random, sim,
};

/// The hyperparameters of a [`DotArray`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct DotArrayParams {
    /// The number of time slices.
    pub n_slices: usize,
    /// Whether all dots have one `K` and one `ε` in each slice.
    pub shared: bool,
    /// The maximum number of L-BFGS steps per initialization.
    pub max_iter: usize,
    /// The maximum number of initializations.
    pub n_init: usize,
    /// The seed of the initializations.
    pub seed: u64,
}

impl Default for DotArrayParams {
    fn default() -> Self {
        Self { n_slices: 4, shared: true, max_iter: 300, n_init: 5, seed: 0 }
    }
}

impl Params for DotArrayParams {
    fn check(&self) -> Result<()> {
        check_training(self.n_slices, self.max_iter, self.n_init)
    }
}

impl DotArrayParams {
    fn slices(&self, qubit_count: usize) -> Result<Slices> {
        check_range("the number of qubits of a state", qubit_count, 2..=MAX_EXPONENTIAL_QUBITS)?;
        Ok(Slices { array: Array::Spatial, qubits: qubit_count, count: self.n_slices, shared: self.shared })
    }

    fn program(&self, qubit_count: usize, threads: Option<NonZero<usize>>) -> Result<Program> {
        let readout = Readout::expectations([PauliSum::z(0).tensor(&PauliSum::z(1))?]);
        Ok(self
            .slices(qubit_count)?
            .circuit(false)?
            .compile(readout, &Options { threads, ..Options::default() })?)
    }
}

/// Its input is the dots' initial state, and its output is `<Z_0 Z_1>²` at the end.
///
/// The paper trains it to indicate entanglement, which no fixed observable can do for all states.
#[derive(Debug, Clone, PartialEq)]
pub struct DotArray {
    params: DotArrayParams,
    preprocessor: Preprocessor,
    summary: Summary,
    weights: Array2<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Summary {
    qubits: usize,
    loss_history: Vec<f64>,
    circuit_runs: u64,
}

impl Fit<StateExamples<StateRows<'_>, &[f64]>> for DotArray {
    /// Trains on unit vectors, as rows, with a target from 0 to 1 for each.
    fn fit_checked(
        params: &DotArrayParams,
        examples: &StateExamples<StateRows<'_>, &[f64]>,
        context: &mut FitContext<'_>,
    ) -> Result<Self> {
        let StateExamples { inputs: states, targets } = *examples;
        if states.is_empty() || !states.ncols().is_power_of_two() {
            let received = format!("shape {}", sim::tuple(states.shape()));
            return Err(Error::invalid(
                "the states",
                "at least one row, whose length is a power of two",
                received,
            ));
        }
        sim::Error::check_shape("the targets", &[states.nrows()], &[targets.len()])?;
        targets.iter().try_for_each(|&target| check_range("a target", target, 0.0..=1.0))?;
        let (qubits, inputs) = (states.ncols().ilog2() as usize, Array2::zeros((states.nrows(), 0)));
        let training = Training {
            program: &params.program(qubits, context.threads)?,
            rows: Batch { states: Some(states.view()), ..Batch::new(inputs.view(), &[]) },
            interpolation: None,
            targets,
            output: |correlation| [correlation * correlation, 2.0 * correlation],
            max_iter: params.max_iter,
            n_init: params.n_init,
            loss_tolerance: 1e-9,
        };
        let (weights, loss_history, circuit_runs) =
            training.run(&mut random::stream(params.seed, "training", 0, 0))?;
        let shape = (params.n_slices, weights.len() / params.n_slices);
        Ok(Self {
            params: params.clone(),
            preprocessor: Preprocessor::of_states(qubits),
            summary: Summary { qubits, loss_history, circuit_runs },
            weights: Array2::from_shape_vec(shape, weights).expect("all slices have the same weight count"),
        })
    }
}

impl DotArray {
    /// A row for each slice, with every `K`, then every `ε`, and then the `ζ` of each pair.
    pub fn weights(&self) -> ArrayView2<'_, f64> {
        self.weights.view()
    }
}

impl CircuitModel for DotArray {
    fn build_circuit(&self) -> Result<Circuit> {
        self.params.slices(self.summary.qubits)?.bind_weights(false, self.weights.iter().copied())
    }
}

impl Transform<StateRows<'_>> for DotArray {
    type Output = Array1<f64>;

    /// The output for each state.
    fn transform(&self, states: StateRows<'_>, context: &ExecutionContext) -> Result<Array1<f64>> {
        let (inputs, weights) =
            (Array2::zeros((states.nrows(), 0)), Vec::from_iter(self.weights.iter().copied()));
        let batch = Batch { states: Some(states.view()), ..Batch::new(inputs.view(), &weights) };
        Ok(self
            .params
            .program(self.summary.qubits, context.threads)?
            .run(&batch)?
            .into_real()?
            .remove_axis(Axis(1))
            .pow2())
    }
}

impl Persist for DotArray {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_tensor("weights", self.weights.shape(), &self.weights);
        file.write_field("settings", &self.params)?;
        file.write_field("fit", &self.summary)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let (params, summary): (DotArrayParams, Summary) =
            (file.read_field("settings")?, file.read_field("fit")?);
        let slices =
            params.check().and_then(|()| params.slices(summary.qubits)).map_err(Error::in_model_file)?;
        let weights = file.read_matrix("weights", [slices.count, slices.width()])?;
        Ok(Self { params, preprocessor: Preprocessor::of_states(summary.qubits), summary, weights })
    }
}

impl Fitted for DotArray {
    type Params = DotArrayParams;
    type Attributes = LossHistory;

    fn params(&self) -> &DotArrayParams {
        &self.params
    }

    fn attributes(&self) -> LossHistory {
        LossHistory { loss_history: self.summary.loss_history.clone() }
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    fn resources(&self) -> Result<ModelResources> {
        let prediction = Cost::exact(&self.build_circuit()?, 1)?;
        Ok(ModelResources { fit: Cost { circuit_runs: self.summary.circuit_runs, ..prediction }, prediction })
    }

    fn copy_arrays(&self) -> Result<crate::estimator::NamedArrays> {
        Ok(vec![("weights", self.weights().to_owned().into_dyn())])
    }
}
