//! `ketlearn fit`.

mod model_options;

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use ketlearn::{Dataset, ExecutionContext, Model, ModelResources, Predict, data::split};
use serde::Serialize;

use self::model_options::{Estimators, ModelOptions, fit_baseline};
use crate::error::{Error, Result};
use crate::input::LabeledInput;
use crate::options::{DeviceName, Threads};
use crate::output;

const EXAMPLES: &str = "Examples:
  ketlearn fit iris.csv --target species
  ketlearn fit iris.csv --target species --model qsvc --encoding zz
  ketlearn fit iris.csv --target species --model QuantumKNeighborsClassifier --param n_neighbors=3
  ketlearn fit houses.csv --target price --ignore address --output houses.safetensors --json";

/// Train a model on a table, and score it on rows that were held out
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Fit {
    #[command(flatten)]
    data: LabeledInput,
    /// Save the model to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The fraction of rows to hold out; 0 trains on all of them
    #[arg(long, value_name = "FRACTION", default_value_t = 0.25)]
    test_size: f64,
    /// The seed of the split and of training
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    threads: Threads,
    /// Do not train the classical model that the score is compared with
    #[arg(long)]
    no_baseline: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceName,
    #[command(flatten)]
    model: ModelOptions,
}

/// The printed report. Its fields are the keys of `--json`.
#[derive(Serialize)]
struct Report {
    model: &'static str,
    target: String,
    n_classes: Option<usize>,
    train_rows: usize,
    test_rows: usize,
    metric: &'static str,
    train_score: f64,
    test_score: Option<f64>,
    /// The test score of a classical RBF model, and its number of training rows.
    baseline_score: Option<f64>,
    baseline_rows: Option<usize>,
    fit_seconds: f64,
    resources: ModelResources,
    notes: Vec<String>,
}

impl Fit {
    pub fn run(&self) -> Result<()> {
        let context = ExecutionContext { threads: self.threads.limit, device: self.device.open()? };
        let estimators = self.model.configure(self.seed, &context.device)?;
        if let Some(path) = &self.output {
            output::check_destination(path, &[self.data.path()])?;
        }
        let (model, report) = self
            .evaluate(&estimators, self.data.read()?, &context)
            .map_err(Error::in_file(self.data.path()))?;
        if let Some(path) = &self.output {
            output::save(path, &model.to_bytes()?)?;
        }
        if self.json {
            return output::print_json(&report);
        }
        report.notes.iter().for_each(|note| output::print_message("note", note));
        let saved = self.output.iter().map(|path| ("saved to", path.display().to_string()));
        output::print(output::format_aligned(report.list_lines().into_iter().chain(saved)).as_bytes())
    }

    /// Splits the data set, trains on one part and scores on both.
    fn evaluate(
        &self,
        estimators: &Estimators,
        dataset: Dataset,
        context: &ExecutionContext,
    ) -> ketlearn::Result<(Model, Report)> {
        let split = split::Splitter::new(&dataset.table, None)?.hold_out(
            &dataset.target,
            self.test_size,
            self.seed,
        )?;
        let [train, test] = [&split.train, &split.test].map(|rows| dataset.select(rows));
        let Dataset { table, target, mut notes, .. } = dataset;
        drop(table);

        let start = Instant::now();
        let (name, model) = match estimators.fit(&train, context) {
            Err(ketlearn::Error::NoFeatures(notes)) if !split.test.is_empty() => {
                let cause =
                    format!("{} rows are held out, and --test-size 0 trains on those too", split.test.len());
                Err(ketlearn::Error::NoFeatures([notes, vec![cause]].concat()))
            }
            result => result,
        }?;
        let fit_seconds = start.elapsed().as_secs_f64();

        notes.extend(model.list_notes());
        let n_classes = model.classes().map(<[_]>::len);
        let test_score =
            |model: &Model| (!split.test.is_empty()).then(|| model.score(&test, context)).transpose();
        let needs_baseline = !self.no_baseline && !split.test.is_empty();
        let baseline = needs_baseline
            .then(|| fit_baseline(&train, self.seed, &self.threads.to_context()))
            .transpose()?
            .flatten();
        let report = Report {
            model: name,
            target: target.name().into(),
            n_classes,
            train_rows: split.train.len(),
            test_rows: split.test.len(),
            metric: if n_classes.is_some() { "accuracy" } else { "r2" },
            train_score: model.score(&train, context)?,
            test_score: test_score(&model)?,
            baseline_score: baseline.as_ref().map(|(model, _)| test_score(model)).transpose()?.flatten(),
            baseline_rows: baseline.map(|(_, rows)| rows),
            fit_seconds,
            resources: model.resources()?,
            notes,
        };
        Ok((model, report))
    }
}

impl Report {
    fn list_lines(&self) -> Vec<(&'static str, String)> {
        let ModelResources { fit, prediction } = &self.resources;
        let (kind, train, test) = match self.n_classes {
            Some(count) => (format!("{count} classes"), "train accuracy", "test accuracy"),
            None => ("numbers".into(), "train R²", "test R²"),
        };
        let baseline =
            self.baseline_score.zip(self.baseline_rows).map_or("none".into(), |(score, row_count)| {
                let suffix = if row_count < self.train_rows {
                    format!(", trained on {row_count} of the rows")
                } else {
                    String::new()
                };
                format!("{score:.3} by a classical RBF model on the same split{suffix}")
            });
        vec![
            ("model", self.model.into()),
            ("target", format!("{:?}, {kind}", self.target)),
            ("rows", format!("{} for training, {} held out", self.train_rows, self.test_rows)),
            (train, format!("{:.3}", self.train_score)),
            (
                test,
                self.test_score.map_or("none: no rows were held out".into(), |score| format!("{score:.3}")),
            ),
            ("baseline", baseline),
            ("fit time", format!("{:.3} s", self.fit_seconds)),
            ("circuit", output::format_circuit_size(prediction.circuit)),
            (
                "on a device",
                format!(
                    "{} circuit runs to fit, {} to predict a row",
                    fit.circuit_runs, prediction.circuit_runs
                ),
            ),
        ]
    }
}
