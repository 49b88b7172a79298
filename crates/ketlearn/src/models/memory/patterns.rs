//! Patterns and probes, as packed bits.

use fearless_simd::{Level, dispatch};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::bits::{Bits, differences, flip, is_set, pack, spin, units_of, word};
use crate::error::check_range;
use crate::memory_limit::{Bytes, require};
use crate::simd::run_vectorized;
use crate::{Error, Result, interrupt, sim};

/// The maximum number of units of any memory.
const MAX_UNITS: usize = 1 << 20;

/// An element type of patterns. In a probe, NaN is an unknown bit.
pub trait Symbol: Copy + PartialEq + From<i8> + Into<f64> + Send + Sync {}

impl<T: Copy + PartialEq + From<i8> + Into<f64> + Send + Sync> Symbol for T {}

/// The encoding of a unit's two values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Alphabet {
    /// 0 and 1, which are the states of the qubits.
    Bits,
    /// 1 and -1, which are the values of Z.
    Spins,
}

impl Alphabet {
    /// The symbols of `|0>` and `|1>`.
    pub fn symbols(self) -> [i8; 2] {
        match self {
            Self::Bits => [0, 1],
            Self::Spins => [1, -1],
        }
    }

    fn names(self) -> &'static str {
        match self {
            Self::Bits => "0 or 1",
            Self::Spins => "-1 or 1",
        }
    }
}

/// A bit string with optional unknown bits, which are clear in both `bits` and `known`.
#[derive(Debug, Clone)]
pub struct Probe {
    pub bits: Bits,
    pub known: Bits,
}

impl Probe {
    pub fn count_known(&self) -> usize {
        self.known.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// 1 or -1, or 0 if the unit is unknown.
    pub fn spin(&self, unit: usize) -> f64 {
        if is_set(&self.known, unit) { spin(&self.bits, unit) } else { 0.0 }
    }

    pub fn spins(&self, unit_count: usize) -> Array1<f64> {
        Array1::from_shape_fn(unit_count, |unit| self.spin(unit))
    }

    /// The string that has the probe's known bits, and elsewhere those of `fill`.
    pub fn filled(&self, fill: impl IntoIterator<Item = u64>) -> Bits {
        self.bits
            .iter()
            .zip(&self.known)
            .zip(fill)
            .map(|((bits, known), fill)| bits | fill & !known)
            .collect()
    }

    /// On failure, returns the first column that is not a symbol, nor NaN if `allow_unknown`.
    #[inline(always)]
    fn read<T: Symbol>(row: &[T], alphabet: Alphabet, allow_unknown: bool) -> Result<Self, usize> {
        let ([clear, set], words) = (alphabet.symbols().map(T::from), row.len().div_ceil(64));
        let (mut bits, mut known) = (Vec::with_capacity(words), Vec::with_capacity(words));
        for (chunk_index, chunk) in row.chunks(64).enumerate() {
            let ones = word(chunk.iter().map(|&x| x == set));
            let valid = ones | word(chunk.iter().map(|&x| x == clear));
            let mut others = units_of(chunk_index, valid ^ (u64::MAX >> (64 - chunk.len())));
            if let Some(column) = others.find(|&column| !(allow_unknown && row[column].into().is_nan())) {
                return Err(column);
            }
            bits.push(ones);
            known.push(valid);
        }
        Ok(Self { bits, known })
    }

    fn from_row<T: Symbol>(
        row: ArrayView1<'_, T>,
        alphabet: Alphabet,
        allow_unknown: bool,
    ) -> Result<Self, usize> {
        let row = row.as_standard_layout();
        let row = row.as_slice().expect("the layout is standard");
        dispatch!(Level::new(), _simd => Self::read(row, alphabet, allow_unknown))
    }
}

/// The stored patterns: at least one, of at least one unit.
#[derive(Debug, Clone, PartialEq)]
pub struct PatternSet {
    pub alphabet: Alphabet,
    pub units: usize,
    /// A row with every unit's bit set.
    pub unit_mask: Bits,
    words: Vec<u64>,
}

impl PatternSet {
    /// The first entry that is not 1 decides the alphabet.
    pub fn new<T: Symbol>(patterns: ArrayView2<'_, T>) -> Result<Self> {
        let signed = patterns.iter().find(|&&x| x != T::from(1)).is_some_and(|&x| x == T::from(-1));
        let (alphabet, mut words) = (if signed { Alphabet::Spins } else { Alphabet::Bits }, Vec::new());
        check_range("the number of bits in a pattern", patterns.ncols(), 1..=MAX_UNITS)?;
        for (row, pattern) in patterns.outer_iter().enumerate() {
            interrupt::check()?;
            let read = Probe::from_row(pattern, alphabet, false).map_err(|column| {
                let allowed = format!("{}, since the patterns are all 0/1 or all -1/1", alphabet.names());
                Error::invalid(format!("bit {column} of pattern {row}"), allowed, pattern[column].into())
            })?;
            words.extend(read.bits);
        }
        Self::packed(alphabet, patterns.ncols(), words)
    }

