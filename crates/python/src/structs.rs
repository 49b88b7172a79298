//! Conversion between Rust structs and the `TypedDict`s of `ketlearn._schema`.

use ketlearn::algorithms::{annealing, graph, linear_systems};
use ketlearn::evaluation::compare;
use ketlearn::models::{boltzmann, cluster, deep, kernel, linalg, memory, neuron, variational};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::type_hint_union;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Exception;

/// A value that crosses the boundary as nested dicts, lists and scalars.
pub struct Struct<T>(pub T);

impl<'py, T: DeserializeOwned + TypeHint> FromPyObject<'_, 'py> for Struct<T> {
    type Error = PyErr;
    const INPUT_TYPE: PyStaticExpr = T::HINT;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let to_exception =
            |error: pythonize::PythonizeError| Exception::from(ketlearn::Error::Params(error.to_string()));
        Ok(Self(pythonize::depythonize(&object).map_err(to_exception)?))
    }
}

impl<'py, T: Serialize + TypeHint> IntoPyObject<'py> for Struct<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;
    const OUTPUT_TYPE: PyStaticExpr = T::HINT;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize::pythonize(py, &self.0)?)
    }
}

/// The Python type of a [`Struct<Self>`], for the generated stubs.
pub trait TypeHint {
    const HINT: PyStaticExpr;
}

impl<T: TypeHint + ?Sized> TypeHint for &T {
    const HINT: PyStaticExpr = T::HINT;
}

impl<T: TypeHint> TypeHint for Option<T> {
    const HINT: PyStaticExpr = type_hint_union!(T::HINT, PyStaticExpr::Name { id: "None" });
}

macro_rules! impl_type_hints {
    ($($hint:literal: $($rust_type:ty),+;)*) => {
        $($(impl TypeHint for $rust_type {
            const HINT: PyStaticExpr = PyStaticExpr::Name { id: $hint };
        })+)*
    };
}

impl_type_hints! {
    "_schema.AltaiskyParams": neuron::AltaiskyParams;
    "_schema.BoltzmannParams": boltzmann::BoltzmannParams;
    "_schema.DotArrayParams": neuron::DotArrayParams;
    "_schema.ModelResources": crate::model::ModelResources;
    "_schema.PcaParams": linalg::PcaParams;
    "_schema.UnitaryParams": deep::UnitaryParams;
    "_schema.VariationalParams": variational::VariationalParams;
    "Any": annealing::Sampler, kernel::Kernel, ketlearn_sim::Circuit, ketlearn_sim::NoiseModel;
    "Mapping[str, Any]":
        annealing::AnnealSettings, cluster::ClusterParams, deep::SampledConv, graph::PageRankSettings,
        linear_systems::HhlSettings, memory::MemoryParams, memory::Trials, neuron::DissipativeGate,
        neuron::EntangledNetwork;
    "dict[str, Any]":
        compare::Comparison, memory::Assessment, serde_json::Map<String, serde_json::Value>,
        serde_json::Value;
    "dict[str, int | None]": ketlearn::Cost;
    "list[bool | int | float | str]": [ketlearn::Label];
    "str": ketlearn::Method, ketlearn::primitives::Overlap;
    "tuple[str, Mapping[str, Any]]": (ketlearn::Task, compare::CompareOptions);
}
