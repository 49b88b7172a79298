//! Random cases with features that only a `Program` supports: encodings, named channels, measurements and conditions.

use ketlearn_sim::circuit::expr::Function;
use ketlearn_sim::support::random::{Stream, stream};
use ketlearn_sim::{Channel, Circuit, Encoding, Expr, Instruction, NoiseModel, Options, Readout};
use rand::prelude::*;

use crate::cases::{Case, Family};

/// The features of a case other than gates.
#[derive(Debug, Clone, Copy, Default)]
pub struct CaseFeatures {
    pub encodings: bool,
    pub noise: bool,
    pub measurements: bool,
}

impl CaseFeatures {
    /// Cycles through all combinations by `seed`.
    pub fn cycle(seed: u64) -> Self {
        Self { encodings: seed & 1 != 0, noise: seed & 2 != 0, measurements: seed & 4 != 0 }
    }

    /// A case of one to three qubits, and options that hold its noise model.
    pub fn draw_case(self, seed: u64, row_count: usize) -> (Case, Options) {
        let rng = &mut stream(seed, "extras", 0, 0);
        let family = if self.noise && rng.random() { Family::Noisy } else { Family::Any };
        let mut case = Case::new(seed, family, rng.random_range(1..=3), row_count);
        let mut circuit = case.circuit.empty_like();
        if self.encodings {
            case.states = None;
            append_encodings(&mut circuit, rng);
        }
        let mut events = if self.measurements { rng.random_range(1..=5) } else { 0 };
        let (qubit_count, instructions) = (circuit.n_qubits(), case.circuit.instructions());
        for index in 0..=instructions.len() {
            while events > 0 && rng.random_range(index..=instructions.len() + 1) < index + events {
                let (qubit, bit) = (rng.random_range(0..qubit_count), rng.random_range(0..2));
                let measure = Instruction::Measure { qubit, bit };
                let choices = [
                    vec![measure.clone()],
                    vec![Instruction::Reset(qubit)],
                    vec![measure.clone(), Instruction::Reset(qubit)],
                    vec![measure],
                ];
                circuit.extend(choices.choose(rng).unwrap().clone()).unwrap();
                events -= 1;
            }
            let step = instructions.get(index).cloned().map(|step| match step {
                Instruction::Gate(operation) if self.measurements && rng.random_bool(0.3) => {
                    let bits = [&[0][..], &[1], &[1, 0], &[2]].choose(rng).unwrap().iter();
                    Instruction::Conditional(bits.map(|&bit| (bit, rng.random())).collect(), operation)
                }
                other => other,
            });
            circuit.extend(step).unwrap();
        }
        let noise = if self.noise { draw_noise_model(rng) } else { NoiseModel::default() };
        case.circuit = circuit;
        if matches!(case.readout, Readout::State) && (self.noise || self.measurements) {
            case.read_probabilities();
        }
        (case, Options { noise, ..crate::create_default_options() })
    }
}

impl Case {
    /// Reads the probabilities of all qubits.
    pub fn read_probabilities(&mut self) {
        self.readout = Readout::Probabilities((0..self.circuit.n_qubits()).collect());
        self.cotangent.slice_collapse(ndarray::s![.., ..1 << self.circuit.n_qubits()]);
    }
}

/// Splits the qubits into registers, most of which get amplitudes that depend on inputs and weights.
fn append_encodings(circuit: &mut Circuit, rng: &mut Stream) {
    let (x, w) = (circuit.input_symbols(), circuit.weight_symbols());
    let mut qubits: Vec<_> = (0..circuit.n_qubits()).collect();
    qubits.shuffle(rng);
    for register in qubits.chunks(rng.random_range(1..=3)) {
        let instruction = if rng.random_bool(0.2) {
            let bit = |x: &Expr| x.apply(Function::Exp).apply(Function::Sign);
            let bits = register.iter().map(|_| if rng.random() { bit(&x[0]) } else { 0.0.into() });
            Instruction::Encode(Encoding::Basis, bits.collect(), register.into())
        } else {
            let choices = [x[0].clone(), w[0].clone(), &x[1] * &w[1], 0.0.into(), (-0.7).into()];
            let count = rng.random_range(0..1 << register.len());
            let mut values: Vec<_> = (0..count).map(|_| choices.choose(rng).unwrap().clone()).collect();
            values.push((&x[0] + &w[2]).apply(Function::Cos) - 2.0);
            values.shuffle(rng);
            Instruction::Encode(Encoding::Amplitudes, values, register.into())
        };
        circuit.append(instruction).unwrap();
    }
}

fn draw_noise_model(rng: &mut Stream) -> NoiseModel {
    let channels = [
        Channel::depolarizing(0.1, 1),
        Channel::depolarizing(0.3, 2),
        Channel::bit_flip(0.05),
        Channel::phase_flip(0.1),
        Channel::amplitude_damping(0.1),
        Channel::phase_damping(0.2),
        Channel::thermal_relaxation(10.0, 7.0, 0.5, 0.3),
    ];
    let mut noise = NoiseModel::default();
    let qubits = rng.random_bool(0.5).then_some(&[0, 2][..]);
    noise.add(channels.choose(rng).unwrap().clone().unwrap(), None, qubits).unwrap();
    noise.add(Channel::bit_flip(0.1).unwrap(), Some(&["measure", "reset"]), Some(&[1])).unwrap();
    if rng.random() {
        noise.add_readout_error(0.1, 0.25, Some(&[0, 1])).unwrap();
    }
    noise
}
