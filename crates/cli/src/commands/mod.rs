//! The subcommands. Each is a file with its arguments, and a `run` method on them.

mod cluster;
mod compare;
mod completions;
mod export;
mod fit;
mod pagerank;
mod predict;
mod run;

use crate::error::Result;

/// Declares the subcommands, in the order of the help text. Each has the name of its type, in lower case.
macro_rules! commands {
    ($($file:ident :: $name:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($name(Box<$file::$name>),)*
        }

        impl Command {
            pub fn run(&self) -> Result<()> {
                match self { $(Self::$name(command) => command.run(),)* }
            }
        }
    };
}

commands! {
    compare::Compare,
    fit::Fit,
    predict::Predict,
    cluster::Cluster,
    pagerank::Pagerank,
    run::Run,
    export::Export,
    completions::Completions,
}
