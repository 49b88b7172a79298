//! Behrman's networks of quantum dots (2000, 2008), whose Hamiltonian is constant in each slice of unit time.

use std::cell::Cell;
use std::ops::ControlFlow;

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::interpolation::{Interpolation, count_nodes, list_nodes};
use super::learner::{FitState, Layout, Learner, Rows, angles, range};
use crate::circuit::MAX_EXPONENTIAL_QUBITS;
use crate::error::check_range;
use crate::optimize::minimize_lbfgs;
use crate::random::Stream;
use crate::{
    Batch, Circuit, Cost, Cotangent, ExecutionContext, Expr, Gate, ModelResources, Operation, Pauli,
    PauliSum, Program, Readout, Result,
};

/// The tunneling amplitude of the dot in a time array, and of each bath mode.
const TUNNELING: [f64; 2] = [1.0, 0.1];

/// How the dots are arranged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Array {
    /// `H = Σ K_a X_a + Σ ε_a Z_a + Σ ζ_ab Z_a Z_b`, with every coefficient trained.
    #[default]
    Spatial,
    /// One dot, qubit 0, whose values in the slices are the neurons. Its field and its coupling to each mode of a
    /// bath are trained. The modes are qubits instead of the paper's phonons, which keeps the evolution unitary.
    Time,
}

/// The slices of an array.
pub(super) struct Slices {
    pub array: Array,
    pub qubits: usize,
    pub count: usize,
    /// Whether the dots of a spatial array have one `K` and one `ε`.
    pub shared: bool,
}

impl Slices {
    /// Each term's Pauli word, with the index of its weight within a slice or else its fixed coefficient.
    fn terms(&self) -> Vec<(Vec<Pauli>, Result<usize, f64>)> {
        let word = |pauli, on: [usize; 2]| {
            Vec::from_iter((0..self.qubits).map(|q| if on.contains(&q) { pauli } else { Pauli::I }))
        };
        let (dots, coefficient_count) = (0..self.qubits, if self.shared { 1 } else { self.qubits });
        if self.array == Array::Time {
            let fixed = dots.clone().map(|a| (word(Pauli::X, [a; 2]), Err(TUNNELING[a.min(1)])));
            return fixed.chain(dots.map(|a| (word(Pauli::Z, [0, a]), Ok(a)))).collect();
        }
        let single = |pauli, first| {
            dots.clone().map(move |a| (word(pauli, [a; 2]), Ok(first + a % coefficient_count)))
        };
        let pairs = dots.clone().flat_map(|a| (a + 1..self.qubits).map(move |b| [a, b]));
        let pairs =
            pairs.zip(2 * coefficient_count..).map(|(pair, weight)| (word(Pauli::Z, pair), Ok(weight)));
        single(Pauli::X, 0).chain(single(Pauli::Z, coefficient_count)).chain(pairs).collect()
    }

    /// The number of weights per slice.
    pub fn width(&self) -> usize {
        self.terms().iter().filter_map(|term| term.1.ok()).max().map_or(0, |last| last + 1)
    }

    /// The evolution, after an RY of one input on each qubit if it `encodes`.
    pub fn circuit(&self, encodes: bool) -> Result<Circuit> {
        let (mut circuit, terms) = (Circuit::new(self.qubits)?, self.terms());
        for (qubit, angle) in circuit.inputs(if encodes { self.qubits } else { 0 })?.into_iter().enumerate() {
            circuit.gate("ry", [angle], [qubit])?;
        }
        let gate = Gate::Exponential(terms.iter().map(|term| term.0.clone()).collect());
        for weights in circuit.weights("weights", &[self.count, self.width()])?.chunks(self.width()) {
            let angles =
                terms.iter().map(|term| term.1.map_or_else(|fixed| Expr::from(-fixed), |k| -&weights[k]));
            circuit.append(Operation::new(gate.clone(), angles, 0..self.qubits))?;
        }
        Ok(circuit)
    }

    /// [`circuit`](Self::circuit), with `weights` bound.
    pub fn bind_weights(&self, encodes: bool, weights: impl IntoIterator<Item = f64>) -> Result<Circuit> {
        let (unbound, mut circuit) = (self.circuit(encodes)?, Circuit::new(self.qubits)?);
        let (inputs, weights) =
            (circuit.inputs(unbound.n_inputs())?, Vec::from_iter(weights.into_iter().map(Expr::from)));
        circuit.compose(&unbound, &Vec::from_iter(0..self.qubits), &inputs, &weights)?;
        Ok(circuit)
    }
}

