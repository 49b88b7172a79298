//! The synchronization primitives of the job hand-off. The loom test replaces this module.

pub use std::sync::atomic::AtomicUsize;
pub use std::thread;
use std::time::{Duration, Instant};

/// How long a thread polls for a job, or for a worker to finish, before it sleeps. It covers the interval between
/// the calls of a training loop.
const SPIN_TIMEOUT: Duration = Duration::from_micros(200);

/// How long it busy-waits before it starts to yield. Yielding is a system call, which adds a microsecond of latency.
const BUSY_WAIT_TIMEOUT: Duration = Duration::from_micros(30);

/// A spin wait that is bounded by [`SPIN_TIMEOUT`].
pub struct SpinWait(Instant);

impl SpinWait {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// Spins or yields once. Returns `false` once the timeout has expired.
    pub fn spin(&self) -> bool {
        let elapsed = self.0.elapsed();
        if elapsed < BUSY_WAIT_TIMEOUT {
            std::hint::spin_loop()
        } else {
            thread::yield_now()
        }
        elapsed < SPIN_TIMEOUT
    }
}
