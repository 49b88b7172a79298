//! The reference simulator: one row, one gate and one amplitude at a time.
//!
//! It favors readability over speed, and every fast path is tested against it. Its gradients are finite differences, so
//! they are also independent of the engine's adjoint method.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use num_complex::Complex64;

use crate::backend::executor::SavedContext;
use crate::circuit::matrix_function::assemble_matrix;
use crate::circuit::{Action, Part};
use crate::math::matrix;
use crate::support::interrupt;
use crate::{
    Batch, Circuit, Control, Cotangent, Error, Executable, Executor, Expr, Gradients, Instruction, Matrix,
    Observable, Pauli, Precision, Readout, Result, Values,
};

/// The maximum number of qubits that the reference simulator takes; a density matrix counts its qubits twice.
pub const MAX_QUBITS: usize = 24;

/// The reference simulator as an [`Executor`]. It always computes in float64, on one thread.
#[derive(Debug, Clone, Copy)]
pub struct Reference;

impl Executor for Reference {
    fn compile(
        &self,
        circuit: &Circuit,
        readout: &Readout,
        _: Precision,
        _: usize,
    ) -> Result<Box<dyn Executable>> {
        let qubit_count = circuit.n_qubits() * if circuit.is_noisy() { 2 } else { 1 };
        if qubit_count > MAX_QUBITS {
            return Err(Error::invalid(
                "the qubits of a reference run",
                format!("at most {MAX_QUBITS}"),
                qubit_count,
            ));
        }
        Ok(Box::new(Simulation { circuit: circuit.clone(), readout: readout.clone() }))
    }
}

/// The matrix of a circuit without noise, for `inputs` and weights.
pub fn unitary(circuit: &Circuit, inputs: &[f64], weights: &[f64]) -> Result<Matrix> {
    if circuit.is_noisy() || 2 * circuit.n_qubits() > MAX_QUBITS {
        let allowed = format!("free of noise and on at most {} qubits", MAX_QUBITS / 2);
        let actual =
            format!("{} qubits{}", circuit.n_qubits(), if circuit.is_noisy() { " with noise" } else { "" });
        return Err(Error::invalid("a circuit that is converted to a matrix", allowed, actual));
    }
    Error::check_shape("the inputs", &[circuit.n_inputs()], &[inputs.len()])?;
    Error::check_shape("the weights", &[circuit.n_weights()], &[weights.len()])?;
    evolve_state(circuit, inputs, weights, Matrix::eye(1 << circuit.n_qubits()))
}

/// The final state: `state` is a density matrix if the circuit is noisy, and otherwise has kets as its columns.
fn evolve_state(circuit: &Circuit, inputs: &[f64], weights: &[f64], mut state: Matrix) -> Result<Matrix> {
    let noisy = circuit.is_noisy();
    let apply_to_state = |operator: &Matrix, targets: &[usize], controls: &[Control], state: &Matrix| {
        let left = apply_operator(operator, targets, controls, state);
        // K rho K† = (K (K rho)†)†
        if noisy {
            matrix::adjoint(&apply_operator(operator, targets, controls, &matrix::adjoint(&left)))
        } else {
            left
        }
    };
    for instruction in circuit.instructions() {
        interrupt::check()?;
        match instruction {
            Instruction::Gate(operation) => {
                for part in operation.parts() {
                    state = apply_to_state(
                        &build_part_matrix(&part, inputs, weights),
                        &part.targets,
                        &part.controls,
                        &state,
                    );
                }
            }
            Instruction::Channel(channel, qubits) => {
                let terms =
                    channel.operators().iter().map(|kraus| apply_to_state(kraus, qubits, &[], &state));
                state = terms.fold(Matrix::zeros(state.dim()), |sum, term| sum + term);
            }
            Instruction::Superoperator(parts, qubits) => {
                // The flattened density matrix is a ket with the row qubits first and then the column qubits.
                let columns = qubits.iter().map(|qubit| qubit + circuit.n_qubits());
                let targets = Vec::from_iter(qubits.iter().copied().chain(columns));
                let ket = state.flatten().insert_axis(Axis(1)).into_owned();
                let product = apply_operator(&evaluate_entries(parts, inputs, weights), &targets, &[], &ket);
                state = product.into_shape_with_order(state.dim()).expect("the sizes are equal");
                state = (matrix::adjoint(&state) + &state) * 0.5;
            }
            other => {
                return Err(Error::unsupported(
                    format!("simulating the instruction {}", other.name()),
                    "an executor accepts only gates and channels",
                ));
            }
        }
    }
    Ok(state)
}

