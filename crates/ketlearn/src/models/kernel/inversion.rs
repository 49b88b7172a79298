//! Fidelities from samples: one row's circuit, the other's inverse, and the fraction of all-zero outcomes.

use ndarray::{Array2, ArrayView2, s};

use crate::sampler::{LoweredEncodings, Remote};
use crate::{Batch, Circuit, Device, Instruction, Result};

/// The maximum number of input values in one submission to the device.
const MAX_SUBMITTED_INPUTS: usize = 1 << 21;

/// The inversion test of a circuit, loaded on a device.
pub struct InversionTest {
    remote: Remote,
    weights: Vec<f64>,
    shots: u64,
}

impl InversionTest {
    /// Loads the test, and converts the rows of `batch` to the inputs that [`matrix`](Self::matrix) takes.
    pub fn new(
        device: &Device,
        circuit: &Circuit,
        batch: &Batch<'_>,
        shot_count: u64,
    ) -> Result<(Self, Array2<f64>)> {
        let lowered = LoweredEncodings::new(circuit)?;
        let (single, qubits) = (&lowered.circuit, Vec::from_iter(0..circuit.n_qubits()));
        let mut pair = single.clone();
        let (second, weights) = (pair.inputs(single.n_inputs())?, single.weight_symbols());
        pair.compose(&single.inverse()?, &qubits, &second, &weights)?;
        pair.extend(qubits.iter().map(|&qubit| Instruction::Measure { qubit, bit: qubit }))?;
        let test = Self {
            remote: device.load_for_sampling(&pair)?,
            weights: batch.weights.into(),
            shots: shot_count,
        };
        Ok((test, lowered.compute_inputs(batch)?))
    }

    /// Estimates the fidelity of each row of `x` with each row of `y`, or with each later row of `x`. Equal rows are not run.
    pub fn matrix(&self, x: ArrayView2<'_, f64>, y: Option<ArrayView2<'_, f64>>) -> Result<Array2<f64>> {
        let (is_upper_triangle, y, width) =
            (y.is_none(), y.as_ref().map_or(x.view(), |y| y.view()), x.ncols());
        let mut matrix = Array2::ones((x.nrows(), y.nrows()));
        let mut pairs = ndarray::indices(matrix.dim())
            .into_iter()
            .filter(|&(i, j)| (j > i || !is_upper_triangle) && x.row(i) != y.row(j));
        loop {
            let chunk: Vec<_> = pairs.by_ref().take(MAX_SUBMITTED_INPUTS.div_ceil(2 * width + 1)).collect();
            if chunk.is_empty() {
                return Ok(matrix);
            }
            let (mut inputs, mut zero_counts) =
                (Array2::zeros((chunk.len(), 2 * width)), vec![0; chunk.len()]);
            for (mut pair_inputs, &(i, j)) in inputs.outer_iter_mut().zip(&chunk) {
                pair_inputs.slice_mut(s![..width]).assign(&x.row(i));
                pair_inputs.slice_mut(s![width..]).assign(&y.row(j));
            }
            self.remote.sample(
                &Batch::new(inputs.view(), &self.weights),
                self.shots,
                &mut |pair, bits, count| {
                    zero_counts[pair] += if bits.contains(&true) { 0 } else { count };
                },
            )?;
            for (pair, count) in chunk.into_iter().zip(zero_counts) {
                matrix[pair] = count as f64 / self.shots as f64;
            }
        }
    }
}
