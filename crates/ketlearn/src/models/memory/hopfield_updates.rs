//! The sweeps of a binary Hopfield network, in exact integers.
//!
//! Weights and fields are stored multiplied by the number of units. A recall maintains every unit's field, and adds
//! a row of weights for each flip, so a sweep is cheap once few units change.

use std::fmt::Debug;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x32, i32x16};
use rand::seq::SliceRandom;

use super::Update;
use super::bits::{Bits, differences, distance, flip, is_set, spin};
use super::patterns::{PatternSet, nearest};
use crate::random::Stream;
use crate::simd::run_vectorized;
use crate::{Result, interrupt};

/// With fewer units per pattern than this, the patterns are unstable, so their fields are not cached.
const MIN_UNITS_PER_PATTERN: usize = 4;

/// An integer type that holds any field. Partial sums may wrap.
pub trait FieldInteger: Copy + Ord + Default + Debug + From<i8> + From<Self::Weight> {
    /// The integer of half its width, which holds any weight.
    type Weight: Copy + Debug;

    const MAX: i32;

    fn weight(value: i16) -> Self::Weight;

    fn from_i32(value: i32) -> Self;

    fn add_product(self, a: Self, b: Self) -> Self;

    /// Saturating subtraction.
    fn sub_saturating(self, other: Self) -> Self;

    /// A bit for each of the first 64 numbers of `a`, which is set if it exceeds that of `b`.
    fn greater_than_mask<S: Simd>(simd: S, a: &[Self], b: &[Self]) -> u64;
}

macro_rules! impl_field_integer {
    ($($type:ty: $weight:ty, $vector:ident),*) => {$(
        impl FieldInteger for $type {
            type Weight = $weight;

            const MAX: i32 = Self::MAX as i32;

            fn weight(value: i16) -> $weight {
                value as $weight
            }

            #[inline(always)]
            fn from_i32(value: i32) -> Self {
                value as Self
            }

            #[inline(always)]
            fn add_product(self, a: Self, b: Self) -> Self {
                self.wrapping_add(a.wrapping_mul(b))
            }

            #[inline(always)]
            fn sub_saturating(self, other: Self) -> Self {
                self.saturating_sub(other)
            }

            #[inline(always)]
            fn greater_than_mask<S: Simd>(simd: S, a: &[Self], b: &[Self]) -> u64 {
                const LANES: usize = 64 / size_of::<$type>();
                let (a, b, mut word) = (&a[..64], &b[..64], 0);
                for first in (0..64).step_by(LANES) {
                    let a = $vector::from_slice(simd, &a[first..][..LANES]);
                    word |= a.simd_gt($vector::from_slice(simd, &b[first..][..LANES])).to_bitmask() << first;
                }
                word
            }
        }
    )*};
}

impl_field_integer!(i16: i8, i16x32, i32: i16, i32x16);

/// A network in the narrowest integers that hold its fields, which halves both traffic and arithmetic.
#[derive(Debug)]
pub enum Binary {
    Narrow(Fields<i16>),
    Wide(Fields<i32>),
}

/// The arguments of one recall.
pub struct Run<'a> {
    pub pattern_set: &'a PatternSet,
    pub update: Update,
    pub max_sweeps: usize,
    pub rng: &'a mut Stream,
    /// Called with the state after each sweep that changed it.
    pub visit: &'a mut dyn FnMut(&[u64]),
}

impl Binary {
    /// `thresholds` has one for each unit's spin.
    pub fn new(pattern_set: &PatternSet, thresholds: &[f64]) -> Result<Self> {
        let width = 64 * pattern_set.unit_mask.len();
        // There are at most 4096 patterns.
        let couplings = pattern_set.couplings(width, |coupling| coupling as i16)?;
        let is_narrow = run_vectorized(
            #[inline(always)]
            || {
                couplings.chunks(width).all(|row| {
                    let sizes = row.iter().map(|&w| i32::from(w).abs());
                    sizes.clone().sum::<i32>() < i16::MAX.into() && sizes.fold(0, i32::max) <= i8::MAX.into()
                })
            },
        );
        Ok(if is_narrow {
            Self::Narrow(Fields::new(pattern_set, couplings, thresholds)?)
        } else {
            Self::Wide(Fields::new(pattern_set, couplings, thresholds)?)
        })
    }

