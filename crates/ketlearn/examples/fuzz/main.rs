//! A seeded mutation fuzzer for the two readers of untrusted files.
//!
//! ```sh
//! cargo run -p ketlearn --example fuzz -- qasm SECONDS [DIRECTORY [SEED]]
//! cargo run -p ketlearn --example fuzz -- model SECONDS DIRECTORY [SEED]
//! ```
//!
//! It mutates the seed files in the directory, parses each result, and uses what it could parse. An input fails if it
//! panics, or exceeds the time or memory limit. That input is then written to the temporary directory, and the exit
//! status is 1. `tests/golden_models` is a directory of models.

mod allocator;
mod model;
mod qasm;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, panic, process, thread};

use ketlearn::sim::support::interrupt;
use ketlearn::sim::support::random::{Stream, stream};
use rand::RngExt;

/// The maximum time and memory for one input.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MEMORY_LIMIT: usize = 512 << 20;

/// A valid input may be a long job. It is interrupted after this time, and must then stop.
const USE_TIMEOUT: Duration = Duration::from_millis(100);

/// The maximum number of inputs in the corpus, and the maximum size of each.
const MAX_CORPUS_SIZE: usize = 2000;
const MAX_INPUT_SIZE: usize = 1 << 16;

/// The current input, and its start time.
static CURRENT: Mutex<Option<(Vec<u8>, Instant)>> = Mutex::new(None);

/// A parser, and the structure-aware mutations of its format.
trait Target {
    /// The inputs to start from.
    fn seeds(&self) -> Vec<Vec<u8>>;

    /// Mutates `input` within its grammar, possibly with a part of `other`.
    fn mutate(&self, rng: &mut Stream, input: &[u8], other: &[u8]) -> Option<Vec<u8>>;

    /// Repairs any checksum in `input`, so that a mutation reaches the code behind it.
    fn repair_checksum(&self, _input: &mut [u8]) {}

    /// Reads `input`, uses the result, and returns whether it could be read.
    fn accepts(&self, input: &[u8]) -> bool;
}

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let number = |index: usize| {
        arguments.get(index).map(|text| text.parse::<u64>().unwrap_or_else(|_| exit_with_usage()))
    };
    let target: Box<dyn Target> =
        match (arguments.first().map(String::as_str), arguments.get(2).map(PathBuf::from)) {
            (Some("qasm"), directory) => Box::new(qasm::Texts(directory)),
            (Some("model"), Some(directory)) => Box::new(model::Models::new(directory)),
            _ => exit_with_usage(),
        };
    let (duration, seed) =
        (Duration::from_secs(number(1).unwrap_or_else(|| exit_with_usage())), number(3).unwrap_or(0));
    let mut corpus = target.seeds();
    let (seeds, start) = (corpus.len(), Instant::now());
    assert!(seeds > 0, "the directory has no seed files");

    panic::set_hook(Box::new(|panic| fail(&panic.to_string())));
    thread::spawn(enforce_time_limit);
    let (mut tried, mut accepted, mut slowest) = (0, 0, Duration::ZERO);
    while start.elapsed() < duration {
        let mut rng = stream(seed, "fuzz", tried, 0);
        // Half of the inputs are derived directly from a seed, so that no file type disappears from the corpus.
        let candidate_count = if rng.random() { seeds } else { corpus.len() };
        let mut input = choose(&mut rng, &corpus[..candidate_count]).clone();
        for _ in 0..*choose(&mut rng, &[1, 1, 1, 2, 2, 4]) {
            let other = choose(&mut rng, &corpus);
            let changed = rng.random_bool(0.85).then(|| target.mutate(&mut rng, &input, other)).flatten();
            input = changed.unwrap_or_else(|| mutate_bytes(&mut rng, input));
        }
        target.repair_checksum(&mut input);
        let input_start = Instant::now();
        *CURRENT.lock().unwrap() = Some((input.clone(), input_start));
        let is_accepted = target.accepts(&input);
        let time = input_start.elapsed();
        (tried, accepted, slowest) = (tried + 1, accepted + u64::from(is_accepted), slowest.max(time));
        if is_accepted && input.len() <= MAX_INPUT_SIZE && time < USE_TIMEOUT {
            match corpus.len() {
                ..MAX_CORPUS_SIZE => corpus.push(input),
                _ => corpus[rng.random_range(seeds.min(MAX_CORPUS_SIZE - 1)..MAX_CORPUS_SIZE)] = input,
            }
        }
    }
    let peak = allocator::peak() >> 20;
    println!("{tried} inputs from {seeds} seeds, {accepted} accepted; at most {slowest:.2?} and {peak} MiB");
}

fn exit_with_usage() -> ! {
    eprintln!("usage: fuzz qasm SECONDS [DIRECTORY [SEED]]\n       fuzz model SECONDS DIRECTORY [SEED]");
    process::exit(2)
}

fn enforce_time_limit() {
    loop {
        thread::sleep(TIME_LIMIT / 20);
        let start_time = CURRENT.lock().unwrap().as_ref().map(|current| current.1);
        if start_time.is_some_and(|start_time| start_time.elapsed() > TIME_LIMIT) {
            fail(&format!("an input has taken over {TIME_LIMIT:?}"));
        }
    }
}

/// Saves the current input, and exits the process.
fn fail(reason: &str) -> ! {
    let path = env::temp_dir().join(format!("ketlearn-fuzz-{}", process::id()));
    let input = CURRENT.lock().unwrap().take().map(|current| current.0).unwrap_or_default();
    let written = fs::write(&path, input).map(|()| path);
    eprintln!("{reason}\nthe input: {written:?}\n{}", std::backtrace::Backtrace::capture());
    process::exit(1)
}

/// Runs `job`, and interrupts it after [`USE_TIMEOUT`].
fn run_with_timeout<T>(job: impl FnOnce() -> T) -> T {
    let end = Instant::now() + USE_TIMEOUT;
    interrupt::with_hook(Some(Arc::new(move || Instant::now() > end)), job)
}

fn choose<'a, T>(rng: &mut Stream, items: &'a [T]) -> &'a T {
    &items[rng.random_range(0..items.len())]
}

/// Reads each file in `directory` that has this `extension`, sorted by name.
fn read_files(directory: &Path, extension: &str) -> Vec<Vec<u8>> {
    let entries = fs::read_dir(directory).expect("the directory can be read");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the directory can be read").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|actual| actual == extension));
    paths.sort();
    paths.iter().map(|path| fs::read(path).expect("each seed can be read")).collect()
}

fn mutate_bytes(rng: &mut Stream, mut input: Vec<u8>) -> Vec<u8> {
    // The first bytes, which contain any header, are selected more often.
    let max_offset = if rng.random_bool(0.2) { input.len().min(16) } else { input.len() };
    let first = rng.random_range(0..=max_offset);
    let span = first..input.len().min(first + rng.random_range(1..=8));
    match rng.random_range(0..5) {
        0 => input[span].iter_mut().take(1).for_each(|byte| *byte ^= 1 << rng.random_range(0..8)),
        1 => input[span].fill(*choose(rng, &[0, 0x7f, 0x80, 0xff, b'9'])),
        2 => drop(input.drain(span)),
        3 => input.insert(first, rng.random()),
        _ => input.truncate(first),
    }
    input
}
