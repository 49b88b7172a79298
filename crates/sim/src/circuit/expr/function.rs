//! The functions and operators that an angle may use, each with its derivative.

use serde::{Deserialize, Serialize};

use super::Expr;

macro_rules! functions {
    ($($variant:ident $name:literal: |$x:ident, $y:pat_param| $value:expr, $derivative:expr, $symbolic:expr;)*) => {
        /// A function of one number.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Function {
            $(#[doc = concat!("`", $name, "`, as in NumPy.")] #[serde(rename = $name)] $variant,)*
        }

        impl Function {
            /// Every function.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The function's name in NumPy.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The value at `x`.
            #[inline]
            pub fn value(self, x: f64) -> f64 {
                match self { $(Self::$variant => { let $x = x; $value })* }
            }

            /// The derivative at `x`, where the value is `y`.
            #[inline]
            #[allow(unused_variables, reason = "some derivatives need only the value")]
            pub fn derivative(self, x: f64, y: f64) -> f64 {
                match self { $(Self::$variant => { let ($x, $y) = (x, y); $derivative })* }
            }

            /// The derivative as an expression, where the value is `y`.
            #[allow(unused_variables, reason = "some derivatives need only the value")]
            pub(super) fn symbolic_derivative(self, x: &Expr, y: &Expr) -> Expr {
                use Function::*;
                match self { $(Self::$variant => { let ($x, $y) = (x, y); $symbolic })* }
            }
        }
    };
}

// Each row gives the value, the derivative, and the derivative again as an expression.
functions! {
    Sin "sin": |x, _| x.sin(), x.cos(), x.apply(Cos);
    Cos "cos": |x, _| x.cos(), -x.sin(), -&x.apply(Sin);
    Tan "tan": |x, y| x.tan(), 1.0 + y * y, y * y + 1.0;
    Arcsin "arcsin": |x, _| x.asin(), (1.0 - x * x).sqrt().recip(), (1.0 - &(x * x)).pow(-0.5);
    Arccos "arccos": |x, _| x.acos(), -(1.0 - x * x).sqrt().recip(), -&(1.0 - &(x * x)).pow(-0.5);
    Arctan "arctan": |x, _| x.atan(), (1.0 + x * x).recip(), 1.0 / &(x * x + 1.0);
    Tanh "tanh": |x, y| x.tanh(), 1.0 - y * y, 1.0 - &(y * y);
    Exp "exp": |x, y| x.exp(), y, y.clone();
    Log "log": |x, _| x.ln(), x.recip(), 1.0 / x;
    Sqrt "sqrt": |x, y| x.sqrt(), 0.5 / y, 0.5 / y;
    Abs "abs": |x, _| x.abs(), Self::Sign.value(x), x.apply(Sign);
    Sign "sign": |x, _| if x == 0.0 { 0.0 } else { x.signum() }, 0.0, 0.0.into();
}

/// A function of two numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`.
    Div,
    /// `a` to the power `b`.
    Pow,
}

impl Operator {
    /// The operator's symbol in Python.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Pow => "**",
        }
    }

    /// The value at `(a, b)`.
    #[inline]
    pub fn value(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Pow => a.powf(b),
        }
    }

    /// The derivatives with respect to `a` and `b`, where the value is `y`.
    #[inline]
    pub fn derivatives(self, a: f64, b: f64, y: f64) -> [f64; 2] {
        match self {
            Self::Add => [1.0, 1.0],
            Self::Sub => [1.0, -1.0],
            Self::Mul => [b, a],
            Self::Div => [b.recip(), -y / b],
            // The guards give the limits at a = 0, where the formulas are 0 times infinity.
            Self::Pow => {
                [if b == 0.0 { 0.0 } else { b * a.powf(b - 1.0) }, if y == 0.0 { 0.0 } else { y * a.ln() }]
            }
        }
    }

    /// The derivatives with respect to `a` and `b` as expressions, where the value is `y`.
    pub(super) fn symbolic_derivatives(self, a: &Expr, b: &Expr, y: &Expr) -> [Expr; 2] {
        match self {
            Self::Add => [1.0.into(), 1.0.into()],
            Self::Sub => [1.0.into(), (-1.0).into()],
            Self::Mul => [b.clone(), a.clone()],
            Self::Div => [1.0 / b, -&(y / b)],
            Self::Pow if b.as_constant() == Some(0.0) => [0.0.into(), a.apply(Function::Log)],
            Self::Pow => {
                // The base is 1 where `a` is 0, which gives the limit of `y log a` there.
                let base = a + (1.0 - &a.apply(Function::Sign).apply(Function::Abs));
                [b * a.pow(b - 1.0), y * base.apply(Function::Log)]
            }
        }
    }
}
