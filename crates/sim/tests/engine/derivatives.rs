//! Cross-checks of all differentiation methods on random programs.

use ketlearn_sim::circuit::expr::Function;
use ketlearn_sim::support::random::stream;
use ketlearn_sim::{
    Batch, Circuit, Complex64, Cotangent, Expr, Gradient, Gradients, Options, PauliSum, Program, Pullback,
    Readout,
};
use ndarray::{Array1, Array2, Axis, array};
use rand::RngExt;

use crate::cases::{Case, Family};
use crate::check::{assert_close, evaluate, flatten_gradients};
use crate::extras::CaseFeatures;
use crate::programs::create_real_case;

fn compile_case(case: &Case, options: &Options) -> Program {
    case.circuit.compile(case.readout.clone(), options).unwrap()
}

fn with_gradient(gradient: Gradient, options: &Options) -> Options {
    Options { gradient, ..options.clone() }
}

/// The gradients without those of the initial states, which only the adjoint method gives.
fn compute_symbol_gradients(case: &Case, options: &Options) -> Vec<Complex64> {
    flatten_gradients(&Gradients { states: None, ..evaluate(case, options, true).1 })
}

fn draw_direction(case: &Case, seed: u64) -> Gradients {
    let (mut rng, mut direction) = (stream(seed, "direction", 0, 0), Gradients::zeros(&case.batch()));
    direction.inputs.iter_mut().chain(&mut direction.weights).for_each(|x| *x = rng.random_range(-1.0..1.0));
    // The state's tangent is i times the state, plus the component of a fixed vector that preserves its norm.
    for (mut rate, state) in direction
        .states
        .iter_mut()
        .flat_map(|array| array.outer_iter_mut())
        .zip(case.states.iter().flat_map(|array| array.outer_iter()))
    {
        rate.assign(&state.mapv(|z| z * (Complex64::I - state[0].re)));
        rate[0] += 1.0;
    }
    direction
}

/// The derivative of `f` along `direction`, by a central difference of fourth order.
fn compute_finite_difference(
    case: &mut Case,
    direction: &Gradients,
    f: impl Fn(&Case) -> Vec<Complex64>,
) -> Vec<Complex64> {
    let (h, start) = (1e-4, (case.inputs.clone(), case.weights.clone(), case.states.clone()));
    let terms = [(1.0, 8.0), (-1.0, -8.0), (2.0, -1.0), (-2.0, 1.0), (0.0, 0.0)].map(|(k, weight)| {
        case.inputs = &start.0 + &direction.inputs * (k * h);
        case.weights = start.1.iter().zip(&direction.weights).map(|(w, rate)| w + k * h * rate).collect();
        case.states = start
            .2
            .as_ref()
            .map(|array| direction.states.iter().fold(array.clone(), |array, rates| array + rates * (k * h)));
        Array1::from(f(case)) * (weight / (12.0 * h))
    });
    terms.into_iter().reduce(|sum, term| sum + term).unwrap().to_vec()
}

#[test]
fn parameter_shift_equals_the_adjoint_method() {
    for seed in 0..480 {
        let (case, options) = CaseFeatures::cycle(seed).draw_case(seed, [2, 1, 3, 2, 0][seed as usize % 5]);
        let [shifted, adjoint] = [Gradient::ParameterShift, Gradient::Adjoint]
            .map(|method| compute_symbol_gradients(&case, &with_gradient(method, &options)));
        assert_close(&shifted, &adjoint, 1e-9, &|| format!("seed {seed}"));
        let weights_only = compute_symbol_gradients(
            &case,
            &Options { input_gradients: false, ..with_gradient(Gradient::ParameterShift, &options) },
        );
        let input_count = case.inputs.len();
        assert_close(&weights_only[input_count..], &adjoint[input_count..], 1e-9, &|| {
            format!("seed {seed}, weights alone")
        });
    }
}

