//! A tight lower bound on the diagonal of `exp(-H)`, for machines that are too large to diagonalize.
//!
//! An entry `<x| exp(-H) |x>` is a sum over paths in imaginary time that start and end at `x`. Any product of
//! independent spins in time-dependent longitudinal fields bounds its logarithm (Feynman, Gibbs and Bogoliubov), and
//! coordinate ascent finds the best such fields. Paths are symmetric in time, so only the first half is computed.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use super::Ising;
use super::path::Path;
use crate::estimator::softmax::softmax;
use crate::threads;
use crate::{Error, Result, interrupt};

/// The number of intervals, in half of the imaginary time, on which a field is constant.
const SLICE_COUNT: usize = 8;

const MAX_SWEEPS: usize = 100;

/// The ascent ends when no magnetization changes by more than this. The bound's error is of second order in it.
const TOLERANCE: f64 = 3e-3;

const ROWS_PER_TASK: usize = 64;

/// The paths that one chain contributes to the normalization, and the sweeps between them.
const PATHS_PER_CHAIN: usize = 32;
const SWEEPS_PER_PATH: usize = 3;

type Slices = [f64; SLICE_COUNT];
type Matrix = [[f64; 2]; 2];

impl Ising {
    /// For each row of visible spins, the bound on the logarithm of its unnormalized probability.
    pub(crate) fn compute_mean_field_bounds(
        &self,
        rows: ArrayView2<'_, f64>,
        thread_count: usize,
    ) -> Result<Array1<f64>> {
        let chunks = threads::map(thread_count, rows.axis_chunks_iter(Axis(0), ROWS_PER_TASK), |rows| {
            interrupt::check()?;
            Ok::<_, Error>(Vec::from_iter(rows.outer_iter().map(|row| self.maximize_bound(row).0)))
        })?;
        Ok(chunks.concat().into())
    }

    /// The logarithm of an estimate of `Σ exp(bound) / Tr exp(-H)`, with the sum over all rows of `visible_count`
    /// spins, from a chain in the thermal state.
    ///
    /// That ratio is the thermal mean of `exp(-∫ δ W δ / 2)`, where `δ` is a path's deviation from the
    /// magnetizations of the row at which it starts, and `W` holds the weights.
    pub(crate) fn estimate_log_bound_ratio(&self, path: &mut Path, visible_count: usize) -> Result<f64> {
        let replica_count = path.spins.nrows();
        let mut exponents = Array1::zeros(PATHS_PER_CHAIN);
        for exponent in &mut exponents {
            path.run(self, std::iter::repeat_n([self.field, 1.0], SWEEPS_PER_PATH))?;
            let (_, magnetizations) = self.maximize_bound(path.spins.slice(s![0, ..visible_count]));
            // The trapezoid rule: each replica represents the half intervals after it and before it.
            let deviations = Array2::from_shape_fn((2 * replica_count, self.spins()), |(interval, spin)| {
                let mirrored = interval.min(2 * replica_count - 1 - interval);
                let slice = (2 * mirrored + 1) * SLICE_COUNT / (2 * replica_count);
                path.spins[[interval.div_ceil(2) % replica_count, spin]] - magnetizations[spin][slice]
            });
            *exponent = -(deviations.dot(&self.weights) * deviations).sum() / (4 * replica_count) as f64;
        }
        Ok(softmax(exponents.view_mut()) - (PATHS_PER_CHAIN as f64).ln())
    }

