//! Random circuits on both sides of each of the GPU's thresholds.

use std::sync::Arc;

use ketlearn_gpu::Tuning;
use ketlearn_sim::backend::accelerator::Vectors;
use ketlearn_sim::circuit::expr::Function;
use ketlearn_sim::{Batch, Circuit, Complex64, Cpu, Error, Expr, Pauli, PauliSum, Precision, Readout};
use ndarray::{Array2, array};

use crate::cases::{Case, Family};
use crate::check::{assert_close, check_against_reference, create_options, evaluate, flatten_gradients};
use crate::{create_default_options, open_gpu};

/// The number of cases: `minimum` times `KETLEARN_TEST_SEEDS`, which is 1 under a sanitizer and large on a GPU.
fn count_seeds(minimum: u64) -> u64 {
    minimum * std::env::var("KETLEARN_TEST_SEEDS").map_or(2, |factor| factor.parse().unwrap())
}

#[test]
fn random_gates_match_reference_on_ragged_batches() {
    check_against_reference(Family::Any, 1..=5, &[1, 0, 3], count_seeds(30));
}

#[test]
fn random_gates_match_reference_on_several_blocks_and_warps() {
    check_against_reference(Family::Any, 6..=7, &[1], count_seeds(4));
}

#[test]
fn real_and_layered_circuits_match_reference() {
    check_against_reference(Family::Real, 1..=7, &[1, 2], count_seeds(7));
    check_against_reference(Family::Layered, 2..=7, &[1, 1, 2], count_seeds(12));
}

#[test]
fn noisy_and_tree_circuits_match_reference() {
    check_against_reference(Family::Noisy, 1..=3, &[1, 0, 2], count_seeds(18));
    check_against_reference(Family::Tree, 7..=9, &[1], count_seeds(2));
}

#[test]
fn runtime_matrices_match_reference() {
    check_against_reference(Family::Linear, 1..=5, &[1, 3], count_seeds(10));
    check_against_reference(Family::Superoperator, 1..=3, &[1, 2], count_seeds(6));
}

/// Compares the GPU with the CPU engine, for cases in which finite differences would take too long.
fn assert_matches_cpu(case: &Case, dtype: Precision, tuning: Tuning) {
    let expected = evaluate(case, &create_options(Arc::new(Cpu::default()), Precision::Float64, 1), true);
    let actual = evaluate(case, &create_options(open_gpu(tuning), dtype, 1), true);
    let tolerance = if dtype == Precision::Float32 { 1e-4 } else { 1e-10 };
    let context = || format!("{} qubits, {dtype:?}", case.circuit.n_qubits());
    assert_close(&actual.0.flatten().to_vec(), &expected.0.flatten().to_vec(), tolerance, &context);
    assert_close(&flatten_gradients(&actual.1), &flatten_gradients(&expected.1), tolerance, &context);
}

#[test]
fn states_around_the_maximum_block_size_match_cpu() {
    for seed in 0..count_seeds(4) {
        let (qubit_count, family) =
            (11 + seed as usize % 4, [Family::Any, Family::Layered][seed as usize / 4 % 2]);
        let case = Case::new(seed, family, qubit_count + seed as usize / 8, 1);
        for dtype in [Precision::Float32, Precision::Float64] {
            assert_matches_cpu(&case, dtype, Tuning::default());
        }
    }
}

#[test]
fn every_readout_matches_cpu_with_multi_block_reductions() {
    let mut case = Case::new(3, Family::Layered, 13, 1);
    let observables = [PauliSum::z(0), PauliSum::single(Pauli::Y, 1), PauliSum::single(Pauli::X, 12)];
    for readout in [Readout::Probabilities(vec![12, 3]), Readout::expectations(observables), Readout::State] {
        let width = readout.width(&case.circuit);
        case.cotangent = Array2::from_shape_fn((1, width), |(_, k)| Complex64::cis(k as f64));
        case.readout = readout;
        assert_matches_cpu(&case, Precision::Float64, Tuning { block_bits: 7, ..Tuning::default() });
    }
}

/// This test must fail if any barrier of the interpreter kernel is skipped.
#[test]
fn barriers_synchronize_warps() {
    let mut case = Case::new(1, Family::Layered, 7, 1);
    let eigenpairs =
        ketlearn_sim::math::eigh(&Array2::from_shape_fn((4, 4), |(a, b)| (1.0 / (1 + a + b) as f64).into()));
    let gate = ketlearn_sim::Gate::Unitary(Arc::new(eigenpairs.unwrap().1));
    case.circuit.append(ketlearn_sim::Operation::new(gate, [], vec![0, 6])).unwrap();
    let words =
        [[Pauli::X, Pauli::Y, Pauli::Z], [Pauli::Z, Pauli::I, Pauli::X], [Pauli::Y; 3]].map(Vec::from);
    let coefficients = [0, 1, 2].map(|index| Expr::new(ketlearn_sim::circuit::expr::Node::Weight(index)));
    let gate = ketlearn_sim::Gate::Exponential(words.into());
    case.circuit.append(ketlearn_sim::Operation::new(gate, coefficients, vec![5, 1, 3])).unwrap();
    (case.readout, case.cotangent) = (Readout::State, Array2::ones((1, 128)));
    assert_matches_cpu(&case, Precision::Float64, Tuning { thread_amplitude_bits: 0, ..Tuning::default() });
}

