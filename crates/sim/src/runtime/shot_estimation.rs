//! Estimating a readout as a device does: by measuring in a few bases, with finite shots and readout error.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::{Array1, Array2, s};

use super::outcomes::{Count, Outcomes};
use crate::backend::chunking;
use crate::backend::executor::SavedContext;
use crate::plan::gf2::has_odd_parity;
use crate::support::interrupt;
use crate::support::random::derive;
use crate::{
    Batch, Circuit, Cotangent, Executable, Gate, Gradients, Observable, Operation, Options, Pauli,
    PauliString, Readout, Result, Values,
};

/// The contribution of an outcome in one basis to the outputs.
enum Estimator {
    /// Adds 1 to the output whose index is the outcome.
    Frequencies,
    /// For each output, coefficient and mask: the coefficient, with the sign of the outcome's parity.
    Parities(Vec<(usize, f64, u64)>),
    /// The outcome's eigenvalue, to one output.
    Eigenvalues(usize, Array1<f64>),
}

impl Estimator {
    fn for_each_term(&self, outcome: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Frequencies => visit(outcome, 1.0),
            Self::Parities(terms) => {
                terms.iter().for_each(|&(output, c, mask)| {
                    visit(output, if has_odd_parity(outcome as u64 & mask) { -c } else { c })
                });
            }
            Self::Eigenvalues(output, values) => visit(*output, values[outcome]),
        }
    }
}

/// Pauli strings that agree on every qubit that they share, and so can be read from the same shots.
#[derive(Default)]
struct Basis<'a> {
    letters: BTreeMap<usize, Pauli>,
    terms: Vec<(usize, f64, &'a PauliString)>,
}

/// Groups the strings of the Pauli sums greedily into qubit-wise commuting bases.
fn group_into_bases(observables: &[Observable]) -> Vec<Basis<'_>> {
    let mut bases: Vec<Basis<'_>> = Vec::new();
    for (output, observable) in observables.iter().enumerate() {
        let Observable::Paulis(sum) = observable else { continue };
        for (coefficient, string) in &sum.terms {
            let is_compatible = |basis: &Basis<'_>| {
                string.factors().iter().all(|(q, p)| basis.letters.get(q).is_none_or(|letter| letter == p))
            };
            let index = bases.iter().position(is_compatible).unwrap_or(bases.len());
            bases.resize_with(bases.len().max(index + 1), Basis::default);
            bases[index].letters.extend(string.factors().iter().copied());
            bases[index].terms.push((output, *coefficient, string));
        }
    }
    bases
}

impl Readout {
    /// The number of circuits, each ending in another basis, that a device runs for one row.
    pub fn bases(&self) -> usize {
        let Self::Expectations(observables) = self else { return 1 };
        group_into_bases(observables).len()
            + observables.iter().filter(|observable| matches!(observable, Observable::Matrix(..))).count()
    }
}

pub struct ShotEstimator {
    settings: Vec<(Outcomes, Estimator)>,
    shots: Option<u64>,
    width: usize,
}

impl ShotEstimator {
    pub fn new(circuit: &Circuit, readout: &Readout, options: &Options) -> Result<Self> {
        let outcomes = |change: Vec<Operation>, qubits: &[usize]| {
            Outcomes::new(
                &super::extend_circuit(circuit.clone(), change.into_iter().map(Into::into))?,
                &[],
                qubits,
                options,
            )
        };
        let mut settings = Vec::new();
        if let Readout::Probabilities(qubits) = readout {
            settings.push((outcomes(vec![], qubits)?, Estimator::Frequencies));
        }
        let observables =
            if let Readout::Expectations(observables) = readout { &observables[..] } else { &[] };
        for Basis { letters, terms } in group_into_bases(observables) {
            let change = letters.iter().filter_map(|(&qubit, letter)| match letter {
                Pauli::X => Some(Operation::named("h", [], [qubit])),
                Pauli::Y => Some(Operation::named("sx", [], [qubit])),
                Pauli::I | Pauli::Z => None,
            });
            let qubits: Vec<_> = letters.keys().copied().collect();
            let outcomes = outcomes(change.collect::<Result<_>>()?, &qubits)?;
            let mask = |string: &PauliString| {
                string.factors().iter().map(|(qubit, _)| 1 << letters.range(qubit + 1..).count()).sum()
            };
            settings.push((
                outcomes,
                Estimator::Parities(terms.iter().map(|&(k, c, string)| (k, c, mask(string))).collect()),
            ));
        }
        for (output, observable) in observables.iter().enumerate() {
            let Observable::Matrix(operator, qubits) = observable else { continue };
            // A diagonal matrix is read in the computational basis, which is where readout errors are defined.
            let (values, change) = if operator.indexed_iter().all(|((i, j), z)| i == j || z.norm() == 0.0) {
                (operator.diag().mapv(|z| z.re), vec![])
            } else {
                let (values, vectors) = crate::math::eigh(operator)?;
                (values, vec![Operation::new(Gate::Unitary(Arc::new(vectors)), [], qubits.clone()).inverse()])
            };
            settings.push((outcomes(change, qubits)?, Estimator::Eigenvalues(output, values)));
        }
        Ok(Self { settings, shots: options.shots, width: readout.width(circuit) })
    }
}

impl Executable for ShotEstimator {
    fn run(&self, batch: &Batch<'_>) -> Result<Values> {
        let mut values = chunking::zeros::<f64>(batch.rows(), self.width)?;
        for (basis_index, (outcomes, estimator)) in self.settings.iter().enumerate() {
            let batch = Batch { seed: derive(batch.seed, "basis", basis_index as u64), ..*batch };
            for rows in chunking::split_rows(batch.rows(), outcomes.bytes_per_row()) {
                interrupt::check()?;
                let (chunk, mut sums) = (batch.slice(rows.clone()), values.slice_mut(s![rows, ..]));
                if let Some(shots) = self.shots {
                    let mut accumulators: Vec<_> = sums.outer_iter_mut().collect();
                    outcomes.sample(
                        &chunk,
                        shots,
                        &mut accumulators,
                        0,
                        |row, Count { qubits, count, .. }| {
                            estimator
                                .for_each_term(qubits, |output, value| row[output] += value * count as f64);
                        },
                    )?;
                    continue;
                }
                for ((row, outcome), probability) in outcomes.compute_probabilities(&chunk)?.indexed_iter() {
                    estimator
                        .for_each_term(outcome, |output, value| sums[[row, output]] += value * probability);
                }
            }
        }
        Ok(Values::Real(values / self.shots.unwrap_or(1) as f64))
    }

    fn backward(&self, batch: &Batch<'_>, cotangent: Cotangent<'_>, _: SavedContext) -> Result<Gradients> {
        let cotangent = cotangent.real()?;
        let mut total = Gradients::zeros(batch);
        for (outcomes, estimator) in &self.settings {
            total += &chunking::collect_gradients(batch, outcomes.bytes_per_row(), |chunk, rows| {
                let mut outcome_cotangent = Array2::zeros((rows.len(), outcomes.len()));
                for ((row, outcome), sum) in outcome_cotangent.indexed_iter_mut() {
                    estimator.for_each_term(outcome, |output, value| {
                        *sum += value * cotangent[[rows.start + row, output]]
                    });
                }
                outcomes.backward(chunk, outcome_cotangent.view())
            })?;
        }
        Ok(total)
    }
}
