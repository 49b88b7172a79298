//! The two execution methods of a subroutine, and the limits of circuit execution.

use std::borrow::Cow;
use std::num::NonZero;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::math::norm;
use crate::random::Stream;
use crate::{Batch, Circuit, Error, Gate, Instruction, Operation, Options, Readout, Result};

/// The maximum number of qubits of an executed subroutine circuit.
pub const MAX_CIRCUIT_QUBITS: usize = 24;

/// The maximum gate count of a subroutine circuit. A uniformly controlled rotation counts once for each angle,
/// and a large matrix once for every 16 entries.
pub const MAX_CIRCUIT_GATES: usize = 1 << 20;

/// The maximum product of gate count and amplitude count of an executed subroutine circuit.
pub const MAX_CIRCUIT_WORK: u64 = 1 << 34;

/// How a quantum subroutine is run. Both methods have the same outcome distribution.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Computes the outcome probabilities of the circuit in closed form, and samples them.
    #[default]
    Emulate,
    /// Builds the gates, and runs them on the simulator.
    Circuit,
}

/// The number of qubits needed to index `count` items, at least 1.
pub(crate) fn count_index_qubits(count: usize) -> usize {
    (count.max(2) - 1).ilog2() as usize + 1
}

/// The size of a circuit, as [`MAX_CIRCUIT_GATES`] counts it.
pub(super) fn count_weighted_gates(circuit: &Circuit) -> f64 {
    let size = |step: &Instruction| match step {
        Instruction::Gate(Operation { gate: Gate::Unitary(matrix), .. }) => {
            (matrix.len() / 16).max(matrix.nrows() / 2)
        }
        _ => step.expressions().len().max(1),
    };
    circuit.instructions().iter().map(|step| size(step) as f64).sum()
}

fn size_limit_error(subject: &str, limit: String, received: String) -> Error {
    Error::invalid(
        format!("the circuit of {subject}"),
        limit,
        format!("{received}, for which method=\"emulate\" would work"),
    )
}

/// Fails if `gates` exceeds [`MAX_CIRCUIT_GATES`].
pub(crate) fn check_gates(subject: &str, gates: f64) -> Result<()> {
    if gates <= MAX_CIRCUIT_GATES as f64 {
        return Ok(());
    }
    Err(size_limit_error(
        subject,
        format!("at most {MAX_CIRCUIT_GATES} gates long"),
        format!("{gates:.0} gates"),
    ))
}

/// Fails if a circuit of this size is too large to run.
pub(crate) fn check_run(subject: &str, qubit_count: usize, gates: f64) -> Result<()> {
    if qubit_count > MAX_CIRCUIT_QUBITS {
        let limit = format!("at most {MAX_CIRCUIT_QUBITS} qubits wide");
        return Err(size_limit_error(subject, limit, format!("{qubit_count} qubits")));
    }
    let max_gates = MAX_CIRCUIT_WORK >> qubit_count;
    if gates > max_gates as f64 {
        let limit = format!("at most {max_gates} gates long on {qubit_count} qubits");
        return Err(size_limit_error(subject, limit, format!("{gates:.0} gates")));
    }
    check_gates(subject, gates)
}

/// Single-threaded options, since callers run many small circuits in parallel.
pub(super) fn single_thread_options() -> Options {
    Options { threads: NonZero::new(1), ..Options::default() }
}

/// The probability of each value of `qubits`, at the end of a circuit without symbols.
pub(crate) fn compute_outcome_probabilities(
    circuit: &Circuit,
    qubits: impl IntoIterator<Item = usize>,
) -> Result<Vec<f64>> {
    let program =
        circuit.compile(Readout::Probabilities(qubits.into_iter().collect()), &single_thread_options())?;
    Ok(program.run(&Batch::single(&[]))?.into_real()?.row(0).to_vec())
}

/// Converts `circuit` to gates without symbols, which can be inverted and controlled.
pub(crate) fn to_unitary_circuit<'a>(subject: &str, circuit: &'a Circuit) -> Result<Cow<'a, Circuit>> {
    if circuit.n_inputs() + circuit.n_weights() > 0 {
        let received = format!("{} inputs and {} weights", circuit.n_inputs(), circuit.n_weights());
        return Err(Error::invalid(subject, "a circuit without symbols, so bind it first", received));
    }
    let mut steps = circuit.instructions().iter();
    if let Some(step) =
        steps.clone().find(|step| !matches!(step, Instruction::Gate(_) | Instruction::Encode(..)))
    {
        return Err(Error::invalid(subject, "a circuit without noise or measurements", step.name()));
    }
    if steps.any(|step| matches!(step, Instruction::Encode(..))) {
        return Ok(Cow::Owned(circuit.decompose()?));
    }
    Ok(Cow::Borrowed(circuit))
}

/// Samples an index with probability proportional to its weight.
pub(crate) fn draw(weights: &[f64], rng: &mut Stream) -> usize {
    let mut remaining = rng.random::<f64>() * weights.iter().sum::<f64>();
    let index = weights.iter().position(|weight| {
        remaining -= weight;
        remaining < 0.0
    });
    index.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}

/// Fails unless `x` is non-empty and finite.
pub(super) fn check_vector(subject: &str, x: &[f64]) -> Result<()> {
    if x.is_empty() {
        return Err(Error::invalid(subject, "non-empty", "an empty vector"));
    }
    Ok(crate::sim::Error::check_finite(x.iter().copied(), |index| format!("entry {index} of {subject}"))?)
}

/// Returns `x` divided by its norm, which must be 1 within float32 rounding.
pub(super) fn to_unit_vector(subject: &str, x: &[f64]) -> Result<Vec<f64>> {
    check_vector(subject, x)?;
    let x_norm = norm(x);
    if (x_norm - 1.0).abs() > 1e-4 {
        return Err(Error::invalid(subject, "a unit vector", format!("a vector of norm {x_norm}")));
    }
    Ok(x.iter().map(|x| x / x_norm).collect())
}
