//! A circuit compiled for one vector type: its plans, and the choice among them.

use std::sync::OnceLock;

use super::batch::Call;
use super::buffer::Buffer;
use super::coefficients::PerCall;
use super::cut_executor::CutExecutor;
use super::kernels::rotation::RADIX;
use super::scheduling::{CallKind, Schedule, require_state};
use super::vector::Vector;
use super::{Tuning, cotangent_scaling};
use crate::backend::executor::SavedContext;
use crate::plan::cut::Cut;
use crate::plan::{Layout, LightCone, Plan, Stage, Start};
use crate::support::threads::get_or_try_init;
use crate::{
    Batch, Circuit, Complex32, Complex64, Cotangent, Executable, Gradients, Readout, Result, Values,
};

/// A plan, with its backward pass once that is needed.
struct CachedPlan {
    plan: Plan,
    stages: OnceLock<Vec<Stage>>,
}

/// A light cone, with cached properties that every call needs.
struct CachedCone {
    cone: LightCone,
    widest_step: usize,
    bits: usize,
}

/// The context that a forward pass saves for its backward pass.
struct ForwardContext<V: Vector> {
    /// Identifies the plan and the row count, since a caller could pass this context with another batch.
    cache_key: (usize, usize),
    weights: Vec<f64>,
    per_call: PerCall<V>,
    states: Buffer<V>,
}

pub struct Engine<V: Vector> {
    simd: V::Isa,
    tuning: Tuning,
    threads: usize,
    width: usize,
    /// For rows that start from `|0...0>`, and for rows that are states.
    cones: [CachedCone; 2],
    /// For each [`Start`]: with rows in the lanes, and with qubits in the lanes. Each is made on first use.
    plans: [[OnceLock<CachedPlan>; 2]; 3],
    /// The executor for rows that start from `|0...0>`, if the circuit is cut.
    cut_executor: Option<Box<dyn Executable>>,
}

impl<V: Vector> Engine<V> {
    /// Plans for the expected batch eagerly, so that an oversized circuit is rejected at compile time.
    pub fn new(
        simd: V::Isa,
        tuning: Tuning,
        circuit: &Circuit,
        readout: &Readout,
        thread_count: usize,
    ) -> Result<Self> {
        let full_cone = LightCone::new(circuit, readout)?;
        let narrowed = full_cone.narrowed()?;
        let cut = Cut::new(&narrowed, tuning.cut_gain);
        let build_engine = |cones: [LightCone; 2], width: usize| {
            let cones =
                cones.map(|cone| CachedCone { widest_step: cone.widest_step(), bits: cone.bits(), cone });
            Self {
                simd,
                tuning,
                threads: thread_count,
                width,
                cones,
                plans: Default::default(),
                cut_executor: None,
            }
        };
        let mut engine = build_engine([narrowed, full_cone], readout.width(circuit));
        let Some(cut) = cut else {
            // Without inputs, all rows would be identical.
            engine.get_plan(Start::Zeros, if circuit.n_inputs() == 0 { 1 } else { usize::MAX })?;
            return Ok(engine);
        };
        let build_subengine =
            |cone: &LightCone| Box::new(build_engine([cone.clone(), cone.clone()], 1 << cone.bits())) as _;
        let engines = cut.subcircuits.each_ref().map(|subcircuit| build_subengine(&subcircuit.cone));
        engine.cut_executor = Some(if size_of::<V::Element>() == size_of::<f32>() {
            Box::new(CutExecutor::<Complex32>::new(cut, engines, engine.width, thread_count)?)
        } else {
            Box::new(CutExecutor::<Complex64>::new(cut, engines, engine.width, thread_count)?)
        });
        Ok(engine)
    }

    fn get_cut_executor(&self, batch: &Batch<'_>) -> Option<&dyn Executable> {
        self.cut_executor.as_deref().filter(|_| batch.states.is_none())
    }

