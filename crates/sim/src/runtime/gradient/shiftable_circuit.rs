//! A circuit in which each use of an angle is a separate input, and the shift rules for those inputs.

use std::f64::consts::PI;
use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayViewMut1, aview1, s};
use num_complex::Complex64;

use crate::backend::columns::{Columns, Point};
use crate::circuit::matrix_exponential::Generator;
use crate::circuit::{Body, Encoding};
use crate::math::matrix;
use crate::{Circuit, Expr, Gate, Gradients, Instruction, Matrix, Operation, Pauli, Result};

/// How the state depends on one input of a shiftable circuit.
#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// As `exp(-i t G)`, where `G` has these eigenvalues, in units of 1/2, each from -2 to 2.
    Angle(Vec<i8>),
    /// As one of the values, in these columns, that are normalized into amplitudes.
    Amplitude(Range<usize>),
    /// As a coefficient of a trainable unitary, for which there is no shift rule.
    Coefficient,
    /// As the real or imaginary part of a matrix entry, in which every result is linear or quadratic.
    Entry,
}

/// What is differentiated.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// Amplitudes, which are linear in the state.
    State,
    /// Probabilities and expectation values, which are quadratic in it.
    Mean,
}

/// A trainable unitary `U`, preceded by a zero-angle probe rotation about every Pauli word. Its derivative with respect
/// to any coefficient is `U` times a combination of those words (Wiersema et al., 2024).
struct ProbedUnitary {
    generator: Generator,
    words: Vec<Vec<Pauli>>,
    probes: Range<usize>,
    coefficients: Range<usize>,
    /// -1 for an adjoint.
    sign: f64,
}

pub struct ShiftableCircuit {
    /// It has no weights.
    pub circuit: Circuit,
    /// Its inputs, as expressions of the original symbols.
    pub columns: Columns,
    pub kinds: Vec<Kind>,
    /// The columns whose derivatives are required.
    pub differentiated: Vec<usize>,
    probed: Vec<ProbedUnitary>,
}

/// Returns the eigenvalues, in units of 1/2, of the generator of one angle.
fn compute_eigenvalues(operation: &Operation, angle: usize) -> Vec<i8> {
    let (mut offset, mut amplitude, mut controlled) = (0.0, 0.0, !operation.controls.is_empty());
    let mut add = |word: &[Pauli], scale: f64| {
        *if word.iter().all(|&p| p == Pauli::I) { &mut offset } else { &mut amplitude } += scale
    };
    match &operation.gate {
        Gate::Standard(gate) => {
            controlled |= gate.controls > 0;
            let factors = if let Body::Rotations(factors) = gate.body { factors } else { &[] };
            factors
                .iter()
                .filter(|factor| factor.angle == angle)
                .for_each(|factor| add(factor.word, factor.scale));
        }
        Gate::PauliRotation(word) => add(word, 1.0),
        Gate::Multiplexed { axis, selects } => {
            controlled |= *selects > 0;
            add(&[*axis], 1.0);
        }
        Gate::Unitary(_) | Gate::Exponential(_) | Gate::Linear(_) => {
            unreachable!("these have no rotation angles")
        }
    }
    [offset - amplitude, offset + amplitude]
        .into_iter()
        .map(|eigenvalue| eigenvalue as i8)
        .chain(controlled.then_some(0))
        .collect()
}

