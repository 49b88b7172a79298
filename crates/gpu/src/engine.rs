//! A circuit compiled for a GPU: its plans, and the calls on device-resident arrays.

use std::sync::OnceLock;

use ketlearn_sim::backend::accelerator::{Resident, ResidentBatch};
use ketlearn_sim::backend::executor::SavedContext;
use ketlearn_sim::plan::{Layout, LightCone, Plan, Start};
use ketlearn_sim::support::memory_limit::Bytes;
use ketlearn_sim::support::threads::get_or_try_init;
use ketlearn_sim::{
    Batch, Circuit, Cotangent, Error, Executable, Expr, Gradients, Precision, Readout, Result, Values,
};

use crate::bytecode::{Job, MAX_BLOCK_BITS, RADIX};
use crate::device::Buffer;
use crate::launch::{Addresses, Call, LoadedBytecode};
use crate::{Gpu, host, real_bytes};

/// The minimum contiguous run of a block in global memory, so that a warp's loads use the sectors that they fetch.
const RUN_BYTES: usize = 64;

/// A plan, with its forward and its backward bytecode once each is needed.
struct CachedPlan {
    plan: Plan,
    programs: [OnceLock<LoadedBytecode>; 2],
}

pub struct Engine {
    gpu: Gpu,
    dtype: Precision,
    width: usize,
    inputs: usize,
    weights: usize,
    /// For rows that start from `|0...0>`, and for rows that are states.
    cones: [(LightCone, OnceLock<CachedPlan>); 2],
    /// The initial state of every row, if [`Resident::with_encoding`] gave one.
    encoded: Vec<(usize, Expr)>,
}

impl Engine {
    /// Loads the kernels and builds the default plan, so that an unsupported circuit is rejected at compile time.
    pub fn new(gpu: Gpu, circuit: &Circuit, readout: &Readout, dtype: Precision) -> Result<Self> {
        let full_cone = LightCone::new(circuit, readout)?;
        let cones = [full_cone.narrowed()?, full_cone].map(|cone| (cone, OnceLock::new()));
        let (width, inputs, weights) = (readout.width(circuit), circuit.n_inputs(), circuit.n_weights());
        let engine = Self { gpu, dtype, width, inputs, weights, cones, encoded: Vec::new() };
        engine.get_plan(false)?;
        gpu.device.stream(0)?.load_kernels(dtype)?;
        Ok(engine)
    }

    fn get_plan(&self, from_states: bool) -> Result<&CachedPlan> {
        let ((cone, cell), device) = (&self.cones[usize::from(from_states)], self.gpu.device);
        get_or_try_init(cell, || {
            let start = if from_states { Start::States } else { Start::Zeros };
            let amplitude = real_bytes(self.dtype) << usize::from(cone.is_complex(start));
            let bytes_to_bits = |byte_count: usize| (byte_count / amplitude).ilog2() as usize;
            if cone.bits() > bytes_to_bits(device.total_bytes()) {
                let kind = if cone.is_noisy() { "density matrix" } else { "state" };
                return Err(Error::Memory {
                    what: format!("a {kind} of {} qubits on the GPU", cone.qubits()),
                    needed: Bytes(amplitude as f64 * 2f64.powi(cone.bits() as i32)),
                    available: Bytes(device.total_bytes() as f64),
                    hint: format!(
                        "at most {} qubits would fit",
                        bytes_to_bits(device.total_bytes() - 1) >> usize::from(cone.is_noisy())
                    ),
                });
            }
            // In the backward pass, shared memory holds a block of both the state and the cotangent.
            let max_block_bits = self.gpu.tuning.block_bits.clamp(cone.widest_step().max(1), MAX_BLOCK_BITS);
            let block_bits =
                [1, 2].map(|states| bytes_to_bits(device.shared_bytes / states).min(max_block_bits));
            let run_bits = bytes_to_bits(RUN_BYTES).min(block_bits[1] / 3);
            let layout = Layout {
                lane_bits: 0,
                unblocked_bits: block_bits[1],
                block_bits,
                run_bits,
                radix: RADIX,
                product: false,
            };
            Ok(CachedPlan { plan: Plan::new(cone, start, layout), programs: Default::default() })
        })
    }

    /// Prepares a call on the stream with this handle.
    fn prepare_call(&self, stream: usize, from_states: bool, backward: bool) -> Result<Call<'_>> {
        let &Self { gpu, dtype, width, inputs, weights, ref encoded, .. } = self;
        let from_states = from_states || !encoded.is_empty();
        let CachedPlan { plan, programs } = self.get_plan(from_states)?;
        let job = Job {
            plan,
            dtype,
            thread_amplitude_bits: gpu.tuning.thread_amplitude_bits,
            width,
            inputs,
            weights,
            from_states,
            encoded,
        };
        let write = || LoadedBytecode::new(gpu.device, if backward { job.backward() } else { job.forward() });
        let loaded = get_or_try_init(&programs[usize::from(backward)], write)?;
        Ok(Call { gpu, stream: gpu.device.stream(stream)?, job, loaded, backward })
    }
}

impl Executable for Engine {
    fn run(&self, batch: &Batch<'_>) -> Result<Values> {
        Ok(Executable::forward(self, batch)?.0)
    }

