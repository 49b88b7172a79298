//! The forward and backward pass of a model: linear map, circuit, linear map.
//!
//! Both maps are matrix products outside the circuit. The split of rows into tasks depends only on the row count,
//! and each task runs all three parts, forward and backward, while its rows are in cache.

use std::num::NonZero;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2, Axis};

use super::layout::{Layout, ParameterViews};
use super::loss::Loss;
use super::rows::{allocate_zeros, apply_affine, gather_rows, split_states, sum_columns};
use super::{Optimizer, VariationalParams};
use crate::data::row_seeds::hash_rows;
use crate::memory_limit::{self, Bytes};
use crate::{
    Batch, Cotangent, Error, ExecutionContext, Options, PauliSum, Program, Readout, Result, interrupt,
    random, threads,
};

/// The target number of amplitudes in a task, subject to the row limits below.
const AMPLITUDES_PER_TASK: usize = 1 << 14;
/// The lane count of the widest SIMD vector.
const MIN_TASK_ROWS: usize = 16;
/// Large enough to amortize the dispatch of a task to a thread, even on few qubits.
const MAX_TASK_ROWS: usize = 128;
/// From this qubit count on, the circuit dominates time and memory. Tasks then run sequentially and the program is
/// multithreaded, so that its memory check covers all threads.
const WIDE_QUBITS: usize = 16;
/// The rows of such a task, which the program distributes over its threads.
const WIDE_TASK_ROWS: usize = 256;
/// The rows of a task on a device that schedules its own batches.
const DEVICE_TASK_ROWS: usize = 1 << 16;

/// The seed of an evaluation's shots, and what each row's random stream is derived from.
#[derive(Clone, Copy)]
pub(super) enum ShotSeed {
    ByPosition(u64),
    ByContent(u64),
}

/// A layout with its compiled program.
pub(super) struct Network {
    pub layout: Layout,
    program: Program,
    accepts_seed: bool,
    /// For the natural gradient: the circuit whose weights are all angles, without shots or noise.
    metric_program: OnceLock<Program>,
    /// The number of concurrent tasks.
    threads: usize,
    task_rows: usize,
}

impl Network {
    pub fn new(layout: Layout, params: &VariationalParams, context: &ExecutionContext) -> Result<Self> {
        let qubit_count = layout.circuit.n_qubits();
        // A density matrix has as many entries as a state of twice the qubits.
        let width =
            if params.noise.apply(&layout.circuit)?.is_noisy() { 2 * qubit_count } else { qubit_count };
        let capabilities = context.device.capabilities();
        let (threads, program_threads, task_rows) = if capabilities.schedules_batches {
            (1, context.threads, DEVICE_TASK_ROWS)
        } else if width < WIDE_QUBITS {
            let rows = (AMPLITUDES_PER_TASK >> width).clamp(MIN_TASK_ROWS, MAX_TASK_ROWS);
            (threads::resolve_thread_count(context.threads), NonZero::new(1), rows)
        } else {
            (1, context.threads, WIDE_TASK_ROWS)
        };
        let options = context.device.apply_to(Options {
            dtype: params.dtype,
            threads: program_threads,
            shots: params.shots,
            noise: params.noise.clone(),
            input_gradients: layout.has_encoder(),
            ..Options::default()
        });
        let program = layout
            .circuit
            .compile(Readout::expectations(layout.readout.iter().copied().map(PauliSum::z)), &options)?;
        Ok(Self {
            layout,
            program,
            accepts_seed: capabilities.accepts_seed,
            metric_program: OnceLock::new(),
            threads,
            task_rows,
        })
    }

    /// Fails unless the gradients of `batch` rows and the optimizer's state fit in memory.
    pub fn require_memory(&self, batch: usize, optimizer: Optimizer) -> Result<()> {
        let parameter_count = self.layout.n_parameters();
        let copy_count = optimizer.count_stored_vectors(parameter_count) + batch.div_ceil(self.task_rows);
        Ok(memory_limit::require(Bytes(8.0 * parameter_count as f64 * copy_count as f64), |_| {
            let job = format!("training {parameter_count} parameters on batches of {batch} rows");
            (job, "use fewer features, layers or rows in a batch".into())
        })?)
    }

