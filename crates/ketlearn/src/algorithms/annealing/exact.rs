//! The exact thermal state of a few spins, from the full spectrum.

use faer::Mat;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};

use super::Ising;
use super::chebyshev::HalfPropagator;
use super::ising::{Averages, compute_moments};
use crate::math::eigh_faer;
use crate::{Error, Result};

/// The maximum spin count of an exact thermal state, with and without a transverse field.
pub const MAX_EXACT: [usize; 2] = [12, 24];

pub struct Thermal {
    pub log_partition: f64,
    /// The probability of each basis state.
    pub distribution: Vec<f64>,
    /// With a transverse field, the energies minus the ground energy, and the eigenvectors as columns.
    spectrum: Option<(Vec<f64>, Mat<f64>)>,
}

impl Thermal {
    pub fn is_tractable(ising: &Ising) -> bool {
        ising.spins() <= MAX_EXACT[usize::from(ising.field == 0.0)]
    }

    pub fn new(ising: &Ising) -> Result<Self> {
        if !Self::is_tractable(ising) {
            let allowed = format!(
                "at most {}, or {} with no transverse field (\"monte-carlo\" supports more)",
                MAX_EXACT[0], MAX_EXACT[1]
            );
            return Err(Error::invalid("the units of an exact thermal state", allowed, ising.spins()));
        }
        let diagonal = ising.diagonal();
        let (dimension, flip) =
            (diagonal.len(), |i: usize, j: usize| if (i ^ j).is_power_of_two() { -ising.field } else { 0.0 });
        let (energies, vectors) =
            match ising.field {
                0.0 => (diagonal, None),
                _ => eigh_faer(Mat::from_fn(dimension, dimension, |i, j| {
                    if i == j { diagonal[i] } else { flip(i, j) }
                }))
                .map(|(e, v)| (e, Some(v)))?,
            };
        let ground_energy = energies.iter().copied().fold(f64::INFINITY, f64::min);
        let excitations = Vec::from_iter(energies.iter().map(|energy| energy - ground_energy));
        let total: f64 = excitations.iter().map(|excitation| (-excitation).exp()).sum();
        let weights = excitations.iter().map(|excitation| (-excitation).exp() / total);
        let distribution = match &vectors {
            None => weights.collect(),
            Some(vectors) => vectors.col_iter().zip(weights).fold(
                vec![0.0; dimension],
                |mut distribution, (vector, weight)| {
                    distribution
                        .iter_mut()
                        .zip(vector.iter())
                        .for_each(|(p, amplitude)| *p += weight * amplitude * amplitude);
                    distribution
                },
            ),
        };
        Ok(Self {
            log_partition: total.ln() - ground_energy,
            distribution,
            spectrum: vectors.map(|vectors| (excitations, vectors)),
        })
    }

    /// The marginal distribution of the first `spin_count` spins.
    pub fn marginal(&self, spin_count: usize) -> Vec<f64> {
        marginalize(&self.distribution, spin_count)
    }

    /// The cross-entropy of `data`, a distribution of the first spins, and its gradients for the weights and the field.
    ///
    /// The derivative for the coefficient of an operator `O` is `Tr((ρ - G) O)`. In the eigenbasis, `G` is the sum of
    /// the basis states' projectors, weighted by the ratio of data to model probability, and multiplied elementwise by
    /// the divided differences of the Boltzmann weights.
    pub fn cross_entropy(&self, data: &[f64]) -> (f64, Averages, f64) {
        let (dimension, model) = (self.distribution.len(), self.marginal(data.len().ilog2() as usize));
        let value = -data.iter().zip(&model).map(|(q, p)| q * p.ln()).sum::<f64>();
        let ratio =
            |state: usize| data[state / (dimension / data.len())] / model[state / (dimension / data.len())];
        let Some((excitations, vectors)) = &self.spectrum else {
            return (
                value,
                compute_moments(
                    (0..dimension).map(|state| self.distribution[state] * (1.0 - ratio(state))).collect(),
                ),
                0.0,
            );
        };
        let support = Vec::from_iter(
            (0..dimension).filter(|&state| ratio(state) > 0.0).map(|state| (state, ratio(state).sqrt())),
        );
        let rows = Mat::from_fn(support.len(), dimension, |k, m| vectors[(support[k].0, m)] * support[k].1);
        let (projected, total) =
            (rows.transpose() * &rows, excitations.iter().map(|excitation| (-excitation).exp()).sum::<f64>());
        let weights = Vec::from_iter(excitations.iter().map(|excitation| (-excitation).exp() / total));
        let difference = Mat::from_fn(dimension, dimension, |m, n| {
            let separation = (excitations[m] - excitations[n]).abs();
            let divided_difference = if separation > 1e-5 {
                (weights[m] - weights[n]).abs() / separation
            } else {
                (weights[m] + weights[n]) / 2.0
            };
            weights[m] * f64::from(m == n) - divided_difference * projected[(m, n)]
        });
        let (left, mut diagonal, mut field_gradient) = (vectors * difference, vec![0.0; dimension], 0.0);
        for k in 0..dimension {
            let (left, right) = (left.col_as_slice(k), vectors.col_as_slice(k));
            for state in 0..dimension {
                diagonal[state] += left[state] * right[state];
                field_gradient +=
                    left[state] * (0..dimension.ilog2()).map(|bit| right[state ^ (1 << bit)]).sum::<f64>();
            }
        }
        (value, compute_moments(diagonal), field_gradient)
    }
}