    pub fn packed(alphabet: Alphabet, unit_count: usize, words: Vec<u64>) -> Result<Self> {
        check_range("the number of bits in a pattern", unit_count, 1..=MAX_UNITS)?;
        let (unit_mask, last) = (pack(unit_count, |_| true), (unit_count - 1) / 64);
        if words.is_empty() {
            return Err(Error::invalid("the number of patterns", "at least 1", 0));
        }
        if !words
            .chunks(unit_mask.len())
            .all(|row| row.get(last).is_some_and(|word| word & !unit_mask[last] == 0))
        {
            return Err(Error::invalid(
                "the patterns",
                format!("{unit_count} bits long"),
                format!("{} words with an incomplete row or non-zero padding", words.len()),
            ));
        }
        Ok(Self { alphabet, units: unit_count, unit_mask, words })
    }

    /// Returns the first `count` patterns.
    pub fn first(&self, count: usize) -> Result<Self> {
        Self::packed(self.alphabet, self.units, self.words[..count * self.unit_mask.len()].into())
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.unit_mask.len()
    }

    pub fn pattern(&self, index: usize) -> &[u64] {
        &self.words[index * self.unit_mask.len()..][..self.unit_mask.len()]
    }

    pub fn patterns(&self) -> impl Iterator<Item = &[u64]> {
        self.words.chunks_exact(self.unit_mask.len())
    }

    /// Fails unless the unit count and the pattern count are within the limits of `model`.
    pub fn check_size(&self, model: &str, max_units: usize, max_patterns: usize) -> Result<()> {
        check_range(&format!("the number of bits for {model}"), self.units, 1..=max_units)?;
        check_range(&format!("the number of patterns for {model}"), self.len(), 1..=max_patterns)
    }

    /// Parses `row` as a probe. `number` is its index in errors.
    pub fn probe<T: Symbol>(&self, number: usize, row: ArrayView1<'_, T>) -> Result<Probe> {
        sim::Error::check_shape("a probe, like a pattern,", &[self.units], row.shape())?;
        Probe::from_row(row, self.alphabet, true).map_err(|column| {
            let allowed = format!("{}, as in the patterns, or NaN if it is unknown", self.alphabet.names());
            Error::invalid(format!("bit {column} of probe {number}"), allowed, row[column].into())
        })
    }

    /// A stored pattern as a probe.
    pub fn exact_probe(&self, index: usize) -> Probe {
        Probe { bits: self.pattern(index).into(), known: self.unit_mask.clone() }
    }

    /// The Hamming distance of each pattern from `bits`, over the `known` units.
    pub fn distances(&self, bits: &[u64], known: &[u64]) -> Vec<usize> {
        #[inline(always)]
        fn count(words: &[u64], bits: &[u64], known: &[u64], distances: &mut [usize]) {
            for (pattern, distance) in words.chunks_exact(bits.len()).zip(distances) {
                let differing = pattern.iter().zip(bits).zip(known).map(|((a, b), known)| (a ^ b) & known);
                *distance = differing.map(|word| word.count_ones() as usize).sum();
            }
        }
        let mut distances = vec![0; self.len()];
        dispatch!(Level::new(), _simd => count(&self.words, bits, known, &mut distances));
        distances
    }

    /// The first of the nearest patterns, if it differs from `bits` in at most the fraction `tolerance` of the units.
    pub fn find(&self, bits: &[u64], tolerance: f64) -> Option<usize> {
        if let Some(index) = self.patterns().position(|pattern| pattern[0] == bits[0] && pattern == bits) {
            return Some(index);
        }
        let (index, min_distance) = nearest(&self.distances(bits, &self.unit_mask));
        (min_distance as f64 <= tolerance * self.units as f64).then_some(index)
    }

    /// The patterns as rows of spins.
    pub fn spins(&self) -> Result<Array2<f64>> {
        require(Bytes(16.0 * self.len() as f64 * self.units as f64), |_| {
            (
                format!("storing {} patterns of {} spins", self.len(), self.units),
                "store fewer patterns".into(),
            )
        })?;
        Ok(Array2::from_shape_fn((self.len(), self.units), |(index, unit)| spin(self.pattern(index), unit)))
    }