    /// The fixed point that is reached from `bits`, or `None` on a cycle or after `max_sweeps` sweeps.
    pub fn run_to_convergence(&self, bits: Bits, run: Run<'_>) -> Result<Option<Bits>> {
        match self {
            Self::Narrow(fields) => {
                dispatch!(Level::new(), simd => fields.run_to_convergence(simd, bits, run))
            }
            Self::Wide(fields) => dispatch!(Level::new(), simd => fields.run_to_convergence(simd, bits, run)),
        }
    }
}

/// Every row is padded to a multiple of 64 units.
#[derive(Debug)]
pub struct Fields<T: FieldInteger> {
    width: usize,
    weights: Vec<T::Weight>,
    /// For each word of units, the spins of every pattern there.
    patterns: Vec<[i8; 64]>,
    /// The cached fields at each pattern. It is empty below [`MIN_UNITS_PER_PATTERN`] units per pattern.
    pattern_fields: Vec<T>,
    /// A spin becomes 1 if its field exceeds `above`, and -1 if its field is less than `below`.
    above: Vec<T>,
    below: Vec<T>,
}

impl<T: FieldInteger> Fields<T> {
    fn new(pattern_set: &PatternSet, couplings: Vec<i16>, thresholds: &[f64]) -> Result<Self> {
        let (unit_count, width) = (pattern_set.units, 64 * pattern_set.unit_mask.len());
        let bounds = |round: fn(f64) -> f64| {
            let bound = |unit: usize| {
                let scaled = thresholds.get(unit).map_or(0.0, |threshold| threshold * unit_count as f64);
                // A threshold such as 0.3 on 10 units is meant to tie with a field of 3.
                let scaled = if (scaled - scaled.round()).abs() < 1e-9 { scaled.round() } else { scaled };
                T::from_i32((round(scaled) as i32).clamp(-T::MAX, T::MAX))
            };
            (0..width).map(bound).collect()
        };
        let spins = |bits, first: usize| {
            std::array::from_fn(
                |bit| if first + bit < unit_count { spin(bits, first + bit) as i8 } else { 0 },
            )
        };
        let block = |first| pattern_set.patterns().map(move |bits| spins(bits, first));
        let mut instance = Self {
            width,
            weights: couplings.into_iter().map(T::weight).collect(),
            patterns: (0..width).step_by(64).flat_map(block).collect(),
            pattern_fields: Vec::new(),
            above: bounds(f64::floor),
            below: bounds(f64::ceil),
        };
        let mut pattern_fields = vec![
            T::default();
            if unit_count < MIN_UNITS_PER_PATTERN * pattern_set.len() {
                0
            } else {
                pattern_set.len() * width
            }
        ];
        for (fields, bits) in pattern_fields.chunks_exact_mut(width).zip(pattern_set.patterns()) {
            interrupt::check()?;
            let distances = pattern_set.distances(bits, &pattern_set.unit_mask);
            dispatch!(Level::new(), _simd => instance.compute_fields_from_overlaps(pattern_set, fields, bits, &distances));
        }
        instance.pattern_fields = pattern_fields;
        Ok(instance)
    }