    /// Computes the head's outputs for every row.
    pub fn compute_outputs(
        &self,
        parameters: &[f64],
        features: ArrayView2<'_, f64>,
        shots: ShotSeed,
    ) -> Result<Array2<f64>> {
        let parts = self.layout.split_parameters(parameters);
        let mut outputs = allocate_zeros(features.nrows(), self.layout.outputs)?;
        let tasks = (features.axis_chunks_iter(Axis(0), self.task_rows))
            .zip(outputs.axis_chunks_iter_mut(Axis(0), self.task_rows));
        threads::map(self.threads, tasks.enumerate(), |(task, (features, mut outputs))| {
            let values = self.compute_expectations(&parts, features, task * self.task_rows, shots)?;
            outputs.assign(&apply_affine(values.view(), parts.head, parts.head_bias)?);
            Ok::<_, Error>(())
        })?;
        if outputs.iter().any(|output| !output.is_finite()) {
            return Err(Error::model_file("its weights are so large that the predictions overflow"));
        }
        Ok(outputs)
    }

    /// Computes `Z` of each readout qubit, for rows whose indices start at `first_row`.
    fn compute_expectations(
        &self,
        parts: &ParameterViews<'_>,
        features: ArrayView2<'_, f64>,
        first_row: usize,
        shots: ShotSeed,
    ) -> Result<Array2<f64>> {
        if self.layout.is_classical {
            return Ok(features.to_owned());
        }
        let (row_features, states) = split_states(features, self.layout.features);
        let (inputs, states) = (encode(parts, row_features)?, states.as_ref().map(|states| states.view()));
        let (ShotSeed::ByPosition(seed) | ShotSeed::ByContent(seed)) = shots;
        let batch = Batch { seed, first_row, states, ..Batch::new(inputs.view(), parts.circuit) };
        let is_seeded = self.program.options().is_random() && self.accepts_seed;
        if matches!(shots, ShotSeed::ByPosition(_)) || !is_seeded {
            return Ok(self.program.run(&batch)?.into_real()?);
        }
        let mut values = Array2::zeros((batch.rows(), self.program.width()));
        for (row, key) in hash_rows(features).into_iter().enumerate() {
            interrupt::check()?;
            let seed = random::derive(seed, "prediction shots", key);
            let single_row = Batch { seed, first_row: 0, ..batch.slice(row..row + 1) };
            values.row_mut(row).assign(&self.program.run(&single_row)?.into_real()?.row(0));
        }
        Ok(values)
    }

    /// Computes the Fubini-Study metric of the parameters in the [`Layout::angle_range`], averaged over the rows.
    pub fn compute_metric(&self, parameters: &[f64], features: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
        let angles = &parameters[self.layout.angle_range()];
        if angles.is_empty() {
            return Ok(Array2::zeros((0, 0)));
        }
        let program = match self.metric_program.get() {
            Some(program) => program,
            None => {
                let options = Options { threads: self.program.options().threads, ..Options::default() };
                let program =
                    self.layout.build_angle_circuit()?.compile(self.program.readout().clone(), &options)?;
                self.metric_program.get_or_init(|| program)
            }
        };
        let (parts, (features, states)) =
            (self.layout.split_parameters(parameters), split_states(features, self.layout.features));
        let inputs =
            if self.layout.has_encoder() { features.dot(&parts.encoder) } else { features.to_owned() };
        let states = states.as_ref().map(|states| states.view());
        Ok(program.metric(&Batch { states, ..Batch::new(inputs.view(), angles) })?)
    }

