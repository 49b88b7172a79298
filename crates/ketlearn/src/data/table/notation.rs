//! Decimal marks and thousands separators, and the conversion of columns that depends on them.

use super::string_column::{ColumnType, StringColumn};
use super::{Cells, Texts, cell};

/// Thousands separators that cannot be decimal marks.
const GROUP_SEPARATORS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The number in a cell, which may have thousands separators, or NaN for a missing value.
    #[inline]
    pub fn parse(self, text: &str) -> Option<f64> {
        match self {
            Self::Point => cell::number(text).or_else(|| parse_grouped(text, '.', ',')),
            Self::Comma => cell::comma_number(text).or_else(|| parse_grouped(text, ',', '.')),
        }
    }

    fn parse_column(self, column: &StringColumn) -> Option<Vec<f64>> {
        column.cells().map(|text| self.parse(text)).collect()
    }
}

/// The number in a cell with either decimal mark, or NaN for a missing value.
pub(crate) fn parse_any_notation(text: &str) -> Option<f64> {
    DecimalMark::Point.parse(text).or_else(|| DecimalMark::Comma.parse(text))
}

/// Whether a cell holds a number with either decimal mark, and not a missing value.
pub(crate) fn is_number(text: &str) -> bool {
    parse_any_notation(text).is_some_and(|number| !number.is_nan())
}

/// Parses a number such as `-1,234,567.8`, or `12,34,567` in Indian grouping.
fn parse_grouped(text: &str, decimal_mark: char, other_mark: char) -> Option<f64> {
    let digits = text.trim_start_matches(['+', '-', '−']);
    let (integer, fraction) = digits.split_once(decimal_mark).unwrap_or((digits, ""));
    let separator = integer.chars().find(|c| *c == other_mark || GROUP_SEPARATORS.contains(c))?;
    let groups = Vec::from_iter(integer.split(separator));
    let [first, middle @ .., last] = &groups[..] else { return None };
    let has_length = |length| middle.iter().all(|group| group.len() == length);
    let is_valid =
        groups.iter().chain([&fraction]).all(|part| part.bytes().all(|byte| byte.is_ascii_digit()))
            && (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && (has_length(3) || (separator == ',' && has_length(2)))
            && last.len() == 3;
    let sign = &text[..text.len() - digits.len()];
    is_valid.then(|| cell::number(&format!("{sign}{}.{fraction}", groups.concat())))?
}

/// A column after parsing, before the file's decimal mark is known.
pub(super) enum ParsedColumn {
    /// The cells, and the decimal mark that they require, if any.
    Resolved(Cells, Option<DecimalMark>),
    Ambiguous(AmbiguousColumn),
}

/// Numbers such as `1,234`, whose values depend on the decimal mark.
pub(super) struct AmbiguousColumn {
    with_point: Vec<f64>,
    with_comma: Vec<f64>,
    /// The first such cell, and its row.
    pub text: String,
    pub row: usize,
}

impl ParsedColumn {
    pub fn new(column: &StringColumn) -> Self {
        let parse = |mark: DecimalMark| mark.parse_column(column);
        if column.declared_type == ColumnType::Categorical {
            return Self::Resolved(Cells::Categories(Texts::from_raw(column.cells())), None);
        }
        let depends_on_mark = column.declared_type == ColumnType::Inferred && column.has_mark();
        let resolve = |numbers, mark| Self::Resolved(Cells::Numbers(numbers), mark);
        match (parse(DecimalMark::Point), depends_on_mark.then(|| parse(DecimalMark::Comma)).flatten()) {
            (None, None) => Self::Resolved(Cells::Text(Texts::from_raw(column.cells())), None),
            (Some(numbers), None) => resolve(numbers, depends_on_mark.then_some(DecimalMark::Point)),
            (None, Some(numbers)) => resolve(numbers, Some(DecimalMark::Comma)),
            (Some(with_point), Some(with_comma)) => {
                let differs = |&(row, _): &(usize, &str)| with_point[row].total_cmp(&with_comma[row]).is_ne();
                match column.cells().enumerate().find(differs) {
                    Some((row, text)) => {
                        Self::Ambiguous(AmbiguousColumn { with_point, with_comma, text: text.into(), row })
                    }
                    None => resolve(with_point, None),
                }
            }
        }
    }
}

/// What the columns of a file show about its decimal mark.
pub(super) struct FileNotation {
    separator: u8,
    requires_point: bool,
    requires_comma: bool,
    has_ambiguous_comma: bool,
}

impl FileNotation {
    pub fn new(columns: &[ParsedColumn], separator: u8) -> Self {
        let requires = |mark| {
            columns
                .iter()
                .any(|column| matches!(column, ParsedColumn::Resolved(_, Some(own)) if *own == mark))
        };
        Self {
            separator,
            requires_point: requires(DecimalMark::Point),
            requires_comma: requires(DecimalMark::Comma),
            has_ambiguous_comma: (columns.iter())
                .any(|column| matches!(column, ParsedColumn::Ambiguous(cells) if cells.text.contains(','))),
        }
    }

    /// The values of a column and whether its marks separate thousands, unless the file does not determine that.
    pub fn resolve(&self, column: AmbiguousColumn) -> Option<(Vec<f64>, bool)> {
        let has_comma = column.text.contains(',');
        // A locale with decimal commas separates cells by semicolons, and one with decimal points by commas.
        let is_point = match (self.requires_point, self.requires_comma, self.separator) {
            (true, true, _) => return None,
            (true, false, _) | (false, false, b',') => true,
            (false, true, b',') if !has_comma => return None,
            (false, true, _) => false,
            (false, false, b';') if has_comma => false,
            (false, false, _) if self.has_ambiguous_comma => return None,
            (false, false, _) => true,
        };
        Some((if is_point { column.with_point } else { column.with_comma }, is_point == has_comma))
    }
}
