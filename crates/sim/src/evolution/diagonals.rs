//! Any operator as XOR-diagonals: `(A psi)[i]` is the sum of `d[i] psi[i ^ flip]` over its diagonals `d`.
//!
//! A Pauli string is one such diagonal, and a matrix on `k` qubits has at most `2^k`.

use std::collections::{BTreeMap, BTreeSet};

use num_complex::Complex64;

use super::operator::{Operator, Summand};
use crate::math::matrix;
use crate::support::interrupt;
use crate::support::memory_limit::{self, Bytes};
use crate::{Error, PauliString, Result};

/// More Pauli strings than this with the same flip are summed into a table, which is faster but uses memory.
const MAX_STRINGS_PER_FLIP: usize = 2;

/// An operator on a known number of qubits.
#[derive(Debug, Clone)]
pub struct Diagonals {
    /// The number of basis states.
    pub dimension: usize,
    /// By flip and mask, the `c` of a diagonal `d[i] = c * parity(i & mask)`, which takes no memory.
    pub strings: BTreeMap<(usize, usize), Complex64>,
    /// By flip, a diagonal in full.
    pub tables: BTreeMap<usize, Vec<Complex64>>,
}

/// -1 for an odd number of set bits, and otherwise 1.
pub fn parity(bits: usize) -> f64 {
    if bits.count_ones() % 2 == 1 { -1.0 } else { 1.0 }
}

impl Diagonals {
    pub fn zero(dimension: usize) -> Self {
        Self { dimension, strings: BTreeMap::new(), tables: BTreeMap::new() }
    }

    /// `subject` names the operator in errors.
    pub fn new(subject: &str, operator: &Operator, qubit_count: usize) -> Result<Self> {
        operator.check(subject, qubit_count)?;
        let mut diagonals = Self::zero(1 << qubit_count);
        let bit = |qubit: usize| 1 << (qubit_count - 1 - qubit);
        let scatter_bits = |targets: &[usize], local: usize| -> usize {
            targets.iter().rev().enumerate().map(|(k, &qubit)| (local >> k & 1) * bit(qubit)).sum()
        };

        let mut tabulated = BTreeSet::new();
        for (c, summand) in &operator.summands {
            match summand {
                Summand::Paulis(string) => diagonals.add_string(*c, string, bit),
                Summand::LocalMatrix(matrix, targets) => tabulated.extend(
                    (matrix.indexed_iter().filter(|(_, value)| **value != Complex64::ZERO))
                        .map(|((row, column), _)| scatter_bits(targets, row ^ column)),
                ),
                Summand::Sparse(_, entries) => tabulated.extend(entries.iter().map(|e| e.0 ^ e.1)),
            }
        }
        let flips = Vec::from_iter(diagonals.strings.keys().map(|key| key.0));
        let dense_flips = flips.chunk_by(usize::eq).filter(|same| same.len() > MAX_STRINGS_PER_FLIP);
        tabulated.extend(dense_flips.map(|same| same[0]));
        diagonals.tabulate(subject, tabulated)?;

        for (c, summand) in &operator.summands {
            match summand {
                Summand::Paulis(_) => {}
                Summand::LocalMatrix(matrix, targets) => {
                    for flip in 0..matrix.nrows() {
                        interrupt::check()?;
                        let table = diagonals.tables.get_mut(&scatter_bits(targets, flip));
                        for (i, entry) in table.into_iter().flatten().enumerate() {
                            let row =
                                targets.iter().fold(0, |row, &q| 2 * row + usize::from(i & bit(q) != 0));
                            *entry += c * matrix[[row, row ^ flip]];
                        }
                    }
                }
                Summand::Sparse(_, entries) => entries
                    .iter()
                    .for_each(|&(row, column, value)| diagonals.table_mut(row ^ column)[row] += c * value),
            }
        }
        Ok(diagonals)
    }

    /// Like [`Self::new`], for an operator that must be Hermitian.
    pub fn hermitian(subject: &str, operator: &Operator, qubit_count: usize) -> Result<Self> {
        let diagonals = Self::new(subject, operator, qubit_count)?;
        let strings = diagonals.strings.iter().map(|(&(flip, mask), &c)| (c, c * parity(flip & mask)));
        let tables = (diagonals.tables.iter())
            .flat_map(|(flip, table)| table.iter().enumerate().map(move |(i, &d)| (d, table[i ^ flip])));
        let (size, error) = strings.chain(tables).fold((0f64, 0f64), |(size, error), (entry, mirror)| {
            (size.max(entry.l1_norm()), error.max((entry - mirror.conj()).l1_norm()))
        });
        if error > matrix::TOLERANCE * size {
            let received = format!("an operator that differs from its adjoint by {error:.1e}");
            return Err(Error::invalid(subject, "Hermitian", received));
        }
        Ok(diagonals)
    }

