//! Training a Boltzmann machine.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::ops::ControlFlow;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{BoltzmannParams, Kind};
use crate::algorithms::annealing::exact::Thermal;
use crate::algorithms::annealing::ising::{Averages, compute_moments, compute_state_index};
use crate::algorithms::annealing::modes::Modes;
use crate::algorithms::annealing::sampler::CHAINS;
use crate::algorithms::annealing::{Ising, Sampler};
use crate::estimator::progress::{Callback, Reporter, Stage};
use crate::optimize::adam::Adam;
use crate::optimize::minimize_lbfgs;
use crate::threads;
use crate::{Result, random};

/// The minibatch size of Adam.
const BATCH_SIZE: usize = 256;

/// The interval, in steps, between searches for the modes that chains jump between, and the rows per search.
const MODE_SEARCH_INTERVAL: usize = 10;
const MODE_SEARCH_ROW_COUNT: usize = 16;

/// L-BFGS stops when a step reduces the loss by less than this.
const TOLERANCE: f64 = 1e-7;

/// The parameter vector is the biases, the coupling weights, and the field if it is trained.
pub struct Training<'a> {
    params: &'a BoltzmannParams,
    kind: Kind,
    units: usize,
    couplings: Vec<(usize, usize)>,
    rows: ArrayView2<'a, f64>,
}

impl<'a> Training<'a> {
    pub fn new(params: &'a BoltzmannParams, kind: Kind, rows: ArrayView2<'a, f64>) -> Self {
        let (visible, unit_count) = (rows.ncols(), rows.ncols() + params.n_hidden);
        let couplings = (0..unit_count)
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .filter(|pair| pair.1 < visible || params.hidden_links);
        Self { params, kind, units: unit_count, couplings: couplings.collect(), rows }
    }

