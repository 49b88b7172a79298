//! The circuit of a network. Each node has a register that indexes its states, in the order of the nodes.

use std::ops::Range;

use super::BayesianNetwork;
use crate::primitives::gate_counts::GateCounts;
use crate::primitives::{Tree, build_phase_flip, check_gates, count_index_qubits, load};
use crate::{Circuit, Control, Resources, Result};

pub(super) const CIRCUIT_NAME: &str = "the network";

impl BayesianNetwork {
    /// The qubits of each node.
    pub fn registers(&self) -> Vec<Range<usize>> {
        let register = |start: &mut usize, node: &super::Node| {
            let end = *start + count_index_qubits(node.states);
            Some(std::mem::replace(start, end)..end)
        };
        self.nodes.iter().scan(0, register).collect()
    }

    pub(super) fn qubits(&self) -> usize {
        self.nodes.iter().map(|node| count_index_qubits(node.states)).sum()
    }

    /// The select-qubit count of each rotation that prepares the square roots of the joint distribution.
    fn rotations(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().flat_map(|node| {
            let select_count: usize =
                node.parents.iter().map(|&parent| count_index_qubits(self.nodes[parent].states)).sum();
            select_count..select_count + count_index_qubits(node.states)
        })
    }

    /// The approximate gate count of the circuit with `iteration_count` iterations.
    pub(super) fn estimate_gate_count(&self, iteration_count: u64) -> f64 {
        self.rotations().map(|select_count| (select_count as f64).exp2()).sum::<f64>()
            * (2.0 * iteration_count as f64 + 1.0)
    }

    /// The preparation of the joint distribution, followed by Grover iterations that amplify the evidence.
    pub fn circuit(&self, evidence: &[(usize, usize)], iteration_count: u64) -> Result<Circuit> {
        self.check(&[], evidence)?;
        check_gates(CIRCUIT_NAME, self.estimate_gate_count(iteration_count))?;
        let (registers, mut preparation) = (self.registers(), Circuit::new(self.qubits())?);
        for &index in &self.order {
            let node = &self.nodes[index];
            let qubits =
                Vec::from_iter(node.parents.iter().chain([&index]).flat_map(|&k| registers[k].clone()));
            let select_count = qubits.len() - registers[index].len();
            let tree = |value: usize| {
                let distribution = self
                    .decode_states(&node.parents, value)
                    .map_or(&[][..], |row| &node.table[row * node.states..][..node.states]);
                Tree::new(distribution.iter().map(|p| p.sqrt()), registers[index].len())
            };
            let (trees, mut part) =
                (Vec::from_iter((0..1 << select_count).map(tree)), Circuit::new(qubits.len())?);
            load(&mut part, 0..select_count, select_count..qubits.len(), &Vec::from_iter(&trees))?;
            preparation.compose(&part, &qubits, &[], &[])?;
        }
        let ([oracle, zero], inverse, mut circuit) =
            (self.build_reflections(evidence)?, preparation.inverse()?, preparation.clone());
        for part in (0..iteration_count).flat_map(|_| [&oracle, &inverse, &zero, &preparation]) {
            circuit.extend(part.instructions().iter().cloned())?;
        }
        Ok(circuit)
    }

    /// Converts `value`, the content of the registers of `nodes`, to the row-major index of their states. Returns
    /// `None` if a register's value exceeds its node's state count.
    pub(super) fn decode_states(&self, nodes: &[usize], value: usize) -> Option<usize> {
        let mut remaining_bits: usize =
            nodes.iter().map(|&node| count_index_qubits(self.nodes[node].states)).sum();
        nodes.iter().map(|&node| self.nodes[node].states).try_fold(0, |position, states| {
            remaining_bits -= count_index_qubits(states);
            let state = (value >> remaining_bits) % (1 << count_index_qubits(states));
            (state < states).then_some(position * states + state)
        })
    }

    /// The phase -1 on the evidence, and on the state of all zeros.
    fn build_reflections(&self, evidence: &[(usize, usize)]) -> Result<[Circuit; 2]> {
        let (registers, mut controls) = (self.registers(), Vec::<Control>::new());
        for &(node, state) in evidence {
            controls.extend(build_phase_flip(registers[node].clone(), state)?.controls);
        }
        let (mut oracle, mut zero) = (Circuit::new(self.qubits())?, Circuit::new(self.qubits())?);
        oracle.append(build_phase_flip(0..0, 0)?.controlled(controls))?;
        zero.append(build_phase_flip(0..self.qubits(), 0)?)?;
        Ok([oracle, zero])
    }

    /// The resource counts of [`circuit`](Self::circuit), even if it is too large to build.
    pub(super) fn resources(&self, evidence: &[(usize, usize)], iterations: f64) -> Result<Resources> {
        let preparation = self
            .rotations()
            .fold(GateCounts::loading(0), |sum, selects| sum + GateCounts::multiplexed(selects));
        let [oracle, zero] = self.build_reflections(evidence)?;
        let reflections = GateCounts::from(oracle.resources()?) + zero.resources()?.into();
        Ok((preparation * (2.0 * iterations + 1.0) + reflections * iterations).to_resources(self.qubits()))
    }
}
