//! Density-matrix exponentiation (Lloyd, Mohseni and Rebentrost 2014).
//!
//! A step applies `exp(-i Δ SWAP)` to the target and a new copy of `ρ`, and traces out the copy. That transforms `σ`
//! into `cos²Δ σ + sin²Δ ρ - i sinΔ cosΔ [ρ, σ]`.

use std::sync::Arc;

use faer::{Mat, Side};

use super::circuit::{build_evolution_gate, check_size};
use super::product;
use crate::error::check_range;
use crate::primitives::check_count;
use crate::{Batch, Channel, Circuit, Complex64, Error, Gate, Instruction, Matrix, Method, Operation};
use crate::{Options, Readout, Result, interrupt, matrix, sim};

/// Evolves `sigma` using `copies` copies of `rho`. The result approximates `exp(-i ρ t) σ exp(i ρ t)`, with an error
/// of order `time² / copies`. `None` gives the exact evolution.
pub fn exponentiate(
    rho: &Matrix,
    sigma: &Matrix,
    time: f64,
    copies: Option<u64>,
    method: Method,
) -> Result<Matrix> {
    sim::Error::check_finite([time], |_| "time".into())?;
    check_count("copies", copies)?;
    sim::Error::check_shape("sigma", rho.shape(), sigma.shape())?;
    check_state("rho", rho)?;
    check_state("sigma", sigma)?;
    let (values, vectors) = crate::math::eigh(rho)?;
    if method == Method::Circuit {
        matrix::count_qubits("rho, in a circuit,", rho)?;
        return run_circuit(
            rho,
            sigma,
            time,
            copies,
            build_evolution_gate(&values.to_vec(), &vectors, -time),
        );
    }
    let (adjoint, steps) = (matrix::adjoint(&vectors), copies.map(|n| (time / n as f64, n)));
    let retention = steps.map_or(Complex64::ONE, |(step, n)| compute_step_power(step, 0.0, n));
    let mut transformed = product(&product(&adjoint, sigma), &vectors);
    for i in 0..values.len() {
        interrupt::check()?;
        for j in 0..i {
            let difference = values[i] - values[j];
            let factor = retention
                * steps.map_or_else(
                    || Complex64::cis(-difference * time),
                    |(step, n)| compute_step_power(step, difference, n),
                );
            transformed[[i, j]] *= factor;
            transformed[[j, i]] *= factor.conj();
        }
        transformed[[i, i]] =
            transformed[[i, i]] * retention * retention + (1.0 - retention * retention) * values[i];
    }
    Ok(product(&product(&vectors, &transformed), &adjoint))
}

/// `(cos Δ - i value sin Δ)^n`, to 13 digits for any `n`.
pub(crate) fn compute_step_power(step: f64, value: f64, n: u64) -> Complex64 {
    // Repeated multiplication has an error of about `n` ULPs.
    const MAX_DIRECT_EXPONENT: u64 = 256;
    let (sine, cosine) = step.sin_cos();
    if n <= MAX_DIRECT_EXPONENT {
        return Complex64::new(cosine, -value * sine).powu(n as u32);
    }
    let modulus = (n as f64 / 2.0 * (sine * sine * (value * value - 1.0)).ln_1p()).exp();
    Complex64::from_polar(modulus, -(n as f64) * (value * sine).atan2(cosine))
}

