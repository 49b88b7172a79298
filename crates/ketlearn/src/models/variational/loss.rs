//! The loss functions and their gradients.

use ndarray::{Array2, ArrayViewMut1};

use crate::estimator::softmax::softmax;

/// The weights and the bias of the fixed head. The second class has the higher score where `Z` exceeds 0.5.
pub(super) const FIXED_HEAD: [[f64; 2]; 2] = [[0.0, 10.0], [0.0, -5.0]];

/// The target of every training row.
#[derive(Debug, Clone, Copy)]
pub(super) enum LossTarget<'a> {
    /// The loss is the negative log of the softmax, at each row's class.
    Classes(&'a [usize]),
    /// The loss is the squared error of the single output.
    Numbers(&'a [f64]),
    /// The loss is the squared difference between the `Z` of a [`FIXED_HEAD`] and each row's class, 0 or 1.
    BinaryIndicators(&'a [usize]),
}

/// A loss, with the target and the weight of every training row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Loss<'a> {
    pub target: LossTarget<'a>,
    pub weights: &'a [f64],
}

impl Loss<'_> {
    /// Returns the weighted loss summed over `rows`, and replaces their `outputs` by its gradient.
    pub fn differentiate(&self, rows: &[usize], outputs: &mut Array2<f64>) -> f64 {
        let term = |(mut output, &row): (ArrayViewMut1<'_, f64>, &usize)| {
            let (value, weight) = (self.target.differentiate(row, output.view_mut()), self.weights[row]);
            if weight != 1.0 {
                output *= weight;
            }
            weight * value
        };
        outputs.rows_mut().into_iter().zip(rows).map(term).sum()
    }
}

impl LossTarget<'_> {
    fn differentiate(&self, row: usize, mut output: ArrayViewMut1<'_, f64>) -> f64 {
        match self {
            Self::Classes(classes) => {
                let score = output[classes[row]];
                let log_sum = softmax(output.view_mut());
                output[classes[row]] -= 1.0;
                log_sum - score
            }
            Self::BinaryIndicators(classes) => {
                let [[_, head_weight], [_, bias]] = FIXED_HEAD;
                let error = (output[1] - bias) / head_weight - classes[row] as f64;
                (output[0], output[1]) = (0.0, 2.0 * error / head_weight);
                error * error
            }
            Self::Numbers(values) => {
                let error = output[0] - values[row];
                output[0] = 2.0 * error;
                error * error
            }
        }
    }
}
