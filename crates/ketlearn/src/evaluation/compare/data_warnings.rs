//! Warnings about properties of a table that make its scores misleading. They are appended to the verdict.

use crate::Target;

/// Warns if one class has most of the rows, or if a few rows have most of the variance.
pub fn warn_about_skewed_target(target: &Target) -> Option<String> {
    let row_count = target.rows();
    match target {
        Target::Classes(labels) => {
            let max_count = labels.counts().into_iter().max()?;
            (5 * max_count > 4 * row_count).then(|| {
                format!("One class has {max_count} of the {row_count} rows, so accuracy says little about how well the others are found.")
            })
        }
        Target::Numbers(numbers) => {
            let mean: f64 = numbers.values().iter().map(|y| y / row_count as f64).sum();
            let mut distances = Vec::from_iter(numbers.values().iter().map(|y| (y - mean).abs()));
            distances.sort_unstable_by(|a, b| b.total_cmp(a));
            let outlier_count = row_count.div_ceil(50).min(10);
            let [outlier_norm, inlier_norm] = [&distances[..outlier_count], &distances[outlier_count..]]
                .map(|part| part.iter().fold(0.0, |norm, x| x.hypot(norm)));
            (outlier_norm > inlier_norm).then(|| {
                format!(
                    "Most of the target's variance is in {outlier_count} row(s), so R² and its intervals rest on them: if the \
                     target is skewed, compare on its logarithm."
                )
            })
        }
    }
}
