//! Column layout for circuit diagrams.

mod svg;
mod text;

use super::{Circuit, Gate, Instruction, Operation};
use crate::Expr;
use crate::circuit::expr::Node;

/// A gate with more angles than this shows only the first and the last.
const MAX_ANGLES: usize = 4;

/// A gate label or a control symbol.
type Label = String;

/// The label of one instruction on each of its qubits.
type Labels = Vec<(usize, Label)>;

impl Circuit {
    /// Assigns each instruction to the first column in which all wires that it spans are free. Its labels are sorted by
    /// qubit.
    fn layout_columns(&self) -> Vec<Vec<Labels>> {
        let mut columns: Vec<Vec<Labels>> = Vec::new();
        let mut free = vec![0; self.qubits];
        let mut bit_free = vec![0; self.bits];
        for instruction in &self.instructions {
            let mut marks = match instruction {
                Instruction::Gate(operation) => self.label_operation(operation),
                Instruction::Channel(channel, qubits) => label_targets(channel.name(), qubits),
                Instruction::Superoperator(parts, qubits) => {
                    label_targets(&format!("SUPEROPERATOR{}", self.format_angles(parts)), qubits)
                }
                Instruction::Encode(encoding, values, qubits) => label_targets(
                    &(format!("{encoding:?}").to_uppercase() + &self.format_angles(values)),
                    qubits,
                ),
                Instruction::Measure { qubit, bit } => vec![(*qubit, format!("M→c{bit}"))],
                Instruction::Reset(qubit) => vec![(*qubit, "|0>".into())],
                Instruction::Conditional(condition, operation) => {
                    let bits: Vec<_> =
                        condition.iter().map(|&(bit, value)| format!("c{bit}={}", u8::from(value))).collect();
                    let mut marks = self.label_operation(operation);
                    marks
                        .last_mut()
                        .into_iter()
                        .for_each(|(_, mark)| *mark += &format!("[if {}]", bits.join(",")));
                    marks
                }
            };
            marks.sort_unstable();
            let span = marks.first().zip(marks.last()).map_or(0..0, |(top, bottom)| top.0..bottom.0 + 1);
            let column = free[span.clone()].iter().copied().max().unwrap_or(0);
            let column = instruction.bits().into_iter().fold(column, |column, bit| column.max(bit_free[bit]));
            instruction.bits().into_iter().for_each(|bit| bit_free[bit] = column + 1);
            free[span].fill(column + 1);
            columns.resize_with(columns.len().max(column + 1), Vec::new);
            columns[column].push(marks);
        }
        columns
    }

    fn label_operation(&self, operation: &Operation) -> Labels {
        let letters =
            |word: &[crate::Pauli]| word.iter().map(|letter| format!("{letter:?}")).collect::<String>();
        let (name, builtin_controls, control_symbol) = match &operation.gate {
            // The name of a controlled gate starts with a "c" for each control.
            Gate::Standard(gate) => (gate.name[gate.controls..].to_uppercase(), gate.controls, "●"),
            Gate::PauliRotation(word) => (format!("R{}", letters(word)), 0, ""),
            Gate::Unitary(_) => ("UNITARY".into(), 0, ""),
            Gate::Exponential(_) => ("EXP".into(), 0, ""),
            Gate::Linear(_) => ("MATRIX".into(), 0, ""),
            Gate::Multiplexed { axis, selects } => (format!("R{axis:?}"), *selects, "◐"),
        };
        let angles = self.format_angles(&operation.angles);
        let label = format!("{name}{}{angles}", if operation.adjoint { "†" } else { "" });

        let (builtin_controls, targets) = operation.qubits.split_at(builtin_controls);
        let controls =
            operation.controls.iter().map(|c| (c.qubit, if c.value { "●" } else { "○" }.to_string()));
        let mut marks: Labels =
            controls.chain(builtin_controls.iter().map(|&qubit| (qubit, control_symbol.into()))).collect();
        match marks.last_mut() {
            // A phase has no target, so it is written beside its last control, or on the top line.
            Some((_, mark)) if targets.is_empty() => *mark += &label,
            None if targets.is_empty() => marks.push((0, label)),
            _ => marks.extend(label_targets(&label, targets)),
        }
        marks
    }

    fn format_angles(&self, angles: &[Expr]) -> String {
        match angles {
            [] => String::new(),
            [first, .., last] if angles.len() > MAX_ANGLES => {
                format!("({}, ..., {})", self.format_angle(first), self.format_angle(last))
            }
            all => {
                format!(
                    "({})",
                    all.iter().map(|angle| self.format_angle(angle)).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }

    /// Formats an angle, naming weights by group and index. The group "weights" is shortened to `w`.
    fn format_angle(&self, angle: &Expr) -> String {
        angle.format_with(&|leaf| match leaf {
            Node::Input(index) => format!("x[{index}]"),
            Node::Weight(index) => self.format_weight(index),
            Node::Constant(value) if value == 0.0 || (0.01..1e6).contains(&value.abs()) => {
                ((value * 1e3).round() / 1e3 + 0.0).to_string()
            }
            Node::Constant(value) => format!("{value:.2e}"),
            Node::Unary(..) | Node::Binary(..) => unreachable!("only leaves are named"),
        })
    }

    fn format_weight(&self, mut index: usize) -> String {
        for group in &self.groups {
            let mut size = group.size();
            if index >= size {
                index -= size;
                continue;
            }
            let name = if group.name == "weights" { "w" } else { &group.name };
            let position = group.shape.iter().map(|length| {
                size /= length;
                (index / size % length).to_string()
            });
            let position: Vec<_> = position.collect();
            return if position.is_empty() { name.into() } else { format!("{name}[{}]", position.join(",")) };
        }
        unreachable!("a circuit's angles use only the weights that it declares")
    }
}

/// Puts `label` on each target, with the target's index appended if the targets are not in ascending order.
fn label_targets(label: &str, targets: &[usize]) -> Labels {
    let mark = |position| if targets.is_sorted() { label.into() } else { format!("{label}:{position}") };
    targets.iter().enumerate().map(|(position, &qubit)| (qubit, mark(position))).collect()
}
