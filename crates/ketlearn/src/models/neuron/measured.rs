//! The measured walk of Zak and Williams (1998).

use ndarray::{Array1, Array2};

use crate::error::check_range;
use crate::memory_limit::{Bytes, require};
use crate::primitives::{check_gates, draw, to_unitary_circuit};
use crate::simd::{dot, run_vectorized};
use crate::{
    Batch, Circuit, Instruction, Matrix, Method, Options, Readout, Result, interrupt, matrix, random,
    reference,
};

/// Applies a unitary to a firing pattern, measures all units, and repeats.
///
/// This is a doubly stochastic Markov chain, so it has no attractors and is not an associative memory.
#[derive(Debug, Clone)]
pub struct MeasuredWalk {
    unitary: Circuit,
    transitions: Array2<f64>,
}

impl MeasuredWalk {
    /// The walk of a circuit on up to 10 qubits. The emulator squares the entries of its matrix, and the other method
    /// runs it from every pattern.
    pub fn new(unitary: &Circuit, method: Method) -> Result<Self> {
        check_range("the number of units", unitary.n_qubits(), 1..=matrix::MAX_QUBITS)?;
        let (unitary, dimension) =
            (to_unitary_circuit("the unitary", unitary)?.into_owned(), 1 << unitary.n_qubits());
        let transitions = if method == Method::Emulate {
            reference::unitary(&unitary, &[], &[])?.reversed_axes().mapv(|entry| entry.norm_sqr())
        } else {
            let (inputs, starts) = (Array2::zeros((dimension, 0)), Matrix::eye(dimension));
            let program = unitary
                .compile(Readout::Probabilities((0..unitary.n_qubits()).collect()), &Options::default())?;
            program
                .run(&Batch { states: Some(starts.view()), ..Batch::new(inputs.view(), &[]) })?
                .into_real()?
        };
        Ok(Self { unitary, transitions: transitions.as_standard_layout().into_owned() })
    }

    /// The transition probability from each row's pattern to each column's.
    pub fn transitions(&self) -> &Array2<f64> {
        &self.transitions
    }

    fn check(&self, start: usize, step_count: usize, values_per_step: usize) -> Result<()> {
        check_range("the start", start, 0..=self.transitions.nrows() - 1)?;
        Ok(require(Bytes(8.0 * values_per_step as f64 * step_count as f64), |_| {
            (format!("{step_count} steps"), "reduce steps".into())
        })?)
    }

    /// The distribution of the pattern after 0 to `step_count` steps.
    pub fn probabilities(&self, start: usize, step_count: usize) -> Result<Array2<f64>> {
        self.check(start, step_count, self.transitions.nrows())?;
        let mut distributions = Array2::zeros((step_count + 1, self.transitions.nrows()));
        distributions[[0, start]] = 1.0;
        let (dimension, transposed) =
            (distributions.ncols(), Vec::from_iter(self.transitions.t().iter().copied()));
        let mut rows = distributions
            .as_slice_mut()
            .expect("the array is contiguous and row-major")
            .chunks_exact_mut(dimension);
        let mut last = rows.next().expect("the first row is the initial distribution");
        for next in rows {
            interrupt::check()?;
            run_vectorized(
                #[inline(always)]
                || {
                    for (p, probabilities) in next.iter_mut().zip(transposed.chunks_exact(dimension)) {
                        *p = dot(probabilities, last);
                    }
                },
            );
            last = next;
        }
        Ok(distributions)
    }

    /// The start, and the pattern that is measured after each step.
    pub fn sample(&self, start: usize, step_count: usize, seed: u64) -> Result<Array1<usize>> {
        self.check(start, step_count, 1)?;
        let (mut path, rng) =
            (Array1::from_elem(step_count + 1, start), &mut random::stream(seed, "measured walk", 0, 0));
        for step in 1..=step_count {
            interrupt::check()?;
            path[step] = draw(
                self.transitions
                    .row(path[step - 1])
                    .as_slice()
                    .expect("the array is contiguous and row-major"),
                rng,
            );
        }
        Ok(path)
    }

    /// The circuit of `step_count` steps. Its classical bits hold the last pattern.
    pub fn circuit(&self, start: usize, step_count: usize) -> Result<Circuit> {
        let (unit_count, mut circuit) = (self.unitary.n_qubits(), self.unitary.empty_like());
        self.check(start, 0, 0)?;
        check_gates(
            "a measured walk",
            step_count as f64 * (self.unitary.instructions().len() + unit_count) as f64,
        )?;
        for unit in (0..unit_count).filter(|unit| start >> (unit_count - 1 - unit) & 1 == 1) {
            circuit.gate("x", [], [unit])?;
        }
        for _ in 0..step_count {
            circuit.extend(self.unitary.instructions().iter().cloned())?;
            circuit.extend((0..unit_count).map(|qubit| Instruction::Measure { qubit, bit: qubit }))?;
        }
        Ok(circuit)
    }
}
