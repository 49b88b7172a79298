//! The options and the result of a time evolution.

use std::num::NonZero;

use ndarray::{Array3, ArrayViewMut2};
use num_complex::Complex64;

use super::Operator;
use super::diagonals::Diagonals;
use crate::support::memory_limit::{self, Bytes};
use crate::{Error, Result};

/// The output times, observables and tolerance of an evolution.
#[derive(Debug, Clone)]
pub struct EvolutionOptions {
    /// Non-negative times in ascending order.
    pub times: Vec<f64>,
    /// Hermitian operators whose expectation values are returned. If it is empty, the states are returned.
    pub observables: Vec<Operator>,
    /// The [error](Evolution::error) to stay within, from 1e-13 to 0.1.
    pub tolerance: f64,
    /// The maximum number of threads to use, as in
    /// [`threads::resolve_thread_count`](crate::support::threads::resolve_thread_count). It never changes
    /// a result.
    pub threads: Option<NonZero<usize>>,
}

/// The states, or their expectation values, at each time.
#[derive(Debug, Clone)]
pub struct Evolution {
    /// Expectation values by row, time and observable.
    pub values: Array3<f64>,
    /// States by row and time, with density matrices row by row. The last axis is empty if there are observables.
    pub states: Array3<Complex64>,
    /// The maximum distance of any state from the exact one: in the Euclidean norm for vectors, and in the trace norm
    /// for density matrices. It is a bound for a constant Hamiltonian, and otherwise an estimate. It exceeds the
    /// tolerance only if rounding errors do.
    pub error: f64,
}

/// The output arrays of one row, indexed by time.
pub(super) type Record<'a> = (ArrayViewMut2<'a, f64>, ArrayViewMut2<'a, Complex64>);

impl EvolutionOptions {
    /// The states at `times`, to within 1e-8.
    pub fn at(times: impl Into<Vec<f64>>) -> Self {
        Self { times: times.into(), observables: Vec::new(), tolerance: 1e-8, threads: None }
    }

    pub(super) fn duration(&self) -> f64 {
        self.times.last().copied().unwrap_or(0.0)
    }

    /// Validates the options and the memory requirement. Returns the lowered observables, and zeroed result arrays.
    ///
    /// A state has `base^qubits` entries, and the integrator needs `work` complex numbers of scratch for each.
    pub(super) fn prepare(
        &self,
        row_count: usize,
        qubits: usize,
        base: usize,
        work: f64,
    ) -> Result<(Vec<Diagonals>, Evolution)> {
        self.check()?;
        let (times, returns_states) = (self.times.len(), self.observables.is_empty());
        let records = row_count as f64 * times as f64;
        let compute_required_bytes = |qubits: usize| {
            let states = work + if returns_states { records } else { 0.0 };
            Bytes(
                16.0 * states * (base as f64).powi(qubits as i32)
                    + 8.0 * records * self.observables.len() as f64,
            )
        };
        memory_limit::require(compute_required_bytes(qubits), |available| {
            let kind = if base == 2 { "state" } else { "density matrix" };
            let hint =
                match (1..qubits).rfind(|&qubit_count| compute_required_bytes(qubit_count) <= available) {
                    Some(qubit_count) => format!("{qubit_count} qubits would fit"),
                    None => "use fewer rows or times".into(),
                };
            (format!("evolving {row_count} x {times} (rows x times) of a {qubits}-qubit {kind}"), hint)
        })?;

        let lower =
            |(index, operator)| Diagonals::hermitian(&format!("observable {index}"), operator, qubits);
        let observables = self.observables.iter().enumerate().map(lower).collect::<Result<Vec<_>>>()?;
        let values = Array3::zeros((row_count, times, observables.len()));
        let states =
            Array3::zeros((row_count, times, if returns_states { base.pow(qubits as u32) } else { 0 }));
        Ok((observables, Evolution { values, states, error: 0.0 }))
    }

    fn check(&self) -> Result<()> {
        if !(1e-13..=0.1).contains(&self.tolerance) {
            return Err(Error::invalid(
                "the tolerance",
                "from 1e-13 to 0.1",
                format!("{:e}", self.tolerance),
            ));
        }
        if self.times.is_empty() {
            return Err(Error::invalid("the number of times", "at least 1", 0));
        }
        Error::check_finite(self.times.iter().copied(), |i| format!("time {i}"))?;
        match self.intervals().find(|(start, end)| end < start) {
            Some((start, end)) => {
                Err(Error::invalid("the times", "non-negative and in order", format!("{end} after {start}")))
            }
            None => Ok(()),
        }
    }

    /// The interval that ends at each output time.
    pub(super) fn intervals(&self) -> impl Iterator<Item = (f64, f64)> {
        [0.0].iter().chain(&self.times).copied().zip(self.times.iter().copied())
    }
}

impl Evolution {
    pub(super) fn records(&mut self) -> impl Iterator<Item = Record<'_>> + Send {
        self.values.outer_iter_mut().zip(self.states.outer_iter_mut())
    }
}
