//! The table that a subcommand reads.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, ValueHint};
use ketlearn::data::table::{csv, read_bytes};
use ketlearn::{Dataset, Table};

use crate::error::{Error, Result};

#[derive(Args)]
pub struct Input {
    /// The table: delimited text, ARFF, Parquet, Excel or .npy, optionally in gzip; - is standard input
    #[arg(value_name = "TABLE", value_hint = ValueHint::FilePath)]
    pub path: PathBuf,
    /// Whether the first row names the columns; without names they are 0, 1, 2, ...
    #[arg(long, value_enum, default_value_t = Header::Auto)]
    header: Header,
}

#[derive(Clone, Copy, ValueEnum)]
enum Header {
    Auto,
    Yes,
    No,
}

impl Input {
    pub fn read(&self) -> Result<Table> {
        self.parse(Table::parse)
    }

    pub fn parse<T>(&self, parse: impl FnOnce(&[u8], csv::Header) -> ketlearn::Result<T>) -> Result<T> {
        let header = match self.header {
            Header::Auto => csv::Header::Auto,
            Header::Yes => csv::Header::Present,
            Header::No => csv::Header::Absent,
        };
        let bytes = if self.path == Path::new("-") { read_standard_input() } else { read_bytes(&self.path) };
        bytes.and_then(|bytes| parse(&bytes, header)).map_err(Error::in_file(&self.path))
    }
}

/// A table with a column to predict.
#[derive(Args)]
pub struct LabeledInput {
    #[command(flatten)]
    input: Input,
    /// The column to predict
    #[arg(short, long, value_name = "COLUMN")]
    target: String,
    /// Exclude this column; may be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// Whether the target is classes or numbers
    #[arg(long, value_enum, default_value_t = Task::Auto)]
    task: Task,
}

#[derive(Clone, Copy, ValueEnum)]
enum Task {
    Auto,
    Classify,
    Regress,
}

impl LabeledInput {
    pub fn path(&self) -> &Path {
        &self.input.path
    }

    pub fn read(&self) -> Result<Dataset> {
        let task = match self.task {
            Task::Auto => ketlearn::Task::Auto,
            Task::Classify => ketlearn::Task::Classify,
            Task::Regress => ketlearn::Task::Regress,
        };
        Dataset::from_table(self.input.read()?, &self.target, task, &self.ignore)
            .map_err(Error::in_file(self.path()))
    }
}

pub fn read_standard_input() -> ketlearn::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match std::io::stdin().read_to_end(&mut bytes) {
        Ok(_) => Ok(bytes),
        Err(source) => Err(ketlearn::Error::Io { action: "read", path: "standard input".into(), source }),
    }
}
