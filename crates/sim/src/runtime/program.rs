//! A compiled circuit, and the validation of its arguments.

use std::sync::OnceLock;

use ndarray::{Array2, Array3, ArrayView2, s};
use num_complex::Complex64;

use crate::backend::accelerator::Resident;
use crate::backend::chunking;
use crate::backend::columns::inputs_and_weights;
use crate::backend::executor::SavedContext;
use crate::runtime::gradient::metric::Metric;
use crate::runtime::gradient::second_order::SecondOrder;
use crate::runtime::gradient::shift::ShiftExecutable;
use crate::runtime::gradient::weights_as_inputs;
use crate::runtime::{self, BasisCheck};
use crate::support::threads::get_or_try_init;
use crate::{
    Batch, Circuit, Cotangent, Error, Executable, Gradient, Gradients, Options, Readout, Result, Values,
};

/// The maximum deviation of an initial state's squared norm from 1. It admits states rounded to float32.
const NORM_TOLERANCE: f64 = 1e-4;

/// A circuit and a readout, compiled. It holds no state between calls, and threads may share it.
pub struct Program {
    circuit: Circuit,
    /// The circuit with the noise model's channels.
    prepared: Circuit,
    readout: Readout,
    width: usize,
    options: Options,
    bits: BasisCheck,
    executable: Box<dyn Executable>,
    // Each of these is compiled when it is first used.
    per_row: OnceLock<Box<dyn Executable>>,
    metric: OnceLock<Metric>,
    second_order: OnceLock<SecondOrder>,
}

/// The context that [`Program::vjp`] saves for [`Program::pull_back`]. The default is empty.
#[derive(Default)]
pub struct Pullback(SavedContext);

/// The derivative of every value of every row.
#[derive(Debug, Clone, PartialEq)]
pub struct Jacobian {
    /// With respect to the row's inputs, with shape (rows, values, inputs).
    pub inputs: Array3<f64>,
    /// With respect to the weights, with shape (rows, values, weights).
    pub weights: Array3<f64>,
}

impl Circuit {
    /// Compiles the circuit, to be called on many batches.
    pub fn compile(&self, readout: Readout, options: &Options) -> Result<Program> {
        readout.check(self)?;
        let prepared = runtime::prepare_circuit(self, options)?;
        Ok(Program {
            executable: compile_differentiable(&prepared, self.n_inputs(), &readout, options)?,
            circuit: self.clone(),
            width: readout.width(&prepared),
            prepared,
            readout,
            options: options.clone(),
            bits: BasisCheck::new(self),
            per_row: OnceLock::new(),
            metric: OnceLock::new(),
            second_order: OnceLock::new(),
        })
    }
}

/// Compiles the circuit with the gradient method of `options`. Its first `input_count` inputs are the user's.
fn compile_differentiable(
    circuit: &Circuit,
    input_count: usize,
    readout: &Readout,
    options: &Options,
) -> Result<Box<dyn Executable>> {
    let exact = options.shots.is_none() && options.trajectories.is_none();
    if options.gradient == Gradient::Adjoint || options.gradient == Gradient::Auto && exact {
        let input_gradients = options.input_gradients || input_count < circuit.n_inputs();
        return runtime::compile_readout(circuit, readout, &Options { input_gradients, ..options.clone() });
    }
    Ok(Box::new(ShiftExecutable::new(
        circuit,
        readout,
        options,
        if options.input_gradients { 0 } else { input_count },
    )?))
}

impl Program {
    /// The circuit that was compiled.
    pub fn circuit(&self) -> &Circuit {
        &self.circuit
    }

    /// The readout.
    pub fn readout(&self) -> &Readout {
        &self.readout
    }

    /// The options that it was compiled with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The number of values for each row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Whether the circuit or the noise model has a channel, so that the state is a density matrix.
    pub fn is_noisy(&self) -> bool {
        self.prepared.is_noisy()
    }

    /// The program on arrays in a GPU's memory, if that is its device and no part of its work needs the host.
    ///
    /// It also returns the indices of the inputs of basis encodings. The caller must check that each is 0 or 1.
    pub fn resident(&self) -> Option<(&dyn Resident, Vec<usize>)> {
        self.executable.resident().zip(self.bits.inputs())
    }

