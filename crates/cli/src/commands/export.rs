//! `ketlearn export`.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::Args;
use ketlearn::data::table::csv;
use ketlearn::sim::qasm::Version;
use ketlearn::{Circuit, Instruction, Model};

use crate::error::{Error, Result};
use crate::output;

const EXAMPLES: &str =
    "The trained weights become numbers, and every qubit is measured at the end. Without --data,
the circuit has inputs x_0, x_1 and so on, which are the model's encoding of a row.

Examples:
  ketlearn export iris.safetensors > iris.qasm
  ketlearn export iris.safetensors --data new.csv --row 3 --qasm 2 --output row.qasm";

/// Write a saved model's circuit as OpenQASM
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Export {
    /// The model file
    model: PathBuf,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The version of OpenQASM; 2 has no inputs, and needs --data
    #[arg(long, value_name = "VERSION", default_value_t = 3, value_parser = clap::value_parser!(u8).range(2..=3))]
    qasm: u8,
    /// Bind the circuit's inputs to one row of this table
    #[arg(long, value_name = "TABLE", required_if_eq("qasm", "2"))]
    data: Option<PathBuf>,
    /// The row's number, counted from 1 below any header [default: 1]
    #[arg(long, value_name = "N", requires = "data")]
    row: Option<NonZero<usize>>,
}

impl Export {
    pub fn run(&self) -> Result<()> {
        if let Some(path) = &self.output {
            output::check_destination(path, &[&self.model, self.data.as_ref().unwrap_or(&self.model)])?;
        }
        let model = Model::load(&self.model).map_err(Error::in_file(&self.model))?;
        let circuit = match &self.data {
            Some(path) => self.bind_row(&model, path).map_err(Error::in_file(path))?,
            None => model.build_circuit()?,
        };
        let text = self.format_qasm(circuit).map_err(ketlearn::Error::from)?;
        output::save_or_print(self.output.as_deref(), text.as_bytes())
    }

    fn bind_row(&self, model: &Model, path: &Path) -> ketlearn::Result<Circuit> {
        let (table, row) =
            (ketlearn::Table::read(path, csv::Header::Auto)?, self.row.map_or(1, NonZero::get));
        if row > table.rows() {
            return Err(ketlearn::Error::invalid("--row", format!("at most {}", table.rows()), row));
        }
        Ok(model.build_circuit()?.bind(&Vec::from_iter(model.encode(&table.select(&[row - 1]))?), &[])?)
    }

    fn format_qasm(&self, mut circuit: Circuit) -> ketlearn::sim::Result<String> {
        let first_bit = circuit.n_bits();
        circuit.extend(
            (0..circuit.n_qubits()).map(|qubit| Instruction::Measure { qubit, bit: first_bit + qubit }),
        )?;
        circuit.to_qasm(if self.qasm == 2 { Version::Two } else { Version::Three })
    }
}
