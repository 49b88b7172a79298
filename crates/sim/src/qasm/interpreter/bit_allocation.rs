//! Assignment of measurement outcomes to the circuit's classical bits, by linear scan.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Instruction;

/// Returns the bit of each outcome.
///
/// An outcome in `outputs` gets the bit with that index. Another gets its `destination` if that bit is free while
/// the outcome is live and is overwritten later, and otherwise a temporary bit after the outputs.
pub fn allocate_bits<'a>(
    instructions: impl Iterator<Item = &'a Instruction>,
    destinations: &[Option<usize>],
    outputs: &[Option<usize>],
) -> Vec<usize> {
    // For each outcome, the indices of its measurement and of the last instruction that reads it.
    let mut lifetimes = Vec::with_capacity(destinations.len());
    for (index, instruction) in instructions.enumerate() {
        match instruction {
            Instruction::Measure { .. } => lifetimes.push((index, index)),
            Instruction::Conditional(path, _) => {
                path.iter().for_each(|&(outcome, _)| lifetimes[outcome].1 = index)
            }
            _ => {}
        }
    }
    let mut output_bits = vec![None; destinations.len()];
    // For each output bit, the range of instructions in which it is free.
    let mut free_ranges = vec![0..0; outputs.len()];
    for (bit, outcome) in outputs.iter().enumerate() {
        if let Some(outcome) = *outcome {
            (output_bits[outcome], free_ranges[bit]) = (Some(bit), 0..lifetimes[outcome].0);
        }
    }
    // The temporary bits, ordered by the last instruction that reads them.
    let mut temporaries = BinaryHeap::new();
    let allocate = |(outcome, (start, end)): (usize, (usize, usize))| match (
        output_bits[outcome],
        destinations[outcome],
    ) {
        (Some(bit), _) => bit,
        (None, Some(bit)) if free_ranges[bit].start <= start && end < free_ranges[bit].end => {
            free_ranges[bit].start = end + 1;
            bit
        }
        _ => {
            let bit = match temporaries.peek() {
                Some(&Reverse((last_read, bit))) if last_read < start => {
                    temporaries.pop();
                    bit
                }
                _ => outputs.len() + temporaries.len(),
            };
            temporaries.push(Reverse((end, bit)));
            bit
        }
    };
    lifetimes.into_iter().enumerate().map(allocate).collect()
}
