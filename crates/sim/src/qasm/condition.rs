//! Boolean functions of measurement outcomes, as a reduced ordered binary decision diagram (Bryant, 1986).
//!
//! The form is canonical, so a function that does not depend on any outcome is one of the two constants. The paths
//! to `TRUE` are mutually exclusive, so a gate that is repeated under each of them acts at most once.

use foldhash::HashMap;

use super::budget::Budget;
use super::error::{ReadResult, fail_limit};

/// The maximum number of paths of a condition, and of values that an expression may take.
pub const MAX_CASES: usize = 256;

/// The maximum recursion depth of an operation, which is at most the number of outcomes in its operands.
const MAX_DEPTH: usize = 1024;

/// The cost of a node and its two table entries.
const STEPS_PER_NODE: usize = 8;

/// Outcome indices, each with the value that it must have.
pub type Path = Vec<(usize, bool)>;

/// The index of a node in a [`Diagram`]. The default is `FALSE`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Condition(u32);

impl Condition {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn as_constant(self) -> Option<bool> {
        (self.0 < 2).then_some(self == Self::TRUE)
    }
}

impl From<bool> for Condition {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    /// One more than the index of the tested outcome, or 0 for a constant. Children have lower levels.
    level: u32,
    /// The function where the outcome is 0, and where it is 1.
    children: [Condition; 2],
}

pub struct Diagram<'a> {
    budget: &'a Budget,
    nodes: Vec<Node>,
    unique_table: HashMap<Node, Condition>,
    select_cache: HashMap<[Condition; 3], Condition>,
}

impl<'a> Diagram<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        let nodes = [false, true].map(|value| Node { level: 0, children: [value.into(); 2] }).into();
        Self { budget, nodes, unique_table: HashMap::default(), select_cache: HashMap::default() }
    }

    /// The condition that the outcome with this index is 1.
    pub fn add_outcome(&mut self, outcome: usize) -> Condition {
        self.intern(Node { level: outcome as u32 + 1, children: [Condition::FALSE, Condition::TRUE] })
    }

    /// The inverse of [`add_outcome`](Self::add_outcome).
    pub fn as_outcome(&self, condition: Condition) -> Option<usize> {
        let node = self.get_node(condition);
        (node.children == [Condition::FALSE, Condition::TRUE]).then(|| node.level as usize - 1)
    }

    /// `if test { if_true } else { if_false }`.
    pub fn select(
        &mut self,
        test: Condition,
        if_true: Condition,
        if_false: Condition,
    ) -> ReadResult<Condition> {
        self.select_within([test, if_true, if_false], MAX_DEPTH)
    }

    pub fn not(&mut self, a: Condition) -> ReadResult<Condition> {
        self.select(a, Condition::FALSE, Condition::TRUE)
    }

    pub fn and(&mut self, a: Condition, b: Condition) -> ReadResult<Condition> {
        self.select(a, b, Condition::FALSE)
    }

    pub fn or(&mut self, a: Condition, b: Condition) -> ReadResult<Condition> {
        self.select(a, Condition::TRUE, b)
    }

    pub fn xor(&mut self, a: Condition, b: Condition) -> ReadResult<Condition> {
        let not_b = self.not(b)?;
        self.select(a, not_b, b)
    }

    /// The conjunction. It is built from the lowest level up, so that each single outcome adds one node.
    pub fn all(&mut self, mut conditions: Vec<Condition>) -> ReadResult<Condition> {
        conditions.sort_by_key(|&condition| self.get_node(condition).level);
        conditions.into_iter().try_fold(Condition::TRUE, |rest, condition| self.and(condition, rest))
    }

    /// The paths from `condition` to `TRUE`.
    pub fn list_paths(&self, condition: Condition) -> ReadResult<Vec<Path>> {
        let (mut paths, mut path) = (Vec::new(), Path::new());
        // Each entry has a node, the length of the path to its parent, and the edge from that parent.
        let mut stack = vec![(condition, 0, None)];
        while let Some((condition, length, edge)) = stack.pop() {
            path.truncate(length);
            path.extend(edge);
            let Node { level, children } = self.get_node(condition);
            match condition.as_constant() {
                Some(false) => {}
                Some(true) => {
                    check_case_count(paths.len() + 1)?;
                    self.budget.add_steps(1 + path.len())?;
                    paths.push(path.clone());
                }
                None => stack.extend([true, false].map(|value| {
                    (children[usize::from(value)], path.len(), Some((level as usize - 1, value)))
                })),
            }
        }
        Ok(paths)
    }

    fn get_node(&self, condition: Condition) -> Node {
        self.nodes[condition.0 as usize]
    }

    fn intern(&mut self, node: Node) -> Condition {
        if node.children[0] == node.children[1] {
            return node.children[0];
        }
        *self.unique_table.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Condition(self.nodes.len() as u32 - 1)
        })
    }

    fn select_within(&mut self, operands: [Condition; 3], depth: usize) -> ReadResult<Condition> {
        match operands {
            [Condition::TRUE, result, _]
            | [Condition::FALSE, _, result]
            | [result, Condition::TRUE, Condition::FALSE] => return Ok(result),
            [_, a, b] if a == b => return Ok(a),
            _ if depth == 0 => {
                return fail_limit(format!("a condition may combine at most {MAX_DEPTH} measured bits"));
            }
            _ => {}
        }
        if let Some(&result) = self.select_cache.get(&operands) {
            return Ok(result);
        }
        self.budget.add_steps(STEPS_PER_NODE)?;
        let level = operands.iter().fold(0, |level, &operand| level.max(self.get_node(operand).level));
        let mut children = [Condition::FALSE; 2];
        for (value, child) in children.iter_mut().enumerate() {
            let cofactors = operands.map(|operand| match self.get_node(operand) {
                node if node.level == level => node.children[value],
                _ => operand,
            });
            *child = self.select_within(cofactors, depth - 1)?;
        }
        let result = self.intern(Node { level, children });
        self.select_cache.insert(operands, result);
        Ok(result)
    }
}

pub fn check_case_count(count: usize) -> ReadResult<()> {
    if count > MAX_CASES {
        return fail_limit(format!(
            "a condition or value that depends on measurements has more than the {MAX_CASES} cases allowed"
        ));
    }
    Ok(())
}
