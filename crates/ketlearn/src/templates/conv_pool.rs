//! Convolution and pooling along a chain of qubits (Cong, Choi and Lukin 2019).

use crate::{Circuit, Expr, Operation, Result};

/// The number of angles of a general two-qubit gate.
const TWO_QUBIT_ANGLES: usize = 15;

/// Appends stages of `sweep_count` convolutions and a pooling, until at most three qubits remain. A final convolution
/// entangles those. The size of the weight group `weights` is logarithmic in the qubit count.
///
/// A convolution is one gate on all even pairs of neighbors, and another on all odd pairs. A pooling keeps the
/// middle qubit and every third from there, and rotates each conditioned on its two neighbors. Controlled gates
/// replace the measurement of those neighbors.
pub fn conv_pool(circuit: &mut Circuit, sweep_count: usize) -> Result<()> {
    let chains = chains(circuit.n_qubits());
    let count = |chain: &Vec<usize>| {
        sweep_count * TWO_QUBIT_ANGLES * (chain.len() - 1).min(2) + if chain.len() > 3 { 6 } else { 3 }
    };
    let mut weights = circuit.weights("weights", &[chains.iter().map(count).sum()])?.into_iter();
    let mut take = |count: usize| Vec::from_iter(weights.by_ref().take(count));
    for chain in &chains {
        for first in (0..sweep_count).flat_map(|_| 0..(chain.len() - 1).min(2)) {
            let angles = take(TWO_QUBIT_ANGLES);
            chain[first..]
                .as_chunks::<2>()
                .0
                .iter()
                .try_for_each(|pair| append_two_qubit_gate(circuit, &angles, pair))?;
        }
        if chain.len() <= 3 {
            circuit.gate("rot", take(3), [chain[chain.len() / 2]])?;
            break;
        }
        for offset in [-1, 1] {
            let angles = take(3);
            for index in (chain.len() / 2 % 3..chain.len()).step_by(3) {
                if let Some(&control) = index.checked_add_signed(offset).and_then(|index| chain.get(index)) {
                    circuit.append(
                        Operation::named("rot", angles.clone(), [chain[index]])?.controlled([control]),
                    )?;
                }
            }
        }
    }
    Ok(())
}

/// Returns the active qubits before the first pooling and after each, until at most three remain.
pub fn chains(qubit_count: usize) -> Vec<Vec<usize>> {
    let pooled = |chain: &Vec<usize>| {
        (chain.len() > 3).then(|| chain.iter().copied().skip(chain.len() / 2 % 3).step_by(3).collect())
    };
    std::iter::successors(Some((0..qubit_count).collect()), pooled).collect()
}

fn append_two_qubit_gate(circuit: &mut Circuit, angles: &[Expr], pair: &[usize]) -> Result<()> {
    let rotate = |circuit: &mut Circuit, angles: &[Expr]| {
        angles
            .chunks(3)
            .zip(pair)
            .try_for_each(|(angles, &qubit)| circuit.gate("rot", angles.to_vec(), [qubit]).map(drop))
    };
    rotate(circuit, &angles[..6])?;
    for (name, angle) in ["rxx", "ryy", "rzz"].into_iter().zip(&angles[6..9]) {
        circuit.gate(name, [angle.clone()], pair.to_vec())?;
    }
    Ok(rotate(circuit, &angles[9..])?)
}
