//! Sharing a borrowed job with worker threads, without waiting for workers that have not started it.
//!
//! `tests/job_handle.rs` compiles this file against loom's primitives and checks every interleaving.
#![allow(unsafe_code, reason = "a handle outlives the job that it points to")]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use super::sync::{AtomicUsize, SpinWait, thread};

/// The bit of [`JobHandle::state`] that is set once no further worker may start the job.
const CLOSED: usize = 1 << (usize::BITS - 1);

/// A `'static` handle to a borrowed job.
pub struct JobHandle {
    /// Valid until the handle is closed and the last worker has returned from the job.
    job: *const (dyn Fn() + Sync),
    /// The number of workers inside the job, and the [`CLOSED`] bit.
    state: AtomicUsize,
    caller: thread::Thread,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `job` is a shared reference to a `Sync` closure.
unsafe impl Send for JobHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for JobHandle {}

impl JobHandle {
    /// Runs the job on the current thread, unless the handle is closed.
    pub fn run_if_open(&self) {
        let mut state = 0;
        while let Err(actual) =
            self.state.compare_exchange(state, state + 1, Ordering::Acquire, Ordering::Relaxed)
        {
            if actual & CLOSED != 0 {
                return;
            }
            state = actual;
        }
        // SAFETY: `close_and_wait` does not return while `state` counts this thread.
        let job = unsafe { &*self.job };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(job)) {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
        if self.state.fetch_sub(1, Ordering::Release) == CLOSED + 1 {
            self.caller.unpark();
        }
    }

    /// Prevents further workers from starting the job, and waits for those that are inside it.
    fn close_and_wait(&self) {
        self.state.fetch_or(CLOSED, Ordering::Relaxed);
        let spin_wait = SpinWait::start();
        while self.state.load(Ordering::Acquire) != CLOSED {
            if !spin_wait.spin() {
                thread::park();
            }
        }
    }
}

/// Calls `scope` with a handle to `job`, then closes the handle and waits for the workers that started the job.
///
/// A worker's panic is resumed on the calling thread.
pub fn with_job_handle(job: &(dyn Fn() + Sync), scope: impl FnOnce(&Arc<JobHandle>)) {
    struct CloseGuard<'a>(&'a JobHandle);
    impl Drop for CloseGuard<'_> {
        fn drop(&mut self) {
            self.0.close_and_wait();
        }
    }
    let handle = Arc::new(JobHandle {
        // SAFETY: only the lifetime changes, and `CloseGuard` ends every use before `job` expires, even on a panic.
        job: unsafe { std::mem::transmute::<&(dyn Fn() + Sync), *const (dyn Fn() + Sync + 'static)>(job) },
        state: AtomicUsize::new(0),
        caller: thread::current(),
        panic: Mutex::new(None),
    });
    let guard = CloseGuard(&handle);
    scope(&handle);
    drop(guard);
    if let Some(panic) = handle.panic.lock().unwrap_or_else(PoisonError::into_inner).take() {
        resume_unwind(panic);
    }
}
