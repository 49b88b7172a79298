//! The training loop, with penalty selection by cross-validation and early stopping.

use std::ops::ControlFlow;

use super::Architecture;
use super::fit_input::FitInput;
use super::objective::{Batches, Evaluator};
use crate::data::split::Split;
use crate::estimator::progress::{Callback, Reporter, Stage};
use crate::optimize::Schedule;
use crate::optimize::adam::Adam;
use crate::{Error, Result, random};

/// The ratio of the final fit's steps to those of one penalty trial.
const TRIAL_STEPS_DIVISOR: usize = 3;
/// The default penalty is this value divided by the row count, which corresponds to a fixed prior on the weights.
const PRIOR: f64 = 1.5;
/// On few rows, a larger penalty would make curved decision boundaries linear.
const MAX_PENALTY: f64 = 0.0075;
/// With fewer columns than this, overfitting is less likely, and the maximum penalty is reduced in proportion.
const FEW_COLUMNS: usize = 4;

/// The number of candidate initializations, and the reciprocal of the fraction of the steps that each is trained for.
const START_COUNT: usize = 4;
const START_STEPS_DIVISOR: usize = 10;

/// How the penalty is selected.
pub(super) enum Penalty {
    Fixed(f64),
    /// The candidate with the lowest loss on the test rows of `folds`.
    Search {
        candidates: Vec<f64>,
        folds: Vec<Split>,
    },
}

impl Penalty {
    /// Computes the penalty without a search. Duplicate rows do not reduce it.
    pub fn compute_default(input: &FitInput<'_>) -> Result<Self> {
        let table = &input.table;
        let column_count =
            if table.states().is_some() { FEW_COLUMNS } else { table.columns().len().min(FEW_COLUMNS) };
        let row_count = input.make_splitter()?.compute_effective_row_count();
        Ok(Self::Fixed((MAX_PENALTY * column_count as f64 / FEW_COLUMNS as f64).min(PRIOR / row_count)))
    }
}

/// The result of training, from which a later fit can resume.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Solution {
    pub parameters: Vec<f64>,
    pub penalty: f64,
    /// The penalized loss of each step's batch.
    pub loss_history: Vec<f64>,
    /// The validation loss after each epoch of the last fit.
    pub validation_history: Vec<f64>,
    /// The optimizer's state, after a partial fit.
    pub adam: Option<Adam>,
}

/// The input of a fit, and the evaluator of its network.
pub(super) struct Trainer<'a> {
    pub input: &'a FitInput<'a>,
    pub evaluator: &'a Evaluator<'a>,
}