    #[inline(always)]
    fn run_to_convergence<S: Simd>(&self, simd: S, mut bits: Bits, run: Run<'_>) -> Result<Option<Bits>> {
        let Run { pattern_set, update, max_sweeps, rng, visit } = run;
        let fields = &mut vec![T::default(); self.width][..];
        self.update_fields(pattern_set, fields, None, &bits);
        let (mut last, mut earlier) = (bits.clone(), Vec::new());
        let mut order = Vec::from_iter(0..if update == Update::Random { pattern_set.units } else { 0 });
        let mut scratch = vec![T::default(); if update == Update::Steepest { 3 * self.width } else { 0 }];
        for _ in 0..max_sweeps {
            match update {
                Update::Synchronous => {
                    for (word_index, word) in bits.iter_mut().enumerate() {
                        *word ^= self.find_unstable_units(simd, fields, word_index, *word);
                    }
                    self.update_fields(pattern_set, fields, Some(&last), &bits);
                }
                Update::Steepest => self.sweep_steepest(simd, fields, &mut bits, &mut scratch),
                Update::Ordered => {
                    for word_index in 0..bits.len() {
                        let mut pending =
                            self.find_unstable_units(simd, fields, word_index, bits[word_index]);
                        while pending != 0 {
                            let bit = pending.trailing_zeros() as usize;
                            flip(&mut bits, 64 * word_index + bit);
                            self.apply_flip(fields, &bits, 64 * word_index + bit);
                            pending = self.find_unstable_units(simd, fields, word_index, bits[word_index])
                                & (!1 << bit);
                        }
                    }
                }
                Update::Random => {
                    order.shuffle(rng);
                    for &unit in &order {
                        let (field, is_down) = (fields[unit], is_set(&bits, unit));
                        if if is_down { field > self.above[unit] } else { field < self.below[unit] } {
                            flip(&mut bits, unit);
                            self.apply_flip(fields, &bits, unit);
                        }
                    }
                }
            }
            if bits == last {
                return Ok(Some(bits));
            }
            visit(&bits);
            if bits == earlier {
                break;
            }
            earlier = std::mem::replace(&mut last, bits.clone());
        }
        Ok(None)
    }

    /// Repeatedly flips the first unflipped unit whose field exceeds its bound by the most, until there is none.
    #[inline(always)]
    fn sweep_steepest<S: Simd>(&self, simd: S, fields: &mut [T], bits: &mut [u64], scratch: &mut [T]) {
        if (0..bits.len())
            .all(|word_index| self.find_unstable_units(simd, fields, word_index, bits[word_index]) == 0)
        {
            return;
        }
        // A unit's excess is its field times its sign, minus its bound. After it flips, its sign and bound are 0.
        let (signs, remainder) = scratch.split_at_mut(self.width);
        let (bounds, excesses) = remainder.split_at_mut(self.width);
        let limits = self.above.as_chunks::<64>().0.iter().zip(self.below.as_chunks::<64>().0);
        let words = signs.as_chunks_mut::<64>().0.iter_mut().zip(bounds.as_chunks_mut::<64>().0).zip(limits);
        for (((signs, bounds), (above, below)), word) in words.zip(&*bits) {
            for bit in 0..64 {
                let is_down = word >> bit & 1 == 1;
                signs[bit] = T::from_i32(if is_down { 1 } else { -1 });
                bounds[bit] =
                    if is_down { above[bit] } else { T::default().add_product(T::from_i32(-1), below[bit]) };
            }
        }
        let (mut unit, mut change) = (0, T::default());
        loop {
            let mut max_excess = T::default();
            let units =
                fields.iter_mut().zip(&self.weights[unit * self.width..]).zip(signs.iter().zip(&*bounds));
            for (((field, &weight), (&sign, &bound)), excess) in units.zip(&mut *excesses) {
                *field = field.add_product(change, weight.into());
                *excess = T::default().add_product(sign, *field).sub_saturating(bound);
                max_excess = max_excess.max(*excess);
            }
            if max_excess == T::default() {
                return;
            }
            let lower = [max_excess.sub_saturating(T::from_i32(1)); 64];
            for (word_index, excesses) in excesses.as_chunks::<64>().0.iter().enumerate() {
                let mask = T::greater_than_mask(simd, excesses, &lower);
                if mask != 0 {
                    unit = 64 * word_index + mask.trailing_zeros() as usize;
                    break;
                }
            }
            flip(bits, unit);
            (change, signs[unit], bounds[unit]) =
                (T::from_i32(if is_set(bits, unit) { -2 } else { 2 }), T::default(), T::default());
        }
    }

