//! The `ketlearn` command, as a library so that the Python package can install the same one.

mod commands;
mod error;
mod input;
mod interrupt;
mod options;
mod output;
mod progress;

use std::ffi::OsString;

use clap::Parser;

use crate::commands::Command;

const EXAMPLES: &str = "Examples:
  ketlearn compare iris.csv --target species --report report.html
  ketlearn fit iris.csv --target species --output iris.safetensors
  ketlearn predict iris.safetensors new.csv
  ketlearn cluster points.csv -k 3
  ketlearn pagerank edges.csv
  ketlearn run bell.qasm --shots 1000
  ketlearn export iris.safetensors";

/// Train quantum models on CSV files, on a simulator.
#[derive(Parser)]
#[command(name = "ketlearn", bin_name = "ketlearn", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command line `arguments`, which start with the program name, and returns the exit status.
///
/// That is 0 for success, 1 for a failure, and 2 for arguments that cannot be parsed.
pub fn run(arguments: impl IntoIterator<Item: Into<OsString> + Clone>) -> u8 {
    let result = match Arguments::try_parse_from(arguments) {
        Ok(Arguments { command }) => command.run(),
        Err(usage) => {
            // If standard error is closed, the failure cannot be reported.
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    match result {
        Err(error) if !error.is_closed_pipe() => {
            output::print_message("error", error);
            1
        }
        _ => 0,
    }
}
