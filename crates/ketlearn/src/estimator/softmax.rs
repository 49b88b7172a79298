//! Conversion of class scores to probabilities and to predicted classes.

use ndarray::{Array2, ArrayViewMut1};

/// Converts scores to probabilities in place, and returns their log-sum-exp.
pub(crate) fn softmax(mut scores: ArrayViewMut1<'_, f64>) -> f64 {
    let max_score = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    scores.mapv_inplace(|score| (score - max_score).exp());
    let sum = scores.sum();
    scores /= sum;
    max_score + sum.ln()
}

/// The [`softmax`] of each row.
pub(crate) fn apply_softmax(mut scores: Array2<f64>) -> Array2<f64> {
    for row in scores.rows_mut() {
        softmax(row);
    }
    scores
}

/// The first class with the highest score, in each row.
pub(crate) fn best_classes(scores: &Array2<f64>) -> Vec<usize> {
    let best = |row: ndarray::ArrayView1<'_, f64>| {
        (0..row.len()).fold(0, |best, class| if row[class] > row[best] { class } else { best })
    };
    scores.outer_iter().map(best).collect()
}
