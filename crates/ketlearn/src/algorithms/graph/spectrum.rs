//! The long-time statistics of Szegedy's walk, from the eigendecomposition of the discriminant `D`.
//!
//! Let `v` and `w` be the components of the initial vector in the eigenspaces of `cos θ` and `-cos θ`. They form
//! one mode, since a step `U²` rotates both by `2θ`. After `t` steps the mode adds
//!
//! ```text
//! (v + w) (cos 2tθ - sin 2tθ cos θ / sin θ)  to a,      (v - w) sin 2tθ / sin θ  to b,
//! ```
//!
//! in the state `Σ a_j ψ_j + SWAP Σ b_j ψ_j`. Products of different modes average to 0 over time, which gives the
//! mean distribution in closed form.

use std::f64::consts::{PI, TAU};

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use ndarray::Array1;

use super::chain::Chain;
use super::quotient::Quotient;
use crate::math::eigh_faer;
use crate::memory_limit::{self, Bytes};
use crate::{Error, Result, threads};

/// The maximum dimension of the decomposed matrix: the number of classes of equivalent nodes.
const MAX_DIMENSION: usize = 8192;

/// Eigenvalues that differ by less than this are equal.
const DEGENERACY_TOLERANCE: f64 = 1e-11;

/// A mode with less probability than this is rounding error.
const MIN_PROBABILITY: f64 = 1e-14;

/// The steps between the times at which the variance is sampled. It is prime, so no short period is aliased.
const SAMPLE_STRIDE: f64 = 1_000_000_007.0;

/// The sampled times in one matrix product.
const SAMPLES_PER_TASK: usize = 128;

struct Mode {
    /// `cos θ`, from 0 to 1.
    cosine: f64,
    /// `1 / sin θ`, or `None` where `sin 2tθ` is 0 at every step.
    cosecant: Option<f64>,
    /// `θ / π`, in cycles for each step.
    frequency: f64,
}

impl Mode {
    fn new(cosine: f64) -> Self {
        if cosine < DEGENERACY_TOLERANCE {
            Self { cosine: 0.0, cosecant: None, frequency: 0.5 }
        } else if cosine > 1.0 - DEGENERACY_TOLERANCE {
            Self { cosine: 1.0, cosecant: None, frequency: 0.0 }
        } else {
            let angle = cosine.acos();
            Self { cosine, cosecant: Some(angle.sin().recip()), frequency: angle / PI }
        }
    }

    /// The factors of `v + w` in `a` and of `v - w` in `b`, after `sample * SAMPLE_STRIDE` steps.
    fn sample_factors(&self, sample: usize) -> [f64; 2] {
        let (sin, cos) = (TAU * sample as f64 * (SAMPLE_STRIDE * self.frequency).fract()).sin_cos();
        let b = sin * self.cosecant.unwrap_or(0.0);
        [cos - b * self.cosine, b]
    }

    /// The time averages of the factors of `(v + w)²` in `a²` and of `(v - w)²` in `b² + 2 b ∘ Da`.
    fn average_factors(&self) -> [f64; 2] {
        self.cosecant.map_or([1.0, 0.0], |cosecant| [0.5 * cosecant.powi(2), 1.0 - 0.5 * cosecant.powi(2)])
    }
}

/// The modes that the initial state excites.
pub struct Spectrum {
    quotient: Quotient,
    /// In order of decreasing frequency.
    modes: Vec<Mode>,
    /// `v + w` and `v - w`, with a row for each class and a column for each mode.
    vectors: [Mat<f64>; 2],
}

impl Spectrum {
    /// The spectrum, unless it exceeds [`MAX_DIMENSION`] or the available memory.
    pub fn new(chain: &Chain) -> Result<Option<Self>> {
        let Some(quotient) = Quotient::new(chain, MAX_DIMENSION)? else { return Ok(None) };
        let dimension = quotient.chain.node_count();
        // The matrix, its eigenvectors, and the solver's workspace.
        if memory_limit::require(Bytes(56.0 * dimension.pow(2) as f64), |_| Default::default()).is_err() {
            return Ok(None);
        }
        let norms = quotient.class_sizes.mapv(f64::sqrt);
        let (eigenvalues, eigenvectors) = eigh_faer(symmetrize_discriminant(&quotient.chain, &norms))?;
        let initial = &norms / (chain.node_count() as f64).sqrt();
        let overlaps = Vec::from_iter(
            eigenvectors
                .col_iter()
                .map(|vector| vector.iter().zip(&initial).map(|(x, y)| x * y).sum::<f64>()),
        );

        let magnitude = |index: usize| eigenvalues[index].abs();
        let mut order = Vec::from_iter(0..dimension);
        order.sort_by(|&a, &b| magnitude(a).total_cmp(&magnitude(b)));
        let groups = Vec::from_iter(
            (order.chunk_by(|&a, &b| magnitude(b) - magnitude(a) < DEGENERACY_TOLERANCE))
                .filter(|group| group.iter().map(|&k| overlaps[k].powi(2)).sum::<f64>() > MIN_PROBABILITY),
        );
        let vectors = [|_| 1.0, f64::signum].map(|sign: fn(f64) -> f64| {
            Mat::from_fn(dimension, groups.len(), |class, mode| {
                let term = |&k: &usize| sign(eigenvalues[k]) * overlaps[k] * eigenvectors[(class, k)];
                groups[mode].iter().map(term).sum::<f64>() / norms[class]
            })
        });
        let modes = groups.iter().map(|group| Mode::new(magnitude(group[0]))).collect();
        Ok(Some(Self { quotient, modes, vectors }))
    }

