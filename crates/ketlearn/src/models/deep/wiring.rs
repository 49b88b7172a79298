//! The elements of a network of unitary neurons, and their circuit.

use serde::{Deserialize, Serialize};

use crate::error::check_range;
use crate::{Circuit, Error, Gate, Operation, Params, Pauli};
use crate::{PauliString, PauliSum, Readout, Result, sim};

/// The maximum number of wires, including dephasing ancillas, and of outputs.
const MAX_WIRES: usize = 24;
const MAX_OUTPUTS: usize = 6;

/// An element of a network. Wires after the inputs are ancillas, initially in `|0>`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Element {
    /// Any unitary on up to six wires: `exp(i Σ a_P P)` over all their Pauli strings. On an input and fresh
    /// wires, it is a trainable fan-out.
    Neuron(Vec<usize>),
    /// Complete dephasing of these wires, after which they carry classical bits.
    Dephase(Vec<usize>),
    /// A Bell pair, made on two fresh wires.
    BellPair([usize; 2]),
}

/// The topology and the hyperparameters of a [`UnitaryNetwork`](super::UnitaryNetwork).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct UnitaryParams {
    /// The elements, in execution order.
    pub wiring: Vec<Element>,
    /// The wires that are read. All others are traced out.
    pub outputs: Vec<usize>,
    /// The loss is the sum of the squared errors of the outputs' Pauli strings of weight up to `locality`. `None`
    /// includes all strings. Strings of weight 1 cannot distinguish Bell states.
    pub locality: Option<usize>,
    /// The maximum number of L-BFGS steps per initialization.
    pub max_iter: usize,
    /// The maximum number of initializations. The one with the lowest loss is selected.
    pub n_init: usize,
    /// The seed of the initializations.
    pub seed: u64,
}

impl Params for UnitaryParams {
    fn check(&self) -> Result<()> {
        let counts =
            [("max_iter", self.max_iter), ("n_init", self.n_init), ("locality", self.locality.unwrap_or(1))];
        match counts.into_iter().find(|&(_, count)| count == 0) {
            Some((name, count)) => Err(Error::invalid(name, "at least 1", count)),
            None => Ok(()),
        }
    }
}

impl UnitaryParams {
    /// The defaults for this wiring.
    pub fn new(wiring: Vec<Element>, outputs: Vec<usize>) -> Self {
        Self { wiring, outputs, locality: None, max_iter: 300, n_init: 3, seed: 0 }
    }

    /// Layers of `widths`, from the inputs on. Each qubit is a neuron on a fresh wire and the layer before.
    pub fn layered(widths: &[usize]) -> Result<Self> {
        if widths.len() < 2 || widths.iter().any(|width| !(1..=MAX_OUTPUTS).contains(width)) {
            return Err(Error::invalid(
                "the widths",
                format!("two or more, from 1 to {MAX_OUTPUTS}"),
                format!("{widths:?}"),
            ));
        }
        let (mut wiring, mut layer) = (Vec::new(), 0..widths[0]);
        for width in &widths[1..] {
            let next = layer.end..layer.end + width;
            wiring.extend(next.clone().map(|wire| Element::Neuron(layer.clone().chain([wire]).collect())));
            layer = next;
        }
        Ok(Self::new(wiring, layer.collect()))
    }

    /// The circuit for `input_count` input qubits. A wire is dephased by a CX onto an ancilla, which is never measured.
    pub(super) fn circuit(&self, input_count: usize) -> Result<Circuit> {
        let wires = |element: &Element| match element {
            Element::Neuron(wires) | Element::Dephase(wires) => wires.clone(),
            Element::BellPair(wires) => wires.to_vec(),
        };
        let used_wires = self.wiring.iter().flat_map(wires).chain(self.outputs.clone());
        let mut next_ancilla = used_wires.fold(input_count, |count, wire| count.max(wire.saturating_add(1)));
        let dephased = self
            .wiring
            .iter()
            .filter(|element| matches!(element, Element::Dephase(_)))
            .flat_map(wires)
            .count();
        if next_ancilla.saturating_add(dephased) > MAX_WIRES {
            return Err(Error::invalid(
                "the number of wires",
                format!("at most {MAX_WIRES}"),
                next_ancilla.saturating_add(dephased),
            ));
        }
        check_range("the number of outputs", self.outputs.len(), 1..=MAX_OUTPUTS)?;
        let mut circuit = Circuit::new(next_ancilla + dephased)?;
        circuit.check_qubits("the outputs", self.outputs.clone())?;
        for (index, element) in self.wiring.iter().enumerate() {
            match element {
                Element::Neuron(wires) if (1..=6).contains(&wires.len()) => {
                    let words = Pauli::all_words(wires.len()).split_off(1);
                    let angles = circuit.weights(&format!("neuron{index}"), &[words.len()])?;
                    circuit.append(Operation::new(Gate::Exponential(words.into()), angles, wires.clone()))?;
                }
                Element::Neuron(wires) => {
                    return Err(Error::invalid("the wires of a neuron", "from 1 to 6", wires.len()));
                }
                Element::Dephase(wires) => {
                    wires
                        .iter()
                        .zip(next_ancilla..)
                        .try_for_each(|(&wire, other)| circuit.gate("cx", [], [wire, other]).map(drop))?;
                    next_ancilla += wires.len();
                }
                Element::BellPair(pair) => {
                    let mut active_wires =
                        (0..input_count).chain(self.wiring[..index].iter().flat_map(wires));
                    if let Some(wire) = active_wires.find(|wire| pair.contains(wire)) {
                        let received = format!("wire {wire}, which is an input or was used before");
                        return Err(Error::invalid("the wires of a Bell pair", "fresh", received));
                    }
                    circuit.gate("h", [], [pair[0]])?.gate("cx", [], *pair).map(drop)?
                }
            }
        }
        Ok(circuit)
    }

    /// The Pauli strings of the cost, on `wires`.
    pub(super) fn build_cost_strings(&self, wires: impl Iterator<Item = usize> + Clone) -> Result<Readout> {
        let max_weight = self.locality.unwrap_or(MAX_OUTPUTS);
        let strings = Pauli::all_words(self.outputs.len())
            .into_iter()
            .map(|word| PauliString::new(wires.clone().zip(word)));
        let strings = strings
            .collect::<sim::Result<Vec<_>>>()?
            .into_iter()
            .filter(|string| (1..=max_weight).contains(&string.factors().len()));
        Ok(Readout::expectations(strings.map(PauliSum::from)))
    }
}
