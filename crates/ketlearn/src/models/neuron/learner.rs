//! The interface of a classifier type, and the routines that several types share.

use ndarray::{Array2, ArrayView2, Axis, concatenate, s, stack};
use serde::{Deserialize, Serialize};

use crate::primitives::{KMinimaSearch, MinimumFinding};
use crate::random::{self, Stream};
use crate::{Circuit, Cost, Error, ExecutionContext, Method, ModelResources, Result};

pub type Rows<'a> = ArrayView2<'a, f64>;

/// The name and the shape of each parameter array.
pub type Layout = Vec<(&'static str, [usize; 2])>;

/// The search for the best weight assignment. Each run fails with probability below 1/2, and in practice far below.
const SEARCH: MinimumFinding = MinimumFinding { runs: 3 };

/// Scores that sum to less than this are rounding errors.
pub const MIN_TOTAL_SCORE: f64 = 1e-15;

/// The state of a fit. Training receives it with the dimensions set, and fills in the parameters and the history.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FitState {
    pub rows: usize,
    pub features: usize,
    pub classes: usize,
    /// The number of training rows of each class. Model file format 1 does not have it.
    #[serde(default)]
    pub class_counts: Vec<usize>,
    /// The loss of each step, for one machine after another.
    pub loss_history: Vec<f64>,
    pub circuit_runs: u64,
    #[serde(skip)]
    pub parameters: Vec<Array2<f64>>,
    #[serde(skip)]
    pub seed: u64,
}

pub trait Learner {
    /// Validates the hyperparameters, and returns the maximum number of features that they support.
    fn max_features(&self) -> Result<usize>;

    fn layout(&self, fit: &FitState) -> Layout;

    fn train(
        &self,
        fit: &mut FitState,
        x: Rows<'_>,
        codes: &[usize],
        context: &ExecutionContext,
    ) -> Result<()>;

    /// A score for each row and class. Except for the perceptron, scores are unnormalized probabilities.
    fn scores(&self, fit: &FitState, x: Rows<'_>, context: &ExecutionContext) -> Result<Array2<f64>>;

    /// The intermediate values between the features and the scores.
    fn inner(&self, _: &FitState, _: Rows<'_>, _: &ExecutionContext) -> Result<Array2<f64>> {
        Err(Error::unsupported(
            "reading inner values",
            "the model must be a SiomauPerceptron, SuperposedNetworks or MultiLevelNetwork",
        ))
    }

    /// The default is that of a classical model.
    fn resources(&self, _: &FitState) -> Result<ModelResources> {
        Ok(ModelResources::default())
    }

    /// The circuit of each machine, with the inputs that [`Self::encode`] gives, and no weights.
    fn circuits(&self, _: &FitState) -> Result<Vec<Circuit>> {
        Err(Error::unsupported("building a circuit", "the model must be a DotNetwork or WeightlessNetwork"))
    }

    fn encode(&self, _: &FitState, x: Rows<'_>) -> Array2<f64> {
        x.to_owned()
    }
}

impl FitState {
    /// The number of binary machines: one for two classes, and otherwise one per class.
    pub fn count_machines(&self) -> usize {
        if self.classes == 2 { 1 } else { self.classes }
    }

    /// Whether this machine should fire for each row.
    pub fn targets(&self, machine: usize, codes: &[usize]) -> Vec<bool> {
        codes.iter().map(|&code| code == machine + usize::from(self.classes == 2)).collect()
    }

    /// The scores, from the probability that each machine fires.
    pub fn to_class_scores(&self, firing: Array2<f64>) -> Array2<f64> {
        if self.classes == 2 { concatenate![Axis(1), 1.0 - &firing, firing] } else { firing }
    }

    pub fn stream(&self, machine: usize) -> Stream {
        random::stream(self.seed, "training", 0, machine as u64)
    }

    /// Selects a weight assignment by minimum finding over the `errors` of all, and records the cost and the loss.
    pub fn search(&mut self, machine: usize, errors: &[f64], method: Method) -> Result<usize> {
        let best = SEARCH.find(errors, method, &mut self.stream(machine))?;
        self.loss_history.push(errors[best] / self.rows as f64);
        self.circuit_runs += SEARCH.queries(errors.len());
        Ok(best)
    }

    /// The cost of those searches over `qubit_count` qubits.
    pub fn search_cost(&self, qubit_count: usize) -> Cost {
        KMinimaSearch::new(1 << qubit_count, 1).bound_attempt_cost().repeat(self.circuit_runs)
    }
}

/// Appends a constant column of ones.
pub fn with_bias(x: Rows<'_>) -> Array2<f64> {
    let mut rows = Array2::ones((x.nrows(), x.ncols() + 1));
    rows.slice_mut(s![.., ..x.ncols()]).assign(&x);
    rows
}

/// The minimum and the maximum of each column, as two rows.
pub fn range(x: Rows<'_>) -> Array2<f64> {
    let bound = |start, pick: fn(f64, f64) -> f64| x.fold_axis(Axis(0), start, |&a, &b| pick(a, b));
    stack![Axis(0), bound(f64::INFINITY, f64::min), bound(f64::NEG_INFINITY, f64::max)]
}

/// The RY angles that rotate `|0>` to `|1>` across a [`range`], so that its endpoints map to basis states.
pub fn angles(range: &Array2<f64>, x: Rows<'_>) -> Array2<f64> {
    Array2::from_shape_fn(x.dim(), |(row, column)| {
        let (low, high) = (range[[0, column]] / 2.0, range[[1, column]] / 2.0);
        let fraction = if high > low { (x[[row, column]] / 2.0 - low) / (high - low) } else { 0.0 };
        std::f64::consts::PI * fraction.clamp(0.0, 1.0)
    })
}
