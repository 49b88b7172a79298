//! The distance from a query to the mean of a cluster, without computing the mean (Ohno 2022).
//!
//! An index register of `N` slots is rotated by `exp(-i t W)`, where `W` is a Hadamard gate on each of its qubits.
//! Slot 0 is loaded with the query and `M` others with the members, and the rotation is inverted. Index 0 then
//! holds `(1 - b) x + b mean`, where `x` is the vector in slot 0 and `b = sin²(t) M / N`. That state is the paper's
//! equation 13.
//!
//! The following is this library's design: padding slots repeat slot 0, so that `M` is arbitrary, and there are
//! two readouts. Readout A, the `published_` functions, measures the index of equation 13 and requires unit
//! vectors. Readout B negates the query and sets `b = 1/2`, so that one probability determines the distance. A
//! flag qubit extends it to vectors of any norm.

use std::f64::consts::FRAC_PI_4;

use ndarray::{Array1, ArrayView2, aview1, azip};

use super::method::{
    check_gates, check_run, check_vector, compute_outcome_probabilities, count_index_qubits, to_unit_vector,
};
use super::tree::{Tree, load};
use crate::math::norm;
use crate::{Circuit, Error, Gate, Operation, Pauli, Resources, Result, sim};

const SUBROUTINE_NAME: &str = "the distance to a mean";

/// The number of index qubits for a cluster of `member_count` vectors.
pub fn index_qubits(member_count: usize) -> usize {
    count_index_qubits(member_count.saturating_add(1))
}

/// The angle `t` that gives the members the weight `b`.
pub fn angle(member_count: usize, b: f64) -> Result<f64> {
    let fraction = member_count as f64 / (index_qubits(member_count) as f64).exp2();
    if !(b > 0.0 && b <= fraction) {
        return Err(Error::invalid(
            "the weight b",
            format!("above 0 and at most {fraction} for {member_count} members"),
            b,
        ));
    }
    Ok((b / fraction).sqrt().asin())
}

/// The circuit of readout B, on the index, flag and data registers, in that order. Every vector's norm must be at
/// most `radius`.
pub fn circuit(query: &[f64], members: ArrayView2<'_, f64>, radius: f64) -> Result<Circuit> {
    check_gates(SUBROUTINE_NAME, estimate_size(members, 1).1)?;
    let radius = check_radius(query, members, radius)?;
    let tree = |x: Vec<f64>| Tree::new(append_flag_amplitude(&x, radius), count_index_qubits(x.len()) + 1);
    let trees: Vec<_> = members.outer_iter().map(|member| tree(member.to_vec())).collect();
    build_interference_circuit(
        &tree(query.iter().map(|x| -x).collect()),
        &trees,
        angle(members.nrows(), 0.5)?,
    )
}

/// The amplitudes of `x` on the flag and data registers, without trailing zeros: `x / radius` where the flag is 0,
/// followed by the amplitude that makes the norm 1.
pub(crate) fn append_flag_amplitude(x: &[f64], radius: f64) -> Vec<f64> {
    let mut amplitudes: Vec<_> = x.iter().map(|x| x / radius).collect();
    amplitudes.resize(1 << count_index_qubits(x.len()), 0.0);
    amplitudes.push((1.0 - (norm(x) / radius).powi(2)).max(0.0).sqrt());
    amplitudes
}

/// The probability that the index and the flag of [`circuit`] are all 0, which is `D² / (4 radius²)` for the
/// distance `D` from the query to the mean.
pub fn run(query: &[f64], members: ArrayView2<'_, f64>, radius: f64) -> Result<f64> {
    let (qubits, gates) = estimate_size(members, 1);
    check_run(SUBROUTINE_NAME, qubits, gates)?;
    Ok(compute_outcome_probabilities(&circuit(query, members, radius)?, 0..=index_qubits(members.nrows()))?
        [0]
    .min(1.0))
}

