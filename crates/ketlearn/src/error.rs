//! The errors of reading data, fitting a model and loading one.

use std::fmt::Display;
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::sim;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error, with its location and the accepted values.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An invalid argument, a job too large for memory, or an interruption.
    #[error(transparent)]
    Sim(#[from] sim::Error),
    /// A table contains an unusable value.
    #[error("{location}: {problem}")]
    Data {
        /// The line or row, and the column.
        location: String,
        /// The problem, and how to fix it.
        problem: String,
    },
    /// Every column of the training rows was dropped. It contains the notes on why.
    #[error("the table has no column to learn from{}", String::from_iter(.0.iter().map(|note| format!("; {note}"))))]
    NoFeatures(Vec<String>),
    /// A table lacks a requested column.
    #[error(
        "there is no column {name:?}; the columns are {}{}",
        format_names(columns),
        suggest_name(name, columns)
    )]
    NoColumn {
        /// The requested name.
        name: String,
        /// The names that the table has.
        columns: Vec<String>,
    },
    /// Serialized hyperparameters have an unknown name or a value of the wrong type.
    #[error("invalid hyperparameters: {0}")]
    Params(String),
    /// Bytes that should be a model file are something else, or are damaged.
    #[error("not a usable ketlearn model file: {0}")]
    ModelFile(String),
    /// A file could not be read or written.
    #[error("cannot {action} {}: {source}", path.display())]
    Io {
        /// `"read"` or `"write"`.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
}

impl Error {
    /// An error that reads "`subject` must be `allowed`; got `received`".
    pub fn invalid(subject: impl Display, allowed: impl Display, received: impl Display) -> Self {
        sim::Error::invalid(subject, allowed, received).into()
    }

    /// Creates a [`sim::Error::Unsupported`].
    pub fn unsupported(operation: impl Display, reason: impl Display) -> Self {
        sim::Error::unsupported(operation, reason).into()
    }

    /// Creates a [`sim::Error::NotConverged`].
    pub fn not_converged(method: impl Display, hint: Option<String>) -> Self {
        sim::Error::not_converged(method, hint).into()
    }

    /// Creates a [`sim::Error::Conflict`].
    pub fn conflict(first: impl Display, second: impl Display) -> Self {
        sim::Error::conflict(first, second).into()
    }

    pub(crate) fn data(location: impl Display, problem: impl Display) -> Self {
        Self::Data { location: location.to_string(), problem: problem.to_string() }
    }

    pub(crate) fn model_file(problem: impl Display) -> Self {
        Self::ModelFile(problem.to_string())
    }

    /// Converts an invalid argument that was read from a model file to [`Error::ModelFile`].
    pub(crate) fn in_model_file(self) -> Self {
        use sim::Error::{Conflict, Invalid, Unsupported};
        match self {
            Self::Sim(Invalid { .. } | Conflict { .. } | Unsupported { .. }) => Self::model_file(self),
            other => other,
        }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { action, path: path.into(), source }
    }
}

/// Fails unless `value`, if there is one, lies in `range`.
pub(crate) fn check_range<T: PartialOrd + Display>(
    subject: &str,
    value: impl Into<Option<T>>,
    range: RangeInclusive<T>,
) -> Result<()> {
    match value.into().filter(|value| !range.contains(value)) {
        Some(value) => {
            Err(Error::invalid(subject, format!("from {} to {}", range.start(), range.end()), value))
        }
        None => Ok(()),
    }
}

/// Suggests the most similar of `names`, if any is close to `name`.
fn suggest_name(name: &str, names: &[String]) -> String {
    const MAX_NAME_LENGTH: usize = 200;
    if matches!(names, [only] if only.contains([' ', '|', ':'])) {
        return "; cells must have commas, semicolons, tabs, pipes or spaces between them".into();
    }
    let short_names = names.iter().filter(|other| other.len().max(name.len()) <= MAX_NAME_LENGTH);
    let similarities =
        short_names.map(|other| (strsim::jaro(&name.to_lowercase(), &other.to_lowercase()), other));
    let best = similarities.filter(|pair| pair.0 > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(String::new(), |(_, other)| format!("; did you mean {other:?}?"))
}

/// Formats the first few names, quoted.
pub(crate) fn format_names(names: &[String]) -> String {
    const MAX_LISTED_NAMES: usize = 20;
    let listed_names: Vec<_> = names.iter().take(MAX_LISTED_NAMES).map(|name| format!("{name:?}")).collect();
    match names.len().saturating_sub(MAX_LISTED_NAMES) {
        0 => listed_names.join(", "),
        more => format!("{} and {more} more", listed_names.join(", ")),
    }
}
