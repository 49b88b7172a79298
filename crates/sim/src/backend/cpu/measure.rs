//! Reading real values from the final state of a tile, and seeding the backward pass from their cotangent.

use crate::math::simd::Float;
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, ArrayViewMut2};

use super::amplitude_access::AmplitudeAccessor;
use super::block::Scratch;
use super::kernels::pauli;
use super::vector::{Amplitude, Vector};
use super::worker_group::WorkerGroup;
use crate::Result;
use crate::plan::gf2::{SubspaceIter, coordinates};
use crate::plan::measure::Measure;

/// The number of probabilities that are summed in the plan's precision before the sum moves to float64.
const PARTIAL_SUM_LEN: usize = 256;

/// A vector for each observable. Allocating them would be a tenth of a small tile's time.
type PerOutput<V> = smallvec::SmallVec<V, 8>;

/// Adds the readout of each row of the tile to `values`.
pub fn read_values<V: Vector, const COMPLEX: bool>(
    workers: &mut WorkerGroup<'_, V>,
    psi: &[V],
    mut values: ArrayViewMut2<'_, f64>,
) -> Result<()> {
    let (simd, plan, (row_count, width)) = (workers.simd, workers.plan, values.dim());
    let lane_bits = plan.layout.lane_bits;
    match &plan.measure {
        _ if plan.density => AmplitudeAccessor::new(plan).read_density(psi, values),
        Measure::Probabilities(bits) => {
            accumulate_probabilities::<V, COMPLEX>(simd, &Outcomes::new(workers, bits), psi, values)
        }
        Measure::Paulis(groups) => {
            let expect = |scratch: &mut Scratch<V>, elements| {
                let mut sums = PerOutput::from_iter(std::iter::repeat_n(V::broadcast(simd, 0.0), width));
                pauli::accumulate_expectations::<V, COMPLEX>(
                    simd,
                    (groups, lane_bits),
                    psi,
                    elements,
                    (&mut scratch.kernel.run, &mut sums),
                );
                sums
            };
            workers.run_tasks(workers.partition(plan.elements()), expect, |sums| {
                for (output, sum) in sums.iter().enumerate() {
                    for (lane, &part) in sum.as_slice()[..row_count << lane_bits].iter().enumerate() {
                        values[[lane >> lane_bits, output]] += part.into();
                    }
                }
            })?;
        }
        Measure::State => unreachable!("a state is not a real readout"),
    }
    Ok(())
}

/// Writes the cotangent of the final state `psi` to `lambda`. For a density matrix, `psi` is not read.
pub fn seed_cotangent<V: Vector, const COMPLEX: bool>(
    workers: &mut WorkerGroup<'_, V>,
    psi: &[V],
    lambda: &mut [V],
    cotangent: ArrayView2<'_, f64>,
) -> Result<()> {
    let (simd, plan) = (workers.simd, workers.plan);
    let lane_bits = plan.layout.lane_bits;
    match &plan.measure {
        _ if plan.density => AmplitudeAccessor::new(plan).seed_density(lambda, cotangent),
        Measure::Probabilities(bits) => {
            seed_probabilities::<V, COMPLEX>(simd, &Outcomes::new(workers, bits), psi, lambda, cotangent)
        }
        Measure::Paulis(groups) => {
            let mut vectors =
                PerOutput::from_iter(std::iter::repeat_n(V::broadcast(simd, 0.0), cotangent.ncols()));
            for (output, vector) in vectors.iter_mut().enumerate() {
                for (lane, part) in
                    vector.as_mut_slice()[..cotangent.nrows() << lane_bits].iter_mut().enumerate()
                {
                    *part = Float::from_f64(cotangent[[lane >> lane_bits, output]]);
                }
            }
            let tasks = workers.partition(plan.elements());
            let parts = lambda.chunks_exact_mut(plan.vectors() / tasks.len());
            let seed = |scratch: &mut Scratch<V>, (part, elements): (&mut [V], std::ops::Range<usize>)| {
                let table = &mut scratch.kernel.run[..];
                pauli::seed_cotangent::<V, COMPLEX>(
                    simd,
                    (groups, lane_bits),
                    psi,
                    (part, elements.start),
                    (table, &vectors),
                );
            };
            workers.run_tasks(parts.zip(tasks), seed, drop)?;
        }
        Measure::State => unreachable!("a state is not a real readout"),
    }
    Ok(())
}

