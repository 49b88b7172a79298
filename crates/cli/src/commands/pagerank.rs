//! `ketlearn pagerank`.

use std::io;
use std::path::PathBuf;

use clap::Args;
use ketlearn::algorithms::graph::{self, EdgeList, PageRank, PageRankSettings, WeightColumn};
use serde_json::json;

use crate::error::Result;
use crate::input::Input;
use crate::options::Threads;
use crate::output::{self, escape_formula};
use crate::progress;

const EXAMPLES: &str = "The columns are the source, the target and optionally the weight of each edge.
Under a header with \"source\" and \"target\", they may come in any order, and among others.
A column of times, ids or labels is not a weight.

Examples:
  ketlearn pagerank edges.csv > ranks.csv
  ketlearn pagerank friends.csv --undirected --output ranks.csv";

/// Rank the nodes of a graph by quantum and by classical PageRank, and write CSV
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Pagerank {
    #[command(flatten)]
    input: Input,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Treat every edge as undirected
    #[arg(long)]
    undirected: bool,
    /// The column of weights [default: detected]
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Give every edge the weight 1
    #[arg(long, conflicts_with = "weight")]
    unweighted: bool,
    /// The probability of following an edge
    #[arg(long, value_name = "P", default_value_t = PageRankSettings::default().damping)]
    damping: f64,
    /// Average over this many steps [default: the infinite-time limit]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    #[command(flatten)]
    threads: Threads,
    /// Write JSON, with the resource count
    #[arg(long)]
    json: bool,
}

impl Pagerank {
    pub fn run(&self) -> Result<()> {
        if let Some(path) = &self.output {
            output::check_destination(path, &[&self.input.path])?;
        }
        let default = if self.unweighted { WeightColumn::Unweighted } else { WeightColumn::Auto };
        let weight = self.weight.as_deref().map_or(default, WeightColumn::Named);
        let EdgeList { graph, names, notes, .. } =
            self.input.parse(|bytes, header| EdgeList::parse(bytes, header, weight))?;
        let graph = if self.undirected { graph.undirected() } else { graph };
        let settings = PageRankSettings {
            damping: self.damping,
            steps: self.steps,
            threads: self.threads.limit,
            ..Default::default()
        };
        let result = graph::pagerank(&graph, &settings, &mut progress::make_bar())?;
        let mut order = Vec::from_iter(0..names.len());
        order.sort_by(|&a, &b| result.ranks[b].total_cmp(&result.ranks[a]));
        let bytes =
            if self.json { to_json(&result, &names, &order) } else { to_csv(&result, &names, &order) }?;
        notes.into_iter().chain(result.note()).for_each(|note| output::print_message("note", note));
        if !self.json {
            let mut lines =
                vec![("graph", format!("{} nodes", names.len())), ("steps", result.steps.to_string())];
            let change = result.change.filter(|&change| change > 0.0);
            lines.extend(change.map(|change| ("last change", format!("{change:.1e} over all ranks"))));
            lines.push(("circuit", output::format_circuit_size(result.resources.circuit)));
            output::print_to_stderr(&output::format_aligned(lines));
        }
        output::save_or_print(self.output.as_deref(), &bytes)
    }
}

fn to_csv(result: &PageRank, names: &[String], order: &[usize]) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["node", "rank", "variance", "classical"])?;
    for &node in order {
        writer.write_field(&*escape_formula(&names[node]))?;
        writer.write_record(
            [&result.ranks, &result.variance, &result.classical]
                .map(|values| output::format_significant(values[node])),
        )?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn to_json(result: &PageRank, names: &[String], order: &[usize]) -> io::Result<Vec<u8>> {
    let node = |&k: &usize| json!({"node": names[k], "rank": result.ranks[k], "variance": result.variance[k], "classical": result.classical[k]});
    let nodes = Vec::from_iter(order.iter().map(node));
    let report = json!({"nodes": nodes, "steps": result.steps, "change": result.change, "resources": result.resources});
    Ok(format!("{report:#}\n").into())
}
