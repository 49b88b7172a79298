//! Comparison of quantum models, their unentangled controls and classical baselines on one table, with the same
//! folds and the same tuning budget.
//!
//! ```
//! use ketlearn::evaluation::compare::{Outcome, CompareOptions, compare};
//! use ketlearn::{Dataset, FitContext, Table, Task, data::table::csv::Header};
//!
//! let rows: String = (0..40).map(|row| format!("{}.5,{}\n", row + row / 20 * 9, row / 20)).collect();
//! let table = Table::parse(format!("size,kind\n{rows}").as_bytes(), Header::Auto)?;
//! let dataset = Dataset::from_table(table, "kind", Task::Auto, &[])?;
//!
//! let comparison = compare(dataset, &CompareOptions { budget: 1, ..CompareOptions::default() }, &mut FitContext::default())?;
//! assert_eq!(comparison.outcome, Outcome::NoDifference);
//! println!("{comparison}");
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod baselines;
mod candidates;
mod conclusion;
mod cross_validation;
mod data_warnings;
mod forest;
mod html;
mod interval;
mod plot;
mod result;
mod settings;
mod text;

pub use candidates::Family;
pub use conclusion::Outcome;
pub use cross_validation::compare;
pub use interval::Estimate;
pub use result::{Comparison, Entry};
pub use settings::CompareOptions;