/// Minimization of an output's mean squared error by L-BFGS, with random restarts.
pub(super) struct Training<'a> {
    pub program: &'a Program,
    pub rows: Batch<'a>,
    /// If present, `rows` are its nodes, and it gives the value for each target.
    pub interpolation: Option<&'a Interpolation>,
    pub targets: &'a [f64],
    /// Maps an expectation value to the output and its derivative.
    pub output: fn(f64) -> [f64; 2],
    pub max_iter: usize,
    pub n_init: usize,
    /// The loss below which training stops.
    pub loss_tolerance: f64,
}

impl Training<'_> {
    /// Returns the best weights, their loss history, and the total number of circuit runs.
    pub fn run(&self, rng: &mut Stream) -> Result<(Vec<f64>, Vec<f64>, u64)> {
        let (count, calls) = (self.program.circuit().n_weights(), Cell::new(0));
        let objective = |weights: &[f64]| {
            calls.set(calls.get() + 1);
            let (batch, row_count) = (Batch { weights, ..self.rows.view() }, self.targets.len() as f64);
            let (values, pullback) = self.program.vjp(&batch)?;
            let (mut derivatives, mut loss) = (values.into_real()?.remove_axis(Axis(1)), 0.0);
            if let Some(interpolation) = self.interpolation {
                derivatives = interpolation.apply(derivatives.view());
            }
            for (value, target) in derivatives.iter_mut().zip(self.targets) {
                let [output, derivative] = (self.output)(*value);
                loss += (output - target).powi(2) / row_count;
                *value = 2.0 * (output - target) * derivative / row_count;
            }
            if let Some(interpolation) = self.interpolation {
                derivatives = interpolation.pull_back(derivatives.view());
            }
            let cotangent = Cotangent::Real(derivatives.view().insert_axis(Axis(1)));
            Ok((loss, self.program.pull_back(&batch, pullback, cotangent)?.weights))
        };
        let mut best = (f64::INFINITY, Vec::new(), Vec::new());
        for _ in 0..self.n_init {
            let mut weights = Vec::from_iter((0..count).map(|_| 0.5 * rng.sample::<f64, _>(StandardNormal)));
            let mut history = Vec::new();
            minimize_lbfgs(&objective, &mut weights, self.max_iter, &mut |_, loss| {
                history.push(loss);
                Ok(if loss < self.loss_tolerance {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
            let loss = objective(&weights)?.0;
            if loss < best.0 {
                best = (loss, weights, history);
            }
            if loss < self.loss_tolerance {
                break;
            }
        }
        // A device would compute each derivative from two shifted runs.
        Ok((best.1, best.2, calls.get() * (self.targets.len() * (2 * count + 1)) as u64))
    }
}

pub(super) fn check_training(slice_count: usize, max_iter: usize, n_init: usize) -> Result<()> {
    check_range("n_slices", slice_count, 1..=1000)?;
    check_range("max_iter", max_iter, 1..=1_000_000)?;
    check_range("n_init", n_init, 1..=1000)
}

/// An array of dots as a classifier. Each feature rotates one qubit from `|0>` to `|1>` across its range, and the
/// output is the probability that qubit 0 ends in `|1>`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct DotNetwork {
    /// The arrangement.
    pub array: Array,
    /// The number of time slices.
    pub n_slices: usize,
    /// The maximum number of qubits, up to 6. `None` is 4.
    pub n_qubits: Option<usize>,
    /// The maximum number of L-BFGS steps per initialization.
    pub max_iter: usize,
    /// The number of initializations.
    pub n_init: usize,
}

impl Default for DotNetwork {
    fn default() -> Self {
        Self { array: Array::Spatial, n_slices: 4, n_qubits: None, max_iter: 50, n_init: 1 }
    }
}

impl DotNetwork {
    fn slices(&self, fit: &FitState) -> Slices {
        Slices { array: self.array, qubits: fit.features, count: self.n_slices, shared: false }
    }

    fn program(&self, fit: &FitState, context: &ExecutionContext) -> Result<Program> {
        Ok(self.slices(fit).circuit(true)?.compile(
            Readout::expectations([PauliSum::z(0)]),
            &crate::Options { threads: context.threads, input_gradients: false, ..Default::default() },
        )?)
    }
}

impl Learner for DotNetwork {
    fn max_features(&self) -> Result<usize> {
        check_training(self.n_slices, self.max_iter, self.n_init)?;
        let qubits = self.n_qubits.unwrap_or(4);
        check_range("n_qubits", qubits, 1..=MAX_EXPONENTIAL_QUBITS).map(|()| qubits)
    }

    /// A machine's row holds its slices. Each has every `K`, `ε` and `ζ`, or the dot's `ε` and its couplings.
    fn layout(&self, fit: &FitState) -> Layout {
        vec![
            ("range", [2, fit.features]),
            ("weights", [fit.count_machines(), self.n_slices * self.slices(fit).width()]),
        ]
    }

    fn train(
        &self,
        fit: &mut FitState,
        x: Rows<'_>,
        codes: &[usize],
        context: &ExecutionContext,
    ) -> Result<()> {
        fit.parameters = vec![range(x)];
        let (program, inputs, mut weights) =
            (&self.program(fit, context)?, self.encode(fit, x), Array2::zeros(self.layout(fit)[1].1));
        let interpolation = (fit.rows > count_nodes(fit.features)).then(|| Interpolation::new(inputs.view()));
        let inputs = if interpolation.is_some() { list_nodes(fit.features) } else { inputs };
        for (machine, mut weights) in weights.outer_iter_mut().enumerate() {
            let targets = &Vec::from_iter(fit.targets(machine, codes).into_iter().map(f64::from));
            let (rows, Self { max_iter, n_init, .. }) = (Batch::new(inputs.view(), &[]), self.clone());
            let training = Training {
                program,
                rows,
                interpolation: interpolation.as_ref(),
                targets,
                output: |z| [(1.0 - z) / 2.0, -0.5],
                max_iter,
                n_init,
                loss_tolerance: 1e-6,
            };
            let (trained_weights, history, runs) = training.run(&mut fit.stream(machine))?;
            weights.assign(&Array1::from(trained_weights));
            fit.loss_history.extend(history);
            fit.circuit_runs += runs;
        }
        fit.parameters.push(weights);
        Ok(())
    }

    fn scores(&self, fit: &FitState, x: Rows<'_>, context: &ExecutionContext) -> Result<Array2<f64>> {
        let (program, inputs) = (self.program(fit, context)?, self.encode(fit, x));
        let mut firing = Array2::zeros((x.nrows(), fit.count_machines()));
        for (weights, mut column) in fit.parameters[1].outer_iter().zip(firing.axis_iter_mut(Axis(1))) {
            let values = program.run(&Batch::new(inputs.view(), &weights.to_vec()))?.into_real()?;
            column.assign(&values.column(0).mapv(|z| ((1.0 - z) / 2.0).clamp(0.0, 1.0)));
        }
        Ok(fit.to_class_scores(firing))
    }

    fn resources(&self, fit: &FitState) -> Result<ModelResources> {
        let prediction = Cost::exact(&self.slices(fit).circuit(true)?, fit.count_machines() as u64)?;
        Ok(ModelResources { fit: Cost { circuit_runs: fit.circuit_runs, ..prediction }, prediction })
    }

    fn circuits(&self, fit: &FitState) -> Result<Vec<Circuit>> {
        fit.parameters[1]
            .outer_iter()
            .map(|weights| self.slices(fit).bind_weights(true, weights.iter().copied()))
            .collect()
    }

    fn encode(&self, fit: &FitState, x: Rows<'_>) -> Array2<f64> {
        angles(&fit.parameters[0], x)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::compute_outcome_probabilities;

    #[test]
    fn a_dot_without_field_or_couplings_tunnels_freely() {
        let slices = Slices { array: Array::Time, qubits: 3, count: 5, shared: false };
        let distribution =
            compute_outcome_probabilities(&slices.bind_weights(false, [0.0; 15]).unwrap(), [0]).unwrap();
        assert!((distribution[0] - distribution[1] - (2.0 * TUNNELING[0] * 5.0).cos()).abs() < 1e-12);
    }
}