fn evaluate_entries(parts: &[Expr], inputs: &[f64], weights: &[f64]) -> Matrix {
    assemble_matrix(&Vec::from_iter(parts.iter().map(|part| part.evaluate(inputs, weights))))
}

fn build_part_matrix(part: &Part, inputs: &[f64], weights: &[f64]) -> Matrix {
    let identity = Matrix::eye(1 << part.targets.len());
    match &part.action {
        Action::Rotation(word, angle) => {
            let (sin, cos) = (angle.evaluate(inputs, weights) / 2.0).sin_cos();
            identity * cos - Pauli::word_matrix(word) * (Complex64::I * sin)
        }
        Action::Matrix(unitary) => Matrix::clone(unitary),
        Action::Linear(parts) => evaluate_entries(parts, inputs, weights),
        Action::Swap => identity.select(Axis(0), &[0, 2, 1, 3]),
        Action::Exponential(words, angles) => {
            // exp(A) = exp(A / 64)^64, and the Taylor series of the small exponential converges quickly.
            let generator =
                words.iter().zip(angles).fold(Matrix::zeros(identity.dim()), |sum, (word, angle)| {
                    sum + Pauli::word_matrix(word) * (Complex64::I * angle.evaluate(inputs, weights) / 64.0)
                });
            let series = (1..40)
                .rev()
                .fold(identity.clone(), |tail, k| generator.dot(&tail) / f64::from(k) + &identity);
            (0..6).fold(series, |power, _| power.dot(&power))
        }
    }
}

/// The value that `qubits` have in basis state `index` of `dimension` states.
fn read_bits(index: usize, qubits: &[usize], dimension: usize) -> usize {
    qubits.iter().fold(0, |value, qubit| 2 * value + usize::from(index & (dimension >> (qubit + 1)) != 0))
}

/// `operator` on `targets`, where `controls` hold, times each column of `state`.
fn apply_operator(operator: &Matrix, targets: &[usize], controls: &[Control], state: &Matrix) -> Matrix {
    let dimension = state.nrows();
    Matrix::from_shape_fn(state.dim(), |(index, column)| {
        if controls
            .iter()
            .any(|control| (read_bits(index, &[control.qubit], dimension) == 1) != control.value)
        {
            return state[[index, column]];
        }
        let row = read_bits(index, targets, dimension);
        let term = |value: usize| {
            let differing = targets.iter().rev().enumerate().filter(|(bit, _)| (row ^ value) >> bit & 1 == 1);
            let source = differing.fold(index, |source, (_, qubit)| source ^ (dimension >> (qubit + 1)));
            operator[[row, value]] * state[[source, column]]
        };
        (0..operator.ncols()).map(term).sum()
    })
}

struct Simulation {
    circuit: Circuit,
    readout: Readout,
}

