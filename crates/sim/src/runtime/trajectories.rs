//! Noise and measurements by random pure states. Each trajectory is one row of a batch.
//!
//! Pauli noise is independent of the state, so it becomes rotations by 0 or pi whose angles are extra inputs. Other
//! noise, measurements and conditions split the circuit into segments.

use std::collections::HashMap;
use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView1, Axis, array, s};
use num_complex::Complex64;
use rand::RngExt;

use super::jump::{Jump, as_pauli_mixture, sample_index};
use super::{extend_circuit, initial_state};
use crate::backend::chunking;
use crate::backend::executor::SavedContext;
use crate::support::random::{Stream, stream};
use crate::support::{interrupt, threads};
use crate::{
    Batch, Channel, Circuit, Cotangent, Error, Executable, Gradients, Instruction, Options, Pauli, Readout,
    Result, Values,
};

type Mixture = Arc<[(f64, Vec<Pauli>)]>;

/// Gates and Pauli noise.
struct Segment {
    executable: Box<dyn Executable>,
    /// Each takes two extra inputs for each of its qubits.
    noise: Vec<Mixture>,
    /// The segment runs only for the trajectories in which these bits have these values.
    condition: Vec<(usize, bool)>,
}

enum TrajectoryStep {
    Segment(Segment),
    /// With a bit, the operator's index is stored in it, with these readout error probabilities.
    Jump(Jump, Option<(usize, [f64; 2])>),
}

/// The classical state of one trajectory.
pub struct TrajectoryState {
    /// The row of the batch that it belongs to.
    pub row: usize,
    pub bits: Vec<bool>,
    pub rng: Stream,
}

pub struct Trajectories {
    steps: Vec<TrajectoryStep>,
    /// The segment that ends in the readout.
    last: Segment,
    count: usize,
    bits: usize,
    width: usize,
    bytes_per_path: usize,
    threads: usize,
}

/// A segment under construction.
struct SegmentBuilder {
    circuit: Circuit,
    noise: Vec<Mixture>,
}

impl SegmentBuilder {
    fn new(circuit: Circuit) -> Self {
        Self { circuit, noise: Vec::new() }
    }

    fn compile(self, readout: &Readout, condition: &[(usize, bool)], options: &Options) -> Result<Segment> {
        Ok(Segment {
            executable: initial_state::compile(&self.circuit, readout, options)?,
            noise: self.noise,
            condition: condition.into(),
        })
    }
}

impl Trajectories {
    /// `count` trajectories for each row.
    pub fn new(circuit: &Circuit, readout: &Readout, count: usize, options: &Options) -> Result<Self> {
        let is_encoding = |instruction: &&Instruction| matches!(instruction, Instruction::Encode(..));
        let mut builder = SegmentBuilder::new(extend_circuit(
            circuit.empty_like(),
            circuit.instructions().iter().filter(is_encoding).cloned(),
        )?);
        let (mut steps, mut mixtures, mut inputs) = (Vec::new(), HashMap::new(), 0);
        for instruction in circuit.instructions().iter().filter(|instruction| !is_encoding(instruction)) {
            let mut mixture = |channel: &Channel| {
                mixtures
                    .entry(channel.operators().as_ptr())
                    .or_insert_with(|| as_pauli_mixture(channel).map(Mixture::from))
                    .clone()
            };
            if let Instruction::Gate(_) = instruction {
                builder.circuit.append(instruction.clone())?;
                continue;
            }
            if let Instruction::Channel(channel, qubits) = instruction
                && let Some(mixture) = mixture(channel)
            {
                for (angles, &qubit) in builder.circuit.inputs(2 * qubits.len())?.chunks(2).zip(qubits) {
                    builder.circuit.gate("ry", [angles[0].clone()], [qubit])?.gate(
                        "rz",
                        [angles[1].clone()],
                        [qubit],
                    )?;
                }
                builder.noise.push(mixture);
                inputs = inputs.max(builder.circuit.n_inputs());
                continue;
            }
            // Compiling the first segment also rejects a state that is too large.
            if steps.is_empty() || !builder.circuit.instructions().is_empty() {
                let finished_builder =
                    std::mem::replace(&mut builder, SegmentBuilder::new(circuit.empty_like()));
                steps.push(TrajectoryStep::Segment(finished_builder.compile(
                    &Readout::State,
                    &[],
                    options,
                )?));
            }
            steps.push(TrajectoryStep::from_boundary(circuit, instruction, options)?);
        }
        let width = readout.width(circuit);
        let state = if steps.is_empty() { 0 } else { 48 << circuit.n_qubits() };
        Ok(Self {
            last: builder.compile(readout, &[], options)?,
            steps,
            count,
            bits: circuit.n_bits(),
            width,
            bytes_per_path: size_of::<TrajectoryState>()
                + circuit.n_bits()
                + state
                + 8 * (inputs.max(circuit.n_inputs()) + width),
            threads: options.thread_count(),
        })
    }

