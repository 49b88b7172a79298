//! Detecting the separator and the quote character of delimited text, from a sample of its first rows.

use super::notation::is_number;
use super::records::{Records, Source, Syntax, has_comment_prefix};

/// The maximum number of sampled rows.
const SAMPLE_ROWS: usize = 200;

/// The number of cells after which a sample of ten rows or more ends.
const SAMPLE_CELLS: usize = 100_000;

#[derive(Clone)]
pub(super) struct Row {
    pub cells: Vec<String>,
    pub line: u64,
    /// The number of records before this one.
    pub index: usize,
}

impl Row {
    pub fn count_filled(&self) -> usize {
        self.cells.iter().filter(|text| !text.is_empty()).count()
    }
}

/// The first non-empty rows of a text under one syntax, as far as they can be parsed.
pub(super) struct Sample {
    pub syntax: Syntax,
    pub rows: Vec<Row>,
    /// The most frequent width above 1, and the number of rows that have it.
    width: usize,
    votes: usize,
}

impl Sample {
    pub fn new(source: Source<'_>, syntax: Syntax) -> Self {
        let (mut records, mut rows, mut cell_count) = (Records::new(source, syntax), Vec::new(), 0);
        while rows.len() < SAMPLE_ROWS
            && (cell_count < SAMPLE_CELLS || rows.len() < 10)
            && records.advance().unwrap_or(false)
        {
            let cells: Vec<String> = records.cells().map(Into::into).collect();
            cell_count += cells.len();
            rows.push(Row { cells, line: records.line(), index: rows.len() });
        }
        let sample = Self { syntax, rows, width: 0, votes: 0 };
        let (width, votes) = find_mode(sample.voting_rows().map(|row| row.cells.len()).filter(|&n| n > 1));
        Self { width, votes, ..sample }
    }

    /// The sample under the syntax that splits the rows most consistently.
    pub fn detect(source: Source<'_>) -> Self {
        let sample = |separator| Self::detect_quote(source, Syntax::new(separator));
        // The last wins a tie, since a comma may be a decimal mark.
        let best = (b",;\t".map(sample).into_iter())
            .filter(|sample| sample.votes > 0 || sample.syntax.separator == b',')
            // A separator that only ends each line divides nothing.
            .max_by_key(|sample| (sample.votes, sample.has_several_columns()))
            .expect("the comma is always a candidate");
        let pipes = sample(b'|');
        let prefers_pipes = pipes.votes > best.votes || (pipes.votes == best.votes && pipes.explains(&best));
        let best = if prefers_pipes && pipes.has_majority() { pipes } else { best };
        let spaces = Self::detect_alignment(source);
        if spaces.is_preferred_to(&best) { spaces } else { best }
    }

    /// Single quotes are the quote character if they enclose separators.
    fn detect_quote(source: Source<'_>, syntax: Syntax) -> Self {
        let double = Self::new(source, syntax);
        if !double.rows.iter().flat_map(|row| &row.cells).any(|text| text.starts_with('\'')) {
            return double;
        }
        let single = Self::new(source, Syntax { quote: b'\'', ..syntax });
        // An apostrophe that opens no quote, as in `'90s`, would join rows or whole lines.
        let joins_rows = single.rows.iter().zip(&double.rows).any(|(a, b)| a.line != b.line);
        if single.votes >= double.votes && !joins_rows { single } else { double }
    }

    /// Two spaces enclose an empty cell, unless they pad aligned columns.
    fn detect_alignment(source: Source<'_>) -> Self {
        let [strict, aligned] = [false, true]
            .map(|merges_runs| Self::detect_quote(source, Syntax { merges_runs, ..Syntax::new(b' ') }));
        let has_runs = strict.voting_rows().any(|row| row.count_filled() < row.cells.len());
        if has_runs && aligned.votes >= strict.votes { aligned } else { strict }
    }

    fn voting_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| !has_comment_prefix(&row.cells[0]))
    }

    fn regular_rows(&self) -> impl Iterator<Item = &Row> {
        self.voting_rows().filter(|row| row.cells.len() == self.width)
    }

    fn regular_cells(&self) -> impl Iterator<Item = &String> {
        self.regular_rows().flat_map(|row| &row.cells)
    }

    fn has_majority(&self) -> bool {
        2 * self.votes > self.voting_rows().count()
    }

    pub fn has_several_columns(&self) -> bool {
        self.rows.iter().any(|row| row.count_filled() > 1)
    }

    /// Whether the separator of `other` occurs in these cells only within numbers, or as punctuation.
    fn explains(&self, other: &Self) -> bool {
        let separator = char::from(other.syntax.separator);
        self.regular_cells().all(|text| {
            text.split(separator).skip(1).all(|remainder| remainder.starts_with(' '))
                || (is_number(text) && !text.ends_with(separator))
        })
    }

    /// Whether this sample, which is split at spaces, is more plausible than `other`.
    fn is_preferred_to(&self, other: &Self) -> bool {
        // A title above tab-separated rows can have as many words as they have cells.
        let is_tabbed = other.syntax.separator == b'\t' && other.has_majority();
        let first_line = other.regular_rows().next().filter(|_| is_tabbed).map_or(0, |row| row.line);
        let vote_count = self.regular_rows().filter(|row| row.line >= first_line).count();
        let is_better =
            vote_count > other.votes || (vote_count == other.votes && other.has_unsplit_numbers());
        is_better && self.has_majority() && self.explains(other) && !self.is_column_of_phrases()
    }

    /// Whether most rows have a cell such as `18.0 8`.
    fn has_unsplit_numbers(&self) -> bool {
        let is_unsplit = |text: &String| {
            let words = Vec::from_iter(text.split_whitespace());
            !is_number(text) && words.array_windows().any(|[a, b]| is_number(a) && is_number(b))
        };
        2 * self.regular_rows().filter(|row| row.cells.iter().any(is_unsplit)).count() > self.votes
    }

    /// Whether the rows are one name above values such as `New York` or `12 kg`.
    fn is_column_of_phrases(&self) -> bool {
        self.voting_rows().next().is_some_and(|row| row.cells.len() == 1)
            && self.width == 2
            && self.regular_cells().filter(|text| is_number(text)).count() <= self.votes
    }
}

/// The most frequent value, or the largest of those, and its count.
pub(super) fn find_mode(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values.chunk_by(usize::eq).map(|run| (run[0], run.len())).max_by_key(|run| run.1).unwrap_or_default()
}
