//! What a supervised model predicts: a class or a number for each row.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::data::table::Cells;
use crate::error::format_names;
use crate::{Error, Result, Table, sim};

/// The maximum number of distinct values of a numeric column that is inferred to be classes.
const MAX_INFERRED_CLASSES: usize = 20;

/// The name of a class. A model file preserves its type.
#[derive(Debug, Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Label {
    /// True or false.
    Boolean(bool),
    /// An integer.
    Integer(i64),
    /// Any other finite number.
    Number(f64),
    /// Text.
    Text(String),
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

impl From<i64> for Label {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<&str> for Label {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

/// A class for each row.
#[derive(Debug, Clone, PartialEq)]
pub struct Labels {
    name: String,
    classes: Vec<Label>,
    codes: Vec<usize>,
}

impl Labels {
    /// The target called `name`, from each row's label. Its classes are the distinct labels, sorted.
    pub fn new(name: &str, labels: impl IntoIterator<Item: Into<Label>>) -> Self {
        let order = |a: &Label, b: &Label| match (a, b) {
            (Label::Number(a), Label::Number(b)) => a.total_cmp(b),
            _ => a.partial_cmp(b).unwrap_or(Ordering::Equal),
        };
        let labels: Vec<Label> = labels.into_iter().map(Into::into).collect();
        let mut classes: Vec<_> = labels.iter().collect();
        classes.sort_unstable_by(|a, b| order(a, b));
        classes.dedup();
        let codes = labels.iter().map(|label| classes.partition_point(|c| order(c, label).is_lt())).collect();
        Self { name: name.into(), classes: classes.into_iter().cloned().collect(), codes }
    }

    /// The target called `name`, from each row's position in `classes`.
    pub fn from_codes(name: &str, classes: Vec<Label>, codes: Vec<usize>) -> Result<Self> {
        if let Some(code) = codes.iter().find(|&&code| code >= classes.len()) {
            return Err(Error::invalid("the code of a class", format!("less than {}", classes.len()), code));
        }
        Ok(Self { name: name.into(), classes, codes })
    }

    /// Reads the labels in a column, which must have no missing values.
    pub fn from_column(table: &Table, column: usize) -> Result<Self> {
        check_no_missing_values(table, column)?;
        let name = &table.names()[column];
        match &table.columns()[column] {
            Cells::Numbers(_) => {
                let numbers = table.numbers(column)?;
                let are_integers = numbers.iter().all(|&x| x.fract() == 0.0 && x.abs() < i64::MAX as f64);
                let label = |&x: &f64| if are_integers { Label::Integer(x as i64) } else { Label::Number(x) };
                Ok(Self::new(name, numbers.iter().map(label)))
            }
            Cells::Text(texts) | Cells::Categories(texts) => {
                Ok(Self::new(name, (0..table.rows()).filter_map(|row| texts.get(row))))
            }
        }
    }

    /// The name of the target.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The classes that a row can have.
    pub fn classes(&self) -> &[Label] {
        &self.classes
    }

    /// Each row's position in [`classes`](Self::classes).
    pub fn codes(&self) -> &[usize] {
        &self.codes
    }

    /// Each row's label.
    pub fn iter(&self) -> impl Iterator<Item = &Label> {
        self.codes.iter().map(|&code| &self.classes[code])
    }

    /// The number of rows of each class.
    pub(crate) fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.classes.len()];
        self.codes.iter().for_each(|&code| counts[code] += 1);
        counts
    }

    /// Lists the classes that may be typing errors: those with one row, and those with nearly equal spellings.
    pub fn notes(&self) -> Vec<String> {
        let counts = self.counts();
        let mut spellings = BTreeMap::<_, Vec<_>>::new();
        for class in &self.classes {
            spellings.entry(class.to_string().trim_end_matches('.').to_lowercase()).or_default().push(class);
        }
        let single = self.classes.iter().zip(counts).filter(|&(_, count)| count == 1).map(|(class, _)| class);
        let similar_spellings = spellings.into_values().filter(|group| group.len() > 1).flatten();
        let note = |kind, classes: Vec<&Label>| {
            let names: Vec<_> = classes.iter().map(ToString::to_string).collect();
            (!names.is_empty()).then(|| format!("classes {kind}: {}", format_names(&names)))
        };
        note("with one row", single.collect())
            .into_iter()
            .chain(note("spelled almost alike", similar_spellings.collect()))
            .collect()
    }

    /// Fails unless the rows have at least two classes among them, and every class can be saved.
    pub(crate) fn check_learnable(&self) -> Result<()> {
        let subject = format!("the target {:?}", self.name);
        let numbers =
            self.classes.iter().filter_map(|c| if let Label::Number(x) = c { Some(*x) } else { None });
        sim::Error::check_finite(numbers, |_| format!("a class of {subject}"))?;
        let received = match self.codes.first() {
            Some(first) if self.codes.iter().any(|code| code != first) => return Ok(()),
            Some(&only) => format!("one class, {:?}", self.classes[only].to_string()),
            None => "no rows".into(),
        };
        Err(Error::invalid(subject, "made of at least two classes", received))
    }
}

/// A finite number for each row.
#[derive(Debug, Clone, PartialEq)]
pub struct RegressionTargets {
    name: String,
    values: Vec<f64>,
}

