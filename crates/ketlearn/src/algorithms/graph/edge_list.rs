//! Reading a graph from a file of edges.

use std::borrow::Cow;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::edge_columns::{find_endpoints, is_endpoint_name};
use super::{EdgeColumns, Graph, WeightColumn};
use crate::data::table::csv::Header;
use crate::data::table::{RawTable, describe_row, is_number, read_edge_cells};
use crate::{Error, Result};

/// The content of a file of edges.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EdgeList {
    /// The graph, with its nodes numbered in order of first appearance.
    pub graph: Graph,
    /// The name of each node, as it is first written.
    pub names: Vec<String>,
    /// What was skipped or assumed in reading it: one line for each.
    pub notes: Vec<String>,
}

impl EdgeList {
    /// Parses a file in any format of [`Table::read`](crate::Table::read).
    ///
    /// The columns are the source, the target and optionally the weight, in that order unless a header names them.
    pub fn parse(bytes: &[u8], header: Header, weight: WeightColumn<'_>) -> Result<Self> {
        let mut table = read_edge_cells(bytes, header)?;
        remove_unnamed_columns(&mut table);
        if header == Header::Auto && is_first_row_an_edge(&table)? {
            table.demote_header();
            table.names = table.comment_names.take().filter(|names| find_endpoints(names).is_some());
        }
        expand_attributes(&mut table, weight);
        let column_names =
            table.names.clone().unwrap_or_else(|| (0..table.columns.len()).map(|k| k.to_string()).collect());
        let columns = EdgeColumns::select(&column_names, weight, |index| {
            Ok::<_, Error>(table.convert_column(index)?.columns()[0].clone())
        })?;
        let [sources, targets] = columns.endpoints.map(|index| table.columns[index].cells());
        let weights = match columns.weight {
            Some(index) => table.convert_column(index)?.numbers(0)?.into_owned(),
            None => vec![1.0; sources.len()],
        };
        if weights.is_empty() {
            return Err(Error::data("the list of edges", "it has a header, but no edge"));
        }

        let locate = |row| describe_row(table.lines.as_deref(), row);
        let (mut indices, mut names, mut edges) = (HashMap::default(), Vec::new(), Vec::new());
        for ((source, target), weight) in sources.zip(targets).zip(weights) {
            if source.is_empty() || target.is_empty() || weight.is_nan() {
                let message =
                    format!("the edge from {source:?} to {target:?} has a missing endpoint or weight");
                return Err(Error::data(locate(edges.len()), message));
            }
            let [source, target] = [source, target].map(|name| {
                // An accent can be one character or two.
                let key: Cow<'_, str> = if name.is_ascii() { name.into() } else { name.nfc().collect() };
                *indices.entry(key).or_insert_with(|| {
                    names.push(name.to_owned());
                    names.len() - 1
                })
            });
            edges.push((source, target, weight));
        }
        let graph = Graph::checked(names.len(), edges, |row| format!("the edge on {}", locate(row)))?;
        Ok(Self { graph, names, notes: table.notes.iter().cloned().chain(columns.note).collect() })
    }
}

/// Removes empty columns, and the index that pandas writes under an empty name.
fn remove_unnamed_columns(table: &mut RawTable) {
    let mut index = 0..;
    table.columns.retain(|column| match (&table.names, index.next()) {
        (Some(names), Some(index)) => !names[index].is_empty(),
        _ => !column.is_blank(),
    });
    table.names.iter_mut().for_each(|names| names.retain(|name| !name.is_empty()));
    table.comment_names.take_if(|names| names.len() != table.columns.len());
}

/// Whether the row that was read as the header is an edge.
fn is_first_row_an_edge(table: &RawTable) -> Result<bool> {
    let (Some(first_row), Some(line)) = (&table.names, table.header_line) else { return Ok(false) };
    let Some((endpoints, attributes)) = first_row.split_first_chunk::<2>() else { return Ok(false) };
    let nodes = || table.columns[..2].iter().flat_map(|column| column.cells());
    let has_numeric_attribute =
        table.columns[2..].iter().any(|column| column.cells().next().is_some_and(is_number));
    // pandas names unnamed columns 0, 1 and 2, which could as well be an edge, and is read as one.
    let is_wide_header = attributes.len() > 1 && find_endpoints(first_row).is_some();
    if !is_wide_header && attributes.iter().any(|text| is_number(text) || text.starts_with('{')) {
        Ok(true)
    } else if has_numeric_attribute
        || find_endpoints(first_row).is_some()
        || endpoints.iter().all(|name| is_endpoint_name(name))
    {
        Ok(false)
    } else if endpoints.iter().all(|name| is_number(name))
        || nodes().any(|node| endpoints.iter().any(|name| name == node))
    {
        Ok(true)
    } else if nodes().next().is_some() && nodes().all(is_number) {
        Ok(false)
    } else if table.comment_names.as_deref().and_then(find_endpoints).is_some() {
        Ok(true)
    } else {
        let message = "it could be a header or an edge; say which (--header yes or --header no)";
        Err(Error::data(format!("line {line}"), message))
    }
}

/// Replaces a third column of NetworkX's dictionaries, such as `{'weight': 2}`, by the weights in them.
fn expand_attributes(table: &mut RawTable, weight: WeightColumn<'_>) {
    let [_, _, column] = &mut table.columns[..] else { return };
    if table.names.is_some() || !column.cells().all(|text| text.starts_with('{') && text.ends_with('}')) {
        return;
    }
    let name = if let WeightColumn::Named(name) = weight { name } else { "weight" };
    let key = format!("'{name}':");
    let dictionaries = std::mem::take(column);
    for text in dictionaries.cells() {
        let value = text.split_once(&key).and_then(|(_, remainder)| remainder.split([',', '}']).next());
        // NumPy's scalars are written as `np.float64(0.5)`.
        let value = value.and_then(|value| value.trim_end_matches(')').rsplit('(').next());
        column.push(value.map_or("1", str::trim));
    }
    let has_key = dictionaries.cells().any(|text| text.contains(&key));
    table.names = Some(["source", "target", if has_key { name } else { "weight" }].map(Into::into).into());
}
