//! Weightless networks of quantum RAM nodes (de Oliveira et al. 2008; da Silva et al. 2010, 2012).

use std::collections::VecDeque;
use std::ops::Range;

use crate::error::check_range;
use crate::primitives::{
    Search, build_phase_flip, check_gates, check_run, compute_outcome_probabilities, count_index_qubits,
};
use crate::simd::run_vectorized;
use crate::{Circuit, Control, Error, Expr, Method, Operation, Result, interrupt, sim};

const CIRCUIT_NAME: &str = "a weightless network";

/// The maximum number of selectors for an exhaustive search.
pub(super) const MAX_SEARCHED: usize = 20;

/// A tree of nodes, each of which flips its output qubit if the selector qubit at its address is 1.
///
/// Each node reads the first unread wires, and appends its output to the wires. A circuit's qubits are
/// the selectors, node by node, then the inputs, and then the outputs. This RAM is not the QRAM of the primitives.
#[derive(Debug, Clone, PartialEq)]
pub struct RAMNetwork {
    inputs: usize,
    /// The wires that each node reads, and its selectors.
    nodes: Vec<(Vec<usize>, Range<usize>)>,
}

impl RAMNetwork {
    /// The tree in which a node reads at most `fan_in` wires. With no more inputs than that, it is one node.
    pub fn new(input_count: usize, fan_in: usize) -> Result<Self> {
        check_range("the number of inputs", input_count, 1..=256)?;
        check_range("fan_in", fan_in, 2..=10)?;
        let (mut unread, mut nodes, mut first) = (VecDeque::from_iter(0..input_count), Vec::new(), 0);
        while nodes.is_empty() || unread.len() > 1 {
            let wires = Vec::from_iter(unread.drain(..fan_in.min(unread.len())));
            unread.push_back(input_count + nodes.len());
            let selectors = first..first + (1 << wires.len());
            first = selectors.end;
            nodes.push((wires, selectors));
        }
        Ok(Self { inputs: input_count, nodes })
    }

    /// The number of selectors.
    pub fn selectors(&self) -> usize {
        self.nodes[self.nodes.len() - 1].1.end
    }

    pub(super) fn qubits(&self) -> usize {
        self.selectors() + self.inputs + self.nodes.len()
    }

    /// The probability that the output is 1, from that of each input and each selector, which are independent.
    /// A selector of ½, the state `|+>`, is the undecided value of a probabilistic node.
    pub fn output(&self, inputs: &[f64], selectors: &[f64], method: Method) -> Result<f64> {
        sim::Error::check_shape("the inputs", &[self.inputs], &[inputs.len()])?;
        sim::Error::check_shape("the selectors", &[self.selectors()], &[selectors.len()])?;
        inputs
            .iter()
            .chain(selectors)
            .try_for_each(|&p| check_range("the probability of a 1", p, 0.0..=1.0))?;
        if method == Method::Circuit {
            check_run(CIRCUIT_NAME, self.qubits(), 2.0 * self.qubits() as f64)?;
            return Ok(compute_outcome_probabilities(
                &self.circuit(selectors)?.bind(inputs, &[])?,
                [self.qubits() - 1],
            )?[1]);
        }
        let mut wires = inputs.to_vec();
        for (read, node_selectors) in &self.nodes {
            let probability = |address| {
                list_address_controls(read, address)
                    .map(|c| if c.value { wires[c.qubit] } else { 1.0 - wires[c.qubit] })
            };
            wires.push(
                node_selectors
                    .clone()
                    .zip(0..)
                    .map(|(k, address)| selectors[k] * probability(address).product::<f64>())
                    .sum(),
            );
        }
        Ok(wires[wires.len() - 1])
    }

    /// The circuit for selectors that are 1 with these probabilities. Its inputs are those of the input qubits.
    pub fn circuit(&self, selectors: &[f64]) -> Result<Circuit> {
        sim::Error::check_shape("the selectors", &[self.selectors()], &[selectors.len()])?;
        let mut circuit = Circuit::new(self.qubits())?;
        let probabilities = selectors.iter().map(|&p| Expr::from(p)).chain(circuit.inputs(self.inputs)?);
        for (qubit, probability) in probabilities.enumerate() {
            use crate::expr::Function::{Arcsin, Sqrt};
            circuit.gate("ry", [2.0 * &probability.apply(Sqrt).apply(Arcsin)], [qubit])?;
        }
        circuit.extend(self.build_gates()?)?;
        Ok(circuit)
    }