/// The positions of the amplitudes of each outcome of a probability readout.
struct Outcomes {
    /// One element for each value of the measured element bits.
    first_elements: SubspaceIter,
    /// The outcome bits of each of `first_elements`, in the same order.
    outcome_bits: SubspaceIter,
    /// The offsets from such an element to all elements with the same measured bits.
    rest: SubspaceIter,
    /// For each lane: its row, and the outcome bits that it contributes.
    lanes: Vec<(usize, usize)>,
}

impl Outcomes {
    fn new<V: Vector>(workers: &WorkerGroup<'_, V>, bits: &[u64]) -> Self {
        let lane_bits = workers.plan.layout.lane_bits;
        let (measured, rest): (Vec<u64>, Vec<_>) =
            (lane_bits..workers.plan.bits).map(|bit| 1 << bit).partition(|bit| bits.contains(bit));
        let on_elements =
            |bits: &[u64]| SubspaceIter::new(&bits.iter().map(|bit| bit >> lane_bits).collect::<Vec<_>>());
        let lane =
            |lane: usize| (lane >> lane_bits, coordinates(lane as u64 % (1 << lane_bits), bits) as usize);
        Self {
            first_elements: on_elements(&measured),
            outcome_bits: SubspaceIter::new(
                &measured.iter().map(|&bit| coordinates(bit, bits)).collect::<Vec<_>>(),
            ),
            rest: on_elements(&rest),
            lanes: (0..V::LEN).map(lane).collect(),
        }
    }

    fn iter(&self) -> impl Iterator<Item = (usize, usize)> {
        self.first_elements.from(0).zip(self.outcome_bits.from(0))
    }

    fn lanes(&self, row_count: usize) -> impl Iterator<Item = (usize, (usize, usize))> {
        self.lanes.iter().copied().take_while(move |&(row, _)| row < row_count).enumerate()
    }
}

#[simd]
fn accumulate_probabilities<V: Vector, const COMPLEX: bool>(
    simd: V::Isa,
    outcomes: &Outcomes,
    psi: &[V],
    mut values: ArrayViewMut2<'_, f64>,
) {
    for (first, outcome) in outcomes.iter() {
        let mut elements = outcomes.rest.from(first);
        for _ in 0..outcomes.rest.len.div_ceil(PARTIAL_SUM_LEN) {
            let mut sum = V::broadcast(simd, 0.0);
            for element in elements.by_ref().take(PARTIAL_SUM_LEN) {
                let amplitude = Amplitude::<V, COMPLEX>::load(psi, element);
                sum += amplitude.dot(amplitude);
            }
            for (lane, (row, part)) in outcomes.lanes(values.nrows()) {
                values[[row, outcome | part]] += sum[lane].into();
            }
        }
    }
}

#[simd]
fn seed_probabilities<V: Vector, const COMPLEX: bool>(
    simd: V::Isa,
    outcomes: &Outcomes,
    psi: &[V],
    lambda: &mut [V],
    cotangent: ArrayView2<'_, f64>,
) {
    for (first, outcome) in outcomes.iter() {
        let mut factor = V::broadcast(simd, 0.0);
        for (lane, (row, part)) in outcomes.lanes(cotangent.nrows()) {
            factor[lane] = Float::from_f64(2.0 * cotangent[[row, outcome | part]]);
        }
        for element in outcomes.rest.from(first) {
            Amplitude::<V, COMPLEX>::load(psi, element).scaled(factor).store(lambda, element);
        }
    }
}
