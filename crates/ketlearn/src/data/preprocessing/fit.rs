//! Fitting a [`Preprocessor`] to training rows.

use ndarray::{Array2, Axis, s};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::encoding::{Encoding, Reason, TrainingColumn, find_levels};
use super::target_encoding::TargetEncoder;
use super::{InputColumn, Preprocessor, Projection, Scale, Schema, check_states, identifiers};
use crate::data::sample_weights::get_observation_counts;
use crate::data::split::{ColumnKind, Splitter};
use crate::data::table::Cells;
use crate::{Error, Result, Table, Target, interrupt, random, sim};

/// A column with more categories than this is target encoded. Categories that have at least the reciprocal of this
/// as their frequency keep a one-hot feature.
const MAX_ONE_HOT_LEVELS: usize = 64;

/// One step of Adam can move an angle by the learning rate times the sum of its features. Beyond this total
/// variance, features shrink in proportion, but not to a total variance below 1.
const MAX_UNSHRUNK_VARIANCE: f64 = 16.0;

const CROSS_FITTING_FOLDS: usize = 10;

/// The length of the random vector that represents a category in the search for duplicate rows.
const CATEGORY_CODE_LENGTH: usize = 4;

/// How a [`Preprocessor`] is fitted.
#[derive(Debug, Clone, Copy, Default)]
pub struct PreprocessingOptions<'a> {
    /// How numeric columns are scaled.
    pub scale: Scale,
    /// More features than this are reduced to as many principal components.
    pub max_features: Option<usize>,
    /// The target of the rows. Without it, every category gets a one-hot feature, however many there are.
    pub target: Option<&'a Target>,
    /// The positive weight of each row. The default is 1.
    pub weights: Option<&'a [f64]>,
    /// Whether numeric columns with one value are kept.
    pub keep_constant: bool,
    /// Whether each numeric column is exactly one feature, even if it counts the rows.
    pub keep_counters: bool,
    /// Whether [`Scale::Auto`] shrinks the features of a wide table, for a model that learns angles from them.
    pub shrink_wide_rows: bool,
    /// The seed of the folds of target encoding.
    pub seed: u64,
}

impl Preprocessor {
    /// Fits to the training rows, and returns their features too. With more than `max_features`, those are
    /// principal components.
    pub fn fit(table: &Table, scale: Scale, max_features: Option<usize>) -> Result<(Self, Array2<f64>)> {
        check_states(table, None)?;
        Self::fit_with(table, &PreprocessingOptions { scale, max_features, ..Default::default() })
    }

    /// Like [`fit`](Self::fit), for a model that learns `target`.
    pub(crate) fn fit_supervised(
        table: &Table,
        target: &Target,
        scale: Scale,
        max_features: Option<usize>,
    ) -> Result<(Self, Array2<f64>)> {
        check_states(table, None)?;
        Self::fit_with(
            table,
            &PreprocessingOptions { scale, max_features, target: Some(target), ..Default::default() },
        )
    }

    /// Like [`fit`](Self::fit), with all options, and for rows that may have states.
    ///
    /// Features that are encoded from the target are cross-fitted, and so differ from what
    /// [`transform`](Self::transform) gives for the same rows.
    pub fn fit_with(table: &Table, options: &PreprocessingOptions<'_>) -> Result<(Self, Array2<f64>)> {
        let mut preprocessor = Self::fit_columns(table, options)?;
        let cross_fitted = preprocessor.fit_target_encodings(table, options)?;
        let mut features = preprocessor.transform(table)?;
        for (column, values) in cross_fitted {
            let end: usize = preprocessor.schema.columns[..=column]
                .iter()
                .map(|input_column| input_column.encoding.width())
                .sum();
            features.slice_mut(s![.., end - values.ncols()..end]).assign(&values);
        }
        if let Some(count) = options.max_features.filter(|&count| count < features.ncols()) {
            let projection = Projection::fit(features.view(), count)?;
            features = projection.apply(features);
            preprocessor.projection = Some(projection);
        }
        if options.shrink_wide_rows && options.scale == Scale::Auto {
            let variance = features.var_axis(Axis(0), 0.0).sum().round();
            preprocessor.schema.factor = (variance > MAX_UNSHRUNK_VARIANCE)
                .then(|| (MAX_UNSHRUNK_VARIANCE / variance).max(variance.sqrt().recip()));
            features *= preprocessor.schema.factor.unwrap_or(1.0);
        }
        Ok((preprocessor, features))
    }

