//! Encodings, noise, measurements, trajectories and shots against the branching simulation.

use std::collections::BTreeMap;
use std::num::NonZero;

use ketlearn_sim::support::random::{binomial, stream};
use ketlearn_sim::{
    Batch, Circuit, Cotangent, Encoding, Gradient, Instruction, MAX_SHOTS, Matrix, Options, PauliSum,
    Pullback, Readout,
};
use ndarray::{Array2, s};

use crate::branching::Branches;
use crate::cases::Case;
use crate::check::evaluate;
use crate::extras::CaseFeatures;

/// A case with real values.
pub fn create_real_case(seed: u64, row_count: usize) -> (Case, Options) {
    let (mut case, options) = CaseFeatures::cycle(seed).draw_case(seed, row_count);
    if matches!(case.readout, Readout::State) {
        case.read_probabilities();
    }
    (case, options)
}

/// Runs `circuit` instead of the circuit of `case`, and returns the maximum difference from the branching simulation.
fn measure_error(case: &Case, circuit: &Circuit, options: &Options) -> f64 {
    let program = circuit.compile(case.readout.clone(), options).unwrap();
    let values = program.run(&case.batch()).unwrap().into_real().unwrap();
    assert_eq!(values.nrows(), case.inputs.nrows());
    let differences = values.outer_iter().enumerate().flat_map(|(row, values)| {
        Branches::new(case, &options.noise, row).compute_values(&case.readout, &options.noise) - values
    });
    differences.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

#[test]
fn exact_values_match_branching_simulation() {
    for seed in 0..600 {
        let (case, options) = create_real_case(seed, [2, 1, 0][seed as usize % 3]);
        assert!(measure_error(&case, &case.circuit, &options) < 1e-10, "seed {seed}");
    }
}

#[test]
fn trajectories_average_to_the_exact_values() {
    for seed in 0..120 {
        let (case, options) = create_real_case(seed, [2, 2, 2, 2, 0][seed as usize % 5]);
        // Every value lies within 3 of zero, and most within 1.
        assert!(
            measure_error(&case, &case.circuit, &Options { trajectories: Some(3000), ..options }) < 0.07,
            "seed {seed}"
        );
    }
}

#[test]
fn shots_average_to_the_exact_values() {
    for seed in 0..200 {
        let (case, options) = create_real_case(seed, [2, 1, 0][seed as usize % 3]);
        let high_shot_options = Options { shots: Some(10u64.pow(12)), ..options.clone() };
        assert!(measure_error(&case, &case.circuit, &high_shot_options) < 2e-5, "seed {seed}");
        let trajectory_options = Options { shots: Some(4000), trajectories: Some(1), ..options };
        assert!(
            seed >= 64 || measure_error(&case, &case.circuit, &trajectory_options) < 0.15,
            "seed {seed}, as trajectories"
        );
    }
}

#[test]
fn decomposed_encodings_and_conditions_are_equivalent() {
    for seed in (0..200).filter(|&seed| !CaseFeatures::cycle(seed).noise) {
        let (mut case, options) = create_real_case(seed, 1);
        case.circuit = case.circuit.bind(case.inputs.as_slice().unwrap(), &case.weights).unwrap();
        (case.inputs, case.weights) = (Array2::zeros((1, 0)), vec![]);
        assert!(measure_error(&case, &case.circuit.decompose().unwrap(), &options) < 1e-9, "seed {seed}");
    }
}

/// Returns Pearson's statistic as a z-score. Rare outcomes are pooled.
fn compute_chi_square_score(
    counts: &BTreeMap<String, u64>,
    probabilities: &BTreeMap<String, f64>,
    shot_count: u64,
) -> f64 {
    assert_eq!(counts.values().sum::<u64>(), shot_count);
    assert!(counts.keys().all(|key| probabilities[key] > 1e-14));
    let cells =
        probabilities.iter().map(|(key, p)| (*counts.get(key).unwrap_or(&0) as f64, p * shot_count as f64));
    let (mut common, rare): (Vec<_>, Vec<_>) = cells.partition(|cell| cell.1 >= 10.0);
    common[0] = rare.iter().fold(common[0], |sum, cell| (sum.0 + cell.0, sum.1 + cell.1));
    let degrees_of_freedom = (common.len() - 1).max(1) as f64;
    let statistic: f64 =
        common.iter().map(|(observed, expected)| (observed - expected).powi(2) / expected).sum();
    // The cube root is close to normal (Wilson and Hilferty, 1931).
    ((statistic / degrees_of_freedom).cbrt() - 1.0 + 2.0 / (9.0 * degrees_of_freedom))
        / (2.0 / (9.0 * degrees_of_freedom)).sqrt()
}

#[test]
fn samples_pass_a_chi_square_test() {
    for seed in 0..160 {
        let (mut case, options) = create_real_case(seed, 1);
        let qubits: Vec<_> = (0..case.circuit.n_qubits()).collect();
        if seed % 3 == 0 {
            case.circuit
                .extend(qubits.iter().map(|&qubit| Instruction::Measure { qubit, bit: 3 - qubit }))
                .unwrap();
        }
        case.states = None;
        let branches = Branches::new(&case, &options.noise, 0);
        let measures = case.circuit.instructions().iter().any(|step| step.name() == "measure");
        let probabilities = if measures {
            let key = |bits: &[bool]| bits.iter().map(|&bit| if bit { '1' } else { '0' }).collect();
            branches.states.iter().map(|(bits, state)| (key(bits), state.diag().sum().re)).collect()
        } else {
            let all =
                branches.compute_probabilities(&Matrix::eye(1 << qubits.len()), &qubits, &options.noise);
            all.indexed_iter().map(|(index, &p)| (format!("{index:00$b}", qubits.len()), p)).collect()
        };
        let bound = case.circuit.bind(case.inputs.as_slice().unwrap(), &case.weights).unwrap();
        for (shots, trajectories) in [(300, None), (10u64.pow(12), None), (2000, Some(1))] {
            let counts = bound.sample(shots, seed, &Options { trajectories, ..options.clone() }).unwrap();
            assert!(
                compute_chi_square_score(&counts, &probabilities, shots) < 4.5,
                "seed {seed}, {shots} shots"
            );
        }
    }
}

#[test]
fn binomial_draws_have_their_mean_and_variance_at_any_size() {
    let rng = &mut stream(0, "test", 0, 0);
    for trial_count in [40, 10u64.pow(6), 10u64.pow(12), MAX_SHOTS] {
        for p in [0.5, 0.3, 2.0 / trial_count as f64, 30.0 / trial_count as f64] {
            let (mean, std_dev) = (trial_count as f64 * p, (trial_count as f64 * p * (1.0 - p)).sqrt());
            let scores: ndarray::Array1<_> =
                (0..4000).map(|_| (binomial(rng, trial_count, p) as f64 - mean) / std_dev).collect();
            let (mean, variance) = (scores.mean().unwrap(), scores.var(0.0));
            assert!(
                mean.abs() < 0.07 && (variance - 1.0).abs() < 0.12,
                "{trial_count} of {p}: {mean}, {variance}"
            );
        }
    }
}

/// The option sets with which a program depends on its seed.
fn random_options(options: &Options) -> [Options; 4] {
    [
        Options { shots: Some(50), ..options.clone() },
        Options { trajectories: Some(3), ..options.clone() },
        Options { shots: Some(3), trajectories: Some(1), gradient: Gradient::SPSA, ..options.clone() },
        Options { gradient: Gradient::Spsa { step: 0.2, directions: 2 }, ..options.clone() },
    ]
}

#[test]
fn samples_are_independent_of_thread_count() {
    for seed in 0..16 {
        let (case, options) = create_real_case(seed, 40);
        for options in random_options(&options) {
            let [one, two] = [1, 2]
                .map(|n| evaluate(&case, &Options { threads: NonZero::new(n), ..options.clone() }, true));
            assert!(one == two, "seed {seed}, {options:?}");
        }
    }
}

#[test]
fn batch_slice_gets_the_same_samples() {
    for seed in 0..24 {
        let (case, options) = create_real_case(seed, 7);
        for options in random_options(&options) {
            let (values, gradients) = evaluate(&case, &options, true);
            let (program, full_batch) =
                (case.circuit.compile(case.readout.clone(), &options).unwrap(), case.batch());
            let (part, cotangent) =
                (full_batch.slice(4..7), case.cotangent.slice(s![4.., ..]).mapv(|z| z.re));
            let slice_gradients =
                program.pull_back(&part, Pullback::default(), Cotangent::Real(cotangent.view())).unwrap();
            let value_errors = program.run(&part).unwrap().into_complex() - values.slice(s![4.., ..]);
            let input_errors = slice_gradients.inputs - gradients.inputs.slice(s![4.., ..]);
            assert!(
                value_errors.iter().all(|z| z.norm() < 1e-12) && input_errors.iter().all(|x| x.abs() < 1e-10),
                "seed {seed}, {options:?}"
            );
        }
    }
}

#[test]
fn chunked_batch_matches_individual_rows() {
    // An initial state of 14 qubits is large enough for 70 rows to take three chunks.
    let mut circuit = Circuit::new(14).unwrap();
    let (x, w) = (circuit.inputs(3).unwrap(), circuit.weights("weights", &[1]).unwrap());
    circuit.append(Instruction::Encode(Encoding::Amplitudes, x, vec![13, 0])).unwrap();
    circuit.gate("cry", w, [13, 0]).unwrap();
    let inputs = Array2::from_shape_fn((70, 3), |(row, column)| ((3 * row + column) as f64).cos());
    let (batch, cotangent) = (Batch::new(inputs.view(), &[0.4]), inputs.slice(s![.., ..1]));
    for gradient in [Gradient::Adjoint, Gradient::ParameterShift] {
        let options = Options { gradient, ..crate::create_default_options() };
        let program = circuit.compile(Readout::expectations([PauliSum::z(0)]), &options).unwrap();
        let run = |rows: std::ops::Range<usize>| {
            let (part, cotangent) = (batch.slice(rows.clone()), Cotangent::Real(cotangent).slice(rows));
            let (values, pullback) = program.vjp(&part).unwrap();
            (values.into_real().unwrap(), program.pull_back(&part, pullback, cotangent).unwrap())
        };
        let (values, mut gradients) = run(0..70);
        for row in 0..70 {
            let (value, slice_gradients) = run(row..row + 1);
            assert!((value[[0, 0]] - values[[row, 0]]).abs() < 1e-12);
            assert!(
                (&slice_gradients.inputs.row(0) - &gradients.inputs.row(row)).iter().all(|x| x.abs() < 1e-12)
            );
            gradients.weights[0] -= slice_gradients.weights[0];
        }
        assert!(gradients.weights[0].abs() < 1e-11);
    }
}
