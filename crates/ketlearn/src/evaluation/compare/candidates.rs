//! The models that are compared, and the hyperparameter grid of each.

use std::num::NonZero;

use serde::Serialize;

use super::forest::Forest;
use super::{CompareOptions, baselines};
use crate::data::preprocessing::Scale;
use crate::models::kernel::{
    FeatureMap, FidelityKernel, Kernel, KernelParams, ProjectedKernel, QuantumKernelRidge, QuantumSVC,
};
use crate::models::variational::{
    Architecture, Optimizer, VariationalClassifier, VariationalParams, VariationalRegressor,
};
use crate::templates::Encoding;
use crate::{
    Dataset, Error, ExecutionContext, FitContext, Model, NoiseModel, Predict, Result, Table, Target,
};

/// The size of each model's hyperparameter grid.
pub const MAX_BUDGET: usize = 10;

/// The default number of qubits of a kernel. Each additional one makes its noisy run four times as long.
const KERNEL_QUBITS: usize = 6;

/// The role of a model in a comparison.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// Its circuit entangles.
    Quantum,
    /// A quantum model without its entangling gates, which is efficient to simulate classically.
    Unentangled,
    /// It has no circuit.
    Classical,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Variational,
    Fidelity,
    Projected,
    Linear,
    Rbf,
    Neighbors,
    Forest,
    Constant,
}

/// One model of a comparison.
#[derive(Debug, Clone, Copy)]
pub struct Candidate(pub Family, pub Kind);

pub const CANDIDATES: [Candidate; 11] = [
    Candidate(Family::Quantum, Kind::Variational),
    Candidate(Family::Quantum, Kind::Fidelity),
    Candidate(Family::Quantum, Kind::Projected),
    Candidate(Family::Unentangled, Kind::Variational),
    Candidate(Family::Unentangled, Kind::Fidelity),
    Candidate(Family::Unentangled, Kind::Projected),
    Candidate(Family::Classical, Kind::Linear),
    Candidate(Family::Classical, Kind::Rbf),
    Candidate(Family::Classical, Kind::Neighbors),
    Candidate(Family::Classical, Kind::Forest),
    Candidate(Family::Classical, Kind::Constant),
];

/// A model with all of its hyperparameters selected.
pub enum ModelConfig {
    Variational(VariationalParams),
    Kernel(KernelParams),
    Neighbors(usize),
    Forest(Forest),
    Constant,
}

impl Candidate {
    pub fn name(self) -> &'static str {
        match self.1 {
            Kind::Variational => "variational",
            Kind::Fidelity => "fidelity kernel",
            Kind::Projected => "projected kernel",
            Kind::Linear => "linear",
            Kind::Rbf => "RBF kernel",
            Kind::Neighbors => "nearest neighbours",
            Kind::Forest => "random forest",
            Kind::Constant => "constant",
        }
    }

    /// Returns the grid point `grid_index` for these training rows, and its description. The most promising come first.
    pub fn configure(
        self,
        grid_index: usize,
        train: &Dataset,
        settings: &CompareOptions,
    ) -> (ModelConfig, String) {
        let &CompareOptions { seed, n_qubits, .. } = settings;
        let row_count = train.table.rows() as f64;
        // The penalty is a fixed prior on the weights, so it decreases with the number of rows.
        let make_params =
            |prior: f64| VariationalParams { penalty: Some(prior / row_count), seed, ..Default::default() };
        match self.1 {
            Kind::Variational => {
                let (n_layers, prior) = ([3, 2][grid_index % 2], [1.0, 0.1, 5.0, 0.01, 20.0][grid_index / 2]);
                let entangle = self.0 == Family::Quantum;
                let settings = VariationalParams { entangle, n_layers, n_qubits, ..make_params(prior) };
                (ModelConfig::Variational(settings), format!("{n_layers} layers, penalty {prior} / rows"))
            }
            Kind::Linear => {
                let prior = [1.0, 0.1, 10.0, 0.01, 3.0, 0.3, 30.0, 100.0, 0.001, 1000.0][grid_index];
                let (architecture, optimizer) = (Architecture::Linear, Optimizer::Lbfgs);
                let settings = VariationalParams { architecture, optimizer, ..make_params(prior) };
                (ModelConfig::Variational(settings), format!("penalty {prior} / rows"))
            }
            Kind::Fidelity | Kind::Projected | Kind::Rbf => {
                self.configure_kernel(grid_index, train, settings)
            }
            Kind::Neighbors => {
                let count = [5, 1, 15, 3, 9, 25, 7, 2, 41, 65][grid_index];
                (ModelConfig::Neighbors(count), format!("{count} neighbours"))
            }
            Kind::Forest => {
                let (feature_exponent, min_leaf_rows) =
                    ([0.5, 1.0][grid_index % 2], [1, 5, 3, 10, 25][grid_index / 2]);
                let features = if feature_exponent < 1.0 { "sqrt(features)" } else { "all features" };
                let description = format!("{features} at each split, leaves of {min_leaf_rows} or more rows");
                (ModelConfig::Forest(Forest { feature_exponent, min_leaf_rows, seed }), description)
            }
            Kind::Constant => (ModelConfig::Constant, String::new()),
        }
    }

    fn configure_kernel(
        self,
        grid_index: usize,
        train: &Dataset,
        settings: &CompareOptions,
    ) -> (ModelConfig, String) {
        /// Bandwidths, each with an index into the lists of `C` and `alpha`.
        const GRID: [(f64, usize); MAX_BUDGET] = [
            (1.0, 0),
            (1.0, 1),
            (0.5, 1),
            (2.0, 0),
            (0.5, 0),
            (2.0, 1),
            (0.5, 2),
            (4.0, 1),
            (1.0, 2),
            (8.0, 1),
        ];
        // The columns may already be angles, so the last two grid points of a quantum kernel leave them unscaled.
        let is_unscaled = self.1 != Kind::Rbf && grid_index >= MAX_BUDGET - 2;
        let is_last = grid_index == MAX_BUDGET - 1;
        let (encoding, repeats) = match self.0 {
            // An IQP circuit without its RZZ gates has the kernels of this encoding.
            Family::Unentangled => (Encoding::Angle, 1),
            _ if is_last => (Encoding::Zz, 2),
            _ => (Encoding::Iqp, 1),
        };
        let doubled = is_last && encoding == Encoding::Angle;
        let (bandwidth, strength) =
            if is_unscaled { (if doubled { 2.0 } else { 1.0 }, 1) } else { GRID[grid_index] };
        let (c, alpha) = ([1.0, 10.0, 100.0][strength], [1.0, 0.03, 0.001][strength]);
        let map = FeatureMap { seed: settings.seed, ..FeatureMap::template(encoding, repeats) };
        let qubits = settings.n_qubits.unwrap_or(KERNEL_QUBITS);
        let config = KernelParams {
            kernel: match self.1 {
                Kind::Fidelity => FidelityKernel { map }.into(),
                Kind::Projected => ProjectedKernel { map, gamma: 1.0 }.into(),
                _ => Kernel::Rbf,
            },
            // Without an explicit limit a control gives each feature a qubit, so that it loses none either.
            n_qubits: match train.table.columns().len() {
                column_count if is_unscaled && column_count <= qubits => Some(column_count),
                _ => settings.n_qubits,
            },
            max_register_size: Some(KERNEL_QUBITS),
            scale: if is_unscaled { Scale::None } else { Scale::Auto },
            bandwidth: Some(bandwidth),
            c: Some(c),
            alpha: Some(alpha),
            seed: settings.seed,
            ..Default::default()
        };
        let circuit = match self.1 {
            Kind::Rbf => String::new(),
            _ => format!("{encoding}{}, ", if is_unscaled { " on unscaled columns" } else { "" }),
        };
        let strength = match train.target {
            Target::Classes(_) => format!("C {c}"),
            Target::Numbers(_) => format!("alpha {alpha}"),
        };
        (ModelConfig::Kernel(config), format!("{circuit}bandwidth {bandwidth}, {strength}"))
    }
}

