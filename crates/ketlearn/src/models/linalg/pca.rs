//! Principal components by phase estimation on the covariance matrix (Lloyd, Mohseni and Rebentrost 2014).

use std::collections::HashSet;
use std::f64::consts::PI;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::algorithms::linear_systems::density_phase_estimation::{DensityPhaseEstimation, orthonormalize};
use crate::algorithms::linear_systems::hhl::check_precision;
use crate::data::preprocessing::{Preprocessor, Projection, check_matrix};
use crate::error::check_range;
use crate::persistence::{Persist, Reader, Writer};
use crate::prelude::*;
use crate::primitives::{MAX_CLOCK_QUBITS, Shots, Tomography, check_count};
use crate::{Circuit, Cost, Error, Method, ModelResources, Result, interrupt, random};

/// The evolution time at which an eigenvalue of 1 has phase π, so that no phase wraps around.
const TIME: f64 = PI;

/// With the default shots, the expected number of samples of the smallest requested component.
const MIN_EXPECTED_SAMPLES: f64 = 200.0;

/// Below this explained variance ratio, the default shots are exact. With finite copies, the shots and the clock
/// are chosen for at least this ratio, since higher powers then only decohere the state.
const MIN_VARIANCE_RATIO: f64 = 1e-6;

/// The maximum number of runs of phase estimation. The emulator's time grows with its square root.
const MAX_RUNS: u64 = 10_000_000_000;

/// The number of components to retain.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Components {
    /// The minimum of the row count and the column count.
    #[default]
    #[serde(rename = "none")]
    All,
    /// A fixed number.
    #[serde(untagged)]
    Count(usize),
    /// The minimum number that explains more than this fraction of the variance.
    #[serde(untagged)]
    Fraction(f64),
}

/// The hyperparameters of a [`QuantumPCA`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct PcaParams {
    /// The components to keep.
    pub n_components: Components,
    /// The relative error of the smallest retained variance, and the error of a component.
    pub precision: f64,
    /// The number of clock qubits. `None` derives it from `precision`.
    pub clock_qubits: Option<u32>,
    /// The number of copies of the state per application of `exp(i π ρ)`. `None` gives exact exponentiation.
    pub copies: Option<u64>,
    /// The number of runs of phase estimation. If it is exact, tomography is exact too.
    pub shots: Shots,
    /// Whether the circuits are run.
    pub method: Method,
    /// The seed of the shots.
    pub seed: u64,
}

impl Default for PcaParams {
    fn default() -> Self {
        let (n_components, clock_qubits, copies, shots, method, seed) = Default::default();
        Self { n_components, precision: 1e-3, clock_qubits, copies, shots, method, seed }
    }
}

impl Params for PcaParams {
    fn check(&self) -> Result<()> {
        check_range("clock_qubits", self.clock_qubits, 1..=MAX_CLOCK_QUBITS)?;
        if let Some(shots) = self.shots.count(1.0).filter(|&shots| shots > MAX_RUNS) {
            return Err(Error::invalid("shots", format!("at most {MAX_RUNS}"), shots));
        }
        check_precision(self.precision).and(check_count("copies", self.copies)).and(self.shots.check())
    }
}

impl PcaParams {
    /// Resolves `n_components` for the explained variance `ratios`, to at most `max_count`.
    fn count_components(&self, ratios: &[f64], max_count: usize) -> Result<usize> {
        match self.n_components {
            Components::All => Ok(max_count),
            Components::Count(count) if (1..=max_count).contains(&count) => Ok(count),
            Components::Fraction(fraction) if fraction > 0.0 && fraction < 1.0 => {
                let mut sum = 0.0;
                let last_index = ratios.iter().position(|next| {
                    sum += next;
                    sum > fraction
                });
                Ok(last_index.map_or(ratios.len(), |last| last + 1).min(max_count))
            }
            Components::Count(count) => Err(Error::invalid(
                "n_components",
                format!("from 1 to {max_count}, the lesser of rows and columns"),
                count,
            )),
            Components::Fraction(fraction) => {
                Err(Error::invalid("n_components", "a count, or a fraction between 0 and 1", fraction))
            }
        }
    }
}

