//! Edge cases of the engine: rotations by pi, deep circuits, insufficient memory, and NaN angles.

use std::f64::consts::PI;

use ketlearn_sim::circuit::expr::Function;
use ketlearn_sim::{
    Batch, Channel, Circuit, Cotangent, Error, Instruction, Options, Pauli, PauliSum, Precision, Pullback,
    Readout,
};
use ndarray::array;

fn create_z_readout(qubit: usize) -> Readout {
    Readout::expectations([PauliSum::z(qubit)])
}

fn bit_flip(probability: f64) -> Channel {
    let operators = [Pauli::I.matrix() * (1.0 - probability).sqrt(), Pauli::X.matrix() * probability.sqrt()];
    Channel::kraus("bit flip", &operators).unwrap()
}

#[test]
fn thousands_of_pi_rotations_do_not_overflow() {
    let mut circuit = Circuit::new(3).unwrap();
    let w = circuit.weights("weights", &[2]).unwrap();
    circuit.gate("ry", [w[1].clone()], [0]).unwrap();
    for step in 0..3000 {
        // Each pair of steps is the identity, up to a sign.
        for qubit in 0..3 {
            circuit.gate(["rx", "ry"][step / 2 % 2], [w[0].clone()], [qubit]).unwrap();
        }
        circuit.gate("ccz", [], [0, 1, 2]).unwrap();
    }
    let mut results = [Precision::Float64, Precision::Float32].into_iter().map(|dtype| {
        let program = circuit.compile(create_z_readout(0), &Options { dtype, ..Options::default() }).unwrap();
        let batch = Batch::single(&[PI, 0.4]);
        let (values, pullback) = program.vjp(&batch).unwrap();
        let gradients = program.pull_back(&batch, pullback, Cotangent::Real(array![[1.0]].view())).unwrap();
        (values.into_real().unwrap()[[0, 0]], gradients.weights[1])
    });
    assert!(
        results.all(|(value, derivative)| (value - 0.4f64.cos()).abs() < 1e-3
            && (derivative + 0.4f64.sin()).abs() < 1e-3)
    );
}

#[test]
fn gradients_pass_through_more_channels_than_there_are_checkpoints() {
    let (mut circuit, instructions) = (Circuit::new(1).unwrap(), 700);
    let w = circuit.weights("weights", &[1]).unwrap();
    for _ in 0..instructions {
        circuit.gate("rx", [w[0].clone()], [0]).unwrap();
        circuit.append(Instruction::Channel(bit_flip(1e-4), vec![0])).unwrap();
    }
    let program = circuit.compile(create_z_readout(0), &Options::default()).unwrap();
    let gradients =
        program.pull_back(&Batch::single(&[0.3]), Pullback::default(), Cotangent::Real(array![[1.0]].view()));
    let expected =
        -f64::from(instructions) * (0.3 * f64::from(instructions)).sin() * (1.0 - 2e-4f64).powi(instructions);
    assert!((gradients.unwrap().weights[0] - expected).abs() < 1e-8);
}

#[test]
fn a_wide_circuit_runs_if_its_light_cone_is_narrow() {
    let mut circuit = Circuit::new(200).unwrap();
    for qubit in 0..200 {
        circuit.gate("ry", [0.3.into()], [qubit]).unwrap();
    }
    for qubit in (0..200).step_by(2) {
        circuit.gate("cx", [], [qubit, qubit + 1]).unwrap();
    }
    let values = circuit
        .compile(create_z_readout(101), &Options::default())
        .unwrap()
        .run(&Batch::single(&[]))
        .unwrap();
    assert!((values.into_real().unwrap()[[0, 0]] - 0.3f64.cos().powi(2)).abs() < 1e-12);
}

#[test]
fn wide_circuit_runs_if_few_qubits_are_live_at_once() {
    let mut circuit = Circuit::new(128).unwrap();
    for qubit in 0..128 {
        circuit.gate("ry", [0.1.into()], [qubit]).unwrap();
    }
    for step in (0..7).map(|level| 1 << level) {
        for qubit in (0..128).step_by(2 * step) {
            circuit.gate("cx", [], [qubit + step, qubit]).unwrap();
        }
    }
    let values =
        circuit.compile(create_z_readout(0), &Options::default()).unwrap().run(&Batch::single(&[])).unwrap();
    assert!((values.into_real().unwrap()[[0, 0]] - 0.1f64.cos().powi(128)).abs() < 1e-12);
}

#[test]
fn memory_error_reports_required_and_available_sizes() {
    let mut noisy = Circuit::new(20).unwrap();
    noisy.append(Instruction::Channel(bit_flip(0.1), vec![0])).unwrap();
    let expected = [
        "a state of 40 qubits needs 16.0 TiB",
        "a density matrix of 20 qubits needs 16.0 TiB",
        "4096 qubits",
    ];
    for (circuit, start) in
        [Circuit::new(40).unwrap(), noisy, Circuit::new(4096).unwrap()].iter().zip(expected)
    {
        let error = circuit.compile(Readout::State, &Options::default()).err().unwrap();
        let message = error.to_string();
        assert!(
            matches!(error, Error::Memory { .. })
                && message.contains(start)
                && message.ends_with("qubits would fit")
        );
    }
    let program = Circuit::new(20).unwrap().compile(Readout::State, &Options::default()).unwrap();
    let rows = ndarray::Array2::zeros((1 << 20, 0));
    assert!(
        program
            .run(&Batch::new(rows.view(), &[]))
            .unwrap_err()
            .to_string()
            .ends_with("rows at a time would fit")
    );
}

#[test]
fn nan_angle_error_reports_expression_and_row() {
    let mut circuit = Circuit::new(1).unwrap();
    let x = circuit.inputs(1).unwrap();
    circuit.gate("ry", [x[0].apply(Function::Arccos)], [0]).unwrap();
    let program = circuit.compile(create_z_readout(0), &Options::default()).unwrap();
    let error = program.run(&Batch::new(array![[0.5], [1.5]].view(), &[])).unwrap_err();
    assert_eq!(error.to_string(), "in row 1, the angle arccos(x[0]) is NaN; only finite numbers are allowed");
}

#[test]
fn a_sum_of_very_many_terms_does_not_overflow_the_stack() {
    let mut circuit = Circuit::new(1).unwrap();
    let w = circuit.weights("weights", &[100_000]).unwrap();
    circuit.gate("ry", w.into_iter().reduce(|sum, term| sum + term), [0]).unwrap();
    let copy: Circuit = serde_json::from_str(&serde_json::to_string(&circuit).unwrap()).unwrap();
    let values = copy
        .compile(create_z_readout(0), &Options::default())
        .unwrap()
        .run(&Batch::single(&[1e-5; 100_000]))
        .unwrap();
    assert!((values.into_real().unwrap()[[0, 0]] - 1f64.cos()).abs() < 1e-9);
}
