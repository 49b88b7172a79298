//! The derivatives of a program at the arguments of one call.

use std::sync::{Mutex, PoisonError};

use ketlearn_sim::{self as sim, Cotangent, Error};
use numpy::{PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays;
use crate::call::{Call, Pair};
use crate::error::Result;
use crate::program::Program;

/// Maps the gradient of a loss with respect to a program's values to its input and weight gradients.
///
/// `pullback(cotangent)` takes an array with the shape of the values. It returns two gradients, each with the
/// structure of its argument, or None if the argument was omitted. The gradient with respect to a complex
/// number is dL/dRe + i dL/dIm, as in PyTorch.
///
/// Each further call costs one more forward pass. It stores a copy of the arguments and the seed.
#[pyclass(module = "ketlearn._core", frozen)]
pub struct Pullback {
    owner: Py<Program>,
    call: Call,
    saved_context: Mutex<sim::Pullback>,
}

#[pymethods]
impl Pullback {
    #[pyo3(signature = (cotangent: "ArrayLike"))]
    fn __call__<'py>(&self, cotangent: &Bound<'py, PyAny>) -> Result<Pair<'py>> {
        let (py, program) = (cotangent.py(), self.program());
        let gradients = self.with_cotangent(cotangent, |cotangent| {
            let saved_context =
                std::mem::take(&mut *self.saved_context.lock().unwrap_or_else(PoisonError::into_inner));
            self.call.run(py, |batch| program.pull_back(batch, saved_context, cotangent))
        })?;
        self.call.convert_gradients(py, program, gradients)
    }

    /// Returns the Jacobian-vector product: the directional derivative of the values.
    ///
    /// `inputs` and `weights` are the tangents, with the structure of their gradients. None means zeros. The
    /// result is exact regardless of `shots`.
    #[pyo3(signature = (inputs=None, weights: "_Weights" = None) -> "NDArray[Any]")]
    fn jvp<'py>(
        &self,
        py: Python<'py>,
        inputs: Option<&Bound<'py, PyAny>>,
        weights: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let program = self.program();
        let tangent = self.call.extract_tangent(program, inputs, weights)?;
        let values = self.call.run(py, |batch| program.jvp(batch, &tangent))?;
        Ok(self.call.convert_values(py, program, values))
    }

    /// The backward pass of `pullback(cotangent)`, for second derivatives.
    ///
    /// `inputs` and `weights` are the gradients of a scalar with respect to the two results of
    /// `pullback(cotangent)`. None means zeros. It returns the scalar's gradients with respect to the
    /// cotangent, the inputs and the weights. The first equals `jvp(inputs, weights)`, and the others are a
    /// Hessian-vector product. All are exact regardless of `shots`.
    #[pyo3(signature = (
        cotangent: "ArrayLike", inputs=None, weights: "_Weights" = None
    ) -> "tuple[NDArray[Any], Any, Any]")]
    fn vjp<'py>(
        &self,
        cotangent: &Bound<'py, PyAny>,
        inputs: Option<&Bound<'py, PyAny>>,
        weights: Option<&Bound<'py, PyAny>>,
    ) -> Result<(Bound<'py, PyAny>, Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let (py, program) = (cotangent.py(), self.program());
        let tangent = self.call.extract_tangent(program, inputs, weights)?;
        let (values, gradients) = self.with_cotangent(cotangent, |cotangent| {
            self.call.run(py, |batch| program.second_derivative(batch, cotangent, &tangent))
        })?;
        let (inputs, weights) = self.call.convert_gradients(py, program, gradients)?;
        Ok((self.call.convert_values(py, program, values), inputs, weights))
    }
}

impl Pullback {
    /// Creates the pullback of `call`, which must [own its states](Call::into_owned).
    pub fn new(owner: Py<Program>, call: Call, saved_context: sim::Pullback) -> Self {
        Self { owner, call, saved_context: Mutex::new(saved_context) }
    }

    fn program(&self) -> &sim::Program {
        &self.owner.get().program
    }

    /// Extracts a cotangent with the shape of the values, and passes it to `job`.
    fn with_cotangent<T>(
        &self,
        cotangent: &Bound<'_, PyAny>,
        job: impl FnOnce(Cotangent<'_>) -> Result<T>,
    ) -> Result<T> {
        let (arg_name, program) = ("the cotangent", self.program());
        let (shape, flat) = (self.call.shape(program), self.call.flat_shape(program));
        if matches!(program.readout(), sim::Readout::State) {
            let array = arrays::extract_complex(arg_name, cotangent)?;
            Error::check_shape(arg_name, &shape, array.shape())?;
            job(Cotangent::Complex(array.reshape(flat)?.try_readonly().map_err(PyErr::from)?.as_array()))
        } else {
            let array = arrays::extract_real(arg_name, cotangent)?;
            Error::check_shape(arg_name, &shape, array.shape())?;
            job(Cotangent::Real(array.into_shape_with_order(flat).expect("its shape was checked").view()))
        }
    }
}
