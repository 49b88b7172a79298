//! What a model would take on a quantum device. [`Cost`] has the definition that every model follows.

use std::ops::Add;

use serde::{Deserialize, Serialize};

use crate::{Circuit, Resources, Result};

/// The cost of a fit and of one prediction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelResources {
    /// The complete fit, with tuning and all starts, and with gradients by parameter shifts.
    pub fit: Cost,
    /// The prediction of one row.
    pub prediction: Cost,
}

/// The cost of the circuits of one job. Classical work costs nothing, and the default is a job that runs no circuit.
///
/// The circuits are those whose outcomes the model simulates or emulates. Each is counted in full: from `|0...0>`, or
/// from a row that is itself a quantum state, with data loading, clocks and oracles, up to its measurement. A search
/// counts as one run and one shot of its longest circuit for each oracle call of its budget, which is an upper bound.
///
/// The sum of two costs is that of doing both jobs. Counts saturate at `u64::MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cost {
    /// The maximum, over the job's circuits, of each count of [`Circuit::resources`]. The depth may be an upper bound.
    #[serde(flatten)]
    pub circuit: Resources,
    /// The total number of circuits that are run, each with any number of shots.
    pub circuit_runs: u64,
    /// The total shots of all runs. `None` is the limit of infinitely many.
    pub shots: Option<u64>,
    /// The total accesses to stored data that a QRAM would make in place of gates, if the algorithm presumes one. A
    /// run with infinitely many shots counts as one shot.
    pub qram_queries: u64,
}

impl Default for Cost {
    fn default() -> Self {
        Self { circuit: Resources::default(), circuit_runs: 0, shots: Some(0), qram_queries: 0 }
    }
}

impl Cost {
    /// Whether the job evolves or anneals its qubits without gates. Its gate counts and depth are then undefined.
    pub fn is_analog(&self) -> bool {
        self.circuit.qubits > 0 && self.circuit.depth == 0
    }

    /// The cost of running `circuit` this many times, for exact expectation values.
    pub(crate) fn exact(circuit: &Circuit, circuit_runs: u64) -> Result<Self> {
        Ok(Self::of_run(None, 0).with_circuit(circuit.resources()?).repeat(circuit_runs))
    }

    /// The totals of one run. [`with_circuit`](Self::with_circuit) adds its size.
    pub(crate) fn of_run(shots: Option<u64>, queries_per_shot: u64) -> Self {
        let qram_queries = queries_per_shot.saturating_mul(shots.unwrap_or(1));
        Self { circuit_runs: 1, shots, qram_queries, ..Self::default() }
    }

    /// The cost of one [analog](Self::is_analog) run.
    pub(crate) fn of_analog_run(qubit_count: usize, shots: Option<u64>) -> Self {
        Self::of_run(shots, 0).with_circuit(Resources { qubits: qubit_count, ..Resources::default() })
    }

    /// The same totals, for a job that has a circuit of this size among its circuits.
    pub(crate) fn with_circuit(self, other: Resources) -> Self {
        let circuit = Resources {
            qubits: self.circuit.qubits.max(other.qubits),
            cx_gates: self.circuit.cx_gates.max(other.cx_gates),
            one_qubit_gates: self.circuit.one_qubit_gates.max(other.one_qubit_gates),
            depth: self.circuit.depth.max(other.depth),
        };
        Self { circuit, ..self }
    }

    /// The cost of doing the job `count` times.
    pub(crate) fn repeat(self, count: u64) -> Self {
        Self {
            circuit: self.circuit,
            circuit_runs: self.circuit_runs.saturating_mul(count),
            shots: self.shots.map(|shots| shots.saturating_mul(count)),
            qram_queries: self.qram_queries.saturating_mul(count),
        }
        .clear_if_unused()
    }

    /// The default cost if no circuit is run, and otherwise this one.
    pub(crate) fn clear_if_unused(self) -> Self {
        if self.circuit_runs == 0 { Self::default() } else { self }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            circuit: self.with_circuit(other.circuit).circuit,
            circuit_runs: self.circuit_runs.saturating_add(other.circuit_runs),
            shots: self.shots.zip(other.shots).map(|(a, b)| a.saturating_add(b)),
            qram_queries: self.qram_queries.saturating_add(other.qram_queries),
        }
    }
}
