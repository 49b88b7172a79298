//! Pauli operators, their products and their real linear combinations.

use std::fmt;
use std::ops::{Add, Mul};

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use crate::{Error, Matrix, Result};

/// A one-qubit Pauli operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Pauli {
    /// The identity.
    I,
    /// The bit flip.
    X,
    /// `iXZ`.
    Y,
    /// The phase flip: +1 on `|0>` and -1 on `|1>`.
    Z,
}

impl Pauli {
    /// The letters of a word such as `"XIZ"`.
    pub fn word(text: &str) -> Result<Vec<Self>> {
        let letter = |letter: char| match letter.to_ascii_uppercase() {
            'I' => Ok(Self::I),
            'X' => Ok(Self::X),
            'Y' => Ok(Self::Y),
            'Z' => Ok(Self::Z),
            _ => {
                Err(Error::invalid("a Pauli word", "made of the letters I, X, Y and Z", format!("{text:?}")))
            }
        };
        text.chars().map(letter).collect()
    }

    /// All words of this length, in the order I, X, Y, Z with the last letter changing fastest.
    pub fn all_words(length: usize) -> Vec<Vec<Self>> {
        let letter = |number: usize, position: usize| {
            [Self::I, Self::X, Self::Y, Self::Z][number >> (2 * position) & 3]
        };
        (0..1 << (2 * length))
            .map(|number| (0..length).rev().map(|position| letter(number, position)).collect())
            .collect()
    }

    /// The 2 x 2 matrix.
    pub fn matrix(self) -> Matrix {
        ndarray::arr2(&self.entries())
    }

    pub(crate) fn entries(self) -> [[Complex64; 2]; 2] {
        let (o, l, i) = (Complex64::ZERO, Complex64::ONE, Complex64::I);
        match self {
            Self::I => [[l, o], [o, l]],
            Self::X => [[o, l], [l, o]],
            Self::Y => [[o, -i], [i, o]],
            Self::Z => [[l, o], [o, -l]],
        }
    }

    /// The matrix of a word, whose first letter acts on the most significant bit.
    pub fn word_matrix(word: &[Self]) -> Matrix {
        word.iter().fold(Matrix::eye(1), |product, letter| ndarray::linalg::kron(&product, &letter.matrix()))
    }

    /// Whether it exchanges `|0>` and `|1>`.
    pub fn flips(self) -> bool {
        matches!(self, Self::X | Self::Y)
    }

    /// Whether it treats `|0>` and `|1>` with opposite signs.
    pub fn signs(self) -> bool {
        matches!(self, Self::Y | Self::Z)
    }
}

/// A Pauli string, which takes basis state `j` to `j ^ x`, times `i^ys` and the sign of the parity of `j & z`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Masks {
    /// The bits that it flips.
    pub x: u64,
    /// The bits that give a sign.
    pub z: u64,
}

impl Masks {
    pub fn new(factors: impl Iterator<Item = (usize, Pauli)>, qubit_count: usize) -> Self {
        factors.fold(Self { x: 0, z: 0 }, |Self { x, z }, (qubit, pauli)| {
            let bit = qubit_count - 1 - qubit;
            Self { x: x | u64::from(pauli.flips()) << bit, z: z | u64::from(pauli.signs()) << bit }
        })
    }

    /// The number of Y factors.
    pub fn ys(self) -> u32 {
        (self.x & self.z).count_ones()
    }
}

/// A product of Pauli operators on distinct qubits. The default is the identity.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Vec<(usize, Pauli)>")]
pub struct PauliString(Vec<(usize, Pauli)>);

impl PauliString {
    /// The product of `(qubit, operator)` factors. No qubit may appear twice.
    pub fn new(factors: impl IntoIterator<Item = (usize, Pauli)>) -> Result<Self> {
        let mut factors: Vec<_> = factors.into_iter().filter(|&(_, pauli)| pauli != Pauli::I).collect();
        factors.sort_unstable();
        match factors.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(Error::invalid(
                "a Pauli product",
                "on distinct qubits",
                format!("qubit {} twice", pair[0].0),
            )),
            None => Ok(Self(factors)),
        }
    }

    /// The non-identity factors, sorted by qubit.
    pub fn factors(&self) -> &[(usize, Pauli)] {
        &self.0
    }
}

impl TryFrom<Vec<(usize, Pauli)>> for PauliString {
    type Error = Error;

    fn try_from(factors: Vec<(usize, Pauli)>) -> Result<Self> {
        Self::new(factors)
    }
}

impl fmt::Display for PauliString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let factors: Vec<_> = self.0.iter().map(|(qubit, pauli)| format!("{pauli:?}({qubit})")).collect();
        f.write_str(&if factors.is_empty() { "I".into() } else { factors.join(" @ ") })
    }
}

/// A real linear combination of Pauli strings: an observable or a Hamiltonian. The default is zero.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PauliSum {
    /// Each coefficient with its string. A string may appear more than once.
    pub terms: Vec<(f64, PauliString)>,
}

impl PauliSum {
    /// One Pauli operator on one qubit.
    pub fn single(pauli: Pauli, qubit: usize) -> Self {
        PauliString(if pauli == Pauli::I { vec![] } else { vec![(qubit, pauli)] }).into()
    }

    /// Z on one qubit, the most common readout.
    pub fn z(qubit: usize) -> Self {
        Self::single(Pauli::Z, qubit)
    }

    /// The tensor product with a sum on other qubits.
    pub fn tensor(&self, other: &Self) -> Result<Self> {
        let pairs = self.terms.iter().flat_map(|left| other.terms.iter().map(move |right| (left, right)));
        let terms =
            pairs.map(|((a, p), (b, q))| Ok((a * b, PauliString::new(p.0.iter().chain(&q.0).copied())?)));
        Ok(Self { terms: terms.collect::<Result<_>>()? })
    }
}

impl From<PauliString> for PauliSum {
    fn from(string: PauliString) -> Self {
        Self { terms: vec![(1.0, string)] }
    }
}

impl Add for PauliSum {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        self
    }
}

impl Mul<f64> for PauliSum {
    type Output = Self;

    fn mul(mut self, factor: f64) -> Self {
        self.terms.iter_mut().for_each(|(coefficient, _)| *coefficient *= factor);
        self
    }
}

impl fmt::Display for PauliSum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |(c, string): &(f64, PauliString)| {
            if *c == 1.0 { string.to_string() } else { format!("{c} * {string}") }
        };
        let terms: Vec<_> = self.terms.iter().map(term).collect();
        f.write_str(&if terms.is_empty() { "0".into() } else { terms.join(" + ") })
    }
}
