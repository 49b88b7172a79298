//! The `ketlearn` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ketlearn_cli::run(std::env::args_os()).into()
}
