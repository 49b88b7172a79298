//! A reference simulation of whole programs, which stores a density matrix for each value of the classical bits.

use std::collections::BTreeMap;

use ketlearn_sim::backend::reference;
use ketlearn_sim::math::matrix;
use ketlearn_sim::{Complex64, Encoding, Instruction, Matrix, NoiseModel, Observable, Pauli, Readout};
use ndarray::Array1;

use crate::cases::Case;

/// The final state of one row.
pub struct Branches {
    qubits: usize,
    /// Each has the probability of its bits as its trace.
    pub states: BTreeMap<Vec<bool>, Matrix>,
}

/// The value that `targets` have in basis state `index` of `qubit_count` qubits.
pub fn read_bits(index: usize, targets: &[usize], qubit_count: usize) -> usize {
    targets.iter().fold(0, |value, target| 2 * value + (index >> (qubit_count - 1 - target) & 1))
}

fn embed_operator(operator: &Matrix, targets: &[usize], qubit_count: usize) -> Matrix {
    let other_qubits: Vec<_> = (0..qubit_count).filter(|qubit| !targets.contains(qubit)).collect();
    Matrix::from_shape_fn((1 << qubit_count, 1 << qubit_count), |(i, j)| {
        let other_bits_match =
            read_bits(i, &other_qubits, qubit_count) == read_bits(j, &other_qubits, qubit_count);
        operator[[read_bits(i, targets, qubit_count), read_bits(j, targets, qubit_count)]]
            * f64::from(other_bits_match)
    })
}

/// `|to><from|` on one qubit.
fn build_transition_matrix(to: usize, from: usize) -> Matrix {
    Matrix::from_shape_fn((2, 2), |position| f64::from(position == (to, from)).into())
}

impl Branches {
    pub fn new(case: &Case, noise: &NoiseModel, row: usize) -> Self {
        let (circuit, inputs) = (noise.apply(&case.circuit).unwrap(), case.inputs.row(row).to_vec());
        let qubit_count = circuit.n_qubits();
        let ket = Matrix::from_shape_fn((1 << qubit_count, 1), |(i, _)| {
            case.states.as_ref().map_or(f64::from(i == 0).into(), |states| states[[row, i]])
        });
        let mut states = BTreeMap::from([(vec![false; circuit.n_bits()], ket.dot(&matrix::adjoint(&ket)))]);
        for instruction in circuit.instructions() {
            let embed = |operator: &Matrix| embed_operator(operator, &instruction.qubits(), qubit_count);
            // Each operator, with the value that it gives to the instruction's bit.
            let operators: Vec<(Matrix, Option<bool>)> = match instruction {
                Instruction::Gate(operation) | Instruction::Conditional(_, operation) => {
                    let mut single_gate = circuit.empty_like();
                    let single_gate = single_gate.append(operation.clone()).unwrap();
                    vec![(reference::unitary(single_gate, &inputs, &case.weights).unwrap(), None)]
                }
                Instruction::Channel(channel, _) => {
                    channel.operators().iter().map(|k| (embed(k), None)).collect()
                }
                Instruction::Superoperator(..) => unreachable!("a superoperator has no branches"),
                Instruction::Reset(_) => {
                    (0..2).map(|from| (embed(&build_transition_matrix(0, from)), None)).collect()
                }
                Instruction::Measure { qubit, .. } => {
                    let error = noise.readout_error(*qubit).unwrap_or_default();
                    let outcome = |(value, read): (usize, usize)| {
                        let probability = if value == read { 1.0 - error[value] } else { error[value] };
                        (embed(&build_transition_matrix(value, value)) * probability.sqrt(), Some(read == 1))
                    };
                    [(0, 0), (0, 1), (1, 0), (1, 1)].map(outcome).into()
                }
                Instruction::Encode(encoding, values, targets) => {
                    let values: Array1<_> =
                        values.iter().map(|value| value.evaluate(&inputs, &case.weights)).collect();
                    let amplitude = |i: usize| match encoding {
                        Encoding::Amplitudes => values.get(i).unwrap_or(&0.0) / values.dot(&values).sqrt(),
                        Encoding::Basis => {
                            f64::from(i as f64 == values.fold(0.0, |sum, bit| 2.0 * sum + bit))
                        }
                    };
                    let dimension = 1 << targets.len();
                    vec![(
                        embed(&Matrix::from_shape_fn((dimension, dimension), |(i, j)| {
                            (amplitude(i) * f64::from(j == 0)).into()
                        })),
                        None,
                    )]
                }
            };
            for (bits, state) in std::mem::take(&mut states) {
                let mut add = |bits, term: Matrix| {
                    *states.entry(bits).or_insert_with(|| Matrix::zeros(term.dim())) += &term
                };
                if matches!(instruction, Instruction::Conditional(all, _) if all.iter().any(|&(bit, value)| bits[bit] != value))
                {
                    add(bits, state);
                    continue;
                }
                for (operator, value) in &operators {
                    let mut bits = bits.clone();
                    value.iter().for_each(|&value| bits[instruction.bits()[0]] = value);
                    add(bits, operator.dot(&state).dot(&matrix::adjoint(operator)));
                }
            }
        }
        Self { qubits: qubit_count, states }
    }

