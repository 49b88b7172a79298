//! Reading a [`Table`] from text with commas, semicolons, tabs, pipes or spaces between its cells.
//!
//! The reader only parses. A column whose cells are all numbers or missing becomes [numbers](super::Cells::Numbers),
//! and any other [text](super::Cells::Text); [`prepare`](crate::data::preprocessing) decides how each is used.

use super::dialect::Sample;
use super::format::decode_text;
use super::preamble::{Preamble, split_leading_comments};
use super::records::{Records, Syntax};
use super::string_column::StringColumn;
use super::{RawTable, Table};
use crate::{Error, Result};

/// Whether the first row names the columns.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Header {
    /// It does unless it is like the rows below it. A row that could be either is an error.
    #[default]
    Auto,
    /// It does, even if the names are numbers.
    Present,
    /// It does not.
    Absent,
}

/// What the rows of a file are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    Table,
    /// With [`Header::Auto`], the first row is returned as the header, and the caller classifies it.
    Edges,
}

/// Parses text. Comments, titles, units, totals, empty rows and spaces around cells are skipped.
pub fn parse(bytes: &[u8], header: Header) -> Result<Table> {
    read(&decode_text(bytes)?, None, header, Content::Table)?.into_table()
}

/// Splits text into cells. A `syntax` of `None` is detected.
pub(super) fn read(text: &str, syntax: Option<Syntax>, header: Header, content: Content) -> Result<RawTable> {
    let (comment, source) = split_leading_comments(text);
    let sample = syntax.map_or_else(|| Sample::detect(source), |syntax| Sample::new(source, syntax));
    let mut records = Records::new(source, sample.syntax);
    let Some(preamble) = Preamble::detect(&sample, comment, header, content)? else {
        // A syntax error in the first record also leaves the sample empty.
        records.advance()?;
        return Err(Error::data("the table", "it is empty; it needs a header and rows of data"));
    };
    let Preamble { record_count, width, names, header_line, comment_names, mut notes } = preamble;
    for _ in 0..record_count {
        records.advance()?;
    }
    let (mut columns, mut lines, mut comment_lines) =
        (vec![StringColumn::default(); width], Vec::new(), Vec::new());
    while records.advance()? {
        if records.is_comment(width) {
            comment_lines.push(records.line());
            continue;
        }
        records.fit_to_width(width)?;
        columns.iter_mut().zip(records.cells()).for_each(|(column, text)| column.push(text));
        lines.push(records.line());
    }
    if let [first_line, ..] = comment_lines[..] {
        notes.push(format!("skipped {} comment line(s), from line {first_line}", comment_lines.len()));
    }
    let (lines, separator) = (Some(lines), sample.syntax.separator);
    let mut table = RawTable { names, columns, header_line, comment_names, lines, separator, notes };
    // A node can be named "Total", but then its edge has both endpoints.
    if content == Content::Table
        || table.columns.iter().any(|column| column.last().is_empty() && !column.is_blank())
    {
        table.remove_totals();
    }
    Ok(table)
}
