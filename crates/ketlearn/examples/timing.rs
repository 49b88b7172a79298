//! Times one task through the Rust interface, for `python3 -m benchmarks rust`.
//!
//! Its argument is a JSON file that holds a [`Task`]. It prints the times, the memory and the result as JSON.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;
use std::{env, fs};

use ketlearn::algorithms::linear_systems::{HhlSettings, Operator, hhl};
use ketlearn::models::cluster::{Algorithm, ClusterParams, Clustering, Init};
use ketlearn::models::kernel::{FeatureMap, FidelityKernel, Kernel};
use ketlearn::models::variational::{VariationalClassifier, VariationalParams};
use ketlearn::ndarray::{Array1, Array2, Axis};
use ketlearn::prelude::*;
use ketlearn::templates::Encoding;
use ketlearn::{Batch, Circuit, Complex64, Cotangent, Options, PauliSum, Precision, Readout};
use serde::Deserialize;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The duration for which the calls are repeated.
const SECONDS: f64 = 0.2;

/// A call to time, with its data.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Task {
    /// The squared error of the first qubit's `Z` in float32, and its gradient.
    Train { circuit: Circuit, rows: Vec<Vec<f64>>, weights: Vec<f64>, targets: Vec<f64> },
    /// The loss at each step of a classifier's fit.
    Fit { settings: Box<VariationalParams>, rows: Vec<Vec<f64>>, labels: Vec<i64> },
    /// The fidelity kernel of two IQP repeats.
    Kernel { rows: Vec<Vec<f64>> },
    /// The inertia of δ-k-means in float32, which starts from the first rows.
    Cluster { rows: Vec<Vec<f64>>, clusters: usize, steps: usize },
    /// The solution of a linear system.
    Hhl { rows: Vec<Vec<f64>>, right: Vec<f64> },
}

fn main() -> Result<()> {
    let path = env::args().nth(1).ok_or("usage: timing TASK.json")?;
    let task = serde_json::from_slice(&fs::read(path)?)?;
    match task {
        Task::Train { circuit, rows, weights, targets } => {
            let options = Options { dtype: Precision::Float32, input_gradients: false, ..Options::default() };
            let program = circuit.compile(Readout::expectations([PauliSum::z(0)]), &options)?;
            let (rows, targets) = (to_matrix(&rows)?, Array1::from(targets).insert_axis(Axis(1)));
            let (batch, count) = (Batch::new(rows.view(), &weights), targets.len() as f64);
            measure_and_print(|| {
                let (values, pullback) = program.vjp(&batch)?;
                let error = values.into_real()? - &targets;
                let cotangent = &error * (2.0 / count);
                let gradients = program.pull_back(&batch, pullback, Cotangent::Real(cotangent.view()))?;
                Ok(vec![vec![error.pow2().sum() / count], gradients.weights])
            })
        }
        Task::Fit { settings, rows, labels } => {
            let dataset =
                Dataset::new(Table::from_matrix(to_matrix(&rows)?.view())?, Labels::new("label", labels));
            measure_and_print(|| {
                let model = VariationalClassifier::fit(&settings, &dataset, &mut FitContext::default())?;
                Ok(vec![model.attributes().loss_history])
            })
        }
        Task::Kernel { rows } => {
            let kernel = Kernel::from(FidelityKernel { map: FeatureMap::template(Encoding::Iqp, 2) });
            let rows = to_matrix(&rows)?;
            measure_and_print(|| {
                Ok(vec![
                    kernel
                        .matrix(rows.view(), None, &ExecutionContext::default())?
                        .into_raw_vec_and_offset()
                        .0,
                ])
            })
        }
        Task::Cluster { rows, clusters, steps } => {
            let settings = ClusterParams {
                init: Init::Centers(rows.iter().take(clusters).cloned().collect()),
                n_init: Some(1),
                max_iter: steps,
                tol: 0.0,
                ..ClusterParams::new(Algorithm::DeltaKMeans(Default::default()), clusters)
            };
            let rows = to_matrix(&rows)?.mapv(|entry| entry as f32);
            measure_and_print(|| {
                let output =
                    Clustering::fit(&settings, &Samples::from(rows.view()), &mut FitContext::default())?;
                Ok(vec![vec![output.summary().inertia]])
            })
        }
        Task::Hhl { rows, right } => {
            let (rows, right) = (to_matrix(&rows)?, Array1::from(right).mapv(Complex64::from));
            measure_and_print(|| {
                let solution = hhl(Operator::Real(rows.clone()), right.view(), &HhlSettings::default())?;
                Ok(vec![solution.x.iter().map(|entry| entry.re).collect()])
            })
        }
    }
}

fn to_matrix(rows: &[Vec<f64>]) -> Result<Array2<f64>> {
    Ok(Array2::from_shape_vec((rows.len(), rows.first().map_or(0, Vec::len)), rows.concat())?)
}

/// Calls `step` once as a warm-up, and prints its result with the median time of the following calls.
fn measure_and_print(step: impl Fn() -> Result<Vec<Vec<f64>>>) -> Result<()> {
    // Writing 5 resets the peak resident set size.
    fs::write("/proc/self/clear_refs", "5")?;
    let (initial_bytes, start) = (read_memory_counter("RssAnon")?, Instant::now());
    let result = step()?;
    let first_seconds = start.elapsed().as_secs_f64();
    let peak_bytes =
        read_memory_counter("VmHWM")?.saturating_sub(initial_bytes + read_memory_counter("RssFile")?);

    let (mut times, warm) = (Vec::new(), Instant::now());
    while times.is_empty() || warm.elapsed().as_secs_f64() < SECONDS {
        let start = Instant::now();
        black_box(step()?);
        times.push(start.elapsed());
    }
    times.sort();
    let seconds = times[times.len() / 2].as_secs_f64();
    let output = json!({"seconds": seconds, "first_seconds": first_seconds, "peak_bytes": peak_bytes, "result": result});
    println!("{output}");
    Ok(())
}

/// Reads a memory counter of this process from Linux, in bytes.
fn read_memory_counter(field: &str) -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kibibytes = status.split_whitespace().skip_while(|word| word.strip_suffix(':') != Some(field)).nth(1);
    Ok(1024 * kibibytes.ok_or("/proc/self/status lacks a count")?.parse::<u64>()?)
}
