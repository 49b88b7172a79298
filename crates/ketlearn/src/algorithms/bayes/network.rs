//! The nodes of a network, and their conditional probability tables.

use crate::{Error, Result, interrupt, sim};

/// The maximum number of entries of a node's table or of a posterior.
pub(super) const MAX_TABLE: usize = 1 << 24;

/// The tolerance on a row's sum. It admits rows rounded to a few digits, such as three times 0.333.
const TOLERANCE: f64 = 0.0011;

/// A variable whose states are numbered from 0.
#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    /// The name used in error messages.
    pub name: String,
    /// The number of states.
    pub states: usize,
    /// The indices of the parents in the network.
    pub parents: Vec<usize>,
    /// The probability of each state, for each combination of the parents' states. The last parent changes fastest.
    pub table: Vec<f64>,
}

/// A directed acyclic graph of nodes.
#[derive(Debug, Clone, PartialEq)]
pub struct BayesianNetwork {
    pub(super) nodes: Vec<Node>,
    /// A topological order of the nodes.
    pub(super) order: Vec<usize>,
}

impl BayesianNetwork {
    /// The network of `nodes`, in any order. Each row of a table is scaled to sum to exactly 1.
    pub fn new(mut nodes: Vec<Node>) -> Result<Self> {
        let order = sort_topologically(&nodes)?;
        for index in 0..nodes.len() {
            let (size, node) = (table_size(&nodes, index)?, &mut nodes[index]);
            sim::Error::check_shape(format!("the table of {}", node.name), &[size], &[node.table.len()])?;
            for (row, distribution) in node.table.chunks_mut(node.states).enumerate() {
                let (sum, describe_row) =
                    (distribution.iter().sum::<f64>(), || format!("row {row} of the table of {}", node.name));
                if let Some(p) = distribution.iter().find(|p| !(0.0..=1.0 + TOLERANCE).contains(*p)) {
                    return Err(Error::invalid(
                        format!("each entry in {}", describe_row()),
                        "from 0 to 1",
                        p,
                    ));
                }
                if (sum - 1.0).abs() > TOLERANCE {
                    return Err(Error::invalid(format!("the sum of {}", describe_row()), "1", sum));
                }
                distribution.iter_mut().for_each(|p| *p /= sum);
            }
        }
        Ok(Self { nodes, order })
    }

    /// Estimates the tables from counts in the data, after `pseudo_count` is added to every entry.
    ///
    /// Each node has a column, with its state in each row or a negative number for a missing value. A row counts for a
    /// node if the node and its parents are observed in it. The tables of `nodes` are ignored.
    pub fn fit(mut nodes: Vec<Node>, columns: &[&[i64]], pseudo_count: f64) -> Result<Self> {
        if !(0.0..=1e100).contains(&pseudo_count) {
            return Err(Error::invalid("pseudo_count", "from 0 to 1e100", pseudo_count));
        }
        sort_topologically(&nodes)?;
        sim::Error::check_shape("the columns", &[nodes.len()], &[columns.len()])?;
        for (node, column) in nodes.iter().zip(columns) {
            sim::Error::check_shape(
                format!("the column of {}", node.name),
                &[columns[0].len()],
                &[column.len()],
            )?;
            if let Some(state) = column.iter().find(|&&state| state >= node.states as i64) {
                return Err(Error::invalid(
                    format!("a state of {}", node.name),
                    format!("below {}", node.states),
                    state,
                ));
            }
        }
        for index in 0..nodes.len() {
            interrupt::check()?;
            let mut table = vec![pseudo_count; table_size(&nodes, index)?];
            let get_offset = |row: usize| {
                let mut family = nodes[index].parents.iter().chain([&index]);
                family.try_fold(0, |offset, &k| {
                    Some(offset * nodes[k].states + usize::try_from(columns[k][row]).ok()?)
                })
            };
            (0..columns[index].len()).filter_map(get_offset).for_each(|offset| table[offset] += 1.0);
            for distribution in table.chunks_mut(nodes[index].states) {
                let (sum, states) = (distribution.iter().sum::<f64>(), distribution.len() as f64);
                distribution
                    .iter_mut()
                    .for_each(|count| *count = if sum > 0.0 { *count / sum } else { 1.0 / states });
            }
            nodes[index].table = table;
        }
        Self::new(nodes)
    }

    /// The nodes, in input order.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }
}

fn table_size(nodes: &[Node], index: usize) -> Result<usize> {
    let family = nodes[index].parents.iter().chain([&index]);
    match family.fold(1, |size: usize, &k| size.saturating_mul(nodes[k].states)) {
        size @ 1..=MAX_TABLE => Ok(size),
        size => Err(Error::invalid(
            format!("the size of the table of {}", nodes[index].name),
            "from 1 to 2^24",
            size,
        )),
    }
}

/// Returns a topological order, or an error that names a cycle.
fn sort_topologically(nodes: &[Node]) -> Result<Vec<usize>> {
    if nodes.is_empty() {
        return Err(Error::invalid("a network", "at least one node", "0 nodes"));
    }
    let mut children = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        for &parent in &node.parents {
            match children.get_mut(parent) {
                Some(children) if children.last() != Some(&index) => children.push(index),
                _ => {
                    return Err(Error::invalid(
                        format!("the parents of {}", node.name),
                        "different nodes of the network",
                        format!("the indices {:?} in a network of {} nodes", node.parents, nodes.len()),
                    ));
                }
            }
        }
    }
    let mut in_degrees = Vec::from_iter(nodes.iter().map(|node| node.parents.len()));
    let (mut order, mut visited_count) =
        (Vec::from_iter((0..nodes.len()).filter(|&k| in_degrees[k] == 0)), 0);
    while let Some(&parent) = order.get(visited_count) {
        visited_count += 1;
        for &child in &children[parent] {
            in_degrees[child] -= 1;
            order.extend((in_degrees[child] == 0).then_some(child));
        }
    }
    let Some(unsorted) = in_degrees.iter().position(|&parents| parents > 0) else { return Ok(order) };
    // Every unsorted node has an unsorted parent, so following parents leads into a cycle.
    let find_unsorted_parent =
        |&node: &usize| nodes[node].parents.iter().copied().find(|&parent| in_degrees[parent] > 0);
    let first = std::iter::successors(Some(unsorted), find_unsorted_parent)
        .nth(nodes.len())
        .expect("there is always a parent");
    let ancestor_chain = std::iter::successors(find_unsorted_parent(&first), find_unsorted_parent)
        .take_while(|&node| node != first);
    let names = Vec::from_iter(
        [first].into_iter().chain(ancestor_chain).chain([first]).map(|node| &*nodes[node].name),
    );
    Err(Error::invalid("a network", "free of cycles", format!("the cycle {}", names.join(" <- "))))
}
