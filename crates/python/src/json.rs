//! JSON serialization, for pickles and `Circuit.to_json`.

use ketlearn_sim::Error;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;

/// What `__reduce__` returns for a class that has a `from_json` class method.
pub type ReduceTuple<'py> = (Bound<'py, PyAny>, (String,));

/// Serializes `value`.
pub fn serialize(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all map keys are strings")
}

/// Deserializes `text`. `arg_name` is its name in error messages.
pub fn deserialize<T: DeserializeOwned>(arg_name: &str, text: &str) -> Result<T> {
    let to_error =
        |error| Error::invalid(arg_name, "JSON that ketlearn wrote", format!("invalid text ({error})"));
    Ok(serde_json::from_str(text).map_err(to_error)?)
}

/// Implements `__reduce__` for `object`, which wraps `value`.
pub fn reduce<'py>(object: &Bound<'py, PyAny>, value: &impl Serialize) -> PyResult<ReduceTuple<'py>> {
    Ok((object.get_type().getattr("from_json")?, (serialize(value),)))
}
