//! Time evolution as a circuit of Pauli rotations.

use std::collections::BTreeMap;

use super::Operator;
use crate::support::interrupt;
use crate::{Circuit, Error, Gate, Operation, PauliString, PauliSum, Result};

/// The maximum number of rotations of one circuit.
const MAX_GATES: usize = 1 << 22;

/// A circuit that approximates `exp(-i H t)`, global phase included.
#[derive(Debug, Clone)]
pub struct Trotter {
    /// The circuit.
    pub circuit: Circuit,
    /// A bound on the spectral norm of its difference from `exp(-i H t)`. It is 0 if all terms commute.
    pub error_bound: f64,
}

/// The product formula of `order` 1 or 2, in `step_count` equal steps.
///
/// A first-order step applies the terms in order. A second-order step applies half steps in order and then in reverse.
pub fn trotter(
    hamiltonian: &PauliSum,
    qubit_count: usize,
    time: f64,
    step_count: usize,
    order: usize,
) -> Result<Trotter> {
    let mut circuit = Circuit::new(qubit_count)?;
    Operator::from(hamiltonian.clone()).check("the Hamiltonian", qubit_count)?;
    Error::check_finite([time], |_| "the time".into())?;
    if !(1..=2).contains(&order) {
        return Err(Error::invalid("the order", "1 or 2", order));
    }
    let terms = &hamiltonian.terms;
    let max_steps = MAX_GATES / (order * terms.len().max(1));
    if !(1..=max_steps).contains(&step_count) {
        let allowed = format!("from 1 to {max_steps}, which makes {MAX_GATES} gates");
        return Err(Error::invalid("the number of steps", allowed, step_count));
    }

    let step = time / step_count as f64;
    let sweep = (0..terms.len()).chain((0..terms.len() * (order - 1)).rev());
    let sequence = Vec::from_iter((0..step_count).flat_map(|_| sweep.clone()));
    for run in sequence.chunk_by(usize::eq) {
        let (c, string) = &terms[run[0]];
        let angle = c * step * run.len() as f64 / order as f64;
        let (targets, word): (Vec<_>, Vec<_>) = string.factors().iter().copied().unzip();
        if targets.is_empty() {
            circuit.gate("gphase", [(-angle).into()], [])?;
        } else {
            circuit.append(Operation::new(Gate::PauliRotation(word), [(2.0 * angle).into()], targets))?;
        }
    }
    let error_bound =
        step_count as f64 * step.abs().powi(order as i32 + 1) * bound_commutators(terms, order)?;
    Ok(Trotter { circuit, error_bound })
}

/// One step's error over `step^(order + 1)`.
///
/// With `S` the sum of the terms after `H_j`, it is the sum over `j` of `|[S, H_j]| / 2` at first order, and of
/// `|[S, [S, H_j]]| / 12 + |[H_j, [H_j, S]]| / 24` at second. Only strings that anticommute contribute.
fn bound_commutators(terms: &[(f64, PauliString)], order: usize) -> Result<f64> {
    // For each qubit, the terms that have a letter there.
    let mut letters = BTreeMap::<_, Vec<_>>::new();
    for (k, (_, string)) in terms.iter().enumerate() {
        string
            .factors()
            .iter()
            .for_each(|&(qubit, letter)| letters.entry(qubit).or_default().push((k, letter)));
    }
    // The coefficient magnitude of each term that anticommutes with term `j`, and 0 for the others.
    let anticommuting = |j: usize| {
        let mut odd = vec![false; terms.len()];
        for (qubit, own) in terms[j].1.factors() {
            letters[qubit].iter().for_each(|(k, letter)| odd[*k] ^= letter != own);
        }
        let sizes = odd.iter().zip(terms).map(|(&odd, term)| f64::from(odd) * term.0.abs());
        interrupt::check().map(|()| Vec::from_iter(sizes))
    };
    let anticommuting_sums =
        (0..terms.len()).map(|j| Ok(anticommuting(j)?.iter().sum())).collect::<Result<Vec<f64>>>()?;
    (0..terms.len()).try_fold(0.0, |sum, j| {
        let sizes = &anticommuting(j)?[j..];
        let (c, later) = (terms[j].0.abs(), sizes.iter().sum::<f64>());
        if order == 1 {
            return Ok(sum + c * later);
        }
        // A string that anticommutes with the product of two strings does so with one of them.
        let nested: f64 = sizes
            .iter()
            .zip(&anticommuting_sums[j..])
            .map(|(size, anticommuting_sums)| size * (later + anticommuting_sums))
            .sum();
        Ok(sum + c * nested / 3.0 + c * c * later / 6.0)
    })
}
