//! Rust errors, as the exceptions of `ketlearn.errors`.

use ketlearn_sim::Error;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::{PyErr, import_exception};

import_exception!(ketlearn.errors, DataError);
import_exception!(ketlearn.errors, DeviceError);
import_exception!(ketlearn.errors, InvalidArgumentError);
import_exception!(ketlearn.errors, ModelFileError);
import_exception!(ketlearn.errors, NotFiniteError);
import_exception!(ketlearn.errors, QasmError);
import_exception!(ketlearn.errors, QubitError);
import_exception!(ketlearn.errors, ShapeError);
import_exception!(ketlearn.errors, TooLargeError);
import_exception!(ketlearn.errors, TracedValueError);

/// The result of a function that Python calls. `?` works on both Python's errors and ketlearn's.
pub type Result<T> = std::result::Result<T, Exception>;

/// A Python exception that both Python's and ketlearn's errors convert to.
#[derive(Debug)]
pub struct Exception(pub PyErr);

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        Self(match error {
            Error::Qubit { .. } => QubitError::new_err(message),
            Error::Shape { .. } => ShapeError::new_err(message),
            Error::NotFinite { .. } => NotFiniteError::new_err(message),
            Error::Memory { .. } => TooLargeError::new_err(message),
            Error::Qasm { .. } => QasmError::new_err(message),
            Error::Device(_) | Error::Unavailable(_) => DeviceError::new_err(message),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            _ => InvalidArgumentError::new_err(message),
        })
    }
}

impl From<ketlearn::Error> for Exception {
    fn from(error: ketlearn::Error) -> Self {
        use ketlearn::Error;
        Self(match error {
            Error::Sim(error) => return error.into(),
            Error::Params(_) => InvalidArgumentError::new_err(error.to_string()),
            Error::ModelFile(_) => ModelFileError::new_err(error.to_string()),
            // PyO3 maps the error kind to a subclass of `OSError`, such as `FileNotFoundError`.
            Error::Io { ref source, .. } => std::io::Error::new(source.kind(), error.to_string()).into(),
            _ => DataError::new_err(error.to_string()),
        })
    }
}

impl From<PyErr> for Exception {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Exception> for PyErr {
    fn from(exception: Exception) -> Self {
        exception.0
    }
}
