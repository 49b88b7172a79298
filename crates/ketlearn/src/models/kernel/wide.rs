//! How a template takes more features than it has qubits, without a linear reduction, which would lose some.

use serde::{Deserialize, Serialize};

use super::{Kernel, Source};
use crate::templates::Encoding;
use crate::{Circuit, Gate, Operation, Pauli, Result};

/// The layout of a template whose features outnumber the qubits that are simulated together.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WideLayout {
    /// This many qubits take the first features, as in the template. Each further feature is the angle of a
    /// rotation about its own string of Z operators.
    ///
    /// Distinct strings move the state in orthogonal directions, so the fidelity of nearby rows depends on their
    /// full Euclidean distance.
    Packed(usize),
    /// Each feature has its own qubit, and the template acts separately on registers of at most this many.
    ///
    /// It is for the angle encoding, which must stay unentangled, and for the projected kernel, which reads single
    /// qubits and so would not see the strings.
    Registers(usize),
}

impl WideLayout {
    /// The kernel for rows of `feature_count` features in this layout.
    pub fn apply(self, kernel: &Kernel, feature_count: usize) -> Result<Kernel> {
        let mut kernel = kernel.clone();
        let Some(map) = kernel.map_mut() else { return Ok(kernel) };
        match (self, &map.source) {
            (Self::Packed(qubit_count), &Source::Template { encoding, repeats }) => {
                let circuit = build_packed_circuit(encoding, repeats, qubit_count, feature_count)?;
                map.source = Source::Circuit { circuit, weights: Vec::new() };
            }
            (Self::Registers(qubit_count), _) => map.register_size = std::num::NonZero::new(qubit_count),
            _ => {}
        }
        Ok(kernel)
    }
}

fn build_packed_circuit(
    encoding: Encoding,
    repeat_count: usize,
    qubit_count: usize,
    feature_count: usize,
) -> Result<Circuit> {
    let template = encoding.circuit(qubit_count, 1)?;
    let mut layer = Circuit::new(qubit_count)?;
    let (inputs, qubits) = (layer.inputs(feature_count.max(qubit_count))?, Vec::from_iter(0..qubit_count));
    let (first, others) = inputs.split_at(qubit_count);
    layer.compose(&template, &qubits, first, &[])?;
    // The zz encoding doubles its angles.
    let factor = if encoding == Encoding::Zz { 2.0 } else { 1.0 };
    for (feature, mask) in others.iter().zip(choose_strings(qubit_count, others.len())) {
        let support = Vec::from_iter(qubits.iter().copied().filter(|qubit| mask >> qubit & 1 == 1));
        let gate = Gate::PauliRotation(vec![Pauli::Z; support.len()]);
        layer.append(Operation::new(gate, [feature.scaled(factor)], support))?;
    }
    // This validates `repeat_count` against the limit on a template's gates.
    encoding.circuit(qubit_count, repeat_count)?;
    let mut circuit = layer.empty_like();
    circuit.extend((0..repeat_count).flat_map(|_| layer.instructions().iter().cloned()))?;
    Ok(circuit)
}

/// Up to `count` distinct Z strings on two or more qubits, as bit masks.
///
/// Any `k` strings whose product is the identity add a term of order `k` in their features to the kernel. So each
/// string is the one that completes the fewest such triples and then quadruples, and the shortest of those.
fn choose_strings(qubit_count: usize, count: usize) -> Vec<usize> {
    let mask_count = 1usize << qubit_count.min(MAX_PACKED_QUBITS);
    // For each mask, the number of chosen strings, of their pairs and of their triples that have it as product.
    let [mut singles, mut pairs, mut triples] = [(); 3].map(|()| vec![0u64; mask_count]);
    let mut selected = Vec::new();
    for _ in 0..count + mask_count.ilog2() as usize {
        let unused = (1..mask_count).filter(|&mask| singles[mask] == 0);
        let cost = |&mask: &usize| (!mask.is_power_of_two(), pairs[mask], triples[mask], mask.count_ones());
        let Some(next) = unused.min_by_key(cost) else { break };
        (0..mask_count).for_each(|mask| triples[mask] += pairs[mask ^ next]);
        (0..mask_count).for_each(|mask| pairs[mask] += singles[mask ^ next]);
        singles[next] = 1;
        selected.push(next);
    }
    selected.split_off(mask_count.ilog2() as usize)
}

/// The maximum number of qubits that the strings of [`WideLayout::Packed`] act on.
pub(super) const MAX_PACKED_QUBITS: usize = 12;

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::models::kernel::{FeatureMap, FidelityKernel, ProjectedKernel};

    fn make_rows(feature_count: usize, scale: f64) -> Array2<f64> {
        Array2::from_shape_fn((4, feature_count), |(row, column)| {
            scale * ((row * 97 + column * column) as f64).sin()
        })
    }

    #[test]
    fn the_fidelity_of_nearby_packed_rows_follows_their_full_distance() {
        for (qubit_count, feature_count) in [(3, 7), (6, 30), (10, 200)] {
            let kernel = WideLayout::Packed(qubit_count).apply(&Kernel::default(), feature_count).unwrap();
            let rows = make_rows(feature_count, 1e-4);
            let squared_distance = (&rows.row(0) - &rows.row(1)).pow2().sum();
            let infidelity = 1.0 - kernel.matrix(rows.view(), None, &Default::default()).unwrap()[[0, 1]];
            assert!((4.0 * infidelity / squared_distance - 1.0).abs() < 1e-2, "{feature_count} features");
        }
    }

    #[test]
    fn registers_give_the_kernel_of_their_combined_circuit() {
        let kinds: [fn(FeatureMap) -> Kernel; 2] =
            [|map| FidelityKernel { map }.into(), |map| ProjectedKernel { map, gamma: 0.3 }.into()];
        let rows = make_rows(8, 1.0);
        for (make_kernel, encoding) in
            kinds.into_iter().flat_map(|kind| [(kind, Encoding::Angle), (kind, Encoding::Iqp)])
        {
            let kernel =
                WideLayout::Registers(3).apply(&make_kernel(FeatureMap::template(encoding, 2)), 8).unwrap();
            let circuit = kernel.map().unwrap().circuit(8).unwrap();
            let full_kernel = make_kernel(Source::Circuit { circuit, weights: vec![] }.into());
            for other in [None, Some(rows.slice(ndarray::s![1.., ..]))] {
                let [actual, expected] = [&kernel, &full_kernel].map(|fitted_kernel| {
                    fitted_kernel.matrix(rows.view(), other, &Default::default()).unwrap()
                });
                assert!((actual - expected).iter().all(|error| error.abs() < 1e-12));
            }
        }
    }
}