    /// The Hebbian weights times the number of units, mapped by `convert`, in rows zero-padded to `width`.
    pub fn couplings<T: Clone>(&self, width: usize, convert: impl Fn(i32) -> T) -> Result<Vec<T>> {
        let (unit_count, count) = (self.units, self.len());
        require(Bytes(12.0 * unit_count as f64 * width as f64), |_| {
            (format!("storing the weights of {unit_count} units"), "use fewer units".into())
        })?;
        // For each 32 patterns, a word for each unit.
        let mut planes = vec![0u32; count.div_ceil(32) * unit_count];
        let (mut couplings, mut row) = (Vec::with_capacity(unit_count * width), vec![0; width]);
        run_vectorized(
            #[inline(always)]
            || {
                for (index, pattern) in self.patterns().enumerate() {
                    for (words, bits) in
                        planes[index / 32 * unit_count..][..unit_count].chunks_mut(64).zip(pattern)
                    {
                        for (bit, word) in words.iter_mut().enumerate() {
                            *word |= ((bits >> bit & 1) as u32) << (index % 32);
                        }
                    }
                }
                for unit in 0..unit_count {
                    interrupt::check()?;
                    row[..unit_count].fill(count as i32);
                    for plane in planes.chunks_exact(unit_count) {
                        let unit_word = plane[unit];
                        for (coupling, other) in row.iter_mut().zip(plane) {
                            *coupling -= 2 * (unit_word ^ other).count_ones() as i32;
                        }
                    }
                    row[unit] = 0;
                    couplings.extend(row.iter().map(|&coupling| convert(coupling)));
                }
                Ok(couplings)
            },
        )
    }

    /// The Hebbian weights: the sum of the patterns' outer products divided by the unit count, with a zero diagonal.
    pub fn weights(&self) -> Result<Array2<f64>> {
        let unit_count = self.units;
        let weights = self.couplings(unit_count, move |coupling| f64::from(coupling) / unit_count as f64)?;
        Ok(Array2::from_shape_vec((unit_count, unit_count), weights).expect("the matrix is square"))
    }

    /// The probe with each unknown unit set by the field of the known ones. A zero field gives the spin 1.
    pub fn fill_unknown_units(&self, probe: &Probe) -> Bits {
        let mut bits = probe.bits.clone();
        if probe.known != self.unit_mask {
            let (known, distances) = (probe.count_known() as f64, self.distances(&probe.bits, &probe.known));
            for unit in differences(&probe.known, &self.unit_mask) {
                let field_terms =
                    self.patterns().zip(&distances).map(|(p, &d)| (known - 2.0 * d as f64) * spin(p, unit));
                if field_terms.sum::<f64>() < 0.0 {
                    flip(&mut bits, unit);
                }
            }
        }
        bits
    }

    /// The index of a basis state, in which unit 0 is the highest bit. There must be fewer than 64 units.
    pub fn basis_state(&self, bits: &[u64]) -> usize {
        (bits[0].reverse_bits() >> (64 - self.units)) as usize
    }

    /// The inverse of [`Self::basis_state`].
    pub fn string(&self, state: usize) -> Bits {
        vec![(state as u64).reverse_bits() >> (64 - self.units)]
    }

    /// Returns a function that unpacks a bit string to the alphabet's symbols.
    pub fn make_unpacker<T: Symbol>(&self) -> impl Fn(&[u64], &mut [T]) + Sync + use<T> {
        let symbols = self.alphabet.symbols().map(T::from);
        let table: [[T; 4]; 16] =
            std::array::from_fn(|nibble| std::array::from_fn(|bit| symbols[nibble >> bit & 1]));
        move |bits, out| {
            let symbols = |chunk_index: usize| {
                &table[(bits[chunk_index / 16] >> (4 * (chunk_index % 16)) & 15) as usize]
            };
            let (nibbles, remainder) = out.as_chunks_mut();
            nibbles.iter_mut().enumerate().for_each(|(chunk_index, nibble)| *nibble = *symbols(chunk_index));
            remainder.iter_mut().enumerate().for_each(|(bit, out)| *out = symbols(nibbles.len())[bit]);
        }
    }
}

/// Returns the index and the value of the first minimum distance.
pub fn nearest(distances: &[usize]) -> (usize, usize) {
    let min_distance = distances.iter().copied().fold(usize::MAX, usize::min);
    (distances.iter().position(|&distance| distance == min_distance).unwrap_or(0), min_distance)
}
