//! A weighted, directed graph.

use super::{EdgeList, WeightColumn};
use crate::data::table::csv::Header;
use crate::memory_limit::{self, Bytes};
use crate::{Error, Result};

/// A graph with nodes numbered from 0. The weights of repeated edges are summed, and edges of weight 0 are ignored.
#[derive(Debug, Clone, PartialEq)]
pub struct Graph {
    pub(super) nodes: usize,
    pub(super) edges: Vec<(usize, usize, f64)>,
}

impl Graph {
    /// A graph from the source, target and weight of each edge.
    pub fn new(node_count: usize, edges: Vec<(usize, usize, f64)>) -> Result<Self> {
        Self::checked(node_count, edges, |index| format!("edge {index}"))
    }

    /// Like [`new`](Self::new), with a `name` in errors for the edge at each position.
    pub fn checked(
        node_count: usize,
        edges: Vec<(usize, usize, f64)>,
        name: impl FnOnce(usize) -> String,
    ) -> Result<Self> {
        if !(1..=u32::MAX as usize).contains(&node_count) {
            return Err(Error::invalid("the number of nodes", "from 1 to 2^32 - 1", node_count));
        }
        // Memory for an undirected graph's chain, and for the vectors of a walk.
        memory_limit::require(Bytes(200.0 * edges.len() as f64 + 160.0 * node_count as f64), |_| {
            (format!("a walk on {node_count} nodes and {} edges", edges.len()), "use a smaller graph".into())
        })?;
        let is_valid = |&(from, to, weight): &(usize, usize, f64)| {
            from.max(to) < node_count && (0.0..f64::INFINITY).contains(&weight)
        };
        match edges.iter().position(|edge| !is_valid(edge)).map(|index| (index, edges[index])) {
            None => Ok(Self { nodes: node_count, edges }),
            Some((index, (from, to, _))) if from.max(to) >= node_count => Err(Error::invalid(
                format!("each end of {}", name(index)),
                format!("below {node_count}"),
                from.max(to),
            )),
            Some((index, (.., weight))) => Err(Error::invalid(
                format!("the weight of {}", name(index)),
                "finite and not negative",
                weight,
            )),
        }
    }

    /// Adds the reverse of each edge that is not a self-loop.
    pub fn undirected(mut self) -> Self {
        let reversed =
            self.edges.iter().filter(|edge| edge.0 != edge.1).map(|&(from, to, weight)| (to, from, weight));
        self.edges.extend(Vec::from_iter(reversed));
        self
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.nodes
    }

    /// The source, target and weight of each edge.
    pub fn edges(&self) -> &[(usize, usize, f64)] {
        &self.edges
    }

    /// The graph and the node names of an [`EdgeList`] whose weight column is detected.
    pub fn parse(bytes: &[u8], header: Header) -> Result<(Self, Vec<String>)> {
        EdgeList::parse(bytes, header, WeightColumn::Auto).map(|list| (list.graph, list.names))
    }
}