    /// The exact mean over infinite time of each node's probability, and its variance over sampled times.
    pub fn compute_moments(&self, thread_count: usize) -> Result<[Array1<f64>; 2]> {
        let [a_squared, b_terms] = [0, 1].map(|part| {
            let mut sums = Array1::<f64>::zeros(self.quotient.chain.node_count());
            for (mode, vector) in self.modes.iter().zip(self.vectors[part].col_iter()) {
                let factor = mode.average_factors()[part];
                sums.iter_mut().zip(vector.iter()).for_each(|(sum, x)| *sum += factor * x * x);
            }
            sums
        });
        let mean = self.quotient.chain.google.multiply(&a_squared, thread_count)? + b_terms;
        let variance = self.sample_variance(&mean, thread_count)?;
        Ok([mean, variance].map(|values| self.quotient.lift_to_nodes(&values)))
    }

    fn sample_variance(&self, mean: &Array1<f64>, thread_count: usize) -> Result<Array1<f64>> {
        let chain = &self.quotient.chain;
        let task_count = ((1 << 20) / mean.len()).clamp(4096, 65_536) / SAMPLES_PER_TASK;
        let task_sums = threads::map(thread_count, 0..task_count, |task| {
            let samples = task * SAMPLES_PER_TASK..(task + 1) * SAMPLES_PER_TASK;
            let factors = Vec::from_iter(
                samples.flat_map(|sample| self.modes.iter().map(move |mode| mode.sample_factors(sample))),
            );
            let states = [0, 1].map(|part| {
                let factors = Mat::from_fn(self.modes.len(), SAMPLES_PER_TASK, |mode, sample| {
                    factors[sample * self.modes.len() + mode][part]
                });
                let mut states = Mat::zeros(mean.len(), SAMPLES_PER_TASK);
                matmul(&mut states, Accum::Replace, &self.vectors[part], &factors, 1.0, Par::Seq);
                states
            });
            let mut sums = Array1::<f64>::zeros(mean.len());
            for sample in 0..SAMPLES_PER_TASK {
                let [a, b] = states.each_ref().map(|part| Array1::from(part.col_as_slice(sample).to_vec()));
                let da = chain.discriminant.multiply(&a, 1)?;
                sums += &(chain.compute_distribution([&a, &b, &da], 1)? - mean).pow2();
            }
            Ok::<_, Error>(sums)
        })?;
        let total = task_sums.iter().fold(Array1::<f64>::zeros(mean.len()), |total, sums| total + sums);
        Ok(total / (task_count * SAMPLES_PER_TASK) as f64)
    }

    /// The steps in the slowest beat between two frequencies, which a mean over finite time has to cover.
    pub fn find_longest_period(&self) -> usize {
        let frequencies = self.modes.iter().map(|mode| mode.frequency);
        let frequencies = Vec::from_iter([0.5].into_iter().chain(frequencies).chain([0.0]));
        let spacings = frequencies.array_windows().map(|[high, low]| high - low);
        spacings.filter(|&spacing| spacing > 0.0).fold(1.0, f64::min).recip().ceil() as usize
    }
}

/// The quotient's discriminant in the orthonormal basis of class indicators, whose norms were `norms`.
fn symmetrize_discriminant(chain: &Chain, norms: &Array1<f64>) -> Mat<f64> {
    let (discriminant, dimension) = (&chain.discriminant, chain.node_count());
    let mut matrix = Mat::from_fn(dimension, dimension, |row, column| {
        discriminant.left[row] * discriminant.right[column] * norms[row] / norms[column]
    });
    for row in 0..dimension {
        for (column, value) in discriminant.row_entries(row) {
            matrix[(row, column)] += value * norms[row] / norms[column];
        }
    }
    matrix
}
