//! Altaisky's perceptron (2001). Its weights are not unitary, so it is linear algebra and no quantum process.

use ndarray::{Array1, Array2, Array3, ArrayView3, Axis};
use serde::{Deserialize, Serialize};

use crate::data::preprocessing::Preprocessor;
use crate::error::check_range;
use crate::estimator::LossHistory;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::{
    Complex64, Error, ExecutionContext, Matrix, ModelResources, Result, StateExamples, StateRows, interrupt,
    matrix, sim,
};

/// Training stops when the maximum error norm of an epoch is at most this.
const TOLERANCE: f64 = 1e-12;

/// The hyperparameters of an [`AltaiskyPerceptron`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct AltaiskyParams {
    /// With `n` inputs it must lie below `2 / n`. `None` is `0.5 / n`.
    pub learning_rate: Option<f64>,
    /// The maximum number of epochs.
    pub max_iter: usize,
    /// The unitary `F` that follows the sum. `None` is the identity.
    #[schemars(with = "Option<[[[f64; 2]; 2]; 2]>")]
    pub activation: Option<[[Complex64; 2]; 2]>,
}

impl Default for AltaiskyParams {
    fn default() -> Self {
        Self { learning_rate: None, max_iter: 1000, activation: None }
    }
}

impl Params for AltaiskyParams {
    fn check(&self) -> Result<()> {
        check_range("max_iter", self.max_iter, 1..=1_000_000)
    }
}

impl AltaiskyParams {
    fn unitary(&self) -> Result<Matrix> {
        let unitary = self.activation.map_or(Matrix::eye(2), |entries| ndarray::arr2(&entries));
        matrix::count_qubits("the activation", &unitary)?;
        let error = matrix::distance(&matrix::adjoint(&unitary).dot(&unitary), &Matrix::eye(2));
        if error > matrix::TOLERANCE {
            return Err(Error::invalid(
                "the activation",
                "unitary",
                format!("a matrix whose F†F differs from I by {error:.1e}"),
            ));
        }
        Ok(unitary)
    }
}

/// Maps `n` qubit states to `y = F Σ W_j x_j`, and learns by `W_j += rate F†(d - y) x_j†` from zero weights.
#[derive(Debug, Clone, PartialEq)]
pub struct AltaiskyPerceptron {
    params: AltaiskyParams,
    preprocessor: Preprocessor,
    loss_history: Vec<f64>,
    /// The matrices `W_j`, concatenated horizontally.
    weights: Matrix,
}

/// Validates each example's unit vectors, and concatenates them into one row.
fn concatenate_states(
    subject: &str,
    states: ArrayView3<'_, Complex64>,
    input_count: usize,
) -> Result<Matrix> {
    sim::Error::check_shape(subject, &[states.dim().0, input_count, 2], states.shape())?;
    let norms = states.map_axis(Axis(2), |state| state[0].norm().hypot(state[1].norm()));
    let is_unit = |norm: &f64| (norm - 1.0).abs() <= matrix::TOLERANCE;
    if let Some(((row, _), norm)) = norms.indexed_iter().find(|(_, norm)| !is_unit(norm)) {
        return Err(Error::invalid(
            format!("each state in row {row} of {subject}"),
            "a unit vector",
            format!("norm {norm}"),
        ));
    }
    Ok(Matrix::from_shape_fn((states.dim().0, 2 * input_count), |(row, k)| states[[row, k / 2, k % 2]]))
}