    fn build_gates(&self) -> Result<Vec<Operation>> {
        let (first, mut gates) = (self.selectors(), Vec::new());
        for (node, (read, node_selectors)) in self.nodes.iter().enumerate() {
            for (selector, address) in node_selectors.clone().zip(0..) {
                let controls =
                    list_address_controls(read, address).map(|c| Control { qubit: first + c.qubit, ..c });
                gates.push(
                    Operation::named("cx", [], [selector, first + self.inputs + node])?.controlled(controls),
                );
            }
        }
        Ok(gates)
    }

    /// The output for classical inputs. The first input and the first selector are the highest bits of `address` and
    /// `assignment`. `visit` is called with each selector that is read.
    pub(super) fn fires(&self, address: usize, assignment: usize, mut visit: impl FnMut(usize)) -> bool {
        let (mut wires, mut output) = (address.reverse_bits() >> (usize::BITS as usize - self.inputs), 0);
        for (node, (read, node_selectors)) in self.nodes.iter().enumerate() {
            let selector =
                node_selectors.start + read.iter().fold(0, |address, wire| 2 * address + (wires >> wire & 1));
            visit(selector);
            output = assignment >> (self.selectors() - 1 - selector) & 1;
            wires |= output << (self.inputs + node);
        }
        output == 1
    }

    /// The error count of each assignment of the selectors, on `rows` of an address and a target.
    pub(super) fn count_errors(&self, rows: &[(usize, bool)]) -> Result<Vec<f64>> {
        check_range("the number of selectors that are searched", self.selectors(), 1..=MAX_SEARCHED)?;
        let mut counts = vec![[0.0; 2]; 1 << self.inputs];
        for &(address, target) in rows {
            check_range("an address", address, 0..=counts.len() - 1)?;
            counts[address][usize::from(target)] += 1.0;
        }
        let observed =
            Vec::from_iter(counts.into_iter().enumerate().filter(|(_, counts)| *counts != [0.0; 2]));
        let (mut errors, mut wires) = (vec![0.0; 1 << self.selectors()], Vec::new());
        for (block, errors) in errors.chunks_mut(64).enumerate() {
            interrupt::check()?;
            // Bit `k` of a word is a qubit's value under the block's assignment `k`.
            let selector = |bit: usize| {
                if bit < 6 {
                    !(u64::MAX / ((1 << (1 << bit)) + 1))
                } else {
                    broadcast_bit(block >> (bit - 6))
                }
            };
            let selectors = Vec::from_iter((0..self.selectors()).rev().map(selector));
            run_vectorized(
                #[inline(always)]
                || {
                    for &(address, [zeros, ones]) in &observed {
                        let fired = self.outputs(address, &selectors, &mut wires);
                        for (k, errors) in errors.iter_mut().enumerate() {
                            *errors += if fired >> k & 1 == 1 { zeros } else { ones };
                        }
                    }
                },
            );
        }
        Ok(errors)
    }

    /// The output under 64 assignments at once, from a word for each selector. `wires` is scratch space.
    fn outputs(&self, address: usize, selectors: &[u64], wires: &mut Vec<u64>) -> u64 {
        wires.clear();
        wires.extend((0..self.inputs).rev().map(|bit| broadcast_bit(address >> bit)));
        for (read, node_selectors) in &self.nodes {
            let chosen = |(address, &selector): (usize, &u64)| {
                let bits = read.iter().rev().enumerate();
                bits.fold(selector, |word, (bit, &wire)| {
                    word & (wires[wire] ^ !broadcast_bit(address >> bit))
                })
            };
            wires
                .push(selectors[node_selectors.clone()].iter().enumerate().map(chosen).fold(0, |a, b| a | b));
        }
        wires[wires.len() - 1]
    }

    /// The distribution of the selectors after Grover's search for an assignment with at most `max_errors` on
    /// `rows`, each of which is the inputs as a binary number and a target.
    pub fn search(
        &self,
        rows: &[(usize, bool)],
        max_errors: usize,
        iteration_count: u64,
        method: Method,
    ) -> Result<Vec<f64>> {
        let errors = self.count_errors(rows)?;
        if method == Method::Circuit {
            check_run(
                CIRCUIT_NAME,
                self.qubits() + count_index_qubits(rows.len() + 1),
                self.search_gates(rows.len(), iteration_count),
            )?;
            return compute_outcome_probabilities(
                &self.search_circuit(rows, max_errors, iteration_count)?,
                0..self.selectors(),
            );
        }
        let marked =
            Vec::from_iter((0..errors.len()).filter(|&assignment| errors[assignment] <= max_errors as f64));
        Search::grover(errors.len(), &marked)?.probabilities(iteration_count, method)
    }

