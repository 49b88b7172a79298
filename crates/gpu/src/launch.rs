//! Running bytecode on device-resident rows.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ketlearn_sim::plan::measure::Measure;
use ketlearn_sim::support::interrupt;
use ketlearn_sim::{Error, Result};

use crate::bytecode::{Bytecode, Job, Launch, matrices};
use crate::device::{Buffer, CudaDevice, Grid, Kernel, Stream};
use crate::{Gpu, real_bytes};

/// The maximum number of blocks of a launch.
const MAX_BLOCKS: usize = i32::MAX as usize;

/// The addresses of a call's inputs and outputs. Each array has one entry per row, except those of the weights. States
/// are complex in the call's precision, and everything else is `f64`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Addresses {
    pub inputs: u64,
    pub weights: u64,
    pub values: u64,
    pub cotangent: u64,
    pub initial: u64,
    pub initial_gradients: u64,
    pub input_gradients: u64,
    /// The kernel adds to this array.
    pub weight_gradients: u64,
}

/// Mirrors `Arguments` in `thread_block.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    code: u64,
    addresses: Addresses,
    /// Psi, lambda, the checkpoints, each slot's trigonometry, the unitaries, the nodes, their gradients, partial
    /// sums and sums.
    working: [u64; 9],
    /// The rows; and each row's values, inputs, weights, slots, nodes, partial sums, sums and entries of unitaries.
    counts: [u64; 9],
    state_bits: u64,
    complex: u64,
    /// The number of qubits of a density matrix, or 0 for a pure state.
    density_qubits: u64,
    block_bits: u64,
    grid_bits: u64,
}

/// Bytecode that has been uploaded to the device.
pub struct LoadedBytecode {
    pub bytecode: Bytecode,
    code: Buffer,
    device: &'static CudaDevice,
}

impl LoadedBytecode {
    pub fn new(device: &'static CudaDevice, mut bytecode: Bytecode) -> Result<Self> {
        let code = device.stream(0)?.upload(&std::mem::take(&mut bytecode.words))?;
        Ok(Self { bytecode, code, device })
    }
}

impl Drop for LoadedBytecode {
    fn drop(&mut self) {
        // Other streams may still be reading it. If the device has failed, there is nothing to wait for.
        let _ = self.device.stream(0).and_then(|stream| stream.synchronize_device());
    }
}

/// Bytecode that is ready to run on a stream.
pub struct Call<'a> {
    pub gpu: Gpu,
    pub stream: Stream<'static>,
    pub job: Job<'a>,
    pub loaded: &'a LoadedBytecode,
    pub backward: bool,
}

