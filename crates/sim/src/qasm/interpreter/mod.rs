//! Partial evaluation of a program: classical code is executed, and quantum operations become instructions.
//!
//! A value that depends on measurements is a function of their outcomes. Both branches of a test on such a value are
//! executed, each under a *guard*: the condition that control reaches the current statement. Gates become conditional
//! on the guard, and an assignment selects between the new and the old value.

mod angle;
mod arithmetic;
mod bit_allocation;
mod bitwise;
mod cases;
mod cast;
mod control_flow;
mod declaration;
mod emitter;
mod expression;
mod gate;
mod index;
mod measurement;
mod power;
mod pragma;
mod variable;

use control_flow::Exits;
use emitter::Emitter;
use gate::GateContext;
use variable::Variable;

use super::budget::Budget;
use super::condition::{Condition, Diagram};
use super::dialect::Dialect;
use super::error::{ReadResult, fail};
use super::syntax::{Action, Slot, Statement, Storage};
use super::{Register, Source, Version};

pub struct Interpreter<'a> {
    text: &'a str,
    version: Version,
    /// Detected on first use, since that takes a pass over the text.
    dialect: Option<Dialect>,
    budget: &'a Budget,
    diagram: Diagram<'a>,
    emitter: Emitter<'a>,
    guard: Condition,
    exits: Exits,
    gate_context: GateContext,
    is_in_gate_argument: bool,
    variables: Vec<Variable>,
    /// The current value of each bit of the global registers.
    bits: Vec<Condition>,
    /// One more than the highest index in `bits` that has been read or written.
    accessed_bit_count: usize,
    /// The outcomes of measurements without a destination.
    unassigned_outcomes: Vec<Condition>,
    /// The global variables that have a bit pattern and are not bit registers.
    global_words: Vec<(String, Slot, Storage)>,
    input_names: Vec<String>,
    qubit_count: usize,
    qubit_registers: Vec<Register>,
    bit_registers: Vec<Register>,
}

impl<'a> Interpreter<'a> {
    /// Instructions beyond `capacity` are counted, but not stored.
    pub fn new(text: &'a str, budget: &'a Budget, capacity: usize) -> ReadResult<Self> {
        Ok(Self {
            text,
            version: Version::Three,
            dialect: None,
            budget,
            diagram: Diagram::new(budget),
            emitter: Emitter::new(budget, capacity)?,
            guard: Condition::TRUE,
            exits: Exits::default(),
            gate_context: GateContext::default(),
            is_in_gate_argument: false,
            variables: Vec::new(),
            bits: Vec::new(),
            accessed_bit_count: 0,
            unassigned_outcomes: Vec::new(),
            global_words: Vec::new(),
            input_names: Vec::new(),
            qubit_count: 0,
            qubit_registers: Vec::new(),
            bit_registers: Vec::new(),
        })
    }

    /// Executes a top-level statement.
    pub fn run(&mut self, statement: &Statement, version: Version) -> ReadResult<()> {
        self.version = version;
        self.execute_block(std::slice::from_ref(statement)).map_err(|error| error.or_at(self.emitter.offset))
    }

    /// Builds the circuit. The result is `None` if the instructions exceeded the capacity.
    pub fn finish(mut self, physical_qubit_count: usize) -> ReadResult<Option<Source>> {
        if physical_qubit_count > 0 {
            self.qubit_count = physical_qubit_count;
            self.qubit_registers.push(Register { name: "$".into(), size: physical_qubit_count });
        }
        if self.qubit_count == 0 {
            return fail("the program declares no qubits");
        }
        (self.guard, self.emitter.offset) = (Condition::TRUE, self.text.len());
        let outputs = self.write_outputs()?;
        let Self { emitter, input_names: inputs, qubit_registers: qubits, bit_registers: bits, .. } = self;
        let circuit = emitter.build_circuit(self.qubit_count, &outputs, self.accessed_bit_count)?;
        Ok(circuit.map(|circuit| Source { circuit, inputs, qubits, bits }))
    }

    fn get_dialect(&mut self) -> ReadResult<Dialect> {
        let dialect = self.dialect.map_or_else(|| Dialect::detect(self.text), Ok)?;
        Ok(*self.dialect.insert(dialect))
    }

    /// Executes statements until none is reachable. The body of an inverted gate is executed in reverse.
    fn execute_block(&mut self, body: &[Statement]) -> ReadResult<()> {
        for index in self.gate_context.iterate_in_order(body.len()) {
            if self.guard == Condition::FALSE {
                break;
            }
            self.execute(&body[index])?;
        }
        Ok(())
    }

    fn execute(&mut self, statement: &Statement) -> ReadResult<()> {
        // An error in the body of a gate is reported at the call, since the body may be built in.
        if !self.gate_context.is_in_definition {
            self.emitter.offset = statement.offset;
        }
        self.budget.add_steps(1)?;
        match &statement.action {
            Action::Gate(call) => self.execute_gate_call(call),
            Action::Reset(qubits) => self.execute_reset(qubits),
            Action::Measure(qubits) => self.execute_unassigned_measurement(qubits),
            Action::Idle(operands) => self.evaluate_all(operands).map(drop),
            Action::Unitary(matrix, targets) => self.execute_unitary(matrix, targets),
            Action::Noise(kind, arguments, targets) => self.execute_noise(kind, arguments, targets),
            Action::Declare(declaration, initializer) => {
                self.execute_declaration(declaration, initializer.as_ref())
            }
            Action::Alias(slot, registers) => self.execute_alias(*slot, registers),
            Action::Assign(destination, operator, value) => {
                self.execute_assignment(destination, *operator, value)
            }
            Action::Evaluate(expression) => self.evaluate(expression).map(drop),
            Action::Block(body) => self.execute_block(body),
            Action::If(test, true_body, false_body) => self.execute_if(test, true_body, false_body),
            Action::Switch(value, cases, default_body) => self.execute_switch(value, cases, default_body),
            Action::For(variable, values, body) => self.execute_for(variable, values, body),
            Action::While(test, body) => self.execute_while(test, body, statement.offset),
            Action::Break => self.exit_to(|exits| &mut exits.at_break),
            Action::Continue => self.exit_to(|exits| &mut exits.at_continue),
            Action::Return(value) => self.execute_return(value.as_ref()),
            Action::End => {
                self.guard = Condition::FALSE;
                Ok(())
            }
        }
    }
}
