//! Export of circuits. The text uses only the standard library of its version.

use std::collections::BTreeMap;
use std::ops::Range;

use super::library::get_library_name;
use super::{Version, print};
use crate::circuit::Standard;
use crate::support::interrupt;
use crate::support::memory_limit::{self, Bytes};
use crate::{Circuit, Error, Expr, Gate, Instruction, Operation, Result, tuple};

/// Version 2 compares entire registers, so a gate is repeated for each value of the bits that its condition ignores.
const MAX_IGNORED_BITS: usize = 8;

impl Circuit {
    /// The circuit in OpenQASM. Qubit `k` is `q[k]`, and classical bits keep their order.
    ///
    /// Version 3 declares the inputs, and then the weights, as inputs. Version 2 needs a [bound](Self::bind)
    /// circuit, and drops the global phase. Neither has channels.
    pub fn to_qasm(&self, version: Version) -> Result<String> {
        let symbol_count = self.n_inputs() + self.n_weights();
        if version == Version::Two && symbol_count > 0 {
            return Err(Error::unsupported(
                format!("exporting a circuit with {symbol_count} inputs and weights to OpenQASM 2"),
                "it must be free of inputs and weights; bind it first or write version 3",
            ));
        }
        let circuit = self.rewrite(match version {
            Version::Two => is_unmodified_standard,
            Version::Three => |operation| is_unmodified_standard(operation) || supports_modifiers(operation),
        })?;
        let mut writer = Writer {
            output: String::new(),
            version,
            inputs: generate_names("x", self.n_inputs()),
            weights: generate_names("w", self.n_weights()),
            qubits: (0..self.n_qubits()).map(|qubit| format!("q[{qubit}]")).collect(),
            registers: partition_bits(&circuit, version),
        };
        writer.write_preamble(&circuit)?;
        for chunk in circuit.instructions().chunks(64) {
            interrupt::check()?;
            chunk.iter().try_for_each(|instruction| writer.write_instruction(instruction))?;
        }
        Ok(writer.output)
    }
}

fn as_standard(operation: &Operation) -> Option<&'static Standard> {
    if let Gate::Standard(gate) = operation.gate { Some(gate) } else { None }
}

fn is_unmodified_standard(operation: &Operation) -> bool {
    as_standard(operation).is_some() && operation.controls.is_empty() && !operation.adjoint
}

/// Importers disagree on the phases of `u`, `u2` and `u3`, which a control would make observable.
fn supports_modifiers(operation: &Operation) -> bool {
    as_standard(operation)
        .is_some_and(|gate| gate.angles.len() < 2 && get_library_name(Version::Three, gate.name).is_some())
        && !operation.qubits.is_empty()
}

/// Zero-padded names, since some importers sort inputs by name.
fn generate_names(prefix: &str, count: usize) -> Vec<String> {
    let digit_count = count.saturating_sub(1).to_string().len();
    (0..count).map(|index| format!("{prefix}_{index:0digit_count$}")).collect()
}

/// The bits of each classical register. In version 2, each condition is within one register of minimal size.
fn partition_bits(circuit: &Circuit, version: Version) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for instruction in circuit.instructions() {
        if let (Instruction::Conditional(..), Version::Two) = (instruction, version) {
            let bits = instruction.bits();
            spans.extend(bits.iter().min().zip(bits.iter().max()).map(|(&first, &last)| first..last + 1));
        }
    }
    spans.sort_unstable_by_key(|span| span.start);
    let mut registers: Vec<Range<usize>> = Vec::new();
    for span in spans.into_iter().chain(std::iter::once(circuit.n_bits()..circuit.n_bits())) {
        match registers.last_mut() {
            Some(last) if span.start < last.end => last.end = last.end.max(span.end),
            last => {
                let unconditioned = last.map_or(0, |last| last.end)..span.start;
                registers.extend([unconditioned, span].into_iter().filter(|bits| !bits.is_empty()));
            }
        }
    }
    registers
}

struct Writer {
    output: String,
    version: Version,
    inputs: Vec<String>,
    weights: Vec<String>,
    qubits: Vec<String>,
    registers: Vec<Range<usize>>,
}

