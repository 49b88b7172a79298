//! Seeded random circuits, readouts and batches.

use std::f64::consts::PI;
use std::sync::Arc;

use ketlearn_sim::circuit::expr::Function;
use ketlearn_sim::circuit::{Body, TABLE};
use ketlearn_sim::math::matrix;
use ketlearn_sim::support::random::{Stream, stream};
use ketlearn_sim::{
    Batch, Channel, Circuit, Complex64, Control, Expr, Gate, Instruction, Matrix, Observable, Operation,
    Pauli, PauliString, PauliSum, Readout,
};
use ndarray::{Array2, s};
use rand::prelude::*;

/// The gates that a case is drawn from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    /// Every kind of gate, with any controls.
    Any,
    /// Gates with real matrices.
    Real,
    /// Whole layers of one gate, as in an ansatz.
    Layered,
    /// Every kind of gate, and channels.
    Noisy,
    /// Blocks that each finish with one qubit, as in a tree or a ladder, and sometimes channels.
    Tree,
    /// Every kind of gate, and matrices that are arguments and not unitary.
    Linear,
    /// The same, with channels and with superoperators that are arguments.
    Superoperator,
}

pub struct Case {
    pub circuit: Circuit,
    pub readout: Readout,
    pub inputs: Array2<f64>,
    pub weights: Vec<f64>,
    pub states: Option<Array2<Complex64>>,
    pub cotangent: Array2<Complex64>,
}

struct CaseGenerator {
    rng: Stream,
    qubits: usize,
    x: Vec<Expr>,
    w: Vec<Expr>,
}

impl Case {
    pub fn new(seed: u64, family: Family, qubit_count: usize, row_count: usize) -> Self {
        let mut circuit = Circuit::new(qubit_count).unwrap();
        let (x, w) = (circuit.inputs(2).unwrap(), circuit.weights("weights", &[3]).unwrap());
        let mut generator = CaseGenerator { rng: stream(seed, "case", 0, 0), qubits: qubit_count, x, w };
        if family == Family::Tree {
            circuit.extend(generator.draw_tree()).unwrap();
        }
        for _ in 0..generator
            .rng
            .random_range(0..if family == Family::Layered { 12 } else { 8 * generator.qubits + 4 })
        {
            for instruction in generator.draw_instructions(family) {
                circuit.append(instruction).unwrap();
            }
        }
        let readout = generator.draw_readout();
        let inputs = Array2::from_shape_simple_fn((row_count, 2), || generator.draw_number());
        let weights = (0..3).map(|_| generator.draw_number()).collect();
        let states = (qubit_count <= 4 && generator.rng.random_bool(0.3))
            .then(|| generator.draw_states(row_count, family == Family::Real));
        let cotangent = generator.draw_gaussian((row_count, readout.width(&circuit)));
        Self { circuit, readout, inputs, weights, states, cotangent }
    }

    pub fn batch(&self) -> Batch<'_> {
        Batch {
            states: self.states.as_ref().map(|states| states.view()),
            ..Batch::new(self.inputs.view(), &self.weights)
        }
    }
}

impl CaseGenerator {
    /// An angle's value: often one at which a cosine or a sine vanishes.
    fn draw_number(&mut self) -> f64 {
        if self.rng.random_bool(0.25) {
            PI * f64::from(self.rng.random_range(-2..=2))
        } else {
            self.rng.random_range(-4.0..4.0)
        }
    }

    fn draw_angle(&mut self, per_row: bool) -> Expr {
        let (x, w) =
            (self.x.choose(&mut self.rng).unwrap().clone(), self.w.choose(&mut self.rng).unwrap().clone());
        match self.rng.random_range(0..if per_row { 8 } else { 4 }) {
            0 => self.draw_number().into(),
            1 | 2 => w,
            3 => (w.pow(2.0) + 1.0).apply(Function::Sqrt) - 0.3,
            4 | 5 => x,
            6 => x.apply(Function::Sin) * w + &self.x[0],
            _ => x / (w.apply(Function::Cos) + 2.0),
        }
    }

    fn draw_qubits(&mut self, max_count: usize) -> Vec<usize> {
        let mut qubits: Vec<_> = (0..self.qubits).collect();
        qubits.shuffle(&mut self.rng);
        qubits.truncate(self.rng.random_range(1..=max_count));
        qubits
    }