/// The result of [`run`], in closed form.
pub fn probability(query: &[f64], members: ArrayView2<'_, f64>, radius: f64) -> Result<f64> {
    let radius = check_radius(query, members, radius)?;
    let (query, mut differences) = (&aview1(query) / radius, Array1::<f64>::zeros(query.len()));
    for member in members.outer_iter() {
        azip!((difference in &mut differences, &member in member, &x in &query) *difference += member / radius - x);
    }
    differences /= members.nrows() as f64;
    Ok((differences.dot(&differences) / 4.0).min(1.0))
}

/// Converts a probability of readout B to a squared distance.
#[inline]
pub fn squared_distance(probability: f64, radius: f64) -> f64 {
    4.0 * probability * radius * radius
}

/// The maximum vector norm, which is the minimum valid radius and minimizes the shot noise.
pub fn min_radius(query: &[f64], members: ArrayView2<'_, f64>) -> f64 {
    let members = members.as_standard_layout();
    members
        .outer_iter()
        .map(|member| norm(member.as_slice().expect("the layout is standard")))
        .fold(norm(query), f64::max)
}

/// The resource counts of [`circuit`] for `member_count` vectors of length `dimension`.
pub fn resources(member_count: usize, dimension: usize) -> Resources {
    count_resources(member_count, count_index_qubits(dimension) + 1)
}

/// The resource counts of [`published_circuit`] for `member_count` vectors of length `dimension`.
pub fn published_resources(member_count: usize, dimension: usize) -> Resources {
    count_resources(member_count, count_index_qubits(dimension))
}

fn count_resources(member_count: usize, target_count: usize) -> Resources {
    let (index, targets) = (index_qubits(member_count) as u64, target_count as u64);
    // The loading has a rotation and a CX for every node of every slot's tree.
    let nodes = ((index as f64).exp2() * ((targets as f64).exp2() - 1.0)) as u64;
    // It starts once the last index qubit is free, and each level's first rotation overlaps the level before.
    let start = if index == 1 { 3 } else { index + 3 };
    Resources {
        qubits: (index + targets) as usize,
        cx_gates: nodes.saturating_add(4 * (index - 1)),
        one_qubit_gates: nodes.saturating_add(4 * index + 2),
        depth: nodes.saturating_mul(2).saturating_add(start + 2 * index + 1) - targets,
    }
}

/// The circuit whose state is equation 13, on the index and the data, for unit vectors.
pub fn published_circuit(query: &[f64], members: ArrayView2<'_, f64>, t: f64) -> Result<Circuit> {
    check_gates(SUBROUTINE_NAME, estimate_size(members, 0).1)?;
    sim::Error::check_finite([t], |_| "the angle t".into())?;
    let data = count_index_qubits(query.len());
    let (query, members) = to_unit_vectors(query, members)?;
    let trees: Vec<_> = members.into_iter().map(|member| Tree::new(member, data)).collect();
    build_interference_circuit(&Tree::new(query, data), &trees, t)
}

/// The probability that the index of [`published_circuit`] is not 0, at the [`angle`] for `b`. Any cluster allows
/// `b` up to 1/2.
pub fn published_run(query: &[f64], members: ArrayView2<'_, f64>, b: f64) -> Result<f64> {
    check_cluster(query, members)?;
    let (qubits, gates) = estimate_size(members, 0);
    check_run(SUBROUTINE_NAME, qubits, gates)?;
    let circuit = published_circuit(query, members, angle(members.nrows(), b)?)?;
    Ok(compute_outcome_probabilities(&circuit, 0..index_qubits(members.nrows()))?[1..]
        .iter()
        .sum::<f64>()
        .min(1.0))
}

/// The result of [`published_run`], for a cluster whose `variance` is `1 - |mean|²`.
#[inline]
pub fn published_probability(b: f64, variance: f64, squared_distance: f64) -> f64 {
    (b * variance + b * (1.0 - b) * squared_distance).clamp(0.0, 1.0)
}

