//! Named channels.

use ndarray::array;
use num_complex::Complex64;

use super::check_probability;
use crate::circuit::MAX_CHANNEL_QUBITS;
use crate::{Channel, Error, Matrix, Pauli, Result};

fn to_complex(entries: ndarray::Array2<f64>) -> Matrix {
    entries.mapv(Complex64::from)
}

/// Relaxation with probability `gamma` towards a state that is `|1>` with probability `excited`.
fn build_damping_kraus(gamma: f64, excited: f64) -> [Matrix; 4] {
    let (no_jump, jump) = ((1.0 - gamma).sqrt(), gamma.sqrt());
    let (down, up) = ((1.0 - excited).sqrt(), excited.sqrt());
    [
        to_complex(array![[1.0, 0.0], [0.0, no_jump]] * down),
        to_complex(array![[0.0, jump], [0.0, 0.0]] * down),
        to_complex(array![[no_jump, 0.0], [0.0, 1.0]] * up),
        to_complex(array![[0.0, 0.0], [jump, 0.0]] * up),
    ]
}

fn build_pauli_kraus(pauli: Pauli, probability: f64) -> [Matrix; 2] {
    [Pauli::I.matrix() * (1.0 - probability).sqrt(), pauli.matrix() * probability.sqrt()]
}

impl Channel {
    /// `rho -> (1 - p) rho + p I / 2^qubit_count`, as in Qiskit Aer. On one qubit, PennyLane's and Cirq's parameter
    /// is `3 p / 4`.
    pub fn depolarizing(p: f64, qubit_count: usize) -> Result<Self> {
        check_probability("the probability of depolarizing", p)?;
        if !(1..=MAX_CHANNEL_QUBITS).contains(&qubit_count) {
            let allowed = format!("from 1 to {MAX_CHANNEL_QUBITS}");
            return Err(Error::invalid("the number of qubits of depolarizing", allowed, qubit_count));
        }
        let words = Pauli::all_words(qubit_count);
        let word_probability = p / words.len() as f64;
        let weight = |index| if index == 0 { 1.0 - p + word_probability } else { word_probability };
        let operators =
            words.iter().enumerate().map(|(index, word)| Pauli::word_matrix(word) * weight(index).sqrt());
        Self::kraus("depolarizing", &operators.collect::<Vec<_>>())
    }

    /// X with probability `p`.
    pub fn bit_flip(p: f64) -> Result<Self> {
        check_probability("the probability of bit_flip", p)?;
        Self::kraus("bit_flip", &build_pauli_kraus(Pauli::X, p))
    }

    /// Z with probability `p`.
    pub fn phase_flip(p: f64) -> Result<Self> {
        check_probability("the probability of phase_flip", p)?;
        Self::kraus("phase_flip", &build_pauli_kraus(Pauli::Z, p))
    }

    /// Decay from `|1>` to `|0>` with probability `gamma`.
    pub fn amplitude_damping(gamma: f64) -> Result<Self> {
        check_probability("gamma of amplitude_damping", gamma)?;
        Self::kraus("amplitude_damping", &build_damping_kraus(gamma, 0.0)[..2])
    }

    /// Loss of coherence: off-diagonal entries shrink by `sqrt(1 - gamma)`.
    pub fn phase_damping(gamma: f64) -> Result<Self> {
        check_probability("gamma of phase_damping", gamma)?;
        Self::kraus("phase_damping", &build_pauli_kraus(Pauli::Z, (1.0 - (1.0 - gamma).sqrt()) / 2.0))
    }

    /// Idling for `time`: populations relax as `exp(-time / t1)` towards `excited_population`, and coherences decay as
    /// `exp(-time / t2)`. The three times have the same unit, and `t1` and `t2` may be infinite.
    pub fn thermal_relaxation(t1: f64, t2: f64, time: f64, excited_population: f64) -> Result<Self> {
        check_probability("the excited population of thermal_relaxation", excited_population)?;
        let rules = [
            ("t1", t1 > 0.0, "positive", t1),
            ("t2", t2 > 0.0 && t2 <= 2.0 * t1, "positive and at most twice t1", t2),
            ("the time", time >= 0.0 && time.is_finite(), "finite and not negative", time),
        ];
        if let Some((name, _, allowed, value)) = rules.into_iter().find(|rule| !rule.1) {
            return Err(Error::invalid(format!("{name} of thermal_relaxation"), allowed, value));
        }
        // Damping alone shrinks coherences as exp(-time / (2 t1)). A phase flip supplies the rest.
        let dephasing = build_pauli_kraus(Pauli::Z, -(time / (2.0 * t1) - time / t2).min(0.0).exp_m1() / 2.0);
        let damping = build_damping_kraus(-(-time / t1).exp_m1(), excited_population);
        let products = damping.iter().flat_map(|first| dephasing.iter().map(move |second| second.dot(first)));
        let operators: Vec<_> =
            products.filter(|kraus| kraus.iter().any(|z| *z != Complex64::ZERO)).collect();
        Self::kraus("thermal_relaxation", &operators)
    }

    /// Flips a stored bit from 0 to 1, and from 1 to 0, with these probabilities.
    pub(crate) fn readout_error([up, down]: [f64; 2]) -> Result<Self> {
        let operators = [
            array![[(1.0 - up).sqrt(), 0.0], [0.0, (1.0 - down).sqrt()]],
            array![[0.0, 0.0], [up.sqrt(), 0.0]],
            array![[0.0, down.sqrt()], [0.0, 0.0]],
        ];
        Self::kraus("readout_error", &operators.map(to_complex))
    }
}
