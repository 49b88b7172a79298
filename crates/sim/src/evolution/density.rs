//! Density matrices under the Lindblad equation.
//!
//! A Hermitian `rho` is stored as one real matrix, `M = Re rho + Im rho`. Then `(1 + i) rho = M^T + i M`, and the
//! equation is linear, so the derivative of `M` is the imaginary plane of the Liouvillian applied to that grid. This
//! halves both memory and arithmetic.

use ndarray::{ArrayView1, ArrayView2};
use num_complex::Complex64;

use super::diagonals::Diagonals;
use super::integrate::{Equation, Generator, Integrator, count_work_vectors};
use super::operator::count_qubits;
use super::state_vector::check_unit_norm;
use super::stencil::{Factor, Grid, Pass, Stencil};
use super::{Evolution, EvolutionOptions, Hamiltonian, Operator};
use crate::math::matrix;
use crate::support::threads;
use crate::{Error, Result};

/// `L rho L†` has a term for each pair of diagonals. With more diagonals than this, two products are cheaper.
const MAX_PAIRED_DIAGONALS: usize = 4;

/// The number of rows that one task transposes: a cache line of each row that it reads.
const STRIP: usize = 8;

/// The initial state of an open system.
#[derive(Debug, Clone, Copy)]
pub enum InitialState<'a> {
    /// A unit vector.
    Pure(ArrayView1<'a, Complex64>),
    /// A Hermitian matrix of trace 1.
    Mixed(ArrayView2<'a, Complex64>),
}

/// Solves `rho' = -i [H(t), rho] + sum (L rho L† - {L†L, rho} / 2)` over the `jumps`. The result has one row.
pub fn lindblad(
    hamiltonian: &Hamiltonian,
    jumps: &[Operator],
    start: InitialState<'_>,
    options: &EvolutionOptions,
) -> Result<Evolution> {
    let qubits = start.qubits()?;
    // The state, its transpose, two planes for a product, and the integrator's vectors, all of them real.
    let work = (4 + count_work_vectors(hamiltonian.is_constant())) as f64 / 2.0;
    let (observables, mut evolution) = options.prepare(1, qubits, 4, work)?;
    start.check()?;
    let (equation, liouvillian) = Liouvillian::new(hamiltonian, jumps, qubits, options)?;

    let (dimension, width) = (liouvillian.grid.rows, liouvillian.grid.width());
    let mut m = vec![0.0; dimension * width];
    for (i, row) in m.chunks_exact_mut(width).enumerate() {
        for (j, entry) in row[..dimension].iter_mut().enumerate() {
            let value = start.entry(i, j);
            *entry = value.re + value.im;
        }
    }
    let mut integrator = Integrator::new(&equation, liouvillian, m.len());
    for (index, (start, end)) in options.intervals().enumerate() {
        integrator.advance(&mut m, start, end)?;
        let rho = |i: usize, j: usize| {
            let (entry, mirror) = (m[i * width + j], m[j * width + i]);
            Complex64::new(entry + mirror, entry - mirror) / 2.0
        };
        for (k, observable) in observables.iter().enumerate() {
            evolution.values[[0, index, k]] = observable.compute_expectation(rho)?;
        }
        for k in 0..evolution.states.dim().2 {
            evolution.states[[0, index, k]] = rho(k / dimension, k % dimension);
        }
    }
    evolution.error = integrator.error;
    Ok(evolution)
}

impl InitialState<'_> {
    fn qubits(self) -> Result<usize> {
        match self {
            Self::Pure(psi) => count_qubits("the length of a state", psi.len()),
            Self::Mixed(rho) => {
                Error::check_shape("a density matrix", &[rho.nrows(); 2], rho.shape())?;
                count_qubits("the dimension of a density matrix", rho.nrows())
            }
        }
    }

    fn entry(self, i: usize, j: usize) -> Complex64 {
        match self {
            Self::Pure(psi) => psi[i] * psi[j].conj(),
            Self::Mixed(rho) => rho[[i, j]],
        }
    }

    fn check(self) -> Result<()> {
        let (subject, rho) = match self {
            Self::Pure(psi) => return check_unit_norm("the state", psi),
            Self::Mixed(rho) => ("the density matrix", rho),
        };
        let name = |k| format!("entry ({}, {}) of {subject}", k / rho.nrows(), k % rho.nrows());
        Error::check_finite(rho.iter().map(|z| z.l1_norm()), name)?;
        let error = rho.iter().zip(rho.t()).map(|(a, b)| (a - b.conj()).l1_norm()).fold(0.0, f64::max);
        if error > matrix::TOLERANCE {
            return Err(Error::invalid(
                subject,
                "Hermitian",
                format!("a matrix that differs from its adjoint by {error:.1e}"),
            ));
        }
        match rho.diag().sum().re {
            trace if (trace - 1.0).abs() > matrix::TOLERANCE => {
                Err(Error::invalid(format!("the trace of {subject}"), 1, trace))
            }
            _ => Ok(()),
        }
    }
}