/// The variance and the squared distance that [`published_probability`] takes, for these unit vectors.
pub fn published_terms(query: &[f64], members: ArrayView2<'_, f64>) -> Result<[f64; 2]> {
    let (query, members) = to_unit_vectors(query, members)?;
    let mean =
        |column: usize| members.iter().map(|member| member[column]).sum::<f64>() / members.len() as f64;
    let terms = query.iter().enumerate().map(|(column, x)| (mean(column), x));
    Ok(terms.fold([1.0, 0.0], |[variance, distance], (mean, x)| {
        [variance - mean * mean, distance + (x - mean).powi(2)]
    }))
}

/// The squared distance, from the probabilities of [`published_run`] at two different weights. A single probability
/// cannot separate the distance from the variance.
#[inline]
pub fn published_squared_distance(b: [f64; 2], probability: [f64; 2]) -> f64 {
    (probability[0] / b[0] - probability[1] / b[1]) / (b[1] - b[0])
}

fn build_interference_circuit(first: &Tree, members: &[Tree], t: f64) -> Result<Circuit> {
    let index = index_qubits(members.len());
    let qubit_count = index + first.qubits();
    let padding = std::iter::repeat(first);
    let padded_size: Vec<_> = [first].into_iter().chain(members).chain(padding).take(1 << index).collect();
    let mut circuit = Circuit::new(qubit_count)?;
    append_rotation(&mut circuit, index, -t)?;
    load(&mut circuit, 0..index, index..qubit_count, &padded_size)?;
    append_rotation(&mut circuit, index, t)?;
    Ok(circuit)
}

/// Appends `exp(i t W)`, using `H = RY(pi/4) Z RY(-pi/4)`.
fn append_rotation(circuit: &mut Circuit, index: usize, t: f64) -> Result<()> {
    let change_basis = |circuit: &mut Circuit, angle: f64| {
        (0..index).try_for_each(|qubit| circuit.gate("ry", [angle.into()], [qubit]).map(drop))
    };
    change_basis(circuit, -FRAC_PI_4)?;
    circuit.append(Operation::new(
        Gate::PauliRotation(vec![Pauli::Z; index]),
        [(-2.0 * t).into()],
        0..index,
    ))?;
    Ok(change_basis(circuit, FRAC_PI_4)?)
}

/// Returns the qubit count and the approximate gate count, with `flags` flag qubits.
fn estimate_size(members: ArrayView2<'_, f64>, flags: usize) -> (usize, f64) {
    let qubit_count = index_qubits(members.nrows()) + flags + count_index_qubits(members.ncols());
    (qubit_count, (qubit_count as f64).exp2())
}

fn check_cluster(query: &[f64], members: ArrayView2<'_, f64>) -> Result<()> {
    check_vector("the query", query)?;
    if members.nrows() == 0 {
        return Err(Error::invalid("the number of members", "at least 1", 0));
    }
    sim::Error::check_shape("the members", &[members.nrows(), query.len()], members.shape())?;
    let name = |index| format!("entry {} of member {}", index % query.len(), index / query.len());
    Ok(sim::Error::check_finite(members.iter().copied(), name)?)
}

/// Validates the arguments of readout B, and returns a positive radius.
fn check_radius(query: &[f64], members: ArrayView2<'_, f64>, radius: f64) -> Result<f64> {
    check_cluster(query, members)?;
    let min_norm = min_radius(query, members);
    // The tolerance admits a radius computed in float32.
    if !(radius.is_finite() && radius >= min_norm * (1.0 - 1e-6)) {
        return Err(Error::invalid(
            "the radius",
            format!("finite and at least the maximum norm, {min_norm}"),
            radius,
        ));
    }
    Ok(if radius > 0.0 { radius.max(min_norm) } else { 1.0 })
}

fn to_unit_vectors(query: &[f64], members: ArrayView2<'_, f64>) -> Result<(Vec<f64>, Vec<Vec<f64>>)> {
    check_cluster(query, members)?;
    let members = members.outer_iter().enumerate();
    let members = members.map(|(index, member)| to_unit_vector(&format!("member {index}"), &member.to_vec()));
    Ok((to_unit_vector("the query", query)?, members.collect::<Result<_>>()?))
}
