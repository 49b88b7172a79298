//! The kernel types: the readout of each, and its cost on a device.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use super::FeatureMap;
use super::embedded::{self, Embedded, Form};
use super::inversion::InversionTest;
use super::product::Rows;
use crate::data::row_seeds::hash_rows;
use crate::error::check_range;
use crate::{
    Batch, Circuit, Cost, Error, ExecutionContext, Options, Pauli, PauliSum, Program, Readout, Resources,
    Result, random,
};
use crate::{sim, threads};

/// `k(x, y) = |<psi(x)|psi(y)>|²` (Havlíček and others, 2019). With noise it is `Tr(rho(x) rho(y))`.
///
/// With shots, an entry has the distribution of the inversion test or, with noise, of the swap test.
#[derive(Debug, Clone, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FidelityKernel {
    /// The circuit.
    #[serde(rename = "feature_map")]
    pub map: FeatureMap,
}

/// `k(x, y) = exp(-gamma |f(x) - f(y)|²)`, where `f` lists X, Y and Z of each qubit (Huang and others, 2021).
///
/// The paper's squared distance, between reduced density matrices, is half of this one.
#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectedKernel {
    /// The circuit.
    #[serde(rename = "feature_map")]
    pub map: FeatureMap,
    /// The coefficient of the squared distance.
    pub gamma: f64,
}

/// A kernel of any type. None of them rescales its input.
#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kernel {
    /// The fidelity of two rows' states.
    Fidelity(FidelityKernel),
    /// A Gaussian of the distance between their one-qubit states.
    Projected(ProjectedKernel),
    /// The classical baseline, `exp(-|x - y|²)`.
    Rbf,
}

impl Default for Kernel {
    fn default() -> Self {
        FidelityKernel::default().into()
    }
}

impl From<FidelityKernel> for Kernel {
    fn from(kernel: FidelityKernel) -> Self {
        Self::Fidelity(kernel)
    }
}

impl From<ProjectedKernel> for Kernel {
    fn from(kernel: ProjectedKernel) -> Self {
        Self::Projected(kernel)
    }
}

/// Kernels are equal if their serialized forms are.
impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        serde_json::to_value(self).ok() == serde_json::to_value(other).ok()
    }
}

impl Kernel {
    /// The feature map, unless the kernel is classical.
    pub fn map(&self) -> Option<&FeatureMap> {
        match self {
            Self::Fidelity(FidelityKernel { map }) | Self::Projected(ProjectedKernel { map, .. }) => {
                Some(map)
            }
            Self::Rbf => None,
        }
    }

    /// The mutable feature map, unless the kernel is classical.
    pub fn map_mut(&mut self) -> Option<&mut FeatureMap> {
        match self {
            Self::Fidelity(FidelityKernel { map }) | Self::Projected(ProjectedKernel { map, .. }) => {
                Some(map)
            }
            Self::Rbf => None,
        }
    }

    /// Computes the kernel of each row of `x` with each row of `y`, or of `x` if there is no `y`.
    ///
    /// If `y` is absent or equals `x`, the matrix is symmetric and positive semi-definite. Sampled fidelities are
    /// projected onto the nearest such matrix, in a time that is cubic in the row count.
    pub fn matrix(
        &self,
        x: ArrayView2<'_, f64>,
        y: Option<ArrayView2<'_, f64>>,
        context: &ExecutionContext,
    ) -> Result<Array2<f64>> {
        match y.filter(|y| *y != x) {
            Some(y) => self.block(x, Some(y), context),
            None => self.project_gram_matrix(self.block(x, None, context)?, context),
        }
    }

    /// Applies the projection of [`matrix`](Self::matrix) to a symmetric matrix that was assembled from
    /// [`block`](Self::block)s.
    pub fn project_gram_matrix(
        &self,
        matrix: Array2<f64>,
        context: &ExecutionContext,
    ) -> Result<Array2<f64>> {
        sim::Error::check_shape("a kernel matrix", &[matrix.nrows(); 2], matrix.shape())?;
        match self {
            Self::Fidelity(FidelityKernel { map }) if context.device.resolve_shots(map.shots).is_some() => {
                embedded::project_positive_semidefinite(matrix, context.thread_count())
            }
            _ => Ok(matrix),
        }
    }

