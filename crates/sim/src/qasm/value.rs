//! Types and values of expressions.

use std::f64::consts::TAU;
use std::fmt;
use std::rc::Rc;

use super::condition::Condition;
use super::error::{ReadResult, fail};
use crate::{Complex64, Expr};

/// The number of bits of `int`, `uint` and `angle` without a width.
pub const MACHINE_WIDTH: usize = 64;

/// The types that have a bit pattern.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum WordKind {
    Bool,
    Bit,
    Int,
    Uint,
    Angle,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WordType {
    pub kind: WordKind,
    /// The declared width. `bool` and `bit` always have one.
    pub width: Option<u32>,
}

impl WordType {
    pub const BOOL: Self = Self { kind: WordKind::Bool, width: Some(1) };
    pub const INT: Self = Self { kind: WordKind::Int, width: None };
    pub const ANGLE: Self = Self { kind: WordKind::Angle, width: None };

    pub fn bits(count: usize) -> Self {
        Self { kind: WordKind::Bit, width: Some(count as u32) }
    }

    pub fn bit_count(self) -> usize {
        self.width.map_or(MACHINE_WIDTH, |width| width as usize)
    }

    /// The angle that the least significant bit represents.
    pub fn resolution(self) -> f64 {
        TAU / (self.bit_count() as f64).exp2()
    }

    /// The value of this type that equals `number` modulo `2^width`. An `int` without a width does not wrap.
    pub fn wrap(self, number: i128) -> ReadResult<Value> {
        let excess_bits = 128usize.saturating_sub(self.bit_count());
        let wrapped = match self.kind {
            WordKind::Int => number << excess_bits >> excess_bits,
            _ => (number as u128 & u128::MAX.unbounded_shr(excess_bits as u32)) as i128,
        };
        if self == Self::INT && wrapped != number || self.kind != WordKind::Int && wrapped < 0 {
            return fail(format!("integer overflow: {number} cannot be stored in {self}"));
        }
        Ok(Value::Integer(wrapped, self))
    }
}

impl fmt::Display for WordType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            WordKind::Bool => return f.write_str("bool"),
            WordKind::Bit => "bit",
            WordKind::Int => "int",
            WordKind::Uint => "uint",
            WordKind::Angle => "angle",
        })?;
        self.width.map_or(Ok(()), |width| write!(f, "[{width}]"))
    }
}

/// The type of a scalar or of an array's elements, with its declared width.
#[derive(Clone, Copy)]
pub enum Type {
    Word(WordType),
    Float(Option<u32>),
    Complex(Option<u32>),
    Duration,
    Qubit(Option<u32>),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word_type) => word_type.fmt(f),
            Self::Float(_) => f.write_str("float"),
            Self::Complex(_) => f.write_str("complex"),
            Self::Duration => f.write_str("duration"),
            Self::Qubit(None) => f.write_str("qubit"),
            Self::Qubit(Some(size)) => write!(f, "qubit[{size}]"),
        }
    }
}

/// A bit pattern in which each bit is a function of measurement outcomes.
#[derive(Clone)]
pub struct Word {
    /// The bits, least significant first.
    pub bits: Rc<[Condition]>,
    pub word_type: WordType,
}

impl Word {
    /// A bit of the pattern, after sign extension for `int` and zero extension otherwise.
    pub fn get_bit(&self, index: usize) -> Condition {
        let sign = self.bits.last().filter(|_| self.word_type.kind == WordKind::Int);
        self.bits.get(index).or(sign).copied().unwrap_or(Condition::FALSE)
    }

    /// The number that the bits encode, if they are constant and it fits.
    pub fn as_integer(&self) -> Option<i128> {
        let sign = -i128::from(self.get_bit(self.bits.len()).as_constant()?);
        let append =
            |number: i128, bit: &Condition| Some(number.checked_mul(2)? | i128::from(bit.as_constant()?));
        self.bits.iter().rev().try_fold(sign, append)
    }
}

/// One index, or a list of them. A gate is broadcast over a list.
#[derive(Clone)]
pub enum Indices {
    One(usize),
    Many(Rc<[usize]>),
}

impl Indices {
    pub fn as_slice(&self) -> &[usize] {
        match self {
            Self::One(index) => std::slice::from_ref(index),
            Self::Many(indices) => indices,
        }
    }
}

/// An inclusive range, whose ends may be omitted in a subscript.
pub struct Range {
    pub start: Option<i128>,
    pub step: i128,
    pub end: Option<i128>,
}

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Void,
    /// A constant of any type with a bit pattern. An angle is a multiple of its type's resolution.
    Integer(i128, WordType),
    /// A bit pattern that depends on measurements, or does not fit in an `i128`.
    Word(Word),
    Float(f64),
    /// A float that depends on inputs.
    Symbolic(Expr),
    /// An angle that depends on inputs, in radians. It has not been reduced modulo 2 pi.
    SymbolicAngle(Expr, WordType),
    Complex(Complex64),
    /// A time in nanoseconds, or NaN if it depends on the hardware.
    Duration(f64),
    Array(Rc<Vec<Value>>),
    Range(Rc<Range>),
    Qubits(Indices),
    /// A reference to bits of the global registers.
    Bits(Indices),
    /// A value that depends on measurements, as mutually exclusive cases, none of which is dynamic.
    Cases(Rc<[(Condition, Value)]>),
}

