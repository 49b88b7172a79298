//! The source of a template's weights.

use ndarray::{ArrayD, ArrayViewD};

use crate::sim::{Circuit, Error, Expr, Result};

/// The weights of a layered template.
#[derive(Debug, Clone)]
pub enum Weights<'a> {
    /// Explicit numbers or expressions. Their first axis sets the number of layers.
    Explicit(ArrayViewD<'a, Expr>),
    /// A group that the template declares.
    New {
        /// The group's name.
        name: &'a str,
        /// The number of layers.
        n_layers: usize,
    },
}

impl Weights<'_> {
    /// The shape that these weights must have, where `shape_for` gives that of any number of layers.
    pub(super) fn shape(&self, subject: &str, shape_for: impl Fn(usize) -> Vec<usize>) -> Result<Vec<usize>> {
        match self {
            Self::New { n_layers: 0, .. } => {
                Err(Error::invalid(format!("the number of layers of {subject}"), "at least 1", 0))
            }
            Self::New { n_layers: layers, .. } => Ok(shape_for(*layers)),
            Self::Explicit(values) => {
                let final_layer_rows = shape_for(0)[0];
                let row_count = values.shape().first().copied().unwrap_or(0);
                let shape = shape_for(row_count.saturating_sub(final_layer_rows).max(1));
                Error::check_shape(format!("the weights of {subject}"), &shape, values.shape())?;
                Ok(shape)
            }
        }
    }

    /// The angles, in the shape that [`Self::shape`] returned.
    pub(super) fn angles(self, circuit: &mut Circuit, shape: &[usize]) -> Result<ArrayD<Expr>> {
        Ok(match self {
            Self::Explicit(values) => values.to_owned(),
            Self::New { name, .. } => ArrayD::from_shape_vec(shape, circuit.weights(name, shape)?)
                .expect("a group has a symbol for each entry of its shape"),
        })
    }
}
