//! Errors during import. Line and column numbers are computed only when one is reported.

use std::fmt::Display;

use crate::Error;

pub type ReadResult<T> = Result<T, ReadError>;

/// Boxed, so that the `Result` of every token and expression stays small.
#[derive(Debug)]
pub struct ReadError(Box<(Cause, Option<usize>)>);

#[derive(Debug)]
enum Cause {
    /// The program is invalid or unsupported.
    Invalid(String),
    /// The program exceeds a limit on its expansion.
    Limit(String),
    /// An interrupt or an allocation failure, which has no location.
    External(Error),
}

impl ReadError {
    #[cold]
    pub fn new(message: impl Display) -> Self {
        Self(Box::new((Cause::Invalid(message.to_string()), None)))
    }

    /// Sets the byte offset in the text, unless the error has one.
    pub fn or_at(mut self, offset: usize) -> Self {
        self.0.1.get_or_insert(offset);
        self
    }

    /// The message, if the error is an exceeded limit.
    pub fn as_limit(&self) -> Option<&str> {
        if let Cause::Limit(message) = &self.0.0 { Some(message) } else { None }
    }

    /// Converts to the public error. The default location is the end of `text`.
    pub fn locate_in(self, text: &str) -> Error {
        let (cause, offset) = *self.0;
        let problem = match cause {
            Cause::Invalid(message) | Cause::Limit(message) => message,
            Cause::External(error) => return error,
        };
        let prefix = &text[..offset.unwrap_or(text.len())];
        let column = prefix.rsplit('\n').next().map_or(0, |line| line.chars().count()) + 1;
        Error::Qasm { line: prefix.matches('\n').count() + 1, column, problem }
    }
}

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        match error {
            Error::Interrupted | Error::Memory { .. } => Self(Box::new((Cause::External(error), None))),
            _ => Self::new(error),
        }
    }
}

/// Fails at the statement that is being executed.
#[cold]
pub fn fail<T>(message: impl Display) -> ReadResult<T> {
    Err(ReadError::new(message))
}

/// Fails at a byte offset in the text.
#[cold]
pub fn fail_at<T>(offset: usize, message: impl Display) -> ReadResult<T> {
    Err(ReadError::new(message).or_at(offset))
}

/// Fails because the program exceeds a limit on its expansion.
#[cold]
pub fn fail_limit<T>(message: impl Display) -> ReadResult<T> {
    Err(ReadError(Box::new((Cause::Limit(message.to_string()), None))))
}
