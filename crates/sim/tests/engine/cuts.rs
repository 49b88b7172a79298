//! Circuits that are cut in two, against the reference simulator and against full states.

use std::sync::Arc;

use ketlearn_sim::backend::cpu::Tuning;
use ketlearn_sim::backend::reference::Reference;
use ketlearn_sim::circuit::expr::Node;
use ketlearn_sim::plan::LightCone;
use ketlearn_sim::plan::cut::Cut;
use ketlearn_sim::{Batch, Circuit, Cpu, Expr, Options, Pauli, PauliSum, Precision, Readout};
use ndarray::Array2;

use crate::cases::{Case, Family};
use crate::check::{assert_close, create_options, evaluate, flatten_gradients};

fn create_cut_options(cut_gain: f64, dtype: Precision, thread_count: usize) -> Options {
    create_options(
        Arc::new(Cpu::default().tuned(Tuning { cut_gain, ..Tuning::default() })),
        dtype,
        thread_count,
    )
}

/// The paths of the cheapest cut, or 0 if there is none.
fn count_paths(case: &Case, gain: f64) -> usize {
    let cone = LightCone::new(&case.circuit, &case.readout).unwrap().narrowed().unwrap();
    Cut::new(&cone, gain).map_or(0, |cut| cut.paths)
}

fn assert_agree(case: &Case, actual: &Options, expected: &Options, reuse: bool, tolerance: f64) {
    let (actual, expected) = (evaluate(case, actual, reuse), evaluate(case, expected, false));
    let context = || format!("{:?}", case.circuit);
    assert_close(&actual.0.flatten().to_vec(), &expected.0.flatten().to_vec(), tolerance, &context);
    assert_close(&flatten_gradients(&actual.1), &flatten_gradients(&expected.1), tolerance, &context);
}

#[test]
fn random_gates_across_the_cut_match_reference() {
    let (mut cut_count, reference) = (0, create_options(Arc::new(Reference), Precision::Float64, 1));
    for seed in 0..1200 {
        let family = [Family::Any, Family::Real, Family::Layered, Family::Linear][seed % 4];
        let case = Case::new(seed as u64, family, 2 + seed / 4 % 5, [1, 0, 3, 19][seed / 20 % 4]);
        if (2..=32).contains(&count_paths(&case, 0.0)) {
            cut_count += 1;
            assert_agree(
                &case,
                &create_cut_options(0.0, Precision::Float64, 2),
                &reference,
                seed % 3 == 0,
                1e-8,
            );
            assert_agree(
                &case,
                &create_cut_options(0.0, Precision::Float32, 1),
                &reference,
                seed % 3 != 0,
                1e-4,
            );
        }
    }
    assert!(cut_count > 100, "{cut_count}");
}

/// Layers of rotations, each followed by a chain of CX.
fn build_chain_circuit(qubit_count: usize, layer_count: usize) -> Circuit {
    let mut circuit = Circuit::new(qubit_count).unwrap();
    let (x, w) = (circuit.inputs(2).unwrap(), circuit.weights("weights", &[3]).unwrap());
    for layer in 0..layer_count {
        for qubit in 0..qubit_count {
            let angles =
                [&x[qubit % 2] * 0.3, &w[(qubit + layer) % 3] * 0.1, Expr::new(Node::Weight(layer % 3))];
            circuit.gate("rot", angles, [qubit]).unwrap();
        }
        for qubit in 1..qubit_count {
            circuit.gate("cx", [], [qubit - 1, qubit]).unwrap();
        }
    }
    circuit
}

#[test]
fn multi_block_cut_matches_full_state_on_any_thread_count() {
    let mut case = Case::new(0, Family::Layered, 18, 3);
    let strings =
        [(Pauli::Z, 17), (Pauli::X, 0), (Pauli::Y, 9)].map(|(letter, qubit)| PauliSum::single(letter, qubit));
    (case.circuit, case.readout) = (build_chain_circuit(18, 7), Readout::expectations(strings));
    case.cotangent = Array2::from_shape_fn((3, 3), |(row, column)| (row as f64 - 1e3 * column as f64).into());
    assert!(count_paths(&case, 0.0) >= 64);
    let [one, two] = [1, 2].map(|threads| create_cut_options(0.0, Precision::Float64, threads));
    assert_agree(&case, &two, &create_cut_options(f64::INFINITY, Precision::Float64, 2), true, 1e-10);
    assert!(evaluate(&case, &one, true) == evaluate(&case, &two, false));
}

#[test]
fn shallow_circuit_runs_beyond_the_state_vector_limit() {
    let mut circuit = Circuit::new(36).unwrap();
    circuit.gate("ry", [0.7.into()], [0]).unwrap();
    for qubit in 1..36 {
        circuit.gate("cx", [], [qubit - 1, qubit]).unwrap();
    }
    for qubit in 0..36 {
        circuit.gate("h", [], [qubit]).unwrap();
    }
    let parity = ketlearn_sim::PauliString::new((0..36).map(|qubit| (qubit, Pauli::Z))).unwrap();
    let readout = Readout::expectations([PauliSum { terms: vec![(1.0, parity)] }]);
    let values = circuit.compile(readout, &Options::default()).unwrap().run(&Batch::single(&[])).unwrap();
    assert!((values.into_real().unwrap()[[0, 0]] - 0.7f64.sin()).abs() < 1e-12);
}
