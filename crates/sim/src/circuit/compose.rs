//! Composition, binding, inversion and control of circuits.

use super::{Circuit, Control, Instruction, Operation};
use crate::circuit::expr::Node;
use crate::{Error, Expr, Result};

impl Circuit {
    /// The symbols of all inputs.
    pub fn input_symbols(&self) -> Vec<Expr> {
        (0..self.inputs).map(|index| Expr::new(Node::Input(index))).collect()
    }

    /// The symbols of all weights, with the groups concatenated.
    pub fn weight_symbols(&self) -> Vec<Expr> {
        (0..self.weights).map(|index| Expr::new(Node::Weight(index))).collect()
    }

    /// Appends all of `other`. Its qubit `k` becomes `qubits[k]`, and its inputs and weights become these expressions
    /// of this circuit's symbols. Classical bits keep their indices. On failure the circuit is unchanged.
    pub fn compose(
        &mut self,
        other: &Self,
        qubits: &[usize],
        inputs: &[Expr],
        weights: &[Expr],
    ) -> Result<&mut Self> {
        let subject = "the composed circuit";
        if qubits.len() != other.qubits {
            return Err(Error::invalid(
                format!("the number of qubits for {subject}"),
                other.qubits,
                qubits.len(),
            ));
        }
        self.check_qubits(subject, qubits.iter().copied())?;
        Error::check_shape("the inputs", &[other.inputs], &[inputs.len()])?;
        Error::check_shape("the weights", &[other.weights], &[weights.len()])?;

        // One fold over all angles preserves shared subexpressions.
        let angles = other.instructions.iter().flat_map(Instruction::expressions);
        let mut angles = Expr::fold(angles, |node| match node {
            Node::Input(index) => inputs[index].clone(),
            Node::Weight(index) => weights[index].clone(),
            node => Expr::new(node),
        })
        .into_iter();

        self.extend(other.instructions.iter().cloned().map(|mut instruction| {
            instruction.expressions_mut().iter_mut().zip(&mut angles).for_each(|(old, new)| *old = new);
            instruction.relocate(qubits);
            instruction
        }))
    }

    /// Substitutes constants for all inputs and weights. The result has no symbols.
    pub fn bind(&self, inputs: &[f64], weights: &[f64]) -> Result<Self> {
        Error::check_finite(inputs.iter().copied(), |index| format!("input {index}"))?;
        Error::check_finite(weights.iter().copied(), |index| format!("weight {index}"))?;
        let constants = |values: &[f64]| values.iter().map(|&value| value.into()).collect::<Vec<Expr>>();
        let mut bound = Self::new(self.qubits)?;
        bound.compose(self, &Vec::from_iter(0..self.qubits), &constants(inputs), &constants(weights))?;
        Ok(bound)
    }

    /// The inverse circuit. It has the same inputs and weights.
    pub fn inverse(&self) -> Result<Self> {
        let mut inverse = self.map_operations("the inverse", Operation::inverse)?;
        inverse.instructions.reverse();
        Ok(inverse)
    }

    /// The circuit with one more qubit in front for each of `values`, which acts only where they hold those
    /// values. It has the same inputs and weights.
    pub fn controlled(&self, values: &[bool]) -> Result<Self> {
        let qubit_count = values.len() + self.qubits;
        let mut widened = self.empty_on(qubit_count)?;
        widened.compose(
            self,
            &Vec::from_iter(values.len()..qubit_count),
            &self.input_symbols(),
            &self.weight_symbols(),
        )?;
        let controls = values.iter().enumerate().map(|(qubit, &value)| Control { qubit, value });
        widened.map_operations("the controlled form", |operation| operation.controlled(controls.clone()))
    }

    /// Maps each operation with a validity-preserving `transform`. `method` names the caller in errors.
    fn map_operations(&self, method: &str, transform: impl Fn(Operation) -> Operation) -> Result<Self> {
        let instructions = self.instructions.iter().map(|instruction| match instruction {
            Instruction::Gate(operation) => Ok(transform(operation.clone()).into()),
            other => Err(Error::unsupported(
                format!("{method} of a circuit with {}", other.name()),
                "the circuit must contain only gates",
            )),
        });
        Ok(Self { instructions: instructions.collect::<Result<_>>()?, ..self.empty_like() })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;
    use crate::backend::reference::unitary;
    use crate::circuit::expr::Function;
    use crate::math::matrix;
    use crate::{Channel, Matrix};

    fn build_example() -> Circuit {
        let mut circuit = Circuit::new(2).unwrap();
        let (x, w) = (circuit.inputs(1).unwrap(), circuit.weights("w", &[2]).unwrap());
        circuit.gate("u", [x[0].apply(Function::Arccos), w[0].clone(), &w[1] * &x[0]], [1]).unwrap();
        circuit.gate("csx", [], [1, 0]).unwrap().gate("gphase", [w[1].clone()], []).unwrap();
        circuit
    }

    fn compute_matrix(circuit: &Circuit) -> Matrix {
        unitary(circuit, &[0.3], &[0.5, -1.1]).unwrap()
    }

    #[test]
    fn circuit_times_its_inverse_is_the_identity() {
        let mut circuit = build_example();
        let (inputs, weights) = (circuit.input_symbols(), circuit.weight_symbols());
        circuit.compose(&build_example().inverse().unwrap(), &[0, 1], &inputs, &weights).unwrap();
        assert!(matrix::distance(&compute_matrix(&circuit), &Matrix::eye(4)) < 1e-14);
    }

    #[test]
    fn a_controlled_circuit_acts_on_one_block() {
        let mut expected = Matrix::eye(16);
        expected.slice_mut(s![8..12, 8..12]).assign(&compute_matrix(&build_example()));
        assert!(
            matrix::distance(
                &compute_matrix(&build_example().controlled(&[true, false]).unwrap()),
                &expected
            ) < 1e-14
        );
    }

    #[test]
    fn binding_preserves_the_unitary_and_rejects_an_undefined_angle() {
        let bound = build_example().bind(&[0.3], &[0.5, -1.1]).unwrap();
        assert!(
            matrix::distance(&unitary(&bound, &[], &[]).unwrap(), &compute_matrix(&build_example())) < 1e-14
        );
        assert!(matches!(build_example().bind(&[2.0], &[0.5, -1.1]), Err(Error::NotFinite { .. })));
        assert!(matches!(build_example().bind(&[], &[0.5, -1.1]), Err(Error::Shape { .. })));
    }

    #[test]
    fn a_failed_composition_adds_nothing() {
        let mut circuit = Circuit::new(2).unwrap();
        let undeclared = build_example().weight_symbols();
        assert!(
            circuit
                .compose(
                    &build_example().inverse().unwrap(),
                    &[0, 1],
                    &[9.0.into()],
                    &[1.0.into(), 1.0.into()]
                )
                .is_err()
        );
        assert!(circuit.compose(&build_example(), &[0, 1], &[0.0.into()], &undeclared).is_err());
        assert!(circuit.instructions().is_empty());
    }

    #[test]
    fn noise_has_no_inverse() {
        let mut circuit = build_example();
        circuit
            .append(Instruction::Channel(Channel::kraus("idle", &[Matrix::eye(2)]).unwrap(), vec![0]))
            .unwrap();
        assert!(circuit.inverse().unwrap_err().to_string().contains("idle"));
    }
}