impl Trainer<'_> {
    pub fn solve(&self, start: Solution, penalty: Penalty, callback: &mut Callback<'_>) -> Result<Solution> {
        let (params, split) = (self.input.params, self.split_rows()?);
        let row_count = split.train.len();
        let step_count = if self.input.partial {
            row_count.div_ceil(params.get_batch_size(row_count))
        } else {
            params.count_steps(row_count)
        };
        let trial_steps = step_count.div_ceil(TRIAL_STEPS_DIVISOR);
        let trials = match &penalty {
            Penalty::Fixed(_) => 0,
            Penalty::Search { candidates, folds } => candidates.len() * folds.len(),
        };
        let (start_count, start_steps) =
            (self.count_candidate_starts(&start), step_count.div_ceil(START_STEPS_DIVISOR));
        let mut reporter =
            Reporter::new(callback, step_count + trials * trial_steps + start_count * start_steps);
        let start = self.choose_start(start, start_count, start_steps, &split.train, &mut reporter)?;
        let penalty = match penalty {
            Penalty::Fixed(penalty) => penalty,
            Penalty::Search { candidates, folds } => {
                self.select_penalty(&start, &candidates, &folds, trial_steps, &mut reporter)?
            }
        };
        self.optimize(Solution { penalty, ..start }, split, step_count, &mut |loss| {
            reporter.stoppable_step(loss)
        })
    }

    /// With few features, a low-frequency initialization often converges to a linear boundary, especially without
    /// entanglement. Several high-frequency initializations are then compared, unless `max_iter` is set.
    fn count_candidate_starts(&self, start: &Solution) -> usize {
        let (params, layout) = (self.input.params, &self.evaluator.network.layout);
        let is_default_fit =
            start.loss_history.is_empty() && !self.input.partial && params.max_iter.is_none();
        let has_few_features = layout.has_encoder() && layout.features <= FEW_COLUMNS;
        if is_default_fit && has_few_features && matches!(params.architecture, Architecture::Reuploading) {
            START_COUNT
        } else {
            0
        }
    }

    /// Returns the one of `start_count` initializations with the lowest loss after `step_count` steps, or `start` if it
    /// is 0.
    fn choose_start(
        &self,
        mut start: Solution,
        start_count: usize,
        step_count: usize,
        rows: &[usize],
        reporter: &mut Reporter<'_, '_>,
    ) -> Result<Solution> {
        let report = &mut |loss| reporter.step(Stage::Tuning, loss).map(ControlFlow::Continue);
        let mut min_loss = f64::INFINITY;
        for index in 0..start_count {
            let seed = random::derive(self.input.params.seed, "starts", index as u64);
            let parameters = self.evaluator.network.layout.draw_high_frequency_start(seed);
            let candidate = Solution { parameters, ..Solution::default() };
            let split = Split { train: rows.into(), test: Vec::new() };
            let loss =
                self.optimize(candidate.clone(), split, step_count, report)?.loss_history.last().copied();
            if let Some(loss) = loss.filter(|&loss| loss < min_loss) {
                (start, min_loss) = (candidate, loss);
            }
        }
        Ok(start)
    }

    /// Splits the rows into a training set and, for early stopping, a validation set.
    fn split_rows(&self) -> Result<Split> {
        let (params, row_count) = (self.input.params, self.input.target.rows());
        if !params.early_stopping {
            return Ok(Split { train: (0..row_count).collect(), test: Vec::new() });
        }
        let split = self.input.make_splitter()?.hold_out(
            &self.input.target,
            params.validation_fraction,
            params.seed,
        )?;
        if split.train.is_empty() || split.test.is_empty() {
            let allowed =
                format!("a fraction that leaves training and validation rows among the {row_count} rows");
            return Err(Error::invalid("validation_fraction", allowed, params.validation_fraction));
        }
        Ok(split)
    }

    /// Selects the candidate with the lowest cross-validation loss.
    fn select_penalty(
        &self,
        start: &Solution,
        candidates: &[f64],
        folds: &[Split],
        step_count: usize,
        reporter: &mut Reporter<'_, '_>,
    ) -> Result<f64> {
        let report = &mut |loss| reporter.step(Stage::Tuning, loss).map(ControlFlow::Continue);
        let (mut best, mut min_loss) = (candidates[0], f64::INFINITY);
        for &penalty in candidates {
            let mut loss = 0.0;
            for Split { train, test } in folds {
                let rows = Split { train: train.clone(), test: Vec::new() };
                let trial = self.optimize(Solution { penalty, ..start.clone() }, rows, step_count, report)?;
                loss += self.evaluator.sum_loss(&trial.parameters, test)?;
            }
            if loss < min_loss {
                (best, min_loss) = (penalty, loss);
            }
        }
        Ok(best)
    }

    /// Runs the optimizer on the training rows. If there are test rows, the parameters with their lowest loss are returned.
    fn optimize(
        &self,
        start: Solution,
        Split { train, test }: Split,
        step_count: usize,
        report: &mut dyn FnMut(f64) -> Result<ControlFlow<()>>,
    ) -> Result<Solution> {
        let FitInput { params, partial, ref weights, .. } = *self.input;
        let Solution { mut parameters, penalty, mut loss_history, adam, .. } = start;
        let (batch_size, taken) = (params.get_batch_size(train.len()), loss_history.len());
        let mut batches = Batches::new(self.evaluator, penalty, train, batch_size, taken, partial);
        let batches_per_epoch = batches.batches_per_epoch();
        let test_weight: f64 = test.iter().map(|&row| weights[row]).sum();
        let mut early_stopping = EarlyStopping::default();
        let observer = &mut |parameters: &[f64], loss: f64| {
            if !(loss.is_finite() && parameters.iter().all(|parameter| parameter.is_finite())) {
                let problem = "the loss or its gradient overflowed; scale the features";
                return Err(Error::data(format!("step {} of training", loss_history.len() + 1), problem));
            }
            loss_history.push(loss);
            let (step, flow) = (loss_history.len() - taken, report(loss)?);
            if !test.is_empty() && (step % batches_per_epoch == 0 || step == step_count || flow.is_break()) {
                let loss = self.evaluator.sum_loss(parameters, &test)? / test_weight;
                if early_stopping.record(parameters, loss, params.tol) >= params.n_iter_no_change {
                    return Ok(ControlFlow::Break(()));
                }
            }
            Ok(flow)
        };
        let schedule = Schedule {
            steps: step_count,
            completed_steps: taken,
            rate: params.learning_rate,
            seed: params.seed,
            cosine_decay: !partial,
        };
        let mut adam = adam.filter(|_| partial).unwrap_or_else(|| Adam::new(parameters.len()));
        params.optimizer.minimize(&mut batches, &mut parameters, &mut adam, &schedule, observer)?;
        Ok(Solution {
            parameters: early_stopping.best.map_or(parameters, |(_, best)| best),
            penalty,
            loss_history,
            validation_history: early_stopping.history,
            adam: partial.then_some(adam),
        })
    }
}

/// The validation losses, and the parameters with the lowest one.
#[derive(Default)]
struct EarlyStopping {
    history: Vec<f64>,
    best: Option<(f64, Vec<f64>)>,
    stall_count: usize,
}

impl EarlyStopping {
    /// Records a loss, and returns the number of consecutive losses that did not improve on the minimum by `tol`.
    fn record(&mut self, parameters: &[f64], loss: f64, tol: f64) -> usize {
        let min_loss = self.best.as_ref().map_or(f64::INFINITY, |best| best.0);
        self.history.push(loss);
        self.stall_count = if loss < min_loss - tol { 0 } else { self.stall_count + 1 };
        if loss < min_loss {
            self.best = Some((loss, parameters.into()));
        }
        self.stall_count
    }
}
