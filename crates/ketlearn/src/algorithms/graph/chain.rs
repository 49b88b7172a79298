//! The Google matrix `G` of a graph, and its discriminant `D = sqrt(G ∘ G')`, each as rank one plus sparse.

use ndarray::Array1;

use super::Graph;
use crate::threads;
use crate::{Error, Result, interrupt};

/// The number of entries per task of a product. A smaller product runs on the calling thread.
const ENTRIES_PER_TASK: usize = 1 << 16;

/// The matrix `left right' + S`, with `S` in compressed sparse row form.
#[derive(Debug, Clone)]
pub struct RankOnePlusSparse {
    pub left: Array1<f64>,
    pub right: Array1<f64>,
    /// The offset of each row's entries, and then the entry count.
    row_offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl RankOnePlusSparse {
    /// `entries` are the row, column and value of each entry of `S`, sorted by row. Duplicates add up.
    pub fn new(
        left: Array1<f64>,
        right: Array1<f64>,
        entries: impl Iterator<Item = ([u32; 2], f64)>,
    ) -> Self {
        let (mut row_offsets, mut columns, mut values) = (vec![0; left.len() + 1], Vec::new(), Vec::new());
        for ([row, column], value) in entries {
            row_offsets[row as usize + 1] += 1;
            columns.push(column);
            values.push(value);
        }
        (0..left.len()).for_each(|row| row_offsets[row + 1] += row_offsets[row]);
        Self { left, right, row_offsets, columns, values }
    }

    /// The column and the value of each entry in one row of `S`.
    #[inline]
    pub fn row_entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let range = self.row_offsets[row]..self.row_offsets[row + 1];
        let columns = self.columns[range.clone()].iter().map(|&column| column as usize);
        columns.zip(self.values[range].iter().copied())
    }

    pub fn multiply(&self, x: &Array1<f64>, thread_count: usize) -> Result<Array1<f64>> {
        let (mut product, x) = (&self.left * self.right.dot(x), x.as_slice().expect("x is contiguous"));
        let rows_per_task = x.len().div_ceil(self.values.len() / ENTRIES_PER_TASK + 1);
        let tasks = product.as_slice_mut().expect("the product is contiguous").chunks_mut(rows_per_task);
        threads::map(thread_count, tasks.enumerate(), |(task, sums)| {
            for (sum, row) in sums.iter_mut().zip(task * rows_per_task..) {
                *sum += self.row_entries(row).map(|(column, value)| value * x[column]).sum::<f64>();
            }
            Ok::<_, Error>(())
        })?;
        Ok(product)
    }
}

/// The Markov chain that a walk quantizes.
#[derive(Debug, Clone)]
pub struct Chain {
    /// Column `j` is the distribution of a step from node `j`.
    pub google: RankOnePlusSparse,
    pub discriminant: RankOnePlusSparse,
}

impl Chain {
    /// A step follows an edge with probability `damping`. Otherwise, and from a dangling node, it teleports.
    pub fn new(graph: &Graph, damping: f64) -> Self {
        let (node_count, edges) = (graph.nodes, || graph.edges.iter().copied().filter(|edge| edge.2 > 0.0));
        let (mut max_weights, mut totals) = (vec![0.0; node_count], vec![0.0; node_count]);
        edges().for_each(|(from, _, weight)| max_weights[from] = weight.max(max_weights[from]));
        edges().for_each(|(from, _, weight)| totals[from] += weight / max_weights[from]);
        let teleport = Array1::from_iter(
            totals.iter().map(|&total| if total > 0.0 { 1.0 - damping } else { 1.0 } / node_count as f64),
        );

        // For each ordered pair of adjacent nodes, the edges' contributions to that entry of `G` and of `G'`.
        let mut links = Vec::with_capacity(2 * graph.edges.len());
        for (from, to, weight) in edges() {
            let probability = damping * (weight / max_weights[from]) / totals[from];
            let (from, to) = (from as u32, to as u32);
            links.extend([([to, from], [probability, 0.0]), ([from, to], [0.0, probability])]);
        }
        links.sort_unstable_by_key(|&([row, column], _)| u64::from(row) << 32 | u64::from(column));
        links.dedup_by(|next, previous| {
            let is_duplicate = next.0 == previous.0;
            (0..2).filter(|_| is_duplicate).for_each(|k| previous.1[k] += next.1[k]);
            is_duplicate
        });
        let roots = teleport.mapv(f64::sqrt);
        let corrections = links.iter().map(|&(index, [forward, backward])| {
            let [row, column] = index.map(|node| node as usize);
            let entry = ((teleport[column] + forward) * (teleport[row] + backward)).sqrt();
            (index, entry - roots[row] * roots[column])
        });
        let discriminant = RankOnePlusSparse::new(roots.clone(), roots.clone(), corrections);
        let transitions = links.iter().filter(|link| link.1[0] > 0.0).map(|link| (link.0, link.1[0]));
        Self { google: RankOnePlusSparse::new(Array1::ones(node_count), teleport, transitions), discriminant }
    }

    pub fn node_count(&self) -> usize {
        self.google.left.len()
    }

    /// Classical PageRank. The damping must be below 1.
    pub fn find_stationary_distribution(&self, thread_count: usize) -> Result<Array1<f64>> {
        let mut distribution = Array1::from_elem(self.node_count(), 1.0 / self.node_count() as f64);
        // Each iteration multiplies the change by at most the damping, until rounding error dominates.
        let mut previous_change = f64::INFINITY;
        loop {
            interrupt::check()?;
            let next = self.google.multiply(&distribution, thread_count)?;
            let change = l1_distance(&next, &distribution);
            if change < 1e-13 || change >= previous_change {
                return Ok(&next / next.sum());
            }
            (distribution, previous_change) = (next, change);
        }
    }

    /// The distribution of the second register in the state `Σ a_j ψ_j + SWAP Σ b_j ψ_j`, where `da = D a`.
    pub fn compute_distribution(
        &self,
        [a, b, da]: [&Array1<f64>; 3],
        thread_count: usize,
    ) -> Result<Array1<f64>> {
        let mut distribution = self.google.multiply(&(a * a), thread_count)?;
        ndarray::azip!((p in &mut distribution, &b in b, &da in da) *p = (*p + b * (b + 2.0 * da)).max(0.0));
        Ok(distribution)
    }
}

pub fn l1_distance(a: &Array1<f64>, b: &Array1<f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum()
}
