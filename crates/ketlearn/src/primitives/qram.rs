//! A quantum memory for the rows of a matrix (Kerenidis and Prakash 2017).

use ndarray::{Array2, ArrayView2, aview1};
use serde::{Deserialize, Serialize};

use super::method::{
    Method, check_gates, check_run, compute_outcome_probabilities, count_index_qubits, draw,
};
use super::tree::{Tree, load};
use crate::error::check_range;
use crate::memory_limit::{self, Bytes};
use crate::random::Stream;
use crate::{Circuit, Error, Result, interrupt, sim};

/// The maximum number of columns.
const MAX_DIMENSION: usize = 1 << 24;

/// The maximum absolute entry, such that sums of squares do not overflow.
const MAX_ENTRY: f64 = 1e140;

/// A tree for each row of a matrix `A`, and one over the row norms.
///
/// Its methods take a `row`, for the state of that normalized row, or `None` for the state of the full matrix,
/// `sum A[i][j] |i>|j> / |A|`. The logarithmic [query counts](Self::preparation_queries) presume memory hardware
/// that can be read in superposition. The [circuit](Self::circuit) has no such memory, and so has a rotation for
/// every entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "SerializedQram", try_from = "SerializedQram")]
pub struct QRAM {
    dimension: usize,
    rows: Vec<Option<Tree>>,
    norms: Tree,
    /// The free list: indices of deleted rows, most recent last.
    free: Vec<usize>,
    queries: u64,
    writes: u64,
}

impl QRAM {
    /// Creates an empty QRAM for rows of length `dimension`.
    pub fn new(dimension: usize) -> Result<Self> {
        check_range("the length of a row", dimension, 1..=MAX_DIMENSION)?;
        Ok(Self {
            dimension,
            rows: Vec::new(),
            norms: Tree::new([], 1),
            free: Vec::new(),
            queries: 0,
            writes: 0,
        })
    }

    /// Creates a QRAM that stores `rows`.
    pub fn from_rows(rows: ArrayView2<'_, f64>) -> Result<Self> {
        let mut memory = Self::new(rows.ncols())?;
        let row_bytes = ((16 << count_index_qubits(rows.ncols())) + 96) as f64;
        memory_limit::require(Bytes(rows.nrows() as f64 * row_bytes), |available| {
            (
                format!("a QRAM of {} rows", rows.nrows()),
                format!("{:.0} rows would fit", available.0 / row_bytes),
            )
        })?;
        for row in rows.outer_iter() {
            interrupt::check()?;
            memory.insert(&row.to_vec())?;
        }
        Ok(memory)
    }

    /// The length of a row.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The number of stored rows.
    pub fn len(&self) -> usize {
        self.rows.len() - self.free.len()
    }

    /// Whether no row is stored.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The total number of queries made by [`sample`](Self::sample).
    pub fn queries(&self) -> u64 {
        self.queries
    }

    /// The total number of node writes.
    pub fn writes(&self) -> u64 {
        self.writes
    }

    /// Stores a row and returns its index, reusing that of the last deleted row if one is free. Apart from reading
    /// the row, it takes amortized logarithmic time: the tree of norms doubles when it is full.
    pub fn insert(&mut self, values: &[f64]) -> Result<usize> {
        sim::Error::check_shape("a row of the QRAM", &[self.dimension], &[values.len()])?;
        let row = self.free.last().copied().unwrap_or(self.rows.len());
        values.iter().enumerate().try_for_each(|(column, &value)| check_entry(row, column, value))?;
        if self.free.pop().is_none() {
            self.rows.push(None);
        }
        if row == self.norms.leaves().len() {
            self.norms = Tree::new(self.norms.leaves().iter().copied(), self.norms.qubits() + 1);
            self.writes += 4 * row as u64 - 1;
        }
        let tree = Tree::new(values.iter().copied(), count_index_qubits(self.dimension));
        self.writes += 2 * tree.leaves().len() as u64 - 1 + self.norms.set(row, tree.norm());
        self.rows[row] = Some(tree);
        Ok(row)
    }

