//! `ketlearn run`.

use std::collections::BTreeMap;
use std::iter::repeat;
use std::path::{Path, PathBuf};

use clap::Args;
use ketlearn::sim::qasm::{self, Register, Source};
use ketlearn::{Instruction, Options};
use serde_json::json;

use crate::error::{Error, Result};
use crate::input::read_standard_input;
use crate::options::{DeviceName, Threads};
use crate::output;

const EXAMPLES: &str = "Each register is a column, headed as c[0:2], and its bit 0 is written first.
Where nothing is measured, the columns are the qubits.

Examples:
  ketlearn run bell.qasm --shots 1000
  ketlearn run ansatz.qasm --input theta=0.3 --json";

/// Run an OpenQASM 2 or 3 file, and write the count of each outcome as CSV
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// The circuit; - is standard input
    #[arg(value_name = "QASM")]
    path: PathBuf,
    /// The number of runs
    #[arg(long, value_name = "N", default_value_t = 1000)]
    shots: u64,
    /// The value of one of the circuit's inputs; may be repeated
    #[arg(long = "input", value_name = "NAME=NUMBER", value_parser = parse_assignment)]
    inputs: Vec<(String, f64)>,
    /// The seed of the shots
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    device: DeviceName,
    #[command(flatten)]
    threads: Threads,
    /// Write JSON, with the resource count
    #[arg(long)]
    json: bool,
}

fn parse_assignment(text: &str) -> std::result::Result<(String, f64), &'static str> {
    let pair = text.split_once('=').and_then(|(name, value)| Some((name.into(), value.parse().ok()?)));
    pair.ok_or("expected the form theta=0.3")
}

impl Run {
    pub fn run(&self) -> Result<()> {
        let in_file =
            |error: ketlearn::sim::Error| Error::InFile { path: self.path.clone(), source: error.into() };
        let source = qasm::parse_bytes(&self.read()?).map_err(in_file)?;
        let circuit = source.circuit.bind(&self.resolve_inputs(&source)?, &[]).map_err(in_file)?;
        let options =
            self.device.open()?.apply_to(Options { threads: self.threads.limit, ..Options::default() });
        let circuit_counts =
            circuit.sample(self.shots, self.seed, &options).map_err(ketlearn::Error::from)?;

        let has_measurements = circuit
            .instructions()
            .iter()
            .any(|instruction| matches!(instruction, Instruction::Measure { .. }));
        let registers = if has_measurements { &source.bits } else { &source.qubits };
        // Bits that the circuit never uses are 0, and temporary bits after the registers are dropped.
        let width: usize = registers.iter().map(|register| register.size).sum();
        let mut counts = BTreeMap::<String, u64>::new();
        for (key, count) in circuit_counts {
            *counts.entry(key.chars().chain(repeat('0')).take(width).collect()).or_default() += count;
        }
        if self.json {
            let registers = Vec::from_iter(registers.iter().map(|r| json!({"name": r.name, "size": r.size})));
            let counts =
                serde_json::Map::from_iter(counts.into_iter().map(|(key, count)| (key, count.into())));
            let resources = circuit.resources().map_err(ketlearn::Error::from)?;
            return output::print_json(
                &json!({"registers": registers, "counts": counts, "resources": resources}),
            );
        }
        let mut text =
            String::from_iter(registers.iter().map(|register| format_heading(register) + ",")) + "count\n";
        for (key, count) in counts {
            let mut bits = key.chars();
            registers.iter().for_each(|register| text.extend(bits.by_ref().take(register.size).chain([','])));
            text += &format!("{count}\n");
        }
        output::print(text.as_bytes())
    }

    fn read(&self) -> ketlearn::Result<Vec<u8>> {
        if self.path == Path::new("-") {
            read_standard_input()
        } else {
            ketlearn::persistence::read_file_checked(&self.path, 1.0)
        }
    }

    /// Resolves the value of each input of the circuit.
    fn resolve_inputs(&self, Source { inputs: names, .. }: &Source) -> ketlearn::Result<Vec<f64>> {
        if let Some((name, _)) = self.inputs.iter().find(|(name, _)| !names.contains(name)) {
            return Err(ketlearn::Error::invalid(
                "the name of an --input",
                format!("one of {names:?}"),
                name,
            ));
        }
        let value = |name: &String| {
            let assigned =
                self.inputs.iter().rfind(|(input_name, _)| input_name == name).map(|&(_, value)| value);
            let allowed = format!("given, as in --input {name}=0.3");
            assigned.ok_or_else(|| ketlearn::Error::invalid(format!("the input {name}"), allowed, "no value"))
        };
        names.iter().map(value).collect()
    }
}

fn format_heading(Register { name, size }: &Register) -> String {
    if *size == 1 { name.clone() } else { format!("{name}[0:{}]", size - 1) }
}
