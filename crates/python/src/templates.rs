//! Bindings for `ketlearn.templates`.

use ketlearn::templates::{self, Ansatz, Weights};
use ketlearn_sim::{self as sim, Error};
use ndarray::ArrayViewD;
use pyo3::prelude::*;

use crate::circuit::Circuit;
use crate::error::Result;
use crate::expr::Expr;
use crate::gate;

/// The name and layer count of a new weight group, or flattened weights and their shape.
#[derive(FromPyObject)]
enum WeightsArgument {
    New(String, usize),
    Explicit(Vec<Expr>, Vec<usize>),
}

impl WeightsArgument {
    fn with_weights(self, append: impl FnOnce(Weights<'_>) -> sim::Result<()>) -> Result<()> {
        Ok(match self {
            Self::New(name, layers) => append(Weights::New { name: &name, n_layers: layers }),
            Self::Explicit(flat, shape) => {
                let flat = Expr::unwrap(flat);
                let to_error = |_| Error::invalid("the weights", "consistent with their shape", flat.len());
                append(Weights::Explicit(ArrayViewD::from_shape(shape, &flat).map_err(to_error)?))
            }
        }?)
    }
}

/// A namespace for the templates, which append to a native circuit.
#[pyclass(module = "ketlearn._core.learn", frozen)]
pub struct Templates;

#[pymethods]
impl Templates {
    #[staticmethod]
    fn append_angle_encoding(
        circuit: &mut Circuit,
        x: Vec<Expr>,
        qubits: Vec<usize>,
        axis: &str,
        repeats: usize,
    ) -> Result<()> {
        let axis = gate::parse_pauli("the axis of angle_encoding", axis)?;
        Ok(templates::angle_encoding(&mut circuit.0, &Expr::unwrap(x), &qubits, axis, repeats)?)
    }

    #[staticmethod]
    fn append_amplitude_encoding(circuit: &mut Circuit, x: Vec<Expr>, qubits: Vec<usize>) -> Result<()> {
        Ok(templates::amplitude_encoding(&mut circuit.0, &Expr::unwrap(x), &qubits)?)
    }

    #[staticmethod]
    fn append_iqp_encoding(
        circuit: &mut Circuit,
        x: Vec<Expr>,
        qubits: Vec<usize>,
        repeats: usize,
    ) -> Result<()> {
        Ok(templates::iqp_encoding(&mut circuit.0, &Expr::unwrap(x), &qubits, repeats)?)
    }

    #[staticmethod]
    fn append_zz_encoding(
        circuit: &mut Circuit,
        x: Vec<Expr>,
        qubits: Vec<usize>,
        repeats: usize,
    ) -> Result<()> {
        Ok(templates::zz_encoding(&mut circuit.0, &Expr::unwrap(x), &qubits, repeats)?)
    }

    #[staticmethod]
    fn append_reuploading(
        circuit: &mut Circuit,
        x: Vec<Expr>,
        weights: WeightsArgument,
        qubits: Vec<usize>,
    ) -> Result<()> {
        weights.with_weights(|weights| {
            templates::reuploading(&mut circuit.0, &Expr::unwrap(x), weights, &qubits)
        })
    }

    #[staticmethod]
    fn get_reuploading_shape(qubits: usize, layers: usize, features: usize) -> Vec<usize> {
        templates::reuploading_shape(qubits, layers, features)
    }

    #[staticmethod]
    fn append_ansatz(
        circuit: &mut Circuit,
        family: &str,
        weights: WeightsArgument,
        qubits: Vec<usize>,
    ) -> Result<()> {
        weights.with_weights(|weights| family.parse::<Ansatz>()?.append(&mut circuit.0, weights, &qubits))
    }

    #[staticmethod]
    fn get_ansatz_shape(family: &str, qubits: usize, layers: usize) -> Result<Vec<usize>> {
        Ok(family.parse::<Ansatz>()?.shape(qubits, layers))
    }

    #[staticmethod]
    fn append_qft(circuit: &mut Circuit, qubits: Vec<usize>, adjoint: bool) -> Result<()> {
        let transform = if adjoint { templates::inverse_qft } else { templates::qft };
        Ok(transform(&mut circuit.0, &qubits)?)
    }
}