impl RegressionTargets {
    /// The target called `name`.
    pub fn new(name: &str, values: Vec<f64>) -> Result<Self> {
        sim::Error::check_finite(values.iter().copied(), |row| format!("row {row} of the target {name:?}"))?;
        Ok(Self { name: name.into(), values })
    }

    /// Reads the numbers in a column, which must have no missing values.
    pub fn from_column(table: &Table, column: usize) -> Result<Self> {
        check_no_missing_values(table, column)?;
        Self::new(&table.names()[column], table.numbers(column)?.into_owned())
    }

    /// The name of the target.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each row's number.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

/// The true or the predicted value of each row.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    /// For classification.
    Classes(Labels),
    /// For regression.
    Numbers(RegressionTargets),
}

impl From<Labels> for Target {
    fn from(labels: Labels) -> Self {
        Self::Classes(labels)
    }
}

impl From<RegressionTargets> for Target {
    fn from(targets: RegressionTargets) -> Self {
        Self::Numbers(targets)
    }
}

impl Target {
    /// Reads a column as classes if it has text, two values, or up to 20 repeating integers, and otherwise as numbers.
    pub fn from_column(table: &Table, column: usize) -> Result<Self> {
        let numbers = || Ok(RegressionTargets::from_column(table, column)?.into());
        match &table.columns()[column] {
            Cells::Text(texts) if texts.is_numeric() => numbers(),
            Cells::Text(texts) if texts.rarely_repeats() => {
                let problem = format!(
                    "it has {} different values in {} rows, like ids or free text; a target needs classes \
                     that repeat, or numbers",
                    texts.levels().len(),
                    table.rows()
                );
                Err(Error::data(format!("column {:?}", table.names()[column]), problem))
            }
            cells => {
                let labels = Labels::from_column(table, column)?;
                let count = labels.classes.len();
                let are_integers = matches!(labels.classes.first(), Some(Label::Integer(_)));
                let are_classes =
                    count <= 2 || (are_integers && count <= MAX_INFERRED_CLASSES.min(table.rows() / 2));
                if are_classes || !matches!(cells, Cells::Numbers(_)) { Ok(labels.into()) } else { numbers() }
            }
        }
    }

    /// The classes, for a classifier.
    pub fn labels(&self) -> Result<&Labels> {
        match self {
            Self::Classes(labels) => Ok(labels),
            Self::Numbers(_) => Err(Error::invalid(
                format!("the target {:?} of a classifier", self.name()),
                "classes",
                "numbers",
            )),
        }
    }

    /// The numbers, for a regressor.
    pub fn numbers(&self) -> Result<&RegressionTargets> {
        match self {
            Self::Numbers(numbers) => Ok(numbers),
            Self::Classes(_) => Err(Error::invalid(
                format!("the target {:?} of a regressor", self.name()),
                "numbers",
                "classes",
            )),
        }
    }

    /// The name of the target.
    pub fn name(&self) -> &str {
        match self {
            Self::Classes(labels) => &labels.name,
            Self::Numbers(targets) => &targets.name,
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Classes(labels) => labels.codes.len(),
            Self::Numbers(targets) => targets.values.len(),
        }
    }

    /// The target of `rows`, with all of its classes. It panics if a row is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        let name = self.name().into();
        match self {
            Self::Classes(Labels { classes, codes, .. }) => {
                Labels { name, classes: classes.clone(), codes: rows.iter().map(|&row| codes[row]).collect() }
                    .into()
            }
            Self::Numbers(RegressionTargets { values, .. }) => {
                RegressionTargets { name, values: rows.iter().map(|&row| values[row]).collect() }.into()
            }
        }
    }

    /// The accuracy or the R² of `predicted`. As in scikit-learn, R² is 1 or 0 if the truth is constant.
    pub fn score(&self, predicted: &Self) -> Result<f64> {
        sim::Error::check_shape("the predictions", &[self.rows()], &[predicted.rows()])?;
        let row_count = self.rows() as f64;
        match (self, predicted) {
            _ if self.rows() == 0 => Err(Error::invalid("the number of rows to score", "at least 1", 0)),
            (Self::Classes(expected), Self::Classes(predicted)) => {
                Ok(expected.iter().zip(predicted.iter()).filter(|(a, b)| a == b).count() as f64 / row_count)
            }
            (Self::Numbers(RegressionTargets { values: expected, .. }), Self::Numbers(predicted)) => {
                let mean = expected.iter().map(|y| y / row_count).sum::<f64>();
                let total_deviation = expected.iter().fold(0.0, |norm, y| (y - mean).hypot(norm));
                let error =
                    expected.iter().zip(&predicted.values).fold(0.0, |norm, (y, p)| (y - p).hypot(norm));
                let constant = expected.iter().all(|&y| y == expected[0]);
                Ok(if constant { f64::from(error == 0.0) } else { 1.0 - (error / total_deviation).powi(2) })
            }
            _ => Err(Error::conflict("a target of classes", "a target of numbers, in one score")),
        }
    }
}

fn check_no_missing_values(table: &Table, column: usize) -> Result<()> {
    match (0..table.rows()).find(|&row| table.columns()[column].is_missing(row)) {
        Some(row) => Err(Error::data(
            table.format_location(row, column),
            "the target is missing; fill it or drop the row",
        )),
        None => Ok(()),
    }
}
