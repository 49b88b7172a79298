//! Conversion of a [`Table`] to a matrix of features: categorical encoding, imputation, scaling and reduction.
//!
//! Everything is fitted on the training rows and saved with the model.

mod association;
mod encoding;
mod fit;
mod identifiers;
mod projection;
mod scaling;
mod target_encoding;
mod time;

use std::collections::HashMap;

use encoding::{Encoding, Numeric};
pub use fit::PreprocessingOptions;
use ndarray::{Array2, ArrayView2, ShapeBuilder, s};
pub(crate) use projection::Projection;
pub use scaling::Scale;
pub(crate) use scaling::Scaling;
use serde::{Deserialize, Serialize};

use crate::error::format_names;
use crate::memory_limit::{self, Bytes};
use crate::persistence::{Reader, Writer};
use crate::{Error, Result, Table, interrupt, sim};

/// Whether features are replaced by their principal components.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reduce {
    /// Only if the model cannot encode all of them.
    #[default]
    Auto,
    /// Down to one for each qubit.
    Pca,
    /// Never.
    None,
}

/// A column of the training table, and its encoding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct InputColumn {
    name: String,
    #[serde(flatten)]
    encoding: Encoding,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Schema {
    named: bool,
    columns: Vec<InputColumn>,
    /// The qubits of each row's state, if the rows have states.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state_qubits: Option<usize>,
    /// The factor of all features, if it is not 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    factor: Option<f64>,
}

/// A fitted map from the rows of a table to rows of finite features.
#[derive(Debug, Clone, PartialEq)]
pub struct Preprocessor {
    schema: Schema,
    projection: Option<Projection>,
}

impl Preprocessor {
    /// Creates the map that leaves numeric columns unscaled, and replaces their missing values by `fills`.
    pub(crate) fn identity(names: Option<&[String]>, fills: &[f64]) -> Result<Self> {
        let numbers = Vec::from_iter((0..fills.len()).map(|column| column.to_string()));
        sim::Error::check_shape(
            "the names of the columns",
            &[fills.len()],
            &[names.unwrap_or(&numbers).len()],
        )?;
        let input_column = |(name, &fill): (&String, &f64)| InputColumn {
            name: name.clone(),
            encoding: Encoding::Number(Numeric {
                fill,
                missing_count: 0,
                scaling: Scaling::IDENTITY,
                has_indicator: false,
            }),
        };
        let columns = names.unwrap_or(&numbers).iter().zip(fills).map(input_column).collect();
        Ok(Self { schema: Schema { named: names.is_some(), columns, ..Schema::default() }, projection: None })
    }

    /// Creates the map for rows that are states of `qubit_count` qubits, and have no columns.
    pub(crate) fn of_states(qubit_count: usize) -> Self {
        Self { schema: Schema { state_qubits: Some(qubit_count), ..Schema::default() }, projection: None }
    }

    /// Computes the features of each row, with shape (rows, [`width`](Self::width)).
    ///
    /// If both tables have names, columns are found by name and the others are ignored.
    pub fn transform(&self, table: &Table) -> Result<Array2<f64>> {
        check_states(table, self.schema.state_qubits)?;
        let indices = self.find_column_indices(table)?;
        let (row_count, width) = (table.rows(), self.schema.width());
        // The matrix, and one rearranged or reduced copy.
        memory_limit::require(Bytes(16.0 * row_count as f64 * width as f64), |available| {
            let hint = format!("up to {:.0} rows would fit", (available.0 / 16.0 / width as f64).floor());
            (format!("preparing {row_count} rows of {width} features"), hint)
        })?;
        let mut features = Array2::zeros((row_count, width).f());
        let mut start = 0;
        for (input_column, column) in self.schema.iter_used_columns().zip(indices) {
            interrupt::check()?;
            let end = start + input_column.encoding.width();
            input_column.encoding.write(table, column, features.slice_mut(s![.., start..end]))?;
            start = end;
        }
        let features = match &self.projection {
            Some(projection) => projection.apply(features),
            None => features.as_standard_layout().into_owned(),
        };
        Ok(if let Some(factor) = self.schema.factor { features * factor } else { features })
    }

    /// Finds the index in `table` of each column that is used.
    fn find_column_indices(&self, table: &Table) -> Result<Vec<usize>> {
        let columns = &self.schema.columns;
        if self.schema.named && table.is_named() {
            let exact: HashMap<_, _> = table.names().iter().map(String::as_str).zip(0..).collect();
            let find = |name| exact.get(name).map_or_else(|| table.position(name), |&position| Ok(position));
            return self.schema.iter_used_columns().map(|input_column| find(&input_column.name)).collect();
        }
        if table.columns().len() != columns.len() {
            let allowed = format!("{}, as in training, since they are matched by position", columns.len());
            return Err(Error::invalid("the number of columns", allowed, table.columns().len()));
        }
        Ok((0..columns.len()).filter(|&column| columns[column].encoding.width() > 0).collect())
    }

