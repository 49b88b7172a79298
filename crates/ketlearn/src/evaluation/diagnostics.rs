//! Metrics that indicate, before training, whether a circuit or a kernel is trainable.
//!
//! Each draws every input and weight of a circuit uniformly from 0 to 2 pi.
//!
//! ```
//! use ketlearn::evaluation::diagnostics::{self, Sampling};
//! use ketlearn::{Circuit, PauliSum};
//!
//! let mut circuit = Circuit::new(1)?;
//! let w = circuit.weights("weights", &[1])?;
//! let variance = diagnostics::gradient_variance(circuit.gate("ry", w, [0])?, PauliSum::z(0).into(), &Sampling::default())?;
//! assert!((variance[0] - 0.5).abs() < 0.05);
//! # Ok::<(), ketlearn::Error>(())
//! ```

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rand::RngExt;

use crate::error::check_range;
use crate::models::kernel::Kernel;
use crate::{
    Batch, Circuit, Complex64, Cotangent, Error, Observable, Options, Pauli, PauliSum, Program, Readout,
    Result, random,
};

/// The maximum number of samples.
pub const MAX_SAMPLES: usize = 100_000_000;

/// The number of bins of the histogram of fidelities, as in Sim, Johnson and Aspuru-Guzik (2019).
const BIN_COUNT: usize = 75;

/// The maximum number of values in one chunk of samples.
const CHUNK_SIZE: usize = 1 << 21;

/// How a circuit's inputs and weights are sampled, and how it is run.
#[derive(Debug, Clone)]
pub struct Sampling {
    /// The number of samples, from 2 to [`MAX_SAMPLES`].
    pub n_samples: usize,
    /// Their seed.
    pub seed: u64,
    /// The precision, threads and noise.
    pub options: Options,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { n_samples: 5000, seed: 0, options: Options::default() }
    }
}

impl Sampling {
    /// Compiles the circuit with its weights as additional inputs, so that every sample is one row of a batch.
    fn compile(&self, circuit: &Circuit, readout: Readout) -> Result<Program> {
        check_range("n_samples", self.n_samples, 2..=MAX_SAMPLES)?;
        let mut flat = Circuit::new(circuit.n_qubits())?;
        let (inputs, weights) = (flat.inputs(circuit.n_inputs())?, flat.inputs(circuit.n_weights())?);
        Ok(flat
            .compose(circuit, &Vec::from_iter(0..circuit.n_qubits()), &inputs, &weights)?
            .compile(readout, &self.options)?)
    }

    /// Calls `visit` with batches that together have `rows_per_sample` rows for each sample.
    fn for_each_batch(
        &self,
        program: &Program,
        rows_per_sample: usize,
        mut visit: impl FnMut(&Batch<'_>) -> Result<()>,
    ) -> Result<()> {
        let column_count = program.circuit().n_inputs();
        let size = (CHUNK_SIZE / column_count.saturating_add(program.width())).max(1);
        let mut stream = random::stream(self.seed, "diagnostics", 0, 0);
        (0..self.n_samples).step_by(size).try_for_each(|first| {
            let rows = size.min(self.n_samples - first) * rows_per_sample;
            let inputs = Array2::from_shape_simple_fn((rows, column_count), || stream.random_range(0.0..TAU));
            visit(&Batch {
                seed: self.seed,
                first_row: first * rows_per_sample,
                ..Batch::new(inputs.view(), &[])
            })
        })
    }

    fn require_pure(&self, circuit: &Circuit, subject: &str) -> Result<()> {
        if circuit.is_dynamic() || self.options.noise.apply(circuit)?.is_noisy() {
            let reason = "it needs a circuit that ends in a pure state, without noise, measurement or reset";
            return Err(Error::unsupported(subject, reason));
        }
        Ok(())
    }
}

/// For each weight, computes the variance of the observable's derivative with respect to it.
///
/// An exponential decay with the number of qubits indicates a barren plateau (McClean and others, 2018).
pub fn gradient_variance(
    circuit: &Circuit,
    observable: Observable,
    sampling: &Sampling,
) -> Result<Array1<f64>> {
    if circuit.n_weights() == 0 {
        return Err(Error::invalid("the number of weights of the circuit", "at least 1", 0));
    }
    let program = sampling.compile(circuit, Readout::Expectations(vec![observable]))?;
    let [mut sums, mut squares] = [(); 2].map(|()| Array1::zeros(circuit.n_weights()));
    sampling.for_each_batch(&program, 1, |batch| {
        let ones = Array2::ones((batch.rows(), 1));
        let gradients = program.pull_back(batch, Default::default(), Cotangent::Real(ones.view()))?.inputs;
        let derivatives = gradients.slice(s![.., circuit.n_inputs()..]);
        sums += &derivatives.sum_axis(Axis(0));
        squares += &derivatives.mapv(|derivative| derivative * derivative).sum_axis(Axis(0));
        Ok(())
    })?;
    let count = sampling.n_samples as f64;
    Ok(((squares - &sums * &sums / count) / (count - 1.0)).mapv(|variance: f64| variance.max(0.0)))
}

/// How [`expressibility`] divides the fidelities from 0 to 1 into bins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Bins {
    /// Each is equally probable for Haar-random states.
    #[default]
    EqualMass,
    /// Each is equally wide, as in the paper. From about 9 qubits, all Haar-random pairs are in the first.
    EqualWidth,
}

