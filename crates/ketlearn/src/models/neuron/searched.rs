//! Training by a search over all weights (Panella and Martinelli 2011).

use ndarray::{Array1, Array2, ArrayView1, s};
use serde::{Deserialize, Serialize};

use super::learner::{FitState, Layout, Learner, Rows, with_bias};
use crate::error::check_range;
use crate::memory_limit::{Bytes, require};
use crate::{Cost, Error, ExecutionContext, Method, ModelResources, Result, interrupt};

/// A layer of threshold units and one output unit, whose weights are odd numbers of a few bits.
///
/// The paper selects the best weight assignment from their superposition by a nonlinear operator, which is not
/// physical. Minimum finding replaces it. Its simulation scores every assignment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct SearchedNetwork {
    /// The number of hidden units, up to 4.
    pub n_hidden: usize,
    /// The number of bits per weight, up to 4. One bit gives -1 and 1, and two give -3, -1, 1 and 3.
    pub weight_bits: usize,
    /// The maximum total number of weight bits, up to 20. `None` is 13, or the minimum for one feature if that is more.
    pub n_qubits: Option<usize>,
    /// How the search is run.
    pub method: Method,
}

impl Default for SearchedNetwork {
    fn default() -> Self {
        Self { n_hidden: 2, weight_bits: 1, n_qubits: None, method: Method::Emulate }
    }
}

impl SearchedNetwork {
    fn weight_count(&self, feature_count: usize) -> usize {
        self.n_hidden * (feature_count + 2) + 1
    }

    /// Decodes `count` weights from `assignment`, with the first in the lowest bits.
    fn weights(&self, assignment: usize, count: usize) -> Array1<f64> {
        let max_level = (1 << self.weight_bits) - 1;
        Array1::from_shape_fn(count, |k| {
            2.0 * (assignment >> (k * self.weight_bits) & max_level) as f64 - max_level as f64
        })
    }

    /// Whether the output fires, if the hidden units that do are the bits of `hidden`.
    fn fires(&self, weights: ArrayView1<'_, f64>, hidden: usize) -> bool {
        let inputs = (0..self.n_hidden)
            .map(|unit| if hidden >> unit & 1 == 1 { weights[unit] } else { -weights[unit] });
        inputs.sum::<f64>() + weights[self.n_hidden] > 0.0
    }

    /// The error count of every assignment. Rows are counted by hidden pattern once, for all output weights.
    fn count_errors(&self, x: &Array2<f64>, targets: &[bool]) -> Result<Vec<f64>> {
        let (unit_bits, pattern_count) = (x.ncols() * self.weight_bits, 1 << self.n_hidden);
        require(Bytes((x.nrows() as f64) * (unit_bits as f64).exp2()), |_| {
            (format!("scoring all weights on {} rows", x.nrows()), "use fewer rows or qubits".into())
        })?;
        let firing = |assignment| {
            interrupt::check()
                .map(|()| x.dot(&self.weights(assignment, x.ncols())).mapv(|f| f > 0.0).to_vec())
        };
        let firing = (0..1 << unit_bits).map(firing).collect::<Result<Vec<_>, _>>()?;
        let outputs = Vec::from_iter((0..1 << ((self.n_hidden + 1) * self.weight_bits)).map(|assignment| {
            let weights = self.weights(assignment, self.n_hidden + 1);
            Vec::from_iter((0..pattern_count).map(|hidden| self.fires(weights.view(), hidden)))
        }));
        let layer_count = 1 << (self.n_hidden * unit_bits);
        let (mut errors, mut codes) = (vec![0.0; layer_count * outputs.len()], Vec::new());
        for layer in 0..layer_count {
            interrupt::check()?;
            codes.clear();
            codes.extend(targets.iter().map(|&target| usize::from(target)));
            for unit in 0..self.n_hidden {
                let fired = &firing[layer >> (unit * unit_bits) & (firing.len() - 1)];
                codes
                    .iter_mut()
                    .zip(fired)
                    .for_each(|(code, &fired)| *code |= usize::from(fired) << (unit + 1));
            }
            let mut counts = [0.0; 32];
            codes.iter().for_each(|&code| counts[code] += 1.0);
            for (output, fires) in outputs.iter().enumerate() {
                let misclassified =
                    fires.iter().enumerate().map(|(hidden, &fires)| counts[2 * hidden + usize::from(!fires)]);
                errors[output * layer_count + layer] = misclassified.sum();
            }
        }
        Ok(errors)
    }
}

impl Learner for SearchedNetwork {
    fn max_features(&self) -> Result<usize> {
        check_range("n_hidden", self.n_hidden, 1..=4)?;
        check_range("weight_bits", self.weight_bits, 1..=4)?;
        let min_qubits = self.weight_bits * self.weight_count(1);
        if min_qubits > 20 {
            return Err(Error::invalid(
                "the bits of all weights, with one feature,",
                "at most 20",
                min_qubits,
            ));
        }
        let qubit_count = self.n_qubits.unwrap_or(min_qubits.max(13));
        check_range("n_qubits", qubit_count, min_qubits..=20)?;
        Ok((qubit_count / self.weight_bits - 1) / self.n_hidden - 2)
    }

    /// A machine's row holds each hidden unit's weights and bias, and then those of the output.
    fn layout(&self, fit: &FitState) -> Layout {
        vec![("weights", [fit.count_machines(), self.weight_count(fit.features)])]
    }

    fn train(&self, fit: &mut FitState, x: Rows<'_>, codes: &[usize], _: &ExecutionContext) -> Result<()> {
        let (x, mut weights) =
            (with_bias(x), Array2::zeros((fit.count_machines(), self.weight_count(fit.features))));
        for (machine, mut weights) in weights.outer_iter_mut().enumerate() {
            let best =
                fit.search(machine, &self.count_errors(&x, &fit.targets(machine, codes))?, self.method)?;
            weights.assign(&self.weights(best, self.weight_count(fit.features)));
        }
        fit.parameters = vec![weights];
        Ok(())
    }

    fn scores(&self, fit: &FitState, x: Rows<'_>, _: &ExecutionContext) -> Result<Array2<f64>> {
        let (x, width) = (with_bias(x), fit.features + 1);
        Ok(fit.to_class_scores(Array2::from_shape_fn((x.nrows(), fit.count_machines()), |(row, machine)| {
            let weights = fit.parameters[0].row(machine);
            let field = |unit: usize| x.row(row).dot(&weights.slice(s![unit * width..(unit + 1) * width]));
            let hidden = (0..self.n_hidden).map(|unit| usize::from(field(unit) > 0.0) << unit).sum();
            f64::from(self.fires(weights.slice(s![self.n_hidden * width..]), hidden))
        })))
    }

    fn resources(&self, fit: &FitState) -> Result<ModelResources> {
        let qubits = self.weight_bits * self.weight_count(fit.features);
        Ok(ModelResources { fit: fit.search_cost(qubits), prediction: Cost::default() })
    }
}
