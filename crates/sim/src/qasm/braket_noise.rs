//! The channels of `#pragma braket noise`, with Braket's parameter conventions.

use crate::circuit::noise::check_probability;
use crate::{Channel, Error, Pauli, Result};

pub struct NoiseKind {
    pub name: &'static str,
    model: Model,
}

enum Model {
    /// Pauli errors. The first list has the words whose total probability is the first argument, and so on.
    PauliErrors(&'static [&'static str]),
    /// All Pauli errors on this many qubits, with the argument as their total probability.
    Depolarizing(usize),
    AmplitudeDamping,
    GeneralizedAmplitudeDamping,
    PhaseDamping,
    /// The arguments are Kraus operators.
    Kraus,
}

pub static NOISE_KINDS: [NoiseKind; 10] = [
    NoiseKind { name: "bit_flip", model: Model::PauliErrors(&["X"]) },
    NoiseKind { name: "phase_flip", model: Model::PauliErrors(&["Z"]) },
    NoiseKind { name: "pauli_channel", model: Model::PauliErrors(&["X", "Y", "Z"]) },
    NoiseKind { name: "two_qubit_dephasing", model: Model::PauliErrors(&["IZ ZI ZZ"]) },
    NoiseKind { name: "depolarizing", model: Model::Depolarizing(1) },
    NoiseKind { name: "two_qubit_depolarizing", model: Model::Depolarizing(2) },
    NoiseKind { name: "amplitude_damping", model: Model::AmplitudeDamping },
    NoiseKind { name: "generalized_amplitude_damping", model: Model::GeneralizedAmplitudeDamping },
    NoiseKind { name: "phase_damping", model: Model::PhaseDamping },
    NoiseKind { name: "kraus", model: Model::Kraus },
];

impl NoiseKind {
    pub fn takes_matrices(&self) -> bool {
        matches!(self.model, Model::Kraus)
    }

    /// The channel for these probabilities.
    pub fn build_channel(&self, arguments: &[f64]) -> Result<Channel> {
        for (index, &argument) in arguments.iter().enumerate() {
            check_probability(&format!("argument {index} of {}", self.name), argument)?;
        }
        match (&self.model, arguments) {
            (Model::PauliErrors(groups), _) if groups.len() == arguments.len() => {
                let groups = groups.iter().map(|group| group.split(' ').map(Pauli::word).collect());
                self.mix_errors(&groups.collect::<Result<Vec<_>>>()?, arguments)
            }
            (&Model::Depolarizing(qubit_count), [_]) => {
                self.mix_errors(&[Pauli::all_words(qubit_count).split_off(1)], arguments)
            }
            (Model::AmplitudeDamping, &[gamma]) => Channel::amplitude_damping(gamma),
            (Model::PhaseDamping, &[gamma]) => Channel::phase_damping(gamma),
            (Model::GeneralizedAmplitudeDamping, &[gamma, probability]) => {
                let (decay, x) = (Channel::amplitude_damping(gamma)?, Pauli::X.matrix());
                let operators = decay.operators().iter().flat_map(|operator| {
                    [operator * probability.sqrt(), x.dot(operator).dot(&x) * (1.0 - probability).sqrt()]
                });
                Channel::kraus(self.name, &Vec::from_iter(operators))
            }
            (model, _) => {
                let expected = match model {
                    Model::PauliErrors(groups) => groups.len(),
                    Model::GeneralizedAmplitudeDamping => 2,
                    _ => 1,
                };
                Err(Error::invalid(
                    format!("the number of arguments of {}", self.name),
                    expected,
                    arguments.len(),
                ))
            }
        }
    }

    /// Each group's probability is divided equally among its Pauli words. The remainder is the identity's.
    fn mix_errors(&self, groups: &[Vec<Vec<Pauli>>], probabilities: &[f64]) -> Result<Channel> {
        let total: f64 = probabilities.iter().sum();
        if total > 1.0 + 1e-12 {
            return Err(Error::invalid(
                format!("the sum of the arguments of {}", self.name),
                "at most 1",
                total,
            ));
        }
        let identity = Pauli::word_matrix(&vec![Pauli::I; groups[0][0].len()]);
        let mut operators = vec![identity * (1.0 - total).max(0.0).sqrt()];
        for (words, probability) in groups.iter().zip(probabilities) {
            let amplitude = (probability / words.len() as f64).sqrt();
            operators.extend(words.iter().map(|word| Pauli::word_matrix(word) * amplitude));
        }
        Channel::kraus(self.name, &operators)
    }
}
