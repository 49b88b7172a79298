//! The CPU engine: one source of kernels, compiled for each instruction set and precision.
//!
//! The lanes of a vector hold different rows, so one kernel without shuffles serves every qubit, and a tile of
//! rows goes through the whole circuit while it is in cache. With few rows or many qubits the lanes hold qubits
//! instead, and the same kernels run between transposes.

mod amplitude_access;
mod batch;
mod block;
mod buffer;
mod coefficients;
mod cotangent_scaling;
mod cut_executor;
mod engine;
mod kernels;
mod measure;
mod scheduling;
mod tile;
mod trig;
mod vector;
mod worker_group;

use engine::Engine;
use fearless_simd::{Level, Simd};
use vector::OnIsa;

use crate::{Circuit, Executable, Executor, Precision, Readout, Result};

/// The engine's strategy thresholds. They affect results only through rounding.
#[derive(Debug, Clone, Copy)]
pub struct Tuning {
    /// From this many qubits, the lanes hold qubits if there is one row.
    pub few_rows_bits: usize,
    /// From this many qubits, the lanes hold qubits for any number of rows.
    pub many_rows_bits: usize,
    /// The maximum size of a tile that is processed in place. It should fit in the last-level cache.
    pub unblocked_bytes: usize,
    /// The block size for larger states, in the forward and the backward pass.
    pub block_bytes: [usize; 2],
    /// The minimum estimated speedup at which a circuit is [cut](crate::plan::cut) into two subcircuits.
    pub cut_gain: f64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            few_rows_bits: 8,
            many_rows_bits: 17,
            unblocked_bytes: 4 << 20,
            block_bytes: [256 << 10, 128 << 10],
            cut_gain: 1.25,
        }
    }
}

/// The CPU engine, which is the default [`Executor`]. It picks the best instruction set of this machine.
#[derive(Debug, Clone, Copy)]
pub struct Cpu {
    level: Level,
    tuning: Tuning,
}

impl Default for Cpu {
    fn default() -> Self {
        Self { level: Level::new(), tuning: Tuning::default() }
    }
}

impl Cpu {
    /// An engine for each instruction set that this machine has, the best first.
    pub fn all() -> Vec<Self> {
        let best = Level::new();
        let levels = cfg_select! {
            target_arch = "x86_64" => {
                [best.as_avx512().map(Level::Avx512), best.as_avx2().map(Level::Avx2), Some(Level::baseline())]
            }
            _ => { [Some(best)] }
        };
        levels.into_iter().flatten().map(|level| Self { level, tuning: Tuning::default() }).collect()
    }

    /// The same engine with other thresholds, for tests and for measuring them.
    pub fn tuned(self, tuning: Tuning) -> Self {
        Self { tuning, ..self }
    }
}

impl Executor for Cpu {
    fn compile(
        &self,
        circuit: &Circuit,
        readout: &Readout,
        dtype: Precision,
        threads: usize,
    ) -> Result<Box<dyn Executable>> {
        fn build_engine<S: Simd<f32s: OnIsa<Isa = S>, f64s: OnIsa<Isa = S>>>(
            simd: S,
            cpu: &Cpu,
            job: (&Circuit, &Readout, Precision, usize),
        ) -> Result<Box<dyn Executable>> {
            let (circuit, readout, dtype, threads) = job;
            Ok(match dtype {
                Precision::Float32 => {
                    Box::new(Engine::<S::f32s>::new(simd, cpu.tuning, circuit, readout, threads)?)
                }
                Precision::Float64 => {
                    Box::new(Engine::<S::f64s>::new(simd, cpu.tuning, circuit, readout, threads)?)
                }
            })
        }
        let job = (circuit, readout, dtype, threads);
        // Not `dispatch!`, which would compile the engine once more for SSE4.2, where it gains nothing.
        cfg_select! {
            target_arch = "x86_64" => {
                match (self.level.as_avx512(), self.level.as_avx2(), self.level.as_sse2()) {
                    (Some(simd), ..) => build_engine(simd, self, job),
                    (_, Some(simd), _) => build_engine(simd, self, job),
                    (.., simd) => build_engine(simd.expect("every x86-64 processor has SSE2"), self, job),
                }
            }
            _ => { fearless_simd::dispatch!(self.level, simd => build_engine(simd, self, job)) }
        }
    }
}
