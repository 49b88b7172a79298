//! User-facing operators.

use std::ops::{Add, Mul};
use std::sync::Arc;

use num_complex::Complex64;

use crate::math::matrix;
use crate::{Error, Matrix, PauliString, PauliSum, Result};

/// A complex combination of Pauli strings, matrices on a few qubits, and sparse matrices on all qubits.
///
/// Its qubit count is inferred from the state that it is applied to. The default is zero.
#[derive(Debug, Clone, Default)]
pub struct Operator {
    pub(super) summands: Vec<(Complex64, Summand)>,
}

#[derive(Debug, Clone)]
pub(super) enum Summand {
    Paulis(PauliString),
    LocalMatrix(Arc<Matrix>, Vec<usize>),
    Sparse(usize, Arc<[(usize, usize, Complex64)]>),
}

impl Operator {
    /// Applies `matrix` to `qubits`; `qubits[0]` is the most significant bit of the matrix index.
    pub fn local(matrix: Matrix, qubits: Vec<usize>) -> Result<Self> {
        let required_qubit_count = matrix::count_qubits("the matrix of an operator", &matrix)?;
        if required_qubit_count != qubits.len() {
            return Err(Error::invalid(
                "the number of qubits of an operator",
                required_qubit_count,
                qubits.len(),
            ));
        }
        if let Some(duplicate_index) = (1..required_qubit_count).find(|&i| qubits[..i].contains(&qubits[i])) {
            let received = format!("{} twice", qubits[duplicate_index]);
            return Err(Error::invalid("the qubits of an operator", "distinct", received));
        }
        Ok(Summand::LocalMatrix(Arc::new(matrix), qubits).into())
    }

    /// A square matrix on all qubits, from its `(row, column, value)` entries. Repeated entries add up.
    pub fn sparse(
        dimension: usize,
        entries: impl IntoIterator<Item = (usize, usize, Complex64)>,
    ) -> Result<Self> {
        count_qubits("the dimension of an operator's matrix", dimension)?;
        let entries: Arc<[_]> = entries.into_iter().filter(|entry| entry.2 != Complex64::ZERO).collect();
        let name = |i: usize| format!("entry ({}, {}) of an operator", entries[i].0, entries[i].1);
        Error::check_finite(entries.iter().map(|entry| entry.2.l1_norm()), name)?;
        match entries.iter().position(|&(row, column, _)| row.max(column) >= dimension) {
            Some(i) => Err(Error::invalid(
                format!("each index of a sparse operator of dimension {dimension}"),
                format!("below {dimension}"),
                name(i),
            )),
            None => Ok(Summand::Sparse(dimension, entries).into()),
        }
    }

    /// The minimum number of qubits on which it can act.
    pub fn min_qubits(&self) -> usize {
        let count_required_qubits = |(_, summand): &(_, Summand)| match summand {
            Summand::Paulis(string) => string.factors().last().map_or(0, |last| last.0.saturating_add(1)),
            Summand::LocalMatrix(_, qubits) => qubits.iter().max().map_or(0, |last| last.saturating_add(1)),
            Summand::Sparse(dimension, _) => dimension.ilog2() as usize,
        };
        self.summands.iter().map(count_required_qubits).max().unwrap_or(0)
    }

    /// Checks that the coefficients are finite and that the operator fits `qubit_count` qubits.
    pub(super) fn check(&self, subject: &str, qubit_count: usize) -> Result<()> {
        let coefficient_norms = self.summands.iter().map(|summand| summand.0.l1_norm());
        Error::check_finite(coefficient_norms, |i| format!("coefficient {i} of {subject}"))?;
        for (_, summand) in &self.summands {
            if let Summand::Sparse(dimension, _) = *summand {
                Error::check_shape(
                    format!("the matrix of {subject}"),
                    &[1 << qubit_count; 2],
                    &[dimension; 2],
                )?;
            }
        }
        match self.min_qubits() {
            required_qubit_count if required_qubit_count <= qubit_count => Ok(()),
            required_qubit_count => Err(Error::Qubit {
                what: subject.into(),
                qubit: required_qubit_count - 1,
                qubits: qubit_count,
            }),
        }
    }
}

/// Returns log2(`size`). Fails unless `size` is a power of two, at least 2.
pub(super) fn count_qubits(subject: &str, size: usize) -> Result<usize> {
    if size < 2 || !size.is_power_of_two() {
        return Err(Error::invalid(subject, "a power of two, 2 or more", size));
    }
    Ok(size.ilog2() as usize)
}

impl From<Summand> for Operator {
    fn from(summand: Summand) -> Self {
        Self { summands: vec![(Complex64::ONE, summand)] }
    }
}

impl From<PauliSum> for Operator {
    fn from(sum: PauliSum) -> Self {
        Self {
            summands: sum.terms.into_iter().map(|(c, string)| (c.into(), Summand::Paulis(string))).collect(),
        }
    }
}

impl Add for Operator {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.summands.extend(other.summands);
        self
    }
}

impl<T: Into<Complex64>> Mul<T> for Operator {
    type Output = Self;

    fn mul(mut self, factor: T) -> Self {
        let factor = factor.into();
        self.summands.iter_mut().for_each(|summand| summand.0 *= factor);
        self
    }
}
