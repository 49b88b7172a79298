//! Bindings for `ketlearn.transfer`: circuit truncation and the model file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ketlearn::Error;
use ketlearn::models::deep;
use ketlearn::persistence::Bundle;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::circuit::{Circuit, PublicCircuit};
use crate::detach::run_detached;
use crate::error::Result;
use crate::structs::Struct;

type Parts = BTreeMap<String, Vec<u8>>;

/// A namespace for the functions of `ketlearn.transfer`.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Transfer;

#[pymethods]
impl Transfer {
    #[staticmethod]
    fn count_layers(circuit: &Circuit) -> usize {
        deep::count_layers(&circuit.0)
    }

    /// Returns the first `count` layers. A negative `count` is relative to the end, and `None` selects all.
    #[staticmethod]
    fn truncate_circuit(circuit: &Circuit, count: Option<isize>) -> Result<PublicCircuit> {
        let layer_count = deep::count_layers(&circuit.0);
        let retained_count = count.map_or(Some(layer_count), |count| {
            usize::try_from(count).ok().or(layer_count.checked_add_signed(count))
        });
        let retained_count = retained_count
            .ok_or_else(|| Error::invalid("cut", format!("at least -{layer_count}"), count.unwrap_or(0)))?;
        Ok(PublicCircuit(deep::first_layers(&circuit.0, retained_count)?))
    }

    #[staticmethod]
    #[pyo3(signature = (path, settings, parts: "dict[str, bytes]"))]
    fn save(
        py: Python<'_>,
        path: PathBuf,
        settings: Struct<serde_json::Value>,
        parts: BTreeMap<String, PyBackedBytes>,
    ) -> Result<()> {
        let settings = settings.0;
        let parts = parts.into_iter().map(|(name, bytes)| (name, bytes.to_vec())).collect();
        run_detached(py, || Bundle { settings, parts }.save(&path))
    }

    /// Loads the settings and the parts of a model file, or `None` if it has another model type.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Option<(Struct<serde_json::Value>, Parts)>> {
        Ok(run_detached(py, || Bundle::load(&path))?.map(|bundle| (Struct(bundle.settings), bundle.parts)))
    }
}
