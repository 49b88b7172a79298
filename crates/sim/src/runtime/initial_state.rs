//! The initial state: encoded values, or caller-supplied states on fewer qubits than the compiled circuit.

use std::sync::OnceLock;

use ndarray::{Array2, aview1, s};
use num_complex::Complex64;

use super::extend_circuit;
use crate::backend::accelerator::Resident;
use crate::backend::chunking;
use crate::backend::columns::{Columns, Point};
use crate::backend::executor::SavedContext;
use crate::circuit::Encoding;
use crate::circuit::expr::{Function, Node};
use crate::plan::gf2::combinations;
use crate::support::memory_limit::{self, Bytes};
use crate::{
    Batch, Circuit, Cotangent, Error, Executable, Expr, Gradients, Instruction, Options, Readout, Result,
    Values,
};

/// Replaces each basis encoding by rotations.
pub fn lower_basis_encodings(circuit: Circuit) -> Result<Circuit> {
    if !circuit
        .instructions()
        .iter()
        .any(|instruction| matches!(instruction, Instruction::Encode(Encoding::Basis, ..)))
    {
        return Ok(circuit);
    }
    let replace = |instruction: &Instruction| match instruction {
        Instruction::Encode(Encoding::Basis, bits, qubits) => Encoding::Basis
            .lower_to_gates(bits, qubits)
            .into_iter()
            .flatten()
            .map(Instruction::Gate)
            .collect(),
        other => vec![other.clone()],
    };
    extend_circuit(circuit.empty_like(), circuit.instructions().iter().flat_map(replace))
}

/// Checks that the values of a circuit's basis encodings are 0 or 1.
pub struct BasisCheck(Columns);

impl BasisCheck {
    pub fn new(circuit: &Circuit) -> Self {
        let encodings =
            circuit.instructions().iter().filter(|i| matches!(i, Instruction::Encode(Encoding::Basis, ..)));
        Self(Columns::new(encodings.flat_map(Instruction::expressions).cloned().collect()))
    }

    /// The inputs that must be bits, unless some bit is an expression of symbols.
    pub fn inputs(&self) -> Option<Vec<usize>> {
        let symbolic =
            self.0.expressions().iter().filter(|bit| !matches!(bit.as_constant(), Some(0.0 | 1.0)));
        symbolic.map(|bit| if let Node::Input(index) = *bit.node() { Some(index) } else { None }).collect()
    }

    pub fn check(&self, batch: &Batch<'_>) -> Result<()> {
        if self.0.expressions().is_empty() {
            return Ok(());
        }
        if batch.states.is_some() {
            return Err(create_encoding_conflict());
        }
        chunking::split_rows(batch.rows(), self.0.bytes_per_row()).try_for_each(|rows| {
            self.0.evaluate(&batch.slice(rows.clone()))?.values.indexed_iter().try_for_each(
                |((row, column), &value)| {
                    let (row, bit) = (batch.first_row + rows.start + row, &self.0.expressions()[column]);
                    Encoding::check_bit(value, format_args!("in row {row}, the encoded bit {bit}"))
                },
            )
        })
    }
}

fn create_encoding_conflict() -> Error {
    Error::conflict("rows that are states", "a circuit that has an encoding")
}

/// Compiles a circuit of gates, channels and amplitude encodings.
///
/// The result accepts states that are narrower than the circuit, as states of its leading qubits.
pub fn compile(circuit: &Circuit, readout: &Readout, options: &Options) -> Result<Box<dyn Executable>> {
    let (mut registers, mut amplitudes) = (Vec::new(), Vec::new());
    for instruction in circuit.instructions() {
        if let Instruction::Encode(_, values, qubits) = instruction {
            registers.push((amplitudes.len()..amplitudes.len() + values.len(), qubits.clone()));
            amplitudes.extend_from_slice(values);
        }
    }
    let rest =
        circuit.instructions().iter().filter(|instruction| !matches!(instruction, Instruction::Encode(..)));
    let without_encodings =
        if registers.is_empty() { circuit } else { &extend_circuit(circuit.empty_like(), rest.cloned())? };
    let inner =
        options.executor.compile(without_encodings, readout, options.dtype, options.thread_count())?;
    let start = InitialState {
        inner,
        qubits: circuit.n_qubits(),
        differentiated: options.input_gradients || amplitudes.iter().any(|value| value.weights_needed() > 0),
        amplitudes: Columns::new(amplitudes),
        registers: Vec::new(),
        resident: OnceLock::new(),
    };
    if registers.is_empty() {
        return Ok(Box::new(start));
    }
    start.require_state()?;
    let register = |(columns, qubits): (std::ops::Range<usize>, Vec<usize>)| {
        let bits: Vec<_> = qubits.iter().rev().map(|qubit| 1 << (start.qubits - 1 - qubit)).collect();
        Register {
            indices: combinations(&bits).into_iter().take(columns.len()).map(|i| i as usize).collect(),
            columns,
        }
    };
    Ok(Box::new(InitialState { registers: registers.into_iter().map(register).collect(), ..start }))
}

