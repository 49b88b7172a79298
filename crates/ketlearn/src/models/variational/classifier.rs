//! The variational classifier.

use ndarray::Array2;

use super::VariationalParams;
use super::fit_input::FitInput;
use super::loss::LossTarget;
use super::model::VariationalModel;
use super::train::Penalty;
use crate::error::format_names;
use crate::estimator::classes::Classes;
use crate::estimator::delegate_fitted;
use crate::estimator::softmax::apply_softmax;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::{Error, Label, Result};

/// A fitted classifier, trained on the cross-entropy. Its head computes the logits of a softmax.
#[derive(Debug, Clone, PartialEq)]
pub struct VariationalClassifier {
    pub(crate) model: VariationalModel,
    classes: Classes,
}

impl VariationalClassifier {
    /// Like [`Fit::fit`], starting from the model `start` if there is one. Its preprocessing, classes and penalty
    /// are reused, and its loss history is extended.
    ///
    /// With `partial` it trains for one epoch, and saves the optimizer's state for the next call. The rows then need
    /// not include every class.
    pub fn resume(
        params: &VariationalParams,
        dataset: &Dataset,
        start: Option<&Self>,
        partial: bool,
        context: &mut FitContext<'_>,
    ) -> Result<Self> {
        let input = FitInput::new(params, dataset, partial, context.to_execution())?;
        let labels = input.target.labels()?;
        let classes = labels.classes();
        match start.map(|start| start.classes.labels()) {
            Some(previous) if previous != classes => {
                let format =
                    |classes: &[Label]| format_names(&Vec::from_iter(classes.iter().map(Label::to_string)));
                let allowed = format!("those of the earlier fit, {}", format(previous));
                return Err(Error::invalid("the classes", allowed, format(classes)));
            }
            Some(_) => {}
            None if partial => Labels::new(labels.name(), classes.to_vec()).check_learnable()?,
            None => labels.check_learnable()?,
        }
        let target = if params.architecture.has_fixed_head(classes.len()) {
            LossTarget::BinaryIndicators(labels.codes())
        } else {
            LossTarget::Classes(labels.codes())
        };
        let (start, get_penalty) = (start.map(|start| &start.model), || Penalty::compute_default(&input));
        let model = VariationalModel::train(
            &input,
            start,
            classes.len(),
            target,
            get_penalty,
            &mut context.callback,
        )?;
        Ok(Self { model, classes: Classes::from_labels(labels) })
    }
}

delegate_fitted!(VariationalClassifier, model: VariationalModel);

impl Fit for VariationalClassifier {
    fn fit_checked(
        params: &VariationalParams,
        dataset: &Dataset,
        context: &mut FitContext<'_>,
    ) -> Result<Self> {
        Self::resume(params, dataset, None, false, context)
    }
}

impl Supervised for VariationalClassifier {
    fn list_defaults() -> Vec<(&'static str, VariationalParams)> {
        vec![
            ("VariationalClassifier", VariationalParams::default()),
            ("ConvPoolClassifier", VariationalParams::conv_pool()),
        ]
    }
}

impl Predict for VariationalClassifier {
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target> {
        self.classes.select_best(&self.model.compute_outputs(table, context)?)
    }

    fn classes(&self) -> Option<&[Label]> {
        Some(self.classes.labels())
    }
}

impl PredictProba for VariationalClassifier {
    fn predict_proba(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        self.model.compute_outputs(table, context).map(apply_softmax)
    }
}

impl Persist for VariationalClassifier {
    fn write(&self, file: &mut Writer) -> Result<()> {
        self.classes.write(file)?;
        self.model.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let classes = Classes::read(file)?;
        Ok(Self { model: VariationalModel::read(file, classes.count())?, classes })
    }
}
