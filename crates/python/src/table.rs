//! Tables and targets, built from Python's columns.

use std::path::PathBuf;
use std::sync::Arc;

use ketlearn::data::table::csv::Header;
use ketlearn::data::table::{Cells, Texts};
use ketlearn::{Complex64, Label, Labels, RegressionTargets};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::detach::run_detached;
use crate::error::Result;

/// A table of features.
#[pyclass(frozen, module = "ketlearn._core")]
pub struct Table(pub Arc<ketlearn::Table>);

#[derive(FromPyObject)]
enum Column<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    /// The cells, and whether they are known to be categories.
    Text(Vec<PyBackedStr>, bool),
}

impl Table {
    fn from_columns(columns: impl Iterator<Item = Cells>, names: Option<Vec<String>>) -> Result<Self> {
        Ok(Self(Arc::new(match names {
            Some(names) => ketlearn::Table::new(names.into_iter().zip(columns))?,
            None => ketlearn::Table::unnamed(columns)?,
        })))
    }
}

#[pymethods]
impl Table {
    #[new]
    fn new(columns: Vec<Column<'_>>, names: Option<Vec<String>>) -> Result<Self> {
        let columns = columns.into_iter().map(|column| match column {
            Column::Numbers(numbers) => Cells::Numbers(numbers.as_array().to_vec()),
            Column::Text(cells, categorical) => {
                let texts = Texts::from_raw(cells.iter().map(|cell| &**cell));
                if categorical { Cells::Categories(texts) } else { Cells::Text(texts) }
            }
        });
        Self::from_columns(columns, names)
    }

    /// Creates a table from a dense matrix, in one call.
    #[staticmethod]
    fn from_matrix(matrix: PyReadonlyArray2<'_, f64>, names: Option<Vec<String>>) -> Result<Self> {
        Self::from_columns(
            matrix.as_array().columns().into_iter().map(|column| Cells::Numbers(column.to_vec())),
            names,
        )
    }

    /// Reads a table from a file. `header` is whether the first row has column names; `None` detects it.
    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, header: Option<bool>) -> Result<Self> {
        let header = header
            .map_or(Header::Auto, |has_header| if has_header { Header::Present } else { Header::Absent });
        run_detached(py, || ketlearn::Table::read(path, header)).map(|table| Self(table.into()))
    }

    /// Returns a copy with a quantum state for each row.
    fn with_states(&self, states: PyReadonlyArray2<'_, Complex64>) -> Result<Self> {
        Ok(Self((*self.0).clone().with_states(states.as_array().to_owned())?.into()))
    }
}

/// A class or a number for each row.
#[pyclass(frozen, module = "ketlearn._core")]
pub struct Target(pub ketlearn::Target);

/// A data set, from a tuple of a table, a target and optional sample weights.
pub struct Dataset(pub ketlearn::Dataset);

impl<'py> FromPyObject<'_, 'py> for Dataset {
    type Error = PyErr;
    const INPUT_TYPE: PyStaticExpr =
        <(Py<Table>, Py<Target>, Option<PyReadonlyArray1<'py, f64>>)>::INPUT_TYPE;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (table, target, weights): (
            Bound<'py, Table>,
            Bound<'py, Target>,
            Option<PyReadonlyArray1<'py, f64>>,
        ) = object.extract()?;
        let dataset = ketlearn::Dataset::new(Arc::clone(&table.get().0), target.get().0.clone());
        Ok(Self(ketlearn::Dataset { weights: weights.map(|weights| weights.as_array().to_vec()), ..dataset }))
    }
}

#[derive(FromPyObject)]
enum Class {
    Boolean(bool),
    Integer(i64),
    Number(f64),
    Text(String),
}

#[pymethods]
impl Target {
    #[staticmethod]
    fn from_classes(name: &str, classes: Vec<Class>, codes: PyReadonlyArray1<'_, usize>) -> Result<Self> {
        let classes = classes.into_iter().map(|class| match class {
            Class::Boolean(value) => Label::Boolean(value),
            Class::Integer(value) => Label::Integer(value),
            Class::Number(value) => Label::Number(value),
            Class::Text(value) => Label::Text(value),
        });
        Ok(Self(Labels::from_codes(name, classes.collect(), codes.as_array().to_vec())?.into()))
    }

    #[staticmethod]
    fn from_numbers(name: &str, values: PyReadonlyArray1<'_, f64>) -> Result<Self> {
        Ok(Self(RegressionTargets::new(name, values.as_array().to_vec())?.into()))
    }
}
