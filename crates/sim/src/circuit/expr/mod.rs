//! Angles, as expressions of a row's inputs and the shared weights.
//!
//! A sum of a million terms is a tree of depth one million, so no function here uses unbounded recursion.

mod function;
mod tape;

use std::sync::Arc;
use std::{fmt, ops};

use foldhash::{HashMap, HashMapExt};
pub use function::{Function, Operator};
use serde::{Deserialize, Serialize};
pub use tape::{Location, RowValues, Tape};

use crate::{Error, Result};

/// One node of an expression. `R` refers to an operand.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Node<R> {
    /// A number.
    Constant(f64),
    /// A column of the inputs.
    Input(usize),
    /// An index into the concatenated weight groups.
    Weight(usize),
    /// A function of one operand.
    Unary(Function, R),
    /// A function of two operands.
    Binary(Operator, R, R),
}

impl<R> Node<R> {
    /// The same node with each operand replaced.
    pub fn map<'a, T>(&'a self, mut replace: impl FnMut(&'a R) -> T) -> Node<T> {
        match self {
            Self::Constant(value) => Node::Constant(*value),
            Self::Input(index) => Node::Input(*index),
            Self::Weight(index) => Node::Weight(*index),
            Self::Unary(function, a) => Node::Unary(*function, replace(a)),
            Self::Binary(operator, a, b) => Node::Binary(*operator, replace(a), replace(b)),
        }
    }