/// One amplitude encoding.
struct Register {
    columns: std::ops::Range<usize>,
    /// Each amplitude's contribution to an index of the full state.
    indices: Vec<usize>,
}

struct InitialState {
    inner: Box<dyn Executable>,
    qubits: usize,
    amplitudes: Columns,
    /// Whether a required gradient passes through the amplitudes.
    differentiated: bool,
    registers: Vec<Register>,
    resident: OnceLock<Box<dyn Resident>>,
}

/// The amplitudes of a chunk, with each register normalized, and their original norms.
struct Normalized {
    point: Point,
    /// Row by row, the norm of each register.
    norms: Vec<f64>,
}

impl Normalized {
    fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.point.values.outer_iter().map(|row| row.to_slice().expect("rows are contiguous"))
    }
}

/// The initial states of a chunk. A single-chunk forward pass saves them with the inner executable's context.
struct Prepared {
    normalized: Normalized,
    states: Array2<Complex64>,
    weights: Vec<f64>,
    inner: SavedContext,
}

impl InitialState {
    fn is_passthrough(&self, batch: &Batch<'_>) -> bool {
        self.registers.is_empty()
            && batch.states.is_none_or(|states| states.ncols().ilog2() as usize == self.qubits)
    }

    fn require_state(&self) -> Result<usize> {
        let bytes = 32.0 * 2f64.powi(self.qubits as i32);
        memory_limit::require(Bytes(bytes), |available| {
            let hint = format!("at most {} qubits would fit", (available.0 / 32.0).log2() as usize);
            (format!("a starting state of {} qubits", self.qubits), hint)
        })?;
        Ok(bytes as usize + self.amplitudes.bytes_per_row())
    }

    fn normalize(&self, batch: &Batch<'_>) -> Result<Normalized> {
        let mut point = self.amplitudes.evaluate(batch)?;
        let mut norms = Vec::with_capacity(batch.rows() * self.registers.len());
        for (row, values) in point.values.outer_iter_mut().enumerate() {
            let values = values.into_slice().expect("rows are contiguous");
            for register in &self.registers {
                let vector = &mut values[register.columns.clone()];
                // Scale first, so that the squares neither overflow nor underflow.
                let max_magnitude =
                    vector.iter().fold(0.0, |max, x| if x.abs() > max { x.abs() } else { max });
                if max_magnitude == 0.0 {
                    return Err(Encoding::create_zero_norm_error(Some(batch.first_row + row)));
                }
                vector.iter_mut().for_each(|x| *x /= max_magnitude);
                let scaled_norm = aview1(vector).dot(&aview1(vector)).sqrt();
                vector.iter_mut().for_each(|x| *x *= scaled_norm.recip());
                norms.push(max_magnitude * scaled_norm);
            }
        }
        Ok(Normalized { point, norms })
    }

    /// Writes to `product` the non-zero entries, as indices and amplitudes, of the product of all registers except
    /// `skipped`.
    fn multiply_other_registers(&self, amplitudes: &[f64], skipped: usize, product: &mut Vec<(usize, f64)>) {
        product.clear();
        product.push((0, 1.0));
        for (_, register) in
            self.registers.iter().enumerate().filter(|(register_index, _)| *register_index != skipped)
        {
            let register_values = || register.indices.iter().zip(&amplitudes[register.columns.clone()]);
            *product = product
                .iter()
                .flat_map(|&(i, a)| register_values().map(move |(j, b)| (i | j, a * b)))
                .collect();
        }
    }

    /// The non-zero part of the initial state, as indices and expressions, for an accelerator to evaluate.
    fn build_symbolic_state(&self) -> Vec<(usize, Expr)> {
        let normalized = |register: &Register| {
            let values = &self.amplitudes.expressions()[register.columns.clone()];
            // Pairwise summation keeps the expression tree shallow.
            let mut sums = Vec::from_iter(values.iter().map(|value| value * value));
            while sums.len() > 1 {
                sums =
                    sums.chunks(2).filter_map(|pair| pair.iter().cloned().reduce(|a, b| &a + &b)).collect();
            }
            let norm = sums[0].apply(Function::Sqrt);
            Vec::from_iter(register.indices.iter().zip(values).map(|(&index, value)| (index, value / &norm)))
        };
        let product = |left: Vec<(usize, Expr)>, right: Vec<(usize, Expr)>| {
            left.iter().flat_map(|(i, a)| right.iter().map(move |(j, b)| (i | j, a * b))).collect()
        };
        self.registers.iter().map(normalized).reduce(product).unwrap_or_default()
    }

