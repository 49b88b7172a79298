//! The roofline of a training step: its operation count from the plan, and this CPU's peak rates.

use std::hint::black_box;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;
use ketlearn_sim::backend::cpu::Tuning;
use ketlearn_sim::plan::cut::Cut;
use ketlearn_sim::plan::step::Step;
use ketlearn_sim::plan::{Layout, LightCone, Plan, Start};
use ketlearn_sim::support::threads;
use ketlearn_sim::{Circuit, Error, Readout, Result};

use crate::measure_median;

/// The work for one row, forward and backward. A multiplication counts as a multiply-add, and an addition is not
/// counted.
#[derive(Default)]
pub struct Work {
    pub multiply_adds: f64,
    /// The real numbers of states that are read or written.
    pub numbers: f64,
}

impl Work {
    fn add_circuit(&mut self, cone: &LightCone) {
        let layout = Layout {
            lane_bits: 0,
            unblocked_bits: 64,
            block_bits: [64; 2],
            run_bits: 0,
            radix: 3,
            product: true,
        };
        let plan = Plan::new(cone, Start::Zeros, layout);
        // For each real number: the product state is written (2) and contracted (4), and the result is read (1) and
        // seeds the cotangent (1).
        let (mut multiply_adds, mut transfers) = (8.0, 5.0);
        for step in plan.forward.iter().flat_map(|window| &window.steps) {
            // A step is applied, is undone on two states, and gives gradients. Each state is read and written.
            transfers += 6.0;
            multiply_adds += match step {
                Step::Rotations(all) => 4.0 * all.rotations.len() as f64,
                _ => 3.0 * 2.0 + 1.0,
            };
        }
        self.multiply_adds += multiply_adds * plan.vectors() as f64;
        self.numbers += transfers * plan.vectors() as f64;
    }
}

/// Returns the name, [`Tuning::cut_gain`] and work of the full-state strategy, and of the cut if the engine makes one.
pub fn list_strategies(circuit: &Circuit, readout: &Readout) -> Result<Vec<(&'static str, f64, Work)>> {
    let (cone, gain) = (LightCone::new(circuit, readout)?.narrowed()?, Tuning::default().cut_gain);
    let mut full_state = Work::default();
    full_state.add_circuit(&cone);
    let cut_strategy = Cut::new(&cone, gain).map(|cut| {
        let mut work = Work::default();
        for subcircuit in &cut.subcircuits {
            work.add_circuit(&subcircuit.cone);
            // For each string: half of a complex matrix product forward, and a whole one backward.
            work.multiply_adds +=
                ((6 * cut.paths * subcircuit.strings.len()) << subcircuit.cone.bits()) as f64;
        }
        ("cut", gain, work)
    });
    Ok([("full", f64::INFINITY, full_state)].into_iter().chain(cut_strategy).collect())
}

/// Measures the total throughput per second of all threads, where `job` returns its operation count.
fn measure_throughput(job: impl Fn() -> usize + Sync) -> Result<f64> {
    let (count, mut done) = (threads::resolve_thread_count(None), 0);
    let seconds = measure_median(|| {
        done = threads::map(count, 0..count, |_| Ok::<_, Error>(job()))?.iter().sum();
        Ok(())
    })?;
    Ok(done as f64 / seconds)
}

/// Multiply-adds of float32 in a second, in registers.
pub fn measure_multiply_add_rate() -> Result<f64> {
    #[simd]
    fn run_multiply_adds<S: Simd>(simd: S, steps: usize) -> usize {
        let (mut sums, half) = black_box(([S::f32s::splat(simd, 1.0); 12], S::f32s::splat(simd, 0.5)));
        for _ in 0..steps {
            for sum in &mut sums {
                *sum = sum.mul_add(half, half);
            }
        }
        steps * black_box(sums).len() * S::f32s::LEN
    }
    measure_throughput(|| dispatch!(Level::new(), simd => run_multiply_adds(simd, 1 << 20)))
}

/// Bytes read plus bytes written in a second, in place and in the first-level cache.
pub fn measure_cache_bandwidth() -> Result<f64> {
    #[simd]
    fn run_cache_passes<S: Simd>(simd: S, count: usize) -> usize {
        let mut state = [S::f32s::splat(simd, 1.0); 256];
        for _ in 0..count {
            for vector in black_box(&mut state) {
                *vector = -*vector;
            }
        }
        2 * count * size_of_val(&state)
    }
    measure_throughput(|| dispatch!(Level::new(), simd => run_cache_passes(simd, 1 << 15)))
}
