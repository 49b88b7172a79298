//! Feed-forward networks of unitary neurons (Wan et al. 2017).

use std::ops::ControlFlow;

use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, s};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::UnitaryParams;
use crate::data::preprocessing::Preprocessor;
use crate::estimator::LossHistory;
use crate::estimator::progress::{Reporter, Stage};
use crate::memory_limit::{self, Bytes};
use crate::optimize::minimize_lbfgs;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::{Batch, Circuit, Complex64, Cost, Cotangent, Error, ModelResources};
use crate::{Options, Readout, Result, StateExamples, StateRows, random, sim};

/// A loss below this stops training and skips the remaining restarts.
const LOSS_TOLERANCE: f64 = 1e-10;

/// A trained network, which maps states to states.
#[derive(Debug, Clone, PartialEq)]
pub struct UnitaryNetwork {
    params: UnitaryParams,
    preprocessor: Preprocessor,
    record: Record,
    weights: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    inputs: usize,
    loss_history: Vec<f64>,
    circuit_runs: u64,
}

impl Fit<StateExamples<StateRows<'_>, StateRows<'_>>> for UnitaryNetwork {
    /// Trains the network to map each input state to its target, with exact gradients.
    fn fit_checked(
        params: &UnitaryParams,
        examples: &StateExamples<StateRows<'_>, StateRows<'_>>,
        context: &mut FitContext<'_>,
    ) -> Result<Self> {
        let (StateExamples { inputs, targets }, options) = (*examples, make_options(context.threads));
        if inputs.nrows() == 0 {
            return Err(Error::invalid("the number of states", "at least 1", 0));
        }
        let (qubits, row_count, output_count) =
            (inputs.ncols().max(2).ilog2() as usize, inputs.nrows(), params.outputs.len());
        let circuit = params.circuit(qubits)?;
        if circuit.n_weights() == 0 {
            return Err(Error::invalid("the number of neurons in the network", "at least 1", 0));
        }
        sim::Error::check_shape("the targets", &[row_count, 1 << output_count], targets.shape())?;
        let (states, no_inputs) = (pad_states(inputs, qubits, &circuit)?, Array2::zeros((row_count, 0)));
        let expected =
            Circuit::new(output_count)?.compile(params.build_cost_strings(0..output_count)?, &options)?;
        let expected = expected
            .run(&Batch { states: Some(targets.view()), ..Batch::new(no_inputs.view(), &[]) })?
            .into_real()?;
        let program =
            circuit.compile(params.build_cost_strings(params.outputs.iter().copied())?, &options)?;
        let cost = |weights: &[f64]| {
            let batch = Batch { states: Some(states.view()), ..Batch::new(no_inputs.view(), weights) };
            let (values, pullback) = program.vjp(&batch)?;
            let errors = values.into_real()? - &expected;
            let gradient = program.pull_back(
                &batch,
                pullback,
                Cotangent::Real((&errors * (2.0 / row_count as f64)).view()),
            )?;
            Ok((errors.fold(0.0, |sum, error| sum + error * error) / row_count as f64, gradient.weights))
        };

        let mut reporter =
            Reporter::new(&mut context.callback, params.max_iter.saturating_mul(params.n_init));
        let (mut best, mut steps) = ((f64::INFINITY, Vec::new(), Vec::new()), 0);
        for start in 0..params.n_init as u64 {
            let mut rng = random::stream(params.seed, "neurons", start, 0);
            let mut weights =
                Vec::from_iter((0..circuit.n_weights()).map(|_| 0.1 * rng.sample::<f64, _>(StandardNormal)));
            let mut history = vec![cost(&weights)?.0];
            minimize_lbfgs(&cost, &mut weights, params.max_iter, &mut |_, loss| {
                let has_converged = loss < LOSS_TOLERANCE || history[history.len() - 1] - loss < 1e-9 * loss;
                history.push(loss);
                reporter.step(Stage::Training, loss)?;
                Ok(if has_converged { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
            let loss = history[history.len() - 1];
            steps += history.len();
            best = if loss < best.0 { (loss, weights, history) } else { best };
            if loss < LOSS_TOLERANCE {
                break;
            }
        }
        // The shift rule does not apply to non-commuting terms, so a device would use finite differences.
        let runs = [steps, row_count, 2 * circuit.n_weights() + 1, program.width()].map(|count| count as u64);
        let record = Record {
            inputs: qubits,
            loss_history: best.2,
            circuit_runs: runs.into_iter().fold(1, u64::saturating_mul),
        };
        Ok(Self {
            params: params.clone(),
            preprocessor: Preprocessor::of_states(qubits),
            record,
            weights: best.1,
        })
    }
}

impl Transform<StateRows<'_>> for UnitaryNetwork {
    type Output = Array3<Complex64>;

    /// The density matrix of the outputs, for each row of `inputs`.
    fn transform(&self, inputs: StateRows<'_>, context: &ExecutionContext) -> Result<Array3<Complex64>> {
        let (circuit, outputs, dimension) =
            (self.build_circuit()?, &self.params.outputs, 1 << self.params.outputs.len());
        let (states, no_inputs, wire_count) = (
            pad_states(inputs, self.record.inputs, &circuit)?,
            Array2::zeros((inputs.nrows(), 0)),
            circuit.n_qubits(),
        );
        let batch = Batch { states: Some(states.view()), ..Batch::new(no_inputs.view(), &[]) };
        let states =
            circuit.compile(Readout::State, &make_options(context.threads))?.run(&batch)?.into_complex();
        let order = Vec::from_iter(
            outputs.iter().copied().chain((0..wire_count).filter(|wire| !outputs.contains(wire))),
        );
        let mut densities = Array3::zeros((inputs.nrows(), dimension, dimension));
        for (state, mut density) in states.outer_iter().zip(densities.outer_iter_mut()) {
            let tensor = state
                .into_shape_with_order(vec![2; wire_count])
                .expect("it has a bit for each wire")
                .permuted_axes(order.clone());
            let matrix = tensor
                .to_shape((dimension, state.len() / dimension))
                .expect("the element count matches the shape");
            density.assign(&matrix.dot(&matrix.t().mapv(|z| z.conj())));
        }
        Ok(densities)
    }
}

impl UnitaryNetwork {
    /// The fidelity of each output with its target.
    pub fn fidelities(
        &self,
        inputs: ArrayView2<'_, Complex64>,
        targets: ArrayView2<'_, Complex64>,
        context: &ExecutionContext,
    ) -> Result<Array1<f64>> {
        let densities = self.transform(inputs, context)?;
        sim::Error::check_shape("the targets", &densities.shape()[..2], targets.shape())?;
        for (row, target) in targets.outer_iter().enumerate() {
            let norm = crate::math::array_norm(target);
            if !(0.9999..=1.0001).contains(&norm) {
                let subject = format!("the target in row {row}");
                return Err(Error::invalid(subject, "a unit vector", format!("norm {norm}")));
            }
        }
        let pairs = densities.axis_iter(Axis(0)).zip(targets.outer_iter());
        Ok(pairs.map(|(density, target)| target.mapv(|z| z.conj()).dot(&density.dot(&target)).re).collect())
    }
}

/// Extends states of `qubit_count` qubits to all wires of `circuit`, with the other wires in `|0>`.
fn pad_states(
    states: ArrayView2<'_, Complex64>,
    qubit_count: usize,
    circuit: &Circuit,
) -> Result<Array2<Complex64>> {
    sim::Error::check_shape("the input states", &[states.nrows(), 1 << qubit_count], states.shape())?;
    let (row_count, wire_count) = (states.nrows(), circuit.n_qubits());
    memory_limit::require(Bytes(48.0 * row_count as f64 * (wire_count as f64).exp2()), |_| {
        (format!("{row_count} states on {wire_count} wires"), "use fewer states or wires".into())
    })?;
    let mut padded = Array2::zeros((row_count, 1 << wire_count));
    padded.slice_mut(s![.., ..;1isize << (wire_count - qubit_count)]).assign(&states);
    Ok(padded)
}

fn make_options(threads: Option<std::num::NonZero<usize>>) -> Options {
    Options { threads, ..Options::default() }
}

impl CircuitModel for UnitaryNetwork {
    fn build_circuit(&self) -> Result<Circuit> {
        Ok(self.params.circuit(self.record.inputs)?.bind(&[], &self.weights)?)
    }
}

impl Persist for UnitaryNetwork {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("settings", &self.params)?;
        file.write_field("fit", &self.record)?;
        file.write_tensor("weights", &[self.weights.len()], &self.weights);
        Ok(())
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let (params, record): (UnitaryParams, Record) =
            (file.read_field("settings")?, file.read_field("fit")?);
        let weights = file.read_tensor(
            "weights",
            &[params.circuit(record.inputs).map_err(Error::model_file)?.n_weights()],
        )?;
        Ok(Self { params, preprocessor: Preprocessor::of_states(record.inputs), record, weights })
    }
}

impl Fitted for UnitaryNetwork {
    type Params = UnitaryParams;
    type Attributes = LossHistory;

    fn params(&self) -> &UnitaryParams {
        &self.params
    }

    fn attributes(&self) -> LossHistory {
        LossHistory { loss_history: self.record.loss_history.clone() }
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    fn resources(&self) -> Result<ModelResources> {
        let circuit = self.params.circuit(self.record.inputs)?;
        Ok(ModelResources {
            fit: Cost::exact(&circuit, self.record.circuit_runs)?,
            prediction: Cost::exact(&circuit, 1)?,
        })
    }
}
