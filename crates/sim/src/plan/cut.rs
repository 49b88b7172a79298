//! Cutting a shallow circuit into two narrow ones, as a Schrödinger-Feynman simulator does.
//!
//! A gate across the cut is a sum of two products: a projector on one subcircuit, and a conditional gate on the other.
//! With `c` such gates the state is `2^(c/2) sum_k A_k ⊗ B_k`, over `2^c` *paths*. Each subcircuit gets `c` leading
//! qubits that index the path. It is then an ordinary circuit, whose state is the concatenation of its `A_k`. The
//! expectation value of a Pauli string follows from the matrices `<A_k|P|A_l>`, and the full state is never formed.

use std::collections::BTreeSet;
use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use num_complex::Complex64;

use super::LightCone;
use super::lower::{CircuitOp, Shape};
use super::measure::Measure;
use crate::circuit::{Action, Part};
use crate::{Control, Matrix, Pauli, Readout};

/// The maximum number of qubits of a subcircuit, including the path qubits.
const MAX_SUBCIRCUIT_QUBITS: usize = 26;

/// The overhead of a training step, in units of one rotation of one amplitude.
mod cost {
    /// Per amplitude: initializing and reading the full state, and transferring the state of a subcircuit.
    pub const FULL_STATE: f64 = 12.0;
    pub const SUBCIRCUIT: f64 = 60.0;
    /// For each string of a subcircuit: the cost per amplitude and path, per amplitude, and fixed.
    pub const STRING: [f64; 3] = [1.5, 30.0, 2e4];
}

/// One of the two subcircuits of a [`Cut`].
pub struct Subcircuit {
    /// Its circuit, which is read as a state.
    pub cone: LightCone,
    /// The operators `X^x Z^z` on its own qubits that the terms need, as `[x, z]`.
    pub strings: Vec<[u64; 2]>,
}

/// `Re(coefficient * sum_kl <A_k|P|A_l> <B_k|Q|B_l>)`, which is added to one output.
pub struct Term {
    /// The output.
    pub output: usize,
    /// The coefficient, multiplied by the path count `2^c`.
    pub coefficient: Complex64,
    /// The indices of `P` and `Q` in the strings of their subcircuits.
    pub strings: [usize; 2],
}

/// A circuit whose expectation values are computed from two subcircuits.
pub struct Cut {
    /// The subcircuits on qubits `0..boundary` and `boundary..`.
    pub subcircuits: [Subcircuit; 2],
    /// The number of paths.
    pub paths: usize,
    /// The readout.
    pub terms: Vec<Term>,
}

/// An output, a coefficient, and the masks of `X^x Z^z`.
type Strings = Vec<(usize, Complex64, [u64; 2])>;

