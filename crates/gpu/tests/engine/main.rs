//! The GPU against the reference simulator.
//!
//! These tests need a driver, so `cargo test` skips them. `tests/gpu/test_gpu_kernels.py` runs them through the shim, which
//! emulates one, and `scripts/check_gpu.py` runs them on a GPU.

#[path = "../../../sim/tests/engine/branching.rs"]
mod branching;
#[path = "../../../sim/tests/engine/cases.rs"]
mod cases;
#[path = "../../../sim/tests/engine/check.rs"]
mod check;
#[path = "../../../sim/tests/engine/derivatives.rs"]
mod derivatives;
mod device;
#[path = "../../../sim/tests/engine/extras.rs"]
mod extras;
#[path = "../../../sim/tests/engine/programs.rs"]
mod programs;

use std::sync::Arc;

use ketlearn_gpu::{Gpu, Tuning};
use ketlearn_sim::{Executor, Options};

fn open_gpu(tuning: Tuning) -> Arc<dyn Executor> {
    Arc::new(Gpu::open(0).unwrap().tuned(tuning))
}

/// The default thresholds, and thresholds that give small circuits many blocks, several warps and one-row chunks.
fn list_executors() -> Vec<Arc<dyn Executor>> {
    let small_blocks = Tuning { block_bits: 3, thread_amplitude_bits: 4, chunk_bytes: 0 };
    let many_warps = Tuning { block_bits: 6, thread_amplitude_bits: 0, ..Tuning::default() };
    [Tuning::default(), small_blocks, many_warps].map(open_gpu).into()
}

fn create_default_options() -> Options {
    Options { executor: open_gpu(Tuning::default()), ..Options::default() }
}
