//! Nested cross-validation of every candidate model.

use std::time::Instant;

use ndarray::Array1;

use super::candidates::{CANDIDATES, Candidate, Kind};
use super::interval::{Scorer, mean};
use super::settings::MIN_ROWS;
use super::{CompareOptions, Comparison, Entry, Family, conclusion, data_warnings};
use crate::data::preprocessing::Preprocessor;
use crate::data::split::{self, Split, Splitter};
use crate::estimator::progress::{Reporter, Stage};
use crate::{Dataset, Error, FitContext, Model, ModelResources, NoiseModel, Result, Target, sim, threads};

/// The number of inner folds, on which hyperparameters are tuned.
const TUNING_FOLDS: usize = 3;

/// The minimum number of rows of the second-largest class, so that every training set has two classes.
const MIN_CLASS_ROWS: usize = 5;

/// Compares the models on a data set. Preprocessing, tuning and training use only a fold's training rows.
pub fn compare(
    dataset: Dataset,
    settings: &CompareOptions,
    context: &mut FitContext<'_>,
) -> Result<Comparison> {
    settings.check()?;
    dataset.check_unweighted("compare")?;
    let Dataset { table, target, mut notes, .. } = dataset;
    check_target(&target, &Splitter::without_groups(target.rows()), "")?;
    let (table, preprocessor) = Preprocessor::resolve_column_types(std::sync::Arc::unwrap_or_clone(table))?;
    notes.extend(preprocessor.notes());
    let rows = split::sample_rows(&target, settings.max_rows, settings.seed)?;
    if rows.len() < table.rows() {
        notes.push(format!("used a stratified sample of {} of the {} rows", rows.len(), table.rows()));
    }
    let subset = if rows.len() < table.rows() {
        ", in a sample of max_rows rows,"
    } else {
        ", without duplicate rows,"
    };
    let dataset = Dataset::new(table, target).select(&rows);
    let splitter = Splitter::new(&dataset.table, None)?;
    check_target(&dataset.target, &splitter, subset)?;
    if let duplicate_count @ 1.. = rows.len() - splitter.list_groups().len() {
        notes.push(format!("{duplicate_count} row(s) equal or nearly equal another, and share its fold"));
    }

    let folds = splitter.make_folds(&dataset.target, settings.n_folds, settings.seed)?;
    let validation = NestedCrossValidation {
        dataset: &dataset,
        settings,
        scorer: Scorer::new(&dataset.target, splitter.compute_effective_row_count(), folds.len()),
        folds,
        splitter,
        threads: context.thread_count(),
    };
    let mut reporter = Reporter::new(&mut context.callback, CANDIDATES.len());
    let mut runs = Vec::new();
    for candidate in CANDIDATES {
        let run = validation.run(candidate)?;
        reporter.step(Stage::Tuning, mean(&run.losses))?;
        runs.push(run);
    }
    notes.extend(
        runs.iter().filter(|run| run.candidate.0 == Family::Quantum).filter_map(|run| run.reduction.clone()),
    );
    if let Some(folds) = runs.iter().map(|run| run.constant_folds).max().filter(|&folds| folds > 0) {
        notes.push(format!(
            "the training rows of {folds} fold(s) were all alike, so each model predicted a constant there"
        ));
    }
    let mut comparison = validation.conclude(&runs, notes);
    comparison.verdict.extend(data_warnings::warn_about_skewed_target(&dataset.target));
    comparison.dropped_columns = preprocessor.describe_dropped_columns();
    Ok(comparison)
}