/// A fitted projection on principal components.
#[derive(Debug, Clone, PartialEq)]
pub struct QuantumPCA {
    params: PcaParams,
    preprocessor: Preprocessor,
    summary: PcaSummary,
    /// Orthonormal rows.
    components: Array2<f64>,
    /// The eigenvalues and the eigenvectors of the state that the circuit loads.
    exact: (Vec<f64>, Array2<f64>),
}

/// The fitted attributes of a [`QuantumPCA`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct PcaSummary {
    /// The mean row.
    pub mean: Vec<f64>,
    /// The estimated explained variance ratio of each component, in descending order.
    pub ratios: Vec<f64>,
    /// The sum of the columns' variances.
    pub total_variance: f64,
    /// The mean variance along the discarded directions.
    pub noise_variance: f64,
    /// The number of training rows.
    pub rows: usize,
    /// The rank of the centered training rows.
    pub rank: usize,
    /// The number of components that no run sampled. They come last, have no variance, and only complete the basis.
    pub unseen: usize,
    /// The number of clock qubits.
    pub clock_qubits: u32,
    /// The cost on a device.
    #[schemars(with = "serde_json::Value")]
    pub resources: ModelResources,
}

impl Fit<Samples<'_>> for QuantumPCA {
    fn fit_checked(params: &PcaParams, samples: &Samples<'_>, _: &mut FitContext<'_>) -> Result<Self> {
        let Samples { x, weights, names } = *samples;
        crate::data::sample_weights::reject_weights(weights, "QuantumPCA")?;
        let (row_count, feature_count) = x.dim();
        if row_count < 2 || feature_count == 0 {
            return Err(Error::invalid(
                "X",
                "at least 2 rows of 1 column",
                format!("{row_count} sample(s) of {feature_count}"),
            ));
        }
        check_matrix(x, feature_count)?;
        let max_difference = (&x - &x.row(0)).fold(0.0, |max, x| x.abs().max(max));
        if !(1e-140..=1e140).contains(&max_difference) {
            let received = if max_difference == 0.0 {
                "rows that are all equal".into()
            } else {
                format!("{max_difference:e}")
            };
            return Err(Error::invalid(
                "the largest difference between rows",
                "from 1e-140 to 1e140",
                received,
            ));
        }
        let (Projection { mean, axes }, squares) = Projection::with_squares(x, feature_count)?;
        let (total, axes) = (squares.iter().sum::<f64>(), axes.reversed_axes());
        let ratios = Vec::from_iter(squares.iter().map(|square| square / total));
        let count = params.count_components(&ratios, row_count.min(feature_count))?;

        let min_ratio = ratios[count.min(ratios.len()) - 1];
        let resolved = if params.copies.is_some() { min_ratio.max(MIN_VARIANCE_RATIO) } else { min_ratio };
        let required_clock_qubits = (2.0 / (params.precision * resolved)).log2().ceil() as u32;
        let clock_qubits = params.clock_qubits.unwrap_or(required_clock_qubits.min(MAX_CLOCK_QUBITS));
        let estimation =
            DensityPhaseEstimation { eigenvalues: &ratios, time: TIME, clock_qubits, copies: params.copies };
        let shots = params.shots.count(if resolved < MIN_VARIANCE_RATIO {
            f64::INFINITY
        } else {
            MIN_EXPECTED_SAMPLES / resolved
        });
        let mut rng = random::stream(params.seed, "pca", 0, 0);
        let mut estimates = estimate_eigenvalues(estimation, &axes, count, shots, params.method, &mut rng)?;
        estimates.truncate(count);

        let (tomography, mut runs) =
            (Tomography::l2(feature_count, params.precision), shots.unwrap_or(0) as f64);
        let mut sampled_axes =
            axes.select(Axis(0), &Vec::from_iter(estimates.iter().map(|estimate| estimate.1)));
        for (mut axis, &(_, index)) in
            sampled_axes.outer_iter_mut().zip(&estimates).filter(|_| shots.is_some())
        {
            interrupt::check()?;
            let estimate = tomography.estimate(&axis.to_vec(), params.method, &mut rng)?;
            axis.assign(&Array1::from(estimate));
            runs += 2.0 * tomography.copies as f64 / ratios[index];
        }
        let mut components = orthonormalize(sampled_axes.view(), count, feature_count);
        for mut axis in components.outer_iter_mut() {
            let dominant_entry = axis.fold(0.0, |a: f64, &b| if b.abs() > a.abs() { b } else { a });
            axis *= dominant_entry.signum();
        }
        let fit = Cost {
            circuit: estimation.count_resources(feature_count),
            circuit_runs: 1 + 2 * estimates.len() as u64,
            shots: shots.map(|_| runs as u64),
            qram_queries: estimation.count_queries().saturating_mul((runs as u64).max(1)),
        };
        let (total_variance, discarded_count) =
            (total / (row_count - 1) as f64, row_count.min(feature_count) - count);
        let unexplained = (1.0 - estimates.iter().map(|estimate| estimate.0).sum::<f64>()).max(0.0);
        let summary = PcaSummary {
            ratios: estimates
                .iter()
                .map(|estimate| estimate.0)
                .chain(std::iter::repeat(0.0))
                .take(count)
                .collect(),
            total_variance,
            noise_variance: if discarded_count == 0 {
                0.0
            } else {
                total_variance * unexplained / discarded_count as f64
            },
            unseen: count.min(ratios.len()).saturating_sub(estimates.len()),
            resources: ModelResources { fit, prediction: Cost::default() },
            mean: mean.to_vec(),
            rank: ratios.len(),
            rows: row_count,
            clock_qubits,
        };
        let preprocessor = Preprocessor::identity(names, &summary.mean)?;
        Ok(Self { params: params.clone(), preprocessor, summary, components, exact: (ratios, axes) })
    }
}

