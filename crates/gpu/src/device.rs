//! The CUDA driver: devices, memory and kernel launches.
#![allow(unsafe_code, reason = "cudarc's safe layer owns its streams and memory, and ours may be PyTorch's")]

use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::ptr::{from_mut, null_mut};
use std::sync::{Mutex, OnceLock, PoisonError};

use bytemuck::Pod;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use ketlearn_sim::support::memory_limit::Bytes;
use ketlearn_sim::{Error, Precision, Result};

use crate::compile::{type_name, with_machine_code};

/// The minimum driver version, which is that of CUDA 12.0.
const MIN_DRIVER_VERSION: i32 = 12_000;

/// The maximum shared memory per block. Every GPU since Volta supports it.
const MAX_SHARED_BYTES: usize = 64 << 10;

/// The kernels of a module.
#[derive(Debug, Clone, Copy)]
pub enum Kernel {
    Run,
    SumRows,
    Products,
}

/// The size of a launch.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
}

/// A device's primary context, which PyTorch uses too. It is opened once, and lives as long as the process.
#[derive(Debug)]
pub struct CudaDevice {
    pub ordinal: usize,
    pub shared_bytes: usize,
    total_bytes: usize,
    architecture: i32,
    process: u32,
    // The driver's handles, as numbers. Any thread may use them.
    context: usize,
    /// `None` on a GPU without memory pools, such as a vGPU or one in Windows TCC mode.
    pool: Option<usize>,
    kernels: [OnceLock<[usize; 3]>; 2],
}

fn check_status(status: CUresult, action: &str) -> Result<()> {
    match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Error::Device(format!("CUDA could not {action}: {status:?}"))),
    }
}

/// Calls a driver function that has one output parameter, and returns that output.
fn query_driver<T: Default>(action: &str, call: impl FnOnce(&mut T) -> CUresult) -> Result<T> {
    let mut value = T::default();
    check_status(call(&mut value), action).map(|()| value)
}

impl CudaDevice {
    pub fn open(ordinal: usize) -> Result<&'static Self> {
        static DEVICES: Mutex<Vec<&CudaDevice>> = Mutex::new(Vec::new());
        let mut devices = DEVICES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = devices.iter().find(|device| device.ordinal == ordinal) {
            return Ok(device);
        }
        let device = Box::leak(Box::new(Self::new(ordinal)?));
        devices.push(device);
        Ok(device)
    }

    fn new(ordinal: usize) -> Result<Self> {
        let unavailable = |problem: &str| Error::Unavailable(format!("{problem}, or use the device \"cpu\""));
        // SAFETY: the library's presence is checked first, and every output pointer is valid.
        unsafe {
            if !sys::is_culib_present() {
                return Err(unavailable(
                    "the NVIDIA driver was not found. Install it and check that `nvidia-smi` runs (in a container, \
                     pass `--gpus all`)",
                ));
            }
            if query_driver("query the driver version", |version| sys::cuDriverGetVersion(version))?
                < MIN_DRIVER_VERSION
            {
                return Err(unavailable("the NVIDIA driver is older than CUDA 12. Update it"));
            }
            let count = match sys::cuInit(0) {
                CUresult::CUDA_SUCCESS => {
                    query_driver("count the GPUs", |count| sys::cuDeviceGetCount(count))?
                }
                CUresult::CUDA_ERROR_NO_DEVICE => 0,
                status => {
                    return Err(unavailable(&format!(
                        "the NVIDIA driver did not start ({status:?}). Check `nvidia-smi`"
                    )));
                }
            };
            if ordinal >= count as usize {
                return Err(unavailable(&format!(
                    "there is no GPU number {ordinal}: the NVIDIA driver sees {count}. Check `nvidia-smi` and \
                     CUDA_VISIBLE_DEVICES"
                )));
            }
            let device = query_driver("open the GPU", |device| sys::cuDeviceGet(device, ordinal as i32))?;
            let attribute = |name| {
                query_driver("query the GPU's attributes", |value| {
                    sys::cuDeviceGetAttribute(value, name, device)
                })
            };
            let opened = Self {
                ordinal,
                shared_bytes: MAX_SHARED_BYTES.min(attribute(
                    Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                )? as usize),
                total_bytes: query_driver("query the GPU's attributes", |bytes| {
                    sys::cuDeviceTotalMem_v2(bytes, device)
                })?,
                architecture: 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                    + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
                process: std::process::id(),
                context: query_driver("open the GPU, whose memory may be full", |context: &mut usize| {
                    sys::cuDevicePrimaryCtxRetain(from_mut(context).cast(), device)
                })?,
                pool: None,
                kernels: Default::default(),
            };
            let has_pools = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
            let pool = has_pools.then(|| opened.stream(0)?.new_pool()).transpose()?;
            Ok(Self { pool, ..opened })
        }
    }

    pub fn total_bytes(&self) -> usize {
        self.total_bytes
    }

    /// The target memory of one chunk of a batch, which the pool also retains between calls.
    pub fn working_bytes(&self) -> usize {
        self.total_bytes / 4
    }

    /// Makes the context current on this thread, for work on the stream with this handle. 0 is the default stream.
    pub fn stream(&self, handle: usize) -> Result<Stream<'_>> {
        if self.process != std::process::id() {
            let problem =
                "CUDA does not survive a fork. Start worker processes by \"spawn\" or \"forkserver\"";
            return Err(Error::Unavailable(problem.into()));
        }
        // SAFETY: the context is never released. The `Stream` pops it, on this thread.
        check_status(unsafe { sys::cuCtxPushCurrent_v2(self.context as _) }, "activate the GPU's context")?;
        Ok(Stream { device: self, handle, _not_send: PhantomData })
    }
}

