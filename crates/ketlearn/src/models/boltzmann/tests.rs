//! Tests through the estimator traits.

use ndarray::array;

use super::*;
use crate::Result;
use crate::prelude::*;

fn fit_machine() -> Result<BoltzmannMachine> {
    let rows = array![[0.0], [1.0], [1.0], [1.0]];
    let params = BoltzmannParams { kind: Some(Kind::Classical), ..BoltzmannParams::default() };
    BoltzmannMachine::fit(&params, &Samples::from(rows.view()), &mut FitContext::default())
}

#[test]
fn single_unit_learns_empirical_frequency() -> Result<()> {
    let actual =
        fit_machine()?.log_probabilities(array![[1.0]].view(), &ExecutionContext::default())?[0].exp();
    assert!((actual - 0.75).abs() < 1e-3, "{actual}");
    Ok(())
}

#[test]
fn model_file_round_trips() -> Result<()> {
    let model = Model::from(fit_machine()?);
    assert_eq!(Model::from_bytes(&model.to_bytes()?)?, model);
    Ok(())
}
