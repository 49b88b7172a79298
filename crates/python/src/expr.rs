//! Bindings for `ketlearn.Expression`.

use ketlearn_sim::circuit::expr::{Function, Node, Operator};
use ketlearn_sim::{self as sim, Error};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::error::Result;
use crate::json;

/// An expression of inputs and weights.
#[pyclass(module = "ketlearn._core", frozen, from_py_object)]
#[derive(Clone)]
pub struct Expr(pub sim::Expr);

impl Expr {
    /// Wraps each expression for Python.
    pub fn wrap(expressions: impl IntoIterator<Item = sim::Expr>) -> Vec<Self> {
        expressions.into_iter().map(Self).collect()
    }

    /// Unwraps each expression.
    pub fn unwrap(expressions: Vec<Self>) -> Vec<sim::Expr> {
        expressions.into_iter().map(|expression| expression.0).collect()
    }

    /// Creates an expression, and rejects a non-finite result of constant folding.
    fn new_finite(node: Node<sim::Expr>) -> Result<Self> {
        let expression = sim::Expr::new(node);
        Error::check_finite(expression.as_constant(), |_| "a number in an angle".into())?;
        Ok(Self(expression))
    }
}

#[pymethods]
impl Expr {
    #[new]
    fn new(value: f64) -> Result<Self> {
        Self::new_finite(Node::Constant(value))
    }

    /// The value, or None if the expression contains a symbol.
    #[getter]
    fn constant(&self) -> Option<f64> {
        self.0.as_constant()
    }

    /// Applies the function that NumPy calls `name`.
    fn apply_unary(&self, name: &str) -> Result<Self> {
        let function = Function::ALL.iter().find(|function| function.name() == name);
        let function = function.ok_or_else(|| Error::invalid("name", "a supported function", name))?;
        Self::new_finite(Node::Unary(*function, self.0.clone()))
    }

    /// Applies the Python operator `symbol` to this expression and `other`.
    fn apply_binary(&self, symbol: &str, other: Self) -> Result<Self> {
        let operators = [Operator::Add, Operator::Sub, Operator::Mul, Operator::Div, Operator::Pow];
        let operator = operators.into_iter().find(|operator| operator.symbol() == symbol);
        let operator = operator.ok_or_else(|| Error::invalid("symbol", "+, -, *, / or **", symbol))?;
        Self::new_finite(Node::Binary(operator, self.0.clone(), other.0))
    }

    /// Deserializes a pickled expression.
    #[classmethod]
    fn from_json(_class: &Bound<'_, PyType>, text: &str) -> Result<Self> {
        json::deserialize("a stored expression", text).map(Self)
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<json::ReduceTuple<'py>> {
        json::reduce(slf, &slf.get().0)
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}