/// A work queue on the current device.
pub struct Stream<'a> {
    device: &'a CudaDevice,
    handle: usize,
    _not_send: PhantomData<*const ()>,
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        // SAFETY: this matches the push in `CudaDevice::stream`.
        unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
    }
}

impl Stream<'_> {
    /// Creates a private memory pool, so that its release threshold does not affect other libraries.
    fn new_pool(&self) -> Result<usize> {
        // SAFETY: zeros are the default of each property, and the threshold is the `u64` that the driver reads.
        unsafe {
            let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = self.device.ordinal as i32;
            let pool = query_driver("create a memory pool", |pool: &mut usize| {
                sys::cuMemPoolCreate(from_mut(pool).cast(), &properties)
            })?;
            let (name, mut release_threshold) = (
                sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                self.device.working_bytes() as u64,
            );
            check_status(
                sys::cuMemPoolSetAttribute(pool as _, name, from_mut(&mut release_threshold).cast()),
                "configure the memory pool",
            )
            .map(|()| pool)
        }
    }

    /// The kernels of a precision, which are compiled and loaded at their first use.
    pub fn load_kernels(&self, dtype: Precision) -> Result<[usize; 3]> {
        let cell = &self.device.kernels[dtype as usize];
        if let Some(kernels) = cell.get() {
            return Ok(*kernels);
        }
        // SAFETY: the code is NVRTC's complete output. The module is never unloaded, so its functions stay valid.
        let module = with_machine_code(self.device.architecture, dtype, |code| unsafe {
            let action = "load the kernels; NVRTC must be of a CUDA release that the driver supports";
            query_driver(action, |module: &mut usize| {
                sys::cuModuleLoadData(from_mut(module).cast(), code.as_ptr().cast())
            })
        })?;
        let mut kernels = [0; 3];
        for (kernel, name) in kernels.iter_mut().zip(["run", "sum_rows", "products"]) {
            let name = CString::new(format!("{name}_{}", type_name(dtype))).expect("it has no zero byte");
            let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: as above.
            unsafe {
                check_status(
                    sys::cuModuleGetFunction(from_mut(kernel).cast(), module as _, name.as_ptr()),
                    "find a kernel",
                )?;
                check_status(
                    sys::cuFuncSetAttribute(*kernel as _, limit, self.device.shared_bytes as i32),
                    "set the shared memory limit",
                )?;
            }
        }
        Ok(*cell.get_or_init(|| kernels))
    }

    /// Queues a kernel.
    ///
    /// # Safety
    /// `arguments` must have the layout of the kernel's parameter, and its addresses must be valid for the kernel's
    /// accesses.
    pub unsafe fn launch<T: Pod>(
        &self,
        kernel: Kernel,
        dtype: Precision,
        grid: Grid,
        mut arguments: T,
    ) -> Result<()> {
        let (function, mut parameters) =
            (self.load_kernels(dtype)?[kernel as usize], [from_mut(&mut arguments).cast::<c_void>()]);
        let [blocks, threads, shared] =
            [grid.blocks, grid.threads, grid.shared_bytes].map(|size| size as u32);
        // SAFETY: the driver copies the arguments before it returns, and the caller guarantees their validity.
        let status = unsafe {
            sys::cuLaunchKernel(
                function as _,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared,
                self.handle as _,
                parameters.as_mut_ptr(),
                null_mut(),
            )
        };
        check_status(status, "launch a kernel")
    }

    /// Blocks until the stream is idle.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream outlives the call that received it.
        check_status(unsafe { sys::cuStreamSynchronize(self.handle as _) }, "finish a kernel")
    }

    /// Blocks until the device is idle.
    pub fn synchronize_device(&self) -> Result<()> {
        // SAFETY: the GPU is current.
        check_status(unsafe { sys::cuCtxSynchronize() }, "finish a kernel")
    }
}

