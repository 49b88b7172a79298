use std::sync::Arc;

use ndarray::{Axis, linalg::kron};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::Complex64;
use crate::Control;
use crate::backend::reference;
use crate::circuit::TABLE;
use crate::math::matrix;

fn create_weights(count: usize) -> Vec<Expr> {
    Circuit::new(1).unwrap().weights("w", &[count]).unwrap()
}

fn draw_angles(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(-7.0..7.0)).collect()
}

fn draw_unitary(qubit_count: usize, seed: u64) -> Matrix {
    let dimension = 1 << qubit_count;
    let entries =
        draw_angles(2 * dimension * dimension, seed).chunks(2).map(|z| Complex64::new(z[0], z[1])).collect();
    let square = Matrix::from_shape_vec((dimension, dimension), entries).unwrap();
    crate::math::eigh(&(matrix::adjoint(&square) + square)).unwrap().1 * Complex64::cis(seed as f64)
}

/// Builds a one-gate circuit on qubits in descending order. Every second control is on `|0>`.
fn build_circuit(
    gate: &Gate,
    angles: Vec<Expr>,
    qubit_count: usize,
    control_count: usize,
    adjoint: bool,
) -> Circuit {
    let mut circuit = Circuit::new((qubit_count + control_count).max(1)).unwrap();
    circuit.weights("w", &[angles.len()]).unwrap();
    let operation = Operation::new(gate.clone(), angles, (0..qubit_count).rev())
        .controlled((0..control_count).map(|k| Control { qubit: qubit_count + k, value: k % 2 == 0 }));
    circuit.append(Operation { adjoint, ..operation }).unwrap();
    circuit
}

/// Checks the decomposition's gates, its count, and its action with the global phase. Returns its CX count.
fn check_decomposition(circuit: &Circuit) -> u64 {
    let decomposed = circuit.decompose().unwrap();
    let mut counted = Resources { qubits: circuit.n_qubits(), ..Resources::default() };
    let mut depths = vec![0; circuit.n_qubits()];
    for instruction in decomposed.instructions() {
        let Instruction::Gate(operation) = instruction else { panic!("{instruction:?}") };
        match (operation.gate.name(), operation.qubits.len(), operation.controls.len()) {
            ("cx", 2, 0) => counted.cx_gates += 1,
            (_, 1, 0) => counted.one_qubit_gates += 1,
            other => assert_eq!(other, ("gphase", 0, 0)),
        }
        let depth = operation.qubits.iter().map(|&qubit| depths[qubit] + 1).max().unwrap_or(0);
        operation.qubits.iter().for_each(|&qubit| depths[qubit] = depth);
        counted.depth = counted.depth.max(depth);
    }
    assert_eq!(circuit.resources().unwrap(), counted);

    let values = draw_angles(circuit.n_weights(), 0);
    let action = |circuit: &Circuit| {
        if circuit.n_qubits() <= 5 {
            return reference::unitary(circuit, &[], &values).unwrap();
        }
        // Larger unitaries are compared by their action on a random state.
        let state = ndarray::Array1::from(draw_angles(1 << circuit.n_qubits(), 1));
        let state = (&state / state.dot(&state).sqrt()).mapv(Complex64::from).insert_axis(Axis(0));
        let batch = crate::Batch { states: Some(state.view()), ..crate::Batch::single(&values) };
        let options = crate::Options { executor: Arc::new(reference::Reference), ..Default::default() };
        circuit.compile(crate::Readout::State, &options).unwrap().run(&batch).unwrap().into_complex()
    };
    let error = matrix::distance(&action(circuit), &action(&decomposed));
    assert!(error < 1e-11, "error  {error}: {:?}", circuit.instructions());
    counted.cx_gates
}

/// Checks a gate and its adjoint with up to two controls, and returns the CX count of the unmodified gate.
fn check_modifiers(gate: &Gate, angles: &[Expr], qubit_count: usize) -> u64 {
    let modifiers = [(0, false), (0, true), (1, false), (1, true), (2, false)];
    modifiers.map(|(controls, adjoint)| {
        check_decomposition(&build_circuit(gate, angles.to_vec(), qubit_count, controls, adjoint))
    })[0]
}