impl Cut {
    /// Finds the cheapest cut of `cone` from `|0...0>`, if its estimated speedup over the full state is at least
    /// `min_speedup`.
    pub fn new(cone: &LightCone, min_speedup: f64) -> Option<Self> {
        let qubit_count = cone.qubits;
        let full_cost = 2f64.powi(qubit_count as i32) * (cone.circuit_ops.len() as f64 + cost::FULL_STATE);
        if qubit_count > 2 * MAX_SUBCIRCUIT_QUBITS
            || cone.is_noisy()
            || full_cost < min_speedup * 2.0 * cost::STRING[2]
        {
            return None;
        }
        let (circuit_ops, strings) = absorb_trailing_flips(cone, collect_strings(cone)?);
        let rotation_count = circuit_ops.iter().filter(|circuit_op| !is_flip(circuit_op)).count() as f64;
        let estimate_cost = |boundary: usize| {
            let mut path_bit_counts =
                circuit_ops.iter().map(|circuit_op| count_path_bits(&circuit_op.part, boundary));
            let path_qubit_count = path_bit_counts.try_fold(0, |sum, part_bit_count| {
                Some(sum + part_bit_count?).filter(|&sum| sum < MAX_SUBCIRCUIT_QUBITS)
            })?;
            let estimate_subcircuit_cost = |subcircuit_index: usize| {
                let local_qubit_count = [boundary, qubit_count - boundary][subcircuit_index];
                let count = collect_restricted_strings(&strings, qubit_count - boundary, subcircuit_index)
                    .len() as f64;
                let [product, amplitude_cost, fixed] = cost::STRING;
                let per_amplitude = rotation_count * local_qubit_count as f64 / qubit_count as f64
                    + cost::SUBCIRCUIT
                    + count * (product * 2f64.powi(path_qubit_count as i32) + amplitude_cost);
                (local_qubit_count + path_qubit_count <= MAX_SUBCIRCUIT_QUBITS).then(|| {
                    2f64.powi((local_qubit_count + path_qubit_count) as i32) * per_amplitude + count * fixed
                })
            };
            Some((estimate_subcircuit_cost(0)? + estimate_subcircuit_cost(1)?, boundary, path_qubit_count))
        };
        let (min_cost, boundary, path_qubit_count) =
            (1..qubit_count).filter_map(estimate_cost).min_by(|a, b| a.0.total_cmp(&b.0))?;
        if 2f64.powi(qubit_count as i32) * (rotation_count + cost::FULL_STATE) < min_speedup * min_cost {
            return None;
        }

        let mut builder = SubcircuitBuilder {
            circuit_ops: Default::default(),
            boundary,
            path_qubit_count,
            allocated_path_qubits: 0,
        };
        circuit_ops.iter().for_each(|circuit_op| builder.add(&circuit_op.part));
        let subcircuits = [0, 1].map(|subcircuit_index| Subcircuit {
            cone: LightCone {
                circuit_ops: std::mem::take(&mut builder.circuit_ops[subcircuit_index]),
                qubits: path_qubit_count + [boundary, qubit_count - boundary][subcircuit_index],
                readout: Readout::State,
            },
            strings: collect_restricted_strings(&strings, qubit_count - boundary, subcircuit_index),
        });
        let term = |&(output, coefficient, masks): &(usize, Complex64, _)| Term {
            output,
            coefficient: coefficient * 2f64.powi(path_qubit_count as i32),
            strings: [0, 1].map(|subcircuit_index| {
                subcircuits[subcircuit_index].strings.partition_point(|other| {
                    *other < restrict_masks(masks, qubit_count - boundary, subcircuit_index)
                })
            }),
        };
        Some(Self { terms: strings.iter().map(term).collect(), subcircuits, paths: 1 << path_qubit_count })
    }
}

fn collect_strings(cone: &LightCone) -> Option<Strings> {
    let Measure::Paulis(groups) = Measure::new(&cone.readout, cone.qubits, 0) else { return None };
    let strings = groups.iter().flat_map(|group| {
        let unit = if group.imaginary { -Complex64::I } else { Complex64::ONE };
        (group.terms.iter())
            .map(move |term| (term.output, unit * term.weight, [group.flips as u64, term.sign.inner]))
    });
    Some(strings.collect())
}

/// Restricts a string's masks to subcircuit `subcircuit_index`, where the second subcircuit has `low_qubit_count`
/// qubits.
fn restrict_masks(masks: [u64; 2], low_qubit_count: usize, subcircuit_index: usize) -> [u64; 2] {
    masks.map(|mask| [mask >> low_qubit_count, mask % (1 << low_qubit_count)][subcircuit_index])
}

/// Returns the distinct restricted strings of one subcircuit, sorted.
fn collect_restricted_strings(
    strings: &Strings,
    low_qubit_count: usize,
    subcircuit_index: usize,
) -> Vec<[u64; 2]> {
    BTreeSet::from_iter(
        strings.iter().map(|string| restrict_masks(string.2, low_qubit_count, subcircuit_index)),
    )
    .into_iter()
    .collect()
}

fn is_flip(circuit_op: &CircuitOp) -> bool {
    matches!(circuit_op.shape(), Shape::Flip) && circuit_op.part.controls.len() <= 1
}

/// Conjugates the strings by the circuit's trailing X and CX gates, which then need no paths.
fn absorb_trailing_flips(cone: &LightCone, mut strings: Strings) -> (Vec<&CircuitOp>, Strings) {
    let (mut remaining, mut blocked) = (Vec::new(), vec![false; cone.qubits]);
    let bit = |qubit: usize| cone.qubits - 1 - qubit;
    for circuit_op in cone.circuit_ops.iter().rev() {
        if !is_flip(circuit_op) || circuit_op.qubits().any(|qubit| blocked[qubit]) {
            circuit_op.qubits().for_each(|qubit| blocked[qubit] = true);
            remaining.push(circuit_op);
            continue;
        }
        let (target, control) = (bit(circuit_op.part.targets[0]), circuit_op.part.controls.first());
        for (_, coefficient, [x, z]) in &mut strings {
            if let Some(control) = control.map(|control| bit(control.qubit)) {
                *x ^= (*x >> control & 1) << target;
                *z ^= (*z >> target & 1) << control;
            }
            if control.is_none_or(|control| !control.value) && *z >> target & 1 == 1 {
                *coefficient = -*coefficient;
            }
        }
    }
    remaining.reverse();
    (remaining, strings)
}