/// The marginal distribution of the first `spin_count` spins, clamped to at least 1e-300.
pub fn marginalize(probabilities: &[f64], spin_count: usize) -> Vec<f64> {
    let chunks = probabilities.chunks(probabilities.len() >> spin_count);
    chunks.map(|chunk| chunk.iter().sum::<f64>().max(1e-300)).collect()
}

impl Ising {
    /// `ln Tr exp(-H)` and the probability of each basis state, by the fastest exact method.
    pub(crate) fn compute_distribution(&self, thread_count: usize) -> Result<(f64, Vec<f64>)> {
        if self.field > 0.0
            && Thermal::is_tractable(self)
            && let Some(propagator) = HalfPropagator::new(self)
        {
            return propagator.compute_distribution(thread_count);
        }
        Thermal::new(self).map(|thermal| (thermal.log_partition, thermal.distribution))
    }

    /// Returns `ln Tr exp(-H)` with the first spins clamped to each of `rows`, and the averages of all spins over the
    /// rows, weighted by `weights`. The former minus the log partition function is a lower bound on the row's log
    /// probability (Golden and Thompson), which is exact without a transverse field.
    pub(crate) fn compute_clamped_averages(
        &self,
        rows: ArrayView2<'_, f64>,
        weights: ArrayView1<'_, f64>,
    ) -> Result<(Array1<f64>, Averages)> {
        let (visible, hidden) = (rows.ncols(), self.spins() - rows.ncols());
        let couplings = self.weights.slice(s![visible.., visible..]);
        let mut means =
            rows.dot(&self.weights.slice(s![..visible, visible..])) + self.bias.slice(s![visible..]);
        let (mut logs, mut pairs, is_coupled) =
            (-self.energies(rows), Array2::zeros((hidden, hidden)), couplings.iter().any(|&w| w != 0.0));
        for ((mut bias, log), &weight) in means.outer_iter_mut().zip(&mut logs).zip(weights) {
            if is_coupled {
                let thermal = Thermal::new(&Ising {
                    field: self.field,
                    bias: bias.to_owned(),
                    weights: couplings.to_owned(),
                })?;
                let hidden_averages = compute_moments(thermal.distribution);
                pairs.scaled_add(weight, &hidden_averages.pairs);
                bias.assign(&hidden_averages.spins);
                *log += thermal.log_partition;
                continue;
            }
            for bias in &mut bias {
                let magnitude = bias.hypot(self.field);
                *log += log_cosh(magnitude);
                *bias *= if magnitude > 0.0 { magnitude.tanh() / magnitude } else { 0.0 };
            }
        }
        let mut averages = Averages::from_samples(concatenate![Axis(1), rows, means].view(), weights);
        if is_coupled {
            averages.pairs.slice_mut(s![visible.., visible..]).assign(&pairs);
        }
        Ok((logs, averages))
    }
}

/// `ln(2 cosh x)`, for `x >= 0`.
pub fn log_cosh(x: f64) -> f64 {
    x + (-2.0 * x).exp().ln_1p()
}
