//! State vectors under the Schrödinger equation.

use ndarray::{Array1, ArrayView1, ArrayView2};
use num_complex::Complex64;
use rand::RngExt;

use super::diagonals::{Diagonals, parity};
use super::integrate::{Equation, Generator, Integrator, count_work_vectors};
use super::operator::count_qubits;
use super::options::Record;
use super::stencil::{Factor, Grid, Pass, Stencil};
use super::{Evolution, EvolutionOptions, Hamiltonian};
use crate::math::matrix;
use crate::support::{random, threads};
use crate::{Error, Result};

/// Solves `psi' = -i H(t) psi` from each row of `states`, which are unit vectors.
pub fn schrodinger(
    hamiltonian: &Hamiltonian,
    states: ArrayView2<'_, Complex64>,
    options: &EvolutionOptions,
) -> Result<Evolution> {
    let (rows, qubits) = (states.nrows(), count_qubits("the length of a state", states.ncols())?);
    let thread_count = threads::resolve_thread_count(options.threads);
    let concurrency = thread_count.min(rows).max(1);
    let work = concurrency * (1 + count_work_vectors(hamiltonian.is_constant()));
    let (observables, mut evolution) = options.prepare(rows, qubits, 2, work as f64)?;
    for (row, state) in states.outer_iter().enumerate() {
        check_unit_norm(&format!("state {row}"), state)?;
    }
    let schrodinger_equation =
        SchrodingerEquation::new(hamiltonian, Diagonals::zero(states.ncols()), options)?;

    let errors =
        threads::map(concurrency, states.outer_iter().zip(evolution.records()), |(state, mut record)| {
            let (mut y, mut integrator) = (
                schrodinger_equation.load_state(state),
                schrodinger_equation.create_integrator(thread_count / concurrency),
            );
            for (index, (start, end)) in options.intervals().enumerate() {
                integrator.advance(&mut y, start, end)?;
                schrodinger_equation.record_state(&y, 1.0, &observables, &mut record, index)?;
            }
            Ok::<_, Error>(integrator.error)
        })?;
    evolution.error = errors.into_iter().fold(0.0, f64::max);
    Ok(evolution)
}

pub(super) fn check_unit_norm(subject: &str, state: ArrayView1<'_, Complex64>) -> Result<()> {
    Error::check_finite(state.iter().map(|z| z.l1_norm()), |i| format!("amplitude {i} of {subject}"))?;
    let norm = crate::math::array_norm(state);
    if (norm - 1.0).abs() > matrix::TOLERANCE {
        return Err(Error::invalid(subject, "a unit vector", format!("norm {norm}")));
    }
    Ok(())
}

/// The equation `psi' = (decay - i H) psi`, for vectors that hold all real parts and then all imaginary parts.
pub(super) struct SchrodingerEquation {
    equation: Equation,
    stencil: Stencil,
    grid: Grid,
}

/// The generator of a [`SchrodingerEquation`], with its thread count.
pub(super) struct SchrodingerGenerator<'a>(&'a Stencil, usize);

impl SchrodingerEquation {
    pub fn new(hamiltonian: &Hamiltonian, mut decay: Diagonals, options: &EvolutionOptions) -> Result<Self> {
        let qubit_count = decay.dimension.ilog2() as usize;
        let (operators, drive) = hamiltonian.lower(qubit_count, options.duration())?;
        let rate = operators[0].norm_bound() + decay.norm_bound();
        let shift = if drive.is_constant() { decay.subtract_mean() } else { 0.0 };
        let (duration, tolerance) = (options.duration(), options.tolerance);
        let equation = Equation { drive, shift, rate, norm_factor: 1.0, duration, tolerance }.checked()?;

        // Near a square, so that a Pauli string's signs by row and by column are both short.
        let column_count = 1 << qubit_count.div_ceil(2).max(8).min(qubit_count);
        let grid = Grid { rows: decay.dimension / column_count, columns: column_count };
        let mut schrodinger_equation = Self { equation, stencil: Stencil::new(grid), grid };
        schrodinger_equation.add(0, Complex64::ONE, &decay);
        operators
            .iter()
            .enumerate()
            .for_each(|(index, operator)| schrodinger_equation.add(index, -Complex64::I, operator));
        Ok(schrodinger_equation)
    }

