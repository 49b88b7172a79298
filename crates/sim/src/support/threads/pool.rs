//! A thread pool in which the caller also runs the job, and never waits for a worker to wake up.
//!
//! Waking a thread takes longer than a small training step. A rayon scope waits until every spawned task has run,
//! so the caller pays for that wake-up, and then for its own. Here the caller publishes a handle to its job, and
//! closes the handle when the work is done.
//!
//! `examples/thread_pool.rs` measures the difference. On two cores that other processes also used, a call with 8.8 us
//! of serial work took 9.5 us here, 31 us in `in_place_scope` (33 us with polling workers) and 26 us in `scope`.

use std::cell::Cell;
use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use super::job_handle::with_job_handle;
use super::sync::SpinWait;
use crate::support::interrupt;

/// Runs `job` on this thread, and on up to `thread_count - 1` workers that become available before it returns.
pub fn broadcast_job(thread_count: usize, job: &(dyn Fn() + Sync)) {
    let Some(pool) = (thread_count > 1).then(get_pool).flatten() else { return job() };
    let hook = interrupt::get_current_hook();
    with_job_handle(&|| interrupt::with_hook(hook.clone(), job), |handle| {
        for handle in std::iter::repeat_n(handle.clone(), thread_count - 1) {
            pool.spawn(move || {
                handle.run_if_open();
                poll_for_jobs();
            });
        }
        job();
    });
}

/// Keeps a worker polling until no job has arrived for the spin timeout.
fn poll_for_jobs() {
    thread_local!(static IS_POLLING: Cell<bool> = const { Cell::new(false) });
    if IS_POLLING.replace(true) {
        return;
    }
    let mut spin_wait = SpinWait::start();
    loop {
        if rayon::yield_now() == Some(Yield::Executed) {
            spin_wait = SpinWait::start();
        } else if !spin_wait.spin() {
            break;
        }
    }
    IS_POLLING.set(false);
}

/// Returns this process's pool, or `None` if threads cannot be spawned.
///
/// A forked child inherits its parent's pool but none of its threads. Pools therefore form a linked list with one
/// node for each fork generation, to which a child appends without modifying the other nodes.
fn get_pool() -> Option<&'static ThreadPool> {
    struct Generation {
        process: u32,
        pool: Option<ThreadPool>,
        next: OnceLock<Box<Generation>>,
    }
    static FIRST: OnceLock<Box<Generation>> = OnceLock::new();

    let process = std::process::id();
    let mut link = &FIRST;
    loop {
        match link.get() {
            Some(generation) if generation.process == process => return generation.pool.as_ref(),
            Some(generation) => link = &generation.next,
            None => {
                // Build outside the `OnceLock`: a fork during initialization would leave it locked.
                let builder = ThreadPoolBuilder::new().num_threads(super::get_core_count().max(2) - 1);
                let pool = builder.thread_name(|index| format!("ketlearn-{index}")).build().ok();
                let _ = link.set(Box::new(Generation { process, pool, next: OnceLock::new() }));
            }
        }
    }
}