    /// The number of output features.
    pub fn width(&self) -> usize {
        self.projection.as_ref().map_or_else(|| self.schema.width(), Projection::width)
    }

    /// The qubits of each row's state, if the training rows had [states](Table::with_states).
    pub fn state_qubits(&self) -> Option<usize> {
        self.schema.state_qubits
    }

    /// The number of columns in the training table.
    pub fn n_columns(&self) -> usize {
        self.schema.columns.len()
    }

    /// The names of the training table's columns, if it had any.
    pub fn names(&self) -> Option<Vec<&str>> {
        self.schema
            .named
            .then(|| self.schema.columns.iter().map(|input_column| input_column.name.as_str()).collect())
    }

    /// Lists what was dropped, imputed, encoded or reduced, with one line for each type of step.
    pub fn notes(&self) -> Vec<String> {
        self.describe_columns(|_| true).into_iter().chain(self.describe_reduction()).collect()
    }

    /// Those of the [`notes`](Self::notes) that name dropped columns.
    pub fn describe_dropped_columns(&self) -> Vec<String> {
        self.describe_columns(|encoding| encoding.width() == 0)
    }

    fn describe_columns(&self, is_included: impl Fn(&Encoding) -> bool) -> Vec<String> {
        let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
        for InputColumn { name, encoding } in
            self.schema.columns.iter().filter(|input_column| is_included(&input_column.encoding))
        {
            let Some(action) = encoding.describe() else { continue };
            match groups.iter_mut().find(|group| group.0 == action) {
                Some(group) => group.1.push(name.clone()),
                None => groups.push((action, vec![name.clone()])),
            }
        }
        groups.iter().map(|(action, names)| format!("{action}: {}", format_names(names))).collect()
    }

    /// The last of the [`notes`](Self::notes), if it reduces the features.
    pub(crate) fn describe_reduction(&self) -> Option<String> {
        let components = self.projection.as_ref()?.width();
        Some(format!("reduced {} features to {components} principal components", self.schema.width()))
    }

    pub(crate) fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("table", &self.schema)?;
        file.write_field("reduced_features", &self.projection.as_ref().map(Projection::width))?;
        self.projection.iter().for_each(|projection| projection.write(file));
        for (column, input_column) in self.schema.columns.iter().enumerate() {
            if let Encoding::TargetEncoded { values, .. } = &input_column.encoding {
                file.write_tensor(&format!("target_encoding.{column}"), values.shape(), values);
            }
        }
        Ok(())
    }

    pub(crate) fn read(file: &Reader<'_>) -> Result<Self> {
        let mut schema: Schema = file.read_field("table")?;
        for (column, input_column) in schema.columns.iter_mut().enumerate() {
            if let Encoding::TargetEncoded { levels, one_hot_count, output_count, values } =
                &mut input_column.encoding
            {
                if *one_hot_count > levels.len() || levels.is_empty() {
                    let problem = format!(
                        "column {column} has {one_hot_count} one-hot features for {} levels",
                        levels.len()
                    );
                    return Err(Error::model_file(problem));
                }
                *values =
                    file.read_matrix(&format!("target_encoding.{column}"), [levels.len(), *output_count])?;
            }
        }
        let components: Option<usize> = file.read_field("reduced_features")?;
        if schema.is_empty() || components == Some(0) {
            return Err(Error::model_file("it has no features"));
        }
        let projection = components.map(|count| Projection::read(file, schema.width(), count)).transpose()?;
        Ok(Self { schema, projection })
    }
}

/// Fails unless the rows have states of `qubits` qubits, or no states if it is `None`.
pub(crate) fn check_states(table: &Table, qubits: Option<usize>) -> Result<()> {
    if table.state_qubits() == qubits {
        return Ok(());
    }
    let kind = |qubits: Option<usize>| {
        qubits.map_or("numbers or text".into(), |n| format!("states of {n} qubit(s)"))
    };
    Err(Error::invalid("the rows for this model", kind(qubits), kind(table.state_qubits())))
}

/// Fails unless a matrix is finite, and has `width` columns.
pub(crate) fn check_matrix(x: ArrayView2<'_, f64>, width: usize) -> Result<()> {
    sim::Error::check_shape("X", &[x.nrows(), width], x.shape())?;
    Ok(sim::Error::check_finite(x.iter().copied(), |index| {
        format!("row {}, column {} of X", index / width, index % width)
    })?)
}

impl Schema {
    fn is_empty(&self) -> bool {
        self.width() == 0 && self.state_qubits.is_none()
    }

    fn iter_used_columns(&self) -> impl Iterator<Item = &InputColumn> {
        self.columns.iter().filter(|input_column| input_column.encoding.width() > 0)
    }

    fn width(&self) -> usize {
        self.columns.iter().map(|input_column| input_column.encoding.width()).sum()
    }
}