    /// The same operator with all diagonals tabulated.
    pub fn tabulated(mut self, subject: &str) -> Result<Self> {
        self.tabulate(subject, self.strings.keys().map(|key| key.0).collect())?;
        Ok(self)
    }

    /// Each of `jumps` with all diagonals tabulated, and `-sum L†L / 2`.
    pub fn lower_dissipation(jumps: &[Operator], qubit_count: usize) -> Result<(Vec<Self>, Self)> {
        let mut decay = Self::zero(1 << qubit_count);
        decay.require_tables("the jump operators", jumps.len())?;
        let mut lowered = Vec::new();
        for (index, jump) in jumps.iter().enumerate() {
            let subject = format!("jump operator {index}");
            let jump = Self::new(&subject, jump, qubit_count)?.tabulated(&subject)?;
            decay.require_tables(&subject, jump.tables.len().pow(2).min(jump.dimension))?;
            for (p, left) in &jump.tables {
                interrupt::check()?;
                for (q, right) in &jump.tables {
                    let sum = decay.table_mut(p ^ q).iter_mut().enumerate();
                    sum.for_each(|(i, entry)| *entry -= 0.5 * left[i ^ p].conj() * right[i ^ p]);
                }
            }
            lowered.push(jump);
        }
        decay.tables.retain(|_, table| table.iter().any(|entry| *entry != Complex64::ZERO));
        Ok((lowered, decay))
    }

    /// Subtracts the mean of the main diagonal's real part from its table, and returns the mean.
    pub fn subtract_mean(&mut self) -> f64 {
        let Some(table) = self.tables.get_mut(&0) else { return 0.0 };
        let mean = table.iter().map(|entry| entry.re).sum::<f64>() / table.len() as f64;
        table.iter_mut().for_each(|entry| entry.re -= mean);
        mean
    }

    /// A bound on the norm.
    pub fn norm_bound(&self) -> f64 {
        let compute_max_norm =
            |table: &Vec<Complex64>| table.iter().map(|entry| entry.l1_norm()).fold(0.0, f64::max);
        self.strings.values().map(|c| c.l1_norm()).chain(self.tables.values().map(compute_max_norm)).sum()
    }

    pub fn is_diagonal(&self) -> bool {
        self.strings.keys().map(|(flip, _)| flip).chain(self.tables.keys()).all(|&flip| flip == 0)
    }

    /// Visits entries as `(row, column, value)`. Entries with the same position must be summed.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, Complex64)) -> Result<()> {
        for (&(flip, mask), c) in &self.strings {
            interrupt::check()?;
            (0..self.dimension).for_each(|i| visit(i, i ^ flip, c * parity(i & mask)));
        }
        for (flip, table) in &self.tables {
            interrupt::check()?;
            table.iter().enumerate().for_each(|(i, &value)| visit(i, i ^ flip, value));
        }
        Ok(())
    }

    /// The real part of `tr(A rho)`, where `rho` gives the entry at a row and column.
    pub fn compute_expectation(&self, rho: impl Fn(usize, usize) -> Complex64) -> Result<f64> {
        let mut sum = 0.0;
        self.for_each(|row, column, value| sum += (value * rho(column, row)).re)?;
        Ok(sum)
    }

    fn add_string(&mut self, mut c: Complex64, string: &PauliString, bit: impl Fn(usize) -> usize) {
        let (mut flip, mut mask) = (0, 0);
        for &(qubit, pauli) in string.factors() {
            flip |= usize::from(pauli.flips()) * bit(qubit);
            mask |= usize::from(pauli.signs()) * bit(qubit);
            if pauli.flips() && pauli.signs() {
                c *= -Complex64::I;
            }
        }
        *self.strings.entry((flip, mask)).or_default() += c;
    }

    /// Allocates a table for each of `flips`, and adds its strings to it.
    fn tabulate(&mut self, subject: &str, flips: BTreeSet<usize>) -> Result<()> {
        self.require_tables(subject, flips.len())?;
        for &flip in &flips {
            self.table_mut(flip);
        }
        for (&(flip, mask), c) in &self.strings {
            interrupt::check()?;
            let table = self.tables.get_mut(&flip).into_iter().flatten();
            table.enumerate().for_each(|(i, entry)| *entry += c * parity(i & mask));
        }
        self.strings.retain(|key, _| !flips.contains(&key.0));
        Ok(())
    }

    fn table_mut(&mut self, flip: usize) -> &mut [Complex64] {
        self.tables.entry(flip).or_insert_with(|| vec![Complex64::ZERO; self.dimension])
    }

    /// Fails unless `table_count` tables, and the kernel's copy of each, fit in memory.
    fn require_tables(&self, subject: &str, table_count: usize) -> Result<()> {
        let table_bytes = 32.0 * self.dimension as f64;
        memory_limit::require(Bytes(table_bytes * table_count as f64), |available| {
            (
                format!("storing {subject} in {table_count} diagonals"),
                format!("{} would fit", (available.0 / table_bytes) as u64),
            )
        })
    }
}
