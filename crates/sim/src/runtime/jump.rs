//! One stochastic step of a trajectory: sampling a Kraus operator with its Born probability.

use num_complex::Complex64;

use crate::math::matrix;
use crate::plan::gf2::combinations;
use crate::{Channel, Matrix, Pauli};

/// Kraus operators on some qubits of a state.
pub struct Jump {
    operators: Vec<Matrix>,
    /// `K†K` for each operator.
    effects: Vec<Matrix>,
    /// The index offset of each value of the qubits. The last is the mask of all their bits.
    offsets: Vec<usize>,
}

/// Samples an index with probability proportional to `weights`, by inverting their CDF at `uniform`.
pub fn sample_index(weights: impl Iterator<Item = f64> + Clone, uniform: f64) -> usize {
    let mut remaining = uniform * weights.clone().filter(|&weight| weight > 0.0).sum::<f64>();
    let mut selected = 0;
    for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        (selected, remaining) = (index, remaining - weight);
        if remaining < 0.0 {
            break;
        }
    }
    selected
}

/// Returns the probability and word of each operator, if all are multiples of Pauli words. The probabilities are then
/// independent of the state.
pub fn as_pauli_mixture(channel: &Channel) -> Option<Vec<(f64, Vec<Pauli>)>> {
    let words = Pauli::all_words(channel.qubits());
    let matrices: Vec<_> = words.iter().map(|word| Pauli::word_matrix(word)).collect();
    let term = |kraus: &Matrix| {
        let dimension = kraus.nrows() as f64;
        let probability = kraus.iter().map(Complex64::norm_sqr).sum::<f64>() / dimension;
        let squared_overlap = |word: &Matrix| {
            (word.iter().zip(kraus).map(|(p, k)| p.conj() * k).sum::<Complex64>() / dimension).norm_sqr()
        };
        let index = matrices.iter().position(|word| squared_overlap(word) >= probability * (1.0 - 1e-14))?;
        Some((probability, words[index].clone()))
    };
    channel.operators().iter().map(term).collect()
}

impl Jump {
    /// The `operators` on `targets` of a state of `qubit_count` qubits.
    pub fn new(operators: &[Matrix], targets: &[usize], qubit_count: usize) -> Self {
        let bits: Vec<_> = targets.iter().rev().map(|target| 1 << (qubit_count - 1 - target)).collect();
        Self {
            effects: operators.iter().map(|kraus| matrix::adjoint(kraus).dot(kraus)).collect(),
            operators: operators.into(),
            offsets: combinations(&bits).into_iter().map(|offset| offset as usize).collect(),
        }
    }

    /// Applies the operator that `uniform`, in [0, 1), selects, normalizes the state, and returns the operator's index.
    pub fn apply(&self, state: &mut [Complex64], uniform: f64) -> usize {
        match self.offsets.len() {
            2 => self.apply_with::<2>(state, uniform),
            4 => self.apply_with::<4>(state, uniform),
            8 => self.apply_with::<8>(state, uniform),
            _ => self.apply_with::<16>(state, uniform),
        }
    }

    fn apply_with<const DIMENSION: usize>(&self, state: &mut [Complex64], uniform: f64) -> usize {
        let (offsets, len): ([usize; DIMENSION], _) = (std::array::from_fn(|j| self.offsets[j]), state.len());
        let mask = offsets[DIMENSION - 1];
        let starts = || {
            std::iter::successors(Some(0), |start| Some(((start | mask) + 1) & !mask)).take(len / DIMENSION)
        };

        let mut reduced = [[Complex64::ZERO; DIMENSION]; DIMENSION];
        for start in starts() {
            let group = offsets.map(|offset| state[start | offset]);
            for (row, a) in reduced.iter_mut().zip(group) {
                row.iter_mut().zip(group).for_each(|(sum, b)| *sum += a.conj() * b);
            }
        }
        let probability =
            |effect: &Matrix| effect.iter().zip(reduced.as_flattened()).map(|(e, r)| (e * r).re).sum::<f64>();
        let selected = sample_index(self.effects.iter().map(probability), uniform);

        let norm = probability(&self.effects[selected]).sqrt();
        let kraus: [[Complex64; DIMENSION]; DIMENSION] =
            std::array::from_fn(|i| std::array::from_fn(|j| self.operators[selected][[i, j]] / norm));
        for start in starts() {
            let group = offsets.map(|offset| state[start | offset]);
            for (row, offset) in kraus.iter().zip(offsets) {
                state[start | offset] =
                    row.iter().zip(group).map(|(entry, amplitude)| entry * amplitude).sum();
            }
        }
        selected
    }
}
