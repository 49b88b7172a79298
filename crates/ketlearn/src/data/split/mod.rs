//! Dividing rows into training and test sets, without putting a row in one and its duplicate in the other.

mod duplicates;

use std::collections::HashMap;

use ndarray::ArrayView2;
use rand::seq::SliceRandom;

use crate::{Error, Result, Target, random};

/// With fewer distinct rows than this, repeats are the data.
const MIN_GROUP_COUNT: usize = 20;

/// A row that makes up more than this fraction of the table will recur in new data too.
const MAX_GROUP_FRACTION: f64 = 0.1;

/// A column of real numbers with at most this many values is discrete.
const MAX_DISCRETE_LEVELS: usize = 20;

/// Repeats are chance while they are at most this many times as frequent as independent columns would make them.
const MAX_COLLISION_RATIO: f64 = 10.0;

/// Two disjoint sets of row indices, each in increasing order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    /// The rows to train on.
    pub train: Vec<usize>,
    /// The rows to test on.
    pub test: Vec<usize>,
}

/// The type of a column's values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ColumnKind {
    Real,
    Integer,
    Category,
}

/// Makes stratified splits that keep each group of duplicate or nearly duplicate rows on one side.
///
/// A test row whose copy is trained on rewards memorization. But in a table whose repeats are the data, such as one
/// of categories, new rows are repeats too, and grouping would hide each value from its own fold. There each row is
/// a group.
#[derive(Debug, Clone)]
pub struct Splitter {
    /// For each row, an id of its set of duplicates.
    duplicate_sets: Vec<usize>,
    /// For each row, whether that set stays together.
    is_grouped: Vec<bool>,
    /// For each row, the number of observations that it represents.
    counts: Vec<f64>,
}

impl Splitter {
    /// The splitter that treats each of `row_count` rows as independent.
    pub fn without_groups(row_count: usize) -> Self {
        Self {
            duplicate_sets: (0..row_count).collect(),
            is_grouped: vec![true; row_count],
            counts: vec![1.0; row_count],
        }
    }

    /// `points` has row-major coordinates on a common scale, and `kinds` one coordinate of each column and its type.
    pub(crate) fn from_points(
        points: ArrayView2<'_, f64>,
        kinds: &[(usize, ColumnKind)],
        counts: Vec<f64>,
    ) -> Result<Self> {
        let mut duplicate_sets = duplicates::find_exact_duplicates(points);
        let distinct_rows = sum_by_key(duplicate_sets.iter().copied(), &counts);
        if distinct_rows.len() < MIN_GROUP_COUNT || are_repeats_data(points, kinds, &counts, &distinct_rows) {
            return Ok(Self { is_grouped: vec![false; counts.len()], duplicate_sets, counts });
        }
        duplicates::merge_near_duplicates(points, &mut duplicate_sets)?;
        let mut totals = vec![0.0; counts.len()];
        duplicate_sets.iter().zip(&counts).for_each(|(&set, count)| totals[set] += count);
        let max_total = MAX_GROUP_FRACTION * counts.iter().sum::<f64>();
        let is_grouped = duplicate_sets.iter().map(|&set| totals[set] <= max_total).collect();
        Ok(Self { duplicate_sets, is_grouped, counts })
    }

