//! Random streams, keyed by purpose, step and row, and never by thread.

pub use rand::rngs::ChaCha8Rng as Stream;
use rand::{RngExt, SeedableRng};
use rand_distr::Binomial;

/// The stream for one `purpose` (such as `"shots"`), at one `step` of a loop, for one `row`.
///
/// Streams that differ in any argument are independent.
pub fn stream(seed: u64, purpose: &str, step: u64, row: u64) -> Stream {
    // FNV-1a, which unlike the standard hasher is stable across releases.
    let purpose = purpose
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    let mut key = [0; 32];
    for (bytes, word) in key.as_chunks_mut::<8>().0.iter_mut().zip([seed, purpose, step]) {
        bytes.copy_from_slice(&word.to_le_bytes());
    }
    let mut stream = Stream::from_seed(key);
    stream.set_stream(row);
    stream
}

/// A seed for a part of a job, independent of `seed` and of the seeds for other purposes and steps.
pub fn derive(seed: u64, purpose: &str, step: u64) -> u64 {
    stream(seed, purpose, step, 0).random()
}

/// Samples the number of successes in `trial_count` trials, in constant time. `p` is clamped to [0, 1].
pub fn binomial(rng: &mut Stream, trial_count: u64, p: f64) -> u64 {
    Binomial::new(trial_count, p.clamp(0.0, 1.0)).map_or(0, |distribution| rng.sample(distribution))
}

/// Samples `shot_count` outcomes with these `weights`, and calls `visit` with each observed outcome and its count.
///
/// The shots are split by recursive bisection, so the number of binomial draws is at most the number of outcomes, and
/// at most `shot_count * log2(outcomes)`. `weights` is overwritten with its cumulative sums.
pub fn multinomial(
    rng: &mut Stream,
    shot_count: u64,
    weights: &mut [f64],
    visit: &mut dyn FnMut(usize, u64),
) {
    fn bisect_shots(
        rng: &mut Stream,
        shot_count: u64,
        sums: &[f64],
        range: std::ops::Range<usize>,
        visit: &mut dyn FnMut(usize, u64),
    ) {
        match range.len() {
            _ if shot_count == 0 => {}
            0 | 1 => range.for_each(|outcome| visit(outcome, shot_count)),
            len => {
                let (before, middle) =
                    (range.start.checked_sub(1).map_or(0.0, |last| sums[last]), range.start + len / 2);
                let first =
                    binomial(rng, shot_count, (sums[middle - 1] - before) / (sums[range.end - 1] - before));
                bisect_shots(rng, first, sums, range.start..middle, visit);
                bisect_shots(rng, shot_count - first, sums, middle..range.end, visit);
            }
        }
    }
    let mut sum = 0.0;
    for weight in &mut *weights {
        sum += weight.max(0.0);
        *weight = sum;
    }
    bisect_shots(rng, shot_count, weights, 0..weights.len(), visit);
}
