//! The validated arguments of one fit.

use std::borrow::Cow;

use super::VariationalParams;
use crate::data::sample_weights::check_weights;
use crate::data::split::Splitter;
use crate::{Dataset, Error, ExecutionContext, Params, Result, Table, Target};

/// The hyperparameters, and the rows that have a positive weight.
pub(super) struct FitInput<'a> {
    pub params: &'a VariationalParams,
    pub table: Cow<'a, Table>,
    pub target: Target,
    /// The sample weights, normalized to a mean of 1.
    pub weights: Vec<f64>,
    /// The sample weights before normalization, if the caller passed any.
    pub sample_weights: Option<Vec<f64>>,
    pub partial: bool,
    pub context: ExecutionContext,
}

impl<'a> FitInput<'a> {
    pub fn new(
        params: &'a VariationalParams,
        dataset: &'a Dataset,
        partial: bool,
        context: ExecutionContext,
    ) -> Result<Self> {
        params.check()?;
        if context.device.resolve_shots(None).is_some() {
            params.check_stochastic(format!("the finite shots of device={:?}", context.device.name()))?;
        }
        if partial {
            params.check_partial()?;
        }
        dataset.check_shape()?;
        let (table, row_count) = (&*dataset.table, dataset.table.rows());
        if row_count == 0 {
            return Err(Error::invalid("the training data", "at least 1 row", "0 rows"));
        }
        let (target, weights) = (dataset.target.clone(), vec![1.0; row_count]);
        let mut input = Self {
            params,
            table: Cow::Borrowed(table),
            target,
            weights,
            sample_weights: None,
            partial,
            context,
        };
        let Some(sample_weights) = &dataset.weights else { return Ok(input) };

        check_weights("sample_weight", sample_weights, row_count)?;
        let max_weight = sample_weights.iter().copied().fold(0.0, f64::max);
        let relative_weights = sample_weights.iter().map(|weight| weight / max_weight).enumerate();
        let (rows, weights): (Vec<_>, Vec<_>) = relative_weights.filter(|&(_, weight)| weight > 0.0).unzip();
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        if rows.len() < row_count {
            input.table = Cow::Owned(table.select(&rows));
        }
        input.target = input.target.select(&rows);
        input.weights = weights.iter().map(|weight| weight / mean).collect();
        input.sample_weights = Some(rows.iter().map(|&row| sample_weights[row]).collect());
        Ok(input)
    }

    /// Creates the splitter that groups duplicate rows.
    pub fn make_splitter(&self) -> Result<Splitter> {
        Splitter::new(&self.table, self.sample_weights.as_deref())
    }
}
