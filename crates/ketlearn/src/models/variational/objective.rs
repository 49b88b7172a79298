//! The training objective on batches of rows, with a count of the circuit runs that a device would need.

use std::cell::Cell;
use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use rand::seq::SliceRandom;

use super::loss::Loss;
use super::network::{Network, ShotSeed};
use super::rows::gather_rows;
use crate::optimize::Objective;
use crate::{Result, random};

/// A network and its training rows.
pub(super) struct Evaluator<'a> {
    pub network: &'a Network,
    pub features: ArrayView2<'a, f64>,
    pub loss: Loss<'a>,
    pub seed: u64,
    pub runs_per_gradient: u64,
    pub run_count: Cell<u64>,
}

impl Evaluator<'_> {
    /// Adds the runs of `rows` to the count, and returns a shot seed that is unique to this evaluation.
    fn record_runs(&self, rows: &[usize], runs_per_row: u64) -> u64 {
        let previous_count = self.run_count.get();
        self.run_count.set(previous_count.saturating_add(runs_per_row.saturating_mul(rows.len() as u64)));
        random::derive(self.seed, "training shots", previous_count)
    }

    /// Computes the weighted loss, summed over `rows`.
    pub fn sum_loss(&self, parameters: &[f64], rows: &[usize]) -> Result<f64> {
        let shots = ShotSeed::ByPosition(self.record_runs(rows, 1));
        let mut outputs =
            self.network.compute_outputs(parameters, gather_rows(self.features, rows).view(), shots)?;
        Ok(self.loss.differentiate(rows, &mut outputs))
    }
}

/// The penalized mean loss of successive batches.
pub(super) struct Batches<'a> {
    evaluator: &'a Evaluator<'a>,
    penalty: f64,
    rows: Vec<usize>,
    batch_size: usize,
    /// The number of completed steps, including those of earlier fits.
    step: u64,
    current: Range<usize>,
    /// Whether the remainder of an epoch forms a smaller batch, or is dropped from that epoch.
    keeps_remainder: bool,
}

impl<'a> Batches<'a> {
    pub fn new(
        evaluator: &'a Evaluator<'a>,
        penalty: f64,
        rows: Vec<usize>,
        batch_size: usize,
        completed_steps: usize,
        keeps_remainder: bool,
    ) -> Self {
        Self {
            evaluator,
            penalty,
            current: 0..rows.len(),
            rows,
            batch_size,
            step: completed_steps as u64,
            keeps_remainder,
        }
    }

    /// The number of batches in one epoch.
    pub fn batches_per_epoch(&self) -> usize {
        if self.keeps_remainder {
            self.rows.len().div_ceil(self.batch_size)
        } else {
            self.rows.len() / self.batch_size
        }
    }

    fn current_rows(&self) -> &[usize] {
        &self.rows[self.current.clone()]
    }
}

impl Objective for Batches<'_> {
    fn advance_batch(&mut self) {
        let mut start = self.current.end;
        if start >= self.batches_per_epoch() * self.batch_size || start == self.rows.len() {
            start = 0;
            if self.batch_size < self.rows.len() {
                self.rows.shuffle(&mut random::stream(self.evaluator.seed, "batches", self.step, 0));
            }
        }
        self.current = start..self.rows.len().min(start + self.batch_size);
        self.step += 1;
    }

    fn compute_value(&self, parameters: &[f64]) -> Result<f64> {
        let mean =
            self.evaluator.sum_loss(parameters, self.current_rows())? / self.current_rows().len() as f64;
        Ok(mean + self.evaluator.network.layout.apply_penalty(self.penalty, parameters, None))
    }

    fn compute_value_and_gradient(&self, parameters: &[f64]) -> Result<(f64, Vec<f64>)> {
        let Evaluator { network, features, loss, runs_per_gradient, .. } = *self.evaluator;
        let seed = self.evaluator.record_runs(self.current_rows(), runs_per_gradient);
        let (mean, mut gradient) =
            network.compute_gradient(parameters, features, loss, self.current_rows(), seed)?;
        Ok((mean + network.layout.apply_penalty(self.penalty, parameters, Some(&mut gradient)), gradient))
    }

    fn compute_metric_tensor(&self, parameters: &[f64]) -> Result<(Range<usize>, Array2<f64>)> {
        let Evaluator { network, features, .. } = *self.evaluator;
        let range = network.layout.angle_range();
        // Four overlaps for each entry on or above the diagonal (Mari, Bromley and Killoran, 2021).
        self.evaluator.record_runs(self.current_rows(), 2 * range.len() as u64 * (range.len() as u64 + 1));
        Ok((range, network.compute_metric(parameters, gather_rows(features, self.current_rows()).view())?))
    }
}
