//! Any unitary, by the quantum Shannon decomposition: `(9/16) 4^n - (3/2) 2^n` CX gates on `n >= 2` qubits.
//!
//! The gate sequence depends only on the dimension, so it can be counted without a matrix.

use faer::{MatRef, Scale};

use super::Decomposer;
use super::one_qubit::Euler;
use super::two_qubit::Cartan;
use crate::support::interrupt;
use crate::{Complex64, Error, Expr, Matrix, Pauli, Result};

pub(super) type Mat = faer::Mat<Complex64>;

impl Decomposer {
    /// Emits a controlled unitary. If `unitary` is `None`, the gate sequence is exact and the angles are placeholders.
    pub(super) fn emit_unitary(
        &mut self,
        unitary: Option<&Matrix>,
        targets: &[usize],
        controls: &[usize],
    ) -> Result<()> {
        let unitary = unitary.map(|u| Mat::from_fn(u.nrows(), u.ncols(), |i, j| u[[i, j]]));
        let phase = self.emit_unitary_up_to_phase(unitary, targets, controls)?;
        self.emit_phase(&phase.into(), controls)
    }

    /// Returns the phase that is still to be applied.
    fn emit_unitary_up_to_phase(
        &mut self,
        unitary: Option<Mat>,
        targets: &[usize],
        controls: &[usize],
    ) -> Result<f64> {
        interrupt::check()?;
        match *targets {
            [target] => {
                let euler = unitary.map(|u| Euler::new(|i, j| u[(i, j)])).unwrap_or_default();
                self.emit_euler(euler.angles.map(Expr::from).each_ref(), target, controls)?;
                Ok(euler.phase)
            }
            [first, second] if controls.is_empty() => {
                let cartan = unitary.as_ref().map(Cartan::new).transpose()?.unwrap_or_default();
                Ok(self.emit_two_qubit(&cartan, first, second))
            }
            _ => {
                let (top, rest) = (targets[0], &targets[1..]);
                let split = unitary.as_ref().map(BlockZxz::new).transpose()?;
                let BlockZxz { blocks, angles } =
                    split.unwrap_or_else(|| BlockZxz::placeholder(1 << rest.len()));
                let mut phase = 0.0;
                for (step, block) in blocks.into_iter().enumerate() {
                    phase += self.emit_unitary_up_to_phase(block, rest, controls)?;
                    if let Some(angles) = angles.get(step) {
                        let axis = [Pauli::Z, Pauli::X, Pauli::Z][step];
                        self.emit_multiplexed(
                            axis,
                            angles.iter().map(|&t| t.into()).collect(),
                            rest,
                            top,
                            controls,
                        )?;
                    }
                }
                Ok(phase)
            }
        }
    }
}

/// Four unitaries on all qubits but the first, in order of application. Between them are multiplexed Z, X and Z
/// rotations of the first qubit.
struct BlockZxz {
    blocks: [Option<Mat>; 4],
    angles: [Vec<f64>; 3],
}

impl BlockZxz {
    fn placeholder(half: usize) -> Self {
        Self { blocks: Default::default(), angles: std::array::from_fn(|_| vec![0.0; half]) }
    }

    /// Writes the unitary as `diag(a0, a1) H diag(1, b) H diag(1, c)`, and demultiplexes each factor.
    ///
    /// Unlike the cosine-sine form, this needs only polar decompositions, which stay accurate for singular blocks.
    fn new(unitary: &Mat) -> Result<Self> {
        let half = unitary.nrows() / 2;
        let (u00, u01, u10, u11) = unitary.as_ref().split_at(half, half);
        let identity = Mat::identity(half, half);
        let c = Scale(-Complex64::I) * (compute_polar_factor(u00)?.adjoint() * compute_polar_factor(u01)?);
        let a0 = u00 + u01 * c.adjoint();
        let a1 = u10 + u11 * c.adjoint();
        let b = Scale(Complex64::from(2.0)) * (a0.adjoint() * u00) - &identity;

        let (first, angles_c, after_c) = demultiplex_unitaries(&identity, &c)?;
        let (before_b, angles_b, after_b) = demultiplex_unitaries(&identity, &b)?;
        let (before_a, angles_a, last) = demultiplex_unitaries(&a0, &a1)?;
        let blocks = [first, before_b * after_c, before_a * after_b, last].map(Some);
        Ok(Self { blocks, angles: [angles_c, angles_b, angles_a] })
    }
}

/// The unitary factor of a polar decomposition.
fn compute_polar_factor(block: MatRef<'_, Complex64>) -> Result<Mat> {
    let svd = block.svd().map_err(|_| create_convergence_error("SVD", block.nrows()))?;
    Ok(svd.U() * svd.V().adjoint())
}

/// Factors `diag(a, b)` into a unitary, a uniformly controlled RZ and a unitary, in order of application.
fn demultiplex_unitaries(a: &Mat, b: &Mat) -> Result<(Mat, Vec<f64>, Mat)> {
    let (phases, vectors) = diagonalize(&(a * b.adjoint()))?;
    let rest = vectors.adjoint() * b;
    let first = Mat::from_fn(a.nrows(), a.ncols(), |i, j| Complex64::cis(phases[i] / 2.0) * rest[(i, j)]);
    Ok((first, phases.iter().map(|phase| -phase).collect(), vectors))
}

/// The eigenphases of a unitary, and orthonormal eigenvectors as columns, which are real if it is symmetric.
///
/// The Hermitian part of `exp(i t) U` has the same eigenvectors unless `t` makes two of its eigenvalues degenerate, so
/// several values of `t` are tried.
pub(crate) fn diagonalize(unitary: &Mat) -> Result<(Vec<f64>, Mat)> {
    let dimension = unitary.nrows();
    let mut best = (f64::INFINITY, Err(create_convergence_error("eigendecomposition", dimension)));
    for t in 1..=8 {
        let rotated = Scale(Complex64::cis(t.into())) * unitary;
        let vectors = match crate::math::eigh_faer(&rotated + rotated.adjoint()) {
            Err(Error::NotConverged { .. }) => continue,
            result => result?.1,
        };
        let mut diagonal = vectors.adjoint() * unitary * &vectors;
        let phases = (0..dimension).map(|i| std::mem::take(&mut diagonal[(i, i)]).arg()).collect();
        let error = diagonal.norm_max();
        if error < best.0 {
            best = (error, Ok((phases, vectors)));
        }
        if error < 1e-14 * dimension as f64 {
            break;
        }
    }
    best.1
}

fn create_convergence_error(method: &str, dimension: usize) -> Error {
    Error::not_converged(format!("{method} of a {dimension} x {dimension} block of a unitary gate"), None)
}
