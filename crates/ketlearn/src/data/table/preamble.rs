//! Everything above the data in delimited text: comments, titles, the header and a row of units.

use std::collections::HashSet;

use super::cell;
use super::csv::{Content, Header};
use super::dialect::{Row, Sample, find_mode};
use super::header::{find_words_above_numbers, is_header, is_rule, is_unit_row, is_unlike_data, is_word};
use super::records::{Source, Syntax, has_comment_prefix};
use crate::{Error, Result};

/// The maximum number of rows between the header and the data. Data loggers write units and a description.
const MAX_UNIT_ROWS: usize = 2;

/// Splits off the comment lines at the start of `text`. Returns the last one, and the remaining text.
pub(super) fn split_leading_comments(text: &str) -> (Option<&str>, Source<'_>) {
    let (mut last_comment, mut source) = (None, Source { text, first_line: 1 });
    for line in text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }) {
        if has_comment_prefix(line.trim()) {
            last_comment = Some(line.trim());
        } else if !line.trim().is_empty() {
            break;
        }
        source = Source { text: &source.text[line.len()..], first_line: source.first_line + 1 };
    }
    (last_comment, source)
}

pub(super) struct Preamble {
    /// The number of records above the data.
    pub record_count: usize,
    pub width: usize,
    pub names: Option<Vec<String>>,
    /// The line of the first row, if that is the header.
    pub header_line: Option<u64>,
    pub comment_names: Option<Vec<String>>,
    pub notes: Vec<String>,
}

impl Preamble {
    /// The preamble of the sampled rows, which follow `comment`. It is `None` if there is no row.
    pub fn detect(
        sample: &Sample,
        comment: Option<&str>,
        header: Header,
        content: Content,
    ) -> Result<Option<Self>> {
        let (syntax, width) = (sample.syntax, find_width(sample));
        let (comments, rows): (Vec<_>, Vec<_>) = sample
            .rows
            .iter()
            .cloned()
            .partition(|row| syntax.is_comment(&row.cells[0], row.cells.len(), width));
        let title_count = count_titles(sample, &rows, width, header);
        let Some((first, rest)) = rows[title_count..].split_first() else { return Ok(None) };
        let mut notes = Vec::from_iter(
            (title_count > 0)
                .then(|| format!("skipped {title_count} title line(s) above line {}", first.line)),
        );

        // NumPy and SNAP write the header as a comment.
        let late_comment = comments.iter().rfind(|row| row.line < first.line).map(|row| row.cells.join(" "));
        let comment = late_comment.as_deref().filter(|_| syntax.separator == b' ').or(comment);
        let comment_names = comment.and_then(|comment| split_comment(comment, syntax, first.cells.len()));
        // Any text can name a node, so among edges only a row that lacks an endpoint can be units.
        let is_edge =
            |row: &Row| row.cells.iter().take(2).all(|text| !text.is_empty()) && !is_rule(&row.cells);
        let can_have_units = content == Content::Table || !rest.first().is_some_and(is_edge);
        let unit_count = if can_have_units { count_unit_rows(rest) } else { 0 };
        let data = &rest[unit_count..];
        let accepts_comment =
            header == Header::Present || (header, content) == (Header::Auto, Content::Table);
        if accepts_comment
            && comment_names.is_some()
            && title_count == 0
            && !is_unlike_data(&first.cells, data)
        {
            let (record_count, width) = (first.index, first.cells.len());
            let (names, comment_names) = (comment_names, None);
            return Ok(Some(Self { record_count, width, names, header_line: None, comment_names, notes }));
        }

        let has_index = header != Header::Absent && has_unnamed_index(first, data, syntax);
        let cells =
            Vec::from_iter(has_index.then(String::new).into_iter().chain(first.cells.iter().cloned()));
        let has_header = match (header, content) {
            (Header::Auto, Content::Table) => is_header(&cells, data).ok_or_else(|| {
                let message = "it could hold the names of the columns or a row of data; say whether the file \
                               has a header (--header yes or --header no)";
                Error::data(format!("line {}", first.line), message)
            })?,
            _ => header != Header::Absent,
        };
        let mut record_count = first.index + usize::from(has_header);
        for row in rest[..unit_count].iter().filter(|_| has_header) {
            record_count = row.index + 1;
            notes.extend((!is_rule(&row.cells)).then(|| format!("skipped the units on line {}", row.line)));
        }
        if !has_header && header == Header::Auto {
            notes.push(format!("found no header, so the columns are named 0 to {}", cells.len() - 1));
        }
        let (width, header_line) = (cells.len(), has_header.then_some(first.line));
        Ok(Some(Self {
            record_count,
            width,
            names: has_header.then_some(cells),
            header_line,
            comment_names,
            notes,
        }))
    }
}