impl ShiftableCircuit {
    /// Makes every symbolic angle an input. `requires_gradient` selects the angles to differentiate. With `probe`,
    /// probe rotations make trainable unitaries differentiable by shifts.
    pub fn new(original: &Circuit, requires_gradient: impl Fn(&Expr) -> bool, probe: bool) -> Result<Self> {
        let mut circuit = Circuit::new(original.n_qubits())?;
        let (mut columns, mut probed) = (Vec::<(Expr, Kind, bool)>::new(), Vec::new());
        for instruction in original.instructions() {
            let mut instruction = instruction.clone();
            if instruction.expressions().iter().all(|angle| angle.as_constant().is_some()) {
                circuit.append(instruction)?;
                continue;
            }
            let any_differentiated = instruction
                .expressions()
                .iter()
                .any(|angle| angle.as_constant().is_none() && requires_gradient(angle));
            let operation = match &instruction {
                Instruction::Gate(operation) | Instruction::Conditional(_, operation) => {
                    Some(operation.clone())
                }
                _ => None,
            };
            if let Some(operation @ Operation { gate: Gate::Exponential(gate_words), .. }) = &operation
                && probe
                && any_differentiated
            {
                let (words, first) = (Pauli::all_words(operation.qubits.len()), columns.len());
                for (word, angle) in words.iter().zip(circuit.inputs(words.len())?) {
                    let rotation = Operation {
                        gate: Gate::PauliRotation(word.clone()),
                        angles: vec![angle],
                        adjoint: false,
                        ..operation.clone()
                    };
                    columns.push((0.0.into(), Kind::Angle(compute_eigenvalues(&rotation, 0)), true));
                    circuit.append(match &instruction {
                        Instruction::Conditional(condition, _) => {
                            Instruction::Conditional(condition.clone(), rotation)
                        }
                        _ => rotation.into(),
                    })?;
                }
                let (probes, coefficients) =
                    (first..columns.len(), columns.len()..columns.len() + gate_words.len());
                let sign = if operation.adjoint { -1.0 } else { 1.0 };
                probed.push(ProbedUnitary {
                    generator: Generator::new(gate_words),
                    words,
                    probes,
                    coefficients,
                    sign,
                });
            }
            let column_range = columns.len()..columns.len() + instruction.expressions().len();
            let has_entries = instruction.is_unconstrained();
            for (index, angle) in instruction.expressions_mut().iter_mut().enumerate() {
                let kind = match &operation {
                    _ if has_entries => Kind::Entry,
                    None => Kind::Amplitude(column_range.clone()),
                    Some(Operation { gate: Gate::Exponential(_), .. }) => Kind::Coefficient,
                    Some(_) if angle.as_constant().is_some() => continue,
                    Some(operation) => Kind::Angle(compute_eigenvalues(operation, index)),
                };
                let is_differentiated =
                    angle.as_constant().is_none() && requires_gradient(angle) && kind != Kind::Coefficient;
                columns.push((
                    std::mem::replace(angle, circuit.inputs(1)?.remove(0)),
                    kind,
                    is_differentiated,
                ));
            }
            circuit.append(instruction)?;
        }
        let differentiated =
            columns.iter().enumerate().filter(|(_, column)| column.2).map(|(index, _)| index).collect();
        let (expressions, kinds) =
            columns.into_iter().map(|(expression, kind, _)| (expression, kind)).unzip();
        Ok(Self { circuit, columns: Columns::new(expressions), kinds, differentiated, probed })
    }

    /// Counts the shifts in the [rules](Self::get_shift_rule) of all differentiated columns.
    pub fn count_runs(&self, target: Target) -> usize {
        let runs = |&column: &usize| match self.kinds[column] {
            Kind::Amplitude(_) => 3,
            _ => self.get_shift_rule(column, aview1(&[]), target).len(),
        };
        self.differentiated.iter().map(runs).sum()
    }

    /// Fails, and names the row, if some amplitudes at `point` are all zero.
    pub fn check_amplitudes(&self, point: &Point, first_row: usize) -> Result<()> {
        let registers = self.kinds.iter().enumerate().filter_map(|(column, kind)| match kind {
            Kind::Amplitude(column_range) if column_range.start == column => Some(column_range),
            _ => None,
        });
        for column_range in registers {
            let values = point.values.slice(s![.., column_range.clone()]);
            if let Some(row) = values.outer_iter().position(|row| row.iter().all(|&x| x == 0.0)) {
                return Err(Encoding::create_zero_norm_error(Some(first_row + row)));
            }
        }
        Ok(())
    }

