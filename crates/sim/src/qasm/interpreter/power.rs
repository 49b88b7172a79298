//! The `pow` and `inv` modifiers. A fractional power is the principal one, with eigenphases in (-pi, pi].

use std::f64::consts::TAU;
use std::mem;
use std::sync::Arc;

use super::Interpreter;
use super::angle::reduce_modulo;
use super::arithmetic::STEPS_PER_SYMBOLIC_NODE;
use super::gate::{Application, GateContext};
use crate::backend::reference;
use crate::circuit::{Body, Standard, diagonalize};
use crate::math::matrix;
use crate::qasm::budget::Budget;
use crate::qasm::condition::Condition;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::syntax::Callee;
use crate::{Circuit, Complex64, Expr, Gate, Matrix, Operation};

/// The maximum number of qubits of a gate whose matrix is diagonalized for a fractional power.
const MAX_POWER_QUBITS: usize = 6;

/// The cost of storing a matrix and multiplying it by another.
pub fn estimate_matrix_steps(matrix: &Matrix) -> usize {
    matrix.len() * (1 + matrix.nrows() / 128)
}

/// Appends an operation to the circuit whose matrix is being computed.
pub fn capture_operation(
    circuit: &mut Circuit,
    operation: Operation,
    guard: Condition,
    budget: &Budget,
) -> ReadResult<()> {
    if guard != Condition::TRUE || operation.angles.iter().any(|angle| angle.as_constant().is_none()) {
        return fail(
            "a fractional power of a gate that depends on inputs or measurements needs a standard gate with one angle",
        );
    }
    budget.add_steps(8 << (2 * circuit.n_qubits()))?;
    Ok(circuit.append(operation).map(drop)?)
}

fn as_integer(exponent: &Expr) -> Option<f64> {
    exponent.as_constant().filter(|exponent| exponent.fract() == 0.0)
}

/// The angle of a rotation with this `period` after it is raised to `exponents`, of which the last is the innermost.
fn raise_angle(angle: &Expr, period: f64, exponents: &[Expr], budget: &Budget) -> ReadResult<Expr> {
    exponents.iter().rev().try_fold(angle.clone(), |angle, exponent| {
        budget.add_steps(if angle.as_constant().and(exponent.as_constant()).is_some() {
            1
        } else {
            4 * STEPS_PER_SYMBOLIC_NODE
        })?;
        if as_integer(exponent).is_some() {
            return Ok(angle * exponent);
        }
        let principal = period / 2.0 - &reduce_modulo(&(period / 2.0 - &angle), period, budget)?;
        Ok(principal * exponent)
    })
}

/// The period of a gate with one angle.
fn get_period(gate: &Standard) -> f64 {
    let is_phase_gate =
        matches!(gate.body, Body::Rotations(factors) if factors.iter().any(|factor| factor.word.is_empty()));
    if is_phase_gate { TAU } else { 2.0 * TAU }
}

impl Interpreter<'_> {
    /// Applies a gate that is raised to `exponents`, of which the last is the innermost.
    pub(super) fn apply_power(&mut self, application: Application<'_>, exponents: &[Expr]) -> ReadResult<()> {
        let integer_power: Option<f64> = exponents.iter().map(as_integer).product();
        match (integer_power, application.callee, application.angles) {
            (Some(1.0), ..) => self.apply_gate(application),
            (Some(power @ (0.0 | -1.0)), ..) => self.repeat_gate(application, power),
            (_, Callee::Standard(gate), [angle]) => {
                let angles = &[raise_angle(angle, get_period(gate), exponents, self.budget)?];
                self.apply_gate(Application { angles, ..application })
            }
            (Some(power), ..) => self.repeat_gate(application, power),
            (None, ..) => self.apply_matrix_power(application, exponents),
        }
    }

    fn repeat_gate(&mut self, application: Application<'_>, power: f64) -> ReadResult<()> {
        let count = power.abs() as usize;
        let step_count =
            1 + application.angles.len() + application.qubits.len() + self.gate_context.controls.len();
        self.budget.add_steps(count.saturating_sub(1).saturating_mul(step_count))?;
        self.gate_context.is_inverted ^= power < 0.0;
        (0..count).try_for_each(|_| self.apply_gate(application))?;
        self.gate_context.is_inverted ^= power < 0.0;
        Ok(())
    }

    fn apply_matrix_power(&mut self, application: Application<'_>, exponents: &[Expr]) -> ReadResult<()> {
        let name = application.callee.get_signature().0;
        if exponents.iter().any(|exponent| exponent.as_constant().is_none()) {
            return fail(format!(
                "an exponent that depends on inputs needs a standard gate with one angle; got {name}"
            ));
        }
        let unitary = self.compute_matrix(application)?;
        self.budget.add_steps(8 * estimate_matrix_steps(&unitary))?;
        let (phases, vectors) =
            diagonalize(&faer::Mat::from_fn(unitary.nrows(), unitary.ncols(), |i, j| unitary[[i, j]]))?;
        let vectors = Matrix::from_shape_fn(unitary.dim(), |(i, j)| vectors[(i, j)]);
        let mut scaled_vectors = vectors.clone();
        for (mut column, phase) in scaled_vectors.columns_mut().into_iter().zip(phases) {
            column *=
                Complex64::cis(raise_angle(&phase.into(), TAU, exponents, self.budget)?.evaluate(&[], &[]));
        }
        let power = scaled_vectors.dot(&matrix::adjoint(&vectors));
        self.emit_gate(Gate::Unitary(Arc::new(power)), &[], application.qubits)
    }

    fn compute_matrix(&mut self, application: Application<'_>) -> ReadResult<Matrix> {
        let qubit_count = application.qubits.len();
        if qubit_count > MAX_POWER_QUBITS {
            return fail(format!(
                "a fractional power needs a gate on at most {MAX_POWER_QUBITS} qubits; got {qubit_count}"
            ));
        }
        let context = GateContext { capture: Some(Circuit::new(qubit_count)?), ..GateContext::default() };
        let outer_context = mem::replace(&mut self.gate_context, context);
        let outer_guard = mem::replace(&mut self.guard, Condition::TRUE);
        self.apply_gate(Application { qubits: &Vec::from_iter(0..qubit_count), ..application })?;
        self.guard = outer_guard;
        let circuit = mem::replace(&mut self.gate_context, outer_context).capture;
        Ok(reference::unitary(&circuit.expect("inner captures restore this one"), &[], &[])?)
    }
}
