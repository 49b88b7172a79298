//! Siomau's perceptron (2014): a measurement that is built from the training states.

use std::f64::consts::PI;

use faer::Mat;
use ndarray::{Array1, Array2, Axis, concatenate, s};
use serde::{Deserialize, Serialize};

use super::learner::{FitState, Layout, Learner, MIN_TOTAL_SCORE, Rows, angles, range};
use crate::error::check_range;
use crate::math::eigh_faer;
use crate::primitives::count_index_qubits;
use crate::primitives::gate_counts::GateCounts;
use crate::{Cost, ExecutionContext, ModelResources, Result, interrupt};

/// The number of rows whose states are in memory at once.
const ROWS_PER_CHUNK: usize = 256;

/// A row whose outcome is always undecided is measured again, with each range widened by this fraction on both
/// sides. It then overlaps most with the training rows that differ from it in the fewest features.
const RETRY_MARGIN: f64 = 0.15;

/// The maximum number of training rows on which the operators' factors are fitted, and of passes over the classes.
const MAX_CALIBRATION_ROWS: usize = 2048;
const MAX_CALIBRATION_PASSES: usize = 8;

/// Each feature is a qubit, which rotates from `|0>` to `|1>` across its range. A class's operator is the sum of the
/// projectors on its rows, times a factor that minimizes the training errors.
///
/// All operators are divided by the largest eigenvalue of their sum, so that the complement, an undecided outcome,
/// is positive semidefinite.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct SiomauPerceptron {
    /// The maximum number of qubits, up to 10. `None` is 8.
    pub n_qubits: Option<usize>,
}

/// The product state of each row.
fn build_product_states(angles: Rows<'_>) -> Array2<f64> {
    let mut states = Array2::ones((angles.nrows(), 1 << angles.ncols()));
    for (mut state, angles) in states.outer_iter_mut().zip(angles.outer_iter()) {
        for (qubit, angle) in angles.iter().enumerate() {
            let (sin, cos) = (angle / 2.0).sin_cos();
            for index in (0..1 << qubit).rev() {
                (state[2 * index], state[2 * index + 1]) = (state[index] * cos, state[index] * sin);
            }
        }
    }
    states
}

/// The probability of each class's outcome, for each row of angles.
fn measure_rows(fit: &FitState, angles: Rows<'_>) -> Result<Array2<f64>> {
    let mut scores = Array2::zeros((angles.nrows(), fit.classes));
    for (angles, mut scores) in angles
        .axis_chunks_iter(Axis(0), ROWS_PER_CHUNK)
        .zip(scores.axis_chunks_iter_mut(Axis(0), ROWS_PER_CHUNK))
    {
        interrupt::check()?;
        let states = build_product_states(angles);
        for (class, operator) in fit.parameters[1].axis_chunks_iter(Axis(0), states.ncols()).enumerate() {
            scores.slice_mut(s![.., class]).assign(&(states.dot(&operator) * &states).sum_axis(Axis(1)));
        }
    }
    Ok(scores)
}

/// The factor for the `scores` of one class that minimizes the errors on these `codes`. It is 1 unless another is better.
fn fit_factor(scores: &Array2<f64>, codes: &[usize], class: usize) -> f64 {
    // For each row, the log factor above which the class is predicted, and the resulting change in correct rows.
    let mut crossings = Vec::from_iter(scores.outer_iter().zip(codes).filter_map(|(row, &code)| {
        let best_other =
            (0..row.len()).filter(|&other| other != class).max_by(|&a, &b| row[a].total_cmp(&row[b]))?;
        let gain = i64::from(code == class) - i64::from(code == best_other);
        (row[class].min(row[best_other]) > MIN_TOTAL_SCORE)
            .then(|| ((row[best_other] / row[class]).ln(), gain))
    }));
    crossings.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut best =
        (crossings.iter().filter(|crossing| crossing.0 < 0.0).map(|crossing| crossing.1).sum(), 0.0);
    let mut total_gain = 0;
    for [(low, gain), (high, _)] in crossings.array_windows() {
        total_gain += gain;
        if total_gain > best.0 && high - low > 1e-9 {
            best = (total_gain, low.midpoint(*high));
        }
    }
    best.1.exp()
}

