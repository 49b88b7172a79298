//! Tests through the estimator traits.

use ndarray::array;

use super::*;
use crate::Result;
use crate::prelude::*;

fn fit_and_gate() -> Result<NeuronClassifier> {
    let params = Kind::Perceptron(Perceptron::default()).into();
    NeuronClassifier::fit(&params, &make_and_dataset()?, &mut FitContext::default())
}

fn make_and_dataset() -> Result<Dataset> {
    let table = Table::from_matrix(array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]].view())?;
    Ok(Dataset::new(table, Labels::new("and", [0, 0, 0, 1])))
}

#[test]
fn perceptron_learns_and_gate() -> Result<()> {
    assert_eq!(fit_and_gate()?.score(&make_and_dataset()?, &ExecutionContext::default())?, 1.0);
    Ok(())
}

#[test]
fn model_file_round_trips() -> Result<()> {
    let model = Model::from(fit_and_gate()?);
    assert_eq!(Model::from_bytes(&model.to_bytes()?)?, model);
    Ok(())
}
