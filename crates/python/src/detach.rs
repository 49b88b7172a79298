//! Runs a long job without the interpreter lock, and polls for signals such as Ctrl-C.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use ketlearn_sim::support::interrupt;
use pyo3::prelude::*;

use crate::device;
use crate::error::{Exception, Result};
use crate::float_mode::DefaultFloatMode;

/// The minimum time between two polls of Python's signals. A shorter job never acquires the lock.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The minimum ratio of the time until the next poll to the time spent waiting for the lock. It bounds the
/// overhead that busy Python threads cause, however long they hold the lock.
const BACKOFF_FACTOR: u32 = 50;

/// Runs `job` with the interpreter lock released, and in the default floating-point mode.
///
/// If a signal handler raises meanwhile, as Ctrl-C's does, the job stops at its next [`interrupt::check`] and
/// that exception is the result.
pub fn run_detached<T: Send, E: Into<Exception> + Send>(
    py: Python<'_>,
    job: impl FnOnce() -> std::result::Result<T, E> + Send,
) -> Result<T> {
    let signals = Arc::new(SignalPoller {
        calling_thread: thread::current().id(),
        next_poll: Mutex::new(Instant::now() + POLL_INTERVAL),
        exception: OnceLock::new(),
    });
    let hook_signals = Arc::clone(&signals);
    device::with_sampler_calls(py, || {
        let result = py.detach(|| {
            let _mode = DefaultFloatMode::enter();
            interrupt::with_hook(Some(Arc::new(move || hook_signals.should_stop())), job)
        });
        match signals.exception.get() {
            Some(error) => Err(error.clone_ref(py).into()),
            None => result.map_err(Into::into),
        }
    })
}

struct SignalPoller {
    /// Python runs signal handlers only on its main thread, so worker threads do not poll.
    calling_thread: ThreadId,
    next_poll: Mutex<Instant>,
    exception: OnceLock<PyErr>,
}

impl SignalPoller {
    fn should_stop(&self) -> bool {
        if self.exception.get().is_none() && thread::current().id() == self.calling_thread {
            self.poll();
        }
        self.exception.get().is_some()
    }

    fn poll(&self) {
        let mut next_poll = self.next_poll.lock().unwrap_or_else(PoisonError::into_inner);
        let start = Instant::now();
        if start < *next_poll {
            return;
        }
        if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
            self.exception.get_or_init(|| error);
        }
        *next_poll = Instant::now() + POLL_INTERVAL.max(start.elapsed() * BACKOFF_FACTOR);
    }
}