    /// The readout of every row.
    pub fn run(&self, batch: &Batch<'_>) -> Result<Values> {
        self.check(batch)?;
        self.executable.run(batch)
    }

    /// The readout of every row, and the saved context for [`pull_back`](Self::pull_back).
    pub fn vjp(&self, batch: &Batch<'_>) -> Result<(Values, Pullback)> {
        self.check(batch)?;
        let (values, saved_context) = self.executable.forward(batch)?;
        Ok((values, Pullback(saved_context)))
    }

    /// The gradients of a loss whose gradient with respect to the values is `cotangent`.
    ///
    /// `pullback` is the result of [`vjp`](Self::vjp) for this same batch, or the default, at the cost of one more
    /// forward run.
    pub fn pull_back(
        &self,
        batch: &Batch<'_>,
        pullback: Pullback,
        cotangent: Cotangent<'_>,
    ) -> Result<Gradients> {
        self.check(batch)?;
        self.check_cotangent(batch, cotangent)?;
        self.executable.backward(batch, cotangent, pullback.0)
    }

    /// The derivative of each real value of each row, by the program's gradient method.
    pub fn jacobian(&self, batch: &Batch<'_>) -> Result<Jacobian> {
        self.check(batch)?;
        if let Readout::State = self.readout {
            return Err(Error::unsupported(
                "the Jacobian of the state readout",
                "the readout of a Jacobian must be observables or probabilities",
            ));
        }
        let (input_count, columns) =
            (self.circuit.n_inputs(), self.circuit.n_inputs() + self.circuit.n_weights());
        let executable = get_or_try_init(&self.per_row, || {
            compile_differentiable(
                &weights_as_inputs(&self.prepared)?,
                input_count,
                &self.readout,
                &self.options,
            )
        })?;
        let zeros = |columns: usize| {
            let flat = chunking::zeros::<f64>(batch.rows(), self.width.saturating_mul(columns))?;
            Ok(flat.into_shape_with_order((batch.rows(), self.width, columns)).expect("the sizes are equal"))
        };
        let mut jacobian = Jacobian { inputs: zeros(input_count)?, weights: zeros(columns - input_count)? };
        for rows in chunking::split_rows(batch.rows(), 8 * (self.width + 2) * (columns + 1)) {
            let (chunk, mut both) =
                (batch.slice(rows.clone()), Array3::zeros((rows.len(), self.width, columns)));
            let flat = inputs_and_weights(&chunk);
            executable
                .jacobian(&Batch { inputs: flat.view(), weights: &[], ..chunk.view() }, both.view_mut())?;
            jacobian.inputs.slice_mut(s![rows.clone(), .., ..]).assign(&both.slice(s![
                ..,
                ..,
                ..input_count
            ]));
            jacobian.weights.slice_mut(s![rows, .., ..]).assign(&both.slice(s![.., .., input_count..]));
        }
        Ok(jacobian)
    }

    /// The Fubini-Study metric of the weights, averaged over the rows: a quarter of the quantum Fisher information.
    ///
    /// It is exact and in float64, regardless of the program's shots and precision. The state must be pure.
    pub fn metric(&self, batch: &Batch<'_>) -> Result<Array2<f64>> {
        self.check(batch)?;
        get_or_try_init(&self.metric, || Metric::new(&self.prepared, &self.options))?.compute_mean(batch)
    }

    /// The directional derivative of the values along `direction`: a Jacobian-vector product.
    ///
    /// It differentiates the exact mean and is accurate to about ten digits, regardless of shots and precision.
    pub fn jvp(&self, batch: &Batch<'_>, direction: &Gradients) -> Result<Values> {
        self.get_second_order(batch, direction)?.differentiate_values(batch, direction)
    }

