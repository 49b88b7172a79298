//! The features that one column of a table becomes.

use std::collections::{BTreeMap, HashMap};

use ndarray::{Array2, ArrayViewMut2, s};
use serde::{Deserialize, Serialize};

use super::association::is_associated;
use super::scaling::find_quantile;
use super::time::{Cycle, DateOrder, parse_seconds};
use super::{Scale, Scaling, identifiers};
use crate::data::table::{Cells, Texts, cell};
use crate::{Error, Result, Table, Target};

/// The maximum number of distinct times that also get a one-hot feature each, as time slots and quarters need.
const MAX_TIME_LEVELS: usize = 16;

/// The minimum number of periods that a column must span. Over fewer, a trend is correlated with the cycle.
const MIN_PERIOD_COUNT: f64 = 3.0;

/// A category, where `None` is that of missing values.
pub(super) type Level = Option<String>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Encoding {
    /// The features of [`Numeric`].
    Number(Numeric),
    /// The seconds of a date, a time of day or a duration, then a one-hot feature for each of `levels`, and
    /// then the cosine and sine of the phase in each of `cycles`.
    Time {
        seconds: Numeric,
        order: DateOrder,
        is_ambiguous: bool,
        levels: Vec<f64>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        cycles: Vec<Cycle>,
    },
    /// A one-hot feature for each level, in order of decreasing frequency.
    Categories { levels: Vec<Level> },
    /// A one-hot feature for each of the first `one_hot_count` levels, and then `output_count` from the target.
    TargetEncoded {
        levels: Vec<Level>,
        one_hot_count: usize,
        output_count: usize,
        /// The features from the target, for each level. A model file stores them as a tensor.
        #[serde(skip)]
        values: Array2<f64>,
    },
    /// No feature.
    Dropped { reason: Reason },
}

/// The imputation and scaling of a column of numbers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Numeric {
    pub fill: f64,
    #[serde(rename = "gaps")]
    pub missing_count: usize,
    pub scaling: Scaling,
    /// Whether a second feature is 1 where the value is missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_indicator: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reason {
    Constant,
    Identifiers,
    Counter,
    Dates,
    Text,
}

/// One column of the training rows, and how to encode it.
pub(super) struct TrainingColumn<'a> {
    pub table: &'a Table,
    pub index: usize,
    /// The weight of each row, and the number of observations that it represents.
    pub weights: &'a [f64],
    pub counts: &'a [f64],
    pub scale: Scale,
    pub keep_constant: bool,
    /// The target, if the column may become several features. It selects the optional ones, and makes repeating
    /// integers under a name such as `store_id` categories.
    pub target: Option<&'a Target>,
}

