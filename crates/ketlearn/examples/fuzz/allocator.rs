//! The system allocator, with a count of the allocated bytes.

#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::{MEMORY_LIMIT, fail};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
/// Reporting a failure allocates too.
static IS_FAILING: AtomicBool = AtomicBool::new(false);

/// The peak number of allocated bytes.
pub fn peak() -> usize {
    PEAK.load(Relaxed)
}

fn record_allocation(byte_count: usize) {
    let allocated = ALLOCATED.fetch_add(byte_count, Relaxed).saturating_add(byte_count);
    PEAK.fetch_max(allocated, Relaxed);
    if allocated > MEMORY_LIMIT && !IS_FAILING.swap(true, Relaxed) {
        fail(&format!(
            "an allocation of {byte_count} bytes would bring the memory in use to {} MiB",
            allocated >> 20
        ));
    }
}

struct CountingAllocator;

// SAFETY: every request is forwarded unchanged to the system allocator, and nothing here unwinds.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record_allocation(layout.size());
        // SAFETY: the caller upholds the preconditions of the system allocator.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        ALLOCATED.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATED.fetch_sub(layout.size(), Relaxed);
        record_allocation(size);
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }
}