    /// Of the 64 units in one word of the state, those that would flip.
    #[inline(always)]
    fn find_unstable_units<S: Simd>(&self, simd: S, fields: &[T], word_index: usize, state: u64) -> u64 {
        let rising = T::greater_than_mask(simd, &fields[64 * word_index..], &self.above[64 * word_index..]);
        let falling = T::greater_than_mask(simd, &self.below[64 * word_index..], &fields[64 * word_index..]);
        state & rising | !state & falling
    }

    #[inline(always)]
    fn apply_flip(&self, fields: &mut [T], bits: &[u64], unit: usize) {
        let change = T::from_i32(if is_set(bits, unit) { -2 } else { 2 });
        for (field, &weight) in fields.iter_mut().zip(&self.weights[unit * self.width..]) {
            *field = field.add_product(change, weight.into());
        }
    }

    /// Updates `fields` to those of `to`, by the method that reads the fewest rows: flips from the state `from`, flips
    /// from the nearest pattern, or one row per pattern. Pattern rows stay in cache, and so count half.
    #[inline(always)]
    fn update_fields(&self, pattern_set: &PatternSet, fields: &mut [T], from: Option<&[u64]>, to: &[u64]) {
        let (flips, mut start) = (from.map_or(usize::MAX, |from| distance(from, to)), from.unwrap_or(to));
        // Scanning all patterns costs about a quarter of a row for each.
        if flips > pattern_set.len() / 4 {
            let distances = pattern_set.distances(to, &pattern_set.unit_mask);
            let (index, min_distance) = nearest(&distances);
            let min_distance = if self.pattern_fields.is_empty() { usize::MAX } else { min_distance };
            if flips.min(min_distance) > pattern_set.len() / 2 {
                return self.compute_fields_from_overlaps(pattern_set, fields, to, &distances);
            } else if min_distance < flips {
                fields.copy_from_slice(&self.pattern_fields[index * self.width..][..self.width]);
                start = pattern_set.pattern(index);
            }
        }
        for unit in differences(start, to) {
            self.apply_flip(fields, to, unit);
        }
    }

    /// Sets `fields` to the sum of the patterns times their overlaps with `bits`, minus each unit's self-coupling.
    #[inline(always)]
    fn compute_fields_from_overlaps(
        &self,
        pattern_set: &PatternSet,
        fields: &mut [T],
        bits: &[u64],
        distances: &[usize],
    ) {
        let (count, index) = (pattern_set.len() as i32, nearest(distances).0);
        let mut overlaps =
            Vec::from_iter(distances.iter().map(|&d| T::from_i32(pattern_set.units as i32 - 2 * d as i32)));
        // The self-coupling is subtracted as for the nearest pattern, and then corrected in the units that differ.
        overlaps[index] = overlaps[index].add_product(T::from_i32(-1), T::from_i32(count));
        for (fields, block) in
            fields.as_chunks_mut().0.iter_mut().zip(self.patterns.chunks_exact(pattern_set.len()))
        {
            let mut sums = [T::default(); 64];
            for (spins, &overlap) in block.iter().zip(&overlaps) {
                for (sum, &spin) in sums.iter_mut().zip(spins) {
                    *sum = sum.add_product(overlap, spin.into());
                }
            }
            *fields = sums;
        }
        for unit in differences(pattern_set.pattern(index), bits) {
            let sign = T::from_i32(if is_set(bits, unit) { 2 } else { -2 });
            fields[unit] = fields[unit].add_product(sign, T::from_i32(count));
        }
    }
}
