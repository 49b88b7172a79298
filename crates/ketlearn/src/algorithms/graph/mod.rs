//! Szegedy's quantum walk on a graph, search with it, quantum PageRank, and open quantum walks.
//!
//! ```
//! use ketlearn::algorithms::graph::{Graph, pagerank};
//!
//! let graph = Graph::new(3, vec![(0, 2, 1.0), (1, 2, 1.0), (2, 0, 1.0)])?;
//! let result = pagerank(&graph, &Default::default(), &mut |_| std::ops::ControlFlow::Continue(()))?;
//! // The two rankings need not agree.
//! assert!(result.ranks[0] > result.ranks[2] && result.classical[2] > result.classical[0]);
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod chain;
mod edge_columns;
mod edge_list;
mod edges;
mod gates;
mod open;
mod pagerank;
mod quotient;
mod spectrum;
mod walk;

pub use edge_columns::{EdgeColumns, WeightColumn};
pub use edge_list::EdgeList;
pub use edges::Graph;
pub use open::OpenWalk;
pub use pagerank::{PageRank, PageRankSettings, pagerank};
pub use walk::{MAX_STEPS, Search, SzegedyWalk};
