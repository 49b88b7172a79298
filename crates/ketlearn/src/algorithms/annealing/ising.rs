//! The transverse-field Ising model.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::error::check_range;
use crate::{Error, Result, sim};

/// The maximum spin count. The weights are stored as a dense matrix.
pub(crate) const MAX_SPINS: usize = 4096;

/// The maximum absolute value of a bias or weight.
const MAX_COEFFICIENT: f64 = 1e100;

/// The Hamiltonian `H = -field Σ X_a - Σ bias_a Z_a - Σ_{a<b} weights_ab Z_a Z_b`, at a temperature of 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Ising {
    pub(crate) field: f64,
    pub(crate) bias: Array1<f64>,
    pub(crate) weights: Array2<f64>,
}

/// Thermal averages of the spins.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Averages {
    /// Each `<Z_a>`.
    pub spins: Array1<f64>,
    /// Each `<Z_a Z_b>`.
    pub pairs: Array2<f64>,
    /// The largest standard error of any of them.
    pub error: f64,
}

impl Averages {
    /// The weighted means over rows of spins. `weights` must sum to 1.
    pub(crate) fn from_samples(spins: ArrayView2<'_, f64>, weights: ArrayView1<'_, f64>) -> Self {
        let weighted = &spins * &weights.insert_axis(Axis(1));
        Self { spins: weighted.sum_axis(Axis(0)), pairs: spins.t().dot(&weighted), error: 0.0 }
    }
}

pub(crate) fn check_spins(spin_count: usize) -> Result<()> {
    check_range("the number of units", spin_count, 1..=MAX_SPINS)
}

impl Ising {
    /// `weights` must be symmetric, with zeros on its diagonal.
    pub fn new(field: f64, bias: Array1<f64>, weights: Array2<f64>) -> Result<Self> {
        check_spins(bias.len())?;
        sim::Error::check_shape("the weights", &[bias.len(); 2], weights.shape())?;
        if let Some(value) =
            bias.iter().chain(&weights).find(|value| !(0.0..=MAX_COEFFICIENT).contains(&value.abs()))
        {
            return Err(Error::invalid(
                "each bias and weight",
                "finite, and at most 1e100 in absolute value",
                value,
            ));
        }
        if !(0.0..=1e3).contains(&field) {
            return Err(Error::invalid("field", "from 0 to 1000", field));
        }
        let is_invalid = |&((a, b), &weight): &((usize, usize), &f64)| {
            weight != weights[[b, a]] || (a == b && weight != 0.0)
        };
        if let Some(((a, b), weight)) = weights.indexed_iter().find(is_invalid) {
            return Err(Error::invalid(
                "the weights",
                "symmetric, with zeros on the diagonal",
                if a == b {
                    format!("weights[{a}, {a}]={weight}")
                } else {
                    format!("weights[{a}, {b}]={weight} and weights[{b}, {a}]={}", weights[[b, a]])
                },
            ));
        }
        Ok(Self { field, bias, weights })
    }

    /// The number of spins.
    pub fn spins(&self) -> usize {
        self.bias.len()
    }

    /// The transverse field.
    pub fn field(&self) -> f64 {
        self.field
    }

    /// The coefficient of each `Z_a`.
    pub fn bias(&self) -> ArrayView1<'_, f64> {
        self.bias.view()
    }

    /// The coefficient of each `Z_a Z_b`.
    pub fn weights(&self) -> ArrayView2<'_, f64> {
        self.weights.view()
    }

    /// The energy of each row of spins, without the transverse field. Spins after the row's end count as 0.
    pub(crate) fn energies(&self, spins: ArrayView2<'_, f64>) -> Array1<f64> {
        let count = spins.ncols();
        let fields = spins.dot(&self.weights.slice(ndarray::s![..count, ..count])) / 2.0
            + self.bias.slice(ndarray::s![..count]);
        -(fields * spins).sum_axis(Axis(1))
    }

    /// The energy of every basis state, without the transverse field. Bit 0 is spin 1.
    pub(crate) fn diagonal(&self) -> Vec<f64> {
        let (mut energies, mask) = (vec![0.0; 1 << self.spins()], |a: usize| 1 << (self.spins() - 1 - a));
        for a in 0..self.spins() {
            energies[mask(a)] = -self.bias[a];
            (0..a).for_each(|b| energies[mask(a) | mask(b)] = -self.weights[[a, b]]);
        }
        walsh_transform(&mut energies);
        energies
    }
}

/// The sums of `Z_a` and of `Z_a Z_b` over all basis states, with `weights`.
pub(crate) fn compute_moments(mut weights: Vec<f64>) -> Averages {
    walsh_transform(&mut weights);
    let spin_count = weights.len().ilog2() as usize;
    let mask = |a: usize| 1 << (spin_count - 1 - a);
    Averages {
        spins: Array1::from_shape_fn(spin_count, |a| weights[mask(a)]),
        pairs: Array2::from_shape_fn((spin_count, spin_count), |(a, b)| weights[mask(a) ^ mask(b)]),
        error: 0.0,
    }
}

/// The spins of basis state `state`.
pub(crate) fn decode_spins(state: usize, count: usize) -> impl Iterator<Item = f64> {
    (0..count).rev().map(move |bit| if state >> bit & 1 == 0 { 1.0 } else { -1.0 })
}

/// A row of spins for each basis state.
pub(crate) fn enumerate_spins(spin_count: usize) -> Array2<f64> {
    let spins = (0..1 << spin_count).flat_map(|state| decode_spins(state, spin_count)).collect();
    Array2::from_shape_vec((1 << spin_count, spin_count), spins).expect("each state has `spin_count` spins")
}

/// The index of the basis state with `spins`.
pub(crate) fn compute_state_index(spins: ArrayView1<'_, f64>) -> usize {
    spins.iter().fold(0, |state, &spin| 2 * state + usize::from(spin < 0.0))
}

fn walsh_transform(values: &mut [f64]) {
    for bit in 0..values.len().ilog2() {
        for block in values.chunks_mut(2 << bit) {
            let (low, high) = block.split_at_mut(1 << bit);
            low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = (*a + *b, *a - *b));
        }
    }
}

#[cfg(test)]
impl Ising {
    /// A model with irregular weights of magnitude up to `coupling`.
    pub(crate) fn make_example(spin_count: usize, field: f64, coupling: f64) -> Result<Self> {
        let get_weight =
            |(a, b): (usize, usize)| coupling * f64::from(a != b) * ((a * b + a + b) as f64).sin();
        let bias = Array1::from_shape_fn(spin_count, |spin| spin as f64 - 2.0);
        Self::new(field, bias, Array2::from_shape_fn((spin_count, spin_count), get_weight))
    }
}
