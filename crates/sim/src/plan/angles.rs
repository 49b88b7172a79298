//! The distinct angles of a plan.

use foldhash::{HashMap, HashMapExt};

use crate::circuit::expr::{Location, RowValues, Tape};
use crate::{Error, Expr, Result};

/// The index of a distinct angle. Constants come first, then weight-only angles, then per-row angles.
pub type Slot = usize;

/// The distinct angles of a plan, and the tape that computes them.
pub struct Angles {
    /// The tape.
    pub tape: Tape,
    /// The tape's node for each slot.
    nodes: Vec<usize>,
    expressions: Vec<Expr>,
    slots: Vec<Slot>,
    constants: usize,
    shared: usize,
}

impl Angles {
    /// Assigns a slot to each of `angles`. Equal angles get the same slot.
    pub fn new<'a>(angles: impl Iterator<Item = &'a Expr>) -> Self {
        let angles: Vec<_> = angles.collect();
        let tape = Tape::new(angles.iter().copied());
        let rank = |angle: &Expr| usize::from(angle.as_constant().is_none()) + angle.inputs_needed().min(1);
        let (mut nodes, mut expressions, mut slot_of) = (Vec::new(), Vec::new(), HashMap::new());
        let [constants, shared, _] = [0, 1, 2].map(|current_rank| {
            for (&angle, &location) in
                angles.iter().zip(tape.roots()).filter(|(angle, _)| rank(angle) == current_rank)
            {
                slot_of.entry(location).or_insert_with(|| {
                    let (Location::Shared(node) | Location::Row(node)) = location;
                    nodes.push(node);
                    expressions.push(angle.clone());
                    nodes.len() - 1
                });
            }
            nodes.len()
        });
        let slots = tape.roots().iter().map(|location| slot_of[location]).collect();
        Self { tape, nodes, expressions, slots, constants, shared }
    }

    /// The slot of each angle passed to [`new`](Self::new), in order.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The angle of each slot.
    pub fn expressions(&self) -> &[Expr] {
        &self.expressions
    }

    /// The number of slots.
    #[allow(clippy::len_without_is_empty, reason = "no caller needs is_empty")]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The number of slots that are the same for all rows.
    pub fn shared_count(&self) -> usize {
        self.shared
    }

    /// Whether a slot needs no gradient.
    pub fn is_constant(&self, slot: Slot) -> bool {
        slot < self.constants
    }

    /// A slot's node, among the tape's shared or per-row values.
    pub fn node(&self, slot: Slot) -> usize {
        self.nodes[slot]
    }

    /// The shared slots' angles, from the tape's shared values. It fails if one is not finite.
    pub fn shared_angles(&self, values: &[f64]) -> Result<Vec<f64>> {
        let angles: Vec<_> = self.nodes[..self.shared].iter().map(|&node| values[node]).collect();
        Error::check_finite(angles.iter().copied(), |slot| format!("the angle {}", self.expressions[slot]))?;
        Ok(angles)
    }

    /// A per-row slot's angles for the rows from `first_row` on. It fails if one is not finite.
    pub fn row_angles<'a>(&self, slot: Slot, values: &'a RowValues, first_row: usize) -> Result<&'a [f64]> {
        let angles = values.node_values(self.nodes[slot]);
        if !angles.iter().fold(true, |finite, angle| finite & angle.is_finite()) {
            let name = |row| format!("in row {}, the angle {}", first_row + row, self.expressions[slot]);
            Error::check_finite(angles.iter().copied(), name)?;
        }
        Ok(angles)
    }
}
