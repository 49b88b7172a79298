//! Tables of numbers and text, with missing values, and the file formats that they are read from.

mod arff;
pub(crate) mod cell;
mod compression;
pub mod csv;
mod dialect;
mod dictionary_column;
mod format;
mod header;
mod iso8601;
mod notation;
pub mod npy;
#[cfg(feature = "parquet")]
mod parquet;
mod preamble;
mod raw_table;
mod records;
mod states;
mod string_column;
mod workbook;

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

pub use dictionary_column::Texts;
pub(crate) use format::read_edge_cells;
use ndarray::{Array2, ArrayView2, Axis};
pub(crate) use notation::is_number;
pub(crate) use raw_table::RawTable;

use crate::{Complex64, Error, Result, persistence, sim};

/// The maximum memory that parsing takes for each byte of text, which cells of one character need.
const MEMORY_PER_BYTE: f64 = 17.0;

/// Reads a file, unless parsing it would not fit in memory.
pub fn read_bytes(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    persistence::read_file_checked(path.as_ref(), MEMORY_PER_BYTE)
}

/// The values of one column.
#[derive(Debug, Clone, PartialEq)]
pub enum Cells {
    /// Numbers. NaN is a missing value.
    Numbers(Vec<f64>),
    /// Text, which may be categories, row ids or numbers.
    Text(Texts),
    /// Text that is known to be categories, whatever its values.
    Categories(Texts),
}

impl Cells {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Text(texts) | Self::Categories(texts) => texts.codes().len(),
        }
    }

    /// Whether `row` has no value.
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(numbers) => numbers[row].is_nan(),
            Self::Text(texts) | Self::Categories(texts) => texts.get(row).is_none(),
        }
    }

    /// The cells as text, with numbers in their shortest form.
    pub fn texts(&self) -> Cow<'_, Texts> {
        match self {
            Self::Numbers(numbers) => {
                Cow::Owned(numbers.iter().map(|x| (!x.is_nan()).then(|| x.to_string())).collect())
            }
            Self::Text(texts) | Self::Categories(texts) => Cow::Borrowed(texts),
        }
    }

    fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(numbers) => Self::Numbers(rows.iter().map(|&row| numbers[row]).collect()),
            Self::Text(texts) => Self::Text(texts.select(rows)),
            Self::Categories(texts) => Self::Categories(texts.select(rows)),
        }
    }
}

/// Columns of equal length. Models match named columns by name, and unnamed ones by position.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    rows: usize,
    columns: Vec<Cells>,
    /// Positions serve as the names of an unnamed table.
    names: Vec<String>,
    named: bool,
    /// The line of the file on which each row starts, if there was a file.
    lines: Option<Vec<u64>>,
    states: Option<Array2<Complex64>>,
    notes: Vec<String>,
}

impl Table {
    /// The table in a file of [delimited text](csv), ARFF, Parquet, Excel or [NumPy](npy), optionally in gzip.
    ///
    /// The content determines the format. `header` applies to delimited text and to Excel.
    pub fn read(path: impl AsRef<Path>, header: csv::Header) -> Result<Self> {
        Self::parse(&read_bytes(path)?, header)
    }

    /// The table in the content of such a file.
    pub fn parse(bytes: &[u8], header: csv::Header) -> Result<Self> {
        format::read_table(bytes, header)
    }

