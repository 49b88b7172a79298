//! A dictionary-encoded column of text.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::cell;
use super::notation::parse_any_notation;

/// The cells of a text column. Collect it from an iterator of `Option<&str>`, where `None` is a missing value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Texts {
    levels: Vec<String>,
    codes: Vec<Option<usize>>,
}

impl Texts {
    /// Cells from raw text. Each is trimmed, and `NA` and its synonyms are missing values.
    pub fn from_raw<'a>(cells: impl IntoIterator<Item = &'a str>) -> Self {
        // A no-break space looks like any other.
        let normalize = |text: &'a str| match text.is_ascii() {
            true => Cow::Borrowed(text),
            false => text.replace('\u{a0}', " ").into(),
        };
        cells
            .into_iter()
            .map(str::trim)
            .map(|text| (!cell::is_missing(text)).then(|| normalize(text)))
            .collect()
    }

    /// The distinct values, in order of first appearance.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// For each row, the position of its value in [`levels`](Self::levels), or `None` for a missing value.
    pub fn codes(&self) -> &[Option<usize>] {
        &self.codes
    }

    /// The value in `row`, or `None` for a missing value.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.codes[row].map(|code| self.levels[code].as_str())
    }

    /// The number of rows that hold each level.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len()];
        self.codes.iter().flatten().for_each(|&code| counts[code] += 1);
        counts
    }

    /// Whether this is a column of numbers, possibly with a stray word or with units.
    ///
    /// A few numbers beside a common word, as in `2, 3, 4, more`, are categories. So is `0, 1, 2, 3+`.
    pub(crate) fn is_numeric(&self) -> bool {
        if self.is_short_scale() {
            return false;
        }
        let (mut numbers, mut words) = (Vec::new(), Vec::new());
        for (level, count) in self.levels.iter().zip(self.counts()) {
            if cell::resembles_number(level) && !cell::resembles_date(level) {
                numbers.push(count);
            } else if cell::number(level).is_none() {
                words.push(count);
            }
        }
        let [number_cells, word_cells] = [&numbers, &words].map(|counts| counts.iter().sum::<usize>());
        let words_are_rare =
            number_cells > word_cells && (word_cells == 1 || 10 * word_cells <= number_cells);
        words_are_rare || (numbers.len() > 10 && words.len() <= 3) || self.has_unit()
    }

    /// Whether the values are a few numbers, and open ends that each occur more than once.
    fn is_short_scale(&self) -> bool {
        let others =
            || self.levels.iter().zip(self.counts()).filter(|(level, _)| cell::number(level).is_none());
        self.levels.len() <= 12
            && others().next().is_some()
            && others().all(|(level, count)| count > 1 && cell::is_open_ended(level))
    }

    /// Whether many different values are all numbers before one unit, as in `3.5 kg`. The days of one month are not.
    fn has_unit(&self) -> bool {
        fn unit(level: &str) -> Option<&str> {
            let unit = level.trim_start_matches(|c: char| c.is_ascii_digit() || "+-−.,".contains(c));
            cell::resembles_number(&level[..level.len() - unit.len()]).then_some(unit)
        }
        let first = self.levels.first().and_then(|level| unit(level));
        self.levels.len() > 10
            && first.is_some()
            && self.levels.iter().all(|level| unit(level) == first)
            && !self.levels.iter().all(|level| cell::resembles_date(level))
    }

    /// Whether most values occur once, as ids, names and free text do.
    pub(crate) fn rarely_repeats(&self) -> bool {
        let (distinct, filled) = (self.levels.len(), self.codes.iter().flatten().count());
        (distinct > 2 && distinct == filled) || (distinct > 10 && 2 * distinct > filled)
    }

    /// Whether the values are sentences, of which many occur once, as in a sparsely filled column of comments.
    pub(crate) fn is_prose(&self) -> bool {
        let word_count: usize = self.levels.iter().map(|level| level.split_whitespace().count()).sum();
        let counts = self.counts();
        let (unique_count, filled_count) =
            (counts.iter().filter(|&&count| count == 1).count(), counts.iter().sum());
        let are_unique_values_common =
            3 * unique_count >= self.levels.len() && 20 * unique_count >= filled_count;
        unique_count > 1 && word_count >= 4 * self.levels.len() && are_unique_values_common
    }

    /// The cells as numbers, with NaN for missing values, or else the row to report.
    pub(super) fn numbers(&self) -> Result<Vec<f64>, usize> {
        let values: Vec<_> =
            self.levels.iter().map(|level| cell::number(level).or_else(|| cell::truth(level))).collect();
        let mut invalid_codes = (0..values.len()).filter(|&code| values[code].is_none());
        // Among decimal commas or thousands separators, the cause is the word that kept the column from being parsed.
        let word = invalid_codes.clone().find(|&code| parse_any_notation(&self.levels[code]).is_none());
        match word.or_else(|| invalid_codes.next()) {
            Some(invalid_code) => {
                Err(self.codes.iter().take_while(|&&code| code != Some(invalid_code)).count())
            }
            None => {
                Ok(self.codes.iter().map(|&code| code.and_then(|c| values[c]).unwrap_or(f64::NAN)).collect())
            }
        }
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        rows.iter().map(|&row| self.get(row)).collect()
    }
}

impl<S: AsRef<str>> FromIterator<Option<S>> for Texts {
    fn from_iter<I: IntoIterator<Item = Option<S>>>(cells: I) -> Self {
        /// If most of this many first cells are distinct, capacity is reserved for all cells to be distinct.
        const SAMPLE_SIZE: usize = 4096;
        let (cells, state) = (cells.into_iter(), foldhash::fast::RandomState::default());
        let row_count = cells.size_hint().1.unwrap_or(0);
        let (mut indices, mut levels) = (HashTable::<u32>::new(), Vec::<String>::new());
        let mut intern = |row: usize, text: &str| {
            let hash = |&code: &u32| state.hash_one(&levels[code as usize][..]);
            if row == SAMPLE_SIZE && 2 * levels.len() > SAMPLE_SIZE {
                indices.reserve(row_count.saturating_sub(row), hash);
            }
            let entry = indices.entry(state.hash_one(text), |&code| levels[code as usize] == text, hash);
            let code = *entry
                .or_insert(levels.len().try_into().expect("2^32 distinct strings would not fit in memory"))
                .get() as usize;
            levels.extend((code == levels.len()).then(|| text.into()));
            code
        };
        let codes =
            cells.enumerate().map(|(row, cell)| cell.map(|text| intern(row, text.as_ref()))).collect();
        Self { levels, codes }
    }
}