    /// The [`jvp`](Self::jvp), and the directional derivative of the gradients for `cotangent` along the same
    /// `direction`.
    ///
    /// The second is a Hessian-vector product, and as exact as the first. Since a Hessian is symmetric, the two are
    /// also the derivative of [`pull_back`](Self::pull_back): the gradients of `direction · pull_back(batch,
    /// cotangent)` with respect to the cotangent and the batch.
    pub fn second_derivative(
        &self,
        batch: &Batch<'_>,
        cotangent: Cotangent<'_>,
        direction: &Gradients,
    ) -> Result<(Values, Gradients)> {
        self.check_cotangent(batch, cotangent)?;
        let second_order = self.get_second_order(batch, direction)?;
        Ok((
            second_order.differentiate_values(batch, direction)?,
            second_order.differentiate_gradients(batch, cotangent, direction)?,
        ))
    }

    /// Validates `batch` and `direction`, and returns the second-order evaluator.
    fn get_second_order(&self, batch: &Batch<'_>, direction: &Gradients) -> Result<&SecondOrder> {
        self.check(batch)?;
        check_array(
            "the direction of the inputs",
            direction.inputs.view(),
            [batch.rows(), batch.inputs.ncols()],
            |x| x,
        )?;
        Error::check_shape(
            "the direction of the weights",
            &[batch.weights.len()],
            &[direction.weights.len()],
        )?;
        Error::check_finite(direction.weights.iter().copied(), |index| {
            format!("the direction of weight {index}")
        })?;
        if let Some(states) = &direction.states {
            let shape = [batch.rows(), batch.states.map_or(0, |states| states.ncols())];
            check_array("the direction of the states", states.view(), shape, |z| z.re + z.im)?;
        }
        get_or_try_init(&self.second_order, || SecondOrder::new(&self.prepared, &self.readout, &self.options))
    }

    fn check_cotangent(&self, batch: &Batch<'_>, cotangent: Cotangent<'_>) -> Result<()> {
        let shape = [batch.rows(), self.width];
        match (cotangent, &self.readout) {
            (Cotangent::Complex(values), Readout::State) => {
                check_array("the cotangent", values, shape, |z| z.re + z.im)
            }
            (Cotangent::Real(_), Readout::State) => {
                Err(Error::invalid("the cotangent of a state", "complex", "real numbers"))
            }
            _ => check_array("the cotangent", cotangent.real()?, shape, |x| x),
        }
    }

    fn check(&self, batch: &Batch<'_>) -> Result<()> {
        check_array("the inputs", batch.inputs, [batch.rows(), self.circuit.n_inputs()], |x| x)?;
        Error::check_shape("the weights", &[self.circuit.n_weights()], &[batch.weights.len()])?;
        Error::check_finite(batch.weights.iter().copied(), |index| format!("weight {index}"))?;
        self.bits.check(batch)?;
        let Some(states) = batch.states else { return Ok(()) };
        let qubit_count = self.circuit.n_qubits();
        let dimension = 2usize.checked_pow(qubit_count as u32).ok_or_else(|| {
            Error::invalid("each state", format!("2^{qubit_count} amplitudes long"), states.ncols())
        })?;
        check_array("the states", states, [batch.rows(), dimension], |z| z.re + z.im)?;
        for (row, state) in states.outer_iter().enumerate() {
            let squared: f64 = state.iter().map(Complex64::norm_sqr).sum();
            if (squared - 1.0).abs() > NORM_TOLERANCE {
                let received = format!("norm {}", squared.sqrt());
                return Err(Error::invalid(format!("the state in row {row}"), "a unit vector", received));
            }
        }
        Ok(())
    }
}

fn check_array<T: Copy>(
    subject: &str,
    array: ArrayView2<'_, T>,
    shape: [usize; 2],
    real: impl Fn(T) -> f64,
) -> Result<()> {
    Error::check_shape(subject, &shape, array.shape())?;
    // This scan is in memory order and has no early exit, so it is vectorized.
    if array.fold(true, |finite, &x| finite & real(x).is_finite()) {
        return Ok(());
    }
    let name = |index| format!("row {}, column {} of {subject}", index / shape[1], index % shape[1]);
    Error::check_finite(array.iter().map(|&x| real(x)), name)
}