#[test]
fn parameter_shift_differentiates_density_matrices_and_matrix_entries() {
    for (seed, family) in
        (0..72).zip([Family::Noisy, Family::Noisy, Family::Linear, Family::Superoperator].into_iter().cycle())
    {
        let case = Case::new(seed, family, 2, 2);
        let [shifted, adjoint] = [Gradient::ParameterShift, Gradient::Adjoint].map(|method| {
            compute_symbol_gradients(&case, &with_gradient(method, &crate::create_default_options()))
        });
        assert_close(&shifted, &adjoint, 1e-9, &|| format!("seed {seed}"));
    }
}

#[test]
fn jacobian_contracts_to_the_gradients() {
    for seed in 0..120 {
        let (case, options) = create_real_case(seed, [2, 1, 0][seed as usize % 3]);
        let cotangent = case.cotangent.mapv(|z| z.re).insert_axis(Axis(2));
        for method in [Gradient::Adjoint, Gradient::ParameterShift] {
            let jacobian =
                compile_case(&case, &with_gradient(method, &options)).jacobian(&case.batch()).unwrap();
            let inputs = (jacobian.inputs * &cotangent).sum_axis(Axis(1));
            let weights = (jacobian.weights * &cotangent).sum_axis(Axis(1)).sum_axis(Axis(0)).to_vec();
            let actual = flatten_gradients(&Gradients { inputs, weights, states: None });
            assert_close(&actual, &compute_symbol_gradients(&case, &options), 1e-9, &|| {
                format!("seed {seed}, {method:?}")
            });
        }
    }
}

#[test]
fn estimates_average_to_the_gradients() {
    for seed in 0..24 {
        let (case, options) = create_real_case(seed, 1);
        let spsa = with_gradient(Gradient::Spsa { step: 1e-3, directions: 10_000 }, &options);
        let shots = Options { shots: Some(10u64.pow(12)), ..options.clone() };
        for (estimate, tolerance) in [(spsa, 0.2), (shots, 1e-3)] {
            let actual = compute_symbol_gradients(&case, &estimate);
            assert_close(&actual, &compute_symbol_gradients(&case, &options), tolerance, &|| {
                format!("seed {seed}, {:?}", estimate.gradient)
            });
        }
    }
}

#[test]
fn first_and_second_derivatives_equal_finite_differences() {
    for seed in 0..184 {
        let (mut case, options) = match seed {
            0..160 => CaseFeatures::cycle(seed).draw_case(seed, [2, 1, 3, 2, 0][seed as usize % 5]),
            160..176 => (Case::new(seed, Family::Linear, 3, 2), crate::create_default_options()),
            _ => (Case::new(seed, Family::Superoperator, 2, 2), crate::create_default_options()),
        };
        let mut direction = draw_direction(&case, seed);
        direction.inputs *= f64::from(seed % 3 != 0);
        let (program, real) = (compile_case(&case, &options), case.cotangent.mapv(|z| z.re));
        let complex = case.cotangent.clone();
        let cotangent = match case.readout {
            Readout::State => Cotangent::Complex(complex.view()),
            _ => Cotangent::Real(real.view()),
        };
        let pull = |case: &Case| {
            flatten_gradients(&program.pull_back(&case.batch(), Pullback::default(), cotangent).unwrap())
        };
        let run = |case: &Case| program.run(&case.batch()).unwrap().into_complex().flatten().to_vec();
        let (value_tangents, gradient_tangents) =
            program.second_derivative(&case.batch(), cotangent, &direction).unwrap();
        let (value_tangents, context) = (value_tangents.into_complex(), || format!("seed {seed}"));
        assert_close(
            &value_tangents.flatten().to_vec(),
            &compute_finite_difference(&mut case, &direction, run),
            1e-8,
            &context,
        );
        assert_close(
            &flatten_gradients(&gradient_tangents),
            &compute_finite_difference(&mut case, &direction, pull),
            1e-8,
            &context,
        );

        let dot =
            |a: &[Complex64], b: &[Complex64]| a.iter().zip(b).map(|(a, b)| (a.conj() * b).re).sum::<f64>();
        let forward = dot(&value_tangents.flatten().to_vec(), &cotangent.to_complex().flatten().to_vec());
        assert_close(
            &[dot(&pull(&case), &flatten_gradients(&direction)).into()],
            &[forward.into()],
            1e-8,
            &context,
        );
    }
}

