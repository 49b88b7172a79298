//! The arguments of one call of a program, and their gradients.

use ketlearn_sim::{Batch, Circuit, Complex64, Error, Gradients, Jacobian, Program, Readout, Values};
use ndarray::{Array2, aview1, s};
use numpy::{PyArray2, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

use crate::detach::run_detached;
use crate::error::Result;
use crate::{arrays, settings, weights};

/// A value for the inputs and a value for the weights, such as their gradients.
pub type Pair<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

/// Validated arguments. The inputs and weights are copied; the states may be large, and are borrowed.
pub struct Call {
    inputs: Array2<f64>,
    has_inputs: bool,
    states: Option<Py<PyArray2<Complex64>>>,
    weights: Vec<f64>,
    format: weights::Format,
    seed: u64,
}

impl Call {
    /// Extracts `rows`, which is an array of inputs or a `ketlearn.States`, and `weights`.
    pub fn new(
        py: Python<'_>,
        program: &Program,
        rows: Option<&Bound<'_, PyAny>>,
        weights: Option<&Bound<'_, PyAny>>,
        seed: Option<&Bound<'_, PyAny>>,
    ) -> Result<Self> {
        let circuit = program.circuit();
        let (states, inputs) = match rows {
            Some(rows) if is_states(rows)? => {
                let vectors = arrays::extract_complex("the states", &rows.getattr("vectors")?)?;
                let shape =
                    arrays::check_2d("the states", "a matrix with a state in each row", vectors.shape())?;
                (
                    Some(vectors.reshape(shape)?),
                    Some(rows.getattr("inputs")?).filter(|inputs| !inputs.is_none()),
                )
            }
            _ => (None, rows.cloned()),
        };
        let has_inputs = inputs.is_some();
        let inputs =
            extract_inputs(circuit, inputs.as_ref(), states.as_ref().map(|states| states.shape()[0]))?;
        let (weights, format) = weights::flatten(circuit.weight_groups(), weights)?;
        let seed = settings::resolve_seed(py, seed, program.options())?;
        Ok(Self { inputs, has_inputs, states: states.map(Bound::unbind), weights, format, seed })
    }

    /// Copies the states, so that the caller can mutate its arrays without affecting this call.
    pub fn into_owned(mut self, py: Python<'_>) -> PyResult<Self> {
        if let Some(states) = &mut self.states {
            *states = states.bind(py).call_method0("copy")?.cast_into()?.unbind();
        }
        Ok(self)
    }

    /// Runs `job` on the batch, with the interpreter lock released.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&Batch<'_>) -> ketlearn_sim::Result<T> + Send,
    ) -> Result<T> {
        let states = self.states.as_ref().map(|states| states.bind(py).try_readonly()).transpose();
        let states = states.map_err(PyErr::from)?;
        let states = states.as_ref().map(|states| states.as_array());
        let batch = Batch { states, seed: self.seed, ..Batch::new(self.inputs.view(), &self.weights) };
        run_detached(py, || job(&batch))
    }

    /// Returns the shape of the output in Rust: (rows, values per row).
    pub fn flat_shape(&self, program: &Program) -> [usize; 2] {
        [self.inputs.nrows(), program.width()]
    }

    /// Returns the shape of the output in Python. A density matrix is square, and an unbatched call has no
    /// row axis.
    pub fn shape(&self, program: &Program) -> Vec<usize> {
        let [rows, width] = self.flat_shape(program);
        let shape = if matches!(program.readout(), Readout::State) && program.is_noisy() {
            &[rows, width.isqrt(), width.isqrt()][..]
        } else {
            &[rows, width]
        };
        shape[usize::from(!self.has_inputs && self.states.is_none())..].to_vec()
    }

    /// Converts the output, or its tangent, to NumPy in the program's precision.
    pub fn convert_values<'py>(
        &self,
        py: Python<'py>,
        program: &Program,
        values: Values,
    ) -> Bound<'py, PyAny> {
        let (shape, dtype) = (self.shape(program), program.options().dtype);
        match values {
            Values::Real(values) => arrays::to_real_numpy(py, values, &shape, dtype),
            Values::Complex32(values) => arrays::to_numpy(py, values, &shape),
            Values::Complex64(values) => arrays::to_complex_numpy(py, values, &shape, dtype),
        }
    }

    /// Converts the input and weight gradients, each to the structure of its argument.
    pub fn convert_gradients<'py>(
        &self,
        py: Python<'py>,
        program: &Program,
        gradients: Gradients,
    ) -> Result<Pair<'py>> {
        let dtype = program.options().dtype;
        let inputs = || arrays::to_real_numpy(py, gradients.inputs, self.inputs.shape(), dtype);
        let states = || {
            gradients.states.map(|states| {
                let shape = [states.nrows(), states.ncols()];
                arrays::to_complex_numpy(py, states, &shape, dtype)
            })
        };
        let rows = match (program.options().input_gradients, self.states.is_some(), self.has_inputs) {
            (true, true, true) => (states(), inputs()).into_bound_py_any(py)?,
            (true, true, false) => states().into_bound_py_any(py)?,
            (true, false, true) => inputs(),
            _ => py.None().into_bound(py),
        };
        let weights =
            weights::unflatten(py, program.circuit().weight_groups(), self.format, |entries, shape| {
                Ok(arrays::to_real_numpy(py, aview1(&gradients.weights[entries]).to_owned(), shape, dtype))
            })?;
        Ok((rows, weights))
    }

    /// Converts the Jacobians with respect to the inputs and weights. The output axes come first.
    pub fn convert_jacobian<'py>(
        &self,
        py: Python<'py>,
        program: &Program,
        jacobian: Jacobian,
    ) -> Result<Pair<'py>> {
        let (output_shape, options) = (self.shape(program), program.options());
        let to_numpy = |array, shape: &[usize]| {
            if output_shape.len() + shape.len() > arrays::MAX_AXES {
                let allowed =
                    format!("of at most {} axes in a Jacobian", arrays::MAX_AXES - output_shape.len());
                return Err(arrays::make_shape_error("a weight group", &allowed, shape));
            }
            Ok(arrays::to_real_numpy(py, array, &[&output_shape[..], shape].concat(), options.dtype))
        };
        let inputs = (self.has_inputs && options.input_gradients)
            .then(|| to_numpy(jacobian.inputs, &[self.inputs.ncols()]));
        let weights =
            weights::unflatten(py, program.circuit().weight_groups(), self.format, |entries, shape| {
                to_numpy(jacobian.weights.slice(s![.., .., entries]).to_owned(), shape)
            })?;
        Ok((inputs.transpose()?.into_bound_py_any(py)?, weights))
    }

    /// Extracts a tangent with the structure of the [gradients](Self::convert_gradients). `None` means zeros.
    pub fn extract_tangent(
        &self,
        program: &Program,
        rows: Option<&Bound<'_, PyAny>>,
        weights: Option<&Bound<'_, PyAny>>,
    ) -> Result<Gradients> {
        let (states, inputs) = match rows {
            Some(pair) if self.states.is_some() && self.has_inputs => pair.extract()?,
            _ if self.states.is_some() => (rows.cloned(), None),
            _ => (None, rows.cloned()),
        };
        let inputs = match inputs {
            Some(inputs) => {
                let arg_name = "the direction of the inputs";
                let array = arrays::extract_real(arg_name, &inputs)?;
                Error::check_shape(arg_name, self.inputs.shape(), array.shape())?;
                array.into_dimensionality().expect("its shape was checked")
            }
            None => Array2::zeros(self.inputs.dim()),
        };
        let weights = match weights {
            Some(_) => weights::flatten(program.circuit().weight_groups(), weights)?.0,
            None => vec![0.0; self.weights.len()],
        };
        let states = states
            .map(|states| arrays::extract_matrix("the direction of the states", &states))
            .transpose()?;
        Ok(Gradients { inputs, weights, states })
    }
}