    fn into_operands(self) -> impl Iterator<Item = R> {
        match self {
            Self::Unary(_, a) => [Some(a), None],
            Self::Binary(_, a, b) => [Some(a), Some(b)],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

/// An immutable expression, cheap to clone. Build one with `+ - * /` from a circuit's symbols and numbers.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Vec<Node<usize>>", try_from = "Vec<Node<usize>>")]
pub struct Expr(Arc<ExprData>);

struct ExprData {
    node: Node<Expr>,
    /// One more than the highest input and weight that occur, or 0 where none does.
    extent: [usize; 2],
}

impl Expr {
    /// Creates an expression with this root, folding constants.
    pub fn new(node: Node<Self>) -> Self {
        let node = match node.map(Self::as_constant) {
            Node::Unary(function, Some(a)) => Node::Constant(function.value(a)),
            Node::Binary(operator, Some(a), Some(b)) => Node::Constant(operator.value(a, b)),
            _ => node,
        };
        let extent = match node.map(|operand| operand.0.extent) {
            Node::Constant(_) => [0, 0],
            Node::Input(index) => [index.saturating_add(1), 0],
            Node::Weight(index) => [0, index.saturating_add(1)],
            Node::Unary(_, a) => a,
            Node::Binary(_, a, b) => [a[0].max(b[0]), a[1].max(b[1])],
        };
        Self(Arc::new(ExprData { node, extent }))
    }

    /// The root.
    pub fn node(&self) -> &Node<Self> {
        &self.0.node
    }

    /// The value, if no symbol occurs.
    pub fn as_constant(&self) -> Option<f64> {
        if let Node::Constant(value) = self.node() { Some(*value) } else { None }
    }

    /// The number of input columns that the expression needs: 0 if it is the same for every row.
    pub fn inputs_needed(&self) -> usize {
        self.0.extent[0]
    }

    /// The number of weights that the expression needs.
    pub fn weights_needed(&self) -> usize {
        self.0.extent[1]
    }

    /// `function(self)`.
    pub fn apply(&self, function: Function) -> Self {
        Self::new(Node::Unary(function, self.clone()))
    }

    /// `self` to the power `exponent`.
    pub fn pow(&self, exponent: impl Into<Self>) -> Self {
        Self::new(Node::Binary(Operator::Pow, self.clone(), exponent.into()))
    }

    /// `factor * self`, which adds no node when `factor` is 1.
    pub fn scaled(&self, factor: f64) -> Self {
        if factor == 1.0 { self.clone() } else { factor * self }
    }

    /// Computes a result for each root from the results for its operands, visiting a shared node once.
    pub fn fold<'a, T: Clone>(
        roots: impl IntoIterator<Item = &'a Self>,
        mut combine: impl FnMut(Node<T>) -> T,
    ) -> Vec<T> {
        let key = |expr: &Self| Arc::as_ptr(&expr.0);
        let mut results = HashMap::new();
        let mut stack = Vec::new();
        let mut visit = |root: &'a Self| {
            stack.push(root);
            while let Some(&top) = stack.last() {
                let mut operands = top.node().map(|operand| operand).into_operands();
                if let Some(operand) = operands.find(|operand| !results.contains_key(&key(operand))) {
                    stack.push(operand);
                    continue;
                }
                let node = top.node().map(|operand| T::clone(&results[&key(operand)]));
                results.entry(key(top)).or_insert_with(|| combine(node));
                stack.pop();
            }
            results[&key(root)].clone()
        };
        roots.into_iter().map(&mut visit).collect()
    }

    /// Differentiates each root in forward mode. `rate` returns the tangent of each non-constant input and weight.
    pub(crate) fn compute_tangents(roots: &[Self], rate: impl Fn(Node<()>) -> Option<Self>) -> Vec<Self> {
        let pairs = Self::fold(roots, |node: Node<(Self, Option<Self>)>| {
            let value = Self::new(node.map(|(operand, _)| operand.clone()));
            let tangent = match node {
                Node::Constant(_) => None,
                Node::Input(_) | Node::Weight(_) => rate(node.map(|_| ())),
                Node::Unary(function, (a, rate)) => {
                    rate.map(|rate| function.symbolic_derivative(&a, &value) * rate)
                }
                Node::Binary(operator, (a, tangent_a), (b, tangent_b)) => {
                    let terms =
                        operator.symbolic_derivatives(&a, &b, &value).into_iter().zip([tangent_a, tangent_b]);
                    terms.filter_map(|(derivative, rate)| Some(derivative * rate?)).reduce(|a, b| a + b)
                }
            };
            (value, tangent)
        });
        pairs.into_iter().map(|(_, tangent)| tangent.unwrap_or_else(|| 0.0.into())).collect()
    }

    /// The value for one row. The slices must cover the symbols that occur.
    pub fn evaluate(&self, inputs: &[f64], weights: &[f64]) -> f64 {
        Self::fold([self], |node| match node {
            Node::Constant(value) => value,
            Node::Input(index) => inputs[index],
            Node::Weight(index) => weights[index],
            Node::Unary(function, a) => function.value(a),
            Node::Binary(operator, a, b) => operator.value(a, b),
        })[0]
    }

    /// The expression as Python would write it, with `leaf` naming each number, input and weight.
    ///
    /// Subexpressions beyond a fixed node budget are shown as `...`.
    pub fn format_with(&self, leaf: &dyn Fn(Node<()>) -> String) -> String {
        self.format_with_budget(0, &mut 64, leaf)
    }

    fn format_with_budget(&self, outer: u8, budget: &mut usize, leaf: &dyn Fn(Node<()>) -> String) -> String {
        let Some(rest) = budget.checked_sub(1) else { return "...".into() };
        *budget = rest;
        let (precedence, text) = match self.node() {
            Node::Unary(function, a) => {
                (4, format!("{}({})", function.name(), a.format_with_budget(0, budget, leaf)))
            }
            Node::Binary(operator, a, b) => {
                let (precedence, left, right) = match operator {
                    Operator::Add | Operator::Sub => (1, 1, 2),
                    Operator::Mul | Operator::Div => (2, 2, 3),
                    Operator::Pow => (3, 4, 3),
                };
                let (a, b) =
                    (a.format_with_budget(left, budget, leaf), b.format_with_budget(right, budget, leaf));
                (precedence, format!("{a} {} {b}", operator.symbol()))
            }
            Node::Constant(value) if *value < 0.0 => (3, leaf(Node::Constant(*value))),
            node => (4, leaf(node.map(|_| ()))),
        };
        if precedence < outer { format!("({text})") } else { text }
    }
}

impl Drop for ExprData {
    fn drop(&mut self) {
        let take =
            |shared: &mut Self| std::mem::replace(&mut shared.node, Node::Constant(0.0)).into_operands();
        let mut stack: Vec<_> = take(self).collect();
        while let Some(expr) = stack.pop() {
            stack.extend(Arc::into_inner(expr.0).as_mut().map(take).into_iter().flatten());
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format_with(&|leaf| match leaf {
            Node::Input(index) => format!("x[{index}]"),
            Node::Weight(index) => format!("w[{index}]"),
            Node::Constant(value) => value.to_string(),
            Node::Unary(..) | Node::Binary(..) => unreachable!("only leaves are named"),
        }))
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<f64> for Expr {
    fn from(value: f64) -> Self {
        Self::new(Node::Constant(value))
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

/// The serialized form: nodes in topological order that refer to operands by index, with the root last.
impl From<Expr> for Vec<Node<usize>> {
    fn from(expr: Expr) -> Self {
        let mut nodes = Vec::new();
        Expr::fold([&expr], |node| {
            nodes.push(node);
            nodes.len() - 1
        });
        nodes
    }
}

impl TryFrom<Vec<Node<usize>>> for Expr {
    type Error = Error;

    fn try_from(nodes: Vec<Node<usize>>) -> Result<Self> {
        let invalid =
            |actual: String| Error::invalid("a stored expression", "a list of nodes, operands first", actual);
        let mut built: Vec<Self> = Vec::new();
        for node in nodes {
            if node.into_operands().any(|operand| operand >= built.len()) {
                return Err(invalid(format!("node {} before its operand", built.len())));
            }
            built.push(Self::new(node.map(|&operand| built[operand].clone())));
        }
        built.pop().ok_or_else(|| invalid("0 nodes".into()))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Into<Expr>> ops::$name<T> for Expr {
            type Output = Expr;
            fn $method(self, other: T) -> Expr {
                Expr::new(Node::Binary(Operator::$name, self, other.into()))
            }
        }
        impl<T: Into<Expr>> ops::$name<T> for &Expr {
            type Output = Expr;
            fn $method(self, other: T) -> Expr {
                self.clone().$method(other)
            }
        }
        impl ops::$name<&Expr> for f64 {
            type Output = Expr;
            fn $method(self, other: &Expr) -> Expr {
                Expr::from(self).$method(other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl ops::Neg for &Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        self.scaled(-1.0)
    }
}
