//! Runs ketlearn's plans on an NVIDIA GPU. Building it needs no CUDA toolkit: the driver and NVRTC are loaded when
//! a GPU is first opened.
//!
//! The planner of `ketlearn_sim` partitions a circuit into windows, each of which works on blocks that fit in shared
//! memory. This crate compiles those windows to *bytecode* for one interpreter kernel. One compiled module for each
//! precision therefore serves every circuit, and angles are data.
//!
//! A state that fits in one block stays in shared memory from its first gate to its last gradient. A larger one makes
//! one round trip to global memory for each window. No sum uses atomics, so results are bitwise reproducible.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! let options = ketlearn_sim::Options { executor: Arc::new(ketlearn_gpu::Gpu::open(0)?), ..Default::default() };
//! # Ok::<(), ketlearn_sim::Error>(())
//! ```

mod bytecode;
mod compile;
mod device;
mod engine;
mod gram;
mod host;
mod launch;
mod nvrtc;

use device::CudaDevice;
use ketlearn_sim::backend::accelerator::{Accelerator, Vectors};
use ketlearn_sim::{Circuit, Executable, Executor, Precision, Readout, Result};
use ndarray::Array2;
pub use nvrtc::set_nvrtc_path;

/// The back end's strategy thresholds. They affect results only through rounding.
#[derive(Debug, Clone, Copy)]
pub struct Tuning {
    /// The log2 of the maximum amplitudes per block. It is capped at 12, and by the size of shared memory.
    pub block_bits: usize,
    /// The log2 of the amplitudes per thread, up to 4.
    pub thread_amplitude_bits: usize,
    /// The maximum bytes of a chunk of a batch. It is capped at 25% of GPU memory, and a chunk has at least one row.
    pub chunk_bytes: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            block_bits: bytecode::MAX_BLOCK_BITS,
            thread_amplitude_bits: bytecode::THREAD_AMPLITUDE_BITS,
            chunk_bytes: usize::MAX,
        }
    }
}

/// The [`Executor`] of one GPU.
#[derive(Debug, Clone, Copy)]
pub struct Gpu {
    device: &'static CudaDevice,
    tuning: Tuning,
}

impl Gpu {
    /// Opens the GPU with this CUDA device index. It fails if there is no driver or no such device.
    pub fn open(ordinal: usize) -> Result<Self> {
        Ok(Self { device: CudaDevice::open(ordinal)?, tuning: Tuning::default() })
    }

    /// The same GPU with other thresholds, for tests and for measuring them.
    pub fn tuned(self, tuning: Tuning) -> Self {
        Self { tuning, ..self }
    }

    fn chunk_bytes(&self) -> usize {
        self.tuning.chunk_bytes.min(self.device.working_bytes())
    }
}

impl Executor for Gpu {
    fn compile(
        &self,
        circuit: &Circuit,
        readout: &Readout,
        dtype: Precision,
        _: usize,
    ) -> Result<Box<dyn Executable>> {
        Ok(Box::new(engine::Engine::new(*self, circuit, readout, dtype)?))
    }

    fn accelerator(&self) -> Option<&dyn Accelerator> {
        Some(self)
    }
}

impl Accelerator for Gpu {
    fn compute_products(&self, left: Vectors<'_>, right: Vectors<'_>) -> Result<Array2<f64>> {
        gram::compute_products(self, left, right)
    }
}

/// The size in bytes of one real number.
fn real_bytes(dtype: Precision) -> usize {
    if dtype == Precision::Float32 { 4 } else { 8 }
}
