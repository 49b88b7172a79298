//! The two classical baselines that need no training: a constant, and the nearest rows.

use ndarray::ArrayView1;

use crate::data::preprocessing::{Preprocessor, Scale};
use crate::{Dataset, Labels, RegressionTargets, Result, Table, Target, interrupt};

/// Predicts the most frequent class or the mean of the training rows, for each row of `table`.
pub fn predict_constant(train: &Dataset, table: &Table) -> Result<Target> {
    let prediction = aggregate_targets(&train.target, [Ok(Vec::from_iter(0..train.table.rows()))])?;
    Ok(prediction.select(&vec![0; table.rows()]))
}

/// Predicts the most frequent class or the mean of each row's `count` nearest training rows, after preprocessing.
pub fn predict_by_neighbors(train: &Dataset, table: &Table, count: usize) -> Result<Target> {
    let (preprocessor, features) =
        Preprocessor::fit_supervised(&train.table, &train.target, Scale::Auto, None)?;
    let find_neighbors = |row: ArrayView1<'_, f64>| {
        interrupt::check()?;
        let distance = |other: ArrayView1<'_, f64>| row.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum();
        let mut ranked: Vec<(f64, usize)> = features.outer_iter().map(distance).zip(0..).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked.iter().take(count).map(|pair| pair.1).collect())
    };
    aggregate_targets(&train.target, preprocessor.transform(table)?.outer_iter().map(find_neighbors))
}

/// Computes the most frequent class or the mean of each group of rows. Ties go to the class of the earliest row.
fn aggregate_targets(
    target: &Target,
    groups: impl IntoIterator<Item = Result<Vec<usize>>>,
) -> Result<Target> {
    let groups = groups.into_iter();
    match target {
        Target::Classes(labels) => {
            let vote = |rows: Vec<usize>| {
                let (mut votes, codes) =
                    (vec![0; labels.classes().len()], rows.iter().map(|&row| labels.codes()[row]));
                codes.clone().for_each(|code| votes[code] += 1);
                codes.rev().max_by_key(|&code| votes[code]).unwrap_or(0)
            };
            let codes = groups.map(|rows| rows.map(vote)).collect::<Result<_>>()?;
            Ok(Labels::from_codes(labels.name(), labels.classes().into(), codes)?.into())
        }
        Target::Numbers(numbers) => {
            let mean =
                |rows: Vec<usize>| rows.iter().map(|&row| numbers.values()[row] / rows.len() as f64).sum();
            Ok(RegressionTargets::new(
                numbers.name(),
                groups.map(|rows| rows.map(mean)).collect::<Result<_>>()?,
            )?
            .into())
        }
    }
}