    /// Calls `visit` with every trajectory, in order, and its readout.
    pub fn for_each_trajectory(
        &self,
        batch: &Batch<'_>,
        mut visit: impl FnMut(&mut TrajectoryState, ArrayView1<'_, f64>),
    ) -> Result<()> {
        let total = batch.rows().checked_mul(self.count);
        let total = total.ok_or_else(|| {
            Error::invalid(
                "rows x trajectories",
                "less than 2^64",
                format!("{} x {}", batch.rows(), self.count),
            )
        })?;
        let state = batch.states.map_or(0, |states| 16 * states.ncols());
        for trajectory_indices in chunking::split_rows(total, self.bytes_per_path + state) {
            interrupt::check()?;
            let (mut paths, values) = self.run_chunk(batch, trajectory_indices)?;
            paths.iter_mut().zip(values.outer_iter()).for_each(|(path, values)| visit(path, values));
        }
        Ok(())
    }

    fn run_chunk(
        &self,
        batch: &Batch<'_>,
        trajectory_indices: Range<usize>,
    ) -> Result<(Vec<TrajectoryState>, Array2<f64>)> {
        let path = |number: usize| {
            let row = number / self.count;
            let rng = stream(
                batch.seed,
                "trajectory",
                (number % self.count) as u64,
                (batch.first_row + row) as u64,
            );
            TrajectoryState { row, bits: vec![false; self.bits], rng }
        };
        let mut paths: Vec<_> = trajectory_indices.map(path).collect();
        let rows: Vec<_> = paths.iter().map(|path| path.row).collect();
        let mut states = batch.states.map(|states| states.select(Axis(0), &rows));
        for step in &self.steps {
            match (step, &mut states) {
                (TrajectoryStep::Segment(segment), Some(states)) if !segment.condition.is_empty() => {
                    let satisfies_condition = |path: &TrajectoryState| {
                        segment.condition.iter().all(|&(bit, value)| path.bits[bit] == value)
                    };
                    let (indices, chosen): (Vec<_>, Vec<_>) =
                        paths.iter_mut().enumerate().filter(|(_, path)| satisfies_condition(path)).unzip();
                    let after =
                        segment.run(batch, chosen, Some(&states.select(Axis(0), &indices)))?.into_complex();
                    indices
                        .into_iter()
                        .zip(after.outer_iter())
                        .for_each(|(index, state)| states.row_mut(index).assign(&state));
                }
                (TrajectoryStep::Segment(segment), _) => {
                    states =
                        Some(segment.run(batch, paths.iter_mut().collect(), states.as_ref())?.into_complex());
                }
                (TrajectoryStep::Jump(jump, record), states) => {
                    let states = states.as_mut().expect("a segment comes first");
                    let (dimension, states) =
                        (states.ncols(), states.as_slice_mut().expect("states are row-major"));
                    let paths_per_task = paths.len().div_ceil(4 * self.threads).max(1);
                    threads::map(
                        self.threads,
                        paths.chunks_mut(paths_per_task).zip(states.chunks_mut(paths_per_task * dimension)),
                        |(paths, states)| {
                            for (path, state) in paths.iter_mut().zip(states.chunks_mut(dimension)) {
                                let outcome = jump.apply(state, path.rng.random());
                                if let Some((bit, error)) = record {
                                    path.bits[*bit] = (outcome == 1) ^ path.rng.random_bool(error[outcome]);
                                }
                            }
                            Ok::<_, Error>(())
                        },
                    )?;
                }
            }
        }
        let values = self.last.run(batch, paths.iter_mut().collect(), states.as_ref())?.into_real()?;
        Ok((paths, values))
    }
}

impl TrajectoryStep {
    /// Creates the step for an instruction that cannot be part of a segment.
    fn from_boundary(circuit: &Circuit, instruction: &Instruction, options: &Options) -> Result<Self> {
        let jump =
            |operators: &[crate::Matrix]| Jump::new(operators, &instruction.qubits(), circuit.n_qubits());
        Ok(match instruction {
            Instruction::Channel(channel, _) => Self::Jump(jump(channel.operators()), None),
            Instruction::Reset(_) => Self::Jump(jump(Channel::amplitude_damping(1.0)?.operators()), None),
            &Instruction::Measure { qubit, bit } => {
                let projectors = [array![[1.0, 0.0], [0.0, 0.0]], array![[0.0, 0.0], [0.0, 1.0]]]
                    .map(|p| p.mapv(Complex64::from));
                Self::Jump(
                    jump(&projectors),
                    Some((bit, options.noise.readout_error(qubit).unwrap_or_default())),
                )
            }
            Instruction::Conditional(condition, operation) => {
                let isolated =
                    SegmentBuilder::new(extend_circuit(circuit.empty_like(), [operation.clone().into()])?);
                Self::Segment(isolated.compile(&Readout::State, condition, options)?)
            }
            Instruction::Gate(_) | Instruction::Encode(..) => unreachable!("these belong to segments"),
            Instruction::Superoperator(..) => {
                unreachable!("`prepare_circuit` rejects it with shots or trajectories")
            }
        })
    }
}

impl Segment {
    fn run(
        &self,
        batch: &Batch<'_>,
        paths: Vec<&mut TrajectoryState>,
        states: Option<&Array2<Complex64>>,
    ) -> Result<Values> {
        let input_count = batch.inputs.ncols();
        let extra: usize = self.noise.iter().map(|mixture| 2 * mixture[0].1.len()).sum();
        let mut inputs = Array2::zeros((paths.len(), input_count + extra));
        let rows: Vec<_> = paths.iter().map(|path| path.row).collect();
        for (mut row, path) in inputs.outer_iter_mut().zip(paths) {
            row.slice_mut(s![..input_count]).assign(&batch.inputs.row(path.row));
            let words = self
                .noise
                .iter()
                .flat_map(|terms| &terms[sample_index(terms.iter().map(|term| term.0), path.rng.random())].1);
            // Up to a phase, X is Y followed by Z.
            let angles = words.flat_map(|letter| [letter.flips(), letter.flips() != letter.signs()]);
            row.iter_mut()
                .skip(input_count)
                .zip(angles)
                .for_each(|(angle, is_flipped)| *angle = if is_flipped { PI } else { 0.0 });
        }
        let batch = batch.view();
        let paths =
            Batch { inputs: inputs.view(), states: states.map(|states| states.view()), ..batch.view() };
        self.executable.run(&paths).map_err(|error| {
            // Errors must report the caller's row index, and not the trajectory's.
            let isolated = |(path, &row)| {
                self.executable
                    .run(&Batch { first_row: batch.first_row + row, ..paths.slice(path..path + 1) })
                    .err()
            };
            if error == Error::Interrupted {
                error
            } else {
                rows.iter().enumerate().find_map(isolated).unwrap_or(error)
            }
        })
    }
}

impl Executable for Trajectories {
    fn run(&self, batch: &Batch<'_>) -> Result<Values> {
        let mut means = chunking::zeros::<f64>(batch.rows(), self.width)?;
        self.for_each_trajectory(batch, |path, values| {
            means.row_mut(path.row).scaled_add(1.0 / self.count as f64, &values)
        })?;
        Ok(Values::Real(means))
    }

    fn backward(&self, _: &Batch<'_>, _: Cotangent<'_>, _: SavedContext) -> Result<Gradients> {
        Err(create_adjoint_error())
    }
}

/// Creates the error for a backward pass through trajectories.
pub fn create_adjoint_error() -> Error {
    Error::unsupported(
        "gradient=\"adjoint\" for a circuit that runs as trajectories",
        "use parameter shift or SPSA",
    )
}