    fn forward(&self, batch: &Batch<'_>) -> Result<(Values, SavedContext)> {
        let call = self.prepare_call(0, batch.states.is_some(), false)?;
        let (values, states) = host::forward(&call, batch)?;
        Ok((values, states.map(|states| Box::new(states) as _)))
    }

    fn backward(
        &self,
        batch: &Batch<'_>,
        cotangent: Cotangent<'_>,
        saved_context: SavedContext,
    ) -> Result<Gradients> {
        let call = self.prepare_call(0, batch.states.is_some(), true)?;
        host::backward(&call, batch, cotangent, extract_states(saved_context))
    }

    fn resident(&self) -> Option<&dyn Resident> {
        Some(self)
    }
}

fn extract_states(saved_context: SavedContext) -> Option<Buffer> {
    Some(*saved_context?.downcast().ok()?)
}

/// Enqueues `call` on a batch in chunks, and returns the final states if there was only one chunk.
///
/// `base_addresses` has the addresses of the results and the cotangent for the first row.
///
/// # Safety
/// As for [`Resident::forward`].
#[allow(unsafe_code, reason = "it runs a script")]
unsafe fn enqueue_batch(
    call: &Call<'_>,
    batch: ResidentBatch,
    base_addresses: Addresses,
    mut saved_context: Option<Buffer>,
) -> Result<SavedContext> {
    let (inputs, start, value) = (8 * call.job.inputs, call.initial_state_bytes(), call.value_bytes());
    let encoded = if call.job.encoded.is_empty() { 0 } else { start * (1 + usize::from(call.backward)) };
    call.for_each_chunk(batch.rows, encoded, |rows| {
        let offset_address = |address: u64, byte_count: usize| address + (byte_count * rows.start) as u64;
        let encoded_states = call.stream.allocate(rows.len() * encoded)?;
        let (initial, initial_gradients) = if encoded > 0 {
            (encoded_states.address(), encoded_states.address() + (rows.len() * start) as u64)
        } else {
            (offset_address(batch.states, start), offset_address(base_addresses.initial_gradients, start))
        };
        let addresses = Addresses {
            inputs: offset_address(batch.inputs, inputs),
            weights: batch.weights,
            values: offset_address(base_addresses.values, value),
            cotangent: offset_address(base_addresses.cotangent, value),
            initial,
            initial_gradients,
            input_gradients: offset_address(base_addresses.input_gradients, inputs),
            weight_gradients: base_addresses.weight_gradients,
        };
        // SAFETY: the caller guarantees these rows' addresses, and `encoded_states` has capacity for them.
        let psi = unsafe { call.run(rows.len(), addresses, saved_context.take(), || Ok(())) }?;
        saved_context = (rows.len() == batch.rows).then_some(psi);
        Ok(())
    })?;
    Ok(saved_context.map(|states| Box::new(states) as _))
}

#[allow(unsafe_code, reason = "the arrays are another library's, and only their addresses are known")]
impl Resident for Engine {
    fn ordinal(&self) -> usize {
        self.gpu.device.ordinal
    }

    fn accepts_states(&self, qubit_count: usize) -> bool {
        self.encoded.is_empty() && self.cones[1].0.qubits() == qubit_count
    }

    fn with_encoding(&self, encoded: Vec<(usize, Expr)>) -> Box<dyn Resident> {
        let cones = self.cones.each_ref().map(|(cone, _)| (cone.clone(), OnceLock::new()));
        Box::new(Self { cones, encoded, ..*self })
    }

    fn estimate_traffic(&self) -> Result<usize> {
        let [forward, backward] = [false, true].map(|backward| {
            let Call { job, loaded: LoadedBytecode { bytecode, .. }, .. } =
                self.prepare_call(0, false, backward)?;
            let required_bytes =
                |(index, _): &(usize, _)| !job.plan.is_reversible || !bytecode.recomputation.contains(index);
            let transfer_count: usize = bytecode
                .launches
                .iter()
                .enumerate()
                .filter(required_bytes)
                .map(|(_, launch)| launch.transfer_count)
                .sum();
            Ok(transfer_count * job.plan.vectors() * real_bytes(self.dtype))
        });
        forward.and_then(|forward| backward.map(|backward: usize| forward + backward))
    }

    unsafe fn forward(&self, batch: ResidentBatch, values: u64) -> Result<SavedContext> {
        let call = self.prepare_call(batch.stream, batch.states != 0, false)?;
        // SAFETY: the caller guarantees the validity of the addresses.
        unsafe { enqueue_batch(&call, batch, Addresses { values, ..Addresses::default() }, None) }
    }

    unsafe fn backward(
        &self,
        batch: ResidentBatch,
        cotangent: u64,
        saved_context: SavedContext,
        [input_gradients, initial_gradients, weight_gradients]: [u64; 3],
    ) -> Result<()> {
        let call = self.prepare_call(batch.stream, batch.states != 0, true)?;
        let base_addresses = Addresses {
            cotangent,
            input_gradients,
            initial_gradients,
            weight_gradients,
            ..Addresses::default()
        };
        // SAFETY: as above.
        unsafe { enqueue_batch(&call, batch, base_addresses, extract_states(saved_context)) }.map(drop)
    }
}