impl Value {
    pub fn from_bits(bits: impl IntoIterator<Item = Condition>, word_type: WordType) -> Self {
        let word = Word { bits: bits.into_iter().collect(), word_type };
        word.as_integer().map_or(Self::Word(word), |number| Self::Integer(number, word_type))
    }

    /// The value of a variable that has no initializer. That of a `stretch` depends on the hardware.
    pub fn zero(value_type: Type) -> Self {
        match value_type {
            Type::Word(word_type) => Self::Integer(0, word_type),
            Type::Float(_) => Self::Float(0.0),
            Type::Complex(_) => Self::Complex(Complex64::ZERO),
            Type::Duration => Self::Duration(f64::NAN),
            Type::Qubit(_) => Self::Void,
        }
    }

    pub fn has_bit_pattern(&self) -> bool {
        match self {
            Self::Cases(cases) => cases.iter().all(|(_, value)| value.has_bit_pattern()),
            other => matches!(other, Self::Integer(..) | Self::Word(_)),
        }
    }

    /// Whether the type is `bool`, `bit` or `bit[n]`.
    pub fn is_bit_register(&self) -> bool {
        self.get_word_type().is_some_and(|word_type| matches!(word_type.kind, WordKind::Bool | WordKind::Bit))
    }

    pub fn is_dynamic(&self) -> bool {
        matches!(self, Self::Word(_) | Self::Cases(_))
    }

    pub fn get_word_type(&self) -> Option<WordType> {
        match self {
            Self::Integer(_, word_type) | Self::SymbolicAngle(_, word_type) => Some(*word_type),
            Self::Word(word) => Some(word.word_type),
            Self::Cases(cases) => cases.first()?.1.get_word_type(),
            _ => None,
        }
    }

    pub fn get_angle_type(&self) -> Option<WordType> {
        self.get_word_type().filter(|word_type| word_type.kind == WordKind::Angle)
    }

    /// The value of a constant with a bit pattern, other than an angle.
    pub fn as_integer(&self) -> Option<i128> {
        match *self {
            Self::Integer(number, word_type) if word_type.kind != WordKind::Angle => Some(number),
            _ => None,
        }
    }

    /// The value of a real constant. An angle is in radians.
    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Integer(number, _) => {
                Some(number as f64 * self.get_angle_type().map_or(1.0, WordType::resolution))
            }
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    pub fn to_float(&self, description: &str) -> ReadResult<f64> {
        self.as_float().map_or_else(|| self.fail_type(description, "a real constant"), Ok)
    }

    pub fn to_complex(&self, description: &str) -> ReadResult<Complex64> {
        match (self, self.as_float()) {
            (Self::Complex(number), _) => Ok(*number),
            (_, Some(number)) => Ok(number.into()),
            _ => self.fail_type(description, "a real or complex constant"),
        }
    }

    pub fn to_qubits(&self) -> ReadResult<&Indices> {
        match self {
            Self::Qubits(qubits) => Ok(qubits),
            _ => self.fail_type("an operand", "a qubit or a qubit register"),
        }
    }

    pub fn fail_type<T>(&self, description: &str, allowed: &str) -> ReadResult<T> {
        fail(format!("{description} must be {allowed}; got {self}"))
    }
}

impl From<i128> for Value {
    fn from(number: i128) -> Self {
        Self::Integer(number, WordType::INT)
    }
}

impl From<Condition> for Value {
    fn from(condition: Condition) -> Self {
        match condition.as_constant() {
            Some(value) => Self::Integer(value.into(), WordType::BOOL),
            None => Self::from_bits([condition], WordType::BOOL),
        }
    }
}

impl From<Expr> for Value {
    fn from(expression: Expr) -> Self {
        expression.as_constant().map_or(Self::Symbolic(expression), Self::Float)
    }
}

/// The value as it appears in error messages.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("no value"),
            Self::Integer(number, word_type) => match self.as_float().filter(|_| self.as_integer().is_none())
            {
                Some(radians) => write!(f, "the {word_type} {radians}"),
                None => write!(f, "the {word_type} {number}"),
            },
            Self::Word(word) => write!(f, "a value of type {}", word.word_type),
            Self::Float(number) => write!(f, "the float {number:?}"),
            Self::Symbolic(_) | Self::SymbolicAngle(..) => f.write_str("a value that depends on an input"),
            Self::Complex(number) => write!(f, "the complex number {number:?}"),
            Self::Duration(_) => f.write_str("a duration"),
            Self::Array(elements) => write!(f, "an array of length {}", elements.len()),
            Self::Range(_) => f.write_str("a range"),
            Self::Qubits(Indices::One(_)) => f.write_str("a qubit"),
            Self::Qubits(Indices::Many(qubits)) => write!(f, "qubit[{}]", qubits.len()),
            Self::Bits(Indices::One(_)) => f.write_str("a bit"),
            Self::Bits(Indices::Many(bits)) => write!(f, "bit[{}]", bits.len()),
            Self::Cases(_) => f.write_str("a value that depends on measurements"),
        }
    }
}
