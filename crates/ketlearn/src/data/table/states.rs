//! Rows that are quantum states.

use ndarray::{Array2, ArrayView2};

use super::Table;
use crate::{Complex64, Error, Result, sim};

/// The maximum deviation of a state's squared norm from 1. It admits states rounded to float32.
const NORM_TOLERANCE: f64 = 1e-4;

impl Table {
    /// Attaches a unit vector to each row, as the initial state of a variational model's circuit.
    ///
    /// The table may have no columns.
    pub fn with_states(self, states: Array2<Complex64>) -> Result<Self> {
        let (row_count, amplitudes) = states.dim();
        if amplitudes < 2 || !amplitudes.is_power_of_two() {
            return Err(Error::invalid(
                "the length of a state",
                "2, 4, 8 or a higher power of 2",
                amplitudes,
            ));
        }
        if !self.columns.is_empty() {
            sim::Error::check_shape("the states", &[self.rows, amplitudes], states.shape())?;
        }
        for (row, state) in states.outer_iter().enumerate() {
            let squared: f64 = state.iter().map(Complex64::norm_sqr).sum();
            if squared.is_nan() || (squared - 1.0).abs() > NORM_TOLERANCE {
                let received = format!("norm {}", squared.sqrt());
                return Err(Error::invalid(format!("the state in row {row}"), "a unit vector", received));
            }
        }
        Ok(Self { rows: row_count, states: Some(states), ..self })
    }

    /// The state of each row, if the rows have any.
    pub fn states(&self) -> Option<ArrayView2<'_, Complex64>> {
        self.states.as_ref().map(|states| states.view())
    }

    /// The qubits of each row's state.
    pub(crate) fn state_qubits(&self) -> Option<usize> {
        self.states().map(|states| states.ncols().ilog2() as usize)
    }
}
