//! Bindings for `ketlearn.compare`.

use std::path::PathBuf;

use ketlearn::evaluation::compare::{self, CompareOptions};
use ketlearn::{Dataset, Task, persistence};
use pyo3::prelude::*;

use crate::context::{Callbacks, Context, run_fit};
use crate::detach::run_detached;
use crate::error::Result;
use crate::structs::Struct;
use crate::table::Table;

/// Runs a comparison, and returns it as a dict, as text, as an HTML document and as an HTML fragment.
#[pyfunction]
pub fn run_comparison(
    table: &Bound<'_, Table>,
    target: &str,
    ignore: Vec<String>,
    options: Struct<(Task, CompareOptions)>,
    context: Context,
    callbacks: Callbacks,
) -> Result<(Struct<compare::Comparison>, String, String, String)> {
    let (task, settings) = options.0;
    let (py, table) = (table.py(), table.get());
    let comparison = run_fit(py, context, callbacks, |context| {
        let dataset = Dataset::from_table((*table.0).clone(), target, task, &ignore)?;
        compare::compare(dataset, &settings, context)
    })?;
    let (text, document, fragment) =
        (comparison.to_string(), comparison.to_html(), comparison.to_html_fragment());
    Ok((Struct(comparison), text, document, fragment))
}

/// Writes a file atomically.
#[pyfunction]
pub fn write_text(py: Python<'_>, path: PathBuf, text: &str) -> Result<()> {
    run_detached(py, || persistence::write_atomically(&path, text.as_bytes()))
}
