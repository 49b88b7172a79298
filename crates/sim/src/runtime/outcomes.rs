//! The outcomes of measuring some qubits at the end of a circuit, together with mid-circuit measurement results.

use ndarray::{Array2, ArrayView2, ArrayViewMut1};
use rand::RngExt;

use super::jump::sample_index;
use super::trajectories::{Trajectories, create_adjoint_error};
use super::{compile_exact_mean, deferred_measurement, is_random};
use crate::backend::sampler::Remote;
use crate::support::memory_limit::{self, Bytes};
use crate::support::random::{multinomial, stream};
use crate::support::threads;
use crate::{
    Batch, Circuit, Cotangent, Error, Executable, Gradient, Gradients, Instruction, MAX_REPEATS, Options,
    Readout, Result,
};

/// Up to the first number of index bits, shots are always sampled from the exact state. Above the second, the exact
/// state is used only if trajectories are unsupported.
const EXACT_BITS: (usize, usize) = (16, 28);

/// The approximate cost per amplitude of a trajectory, relative to an exact state.
const TRAJECTORY_COST: f64 = 8.0;

/// The number of rows that one thread draws shots for at a time.
const ROWS_PER_TASK: usize = 16;

enum Source {
    /// The probabilities of the stored bits followed by the qubits.
    Distribution(Box<dyn Executable>),
    /// One trajectory for each shot.
    Shots(Box<Trajectories>),
    /// A sampler, and the first of the bits into which it measures the qubits.
    Device(Box<Remote>, usize),
}

/// One outcome and its count.
pub struct Count<'a> {
    /// The qubits as a binary number.
    pub qubits: usize,
    pub stored: &'a [bool],
    pub count: u64,
}

pub struct Outcomes {
    source: Source,
    stored: Vec<usize>,
    /// The readout error of each qubit, last first.
    errors: Vec<Option<[f64; 2]>>,
    threads: usize,
}

impl Outcomes {
    /// For `qubits` and the `stored` bits, each of which the circuit must write.
    pub fn new(circuit: &Circuit, stored: &[usize], qubits: &[usize], options: &Options) -> Result<Self> {
        if let Some(sampler) = options.executor.sampler().filter(|_| options.shots.is_some()) {
            if qubits.len() >= usize::BITS as usize {
                let allowed = format!("fewer than {}", usize::BITS);
                return Err(Error::invalid("the qubits of one measurement basis", allowed, qubits.len()));
            }
            // A device rejects a circuit without measurements, so the identity measures qubit 0 and ignores the
            // result.
            let (mut measured, first) = (circuit.clone(), circuit.n_bits());
            let read = if qubits.is_empty() { &[0] } else { qubits };
            measured
                .extend(read.iter().zip(first..).map(|(&qubit, bit)| Instruction::Measure { qubit, bit }))?;
            let source = Source::Device(Box::new(Remote::new(sampler, &measured)?), first);
            return Ok(Self { source, stored: stored.into(), errors: vec![None; qubits.len()], threads: 1 });
        }
        let probabilities = Readout::Probabilities(qubits.into());
        let trajectories = |shots: u64| {
            if shots > MAX_REPEATS as u64 {
                let allowed = format!("at most {MAX_REPEATS}, since each is a trajectory");
                return Err(Error::invalid("shots", allowed, shots));
            }
            Ok(Source::Shots(Box::new(Trajectories::new(circuit, &probabilities, shots as usize, options)?)))
        };
        let exact = || {
            if stored.is_empty() {
                return compile_exact_mean(circuit, &probabilities, options).map(Source::Distribution);
            }
            let (deferred, ancillas) =
                deferred_measurement::defer_measurements(circuit, stored, &options.noise)?;
            let readout = Readout::Probabilities([&ancillas, qubits].concat());
            deferred_measurement::compile(&deferred, circuit, &readout, options).map(Source::Distribution)
        };
        let prefer_trajectories = |shots: u64| {
            let (exact_bits, _) = deferred_measurement::estimate_state_bits(circuit, stored, &options.noise);
            let saving =
                2f64.powi((exact_bits - circuit.n_qubits()) as i32) / (TRAJECTORY_COST * shots as f64);
            exact_bits > EXACT_BITS.1 || exact_bits > EXACT_BITS.0 && saving > 1.0
        };
        let source = match options.shots.filter(|_| is_random(circuit)) {
            Some(shots) if options.trajectories.is_some() => trajectories(shots)?,
            // If trajectories are rejected, a narrow light cone may still let the exact state fit.
            Some(shots) if options.gradient != Gradient::Adjoint && prefer_trajectories(shots) => {
                trajectories(shots).or_else(|error| exact().map_err(|_| error))?
            }
            _ => exact()?,
        };
        let errors = qubits.iter().rev().map(|&qubit| options.noise.readout_error(qubit)).collect();
        Ok(Self { source, stored: stored.into(), errors, threads: options.thread_count() })
    }

    /// The number of values of the qubits.
    pub fn len(&self) -> usize {
        1 << self.errors.len()
    }

