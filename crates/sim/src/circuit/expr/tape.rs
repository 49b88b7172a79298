//! Many expressions, flattened for evaluation and differentiation on many rows.

use std::ops::AddAssign;

use foldhash::{HashMap, HashMapExt};
use ndarray::{ArrayView2, ArrayViewMut2, aview_mut1, aview1};

use super::{Expr, Function, Node, Operator};

/// The location of a value on a [`Tape`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Location {
    /// Among the values that are the same for every row.
    Shared(usize),
    /// Among the values that depend on a row's inputs.
    Row(usize),
}

/// Expressions in evaluation order. Equal subexpressions are computed once, and those without inputs once
/// for all rows.
///
/// Gradients are pulled back in two stages that mirror evaluation: [`pull_rows`](Self::pull_rows) for each chunk of the
/// batch, and then [`pull_shared`](Self::pull_shared).
#[derive(Debug, Clone, Default)]
pub struct Tape {
    shared: Vec<Node<usize>>,
    per_row: Vec<RowNode>,
    roots: Vec<Location>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum RowNode {
    Input(usize),
    Broadcast(usize),
    Unary(Function, usize),
    Binary(Operator, usize, usize),
}

/// A number for each per-row node of a [`Tape`] and each row of a chunk: values, or their gradients.
#[derive(Debug, Clone, Default)]
pub struct RowValues {
    rows: usize,
    data: Vec<f64>,
}

impl RowValues {
    /// The numbers of the node at `Location::Row(node)`.
    pub fn node_values(&self, node: usize) -> &[f64] {
        &self.data[node * self.rows..][..self.rows]
    }

    /// The numbers of the node at `Location::Row(node)`, for writing.
    pub fn node_values_mut(&mut self, node: usize) -> &mut [f64] {
        &mut self.data[node * self.rows..][..self.rows]
    }

    /// Resets to zeros with the shape of `other`.
    pub fn zero_like(&mut self, other: &Self) {
        self.rows = other.rows;
        self.data.clear();
        self.data.resize(other.data.len(), 0.0);
    }
}

/// Runs `$body` with `$operator` known at compile time, so that the loop in it is vectorized.
macro_rules! specialize {
    ($operator:ident, $body:expr) => {
        specialize!($operator, $body, Add Sub Mul Div Pow)
    };
    ($operator:ident, $body:expr, $($name:ident)*) => {
        match $operator {
            $(Operator::$name => {
                let $operator = Operator::$name;
                $body
            })*
        }
    };
}

impl Tape {
    /// Flattens `roots`.
    pub fn new<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Self {
        let (mut shared, mut per_row) = (Vec::new(), Vec::new());
        let (mut seen_shared, mut seen_per_row) = (HashMap::new(), HashMap::new());
        let mut add_shared = |node: Node<usize>| {
            let key = match node {
                Node::Constant(value) => (None, Some(value.to_bits())),
                Node::Input(index) | Node::Weight(index) => (Some(RowNode::Input(index)), None),
                Node::Unary(function, a) => (Some(RowNode::Unary(function, a)), None),
                Node::Binary(operator, a, b) => (Some(RowNode::Binary(operator, a, b)), None),
            };
            Location::Shared(*seen_shared.entry(key).or_insert_with(|| {
                shared.push(node);
                shared.len() - 1
            }))
        };
        let mut add_row = |node: RowNode| {
            *seen_per_row.entry(node).or_insert_with(|| {
                per_row.push(node);
                per_row.len() - 1
            })
        };
        let roots = Expr::fold(roots, |node| match node {
            Node::Constant(value) => add_shared(Node::Constant(value)),
            Node::Weight(index) => add_shared(Node::Weight(index)),
            Node::Input(index) => Location::Row(add_row(RowNode::Input(index))),
            Node::Unary(function, Location::Shared(a)) => add_shared(Node::Unary(function, a)),
            Node::Unary(function, Location::Row(a)) => Location::Row(add_row(RowNode::Unary(function, a))),
            Node::Binary(operator, Location::Shared(a), Location::Shared(b)) => {
                add_shared(Node::Binary(operator, a, b))
            }
            Node::Binary(operator, a, b) => {
                let [a, b] = [a, b].map(|operand| match operand {
                    Location::Shared(node) => add_row(RowNode::Broadcast(node)),
                    Location::Row(node) => node,
                });
                Location::Row(add_row(RowNode::Binary(operator, a, b)))
            }
        });
        Self { shared, per_row, roots }
    }

    /// The location of each root's value.
    pub fn roots(&self) -> &[Location] {
        &self.roots
    }

