//! The engine against the reference simulator, at every SIMD level, precision and layout.

mod branching;
mod cases;
mod check;
mod cuts;
mod derivatives;
mod extras;
mod limits;
mod programs;

use std::sync::Arc;

use cases::{Case, Family};
use check::{assert_close, check_against_reference, create_options, evaluate, flatten_gradients};
use ketlearn_sim::backend::cpu::Tuning;
use ketlearn_sim::{Cpu, Executor, Options, Precision};

/// The default thresholds, and thresholds that force small circuits onto the code paths of large ones.
fn list_tunings() -> [Tuning; 3] {
    let blocked = Tuning {
        few_rows_bits: 99,
        many_rows_bits: 99,
        unblocked_bytes: 0,
        block_bytes: [512, 256],
        cut_gain: f64::INFINITY,
    };
    [
        Tuning::default(),
        blocked,
        Tuning { few_rows_bits: 0, many_rows_bits: 0, block_bytes: [4096, 1024], ..blocked },
    ]
}

/// The executors under test: each instruction set with each of the [`list_tunings`].
fn list_executors() -> Vec<Arc<dyn Executor>> {
    Cpu::all()
        .into_iter()
        .flat_map(|cpu| list_tunings().map(|tuning| Arc::new(cpu.tuned(tuning)) as _))
        .collect()
}

/// The options that the tests of programs start from.
fn create_default_options() -> Options {
    Options::default()
}

#[test]
fn random_gates_match_reference_on_ragged_batches() {
    check_against_reference(Family::Any, 1..=5, &[1, 0, 3, 19], 200);
}

#[test]
fn random_gates_match_reference_beyond_block_and_table_size() {
    check_against_reference(Family::Any, 7..=11, &[1, 2], 25);
}

#[test]
fn real_gates_match_reference() {
    check_against_reference(Family::Real, 1..=10, &[1, 3], 60);
}

#[test]
fn layered_circuits_match_reference() {
    check_against_reference(Family::Layered, 2..=11, &[1, 1, 1, 3], 80);
}

#[test]
fn noisy_circuits_match_reference() {
    check_against_reference(Family::Noisy, 1..=3, &[1, 0, 9], 72);
    check_against_reference(Family::Noisy, 4..=6, &[1], 9);
}

#[test]
fn runtime_matrices_match_reference() {
    check_against_reference(Family::Linear, 1..=5, &[1, 0, 19], 90);
    check_against_reference(Family::Linear, 9..=10, &[1], 4);
    check_against_reference(Family::Superoperator, 1..=3, &[1, 9], 36);
}

#[test]
fn tree_circuits_with_qubit_reuse_match_reference() {
    check_against_reference(Family::Tree, 5..=11, &[1, 3], 35);
}

#[test]
fn results_are_bitwise_independent_of_thread_count() {
    for (seed, (qubits, rows)) in
        [(5, 700), (9, 50), (14, 9), (17, 1), (18, 2)].into_iter().cycle().take(10).enumerate()
    {
        for (family, dtype) in [(Family::Layered, Precision::Float32), (Family::Any, Precision::Float64)] {
            let case = Case::new(seed as u64, family, qubits, rows);
            let [one, two] = [1, 2].map(|threads| {
                evaluate(&case, &create_options(Arc::new(Cpu::default()), dtype, threads), true)
            });
            assert!(one == two, "seed {seed}, {family:?}");
        }
    }
}

/// These states are too large for finite differences, so the layouts, which share only the kernels, are compared.
#[test]
fn layouts_agree_on_multithreaded_states() {
    for seed in 0..8 {
        let case = Case::new(seed, [Family::Layered, Family::Any][seed as usize % 2], 16, 1);
        let in_place = Tuning {
            few_rows_bits: 99,
            many_rows_bits: 99,
            unblocked_bytes: usize::MAX,
            ..Tuning::default()
        };
        let [actual, expected] = [Tuning::default(), in_place].map(|tuning| {
            evaluate(
                &case,
                &create_options(Arc::new(Cpu::default().tuned(tuning)), Precision::Float64, 2),
                true,
            )
        });
        assert_close(&actual.0.flatten().to_vec(), &expected.0.flatten().to_vec(), 1e-10, &|| {
            format!("seed {seed}")
        });
        assert_close(&flatten_gradients(&actual.1), &flatten_gradients(&expected.1), 1e-10, &|| {
            format!("seed {seed}")
        });
    }
}
