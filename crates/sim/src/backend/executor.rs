//! The interface between a [`Program`](crate::Program) and a back end.

use std::any::Any;
use std::fmt::Debug;
use std::ops::{AddAssign, Range};

use ndarray::{Array2, ArrayView2, ArrayViewMut3, Axis, s};
use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};

use crate::backend::accelerator::{Accelerator, Resident};
use crate::backend::sampler::Sampler;
use crate::{Circuit, Error, Readout, Result};

/// The precision of the amplitudes. Angles, real results and gradients are always held in `f64`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// About twice as fast, and accurate to about six digits.
    Float32,
    /// Accurate to about fourteen digits.
    #[default]
    Float64,
}

/// The arguments of one call. It has as many rows as `inputs`, which may have no columns.
#[derive(Debug, Clone, Copy)]
pub struct Batch<'a> {
    /// One row of inputs for each run of the circuit.
    pub inputs: ArrayView2<'a, f64>,
    /// The weights of all groups, concatenated.
    pub weights: &'a [f64],
    /// An initial unit vector for each row, instead of `|0...0>`.
    pub states: Option<ArrayView2<'a, Complex64>>,
    /// The seed for all sampling in this call.
    pub seed: u64,
    /// The index of the first row, if the batch is a slice of a larger one. It keys random streams and errors.
    pub first_row: usize,
}

impl<'a> Batch<'a> {
    /// These rows and weights, starting from `|0...0>`, with seed 0.
    pub fn new(inputs: ArrayView2<'a, f64>, weights: &'a [f64]) -> Self {
        Self { inputs, weights, states: None, seed: 0, first_row: 0 }
    }

    /// The one row of a circuit that has no inputs.
    pub fn single(weights: &'a [f64]) -> Self {
        Self::new(ndarray::aview2::<f64, 0>(&[[]]), weights)
    }

    /// The same batch, borrowed for a shorter time.
    pub fn view(&self) -> Batch<'_> {
        self.slice(0..self.rows())
    }

    /// A range of the rows.
    pub fn slice(&self, rows: Range<usize>) -> Batch<'_> {
        let states = self.states.as_ref().map(|states| states.slice(s![rows.clone(), ..]));
        let first_row = self.first_row + rows.start;
        Batch {
            inputs: self.inputs.slice(s![rows, ..]),
            weights: self.weights,
            states,
            seed: self.seed,
            first_row,
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.inputs.nrows()
    }
}

/// The readout of every row, with shape (rows, [`Readout::width`]).
#[derive(Debug, Clone, PartialEq)]
pub enum Values {
    /// Expectation values or probabilities.
    Real(Array2<f64>),
    /// States from a float32 program.
    Complex32(Array2<Complex32>),
    /// States from a float64 program.
    Complex64(Array2<Complex64>),
}

impl Values {
    /// The expectation values or probabilities. It fails for states.
    pub fn into_real(self) -> Result<Array2<f64>> {
        match self {
            Self::Real(values) => Ok(values),
            _ => Err(Error::invalid("the readout", "expectation values or probabilities", "Readout::State")),
        }
    }

    /// Converts values of any kind to double-precision complex numbers.
    pub fn into_complex(self) -> Array2<Complex64> {
        match self {
            Self::Real(values) => values.mapv(Complex64::from),
            Self::Complex32(values) => values.mapv(|z| Complex64::new(z.re.into(), z.im.into())),
            Self::Complex64(values) => values,
        }
    }
}

/// The gradient of a real loss with respect to a program's [`Values`].
///
/// The gradient with respect to a complex number is, here and in [`Gradients`], `dL/dRe + i dL/dIm`, as in PyTorch.
#[derive(Debug, Clone, Copy)]
pub enum Cotangent<'a> {
    /// For expectation values and probabilities.
    Real(ArrayView2<'a, f64>),
    /// For states.
    Complex(ArrayView2<'a, Complex64>),
}

impl<'a> Cotangent<'a> {
    /// The cotangent of some rows.
    pub fn slice(self, rows: Range<usize>) -> Self {
        match self {
            Self::Real(all) => Self::Real(all.slice_move(s![rows, ..])),
            Self::Complex(all) => Self::Complex(all.slice_move(s![rows, ..])),
        }
    }

    /// The cotangent of real values. It fails for that of states.
    pub fn real(self) -> Result<ArrayView2<'a, f64>> {
        match self {
            Self::Real(values) => Ok(values),
            Self::Complex(_) => {
                Err(Error::invalid("the cotangent of real values", "real", "complex numbers"))
            }
        }
    }

    /// A complex copy.
    pub fn to_complex(self) -> Array2<Complex64> {
        match self {
            Self::Real(values) => values.mapv(Complex64::from),
            Self::Complex(values) => values.to_owned(),
        }
    }
}

