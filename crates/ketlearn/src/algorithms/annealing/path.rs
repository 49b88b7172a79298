//! Path-integral Monte Carlo: a quantum thermal state as a ring of coupled classical replicas.

use std::hint::select_unpredictable;

use ndarray::Array2;
use rand::RngExt;

use super::Ising;
use crate::random::Stream;
use crate::simd::{exp, run_vectorized};
use crate::{Result, interrupt};

/// A spin that is coupled to at most `1 / SPARSITY_RATIO` of the spins gets an adjacency list.
const SPARSITY_RATIO: usize = 4;

/// The number of values of a random `u32`.
const U32_RANGE: f64 = 4_294_967_296.0;

/// One Markov chain.
pub struct Path {
    /// A row of spins for each replica.
    pub spins: Array2<f64>,
    pub rng: Stream,
}

impl Path {
    /// Initializes random spins, identical in every replica.
    pub fn new(spin_count: usize, replica_count: usize, mut rng: Stream) -> Self {
        let first = Vec::from_iter((0..spin_count).map(|_| if rng.random() { 1.0 } else { -1.0 }));
        Self { spins: Array2::from_shape_fn((replica_count, spin_count), |(_, spin)| first[spin]), rng }
    }

    /// Runs one sweep over the spins for each pair of a transverse field and a scale factor of the classical energy.
    ///
    /// A spin's ring of replicas is cut into Swendsen-Wang clusters, and each cluster samples its sign by a heat-bath
    /// update. This mixes as fast for a weak field, which couples the replicas strongly, as for a strong one.
    pub fn run(&mut self, ising: &Ising, sweeps: impl Iterator<Item = [f64; 2]>) -> Result<()> {
        let ((replica_count, count), weights) = (self.spins.dim(), ising.weights.as_standard_layout());
        let mut fields = (self.spins.dot(&weights) + &ising.bias).as_standard_layout().into_owned();
        let [spins, fields] =
            [&mut self.spins, &mut fields].map(|array| array.as_slice_mut().expect("it is row-major"));
        let rows = weights.as_slice().expect("the layout is standard").chunks_exact(count);
        let (neighbors, mut update) =
            (Vec::from_iter(rows.clone().map(list_neighbors)), ClusterUpdate::new(replica_count));
        for [transverse, factor] in sweeps {
            interrupt::check()?;
            let (cut, field_scale) =
                ((transverse / replica_count as f64).tanh(), factor / replica_count as f64);
            run_vectorized(
                #[inline(always)]
                || {
                    for (site, (weights, neighbors)) in rows.clone().zip(&neighbors).enumerate() {
                        self.rng.fill(&mut update.random_words[..]);
                        for &replica in
                            update.sample_flips(&spins[site..], &fields[site..], count, [cut, field_scale])
                        {
                            let (spin, fields) =
                                (&mut spins[replica * count + site], &mut fields[replica * count..][..count]);
                            *spin = -*spin;
                            let change = 2.0 * *spin;
                            match neighbors {
                                Some(neighbors) => {
                                    neighbors.iter().for_each(|&(other, w)| fields[other] += change * w)
                                }
                                None => {
                                    fields.iter_mut().zip(weights).for_each(|(field, w)| *field += change * w)
                                }
                            }
                        }
                    }
                },
            );
        }
        Ok(())
    }
}

/// Returns the indices and values of a spin's couplings, if they are sparse.
fn list_neighbors(weights: &[f64]) -> Option<Vec<(usize, f64)>> {
    let neighbors = weights.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0);
    (SPARSITY_RATIO * neighbors.clone().count() <= weights.len()).then(|| neighbors.collect())
}

/// Scratch buffers for updating one spin in all replicas. Cuts are random, so the code is branchless.
struct ClusterUpdate {
    /// A random number for each replica's bond to the next, and then one for each replica's sign.
    random_words: Vec<u32>,
    /// Whether a cluster ends at each replica.
    ends: Vec<bool>,
    /// The prefix sums of the fields over the replicas.
    sums: Vec<f64>,
    /// At the end of a cluster, the sum of its fields, later replaced by a number with the sampled sign.
    cluster_fields: Vec<f64>,
    flips: Vec<usize>,
}

impl ClusterUpdate {
    fn new(replica_count: usize) -> Self {
        let (random_words, sums) = (vec![0; 2 * replica_count], vec![0.0; replica_count + 1]);
        Self {
            random_words,
            ends: vec![false; replica_count],
            sums,
            cluster_fields: vec![0.0; replica_count],
            flips: vec![0; replica_count],
        }
    }

    /// Returns the replicas in which a spin flips. Its values and fields are `stride` apart. A bond between equal
    /// values is cut with probability `cut`, and `field_scale` multiplies the fields.
    #[inline(always)]
    fn sample_flips(
        &mut self,
        spins: &[f64],
        fields: &[f64],
        stride: usize,
        [cut, field_scale]: [f64; 2],
    ) -> &[usize] {
        let replica_count = self.ends.len();
        let (ends, sums, cluster_fields) =
            (&mut self.ends[..], &mut self.sums[..=replica_count], &mut self.cluster_fields[..replica_count]);
        let ((bonds, signs), cut) =
            (self.random_words[..2 * replica_count].split_at(replica_count), (cut * U32_RANGE) as u32);
        let (mut sum, mut start, mut first) = (0.0, 0, replica_count - 1);
        for replica in 0..replica_count {
            let next = if replica + 1 < replica_count { replica + 1 } else { 0 };
            ends[replica] = (spins[replica * stride] != spins[next * stride]) | (bonds[replica] < cut);
            sum += fields[replica * stride];
            (sums[replica + 1], cluster_fields[replica]) = (sum, sum - sums[start]);
            start = select_unpredictable(ends[replica], replica + 1, start);
            first = select_unpredictable(ends[replica] & (replica < first), replica, first);
        }
        // The replicas after the last cut belong to the first cluster.
        if start > 0 {
            cluster_fields[first] += sum - sums[start];
        }
        for (cluster_field, &word) in cluster_fields.iter_mut().zip(signs) {
            *cluster_field =
                U32_RANGE - (f64::from(word) + 0.5) * (1.0 + exp(-2.0 * field_scale * *cluster_field));
        }
        let (mut end, mut count) = (first, 0);
        for replica in (0..replica_count).rev() {
            end = select_unpredictable(ends[replica], replica, end);
            self.flips[count] = replica;
            count += usize::from(cluster_fields[end] * spins[replica * stride] < 0.0);
        }
        &self.flips[..count]
    }
}