/// A factor for each class. Product states overlap widely, so unweighted sums would always predict the largest class.
fn fit_factors(fit: &FitState, x: Rows<'_>, codes: &[usize]) -> Result<Array1<f64>> {
    let rows =
        rand::seq::index::sample(&mut fit.stream(0), fit.rows, MAX_CALIBRATION_ROWS.min(fit.rows)).into_vec();
    let codes = Vec::from_iter(rows.iter().map(|&row| codes[row]));
    let mut scores = measure_rows(fit, angles(&fit.parameters[0], x.select(Axis(0), &rows).view()).view())?;
    let mut factors = Array1::ones(fit.classes);
    for class in (0..MAX_CALIBRATION_PASSES).flat_map(|_| 0..fit.classes) {
        interrupt::check()?;
        let factor = fit_factor(&scores, &codes, class);
        scores.column_mut(class).mapv_inplace(|score| score * factor);
        factors[class] *= factor;
    }
    Ok(factors)
}

impl Learner for SiomauPerceptron {
    fn max_features(&self) -> Result<usize> {
        let qubits = self.n_qubits.unwrap_or(8);
        check_range("n_qubits", qubits, 1..=10).map(|()| qubits)
    }

    /// The classes' operators are stacked vertically.
    fn layout(&self, fit: &FitState) -> Layout {
        vec![("range", [2, fit.features]), ("operators", [fit.classes << fit.features, 1 << fit.features])]
    }

    fn train(&self, fit: &mut FitState, x: Rows<'_>, codes: &[usize], _: &ExecutionContext) -> Result<()> {
        let (range, dimension) = (range(x), 1 << fit.features);
        let mut operators = Array2::zeros((fit.classes * dimension, dimension));
        for (class, mut operator) in operators.axis_chunks_iter_mut(Axis(0), dimension).enumerate() {
            for rows in
                Vec::from_iter((0..fit.rows).filter(|&row| codes[row] == class)).chunks(ROWS_PER_CHUNK)
            {
                interrupt::check()?;
                let states = build_product_states(angles(&range, x.select(Axis(0), rows).view()).view());
                operator += &states.t().dot(&states);
            }
        }
        fit.parameters = vec![range, operators];
        let (factors, mut total) = (fit_factors(fit, x, codes)?, Array2::zeros((dimension, dimension)));
        for (mut operator, factor) in fit.parameters[1].axis_chunks_iter_mut(Axis(0), dimension).zip(factors)
        {
            operator *= factor;
            total += &operator;
        }
        fit.parameters[1] /=
            eigh_faer(Mat::<f64>::from_fn(dimension, dimension, |i, j| total[[i, j]]))?.0[dimension - 1];
        Ok(())
    }

    fn scores(&self, fit: &FitState, x: Rows<'_>, _: &ExecutionContext) -> Result<Array2<f64>> {
        let angles = angles(&fit.parameters[0], x);
        let mut scores = measure_rows(fit, angles.view())?;
        let undecided = Vec::from_iter((0..x.nrows()).filter(|&row| scores.row(row).sum() < MIN_TOTAL_SCORE));
        let narrowed = (angles.select(Axis(0), &undecided) + PI * RETRY_MARGIN) / (1.0 + 2.0 * RETRY_MARGIN);
        for (row, retried) in undecided.into_iter().zip(measure_rows(fit, narrowed.view())?.outer_iter()) {
            scores.row_mut(row).assign(&retried);
        }
        Ok(scores)
    }

    fn inner(&self, fit: &FitState, x: Rows<'_>, _: &ExecutionContext) -> Result<Array2<f64>> {
        let scores = measure_rows(fit, angles(&fit.parameters[0], x).view())?;
        let undecided = scores.sum_axis(Axis(1)).mapv(|decided| (1.0 - decided).max(0.0));
        Ok(concatenate![Axis(1), scores, undecided.insert_axis(Axis(1))])
    }

    /// The loading of a row, and a unitary that writes the outcome to an ancilla register (Naimark's dilation).
    fn resources(&self, fit: &FitState) -> Result<ModelResources> {
        let qubits = fit.features + count_index_qubits(fit.classes + 1);
        let circuit =
            (GateCounts::one_qubit_layer(fit.features) + GateCounts::unitary(qubits)).to_resources(qubits);
        Ok(ModelResources { fit: Cost::default(), prediction: Cost::of_run(None, 0).with_circuit(circuit) })
    }
}