impl TrainingColumn<'_> {
    pub fn fit_encoding(&self) -> Result<Encoding> {
        let (cells, name) = (&self.table.columns()[self.index], &self.table.names()[self.index]);
        match cells {
            Cells::Categories(texts) => return Ok(self.fit_categories(texts)),
            Cells::Text(texts) if let Some(encoding) = self.fit_time(texts) => return Ok(encoding),
            Cells::Text(texts) if !texts.is_numeric() => {
                let is_unique = identifiers::is_unique_text(texts, &sum_by_level(texts, self.counts).0);
                return Ok(if is_unique { Reason::Identifiers.into() } else { self.fit_categories(texts) });
            }
            _ => {}
        }
        let numbers = self.table.numbers(self.index)?;
        let present = Vec::from_iter(numbers.iter().copied().filter(|x| !x.is_nan()));
        Ok(if present.is_empty() {
            Reason::Constant.into()
        } else if !self.keep_constant && present.iter().all(|&x| x == present[0]) {
            self.fit_single_value(&cells.texts(), numbers.len() - present.len())
        } else if !self.has_repeated_rows() && identifiers::is_named_identifier(name, &present) {
            Reason::Identifiers.into()
        } else if self.target.is_some()
            && identifiers::is_id_name(name)
            && identifiers::are_integers(&present)
        {
            self.fit_categories(&cells.texts())
        } else {
            Encoding::Number(self.fit_numeric(&numbers))
        })
    }

    /// Whether most rows represent several observations, so that a value in one row is not unique.
    pub fn has_repeated_rows(&self) -> bool {
        2 * self.counts.iter().filter(|&&count| count > 1.0).count() > self.counts.len()
    }

    /// `numbers` has NaN for missing values, and at least one other value.
    fn fit_numeric(&self, numbers: &[f64]) -> Numeric {
        let weighted = numbers.iter().copied().zip(self.weights.iter().copied());
        let mut values = Vec::from_iter(weighted.filter(|(x, _)| !x.is_nan()));
        let scaling = Scaling::fit(&mut values, self.scale);
        Numeric {
            fill: find_quantile(&mut values, 0.5),
            missing_count: numbers.len() - values.len(),
            scaling,
            has_indicator: values.len() < numbers.len()
                && self.is_informative(numbers, |x| f64::from(x.is_nan())),
        }
    }

    /// Whether the feature that `compute_feature` derives from `numbers` is associated with the target.
    fn is_informative(&self, numbers: &[f64], compute_feature: impl Fn(f64) -> f64) -> bool {
        let compute_features = || Vec::from_iter(numbers.iter().copied().map(&compute_feature));
        self.target.is_some_and(|target| is_associated(&compute_features(), target, self.counts))
    }

    /// A column with one value is a flag if several rows lack it, and otherwise constant.
    fn fit_single_value(&self, texts: &Texts, missing_count: usize) -> Encoding {
        if missing_count > 1 { self.fit_categories(texts) } else { Reason::Constant.into() }
    }

    fn fit_categories(&self, texts: &Texts) -> Encoding {
        let (level_weights, missing_weight) = sum_by_level(texts, self.weights);
        let mut totals = BTreeMap::from_iter((missing_weight > 0.0).then_some((None, missing_weight)));
        for (level, weight) in texts.levels().iter().zip(level_weights) {
            *totals.entry(Some(cell::canonical(level))).or_default() += weight;
        }
        if totals.len() < 2 {
            return Reason::Constant.into();
        }
        let mut totals = Vec::from_iter(totals);
        totals.sort_by(|a, b| b.1.total_cmp(&a.1));
        Encoding::Categories { levels: totals.into_iter().map(|(level, _)| level).collect() }
    }

    /// The encoding of a column in which at least 90% of the distinct values are times. Others count as missing.
    fn fit_time(&self, texts: &Texts) -> Option<Encoding> {
        let count_failures = |seconds: &[f64]| seconds.iter().filter(|x| x.is_nan()).count();
        let parse_levels = |order| {
            let mut allowed_failures = texts.levels().len() / 10;
            let parse = |level: &String| {
                let seconds = parse_seconds(level, order);
                allowed_failures = allowed_failures.checked_sub(usize::from(seconds.is_none()))?;
                Some(seconds.unwrap_or(f64::NAN))
            };
            let seconds: Vec<_> = texts.levels().iter().map(parse).collect::<Option<_>>()?;
            (!seconds.is_empty()).then_some((order, seconds))
        };
        let mut candidates =
            Vec::from_iter([DateOrder::MonthFirst, DateOrder::DayFirst].into_iter().filter_map(parse_levels));
        candidates.sort_by_key(|(_, seconds)| count_failures(seconds));
        let (order, seconds) = candidates.first()?;
        let is_ambiguous = candidates[1..].iter().any(|(_, other)| {
            count_failures(other) == count_failures(seconds)
                && other.iter().zip(seconds).any(|(a, b)| (a - b).abs() > 0.0)
        });
        let mut levels = Vec::from_iter(seconds.iter().copied().filter(|x| !x.is_nan()));
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        let numbers =
            Vec::from_iter(texts.codes().iter().map(|code| code.map_or(f64::NAN, |code| seconds[code])));
        if levels.len() == 1 {
            return Some(self.fit_single_value(texts, count_failures(&numbers)));
        }
        let is_categorical =
            levels.len() <= MAX_TIME_LEVELS && 2.0 * levels.len() as f64 <= self.counts.iter().sum();
        let span = levels[levels.len() - 1] - levels[0];
        let is_useful = |cycle: &Cycle| {
            !is_categorical
                && span > MIN_PERIOD_COUNT * cycle.period()
                && (0..2).any(|axis| self.is_informative(&numbers, |x| cycle.encode(x)[axis]))
        };
        let cycles = Cycle::ALL.into_iter().filter(is_useful).collect();
        let levels = if is_categorical && levels.len() > 2 { levels } else { Vec::new() };
        Some(Encoding::Time {
            seconds: self.fit_numeric(&numbers),
            order: *order,
            is_ambiguous,
            levels,
            cycles,
        })
    }
}

/// The total weight of each level's rows, and that of the rows whose value is missing.
fn sum_by_level(texts: &Texts, weights: &[f64]) -> (Vec<f64>, f64) {
    let (mut totals, mut missing) = (vec![0.0; texts.levels().len()], 0.0);
    for (code, weight) in texts.codes().iter().zip(weights) {
        *code.map_or(&mut missing, |code| &mut totals[code]) += weight;
    }
    (totals, missing)
}

/// The index in `levels` of each row's value, or `None` for one that is not among them.
pub(super) fn find_levels(cells: &Cells, levels: &[Level]) -> Vec<Option<usize>> {
    let (texts, indices) = (cells.texts(), HashMap::<_, _>::from_iter(levels.iter().zip(0..)));
    let find = |level: Level| indices.get(&level).copied();
    let level_indices = Vec::from_iter(texts.levels().iter().map(|level| find(Some(cell::canonical(level)))));
    let missing_index = find(None);
    texts.codes().iter().map(|code| code.map_or(missing_index, |code| level_indices[code])).collect()
}

