//! The expectation values of any number of rows, from those of `3^qubits` nodes.
//!
//! After `RY(t)` on `|0>`, any expectation value is `a + b cos t + c sin t`. So its values at three angles on each
//! qubit determine it exactly for all rows.

use std::f64::consts::FRAC_PI_2;

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::learner::Rows;

/// The linear map from values at the nodes to values at the rows.
///
/// A row's weights are a tensor product over its qubits. They are stored as the factors of the first and of the last
/// half of the qubits, so that applying the map is one matrix product.
pub(super) struct Interpolation {
    factors: [Array2<f64>; 2],
}

pub(super) fn count_nodes(qubit_count: usize) -> usize {
    3usize.pow(qubit_count as u32)
}

/// A row of angles for each node: 0, π/2 or π on each qubit, with the first qubit as the highest digit.
pub(super) fn list_nodes(qubit_count: usize) -> Array2<f64> {
    Array2::from_shape_fn((count_nodes(qubit_count), qubit_count), |(node, qubit)| {
        FRAC_PI_2 * (node / count_nodes(qubit_count - 1 - qubit) % 3) as f64
    })
}

/// The weight of each node for each row of `angles`.
fn compute_weights(angles: Rows<'_>) -> Array2<f64> {
    angles.columns().into_iter().fold(Array2::ones((angles.nrows(), 1)), |weights, angles| {
        let bases =
            angles.mapv(f64::sin_cos).mapv(|(sin, cos)| [1.0 + cos - sin, 2.0 * sin, 1.0 - cos - sin]);
        Array2::from_shape_fn((weights.nrows(), 3 * weights.ncols()), |(row, node)| {
            weights[[row, node / 3]] * bases[row][node % 3] / 2.0
        })
    })
}

impl Interpolation {
    pub fn new(angles: Rows<'_>) -> Self {
        let middle = angles.ncols() / 2;
        Self {
            factors: [angles.slice(s![.., ..middle]), angles.slice(s![.., middle..])].map(compute_weights),
        }
    }

    /// The value at each row.
    pub fn apply(&self, node_values: ArrayView1<'_, f64>) -> Array1<f64> {
        let [first, last] = &self.factors;
        let table = node_values.to_shape((first.ncols(), last.ncols())).expect("each node has a value");
        (last.dot(&table.t()) * first).sum_axis(Axis(1))
    }

    /// The cotangent of each node, from that of each row.
    pub fn pull_back(&self, row_cotangents: ArrayView1<'_, f64>) -> Array1<f64> {
        let [first, last] = &self.factors;
        Array1::from_iter((first * &row_cotangents.insert_axis(Axis(1))).t().dot(last).iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::super::dots::{Array, Slices};
    use super::*;
    use crate::{Batch, Options, PauliSum, Readout, Result};

    #[test]
    fn interpolated_values_equal_the_circuit_and_the_pullback_is_the_transpose() -> Result<()> {
        for qubits in 1..=5 {
            let circuit = Slices { array: Array::Spatial, qubits, count: 2, shared: false }.circuit(true)?;
            let program = circuit.compile(Readout::expectations([PauliSum::z(0)]), &Options::default())?;
            let weights = Vec::from_iter((0..circuit.n_weights()).map(|index| (index as f64).cos()));
            let run_rows = |rows: Rows<'_>| -> Result<_> {
                Ok(program.run(&Batch::new(rows.view(), &weights))?.into_real()?.remove_axis(Axis(1)))
            };
            let angles = Array2::from_shape_fn((7, qubits), |(row, qubit)| (row * 5 + qubit * qubit) as f64);
            let (interpolation, node_values) =
                (Interpolation::new(angles.view()), run_rows(list_nodes(qubits).view())?);
            let expected = run_rows(angles.view())?;
            assert!((interpolation.apply(node_values.view()) - &expected).iter().all(|x| x.abs() < 1e-12));
            let product = interpolation.pull_back(expected.view()).dot(&node_values);
            assert!((product - expected.dot(&expected)).abs() < 1e-12);
        }
        Ok(())
    }
}