/// The Kullback-Leibler divergence of the fidelities between pairs of the circuit's states from those of
/// Haar-random states, over 75 bins (Sim, Johnson and Aspuru-Guzik, 2019). Smaller is more expressive.
pub fn expressibility(circuit: &Circuit, bins: Bins, sampling: &Sampling) -> Result<f64> {
    sampling.require_pure(circuit, "expressibility")?;
    let program = sampling.compile(circuit, Readout::State)?;
    // A Haar-random pair has a fidelity above f with probability (1 - f)^(dimension - 1).
    let compute_log_tail = |fidelity: f64| (program.width() - 1) as f64 * (-fidelity.min(1.0)).ln_1p();
    let mut counts = [0usize; BIN_COUNT];
    sampling.for_each_batch(&program, 2, |batch| {
        for pair in program.run(batch)?.into_complex().axis_chunks_iter(Axis(0), 2) {
            let overlap: Complex64 = pair.row(0).iter().zip(pair.row(1)).map(|(a, b)| a.conj() * b).sum();
            let position = match bins {
                Bins::EqualMass => -compute_log_tail(overlap.norm_sqr()).exp_m1(),
                Bins::EqualWidth => overlap.norm_sqr(),
            };
            counts[((position * BIN_COUNT as f64) as usize).min(BIN_COUNT - 1)] += 1;
        }
        Ok(())
    })?;
    let term = |(bin, count): (usize, usize)| {
        let [low, high] = [bin, bin + 1].map(|edge| compute_log_tail(edge as f64 / BIN_COUNT as f64));
        let log_haar_mass = match bins {
            Bins::EqualMass => -(BIN_COUNT as f64).ln(),
            Bins::EqualWidth => low + (-(high - low).exp_m1()).ln(),
        };
        let frequency = count as f64 / sampling.n_samples as f64;
        frequency * (frequency.ln() - log_haar_mass)
    };
    Ok(counts.into_iter().enumerate().filter(|&(_, count)| count > 0).map(term).sum())
}

/// The mean Meyer-Wallach entanglement of the circuit's states: 0 for products, and 1 where every qubit on its
/// own is fully mixed.
pub fn entangling_capability(circuit: &Circuit, sampling: &Sampling) -> Result<f64> {
    sampling.require_pure(circuit, "entanglement")?;
    let list_paulis = |qubit| [Pauli::X, Pauli::Y, Pauli::Z].map(|pauli| PauliSum::single(pauli, qubit));
    let program =
        sampling.compile(circuit, Readout::expectations((0..circuit.n_qubits()).flat_map(list_paulis)))?;
    let mut squares = 0.0;
    sampling.for_each_batch(&program, 1, |batch| {
        squares += program.run(batch)?.into_real()?.fold(0.0, |sum, value| sum + value * value);
        Ok(())
    })?;
    Ok((1.0 - squares / (sampling.n_samples * circuit.n_qubits()) as f64).max(0.0))
}

/// The statistics of a kernel's off-diagonal values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Concentration {
    /// Their mean.
    pub mean: f64,
    /// Their variance. If it decays exponentially with the qubits, distinguishing rows takes exponentially many shots
    /// (Thanasilp and others, 2024).
    pub variance: f64,
}

/// Computes the statistics of `kernel` over all pairs of different rows of `x`.
pub fn kernel_concentration(
    kernel: &Kernel,
    x: ArrayView2<'_, f64>,
    context: &crate::ExecutionContext,
) -> Result<Concentration> {
    if x.nrows() < 2 {
        return Err(Error::invalid("the number of rows", "at least 2", x.nrows()));
    }
    let gram = kernel.matrix(x, None, context)?;
    let entries = || gram.indexed_iter().filter(|((row, column), _)| row < column).map(|(_, entry)| entry);
    let pairs = (x.nrows() * (x.nrows() - 1) / 2) as f64;
    let mean = entries().sum::<f64>() / pairs;
    Ok(Concentration { mean, variance: entries().map(|entry| (entry - mean).powi(2)).sum::<f64>() / pairs })
}
