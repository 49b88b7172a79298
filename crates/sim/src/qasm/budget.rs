//! The limits on the time and memory that expanding a program may use.

use std::cell::Cell;

use super::error::{ReadResult, fail_limit};
use super::{MAX_INSTRUCTIONS, STEPS_PER_INSTRUCTION};
use crate::support::interrupt;

/// The number of steps between two calls of the interrupt hook.
const INTERRUPT_CHECK_INTERVAL: usize = 1 << 16;

pub struct Budget {
    max_instructions: usize,
    instruction_count: Cell<usize>,
    step_count: Cell<usize>,
}

impl Budget {
    pub fn new(text_length: usize) -> Self {
        let max_instructions = MAX_INSTRUCTIONS + text_length;
        Self { max_instructions, instruction_count: Cell::new(0), step_count: Cell::new(0) }
    }

    /// Counts work that is about to be done. A step may retain at most 16 bytes.
    #[inline]
    pub fn add_steps(&self, step_count: usize) -> ReadResult<()> {
        let (previous, max_steps) = (self.step_count.get(), STEPS_PER_INSTRUCTION * self.max_instructions);
        let count = previous.saturating_add(step_count);
        self.step_count.set(count);
        if count > max_steps {
            return fail_limit(format!(
                "expanding the program takes more than the {max_steps} steps allowed"
            ));
        }
        if previous / INTERRUPT_CHECK_INTERVAL != count / INTERRUPT_CHECK_INTERVAL {
            interrupt::check()?;
        }
        Ok(())
    }

    /// Counts one instruction, and returns the total.
    pub fn add_instruction(&self) -> ReadResult<usize> {
        let (count, max) = (self.instruction_count.get() + 1, self.max_instructions);
        self.instruction_count.set(count);
        if count > max {
            return fail_limit(format!("the program expands to more than the {max} instructions allowed"));
        }
        Ok(count)
    }
}