#[test]
fn the_metric_equals_finite_differences() {
    for seed in 0..120 {
        let (mut case, options) =
            CaseFeatures { encodings: seed % 2 == 1, ..CaseFeatures::default() }.draw_case(seed, 2);
        let metric = compile_case(&case, &options).metric(&case.batch()).unwrap();
        let program = case.circuit.compile(Readout::State, &options).unwrap();
        let run = |case: &Case| program.run(&case.batch()).unwrap().into_complex();
        let states = run(&case);
        let tangents = [0, 1, 2].map(|weight| {
            let mut direction = Gradients::zeros(&case.batch());
            direction.weights[weight] = 1.0;
            let rates = compute_finite_difference(&mut case, &direction, |case| run(case).flatten().to_vec());
            Array2::from_shape_vec(states.dim(), rates).unwrap()
        });
        let inner =
            |a: &Array2<Complex64>, b: &Array2<Complex64>| (a.mapv(|z| z.conj()) * b).sum_axis(Axis(1));
        let expected = Array2::from_shape_fn((3, 3), |(i, j)| {
            let (a, b) = (&tangents[i], &tangents[j]);
            Complex64::from((inner(a, b) - inner(a, &states) * inner(&states, b)).sum().re / 2.0)
        });
        let actual = metric.mapv(Complex64::from);
        assert_close(&actual.flatten().to_vec(), &expected.flatten().to_vec(), 1e-8, &|| {
            format!("seed {seed}")
        });
    }
}

/// Differentiates `<Z>` after `RY(angle)` with respect to the weight, by the backward pass and by `jvp`.
fn compute_weight_derivatives(angle: impl Fn(&Expr, &Expr) -> Expr, input: f64, weight: f64) -> [f64; 2] {
    let mut circuit = Circuit::new(1).unwrap();
    let (x, w) = (circuit.inputs(1).unwrap(), circuit.weights("weights", &[1]).unwrap());
    circuit.gate("ry", [angle(&x[0], &w[0])], [0]).unwrap();
    let program =
        circuit.compile(Readout::expectations([PauliSum::z(0)]), &crate::create_default_options()).unwrap();
    let (inputs, weights, one) = (array![[input]], [weight], array![[1.0]]);
    let batch = Batch::new(inputs.view(), &weights);
    let direction = Gradients { weights: vec![1.0], ..Gradients::zeros(&batch) };
    let backward = program.pull_back(&batch, Pullback::default(), Cotangent::Real(one.view())).unwrap();
    [backward.weights[0], program.jvp(&batch, &direction).unwrap().into_real().unwrap()[[0, 0]]]
}

#[test]
fn each_function_derivative_matches_finite_differences() {
    for (&function, at) in Function::ALL.iter().flat_map(|function| [(function, 0.37), (function, -0.61)]) {
        let value = |w: f64| (function.value(w) + 0.2).cos();
        if value(at).is_finite() {
            let expected = (value(at + 1e-6) - value(at - 1e-6)) / 2e-6;
            let actual = compute_weight_derivatives(|x, w| w.apply(function) + x, 0.2, at);
            assert!(
                actual.iter().all(|derivative| (derivative - expected).abs() < 1e-8),
                "{function:?} at {at}"
            );
        }
    }
}

#[test]
fn an_input_at_its_domain_boundary_keeps_weight_derivatives_finite() {
    let angles: [fn(&Expr, &Expr) -> Expr; 3] = [
        |x, w| (x + 1.0).apply(Function::Arccos) + w,
        |x, w| x.apply(Function::Sqrt) * w + w,
        |x, w| x.pow(w) + w,
    ];
    for angle in angles {
        assert!(
            compute_weight_derivatives(angle, 0.0, 0.8)
                .iter()
                .all(|derivative| (derivative + 0.8f64.sin()).abs() < 1e-9)
        );
    }
}
