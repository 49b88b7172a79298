//! Calls on host arrays, which are copied to the device and back in chunks.
#![allow(unsafe_code, reason = "it runs scripts")]

use ketlearn_sim::circuit::expr::RowValues;
use ketlearn_sim::plan::measure::Measure;
use ketlearn_sim::support::interrupt;
use ketlearn_sim::support::memory_limit::{self, Bytes};
use ketlearn_sim::{Batch, Complex32, Complex64, Cotangent, Gradients, Precision, Result, Values};
use ndarray::{Array2, ArrayView2, s};

use crate::device::Buffer;
use crate::launch::{Addresses, Call};

/// From this many amplitudes on, each launch is synchronized, so that interrupts are checked between launches.
const LONG_LAUNCH: usize = 1 << 28;

/// Returns the values, and the final states if there was only one chunk.
pub fn forward(call: &Call<'_>, batch: &Batch<'_>) -> Result<(Values, Option<Buffer>)> {
    let (shape, row_bytes) = ((batch.rows(), call.job.width), call.value_bytes());
    memory_limit::require(Bytes(row_bytes as f64 * shape.0 as f64), |available| {
        let hint = format!("at most {} rows at a time would fit", available.0 as usize / row_bytes);
        (format!("a result of {} rows with {} values each", shape.0, shape.1), hint)
    })?;
    let mut values = match (&call.job.plan.measure, call.job.dtype) {
        (Measure::State, Precision::Float32) => Values::Complex32(Array2::zeros(shape)),
        (Measure::State, Precision::Float64) => Values::Complex64(Array2::zeros(shape)),
        _ => Values::Real(Array2::zeros(shape)),
    };
    let (bytes, mut saved_context) = (as_bytes_mut(&mut values), None);
    call.for_each_chunk(batch.rows(), row_bytes + argument_bytes(call), |rows| {
        let chunk = batch.slice(rows.clone());
        let (arguments, out) = (Arguments::new(call, &chunk)?, call.stream.allocate(rows.len() * row_bytes)?);
        // SAFETY: the forward bytecode uses the arguments and the values, which have these rows.
        let psi =
            unsafe { arguments.run(Addresses { values: out.address(), ..arguments.addresses() }, None) }?;
        saved_context = (rows.len() == batch.rows()).then_some(psi);
        call.stream.download(&out, &mut bytes[rows.start * row_bytes..rows.end * row_bytes])
    })?;
    Ok((values, saved_context))
}

pub fn backward(
    call: &Call<'_>,
    batch: &Batch<'_>,
    cotangent: Cotangent<'_>,
    mut saved_context: Option<Buffer>,
) -> Result<Gradients> {
    let (stream, mut gradients) = (&call.stream, Gradients::zeros(batch));
    let weight_gradients = stream.upload(&gradients.weights)?;
    call.for_each_chunk(batch.rows(), call.value_bytes() + 2 * argument_bytes(call), |rows| {
        let chunk = batch.slice(rows.clone());
        let arguments = Arguments::new(call, &chunk)?;
        let cotangent = match cotangent.slice(rows.clone()) {
            Cotangent::Real(values) => upload_array(call, values),
            Cotangent::Complex(values) => upload_complex(call, values),
        }?;
        let input_gradients = stream.allocate(8 * chunk.inputs.len())?;
        let initial_gradients = stream.allocate(rows.len() * call.initial_state_bytes())?;
        let addresses = Addresses {
            cotangent: cotangent.address(),
            input_gradients: input_gradients.address(),
            weight_gradients: weight_gradients.address(),
            initial_gradients: initial_gradients.address(),
            ..arguments.addresses()
        };
        // SAFETY: the backward bytecode uses the arguments and these buffers, which have these rows.
        unsafe { arguments.run(addresses, saved_context.take()) }?;

        let mut inputs = gradients.inputs.slice_mut(s![rows.clone(), ..]);
        stream.download(&input_gradients, inputs.as_slice_mut().expect("rows are contiguous"))?;
        if let Some(all) = &mut gradients.states {
            let shape = (rows.len(), all.ncols());
            let state_gradients = match call.job.dtype {
                Precision::Float32 => {
                    Values::Complex32(download_array(call, &initial_gradients, shape)?).into_complex()
                }
                Precision::Float64 => download_array(call, &initial_gradients, shape)?,
            };
            all.slice_mut(s![rows, ..]).assign(&state_gradients);
        }
        Ok(())
    })?;
    stream.download(&weight_gradients, &mut gradients.weights)?;
    Ok(gradients)
}