impl Fit<StateExamples<ArrayView3<'_, Complex64>, StateRows<'_>>> for AltaiskyPerceptron {
    /// Trains on `inputs` of shape (examples, n, 2), with a target state for each example.
    fn fit_checked(
        params: &AltaiskyParams,
        examples: &StateExamples<ArrayView3<'_, Complex64>, StateRows<'_>>,
        _: &mut FitContext<'_>,
    ) -> Result<Self> {
        let StateExamples { inputs, targets } = *examples;
        let (examples, count, _) = inputs.dim();
        if examples == 0 || count == 0 {
            return Err(Error::invalid(
                "the inputs",
                "at least one example of at least one state",
                format!("shape {:?}", inputs.dim()),
            ));
        }
        sim::Error::check_shape("the targets", &[examples, 2], targets.shape())?;
        let (rate, limit) = (params.learning_rate.unwrap_or(0.5 / count as f64), 2.0 / count as f64);
        if !(rate > 0.0 && rate < limit) {
            return Err(Error::invalid(
                "learning_rate",
                format!("above 0 and below 2 / n, which is {limit}"),
                rate,
            ));
        }
        let (inputs, inverse) =
            (concatenate_states("the inputs", inputs, count)?, matrix::adjoint(&params.unitary()?));
        let expected = concatenate_states("the targets", targets.insert_axis(Axis(1)), 1)?.dot(&inverse.t());
        let (mut weights, mut loss_history) = (Matrix::zeros((2, 2 * count)), Vec::new());
        while loss_history.len() < params.max_iter
            && loss_history.last().is_none_or(|&error| error > TOLERANCE)
        {
            interrupt::check()?;
            let mut max_error = 0f64;
            for (x, expected) in inputs.outer_iter().zip(expected.outer_iter()) {
                let error: Array1<Complex64> = &expected - weights.dot(&x);
                max_error = max_error.max(error[0].norm().hypot(error[1].norm()));
                weights
                    .indexed_iter_mut()
                    .for_each(|((i, j), weight)| *weight += rate * error[i] * x[j].conj());
            }
            loss_history.push(max_error);
        }
        Ok(Self {
            params: params.clone(),
            preprocessor: Preprocessor::of_states(count),
            loss_history,
            weights,
        })
    }
}

impl AltaiskyPerceptron {
    /// The matrix of each input.
    pub fn weights(&self) -> Array3<Complex64> {
        Array3::from_shape_fn((self.weights.ncols() / 2, 2, 2), |(input, i, j)| {
            self.weights[[i, 2 * input + j]]
        })
    }
}

impl Transform<ArrayView3<'_, Complex64>> for AltaiskyPerceptron {
    type Output = Array2<Complex64>;

    /// The output for each example, which need not be a unit vector.
    fn transform(
        &self,
        inputs: ArrayView3<'_, Complex64>,
        _: &ExecutionContext,
    ) -> Result<Array2<Complex64>> {
        Ok(concatenate_states("the inputs", inputs, self.weights.ncols() / 2)?
            .dot(&self.params.unitary()?.dot(&self.weights).t()))
    }
}

impl Persist for AltaiskyPerceptron {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_tensor(
            "weights",
            &[2, self.weights.ncols(), 2],
            self.weights.iter().flat_map(|z| [&z.re, &z.im]),
        );
        file.write_field("settings", &self.params)?;
        file.write_field("inputs", &(self.weights.ncols() / 2))?;
        file.write_field("loss_history", &self.loss_history)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let count: usize = file.read_field("inputs")?;
        let parts = file.read_tensor("weights", &[2, count.saturating_mul(2), 2])?;
        let entry = |k: usize| Complex64::new(parts[2 * k], parts[2 * k + 1]);
        let weights = Matrix::from_shape_fn((2, 2 * count), |(i, j)| entry(2 * count * i + j));
        Ok(Self {
            params: file.read_field("settings")?,
            preprocessor: Preprocessor::of_states(count),
            loss_history: file.read_field("loss_history")?,
            weights,
        })
    }
}

impl Fitted for AltaiskyPerceptron {
    type Params = AltaiskyParams;
    type Attributes = LossHistory;

    fn params(&self) -> &AltaiskyParams {
        &self.params
    }

    fn attributes(&self) -> LossHistory {
        LossHistory { loss_history: self.loss_history.clone() }
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    /// The model is not a quantum process, so it has no device cost.
    fn resources(&self) -> Result<ModelResources> {
        Ok(ModelResources::default())
    }
}
