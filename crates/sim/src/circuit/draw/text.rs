//! Circuits as text, with one line for each qubit.

use super::Labels;
use crate::Circuit;

impl Circuit {
    /// Draws a text diagram, wrapped at `width` characters.
    ///
    /// `●` is a control on `|1>`, `○` a control on `|0>`, `◐` a qubit that chooses an angle, and `†` an adjoint.
    ///
    /// ```
    /// let mut circuit = ketlearn_sim::Circuit::new(2)?;
    /// let x = circuit.inputs(1)?;
    /// circuit.gate("ry", x, [0])?.gate("cx", [], [0, 1])?;
    /// assert_eq!(circuit.draw(80), "0: ─RY(x[0])─╭●─\n1: ──────────╰X─");
    /// # Ok::<(), ketlearn_sim::Error>(())
    /// ```
    pub fn draw(&self, width: usize) -> String {
        let digit_count = (self.qubits - 1).to_string().len();
        let blank = || (0..self.qubits).map(|qubit| format!("{qubit:>digit_count$}: ─")).collect::<Vec<_>>();
        let margin = digit_count + 3;
        let (mut pages, mut lines, mut used) = (Vec::new(), blank(), margin);
        for column in self.layout_columns() {
            let column = Vec::from_iter(column.into_iter().flat_map(add_connectors));
            let length = column.iter().map(|(_, mark)| mark.chars().count() + 1).max().unwrap_or(0);
            if used > margin && used + length > width {
                pages.push(std::mem::replace(&mut lines, blank()).join("\n"));
                used = margin;
            }
            let mut cells = vec![""; self.qubits];
            column.iter().for_each(|(qubit, mark)| cells[*qubit] = mark);
            for (line, cell) in lines.iter_mut().zip(cells) {
                *line += cell;
                line.extend(std::iter::repeat_n('─', length - cell.chars().count()));
            }
            used += length;
        }
        pages.push(lines.join("\n"));
        pages.join("\n\n")
    }
}

/// Adds a vertical connector from the top label to the bottom label, crossing the wires between them.
fn add_connectors(marks: Labels) -> Labels {
    let [(top, _), .., (bottom, _)] = marks[..] else { return marks };
    let mut span: Labels = (top..=bottom).map(|qubit| (qubit, "│".into())).collect();
    for (qubit, mark) in marks {
        let bracket = if qubit == top {
            '╭'
        } else if qubit == bottom {
            '╰'
        } else {
            '├'
        };
        span[qubit - top].1 = format!("{bracket}{mark}");
    }
    span
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Control, Operation};

    #[test]
    fn controls_adjoints_and_weight_groups_are_shown() {
        let mut circuit = Circuit::new(3).unwrap();
        circuit.weights("bias", &[]).unwrap();
        let w = circuit.weights("weights", &[2, 3]).unwrap();
        let rotation = Operation::named("ry", [&w[5] * 0.5], [0]).unwrap();
        circuit.append(rotation.controlled([Control { qubit: 2, value: false }]).inverse()).unwrap();
        circuit.gate("ccx", [], [0, 2, 1]).unwrap().gate("rzx", [1.0.into()], [2, 1]).unwrap();
        let expected = [
            "0: ─╭RY†(w[1,2] * 0.5)─╭●───────────",
            "1: ─│──────────────────├X─╭RZX(1):1─",
            "2: ─╰○─────────────────╰●─╰RZX(1):0─",
        ];
        assert_eq!(circuit.draw(80), expected.join("\n"));
    }

    #[test]
    fn long_circuit_wraps() {
        let mut circuit = Circuit::new(1).unwrap();
        circuit.gate("h", [], [0]).unwrap().gate("t", [], [0]).unwrap().gate("x", [], [0]).unwrap();
        assert_eq!(circuit.draw(8), "0: ─H─T─\n\n0: ─X─");
    }
}
