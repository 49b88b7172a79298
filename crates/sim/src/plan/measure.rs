//! The readout, in terms of the bits of a basis index.

use std::collections::BTreeMap;

use num_complex::Complex64;

use super::gf2;
use super::lower::NEGLIGIBLE;
use super::step::{LocalParity, lanes_where_odd};
use super::walsh::{TABLE_BITS, Walsh};
use crate::circuit::pauli::Masks;
use crate::{Matrix, Observable, Readout};

/// One Pauli string of a [`Group`].
pub struct Term {
    /// The observable that it belongs to.
    pub output: usize,
    /// Its coefficient, with the sign of its power of `i`.
    pub weight: f64,
    /// Its sign, as a function of element and lane.
    pub sign: LocalParity,
}

/// Pauli strings that flip the same bits, and so are read in one pass.
///
/// A term's value is its weight times the sum over `j` of its sign at `j` times the real part, or if
/// `imaginary` the imaginary part, of `conj(psi[j ^ flips]) psi[j]`.
pub struct Group {
    /// The bits of a basis index that are flipped.
    pub flips: usize,
    /// Whether the strings have an odd number of Ys.
    pub imaginary: bool,
    /// The strings.
    pub terms: Vec<Term>,
    /// The transform for their signs within a run of `2^TABLE_BITS` elements.
    pub walsh: Walsh,
}

/// A planned readout.
pub enum Measure {
    /// Expectation values. The groups are in the order of their flips.
    Paulis(Vec<Group>),
    /// Probabilities. Each bit of an outcome, from the lowest, is given as the bit of an index that it reads.
    Probabilities(Vec<u64>),
    /// The state.
    State,
}

impl Measure {
    pub(super) fn new(readout: &Readout, qubit_count: usize, lane_bits: usize) -> Self {
        let bits_of = |list: &[usize]| {
            list.iter().rev().map(|qubit| 1 << (qubit_count - 1 - qubit)).collect::<Vec<u64>>()
        };
        let observables = match readout {
            Readout::Expectations(observables) => observables,
            Readout::Probabilities(list) => return Self::Probabilities(bits_of(list)),
            Readout::State => return Self::State,
        };
        let mut groups: BTreeMap<_, Vec<Term>> = BTreeMap::new();
        for (output, observable) in observables.iter().enumerate() {
            let strings = match observable {
                Observable::Matrix(matrix, list) => expand_in_pauli_basis(matrix, &bits_of(list)),
                Observable::Paulis(sum) => sum
                    .terms
                    .iter()
                    .map(|(c, string)| (*c, Masks::new(string.factors().iter().copied(), qubit_count)))
                    .collect(),
            };
            for (coefficient, masks) in strings {
                let weight = if matches!(masks.ys() % 4, 1 | 2) { -coefficient } else { coefficient };
                let lanes = lanes_where_odd(masks.z % (1 << lane_bits), false);
                let term = Term {
                    output,
                    weight,
                    sign: LocalParity { inner: masks.z >> lane_bits, outer: 0, lanes },
                };
                groups.entry((masks.x as usize, masks.ys() % 2 == 1)).or_default().push(term);
            }
        }
        let group = |((flips, imaginary), terms): (_, Vec<Term>)| {
            let walsh = Walsh::new(terms.iter().map(|term| term.sign.inner as usize % (1 << TABLE_BITS)));
            Group { flips, imaginary, terms, walsh }
        };
        Self::Paulis(groups.into_iter().map(group).collect())
    }
}

/// Expands a Hermitian matrix on the index bits `bit_masks`, lowest first, as a sum of Pauli strings.
fn expand_in_pauli_basis(matrix: &Matrix, bit_masks: &[u64]) -> Vec<(f64, Masks)> {
    let dimension = matrix.nrows();
    let scattered_masks = gf2::combinations(bit_masks);
    let threshold = NEGLIGIBLE * matrix.iter().map(|z| z.norm()).fold(0.0, f64::max) / dimension as f64;
    let mut strings = Vec::new();
    for x in 0..dimension {
        // The trace of P M, for every z at once, is a Walsh-Hadamard transform of one XOR-diagonal.
        let mut traces: Vec<Complex64> = (0..dimension).map(|j| matrix[[j, j ^ x]]).collect();
        for half in gf2::unit_vectors(bit_masks.len()).into_iter().map(|half| half as usize) {
            for j in (0..dimension).filter(|j| j & half == 0) {
                (traces[j], traces[j + half]) = (traces[j] + traces[j + half], traces[j] - traces[j + half]);
            }
        }
        for (z, trace) in traces.into_iter().enumerate() {
            let masks = Masks { x: scattered_masks[x], z: scattered_masks[z] };
            let coefficient = (trace * Complex64::I.powu(masks.ys())).re / dimension as f64;
            if coefficient.abs() > threshold {
                strings.push((coefficient, masks));
            }
        }
    }
    strings
}
