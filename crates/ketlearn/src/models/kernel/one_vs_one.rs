//! One-vs-one multiclass classification, with one support vector machine for each pair of classes as in LIBSVM.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use super::gram::{Gram, select_submatrix};
use super::smo;
use crate::estimator::softmax::apply_softmax;
use crate::threads;
use crate::{Error, Result, data::split};

pub fn list_class_pairs(class_count: usize) -> impl Iterator<Item = (usize, usize)> + Send {
    (0..class_count).flat_map(move |first| (first + 1..class_count).map(move |second| (first, second)))
}

/// The dual solutions of all pairs of classes. Each decision function is positive for the first class of its pair.
pub struct Duals {
    /// Rows of the kernel matrix, grouped by class.
    pub rows: Vec<usize>,
    pub counts: Vec<usize>,
    /// For each row, its coefficient against each other class.
    pub coefficients: Array2<f64>,
    pub intercepts: Vec<f64>,
    pub converged: bool,
}

/// Rows with their classes and weights.
pub struct Problem<'a> {
    pub codes: &'a [usize],
    pub weights: &'a [f64],
    pub class_count: usize,
    pub tolerance: f64,
}

impl Problem<'_> {
    /// Trains on `rows` of `gram`, once for each of the increasing `costs`.
    pub fn solve(
        &self,
        gram: &Gram<'_>,
        rows: &[usize],
        costs: &[f64],
        thread_count: usize,
    ) -> Result<Vec<Duals>> {
        let mut members = vec![Vec::new(); self.class_count];
        rows.iter().for_each(|&row| members[self.codes[row]].push(row));
        let solutions = threads::map(thread_count, list_class_pairs(self.class_count), |(first, second)| {
            let rows = [&members[first][..], &members[second]].concat();
            let signed_weight =
                |&row: &usize| if self.codes[row] == first { self.weights[row] } else { -self.weights[row] };
            smo::solve(gram, &rows, &Vec::from_iter(rows.iter().map(signed_weight)), costs, self.tolerance)
        })?;
        let counts: Vec<_> = members.iter().map(Vec::len).collect();
        let offsets = compute_offsets(&counts);
        let gather = |cost: usize| {
            let mut coefficients = Array2::zeros((rows.len(), self.class_count - 1));
            for ((first, second), solutions) in list_class_pairs(self.class_count).zip(&solutions) {
                let indices = (offsets[first]..offsets[first + 1]).map(|row| [row, second - 1]);
                let indices = indices.chain((offsets[second]..offsets[second + 1]).map(|row| [row, first]));
                indices.zip(&solutions[cost].beta).for_each(|(index, &beta)| coefficients[index] = beta);
            }
            let intercepts = solutions.iter().map(|solutions| solutions[cost].intercept).collect();
            let converged = solutions.iter().all(|solutions| solutions[cost].converged);
            Duals { rows: members.concat(), counts: counts.clone(), coefficients, intercepts, converged }
        };
        Ok((0..costs.len()).map(gather).collect())
    }

    /// For each cost, computes the held-out scores and the Brier score after their calibration.
    pub fn cross_validate(
        &self,
        gram: ArrayView2<'_, f64>,
        folds: &[split::Split],
        costs: &[f64],
        thread_count: usize,
    ) -> Result<Vec<(f64, Array2<f64>)>> {
        let trials = threads::map(thread_count, folds, |fold| {
            let duals = self.solve(&Gram::Stored(gram), &fold.train, costs, 1)?;
            let kernel = select_submatrix(gram, &fold.test, &duals[0].rows);
            let scores = |Duals { counts, coefficients, intercepts, .. }: &Duals| {
                let mut scores = Array2::zeros((fold.test.len(), self.class_count));
                write_scores(kernel.view(), (counts, coefficients.view(), intercepts), scores.view_mut());
                scores
            };
            Ok::<_, Error>(Vec::from_iter(duals.iter().map(scores)))
        })?;
        let merge_folds = |cost: usize| {
            let mut scores = Array2::zeros((self.codes.len(), self.class_count));
            for (fold, trial) in folds.iter().zip(&trials) {
                fold.test
                    .iter()
                    .zip(trial[cost].outer_iter())
                    .for_each(|(&row, fold_scores)| scores.row_mut(row).assign(&fold_scores));
            }
            // The error rate would often tie, and has a higher variance between folds.
            let mut residuals = apply_softmax(&scores * self.fit_inverse_temperature(&scores));
            self.codes.iter().enumerate().for_each(|(row, &code)| residuals[[row, code]] -= 1.0);
            let weights = ndarray::aview1(self.weights);
            (weights.dot(&residuals.pow2()).sum() / weights.sum(), scores)
        };
        Ok((0..costs.len()).map(merge_folds).collect())
    }

    /// Finds the factor of the held-out `scores` that minimizes the softmax cross-entropy, with Platt's label smoothing.
    pub fn fit_inverse_temperature(&self, scores: &Array2<f64>) -> f64 {
        let smoothing = 1.0 / (self.codes.len() + self.class_count) as f64;
        let compute_derivative = |factor: f64| {
            let probabilities = apply_softmax(scores * factor);
            let rows =
                scores.outer_iter().zip(probabilities.outer_iter()).zip(self.codes.iter().zip(self.weights));
            let smoothed = |scores: ndarray::ArrayView1<'_, f64>, code| {
                scores[code] + smoothing * (scores.sum() - self.class_count as f64 * scores[code])
            };
            rows.map(|((scores, p), (&code, weight))| weight * (p.dot(&scores) - smoothed(scores, code)))
                .sum::<f64>()
        };
        // The loss is convex in the factor, so bisection finds the zero of its derivative.
        let bisect = |(low, high): (f64, f64), _| {
            let middle = (low * high).sqrt();
            if compute_derivative(middle) > 0.0 { (low, middle) } else { (middle, high) }
        };
        (0..20).fold((1e-2, 1e2), bisect).0
    }
}

/// The start offset of each group, followed by the end of the last.
fn compute_offsets(counts: &[usize]) -> Vec<usize> {
    let ends = counts.iter().scan(0, |end, count| {
        *end += count;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// Writes a score for each row and class, from the rows' `kernel` with the support vectors.
///
/// Two classes get half the decision value, with opposite signs. With more, the score is scikit-learn's: the vote
/// count, plus a fraction that increases with the summed margins and breaks ties.
pub fn write_scores(
    kernel: ArrayView2<'_, f64>,
    (counts, coefficients, intercepts): (&[usize], ArrayView2<'_, f64>, &[f64]),
    mut scores: ArrayViewMut2<'_, f64>,
) {
    let sum_class = |range: &[usize]| {
        kernel.slice(s![.., range[0]..range[1]]).dot(&coefficients.slice(s![range[0]..range[1], ..]))
    };
    let sums: Vec<_> = compute_offsets(counts).windows(2).map(sum_class).collect();
    for (row, mut scores) in scores.outer_iter_mut().enumerate() {
        let mut margins = vec![0.0; counts.len()];
        for ((first, second), intercept) in list_class_pairs(counts.len()).zip(intercepts) {
            let decision = sums[first][[row, second - 1]] + sums[second][[row, first]] + intercept;
            (margins[first], margins[second]) = (margins[first] + decision, margins[second] - decision);
            scores[if decision >= 0.0 { first } else { second }] += 1.0;
        }
        for (score, margin) in scores.iter_mut().zip(margins) {
            *score =
                if counts.len() == 2 { margin / 2.0 } else { *score + margin / (3.0 * (margin.abs() + 1.0)) };
        }
    }
}