    /// The splitter of some rows. One that is listed several times is a group unless its repeats are data.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            duplicate_sets: rows.iter().map(|&row| self.duplicate_sets[row]).collect(),
            is_grouped: rows.iter().map(|&row| self.is_grouped[row]).collect(),
            counts: rows.iter().map(|&row| self.counts[row]).collect(),
        }
    }

    /// The rows of each group, in order of first appearance.
    pub fn list_groups(&self) -> Vec<Vec<usize>> {
        let (mut groups, mut indices) = (Vec::<Vec<usize>>::new(), foldhash::HashMap::default());
        for (row, (&set, &is_grouped)) in self.duplicate_sets.iter().zip(&self.is_grouped).enumerate() {
            let index = if is_grouped { *indices.entry(set).or_insert(groups.len()) } else { groups.len() };
            groups.resize_with(groups.len().max(index + 1), Vec::new);
            groups[index].push(row);
        }
        groups
    }

    /// The number of distinct rows, where near duplicates count once.
    pub fn count_distinct_rows(&self) -> usize {
        foldhash::HashSet::from_iter(&self.duplicate_sets).len()
    }

    /// The number of independent observations that the rows are worth, by Kish's formula for the sizes of the groups.
    pub fn compute_effective_row_count(&self) -> f64 {
        let sum_of_squares: f64 = self.list_groups().iter().map(|group| (group.len() as f64).powi(2)).sum();
        (self.counts.len() as f64).powi(2) / sum_of_squares
    }

    /// How many independent observations a row represents: its integer weight if its repeats are data, and else 1.
    pub(crate) fn count_independent_observations(&self, row: usize) -> usize {
        if self.is_grouped[row] { 1 } else { self.counts[row] as usize }
    }

    /// Holds out about this `fraction` of the rows: of each class, or evenly across the range of a numeric target.
    ///
    /// Every class keeps at least one row for training.
    pub fn hold_out(&self, target: &Target, fraction: f64, seed: u64) -> Result<Split> {
        if !(0.0..1.0).contains(&fraction) {
            return Err(Error::invalid("the fraction of test rows", "at least 0 and less than 1", fraction));
        }
        let groups = self.stratify_groups(target, seed, "hold out")?;
        let (mut is_test, mut seen_count, mut test_count) = (vec![false; target.rows()], 0, 0);
        for group in &groups {
            seen_count += group.len();
            if test_count as f64 + group.len() as f64 / 2.0 <= fraction * seen_count as f64 {
                test_count += group.len();
                group.iter().for_each(|&row| is_test[row] = true);
            }
        }
        if let Target::Classes(labels) = target {
            let mut is_trained = vec![false; labels.classes().len()];
            labels.codes().iter().zip(&is_test).for_each(|(&code, is_test)| is_trained[code] |= !is_test);
            for group in &groups {
                if group.iter().any(|&row| !is_trained[labels.codes()[row]]) {
                    group
                        .iter()
                        .for_each(|&row| (is_test[row], is_trained[labels.codes()[row]]) = (false, true));
                }
            }
        }
        let (test, train) = (0..is_test.len()).partition(|&row| is_test[row]);
        Ok(Split { train, test })
    }

    /// `fold_count` stratified splits whose test sets together contain every row once, or one for each group if
    /// there are fewer groups.
    pub fn make_folds(&self, target: &Target, fold_count: usize, seed: u64) -> Result<Vec<Split>> {
        if fold_count < 2 || target.rows() < 2 {
            let received = format!("{fold_count} folds of {} rows", target.rows());
            return Err(Error::invalid("the numbers of folds and of rows", "at least 2", received));
        }
        let groups = self.stratify_groups(target, seed, "folds")?;
        let (mut row_folds, mut sizes) = (vec![0; target.rows()], vec![0; fold_count.min(groups.len())]);
        for group in groups {
            let smallest_fold = (0..sizes.len()).min_by_key(|&fold| sizes[fold]).unwrap_or(0);
            sizes[smallest_fold] += group.len();
            group.into_iter().for_each(|row| row_folds[row] = smallest_fold);
        }
        let make_split = |fold| {
            let (test, train) = (0..row_folds.len()).partition(|&row| row_folds[row] == fold);
            Split { train, test }
        };
        Ok((0..sizes.len()).map(make_split).collect())
    }

    /// The groups, ordered by the class or the decile of their first row, and shuffled within each of those.
    fn stratify_groups(&self, target: &Target, seed: u64, purpose: &str) -> Result<Vec<Vec<usize>>> {
        const QUANTILE_COUNT: usize = 10;
        crate::sim::Error::check_shape("the target", &[self.counts.len()], &[target.rows()])?;
        let (mut groups, mut rng) = (self.list_groups(), random::stream(seed, purpose, 0, 0));
        groups.shuffle(&mut rng);
        match target {
            Target::Classes(labels) => groups.sort_by_key(|group| labels.codes()[group[0]]),
            Target::Numbers(responses) => {
                groups.sort_by(|a, b| responses.values()[a[0]].total_cmp(&responses.values()[b[0]]));
                let size = groups.len().div_ceil(QUANTILE_COUNT).max(1);
                groups.chunks_mut(size).for_each(|quantile| quantile.shuffle(&mut rng));
            }
        }
        Ok(groups)
    }
}

/// The indices of a stratified sample of about `max_rows` rows, or of all if there are no more than that.
pub fn sample_rows(target: &Target, max_rows: usize, seed: u64) -> Result<Vec<usize>> {
    let excess = (1.0 - max_rows as f64 / target.rows() as f64).max(0.0);
    Ok(Splitter::without_groups(target.rows()).hold_out(target, excess, seed)?.train)
}

/// The total count of each distinct key, in increasing order.
fn sum_by_key<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = K>, counts: &[f64]) -> Vec<f64> {
    let mut totals = HashMap::<K, f64, foldhash::fast::RandomState>::default();
    keys.zip(counts).for_each(|(key, count)| *totals.entry(key).or_default() += count);
    let mut totals = Vec::from_iter(totals.into_values());
    totals.sort_unstable_by(f64::total_cmp);
    totals
}

/// Whether a table is discrete, and its rows repeat by chance or because one column of categories determines them.
/// `distinct_rows` has the total count of each distinct row.
fn are_repeats_data(
    points: ArrayView2<'_, f64>,
    kinds: &[(usize, ColumnKind)],
    counts: &[f64],
    distinct_rows: &[f64],
) -> bool {
    let total: f64 = counts.iter().sum();
    if distinct_rows.len() as f64 == total {
        return false;
    }
    // The probability that two different observations have the same value.
    let compute_collision_rate = |totals: &[f64]| {
        totals.iter().map(|count| count * (count - 1.0)).sum::<f64>() / (total * (total - 1.0))
    };
    let (mut chance_rate, mut is_determined) = (1.0, false);
    for &(coordinate, kind) in kinds {
        let levels = sum_by_key(points.column(coordinate).iter().map(|x| x.to_bits()), counts);
        if kind == ColumnKind::Real && levels.len() > MAX_DISCRETE_LEVELS {
            return false;
        }
        chance_rate *= compute_collision_rate(&levels);
        is_determined |= kind == ColumnKind::Category && 2 * levels.len() >= distinct_rows.len();
    }
    is_determined || compute_collision_rate(distinct_rows) <= MAX_COLLISION_RATIO * chance_rate
}
