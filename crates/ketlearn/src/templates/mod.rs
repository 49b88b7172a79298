//! Encodings, ansatz families and the Fourier transform, as functions that append to a circuit.
//!
//! Each acts on a list of distinct qubits, and leaves the circuit unchanged if it fails.
//!
//! ```
//! use ketlearn::Circuit;
//! use ketlearn::templates::{self, Ansatz, Weights};
//!
//! let mut circuit = Circuit::new(3)?;
//! let x = circuit.inputs(3)?;
//! templates::iqp_encoding(&mut circuit, &x, &[0, 1, 2], 2)?;
//! let weights = Weights::New { name: "weights", n_layers: 4 };
//! Ansatz::StronglyEntangling.append(&mut circuit, weights, &[0, 1, 2])?;
//! assert_eq!(circuit.weight_groups()[0].shape, [4, 3, 3]);
//! # Ok::<(), ketlearn::sim::Error>(())
//! ```

mod ansatz;
mod conv_pool;
mod encoding;
mod fourier;
mod weights;

pub use ansatz::Ansatz;
pub(crate) use conv_pool::{chains, conv_pool};
pub use encoding::{
    Encoding, amplitude_encoding, angle_encoding, iqp_encoding, reuploading, reuploading_shape, zz_encoding,
};
pub use fourier::{inverse_qft, qft};
pub use weights::Weights;

use crate::sim::{Circuit, Error, Result};

/// The maximum number of gates that one template may append.
pub const MAX_GATES: usize = 1 << 22;

/// Atomically appends the gates of `build`. The product of `size` is an upper bound on their count.
fn append(
    circuit: &mut Circuit,
    subject: &str,
    qubits: &[usize],
    size: &[usize],
    build: impl FnOnce(&mut Circuit) -> Result<()>,
) -> Result<()> {
    if qubits.is_empty() {
        return Err(Error::invalid(format!("the number of qubits of {subject}"), "at least 1", 0));
    }
    circuit.check_qubits(subject, qubits.iter().copied())?;
    let gates = size.iter().fold(1, |gates: usize, &factor| gates.saturating_mul(factor));
    if gates > MAX_GATES {
        let subject = format!("the number of gates of {subject}");
        return Err(Error::invalid(subject, format!("at most {MAX_GATES}"), format!("about {gates}")));
    }
    let mut addition = circuit.empty_like();
    build(&mut addition)?;
    for group in &addition.weight_groups()[circuit.weight_groups().len()..] {
        circuit.weights(&group.name, &group.shape)?;
    }
    addition.instructions().iter().try_for_each(|item| circuit.append(item.clone()).map(drop))
}

/// Appends a two-qubit gate from each qubit to the next.
fn append_chain(circuit: &mut Circuit, gate: &str, qubits: &[usize]) -> Result<()> {
    qubits.array_windows().try_for_each(|&[a, b]| circuit.gate(gate, [], [a, b]).map(drop))
}

/// Returns the variant in `variants` with this name.
fn parse_variant<T: Copy>(
    subject: &str,
    variants: &[T],
    name_of: fn(T) -> &'static str,
    name: &str,
) -> Result<T> {
    variants.iter().copied().find(|&item| name_of(item) == name).ok_or_else(|| {
        let names: Vec<_> = variants.iter().map(|&item| format!("{:?}", name_of(item))).collect();
        Error::invalid(subject, format!("one of {}", names.join(", ")), format!("{name:?}"))
    })
}
