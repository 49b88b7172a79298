//! The hyperparameters of clustering.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::primitives::{Overlap, Shots};
use crate::{Error, Method, Params, Result};

/// The maximum number of clusters.
const MAX_CLUSTERS: usize = 1 << 20;

/// Up to this many rows, the default `n_init` is 10.
const MAX_ROWS_FOR_RESTARTS: usize = 10_000;

/// How labels and centers are computed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "kind")]
pub enum Algorithm {
    /// The classical model of q-means: any center within `delta` of the nearest, and randomly displaced centers.
    DeltaKMeans(Bounds),
    /// q-means (Kerenidis et al. 2019): distances by amplitude estimation, and centers by tomography.
    QMeans {
        /// The error bounds of each step.
        #[serde(flatten)]
        bounds: Bounds,
        /// The maximum probability that one estimate exceeds its error bound.
        failure_probability: f64,
    },
    /// Centroid-free k-means (Ohno 2022): distances from a cluster's mean, measured on its members.
    CentroidFreeKMeans {
        /// The shots of each distance.
        shots: Shots,
        /// What is measured.
        readout: Readout,
        /// How the minimum distance is found.
        minimum: Minimum,
    },
    /// Lloyd's algorithm, with each distance from an overlap test.
    OverlapKMeans {
        /// The shots of each distance.
        shots: Shots,
        /// The circuit.
        test: Overlap,
    },
    /// k-medians (Aïmeur, Brassard and Gambs 2007), whose centers are rows.
    QuantumKMedians {
        /// How each cluster's median is found.
        minimum: Minimum,
    },
}

/// The error bounds of δ-k-means and q-means.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Bounds {
    /// The maximum excess of a row's squared distance from its center over that from the nearest one, in the units of
    /// the data. `None` is selected from the data, and 0 gives Lloyd's algorithm.
    pub delta: Option<f64>,
    /// The length `s` for which a center's error is below `delta / (2 s)`. `None` is the root of the total variance.
    pub unit: Option<f64>,
}

/// What centroid-free k-means measures.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "ClusterReadout")]
pub enum Readout {
    /// The paper's Eq. 13 as printed, at two angles. It takes unit vectors, so rows are clustered by direction.
    A,
    /// One run with the row negated, for vectors of any norm.
    #[default]
    B,
}

/// How a minimum is found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Minimum {
    /// By the search of Dürr and Høyer, which can fail.
    #[default]
    Quantum,
    /// By a classical scan.
    Exact,
}

/// The initial centers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub enum Init {
    /// Rows that greedy k-means++ selects.
    #[default]
    #[serde(rename = "k-means++")]
    PlusPlus,
    /// Rows that are sampled in proportion to their weights.
    #[serde(rename = "random")]
    Random,
    /// Explicit centers.
    #[serde(untagged)]
    Centers(Vec<Vec<f64>>),
}

/// The hyperparameters of a clustering. Those that scikit-learn's `KMeans` also has mean the same.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct ClusterParams {
    /// The variant, with its own hyperparameters.
    #[serde(flatten)]
    pub algorithm: Algorithm,
    /// The number of clusters.
    pub n_clusters: usize,
    /// The initial centers.
    pub init: Init,
    /// The number of runs, of which the best is returned. `None` is 10 for up to 10,000 rows, and otherwise 1.
    pub n_init: Option<usize>,
    /// The maximum number of steps of one run.
    pub max_iter: usize,
    /// A run ends when the centers' squared shifts sum to this fraction of the mean column variance. A noisy run also
    /// ends after five consecutive steps that do not lower its best inertia by this fraction. 0 disables both.
    pub tol: f64,
    /// Whether the steps run their circuits, or sample from the same distributions.
    pub method: Method,
    /// The seed of the initializations and of all noise.
    pub seed: u64,
}

impl Algorithm {
    /// Lloyd's algorithm, with no noise.
    pub const EXACT: Self = Self::DeltaKMeans(Bounds { delta: Some(0.0), unit: None });