    /// Computes a block of a [`matrix`](Self::matrix), without projecting sampled entries.
    pub fn block(
        &self,
        x: ArrayView2<'_, f64>,
        y: Option<ArrayView2<'_, f64>>,
        context: &ExecutionContext,
    ) -> Result<Array2<f64>> {
        let Some(y) = y else {
            Embedded::require_memory(x.nrows(), x.nrows())?;
            return self.embed(x, context)?.compute_symmetric();
        };
        sim::Error::check_shape("the second array of rows", &[y.nrows(), x.ncols()], y.shape())?;
        Embedded::require_memory(x.nrows(), y.nrows())?;
        self.embed(x, context)?.compute_cross(&self.embed(y, context)?)
    }

    /// Compiles the program whose outputs the kernel is a function of, and returns that function's form.
    pub(super) fn compile(&self, feature_count: usize, options: &Options) -> Result<Option<(Program, Form)>> {
        Ok(Some(match self {
            Self::Rbf => return Ok(None),
            Self::Fidelity(FidelityKernel { map }) => {
                let circuit = map.circuit(feature_count)?;
                if let Some(qubit) =
                    (0..circuit.n_qubits()).find(|&qubit| map.noise.readout_error(qubit).is_some())
                {
                    let operation = format!("a readout error on qubit {qubit}");
                    return Err(Error::unsupported(
                        operation,
                        "the noise of a fidelity kernel must be gate noise",
                    ));
                }
                let program = circuit.compile(Readout::State, options)?;
                let is_pure = program.width().ilog2() as usize == circuit.n_qubits();
                (program, if is_pure { Form::Overlap } else { Form::Trace })
            }
            Self::Projected(ProjectedKernel { map, gamma }) => {
                if !(*gamma > 0.0 && gamma.is_finite()) {
                    return Err(Error::invalid("gamma", "positive and finite", gamma));
                }
                let circuit = map.circuit(feature_count)?;
                let list_paulis =
                    |qubit| [Pauli::X, Pauli::Y, Pauli::Z].map(|pauli| PauliSum::single(pauli, qubit));
                let readout = Readout::expectations((0..circuit.n_qubits()).flat_map(list_paulis));
                (circuit.compile(readout, options)?, Form::Gaussian(*gamma))
            }
        }))
    }

    /// Runs the circuit on each row.
    pub(super) fn embed(&self, x: ArrayView2<'_, f64>, context: &ExecutionContext) -> Result<Embedded> {
        sim::Error::check_finite(x.iter().copied(), |index| {
            format!("row {}, column {} of the inputs", index / x.ncols(), index % x.ncols())
        })?;
        let (thread_count, device, capabilities) =
            (context.thread_count(), &context.device, context.device.capabilities());
        let Some(map) = self.map() else {
            return Ok(Embedded::new(
                Rows::Real64(x.as_standard_layout().into_owned()),
                Form::Gaussian(1.0),
                thread_count,
            ));
        };
        check_range("shots", map.shots, 1..=sim::MAX_SHOTS)?;
        let batch = Batch::new(x.view(), map.weights());
        if let (Self::Fidelity(_), false, Some(shots)) =
            (self, capabilities.returns_states, device.resolve_shots(map.shots))
        {
            if !map.noise.is_empty() {
                return Err(Error::conflict(
                    "a noise model",
                    format!("device={:?}, which is not a simulator", device.name()),
                ));
            }
            let circuit = map.circuit(x.ncols())?;
            sim::Error::check_shape("the weights", &[circuit.n_weights()], &[batch.weights.len()])?;
            let (test, rows) = InversionTest::new(device, &circuit, &batch, shots)?;
            return Ok(
                Embedded::new(Rows::Real64(rows), Form::Overlap, thread_count).with_test(Arc::new(test))
            );
        }
        let registers = map.split_registers(x.ncols());
        if registers.len() > 1 && capabilities.returns_states {
            return self.embed_registers(x, registers, context);
        }
        let shots = device.resolve_shots(map.shots).filter(|_| matches!(self, Self::Projected(_)));
        let (program, form) = self
            .compile(x.ncols(), &Options { shots, ..map.make_options(context) })?
            .expect("a quantum kernel has a circuit");
        if !capabilities.returns_states {
            return Ok(Embedded::new(Rows::new(program.run(&batch)?, form), form, thread_count));
        }
        if shots.is_none() {
            let embedded =
                Embedded::new(Rows::new(program.run(&batch)?, form), form, thread_count).with_device(device);
            return Ok(if let Some(shots) = map.shots {
                embedded.with_shots(shots, map.seed, hash_rows(x))
            } else {
                embedded
            });
        }
        // Rows run one at a time, so that each row's shots depend on its content and not on its index.
        let mut features = Array2::zeros((x.nrows(), program.width()));
        let rows =
            features.axis_chunks_iter_mut(Axis(0), 1).zip(x.axis_chunks_iter(Axis(0), 1)).zip(hash_rows(x));
        threads::map(thread_count, rows, |((mut out, row), key)| {
            let batch = Batch {
                seed: random::derive(map.seed, "kernel row", key),
                ..Batch::new(row.view(), map.weights())
            };
            program.run(&batch)?.into_real().map(|values| out.assign(&values))
        })?;
        Ok(Embedded::new(Rows::Real64(features), form, thread_count))
    }

