//! Calls of a program on PyTorch's CUDA tensors, which are passed as device pointers.
#![allow(
    unsafe_code,
    reason = "`ketlearn.torch` owns the tensors, and guarantees that the pointers are valid"
)]

use std::sync::{Mutex, PoisonError};

use ketlearn_sim::backend::accelerator::{Resident, ResidentBatch};
use ketlearn_sim::backend::executor::SavedContext;
use ketlearn_sim::{Error, Instruction, Readout};
use pyo3::prelude::*;

use crate::detach::run_detached;
use crate::error::Result;
use crate::program::Program;

/// A forward pass that is queued on a stream, with the context for its backward pass.
#[pyclass(module = "ketlearn._core", frozen)]
pub struct ResidentCall {
    owner: Py<Program>,
    saved_context: Mutex<SavedContext>,
}

/// The stream, the row count, and the device pointers of the inputs, the states and the weights.
type BatchTuple = (usize, usize, u64, u64, u64);

/// A program's GPU, and the shapes and types of its arguments and output.
#[derive(IntoPyObject)]
struct Signature {
    gpu_index: usize,
    inputs: usize,
    /// The indices of the inputs that must be 0 or 1.
    bits: Vec<usize>,
    /// The number of amplitudes per row, if the program accepts states.
    amplitudes: Option<usize>,
    groups: Vec<Vec<usize>>,
    values: Vec<usize>,
    is_state: bool,
    input_gradients: bool,
}

fn to_batch((stream, rows, inputs, states, weights): BatchTuple) -> ResidentBatch {
    ResidentBatch { stream, rows, inputs, states, weights }
}

fn get_resident(program: &Program) -> Result<&dyn Resident> {
    Ok(program
        .program
        .resident()
        .ok_or_else(|| {
            Error::unsupported("a call on device pointers", "the program does not run entirely on a GPU")
        })?
        .0)
}

#[pymethods]
impl ResidentCall {
    #[new]
    fn new(program: Bound<'_, Program>, arguments: BatchTuple, values: u64) -> Result<Self> {
        let resident = get_resident(program.get())?;
        // SAFETY: see the module.
        let saved_context =
            run_detached(program.py(), || unsafe { resident.forward(to_batch(arguments), values) })?;
        Ok(Self { owner: program.unbind(), saved_context: Mutex::new(saved_context) })
    }

    /// Queues the backward pass. It overwrites the input and state gradients, and accumulates the weights'.
    fn backward(
        &self,
        py: Python<'_>,
        arguments: BatchTuple,
        cotangent: u64,
        gradients: [u64; 3],
    ) -> Result<()> {
        let resident = get_resident(self.owner.get())?;
        let saved_context = self.saved_context.lock().unwrap_or_else(PoisonError::into_inner).take();
        // SAFETY: see the module.
        run_detached(py, || unsafe {
            resident.backward(to_batch(arguments), cotangent, saved_context, gradients)
        })
    }

    /// Returns the program's signature, or `None` if it cannot run on device pointers.
    #[staticmethod]
    #[pyo3(signature = (program) -> "dict[str, Any] | None")]
    fn get_signature(program: &Program) -> Option<Signature> {
        let (program, circuit, width) =
            (&program.program, program.program.circuit(), program.program.width());
        let is_state = matches!(program.readout(), Readout::State);
        let ((resident, bits), qubits) = (program.resident()?, circuit.n_qubits());
        let has_encoding =
            circuit.instructions().iter().any(|instruction| matches!(instruction, Instruction::Encode(..)));
        let accepts_states = circuit.n_inputs() == 0 && !has_encoding && resident.accepts_states(qubits);
        Some(Signature {
            gpu_index: resident.ordinal(),
            bits,
            amplitudes: 1usize.checked_shl(qubits as u32).filter(|_| accepts_states),
            inputs: circuit.n_inputs(),
            groups: circuit.weight_groups().iter().map(|group| group.shape.clone()).collect(),
            values: if is_state && program.is_noisy() { vec![width.isqrt(); 2] } else { vec![width] },
            is_state,
            input_gradients: program.options().input_gradients,
        })
    }

    /// Estimates the GPU memory traffic of one row's training step, in bytes.
    #[staticmethod]
    fn estimate_traffic(program: &Program) -> Result<usize> {
        Ok(get_resident(program)?.estimate_traffic()?)
    }
}
