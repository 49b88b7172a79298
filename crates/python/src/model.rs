//! A fitted model of any type.

use std::path::PathBuf;

use ketlearn::prelude::*;
use ketlearn::{Cost, Error, Label};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayDyn};
use pyo3::prelude::*;
use pythonize::{Depythonizer, Pythonizer};

use crate::circuit::PublicCircuit;
use crate::context::{Callbacks, Context, run_fit};
use crate::detach::run_detached;
use crate::error::Result;
use crate::structs::Struct;
use crate::table::{Dataset, Table};

type NamedArray<'py> = (&'static str, Bound<'py, PyArrayDyn<f64>>);

/// A fitted model. It is pickled as the bytes of its model file, which its constructor takes.
#[pyclass(frozen, module = "ketlearn._core")]
pub struct Model(pub ketlearn::Model);

impl Model {
    /// Borrows the model, which must be of type `T`.
    pub fn downcast<T>(&self) -> Result<&T>
    where
        for<'a> &'a T: TryFrom<&'a ketlearn::Model, Error = Error>,
    {
        Ok((&self.0).try_into()?)
    }
}

impl<T: Into<ketlearn::Model>> From<T> for Model {
    fn from(model: T) -> Self {
        Self(model.into())
    }
}

/// The cost of one job on a quantum device. An analog job has no gate counts and no depth.
#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct JobResources {
    circuit_runs: u64,
    cx_gates: Option<u64>,
    depth: Option<u64>,
    one_qubit_gates: Option<u64>,
    qram_queries: u64,
    qubits: usize,
    shots: Option<u64>,
}

impl From<Cost> for JobResources {
    fn from(cost: Cost) -> Self {
        let Cost { circuit, circuit_runs, shots, qram_queries, .. } = cost;
        let if_digital = |count| (!cost.is_analog()).then_some(count);
        let [cx_gates, depth, one_qubit_gates] =
            [circuit.cx_gates, circuit.depth, circuit.one_qubit_gates].map(if_digital);
        Self { circuit_runs, cx_gates, depth, one_qubit_gates, qram_queries, qubits: circuit.qubits, shots }
    }
}

/// The cost of a fit and of one prediction.
#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct ModelResources {
    fit: JobResources,
    prediction: JobResources,
}

#[pymethods]
impl Model {
    #[new]
    fn new(data: &[u8]) -> Result<Self> {
        Ok(Self(ketlearn::Model::from_bytes(data)?))
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,)> {
        Ok((self.0.to_bytes()?,))
    }

    /// Returns the names of all model types, and the format version of the model file.
    #[staticmethod]
    fn list_kinds() -> (&'static [&'static str], u64) {
        (ketlearn::Model::KINDS, ketlearn::persistence::FORMAT_VERSION)
    }

    /// Returns the JSON Schema definitions of the structs that models take and return.
    #[staticmethod]
    fn generate_schemas() -> Struct<serde_json::Map<String, serde_json::Value>> {
        let mut generator = schemars::generate::SchemaSettings::default().for_serialize().into_generator();
        ketlearn::Model::add_schemas(&mut generator);
        generator.subschema_for::<ModelResources>();
        Struct(generator.take_definitions(false))
    }

    /// Fits the supervised model type `kind`.
    #[staticmethod]
    fn fit(
        kind: &str,
        params: &Bound<'_, PyAny>,
        dataset: Dataset,
        context: Context,
        callbacks: Callbacks,
    ) -> Result<Self> {
        let fit = ketlearn::Model::configure(kind, &mut Depythonizer::from_object(params))?;
        run_fit(params.py(), context, callbacks, |context| fit(&dataset.0, context)).map(Self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Self> {
        run_detached(py, || ketlearn::Model::load(path)).map(Self)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        run_detached(py, || self.0.save(path))
    }

    /// The name of its Rust type.
    #[getter]
    fn kind(&self) -> &'static str {
        self.0.kind()
    }

    /// The name of the module of that type.
    #[getter]
    fn family(&self) -> &'static str {
        self.0.family()
    }

    /// The hyperparameters of the fit.
    #[getter]
    fn params<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(self.0.serialize_params(Pythonizer::new(py))?)
    }

    /// The values that the fit selected or measured.
    #[getter]
    fn attributes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(self.0.serialize_attributes(Pythonizer::new(py))?)
    }

    #[getter]
    fn column_count(&self) -> usize {
        self.0.preprocessor().n_columns()
    }

    #[getter]
    fn column_names(&self) -> Option<Vec<&str>> {
        self.0.preprocessor().names()
    }

    /// A description of each column that the preprocessing dropped.
    #[getter]
    fn dropped_columns(&self) -> Vec<String> {
        self.0.preprocessor().describe_dropped_columns()
    }

    #[getter]
    fn notes(&self) -> Vec<String> {
        self.0.list_notes()
    }

    #[getter]
    fn classes(&self) -> Option<Struct<&[Label]>> {
        self.0.classes().map(Struct)
    }

    fn count_resources(&self) -> Result<Struct<ModelResources>> {
        let resources = self.0.resources()?;
        Ok(Struct(ModelResources { fit: resources.fit.into(), prediction: resources.prediction.into() }))
    }

    /// Predicts each row's number, or the index of its class.
    #[pyo3(signature = (table, context) -> "NDArray[Any]")]
    fn predict<'py>(&self, py: Python<'py>, table: &Table, context: Context) -> Result<Bound<'py, PyAny>> {
        Ok(match run_detached(py, || self.0.predict(&table.0, &context.0))? {
            Target::Classes(labels) => PyArray1::from_slice(py, labels.codes()).into_any(),
            Target::Numbers(numbers) => PyArray1::from_slice(py, numbers.values()).into_any(),
        })
    }

    fn predict_proba<'py>(
        &self,
        py: Python<'py>,
        table: &Table,
        context: Context,
    ) -> Result<Bound<'py, PyArray2<f64>>> {
        Ok(run_detached(py, || self.0.predict_proba(&table.0, &context.0))?.into_pyarray(py))
    }

    fn compute_scores<'py>(
        &self,
        py: Python<'py>,
        table: &Table,
        context: Context,
    ) -> Result<Bound<'py, PyArray2<f64>>> {
        Ok(run_detached(py, || self.0.compute_scores(&table.0, &context.0))?.into_pyarray(py))
    }

    fn encode<'py>(&self, py: Python<'py>, table: &Table) -> Result<Bound<'py, PyArray2<f64>>> {
        Ok(run_detached(py, || self.0.encode(&table.0))?.into_pyarray(py))
    }

    /// Copies the trained arrays, each with its name.
    fn copy_arrays<'py>(&self, py: Python<'py>) -> Result<Vec<NamedArray<'py>>> {
        Ok(self.0.copy_arrays()?.into_iter().map(|(name, array)| (name, array.into_pyarray(py))).collect())
    }

    fn build_circuit(&self) -> Result<PublicCircuit> {
        Ok(PublicCircuit(self.0.build_circuit()?))
    }
}
