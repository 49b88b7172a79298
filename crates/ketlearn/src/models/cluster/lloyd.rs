//! Lloyd's iteration, which all variants share.

use ndarray::Array2;

use super::ClusterParams;
use super::Float;
use super::assign::{Assigner, ClusterSums, Loss, UNLABELED};
use super::kernels::Panel;
use super::points::{NormStatistics, Points};
use super::variants::{AssignmentRule, Step, list_members};
use crate::estimator::progress::{Reporter, Stage};
use crate::{Cost, Method, Result, random};

/// A noisy run ends after this many consecutive steps without improvement.
const MAX_STALLED_STEPS: usize = 5;

/// The result of one initialization.
pub struct Run {
    pub centers: Array2<f64>,
    pub labels: Vec<u32>,
    pub loss: Loss,
    pub steps: usize,
    /// The cost of the steps and of the final labels on a device.
    pub cost: Cost,
}

pub struct Lloyd<'a, 'x, T> {
    pub points: &'a Points<'x, T>,
    pub norms: NormStatistics,
    pub params: &'a ClusterParams,
    pub rule: &'a AssignmentRule,
}

impl<T: Float> Lloyd<'_, '_, T> {
    pub fn run(&self, mut centers: Array2<f64>, seed: u64, reporter: &mut Reporter<'_, '_>) -> Result<Run> {
        let Self { points, norms, params, rule } = *self;
        let (mut labels, mut steps) = (vec![UNLABELED; points.len()], 0);
        let mut sums_by_cluster = ClusterSums::zeros(centers.dim());
        let labeling_cost = rule.count_labeling_cost(centers.nrows()).repeat(points.len() as u64);
        let mut cost = labeling_cost;
        let (mut best, mut stall_count, mut groups) = (f64::MAX, 0, Vec::new());
        let min_shift = params.tol * norms.mean / points.features() as f64;
        while steps < params.max_iter {
            let seed = random::derive(seed, "step", steps as u64);
            let step = Step::new(&centers, params.method, &groups);
            let changed =
                Assigner::new(points, rule, &step).update_labels(&mut labels, &mut sums_by_cluster, seed)?;
            self.relocate_empty_clusters(&centers, &mut labels, &mut sums_by_cluster)?;

            let mut means = centers.clone();
            let mut inertia = norms.mean * norms.weight;
            for ((mut mean, sum), &weight) in
                means.outer_iter_mut().zip(sums_by_cluster.sums.rows()).zip(&sums_by_cluster.weights)
            {
                if weight > 0.0 {
                    mean.assign(&(&sum / weight));
                    inertia -= mean.dot(&sum);
                }
            }
            cost =
                cost + labeling_cost + rule.read_centers(points, &labels, &mut means, params.method, seed)?;
            if params.method == Method::Circuit {
                groups =
                    list_members(&labels, centers.nrows()).iter().map(|rows| points.select(rows)).collect();
            }
            let shift = (&means - &centers).mapv(|x| x * x).sum();
            centers = means;
            steps += 1;
            reporter.step(
                Stage::Training,
                points.normalization.to_squared_units(inertia.max(0.0) / norms.weight),
            )?;

            (best, stall_count) =
                if inertia < best - params.tol * best.abs() { (inertia, 0) } else { (best, stall_count + 1) };
            let has_converged =
                if rule.is_noisy() { stall_count >= MAX_STALLED_STEPS && params.tol > 0.0 } else { !changed };
            if has_converged || shift <= min_shift {
                break;
            }
        }
        let step = Step::new(&centers, Method::Emulate, &[]);
        let loss = Assigner::new(points, rule.prediction_rule(), &step).predict_labels(
            &mut labels,
            params.seed,
            true,
        )?;
        Ok(Run { centers, labels, loss, steps, cost })
    }

    /// Relocates each empty cluster to one of the rows that are farthest from their centers.
    fn relocate_empty_clusters(
        &self,
        centers: &Array2<f64>,
        labels: &mut [u32],
        sums_by_cluster: &mut ClusterSums,
    ) -> Result<()> {
        let (points, empty) = (
            self.points,
            Vec::from_iter((0..centers.nrows()).filter(|&k| sums_by_cluster.weights[k] == 0.0)),
        );
        if empty.is_empty() {
            return Ok(());
        }
        let (panel, rounded) = (Panel::new(centers.view()), centers.mapv(T::from_f64));
        let keep_farthest = |rows: &mut Vec<(f64, usize)>| {
            let farther = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
            if rows.len() > empty.len() {
                rows.select_nth_unstable_by(empty.len(), farther);
                rows.truncate(empty.len());
            }
            rows.sort_by(farther);
        };
        let parts = points.map(&panel, labels, |tile, _, rows, labels| {
            let (centers, rounding_error) =
                (rounded.as_slice().expect("centers are row-major"), (8.0 * T::epsilon().into()).powi(2));
            let distance = |(row, &label): (usize, &u32)| {
                (tile.squared_distance(row, &centers[label as usize * points.features()..]), row)
            };
            let mut farthest = rows
                .zip(&*labels)
                .map(distance)
                .filter(|&(squared, row)| squared > rounding_error && points.weight(row) > 0.0)
                .collect();
            keep_farthest(&mut farthest);
            farthest.shrink_to_fit();
            Ok(farthest)
        })?;
        let mut farthest = parts.concat();
        keep_farthest(&mut farthest);
        for (&cluster, (_, row)) in empty.iter().zip(farthest) {
            let (old, weight) = (labels[row] as usize, points.weight(row));
            // The only row of a cluster is not moved, since that cluster would become empty.
            if sums_by_cluster.weights[old] > weight * (1.0 + 1e-9) {
                let x = points.row(row);
                sums_by_cluster.sums.row_mut(cluster).fill(0.0);
                sums_by_cluster.add(old as u32, -weight, x.iter().copied());
                sums_by_cluster.add(cluster as u32, weight, x.iter().copied());
                labels[row] = cluster as u32;
            }
        }
        Ok(())
    }
}