struct Liouvillian {
    grid: Grid,
    threads: usize,
    /// `G rho + rho G†` with `G = -i H - sum L†L / 2`, and `L rho L†` for each jump of few diagonals.
    direct: Stencil,
    /// For each other jump, `L` from the left and `L†` from the right.
    staged: Vec<(Stencil, Stencil)>,
    transposed: Vec<f64>,
    product: Vec<f64>,
}

impl Liouvillian {
    fn new(
        hamiltonian: &Hamiltonian,
        jumps: &[Operator],
        qubit_count: usize,
        options: &EvolutionOptions,
    ) -> Result<(Equation, Self)> {
        let (operators, drive) = hamiltonian.lower(qubit_count, options.duration())?;
        let (jumps, mut decay) = Diagonals::lower_dissipation(jumps, qubit_count)?;
        let rate = 2.0 * (operators[0].norm_bound() + decay.norm_bound());
        let shift = if drive.is_constant() { 2.0 * decay.subtract_mean() } else { 0.0 };
        let (duration, tolerance, norm_factor) =
            (options.duration(), options.tolerance, (decay.dimension as f64).sqrt());
        let equation = Equation { drive, shift, rate, norm_factor, duration, tolerance }.checked()?;

        let grid = Grid { rows: decay.dimension, columns: decay.dimension };
        let one = Factor::constant(Complex64::ONE);
        let (mut direct, mut staged) = (Stencil::new(grid), Vec::new());
        let coherent = operators.into_iter().enumerate().map(|(index, h)| (index, -Complex64::I, h));
        for (coefficient, factor, operator) in coherent.chain([(0, Complex64::ONE, decay)]) {
            for (flip, left, right) in
                build_left_right_factors(factor, &operator.tabulated("the Hamiltonian")?)
            {
                direct.add(coefficient, (flip, 0), &left, &one);
                direct.add(coefficient, (0, flip), &one, &right);
            }
        }
        for jump in jumps {
            let diagonals = build_left_right_factors(Complex64::ONE, &jump);
            if diagonals.len() <= MAX_PAIRED_DIAGONALS {
                for (p, left, _) in &diagonals {
                    diagonals.iter().for_each(|(q, _, right)| direct.add(0, (*p, *q), left, right));
                }
            } else {
                let (mut first, mut second) = (Stencil::new(grid), Stencil::new(grid));
                for (flip, left, right) in diagonals {
                    first.add(0, (flip, 0), &left, &one);
                    second.add(0, (0, flip), &one, &right);
                }
                staged.push((first, second));
            }
        }
        let product = vec![0.0; if staged.is_empty() { 0 } else { 2 * grid.plane() }];
        let (threads, transposed) = (threads::resolve_thread_count(options.threads), vec![0.0; grid.plane()]);
        Ok((equation, Self { grid, threads, direct, staged, transposed, product }))
    }

    fn transpose(&mut self, m: &[f64]) -> Result<()> {
        let (width, strip) = (self.grid.width(), STRIP.min(self.grid.rows));
        let threads = if m.len() < 1 << 16 { 1 } else { self.threads };
        let tasks = self.transposed.chunks_mut(strip * width).enumerate();
        threads::map(threads, tasks, |(task, out)| {
            for (tile, rows) in m.chunks_exact(strip * width).enumerate() {
                let mut copy = [[0.0; STRIP]; STRIP];
                for (copy, row) in copy.iter_mut().zip(rows.chunks_exact(width)) {
                    *copy = row.as_chunks().0[task];
                }
                for (i, row) in out.chunks_exact_mut(width).take(STRIP).enumerate() {
                    row.as_chunks_mut().0[tile] = copy.map(|source| source[i]);
                }
            }
            Ok(())
        })
        .map(drop)
    }
}

/// For each diagonal of `A = factor * operator`: its flip, its factor in `A rho`, and its factor in `rho A†`.
fn build_left_right_factors(factor: Complex64, operator: &Diagonals) -> Vec<(usize, Factor, Factor)> {
    let both = |(&flip, table): (&usize, &Vec<Complex64>)| {
        let values = table.iter().map(|value| factor * value);
        (flip, Factor::new(values.clone()), Factor::new(values.map(|value| value.conj())))
    };
    operator.tables.iter().map(both).collect()
}

impl Generator for Liouvillian {
    fn apply(&mut self, coefficients: &[f64], m: &[f64], out: &mut [f64]) -> Result<()> {
        self.transpose(m)?;
        let pass =
            Pass { source: [&self.transposed, m], coefficients, accumulate: false, threads: self.threads };
        self.direct.apply(pass, 1, out)?;
        for (first, second) in &self.staged {
            first.apply_both(pass, &mut self.product)?;
            let source = self.product.split_at(m.len()).into();
            second.apply(Pass { source, coefficients: &[1.0], accumulate: true, ..pass }, 1, out)?;
        }
        Ok(())
    }
}
