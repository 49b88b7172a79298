//! The medians of quantum k-medians: in each cluster, the row with the minimum sum of distances to the others.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::models::cluster::Float;
use crate::models::cluster::Minimum;
use crate::models::cluster::points::Points;
use crate::primitives::{KMinimaSearch, MinimumFinding};
use crate::threads;
use crate::{Cost, Error, Method, Result, interrupt, random};

const SEARCH: MinimumFinding = MinimumFinding { runs: 1 };

/// The maximum number of rows in a cluster whose search runs as a circuit, which needs every sum.
const MAX_CIRCUIT_ROWS: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub struct Medians {
    pub minimum: Minimum,
}

impl Medians {
    pub fn read_centers<T: Float>(
        &self,
        points: &Points<'_, T>,
        members: &[Vec<usize>],
        means: &mut Array2<f64>,
        method: Method,
        seed: u64,
    ) -> Result<Cost> {
        let tasks = members.iter().zip(means.outer_iter_mut()).zip(0..members.len() as u64);
        let costs = threads::map(points.threads, tasks, |((rows, mut center), cluster)| {
            let rows = Vec::from_iter(rows.iter().copied().filter(|&row| points.weight(row) > 0.0));
            if rows.is_empty() {
                return Ok(Cost::default());
            }
            let x = points.select(&rows) - &center;
            let mut sums = DistanceSums::new(x.view(), rows.iter().map(|&row| points.weight(row)).collect());
            let mut rng = random::stream(seed, "median", 0, cluster);
            let median = match (self.minimum, method) {
                (Minimum::Exact, _) => sums.find_by_rank(0)?,
                (Minimum::Quantum, Method::Emulate) => {
                    sums.find_by_rank(SEARCH.sample_rank(rows.len(), &mut rng))?
                }
                (Minimum::Quantum, Method::Circuit) => {
                    SEARCH.find(&sums.evaluate_all()?, method, &mut rng)?
                }
            };
            center.assign(&points.row(rows[median]));
            let search =
                (self.minimum == Minimum::Quantum).then(|| KMinimaSearch::new(rows.len(), 1).bound_cost());
            Ok::<_, Error>(search.unwrap_or_default())
        })?;
        Ok(costs.into_iter().fold(Cost::default(), |sum, cost| sum + cost))
    }
}

/// Each row's weighted sum of distances to the others, evaluated only for rows that could have the smallest.
///
/// The sum is a convex function of position, so its tangent plane at one row bounds it at all the others.
struct DistanceSums<'a> {
    /// The rows minus their mean.
    x: ArrayView2<'a, f64>,
    weights: Array1<f64>,
    /// Each row's sum, or a lower bound on it.
    bounds: Array1<f64>,
    is_exact: Vec<bool>,
}

impl<'a> DistanceSums<'a> {
    fn new(x: ArrayView2<'a, f64>, weights: Array1<f64>) -> Self {
        // By Jensen's inequality, the sum is at least the distance from the mean times the total weight.
        let total = weights.sum() * (1.0 - 1e-4);
        let bounds = x.map_axis(Axis(1), |row| total * row.dot(&row).sqrt());
        Self { x, weights, bounds, is_exact: vec![false; x.nrows()] }
    }

    /// Evaluates the sum of one row and of its duplicates, and tightens the lower bounds of the others.
    fn evaluate(&mut self, index: usize) -> Result<()> {
        interrupt::check()?;
        let y = self.x.row(index);
        let (mut sum, mut gradient, mut difference, mut duplicates) =
            (0.0, y.mapv(|_| 0.0), y.to_owned(), Vec::new());
        for (row, (x, &weight)) in self.x.outer_iter().zip(&self.weights).enumerate() {
            ndarray::azip!((d in &mut difference, &y in y, &x in x) *d = y - x);
            match difference.dot(&difference).sqrt() {
                0.0 => duplicates.push(row),
                distance => {
                    sum += weight * distance;
                    gradient.scaled_add(weight / distance, &difference);
                }
            }
        }
        let intercept = sum * (1.0 - 1e-12) - gradient.dot(&y);
        for ((bound, x), &is_exact) in self.bounds.iter_mut().zip(self.x.outer_iter()).zip(&self.is_exact) {
            *bound = if is_exact { *bound } else { bound.max(intercept + gradient.dot(&x)) };
        }
        duplicates.into_iter().for_each(|row| (self.bounds[row], self.is_exact[row]) = (sum, true));
        Ok(())
    }

    /// Finds the row whose sum has this `rank`. Ties are ordered by index.
    fn find_by_rank(&mut self, rank: usize) -> Result<usize> {
        let (mut is_selected, mut selected_count) = (vec![false; self.is_exact.len()], 0);
        loop {
            let unselected = (0..is_selected.len()).filter(|&row| !is_selected[row]);
            let next = unselected
                .min_by(|&a, &b| self.bounds[a].total_cmp(&self.bounds[b]))
                .expect("the rank is below the row count");
            match self.is_exact[next] {
                true if selected_count == rank => return Ok(next),
                true => (is_selected[next], selected_count) = (true, selected_count + 1),
                false => self.evaluate(next)?,
            }
        }
    }

    fn evaluate_all(&mut self) -> Result<Vec<f64>> {
        if self.is_exact.len() > MAX_CIRCUIT_ROWS {
            let allowed = format!(
                "at most {MAX_CIRCUIT_ROWS} rows with method=\"circuit\" (\"emulate\" takes any number)"
            );
            return Err(Error::invalid("a cluster", allowed, self.is_exact.len()));
        }
        while let Some(row) = self.is_exact.iter().position(|is_exact| !is_exact) {
            self.evaluate(row)?;
        }
        Ok(self.bounds.to_vec())
    }
}
