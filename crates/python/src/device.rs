//! The `device` keyword: a simulator's name, or a sampler that is implemented in Python.

use std::cell::RefCell;
use std::sync::Arc;

use ketlearn::Device;
use ketlearn_sim::backend::sampler::{Loaded, Sampler, Visitor};
use ketlearn_sim::{self as sim, Error};
use ndarray::ArrayView2;
use numpy::{PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;

use crate::error::Result;

/// Resolves a `device` argument: the name of a simulator, or a sampler.
pub fn resolve(argument: &Bound<'_, PyAny>) -> Result<Device> {
    if let Ok(name) = argument.extract::<&str>() {
        let device = Device::open(name)?;
        if name.starts_with("cuda") {
            locate_nvrtc(argument.py())?;
        }
        return Ok(device);
    }
    let device = call_devices_function("to_sampler_device", argument)?;
    let shots = device.getattr("shots")?.extract()?;
    Ok(Device::from(Arc::new(PythonSampler { device: Arc::new(device.unbind()), shots }) as Arc<dyn Sampler>))
}

/// Passes the path of the pip-installed NVRTC library to the GPU back end.
pub fn locate_nvrtc(py: Python<'_>) -> PyResult<()> {
    if let Some(path) = py.import("ketlearn._nvrtc")?.call_method0("find_library")?.extract()? {
        Device::set_nvrtc_path(path);
    }
    Ok(())
}

/// Returns a picklable substitute for a `device` argument, without credentials.
pub fn make_picklable<'py>(argument: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    call_devices_function("make_picklable", argument)
}

/// Describes a `device` argument, without credentials.
pub fn describe(argument: &Bound<'_, PyAny>) -> PyResult<String> {
    call_devices_function("describe_device", argument)?.extract()
}

fn call_devices_function<'py>(name: &str, argument: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    argument.py().import("ketlearn._devices")?.call_method1(name, (argument,))
}

/// The state of the samplers during one call from Python. They run on the calling thread.
#[derive(Default)]
struct CallState {
    /// Each `SamplerDevice` that was used, and the `SamplerCall` that records its jobs.
    sampler_calls: Vec<(Arc<Py<PyAny>>, Py<PyAny>)>,
    error: Option<PyErr>,
}

thread_local! {
    static CALL_STATE: RefCell<CallState> = RefCell::default();
}

/// Runs one call from Python. If a sampler raised an exception, that is the result.
///
/// If the call fails, each sampler that it used saves the results of its finished jobs for a repeated call.
pub fn with_sampler_calls<T>(py: Python<'_>, call: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer_state = CALL_STATE.take();
    let result = call();
    let CallState { sampler_calls, error } = CALL_STATE.replace(outer_state);
    if result.is_err() {
        for (_, sampler_call) in sampler_calls {
            sampler_call.call_method0(py, "save_results")?;
        }
    }
    error.map_or(result, |error| Err(error.into()))
}

/// The `SamplerCall` of `device` in the current call from Python.
fn get_sampler_call<'py>(py: Python<'py>, device: &Arc<Py<PyAny>>) -> PyResult<Bound<'py, PyAny>> {
    let existing = CALL_STATE.with_borrow(|state| {
        let (_, sampler_call) = state.sampler_calls.iter().find(|(known, _)| known.is(&**device))?;
        Some(sampler_call.bind(py).clone())
    });
    if let Some(sampler_call) = existing {
        return Ok(sampler_call);
    }
    let sampler_call = device.bind(py).call_method0("_start_call")?;
    CALL_STATE
        .with_borrow_mut(|state| state.sampler_calls.push((device.clone(), sampler_call.clone().unbind())));
    Ok(sampler_call)
}

/// Runs `function` with the interpreter attached, and records its exception for [`with_sampler_calls`].
fn call_python<T>(function: impl FnOnce(Python<'_>) -> PyResult<T>) -> sim::Result<T> {
    Python::attach(function).map_err(|error| {
        let message = error.to_string();
        CALL_STATE.with_borrow_mut(|state| state.error = Some(error));
        Error::Device(message)
    })
}

/// A `ketlearn.qiskit.SamplerDevice`.
#[derive(Debug)]
struct PythonSampler {
    device: Arc<Py<PyAny>>,
    shots: u64,
}

impl Sampler for PythonSampler {
    fn default_shots(&self) -> u64 {
        self.shots
    }

    fn load(&self, circuit: &sim::Circuit) -> sim::Result<Box<dyn Loaded>> {
        let loaded = call_python(|py| {
            self.device.call_method1(py, "_transpile", (crate::circuit::PublicCircuit(circuit.clone()),))
        })?;
        Ok(Box::new(TranspiledCircuit { device: self.device.clone(), loaded }))
    }
}

struct TranspiledCircuit {
    device: Arc<Py<PyAny>>,
    loaded: Py<PyAny>,
}

/// The bits of each distinct outcome, and its count.
type Counts<'py> = (PyReadonlyArray2<'py, bool>, PyReadonlyArray1<'py, u64>);

impl Loaded for TranspiledCircuit {
    fn sample(&self, inputs: ArrayView2<'_, f64>, shots: u64, visit: &mut Visitor<'_>) -> sim::Result<()> {
        call_python(|py| {
            let arguments = (&self.loaded, inputs.to_pyarray(py), shots);
            for item in get_sampler_call(py, &self.device)?.call_method1("sample", arguments)?.try_iter()? {
                let (row, (outcomes, counts)): (usize, Counts<'_>) = item?.extract()?;
                for (bits, &count) in outcomes.as_array().outer_iter().zip(counts.as_array()) {
                    visit(row, &bits.to_vec(), count);
                }
            }
            Ok(())
        })
    }
}
