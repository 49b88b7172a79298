//! `ketlearn predict`.

use std::io;
use std::path::PathBuf;

use clap::Args;
use ketlearn::ndarray::Array2;
use ketlearn::{ExecutionContext, Label, Model, Predict as _, PredictProba, Table, Target};

use crate::error::{Error, Result};
use crate::input::Input;
use crate::options::{DeviceName, Threads};
use crate::output::{self, escape_formula};

const EXAMPLES: &str = "Examples:
  ketlearn predict iris.safetensors new.csv
  ketlearn predict iris.safetensors new.csv --probabilities --output predictions.csv";

/// Apply a saved model to a table, whose columns are matched by name, and write CSV
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Predict {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    input: Input,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add a column with the probability of each class
    #[arg(long)]
    probabilities: bool,
    #[command(flatten)]
    device: DeviceName,
    #[command(flatten)]
    threads: Threads,
}

/// A row of predictions for each row of the input.
struct Predictions<'a> {
    target: Target,
    /// The classes whose probabilities are written, and those probabilities.
    classes: &'a [Label],
    probabilities: Array2<f64>,
}

impl Predict {
    pub fn run(&self) -> Result<()> {
        if let Some(path) = &self.output {
            output::check_destination(path, &[&self.model, &self.input.path])?;
        }
        let model = Model::load(&self.model).map_err(Error::in_file(&self.model))?;
        let context = ExecutionContext { threads: self.threads.limit, device: self.device.open()? };
        Model::check_device(model.kind(), &context.device)?;
        let table = self.input.read()?;
        let predictions = self.predict(&model, &table, &context).map_err(Error::in_file(&self.input.path))?;
        table.notes().iter().for_each(|note| output::print_message("note", note));
        let bytes = predictions.to_csv()?;
        output::save_or_print(self.output.as_deref(), &bytes)
    }

    fn predict<'a>(
        &self,
        model: &'a Model,
        table: &Table,
        context: &ExecutionContext,
    ) -> ketlearn::Result<Predictions<'a>> {
        let (classes, probabilities) = match self.probabilities {
            true => (model.classes().unwrap_or_default(), model.predict_proba(table, context)?),
            false => (&[][..], Array2::zeros((table.rows(), 0))),
        };
        Ok(Predictions { target: model.predict(table, context)?, classes, probabilities })
    }
}

impl Predictions<'_> {
    fn to_csv(&self) -> io::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_field(&*escape_formula(self.target.name()))?;
        writer.write_record(self.classes.iter().map(|class| format!("p({class})")))?;
        for (row, probabilities) in self.probabilities.outer_iter().enumerate() {
            let prediction = match &self.target {
                Target::Classes(labels) => labels.classes()[labels.codes()[row]].to_string(),
                Target::Numbers(numbers) => numbers.values()[row].to_string(),
            };
            writer.write_field(&*escape_formula(&prediction))?;
            writer.write_record(probabilities.iter().map(|probability| format!("{probability:.6}")))?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