    /// Simulates each register separately, since the state is their tensor product.
    fn embed_registers(
        &self,
        x: ArrayView2<'_, f64>,
        registers: Vec<Range<usize>>,
        context: &ExecutionContext,
    ) -> Result<Embedded> {
        let mut kernel = self.clone();
        let map = kernel.map_mut().expect("a kernel with registers has a circuit");
        // A fidelity is sampled once, after the registers' factors are multiplied.
        let (shots, seed) = (map.shots.take_if(|_| matches!(self, Self::Fidelity(_))), map.seed);
        let factors = registers.into_iter().map(|range| kernel.embed(x.slice(s![.., range]), context));
        let product = Embedded::multiply(factors.collect::<Result<_>>()?);
        Ok(if let Some(shots) = shots { product.with_shots(shots, seed, hash_rows(x)) } else { product })
    }

    /// Builds the circuit with its weights bound, for rows of `feature_count` features.
    pub(super) fn bind_weights(&self, feature_count: usize) -> Result<Circuit> {
        let map = self.map().ok_or_else(|| Error::unsupported("a circuit", "kernel=\"rbf\" is classical"))?;
        let circuit = map.circuit(feature_count)?;
        let mut bound = Circuit::new(circuit.n_qubits())?;
        let (inputs, weights) =
            (bound.inputs(feature_count)?, Vec::from_iter(map.weights().iter().map(|&w| w.into())));
        bound.compose(&circuit, &Vec::from_iter(0..circuit.n_qubits()), &inputs, &weights)?;
        Ok(bound)
    }

    /// Computes the cost of `pair_count` kernel entries among `row_count` new rows, on a device with these
    /// `default_shots`.
    pub(super) fn compute_cost(
        &self,
        feature_count: usize,
        row_count: u64,
        pair_count: u64,
        default_shots: Option<u64>,
    ) -> Result<Cost> {
        let Some(map) = self.map() else {
            return Ok(Cost { circuit: Resources::default(), circuit_runs: 0, shots: None, qram_queries: 0 });
        };
        let circuit = map.circuit(feature_count)?;
        let single = circuit.resources()?;
        let doubled = Resources {
            cx_gates: 2 * single.cx_gates,
            one_qubit_gates: 2 * single.one_qubit_gates,
            ..single
        };
        let width = single.qubits as u64;
        let (circuit, circuit_runs) = match self {
            Self::Projected(_) => (single, row_count.saturating_mul(3)),
            // The swap test: two copies of the circuit, and a Bell measurement of each pair of qubits.
            _ if map.noise.apply(&circuit)?.is_noisy() => {
                let (cx_gates, one_qubit_gates) = (doubled.cx_gates + width, doubled.one_qubit_gates + width);
                (
                    Resources {
                        qubits: 2 * single.qubits,
                        cx_gates,
                        one_qubit_gates,
                        depth: single.depth + 2,
                    },
                    pair_count,
                )
            }
            _ => (Resources { depth: 2 * single.depth, ..doubled }, pair_count),
        };
        Ok(Cost {
            circuit,
            circuit_runs,
            shots: map.shots.or(default_shots).map(|shots| shots.saturating_mul(circuit_runs)),
            qram_queries: 0,
        })
    }
}
