//! A list of expressions as a differentiable function from a batch to a matrix.

use ndarray::{Array2, ArrayView2, aview1};

use crate::circuit::expr::{Expr, Location, RowValues, Tape};
use crate::{Batch, Error, Gradients, Result};

/// Expressions, each of which gives one column.
pub struct Columns {
    expressions: Vec<Expr>,
    tape: Tape,
}

/// [`Columns`], evaluated on a batch.
pub struct Point {
    /// A row for each row of the batch.
    pub values: Array2<f64>,
    shared: Vec<f64>,
    per_row: RowValues,
    inputs: usize,
    weights: usize,
}

impl Columns {
    /// The columns that `expressions` give.
    pub fn new(expressions: Vec<Expr>) -> Self {
        Self { tape: Tape::new(&expressions), expressions }
    }

    /// The expression of each column.
    pub fn expressions(&self) -> &[Expr] {
        &self.expressions
    }

    /// The memory that evaluating and pulling back take for each row.
    pub fn bytes_per_row(&self) -> usize {
        16 * (self.expressions.len() + self.tape.row_len())
    }

    /// The values. It fails if one is not finite.
    pub fn evaluate(&self, batch: &Batch<'_>) -> Result<Point> {
        let (shared, mut per_row) = (self.tape.evaluate_shared(batch.weights), RowValues::default());
        self.tape.evaluate_rows(&shared, batch.inputs, &mut per_row);
        let width = self.expressions.len();
        let mut values = Array2::zeros((batch.rows(), width));
        for (&location, mut column) in self.tape.roots().iter().zip(values.columns_mut()) {
            match location {
                Location::Shared(node) => column.fill(shared[node]),
                Location::Row(node) => column.assign(&aview1(per_row.node_values(node))),
            }
        }
        // This scan has no early exit, so it is vectorized.
        if !values.fold(true, |finite, x| finite & x.is_finite()) {
            Error::check_finite(values.iter().copied(), |index| {
                format!("in row {}, {}", batch.first_row + index / width, self.expressions[index % width])
            })?;
        }
        Ok(Point { values, shared, per_row, inputs: batch.inputs.ncols(), weights: batch.weights.len() })
    }

    /// The gradients with respect to the inputs and weights, from the `cotangent` of the values.
    pub fn pull_back(&self, point: &Point, cotangent: ArrayView2<'_, f64>) -> Gradients {
        let (mut shared, mut per_row) = (vec![0.0; point.shared.len()], RowValues::default());
        per_row.zero_like(&point.per_row);
        for (&location, column) in self.tape.roots().iter().zip(cotangent.columns()) {
            match location {
                Location::Shared(node) => shared[node] += column.sum(),
                Location::Row(node) => {
                    per_row.node_values_mut(node).iter_mut().zip(column).for_each(|(sum, term)| *sum += term)
                }
            }
        }
        let (mut inputs, mut weights) =
            (Array2::zeros((cotangent.nrows(), point.inputs)), vec![0.0; point.weights]);
        self.tape.pull_rows(&point.per_row, &mut per_row, &mut shared, inputs.view_mut());
        self.tape.pull_shared(&point.shared, &mut shared, &mut weights);
        Gradients { inputs, weights, states: None }
    }
}

/// The batch's inputs with its weights as extra columns.
pub(crate) fn inputs_and_weights(batch: &Batch<'_>) -> Array2<f64> {
    let weights = aview1(batch.weights);
    let column_count = batch.inputs.ncols();
    Array2::from_shape_fn((batch.rows(), column_count + weights.len()), |(row, column)| {
        if column < column_count { batch.inputs[[row, column]] } else { weights[column - column_count] }
    })
}