impl QuantumPCA {
    /// The components, as orthonormal rows.
    pub fn components(&self) -> ArrayView2<'_, f64> {
        self.components.view()
    }

    /// The rows that have `coordinates`.
    pub fn inverse_transform(&self, coordinates: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
        check_matrix(coordinates, self.components.nrows())?;
        Ok(coordinates.dot(&self.components) + ndarray::aview1(&self.summary.mean))
    }
}

impl Transform<ArrayView2<'_, f64>> for QuantumPCA {
    type Output = Array2<f64>;

    /// Projects the rows onto the components. This step is classical.
    fn transform(&self, x: ArrayView2<'_, f64>, _: &ExecutionContext) -> Result<Array2<f64>> {
        check_matrix(x, self.components.ncols())?;
        Ok((&x - &ndarray::aview1(&self.summary.mean)).dot(&self.components.t()))
    }
}

impl CircuitModel for QuantumPCA {
    /// The circuit of phase estimation: the clock, the system, and a register that purifies it or holds the copies.
    /// The outcome `y` of a clock of `T` bins represents the explained variance ratio `2 y / T`.
    fn build_circuit(&self) -> Result<Circuit> {
        let (clock_qubits, copies) = (self.summary.clock_qubits, self.params.copies);
        DensityPhaseEstimation { eigenvalues: &self.exact.0, time: TIME, clock_qubits, copies }
            .build_circuit(&self.exact.1)
    }
}

impl Persist for QuantumPCA {
    fn write(&self, file: &mut Writer) -> Result<()> {
        file.write_field("settings", &self.params)?;
        file.write_field("fit", &self.summary)?;
        file.write_tensor("components", self.components.shape(), &self.components);
        file.write_tensor("state.shares", &[self.summary.rank], &self.exact.0);
        file.write_tensor("state.axes", self.exact.1.shape(), &self.exact.1);
        self.preprocessor.write(file)
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        let (params, summary): (PcaParams, PcaSummary) =
            (file.read_field("settings")?, file.read_field("fit")?);
        PcaParams { clock_qubits: Some(summary.clock_qubits), ..params.clone() }
            .check()
            .map_err(Error::model_file)?;
        let (preprocessor, feature_count) = (Preprocessor::read(file)?, summary.mean.len());
        if feature_count != preprocessor.width() || summary.rank > feature_count {
            return Err(Error::model_file(format!(
                "the mean has {feature_count} entries, but there are {} columns and the rank is {}",
                preprocessor.width(),
                summary.rank
            )));
        }
        let components = file.read_matrix("components", [summary.ratios.len(), feature_count])?;
        let exact = (
            file.read_tensor("state.shares", &[summary.rank])?,
            file.read_matrix("state.axes", [summary.rank, feature_count])?,
        );
        Ok(Self { params, preprocessor, summary, components, exact })
    }
}

