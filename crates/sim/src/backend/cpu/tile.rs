//! The forward and backward pass of one tile of rows.
#![allow(unsafe_code, reason = "threads work on interleaved parts of one state")]

use std::ops::Range;

use fearless_simd_macros::simd;
use ndarray::{ArrayView2, s};
use num_complex::Complex64;

use super::amplitude_access::AmplitudeAccessor;
use super::block::{Pass, Scratch};
use super::buffer::{Buffer, STAGGER, SharedState};
use super::coefficients::{Coefficients, PerCall, PerRow};
use super::kernels::product::{self, Table};
use super::kernels::transfer;
use super::vector::{Amplitude, Vector};
use super::worker_group::WorkerGroup;
use crate::Result;
use crate::plan::cache_blocking::{Blocks, Window};
use crate::plan::{Plan, Stage, gf2};
use crate::support::interrupt;

/// The number of steps between interrupt checks in a long window, regardless of the state size.
const LONG_WINDOW: usize = 1 << 10;

/// Writes the cotangent of the final state, given that state.
pub type Seed<'a, V> = dyn Fn(&mut WorkerGroup<'_, V>, &[V], &mut [V]) -> Result<()> + 'a;

/// One thread's working state, which is reused for successive tiles.
pub struct Tile<'a, V: Vector, const COMPLEX: bool> {
    pub workers: WorkerGroup<'a, V>,
    pub per_row: PerRow<'a, V>,
    /// The rows of the batch that are in the lanes.
    pub rows: Range<usize>,
    /// The gradient accumulators. They are empty if no gradients are required.
    pub accumulators: Vec<V>,
    tables: [Table<V, COMPLEX>; 2],
    contraction: Vec<Amplitude<V, COMPLEX>>,
}

impl<'a, V: Vector, const COMPLEX: bool> Tile<'a, V, COMPLEX> {
    pub fn new(
        simd: V::Isa,
        plan: &'a Plan,
        call: &'a PerCall<V>,
        thread_count: usize,
        gradients: bool,
    ) -> Self {
        Self {
            workers: WorkerGroup { simd, plan, threads: thread_count, scratch: Scratch::new(simd, plan) },
            per_row: PerRow::new(plan, call),
            rows: 0..0,
            accumulators: vec![V::broadcast(simd, 0.0); if gradients { plan.accumulator_count() } else { 0 }],
            tables: [&plan.prefix.low, &plan.prefix.high].map(|group| Table::new(simd, group)),
            contraction: Vec::new(),
        }
    }

    /// Advances to `rows`, which lie in the current chunk.
    pub fn start_tile(&mut self, rows: Range<usize>) -> Result<()> {
        let (simd, prefix) = (self.workers.simd, &self.workers.plan.prefix);
        self.per_row.start_tile(simd, &rows)?;
        self.rows = rows;
        for (table, group) in self.tables.iter_mut().zip([&prefix.low, &prefix.high]) {
            table.fill(simd, group, &self.per_row.coefficients.trig);
        }
        Ok(())
    }

    /// Writes the state before the first window: the batch's `states`, or else the prefix.
    pub fn initialize_state(
        &mut self,
        psi: &mut [V],
        states: Option<ArrayView2<'_, Complex64>>,
    ) -> Result<()> {
        let (simd, plan, tables) = (self.workers.simd, self.workers.plan, &self.tables);
        if let Some(states) = states {
            AmplitudeAccessor::new(plan).load_states(psi, states.slice(s![self.rows.clone(), ..]));
            return Ok(());
        }
        let psi = SharedState::new(psi);
        // SAFETY: the tasks have different rows of the table.
        let write =
            |_: &mut Scratch<V>, rows| unsafe { product::write(simd, &plan.prefix, tables, rows, &psi) };
        self.workers.run_tasks(self.workers.partition(plan.prefix.high.points.len()), write, drop)
    }

