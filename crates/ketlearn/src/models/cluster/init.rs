//! Selection of the initial centers.

use ndarray::Array2;
use rand::RngExt;
use rand_distr::Exp1;

use super::Float;
use super::kernels::Panel;
use super::points::Points;
use crate::Result;
use crate::random::Stream;

/// Samples `count` distinct rows, with probabilities proportional to their weights.
pub fn sample_rows<T: Float>(points: &Points<'_, T>, count: usize, rng: &mut Stream) -> Array2<f64> {
    let Some(weights) = points.weights else {
        return points.select(&rand::seq::index::sample(rng, points.len(), count).into_vec());
    };
    // The rows with the smallest exponential variates, at rates equal to their weights, are such a sample.
    let mut times: Vec<_> =
        weights.iter().map(|weight| rng.sample::<f64, _>(Exp1) / weight).zip(0..).collect();
    times.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0));
    points.select(&times[..count].iter().map(|time| time.1).collect::<Vec<_>>())
}

/// Greedy k-means++ (Arthur and Vassilvitskii 2007): each center is the best of `2 + ln count` rows, sampled in
/// proportion to their weighted squared distance from the previous centers.
pub fn select_k_means_plus_plus<T: Float>(
    points: &Points<'_, T>,
    count: usize,
    rng: &mut Stream,
) -> Result<Array2<f64>> {
    let trial_count = 2 + (count as f64).ln() as usize;
    // Each row's weighted squared distance from its nearest center.
    let mut costs = vec![T::infinity(); points.len()];
    let mut center_indices =
        vec![find_quantile_index(rng.random(), (0..points.len()).map(|row| points.weight(row)))];
    while center_indices.len() < count {
        let last_center = points.select(&center_indices[center_indices.len() - 1..]);
        let (panel, center) =
            (Panel::new(last_center.view()), Vec::from_iter(last_center.iter().map(|&c| T::from_f64(c))));
        let totals = points.map(&panel, &mut costs, |tile, _, rows, costs| {
            for (row, cost) in rows.zip(&mut *costs) {
                *cost = min(T::from_f64(points.weight(row) * tile.squared_distance(row, &center)), *cost);
            }
            Ok(ndarray::aview1(costs).sum().into())
        })?;
        let size = Points::task_rows(&panel);
        let draw = |_| {
            let task = find_quantile_index(rng.random(), totals.iter().copied());
            task * size
                + find_quantile_index(
                    rng.random(),
                    costs[task * size..].iter().take(size).map(|&cost| cost.into()),
                )
        };
        let candidates: Vec<_> = (0..trial_count).map(draw).collect();
        center_indices.push(candidates[select_best_candidate(points, &candidates, &mut costs)?]);
    }
    Ok(points.select(&center_indices))
}

/// Returns the index of the candidate with the lowest resulting total cost.
fn select_best_candidate<T: Float>(
    points: &Points<'_, T>,
    candidates: &[usize],
    costs: &mut [T],
) -> Result<usize> {
    let panel = Panel::new(points.select(candidates).view());
    let parts = points.map(&panel, costs, |tile, _, mut rows, costs| {
        let (mut totals, mut remaining) = (vec![T::zero(); panel.centers], costs.iter());
        while tile.advance(&mut rows) {
            for ((index, row), &cost) in tile.rows.clone().enumerate().zip(&mut remaining) {
                let (norm, weight) = (T::from_f64(tile.squared_norm(row)), T::from_f64(points.weight(row)));
                for (total, score) in totals.iter_mut().zip(panel.iter_row_scores(&tile.scores, index)) {
                    *total += min(weight * (score + norm), cost);
                }
            }
        }
        Ok(totals)
    })?;
    let total = |&candidate: &usize| parts.iter().map(|part| part[candidate].into()).sum::<f64>();
    Ok((0..candidates.len()).min_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or_default())
}

#[inline(always)]
fn min<T: Float>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

/// Finds the index at which the cumulative sum of `weights` exceeds `fraction` of their total; 0 if all are 0.
pub fn find_quantile_index(fraction: f64, weights: impl Iterator<Item = f64> + Clone) -> usize {
    let (mut remaining, mut last) = (fraction * weights.clone().sum::<f64>(), 0);
    for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        (remaining, last) = (remaining - weight, index);
        if remaining < 0.0 {
            break;
        }
    }
    last
}
