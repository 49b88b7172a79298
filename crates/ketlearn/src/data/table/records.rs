//! The records of delimited text, with the line on which each starts.

use std::io::{self, Read};

use csv::{Reader, ReaderBuilder, StringRecord};

use super::cell;
use crate::{Error, Result, interrupt};

/// How a line is split into cells.
#[derive(Clone, Copy)]
pub(super) struct Syntax {
    /// A space stands for tabs too.
    pub separator: u8,
    pub quote: u8,
    /// Whether a run of separators counts as one, as in aligned columns.
    pub merges_runs: bool,
}

impl Syntax {
    pub const fn new(separator: u8) -> Self {
        Self { separator, quote: b'"', merges_runs: false }
    }

    /// Whether a record with this first cell and `cell_count` is a comment, in a table of `width` columns.
    pub fn is_comment(self, first_cell: &str, cell_count: usize, width: usize) -> bool {
        let has_hash = first_cell.starts_with('#') && !cell::is_missing(first_cell);
        match self.separator {
            b' ' => has_hash || has_comment_prefix(first_cell),
            b'\t' if has_comment_prefix(first_cell) && first_cell.len() > 1 => true,
            _ => has_hash && cell_count != width,
        }
    }
}

/// Whether `text` starts with `#` or `%` as a word of its own, unlike `#ff0000`.
pub(super) fn has_comment_prefix(text: &str) -> bool {
    let remainder = text.trim_start_matches(['#', '%']);
    remainder.len() < text.len() && remainder.chars().next().is_none_or(char::is_whitespace)
}

/// Text, and the number of its first line in the file.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub text: &'a str,
    pub first_line: u64,
}

/// Bytes, with tabs replaced by spaces if `replaces_tabs`.
struct TabFilter<'a> {
    bytes: &'a [u8],
    replaces_tabs: bool,
}

impl Read for TabFilter<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        if self.replaces_tabs {
            buffer[..count].iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = b' ');
        }
        Ok(count)
    }
}

/// Trims a cell, and removes the quotes that the parser leaves: single ones, and double ones after a space.
#[inline]
fn clean_cell(raw: &str) -> &str {
    let text = raw.trim();
    match text.as_bytes() {
        [b'"', .., b'"'] if raw.starts_with(' ') => &text[1..text.len() - 1],
        [b'\'', .., b'\''] => text[1..text.len() - 1].trim(),
        _ => text,
    }
}

/// The records of a text, one at a time in one buffer.
pub(super) struct Records<'a> {
    bytes: &'a [u8],
    syntax: Syntax,
    line_terminator: u8,
    reader: Reader<TabFilter<'a>>,
    current: StringRecord,
    scratch: StringRecord,
    /// The line and the offset at which `current` starts.
    line: u64,
    offset: usize,
}

impl<'a> Records<'a> {
    pub fn new(source: Source<'a>, syntax: Syntax) -> Self {
        let bytes = source.text.as_bytes();
        let reader = (ReaderBuilder::new().delimiter(syntax.separator).quote(syntax.quote))
            .has_headers(false)
            .flexible(true)
            .from_reader(TabFilter { bytes, replaces_tabs: syntax.separator == b' ' });
        let line_terminator = if source.text.contains('\n') { b'\n' } else { b'\r' };
        let (current, scratch) = Default::default();
        Self { bytes, syntax, line_terminator, reader, current, scratch, line: source.first_line, offset: 0 }
    }

    /// Advances to the next record that has a non-empty cell, and returns whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        while self.read_record()? {
            if !self.cells().all(str::is_empty) {
                if self.syntax.merges_runs {
                    self.remove_empty_cells();
                }
                if self.syntax.separator == b' ' {
                    self.join_attributes();
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_record(&mut self) -> Result<bool> {
        // The parser's own line count is wrong after CRLF and blank lines.
        let end = self.reader.position().byte() as usize;
        let offset = end + self.bytes[end..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        self.line +=
            memchr::memchr_iter(self.line_terminator, &self.bytes[self.offset..offset]).count() as u64;
        self.offset = offset;
        if self.reader.position().record().is_multiple_of(4096) {
            interrupt::check()?;
        }
        let has_record = self.reader.read_record(&mut self.current).map_err(|error| self.error(error))?;
        // After an unclosed quote, the rest of the file is the last cell.
        if has_record && self.reader.position().byte() as usize == self.bytes.len() {
            let last = self.current.iter().next_back().unwrap_or_default();
            let is_closed = self.bytes.trim_ascii_end().ends_with(&[self.syntax.quote])
                && !self.bytes.ends_with(last.as_bytes());
            if last.contains(char::from(self.line_terminator)) && !is_closed {
                return Err(self.error("a quote is opened and never closed"));
            }
        }
        Ok(has_record)
    }

    fn remove_empty_cells(&mut self) {
        self.scratch.clear();
        self.scratch.extend(self.current.iter().filter(|text| !text.is_empty()));
        std::mem::swap(&mut self.current, &mut self.scratch);
    }

    /// Rejoins a final `{'weight': 2}`, which NetworkX writes without quotes.
    fn join_attributes(&mut self) {
        if self.current.as_slice().ends_with('}')
            && let Some(start) = self.current.iter().position(|text| text.starts_with('{'))
        {
            let attributes = Vec::from_iter(self.current.iter().skip(start)).join(" ");
            self.current.truncate(start);
            self.current.push_field(&attributes);
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.current.iter().map(clean_cell)
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    /// Whether the current record is a comment line. One whose quote spans lines is not: it contains rows.
    pub fn is_comment(&self, width: usize) -> bool {
        self.syntax.is_comment(self.current[0].trim_start(), self.current.len(), width)
            && !self.current.as_slice().contains(['\n', '\r'])
    }

    /// Removes any padding from the current record, and fails unless that leaves `width` cells.
    pub fn fit_to_width(&mut self, width: usize) -> Result<()> {
        let cell_count = self.current.len();
        if cell_count == width || (cell_count > width && self.cells().skip(width).all(str::is_empty)) {
            return Ok(());
        }
        if self.syntax.separator.is_ascii_whitespace() {
            self.remove_empty_cells();
            if self.current.len() == width {
                return Ok(());
            }
        }
        Err(self.error(format!(
            "it has {cell_count} cells, but the first row has {width}; give every row a cell for each column, \
             and quote cells that contain the separator"
        )))
    }

    fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::data(format!("line {}", self.line), message)
    }
}
