//! Which columns of a table of edges hold the source, the target and the weight.

use crate::data::table::Cells;
use crate::error::format_names;
use crate::{Error, Result};

const SOURCE_NAMES: [&str; 5] = ["source", "from", "src", "origin", "start"];
const TARGET_NAMES: [&str; 6] = ["target", "to", "dst", "dest", "destination", "end"];
const WEIGHT_NAMES: [&str; 2] = ["weight", "weights"];

/// Other names of an endpoint, which do not give the direction.
const ENDPOINT_NAMES: [&str; 3] = ["head", "tail", "node"];

/// Words in the name of a column that holds times.
const TIME_WORDS: &str = "timestamp timestamps time datetime date t ts unixts unixtime epoch year month week day \
                          hour step timestep frame snapshot period when since at created updated";

/// Words in the name of a column that identifies or classifies edges.
const LABEL_WORDS: &str = "id key index label type kind class category relation layer group color sign port";

/// The ranges of years, of `yyyymmdd` dates, and of Unix times from 1980 to 2100 in s, ms, µs and ns.
const TIME_RANGES: [[f64; 2]; 6] =
    [[1900.0, 2100.0], [1.9e7, 2.1e7], [3.2e8, 4.1e9], [3.2e11, 4.1e12], [3.2e14, 4.1e15], [3.2e17, 4.1e18]];

/// The source of the edge weights.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum WeightColumn<'a> {
    /// The column `weight`, or else the only column beside the endpoints, unless that holds times, ids or labels.
    #[default]
    Auto,
    /// The column of this name.
    Named(&'a str),
    /// Every edge has weight 1.
    Unweighted,
}

/// The indices of the columns that define edges.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct EdgeColumns {
    /// The source and the target.
    pub endpoints: [usize; 2],
    /// The weight, if there is one.
    pub weight: Option<usize>,
    /// The reason for the choice of the weight, if its name does not make that evident.
    pub note: Option<String>,
}

impl EdgeColumns {
    /// Selects among columns with these `names`. `get_cells` returns a column whose values matter to the choice.
    pub fn select<E: From<Error>>(
        names: &[String],
        weight: WeightColumn<'_>,
        mut get_cells: impl FnMut(usize) -> Result<Cells, E>,
    ) -> Result<Self, E> {
        let named_weight = match weight {
            WeightColumn::Named(name) => Some(find_weight(names, name)?),
            _ => find_column(names, &WEIGHT_NAMES),
        };
        let mut other_columns = Vec::from_iter((0..names.len()).filter(|&index| Some(index) != named_weight));
        let named_endpoints = find_endpoints(names);
        // Temporal networks are published with a weight and a time.
        let max_count = if named_endpoints.is_some() { usize::MAX } else { 4 };
        let endpoints =
            named_endpoints.or(other_columns.first_chunk().copied()).filter(|_| names.len() <= max_count);
        let endpoints = endpoints.ok_or_else(|| describe_column_count(names))?;
        other_columns.retain(|index| !endpoints.contains(index));
        if weight == WeightColumn::Unweighted || named_weight.is_some() {
            let weight = named_weight.filter(|_| weight != WeightColumn::Unweighted);
            return Ok(Self { endpoints, weight, note: None });
        }
        let mut candidates = Vec::new();
        for &index in other_columns.iter().filter(|_| other_columns.len() == 1 || named_endpoints.is_none()) {
            if !is_attribute_name(&names[index]) && could_be_weights(&get_cells(index)?) {
                candidates.push(index);
            }
        }
        let note = match candidates[..] {
            [] if other_columns.is_empty() => None,
            [] => {
                let ignored = Vec::from_iter(other_columns.iter().map(|&index| names[index].clone()));
                Some(format!("the edges are unweighted; not read as weights: {}", format_names(&ignored)))
            }
            [index] => Some(format!("read the column {:?} as weights", names[index])),
            _ => return Err(describe_column_count(names).into()),
        };
        Ok(Self { endpoints, weight: candidates.pop(), note })
    }
}

fn describe_column_count(names: &[String]) -> Error {
    let message = format!(
        "it has {} column(s), {}; it needs a source, a target and optionally a weight, or a header with \
         \"source\" and \"target\"",
        names.len(),
        format_names(names)
    );
    Error::data("the list of edges", message)
}

/// Whether `name` is one of `words`, in any letter case and with any number after it.
fn matches_name(name: &str, words: &[&str]) -> bool {
    words.contains(&name.to_lowercase().trim_end_matches(|c: char| c.is_ascii_digit() || c == '_'))
}

fn find_column(names: &[String], words: &[&str]) -> Option<usize> {
    names.iter().position(|name| matches_name(name, words))
}

fn find_weight(names: &[String], name: &str) -> Result<usize> {
    (names.iter().position(|other| other == name))
        .or_else(|| names.iter().position(|other| other.to_lowercase() == name.to_lowercase()))
        .ok_or_else(|| {
            Error::invalid(
                "weight",
                format!("one of the columns {}", format_names(names)),
                format!("{name:?}"),
            )
        })
}

/// The columns of the source and the target, if `names` identify both.
pub(super) fn find_endpoints(names: &[String]) -> Option<[usize; 2]> {
    Some([find_column(names, &SOURCE_NAMES)?, find_column(names, &TARGET_NAMES)?])
}

pub(super) fn is_endpoint_name(name: &str) -> bool {
    [&SOURCE_NAMES[..], &TARGET_NAMES, &ENDPOINT_NAMES].iter().any(|words| matches_name(name, words))
}

/// Whether the last word of a name such as `created_at` or `EdgeId` denotes a time or a label.
/// A rate such as `trips_per_day` does not.
fn is_attribute_name(name: &str) -> bool {
    let name = name.split(['(', '[']).next().unwrap_or_default();
    let name = name.trim_end_matches(|c: char| !c.is_alphabetic());
    let last_word = name.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let last_capitalized = last_word.rfind(char::is_uppercase).map_or(last_word, |start| &last_word[start..]);
    let matches = |word: &str| {
        word.eq_ignore_ascii_case(last_word)
            || (word.len() > 1 && word.eq_ignore_ascii_case(last_capitalized))
    };
    let is_rate = name.split([' ', '_', '-']).any(|word| word.eq_ignore_ascii_case("per"));
    name.to_lowercase().contains("timestamp")
        || (!is_rate && TIME_WORDS.split(' ').chain(LABEL_WORDS.split(' ')).any(matches))
}

/// Whether a column holds numbers, valid or not, that are not times.
fn could_be_weights(cells: &Cells) -> bool {
    match cells {
        Cells::Numbers(numbers) => !TIME_RANGES.iter().any(|&[min, max]| {
            // Only a Unix time has a fractional part.
            let is_time = |x: &f64| (min..=max).contains(x) && (min > 1e8 || x.fract() == 0.0);
            numbers.iter().filter(|x| !x.is_nan()).all(is_time)
        }),
        Cells::Text(texts) => {
            texts.is_numeric() || texts.levels().iter().any(|level| level.parse::<f64>().is_ok())
        }
        Cells::Categories(_) => false,
    }
}
