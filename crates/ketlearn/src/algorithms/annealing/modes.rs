//! Metropolis jumps between the local minima of the energy.
//!
//! Single-spin updates do not cross a high barrier, so without jumps a mode's frequency among the chains would be
//! that of its basin of attraction, and not its probability.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rand::RngExt;

use super::Ising;
use super::path::Path;
use crate::random::Stream;
use crate::simd::argmax_by_key;
use crate::{Result, interrupt};

/// The number of descents from random states.
const RANDOM_START_COUNT: usize = 16;

const MAX_DESCENT_SWEEPS: usize = 100;

/// Distinct local minima of the energy without the transverse field, as rows of spins.
pub(crate) struct Modes(Array2<f64>);

impl Modes {
    /// Descends from each of `rows`, which are visible spins, and from random states.
    pub fn find(ising: &Ising, rows: ArrayView2<'_, f64>, rng: &mut Stream) -> Result<Self> {
        let mut starts = Array2::zeros((rows.nrows() + RANDOM_START_COUNT, ising.spins()));
        starts.slice_mut(s![..rows.nrows(), ..rows.ncols()]).assign(&rows);
        starts.slice_mut(s![rows.nrows().., ..]).mapv_inplace(|_| if rng.random() { 1.0 } else { -1.0 });
        let mut all_fields = starts.dot(&ising.weights) + &ising.bias;
        let mut modes = Array2::zeros((0, ising.spins()));
        for (mut spins, mut fields) in starts.outer_iter_mut().zip(all_fields.outer_iter_mut()) {
            interrupt::check()?;
            for _ in 0..MAX_DESCENT_SWEEPS {
                let mut has_changed = false;
                // Hidden spins start at 0, and are set first.
                for site in (0..ising.spins()).rev() {
                    let change = fields[site].signum() - spins[site];
                    if change != 0.0 {
                        fields.scaled_add(change, &ising.weights.row(site));
                        (spins[site], has_changed) = (spins[site] + change, true);
                    }
                }
                if !has_changed {
                    break;
                }
            }
            if modes.outer_iter().all(|mode| mode != spins) {
                modes.push_row(spins.view()).expect("every state has all spins");
            }
        }
        Ok(Self(modes))
    }

    /// Proposes to flip, in all replicas, the spins in which the chain's nearest mode differs from a random one.
    ///
    /// That leaves the transverse term unchanged. The proposal is symmetric, since it is rejected unless the
    /// random mode becomes the nearest.
    pub fn attempt_jump(&self, ising: &Ising, path: &mut Path) {
        let Self(modes) = self;
        let find_nearest = |spins: &Array1<f64>| argmax_by_key(&modes.dot(spins).to_vec(), |overlap| overlap);
        let spin_sums = path.spins.sum_axis(Axis(0));
        let (source, target) = (find_nearest(&spin_sums), path.rng.random_range(0..modes.nrows()));
        let signs = &modes.row(source) * &modes.row(target);
        if source == target || find_nearest(&(spin_sums * &signs)) != target {
            return;
        }
        let flipped = &path.spins * &signs.mapv(|sign| f64::from(sign < 0.0));
        let fields = (&path.spins - &flipped).dot(&ising.weights) + &ising.bias;
        let energy_change = 2.0 * (fields * flipped).sum() / path.spins.nrows() as f64;
        if path.rng.random::<f64>() < (-energy_change).exp() {
            path.spins *= &signs;
        }
    }
}
