//! The variational regressor.

use super::VariationalParams;
use super::fit_input::FitInput;
use super::loss::LossTarget;
use super::model::VariationalModel;
use super::train::Penalty;
use crate::Result;
use crate::data::preprocessing::{Scale, Scaling};
use crate::estimator::delegate_fitted;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;

/// The candidate penalties, multiplied by the row count. The best one depends on the noise in the target.
const PRIORS: [f64; 5] = [0.03, 0.3, 3.0, 10.0, 30.0];
const FOLD_COUNT: usize = 3;
/// The row count from which one fold is enough to rank the penalties.
const SINGLE_FOLD_MIN_ROWS: f64 = 1000.0;

/// A fitted regressor, trained on the squared error. Its head computes the standardized target.
#[derive(Debug, Clone, PartialEq)]
pub struct VariationalRegressor {
    pub(crate) model: VariationalModel,
    target_name: String,
    scaling: Scaling,
}

impl VariationalRegressor {
    /// See [`VariationalClassifier::resume`](super::VariationalClassifier::resume).
    pub fn resume(
        params: &VariationalParams,
        dataset: &Dataset,
        start: Option<&Self>,
        partial: bool,
        context: &mut FitContext<'_>,
    ) -> Result<Self> {
        let input = FitInput::new(params, dataset, partial, context.to_execution())?;
        let targets = input.target.numbers()?;
        let fit_scaling = || {
            let weighted = targets.values().iter().copied().zip(input.weights.iter().copied());
            Scaling::fit(&mut Vec::from_iter(weighted), Scale::Standard)
        };
        let scaling = start.map_or_else(fit_scaling, |start| start.scaling);
        let values: Vec<_> = targets.values().iter().map(|&y| scaling.apply(y)).collect();
        let get_penalty = || {
            if partial {
                return Penalty::compute_default(&input);
            }
            let splitter = input.make_splitter()?;
            let mut folds = splitter.make_folds(&input.target, FOLD_COUNT, params.seed)?;
            let row_count = splitter.compute_effective_row_count();
            folds.truncate(if row_count < SINGLE_FOLD_MIN_ROWS { FOLD_COUNT } else { 1 });
            Ok(Penalty::Search { candidates: PRIORS.map(|prior| prior / row_count).into(), folds })
        };
        let (start, target) = (start.map(|start| &start.model), LossTarget::Numbers(&values));
        let model = VariationalModel::train(&input, start, 1, target, get_penalty, &mut context.callback)?;
        Ok(Self { model, target_name: targets.name().into(), scaling })
    }
}

delegate_fitted!(VariationalRegressor, model: VariationalModel);

impl Fit for VariationalRegressor {
    fn fit_checked(
        params: &VariationalParams,
        dataset: &Dataset,
        context: &mut FitContext<'_>,
    ) -> Result<Self> {
        Self::resume(params, dataset, None, false, context)
    }
}

impl Supervised for VariationalRegressor {
    fn list_defaults() -> Vec<(&'static str, VariationalParams)> {
        vec![("VariationalRegressor", VariationalParams::default())]
    }
}

impl Predict for VariationalRegressor {
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target> {
        let outputs = self.model.compute_outputs(table, context)?;
        let values = outputs.iter().map(|&output| self.scaling.invert(output)).collect();
        Ok(RegressionTargets::new(&self.target_name, values)?.into())
    }
}

impl Persist for VariationalRegressor {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("target", &self.target_name)?;
        file.write_field("target_scaling", &self.scaling)?;
        self.model.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let (target_name, scaling) = (file.read_field("target")?, file.read_field("target_scaling")?);
        Ok(Self { model: VariationalModel::read(file, 1)?, target_name, scaling })
    }
}