    /// Computes the mean loss of the given `rows` of `features`, and its gradient with respect to the parameters.
    pub fn compute_gradient(
        &self,
        parameters: &[f64],
        features: ArrayView2<'_, f64>,
        loss: Loss<'_>,
        rows: &[usize],
        seed: u64,
    ) -> Result<(f64, Vec<f64>)> {
        let parts = self.layout.split_parameters(parameters);
        // Tasks have equal sizes, to balance the load.
        let size = rows.len().div_ceil(rows.len().div_ceil(self.task_rows)).next_multiple_of(MIN_TASK_ROWS);
        let tasks = threads::map(self.threads, rows.chunks(size).enumerate(), |(task, rows)| {
            self.sum_gradients(&parts, gather_rows(features, rows).view(), loss, rows, seed, task * size)
        })?;
        let row_weight = 1.0 / rows.len() as f64;
        let (mut value, mut gradient) = (0.0, vec![0.0; parameters.len()]);
        for (task_value, task_gradient) in tasks {
            value += row_weight * task_value;
            gradient.iter_mut().zip(task_gradient).for_each(|(sum, term)| *sum += row_weight * term);
        }
        Ok((value, gradient))
    }

    fn sum_gradients(
        &self,
        parts: &ParameterViews<'_>,
        features: ArrayView2<'_, f64>,
        loss: Loss<'_>,
        rows: &[usize],
        seed: u64,
        first_row: usize,
    ) -> Result<(f64, Vec<f64>)> {
        if self.layout.is_classical {
            let mut output_gradient = apply_affine(features, parts.head, parts.head_bias)?;
            let value = loss.differentiate(rows, &mut output_gradient);
            return Ok((
                value,
                features
                    .t()
                    .dot(&output_gradient)
                    .iter()
                    .copied()
                    .chain(sum_columns(&output_gradient))
                    .collect(),
            ));
        }
        let (features, states) = split_states(features, self.layout.features);
        let (angles, states) = (encode(parts, features)?, states.as_ref().map(|states| states.view()));
        let batch = Batch { seed, first_row, states, ..Batch::new(angles.view(), parts.circuit) };
        let (values, pullback) = self.program.vjp(&batch)?;
        let values = values.into_real()?;
        let mut output_gradient = apply_affine(values.view(), parts.head, parts.head_bias)?;
        let value = loss.differentiate(rows, &mut output_gradient);

        let value_gradient = output_gradient.dot(&parts.head.t());
        let gradients = self.program.pull_back(&batch, pullback, Cotangent::Real(value_gradient.view()))?;
        let mut gradient = Vec::with_capacity(self.layout.n_parameters());
        if self.layout.has_encoder() {
            gradient.extend(&features.t().dot(&gradients.inputs));
            gradient.extend(sum_columns(&gradients.inputs));
        }
        gradient.extend(&gradients.weights);
        if !self.layout.has_fixed_head {
            gradient.extend(&values.t().dot(&output_gradient));
            gradient.extend(sum_columns(&output_gradient));
        }
        Ok((value, gradient))
    }
}