    /// Runs `windows` on one state, or on the state and the cotangent, with gradients. In that case the state is
    /// left with arbitrary contents.
    pub fn run_windows<const M: usize>(
        &mut self,
        windows: &[Window],
        inverse: bool,
        mut states: [&mut [V]; M],
    ) -> Result<()> {
        let (simd, plan, coefficients) = (self.workers.simd, self.workers.plan, &self.per_row.coefficients);
        for (index, window) in (1..).zip(windows) {
            let discarded = usize::from(M == 2 && index == windows.len());
            let Some(blocks) = &window.blocks else {
                for steps in window.steps.chunks(LONG_WINDOW) {
                    let is_long = steps.len() == LONG_WINDOW;
                    if is_long {
                        interrupt::check()?;
                    }
                    let (scratch, accumulators) =
                        (&mut self.workers.scratch.kernel, &mut self.accumulators[..]);
                    let mut pass = Pass { plan, coefficients, inverse, block: 0, scratch, accumulators };
                    let scale = pass.run::<M, COMPLEX>(simd, steps, &mut states);
                    states[if is_long { 0 } else { discarded }..]
                        .iter_mut()
                        .for_each(|state| transfer::rescale(scale, state));
                }
                continue;
            };
            let shared = states.each_mut().map(|state| SharedState::new(state));
            let job = BlockJob { plan, coefficients, inverse, window, blocks, states: &shared, discarded };
            let accumulators = &mut self.accumulators;
            self.workers.run_tasks(
                self.workers.partition(1 << blocks.outer.len()),
                // SAFETY: the tasks have different blocks.
                |scratch, block_indices| unsafe { job.run::<COMPLEX>(simd, scratch, block_indices) },
                |sums| scatter_add(simd, accumulators, &window.accumulators, &sums),
            )?;
        }
        Ok(())
    }

    /// Propagates `lambda` backward through `stages`. `psi` is the state after the gates of the first stage. If there
    /// is a `seed`, it first writes `lambda` from the state after the gates of the last stage.
    ///
    /// Noise is irreversible, so later stages start from checkpoints of `psi`: one for each stage while
    /// `checkpoint_budget` allows, and otherwise one for each bisection of the stages, with recomputation.
    pub fn backpropagate(
        &mut self,
        stages: &[Stage],
        [psi, lambda]: [&mut [V]; 2],
        checkpoint_budget: usize,
        seed: Option<&Seed<'_, V>>,
    ) -> Result<()> {
        if let [stage] = stages {
            seed.map_or(Ok(()), |seed| seed(&mut self.workers, psi, lambda))?;
            self.run_windows(&stage.noise, true, [lambda])?;
            return self.run_windows(&stage.gates, true, [psi, lambda]);
        }
        let (earlier, later) =
            stages.split_at(if stages.len() - 1 <= checkpoint_budget { 1 } else { stages.len() / 2 });
        let mut copy = Buffer::copy_of(self.workers.simd, psi);
        for stage in &stages[1..=earlier.len()] {
            self.run_windows(&stage.advance, false, [&mut copy])?;
        }
        self.backpropagate(later, [&mut copy, lambda], checkpoint_budget.saturating_sub(1), seed)?;
        drop(copy);
        self.backpropagate(earlier, [psi, lambda], checkpoint_budget, None)
    }

    /// Accumulates the gradients of the prefix, from the cotangent of the product state.
    pub fn backpropagate_prefix(&mut self, lambda: &[V]) -> Result<()> {
        let (simd, prefix, tables) = (self.workers.simd, &self.workers.plan.prefix, &self.tables);
        let (sums, low_len) = (&mut self.contraction, tables[0].entries().len());
        let mut tasks = self.workers.partition(prefix.high.points.len());
        if tasks.len() == 1 {
            product::contract(simd, prefix, tables, tasks.next().unwrap_or_default(), lambda, sums);
        } else {
            sums.clear();
            sums.resize(low_len, Amplitude::real(simd, 0.0));
        }
        let contract = |_: &mut Scratch<V>, rows| {
            let mut part = Vec::new();
            product::contract(simd, prefix, tables, rows, lambda, &mut part);
            part
        };
        self.workers.run_tasks(tasks, contract, |part| join_contractions(simd, sums, &part, low_len))?;
        let (low_cotangent, high_cotangent) = sums.split_at_mut(low_len);
        let trig = &self.per_row.coefficients.trig;
        tables[0].pull_back(simd, &prefix.low, trig, low_cotangent, &mut self.accumulators);
        tables[1].pull_back(simd, &prefix.high, trig, high_cotangent, &mut self.accumulators);
        Ok(())
    }
}