fn check_state(subject: &str, state: &Matrix) -> Result<()> {
    let dimension = state.nrows();
    sim::Error::check_shape(subject, &[dimension; 2], state.shape())?;
    check_range(&format!("the dimension of {subject}"), dimension, 1..=1 << matrix::MAX_QUBITS)?;
    sim::Error::check_finite(state.iter().map(|z| z.re + z.im), |i| {
        format!("entry ({}, {}) of {subject}", i / dimension, i % dimension)
    })?;
    let is_hermitian =
        state.iter().zip(state.t()).all(|(a, b)| (a - b.conj()).norm_sqr() <= matrix::TOLERANCE.powi(2));
    // A Cholesky factorization tests positive definiteness much faster than computing the minimum eigenvalue.
    let shifted = Mat::from_fn(dimension, dimension, |i, j| {
        state[[i, j]] + if i == j { matrix::TOLERANCE } else { 0.0 }
    });
    let trace = state.diag().sum().re;
    let received = if !is_hermitian {
        "a non-Hermitian matrix".into()
    } else if (trace - 1.0).abs() > matrix::TOLERANCE {
        format!("a trace of {trace}")
    } else if shifted.llt(Side::Lower).is_err() {
        "a matrix with a negative eigenvalue".into()
    } else {
        return Ok(());
    };
    Err(Error::invalid(subject, "a density matrix: Hermitian, positive and of trace 1", received))
}

/// The channel that replaces any state by `state`.
pub(crate) fn build_replacement_channel(state: &Matrix) -> Result<Channel> {
    let ((values, vectors), dimension) = (crate::math::eigh(state)?, state.nrows());
    let operator = |k: usize| {
        let mut operator = Matrix::zeros((dimension, dimension));
        operator
            .column_mut(k % dimension)
            .scaled_add(values[k / dimension].max(0.0).sqrt().into(), &vectors.column(k / dimension));
        operator
    };
    Ok(Channel::kraus("fresh copy", &Vec::from_iter((0..dimension * dimension).map(operator)))?)
}

/// `exp(-i step SWAP)` on two registers of `qubit_count` qubits.
pub(crate) fn partial_swap(qubit_count: usize, step: f64) -> Gate {
    let dimension = 1 << qubit_count;
    let entry = |(i, j): (usize, usize)| {
        Complex64::new(
            if i == j { step.cos() } else { 0.0 },
            if i == j % dimension * dimension + j / dimension { -step.sin() } else { 0.0 },
        )
    };
    Gate::Unitary(Arc::new(Matrix::from_shape_fn((dimension * dimension, dimension * dimension), entry)))
}

fn run_circuit(
    rho: &Matrix,
    sigma: &Matrix,
    time: f64,
    copies: Option<u64>,
    exact_evolution: Gate,
) -> Result<Matrix> {
    let (dimension, qubit_count) = (rho.nrows(), rho.nrows().ilog2() as usize);
    check_copy_circuit(0, qubit_count, copies.unwrap_or(1) as f64)?;
    let (mut circuit, reset_channel) = (Circuit::new(2 * qubit_count)?, build_replacement_channel(rho)?);
    circuit.append(Instruction::Channel(build_replacement_channel(sigma)?, (0..qubit_count).collect()))?;
    match copies {
        None => circuit.append(Operation::new(exact_evolution, [], 0..qubit_count)).map(drop)?,
        Some(n) => {
            let swap = Operation::new(partial_swap(qubit_count, time / n as f64), [], 0..2 * qubit_count);
            let step =
                [Instruction::Channel(reset_channel, (qubit_count..2 * qubit_count).collect()), swap.into()];
            (0..n).try_for_each(|_| circuit.extend(step.clone()).map(drop))?;
        }
    }
    let joint_state =
        circuit.compile(Readout::State, &Options::default())?.run(&Batch::single(&[]))?.into_complex();
    let flat_index =
        |i: usize, j: usize, k: usize| (i * dimension + k) * dimension * dimension + j * dimension + k;
    Ok(Matrix::from_shape_fn((dimension, dimension), |(i, j)| {
        (0..dimension).map(|k| joint_state[[0, flat_index(i, j, k)]]).sum()
    }))
}

/// Fails if the density matrix of a clock and two registers is too large for this many steps.
pub(crate) fn check_copy_circuit(clock_qubit_count: usize, qubit_count: usize, steps: f64) -> Result<()> {
    let width = if qubit_count > 3 { f64::INFINITY } else { 2.0 * qubit_count as f64 };
    check_size(
        "density-matrix exponentiation",
        2 * (clock_qubit_count + 2 * qubit_count),
        [16.0 * steps, width],
        0.0,
    )
}
