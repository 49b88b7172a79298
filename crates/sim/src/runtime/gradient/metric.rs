//! The Fubini-Study metric, `Re(<di psi|dj psi> - <di psi|psi><psi|dj psi>)`, in full.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView1, ArrayView2, s};

use super::shift::ShiftEvaluator;
use super::shiftable_circuit::ShiftableCircuit;
use super::weights_as_inputs;
use crate::backend::chunking;
use crate::backend::columns::inputs_and_weights;
use crate::runtime;
use crate::support::interrupt;
use crate::support::memory_limit::{self, Bytes};
use crate::{Batch, Circuit, Error, Executable, Gradient, Options, Readout, Result};

/// A circuit, compiled for the metric of its weights.
pub struct Metric {
    states: Box<dyn Executable>,
    evaluator: ShiftEvaluator,
}

impl Metric {
    pub fn new(circuit: &Circuit, options: &Options) -> Result<Self> {
        if circuit.is_noisy() || circuit.is_dynamic() {
            return Err(Error::unsupported(
                format!(
                    "the metric of a circuit with {}",
                    if circuit.is_noisy() { "noise" } else { "a measurement or a reset" }
                ),
                "the circuit must end in a pure state",
            ));
        }
        let options = options.exact();
        let shiftable = ShiftableCircuit::new(
            &weights_as_inputs(circuit)?,
            |angle| angle.inputs_needed() > circuit.n_inputs(),
            true,
        )?;
        Ok(Self {
            states: runtime::compile_readout(circuit, &Readout::State, &options)?,
            evaluator: ShiftEvaluator::new(shiftable, &Readout::State, &options)?,
        })
    }

    /// The mean of the metric over the rows.
    pub fn compute_mean(&self, batch: &Batch<'_>) -> Result<Array2<f64>> {
        let ShiftEvaluator { shiftable, width, .. } = &self.evaluator;
        let (weight_count, columns, tangent_count) =
            (batch.weights.len(), shiftable.kinds.len(), shiftable.differentiated.len());
        let required_bytes = 16.0 * (tangent_count + weight_count) as f64 * *width as f64
            + 8.0 * (weight_count as f64).powi(2);
        memory_limit::require(Bytes(required_bytes), |available| {
            let hint =
                format!("about {:.0} weights would fit", weight_count as f64 * available.0 / required_bytes);
            (format!("the metric of {weight_count} weights"), hint)
        })?;
        let mut tangent_index = vec![0; columns];
        shiftable
            .differentiated
            .iter()
            .enumerate()
            .for_each(|(index, &column)| tangent_index[column] = index);

        let mut metric = Array2::zeros((weight_count, weight_count));
        for rows in chunking::split_rows(batch.rows(), self.evaluator.bytes_per_row(*width)) {
            let chunk = batch.slice(rows.clone());
            let (states, inputs) = (self.states.run(&chunk)?.into_complex(), inputs_and_weights(&chunk));
            let flat = Batch { inputs: inputs.view(), weights: &[], ..chunk.view() };

            // The derivative of each state with respect to each differentiated column, with real and imaginary parts
            // interleaved.
            let mut tangents = ndarray::Array3::<f64>::zeros((rows.len(), tangent_count, 2 * width));
            let point = shiftable.columns.evaluate(&flat)?;
            self.evaluator.differentiate(
                &flat,
                &point,
                Gradient::ParameterShift,
                |row, column, weight, state| {
                    let mut sums = tangents.slice_mut(s![row, tangent_index[column], ..]);
                    sums.iter_mut()
                        .zip(state.iter().flat_map(|z| [z.re, z.im]))
                        .for_each(|(sum, part)| *sum += weight * part);
                },
            )?;

            for ((tangents, state), inputs) in
                tangents.outer_iter().zip(states.outer_iter()).zip(inputs.outer_iter())
            {
                let mut tangents = self.chain_to_weights(tangents, inputs, weight_count)?;
                // A tangent of the unit sphere has no real overlap with psi, so only its component along i psi is
                // projected out.
                let i_psi: ndarray::Array1<_> = state.iter().flat_map(|z| [-z.im, z.re]).collect();
                for mut tangent in tangents.outer_iter_mut() {
                    let overlap = tangent.dot(&i_psi);
                    tangent.scaled_add(-overlap, &i_psi);
                }
                for band in chunking::split_rows(weight_count, 8 * weight_count.max(2 * width)) {
                    interrupt::check()?;
                    let (band_tangents, mut sums) =
                        (tangents.slice(s![band.clone(), ..]), metric.slice_mut(s![band, ..]));
                    general_mat_mul(1.0 / batch.rows() as f64, &band_tangents, &tangents.t(), 1.0, &mut sums);
                }
            }
        }
        Ok(metric)
    }

    /// Applies the chain rule for one row, from `tangents` of the differentiated columns to those of the weights, which
    /// are the last of `symbols`.
    fn chain_to_weights(
        &self,
        tangents: ArrayView2<'_, f64>,
        symbols: ArrayView1<'_, f64>,
        weight_count: usize,
    ) -> Result<Array2<f64>> {
        let shiftable = &self.evaluator.shiftable;
        let mut sums = Array2::zeros((weight_count, tangents.ncols()));
        for range in chunking::split_rows(
            shiftable.differentiated.len(),
            self.evaluator.bytes_per_row(1) + 8 * symbols.len(),
        ) {
            interrupt::check()?;
            let copies = symbols.broadcast((range.len(), symbols.len())).expect("a row can be repeated");
            let mut units = Array2::zeros((range.len(), shiftable.kinds.len()));
            shiftable.differentiated[range.clone()]
                .iter()
                .enumerate()
                .for_each(|(row, &column)| units[[row, column]] = 1.0);
            let chain =
                shiftable.pull_back(&shiftable.columns.evaluate(&Batch::new(copies, &[]))?, units)?.inputs;
            let chain = chain.slice(s![.., symbols.len() - weight_count..]);
            general_mat_mul(1.0, &chain.t(), &tangents.slice(s![range, ..]), 1.0, &mut sums);
        }
        Ok(sums)
    }
}