/// `part` describes the subset of rows, if it is not all of them.
fn check_target(target: &Target, splitter: &Splitter, part: &str) -> Result<()> {
    if target.rows() < MIN_ROWS {
        return Err(Error::invalid(
            "the rows of a comparison",
            format!("at least {MIN_ROWS}"),
            target.rows(),
        ));
    }
    let subject = format!("the target {:?}{part}", target.name());
    match target {
        Target::Classes(labels) => {
            labels.check_learnable()?;
            let mut counts = vec![0; labels.classes().len()];
            splitter.list_groups().iter().for_each(|group| counts[labels.codes()[group[0]]] += 1);
            counts.sort_unstable();
            let (allowed, second) =
                (format!("two classes of at least {MIN_CLASS_ROWS} rows"), counts[counts.len() - 2]);
            if second < MIN_CLASS_ROWS {
                let received =
                    format!("{second} row(s) of the second most frequent class among {} rows", target.rows());
                return Err(Error::invalid(subject, format!("made of at least {allowed}"), received));
            }
        }
        Target::Numbers(numbers) if numbers.values().iter().all(|&y| y == numbers.values()[0]) => {
            return Err(Error::invalid(
                subject,
                "numbers that differ",
                format!("only {}", numbers.values()[0]),
            ));
        }
        Target::Numbers(_) => {}
    }
    Ok(())
}

struct NestedCrossValidation<'a> {
    dataset: &'a Dataset,
    settings: &'a CompareOptions,
    folds: Vec<Split>,
    splitter: Splitter,
    scorer: Scorer<'a>,
    threads: usize,
}

/// One candidate's held-out loss for each row, and its cost.
pub(super) struct Run {
    pub candidate: Candidate,
    pub losses: Array1<f64>,
    /// For a circuit: the losses with shots, and with noise too.
    pub degraded: Option<[Array1<f64>; 2]>,
    seconds: f64,
    resources: Option<ModelResources>,
    chosen: Vec<String>,
    reduction: Option<String>,
    /// The number of folds in which a circuit model had no features.
    constant_folds: usize,
}