    /// Returns the trained model and the loss of each step. With sampling, the loss is the gradient norm.
    pub fn run(
        &self,
        sampler: Sampler,
        thread_count: usize,
        callback: &mut Callback<'_>,
    ) -> Result<(Ising, Vec<f64>)> {
        let (params, mut rng) = (self.params, random::stream(self.params.seed, "machine", 0, 0));
        let mut parameters = vec![0.0; self.units];
        parameters.extend(
            self.couplings
                .iter()
                .map(|_| 0.1 / (self.units as f64).sqrt() * rng.sample::<f64, _>(StandardNormal)),
        );
        parameters.extend((self.kind == Kind::Quantum).then_some(params.field));
        let step_count = params.max_iter.unwrap_or(if sampler == Sampler::Exact { 100 } else { 500 });
        let (mut reporter, mut history) = (Reporter::new(callback, step_count), Vec::<f64>::new());

        if sampler == Sampler::Exact {
            let (rows, frequencies) = self.count_distinct_rows();
            let loss = |parameters: &[f64]| self.loss(parameters, rows.view(), frequencies.view());
            minimize_lbfgs(&loss, &mut parameters, step_count, &mut |_, loss| {
                let has_converged = history.last().is_some_and(|last| last - loss < TOLERANCE);
                history.push(loss);
                reporter.step(Stage::Training, loss)?;
                Ok(if has_converged { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
            return Ok((self.build_ising(&parameters), history));
        }
        let (start, mut adam) = (self.build_ising(&parameters), Adam::new(parameters.len()));
        let mut paths = Vec::from_iter((0..CHAINS).map(|chain| start.path(params.seed, "training", chain)));
        let uniform_weights = |count: usize| Array1::from_elem(count, 1.0 / count as f64);
        let mut mode_rng = random::stream(params.seed, "training modes", 0, 0);
        let mut find_modes = |ising: &Ising| {
            let rows = self.draw_rows(MODE_SEARCH_ROW_COUNT, &mut mode_rng);
            Modes::find(ising, rows.view(), &mut mode_rng)
        };
        let mut modes = find_modes(&start)?;
        for step in 0..step_count {
            let ising = self.build_ising(&parameters);
            if (step + 1).is_multiple_of(MODE_SEARCH_INTERVAL) {
                modes = find_modes(&ising)?;
            }
            threads::map(thread_count, &mut paths, |path| sampler.advance(path, &ising, &modes, step == 0))?;
            // Adjacent replicas are strongly correlated, so at most 8 per chain are used.
            let replicas = paths
                .iter()
                .map(|path| path.spins.slice(ndarray::s![..;path.spins.nrows().div_ceil(8) as isize, ..]));
            let samples = ndarray::concatenate(Axis(0), &Vec::from_iter(replicas))
                .expect("all chains have the same spin count");
            let batch = self.draw_rows(BATCH_SIZE, &mut rng);
            let (_, data) =
                ising.compute_clamped_averages(batch.view(), uniform_weights(batch.nrows()).view())?;
            let gradient = self.gradient(
                &parameters,
                &subtract_averages(
                    Averages::from_samples(samples.view(), uniform_weights(samples.nrows()).view()),
                    &data,
                ),
            );
            let rate = params.learning_rate / (self.units as f64).sqrt()
                * (PI * step as f64 / step_count as f64 / 2.0).cos().powi(2);
            adam.step(&mut parameters, &gradient, rate);
            history.push(crate::math::norm(&gradient));
            reporter.step(Stage::Training, history[step])?;
        }
        Ok((self.build_ising(&parameters), history))
    }

    /// Up to `max_count` rows, without replacement.
    fn draw_rows(&self, max_count: usize, rng: &mut random::Stream) -> Array2<f64> {
        let indices = rand::seq::index::sample(rng, self.rows.nrows(), max_count.min(self.rows.nrows()));
        self.rows.select(Axis(0), &indices.into_vec())
    }

    /// Returns the distinct rows, and the relative frequency of each.
    fn count_distinct_rows(&self) -> (Array2<f64>, Array1<f64>) {
        let mut occurrences = BTreeMap::new();
        for (index, row) in self.rows.outer_iter().enumerate() {
            occurrences
                .entry(Vec::from_iter(row.iter().map(|&spin| spin < 0.0)))
                .or_insert((index, 0.0))
                .1 += 1.0;
        }
        let (indices, counts): (Vec<_>, Vec<_>) = occurrences.into_values().unzip();
        (self.rows.select(Axis(0), &indices), Array1::from(counts) / self.rows.nrows() as f64)
    }

    fn build_ising(&self, parameters: &[f64]) -> Ising {
        let mut weights = Array2::zeros((self.units, self.units));
        for (&(a, b), &weight) in self.couplings.iter().zip(&parameters[self.units..]) {
            (weights[[a, b]], weights[[b, a]]) = (weight, weight);
        }
        let field = match self.kind {
            Kind::Classical => 0.0,
            Kind::Bound => self.params.field,
            // The probabilities are invariant under the field's sign.
            Kind::Quantum => parameters[parameters.len() - 1].abs().min(1e3),
        };
        Ising { field, bias: parameters[..self.units].to_vec().into(), weights }
    }

    /// The gradient with respect to the biases and the weights, including the penalty.
    fn gradient(&self, parameters: &[f64], derivatives: &Averages) -> Vec<f64> {
        let derivatives = derivatives
            .spins
            .iter()
            .copied()
            .chain(self.couplings.iter().map(|&pair| derivatives.pairs[pair]));
        derivatives
            .zip(parameters)
            .map(|(derivative, value)| derivative + 2.0 * self.params.penalty * value)
            .collect()
    }

    fn loss(
        &self,
        parameters: &[f64],
        rows: ArrayView2<'_, f64>,
        frequencies: ArrayView1<'_, f64>,
    ) -> Result<(f64, Vec<f64>)> {
        let ising = self.build_ising(parameters);
        let thermal = Thermal::new(&ising)?;
        let penalty = self.params.penalty
            * parameters[..self.units + self.couplings.len()].iter().map(|x| x * x).sum::<f64>();
        if self.kind != Kind::Quantum {
            let (logs, data) = ising.compute_clamped_averages(rows, frequencies)?;
            let value = thermal.log_partition - logs.dot(&frequencies) + penalty;
            return Ok((
                value,
                self.gradient(parameters, &subtract_averages(compute_moments(thermal.distribution), &data)),
            ));
        }
        let mut data = vec![0.0; 1 << rows.ncols()];
        rows.outer_iter()
            .zip(frequencies)
            .for_each(|(row, &frequency)| data[compute_state_index(row)] = frequency);
        let (value, derivatives, field_gradient) = thermal.cross_entropy(&data);
        let mut gradient = self.gradient(parameters, &derivatives);
        gradient.push(field_gradient * parameters[parameters.len() - 1].signum());
        Ok((value + penalty, gradient))
    }
}

fn subtract_averages(model: Averages, data: &Averages) -> Averages {
    Averages { spins: model.spins - &data.spins, pairs: model.pairs - &data.pairs, error: 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gradients_equal_finite_differences() -> Result<()> {
        let rows = ndarray::array![[1.0, -1.0], [1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]];
        for kind in [Kind::Classical, Kind::Bound, Kind::Quantum] {
            for hidden_links in [false, true] {
                let params =
                    BoltzmannParams { n_hidden: 2, hidden_links, penalty: 0.1, ..BoltzmannParams::default() };
                let training = Training::new(&params, kind, rows.view());
                let (rows, frequencies) = training.count_distinct_rows();
                let count = 4 + training.couplings.len() + usize::from(kind == Kind::Quantum);
                let parameters = Vec::from_iter((0..count).map(|k| (3.0 * k as f64 + 1.0).sin()));
                for (index, derivative) in
                    training.loss(&parameters, rows.view(), frequencies.view())?.1.into_iter().enumerate()
                {
                    let [above, below] = [1e-5, -1e-5].map(|shift| {
                        let mut shifted = parameters.clone();
                        shifted[index] += shift;
                        training.loss(&shifted, rows.view(), frequencies.view()).map(|loss| loss.0)
                    });
                    assert!(
                        (derivative - (above? - below?) / 2e-5).abs() < 1e-7,
                        "parameter {index} of {kind:?}"
                    );
                }
            }
        }
        Ok(())
    }
}
