//! Measures the latency of small parallel calls in `threads::map` and in rayon's scopes.
//!
//! `cargo run --release -p ketlearn-sim --example thread_pool`
//!
//! Each call has eight tasks. Between calls the caller is busy for a fixed interval, as an optimizer is between
//! training steps. The `+polling` column keeps rayon's workers awake as ketlearn's pool does, which isolates the
//! effect of the job hand-off.

use std::cell::Cell;
use std::hint::{black_box, spin_loop};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ketlearn_sim::Error;
use ketlearn_sim::support::threads;
use rayon::ThreadPoolBuilder;

const TASK_COUNT: usize = 8;
const CALL_COUNT: usize = 1001;

fn run_task(iteration_count: usize) {
    black_box((0..iteration_count).fold(black_box(0.5), |x: f64, _| x * 0.999 + 0.1));
}

/// Keeps a rayon worker awake for 200 us after its last job, as ketlearn's pool does.
fn poll_for_jobs() {
    thread_local!(static IS_POLLING: Cell<bool> = const { Cell::new(false) });
    if IS_POLLING.replace(true) {
        return;
    }
    let mut last_job = Instant::now();
    while last_job.elapsed() < Duration::from_micros(200) {
        if rayon::yield_now() == Some(rayon::Yield::Executed) {
            last_job = Instant::now();
        } else if last_job.elapsed() > Duration::from_micros(30) {
            std::thread::yield_now();
        }
    }
    IS_POLLING.set(false);
}

/// Returns the median latency of `call` in microseconds, with `interval` between calls.
fn measure_latency(interval: Duration, call: &dyn Fn()) -> f64 {
    let mut latencies = Vec::from_iter((0..CALL_COUNT).map(|_| {
        let deadline = Instant::now() + interval;
        while Instant::now() < deadline {
            spin_loop();
        }
        let start = Instant::now();
        call();
        start.elapsed()
    }));
    latencies.sort();
    1e6 * latencies[CALL_COUNT / 2].as_secs_f64()
}

fn main() {
    let thread_count = threads::resolve_thread_count(None).max(2);
    let [caller_pool, full_pool] = [thread_count - 1, thread_count]
        .map(|count| ThreadPoolBuilder::new().num_threads(count).build().unwrap());
    println!("Median microseconds per call on {thread_count} threads");
    println!("interval  serial  threads::map  in_place_scope  +polling   scope");
    for interval in [20, 100, 1000].map(Duration::from_micros) {
        for iterations in [500, 2500, 12_500] {
            let run_map = |thread_count| {
                let run = |_| {
                    run_task(iterations);
                    Ok::<_, Error>(())
                };
                threads::map(thread_count, 0..TASK_COUNT, run).unwrap();
            };
            // The rayon variants take tasks from a locked queue, as `threads::map` does.
            let queue = Mutex::new(0..0);
            let drain_queue = || {
                std::iter::from_fn(|| queue.lock().unwrap().next()).for_each(|_| run_task(iterations));
            };
            let run_scope = |in_place: bool| {
                *queue.lock().unwrap() = 0..TASK_COUNT;
                macro_rules! body {
                    () => {
                        |scope| {
                            (1..thread_count).for_each(|_| scope.spawn(|_| drain_queue()));
                            drain_queue();
                        }
                    };
                }
                if in_place { caller_pool.in_place_scope(body!()) } else { full_pool.scope(body!()) }
            };
            let run_polling_scope = || {
                (1..thread_count).for_each(|_| caller_pool.spawn(poll_for_jobs));
                run_scope(true);
            };
            let calls: [&dyn Fn(); 5] =
                [&|| run_map(1), &|| run_map(thread_count), &|| run_scope(true), &run_polling_scope, &|| {
                    run_scope(false)
                }];
            let [serial, hand_off, in_place_scope, polling, scope] =
                calls.map(|call| measure_latency(interval, call));
            println!(
                "{:8}{serial:8.1}{hand_off:14.1}{in_place_scope:16.1}{polling:10.1}{scope:8.1}",
                interval.as_micros()
            );
        }
    }
}
