//! Solving `[[0, 1'], [1, K + I / C]] (b, α) = (0, y)` by HHL, for several `y` at once.

use std::sync::Arc;

use faer::{Mat, MatRef};
use ndarray::{Array1, Array2, ArrayView2};

use super::SvmParams;
use crate::algorithms::linear_systems::Operator;
use crate::algorithms::linear_systems::circuit::{Plan, resources};
use crate::algorithms::linear_systems::eigenpairs::MAX_DENSE;
use crate::algorithms::linear_systems::hhl::compute_condition_number;
use crate::algorithms::linear_systems::inversion::{Inversion, InversionOptions};
use crate::math::eigh_faer;
use crate::memory_limit::{self, Bytes};
use crate::primitives::count_index_qubits;
use crate::threads;
use crate::{Cost, Error, Method, Result, interrupt};

pub struct Training {
    pub coefficients: Array2<f64>,
    pub cost: Cost,
}

/// `sign` gives the target, 1 or -1, of a row for a machine.
pub fn solve(
    params: &SvmParams,
    rows: ArrayView2<'_, f64>,
    machine_count: usize,
    sign: impl Fn(usize, usize) -> f64,
    max_threads: Option<std::num::NonZero<usize>>,
) -> Result<Training> {
    let (count, feature_count) = rows.dim();
    let is_low_rank =
        params.polynomial.is_none() && feature_count + 1 < count && params.method == Method::Emulate;
    let dimension = 1 + if is_low_rank { feature_count + 1 } else { count };
    if dimension > MAX_DENSE {
        let allowed = format!("below {MAX_DENSE}, unless the kernel is linear and the features are fewer");
        return Err(Error::invalid("the number of rows", allowed, count));
    }
    memory_limit::require(
        Bytes(
            8.0 * (6.0 * (dimension * dimension) as f64
                + 4.0 * (count * (feature_count + machine_count)) as f64),
        ),
        |_| (format!("training on {count} rows"), "use fewer rows or classes".into()),
    )?;
    let x =
        MatRef::from_row_major_slice(rows.as_slice().expect("features are row-major"), count, feature_count);
    let targets = Mat::from_fn(count + 1, machine_count, |row, machine| {
        row.checked_sub(1).map_or(0.0, |row| sign(row, machine))
    });

    let x = x.to_owned();
    let (basis, ones, products) =
        interrupt::run_factorization(dimension, move || inner_products(x, is_low_rank))?;
    let system = Mat::from_fn(dimension, dimension, |i, j| match (i, j) {
        (0, 0) => 0.0,
        (0, k) | (k, 0) => ones[(k - 1, 0)],
        _ => {
            params.kernel(products[(i - 1, j - 1)], feature_count) + if i == j { 1.0 / params.c } else { 0.0 }
        }
    });
    drop(products);
    if !system.is_all_finite() {
        return Err(Error::data("the table", "its kernel overflows; turn `scale` on"));
    }
    let (mut values, vectors) = eigh_faer(system.clone())?;
    values.extend(is_low_rank.then_some(1.0 / params.c));
    compute_condition_number("the training system (turn `scale` on, or lower C)", &values)?;
    let options =
        InversionOptions { precision: params.precision, clock_qubits: None, time: None, signed: true };
    let (inversion, responses) =
        Inversion::choose(&values, options, threads::resolve_thread_count(max_threads))?;
    let inverse = |mode: usize| responses[mode].amplitude / inversion.constant();
    let apply = |right: MatRef<'_, f64>, shift: f64| {
        let weights = vectors.transpose() * right;
        &vectors
            * Mat::from_fn(dimension, machine_count, |mode, machine| {
                weights[(mode, machine)] * (inverse(mode) - shift)
            })
    };

    let solution = match (&basis, params.method) {
        (Some(q), _) => {
            let (complement_inverse, mut right) = (inverse(dimension), Mat::zeros(dimension, machine_count));
            right.subrows_mut(1, dimension - 1).copy_from(q.transpose() * targets.subrows(1, count));
            let reduced_solution = apply(right.as_ref(), complement_inverse);
            let lifted = q * reduced_solution.subrows(1, dimension - 1);
            Mat::from_fn(count + 1, machine_count, |i, k| {
                if i == 0 {
                    reduced_solution[(0, k)]
                } else {
                    lifted[(i - 1, k)] + complement_inverse * targets[(i, k)]
                }
            })
        }
        (None, Method::Emulate) => apply(targets.as_ref(), 0.0),
        (None, Method::Circuit) => {
            let a = Arc::new(Operator::Real(Array2::from_shape_fn((dimension, dimension), |index| {
                system[index]
            })));
            let (target_norm, mut solution) = ((count as f64).sqrt(), targets.clone());
            for column in solution.col_iter_mut() {
                let b = Array1::from_iter(column.as_ref().iter().map(|y| (y / target_norm).into()));
                let (branch, _) = Plan { a: a.clone(), hermitian: true, b, inversion }.run(max_threads)?;
                column
                    .iter_mut()
                    .zip(branch)
                    .for_each(|(x, z)| *x = z.re * target_norm / inversion.constant());
            }
            solution
        }
    };
    let cost = Cost {
        circuit: resources(count_index_qubits(count + 1), false, inversion.clock_qubits),
        circuit_runs: machine_count as u64,
        shots: None,
        qram_queries: (2 * (inversion.bin_count() as u64 - 1)).saturating_mul(machine_count as u64),
    };
    Ok(Training { coefficients: Array2::from_shape_fn(solution.shape(), |index| solution[index]), cost })
}

/// Returns the reduced basis, if `is_low_rank`, and in that basis the all-ones vector and the Gram matrix.
///
/// A linear kernel is 0 outside the span of the features and the ones, so the matrix is `I / C` there. Only its
/// action within that span needs to be decomposed.
fn inner_products(x: Mat<f64>, is_low_rank: bool) -> (Option<Mat<f64>>, Mat<f64>, Mat<f64>) {
    let ones = Mat::<f64>::ones(x.nrows(), 1);
    let basis = is_low_rank.then(|| faer::concat![[ones, x]].qr().compute_thin_Q());
    let (ones, x) = match &basis {
        Some(q) => (q.transpose() * ones, q.transpose() * x),
        None => (ones, x),
    };
    (basis, ones, &x * x.transpose())
}
