//! Parsing the text of one cell.

use unicode_normalization::UnicodeNormalization;

/// Whether `text` is a usual spelling of a missing value, in a column of any kind.
pub fn is_missing(text: &str) -> bool {
    const SPELLINGS: [&str; 10] = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "null", "\\N", "?"];
    // "Na" is sodium, and "Nat" is a name.
    !matches!(text, "Na" | "Nat") && SPELLINGS.iter().any(|spelling| spelling.eq_ignore_ascii_case(text))
}

/// Parses a number with a decimal point. Missing values, of which numeric columns have more spellings, are NaN.
pub fn number(text: &str) -> Option<f64> {
    const SPELLINGS: [&str; 10] = ["None", "missing", "na", "n.a.", "nil", "-", "--", "–", "—", "."];
    let is_missing =
        || is_missing(text) || SPELLINGS.iter().any(|spelling| spelling.eq_ignore_ascii_case(text));
    let negative = || text.strip_prefix('−')?.parse().ok().map(|magnitude: f64| -magnitude);
    text.parse().ok().or_else(negative).or_else(|| is_missing().then_some(f64::NAN))
}

/// Like [`number`], with a decimal comma.
pub fn comma_number(text: &str) -> Option<f64> {
    if text.contains('.') { number(text).filter(|x| x.is_nan()) } else { number(&text.replace(',', ".")) }
}

/// Whether `text` is formatted as a quantity, such as `1.5`, `$1,200` or `12 %`.
pub fn resembles_number(text: &str) -> bool {
    let bare = text.trim_matches(|c: char| "+-−$€£¥%()".contains(c) || c.is_whitespace());
    let grouped = bare.chars().all(|c| c.is_ascii_digit() || ".,'’".contains(c) || c.is_whitespace());
    (grouped && bare.contains(|c: char| c.is_ascii_digit())) || number(text).is_some_and(|x| !x.is_nan())
}

/// Whether `text` starts with a date or a time, such as `2024-01-31`, `1/31/24`, `31 Jan 2024` or `12:30`.
pub fn resembles_date(text: &str) -> bool {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    let start = text.split([' ', 'T']).next().unwrap_or_default();
    let lengths =
        |mark| Vec::from_iter(start.split(mark).map(|part| part.parse::<u16>().map_or(0, |_| part.len())));
    let is_day = |mark| matches!(lengths(mark)[..], [4, 1..=2, 1..=2] | [1..=2, 1..=2, 2 | 4]);
    let is_month = |word: &str| {
        word.len() >= 3
            && MONTHS
                .iter()
                .any(|month| month.get(..word.len()).is_some_and(|m| m.eq_ignore_ascii_case(word)))
    };
    let words = || text.split([' ', '-', '/', '.', ',']).filter(|word| !word.is_empty()).take(4);
    let numeric_word_count = words().filter(|word| word.starts_with(|c: char| c.is_ascii_digit())).count();
    numeric_word_count > 0
        && (['-', '/', '.'].into_iter().any(is_day)
            || matches!(lengths('-')[..], [4, 2])
            || matches!(lengths(':')[..], [1..=2, 2, ..])
            || (words().any(is_month) && words().count() <= 2 * numeric_word_count + 1))
        || is_part_of_a_year(text)
}

/// Whether `text` is a year with one or two small numbers, such as `03/2024`, `Q1 2024` or `1. März 2024`.
fn is_part_of_a_year(text: &str) -> bool {
    if !text.trim_start_matches('Q').starts_with(|c: char| c.is_ascii_digit()) || resembles_number(text) {
        return false;
    }
    let runs = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
    let mut numbers = Vec::from_iter(runs.map(|run| run.parse().unwrap_or(u16::MAX)));
    numbers.sort_unstable();
    matches!(numbers[..], [1..=53, 1900..=2099] | [1..=31, 1..=31, 1900..=2099])
}

/// Whether `text` is the open end of a scale, such as `3+` or `<5`.
pub fn is_open_ended(text: &str) -> bool {
    let bound = text.trim_start_matches(['<', '>', '=', '≤', '≥']).trim_end_matches('+');
    bound.len() < text.len() && bound.trim().parse().is_ok_and(f64::is_finite)
}

/// Parses `true` as 1 and `false` as 0, in any letter case, since programs differ in how they write Booleans.
pub fn truth(text: &str) -> Option<f64> {
    [("false", 0.0), ("true", 1.0)]
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text))
        .map(|pair| pair.1)
}

/// The text of a Boolean from a typed format, as pandas writes it to CSV.
pub(super) fn format_boolean(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

/// The canonical form of a category, so that `1.0` in one file and `1` in another are the same.
pub fn canonical(text: &str) -> String {
    match text.parse().ok().or_else(|| truth(text)) {
        // Larger integers would lose digits.
        Some(number) if f64::abs(number) < 1e15 => number.to_string(),
        _ => text.nfc().collect(),
    }
}

/// Normalizes the letter case and the Unicode form of a name.
pub fn folded(name: &str) -> String {
    name.trim().to_lowercase().nfkc().collect()
}
