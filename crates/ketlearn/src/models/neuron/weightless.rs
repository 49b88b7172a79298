//! A weightless network as a classifier.

use std::collections::hash_map::{Entry, HashMap};

use ndarray::{Array2, ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::RAMNetwork;
use super::learner::{FitState, Layout, Learner, Rows};
use super::ram::MAX_SEARCHED;
use crate::error::check_range;
use crate::{Circuit, Cost, ExecutionContext, Method, ModelResources, Result};

/// A [`RAMNetwork`] whose inputs indicate which features exceed their training mean.
///
/// Minimum finding selects the selector values with the fewest errors. Those that no row reads stay undecided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct WeightlessNetwork {
    /// The maximum number of input wires of a node, up to 4.
    pub fan_in: usize,
    /// The maximum number of selectors, up to 20. `None` is 12, or the count of one full node if that is more.
    pub n_qubits: Option<usize>,
    /// How the search and the predictions are run.
    pub method: Method,
}

impl Default for WeightlessNetwork {
    fn default() -> Self {
        Self { fan_in: 2, n_qubits: None, method: Method::Emulate }
    }
}

impl WeightlessNetwork {
    fn build_network(&self, feature_count: usize) -> RAMNetwork {
        RAMNetwork::new(feature_count, self.fan_in)
            .expect("the hyperparameters and the features have been checked")
    }
}

fn compute_address(bits: ArrayView1<'_, f64>) -> usize {
    bits.fold(0, |address, &bit| 2 * address + bit as usize)
}

impl Learner for WeightlessNetwork {
    fn max_features(&self) -> Result<usize> {
        check_range("fan_in", self.fan_in, 2..=4)?;
        let qubits = self.n_qubits.unwrap_or(12.max(1 << self.fan_in));
        check_range("n_qubits", qubits, 2..=MAX_SEARCHED)?;
        Ok((1..MAX_SEARCHED)
            .take_while(|&features| self.build_network(features).selectors() <= qubits)
            .count())
    }

    fn layout(&self, fit: &FitState) -> Layout {
        vec![
            ("means", [1, fit.features]),
            ("selectors", [fit.count_machines(), self.build_network(fit.features).selectors()]),
        ]
    }

    fn train(&self, fit: &mut FitState, x: Rows<'_>, codes: &[usize], _: &ExecutionContext) -> Result<()> {
        fit.parameters = vec![(&x / fit.rows as f64).sum_axis(Axis(0)).insert_axis(Axis(0))];
        let (network, addresses) =
            (self.build_network(fit.features), self.encode(fit, x).map_axis(Axis(1), compute_address));
        let mut selectors = Array2::from_elem((fit.count_machines(), network.selectors()), 0.5);
        for (machine, mut selectors) in selectors.outer_iter_mut().enumerate() {
            let rows = Vec::from_iter(addresses.iter().copied().zip(fit.targets(machine, codes)));
            let (best, last) =
                (fit.search(machine, &network.count_errors(&rows)?, self.method)?, selectors.len() - 1);
            for &address in &addresses {
                network.fires(address, best, |read| selectors[read] = (best >> (last - read) & 1) as f64);
            }
        }
        fit.parameters.push(selectors);
        Ok(())
    }

    fn scores(&self, fit: &FitState, x: Rows<'_>, _: &ExecutionContext) -> Result<Array2<f64>> {
        let (network, bits, mut cache) =
            (self.build_network(fit.features), self.encode(fit, x), HashMap::new());
        let mut firing = Array2::zeros((x.nrows(), fit.count_machines()));
        for ((row, machine), probability) in firing.indexed_iter_mut() {
            let (bits, selectors) = (bits.row(row), fit.parameters[1].row(machine));
            *probability = match cache.entry((compute_address(bits), machine)) {
                Entry::Occupied(probability) => *probability.get(),
                Entry::Vacant(entry) => *entry.insert(
                    network.output(&bits.to_vec(), &selectors.to_vec(), self.method)?.clamp(0.0, 1.0),
                ),
            };
        }
        Ok(fit.to_class_scores(firing))
    }

    fn resources(&self, fit: &FitState) -> Result<ModelResources> {
        let prediction = Cost::exact(&self.circuits(fit)?[0], fit.count_machines() as u64)?;
        Ok(ModelResources { fit: fit.search_cost(fit.parameters[1].ncols()), prediction })
    }

    fn circuits(&self, fit: &FitState) -> Result<Vec<Circuit>> {
        let network = self.build_network(fit.features);
        fit.parameters[1].outer_iter().map(|selectors| network.circuit(&selectors.to_vec())).collect()
    }

    fn encode(&self, fit: &FitState, x: Rows<'_>) -> Array2<f64> {
        (&x - &fit.parameters[0]).mapv_into(|excess| f64::from(excess > 0.0))
    }
}