#[simd]
fn scatter_add<V: Vector>(_: V::Isa, totals: &mut [V], indices: &[usize], sums: &[V]) {
    for (&position, &sum) in indices.iter().zip(sums) {
        totals[position] += sum;
    }
}

#[simd]
fn join_contractions<V: Vector, const COMPLEX: bool>(
    _: V::Isa,
    sums: &mut Vec<Amplitude<V, COMPLEX>>,
    part: &[Amplitude<V, COMPLEX>],
    low_len: usize,
) {
    for (sum, &term) in sums.iter_mut().zip(&part[..low_len]) {
        *sum = *sum + term;
    }
    sums.extend_from_slice(&part[low_len..]);
}

/// A window, to be run on the blocks of some states.
struct BlockJob<'a, V: Vector, const M: usize> {
    plan: &'a Plan,
    coefficients: &'a Coefficients<V>,
    inverse: bool,
    window: &'a Window,
    blocks: &'a Blocks,
    states: &'a [SharedState<'a, V>; M],
    /// The number of leading states that need not be written back.
    discarded: usize,
}

impl<V: Vector, const M: usize> BlockJob<'_, V, M> {
    /// Runs the blocks with these `block_indices`. With two states, it returns their sums for the window's
    /// accumulators.
    ///
    /// # Safety
    /// No other thread may be using those blocks.
    unsafe fn run<const COMPLEX: bool>(
        &self,
        simd: V::Isa,
        scratch: &mut Scratch<V>,
        block_indices: Range<usize>,
    ) -> Vec<V> {
        let Self { plan, coefficients, inverse, window, blocks, states, discarded } = *self;
        let (zero, len) = (V::broadcast(simd, 0.0), plan.vectors() >> blocks.outer.len());
        let stride = len + STAGGER / size_of::<V>();
        if scratch.blocks.len() < M * stride {
            scratch.blocks = Buffer::new(simd, M * stride);
        }
        if M == 2 {
            scratch.accumulators.resize(plan.accumulator_count(), zero);
        }
        let mut parts = scratch.blocks.chunks_exact_mut(stride);
        let mut copies =
            [(); M].map(|()| &mut parts.next().expect("the scratch holds a block of each state")[..len]);
        for block in block_indices.map(|index| index as u64) {
            let position = (blocks, gf2::combine(&blocks.outer, block) as usize);
            let gather = if COMPLEX { transfer::gather::<V, 2> } else { transfer::gather::<V, 1> };
            let scatter = if COMPLEX { transfer::scatter::<V, 2> } else { transfer::scatter::<V, 1> };
            // SAFETY: the caller has reserved this block.
            states
                .iter()
                .zip(&mut copies)
                .for_each(|(state, copy)| unsafe { gather(simd, state, position, copy) });
            let (kernel, accumulators) = (&mut scratch.kernel, &mut scratch.accumulators[..]);
            let mut pass = Pass { plan, coefficients, inverse, block, scratch: kernel, accumulators };
            let scale = pass.run::<M, COMPLEX>(simd, &window.steps, &mut copies);
            // SAFETY: as above.
            states
                .iter()
                .zip(&copies)
                .skip(discarded)
                .for_each(|(state, copy)| unsafe { scatter(scale, state, position, copy) });
        }
        let indices = if M == 2 { &window.accumulators[..] } else { &[] };
        indices.iter().map(|&position| std::mem::replace(&mut scratch.accumulators[position], zero)).collect()
    }
}
