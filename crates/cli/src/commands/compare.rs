//! `ketlearn compare`.

use std::path::PathBuf;

use clap::Args;
use ketlearn::evaluation::compare::{CompareOptions, compare};

use crate::error::{Error, Result};
use crate::input::LabeledInput;
use crate::options::Threads;
use crate::{output, progress};

const EXAMPLES: &str = "Examples:
  ketlearn compare iris.csv --target species --report report.html
  ketlearn compare houses.csv --target price --ignore address --json";

/// Test whether quantum models predict a column better than classical ones
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Compare {
    #[command(flatten)]
    data: LabeledInput,
    /// Write the report, with plots, to this HTML file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The number of folds
    #[arg(long, alias = "folds", value_name = "N", default_value_t = CompareOptions::default().n_folds)]
    n_folds: usize,
    /// The number of hyperparameter candidates that each model tries in each fold, up to 10
    #[arg(long, value_name = "N", default_value_t = CompareOptions::default().budget)]
    budget: usize,
    /// The number of qubits of every circuit, up to 8 [default: 6 for kernels, 4 to 8 for variational models]
    #[arg(long, value_name = "N")]
    n_qubits: Option<usize>,
    /// The shots of each circuit in the evaluation with finite shots
    #[arg(long, value_name = "N", default_value_t = CompareOptions::default().shots)]
    shots: u64,
    /// The error probability of a CX gate in the evaluation with noise
    #[arg(long, value_name = "P", default_value_t = CompareOptions::default().noise)]
    noise: f64,
    /// Use a sample of at most this many rows
    #[arg(long, value_name = "N", default_value_t = CompareOptions::default().max_rows)]
    max_rows: usize,
    /// The seed of the folds, of training and of the shots
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    threads: Threads,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

impl Compare {
    pub fn run(&self) -> Result<()> {
        let &Self { n_folds, budget, n_qubits, shots, noise, max_rows, seed, .. } = self;
        let settings = CompareOptions { n_folds, budget, n_qubits, shots, noise, max_rows, seed };
        settings.check()?;
        if let Some(path) = &self.report {
            output::check_destination(path, &[self.data.path()])?;
        }
        let comparison = compare(
            self.data.read()?,
            &settings,
            &mut ketlearn::FitContext::new(self.threads.to_context(), progress::make_bar()),
        )
        .map_err(Error::in_file(self.data.path()))?;
        if let Some(path) = &self.report {
            output::save(path, comparison.to_html().as_bytes())?;
        }
        if self.json {
            return output::print_json(&comparison);
        }
        comparison.notes.iter().for_each(|note| output::print_message("note", note));
        output::print(format!("{comparison}\n").as_bytes())
    }
}
