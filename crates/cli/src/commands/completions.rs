//! `ketlearn completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::error::Result;
use crate::{Arguments, output};

const EXAMPLES: &str = "Examples:
  source <(ketlearn completions bash)
  ketlearn completions fish > ~/.config/fish/completions/ketlearn.fish";

/// Print the script that lets a shell complete commands and options
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(&self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "ketlearn", &mut script);
        output::print(&script)
    }
}
