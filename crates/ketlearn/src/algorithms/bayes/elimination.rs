//! Exact inference by variable elimination, which gives the emulator the distribution that the circuit samples.

use std::collections::BTreeSet;

use super::BayesianNetwork;
use crate::memory_limit::{self, Bytes};
use crate::{Error, Result, interrupt};

/// The maximum number of terms in one sum over a variable.
const MAX_TERMS: f64 = (1u64 << 30) as f64;

/// A function of the states of `nodes`, in row-major order.
struct Factor {
    nodes: Vec<usize>,
    values: Vec<f64>,
}

impl BayesianNetwork {
    /// The joint posterior of `variables`, and the log of the probability of the evidence, which may be `-inf`.
    pub(super) fn infer(&self, variables: &[usize], evidence: &[(usize, usize)]) -> Result<(Vec<f64>, f64)> {
        let mut observed = vec![None; self.nodes.len()];
        evidence.iter().for_each(|&(node, state)| observed[node] = Some(state));
        // A node that is not an ancestor of the variables or the evidence marginalizes to 1.
        let mut ancestors = BTreeSet::from_iter(
            variables.iter().copied().chain(evidence.iter().map(|observation| observation.0)),
        );
        for &node in self.order.iter().rev() {
            if ancestors.contains(&node) {
                ancestors.extend(&self.nodes[node].parents);
            }
        }
        let (mut factors, mut log, mut neighbors) =
            (Vec::new(), 0.0, vec![BTreeSet::new(); self.nodes.len()]);
        for &node in &ancestors {
            let nodes = [&self.nodes[node].parents[..], &[node]].concat();
            let free = Vec::from_iter(nodes.iter().copied().filter(|&k| observed[k].is_none()));
            free.iter().for_each(|&k| neighbors[k].extend(&free));
            let table = Factor { nodes, values: self.nodes[node].table.clone() };
            factors.push(self.multiply_factors(&[table], free, None, &observed, &mut log)?);
        }
        ancestors.retain(|&node| observed[node].is_none() && !variables.contains(&node));
        let terms =
            |nodes: &BTreeSet<usize>| nodes.iter().map(|&k| self.nodes[k].states as f64).product::<f64>();
        while let Some(&node) =
            ancestors.iter().min_by(|&&a, &&b| terms(&neighbors[a]).total_cmp(&terms(&neighbors[b])))
        {
            if terms(&neighbors[node]) > MAX_TERMS {
                let received = format!("{:.1e} at {}", terms(&neighbors[node]), self.nodes[node].name);
                return Err(Error::invalid(
                    "the terms of a sum in exact inference",
                    "at most 2^30, so use fewer edges",
                    received,
                ));
            }
            ancestors.remove(&node);
            let other_neighbors = Vec::from_iter(neighbors[node].iter().copied().filter(|&k| k != node));
            for &other in &other_neighbors {
                neighbors[other].extend(&other_neighbors);
                neighbors[other].remove(&node);
            }
            let incident = Vec::from_iter(factors.extract_if(.., |factor| factor.nodes.contains(&node)));
            factors.push(self.multiply_factors(
                &incident,
                other_neighbors,
                Some(node),
                &observed,
                &mut log,
            )?);
        }
        let joint = self.multiply_factors(&factors, variables.into(), None, &observed, &mut log)?.values;
        let sum: f64 = joint.iter().sum();
        Ok((joint.into_iter().map(|p| p / sum).collect(), (log + sum.ln()).min(0.0)))
    }

    /// The product of `factors` as a function of `output_nodes`, conditioned on the evidence, and summed over the node
    /// `summed`, if any. It is divided by its maximum, whose log is added to `log`.
    fn multiply_factors(
        &self,
        factors: &[Factor],
        output_nodes: Vec<usize>,
        summed: Option<usize>,
        observed: &[Option<usize>],
        log: &mut f64,
    ) -> Result<Factor> {
        let axes = Vec::from_iter(output_nodes.iter().copied().chain(summed));
        let states = |node: usize| self.nodes[node].states;
        let (size, inner) =
            (output_nodes.iter().map(|&k| states(k)).product::<usize>(), summed.map_or(1, states));
        memory_limit::require(Bytes(8.0 * size as f64), |_| {
            ("exact inference".into(), "use fewer edges".into())
        })?;
        let stride = |factor: &Factor, node: usize| {
            let after =
                factor.nodes.iter().position(|&k| k == node).map(|offset| &factor.nodes[offset + 1..]);
            after.map_or(0, |after| after.iter().map(|&k| states(k)).product())
        };
        let strides =
            Vec::from_iter(axes.iter().map(|&node| Vec::from_iter(factors.iter().map(|f| stride(f, node)))));
        let start = |factor: &Factor| {
            factor.nodes.iter().map(|&k| observed[k].unwrap_or(0) * stride(factor, k)).sum()
        };
        let (mut offsets, mut digits) =
            (Vec::<usize>::from_iter(factors.iter().map(start)), vec![0; axes.len()]);
        // A direct product of hundreds of factors, as for a node with many observed children, would underflow.
        let logs =
            Vec::from_iter(factors.iter().map(|factor| Vec::from_iter(factor.values.iter().map(|p| p.ln()))));
        let (mut values, mut terms) = (Vec::with_capacity(size), vec![0.0; inner]);
        while values.len() < size {
            if values.len() % (1 << 16) == 0 {
                interrupt::check()?;
            }
            for term in &mut terms {
                *term = logs.iter().zip(&offsets).map(|(logs, &offset)| logs[offset]).sum();
                for axis in (0..axes.len()).rev() {
                    let last = states(axes[axis]) - 1;
                    let wraps = digits[axis] == last;
                    for (offset, stride) in offsets.iter_mut().zip(&strides[axis]) {
                        *offset = if wraps { *offset - last * stride } else { *offset + stride };
                    }
                    digits[axis] = if wraps { 0 } else { digits[axis] + 1 };
                    if !wraps {
                        break;
                    }
                }
            }
            let max_log = find_max_finite(&terms);
            values.push(max_log + terms.iter().map(|term| (term - max_log).exp()).sum::<f64>().ln());
        }
        let max_log = find_max_finite(&values);
        values.iter_mut().for_each(|value| *value = (*value - max_log).exp());
        *log += max_log;
        Ok(Factor { nodes: output_nodes, values })
    }
}

/// The maximum finite value of `logs`, or 0 if all are `-inf`.
fn find_max_finite(logs: &[f64]) -> f64 {
    logs.iter().copied().filter(|log| log.is_finite()).reduce(f64::max).unwrap_or(0.0)
}