/// The size in bytes of one row's arguments.
fn argument_bytes(call: &Call<'_>) -> usize {
    8 * call.job.inputs + call.initial_state_bytes()
}

/// The arguments of a chunk, on the GPU.
struct Arguments<'a> {
    call: &'a Call<'a>,
    batch: Batch<'a>,
    /// The inputs, the weights and the initial states.
    buffers: [Buffer; 3],
}

impl<'a> Arguments<'a> {
    fn new(call: &'a Call<'a>, batch: &'a Batch<'_>) -> Result<Self> {
        let states =
            batch.states.map_or_else(|| call.stream.allocate(0), |states| upload_complex(call, states));
        let buffers = [upload_array(call, batch.inputs)?, call.stream.upload(batch.weights)?, states?];
        Ok(Self { call, batch: batch.view(), buffers })
    }

    fn addresses(&self) -> Addresses {
        let [inputs, weights, initial] = self.buffers.each_ref().map(Buffer::address);
        Addresses { inputs, weights, initial, ..Addresses::default() }
    }

    /// Enqueues the bytecode, and validates the angles while the GPU runs.
    ///
    /// # Safety
    /// As for [`Call::run`].
    unsafe fn run(&self, addresses: Addresses, saved_context: Option<Buffer>) -> Result<Buffer> {
        let (call, batch) = (self.call, &self.batch);
        let is_long = batch.rows().saturating_mul(call.job.plan.elements()) >= LONG_LAUNCH;
        let between =
            || if is_long { call.stream.synchronize().and_then(|()| interrupt::check()) } else { Ok(()) };
        // SAFETY: the caller guarantees the validity of the addresses.
        let psi = unsafe { call.run(batch.rows(), addresses, saved_context, between) }?;
        let angles = &call.job.plan.angles;
        let (shared, mut values) = (angles.tape.evaluate_shared(batch.weights), RowValues::default());
        angles.shared_angles(&shared)?;
        angles.tape.evaluate_rows(&shared, batch.inputs, &mut values);
        (angles.shared_count()..angles.len())
            .try_for_each(|slot| angles.row_angles(slot, &values, batch.first_row).map(drop))?;
        Ok(psi)
    }
}

fn upload_array<T: bytemuck::Pod>(call: &Call<'_>, array: ArrayView2<'_, T>) -> Result<Buffer> {
    call.stream.upload(array.as_standard_layout().as_slice().expect("it is row-major"))
}

fn upload_complex(call: &Call<'_>, array: ArrayView2<'_, Complex64>) -> Result<Buffer> {
    match call.job.dtype {
        Precision::Float32 => {
            upload_array(call, array.mapv(|z| Complex32::new(z.re as f32, z.im as f32)).view())
        }
        Precision::Float64 => upload_array(call, array),
    }
}

fn download_array<T: bytemuck::Pod>(
    call: &Call<'_>,
    buffer: &Buffer,
    shape: (usize, usize),
) -> Result<Array2<T>> {
    let mut array = Array2::from_elem(shape, T::zeroed());
    call.stream.download(buffer, array.as_slice_mut().expect("it is row-major"))?;
    Ok(array)
}

fn as_bytes_mut(values: &mut Values) -> &mut [u8] {
    let bytes = match values {
        Values::Real(array) => array.as_slice_mut().map(bytemuck::cast_slice_mut),
        Values::Complex32(array) => array.as_slice_mut().map(bytemuck::cast_slice_mut),
        Values::Complex64(array) => array.as_slice_mut().map(bytemuck::cast_slice_mut),
    };
    bytes.expect("it is row-major")
}