    fn draw_word(&mut self, len: usize) -> Vec<Pauli> {
        (0..len).map(|_| *[Pauli::I, Pauli::X, Pauli::Y, Pauli::Z].choose(&mut self.rng).unwrap()).collect()
    }

    fn draw_gaussian(&mut self, shape: (usize, usize)) -> Matrix {
        let mut normal = || self.rng.sample::<f64, _>(rand_distr::StandardNormal);
        Matrix::from_shape_simple_fn(shape, || Complex64::new(normal(), normal()))
    }

    fn draw_hermitian(&mut self, qubit_count: usize) -> Matrix {
        let random_matrix = self.draw_gaussian((1 << qubit_count, 1 << qubit_count));
        matrix::adjoint(&random_matrix) + random_matrix
    }

    fn draw_unitary(&mut self, qubit_count: usize) -> Matrix {
        ketlearn_sim::math::eigh(&self.draw_hermitian(qubit_count)).unwrap().1
    }

    /// The entries of a matrix on `qubit_count` qubits: a unitary, perturbed by expressions and sometimes singular.
    fn draw_entries(&mut self, qubit_count: usize) -> Vec<Expr> {
        let (unitary, per_row) = (self.draw_unitary(qubit_count), self.rng.random());
        let (scale, zero_row) = (0.3 / unitary.nrows() as f64, self.rng.random_range(0..4 * unitary.nrows()));
        let parts = unitary.indexed_iter().flat_map(|((row, _), z)| [(row, z.re), (row, z.im)]);
        let perturb = |(row, part): (usize, f64)| match row == zero_row {
            true => 0.0.into(),
            false => self.draw_angle(per_row).apply(Function::Sin).scaled(scale) + part,
        };
        parts.map(perturb).collect()
    }

    fn draw_states(&mut self, row_count: usize, real: bool) -> Matrix {
        let mut states =
            self.draw_gaussian((row_count, 1 << self.qubits)).mapv(|z| if real { z.re.into() } else { z });
        for mut state in states.outer_iter_mut() {
            let norm = state.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
            state.mapv_inplace(|z| z / norm);
        }
        states
    }

    fn draw_instructions(&mut self, family: Family) -> Vec<Instruction> {
        if family == Family::Layered {
            return self.draw_layer();
        }
        if family == Family::Superoperator && self.rng.random_bool(0.15) {
            let qubits = self.draw_qubits(self.qubits.min(2));
            return vec![Instruction::Superoperator(self.draw_entries(2 * qubits.len()), qubits)];
        }
        if matches!(family, Family::Linear | Family::Superoperator) && self.rng.random_bool(0.15) {
            let qubits = self.draw_qubits(4);
            let (targets, controls) = qubits.split_at(self.rng.random_range(1..=qubits.len().min(3)));
            let entries = self.draw_entries(targets.len());
            let mut operation = Operation::new(Gate::Linear(targets.len()), entries, targets.to_vec());
            operation.adjoint = self.rng.random();
            let controls = controls.iter().map(|&qubit| Control { qubit, value: self.rng.random() });
            return vec![operation.controlled(controls).into()];
        }
        if matches!(family, Family::Noisy | Family::Superoperator) && self.rng.random_bool(0.3) {
            // The blocks of a column of a larger unitary are a complete set.
            let qubits = self.draw_qubits(2);
            let (dimension, dilation) = (1 << qubits.len(), self.draw_unitary(qubits.len() + 1));
            let operators =
                [0, dimension].map(|top| dilation.slice(s![top..top + dimension, ..dimension]).to_owned());
            return vec![Instruction::Channel(Channel::kraus("random", &operators).unwrap(), qubits)];
        }
        let width = self.rng.random_range(1..=3);
        let (gate, angle_count, needed) = match self
            .rng
            .random_range(0..if family == Family::Real { 16 } else { 20 })
        {
            16 => (Gate::PauliRotation(self.draw_word(width + 1)), 1, width + 1),
            17 => (Gate::Unitary(Arc::new(self.draw_unitary(width))), 0, width),
            18 => {
                (Gate::Exponential((0..3).map(|_| self.draw_word(width.min(2))).collect()), 3, width.min(2))
            }
            19 => (
                Gate::Multiplexed { axis: self.draw_word(1)[0], selects: width - 1 },
                1 << (width - 1),
                width,
            ),
            _ => {
                let is_real = |body: Body| match body {
                    Body::Fixed(entries) => entries.as_flattened().iter().all(|z| z.im == 0.0),
                    Body::Swap => true,
                    Body::Rotations(factors) => factors.iter().all(|factor| factor.word == [Pauli::Y]),
                };
                let rows = TABLE.iter().filter(|gate| family != Family::Real || is_real(gate.body));
                let gate = rows.choose(&mut self.rng).unwrap();
                (Gate::Standard(gate), gate.angles.len(), gate.qubits())
            }
        };
        let mut qubits: Vec<_> = (0..self.qubits).collect();
        qubits.shuffle(&mut self.rng);
        let Some((targets, others)) = qubits.split_at_checked(needed) else { return vec![] };
        let extra = if self.rng.random_bool(0.2) { self.rng.random_range(0..=others.len()) } else { 0 };
        let per_row = self.rng.random();
        let mut operation =
            Operation::new(gate, (0..angle_count).map(|_| self.draw_angle(per_row)), targets.to_vec());
        operation.adjoint = self.rng.random_bool(0.2);
        vec![
            operation
                .controlled(others[..extra].iter().map(|&qubit| Control { qubit, value: self.rng.random() }))
                .into(),
        ]
    }

