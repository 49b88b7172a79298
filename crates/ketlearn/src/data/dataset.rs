//! The training data of estimators.

use std::sync::Arc;

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::sample_weights::reject_weights;
use crate::{Complex64, Error, Labels, RegressionTargets, Result, Table, Target, sim};

/// Whether a target column contains classes or numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Inferred by [`Target::from_column`].
    #[default]
    Auto,
    /// Classes.
    Classify,
    /// Numbers.
    Regress,
}

/// The rows of a table, with their targets and optional sample weights.
#[derive(Debug, Clone, PartialEq)]
pub struct Dataset {
    /// The input columns.
    pub table: Arc<Table>,
    /// The target of each row.
    pub target: Target,
    /// The weight of each row. A row with weight 0 is excluded.
    pub weights: Option<Vec<f64>>,
    /// Messages about skipped rows, and about classes that may be typing errors.
    pub notes: Vec<String>,
}

impl Dataset {
    /// Creates a data set without sample weights.
    pub fn new(table: impl Into<Arc<Table>>, target: impl Into<Target>) -> Self {
        Self { table: table.into(), target: target.into(), weights: None, notes: Vec::new() }
    }

    /// Extracts the column `target_name` as the target, and removes the `ignored_names`. Rows whose target is
    /// missing are excluded.
    pub fn from_table(
        mut table: Table,
        target_name: &str,
        task: Task,
        ignored_names: &[String],
    ) -> Result<Self> {
        let (column, mut notes) = (table.position(target_name)?, table.notes().to_vec());
        let labeled_rows =
            Vec::from_iter((0..table.rows()).filter(|&row| !table.columns()[column].is_missing(row)));
        if labeled_rows.is_empty() {
            let location = format!("column {:?}", table.names()[column]);
            return Err(Error::data(location, "it has no values to learn from"));
        }
        if labeled_rows.len() < table.rows() {
            notes.push(format!("left out {} row(s) with no target", table.rows() - labeled_rows.len()));
            table = table.select(&labeled_rows);
        }
        let target = match task {
            Task::Auto => Target::from_column(&table, column)?,
            Task::Classify => Labels::from_column(&table, column)?.into(),
            Task::Regress => RegressionTargets::from_column(&table, column)?.into(),
        };
        if let Target::Classes(labels) = &target {
            notes.extend(labels.notes());
        }
        let ignored = ignored_names.iter().map(|name| table.position(name)).collect::<Result<Vec<_>>>()?;
        let table =
            table.filter_map(|index, cells| (index != column && !ignored.contains(&index)).then_some(cells));
        Ok(Self { notes, ..Self::new(table, target) })
    }

    /// Copies the given rows, without the notes.
    ///
    /// # Panics
    ///
    /// If an index is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        let weights = self.weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row]).collect());
        Self { weights, ..Self::new(self.table.select(rows), self.target.select(rows)) }
    }

    /// Fails unless the target has one entry for each row.
    pub(crate) fn check_shape(&self) -> Result<()> {
        Ok(sim::Error::check_shape("the target", &[self.table.rows()], &[self.target.rows()])?)
    }

    /// Like [`check_shape`](Self::check_shape), for an `estimator` that takes no sample weights.
    pub(crate) fn check_unweighted(&self, estimator: &str) -> Result<()> {
        reject_weights(self.weights.as_deref(), estimator)?;
        self.check_shape()
    }
}

/// A borrowed numeric matrix, for the estimators that have no target and no preprocessing.
#[derive(Debug, Clone, Copy)]
pub struct Samples<'a, T = f64> {
    /// One row for each sample.
    pub x: ArrayView2<'a, T>,
    /// The weight of each row. Only clustering accepts them.
    pub weights: Option<&'a [f64]>,
    /// The column names, by which the columns of a table are matched in prediction.
    pub names: Option<&'a [String]>,
}

impl<'a, T> From<ArrayView2<'a, T>> for Samples<'a, T> {
    fn from(x: ArrayView2<'a, T>) -> Self {
        Self { x, weights: None, names: None }
    }
}

/// Quantum states with their targets, for the estimators that map states to states or to numbers.
#[derive(Debug, Clone, Copy)]
pub struct StateExamples<Inputs, Targets> {
    /// The input states, along the first axis.
    pub inputs: Inputs,
    /// The target of each input.
    pub targets: Targets,
}

/// One state vector in each row.
pub type StateRows<'a> = ArrayView2<'a, Complex64>;
