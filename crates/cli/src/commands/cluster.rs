//! `ketlearn cluster`.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueEnum};
use ketlearn::models::cluster::{
    Algorithm, Bounds, ClusterParams, Clustering, Minimum, Readout, Shots, Summary,
};
use ketlearn::primitives::Overlap;
use ketlearn::{FitContext, Method, Model, ModelResources, Table};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::input::Input;
use crate::options::Threads;
use crate::{output, progress};

const EXAMPLES: &str = "Examples:
  ketlearn cluster points.csv -k 3 > labels.csv
  ketlearn cluster points.csv -k 3 --model centroid-free --shots 10000 --output labels.csv
  ketlearn cluster points.csv -k 8 --save clusters.safetensors --json";

/// Cluster the rows of a table by its numeric columns, and write their labels as CSV
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Cluster {
    #[command(flatten)]
    input: Input,
    /// The number of clusters
    #[arg(short = 'k', long, value_name = "K")]
    n_clusters: usize,
    /// The algorithm
    #[arg(long, value_enum, default_value_t = AlgorithmName::QMeans)]
    model: AlgorithmName,
    /// Write the labels to this file, and the report to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Save the model to this file, for `ketlearn predict`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Exclude this column; may be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// The maximum error of a squared distance, for q-means and delta [default: from the data]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    delta: Option<f64>,
    /// The shots of each distance, for centroid-free and overlap [default: from the data]
    #[arg(long, value_name = "N")]
    shots: Option<u64>,
    /// How the quantum subroutines are run
    #[arg(long, value_enum, default_value_t = MethodName::Emulate)]
    method: MethodName,
    /// The number of runs, of which the best is returned [default: 10 up to 10,000 rows, then 1]
    #[arg(long, value_name = "N")]
    n_init: Option<usize>,
    /// The seed of the initializations and of all noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    threads: Threads,
    /// Print the report as JSON, with the labels unless they go to --output
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum AlgorithmName {
    /// Amplitude estimation and tomography
    QMeans,
    /// The classical model of q-means' errors
    #[value(alias = "delta-k-means")]
    Delta,
    /// Distances measured on a cluster's members
    CentroidFree,
    /// Distances by the Hadamard test
    Overlap,
    /// Centers that are rows
    KMedians,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    /// Sample from the circuits' outcome distributions, in closed form
    Emulate,
    /// Simulate their gates
    Circuit,
}

/// The printed report. Its fields are the keys of `--json`.
#[derive(Serialize)]
struct Report {
    model: &'static str,
    #[serde(flatten)]
    summary: Summary,
    /// The inertia of exact k-means from the same initializations.
    baseline_inertia: f64,
    sizes: Vec<usize>,
    fit_seconds: f64,
    resources: ModelResources,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<u32>>,
}

impl Cluster {
    pub fn run(&self) -> Result<()> {
        let params = self.make_params()?;
        for path in self.output.iter().chain(&self.save) {
            output::check_destination(path, &[&self.input.path])?;
        }
        let to_absolute =
            |path: &Option<PathBuf>| path.as_ref().and_then(|path| std::path::absolute(path).ok());
        if let Some(path) =
            to_absolute(&self.save).filter(|path| Some(path) == to_absolute(&self.output).as_ref())
        {
            return Err(Error::Destination { path, reason: "--save names it too" });
        }
        let (clustering, mut report) =
            self.evaluate(&params, self.input.read()?).map_err(Error::in_file(&self.input.path))?;
        let csv = clustering.labels().iter().fold("cluster\n".to_owned(), |mut csv, label| {
            writeln!(csv, "{label}").expect("writing to a String cannot fail");
            csv
        });
        report.labels = self.output.is_none().then(|| clustering.labels().into());
        self.save
            .iter()
            .try_for_each(|path| output::save(path, &Model::from(clustering.clone()).to_bytes()?))?;
        self.output.iter().try_for_each(|path| output::save(path, csv.as_bytes()))?;
        if self.json {
            return output::print_json(&report);
        }
        report.notes.iter().for_each(|note| output::print_message("note", note));
        let text = output::format_aligned(report.list_lines());
        if self.output.is_some() {
            return output::print(text.as_bytes());
        }
        output::print_to_stderr(&text);
        output::print(csv.as_bytes())
    }

    fn make_params(&self) -> Result<ClusterParams> {
        let bounds = Bounds { delta: self.delta, unit: None };
        let (shots, minimum) = (self.shots.map_or(Shots::Auto, Shots::Count), Minimum::Quantum);
        let algorithm = match self.model {
            AlgorithmName::QMeans => Algorithm::QMeans {
                bounds,
                failure_probability: ketlearn::primitives::NEGLIGIBLE_PROBABILITY,
            },
            AlgorithmName::Delta => Algorithm::DeltaKMeans(bounds),
            AlgorithmName::CentroidFree => {
                Algorithm::CentroidFreeKMeans { shots, readout: Readout::B, minimum }
            }
            AlgorithmName::Overlap => Algorithm::OverlapKMeans { shots, test: Overlap::Hadamard },
            AlgorithmName::KMedians => Algorithm::QuantumKMedians { minimum },
        };
        let unused = match self.model {
            AlgorithmName::CentroidFree | AlgorithmName::Overlap | AlgorithmName::KMedians
                if self.delta.is_some() =>
            {
                Some(("--delta", "q-means or delta"))
            }
            AlgorithmName::QMeans | AlgorithmName::Delta | AlgorithmName::KMedians
                if self.shots.is_some() =>
            {
                Some(("--shots", "centroid-free or overlap"))
            }
            _ => None,
        };
        if let Some((option, models)) = unused {
            return Err(ketlearn::Error::conflict(
                option,
                format!("{}; it needs --model {models}", algorithm.name()),
            )
            .into());
        }
        Ok(ClusterParams {
            n_init: self.n_init,
            method: match self.method {
                MethodName::Emulate => Method::Emulate,
                MethodName::Circuit => Method::Circuit,
            },
            seed: self.seed,
            ..ClusterParams::new(algorithm, self.n_clusters)
        })
    }

    fn evaluate(&self, params: &ClusterParams, mut table: Table) -> ketlearn::Result<(Clustering, Report)> {
        self.ignore.iter().try_for_each(|name| table.remove(name).map(drop))?;
        let start = Instant::now();
        let clustering = Clustering::fit_table(
            params,
            &table,
            &mut FitContext::new(self.threads.to_context(), progress::make_bar()),
        )?;
        let fit_seconds = start.elapsed().as_secs_f64();
        let exact = ClusterParams { algorithm: Algorithm::EXACT, method: Method::Emulate, ..params.clone() };
        let model = Model::from(clustering.clone());
        let report = Report {
            model: params.algorithm.name(),
            summary: clustering.summary(),
            baseline_inertia: Clustering::fit_table(
                &exact,
                &table,
                &mut FitContext::new(self.threads.to_context(), progress::make_bar()),
            )?
            .summary()
            .inertia,
            sizes: clustering.sizes(),
            fit_seconds,
            resources: model.resources()?,
            notes: [table.notes(), &model.list_notes()].concat(),
            labels: None,
        };
        Ok((clustering, report))
    }
}

impl Report {
    fn list_lines(&self) -> Vec<(&'static str, String)> {
        let Self { summary, resources: ModelResources { fit, .. }, .. } = self;
        let sizes: Vec<_> = self.sizes.iter().map(usize::to_string).collect();
        let mut lines = vec![
            ("model", self.model.into()),
            ("cluster sizes", sizes.join(", ")),
            (
                "inertia",
                format!("{} after {} steps", output::format_significant(summary.inertia), summary.n_iter),
            ),
            (
                "baseline",
                format!(
                    "{} by exact k-means from the same starts",
                    output::format_significant(self.baseline_inertia)
                ),
            ),
        ];
        lines.extend(summary.delta.map(|delta| ("delta", output::format_significant(delta))));
        lines.extend(summary.shots.map(|shots| ("shots", format!("{shots} for each distance"))));
        lines.push(("fit time", format!("{:.3} s", self.fit_seconds)));
        if fit.circuit_runs == 0 {
            lines.push(("on a device", "nothing: this algorithm is classical".into()));
            return lines;
        }
        let [runs, shots, queries] =
            [fit.circuit_runs, fit.shots.unwrap_or(0), fit.qram_queries].map(|n| n as f64);
        lines.push(("circuit", output::format_circuit_size(fit.circuit)));
        lines.push((
            "on a device",
            format!("{runs:.2e} circuit runs, {shots:.2e} shots, {queries:.2e} QRAM queries"),
        ));
        lines
    }
}