    fn search_gates(&self, row_count: usize, iteration_count: u64) -> f64 {
        iteration_count.max(1) as f64
            * 4.0
            * (row_count as f64 + 1.0)
            * (self.qubits() + count_index_qubits(row_count + 1)) as f64
    }

    /// The circuit of that search. Its last qubits count the errors, and all but the selectors end in `|0>`.
    pub fn search_circuit(
        &self,
        rows: &[(usize, bool)],
        max_errors: usize,
        iteration_count: u64,
    ) -> Result<Circuit> {
        check_gates(CIRCUIT_NAME, self.search_gates(rows.len(), iteration_count))?;
        let (selectors, counter) =
            (self.selectors(), self.qubits()..self.qubits() + count_index_qubits(rows.len() + 1));
        let (mut count, network) = (Circuit::new(counter.end)?, self.build_gates()?);
        for &(address, target) in rows {
            if address.checked_shr(self.inputs as u32).is_some_and(|high_bits| high_bits > 0) {
                return Err(Error::invalid("an address", format!("{} bits long", self.inputs), address));
            }
            let ones = list_address_controls(&Vec::from_iter(selectors..selectors + self.inputs), address)
                .filter(|c| c.value)
                .collect::<Vec<_>>();
            let mut forward =
                ones.iter().map(|c| Operation::named("x", [], [c.qubit])).collect::<Result<Vec<_>, _>>()?;
            forward.extend(network.iter().cloned());
            count.extend(forward.iter().cloned())?;
            for digit in counter.clone() {
                let mismatch = Control { qubit: counter.start - 1, value: !target };
                count.append(
                    Operation::named("x", [], [digit])?
                        .controlled([mismatch])
                        .controlled(digit + 1..counter.end),
                )?;
            }
            // The outputs are uncomputed, since they would otherwise prevent interference.
            count.extend(forward.into_iter().rev())?;
        }
        let (mut circuit, uncount) = (count.empty_like(), count.inverse()?);
        let hadamards =
            (0..selectors).map(|qubit| Operation::named("h", [], [qubit])).collect::<Result<Vec<_>, _>>()?;
        circuit.extend(hadamards.clone())?;
        for _ in 0..iteration_count {
            circuit.extend(count.instructions().iter().cloned())?;
            for errors in 0..=max_errors.min(rows.len()) {
                circuit.append(build_phase_flip(counter.clone(), errors)?)?;
            }
            circuit.extend(uncount.instructions().iter().cloned())?.extend(hadamards.clone())?;
            circuit.append(build_phase_flip(0..selectors, 0)?)?.extend(hadamards.clone())?;
        }
        Ok(circuit)
    }
}

/// A word in which every bit is the lowest bit of `number`.
fn broadcast_bit(number: usize) -> u64 {
    (number as u64 & 1).wrapping_neg()
}

/// The value that each wire in `wires` has at an address, whose highest bit is the first wire's.
fn list_address_controls(wires: &[usize], address: usize) -> impl Iterator<Item = Control> {
    let value = move |bit| address.checked_shr(bit).is_some_and(|high_bits| high_bits & 1 == 1);
    wires.iter().rev().zip(0..).map(move |(&qubit, bit)| Control { qubit, value: value(bit) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bit_sliced_error_counts_match_scalar_evaluation() {
        for (input_count, fan_in) in [(1, 2), (2, 2), (3, 2), (4, 2), (4, 3)] {
            let network = RAMNetwork::new(input_count, fan_in).unwrap();
            let rows = Vec::from_iter((0..23).map(|k| (k * 7 % (1 << input_count), k % 3 == 0)));
            for (assignment, &errors) in network.count_errors(&rows).unwrap().iter().enumerate() {
                let mismatch = rows.iter().filter(|row| network.fires(row.0, assignment, |_| {}) != row.1);
                assert_eq!(errors, mismatch.count() as f64);
            }
        }
    }
}