impl Fitted for QuantumPCA {
    type Params = PcaParams;
    type Attributes = PcaSummary;

    fn params(&self) -> &PcaParams {
        &self.params
    }

    fn attributes(&self) -> PcaSummary {
        self.summary.clone()
    }

    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    fn resources(&self) -> Result<ModelResources> {
        Ok(self.summary.resources)
    }

    fn copy_arrays(&self) -> Result<crate::estimator::NamedArrays> {
        Ok(vec![("components", self.components().to_owned().into_dyn())])
    }

    fn warning(&self) -> Option<String> {
        let unseen = self.summary.unseen;
        (unseen > 0).then(|| format!("{unseen} components were too small to be sampled in any run, and only complete the basis; raise shots, or scale the columns"))
    }
}

/// Returns the eigenvalue of each eigenvector's most frequent outcome, with its index, in descending order.
/// Eigenvectors that no run sampled are omitted. Without shots, only the first `count` are estimated.
fn estimate_eigenvalues(
    estimation: DensityPhaseEstimation<'_>,
    axes: &Array2<f64>,
    count: usize,
    shots: Option<u64>,
    method: Method,
    rng: &mut random::Stream,
) -> Result<Vec<(f64, usize)>> {
    let (rank, bin_count) = (estimation.eigenvalues.len(), 1u64 << estimation.clock_qubits);
    let mut modes = vec![(0.0, 0); rank];
    let mut record_outcome = |index: usize, weight: f64, outcome: u64| {
        modes[index] = if weight > modes[index].0 { (weight, outcome) } else { modes[index] };
    };
    match (method, shots) {
        (Method::Circuit, None) => estimation
            .compute_joint_distribution(axes)?
            .indexed_iter()
            .for_each(|((y, j), &p)| record_outcome(j, p, y as u64)),
        (Method::Circuit, Some(shots)) => {
            let mut distribution = Vec::from_iter(estimation.compute_joint_distribution(axes)?);
            random::multinomial(rng, shots, &mut distribution, &mut |cell, n| {
                record_outcome(cell % rank, n as f64, (cell / rank) as u64)
            });
        }
        (Method::Emulate, None) => {
            let near = estimation
                .compute_peak_outcomes()
                .take(count)
                .flat_map(|peak| (-2..=2).map(move |k| peak.wrapping_add_signed(k)));
            let low_bit_prefixes: HashSet<_> = near
                .flat_map(|y| (1..=estimation.clock_qubits).map(move |bits| (y % (1 << bits), bits)))
                .collect();
            let visit = |y, _, weights: &[f64]| {
                weights.iter().take(count).enumerate().for_each(|(j, &p)| record_outcome(j, p, y))
            };
            estimation.visit_outcomes(None, |low, bits| low_bit_prefixes.contains(&(low, bits)), visit)?;
        }
        (Method::Emulate, Some(shots)) => {
            let mut eigenvector_rng = random::stream(rand::RngExt::random(rng), "eigenvectors", 0, 0);
            let visit = |y, runs, weights: &[f64]| {
                random::multinomial(&mut eigenvector_rng, runs, &mut weights.to_vec(), &mut |j, n| {
                    record_outcome(j, n as f64, y)
                });
            };
            estimation.visit_outcomes(Some((shots, rng)), |_, _| true, visit)?;
        }
    }
    // An outcome above three quarters of the clock is the wrapped tail of an eigenvalue near 0.
    let to_eigenvalue =
        |y: u64| if 4 * y > 3 * bin_count { 0.0 } else { (2.0 * y as f64 / bin_count as f64).min(1.0) };
    let sampled = modes.into_iter().zip(0..).filter(|(mode, _)| mode.0 > 0.0);
    let mut estimates = Vec::from_iter(sampled.map(|(mode, index)| (to_eigenvalue(mode.1), index)));
    estimates.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(estimates)
}
