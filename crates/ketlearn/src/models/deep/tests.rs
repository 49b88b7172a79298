//! Tests through the estimator traits.

use ndarray::array;

use super::*;
use crate::prelude::*;
use crate::{Complex64, Result, StateExamples};

fn fit_not_gate() -> Result<UnitaryNetwork> {
    let inputs = array![[1.0, 0.0], [0.6, 0.8]].mapv(Complex64::from);
    let targets = array![[0.0, 1.0], [0.8, 0.6]].mapv(Complex64::from);
    let examples = StateExamples { inputs: inputs.view(), targets: targets.view() };
    let params = UnitaryParams::new(vec![Element::Neuron(vec![0])], vec![0]);
    UnitaryNetwork::fit(&params, &examples, &mut FitContext::default())
}

#[test]
fn neuron_generalizes_not_gate_to_unseen_state() -> Result<()> {
    let input = array![[0.0, 1.0]].mapv(Complex64::from);
    let densities = fit_not_gate()?.transform(input.view(), &ExecutionContext::default())?;
    assert!((densities[[0, 0, 0]].re - 1.0).abs() < 1e-6, "{densities}");
    Ok(())
}

#[test]
fn model_file_round_trips() -> Result<()> {
    let model = Model::from(fit_not_gate()?);
    assert_eq!(Model::from_bytes(&model.to_bytes()?)?, model);
    Ok(())
}