    /// The bound for one row, and the magnetizations that attain it.
    fn maximize_bound(&self, visible: ArrayView1<'_, f64>) -> (f64, Vec<Slices>) {
        let get_boundary = |spin: usize| visible.get(spin).copied().unwrap_or(0.0);
        let mut magnetizations =
            Vec::from_iter((0..self.spins()).map(|spin| [get_boundary(spin); SLICE_COUNT]));
        let compute_fields = |spin: usize, magnetizations: &[Slices]| {
            let add = |sum: Slices, (weight, other): (&f64, &Slices)| {
                std::array::from_fn(|slice| sum[slice] + weight * other[slice])
            };
            self.weights.row(spin).iter().zip(magnetizations).fold([self.bias[spin]; SLICE_COUNT], add)
        };
        let average_product =
            |a: &Slices, b: &Slices| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / SLICE_COUNT as f64;
        // For each spin, the terms of the bound that do not depend on the couplings.
        let mut entropies = vec![0.0; self.spins()];
        for _ in 0..MAX_SWEEPS {
            let mut max_change = 0.0;
            for spin in (0..self.spins()).rev() {
                let fields = compute_fields(spin, &magnetizations);
                let (log_weight, updated) = solve_spin(self.field, &fields, get_boundary(spin));
                let changes = updated.iter().zip(magnetizations[spin]).map(|(new, old)| (new - old).abs());
                max_change = changes.fold(max_change, f64::max);
                (entropies[spin], magnetizations[spin]) =
                    (log_weight - average_product(&fields, &updated), updated);
            }
            if max_change < TOLERANCE {
                break;
            }
        }
        let compute_term = |spin: usize| {
            // Each coupling is shared by two spins.
            let fields = compute_fields(spin, &magnetizations).map(|field| field.midpoint(self.bias[spin]));
            entropies[spin] + average_product(&fields, &magnetizations[spin])
        };
        ((0..self.spins()).map(compute_term).sum(), magnetizations)
    }
}

/// The log weight of all paths of one spin, and its mean Z in each slice. The paths start and end at `boundary`,
/// which is 1 or -1, or at either value if it is 0.
fn solve_spin(transverse_field: f64, fields: &Slices, boundary: f64) -> (f64, Slices) {
    const STEP: f64 = 0.5 / SLICE_COUNT as f64;
    let mut forward = [[f64::from(boundary >= 0.0), 0.0], [0.0, f64::from(boundary <= 0.0)]];
    let mut log_scale = 0.0;
    let slices = fields.map(|field| {
        // The propagator is cosh(r) + sinh(r) (x X + z Z). It and its derivative by `STEP * field` are divided by e^r.
        let norm = (field * field + transverse_field * transverse_field).sqrt().max(f64::MIN_POSITIVE.sqrt());
        let (r, x, z) = (STEP * norm, transverse_field / norm, field / norm);
        let sinh = -(-2.0 * r).exp_m1() / 2.0;
        let combine = |i: f64, x: f64, z: f64| [[i + z, x], [x, i - z]];
        let (propagator, curvature) = (combine(1.0 - sinh, sinh * x, sinh * z), z * (1.0 - sinh - sinh / r));
        let derivative =
            multiply_matrices(combine(z * sinh, curvature * x, curvature * z + sinh / r), forward);
        (forward, log_scale) = (multiply_matrices(propagator, forward), log_scale + 2.0 * r);
        (propagator, derivative)
    });
    let contract =
        |a: Matrix, b: Matrix| a.as_flattened().iter().zip(b.as_flattened()).map(|(a, b)| a * b).sum();
    let weight = f64::max(contract(forward, forward), f64::MIN_POSITIVE);
    let (mut backward, mut magnetizations) = (forward, [0.0; SLICE_COUNT]);
    for (magnetization, (propagator, derivative)) in magnetizations.iter_mut().zip(slices).rev() {
        *magnetization = (contract(backward, derivative) / weight).clamp(-1.0, 1.0);
        backward = multiply_matrices(propagator, backward);
    }
    (log_scale + weight.ln(), magnetizations)
}

fn multiply_matrices(a: Matrix, b: Matrix) -> Matrix {
    a.map(|[left, right]| [left * b[0][0] + right * b[1][0], left * b[0][1] + right * b[1][1]])
}

#[cfg(test)]
mod tests {
    use super::super::exact::Thermal;
    use super::super::ising::enumerate_spins;
    use super::*;

    #[test]
    fn the_bound_is_exact_without_couplings_and_close_with_them() -> Result<()> {
        for (coupling, max_error) in [(0.0, 1e-9), (0.3, 0.15)] {
            for (field, visible_count) in [(0.1, 6), (1.0, 6), (1.0, 4), (3.0, 4)] {
                let ising = Ising::make_example(6, field, coupling)?;
                let thermal = Thermal::new(&ising)?;
                let bounds = ising.compute_mean_field_bounds(enumerate_spins(visible_count).view(), 1)?;
                for (bound, probability) in bounds.iter().zip(thermal.marginal(visible_count)) {
                    let error = probability.ln() + thermal.log_partition - bound;
                    assert!(error > -1e-3 && error.abs() < max_error, "{error} at a field of {field}");
                }
            }
        }
        Ok(())
    }
}