impl Simulation {
    fn simulate_row(
        &self,
        inputs: &[f64],
        weights: &[f64],
        start: Option<ArrayView1<'_, Complex64>>,
    ) -> Result<Array1<Complex64>> {
        let noisy = self.circuit.is_noisy();
        let dimension = 1 << self.circuit.n_qubits();
        let ket =
            Matrix::from_shape_fn((dimension, 1), |(i, _)| start.map_or(f64::from(i == 0).into(), |s| s[i]));
        let start = if noisy { ket.dot(&matrix::adjoint(&ket)) } else { ket };
        let state = evolve_state(&self.circuit, inputs, weights, start)?;

        // Entry (i, i) of A rho, given A times the state.
        let diagonal = |product: &Matrix, i| {
            if noisy { product[[i, i]] } else { product[[i, 0]] * state[[i, 0]].conj() }
        };
        let trace = |product: &Matrix| (0..dimension).map(|i| diagonal(product, i)).sum::<Complex64>();
        let expectation = |observable: &Observable| match observable {
            Observable::Matrix(operator, qubits) => trace(&apply_operator(operator, qubits, &[], &state)),
            Observable::Paulis(sum) => (sum.terms.iter())
                .map(|(coefficient, string)| {
                    let apply = |state, &(qubit, pauli): &(usize, Pauli)| {
                        apply_operator(&pauli.matrix(), &[qubit], &[], &state)
                    };
                    coefficient * trace(&string.factors().iter().fold(state.clone(), apply))
                })
                .sum(),
        };
        Ok(match &self.readout {
            Readout::Expectations(observables) => observables.iter().map(expectation).collect(),
            Readout::Probabilities(qubits) => {
                let mut probabilities = Array1::zeros(1 << qubits.len());
                (0..dimension)
                    .for_each(|i| probabilities[read_bits(i, qubits, dimension)] += diagonal(&state, i));
                probabilities
            }
            Readout::State => state.iter().copied().collect(),
        })
    }
}

impl Executable for Simulation {
    fn run(&self, batch: &Batch<'_>) -> Result<Values> {
        let mut values = Array2::zeros((batch.rows(), self.readout.width(&self.circuit)));
        for (row, mut out) in values.outer_iter_mut().enumerate() {
            let start = batch.states.as_ref().map(|states| states.row(row));
            out.assign(&self.simulate_row(&batch.inputs.row(row).to_vec(), batch.weights, start)?);
        }
        Ok(match self.readout {
            Readout::State => Values::Complex64(values),
            _ => Values::Real(values.mapv(|z| z.re)),
        })
    }

    fn backward(&self, batch: &Batch<'_>, cotangent: Cotangent<'_>, _: SavedContext) -> Result<Gradients> {
        let (cotangent, mut gradients) = (cotangent.to_complex(), Gradients::zeros(batch));
        for row in 0..batch.rows() {
            // All real parameters of this row, concatenated.
            let start = batch.states.iter().flat_map(|states| states.row(row)).flat_map(|z| [z.re, z.im]);
            let point: Vec<f64> =
                batch.inputs.row(row).iter().chain(batch.weights).copied().chain(start).collect();
            let loss = |index: usize, step: f64| -> Result<f64> {
                let mut point = point.clone();
                point[index] += step;
                let (inputs, rest) = point.split_at(batch.inputs.ncols());
                let (weights, start) = rest.split_at(batch.weights.len());
                let start: Array1<_> = start.chunks(2).map(|z| Complex64::new(z[0], z[1])).collect();
                let values = self.simulate_row(inputs, weights, batch.states.map(|_| start.view()))?;
                Ok(values
                    .iter()
                    .zip(cotangent.row(row))
                    .map(|(value, weight)| (weight.conj() * value).re)
                    .sum())
            };
            let derivative = |i| {
                let h = 1e-4;
                Ok((8.0 * (loss(i, h)? - loss(i, -h)?) - (loss(i, 2.0 * h)? - loss(i, -2.0 * h)?))
                    / (12.0 * h))
            };
            let derivatives = (0..point.len()).map(derivative).collect::<Result<Vec<_>>>()?;
            let (inputs, rest) = derivatives.split_at(batch.inputs.ncols());
            let (weights, start) = rest.split_at(batch.weights.len());
            gradients.inputs.row_mut(row).assign(&ndarray::aview1(inputs));
            gradients.weights.iter_mut().zip(weights).for_each(|(sum, derivative)| *sum += derivative);
            if let Some(states) = &mut gradients.states {
                states
                    .row_mut(row)
                    .iter_mut()
                    .zip(start.chunks(2))
                    .for_each(|(z, s)| *z = Complex64::new(s[0], s[1]));
            }
        }
        Ok(gradients)
    }
}
