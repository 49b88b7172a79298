//! Deterministic data parallelism. All of ketlearn's threading goes through this module.
//!
//! Callers partition a job into tasks by its size alone and combine the results in task order, so results are bitwise
//! independent of the thread count.

mod job_handle;
mod pool;
mod sync;

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::support::interrupt;
use crate::{Error, Result};

/// The number of threads to use: `requested`, or else `OMP_NUM_THREADS`, which joblib and Dask set in their
/// workers, or else every core. It is never more than the cores that this process may use.
pub fn resolve_thread_count(requested: Option<NonZero<usize>>) -> usize {
    let limit = requested.or_else(|| std::env::var("OMP_NUM_THREADS").ok()?.parse().ok());
    limit.map_or(get_core_count(), |limit| limit.get().min(get_core_count()))
}

fn get_core_count() -> usize {
    static CORE_COUNT: AtomicUsize = AtomicUsize::new(0);
    if CORE_COUNT.load(Ordering::Relaxed) == 0 {
        CORE_COUNT.store(std::thread::available_parallelism().map_or(1, NonZero::get), Ordering::Relaxed);
    }
    CORE_COUNT.load(Ordering::Relaxed)
}

/// Runs `work` on every task, on at most `thread_count` threads, and returns the results in task order.
///
/// The calling thread also runs tasks, and with one thread or one task no worker is woken. If tasks fail, the error
/// with the lowest task index is returned. Calls may nest, and may be made after `fork`.
pub fn map<T: Send, R: Send, E: From<Error> + Send>(
    thread_count: usize,
    tasks: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    map_with(thread_count, tasks, || (), |(), task| work(task))
}

/// Like [`map`], with a scratch buffer that `create_scratch` creates once for each thread that runs a task.
pub fn map_with<T: Send, W, R: Send, E: From<Error> + Send>(
    threads: usize,
    tasks: impl IntoIterator<Item = T, IntoIter: Send>,
    create_scratch: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let tasks = tasks.into_iter();
    let threads = threads.min(tasks.size_hint().1.unwrap_or(usize::MAX));
    // The task queue, and a result slot for each dequeued task.
    let queue = Mutex::new((Some(tasks), Vec::new()));
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    pool::broadcast_job(threads, &|| {
        let (mut local_scratch, mut finished) = (None, None::<(usize, Result<R, E>)>);
        loop {
            let (index, task) = {
                let (tasks, results) = &mut *lock();
                if let Some((index, result)) = finished.take() {
                    tasks.take_if(|_| result.is_err());
                    results[index] = Some(result);
                }
                let Some(task) = tasks.as_mut().and_then(Iterator::next) else { break };
                results.push(None);
                (results.len() - 1, task)
            };
            let run = |()| work(local_scratch.get_or_insert_with(&create_scratch), task);
            finished = Some((index, interrupt::check().map_err(E::from).and_then(run)));
        }
    });
    let mut values = Vec::new();
    for result in std::mem::take(&mut lock().1).into_iter().flatten() {
        values.push(result?);
    }
    Ok(values)
}

/// Like `get_or_init`, but `initialize` runs outside the cell, so that a `fork` cannot leave the cell locked.
pub fn get_or_try_init<T>(cell: &OnceLock<T>, initialize: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = initialize()?;
    Ok(cell.get_or_init(|| value))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn results_keep_task_order_when_calls_nest() {
        let sums = map(2, 0..50, |i| map(2, 0..i, Ok::<_, Error>).map(|values| values.iter().sum::<i32>()));
        assert_eq!(sums.unwrap(), (0..50).map(|i| i * (i - 1) / 2).collect::<Vec<_>>());
    }

    #[test]
    fn the_first_failure_is_reported() {
        let result = map(2, 0..100, |i| if i < 40 { Ok(i) } else { Err(Error::invalid("i", "small", i)) });
        assert_eq!(result, Err(Error::invalid("i", "small", 40)));
    }

    #[test]
    fn task_panic_propagates_and_leaves_the_pool_usable() {
        let job = |divisor_offset: i32| map(2, 0..1000, |i| Ok::<_, Error>(1 / (i % 100 - divisor_offset)));
        assert!((0..20).all(|divisor_offset| std::panic::catch_unwind(|| job(divisor_offset)).is_err()));
        assert!(job(-1).is_ok());
    }

    #[test]
    fn a_hook_stops_the_job_and_ends_with_its_scope() {
        let job = || map(2, 0..4, Ok::<_, Error>);
        assert_eq!(interrupt::with_hook(Some(Arc::new(|| true)), job), Err(Error::Interrupted));
        assert!(job().is_ok());
    }
}
