//! The errors of the command.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Library(#[from] ketlearn::Error),
    #[error("{}: {source}", path.display())]
    InFile { path: PathBuf, source: ketlearn::Error },
    #[error("cannot write {}: {reason}; choose another path", path.display())]
    Destination { path: PathBuf, reason: &'static str },
    #[error("cannot write the results: {0}")]
    Write(#[from] io::Error),
}

impl Error {
    /// Adds `path` to an error that is about the file's content.
    pub fn in_file(path: &Path) -> impl Fn(ketlearn::Error) -> Self {
        move |source| match source {
            ketlearn::Error::Io { .. } | ketlearn::Error::Sim(_) => source.into(),
            _ => Self::InFile { path: path.into(), source },
        }
    }

    /// Whether the reader of standard output has closed the pipe, as `head` does.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}