    fn add(&mut self, coefficient: usize, factor: Complex64, operator: &Diagonals) {
        let Grid { rows, columns } = self.grid;
        let split = |mask: usize| (mask / columns, mask % columns);
        for (&(flip, mask), c) in &operator.strings {
            let (high, low) = split(mask);
            let u = Factor::new((0..rows).map(|i| factor * c * parity(i & high)));
            let v = Factor::new((0..columns).map(|j| parity(j & low).into()));
            self.stencil.add(coefficient, split(flip), &u, &v);
        }
        for (&flip, table) in &operator.tables {
            let v = Factor::new(table.iter().copied());
            self.stencil.add(coefficient, split(flip), &Factor::constant(factor), &v);
        }
    }

    pub fn create_integrator(&self, thread_count: usize) -> Integrator<'_, SchrodingerGenerator<'_>> {
        Integrator::new(
            &self.equation,
            SchrodingerGenerator(&self.stencil, thread_count),
            2 * self.grid.plane(),
        )
    }

    pub fn load_state(&self, state: ArrayView1<'_, Complex64>) -> Vec<f64> {
        let mut y = vec![0.0; 2 * self.grid.plane()];
        state.iter().enumerate().for_each(|(i, &amplitude)| add_amplitude(&mut y, i, amplitude));
        y
    }

    /// Returns the lowest energy of a constant Hamiltonian on states of this `dimension`, and a ground state.
    pub fn ground_state(&self, dimension: usize) -> Result<(f64, Array1<Complex64>)> {
        let mut rng = random::stream(0, "ground state", 0, 0);
        let start = self.load_state(
            Array1::from_shape_simple_fn(dimension, || (rng.random::<f64>() - 0.5).into()).view(),
        );
        let unit = self.equation.rate.max(f64::MIN_POSITIVE);
        // On real and imaginary parts, H is symmetric. The generator gives -i H.
        let (eigenvalue, vector) = crate::math::lanczos::find_lowest_eigenpair(&start, |y, out| {
            SchrodingerGenerator(&self.stencil, 1).apply(&[1.0 / unit], y, out)?;
            let (re, im) = out.split_at_mut(y.len() / 2);
            re.iter_mut().zip(im).for_each(|(re, im)| (*re, *im) = (-*im, *re));
            Ok(())
        })?;
        let vector = Vec::from_iter(vector.iter().copied());
        Ok((eigenvalue * unit, Array1::from_shape_fn(dimension, |index| get_amplitude(&vector, index))))
    }

    /// Records `y / norm` as the state at the time of this index.
    pub fn record_state(
        &self,
        y: &[f64],
        norm: f64,
        observables: &[Diagonals],
        (values, states): &mut Record<'_>,
        index: usize,
    ) -> Result<()> {
        for (value, observable) in values.row_mut(index).iter_mut().zip(observables) {
            *value = observable
                .compute_expectation(|i, j| get_amplitude(y, i) * get_amplitude(y, j).conj())?
                / norm.powi(2);
        }
        states
            .row_mut(index)
            .iter_mut()
            .enumerate()
            .for_each(|(i, entry)| *entry = get_amplitude(y, i) / norm);
        Ok(())
    }
}

pub(super) fn get_amplitude(y: &[f64], index: usize) -> Complex64 {
    Complex64::new(y[index], y[y.len() / 2 + index])
}

pub(super) fn add_amplitude(y: &mut [f64], index: usize, value: Complex64) {
    y[index] += value.re;
    y[y.len() / 2 + index] += value.im;
}

impl Generator for SchrodingerGenerator<'_> {
    fn apply(&mut self, coefficients: &[f64], y: &[f64], out: &mut [f64]) -> Result<()> {
        let source = y.split_at(y.len() / 2).into();
        self.0.apply_both(Pass { source, coefficients, accumulate: false, threads: self.1 }, out)
    }
}
