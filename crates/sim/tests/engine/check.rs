//! Comparing executors with the reference simulator. The GPU's tests share this file.

use std::num::NonZero;
use std::sync::Arc;

use ketlearn_sim::backend::reference::Reference;
use ketlearn_sim::{Complex64, Cotangent, Executor, Gradients, Options, Precision, Pullback, Readout};
use ndarray::Array2;

use crate::cases::{Case, Family};

pub fn create_options(executor: Arc<dyn Executor>, dtype: Precision, thread_count: usize) -> Options {
    Options { dtype, threads: NonZero::new(thread_count), executor, ..Options::default() }
}

/// The values and the gradients. Unless `reuse`, the backward pass has nothing from the forward one.
pub fn evaluate(case: &Case, options: &Options, reuse: bool) -> (Array2<Complex64>, Gradients) {
    let (program, batch) = (case.circuit.compile(case.readout.clone(), options).unwrap(), case.batch());
    let (values, pullback) = if reuse {
        program.vjp(&batch).unwrap()
    } else {
        (program.run(&batch).unwrap(), Pullback::default())
    };
    let real = case.cotangent.mapv(|z| z.re);
    let cotangent = match case.readout {
        Readout::State => Cotangent::Complex(case.cotangent.view()),
        _ => Cotangent::Real(real.view()),
    };
    (values.into_complex(), program.pull_back(&batch, pullback, cotangent).unwrap())
}

pub fn flatten_gradients(gradients: &Gradients) -> Vec<Complex64> {
    let real = gradients.inputs.iter().chain(&gradients.weights).map(|&x| x.into());
    real.chain(gradients.states.iter().flatten().copied()).collect()
}

pub fn assert_close(
    actual: &[Complex64],
    expected: &[Complex64],
    tolerance: f64,
    context: &dyn Fn() -> String,
) {
    assert_eq!(actual.len(), expected.len(), "{}", context());
    let size = expected.iter().map(|z| z.norm()).fold(1.0, f64::max);
    for (index, (a, b)) in actual.iter().zip(expected).enumerate() {
        assert!((a - b).norm() <= tolerance * size, "entry {index} is {a}, not {b}: {}", context());
    }
}

pub fn check_against_reference(
    family: Family,
    qubits: std::ops::RangeInclusive<usize>,
    rows: &[usize],
    seed_count: u64,
) {
    let qubits: Vec<_> = qubits.collect();
    for seed in 0..seed_count {
        let (qubits, rows) =
            (qubits[seed as usize % qubits.len()], rows[seed as usize / qubits.len() % rows.len()]);
        let case = Case::new(seed, family, qubits, rows);
        let (values, gradients) =
            evaluate(&case, &create_options(Arc::new(Reference), Precision::Float64, 1), false);
        for (index, executor) in crate::list_executors().into_iter().enumerate() {
            // Finite differences are less accurate than values.
            for (dtype, tolerances) in
                [(Precision::Float64, [1e-10, 1e-8]), (Precision::Float32, [1e-4, 1e-4])]
            {
                let actual = evaluate(
                    &case,
                    &create_options(executor.clone(), dtype, 2),
                    (seed as usize + index).is_multiple_of(2),
                );
                let context = |subject| {
                    format!("{subject} of seed {seed}, {qubits} qubits, {rows} rows, {dtype:?}, {executor:?}")
                };
                assert_eq!(actual.0.dim(), values.dim());
                assert_close(
                    &actual.0.flatten().to_vec(),
                    &values.flatten().to_vec(),
                    tolerances[0],
                    &|| context("values"),
                );
                assert_close(
                    &flatten_gradients(&actual.1),
                    &flatten_gradients(&gradients),
                    tolerances[1],
                    &|| context("gradients"),
                );
            }
        }
    }
}