    /// The number of values per row.
    pub fn row_len(&self) -> usize {
        self.per_row.len()
    }

    /// The values that are the same for every row.
    pub fn evaluate_shared(&self, weights: &[f64]) -> Vec<f64> {
        let mut values: Vec<f64> = Vec::with_capacity(self.shared.len());
        for node in &self.shared {
            values.push(match *node {
                Node::Constant(value) => value,
                Node::Weight(index) => weights[index],
                Node::Unary(function, a) => function.value(values[a]),
                Node::Binary(operator, a, b) => operator.value(values[a], values[b]),
                Node::Input(_) => unreachable!("inputs are per row"),
            });
        }
        values
    }

    /// Computes into `values` the per-row values for the rows of `inputs`.
    pub fn evaluate_rows(&self, shared: &[f64], inputs: ArrayView2<'_, f64>, values: &mut RowValues) {
        let row_count = inputs.nrows();
        values.rows = row_count;
        values.data.resize(self.per_row.len() * row_count, 0.0);
        for (index, node) in self.per_row.iter().enumerate() {
            let (earlier, rest) = values.data.split_at_mut(index * row_count);
            let (out, of) = (&mut rest[..row_count], |node: usize| &earlier[node * row_count..][..row_count]);
            match *node {
                RowNode::Input(column) => aview_mut1(out).assign(&inputs.column(column)),
                RowNode::Broadcast(node) => out.fill(shared[node]),
                RowNode::Unary(function, a) => {
                    out.iter_mut().zip(of(a)).for_each(|(y, a)| *y = function.value(*a))
                }
                RowNode::Binary(operator, a, b) => specialize!(
                    operator,
                    out.iter_mut().zip(of(a)).zip(of(b)).for_each(|((y, a), b)| *y = operator.value(*a, *b))
                ),
            }
        }
    }

    /// Pulls `gradients`, seeded at the roots, back to `inputs` and to the shared values, adding to both.
    pub fn pull_rows(
        &self,
        values: &RowValues,
        gradients: &mut RowValues,
        shared: &mut [f64],
        mut inputs: ArrayViewMut2<'_, f64>,
    ) {
        let row_count = values.rows;
        for (index, node) in self.per_row.iter().enumerate().rev() {
            let (earlier, rest) = gradients.data.split_at_mut(index * row_count);
            let (upstream, y) = (&rest[..row_count], values.node_values(index));
            match *node {
                RowNode::Input(column) => inputs.column_mut(column).add_assign(&aview1(upstream)),
                RowNode::Broadcast(node) => shared[node] += upstream.iter().sum::<f64>(),
                RowNode::Unary(function, a) => {
                    let (x, out) = (values.node_values(a), &mut earlier[a * row_count..][..row_count]);
                    (0..row_count).for_each(|r| {
                        out[r] += apply_chain_rule(upstream[r], function.derivative(x[r], y[r]))
                    });
                }
                RowNode::Binary(operator, a, b) => {
                    let (left, right) = (values.node_values(a), values.node_values(b));
                    for (operand_index, operand) in [a, b].into_iter().enumerate() {
                        let out = &mut earlier[operand * row_count..][..row_count];
                        specialize!(
                            operator,
                            (0..row_count).for_each(|r| out[r] += apply_chain_rule(
                                upstream[r],
                                operator.derivatives(left[r], right[r], y[r])[operand_index]
                            ))
                        );
                    }
                }
            }
        }
    }

    /// Pulls the `gradients` of the shared `values` back to `weights`, adding to them.
    pub fn pull_shared(&self, values: &[f64], gradients: &mut [f64], weights: &mut [f64]) {
        for (index, node) in self.shared.iter().enumerate().rev() {
            let (upstream, y) = (gradients[index], values[index]);
            match *node {
                Node::Weight(weight) => weights[weight] += upstream,
                Node::Unary(function, a) => {
                    gradients[a] += apply_chain_rule(upstream, function.derivative(values[a], y))
                }
                Node::Binary(operator, a, b) => {
                    let derivatives = operator.derivatives(values[a], values[b], y);
                    gradients[a] += apply_chain_rule(upstream, derivatives[0]);
                    gradients[b] += apply_chain_rule(upstream, derivatives[1]);
                }
                Node::Constant(_) | Node::Input(_) => {}
            }
        }
    }
}

/// Applies the chain rule. A zero `gradient` propagates as zero, even if `derivative` is infinite.
#[inline]
fn apply_chain_rule(gradient: f64, derivative: f64) -> f64 {
    if gradient == 0.0 { 0.0 } else { gradient * derivative }
}