    /// Like [`fit`](Self::fit), for a model that measures distances in the data's own units. Numbers are not
    /// scaled, and text and dates, which have no such unit, are dropped.
    pub fn fit_coordinates(table: &Table) -> Result<(Self, Array2<f64>)> {
        check_states(table, None)?;
        let options = PreprocessingOptions { scale: Scale::None, keep_constant: true, ..Default::default() };
        let mut preprocessor = Self::fit_columns(table, &options)?;
        for InputColumn { encoding, .. } in &mut preprocessor.schema.columns {
            match encoding {
                Encoding::Categories { .. } => *encoding = Reason::Text.into(),
                Encoding::Time { .. } => *encoding = Reason::Dates.into(),
                _ => {}
            }
        }
        preprocessor.require_features()?;
        let features = preprocessor.transform(table)?;
        Ok((preprocessor, features))
    }

    /// The table without the columns that no model learns from, and with its categories marked as such, so that
    /// every subset of its rows is read alike. The preprocessor's notes say what a model will drop, impute or encode.
    pub(crate) fn resolve_column_types(table: Table) -> Result<(Table, Self)> {
        check_states(&table, None)?;
        let preprocessor = Self::fit_columns(&table, &PreprocessingOptions::default())?;
        let resolved =
            table.filter_map(|column, cells| match (&preprocessor.schema.columns[column].encoding, cells) {
                (Encoding::Dropped { .. }, _) => None,
                (Encoding::Categories { .. }, Cells::Text(texts)) => Some(Cells::Categories(texts)),
                (_, cells) => Some(cells),
            });
        Ok((resolved, preprocessor))
    }

    /// Chooses the encoding of each column, with one-hot features for all categories.
    fn fit_columns(table: &Table, options: &PreprocessingOptions<'_>) -> Result<Self> {
        if table.rows() < 2 {
            return Err(Error::invalid(
                "the training data",
                "at least 2 rows",
                format!("{} sample(s)", table.rows()),
            ));
        }
        let weights = &options.weights.map_or_else(|| vec![1.0; table.rows()], Vec::from);
        sim::Error::check_shape("sample_weight", &[table.rows()], &[weights.len()])?;
        if let Some(target) = options.target {
            sim::Error::check_shape("the target", &[table.rows()], &[target.rows()])?;
        }
        let (counts, mut columns, mut counters) = (&get_observation_counts(weights), Vec::new(), Vec::new());
        for (index, name) in table.names().iter().enumerate() {
            interrupt::check()?;
            let PreprocessingOptions { scale, keep_constant, keep_counters, .. } = *options;
            let target = options.target.filter(|_| !keep_counters);
            let column = TrainingColumn { table, index, weights, counts, scale, keep_constant, target };
            let encoding = column.fit_encoding()?;
            if matches!(encoding, Encoding::Number(_)) && !keep_counters && !column.has_repeated_rows() {
                let numbers = table.numbers(index)?;
                counters.extend(identifiers::is_row_counter(&numbers).then(|| (index, numbers.is_sorted())));
            }
            columns.push(InputColumn { name: name.clone(), encoding });
        }
        // Several permutations are ranks, and a counter that is the only feature is a coordinate.
        if counters.len() > 1 {
            counters.retain(|&(_, is_sorted)| is_sorted);
        }
        let mut schema =
            Schema { named: table.is_named(), columns, state_qubits: table.state_qubits(), factor: None };
        if schema.iter_used_columns().count() > counters.len() {
            counters
                .into_iter()
                .for_each(|(index, _)| schema.columns[index].encoding = Reason::Counter.into());
        }
        let preprocessor = Self { schema, projection: None };
        preprocessor.require_features()?;
        Ok(preprocessor)
    }

    fn require_features(&self) -> Result<()> {
        if self.schema.is_empty() { Err(Error::NoFeatures(self.notes())) } else { Ok(()) }
    }

