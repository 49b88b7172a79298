//! Finding the rows of a matrix that are equal or nearly equal, in close to linear time.

use foldhash::{HashMap, HashMapExt};
use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::data::row_seeds::hash_rows;
use crate::{Result, interrupt, random};

/// Rows are nearly equal within this fraction of the median distance from a row to its `NEIGHBOR_RANK`th neighbor.
/// That rank is past a row's own copies, and makes the radius follow the density of the data.
const RADIUS_FRACTION: f64 = 0.07;
const NEIGHBOR_RANK: usize = 30;

/// The number of rows over which that median is taken.
const RADIUS_SAMPLE_SIZE: usize = 24;

/// The number of pairs that a round of the search compares, unless its leaves would be smaller than `MIN_LEAF_SIZE`.
const PAIRS_PER_ROUND: usize = 1 << 20;
const MIN_LEAF_SIZE: usize = 24;

/// A pair that one round separates is compared in another.
const ROUND_COUNT: u64 = 3;

/// The number of random projections on which a round partitions the rows.
const PROJECTION_COUNT: usize = 6;

/// A row's index and projections.
type Projected = (usize, [f32; PROJECTION_COUNT]);

/// For each row, the index of the first row that equals it.
pub fn find_exact_duplicates(points: ArrayView2<'_, f64>) -> Vec<usize> {
    let mut first_rows = HashMap::with_capacity(points.nrows());
    hash_rows(points)
        .into_iter()
        .enumerate()
        .map(|(row, key)| *first_rows.entry(key).or_insert(row))
        .collect()
}

/// Merges the sets of nearly equal rows. `leaders` has, for each row, the row that represents its set.
pub fn merge_near_duplicates(points: ArrayView2<'_, f64>, leaders: &mut [usize]) -> Result<()> {
    let list_leaders =
        |leaders: &[usize]| Vec::from_iter((0..leaders.len()).filter(|&row| leaders[row] == row));
    let radius = estimate_radius(points, &list_leaders(leaders))?;
    for round in 0..ROUND_COUNT {
        let rows = list_leaders(leaders);
        let leaf_size = (PAIRS_PER_ROUND / rows.len()).max(MIN_LEAF_SIZE);
        let mut search = Search { points, radius, leaf_size, leaders };
        search.partition(&mut project_rows(points, &rows, round), 0)?;
        (0..leaders.len()).for_each(|row| leaders[row] = leaders[leaders[row]]);
        if leaf_size >= rows.len() {
            break;
        }
    }
    Ok(())
}

fn compute_squared_distance(points: ArrayView2<'_, f64>, a: usize, b: usize) -> f64 {
    let (entries, width) = (points.as_slice().expect("the points are row-major"), points.ncols());
    entries[a * width..][..width].iter().zip(&entries[b * width..]).map(|(x, y)| (x - y).powi(2)).sum()
}

fn estimate_radius(points: ArrayView2<'_, f64>, rows: &[usize]) -> Result<f64> {
    let (mut rng, rank) = (random::stream(0, "duplicate radius", 0, 0), NEIGHBOR_RANK.min(rows.len() / 4));
    let mut neighbor_distances = Vec::new();
    for _ in 0..RADIUS_SAMPLE_SIZE {
        interrupt::check()?;
        let center = rows[rng.random_range(0..rows.len())];
        let mut distances =
            Vec::from_iter(rows.iter().map(|&row| compute_squared_distance(points, center, row)));
        neighbor_distances.push(*distances.select_nth_unstable_by(rank, f64::total_cmp).1);
    }
    Ok(RADIUS_FRACTION
        * neighbor_distances.select_nth_unstable_by(RADIUS_SAMPLE_SIZE / 2, f64::total_cmp).1.sqrt())
}

/// Projects `rows` on random unit vectors, which cannot increase a distance.
fn project_rows(points: ArrayView2<'_, f64>, rows: &[usize], round: u64) -> Vec<Projected> {
    let mut rng = random::stream(0, "duplicate projections", round, 0);
    let shape = (points.ncols(), PROJECTION_COUNT);
    let directions = Array2::from_shape_simple_fn(shape, || rng.sample::<f64, _>(StandardNormal));
    let projections = points.dot(&(&directions / directions.pow2().sum_axis(Axis(0)).sqrt()));
    rows.iter().map(|&row| (row, std::array::from_fn(|axis| projections[[row, axis]] as f32))).collect()
}

struct Search<'a, 'b> {
    points: ArrayView2<'a, f64>,
    radius: f64,
    leaf_size: usize,
    leaders: &'b mut [usize],
}

impl Search<'_, '_> {
    /// Splits `rows` at the median of one projection after another, and searches each leaf.
    fn partition(&mut self, rows: &mut [Projected], depth: usize) -> Result<()> {
        let compare = |a: &Projected, b: &Projected| {
            a.1[depth % PROJECTION_COUNT].total_cmp(&b.1[depth % PROJECTION_COUNT])
        };
        if rows.len() > self.leaf_size {
            rows.select_nth_unstable_by(rows.len() / 2, compare);
            let (low, high) = rows.split_at_mut(rows.len() / 2);
            return self.partition(low, depth + 1).and_then(|()| self.partition(high, depth + 1));
        }
        // A row joins a leader, and never another follower, so that sets do not chain through dense regions.
        let (mut leaf_leaders, radius) = (Vec::<Projected>::new(), self.radius);
        for &(row, projections) in rows.iter() {
            let is_near = |(leader, others): &&Projected| {
                projections.iter().zip(others).all(|(a, b)| (a - b).abs() <= radius as f32)
                    && compute_squared_distance(self.points, row, *leader) <= radius * radius
            };
            match leaf_leaders.iter().find(is_near) {
                Some(&(leader, _)) => self.leaders[row] = leader,
                None => leaf_leaders.push((row, projections)),
            }
        }
        interrupt::check().map_err(Into::into)
    }
}