impl Call<'_> {
    /// The size in bytes of an initial state, or 0 if rows have none.
    pub fn initial_state_bytes(&self) -> usize {
        if self.job.from_states { 2 * real_bytes(self.job.dtype) * self.job.initial_state_len() } else { 0 }
    }

    /// The size in bytes of a row's values, or of their cotangent.
    pub fn value_bytes(&self) -> usize {
        if matches!(self.job.plan.measure, Measure::State) {
            (2 * real_bytes(self.job.dtype)) << self.job.plan.bits
        } else {
            8 * self.job.width
        }
    }

    /// The size in bytes of each of [`Arguments::working`] for one row.
    fn working_bytes(&self) -> [usize; 9] {
        let (bytecode, plan, real) = (&self.loaded.bytecode, self.job.plan, real_bytes(self.job.dtype));
        let ([psi, lambda], state) = (bytecode.stores.map(usize::from), real * plan.vectors());
        let [psi, lambda, checkpoints] =
            [psi, lambda, bytecode.checkpoints].map(|count| count.saturating_mul(state));
        let [nodes, partials, sums] =
            [bytecode.nodes, bytecode.partials, bytecode.sums].map(|count| 8 * count);
        [
            psi,
            lambda,
            checkpoints,
            3 * real * plan.angles.len(),
            2 * real * matrices::count_entries(plan),
            nodes,
            nodes * usize::from(self.backward),
            partials,
            sums,
        ]
    }

    /// Calls `work` on consecutive ranges of the `row_count` rows, each of which needs `extra` bytes beyond the
    /// bytecode's own.
    ///
    /// If a chunk does not fit in device memory, it and all later chunks are halved. `work` must therefore have no side
    /// effects until all of its allocations succeed.
    pub fn for_each_chunk(
        &self,
        row_count: usize,
        extra: usize,
        mut work: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let row_bytes = self.working_bytes().into_iter().fold(extra.max(1), usize::saturating_add);
        let max_grid_bits =
            self.loaded.bytecode.launches.iter().map(|launch| launch.grid_bits).max().unwrap_or(0);
        let (mut first, mut size) =
            (0, (self.gpu.chunk_bytes() / row_bytes).min(MAX_BLOCKS >> max_grid_bits).max(1));
        while first < row_count {
            interrupt::check()?;
            let chunk = first..row_count.min(first + size);
            match work(chunk.clone()) {
                Err(Error::Memory { .. }) if chunk.len() > 1 => size = chunk.len() / 2,
                result => first = result.map(|()| chunk.end)?,
            }
        }
        Ok(())
    }

    /// Enqueues the bytecode for some `row_count`. `saved_context` may hold their final states from the forward pass.
    /// `after_launch` is called after each launch. Returns the final states, if they are in memory and were not
    /// uncomputed.
    ///
    /// # Safety
    /// The addresses that the bytecode uses must hold these rows, until the stream has finished.
    #[allow(unsafe_code, reason = "it launches kernels")]
    pub unsafe fn run(
        &self,
        row_count: usize,
        addresses: Addresses,
        saved_context: Option<Buffer>,
        after_launch: impl Fn() -> Result<()>,
    ) -> Result<Buffer> {
        let Self { stream, job, loaded: LoadedBytecode { bytecode, code, .. }, .. } = self;
        let (plan, sizes) = (job.plan, self.working_bytes().map(|bytes| bytes.saturating_mul(row_count)));
        let saved_context = saved_context.filter(|psi| {
            plan.is_reversible && !bytecode.recomputation.is_empty() && psi.is_compatible(stream, sizes[0])
        });
        let skipped = if saved_context.is_some() { bytecode.recomputation.clone() } else { 0..0 };
        let psi = saved_context.map_or_else(|| stream.allocate(sizes[0]), Ok)?;
        let other_buffers =
            sizes[1..].iter().map(|&bytes| stream.allocate(bytes)).collect::<Result<Vec<_>>>()?;
        let working = Vec::from_iter([&psi].into_iter().chain(&other_buffers).map(Buffer::address));
        let (slots, stride) = (plan.angles.len(), matrices::count_entries(plan));
        let counts = [
            row_count,
            job.width,
            job.inputs,
            job.weights,
            slots,
            bytecode.nodes,
            bytecode.partials,
            bytecode.sums,
            stride,
        ];
        let arguments = Arguments {
            addresses,
            working: std::array::from_fn(|k| working[k]),
            counts: counts.map(|count| count as u64),
            state_bits: plan.bits as u64,
            complex: plan.complex.into(),
            density_qubits: if plan.density { plan.bits as u64 / 2 } else { 0 },
            ..Arguments::zeroed()
        };
        for (_, launch) in bytecode.launches.iter().enumerate().filter(|(index, _)| !skipped.contains(index))
        {
            let &Launch { start, block_bits, grid_bits, thread_bits, states, .. } = launch;
            let shared_bytes = (states * real_bytes(job.dtype)) << (block_bits + usize::from(plan.complex));
            let grid = Grid { blocks: row_count << grid_bits, threads: 1 << thread_bits, shared_bytes };
            let (code, block_bits, grid_bits) =
                (code.address() + 8 * start as u64, block_bits as u64, grid_bits as u64);
            // SAFETY: the working buffers have the bytecode's sizes, and the caller guarantees the validity of the
            // others.
            unsafe {
                stream.launch(
                    Kernel::Run,
                    job.dtype,
                    grid,
                    Arguments { code, block_bits, grid_bits, ..arguments },
                )
            }?;
            after_launch()?;
        }
        if self.backward && job.weights > 0 {
            let grid = Grid { blocks: job.weights.div_ceil(32), threads: 32, shared_bytes: 0 };
            // SAFETY: as above.
            unsafe { stream.launch(Kernel::SumRows, job.dtype, grid, arguments) }?;
        }
        Ok(psi)
    }
}