    /// The size in bytes of one row's distribution and accumulator.
    pub fn bytes_per_row(&self) -> usize {
        if let Source::Shots(_) | Source::Device(..) = self.source {
            32
        } else {
            32 + (16 << (self.errors.len() + self.stored.len()))
        }
    }

    fn distribution(&self) -> Result<&dyn Executable> {
        if let Source::Distribution(executable) = &self.source {
            Ok(&**executable)
        } else {
            Err(create_adjoint_error())
        }
    }

    /// Applies the readout errors to a distribution, or their transpose to its cotangent.
    fn apply_readout_error(&self, mut values: ArrayViewMut1<'_, f64>, transposed: bool) {
        for (bit, [up, down]) in
            self.errors.iter().enumerate().filter_map(|(bit, error)| Some((1 << bit, (*error)?)))
        {
            for zero in (0..values.len()).filter(|index| index & bit == 0) {
                let (a, b) = (values[zero], values[zero | bit]);
                (values[zero], values[zero | bit]) = if transposed {
                    (a + up * (b - a), b + down * (a - b))
                } else {
                    (a - up * a + down * b, b + up * a - down * b)
                };
            }
        }
    }

    /// The probability of each outcome, for each row.
    pub fn compute_probabilities(&self, batch: &Batch<'_>) -> Result<Array2<f64>> {
        let mut probabilities = self.distribution()?.run(batch)?.into_real()?;
        probabilities.outer_iter_mut().for_each(|row| self.apply_readout_error(row, false));
        Ok(probabilities)
    }

    /// The gradients, from the `cotangent` of the probabilities.
    pub fn backward(&self, batch: &Batch<'_>, cotangent: ArrayView2<'_, f64>) -> Result<Gradients> {
        let mut cotangent = cotangent.to_owned();
        cotangent.outer_iter_mut().for_each(|row| self.apply_readout_error(row, true));
        self.distribution()?.backward(batch, Cotangent::Real(cotangent.view()), None)
    }

    /// Samples `shot_count` shots for each row of a chunk, and `add`s them to that row's entry of `accumulators`, which
    /// grows by `bytes_per_outcome` for each new outcome.
    pub fn sample<T: Send>(
        &self,
        batch: &Batch<'_>,
        shot_count: u64,
        accumulators: &mut [T],
        bytes_per_outcome: usize,
        add: impl Fn(&mut T, Count<'_>) + Sync,
    ) -> Result<()> {
        if let Source::Device(remote, first) = &self.source {
            return remote.sample(batch, shot_count, &mut |row, bits, count| {
                let read = &bits[*first..][..self.errors.len()];
                let qubits = read.iter().fold(0, |number, &bit| number << 1 | usize::from(bit));
                let stored: Vec<_> = self.stored.iter().map(|&bit| bits[bit]).collect();
                add(&mut accumulators[row], Count { qubits, stored: &stored, count });
            });
        }
        if let Source::Shots(trajectories) = &self.source {
            return trajectories.for_each_trajectory(batch, |path, probabilities| {
                let mut qubits = sample_index(probabilities.iter().copied(), path.rng.random());
                for (bit, error) in self.errors.iter().enumerate() {
                    qubits ^= usize::from(
                        error.is_some_and(|error| path.rng.random_bool(error[qubits >> bit & 1])),
                    ) << bit;
                }
                let stored: Vec<_> = self.stored.iter().map(|&bit| path.bits[bit]).collect();
                add(&mut accumulators[path.row], Count { qubits, stored: &stored, count: 1 });
            });
        }
        let mut probabilities = self.compute_probabilities(batch)?;
        if bytes_per_outcome > 0 {
            let distinct = probabilities.fold(0.0, |sum, p| sum + (p * shot_count as f64).min(1.0));
            memory_limit::require(Bytes(distinct * bytes_per_outcome as f64), |available| {
                let hint = format!("{:.0} shots would fit", available.0 / bytes_per_outcome as f64);
                (format!("counting about {distinct:.0} different outcomes"), hint)
            })?;
        }
        let width = probabilities.ncols();
        let all =
            probabilities.as_slice_mut().expect("values are row-major").chunks_mut(ROWS_PER_TASK * width);
        let tasks =
            accumulators.chunks_mut(ROWS_PER_TASK).zip(all).zip((batch.first_row..).step_by(ROWS_PER_TASK));
        threads::map(self.threads, tasks, |((accumulators, probabilities), first)| {
            let mut stored = vec![false; self.stored.len()];
            for ((accumulator, probabilities), row) in
                accumulators.iter_mut().zip(probabilities.chunks_mut(width)).zip(first..)
            {
                let mut rng = stream(batch.seed, "shots", 0, row as u64);
                multinomial(&mut rng, shot_count, probabilities, &mut |outcome, count| {
                    for (bit, position) in stored.iter_mut().rev().zip(self.errors.len()..) {
                        *bit = outcome >> position & 1 == 1;
                    }
                    add(accumulator, Count { qubits: outcome % self.len(), stored: &stored, count });
                });
            }
            Ok::<_, Error>(())
        })?;
        Ok(())
    }
}
