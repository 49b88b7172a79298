//! A fitted classifier of any neuron type.

use ndarray::{Array1, Array2, ArrayView2};

use super::learner::{FitState, Learner, MIN_TOTAL_SCORE};
use super::{Kind, NeuronParams};
use crate::data::preprocessing::{Preprocessor, Reduce};
use crate::error::check_range;
use crate::estimator::LossHistory;
use crate::estimator::classes::Classes;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::{Circuit, Error, Label, ModelResources, Result};

/// A perceptron or an early quantum neural network, with its preprocessor.
#[derive(Debug, Clone, PartialEq)]
pub struct NeuronClassifier {
    params: NeuronParams,
    preprocessor: Preprocessor,
    classes: Classes,
    fit: FitState,
}

impl Fit for NeuronClassifier {
    fn fit_checked(params: &NeuronParams, dataset: &Dataset, context: &mut FitContext<'_>) -> Result<Self> {
        dataset.check_unweighted(params.kind.name())?;
        let (table, labels) = (&*dataset.table, dataset.target.labels()?);
        let (learner, &NeuronParams { scale, reduce, seed, .. }) = (params.kind.learner(), params);
        let max_features = learner.max_features()?;
        let (preprocessor, x) = Preprocessor::fit_supervised(
            table,
            &labels.clone().into(),
            scale,
            (reduce != Reduce::None).then_some(max_features),
        )?;
        labels.check_learnable()?;
        check_range(
            &format!("without `reduce`, the number of features of this {}", params.kind.name()),
            x.ncols(),
            1..=max_features,
        )?;
        let (rows, features, classes) = (x.nrows(), x.ncols(), labels.classes().len());
        let mut class_counts = vec![0; classes];
        labels.codes().iter().for_each(|&code| class_counts[code] += 1);
        let mut fit = FitState { rows, features, classes, class_counts, seed, ..FitState::default() };
        let parameter_count: f64 = learner.layout(&fit).iter().map(|(_, [a, b])| *a as f64 * *b as f64).sum();
        crate::memory_limit::require(crate::memory_limit::Bytes(64.0 * parameter_count), |_| {
            (format!("training {parameter_count} parameters"), "use a smaller model or table".into())
        })?;
        learner.train(&mut fit, x.view(), labels.codes(), &context.to_execution())?;
        if !fit.parameters.iter().flatten().chain(&fit.loss_history).all(|value| value.is_finite()) {
            return Err(Error::data("the table", "its numbers are too large to train on; turn `scale` on"));
        }
        Ok(Self { params: params.clone(), preprocessor, classes: Classes::from_labels(labels), fit })
    }
}

impl Supervised for NeuronClassifier {
    fn list_defaults() -> Vec<(&'static str, NeuronParams)> {
        Kind::list_defaults().into_iter().map(|kind| (kind.name(), kind.into())).collect()
    }
}

impl NeuronClassifier {
    /// The trained arrays, each with its name. They act on the preprocessed features.
    fn iter_arrays(&self) -> impl Iterator<Item = (&'static str, ArrayView2<'_, f64>)> {
        let names = self.learner().layout(&self.fit).into_iter().map(|(name, _)| name);
        names.zip(self.fit.parameters.iter().map(|array| array.view()))
    }
}

impl DecisionFunction for NeuronClassifier {
    /// A score for each row and class: a perceptron's pre-activations, or unnormalized probabilities.
    fn compute_scores(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        self.learner().scores(&self.fit, self.preprocessor.transform(table)?.view(), context)
    }
}

impl PredictProba for NeuronClassifier {
    /// The probability of each class, which the classical perceptron does not have. Where no class has a score, it is
    /// the class's frequency in training.
    fn predict_proba(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        if let Kind::Perceptron(_) = self.params.kind {
            return Err(Error::unsupported("predicting probabilities", "Perceptron does not provide it"));
        }
        let mut scores = self.compute_scores(table, context)?;
        let get_count =
            |class: usize| self.fit.class_counts.get(class).map_or(1.0, |&count| count.max(1) as f64);
        let prior = Array1::from_shape_fn(self.fit.classes, get_count);
        for mut row in scores.outer_iter_mut() {
            if row.sum() < MIN_TOTAL_SCORE {
                row.assign(&prior);
            }
            row /= row.sum();
        }
        Ok(scores)
    }
}

