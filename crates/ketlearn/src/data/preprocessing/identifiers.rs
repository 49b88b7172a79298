//! Recognizing the columns that only identify rows. A name can support that conclusion, but never suffices.

use std::collections::HashSet;

use crate::data::table::Texts;

/// With fewer rows, distinct small integers can be a coincidence.
const MIN_COUNTER_ROWS: usize = 20;

/// The fraction of a counter's values that a training split keeps at least.
const MIN_COUNTER_DENSITY: f64 = 0.45;

/// A random split of a counter from 0 or 1 almost surely keeps a value that is at most this.
const MAX_COUNTER_START: f64 = 10.0;

/// The minimum fraction of a column of identifiers that is present and distinct.
const MIN_DISTINCT_FRACTION: f64 = 0.98;

/// Whether nearly every value of a text column is unique. `counts` has the number of observations of each level.
pub fn is_unique_text(texts: &Texts, counts: &[f64]) -> bool {
    let unique_count = counts.iter().filter(|&&count| count == 1.0).count();
    (unique_count > 2 && unique_count as f64 >= 0.9 * counts.iter().sum::<f64>()) || texts.is_prose()
}

/// Whether a numeric column has a name such as `PassengerId`, and its values are unique integers or a saved index.
pub fn is_named_identifier(name: &str, values: &[f64]) -> bool {
    const INDEX_NAMES: &str = "# index idx row rowid rownames rownumber rownum rowno rowindex level0 no nr sno slno \
                               srno serialno serialnumber sampleno samplenumber";
    let normalized = name.to_lowercase().replace([' ', '_', '-', '.'], "");
    let is_index_name =
        name.starts_with("Unnamed: 0") || INDEX_NAMES.split(' ').any(|known| known == normalized);
    // The index of concatenated tables restarts at each one.
    let increments = || values.array_windows().filter(|&&[previous, next]| next == previous + 1.0).count();
    (is_index_name || is_id_name(name))
        && are_integers(values)
        && (are_distinct(values) || (is_index_name && 10 * increments() >= 9 * values.len()))
}

/// Whether a name says that a column's values are labels, as `store_id` does.
pub fn is_id_name(name: &str) -> bool {
    name.to_lowercase().rsplit([' ', '_', '-', '.']).next() == Some("id")
        || name.ends_with("Id")
        || name.strip_suffix("ID").is_some_and(|stem| stem.ends_with(char::is_lowercase))
}

/// Whether the values count rows from 0, 1 or a power of ten such as 1,000, or are a training split of such a counter.
/// Years and ages do not. A few values may be missing or repeated.
pub fn is_row_counter(numbers: &[f64]) -> bool {
    let values = Vec::from_iter(numbers.iter().copied().filter(|x| !x.is_nan()));
    let [min, max] = values.iter().fold([f64::MAX, f64::MIN], |[min, max], &x| [min.min(x), max.max(x)]);
    let row_count = values.len() as f64;
    let origin = if min >= 1000.0 { 10f64.powi(min.log10() as i32) } else { 0.0 };
    // Unshuffled cross-validation removes the first rows of each class.
    let is_sorted_split = || values.is_sorted() && max - min >= row_count;
    values.len() >= MIN_COUNTER_ROWS
        && row_count >= MIN_DISTINCT_FRACTION * numbers.len() as f64
        && min >= 0.0
        && row_count >= MIN_COUNTER_DENSITY * (max - origin)
        && are_integers(&values)
        && (min - origin <= MAX_COUNTER_START || is_sorted_split())
        && are_distinct(&values)
}

pub fn are_integers(values: &[f64]) -> bool {
    values.iter().all(|x| x.fract() == 0.0)
}

fn are_distinct(values: &[f64]) -> bool {
    let distinct_count = HashSet::<_>::from_iter(values.iter().map(|x| x.to_bits())).len();
    distinct_count as f64 >= MIN_DISTINCT_FRACTION * values.len() as f64
}
