//! Ground and thermal states of small systems.

use ndarray::Array1;
use num_complex::Complex64;

use super::diagonals::Diagonals;
use super::state_vector::SchrodingerEquation;
use super::{EvolutionOptions, Operator};
use crate::support::memory_limit::{self, Bytes};
use crate::{Error, Matrix, Result};

/// The maximum number of qubits of a ground or thermal state.
pub const MAX_DENSE_QUBITS: usize = 11;

/// Up to this many qubits, a ground state is computed by dense diagonalization.
const MAX_DIAGONALIZED_QUBITS: usize = 5;

/// Energy levels that differ by less than this fraction of the largest magnitude are treated as degenerate.
const DEGENERACY: f64 = 1e-13;

/// Returns the lowest energy and a ground state, with its largest amplitude real and positive.
///
/// For a diagonal Hamiltonian, the state is the first basis state with that energy.
pub fn ground_state(hamiltonian: &Operator, qubit_count: usize) -> Result<(f64, Array1<Complex64>)> {
    let diagonals = lower_hamiltonian(hamiltonian, qubit_count)?;
    let (energy, state) = if diagonals.is_diagonal() {
        let mut energies = vec![0.0; diagonals.dimension];
        diagonals.for_each(|i, _, value| energies[i] += value.re)?;
        let argmin =
            (0..energies.len()).fold(0, |argmin, i| if energies[i] < energies[argmin] { i } else { argmin });
        (energies[argmin], Array1::from_shape_fn(energies.len(), |i| f64::from(i == argmin).into()))
    } else if qubit_count <= MAX_DIAGONALIZED_QUBITS {
        diagonalize_hamiltonian(&diagonals)
            .map(|(energies, vectors)| (energies[0], vectors.column(0).to_owned()))?
    } else {
        SchrodingerEquation::new(
            &hamiltonian.clone().into(),
            Diagonals::zero(1 << qubit_count),
            &EvolutionOptions::at([]),
        )?
        .ground_state(1 << qubit_count)?
    };
    let largest =
        state.fold(Complex64::ZERO, |best, &z| if z.norm_sqr() > best.norm_sqr() { z } else { best });
    Ok((energy, state.mapv(|z| z * largest.conj() / largest.norm())))
}

/// Returns `exp(-beta H)` divided by its trace. An infinite `beta` gives the uniform mixture of all ground states.
pub fn thermal_state(hamiltonian: &Operator, qubit_count: usize, beta: f64) -> Result<Matrix> {
    if beta < 0.0 || beta.is_nan() {
        return Err(Error::invalid("beta", "0 or more", beta));
    }
    let (energies, vectors) = diagonalize_hamiltonian(&lower_hamiltonian(hamiltonian, qubit_count)?)?;
    let min_spacing = DEGENERACY * energies.fold(0.0, |size, energy| energy.abs().max(size));
    let weights = (&energies - energies[0])
        .mapv(|excitation| if excitation <= min_spacing { 1.0 } else { (-beta * excitation).exp() });
    let (dimension, total) = (weights.len(), weights.sum());
    let root = faer::Mat::from_fn(dimension, dimension, |i, k| vectors[[i, k]] * (weights[k] / total).sqrt());
    let rho = &root * root.adjoint();
    Ok(Matrix::from_shape_fn((dimension, dimension), |(i, j)| rho[(i, j)]))
}

fn lower_hamiltonian(hamiltonian: &Operator, qubit_count: usize) -> Result<Diagonals> {
    if !(1..=MAX_DENSE_QUBITS).contains(&qubit_count) {
        let subject = "the number of qubits of a ground or thermal state";
        return Err(Error::invalid(subject, format!("from 1 to {MAX_DENSE_QUBITS}"), qubit_count));
    }
    Diagonals::hermitian("the Hamiltonian", hamiltonian, qubit_count)
}

fn diagonalize_hamiltonian(hamiltonian: &Diagonals) -> Result<(Array1<f64>, Matrix)> {
    let (dimension, qubits) = (hamiltonian.dimension, hamiltonian.dimension.ilog2());
    memory_limit::require(Bytes(8.0 * 16.0 * (dimension * dimension) as f64), |_| {
        (format!("diagonalizing {qubits} qubits"), "each qubit removed divides the memory by 4".into())
    })?;
    let mut dense = Matrix::zeros((dimension, dimension));
    hamiltonian.for_each(|i, j, value| dense[[i, j]] += value)?;
    crate::math::eigh(&dense)
}
