//! Counts of the bit strings that a circuit ends with.

use std::collections::{BTreeMap, BTreeSet};

use super::deferred_measurement::split_off_final_measurements;
use super::outcomes::Outcomes;
use super::prepare_circuit;
use crate::backend::sampler::Remote;
use crate::{Batch, Circuit, Error, Instruction, Options, Result};

/// An upper estimate of the memory of one count, excluding its key, here and in a front end's copy of the map.
const BYTES_PER_COUNT: usize = 200;

fn format_bits(bits: &[bool]) -> String {
    bits.iter().map(|&bit| if bit { '1' } else { '0' }).collect()
}

impl Circuit {
    /// Counts the outcomes of `shot_count` runs of a circuit that has no inputs or weights.
    ///
    /// A key lists the classical bits from bit 0, or all qubits from qubit 0 if nothing is measured. The run time is
    /// independent of `shot_count`, unless noise or mid-circuit measurements make one trajectory per shot cheaper.
    ///
    /// ```
    /// let mut circuit = ketlearn_sim::Circuit::new(2)?;
    /// let counts = circuit.gate("x", [], [0])?.sample(1000, 7, &Default::default())?;
    /// assert_eq!(counts["10"], 1000);
    /// # Ok::<(), ketlearn_sim::Error>(())
    /// ```
    pub fn sample(&self, shot_count: u64, seed: u64, options: &Options) -> Result<BTreeMap<String, u64>> {
        if self.n_inputs() + self.n_weights() > 0 {
            return Err(Error::unsupported(
                format!(
                    "sampling a circuit with {} inputs and {} weights",
                    self.n_inputs(),
                    self.n_weights()
                ),
                "it must be free of symbols, so bind it first",
            ));
        }
        let options = Options { shots: Some(shot_count), ..options.clone() };
        let prepared = prepare_circuit(self, &options)?;
        let written = |circuit: &Self| -> BTreeSet<_> {
            let measures = |instruction: &&Instruction| matches!(instruction, Instruction::Measure { .. });
            circuit.instructions().iter().filter(measures).flat_map(Instruction::bits).collect()
        };
        let batch = Batch { seed, ..Batch::single(&[]) };
        if let Some(sampler) = options.executor.sampler() {
            let (mut measured, mut counts, mut key) = (prepared, BTreeMap::new(), 0..self.n_bits());
            if written(self).is_empty() {
                key = key.end..key.end + self.n_qubits();
                measured.extend(
                    key.clone().enumerate().map(|(qubit, bit)| Instruction::Measure { qubit, bit }),
                )?;
            }
            Remote::new(sampler, &measured)?.sample(&batch, shot_count, &mut |_, bits, count| {
                *counts.entry(format_bits(&bits[key.clone()])).or_default() += count;
            })?;
            return Ok(counts);
        }
        let (length, (circuit, finals)) = if written(self).is_empty() {
            (self.n_qubits(), (prepared, (0..self.n_qubits()).map(|qubit| (qubit, qubit)).collect()))
        } else {
            (self.n_bits(), split_off_final_measurements(&prepared, |_| true)?)
        };
        let (bits, qubits): (Vec<_>, Vec<_>) = finals.into_iter().unzip();
        let stored: Vec<_> = written(&circuit).into_iter().filter(|bit| !bits.contains(bit)).collect();

        let mut counts = [BTreeMap::new()];
        Outcomes::new(&circuit, &stored, &qubits, &options)?.sample(
            &batch,
            shot_count,
            &mut counts,
            BYTES_PER_COUNT + 2 * length,
            |counts, outcome| {
                let mut key = vec![false; length];
                bits.iter()
                    .rev()
                    .enumerate()
                    .for_each(|(position, &bit)| key[bit] = outcome.qubits >> position & 1 == 1);
                stored.iter().zip(outcome.stored).for_each(|(&bit, &value)| key[bit] = value);
                *counts.entry(format_bits(&key)).or_default() += outcome.count;
            },
        )?;
        let [counts] = counts;
        Ok(counts)
    }
}
