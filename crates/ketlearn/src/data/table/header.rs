//! Classifying the first rows of a table as names, units or data, by comparison with the rows below them.

use super::cell;
use super::dialect::Row;
use super::notation::{is_number, parse_any_notation};

fn get_column(rows: &[Row], column: usize) -> impl Iterator<Item = &String> {
    rows.iter().filter_map(move |row| row.cells.get(column))
}

/// The numbers in a column, if it has some and otherwise only missing values.
fn parse_column(rows: &[Row], column: usize) -> Option<Vec<f64>> {
    let numbers =
        get_column(rows, column).map(|text| parse_any_notation(text)).collect::<Option<Vec<_>>>()?;
    Some(Vec::from_iter(numbers.into_iter().filter(|x| !x.is_nan()))).filter(|numbers| !numbers.is_empty())
}

/// Whether a cell is neither a number nor a missing value.
pub(super) fn is_word(text: &str) -> bool {
    parse_any_notation(text).is_none()
}

/// The cells that are words above a numeric column.
pub(super) fn find_words_above_numbers<'a>(cells: &'a [String], rows: &[Row]) -> Vec<&'a String> {
    let is_match = |&(column, text): &(usize, &String)| is_word(text) && parse_column(rows, column).is_some();
    cells.iter().enumerate().filter(is_match).map(|(_, text)| text).collect()
}

fn has_recurring_cell(cells: &[String], column: usize, rows: &[Row]) -> bool {
    get_column(rows, column).any(|text| *text == cells[column])
}

/// Whether `cells` cannot be a row of data like `rows`.
pub(super) fn is_unlike_data(cells: &[String], rows: &[Row]) -> bool {
    !find_words_above_numbers(cells, rows).is_empty()
        || (0..cells.len())
            .all(|column| !is_number(&cells[column]) && !has_recurring_cell(cells, column, rows))
}

/// Whether `cells` are a rule such as `---`, as below the header of a Markdown table.
pub(super) fn is_rule(cells: &[String]) -> bool {
    cells.iter().any(|text| text.contains("---"))
        && cells.iter().all(|text| text.chars().all(|c| "-+: ".contains(c)))
}

/// Whether `cells` are the units of the columns of `rows`, and not a row of data with an invalid number.
pub(super) fn is_unit_row(cells: &[String], rows: &[Row]) -> bool {
    let words = find_words_above_numbers(cells, rows);
    let filled_columns = || (0..cells.len()).filter(|&column| !cell::is_missing(&cells[column]));
    // `1` is the unit of a dimensionless quantity.
    let dimensionless_count = cells.iter().filter(|text| *text == "1").count();
    let has_data = filled_columns().any(|column| match &cells[column][..] {
        "1" => dimensionless_count >= words.len(),
        text => is_number(text) || (is_word(text) && has_recurring_cell(cells, column, rows)),
    });
    let has_units = match words[..] {
        [] => {
            let is_dash = |column: usize| matches!(&cells[column][..], "-" | "–");
            filled_columns().next().is_some()
                && filled_columns().all(|column| is_dash(column) && parse_column(rows, column).is_some())
        }
        [word] => {
            word.chars().count() <= 3
                || word.starts_with(['(', '['])
                || cells.iter().filter(|text| is_word(text)).count() == 1
        }
        _ => true,
    };
    has_units && !has_data
}

/// Whether `cells` name the columns of `rows`, unless that is ambiguous.
pub(super) fn is_header(cells: &[String], rows: &[Row]) -> Option<bool> {
    let (columns, numbers): (Vec<_>, Vec<_>) = (cells.iter().enumerate())
        .filter_map(|(column, text)| Some((column, parse_any_notation(text).filter(|x| !x.is_nan())?)))
        .unzip();
    if !find_words_above_numbers(cells, rows).is_empty() {
        return (2 * numbers.len() <= cells.len() || is_sequence(&numbers)).then_some(true);
    }
    if numbers.is_empty() {
        return (!(0..cells.len()).all(|column| has_recurring_cell(cells, column, rows))).then_some(true);
    }
    let data: Vec<_> = columns.iter().map(|&column| parse_column(rows, column).unwrap_or_default()).collect();
    let outlier_count =
        numbers.iter().zip(&data).filter(|(number, column)| !is_near(**number, column)).count();
    let fraction_count = data.iter().flatten().filter(|x| x.fract() != 0.0).count();
    let has_integers_above_fractions = numbers.len() > 1
        && numbers.iter().all(|x| x.fract() == 0.0)
        && 2 * fraction_count > data.concat().len();
    match (is_sequence(&numbers), 10 * outlier_count <= numbers.len()) {
        (true, is_similar) if has_integers_above_fractions || !is_similar => Some(true),
        (false, true) => Some(false),
        _ => None,
    }
}

/// Whether numbers are like indices, years or wavelengths: evenly spaced, or many and monotonic.
fn is_sequence(numbers: &[f64]) -> bool {
    let steps: Vec<_> = numbers.array_windows().map(|[a, b]| b - a).collect();
    let is_monotonic = steps.iter().all(|step| step * steps[0] > 0.0);
    let is_even = steps.iter().all(|step| (step - steps[0]).abs() <= 1e-6 * step.abs());
    numbers == [0.0, 1.0] || is_monotonic && (numbers.len() >= 8 || (numbers.len() >= 3 && is_even))
}

/// Whether `number` could come from the distribution of `values`.
fn is_near(number: f64, values: &[f64]) -> bool {
    let (min, max) =
        values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(a, b), &x| (a.min(x), b.max(x)));
    let margin = 3.0 * (max - min) + 0.25 * max.abs() + 1.0;
    (min - margin..=max + margin).contains(&number)
}
