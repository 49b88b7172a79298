//! The support vector classifier.

use ndarray::{Array2, Axis};

use super::gram::Gram;
use super::one_vs_one::{Problem, list_class_pairs, write_scores};
use super::training::Training;
use super::{ClassWeight, KernelExpansion, KernelParams};
use crate::data::sample_weights::check_weights;
use crate::estimator::classes::Classes;
use crate::estimator::delegate_fitted;
use crate::estimator::progress::{Reporter, Stage};
use crate::estimator::softmax::apply_softmax;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::{Error, Label, Result};

/// The candidate values of `C` in increasing order, multiplied by the mean weight of a distinct row.
const COSTS: [f64; 3] = [1.0, 10.0, 100.0];

const FOLD_COUNT: usize = 5;

/// The maximum number of classes. The training time and the model size are quadratic in it.
const MAX_CLASSES: usize = 1000;

/// A fitted support vector classifier.
#[derive(Debug, Clone, PartialEq)]
pub struct QuantumSVC {
    pub(crate) expansion: KernelExpansion,
    classes: Classes,
    /// The number of support vectors of each class.
    counts: Vec<usize>,
    intercepts: Vec<f64>,
    /// The factor of the scores inside the softmax.
    inverse_temperature: f64,
}

/// Computes the weight of each row's class, or `None` if classes are not weighted.
fn compute_class_weights(
    labels: &Labels,
    sample_weights: Option<&[f64]>,
    class_weight: &ClassWeight,
) -> Result<Option<Vec<f64>>> {
    let (codes, class_count) = (labels.codes(), labels.classes().len());
    let factors = match class_weight {
        ClassWeight::None => return Ok(None),
        ClassWeight::Explicit(factors) => factors.clone(),
        ClassWeight::Balanced => {
            let weights = sample_weights.map_or_else(|| vec![1.0; codes.len()], Vec::from);
            check_weights("sample_weight", &weights, codes.len())?;
            let mut totals = vec![0.0; class_count];
            codes.iter().zip(&weights).for_each(|(&code, weight)| totals[code] += weight);
            let mean_total = totals.iter().sum::<f64>() / class_count as f64;
            totals.iter().map(|&total| if total > 0.0 { mean_total / total } else { 0.0 }).collect()
        }
    };
    check_weights("class_weight", &factors, class_count)?;
    Ok(Some(codes.iter().map(|&code| factors[code]).collect()))
}

delegate_fitted!(QuantumSVC, expansion: KernelExpansion);