/// Computes the circuit's inputs from the features.
pub(super) fn encode(parts: &ParameterViews<'_>, features: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    if parts.encoder.is_empty() {
        return Ok(features.to_owned());
    }
    apply_affine(features, parts.encoder, parts.encoder_bias)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::variational::Architecture;
    use crate::models::variational::loss::LossTarget;
    use crate::{Channel, Circuit};

    fn make_custom_circuit() -> Circuit {
        let mut circuit = Circuit::new(3).unwrap();
        let (x, w) = (circuit.inputs(2).unwrap(), circuit.weights("w", &[2]).unwrap());
        circuit.gate("ry", [&x[0] * &w[0]], [0]).unwrap().gate("rx", [&x[1] + &w[0]], [2]).unwrap();
        circuit.gate("cry", [w[1].clone()], [0, 1]).unwrap();
        circuit
    }

    #[test]
    fn gradients_equal_finite_differences() {
        use Architecture::{Amplitude, ConvPool, Dressed, Linear, Reuploading};
        let features = Array2::from_shape_fn((300, 2), |(row, column)| ((3 * row + column) as f64).sin());
        let classes: Vec<_> = (0..300).map(|row| row % 3).collect();
        let binary_classes: Vec<_> = (0..300).map(|row| row % 2).collect();
        let numbers: Vec<_> = (0..300).map(|row| f64::from(row).cos()).collect();
        let weights: Vec<_> = (0..300).map(|row| 0.5 * f64::from(1 + row % 3)).collect();
        // The rows are unsorted, and span several tasks.
        let rows: Vec<_> = (10..300).rev().collect();
        for architecture in
            [Reuploading, Dressed, Amplitude, ConvPool, Linear, Architecture::Circuit(make_custom_circuit())]
        {
            let exact = VariationalParams {
                architecture,
                n_qubits: Some(3),
                n_layers: 2,
                ..VariationalParams::default()
            };
            let mut noisy = exact.clone();
            noisy.noise.add(Channel::depolarizing(0.05, 1).unwrap(), Some(&["ry"]), None).unwrap();
            let fixed_head_case = exact
                .architecture
                .has_fixed_head(2)
                .then(|| (exact.clone(), LossTarget::BinaryIndicators(&binary_classes), 2));
            for (params, target, outputs) in
                [(exact, LossTarget::Classes(&classes), 3), (noisy, LossTarget::Numbers(&numbers), 1)]
                    .into_iter()
                    .chain(fixed_head_case)
            {
                let loss = Loss { target, weights: &weights };
                let network = Network::new(
                    Layout::new(&params, 2, None, outputs).unwrap(),
                    &params,
                    &ExecutionContext::default(),
                )
                .unwrap();
                let evaluate = |parameters: &[f64]| {
                    let (value, mut gradient) =
                        network.compute_gradient(parameters, features.view(), loss, &rows, 0).unwrap();
                    (value + network.layout.apply_penalty(0.1, parameters, Some(&mut gradient)), gradient)
                };
                let parameters = network.layout.draw_initial_parameters(1);
                for (index, derivative) in evaluate(&parameters).1.into_iter().enumerate() {
                    let [forward, backward] = [1e-5, -1e-5].map(|shift| {
                        let mut shifted = parameters.clone();
                        shifted[index] += shift;
                        evaluate(&shifted).0
                    });
                    assert!(
                        (derivative - (forward - backward) / 2e-5).abs() < 1e-8,
                        "parameter {index} of {params:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn metric_includes_the_encoder_bias() {
        let params = VariationalParams { n_qubits: Some(1), n_layers: 1, ..VariationalParams::default() };
        let network =
            Network::new(Layout::new(&params, 1, None, 1).unwrap(), &params, &ExecutionContext::default())
                .unwrap();
        let metric = network
            .compute_metric(&network.layout.draw_initial_parameters(0), ndarray::array![[0.1]].view())
            .unwrap();
        assert!(metric.len() == 4 && metric.iter().all(|entry| (entry - 0.25).abs() < 1e-12));
    }

    #[test]
    fn metric_of_a_weight_shared_by_two_qubits_is_one_half() {
        let mut circuit = Circuit::new(2).unwrap();
        let (x, w) = (circuit.inputs(1).unwrap(), circuit.weights("w", &[1]).unwrap());
        circuit.gate("ry", [&x[0] + &w[0]], [0]).unwrap().gate("ry", [w[0].clone()], [1]).unwrap();
        let params = VariationalParams {
            architecture: Architecture::Circuit(circuit),
            ..VariationalParams::default()
        };
        let network =
            Network::new(Layout::new(&params, 1, None, 1).unwrap(), &params, &ExecutionContext::default())
                .unwrap();
        let metric = network
            .compute_metric(&network.layout.draw_initial_parameters(0), ndarray::array![[0.1], [0.7]].view())
            .unwrap();
        assert!(metric.len() == 1 && (metric[[0, 0]] - 0.5).abs() < 1e-12);
    }
}
