//! Cooperative cancellation of long jobs, as for Ctrl-C.
//!
//! A front end wraps its call in [`with_hook`]. Long loops call [`check`], on the calling thread or on any worker that
//! [`threads`](crate::support::threads) assigned to that call.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use crate::{Error, Result};

/// Returns whether to cancel the job. It is polled frequently and from several threads, so it must be cheap.
pub type Hook = Arc<dyn Fn() -> bool + Send + Sync>;

thread_local! {
    static HOOK: RefCell<Option<Hook>> = const { RefCell::new(None) };
}

/// Runs `job`, which fails with [`Error::Interrupted`] soon after `hook` first returns true.
pub fn with_hook<R>(hook: Option<Hook>, job: impl FnOnce() -> R) -> R {
    struct Restore(Option<Hook>);
    impl Drop for Restore {
        fn drop(&mut self) {
            HOOK.set(self.0.take());
        }
    }
    let _restore = Restore(HOOK.replace(hook));
    job()
}

/// Fails with [`Error::Interrupted`] if the hook of the enclosing [`with_hook`] requests cancellation.
pub fn check() -> Result<()> {
    match get_current_hook() {
        Some(hook) if hook() => Err(Error::Interrupted),
        _ => Ok(()),
    }
}

/// Runs a factorization of a matrix of this `dimension`, which cannot call [`check`] itself.
///
/// A large one runs on a dedicated thread, so that the caller can return on an interrupt. The detached thread then runs
/// to completion, and its result is dropped.
pub fn run_factorization<R: Send + 'static>(
    dimension: usize,
    job: impl FnOnce() -> R + Send + 'static,
) -> Result<R> {
    const MIN_DETACHED_DIMENSION: usize = 512;
    const POLL_INTERVAL: Duration = Duration::from_millis(20);

    check()?;
    if dimension < MIN_DETACHED_DIMENSION || get_current_hook().is_none() {
        return Ok(job());
    }
    // The job is sent only after the thread is spawned, so that it can run inline if spawning fails.
    let ((job_sender, job_receiver), (result_sender, result)) = (mpsc::channel(), mpsc::channel());
    fn catch_panic<R>(job: impl FnOnce() -> R) -> thread::Result<R> {
        panic::catch_unwind(panic::AssertUnwindSafe(job))
    }
    let _ = thread::Builder::new()
        .spawn(move || job_receiver.recv().map(|job| result_sender.send(catch_panic(job)).is_ok()));
    if let Err(mpsc::SendError(job)) = job_sender.send(job) {
        return Ok(job());
    }
    loop {
        match result.recv_timeout(POLL_INTERVAL) {
            Ok(result) => return Ok(result.unwrap_or_else(|cause| panic::resume_unwind(cause))),
            Err(RecvTimeoutError::Timeout) => check()?,
            Err(RecvTimeoutError::Disconnected) => unreachable!("the thread sends a result before it exits"),
        }
    }
}

pub(crate) fn get_current_hook() -> Option<Hook> {
    HOOK.with_borrow(Clone::clone)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn large_factorization_returns_its_result_or_is_detached() {
        assert_eq!(with_hook(Some(Arc::new(|| false)), || run_factorization(1000, || 7)), Ok(7));

        let (started, (_sender, receiver)) = (Arc::new(AtomicBool::new(false)), mpsc::channel::<()>());
        let observed = started.clone();
        let blocking_job = move || {
            started.store(true, Ordering::Relaxed);
            receiver.recv().is_ok()
        };
        let result = with_hook(Some(Arc::new(move || observed.load(Ordering::Relaxed))), || {
            run_factorization(1000, blocking_job)
        });
        assert_eq!(result, Err(Error::Interrupted));
    }
}
