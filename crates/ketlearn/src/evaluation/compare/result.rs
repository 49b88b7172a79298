//! The result of a comparison. The fields are the keys of its JSON.

use serde::Serialize;

use super::{CompareOptions, Estimate, Family, Outcome};
use crate::ModelResources;

/// The result of [`compare`](super::compare). It prints as a table, and [`to_html`](Self::to_html) is its report.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The name of the target.
    pub target: String,
    /// The number of classes, or `None` for numbers.
    pub n_classes: Option<usize>,
    /// The number of rows that were used.
    pub rows: usize,
    /// `"accuracy"` or `"r2"`.
    pub metric: &'static str,
    /// The outcome.
    pub outcome: Outcome,
    /// The summary of the outcome, starting with a one-sentence headline.
    pub verdict: Vec<String>,
    /// The name of the classical model with the best score.
    pub best_classical: &'static str,
    /// The quantum models, their controls in the same order, and the classical models.
    pub models: Vec<Entry>,
    /// The parameters of the comparison.
    pub settings: CompareOptions,
    /// Messages about what was skipped, dropped, imputed or encoded.
    pub notes: Vec<String>,
    /// Those of the notes that name dropped columns.
    pub dropped_columns: Vec<String>,
}

/// The results of one model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its name, which a quantum model shares with its control.
    pub name: &'static str,
    /// Its role in the comparison.
    pub family: Family,
    /// Its score on rows that it was neither trained nor tuned on.
    pub score: Estimate,
    /// That score minus the best classical model's, paired by row. That model itself has none.
    pub difference: Option<Estimate>,
    /// Whether it is measurably better than the constant.
    pub beats_chance: bool,
    /// The score of the same fitted circuits, when they predict from finite shots.
    pub score_with_shots: Option<Estimate>,
    /// The same with noisy gates too.
    pub score_with_noise: Option<Estimate>,
    /// The time for all of its tuning, fits and exact predictions.
    pub seconds: f64,
    /// What the first fold's model would take on a device, without its tuning.
    pub resources: Option<ModelResources>,
    /// The hyperparameters that it selected in each fold.
    pub chosen: Vec<String>,
}

impl Entry {
    /// Its name, with the family where that is needed to tell it from another.
    pub(super) fn full_name(&self) -> String {
        format!("{}{}", self.name, if self.family == Family::Unentangled { " control" } else { "" })
    }
}

impl Comparison {
    pub(super) fn metric_name(&self) -> &'static str {
        if self.n_classes.is_some() { "accuracy" } else { "R²" }
    }
}