    /// Returns the shifts of `column` from `point`, with weights such that the weighted results sum to the derivative.
    pub fn get_shift_rule(
        &self,
        column: usize,
        point: ArrayView1<'_, f64>,
        target: Target,
    ) -> Vec<(f64, f64)> {
        match &self.kinds[column] {
            Kind::Angle(eigenvalues) => {
                let mut frequencies: Vec<_> = match target {
                    Target::State => eigenvalues.iter().map(|eigenvalue| eigenvalue.abs()).collect(),
                    Target::Mean => eigenvalues
                        .iter()
                        .flat_map(|a| eigenvalues.iter().map(move |b| (a - b).abs()))
                        .collect(),
                };
                frequencies.retain(|&eigenvalue| eigenvalue != 0);
                let (Some(&base), Some(&top)) = (frequencies.iter().min(), frequencies.iter().max()) else {
                    return vec![];
                };
                // The rule for equidistant frequencies (Wierichs et al., 2022), with shifts within half a period.
                let (count, base) = (f64::from(top / base), f64::from(base) / 2.0);
                let pair = |k: i8| {
                    let phase = f64::from(2 * k + 1) * PI / (2.0 * count);
                    let weight =
                        base * f64::from(1 - 2 * (k % 2)) / (4.0 * count * (phase / 2.0).sin().powi(2));
                    [(phase / base, weight), (-phase / base, -weight)]
                };
                (0..count as i8).flat_map(pair).collect()
            }
            Kind::Amplitude(register) => {
                // Without the normalization, the result is linear or quadratic in the value, and a central difference
                // is exact.
                let (norm, power) = (
                    crate::math::array_norm(point.slice(s![register.clone()])),
                    if target == Target::Mean { 2 } else { 1 },
                );
                let unit = point[column] / norm;
                let one_sided =
                    |sign: f64| (sign * norm / 2.0, sign * (1.25 + sign * unit).sqrt().powi(power) / norm);
                vec![one_sided(1.0), one_sided(-1.0), (0.0, -f64::from(power) * unit / norm)]
            }
            Kind::Entry => vec![(0.5, 1.0), (-0.5, -1.0)],
            Kind::Coefficient => unreachable!("coefficients are reached through their probes"),
        }
    }

    /// Computes the gradients of the original symbols from the `derivatives` of the differentiated columns.
    pub fn pull_back(&self, point: &Point, mut derivatives: Array2<f64>) -> Result<Gradients> {
        for probed in &self.probed {
            for (values, derivatives) in point.values.outer_iter().zip(derivatives.outer_iter_mut()) {
                probed.resolve_coefficients(values, derivatives)?;
            }
        }
        Ok(self.columns.pull_back(point, derivatives.view()))
    }
}

impl ProbedUnitary {
    /// Computes the `derivatives` of the coefficients from those of the probe rotations.
    fn resolve_coefficients(
        &self,
        values: ArrayView1<'_, f64>,
        mut derivatives: ArrayViewMut1<'_, f64>,
    ) -> Result<()> {
        let dimension = self.generator.dimension;
        // The loss changes by Re sum(A ∘ response) when the gate becomes U (1 + A).
        let mut response = Matrix::zeros((dimension, dimension));
        for (word, probe) in
            self.words.iter().zip(self.probes.clone()).filter(|(_, probe)| derivatives[*probe] != 0.0)
        {
            response.scaled_add(
                Complex64::I * 2.0 * derivatives[probe] / dimension as f64,
                &Pauli::word_matrix(word).t(),
            );
        }
        let spectrum =
            self.generator.diagonalize(self.coefficients.clone().map(|column| self.sign * values[column]))?;
        let cross = matrix::adjoint(&spectrum.unitary()).t().dot(&response);
        for (column, gradient) in
            self.coefficients.clone().zip(self.generator.compute_gradients(&spectrum, &cross))
        {
            derivatives[column] = self.sign * gradient;
        }
        Ok(())
    }
}
