//! The syntax tree, with names resolved. Its depth is bounded by `MAX_NESTING`.

use std::rc::Rc;

use super::braket_noise::NoiseKind;
use super::value::{Value, WordKind};
use crate::circuit::Standard;
use crate::circuit::expr::{Function, Operator};

/// The index of a variable. Nothing is recursive, so each declaration has one slot and there are no stack frames.
pub type Slot = usize;

pub enum Expression {
    Literal(Value),
    Variable(Slot),
    /// One pair of square brackets, with a subscript for each dimension.
    Index(Box<Expression>, Vec<Expression>),
    /// The start, step and end, of which any may be omitted.
    Range(Box<[Option<Expression>; 3]>),
    /// An array literal or an index set.
    List(Vec<Expression>),
    Unary(UnaryOperator, Box<Expression>),
    /// Operations that apply from left to right. The list is flat, so that a long sum does not recurse.
    Binary(Box<Expression>, Vec<(BinaryOperator, Expression)>),
    Cast(Box<TypeExpression>, Box<Expression>),
    Builtin(Builtin, Vec<Expression>),
    Call(Rc<Subroutine>, Vec<Expression>),
    Measure(Box<Expression>),
}

#[derive(Clone, Copy)]
pub enum UnaryOperator {
    Negate,
    LogicalNot,
    BitwiseNot,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BinaryOperator {
    Arithmetic(Operator),
    Remainder,
    /// The result where the left operand is less than, equal to and greater than the right one.
    Comparison([bool; 3]),
    Bitwise(BitwiseOperator),
    ShiftLeft,
    ShiftRight,
    LogicalAnd,
    LogicalOr,
    Concatenate,
}

impl BinaryOperator {
    pub const EQUAL: Self = Self::Comparison([false, true, false]);
}

#[derive(Clone, Copy, PartialEq)]
pub enum BitwiseOperator {
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy)]
pub enum Builtin {
    Elementary(Function),
    /// A function that is another spelling of an operator.
    Operator(BinaryOperator),
    Floor,
    Ceiling,
    Real,
    Imag,
    Popcount,
    RotateLeft,
    RotateRight,
    Sizeof,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TypeKind {
    Word(WordKind),
    Float,
    Complex,
    Duration,
    Qubit,
}

/// A type whose sizes have not been evaluated.
pub struct TypeExpression {
    pub kind: TypeKind,
    pub width: Option<Expression>,
    /// The dimensions of an array. It is empty for a scalar, and `None` for an array parameter with `#dim`.
    pub shape: Option<Vec<Expression>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// A constant, a parameter, or a variable in a block.
    Local,
    Global,
    Input,
    Output,
    /// A `mutable` array parameter.
    Reference,
}

pub struct Declaration {
    pub name: String,
    pub slot: Slot,
    pub storage: Storage,
    pub declared_type: TypeExpression,
}

pub struct Subroutine {
    pub name: String,
    pub parameters: Vec<Declaration>,
    pub return_type: Option<TypeExpression>,
    pub body: Vec<Statement>,
    /// The nesting depth of the body, including what it calls.
    pub depth: usize,
}

pub struct GateDefinition {
    pub name: String,
    /// The angle parameters have consecutive slots from this one, and the qubit parameters follow them.
    pub first_slot: Slot,
    pub angle_count: usize,
    pub qubit_count: usize,
    pub body: Vec<Statement>,
    /// The nesting depth of the body, including what it calls.
    pub depth: usize,
}

#[derive(Clone)]
pub enum Callee {
    Standard(&'static Standard),
    /// Version 3's `U`, with the gate of the table that it equals up to a phase that depends on the dialect.
    BuiltinU(&'static Standard),
    Defined(Rc<GateDefinition>),
}

impl Callee {
    /// The name, the number of angles and the number of qubits.
    pub fn get_signature(&self) -> (&str, usize, usize) {
        match self {
            Self::Standard(gate) => (gate.name, gate.angles.len(), gate.qubits()),
            Self::BuiltinU(gate) => ("U", gate.angles.len(), gate.qubits()),
            Self::Defined(gate) => (&gate.name, gate.angle_count, gate.qubit_count),
        }
    }
}

pub struct GateCall {
    pub callee: Callee,
    /// For each control modifier, the number of controls and their required value.
    pub controls: Vec<(Expression, bool)>,
    /// The exponents of `pow` and `inv`, outermost first.
    pub exponents: Vec<Expression>,
    pub angles: Vec<Expression>,
    pub operands: Vec<Expression>,
}

pub struct Statement {
    /// The byte offset in the text.
    pub offset: usize,
    pub action: Action,
}

pub enum Action {
    Gate(GateCall),
    Reset(Expression),
    /// A measurement without a destination.
    Measure(Expression),
    /// A barrier or a delay. Its operands are checked, and the state is unchanged.
    Idle(Vec<Expression>),
    /// A matrix and its target qubits.
    Unitary(Expression, Vec<Expression>),
    /// A channel, its arguments and its target qubits.
    Noise(&'static NoiseKind, Vec<Expression>, Vec<Expression>),
    /// A declaration and its initializer.
    Declare(Box<Declaration>, Option<Expression>),
    /// An alias for the concatenation of registers.
    Alias(Slot, Vec<Expression>),
    /// The destination, the operator of a compound assignment, and the value.
    Assign(Expression, Option<BinaryOperator>, Expression),
    /// A subroutine call whose result is discarded.
    Evaluate(Expression),
    Block(Vec<Statement>),
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// The controlling value, the labels and body of each case, and the default body.
    Switch(Expression, Vec<(Vec<Expression>, Vec<Statement>)>, Vec<Statement>),
    For(Box<Declaration>, Expression, Vec<Statement>),
    While(Expression, Vec<Statement>),
    Break,
    Continue,
    Return(Option<Expression>),
    End,
}