/// Returns the subcircuit that applies the action of `part`. The second starts at qubit `boundary`.
fn find_owner(part: &Part, boundary: usize) -> usize {
    let controls = part.controls.iter().map(|control| &control.qubit);
    usize::from(part.targets.iter().chain(controls).next().is_some_and(|&qubit| qubit >= boundary))
}

/// Counts the path qubits of `part`: one for remote controls, and one for remote Pauli factors of a rotation.
fn count_path_bits(part: &Part, boundary: usize) -> Option<usize> {
    let is_remote = |qubit: &usize| usize::from(*qubit >= boundary) != find_owner(part, boundary);
    let has_remote_targets = part.targets.iter().any(is_remote);
    (!has_remote_targets || matches!(part.action, Action::Rotation(..))).then(|| {
        usize::from(has_remote_targets)
            + usize::from(part.controls.iter().any(|control| is_remote(&control.qubit)))
    })
}

/// A builder for the two subcircuits.
struct SubcircuitBuilder {
    circuit_ops: [Vec<CircuitOp>; 2],
    boundary: usize,
    /// The number of path qubits, and how many of them are allocated.
    path_qubit_count: usize,
    allocated_path_qubits: usize,
}

impl SubcircuitBuilder {
    fn map_qubit(&self, qubit: usize) -> usize {
        self.path_qubit_count + if qubit < self.boundary { qubit } else { qubit - self.boundary }
    }

    fn push(&mut self, subcircuit_index: usize, controls: Vec<Control>, target: usize, matrix: Matrix) {
        let part = Part {
            controls: controls.into(),
            targets: [target].into(),
            action: Action::Matrix(Arc::new(matrix)),
        };
        self.circuit_ops[subcircuit_index].push(CircuitOp { part, lossy: false });
    }

    /// Allocates a path qubit, in uniform superposition in `owner`. The other subcircuit records a value in it.
    fn allocate_path_qubit(&mut self, owner: usize) -> usize {
        self.push(owner, vec![], self.allocated_path_qubits, build_basis_change(Pauli::X));
        self.allocated_path_qubits += 1;
        self.allocated_path_qubits - 1
    }

    fn add(&mut self, part: &Part) {
        let (owner, boundary) = (find_owner(part, self.boundary), self.boundary);
        let is_local = |qubit: usize| usize::from(qubit >= boundary) == owner;
        let controls = |local: bool| {
            let selected_controls = part.controls.iter().filter(|control| is_local(control.qubit) == local);
            Vec::from_iter(
                selected_controls
                    .map(|&Control { qubit, value }| Control { qubit: self.map_qubit(qubit), value }),
            )
        };
        let (mut controls, remote) = (controls(true), controls(false));
        if !remote.is_empty() {
            let path = self.allocate_path_qubit(owner);
            self.push(1 - owner, remote, path, Pauli::X.matrix());
            controls.push(path.into());
        }
        let local_qubits = part.targets.iter().filter(|&&qubit| is_local(qubit));
        let (mut targets, mut action) =
            (Vec::from_iter(local_qubits.map(|&qubit| self.map_qubit(qubit))), part.action.clone());
        if targets.len() < part.targets.len()
            && let Action::Rotation(word, _) = &mut action
        {
            // The path qubit records the eigenvalue of the remote factors, and Z on it replaces them.
            let (path, letters) = (self.allocate_path_qubit(owner), std::mem::take(word));
            for (&qubit, letter) in part.targets.iter().zip(letters) {
                if is_local(qubit) {
                    word.push(letter);
                } else if letter != Pauli::I {
                    let qubit = self.map_qubit(qubit);
                    self.push(1 - owner, vec![], qubit, build_basis_change(letter));
                    self.push(1 - owner, vec![qubit.into()], path, Pauli::X.matrix());
                    self.push(1 - owner, vec![], qubit, build_basis_change(letter));
                }
            }
            word.push(Pauli::Z);
            targets.push(path);
        }
        self.circuit_ops[owner].push(CircuitOp {
            part: Part { controls: controls.into(), targets: targets.into(), action },
            lossy: false,
        });
    }
}

/// A gate that is its own inverse, and exchanges `letter` with Z.
fn build_basis_change(letter: Pauli) -> Matrix {
    if letter == Pauli::Z { Pauli::I.matrix() } else { (letter.matrix() + Pauli::Z.matrix()) * FRAC_1_SQRT_2 }
}