    /// A table of named columns. The names must differ.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Cells)>) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<_>) =
            columns.into_iter().map(|(name, cells)| (name.into(), cells)).unzip();
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::invalid(
                "the names of the columns",
                "all different",
                format!("{name:?} twice"),
            ));
        }
        let rows = columns.first().map_or(0, Cells::rows);
        for (name, cells) in names.iter().zip(&columns) {
            sim::Error::check_shape(format_args!("column {name:?}"), &[rows], &[cells.rows()])?;
        }
        Ok(Self { rows, columns, names, named: true, lines: None, states: None, notes: Vec::new() })
    }

    /// A table of unnamed columns, which messages call `"0"`, `"1"` and so on.
    pub fn unnamed(columns: impl IntoIterator<Item = Cells>) -> Result<Self> {
        let columns = columns.into_iter().enumerate().map(|(index, cells)| (index.to_string(), cells));
        Ok(Self { named: false, ..Self::new(columns)? })
    }

    /// The unnamed table of a matrix's columns.
    pub fn from_matrix(matrix: ArrayView2<'_, f64>) -> Result<Self> {
        Self::unnamed(matrix.columns().into_iter().map(|column| Cells::Numbers(column.to_vec())))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Cells] {
        &self.columns
    }

    /// The name of each column.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether the names came with the data, and are not just positions.
    pub fn is_named(&self) -> bool {
        self.named
    }

    /// Messages about what the reader skipped or assumed.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The position of the column called `name` or, failing that, of the only one whose name differs in letter case.
    pub fn position(&self, name: &str) -> Result<usize> {
        if let Some(position) = self.names.iter().position(|other| other == name) {
            return Ok(position);
        }
        let folded = cell::folded(name);
        let mut matches = (0..self.names.len()).filter(|&index| cell::folded(&self.names[index]) == folded);
        match (matches.next(), matches.next()) {
            (Some(position), None) => Ok(position),
            _ => Err(Error::NoColumn { name: name.into(), columns: self.names.clone() }),
        }
    }

    /// Removes a column, and returns it.
    pub fn remove(&mut self, name: &str) -> Result<Cells> {
        let position = self.position(name)?;
        self.names.remove(position);
        Ok(self.columns.remove(position))
    }

    /// Copies the given rows. It panics if an index is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            rows: rows.len(),
            columns: self.columns.iter().map(|cells| cells.select(rows)).collect(),
            names: self.names.clone(),
            named: self.named,
            lines: self.lines.as_ref().map(|lines| rows.iter().map(|&row| lines[row]).collect()),
            states: self.states().map(|states| states.select(Axis(0), rows)),
            notes: self.notes.clone(),
        }
    }

    /// The same rows with each column replaced by the result of `change` on its index and cells, or removed.
    pub(crate) fn filter_map(self, change: impl Fn(usize, Cells) -> Option<Cells>) -> Self {
        let changed = self.names.into_iter().zip(self.columns).enumerate();
        let (names, columns) =
            changed.filter_map(|(k, (name, cells))| Some((name, change(k, cells)?))).unzip();
        Self { names, columns, ..self }
    }

    /// A column as finite numbers, with NaN for missing values. It fails at the first cell that is something else.
    pub fn numbers(&self, column: usize) -> Result<Cow<'_, [f64]>> {
        let numbers: Cow<'_, [f64]> = match &self.columns[column] {
            Cells::Numbers(numbers) => numbers.into(),
            Cells::Text(texts) | Cells::Categories(texts) => {
                texts.numbers().map_err(|row| self.describe_invalid_number(row, column, texts))?.into()
            }
        };
        match numbers.iter().position(|x| x.is_infinite()) {
            Some(row) => {
                let message =
                    format!("got {}; only finite numbers and missing values are allowed", numbers[row]);
                Err(Error::data(self.format_location(row, column), message))
            }
            None => Ok(numbers),
        }
    }

    fn describe_invalid_number(&self, row: usize, column: usize, texts: &Texts) -> Error {
        let message = format!(
            "{:?} is not a number, but the column is numeric; write a plain number such as 1234.5, leave \
             the cell empty, or leave the column out",
            texts.get(row).unwrap_or_default()
        );
        Error::data(self.format_location(row, column), message)
    }

    /// The location of a cell, for an error message.
    pub(crate) fn format_location(&self, row: usize, column: usize) -> String {
        format!("{}, column {:?}", describe_row(self.lines.as_deref(), row), self.names[column])
    }
}

/// The location of a row, for an error message: its line, if it came from a file that has `lines`.
pub(crate) fn describe_row(lines: Option<&[u64]>, row: usize) -> String {
    lines.map_or_else(|| format!("row {row}"), |lines| format!("line {}", lines[row]))
}
