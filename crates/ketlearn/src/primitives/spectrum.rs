//! The eigenphases of a unitary, with the weight of a state on each.

use std::f64::consts::{PI, TAU};

use ndarray::Array1;

use super::method::{single_thread_options, to_unitary_circuit};
use crate::{Batch, Circuit, Complex64, Error, Matrix, Readout, Result, interrupt, matrix};

/// The spectral decomposition of a state with respect to a unitary `U`.
#[derive(Debug, Clone, PartialEq)]
pub struct Spectrum {
    /// The phases `p`, in turns from 0 to 1, for which `U` has the eigenvalue `exp(2 pi i p)`.
    pub phases: Vec<f64>,
    /// The squared overlap of the state with each eigenvector.
    pub weights: Vec<f64>,
}

impl Spectrum {
    /// Computes the spectrum of `unitary`, weighted by the output state of `preparation`.
    pub fn new(unitary: &Circuit, preparation: &Circuit) -> Result<Self> {
        let qubit_count = check_pair(unitary, preparation)?;
        if qubit_count > matrix::MAX_QUBITS {
            let allowed = format!("at most {} qubits wide for method=\"emulate\"", matrix::MAX_QUBITS);
            return Err(Error::invalid(
                "the unitary",
                allowed,
                format!("{qubit_count} qubits; try method=\"circuit\""),
            ));
        }
        let state = to_unitary_circuit("the preparation", preparation)?
            .compile(Readout::State, &single_thread_options())?;
        let state = state.run(&Batch::single(&[]))?.into_complex().row(0).to_owned();

        let (basis, inputs) = (Matrix::eye(1 << qubit_count), ndarray::Array2::zeros((1 << qubit_count, 0)));
        let batch = Batch { states: Some(basis.view()), ..Batch::new(inputs.view(), &[]) };
        let program =
            to_unitary_circuit("the unitary", unitary)?.compile(Readout::State, &single_thread_options())?;
        let unitary = program.run(&batch)?.into_complex().reversed_axes();
        interrupt::run_factorization(1 << qubit_count, move || Self::from_matrix(&unitary, &state))?
    }

    /// A general eigensolver does not return orthogonal vectors for degenerate eigenvalues. So this diagonalizes the
    /// Hermitian matrix `tan(angle / 2) = sin / (1 + cos)`, with its pole rotated into a spectral gap.
    fn from_matrix(unitary: &Matrix, state: &Array1<Complex64>) -> Result<Self> {
        let real_part = |matrix: &Matrix| (matrix + &matrix::adjoint(matrix)) * Complex64::from(0.5);
        let (cosines, _) = crate::math::eigh(&real_part(unitary))?;
        let angles = cosines.iter().map(|cosine| cosine.clamp(-1.0, 1.0).acos());
        let edges: Vec<_> = [PI].into_iter().chain(angles).chain([0.0]).collect();
        let largest_interval = edges.windows(2).max_by(|a, b| (a[0] - a[1]).total_cmp(&(b[0] - b[1])));
        let pole = largest_interval.map_or(PI, |interval| (interval[0] + interval[1]) / 2.0);

        let rotated = unitary * Complex64::cis(PI - pole);
        let (cosines, vectors) = crate::math::eigh(&real_part(&rotated))?;
        let inverse = (&vectors / &cosines.mapv(|cosine| Complex64::from(1.0 + cosine)))
            .dot(&matrix::adjoint(&vectors));
        let sine = real_part(&(rotated * -Complex64::I));
        let (_, vectors) = crate::math::eigh(&real_part(&sine.dot(&inverse)))?;

        let (images, conjugates) = (unitary.dot(&vectors), matrix::adjoint(&vectors));
        let phase = |k: usize| (conjugates.row(k).dot(&images.column(k)).arg() / TAU).rem_euclid(1.0);
        let weights = conjugates.dot(state).iter().map(Complex64::norm_sqr).collect();
        Ok(Self { phases: (0..state.len()).map(phase).collect(), weights })
    }
}

/// Checks that `unitary` and `preparation` have the same qubit count, and returns it.
pub(super) fn check_pair(unitary: &Circuit, preparation: &Circuit) -> Result<usize> {
    let qubit_count = unitary.n_qubits();
    if preparation.n_qubits() != qubit_count {
        let allowed = format!("{qubit_count}, as for the unitary");
        return Err(Error::invalid(
            "the number of qubits of the preparation",
            allowed,
            preparation.n_qubits(),
        ));
    }
    Ok(qubit_count)
}