    fn prepare(&self, batch: &Batch<'_>) -> Result<Prepared> {
        let normalized = self.normalize(batch)?;
        let mut states = Array2::<Complex64>::zeros((batch.rows(), 1 << self.qubits));
        match (batch.states, self.registers.first()) {
            (Some(_), Some(_)) => return Err(create_encoding_conflict()),
            (Some(narrow), None) => {
                states.slice_mut(s![.., ..;(1 << self.qubits) / narrow.ncols()]).assign(&narrow)
            }
            (None, first) => {
                let (first, mut others) = (first.expect("without an encoding there is no work"), Vec::new());
                for (mut state, amplitudes) in states.outer_iter_mut().zip(normalized.rows()) {
                    self.multiply_other_registers(amplitudes, 0, &mut others);
                    for &(other, factor) in &others {
                        let register_values = first.indices.iter().zip(amplitudes);
                        register_values
                            .for_each(|(index, amplitude)| state[index | other].re = factor * amplitude);
                    }
                }
            }
        }
        Ok(Prepared { normalized, states, weights: batch.weights.into(), inner: None })
    }

    /// The cotangent of the values before they were normalized, from that of the states.
    fn pull_back(&self, normalized: &Normalized, state_gradients: &Array2<Complex64>) -> Array2<f64> {
        let mut cotangent = Array2::zeros(normalized.point.values.dim());
        let (mut norms, mut others) = (normalized.norms.iter(), Vec::new());
        let rows = cotangent.outer_iter_mut().zip(normalized.rows()).zip(state_gradients.outer_iter());
        for ((derivatives, amplitudes), state_gradient) in rows {
            let derivatives: &mut [f64] = derivatives.into_slice().expect("rows are contiguous");
            for ((register_index, register), norm) in self.registers.iter().enumerate().zip(&mut norms) {
                let (register_values, unit) =
                    (&mut derivatives[register.columns.clone()], &amplitudes[register.columns.clone()]);
                self.multiply_other_registers(amplitudes, register_index, &mut others);
                for &(other, factor) in &others {
                    let terms =
                        register.indices.iter().map(|index| factor * state_gradient[index | other].re);
                    register_values.iter_mut().zip(terms).for_each(|(derivative, term)| *derivative += term);
                }
                let radial = aview1(register_values).dot(&aview1(unit));
                register_values
                    .iter_mut()
                    .zip(unit)
                    .for_each(|(derivative, unit)| *derivative = (*derivative - radial * unit) / norm);
            }
        }
        cotangent
    }
}

impl Executable for InitialState {
    fn resident(&self) -> Option<&dyn Resident> {
        let inner = self.inner.resident()?;
        Some(if self.registers.is_empty() {
            inner
        } else {
            &**self.resident.get_or_init(|| inner.with_encoding(self.build_symbolic_state()))
        })
    }

    fn run(&self, batch: &Batch<'_>) -> Result<Values> {
        if self.is_passthrough(batch) {
            return self.inner.run(batch);
        }
        chunking::collect_values(batch, self.require_state()?, |chunk| {
            let states = self.prepare(chunk)?.states;
            self.inner.run(&Batch { states: Some(states.view()), ..chunk.view() })
        })
    }

    fn forward(&self, batch: &Batch<'_>) -> Result<(Values, SavedContext)> {
        if self.is_passthrough(batch) {
            return self.inner.forward(batch);
        }
        if chunking::split_rows(batch.rows(), self.require_state()?).len() > 1 {
            return Ok((self.run(batch)?, None));
        }
        let prepared = self.prepare(batch)?;
        let (values, inner) =
            self.inner.forward(&Batch { states: Some(prepared.states.view()), ..batch.view() })?;
        Ok((values, Some(Box::new(Prepared { inner, ..prepared }))))
    }

    fn backward(
        &self,
        batch: &Batch<'_>,
        cotangent: Cotangent<'_>,
        saved_context: SavedContext,
    ) -> Result<Gradients> {
        if self.is_passthrough(batch) {
            return self.inner.backward(batch, cotangent, saved_context);
        }
        let mut saved_context = (saved_context
            .and_then(|saved_context| saved_context.downcast::<Prepared>().ok()))
        .filter(|saved_context| {
            saved_context.states.nrows() == batch.rows() && saved_context.weights == batch.weights
        });
        chunking::collect_gradients(batch, self.require_state()?, |chunk, rows| {
            let Prepared { normalized, states, inner, .. } = saved_context
                .take()
                .map_or_else(|| self.prepare(chunk), |saved_context| Ok(*saved_context))?;
            let mut gradients = self.inner.backward(
                &Batch { states: Some(states.view()), ..chunk.view() },
                cotangent.slice(rows),
                inner,
            )?;
            let state_gradients = gradients.states.take().unwrap_or_else(|| Array2::zeros(states.dim()));
            if self.differentiated {
                let value_gradients = self.pull_back(&normalized, &state_gradients);
                gradients += &self.amplitudes.pull_back(&normalized.point, value_gradients.view());
            }
            gradients.states = chunk
                .states
                .map(|narrow| state_gradients.slice(s![.., ..;states.ncols() / narrow.ncols()]).to_owned());
            Ok(gradients)
        })
    }
}