impl From<Reason> for Encoding {
    fn from(reason: Reason) -> Self {
        Self::Dropped { reason }
    }
}

impl Numeric {
    fn width(&self) -> usize {
        1 + usize::from(self.has_indicator)
    }

    /// Writes the features of `numbers` into the first columns of `features`.
    fn write(&self, numbers: &[f64], features: &mut ArrayViewMut2<'_, f64>) {
        for (feature, &x) in features.column_mut(0).iter_mut().zip(numbers) {
            *feature = self.scaling.apply(if x.is_nan() { self.fill } else { x });
        }
        if self.has_indicator {
            features
                .column_mut(1)
                .iter_mut()
                .zip(numbers)
                .for_each(|(feature, x)| *feature = x.is_nan().into());
        }
    }
}

impl Encoding {
    /// The number of features.
    pub fn width(&self) -> usize {
        match self {
            Self::Number(numeric) => numeric.width(),
            Self::Time { seconds, levels, cycles, .. } => seconds.width() + levels.len() + 2 * cycles.len(),
            Self::Categories { levels } => levels.len(),
            Self::TargetEncoded { one_hot_count, output_count, .. } => {
                one_hot_count.saturating_add(*output_count)
            }
            Self::Dropped { .. } => 0,
        }
    }

    /// Writes the features of a column into `features`, which are zero.
    pub fn write(&self, table: &Table, column: usize, mut features: ArrayViewMut2<'_, f64>) -> Result<()> {
        let cells = &table.columns()[column];
        match self {
            Self::Number(numeric) => numeric.write(&table.numbers(column)?, &mut features),
            Self::Time { seconds, order, levels, cycles, .. } => {
                let mut numbers = Vec::with_capacity(table.rows());
                let texts = cells.texts();
                let parsed = Vec::from_iter(texts.levels().iter().map(|level| parse_seconds(level, *order)));
                for (row, code) in texts.codes().iter().enumerate() {
                    let value = code.and_then(|code| parsed[code]);
                    if let (None, Some(text), 0) = (value, texts.get(row), seconds.missing_count) {
                        let problem =
                            format!("expected a date, a time or a duration, as in training; got {text:?}");
                        return Err(Error::data(table.format_location(row, column), problem));
                    }
                    numbers.push(value.unwrap_or(f64::NAN));
                    if let Some(index) = levels.iter().position(|&level| Some(level) == value) {
                        features[[row, seconds.width() + index]] = 1.0;
                    }
                    let phases = cycles.iter().flat_map(|cycle| cycle.encode(numbers[row]));
                    let start = seconds.width() + levels.len();
                    phases.zip(start..).for_each(|(phase, index)| features[[row, index]] = phase);
                }
                seconds.write(&numbers, &mut features);
            }
            Self::Categories { levels } => {
                for (row, index) in find_levels(cells, levels).into_iter().enumerate() {
                    index.into_iter().for_each(|index| features[[row, index]] = 1.0);
                }
            }
            Self::TargetEncoded { levels, one_hot_count, values, .. } => {
                for (row, index) in find_levels(cells, levels).into_iter().enumerate() {
                    let Some(index) = index else { continue };
                    if index < *one_hot_count {
                        features[[row, index]] = 1.0;
                    }
                    features.slice_mut(s![row, *one_hot_count..]).assign(&values.row(index));
                }
            }
            Self::Dropped { .. } => {}
        }
        Ok(())
    }

    /// What the user should know was done to the column.
    pub fn describe(&self) -> Option<&'static str> {
        Some(match self {
            Self::Number(Numeric { missing_count: 0, .. }) => return None,
            Self::Number(Numeric { has_indicator: true, .. }) => {
                "imputed missing values with the median, and added an indicator of them"
            }
            Self::Number(_) => "imputed missing values with the median",
            Self::Time { is_ambiguous: true, .. } => {
                "converted to seconds, assuming that the month precedes the day"
            }
            Self::Time { cycles, .. } if !cycles.is_empty() => "converted to seconds and to calendar cycles",
            Self::Time { seconds: Numeric { missing_count: 0, .. }, .. } => "converted to seconds",
            Self::Time { .. } => "converted to seconds, with the median for missing or unreadable values",
            Self::Categories { .. } => "encoded as categories",
            Self::TargetEncoded { .. } => "encoded by the mean target of each category",
            Self::Dropped { reason: Reason::Constant } => "dropped as constant or empty",
            Self::Dropped { reason: Reason::Identifiers } => "dropped as ids or free text",
            Self::Dropped { reason: Reason::Counter } => "dropped as a row counter",
            Self::Dropped { reason: Reason::Dates } => "dropped as dates",
            Self::Dropped { reason: Reason::Text } => "dropped as text, which has no distances",
        })
    }
}