impl NestedCrossValidation<'_> {
    fn run(&self, candidate: Candidate) -> Result<Run> {
        let (start, has_circuit) = (Instant::now(), candidate.0 != Family::Classical);
        let fits = threads::map(
            self.threads,
            self.folds.iter().zip(self.tune(candidate)?),
            |(fold, grid_index)| {
                let train = self.dataset.select(&fold.train);
                let (config, description) = candidate.configure(grid_index, &train, self.settings);
                let (predicted, model) = config.predict(&train, &self.dataset.table.select(&fold.test))?;
                Ok::<_, Error>((predicted, model.filter(|_| has_circuit), description))
            },
        )?;
        let seconds = start.elapsed().as_secs_f64();
        let (predictions, models, chosen): (Vec<Target>, Vec<Option<Model>>, Vec<_>) =
            fits.into_iter().collect();
        let evaluate_with_noise = |noise: NoiseModel| {
            let folds = models.iter().zip(&self.folds).zip(&predictions);
            let predictions = threads::map(self.threads, folds, |((model, fold), exact)| {
                let Some(model) = model else { return Ok(exact.clone()) };
                super::candidates::predict_with_noise(
                    model,
                    &self.dataset.table.select(&fold.test),
                    self.settings.shots,
                    &noise,
                )
            })?;
            Ok::<_, Error>(self.compute_losses(&predictions))
        };
        let degraded = || {
            Ok::<_, Error>([
                evaluate_with_noise(NoiseModel::default())?,
                evaluate_with_noise(self.settings.noise_model()?)?,
            ])
        };
        let first = models.iter().flatten().next();
        let reduction = first.and_then(|model| model.preprocessor().describe_reduction());
        Ok(Run {
            candidate,
            losses: self.compute_losses(&predictions),
            degraded: has_circuit.then(degraded).transpose()?,
            seconds,
            resources: first.map(Model::resources).transpose()?,
            chosen,
            constant_folds: models.iter().filter(|model| has_circuit && model.is_none()).count(),
            reduction: reduction.map(|note| format!("{}: {note}", candidate.name())),
        })
    }

    /// For each fold, selects the grid point with the lowest inner cross-validation loss.
    fn tune(&self, candidate: Candidate) -> Result<Vec<usize>> {
        let budget = if candidate.1 == Kind::Constant { 1 } else { self.settings.budget };
        if budget == 1 {
            return Ok(vec![0; self.folds.len()]);
        }
        let trials = self.folds.iter().flat_map(|fold| (0..budget).map(move |grid_index| (fold, grid_index)));
        let losses = threads::map(self.threads, trials, |(fold, grid_index)| {
            match self.evaluate_grid_point(candidate, grid_index, &fold.train) {
                // Unscaled columns can overflow an angle. Such a grid point is discarded, and is not an error.
                Err(Error::Data { .. } | Error::Sim(sim::Error::NotFinite { .. })) => Ok(f64::INFINITY),
                result => result,
            }
        })?;
        let best = |losses: &[f64]| (0..budget).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
        Ok(losses.chunks(budget).map(best).collect())
    }

    /// Computes the summed loss of one grid point, by cross-validation within `rows`.
    fn evaluate_grid_point(&self, candidate: Candidate, grid_index: usize, rows: &[usize]) -> Result<f64> {
        let loss = |Split { train, test }: Split| {
            let [train, test] = [train, test].map(|part| Vec::from_iter(part.into_iter().map(|k| rows[k])));
            let train = self.dataset.select(&train);
            let config = candidate.configure(grid_index, &train, self.settings).0;
            let predicted = config.predict(&train, &self.dataset.table.select(&test))?.0;
            Ok(self.scorer.losses(&test, &predicted).iter().sum::<f64>())
        };
        let folds = self.splitter.select(rows).make_folds(
            &self.dataset.target.select(rows),
            TUNING_FOLDS,
            self.settings.seed,
        )?;
        folds.into_iter().map(loss).sum()
    }

    /// Computes each row's loss, from the predictions for each fold's test rows.
    fn compute_losses(&self, predictions: &[Target]) -> Array1<f64> {
        let mut losses = Array1::zeros(self.dataset.table.rows());
        for (fold, predicted) in self.folds.iter().zip(predictions) {
            let fold_losses = self.scorer.losses(&fold.test, predicted);
            fold.test.iter().zip(fold_losses).for_each(|(&row, loss)| losses[row] = loss);
        }
        losses
    }

    fn conclude(&self, runs: &[Run], notes: Vec<String>) -> Comparison {
        let (scorer, best) = (&self.scorer, conclusion::find_best_run(runs, Family::Classical));
        let constant =
            runs.iter().find(|run| run.candidate.1 == Kind::Constant).expect("the constant is a candidate");
        let entry = |run: &Run| Entry {
            name: run.candidate.name(),
            family: run.candidate.0,
            score: scorer.score(&run.losses),
            difference: (!std::ptr::eq(run, &runs[best]))
                .then(|| scorer.difference(&run.losses, &runs[best].losses)),
            beats_chance: scorer.beats(&run.losses, &constant.losses),
            score_with_shots: run.degraded.as_ref().map(|losses| scorer.score(&losses[0])),
            score_with_noise: run.degraded.as_ref().map(|losses| scorer.score(&losses[1])),
            seconds: run.seconds,
            resources: run.resources,
            chosen: run.chosen.clone(),
        };
        let models = Vec::from_iter(runs.iter().map(entry));
        let (outcome, verdict) = conclusion::draw_conclusion(runs, &models, scorer, self.settings);
        let target = &self.dataset.target;
        let n_classes =
            if let Target::Classes(labels) = target { Some(labels.classes().len()) } else { None };
        Comparison {
            target: target.name().into(),
            n_classes,
            rows: target.rows(),
            metric: if n_classes.is_some() { "accuracy" } else { "r2" },
            outcome,
            verdict,
            best_classical: models[best].name,
            models,
            settings: self.settings.clone(),
            notes,
            dropped_columns: Vec::new(),
        }
    }
}
