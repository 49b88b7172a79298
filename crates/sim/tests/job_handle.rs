//! Model-checks the unsafe job hand-off of the thread pool with loom.
#![allow(unsafe_code, reason = "loom detects data races through its `UnsafeCell`")]

#[path = "../src/support/threads/job_handle.rs"]
mod job_handle;

/// loom's versions of the primitives in `src/support/threads/sync.rs`.
mod sync {
    pub use loom::sync::atomic::AtomicUsize;
    pub use loom::thread;

    /// Times out immediately, so that the caller parks and a lost wake-up is reported as a deadlock.
    pub struct SpinWait;

    impl SpinWait {
        pub fn start() -> Self {
            Self
        }

        pub fn spin(&self) -> bool {
            false
        }
    }
}

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

use job_handle::with_job_handle;
use loom::cell::UnsafeCell;

/// Data that the job borrows from the caller's stack.
struct BorrowedData(UnsafeCell<bool>);

// SAFETY: loom checks that each write is ordered with respect to every other access.
unsafe impl Sync for BorrowedData {}

impl BorrowedData {
    fn assert_valid(&self) {
        // SAFETY: see `Sync`.
        assert!(self.0.with(|is_valid| unsafe { *is_valid }), "the job ran after its scope returned");
    }

    fn invalidate(&self) {
        // SAFETY: see `Sync`.
        self.0.with_mut(|is_valid| unsafe { *is_valid = false });
    }
}

/// Checks that every worker's access to the borrowed data happens before `with_job_handle` returns or unwinds, and
/// that a panic of either party reaches the caller.
fn check_hand_off(worker_count: usize, worker_panics: bool, caller_panics: bool) {
    let panic_if = |condition: bool| {
        if condition {
            resume_unwind(Box::new(()));
        }
    };
    loom::model(move || {
        let (data, job_ran) = (BorrowedData(UnsafeCell::new(true)), AtomicBool::new(false));
        let job = || {
            data.assert_valid();
            job_ran.store(true, Ordering::Relaxed);
            panic_if(worker_panics);
        };
        let (mut workers, mut handles) = (Vec::new(), Vec::new());
        let result = catch_unwind(AssertUnwindSafe(|| {
            with_job_handle(&job, |handle| {
                handles.push(handle.clone());
                for handle in std::iter::repeat_n(handle.clone(), worker_count) {
                    workers.push(loom::thread::spawn(move || handle.run_if_open()));
                }
                panic_if(caller_panics);
            })
        }));
        data.invalidate();
        assert_eq!(result.is_err(), caller_panics || worker_panics && job_ran.load(Ordering::Relaxed));
        handles[0].run_if_open();
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

#[test]
fn workers_never_access_the_job_after_its_scope_returns() {
    check_hand_off(1, false, false);
    check_hand_off(2, false, false);
}

#[test]
fn worker_panic_propagates_to_the_caller() {
    check_hand_off(1, true, false);
}

#[test]
fn caller_panic_waits_for_running_workers() {
    check_hand_off(1, false, true);
}