    /// The state, summed over the classical bits.
    pub fn compute_density(&self) -> Matrix {
        self.states.values().cloned().reduce(|sum, term| sum + term).unwrap()
    }

    /// The probability of reading each value of `targets`, after a change of basis.
    pub fn compute_probabilities(
        &self,
        change: &Matrix,
        targets: &[usize],
        noise: &NoiseModel,
    ) -> Array1<f64> {
        let change = embed_operator(change, targets, self.qubits);
        let state = change.dot(&self.compute_density()).dot(&matrix::adjoint(&change));
        let likelihood = |read: usize, index: usize| -> f64 {
            let each = targets.iter().rev().enumerate().map(|(position, &qubit)| {
                let value = read_bits(index, &[qubit], self.qubits);
                let error = noise.readout_error(qubit).unwrap_or_default()[value];
                if read >> position & 1 == value { 1.0 - error } else { error }
            });
            each.product()
        };
        Array1::from_shape_fn(1 << targets.len(), |read| {
            state.diag().iter().enumerate().map(|(index, p)| p.re * likelihood(read, index)).sum()
        })
    }

    /// Expectation values or probabilities.
    pub fn compute_values(&self, readout: &Readout, noise: &NoiseModel) -> Array1<f64> {
        let expectation = |observable: &Observable| match observable {
            Observable::Matrix(operator, targets) => {
                let (values, vectors) = ketlearn_sim::math::eigh(operator).unwrap();
                self.compute_probabilities(&matrix::adjoint(&vectors), targets, noise).dot(&values)
            }
            Observable::Paulis(sum) => {
                // With readout error, a factor becomes a multiple of its Pauli operator plus a constant.
                let factor = |&(qubit, letter): &(usize, Pauli)| {
                    let [up, down] = noise.readout_error(qubit).unwrap_or_default();
                    embed_operator(
                        &(letter.matrix() * (1.0 - up - down) + Matrix::eye(2) * (down - up)),
                        &[qubit],
                        self.qubits,
                    )
                };
                let trace = |factors: &[_]| -> Complex64 {
                    factors
                        .iter()
                        .fold(self.compute_density(), |state, each| factor(each).dot(&state))
                        .diag()
                        .sum()
                };
                sum.terms.iter().map(|(coefficient, string)| coefficient * trace(string.factors()).re).sum()
            }
        };
        match readout {
            Readout::Expectations(observables) => observables.iter().map(expectation).collect(),
            Readout::Probabilities(targets) => {
                self.compute_probabilities(&Matrix::eye(1 << targets.len()), targets, noise)
            }
            Readout::State => unreachable!("a state is not real"),
        }
    }
}