    /// Replaces the one-hot encoding of each column that has many categories, and returns the index of each such
    /// column with the cross-fitted features of the training rows.
    fn fit_target_encodings(
        &mut self,
        table: &Table,
        options: &PreprocessingOptions<'_>,
    ) -> Result<Vec<(usize, Array2<f64>)>> {
        let has_many_levels = |input_column: &InputColumn| matches!(&input_column.encoding, Encoding::Categories { levels } if levels.len() > MAX_ONE_HOT_LEVELS);
        let Some(target) = options.target.filter(|_| self.schema.columns.iter().any(has_many_levels)) else {
            return Ok(Vec::new());
        };
        let weights = options.weights.map_or_else(|| vec![1.0; table.rows()], Vec::from);
        let scale = get_observation_counts(&weights).iter().sum::<f64>() / weights.iter().sum::<f64>();
        let weights = Vec::from_iter(weights.iter().map(|weight| weight * scale));
        let splitter = Splitter::new(table, options.weights)?;
        let mut folds = splitter.make_folds(target, CROSS_FITTING_FOLDS, options.seed)?;
        // A row that represents independent observations is in every training set, as its repeats would be.
        for fold in &mut folds {
            fold.train
                .extend(fold.test.iter().filter(|&&row| splitter.count_independent_observations(row) > 1));
        }
        let (encoder, mut cross_fitted) = (TargetEncoder::new(target, &weights), Vec::new());
        for (column, input_column) in self
            .schema
            .columns
            .iter_mut()
            .enumerate()
            .filter(|(_, input_column)| has_many_levels(input_column))
        {
            interrupt::check()?;
            let Encoding::Categories { levels } = &mut input_column.encoding else { continue };
            let codes = Vec::from_iter(find_levels(&table.columns()[column], levels).into_iter().flatten());
            let mut totals = vec![0.0; levels.len()];
            codes.iter().zip(&weights).for_each(|(&code, weight)| totals[code] += weight);
            let min_total = totals.iter().sum::<f64>() / MAX_ONE_HOT_LEVELS as f64;
            let one_hot_count = totals.iter().take_while(|&&total| total >= min_total).count();
            let [values, row_values] = encoder.fit(&codes, levels.len(), &folds);
            let (levels, output_count) = (std::mem::take(levels), values.ncols());
            input_column.encoding = Encoding::TargetEncoded { levels, one_hot_count, output_count, values };
            cross_fitted.push((column, row_values));
        }
        Ok(cross_fitted)
    }
}

impl Splitter {
    /// Finds the duplicate and nearly duplicate rows of `table`, in the columns that a model would use.
    /// `weights` are positive, and integer ones count as that many repeats.
    pub fn new(table: &Table, weights: Option<&[f64]>) -> Result<Self> {
        let counts = weights.map_or_else(|| vec![1.0; table.rows()], get_observation_counts);
        let options = PreprocessingOptions { weights, ..Default::default() };
        let columns = match Preprocessor::fit_columns(table, &options) {
            Ok(preprocessor) => preprocessor.schema.columns,
            Err(error) if table.rows() < 2 || matches!(error, Error::NoFeatures(_)) => Vec::new(),
            Err(error) => return Err(error),
        };
        let (mut blocks, mut kinds, mut width) = (vec![Array2::zeros((table.rows(), 0))], Vec::new(), 0);
        for (column, InputColumn { encoding, .. }) in
            columns.iter().enumerate().filter(|(_, input_column)| input_column.encoding.width() > 0)
        {
            let (block, kind) = if let Encoding::Categories { levels } = encoding {
                // Distinct categories are about as far apart as their one-hot vectors.
                let mut rng = random::stream(0, "category codes", 0, column as u64);
                let draw = || rng.sample::<f64, _>(StandardNormal) / (CATEGORY_CODE_LENGTH as f64).sqrt();
                let vectors = Array2::from_shape_simple_fn((levels.len(), CATEGORY_CODE_LENGTH), draw);
                let codes =
                    Vec::from_iter(find_levels(&table.columns()[column], levels).into_iter().flatten());
                (vectors.select(Axis(0), &codes), ColumnKind::Category)
            } else {
                let mut block = Array2::zeros((table.rows(), encoding.width()));
                encoding.write(table, column, block.view_mut())?;
                let is_integer = |x: &f64| x.is_nan() || x.fract() == 0.0;
                let is_discrete = matches!(encoding, Encoding::Time { .. })
                    || table.numbers(column)?.iter().all(is_integer);
                (block, if is_discrete { ColumnKind::Integer } else { ColumnKind::Real })
            };
            kinds.push((width, kind));
            width += block.ncols();
            blocks.push(block);
        }
        if let Some(states) = table.states() {
            kinds.extend((width..width + 2 * states.ncols()).map(|index| (index, ColumnKind::Real)));
            blocks.extend([states.mapv(|z| z.re), states.mapv(|z| z.im)]);
        }
        let views = Vec::from_iter(blocks.iter().map(|block| block.view()));
        let points = ndarray::concatenate(Axis(1), &views).expect("every block has a row for each row");
        Self::from_points(points.as_standard_layout().view(), &kinds, counts)
    }
}