impl Writer {
    fn write_preamble(&mut self, circuit: &Circuit) -> Result<()> {
        self.output += match self.version {
            Version::Two => "OPENQASM 2.0;\ninclude \"qelib1.inc\";\n",
            Version::Three => "OPENQASM 3.0;\ninclude \"stdgates.inc\";\n",
        };
        let referenced_gates = circuit.instructions().iter().filter_map(|instruction| match instruction {
            Instruction::Gate(operation) | Instruction::Conditional(_, operation) => as_standard(operation),
            _ => None,
        });
        let mut distinct = Vec::<&Standard>::new();
        for gate in referenced_gates {
            if !distinct.iter().any(|&other| std::ptr::eq(gate, other)) {
                distinct.push(gate);
            }
        }
        for (name, gate) in distinct.into_iter().map(|gate| (gate.name, gate)).collect::<BTreeMap<_, _>>() {
            if get_library_name(self.version, name).is_none() && !matches!(name, "rot" | "gphase") {
                self.write_definition(gate)?;
            }
        }
        let declare =
            |names: &[String]| String::from_iter(names.iter().map(|x| format!("input float[64] {x};\n")));
        self.output += &declare(&self.inputs);
        let mut remaining_weights = &self.weights[..];
        for group in circuit.weight_groups() {
            let (names, remainder) = remaining_weights.split_at(group.size());
            self.output +=
                &format!("// {:?}, of shape {}\n{}", group.name, tuple(&group.shape), declare(names));
            remaining_weights = remainder;
        }
        let (version, sizes) = (self.version, self.registers.iter().map(Range::len).enumerate());
        let bits = sizes.map(|(index, size)| ("creg", "bit", self.get_register_name(index), size));
        let lines = [("qreg", "qubit", "q".into(), self.qubits.len())].into_iter().chain(bits);
        let lines = lines.map(|(legacy_keyword, keyword, name, size)| match version {
            Version::Two => format!("{legacy_keyword} {name}[{size}];\n"),
            Version::Three => format!("{keyword}[{size}] {name};\n"),
        });
        self.output += &String::from_iter(lines);
        Ok(())
    }

    /// Defines a gate of the table that the library lacks, by its decomposition.
    fn write_definition(&mut self, gate: &'static Standard) -> Result<()> {
        let mut body = Circuit::new(gate.qubits())?;
        let angles = body.inputs(gate.angles.len())?;
        body.gate(gate.name, angles, 0..gate.qubits())?;
        let mut inner = Self {
            output: String::new(),
            version: self.version,
            // In alphabetical order, which is how some importers bind them.
            inputs: generate_names("t", gate.angles.len()),
            weights: Vec::new(),
            qubits: generate_names("a", gate.qubits()),
            registers: Vec::new(),
        };
        let is_cx =
            |operation: &Operation| is_unmodified_standard(operation) && operation.gate.name() == "cx";
        body.rewrite(is_cx)?
            .instructions()
            .iter()
            .try_for_each(|instruction| inner.write_instruction(instruction))?;
        let angles =
            if gate.angles.is_empty() { String::new() } else { format!("({})", inner.inputs.join(", ")) };
        let lines = String::from_iter(inner.output.lines().map(|line| format!("  {line}\n")));
        self.output += &format!("gate {}{angles} {} {{\n{lines}}}\n", gate.name, inner.qubits.join(", "));
        Ok(())
    }

    fn get_register_name(&self, index: usize) -> String {
        if self.registers.len() == 1 { "c".into() } else { format!("c{index}") }
    }

    /// The name and the bits of the register that contains `bit`.
    fn find_register(&self, bit: usize) -> (String, Range<usize>) {
        let index = self.registers.partition_point(|bits| bits.end <= bit);
        (self.get_register_name(index), self.registers[index].clone())
    }