    /// Changes one entry, in logarithmic time.
    pub fn update(&mut self, row: usize, column: usize, value: f64) -> Result<()> {
        if column >= self.dimension {
            return Err(Error::invalid("the column", format!("below {}", self.dimension), column));
        }
        check_entry(row, column, value)?;
        let tree = self.rows.get_mut(row).and_then(Option::as_mut).ok_or_else(|| missing_row_error(row))?;
        self.writes += tree.set(column, value);
        self.writes += self.norms.set(row, tree.norm());
        Ok(())
    }

    /// Removes a row, in logarithmic time. The others keep their indices.
    pub fn delete(&mut self, row: usize) -> Result<()> {
        self.rows.get_mut(row).and_then(Option::take).ok_or_else(|| missing_row_error(row))?;
        self.writes += self.norms.set(row, 0.0);
        self.free.push(row);
        Ok(())
    }

    /// The entries of a row.
    pub fn row(&self, row: usize) -> Result<&[f64]> {
        Ok(&self.tree(Some(row))?.leaves()[..self.dimension])
    }

    /// The norm of a row, or the Frobenius norm.
    pub fn norm(&self, row: Option<usize>) -> Result<f64> {
        Ok(self.tree(row)?.norm())
    }

    /// The sums of squares in a row's tree, or in the tree over the rows, level by level from the root.
    pub fn levels(&self, row: Option<usize>) -> Result<Vec<Vec<f64>>> {
        let tree = self.tree(row)?;
        Ok((0..=tree.qubits()).map(|depth| tree.level(depth).iter().map(|x| x * x).collect()).collect())
    }

    /// The angles of that tree's rotations, qubit by qubit.
    pub fn angles(&self, row: Option<usize>) -> Result<Vec<Vec<f64>>> {
        let tree = self.tree(row)?;
        Ok((0..tree.qubits()).map(|depth| tree.angles(depth).collect()).collect())
    }

    /// The queries of one preparation: for each qubit, one that fetches its angle and one that erases it.
    pub fn preparation_queries(&self, row: Option<usize>) -> u64 {
        2 * self.qubits(row) as u64
    }

    /// The circuit that prepares the state. For the matrix, the qubits of the row index come first.
    pub fn circuit(&self, row: Option<usize>) -> Result<Circuit> {
        let (tree, qubit_count) = (self.get_nonzero_tree(row)?, self.qubits(row));
        check_gates("a QRAM state", (qubit_count as f64).exp2())?;
        let mut circuit = Circuit::new(qubit_count)?;
        load(&mut circuit, 0..0, 0..tree.qubits(), &[tree])?;
        if row.is_none() {
            let empty = Tree::new([], count_index_qubits(self.dimension));
            let stored = |row| self.rows.get(row).and_then(Option::as_ref).unwrap_or(&empty);
            let trees: Vec<_> = (0..tree.leaves().len()).map(stored).collect();
            load(&mut circuit, 0..tree.qubits(), tree.qubits()..qubit_count, &trees)?;
        }
        Ok(circuit)
    }

    /// The probability of each column in a row's state, or of each entry, row by row, in the matrix's.
    pub fn probabilities(&self, row: Option<usize>, method: Method) -> Result<Vec<f64>> {
        let norm = self.get_nonzero_tree(row)?.norm();
        let rows = row.map_or(0..self.rows.len(), |row| row..row + 1);
        if method == Method::Emulate {
            let entry =
                |row: usize, column: usize| self.rows[row].as_ref().map_or(0.0, |tree| tree.leaves()[column]);
            let entries = rows.flat_map(|row| (0..self.dimension).map(move |column| entry(row, column)));
            return Ok(entries.map(|value| (value / norm).powi(2)).collect());
        }
        let qubit_count = self.qubits(row);
        check_run("a QRAM state", qubit_count, (qubit_count as f64).exp2())?;
        let padded = compute_outcome_probabilities(&self.circuit(row)?, 0..qubit_count)?;
        let padded = padded.chunks(1 << count_index_qubits(self.dimension)).take(rows.len());
        Ok(padded.flat_map(|row| &row[..self.dimension]).copied().collect())
    }

