//! Capabilities of executors that have their own device memory.

use ndarray::Array2;

use crate::backend::executor::SavedContext;
use crate::{Expr, Precision, Result};

/// Vectors of equal length, stored contiguously.
#[derive(Debug, Clone, Copy)]
pub struct Vectors<'a> {
    /// Their raw bytes.
    pub bytes: &'a [u8],
    /// The number of entries in each vector.
    pub length: usize,
    /// Whether an entry is a real part followed by an imaginary part.
    pub complex: bool,
    /// The type of each part.
    pub dtype: Precision,
}

/// An executor that is most efficient with few, large calls.
pub trait Accelerator {
    /// Computes the inner product of each of `left` with each of `right`. For complex vectors it returns the squared
    /// modulus.
    fn compute_products(&self, left: Vectors<'_>, right: Vectors<'_>) -> Result<Array2<f64>>;
}

/// A batch in an accelerator's memory. Its arrays are row-major.
#[derive(Debug, Clone, Copy)]
pub struct ResidentBatch {
    /// The handle of the stream that orders the work.
    pub stream: usize,
    /// The number of rows.
    pub rows: usize,
    /// The address of the inputs, in `f64`.
    pub inputs: u64,
    /// The address of the initial states, which are complex in the program's precision, or 0 for none.
    pub states: u64,
    /// The address of the weights, in `f64`.
    pub weights: u64,
}

/// An [`Executable`](crate::Executable) on arrays that never leave the accelerator.
///
/// Its calls only enqueue work, so nothing is validated: a non-finite angle gives NaN. Values and their cotangent are
/// `f64` or, for states, complex in the program's precision.
#[allow(unsafe_code, reason = "the arrays are another library's, and only their addresses are known")]
pub trait Resident: Send + Sync {
    /// The CUDA device index.
    fn ordinal(&self) -> usize;

    /// Whether rows may be states of `qubit_count` qubits.
    fn accepts_states(&self, qubit_count: usize) -> bool;

    /// The same circuit, with an initial state that has `amplitudes` at these indices and 0 elsewhere.
    fn with_encoding(&self, amplitudes: Vec<(usize, Expr)>) -> Box<dyn Resident>;

    /// The size in bytes of state data that one row's forward and backward pass transfer to and from device memory.
    fn estimate_traffic(&self) -> Result<usize>;

    /// Writes the readout of every row to the address `values`.
    ///
    /// # Safety
    /// Each address must point to a complete array on this device that stays valid until the stream has finished the
    /// work. The stream must outlive the result.
    unsafe fn forward(&self, batch: ResidentBatch, values: u64) -> Result<SavedContext>;

    /// Writes the gradients of the inputs and states to the first two addresses of `gradients`, and adds those of the
    /// weights to the third.
    ///
    /// # Safety
    /// As for [`forward`](Self::forward).
    unsafe fn backward(
        &self,
        batch: ResidentBatch,
        cotangent: u64,
        saved_context: SavedContext,
        gradients: [u64; 3],
    ) -> Result<()>;
}
