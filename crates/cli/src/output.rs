//! Output of results to files and standard output, and of messages to standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use ketlearn::{Resources, persistence};

use crate::error::{Error, Result};
use crate::interrupt;

/// Fails if `path` cannot be created, or is the same file as one of `inputs`. Call it before the computation.
pub fn check_destination(path: &Path, inputs: &[&Path]) -> Result<()> {
    let is_output = |input: &&Path| match same_file::Handle::stdin() {
        Ok(stdin) if *input == Path::new("-") => {
            same_file::Handle::from_path(path).is_ok_and(|file| file == stdin)
        }
        _ => same_file::is_same_file(path, input).unwrap_or(false),
    };
    let reason = if path.is_file() && inputs.iter().any(is_output) {
        "it is an input of this command"
    } else if path.is_dir() {
        "it is a directory"
    } else if path.parent().is_some_and(|directory| !directory.as_os_str().is_empty() && !directory.is_dir())
    {
        "its directory does not exist"
    } else {
        return Ok(());
    };
    Err(Error::Destination { path: path.into(), reason })
}

/// Writes a file atomically. Ctrl-C leaves no temporary file behind.
pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || persistence::write_atomically(path, bytes);
    // A pipe or a device has no temporary file, and writing to it may block indefinitely.
    if path.exists() && !path.is_file() { Ok(write()?) } else { Ok(interrupt::defer_signals(write)??) }
}

/// Saves to `path` or, without one, prints.
pub fn save_or_print(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    path.map_or_else(|| print(bytes), |path| save(path, bytes))
}

/// Writes to standard output. Unlike `print!`, it does not panic when the pipe is closed.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes)?;
    Ok(stdout.flush()?)
}

/// Writes a line to standard error, if that is open.
pub fn print_message(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

/// Escapes a cell so that a spreadsheet shows `text` and does not evaluate it. Numbers such as -1 are unchanged.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// Writes a report to standard error, if that is open, because standard output has the results.
pub fn print_to_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn print_json(report: &impl serde::Serialize) -> Result<()> {
    print(format!("{}\n", serde_json::to_string_pretty(report).map_err(io::Error::from)?).as_bytes())
}

/// Formats a report with its values aligned in a column.
pub fn format_aligned(lines: impl IntoIterator<Item = (&'static str, String)>) -> String {
    lines.into_iter().map(|(name, value)| format!("{name:<16}{value}\n")).collect()
}

/// Formats a number with six significant digits.
pub fn format_significant(value: f64) -> String {
    match value.abs().log10().floor() {
        exponent @ -3.0..=5.0 => format!("{value:.*}", (5.0 - exponent) as usize),
        _ if value == 0.0 => "0".into(),
        _ => format!("{value:.5e}"),
    }
}

pub fn format_circuit_size(Resources { qubits, cx_gates, one_qubit_gates, depth }: Resources) -> String {
    format!("{qubits} qubits, {cx_gates} CX and {one_qubit_gates} one-qubit gates, depth {depth}")
}
