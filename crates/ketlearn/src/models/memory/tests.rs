//! Tests through the estimator traits.

use ndarray::array;

use super::*;
use crate::Result;
use crate::prelude::*;

fn fit_hopfield() -> Result<Memory> {
    let patterns = array![[0i8, 0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 0, 0, 1, 1]];
    let params = MemoryParams { kind: Kind::Hopfield(Hopfield::default()), seed: 0 };
    Memory::fit(&params, &patterns.view(), &mut FitContext::default())
}

#[test]
fn hopfield_corrects_one_flipped_bit() -> Result<()> {
    let probes = array![[1i8, 0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 0, 0, 1, 0]];
    let recall = fit_hopfield()?.retrieve(0, &ExecutionContext::default()).recall(probes.view())?;
    assert_eq!(recall.indices, [Some(0), Some(1)]);
    Ok(())
}

#[test]
fn model_file_round_trips() -> Result<()> {
    let model = Model::from(fit_hopfield()?);
    assert_eq!(Model::from_bytes(&model.to_bytes()?)?, model);
    Ok(())
}
