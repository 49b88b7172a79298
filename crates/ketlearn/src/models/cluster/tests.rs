//! Tests through the estimator traits.

use ndarray::array;

use super::*;
use crate::Result;
use crate::prelude::*;

fn fit_two_clusters() -> Result<Clustering> {
    let rows = array![[0.0], [2.0], [100.0], [102.0]];
    let params = ClusterParams {
        algorithm: Algorithm::EXACT,
        n_clusters: 2,
        init: Init::PlusPlus,
        n_init: None,
        max_iter: 100,
        tol: 0.0,
        method: crate::Method::Emulate,
        seed: 0,
    };
    Clustering::fit(&params, &Samples::from(rows.view()), &mut FitContext::default())
}

#[test]
fn centers_are_means_of_separated_groups() -> Result<()> {
    let distances = fit_two_clusters()?.transform(array![[0.0f64]].view(), &ExecutionContext::default())?;
    let (near, far) = (distances[[0, 0]].min(distances[[0, 1]]), distances[[0, 0]].max(distances[[0, 1]]));
    assert!((near - 1.0).abs() < 1e-9 && (far - 101.0).abs() < 1e-9, "{distances}");
    Ok(())
}

#[test]
fn model_file_round_trips() -> Result<()> {
    let model = Model::from(fit_two_clusters()?);
    assert_eq!(Model::from_bytes(&model.to_bytes()?)?, model);
    Ok(())
}
