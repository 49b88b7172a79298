//! Tests through the estimator traits.

use ndarray::array;

use super::*;
use crate::Result;
use crate::prelude::*;

fn fit_pca() -> Result<QuantumPCA> {
    let rows = array![[2.0, 0.0], [-2.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
    let params = PcaParams { shots: crate::primitives::Shots::Exact, ..PcaParams::default() };
    QuantumPCA::fit(&params, &Samples::from(rows.view()), &mut FitContext::default())
}

#[test]
fn pca_recovers_axes_and_variance_ratios() -> Result<()> {
    let pca = fit_pca()?;
    let ratios = pca.attributes().ratios;
    assert!((ratios[0] - 0.8).abs() < 1e-3 && (ratios[1] - 0.2).abs() < 1e-3, "{ratios:?}");
    let actual = pca.transform(array![[3.0, -5.0]].view(), &ExecutionContext::default())?;
    assert!((&actual - array![[3.0, -5.0]]).iter().all(|error| error.abs() < 1e-9), "{actual}");
    Ok(())
}

#[test]
fn svm_classifies_separable_rows() -> Result<()> {
    let table = Table::from_matrix(array![[-3.0], [-2.0], [2.0], [3.0]].view())?;
    let dataset = Dataset::new(table, Labels::new("sign", [0, 0, 1, 1]));
    let svm = LeastSquaresQSVM::fit(&SvmParams::default(), &dataset, &mut FitContext::default())?;
    assert_eq!(svm.score(&dataset, &ExecutionContext::default())?, 1.0);
    Ok(())
}

#[test]
fn model_file_round_trips() -> Result<()> {
    let model = Model::from(fit_pca()?);
    assert_eq!(Model::from_bytes(&model.to_bytes()?)?, model);
    Ok(())
}
