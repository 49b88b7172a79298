//! The run-time resources of a fit or a prediction. They are never stored in a model.

use std::num::NonZero;
use std::ops::ControlFlow;

use super::Device;
use super::progress::{Callback, Progress};
use crate::{Options, threads};

/// The threads and the device of a prediction. The default is every core of the CPU.
#[derive(Debug, Clone, Default)]
pub struct ExecutionContext {
    /// The maximum number of threads. It never changes a result.
    pub threads: Option<NonZero<usize>>,
    /// The device that runs the circuits of variational and kernel models. Other models use only the CPU.
    pub device: Device,
}

impl ExecutionContext {
    /// Creates a context on the CPU with this maximum number of threads.
    pub fn with_threads(threads: Option<NonZero<usize>>) -> Self {
        Self { threads, ..Self::default() }
    }

    pub(crate) fn thread_count(&self) -> usize {
        threads::resolve_thread_count(self.threads)
    }

    /// Returns `options` with this context's threads and device.
    pub(crate) fn apply_to(&self, options: Options) -> Options {
        self.device.apply_to(Options { threads: self.threads, ..options })
    }
}

/// The threads, the device and the progress callback of a fit.
pub struct FitContext<'a> {
    /// See [`ExecutionContext::threads`].
    pub threads: Option<NonZero<usize>>,
    /// See [`ExecutionContext::device`].
    pub device: Device,
    /// Called after each step. The default does nothing.
    pub callback: Box<Callback<'a>>,
}

impl<'a> FitContext<'a> {
    /// Creates a context that reports progress to `callback`.
    pub fn new(execution: ExecutionContext, callback: impl FnMut(&Progress) -> ControlFlow<()> + 'a) -> Self {
        Self { threads: execution.threads, device: execution.device, callback: Box::new(callback) }
    }

    /// Returns the threads and the device.
    pub fn to_execution(&self) -> ExecutionContext {
        ExecutionContext { threads: self.threads, device: self.device.clone() }
    }

    pub(crate) fn thread_count(&self) -> usize {
        threads::resolve_thread_count(self.threads)
    }
}

impl From<ExecutionContext> for FitContext<'_> {
    fn from(execution: ExecutionContext) -> Self {
        Self::new(execution, |_| ControlFlow::Continue(()))
    }
}

impl Default for FitContext<'_> {
    fn default() -> Self {
        ExecutionContext::default().into()
    }
}