/// The most frequent number of cells in a row.
fn find_width(sample: &Sample) -> usize {
    let is_comment = |row: &&Row| has_comment_prefix(&row.cells[0]) && sample.syntax.separator == b' ';
    find_mode(sample.rows.iter().filter(|row| !is_comment(row)).map(|row| row.cells.len())).0
}

/// The number of rows of text above the table.
fn count_titles(sample: &Sample, rows: &[Row], width: usize, header: Header) -> usize {
    let has_words = |row: &Row| row.cells.iter().any(|text| is_word(text));
    if sample.syntax.separator == b' ' {
        let count = rows.iter().take_while(|row| row.cells.len() != width && has_words(row)).count();
        // Directly above data, the last of them is a header that lacks a name or has spaces in its names.
        let ends_with_header = header != Header::Absent
            && rows[..count].last().is_some_and(|row| row.cells.len() + 1 >= width.max(3))
            && rows[count..]
                .split_first()
                .is_some_and(|(first, rest)| !is_unlike_data(&first.cells, &rest[count_unit_rows(rest)..]));
        return count - usize::from(ends_with_header);
    }
    // One column beside empty ones is not a list of titles.
    if width > 1 && !sample.has_several_columns() {
        return 0;
    }
    let usual_filled = find_mode(rows.iter().map(Row::count_filled)).0;
    let is_title = |row: &&Row| {
        let is_single_cell = width > 1 && row.cells[1..].iter().all(String::is_empty);
        // A header may lack the name of an index, but no more.
        let filled = row.count_filled();
        let is_sparse = filled + 1 < usual_filled && (2 * filled <= usual_filled || row.cells.len() < width);
        match header {
            Header::Absent => is_single_cell && has_words(row) && usual_filled > 2,
            _ => is_single_cell || (is_sparse && has_words(row)),
        }
    };
    let count = rows.iter().take_while(is_title).count();
    count + usize::from(header != Header::Absent && starts_with_group_names(&rows[count..]))
}

/// Whether the first row names groups of columns, with empty cells between them, above the header.
fn starts_with_group_names(rows: &[Row]) -> bool {
    let [groups, names, data @ ..] = rows else { return false };
    let last_filled = groups.cells.iter().rposition(|text| !text.is_empty()).unwrap_or(0);
    groups.cells[..last_filled].iter().skip(1).any(String::is_empty)
        && names.cells.iter().all(|text| is_word(text))
        && !find_words_above_numbers(&names.cells, data).is_empty()
}

/// The number of rules and rows of units at the start of `rows`.
fn count_unit_rows(rows: &[Row]) -> usize {
    let is_match = |&count: &usize| {
        rows[..count].iter().all(|row| is_rule(&row.cells) || is_unit_row(&row.cells, &rows[count..]))
    };
    (1..=MAX_UNIT_ROWS.min(rows.len())).rfind(is_match).unwrap_or(0)
}

/// The words of a comment, if it has `width` of them.
fn split_comment(comment: &str, syntax: Syntax, width: usize) -> Option<Vec<String>> {
    let text = comment.trim_start_matches(['#', '%']).trim_start();
    // In `# of rooms` and `% change`, the marker is part of a name. In `#<tab>`, it is a name.
    let is_name = text.starts_with("of ") || comment.starts_with('%');
    let texts = if is_name && syntax.separator != b' ' { [comment, text] } else { [text, comment] };
    let syntaxes = match syntax.separator {
        b' ' => vec![(texts[0], Syntax::new(b',')), (texts[0], Syntax { merges_runs: true, ..syntax })],
        _ => texts.map(|text| (text, syntax)).into(),
    };
    (syntaxes.into_iter())
        .filter_map(|(text, syntax)| Sample::new(Source { text, first_line: 1 }, syntax).rows.pop())
        .map(|row| row.cells)
        .find(|cells| cells.len() == width && width > 1)
}

/// Whether `rows` start with a column of row names, above which R writes no cell.
fn has_unnamed_index(header: &Row, rows: &[Row], syntax: Syntax) -> bool {
    let (width, mut names) = (header.cells.len(), HashSet::new());
    let is_row_name = |(row, number): (&Row, i32)| match syntax.separator {
        // Among commas, a decimal mark can also cause one more cell.
        b',' => cell::number(&row.cells[0]) >= Some(number.into()),
        _ => names.insert(row.cells[0].clone()),
    };
    rows.len() > 1
        && rows.iter().all(|row| row.cells.len() == width + 1 && !row.cells[width].is_empty())
        && rows.iter().zip(1..).all(is_row_name)
}