impl Fit for QuantumSVC {
    fn fit_checked(params: &KernelParams, dataset: &Dataset, context: &mut FitContext<'_>) -> Result<Self> {
        let (labels, execution) = (dataset.target.labels()?, context.to_execution());
        labels.check_learnable()?;
        let classes = labels.classes().len();
        if classes > MAX_CLASSES {
            return Err(Error::invalid("the number of classes", format!("at most {MAX_CLASSES}"), classes));
        }
        let class_weights = compute_class_weights(labels, dataset.weights.as_deref(), &params.class_weight)?;
        let mut training = Training::new(params, dataset, class_weights.as_deref(), execution.clone())?;
        training.target.labels()?.check_learnable()?;
        let codes = training.target.labels()?.codes().to_vec();
        let (mut reporter, thread_count) =
            (Reporter::new(&mut context.callback, Training::count_steps(params)), execution.thread_count());

        let sample = training.make_tuning_sample()?;
        let folds = sample.splitter.make_folds(&sample.target, FOLD_COUNT, params.seed)?;
        let trial = Problem {
            codes: sample.target.labels()?.codes(),
            weights: &sample.weights,
            class_count: classes,
            tolerance: params.tol,
        };
        let mean_weight = training.compute_mean_weight();
        let costs = params.c.map_or(COSTS.map(|cost| cost / mean_weight).into(), |cost| vec![cost]);
        let tuned = training.tune(&sample.rows, &costs, &mut reporter, |gram| {
            trial.cross_validate(gram, &folds, &costs, thread_count)
        })?;

        let embedded = training.embed(None, tuned.bandwidth)?;
        let stored =
            params.stores_gram_matrix(codes.len(), &execution.device).then(|| embedded.gram()).transpose()?;
        let gram = stored.as_ref().map_or(Gram::OnDemand(&embedded), |matrix| Gram::Stored(matrix.view()));
        let problem = Problem { codes: &codes, weights: &training.weights, ..trial };
        let duals = problem
            .solve(&gram, &Vec::from_iter(0..codes.len()), &[tuned.regularization], thread_count)?
            .remove(0);
        reporter.step(Stage::Training, 0.0)?;

        let nonzero_rows: Vec<_> =
            (0..codes.len()).filter(|&k| duals.coefficients.row(k).iter().any(|&beta| beta != 0.0)).collect();
        let (support, mut counts) =
            (Vec::from_iter(nonzero_rows.iter().map(|&k| duals.rows[k])), vec![0; classes]);
        support.iter().for_each(|&row| counts[codes[row]] += 1);
        let coefficients = duals.coefficients.select(Axis(0), &nonzero_rows);
        Ok(Self {
            inverse_temperature: trial.fit_inverse_temperature(&tuned.trial),
            expansion: training.finish(
                (tuned.bandwidth, tuned.regularization),
                &support,
                coefficients,
                duals.converged,
            ),
            classes: Classes::from_labels(labels),
            counts,
            intercepts: duals.intercepts,
        })
    }
}

impl Supervised for QuantumSVC {
    fn list_defaults() -> Vec<(&'static str, KernelParams)> {
        vec![("QuantumSVC", KernelParams::default())]
    }
}

impl DecisionFunction for QuantumSVC {
    /// There is a column for each class. With two classes, the second minus the first is the decision value.
    fn compute_scores(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        let duals = (&self.counts[..], self.expansion.coefficients.view(), &self.intercepts[..]);
        self.expansion.compute_outputs(table, self.classes.count(), context, |kernel, scores| {
            write_scores(kernel, duals, scores)
        })
    }
}

impl PredictProba for QuantumSVC {
    /// The probabilities are a softmax of the scores, whose temperature was calibrated on held-out rows.
    fn predict_proba(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        Ok(apply_softmax(self.compute_scores(table, context)? * self.inverse_temperature))
    }
}

impl Predict for QuantumSVC {
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target> {
        self.classes.select_best(&self.compute_scores(table, context)?)
    }

    fn classes(&self) -> Option<&[Label]> {
        Some(self.classes.labels())
    }
}

impl Persist for QuantumSVC {
    fn write(&self, file: &mut Writer) -> Result<()> {
        self.classes.write(file)?;
        file.write_field("support_counts", &self.counts)?;
        file.write_field("sharpness", &self.inverse_temperature)?;
        file.write_tensor("intercepts", &[self.intercepts.len()], &self.intercepts);
        self.expansion.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let (classes, counts): (_, Vec<usize>) = (Classes::read(file)?, file.read_field("support_counts")?);
        if classes.count() > MAX_CLASSES || counts.len() != classes.count() {
            return Err(Error::model_file(format!(
                "it must have from 2 to {MAX_CLASSES} classes, and a count for each"
            )));
        }
        let expansion = KernelExpansion::read(file, classes.count() - 1)?;
        if counts.iter().try_fold(0usize, |sum, &count| sum.checked_add(count))
            != Some(expansion.fit.support.len())
        {
            return Err(Error::model_file("its support_counts do not sum to the number of support vectors"));
        }
        let intercepts = file.read_tensor("intercepts", &[list_class_pairs(classes.count()).count()])?;
        Ok(Self {
            expansion,
            classes,
            counts,
            intercepts,
            inverse_temperature: file.read_field("sharpness")?,
        })
    }
}
