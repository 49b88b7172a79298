//! The trainable unitary `U = exp(i sum a_P P)` and its exact derivative.
//!
//! With `sum a_P P = V diag(l) V†`, the derivative with respect to `a_P` is `V (F ∘ V†PV) V†`, where `F_mn = i exp(i
//! (l_m + l_n) / 2) sinc((l_m - l_n) / 2)`.

use ndarray::Array1;
use num_complex::Complex64;

use crate::circuit::pauli::Masks;
use crate::math::matrix;
use crate::{Matrix, Pauli, Result};

/// The Pauli words `P` of the generator.
#[derive(Debug)]
pub struct Generator {
    words: Vec<Masks>,
    /// The dimension of the matrix.
    pub dimension: usize,
}

/// `sum a_P P` for given coefficients, diagonalized.
pub struct Spectrum {
    values: Array1<f64>,
    vectors: Matrix,
}

impl Generator {
    /// Creates a generator from a non-empty list of words of equal length.
    pub fn new(words: &[Vec<Pauli>]) -> Self {
        let qubit_count = words[0].len();
        Self {
            words: words
                .iter()
                .map(|word| Masks::new(word.iter().copied().enumerate(), qubit_count))
                .collect(),
            dimension: 1 << qubit_count,
        }
    }

    /// The X mask and the Z mask of each word.
    pub fn words(&self) -> impl Iterator<Item = [u64; 2]> {
        self.words.iter().map(|word| [word.x, word.z])
    }

    /// The non-zero entries of a word's matrix.
    fn entries(&self, word: Masks) -> impl Iterator<Item = ([usize; 2], Complex64)> {
        let phase = Complex64::I.powu(word.ys());
        (0..self.dimension).map(move |j| {
            ([j ^ word.x as usize, j], if (j as u64 & word.z).count_ones() % 2 == 1 { -phase } else { phase })
        })
    }

    /// Diagonalizes the sum with these `coefficients`.
    pub fn diagonalize(&self, coefficients: impl IntoIterator<Item = f64>) -> Result<Spectrum> {
        let mut sum = Matrix::zeros((self.dimension, self.dimension));
        for (&word, coefficient) in self.words.iter().zip(coefficients) {
            self.entries(word).for_each(|(index, entry)| sum[index] += entry * coefficient);
        }
        crate::math::eigh(&sum).map(|(values, vectors)| Spectrum { values, vectors })
    }

    /// The gradient with respect to each coefficient. `cross[a][b]` sums the conjugate of the cotangent's amplitude `a`
    /// after the gate times the state's amplitude `b` before it.
    pub fn compute_gradients(&self, spectrum: &Spectrum, cross: &Matrix) -> impl Iterator<Item = f64> {
        let Spectrum { values, vectors } = spectrum;
        let conjugate = vectors.mapv(|z| z.conj());
        let mut inner = vectors.t().dot(cross).dot(&conjugate);
        for ((m, n), entry) in inner.indexed_iter_mut() {
            let half_difference = (values[m] - values[n]) / 2.0;
            let sinc = if half_difference == 0.0 { 1.0 } else { half_difference.sin() / half_difference };
            *entry *= Complex64::I * Complex64::cis((values[m] + values[n]) / 2.0) * sinc;
        }
        let weights = conjugate.dot(&inner).dot(&vectors.t());
        let gradient =
            move |&word: &Masks| self.entries(word).map(|(index, entry)| (entry * weights[index]).re).sum();
        self.words.iter().map(gradient)
    }
}

impl Spectrum {
    /// The unitary.
    pub fn unitary(&self) -> Matrix {
        (&self.vectors * &self.values.mapv(Complex64::cis)).dot(&matrix::adjoint(&self.vectors))
    }
}
