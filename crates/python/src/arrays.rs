//! Conversion to and from NumPy arrays.

use ketlearn_sim::{Complex32, Complex64, Error, Matrix, Precision, tuple};
use ndarray::{Array, Array2, ArrayD, Dimension, Ix2, IxDyn};
use numpy::{Element, PyArray, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::type_hint_identifier;
use pyo3::types::PyFloat;

use crate::error::{Exception, Result, ShapeError};

/// The maximum number of axes of an array that is returned to NumPy.
pub const MAX_AXES: usize = 32;

/// A real constant. Extracting a traced or symbolic value is an error.
pub struct Constant(pub f64);

impl<'py> FromPyObject<'_, 'py> for Constant {
    type Error = PyErr;
    const INPUT_TYPE: PyStaticExpr = type_hint_identifier!("builtins", "float");

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if !value.is_instance_of::<PyFloat>() {
            value.py().import("ketlearn._arguments")?.call_method1("check_number", (value,))?;
        }
        value.extract().map(Self)
    }
}

/// Copies a real array-like in row-major order. `arg_name` is its name in error messages.
pub fn extract_real(arg_name: &str, value: &Bound<'_, PyAny>) -> Result<ArrayD<f64>> {
    // Fast path: training loops pass contiguous float64 or float32, which needs no call into Python.
    if value.is_exact_instance_of::<PyUntypedArray>()
        && let Some(copy) = copy_row_major::<f64>(value).or_else(|| copy_row_major::<f32>(value))
    {
        return Ok(copy);
    }
    let converted = call_converter("to_real_array", arg_name, value)?;
    Ok(copy_row_major::<f64>(&converted).expect("to_real_array returns aligned, row-major float64"))
}

fn copy_row_major<T: Element + Copy + Into<f64>>(value: &Bound<'_, PyAny>) -> Option<ArrayD<f64>> {
    let array = value.cast::<PyArrayDyn<T>>().ok().filter(|array| array.is_c_contiguous())?;
    let entries = array.try_readonly().ok()?.as_slice().ok()?.iter().map(|&entry| entry.into()).collect();
    ArrayD::from_shape_vec(array.shape(), entries).ok()
}

/// Converts an array-like to a row-major complex128 array, copying only if necessary.
pub fn extract_complex<'py>(
    arg_name: &str,
    value: &Bound<'py, PyAny>,
) -> Result<Bound<'py, PyArrayDyn<Complex64>>> {
    Ok(call_converter("to_complex_array", arg_name, value)?.cast_into().map_err(PyErr::from)?)
}

/// Copies an array-like into a complex matrix.
pub fn extract_matrix(arg_name: &str, value: &Bound<'_, PyAny>) -> Result<Matrix> {
    let array = extract_complex(arg_name, value)?;
    let shape = check_2d(arg_name, "a matrix", array.shape())?;
    Ok(array.reshape(shape)?.to_owned_array())
}

/// Copies an array-like into a real matrix of shape (rows, features).
pub fn extract_rows(arg_name: &str, value: &Bound<'_, PyAny>) -> Result<Array2<f64>> {
    let array = extract_real(arg_name, value)?;
    check_2d(arg_name, "a matrix of shape (rows, features)", array.shape())?;
    Ok(array.into_dimensionality::<Ix2>().expect("it has two axes"))
}

/// Returns both dimensions of `shape`, or a `ShapeError` if it is not 2-D.
pub fn check_2d(arg_name: &str, allowed: &str, shape: &[usize]) -> Result<[usize; 2]> {
    shape.try_into().map_err(|_| make_shape_error(arg_name, allowed, shape))
}

/// Creates a `ShapeError` for an argument that has several `allowed` shapes.
pub fn make_shape_error(arg_name: &str, allowed: &str, shape: &[usize]) -> Exception {
    ShapeError::new_err(Error::invalid(arg_name, allowed, format!("shape {}", tuple(shape))).to_string())
        .into()
}

fn call_converter<'py>(
    function: &str,
    arg_name: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    value.py().import("ketlearn._arguments")?.call_method1(function, (arg_name, value))
}

/// Converts `array` to NumPy with a `shape` of the same size. A row-major array is not copied.
pub fn to_numpy<'py, T: Element + Clone, D: Dimension>(
    py: Python<'py>,
    array: Array<T, D>,
    shape: &[usize],
) -> Bound<'py, PyAny> {
    let array = array.into_shape_clone(IxDyn(shape)).expect("shape has the array's size");
    PyArray::from_owned_array(py, array).into_any()
}

/// Like [`to_numpy`], after casting to the real type of `dtype`.
pub fn to_real_numpy<'py, D: Dimension>(
    py: Python<'py>,
    array: Array<f64, D>,
    shape: &[usize],
    dtype: Precision,
) -> Bound<'py, PyAny> {
    match dtype {
        Precision::Float32 => to_numpy(py, array.mapv(|x| x as f32), shape),
        Precision::Float64 => to_numpy(py, array, shape),
    }
}

/// Like [`to_numpy`], after casting to the complex type of `dtype`.
pub fn to_complex_numpy<'py, D: Dimension>(
    py: Python<'py>,
    array: Array<Complex64, D>,
    shape: &[usize],
    dtype: Precision,
) -> Bound<'py, PyAny> {
    match dtype {
        Precision::Float32 => to_numpy(py, array.mapv(|z| Complex32::new(z.re as f32, z.im as f32)), shape),
        Precision::Float64 => to_numpy(py, array, shape),
    }
}
