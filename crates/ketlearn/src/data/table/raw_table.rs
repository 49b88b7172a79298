//! The cells of a file as text, which is what every format is read into.

use std::collections::HashSet;

use ndarray::Array2;

use super::notation::{FileNotation, ParsedColumn};
use super::string_column::{ColumnType, StringColumn};
use super::{Cells, Table};
use crate::{Error, Result, interrupt};

pub(crate) struct RawTable {
    pub names: Option<Vec<String>>,
    pub columns: Vec<StringColumn>,
    /// The line of `names`, if they are a row of cells and so could be data.
    pub header_line: Option<u64>,
    /// The words of the comment above the first row, if there is one for each column.
    pub comment_names: Option<Vec<String>>,
    /// The line of each row, if the format has lines.
    pub lines: Option<Vec<u64>>,
    /// The separator between cells, which is evidence of the decimal mark.
    pub separator: u8,
    pub notes: Vec<String>,
}

impl RawTable {
    pub(super) fn new(names: Option<Vec<String>>, columns: Vec<StringColumn>) -> Self {
        let notes = Vec::new();
        Self { names, columns, header_line: None, comment_names: None, lines: None, separator: b',', notes }
    }

    pub(super) fn from_matrix(matrix: &Array2<f64>) -> Self {
        let mut columns = vec![StringColumn::new(ColumnType::Numeric); matrix.ncols()];
        matrix.indexed_iter().for_each(|((_, column), number)| columns[column].push(&number.to_string()));
        Self::new(None, columns)
    }

    /// Makes the header the first row of data.
    pub fn demote_header(&mut self) {
        for (column, name) in self.columns.iter_mut().zip(self.names.take().into_iter().flatten()) {
            column.push_front(&name);
        }
        if let Some((lines, line)) = self.lines.as_mut().zip(self.header_line.take()) {
            lines.insert(0, line);
        }
    }

    /// Removes the last row if it is the only one that starts with "Total".
    pub(super) fn remove_totals(&mut self) {
        let is_total = |text: &str| {
            ["total", "totals", "grand total"]
                .iter()
                .any(|word| word.eq_ignore_ascii_case(text.trim_end_matches(':')))
        };
        let Some(labels) = self.columns.iter().find(|column| !column.last().is_empty()) else { return };
        if is_total(labels.last())
            && labels.cells().len() > 2
            && labels.cells().filter(|text| is_total(text)).count() == 1
        {
            self.columns.iter_mut().for_each(StringColumn::pop);
            let line = self.lines.as_mut().and_then(Vec::pop);
            self.notes.extend(line.map(|line| format!("skipped the totals on line {line}")));
        }
    }

    /// The table of one column.
    pub fn convert_column(&self, index: usize) -> Result<Table> {
        let name = self.names.as_ref().map_or_else(|| index.to_string(), |names| names[index].clone());
        let column = Self::new(Some(vec![name]), vec![self.columns[index].clone()]);
        Self { lines: self.lines.clone(), separator: self.separator, ..column }.into_table()
    }

    /// Converts each column, and removes those with neither a name nor a value.
    pub(super) fn into_table(self) -> Result<Table> {
        let Self { names, columns, lines, separator, mut notes, .. } = self;
        let (mut indices, mut parsed) = (Vec::new(), Vec::new());
        for (index, column) in columns.into_iter().enumerate() {
            interrupt::check()?;
            if !column.is_blank() || names.as_ref().is_some_and(|names| !names[index].is_empty()) {
                indices.push(index);
                parsed.push(ParsedColumn::new(&column));
            }
        }
        let names = names.map(|names| fill_empty_names(&names, &indices));
        let notation = FileNotation::new(&parsed, separator);
        let columns = parsed.into_iter().enumerate().map(|(index, column)| match column {
            ParsedColumn::Resolved(cells, _) => Ok(cells),
            ParsedColumn::Ambiguous(column) => {
                let name = names.as_ref().map_or_else(|| index.to_string(), |names| names[index].clone());
                let (text, row) = (column.text.clone(), column.row);
                let Some((numbers, is_grouped)) = notation.resolve(column) else {
                    let message = format!(
                        "{text:?} could have a decimal mark or a thousands separator; write the numbers with \
                         a decimal point and no separators"
                    );
                    let location = super::describe_row(lines.as_deref(), row);
                    return Err(Error::data(format!("{location}, column {name:?}"), message));
                };
                notes.extend(
                    is_grouped.then(|| format!("read {text:?} in column {name:?} as {}", numbers[row])),
                );
                Ok(Cells::Numbers(numbers))
            }
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let table = match names {
            Some(names) => Table::new(names.into_iter().zip(columns)),
            None => Table::unnamed(columns),
        };
        Ok(Table { lines, notes, ..table? })
    }
}

/// The names at `indices`, with each empty one replaced as pandas does it.
fn fill_empty_names(names: &[String], indices: &[usize]) -> Vec<String> {
    // A table that pandas has saved, read and saved again has such a name already.
    let existing = HashSet::<&String>::from_iter(names);
    let fill = |&index: &usize| match &names[index][..] {
        "" => ([format!("Unnamed: {index}")].into_iter())
            .chain((1..).map(|copy| format!("Unnamed: {index}.{copy}")))
            .find(|name| !existing.contains(name))
            .expect("the candidates are infinite"),
        name => name.into(),
    };
    indices.iter().map(fill).collect()
}