    /// Prepares and measures the state once for each of `outcomes`, and writes the row and column there. The
    /// emulator descends the trees, in logarithmic time.
    pub fn sample(
        &mut self,
        row: Option<usize>,
        method: Method,
        rng: &mut Stream,
        outcomes: &mut [[usize; 2]],
    ) -> Result<()> {
        self.get_nonzero_tree(row)?;
        let distribution =
            (method == Method::Circuit).then(|| self.probabilities(row, method)).transpose()?;
        for outcome in &mut *outcomes {
            interrupt::check()?;
            *outcome = if let Some(distribution) = &distribution {
                let entry = draw(distribution, rng);
                [row.unwrap_or(entry / self.dimension), entry % self.dimension]
            } else {
                let row = row.unwrap_or_else(|| self.norms.sample(rng));
                [row, self.tree(Some(row))?.sample(rng)]
            };
        }
        self.queries += outcomes.len() as u64 * self.preparation_queries(row);
        Ok(())
    }

    fn qubits(&self, row: Option<usize>) -> usize {
        count_index_qubits(self.dimension) + if row.is_none() { self.norms.qubits() } else { 0 }
    }

    fn tree(&self, row: Option<usize>) -> Result<&Tree> {
        row.map_or(Ok(&self.norms), |row| {
            self.rows.get(row).and_then(Option::as_ref).ok_or_else(|| missing_row_error(row))
        })
    }

    /// Returns the tree, or an error if its norm is zero.
    fn get_nonzero_tree(&self, row: Option<usize>) -> Result<&Tree> {
        let tree = self.tree(row)?;
        if tree.norm() == 0.0 {
            let subject = row.map_or("the matrix".into(), |row| format!("row {row}"));
            return Err(Error::invalid(
                format!("{subject} of the QRAM"),
                "nonzero to have a state",
                "only zeros",
            ));
        }
        Ok(tree)
    }
}

/// The serialized form of a [`QRAM`]. A deleted row is stored as zeros.
#[derive(Serialize, Deserialize)]
struct SerializedQram {
    rows: Array2<f64>,
    free: Vec<usize>,
    queries: u64,
    writes: u64,
}

impl From<QRAM> for SerializedQram {
    fn from(memory: QRAM) -> Self {
        let mut rows = Array2::zeros((memory.rows.len(), memory.dimension));
        for (index, mut row) in rows.outer_iter_mut().enumerate() {
            if let Ok(values) = memory.row(index) {
                row.assign(&aview1(values));
            }
        }
        Self { rows, free: memory.free, queries: memory.queries, writes: memory.writes }
    }
}

impl TryFrom<SerializedQram> for QRAM {
    type Error = Error;

    fn try_from(SerializedQram { rows, free, queries, writes }: SerializedQram) -> Result<Self> {
        let mut memory = Self::from_rows(rows.view())?;
        free.into_iter().try_for_each(|row| memory.delete(row))?;
        Ok(Self { queries, writes, ..memory })
    }
}

fn missing_row_error(row: usize) -> Error {
    Error::invalid("the row", "the index of a row that was inserted and not deleted", row)
}

fn check_entry(row: usize, column: usize, value: f64) -> Result<()> {
    if value.abs() <= MAX_ENTRY {
        return Ok(());
    }
    let allowed = format!("finite and at most {MAX_ENTRY:e} in absolute value");
    Err(Error::invalid(format!("row {row}, column {column} of the QRAM"), allowed, format!("{value:e}")))
}
