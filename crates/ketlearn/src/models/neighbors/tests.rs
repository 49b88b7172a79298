//! Tests through the estimator traits.

use ndarray::array;

use super::*;
use crate::Result;
use crate::prelude::*;

fn fit_classifier() -> Result<QuantumKNeighborsClassifier> {
    let rows = ndarray::Array2::from_shape_fn((12, 1), |(row, _)| (row + 100 * (row / 6)) as f64);
    let dataset = Dataset::new(
        Table::from_matrix(rows.view())?,
        Labels::new("group", [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1]),
    );
    QuantumKNeighborsClassifier::fit(&NeighborsParams::default(), &dataset, &mut FitContext::default())
}

#[test]
fn neighbors_come_from_nearest_group() -> Result<()> {
    let table = Table::from_matrix(array![[2.5], [108.5]].view())?;
    let actual = fit_classifier()?.predict_proba(&table, &ExecutionContext::default())?;
    assert_eq!(actual, array![[1.0, 0.0], [0.0, 1.0]]);
    Ok(())
}

#[test]
fn model_file_round_trips() -> Result<()> {
    let model = Model::from(fit_classifier()?);
    assert_eq!(Model::from_bytes(&model.to_bytes()?)?, model);
    Ok(())
}