fn is_states(rows: &Bound<'_, PyAny>) -> PyResult<bool> {
    static STATES: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    Ok(!rows.is_instance_of::<PyUntypedArray>()
        && rows.is_instance(STATES.import(rows.py(), "ketlearn.states", "States")?)?)
}

/// Extracts the inputs as a matrix. Without inputs, it has no columns and `state_count` rows (default 1).
fn extract_inputs(
    circuit: &Circuit,
    inputs: Option<&Bound<'_, PyAny>>,
    state_count: Option<usize>,
) -> Result<Array2<f64>> {
    let allowed = || match circuit.n_inputs() {
        0 => "omitted, since the circuit has no inputs (pass weights as weights=...)".into(),
        columns => format!("an array of shape (rows, {columns})"),
    };
    let Some(inputs) = inputs else {
        return match circuit.n_inputs() {
            0 => Ok(Array2::zeros((state_count.unwrap_or(1), 0))),
            _ => Err(Error::invalid("the inputs", allowed(), "None").into()),
        };
    };
    match arrays::extract_real("the inputs", inputs)? {
        array if array.ndim() == 2 && (circuit.n_inputs() > 0 || array.shape()[1] == 0) => {
            Ok(array.into_dimensionality().expect("it has two axes"))
        }
        array => Err(arrays::make_shape_error("the inputs", &allowed(), array.shape())),
    }
}
