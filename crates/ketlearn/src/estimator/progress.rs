//! Progress reporting and cancellation of a fit.

use std::ops::ControlFlow;

use crate::{Result, interrupt, sim};

/// The phase of a fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Evaluating hyperparameters on subsets of the training rows.
    Tuning,
    /// Training the model that will be returned.
    Training,
}

/// The state of a fit after one step of its optimizer.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The stage that the step belongs to.
    pub stage: Stage,
    /// The number of completed steps, in all stages.
    pub step: usize,
    /// The maximum number of steps of the fit.
    pub steps: usize,
    /// The loss of the step.
    pub loss: f64,
}

/// Called after every step, on the thread that called `fit`.
///
/// `Break` ends the [`Training`](Stage::Training) of a variational model, which is returned in its current state.
/// Anywhere else it fails the fit with [`Interrupted`](sim::Error::Interrupted).
pub type Callback<'a> = dyn FnMut(&Progress) -> ControlFlow<()> + 'a;

/// Counts the steps of one fit, and reports them to its callback.
pub(crate) struct Reporter<'a, 'b> {
    callback: &'a mut Callback<'b>,
    step: usize,
    steps: usize,
}

impl<'a, 'b> Reporter<'a, 'b> {
    pub fn new(callback: &'a mut Callback<'b>, step_count: usize) -> Self {
        Self { callback, step: 0, steps: step_count }
    }

    /// Reports a step after which there is no usable model, so that `Break` fails the fit.
    pub fn step(&mut self, stage: Stage, loss: f64) -> Result<()> {
        match self.report(stage, loss)? {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(sim::Error::Interrupted.into()),
        }
    }

    /// Reports a step after which the model is usable, and returns whether to continue.
    pub fn stoppable_step(&mut self, loss: f64) -> Result<ControlFlow<()>> {
        self.report(Stage::Training, loss)
    }

    fn report(&mut self, stage: Stage, loss: f64) -> Result<ControlFlow<()>> {
        self.step += 1;
        let flow = (self.callback)(&Progress { stage, step: self.step, steps: self.steps, loss });
        interrupt::check()?;
        Ok(flow)
    }
}