#[test]
fn each_function_matches_cpu_value_and_derivative() {
    let mut case = Case::new(0, Family::Real, 1, 2);
    case.circuit = case.circuit.empty_like();
    let (x, w) = (
        Expr::new(ketlearn_sim::circuit::expr::Node::Input(1)),
        Expr::new(ketlearn_sim::circuit::expr::Node::Weight(2)),
    );
    (case.inputs, case.weights, case.states) = (array![[0.0, 0.3], [0.0, 0.8]], vec![0.0, 0.0, 0.6], None);
    let operators = [&x + &w, &x - &w, &x / &w, x.pow(w.clone())];
    let functions = Function::ALL.iter().map(|&function| (&x * &w).apply(function));
    for (angle, axis) in functions.chain(operators).zip(["rx", "ry"].into_iter().cycle()) {
        case.circuit.gate(axis, [angle], [0]).unwrap();
    }
    (case.readout, case.cotangent) = (Readout::State, Array2::ones((2, 2)));
    assert_matches_cpu(&case, Precision::Float64, Tuning::default());
}

#[test]
fn results_are_bitwise_reproducible_across_chunk_sizes() {
    let case = Case::new(5, Family::Layered, 6, 7);
    let [single_chunk, repeated, chunked] = [usize::MAX, usize::MAX, 0].map(|chunk_bytes| {
        evaluate(
            &case,
            &create_options(
                open_gpu(Tuning { chunk_bytes, block_bits: 5, thread_amplitude_bits: 4 }),
                Precision::Float32,
                1,
            ),
            true,
        )
    });
    assert!(single_chunk == repeated && single_chunk == chunked);
}

#[test]
fn inner_products_are_correct_at_tile_and_chunk_boundaries() {
    let vectors = |rows| {
        Array2::from_shape_fn((rows, 19), |(row, k)| Complex64::cis((row * row + 3 * k * row + k) as f64))
    };
    let (left, right) = (vectors(65), vectors(70));
    let expected = left.mapv(|z| z.conj()).dot(&right.t());
    for (complex, chunk_bytes) in [(true, usize::MAX), (false, 40_000)] {
        let [left, right] = [&left, &right].map(|elements| Vectors {
            bytes: bytemuck::cast_slice(elements.as_slice().unwrap()),
            length: if complex { 19 } else { 38 },
            complex,
            dtype: Precision::Float64,
        });
        let actual = open_gpu(Tuning { chunk_bytes, ..Tuning::default() })
            .accelerator()
            .unwrap()
            .compute_products(left, right)
            .unwrap();
        let expected = expected.mapv(|z| if complex { z.norm_sqr() } else { z.re });
        assert!((actual - expected).iter().all(|error| error.abs() < 1e-10));
    }
}

#[test]
fn long_float32_product_preserves_small_terms() {
    // Each square after the first is too small to change a float32 of 1.
    let vector = Vec::from_iter((0..1280).map(|k| if k == 0 { 1.0 } else { 2f32.powi(-13) }));
    let vectors = Vectors {
        bytes: bytemuck::cast_slice(&vector),
        length: vector.len(),
        complex: false,
        dtype: Precision::Float32,
    };
    let actual =
        open_gpu(Tuning::default()).accelerator().unwrap().compute_products(vectors, vectors).unwrap();
    assert!((actual[[0, 0]] - (1.0 + 1279.0 * 2f64.powi(-26))).abs() < 5e-6);
}

#[test]
fn oversized_state_and_nan_angle_are_rejected() {
    let error = Circuit::new(40).unwrap().compile(Readout::State, &create_default_options()).err().unwrap();
    assert!(
        matches!(error, Error::Memory { .. })
            && error.to_string().contains("40 qubits on the GPU needs 16.0 TiB")
    );

    let mut circuit = Circuit::new(1).unwrap();
    let x = circuit.inputs(1).unwrap();
    circuit.gate("ry", [x[0].apply(Function::Arccos)], [0]).unwrap();
    let program =
        circuit.compile(Readout::expectations([PauliSum::z(0)]), &create_default_options()).unwrap();
    let error = program.run(&Batch::new(array![[0.5], [1.5]].view(), &[])).unwrap_err();
    assert!(error.to_string().starts_with("in row 1, the angle arccos(x[0]) is NaN"));
}