/// The gradient of a loss with respect to each argument of a [`Batch`], in that argument's shape.
#[derive(Debug, Clone, PartialEq)]
pub struct Gradients {
    /// With respect to the inputs.
    pub inputs: Array2<f64>,
    /// With respect to the weights, summed over the rows.
    pub weights: Vec<f64>,
    /// With respect to the initial states, if the batch has any. Parameter shift and SPSA do not compute it.
    pub states: Option<Array2<Complex64>>,
}

impl Gradients {
    /// Zeros in the shapes of `batch`.
    pub fn zeros(batch: &Batch<'_>) -> Self {
        let states = batch.states.map(|states| Array2::zeros(states.dim()));
        Self { inputs: Array2::zeros(batch.inputs.dim()), weights: vec![0.0; batch.weights.len()], states }
    }
}

impl AddAssign<&Self> for Gradients {
    fn add_assign(&mut self, other: &Self) {
        self.inputs += &other.inputs;
        self.weights.iter_mut().zip(&other.weights).for_each(|(sum, term)| *sum += term);
        self.states.iter_mut().zip(&other.states).for_each(|(sum, term)| *sum += term);
    }
}

/// Data that a forward pass saves to make its backward pass cheaper.
pub type SavedContext = Option<Box<dyn Any + Send + Sync>>;

/// A back end that runs circuits: the CPU engine, the reference simulator, or a device.
pub trait Executor: Debug + Send + Sync {
    /// Prepares `circuit` for many calls, each on at most `thread_count` threads. `readout` has been checked.
    ///
    /// The circuit holds only gates and channels: a [`Program`](crate::Program) builds the rest on those.
    fn compile(
        &self,
        circuit: &Circuit,
        readout: &Readout,
        dtype: Precision,
        thread_count: usize,
    ) -> Result<Box<dyn Executable>>;

    /// The device that samples the shots, if they are not drawn from the values of [`compile`](Self::compile).
    fn sampler(&self) -> Option<&dyn Sampler> {
        None
    }

    /// The accelerator interface, if this is a GPU.
    fn accelerator(&self) -> Option<&dyn Accelerator> {
        None
    }
}

/// A circuit and its readout, ready to run. Arguments have valid shapes and are finite.
pub trait Executable: Send + Sync {
    /// The readout of every row.
    fn run(&self, batch: &Batch<'_>) -> Result<Values>;

    /// Like [`run`](Self::run), and also saves the context for [`backward`](Self::backward).
    fn forward(&self, batch: &Batch<'_>) -> Result<(Values, SavedContext)> {
        Ok((self.run(batch)?, None))
    }

    /// The gradients of a loss. `saved_context` is from [`forward`](Self::forward) on the same batch, or `None`.
    fn backward(
        &self,
        batch: &Batch<'_>,
        cotangent: Cotangent<'_>,
        saved_context: SavedContext,
    ) -> Result<Gradients>;

    /// The interface for arrays in GPU memory, if no part of the work needs the host.
    fn resident(&self) -> Option<&dyn Resident> {
        None
    }

    /// Writes the derivative of each row's real values with respect to its inputs, with shape (rows, values, inputs).
    fn jacobian(&self, batch: &Batch<'_>, mut jacobian: ArrayViewMut3<'_, f64>) -> Result<()> {
        let mut unit = Array2::zeros((batch.rows(), jacobian.len_of(Axis(1))));
        for (output, mut derivatives) in jacobian.axis_iter_mut(Axis(1)).enumerate() {
            unit.column_mut(output).fill(1.0);
            derivatives.assign(&self.backward(batch, Cotangent::Real(unit.view()), None)?.inputs);
            unit.column_mut(output).fill(0.0);
        }
        Ok(())
    }
}