    /// The name of the variant.
    pub fn name(&self) -> &'static str {
        match self {
            Self::DeltaKMeans(_) => "DeltaKMeans",
            Self::QMeans { .. } => "QMeans",
            Self::CentroidFreeKMeans { .. } => "CentroidFreeKMeans",
            Self::OverlapKMeans { .. } => "OverlapKMeans",
            Self::QuantumKMedians { .. } => "QuantumKMedians",
        }
    }

    fn check(&self) -> Result<()> {
        match *self {
            Self::DeltaKMeans(bounds) => bounds.check(),
            Self::QMeans { bounds, failure_probability: failure } => {
                check_parameter(
                    "failure_probability",
                    "from 1e-15 to 0.5",
                    failure,
                    (1e-15..=0.5).contains(&failure),
                )?;
                bounds.check()
            }
            Self::CentroidFreeKMeans { shots, .. } | Self::OverlapKMeans { shots, .. } => shots.check(),
            _ => Ok(()),
        }
    }
}

impl Bounds {
    fn check(self) -> Result<()> {
        let (delta, unit) = (self.delta.unwrap_or(0.0), self.unit.unwrap_or(1.0));
        check_parameter("delta", "finite and at least 0", delta, delta >= 0.0 && delta.is_finite())?;
        check_parameter("unit", "finite and above 0", unit, unit > 0.0 && unit.is_finite())
    }
}

impl ClusterParams {
    /// Creates the defaults for an algorithm and a number of clusters.
    pub fn new(algorithm: Algorithm, n_clusters: usize) -> Self {
        let (init, method) = Default::default();
        Self { algorithm, n_clusters, init, n_init: None, max_iter: 300, tol: 1e-4, method, seed: 0 }
    }
}

impl Params for ClusterParams {
    fn check(&self) -> Result<()> {
        let (clusters, starts) = (self.n_clusters, self.n_init.unwrap_or(1));
        check_parameter("n_clusters", "from 1 to 2^20", clusters, (1..=MAX_CLUSTERS).contains(&clusters))?;
        check_parameter("n_init", "at least 1", starts, starts >= 1)?;
        check_parameter("max_iter", "at least 1", self.max_iter, self.max_iter >= 1)?;
        check_parameter("tol", "finite and at least 0", self.tol, self.tol >= 0.0 && self.tol.is_finite())?;
        let is_classical_with_circuit =
            matches!(self.algorithm, Algorithm::DeltaKMeans(_)) && self.method == Method::Circuit;
        if is_classical_with_circuit {
            return Err(Error::conflict("method=\"circuit\"", "DeltaKMeans, which is classical"));
        }
        self.algorithm.check()
    }
}

impl ClusterParams {
    pub(super) fn count_starts(&self, row_count: usize) -> usize {
        match self.init {
            Init::Centers(_) => self.n_init.unwrap_or(1),
            _ => self.n_init.unwrap_or(if row_count <= MAX_ROWS_FOR_RESTARTS { 10 } else { 1 }),
        }
    }

    /// Returns the explicit initial centers, if any, which must have `feature_count` columns.
    pub(super) fn get_initial_centers(&self, feature_count: usize) -> Result<Option<Array2<f64>>> {
        let Init::Centers(rows) = &self.init else { return Ok(None) };
        let width = rows.iter().map(Vec::len).find(|&width| width != feature_count).unwrap_or(feature_count);
        crate::sim::Error::check_shape("init", &[self.n_clusters, feature_count], &[rows.len(), width])?;
        Ok(Some(Array2::from_shape_fn((rows.len(), feature_count), |(row, column)| rows[row][column])))
    }
}

fn check_parameter(
    subject: &str,
    allowed: &str,
    received: impl std::fmt::Display,
    is_valid: bool,
) -> Result<()> {
    if is_valid { Ok(()) } else { Err(Error::invalid(subject, allowed, received)) }
}