/// docs/gates.md lists every gate's count, and a documentation test checks it against the code.
#[test]
fn table_gates_decompose_with_the_expected_cx_counts() {
    let expected_counts = [
        ("cx cy cz ch", 1),
        ("csx crx cry crz cp cu rxx ryy rzz rzx", 2),
        ("swap", 3),
        ("ccx ccz", 6),
        ("cswap", 8),
    ];
    for gate in TABLE {
        let count = check_modifiers(&Gate::Standard(gate), &create_weights(gate.angles.len()), gate.qubits());
        let listed = expected_counts.iter().find(|(names, _)| names.split(' ').any(|name| name == gate.name));
        if let Some(expected) = listed.map(|row| row.1).or((gate.qubits() < 2).then_some(0)) {
            assert_eq!(count, expected, "{}", gate.name);
        }
    }
}

#[test]
fn a_pauli_rotation_costs_two_cx_for_each_further_letter() {
    for (word, expected) in [("I", 0), ("II", 0), ("IY", 0), ("XI", 0), ("YIZ", 2), ("XYZY", 6)] {
        let gate = Gate::PauliRotation(Pauli::word(word).unwrap());
        assert_eq!(check_modifiers(&gate, &create_weights(1), word.len()), expected, "{word}");
    }
}

#[test]
fn multiplexed_rotations_cost_one_cx_for_each_angle() {
    for select_count in 0..4 {
        for axis in [Pauli::I, Pauli::X, Pauli::Y, Pauli::Z] {
            let count = check_modifiers(
                &Gate::Multiplexed { axis, selects: select_count },
                &create_weights(1 << select_count),
                select_count + 1,
            );
            assert!(axis == Pauli::I || select_count == 0 || count == 1 << select_count);
        }
    }
}

#[test]
fn many_controls_cost_polynomially() {
    let circuit = |name, controls| {
        let gate = crate::circuit::Standard::named(name).unwrap();
        build_circuit(&Gate::Standard(gate), create_weights(gate.angles.len()), 1, controls, false)
    };
    assert_eq!(check_decomposition(&circuit("x", 3)), 14);
    for (name, controls) in [("ry", 6), ("ry", 7), ("rx", 10), ("x", 8), ("u", 7)] {
        check_decomposition(&circuit(name, controls));
    }
    assert!(circuit("rz", 1000).resources().unwrap().cx_gates <= 24 * 1000);
    assert!(circuit("x", 100).resources().unwrap().cx_gates <= 12 * 100 * 100);
}

#[test]
fn random_unitaries_meet_the_shannon_count() {
    for (qubits, expected, seed_count) in [(1, 0, 20), (2, 3, 20), (3, 24, 2)] {
        for seed in 0..seed_count {
            let gate = Gate::Unitary(Arc::new(draw_unitary(qubits, seed)));
            assert_eq!(check_modifiers(&gate, &[], qubits), expected);
        }
    }
    assert_eq!(
        check_decomposition(&build_circuit(
            &Gate::Unitary(Arc::new(draw_unitary(6, 0))),
            vec![],
            6,
            0,
            false
        )),
        2208
    );
}

#[test]
fn degenerate_unitaries_are_decomposed_as_accurately() {
    let mut unitaries = vec![Matrix::eye(8), -Matrix::eye(2), kron(&draw_unitary(1, 1), &draw_unitary(2, 2))];
    for gate in TABLE.iter().filter(|gate| gate.qubits() > 0) {
        let circuit =
            build_circuit(&Gate::Standard(gate), create_weights(gate.angles.len()), gate.qubits(), 0, false);
        for angle in [0.0, 1e-9, FRAC_PI_2] {
            unitaries.push(reference::unitary(&circuit, &[], &vec![angle; gate.angles.len()]).unwrap());
        }
    }
    for unitary in unitaries {
        let qubits = unitary.nrows().ilog2() as usize;
        let gate = Gate::Unitary(Arc::new(unitary));
        check_decomposition(&build_circuit(&gate, vec![], qubits, 0, false));
        check_decomposition(&build_circuit(&gate, vec![], qubits, 1, false));
    }
}

#[test]
fn trainable_unitary_is_counted_symbolically_and_decomposed_when_bound() {
    for (words, expected) in [(["X", "Y", "Z"], 0), (["XY", "ZI", "YY"], 3), (["XYZ", "IIX", "ZZI"], 24)] {
        let gate = Gate::Exponential(words.iter().map(|word| Pauli::word(word).unwrap()).collect());
        let qubit_count = words[0].len();
        assert_eq!(check_modifiers(&gate, &[0.3.into(), (-1.2).into(), 2.0.into()], qubit_count), expected);
        let symbolic = build_circuit(&gate, create_weights(3), qubit_count, 0, false);
        assert_eq!(symbolic.resources().unwrap().cx_gates, expected);
        assert_eq!(symbolic.decompose().is_ok(), qubit_count == 1);
    }
}