    /// Leaves two qubits live, for the gates and the readout that are drawn next.
    fn draw_tree(&mut self) -> Vec<Instruction> {
        let (mut all, qubit_count) = (Vec::new(), std::mem::replace(&mut self.qubits, 2));
        let noise = self.rng.random_bool(0.3).then(|| Channel::amplitude_damping(0.2).unwrap());
        for child in (2..qubit_count).rev() {
            let parent = self.rng.random_range(child.saturating_sub(3)..child);
            for (name, on) in [
                ("rx", &[child][..]),
                ("ry", &[parent]),
                ("cry", &[child, parent]),
                ("rxx", &[parent, child]),
            ] {
                let gate = Gate::Standard(ketlearn_sim::circuit::Standard::named(name).unwrap());
                all.push(Operation::new(gate, [self.draw_angle(true)], on.to_vec()).into());
            }
            all.extend(
                noise
                    .clone()
                    .filter(|_| qubit_count < 7)
                    .map(|noise| Instruction::Channel(noise, vec![parent])),
            );
        }
        all
    }

    fn draw_layer(&mut self) -> Vec<Instruction> {
        let names = ["rx", "ry", "rz", "rot", "h", "cx", "cx", "cz", "rzz", "rxx", "crz"];
        let gate = ketlearn_sim::circuit::Standard::named(names.choose(&mut self.rng).unwrap()).unwrap();
        let (per_row, qubit_count) = (self.rng.random_bool(0.3), self.qubits);
        let on = |first: usize| {
            let angles: Vec<_> = gate.angles.iter().map(|_| self.draw_angle(per_row)).collect();
            Operation::new(
                Gate::Standard(gate),
                angles,
                (0..gate.qubits()).map(|k| (first + k) % qubit_count),
            )
            .into()
        };
        (0..if gate.qubits() <= qubit_count { qubit_count } else { 0 }).map(on).collect()
    }

    fn draw_observable(&mut self) -> Observable {
        if self.rng.random_bool(0.25) {
            let qubits = self.draw_qubits(3);
            return Observable::Matrix(Arc::new(self.draw_hermitian(qubits.len()) * 0.2), qubits);
        }
        let (count, diagonal) = (self.rng.random_range(1..4), self.rng.random_bool(0.4));
        let mut term = || {
            let qubits = self.draw_qubits(4);
            let word = if diagonal { vec![Pauli::Z; qubits.len()] } else { self.draw_word(qubits.len()) };
            (self.rng.random_range(-1.0..1.0), PauliString::new(qubits.into_iter().zip(word)).unwrap())
        };
        PauliSum { terms: (0..count).map(|_| term()).collect() }.into()
    }

    fn draw_readout(&mut self) -> Readout {
        match self.rng.random_range(0..4) {
            0 => Readout::State,
            1 => Readout::Probabilities(self.draw_qubits(self.qubits)),
            _ => Readout::Expectations(
                (0..self.rng.random_range(1..4)).map(|_| self.draw_observable()).collect(),
            ),
        }
    }
}