    fn write_instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let previous_capacity = self.output.capacity();
        match *instruction {
            Instruction::Gate(ref operation) => self.write_operation("", operation, "")?,
            Instruction::Conditional(ref condition, ref operation) => {
                self.write_conditional(condition, operation)?
            }
            Instruction::Measure { qubit, bit } => {
                let (name, bits) = self.find_register(bit);
                let (qubit, bit) = (&self.qubits[qubit], format!("{name}[{}]", bit - bits.start));
                self.output += &match self.version {
                    Version::Two => format!("measure {qubit} -> {bit};\n"),
                    Version::Three => format!("{bit} = measure {qubit};\n"),
                };
            }
            Instruction::Reset(qubit) => self.output += &format!("reset {};\n", self.qubits[qubit]),
            Instruction::Channel(..) | Instruction::Superoperator(..) | Instruction::Encode(..) => {
                return Err(Error::unsupported(
                    format!("exporting {} to OpenQASM", instruction.name()),
                    "the circuit must be free of channels",
                ));
            }
        }
        if self.output.capacity() == previous_capacity {
            return Ok(());
        }
        memory_limit::require(Bytes(2.0 * self.output.capacity() as f64), |_| {
            ("the text of the circuit".into(), "bind the circuit first".into())
        })
    }

    fn write_conditional(&mut self, condition: &[(usize, bool)], operation: &Operation) -> Result<()> {
        let (Some(&(first, _)), Version::Two) = (condition.first(), self.version) else {
            let test =
                |&(bit, value): &(usize, bool)| format!("if ({}c[{bit}]) {{ ", if value { "" } else { "!" });
            // The nesting depth is limited, so a condition on the entire register is written as a number.
            let covers_register = self.registers.first().is_some_and(|bits| bits.len() == condition.len());
            return match encode_condition(condition, 0).filter(|_| covers_register && condition.len() > 1) {
                Some(number) => self.write_operation(&format!("if (c == {number}) {{ "), operation, " }"),
                None => {
                    let tests = String::from_iter(condition.iter().map(test));
                    self.write_operation(&tests, operation, &" }".repeat(condition.len()))
                }
            };
        };
        let (name, bits) = self.find_register(first);
        let (Some(mut numbers), true) = (
            encode_condition(condition, bits.start).map(|number| vec![number]),
            bits.len() < 64 && bits.len() - condition.len() <= MAX_IGNORED_BITS,
        ) else {
            return Err(Error::unsupported(
                format!("a condition on {} of {} bits in OpenQASM 2", condition.len(), bits.len()),
                format!(
                    "it must be within 63 bits, of which it ignores at most {MAX_IGNORED_BITS}; write version 3"
                ),
            ));
        };
        for ignored in bits.clone().filter(|bit| condition.iter().all(|(tested, _)| tested != bit)) {
            numbers =
                numbers.iter().flat_map(|&number| [number, number | 1 << (ignored - bits.start)]).collect();
        }
        numbers
            .iter()
            .try_for_each(|number| self.write_operation(&format!("if ({name} == {number}) "), operation, ""))
    }

    /// Writes the lines for a gate of the table, each between `prefix` and `suffix`.
    fn write_operation(&mut self, prefix: &str, operation: &Operation, suffix: &str) -> Result<()> {
        let (name, angles, version) = (operation.gate.name(), &operation.angles, self.version);
        let mut write_line = |name: &str, angles: &[Expr]| {
            self.output += prefix;
            for control in &operation.controls {
                self.output += if control.value { "ctrl @ " } else { "negctrl @ " };
            }
            self.output += if operation.adjoint { "inv @ " } else { "" };
            self.output += name;
            for (index, angle) in angles.iter().enumerate() {
                self.output += if index == 0 { "(" } else { ", " };
                print::write_angle(&mut self.output, angle, [&self.inputs, &self.weights])?;
            }
            self.output += if angles.is_empty() { "" } else { ")" };
            for (index, qubit) in operation.all_qubits().enumerate() {
                self.output.extend([if index == 0 { " " } else { ", " }, &self.qubits[qubit]]);
            }
            self.output.extend([";", suffix, "\n"]);
            Ok(())
        };
        match name {
            "rot" => (["rz", "ry", "rz"].into_iter().zip(angles.chunks(1)))
                .filter(|(_, angle)| angle[0].as_constant() != Some(0.0))
                .try_for_each(|(name, angle)| write_line(name, angle)),
            "gphase" if version == Version::Two || !prefix.is_empty() => Ok(()),
            _ => write_line(get_library_name(version, name).unwrap_or(name), angles),
        }
    }
}

/// The integer that a condition's bits encode, with bit `first` as the least significant, if it fits.
fn encode_condition(condition: &[(usize, bool)], first: usize) -> Option<u64> {
    let mut ones = condition.iter().filter(|&&(_, value)| value).map(|(bit, _)| bit - first);
    ones.try_fold(0, |number, index| (index < 63).then(|| number | 1 << index))
}
