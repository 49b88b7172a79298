//! A comparison as tables of text, which the terminal and the report both show.

use std::fmt;

use super::{Comparison, Entry, Estimate, Family};

/// The line width of sentences in a terminal.
const LINE_WIDTH: usize = 80;

/// A table whose first column names the model.
pub(super) struct TextTable {
    pub headings: Vec<String>,
    pub rows: Vec<(Family, Vec<String>)>,
}

/// Formats a score with three decimals, or a very negative R² in scientific notation.
pub(super) fn format_score(value: f64) -> String {
    if value.abs() < 1000.0 {
        format!("{:.3}", (value * 1e3).round() / 1e3 + 0.0)
    } else {
        format!("{value:.1e}")
    }
}

pub(super) fn format_signed(value: f64) -> String {
    let text = format_score(value);
    if text.starts_with('-') { text } else { format!("+{text}") }
}

fn format_count(count: u64) -> String {
    if count < 100_000 { count.to_string() } else { format!("{:.1e}", count as f64) }
}

fn format_interval(estimate: Estimate, write: fn(f64) -> String) -> String {
    format!("{} ({} to {})", write(estimate.value), write(estimate.low), write(estimate.high))
}

impl Family {
    pub(super) fn heading(self) -> &'static str {
        match self {
            Self::Quantum => "Quantum",
            Self::Unentangled => "Unentangled controls",
            Self::Classical => "Classical",
        }
    }
}

impl Comparison {
    /// Describes the target and the folds.
    pub(super) fn describe_task(&self) -> String {
        let kind = self.n_classes.map_or("numbers".into(), |count| format!("{count} classes"));
        format!("{kind}, {} rows, {} folds, 95% intervals", self.rows, self.settings.n_folds)
    }

    fn tabulate(&self, headings: &[&str], cells: impl Fn(&Entry) -> Option<Vec<String>>) -> TextTable {
        let row = |entry: &Entry| Some((entry.family, [vec![entry.name.into()], cells(entry)?].concat()));
        TextTable {
            headings: ["model"].iter().chain(headings).map(|&heading| heading.into()).collect(),
            rows: self.models.iter().filter_map(row).collect(),
        }
    }

    pub(super) fn tabulate_scores(&self) -> TextTable {
        self.tabulate(&[self.metric_name(), "minus best classical", "time"], |entry| {
            let difference =
                entry.difference.map_or("best classical".into(), |d| format_interval(d, format_signed));
            Some(vec![
                format_interval(entry.score, format_score),
                difference,
                format!("{:.2} s", entry.seconds),
            ])
        })
    }

    pub(super) fn tabulate_device_results(&self) -> TextTable {
        let shots = format!("{} shots", self.settings.shots);
        self.tabulate(
            &[&shots, "and noise", "qubits", "CX", "depth", "runs to fit", "runs per row"],
            |entry| {
                let scores =
                    [entry.score_with_shots?, entry.score_with_noise?].map(|score| format_score(score.value));
                let (fit, prediction) = (entry.resources?.fit, entry.resources?.prediction);
                let circuit =
                    [prediction.circuit.qubits as u64, prediction.circuit.cx_gates, prediction.circuit.depth];
                let counts = circuit.into_iter().chain([fit.circuit_runs, prediction.circuit_runs]);
                Some(scores.into_iter().chain(counts.map(format_count)).collect())
            },
        )
    }

    /// Tabulates the hyperparameters that each model selected most often.
    pub(super) fn tabulate_choices(&self) -> TextTable {
        self.tabulate(&["most frequent choice", "folds"], |entry| {
            let count = |choice: &&String| entry.chosen.iter().filter(|other| other == choice).count();
            let most_frequent =
                entry.chosen.iter().rev().max_by_key(count).filter(|choice| !choice.is_empty())?;
            Some(vec![most_frequent.clone(), count(&most_frequent).to_string()])
        })
    }
}

impl TextTable {
    pub fn families(&self) -> impl Iterator<Item = &[(Family, Vec<String>)]> {
        self.rows.chunk_by(|a, b| a.0 == b.0)
    }
}

impl fmt::Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let iter_rows = || self.rows.iter().map(|row| &row.1).chain([&self.headings]);
        let width = |column: usize| iter_rows().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
        let line = |f: &mut fmt::Formatter<'_>, cells: &[String]| {
            write!(f, "  {:<1$}", cells[0], width(0))?;
            (1..cells.len()).try_for_each(|column| write!(f, "  {:>1$}", cells[column], width(column)))?;
            writeln!(f)
        };
        line(f, &self.headings)?;
        self.families().try_for_each(|rows| {
            writeln!(f, "{}", rows[0].0.heading())?;
            rows.iter().try_for_each(|row| line(f, &row.1))
        })
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Predicting {:?}: {}\n", self.target, self.describe_task())?;
        writeln!(
            f,
            "{}\nThe same circuits, as on a device:\n{}",
            self.tabulate_scores(),
            self.tabulate_device_results()
        )?;
        let (headline, rest) = self.verdict.split_at(1);
        write!(f, "{}\n{}", headline[0], textwrap::fill(&rest.join(" "), LINE_WIDTH))
    }
}