    fn get_plan(&self, start: Start, row_count: usize) -> Result<&CachedPlan> {
        let CachedCone { cone, widest_step, bits } = &self.cones[usize::from(start != Start::Zeros)];
        let Tuning { few_rows_bits, many_rows_bits, unblocked_bytes, block_bytes, .. } = self.tuning;
        let lane_bits = V::LEN.ilog2() as usize;
        // The state size above which qubits use the lanes better than rows grows with the row count.
        let saturation_rows = 3 * V::LEN / 2;
        let extra_rows = row_count.saturating_sub(1).min(saturation_rows);
        let is_large = bits * saturation_rows
            >= few_rows_bits * (saturation_rows - extra_rows) + many_rows_bits * extra_rows;
        let qubits_in_lanes = is_large && *bits >= 2 * lane_bits + widest_step.max(&1);
        get_or_try_init(&self.plans[start as usize][usize::from(qubits_in_lanes)], || {
            require_state::<V>(cone, start, if qubits_in_lanes { 1 } else { V::LEN })?;
            let element = size_of::<V>() << usize::from(cone.is_complex(start));
            let bytes_to_bits = |byte_count: usize| (byte_count / element).max(1).ilog2() as usize;
            let layout = Layout {
                lane_bits: if qubits_in_lanes { lane_bits } else { 0 },
                unblocked_bits: bytes_to_bits(unblocked_bytes),
                block_bits: block_bytes.map(bytes_to_bits),
                run_bits: 0,
                radix: RADIX,
                product: true,
            };
            Ok(CachedPlan { plan: Plan::new(cone, start, layout), stages: OnceLock::new() })
        })
    }

    fn select_plan(&self, batch: &Batch<'_>) -> Result<&CachedPlan> {
        let start = match batch.states {
            None => Start::Zeros,
            // A fold has no early exit, so it is vectorized.
            Some(states) if states.fold(true, |real, z| real & (z.im == 0.0)) => Start::RealStates,
            Some(_) => Start::States,
        };
        self.get_plan(start, batch.rows())
    }

    fn compute_values(&self, batch: &Batch<'_>, call_kind: CallKind) -> Result<(Values, SavedContext)> {
        let plan = &self.select_plan(batch)?.plan;
        let schedule = Schedule::new::<V>(plan, batch, self.width, self.threads, call_kind)?;
        let per_call = PerCall::<V>::new(self.simd, plan, batch.weights)?;
        let call = Call { simd: self.simd, plan, batch: &batch.view(), schedule, per_call: &per_call };
        let (values, states) =
            if plan.complex { call.forward::<true>(self.width) } else { call.forward::<false>(self.width) }?;
        let saved = |states| ForwardContext {
            cache_key: cache_key(plan, batch),
            weights: batch.weights.into(),
            per_call,
            states,
        };
        Ok((values, states.map(|states| Box::new(saved(states)) as _)))
    }
}

impl<V: Vector> Executable for Engine<V> {
    fn run(&self, batch: &Batch<'_>) -> Result<Values> {
        match self.get_cut_executor(batch) {
            Some(cut_executor) => cut_executor.run(batch),
            None => Ok(self.compute_values(batch, CallKind::Run)?.0),
        }
    }

    fn forward(&self, batch: &Batch<'_>) -> Result<(Values, SavedContext)> {
        match self.get_cut_executor(batch) {
            Some(cut_executor) => cut_executor.forward(batch),
            None => self.compute_values(batch, CallKind::Forward),
        }
    }

    fn backward(
        &self,
        batch: &Batch<'_>,
        cotangent: Cotangent<'_>,
        saved_context: SavedContext,
    ) -> Result<Gradients> {
        if let Some(cut_executor) = self.get_cut_executor(batch) {
            return cut_executor.backward(batch, cotangent, saved_context);
        }
        let CachedPlan { plan, stages } = self.select_plan(batch)?;
        let stages = get_or_try_init(stages, || Ok(plan.plan_backward()))?;
        let schedule =
            Schedule::new::<V>(plan, batch, self.width, self.threads, CallKind::Backward(stages.len()))?;
        let matches_batch = |saved: &ForwardContext<V>| {
            saved.cache_key == cache_key(plan, batch) && saved.weights == batch.weights
        };
        let (per_call, mut states) = match saved_context
            .and_then(|saved_context| saved_context.downcast::<ForwardContext<V>>().ok())
        {
            Some(saved) if matches_batch(&saved) => (saved.per_call, saved.states),
            _ => (PerCall::new(self.simd, plan, batch.weights)?, Buffer::new(self.simd, 0)),
        };
        let call = Call { simd: self.simd, plan, batch: &batch.view(), schedule, per_call: &per_call };
        cotangent_scaling::compute_scaled_gradients(&plan.measure, cotangent, |cotangent| {
            if plan.complex {
                call.backward::<true>(stages, cotangent, &mut states)
            } else {
                call.backward::<false>(stages, cotangent, &mut states)
            }
        })
    }
}

/// Returns the key that identifies a forward pass of this plan and row count.
fn cache_key(plan: &Plan, batch: &Batch<'_>) -> (usize, usize) {
    (std::ptr::from_ref(plan).addr(), batch.rows())
}
