//! The superposed networks of Menneer and Narayanan (1995). They are classical, and this is a reconstruction.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView1, ArrayViewMut1, Axis, aview1, s};
use serde::{Deserialize, Serialize};

use super::learner::{FitState, Layout, Learner, Rows, with_bias};
use crate::data::row_seeds::hash_row;
use crate::math::norm;
use crate::memory_limit::{Bytes, require};
use crate::primitives::draw;
use crate::simd::{argmax_by_key, dot, run_vectorized};
use crate::{Error, ExecutionContext, Result, random, threads};

/// The number of rows per matrix product.
const ROWS_PER_TASK: usize = 32;

/// How the network that predicts for an input is selected.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Collapse {
    /// The network whose row has the largest overlap with the input: the nearest neighbor by angle.
    #[default]
    Nearest,
    /// A random network, with probability proportional to the squared overlap.
    Sample,
}

/// One single-layer network for each training row, of which an input selects one.
///
/// A row, followed by a 1, is scaled to unit norm. On one such row the delta rule converges in a single step, to the
/// outer product of the row and its targets, which are 1 for its class and -1 for the others.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct SuperposedNetworks {
    /// How the superposition collapses.
    pub collapse: Collapse,
}

fn normalize_rows(x: Rows<'_>) -> Array2<f64> {
    let mut rows = with_bias(x);
    for mut row in rows.outer_iter_mut() {
        row /= norm(row.as_slice().expect("the array is contiguous and row-major"));
    }
    rows
}

/// Returns `width` values for each row of `x`, which `fill` computes from the normalized row and its overlaps.
fn map_overlaps(
    context: &ExecutionContext,
    fit: &FitState,
    x: Rows<'_>,
    width: usize,
    fill: impl Fn(ArrayView1<'_, f64>, &[f64], ArrayViewMut1<'_, f64>) + Sync,
) -> Result<Array2<f64>> {
    let mut result = Array2::zeros((x.nrows(), width));
    let chunks =
        x.axis_chunks_iter(Axis(0), ROWS_PER_TASK).zip(result.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK));
    let scratch = || Array2::zeros((ROWS_PER_TASK.min(x.nrows()), fit.rows));
    threads::map_with(context.thread_count(), chunks, scratch, |overlaps, (x, mut out)| {
        let (directions, mut overlaps) = (normalize_rows(x), overlaps.slice_mut(s![..x.nrows(), ..]));
        general_mat_mul(1.0, &directions, &fit.parameters[0].t(), 0.0, &mut overlaps);
        for (row, out) in out.outer_iter_mut().enumerate() {
            fill(
                directions.row(row),
                overlaps.row(row).as_slice().expect("the array is contiguous and row-major"),
                out,
            );
        }
        Ok::<_, Error>(())
    })?;
    Ok(result)
}

fn find_nearest(overlaps: &[f64]) -> usize {
    run_vectorized(
        #[inline(always)]
        || argmax_by_key(overlaps, |overlap| overlap),
    )
}

impl SuperposedNetworks {
    /// The probability of collapsing to each network, or `None` if the nearest is certain.
    fn compute_collapse_distribution(&self, overlaps: &[f64]) -> Option<Vec<f64>> {
        let total = (self.collapse == Collapse::Sample)
            .then(|| dot(overlaps, overlaps))
            .filter(|&total| total > 0.0)?;
        Some(overlaps.iter().map(|overlap| overlap * overlap / total).collect())
    }
}

impl Learner for SuperposedNetworks {
    fn max_features(&self) -> Result<usize> {
        Ok(usize::MAX)
    }

    /// The two factors of each network's weights.
    fn layout(&self, fit: &FitState) -> Layout {
        vec![("rows", [fit.rows, fit.features + 1]), ("targets", [fit.rows, fit.classes])]
    }

    fn train(&self, fit: &mut FitState, x: Rows<'_>, codes: &[usize], _: &ExecutionContext) -> Result<()> {
        let target = |(row, class): (usize, usize)| if codes[row] == class { 1.0 } else { -1.0 };
        fit.parameters = vec![normalize_rows(x), Array2::from_shape_fn((fit.rows, fit.classes), target)];
        Ok(())
    }

    /// The units that fire in the selected network.
    fn scores(&self, fit: &FitState, x: Rows<'_>, context: &ExecutionContext) -> Result<Array2<f64>> {
        map_overlaps(context, fit, x, fit.classes, |direction, overlaps, mut scores| {
            let stream = || random::stream(fit.seed, "collapse", 0, hash_row(direction.iter().copied()));
            let network = self
                .compute_collapse_distribution(overlaps)
                .map_or_else(|| find_nearest(overlaps), |distribution| draw(&distribution, &mut stream()));
            scores.zip_mut_with(&fit.parameters[1].row(network), |score, target| {
                *score = f64::from(target * overlaps[network] > 0.0)
            });
        })
    }

    fn inner(&self, fit: &FitState, x: Rows<'_>, context: &ExecutionContext) -> Result<Array2<f64>> {
        require(Bytes(8.0 * x.nrows() as f64 * fit.rows as f64), |_| {
            (
                format!("a probability for {} rows and {} networks", x.nrows(), fit.rows),
                "pass fewer rows".into(),
            )
        })?;
        map_overlaps(context, fit, x, fit.rows, |_, overlaps, mut out| {
            match self.compute_collapse_distribution(overlaps) {
                Some(distribution) => out.assign(&aview1(&distribution)),
                None => out[find_nearest(overlaps)] = 1.0,
            }
        })
    }
}