impl Predict for NeuronClassifier {
    fn classes(&self) -> Option<&[Label]> {
        Some(self.classes.labels())
    }

    /// The first class with the highest probability, or for a perceptron with the highest score, for each row.
    fn predict(&self, table: &Table, context: &ExecutionContext) -> Result<Target> {
        let is_perceptron = matches!(self.params.kind, Kind::Perceptron(_));
        let scores = if is_perceptron {
            self.compute_scores(table, context)
        } else {
            self.predict_proba(table, context)
        }?;
        self.classes.select_best(&scores)
    }
}

impl NeuronClassifier {
    /// For each row: the probabilities of Siomau's outcomes, with the undecided one last; the probability of
    /// collapsing to each superposed network; or the outputs of the multi-level hidden units.
    pub fn inner(&self, table: &Table, context: &ExecutionContext) -> Result<Array2<f64>> {
        self.learner().inner(&self.fit, self.preprocessor.transform(table)?.view(), context)
    }

    fn learner(&self) -> &dyn Learner {
        self.params.kind.learner()
    }
}

impl Persist for NeuronClassifier {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("settings", &self.params)?;
        self.classes.write(file)?;
        file.write_field("fit", &self.fit)?;
        self.iter_arrays().for_each(|(name, array)| file.write_tensor(name, array.shape(), array));
        self.preprocessor.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let (params, classes): (NeuronParams, _) = (file.read_field("settings")?, Classes::read(file)?);
        let (preprocessor, mut fit): (_, FitState) = (Preprocessor::read(file)?, file.read_field("fit")?);
        let max_features = params.kind.learner().max_features().map_err(Error::in_model_file)?;
        let is_consistent = (fit.features, fit.classes) == (preprocessor.width(), classes.count());
        if !is_consistent || !(1..=max_features).contains(&fit.features) || !(1..1 << 40).contains(&fit.rows)
        {
            return Err(Error::model_file(format!(
                "rows={}, features={} and classes={} are out of range, or inconsistent with {} columns and {} labels",
                fit.rows,
                fit.features,
                fit.classes,
                preprocessor.width(),
                classes.count()
            )));
        }
        let layout = params.kind.learner().layout(&fit);
        fit.parameters =
            layout.into_iter().map(|(name, shape)| file.read_matrix(name, shape)).collect::<Result<_>>()?;
        fit.seed = params.seed;
        Ok(Self { params, preprocessor, classes, fit })
    }
}

impl Fitted for NeuronClassifier {
    type Params = NeuronParams;
    type Attributes = LossHistory;

    fn params(&self) -> &NeuronParams {
        &self.params
    }

    fn attributes(&self) -> LossHistory {
        LossHistory { loss_history: self.fit.loss_history.clone() }
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    fn resources(&self) -> Result<ModelResources> {
        self.learner().resources(&self.fit)
    }

    fn copy_arrays(&self) -> Result<crate::estimator::NamedArrays> {
        Ok(self.iter_arrays().map(|(name, array)| (name, array.to_owned().into_dyn())).collect())
    }
}

impl CircuitModel for NeuronClassifier {
    /// The circuits of the binary machines, on disjoint qubits.
    fn build_circuit(&self) -> Result<Circuit> {
        let machines = self.learner().circuits(&self.fit)?;
        let width = machines[0].n_qubits();
        let mut circuit = machines[0].empty_on(width * machines.len())?;
        for (index, machine) in machines.iter().enumerate() {
            circuit.compose(
                machine,
                &Vec::from_iter(index * width..(index + 1) * width),
                &machine.input_symbols(),
                &[],
            )?;
        }
        Ok(circuit)
    }

    fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        Ok(self.learner().encode(&self.fit, self.preprocessor.transform(table)?.view()))
    }
}
