//! Rejecting jobs that exceed the available memory, before they allocate.

mod cgroup;

use std::fmt;
use std::path::Path;

use sysinfo::System;

use crate::{Error, Result};

/// Jobs up to this size skip the operating system query, which would cost more than the job.
const UNCHECKED_SIZE: Bytes = Bytes((64 << 20) as f64);

/// An amount of memory. It is a float so that sizes above `u64::MAX` can be reported.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Bytes(pub f64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let power = (self.0.max(1.0).log2() / 10.0) as usize;
        match units.get(power) {
            Some(unit) => write!(f, "{:.1} {unit}", self.0 / 1024f64.powi(power as i32)),
            None => write!(f, "over 1000 EiB"),
        }
    }
}

/// The memory that this process can still allocate: the minimum under the limits of the machine, its cgroups and
/// the process. If the system reports nothing, it is the size of the address space.
pub fn get_available_memory() -> Bytes {
    let Ok(mut system) = System::new() else { return Bytes(isize::MAX as f64) };
    system.refresh_memory();
    let process =
        [("Max address space", "VmSize:"), ("Max data size", "VmData:")].map(get_available_under_rlimit);
    let cgroup = cgroup::get_available_memory(Path::new("/"));
    Bytes(process.into_iter().chain([cgroup]).flatten().fold(system.available_memory(), u64::min) as f64)
}

/// The bytes that remain under one of Linux's resource limits, as `ulimit` and batch schedulers set them.
fn get_available_under_rlimit((limit, usage): (&str, &str)) -> Option<u64> {
    Some(
        read_number("/proc/self/limits", limit)?
            .saturating_sub(1024 * read_number("/proc/self/status", usage)?),
    )
}

/// The number after `prefix` in the first line of a file that starts with it.
fn read_number(path: impl AsRef<Path>, prefix: &str) -> Option<u64> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| line.strip_prefix(prefix))?.split_whitespace().next()?.parse().ok()
}

/// Fails with [`Error::Memory`] unless `required` is available.
///
/// `describe` receives the available amount, and returns a description of the job and a hint for reducing it.
pub fn require(required: Bytes, describe: impl FnOnce(Bytes) -> (String, String)) -> Result<()> {
    if required <= UNCHECKED_SIZE {
        return Ok(());
    }
    let available = get_available_memory();
    if required <= available {
        return Ok(());
    }
    let (subject, hint) = describe(available);
    Err(Error::Memory { what: subject, needed: required, available, hint })
}

/// Allocates zeros whose pages are committed on first write, as transparent huge pages on Linux.
#[allow(unsafe_code, reason = "only `madvise` asks for huge pages")]
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Vec<T> {
    let buffer = bytemuck::zeroed_vec::<T>(len);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = buffer.as_ptr().cast::<u8>();
        let offset = start.align_offset(HUGE_PAGE);
        let length = size_of_val(&buffer[..]).saturating_sub(offset) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range lies within the allocation, and the advice does not change its contents.
            unsafe { libc::madvise(start.add(offset).cast_mut().cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    buffer
}

/// Prefetches the cache line at `address`, which need not be valid.
#[inline(always)]
#[allow(unsafe_code, unused_variables, reason = "stable Rust has the hint only as an x86 intrinsic")]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the hint reads nothing, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
    }
}