impl ModelConfig {
    /// Fits the preprocessing and the model on `train`, and predicts `table`. A [`Model`] is returned if there is one.
    ///
    /// With a rare value, all training rows of a fold may be equal. The prediction is then a constant.
    pub fn predict(&self, train: &Dataset, table: &Table) -> Result<(Target, Option<Model>)> {
        match self.try_predict(train, table) {
            Err(Error::NoFeatures(_)) => Self::Constant.try_predict(train, table),
            result => result,
        }
    }

    fn try_predict(&self, train: &Dataset, table: &Table) -> Result<(Target, Option<Model>)> {
        let context = &mut FitContext::from(single_thread());
        let model = match self {
            Self::Variational(settings) => {
                Model::fit_by_task::<VariationalClassifier, VariationalRegressor>(settings, train, context)?
            }
            Self::Kernel(settings) => {
                Model::fit_by_task::<QuantumSVC, QuantumKernelRidge>(settings, train, context)?
            }
            Self::Neighbors(count) => {
                return Ok((baselines::predict_by_neighbors(train, table, *count)?, None));
            }
            Self::Forest(forest) => return Ok((forest.fit_predict(train, table)?, None)),
            Self::Constant => return Ok((baselines::predict_constant(train, table)?, None)),
        };
        Ok((model.predict(table, &single_thread())?, Some(model)))
    }
}

/// The context of one candidate. The folds and the trials are what runs in parallel.
fn single_thread() -> ExecutionContext {
    ExecutionContext::with_threads(NonZero::new(1))
}

/// Predicts `table` with a copy of a variational or kernel `model` that has the given `shot_count` and `noise`.
pub fn predict_with_noise(
    model: &Model,
    table: &Table,
    shot_count: u64,
    noise: &NoiseModel,
) -> Result<Target> {
    let mut model = model.clone();
    match &mut model {
        Model::VariationalClassifier(VariationalClassifier { model, .. })
        | Model::VariationalRegressor(VariationalRegressor { model, .. }) => {
            model.set_noise(shot_count, noise)
        }
        Model::QuantumSVC(QuantumSVC { expansion, .. })
        | Model::QuantumKernelRidge(QuantumKernelRidge { expansion, .. }) => {
            expansion.set_noise(shot_count, noise)
        }
        other => unreachable!("{} is not a candidate", other.kind()),
    }
    model.predict(table, &single_thread())
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::models::kernel::Source;

    #[test]
    fn the_control_of_a_kernel_is_its_circuit_without_entangling_gates() {
        let full = Encoding::Iqp.circuit(3, 1).unwrap();
        let mut circuit = full.empty_like();
        circuit.extend(full.instructions().iter().filter(|gate| gate.qubits().len() == 1).cloned()).unwrap();
        let maps =
            [Source::Circuit { circuit, weights: vec![] }.into(), FeatureMap::template(Encoding::Angle, 1)];
        let x = Array2::from_shape_fn((5, 3), |(row, column)| (row * row + 2 * column) as f64 * 0.3);
        let kernels: [fn(FeatureMap) -> Kernel; 2] =
            [|map| FidelityKernel { map }.into(), |map| ProjectedKernel { map, gamma: 1.0 }.into()];
        for kernel in kernels {
            let [a, b] =
                maps.clone().map(|map| kernel(map).matrix(x.view(), None, &single_thread()).unwrap());
            assert!((a - b).iter().all(|error| error.abs() < 1e-12));
        }
    }
}
