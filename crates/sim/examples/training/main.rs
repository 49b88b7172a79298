//! Times a training step of the layered model in Rust, and compares it with this CPU's roofline.
//!
//! `cargo run --release -p ketlearn-sim --example training -- [QUBITS LAYERS ROWS] [f64] [thresholds]`
//!
//! With `thresholds` it also times other tunings, to check the engine's defaults on this machine.

mod limit;

use std::sync::Arc;
use std::time::Instant;

use ketlearn_sim::backend::cpu::Tuning;
use ketlearn_sim::{Batch, Circuit, Cotangent, Cpu, Error, Options, PauliSum, Precision, Readout, Result};
use ndarray::Array2;

/// The qubits, layers and rows of the benchmark `train-float32`.
const SIZES: [[usize; 3]; 5] = [[4, 4, 256], [8, 4, 256], [12, 4, 64], [16, 4, 16], [20, 4, 16]];

fn build_layered_circuit(qubit_count: usize, layer_count: usize) -> Result<Circuit> {
    let mut circuit = Circuit::new(qubit_count)?;
    for (qubit, x) in circuit.inputs(qubit_count)?.into_iter().enumerate() {
        circuit.gate("ry", [x], [qubit])?;
    }
    for layer in circuit.weights("weights", &[layer_count, qubit_count, 3])?.chunks(3 * qubit_count) {
        for (qubit, angles) in layer.chunks(3).enumerate() {
            circuit.gate("rot", angles.to_vec(), [qubit])?;
        }
        for qubit in 0..qubit_count {
            circuit.gate("cx", [], [qubit, (qubit + 1) % qubit_count])?;
        }
    }
    Ok(circuit)
}

fn list_tunings() -> Vec<Tuning> {
    let default = Tuning::default();
    let [forward, backward] = default.block_bytes;
    let mut configurations = vec![default];
    configurations.extend([0.0, f64::INFINITY].map(|cut_gain| Tuning { cut_gain, ..default }));
    configurations.extend([0, 99].map(|bits| Tuning {
        few_rows_bits: bits,
        many_rows_bits: bits,
        ..default
    }));
    configurations.extend(
        [default.unblocked_bytes / 4, default.unblocked_bytes * 4]
            .map(|unblocked_bytes| Tuning { unblocked_bytes, ..default }),
    );
    configurations.extend(
        [1, 4, 8, 32, 64].map(|k| Tuning { block_bytes: [forward * k / 16, backward * k / 16], ..default }),
    );
    configurations
}

/// The median seconds of `job`, over at least half a second.
fn measure_median(mut job: impl FnMut() -> Result<()>) -> Result<f64> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || start.elapsed().as_secs_f64() < 0.5 {
        let begin = Instant::now();
        job()?;
        times.push(begin.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64())
}

fn time_step(
    circuit: &Circuit,
    readout: &Readout,
    row_count: usize,
    dtype: Precision,
    tuning: Tuning,
) -> Result<f64> {
    let column_count = circuit.n_inputs();
    let inputs = Array2::from_shape_fn((row_count, column_count), |(row, column)| {
        (row * column_count + column) as f64
    });
    let weights = Vec::from_iter((0..circuit.n_weights()).map(|index| (index * index) as f64));
    let options = Options { dtype, executor: Arc::new(Cpu::default().tuned(tuning)), ..Options::default() };
    let (program, batch) = (circuit.compile(readout.clone(), &options)?, Batch::new(inputs.view(), &weights));
    measure_median(|| {
        let (values, pullback) = program.vjp(&batch)?;
        program.pull_back(&batch, pullback, Cotangent::Real(values.into_real()?.view())).map(drop)
    })
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let has_flag = |word: &str| arguments.iter().any(|argument| argument == word);
    let sizes = match Vec::from_iter(arguments.iter().filter_map(|word| word.parse().ok()))[..] {
        [] => SIZES.into(),
        [qubits, layers, rows] => vec![[qubits, layers, rows]],
        _ => return Err(Error::invalid("the sizes", "QUBITS LAYERS ROWS", arguments.join(" "))),
    };
    let (dtype, real_bytes) =
        if has_flag("f64") { (Precision::Float64, 8.0) } else { (Precision::Float32, 4.0) };
    let (readout, peak) =
        (Readout::expectations([PauliSum::z(0)]), limit::measure_multiply_add_rate()? * 4.0 / real_bytes);
    println!("At most {:.0} G multiply-adds a second", peak / 1e9);
    for [qubits, layers, rows] in sizes {
        let circuit = build_layered_circuit(qubits, layers)?;
        let time = |tuning| time_step(&circuit, &readout, rows, dtype, tuning);
        println!("{qubits} qubits, {layers} layers, {rows} rows");
        if has_flag("thresholds") {
            for tuning in list_tunings() {
                println!("  {:9.3} ms  {tuning:?}", 1e3 * time(tuning)?);
            }
            continue;
        }
        for (name, cut_gain, work) in limit::list_strategies(&circuit, &readout)? {
            let (operations, bytes) =
                (work.multiply_adds * rows as f64, work.numbers * real_bytes * rows as f64);
            let (arithmetic, traffic) = (operations / peak, bytes / limit::measure_cache_bandwidth()?);
            let elapsed = time(Tuning { cut_gain, ..Tuning::default() })?;
            println!(
                "  {name:<5} {:9.2} M multiply-adds in {:8.4} ms, {:9.2} MB in {:8.4} ms; takes {:8.4} ms: {:.0}%",
                operations / 1e6,
                1e3 * arithmetic,
                bytes / 1e6,
                1e3 * traffic,
                1e3 * elapsed,
                100.0 * arithmetic.max(traffic) / elapsed
            );
        }
    }
    Ok(())
}
