//! Conversions between types. Explicit casts and assignments follow the same rules.

use super::Interpreter;
use crate::Complex64;
use crate::circuit::{MAX_BITS, MAX_QUBITS};
use crate::qasm::condition::Condition;
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::syntax::{TypeExpression, TypeKind};
use crate::qasm::value::{Indices, MACHINE_WIDTH, Type, Value, WordKind, WordType};

/// Rounds to the narrowest IEEE 754 format that has at least `width` bits, up to 64.
fn round_to_width(number: f64, width: Option<u32>) -> f64 {
    const HALF_MAX: f64 = 65504.0;
    match width {
        Some(..=16) if number.is_normal() => {
            // Half precision has 10 fraction bits, and its minimum exponent is -14.
            let unit = (number.abs().log2().floor().max(-14.0) - 10.0).exp2();
            let rounded = (number / unit).round_ties_even() * unit;
            if rounded.abs() > HALF_MAX { f64::INFINITY.copysign(number) } else { rounded }
        }
        Some(..=32) => (number as f32).into(),
        _ => number,
    }
}

fn fail_cast<T>(value: &Value, target: Type) -> ReadResult<T> {
    fail(format!("cannot convert {value} to {target}"))
}

impl Interpreter<'_> {
    /// The type of a scalar, or of an array's elements.
    pub(super) fn evaluate_type(&mut self, expression: &TypeExpression) -> ReadResult<Type> {
        let allowed = match expression.kind {
            TypeKind::Qubit => 0..=MAX_QUBITS,
            TypeKind::Word(WordKind::Bit) => 0..=MAX_BITS,
            TypeKind::Word(WordKind::Bool) => 1..=1,
            TypeKind::Word(WordKind::Angle) => 1..=MACHINE_WIDTH,
            _ => 1..=MAX_BITS,
        };
        let width =
            expression.width.as_ref().map(|width| self.evaluate_integer(width, "a size")).transpose()?;
        if let Some(width) =
            width.filter(|&width| !usize::try_from(width).is_ok_and(|width| allowed.contains(&width)))
        {
            return fail(format!(
                "the size of this type must be from {} to {}; got {width}",
                allowed.start(),
                allowed.end()
            ));
        }
        let width = width.map(|width| width as u32);
        Ok(match expression.kind {
            TypeKind::Word(kind @ (WordKind::Bool | WordKind::Bit)) => {
                Type::Word(WordType { kind, width: width.or(Some(1)) })
            }
            TypeKind::Word(kind) => Type::Word(WordType { kind, width }),
            TypeKind::Float => Type::Float(width),
            TypeKind::Complex => Type::Complex(width),
            TypeKind::Duration => Type::Duration,
            TypeKind::Qubit => Type::Qubit(width),
        })
    }

    pub(super) fn cast(&mut self, value: &Value, target: Type) -> ReadResult<Value> {
        match (value, target) {
            (_, Type::Word(WordType::BOOL)) => self.convert_to_condition(value).map(Value::from),
            (Value::Word(word), Type::Word(word_type)) if preserves_bits(word.word_type, word_type) => {
                self.cast_bit_pattern(value, word.word_type, word_type)
            }
            (Value::Word(_) | Value::Cases(_), _) => {
                self.map_cases(std::slice::from_ref(value), |this, constant| this.cast(&constant[0], target))
            }
            (&Value::Integer(_, source), Type::Word(word_type)) if preserves_bits(source, word_type) => {
                self.cast_bit_pattern(value, source, word_type)
            }
            (_, Type::Word(word_type @ WordType { kind: WordKind::Angle, .. })) => {
                self.cast_to_angle(value, word_type)
            }
            (&Value::Float(number), Type::Word(word_type))
                if word_type.kind != WordKind::Bit && number.abs() < 1e38 =>
            {
                word_type.wrap(number as i128)
            }
            (Value::Symbolic(_) | Value::SymbolicAngle(..), Type::Float(_)) => {
                self.convert_to_real(value, "a float").map(Value::Symbolic)
            }
            (_, Type::Float(width)) if let Some(number) = value.as_float() => {
                Ok(Value::Float(round_to_width(number, width)))
            }
            (_, Type::Complex(width)) => {
                let Complex64 { re, im } = value.to_complex("a value that is cast to complex")?;
                Ok(Value::Complex(Complex64::new(round_to_width(re, width), round_to_width(im, width))))
            }
            (Value::Duration(_), Type::Duration) => Ok(value.clone()),
            (Value::Qubits(qubits), Type::Qubit(size))
                if qubits.as_slice().len() == size.unwrap_or(1) as usize =>
            {
                Ok(Value::Qubits(match (qubits, size) {
                    (Indices::One(qubit), Some(_)) => Indices::Many([*qubit].into()),
                    (Indices::Many(register), None) => Indices::One(register[0]),
                    _ => qubits.clone(),
                }))
            }
            _ => fail_cast(value, target),
        }
    }

    fn cast_bit_pattern(&mut self, value: &Value, source: WordType, target: WordType) -> ReadResult<Value> {
        use WordKind::{Angle, Bit, Bool, Int, Uint};
        let (source_width, width) = (source.bit_count(), target.bit_count());
        let is_allowed = match (source.kind, target.kind) {
            (Bit | Angle, Bit) | (Bit, Angle) => source_width == width,
            (Bit, Int | Uint) => source_width <= width,
            (Bool | Int | Uint, Bit | Int | Uint) | (Angle, Angle) => true,
            _ => false,
        };
        if !is_allowed {
            return fail_cast(value, Type::Word(target));
        }
        if let (&Value::Integer(number, _), Int | Uint, ..128) = (value, target.kind, width) {
            return target.wrap(number);
        }
        let word = self.convert_to_word(value)?;
        // An integer converts to bits if it is representable as a signed or as an unsigned number.
        let has_only_high_bits = |bit| word.bits.iter().skip(width).all(|&high_bit| high_bit == bit);
        let is_signed_fit = source.kind == Int && has_only_high_bits(word.get_bit(width.saturating_sub(1)));
        if target.kind == Bit && !has_only_high_bits(Condition::FALSE) && !is_signed_fit {
            return fail_cast(value, Type::Word(target));
        }
        // A wider angle has more fraction bits.
        let padding = if source.kind == Angle { width - source_width } else { 0 };
        self.permute_bits(&word, target, |index| index.checked_sub(padding))
    }
}

/// Whether a cast copies bits, rather than converting a number to the nearest angle.
fn preserves_bits(source: WordType, target: WordType) -> bool {
    match (source.kind, target.kind) {
        (WordKind::Int | WordKind::Uint, WordKind::Angle) => false,
        (WordKind::Angle, WordKind::Angle) => source.bit_count() <= target.bit_count(),
        _ => true,
    }
}