impl Stream<'static> {
    /// Memory with arbitrary contents, for work on this stream.
    pub fn allocate(&self, byte_count: usize) -> Result<Buffer> {
        let mut buffer = Buffer { device: self.device, stream: self.handle, address: 0, bytes: byte_count };
        if byte_count == 0 {
            return Ok(buffer);
        }
        // SAFETY: the pool is never destroyed, and the driver writes only through the pointers that it receives.
        unsafe {
            let status = match self.device.pool {
                Some(pool) => {
                    sys::cuMemAllocFromPoolAsync(&mut buffer.address, byte_count, pool as _, self.handle as _)
                }
                None => sys::cuMemAlloc_v2(&mut buffer.address, byte_count),
            };
            match status {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::Memory {
                    what: "the GPU's memory is full: an array of this job".into(),
                    needed: Bytes(byte_count as f64),
                    available: Bytes(query_driver("query free memory", |free| {
                        sys::cuMemGetInfo_v2(free, &mut 0)
                    })? as f64),
                    hint: "end other jobs on the GPU, empty PyTorch's cache, or use float32 or fewer qubits"
                        .into(),
                }),
                status => check_status(status, "allocate memory").map(|()| buffer),
            }
        }
    }

    /// Copies `data` to the device. Any stream may read the result.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer> {
        let buffer = self.allocate(size_of_val(data))?;
        if buffer.bytes > 0 {
            // SAFETY: the sizes are equal, and the stream is synchronized, since the driver may read `data`
            // asynchronously.
            let status = unsafe {
                sys::cuMemcpyHtoDAsync_v2(
                    buffer.address,
                    data.as_ptr().cast(),
                    buffer.bytes,
                    self.handle as _,
                )
            };
            check_status(status, "copy to the GPU")?;
            self.synchronize()?;
        }
        Ok(buffer)
    }

    /// Copies a buffer back, once the work before it is done.
    pub fn download<T: Pod>(&self, buffer: &Buffer, data: &mut [T]) -> Result<()> {
        assert_eq!(buffer.bytes, size_of_val(data));
        if buffer.bytes > 0 {
            // SAFETY: the sizes are equal, and the copy has ended when this function returns.
            let status = unsafe {
                sys::cuMemcpyDtoHAsync_v2(
                    data.as_mut_ptr().cast(),
                    buffer.address,
                    buffer.bytes,
                    self.handle as _,
                )
            };
            check_status(status, "copy from the GPU")?;
        }
        self.synchronize()
    }
}

/// Device memory. It is freed in stream order, after the work that was enqueued on it.
#[derive(Debug)]
pub struct Buffer {
    device: &'static CudaDevice,
    stream: usize,
    address: u64,
    bytes: usize,
}

impl Buffer {
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Whether it has this size and belongs to `stream`.
    pub fn is_compatible(&self, stream: &Stream<'_>, byte_count: usize) -> bool {
        (self.device.ordinal, self.stream, self.bytes) == (stream.device.ordinal, stream.handle, byte_count)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.address != 0
            && let Ok(stream) = self.device.stream(self.stream)
        {
            if self.device.pool.is_some() {
                // SAFETY: the address is from this pool, and is freed once.
                unsafe { sys::cuMemFreeAsync(self.address, self.stream as _) };
            } else if stream.synchronize().is_ok() {
                // SAFETY: the address is from `cuMemAlloc`, is freed once, and no queued work uses it.
                unsafe { sys::cuMemFree_v2(self.address) };
            }
        }
    }
}
