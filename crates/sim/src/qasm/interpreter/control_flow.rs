//! Branches, loops and subroutines.

use std::mem;

use foldhash::HashSet;

use super::Interpreter;
use crate::qasm::condition::Condition;
use crate::qasm::error::{ReadResult, fail, fail_at};
use crate::qasm::syntax::{BinaryOperator, Declaration, Expression, Statement, Storage, Subroutine};
use crate::qasm::value::Value;

/// The conditions under which control has left the innermost loop and subroutine.
#[derive(Default)]
pub struct Exits {
    pub at_break: Condition,
    pub at_continue: Condition,
    at_return: Condition,
    return_values: Vec<(Condition, Value)>,
}

impl Interpreter<'_> {
    /// Runs `body` with `condition` added to the guard, unless that is never true.
    pub(super) fn with_condition(
        &mut self,
        condition: Condition,
        body: impl FnOnce(&mut Self) -> ReadResult<()>,
    ) -> ReadResult<()> {
        let (outer, inner) = (self.guard, self.diagram.and(condition, self.guard)?);
        if inner == Condition::FALSE {
            return Ok(());
        }
        self.guard = inner;
        body(self)?;
        // The body narrows the guard if it executes `break`, `continue`, `return` or `end`.
        self.guard =
            if self.guard == inner { outer } else { self.diagram.select(condition, self.guard, outer)? };
        Ok(())
    }

    /// Skips the statements up to the point at which the selected exit is merged into the guard.
    pub(super) fn exit_to(&mut self, select_exit: fn(&mut Exits) -> &mut Condition) -> ReadResult<()> {
        let exit = select_exit(&mut self.exits);
        *exit = self.diagram.or(mem::take(&mut self.guard), *exit)?;
        Ok(())
    }

    /// Runs `body`, and resumes after it wherever it took the selected exit.
    fn with_exit(
        &mut self,
        select_exit: fn(&mut Exits) -> &mut Condition,
        body: impl FnOnce(&mut Self) -> ReadResult<()>,
    ) -> ReadResult<()> {
        let outer = mem::take(select_exit(&mut self.exits));
        body(self)?;
        let exit = mem::replace(select_exit(&mut self.exits), outer);
        self.guard = self.diagram.or(exit, self.guard)?;
        Ok(())
    }

    pub(super) fn execute_if(
        &mut self,
        test: &Expression,
        true_body: &[Statement],
        false_body: &[Statement],
    ) -> ReadResult<()> {
        let condition = self.evaluate_condition(test)?;
        self.with_condition(condition, |this| this.execute_block(true_body))?;
        if false_body.is_empty() {
            return Ok(());
        }
        let negation = self.diagram.not(condition)?;
        self.with_condition(negation, |this| this.execute_block(false_body))
    }

    pub(super) fn execute_switch(
        &mut self,
        value: &Expression,
        cases: &[(Vec<Expression>, Vec<Statement>)],
        default_body: &[Statement],
    ) -> ReadResult<()> {
        let (value, offset) = (self.evaluate(value)?, self.emitter.offset);
        let (mut seen_labels, mut is_default) = (HashSet::default(), Condition::TRUE);
        for (labels, body) in cases {
            let mut is_match = Condition::FALSE;
            self.emitter.offset = offset;
            for label in labels {
                let label = self.evaluate_integer(label, "a case label")?;
                if !seen_labels.insert(label) {
                    return fail(format!("the case labels of a switch must be distinct; got {label} twice"));
                }
                let is_equal = self.apply_binary(BinaryOperator::EQUAL, &value, &label.into())?;
                let is_equal = self.convert_to_condition(&is_equal)?;
                is_match = self.diagram.or(is_equal, is_match)?;
            }
            self.with_condition(is_match, |this| this.execute_block(body))?;
            is_default = self.diagram.select(is_match, Condition::FALSE, is_default)?;
        }
        self.with_condition(is_default, |this| this.execute_block(default_body))
    }

    pub(super) fn execute_for(
        &mut self,
        variable: &Declaration,
        values: &Expression,
        body: &[Statement],
    ) -> ReadResult<()> {
        let (values, offset) = (self.evaluate(values)?, self.emitter.offset);
        let variable_type = self.evaluate_type(&variable.declared_type)?;
        let progression = match &values {
            Value::Range(range) => Some(self.resolve_range(range, None)?),
            _ => None,
        };
        let count = match progression {
            Some(progression) => progression.count,
            None => self.get_length(&values, "the values of a for loop")?,
        };
        self.with_exit(
            |exits| &mut exits.at_break,
            |this| {
                for index in this.gate_context.iterate_in_order(count) {
                    if this.guard == Condition::FALSE {
                        break;
                    }
                    this.emitter.offset = offset;
                    let value = match progression {
                        Some(progression) => progression.get_term(index).into(),
                        None => this.index(&values, &[(index as i128).into()])?,
                    };
                    let value = this.cast(&value, variable_type)?;
                    this.bind(variable.slot, value, variable_type);
                    this.execute_iteration(body)?;
                }
                Ok(())
            },
        )
    }

    fn execute_iteration(&mut self, body: &[Statement]) -> ReadResult<()> {
        self.with_exit(|exits| &mut exits.at_continue, |this| this.execute_block(body))
    }

    /// Unrolls the loop until its condition is false for all measurement outcomes.
    pub(super) fn execute_while(
        &mut self,
        test: &Expression,
        body: &[Statement],
        offset: usize,
    ) -> ReadResult<()> {
        let unroll = |this: &mut Self| {
            while this.guard != Condition::FALSE {
                this.emitter.offset = offset;
                let condition = this.evaluate_condition(test)?;
                let negation = this.diagram.not(condition)?;
                this.with_condition(negation, |this| this.exit_to(|exits| &mut exits.at_break))?;
                this.execute_iteration(body)?;
            }
            Ok(())
        };
        self.with_exit(|exits| &mut exits.at_break, unroll).or_else(|error| match error.as_limit() {
            Some(limit) => fail_at(
                offset,
                format!("a while loop must end after a bounded number of iterations for all measurement outcomes: {limit}"),
            ),
            None => Err(error),
        })
    }

    pub(super) fn execute_return(&mut self, value: Option<&Expression>) -> ReadResult<()> {
        if let Some(value) = value {
            let value = self.evaluate(value)?;
            self.exits.return_values.push((self.guard, value));
        }
        self.exit_to(|exits| &mut exits.at_return)
    }

    pub(super) fn call_subroutine(
        &mut self,
        subroutine: &Subroutine,
        arguments: &[Expression],
    ) -> ReadResult<Value> {
        self.bind_parameters(subroutine, arguments)?;
        let (offset, was_in_gate_argument) = (self.emitter.offset, mem::take(&mut self.is_in_gate_argument));
        let outer_values = mem::take(&mut self.exits.return_values);
        self.with_exit(|exits| &mut exits.at_return, |this| this.execute_block(&subroutine.body))?;
        let return_values = mem::replace(&mut self.exits.return_values, outer_values);
        (self.emitter.offset, self.is_in_gate_argument) = (offset, was_in_gate_argument);

        // Mutable arrays may not overlap, so copying them back is equivalent to passing references.
        for (parameter, argument) in subroutine.parameters.iter().zip(arguments) {
            if parameter.storage == Storage::Reference {
                let value = self.variables[parameter.slot].value.clone();
                self.assign(argument, &value)?;
            }
        }
        self.merge_return_values(subroutine, return_values)
    }

    fn bind_parameters(&mut self, subroutine: &Subroutine, arguments: &[Expression]) -> ReadResult<()> {
        let mut qubits = Vec::new();
        for (parameter, value) in subroutine.parameters.iter().zip(self.evaluate_all(arguments)?) {
            if let Value::Qubits(indices) = &value {
                self.budget.add_steps(indices.as_slice().len())?;
                qubits.extend_from_slice(indices.as_slice());
            }
            self.initialize_variable(parameter, Some(value))?;
        }
        self.emitter.check_distinct(&subroutine.name, &qubits)
    }

    fn merge_return_values(
        &mut self,
        subroutine: &Subroutine,
        mut values: Vec<(Condition, Value)>,
    ) -> ReadResult<Value> {
        let Some(return_type) = &subroutine.return_type else {
            return match values.first() {
                Some((_, value)) => {
                    fail(format!("{} has no return type, but returns {value}", subroutine.name))
                }
                None => Ok(Value::Void),
            };
        };
        let (return_type, mut has_no_value) = (self.evaluate_type(return_type)?, self.guard);
        for (condition, value) in &mut values {
            *value = self.cast(value, return_type)?;
            has_no_value = self.diagram.select(*condition, Condition::FALSE, has_no_value)?;
        }
        if has_no_value != Condition::FALSE {
            return fail(format!("{} must return a value of type {return_type}", subroutine.name));
        }
        // There is no value if every path executed `end`, and then the result has no effect.
        if values.is_empty() { Ok(Value::zero(return_type)) } else { self.merge_cases(values) }
    }
}
