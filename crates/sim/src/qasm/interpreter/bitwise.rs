//! Operations on bit patterns, and comparisons. They work on wide registers without enumerating their values.

use std::cmp::Ordering;

use super::Interpreter;
use crate::circuit::expr::Operator;
use crate::qasm::condition::Condition;
use crate::qasm::error::ReadResult;
use crate::qasm::syntax::{BinaryOperator, BitwiseOperator};
use crate::qasm::value::{Type, Value, Word, WordType};

/// The number of bits of a pattern that cost one step.
const BITS_PER_STEP: usize = 4;

/// The type of the result of `&`, `|` or `^`. An integer without a width takes the other type if it fits.
fn get_common_type(left: &Word, right: &Word) -> WordType {
    let fits = |word: &Word, other: &Word| {
        word.word_type.width.is_none()
            && word.bits.iter().skip(other.bits.len()).all(|&bit| bit == Condition::FALSE)
    };
    let uses_right = !fits(right, left) && (fits(left, right) || right.bits.len() > left.bits.len());
    if uses_right { right.word_type } else { left.word_type }
}

impl Interpreter<'_> {
    pub(super) fn convert_to_word(&mut self, value: &Value) -> ReadResult<Word> {
        let word = match *value {
            Value::Word(ref word) => word.clone(),
            Value::Cases(ref cases) => self.merge_words(cases)?,
            Value::Integer(number, word_type) => {
                // The result of arithmetic may be wider than a machine integer.
                let is_wide = word_type == WordType::INT && i64::try_from(number).is_err();
                let count = if is_wide { i128::BITS as usize } else { word_type.bit_count() };
                let bits = (0..count).map(|index| Condition::from(number >> index.min(127) & 1 == 1));
                Word { bits: bits.collect(), word_type }
            }
            _ => return value.fail_type("the operand of a bit operation", "a bool, bit, int, uint or angle"),
        };
        self.budget.add_steps(word.bits.len() / BITS_PER_STEP).map(|()| word)
    }

    /// The condition that `value` is not zero.
    pub(super) fn convert_to_condition(&mut self, value: &Value) -> ReadResult<Condition> {
        match value {
            Value::Integer(number, _) => Ok((*number != 0).into()),
            Value::Float(number) => Ok((*number != 0.0).into()),
            Value::Word(word) if word.bits.len() == 1 => Ok(word.bits[0]),
            Value::Word(_) | Value::Cases(_) => self.compare([true, false, true], value, &0.into()),
            _ => value.fail_type("a condition", "a function of constants and measurements"),
        }
    }

    pub(super) fn invert_bits(&mut self, value: &Value) -> ReadResult<Value> {
        let word = self.convert_to_word(value)?;
        let bits = word.bits.iter().map(|&bit| self.diagram.not(bit)).collect::<ReadResult<Vec<_>>>()?;
        Ok(Value::from_bits(bits, word.word_type))
    }

    pub(super) fn apply_bitwise(
        &mut self,
        operator: BitwiseOperator,
        left: &Value,
        right: &Value,
    ) -> ReadResult<Value> {
        let (left, right) = (self.convert_to_word(left)?, self.convert_to_word(right)?);
        let word_type = get_common_type(&left, &right);
        let count = if word_type.width.is_some() {
            word_type.bit_count()
        } else {
            left.bits.len().max(right.bits.len())
        };
        let bits = (0..count).map(|index| {
            let (a, b) = (left.get_bit(index), right.get_bit(index));
            match operator {
                BitwiseOperator::And => self.diagram.and(a, b),
                BitwiseOperator::Or => self.diagram.or(a, b),
                BitwiseOperator::Xor => self.diagram.xor(a, b),
            }
        });
        Ok(Value::from_bits(bits.collect::<ReadResult<Vec<_>>>()?, word_type))
    }

    /// Bits that move past either end are discarded. An `int` without a width overflows instead.
    pub(super) fn shift_bits(&mut self, value: &Value, distance: &Value, is_left: bool) -> ReadResult<Value> {
        let word = self.convert_to_word(value)?;
        self.map_cases(std::slice::from_ref(distance), |this, distance| {
            let Some(count) = distance[0].as_integer().and_then(|count| u32::try_from(count).ok()) else {
                return distance[0].fail_type("the distance of a shift", "a non-negative 32-bit integer");
            };
            if let (&Value::Integer(number, WordType::INT), false) = (value, is_left) {
                return Ok(number.unbounded_shr(count).into());
            }
            if is_left && word.word_type == WordType::INT {
                let factor = this.apply_arithmetic(Operator::Pow, &2.into(), &i128::from(count).into())?;
                return this.apply_binary(BinaryOperator::Arithmetic(Operator::Mul), value, &factor);
            }
            this.permute_bits(&word, word.word_type, |index| match is_left {
                true => index.checked_sub(count as usize),
                false => Some(index + count as usize),
            })
        })
    }

    pub(super) fn rotate_bits(
        &mut self,
        value: &Value,
        distance: &Value,
        is_left: bool,
    ) -> ReadResult<Value> {
        let word = self.convert_to_word(value)?;
        let length = word.word_type.bit_count();
        self.map_cases(std::slice::from_ref(distance), |this, distance| {
            let Some(count) = distance[0].as_integer() else {
                return distance[0].fail_type("the distance of a rotation", "an integer");
            };
            let count = count.rem_euclid(length.max(1) as i128) as usize;
            this.permute_bits(&word, word.word_type, |index| {
                Some((index + if is_left { length - count } else { count }) % length)
            })
        })
    }

    /// `find_source` maps the index of a result bit to that of a bit of `word`, or to `None` for a zero.
    pub(super) fn permute_bits(
        &self,
        word: &Word,
        result_type: WordType,
        find_source: impl Fn(usize) -> Option<usize>,
    ) -> ReadResult<Value> {
        self.budget.add_steps(result_type.bit_count() / BITS_PER_STEP)?;
        let get_bit = |index| find_source(index).map_or(Condition::FALSE, |source| word.get_bit(source));
        Ok(Value::from_bits((0..result_type.bit_count()).map(get_bit), result_type))
    }

    pub(super) fn count_ones(&mut self, value: &Value) -> ReadResult<Value> {
        let word = self.convert_to_word(value)?;
        let mut nonzero_bits = word.bits.iter().filter(|&&bit| bit != Condition::FALSE);
        nonzero_bits.try_fold(0.into(), |count, &bit| {
            self.apply_binary(BinaryOperator::Arithmetic(Operator::Add), &count, &bit.into())
        })
    }

    /// `results` are those where `left` is less than, equal to and greater than `right`.
    pub(super) fn compare(
        &mut self,
        results: [bool; 3],
        left: &Value,
        right: &Value,
    ) -> ReadResult<Condition> {
        let angle_types = [left, right].into_iter().filter_map(Value::get_angle_type);
        let operands = match angle_types.max_by_key(|word_type| word_type.bit_count()).map(Type::Word) {
            Some(angle_type) => [self.cast(left, angle_type)?, self.cast(right, angle_type)?],
            None => [left.clone(), right.clone()],
        };
        let has_word = operands.iter().any(|operand| matches!(operand, Value::Word(_)));
        if has_word && operands.iter().all(Value::has_bit_pattern) {
            let (left, right) = (self.convert_to_word(&operands[0])?, self.convert_to_word(&operands[1])?);
            return self.compare_words(results, &left, &right);
        }
        let result = self.map_cases(&operands, |_, operands| {
            compare_constants(results, &operands[0], &operands[1])
                .map(|result| Condition::from(result).into())
        })?;
        self.convert_to_condition(&result)
    }

    fn compare_words(
        &mut self,
        [less, equal, greater]: [bool; 3],
        left: &Word,
        right: &Word,
    ) -> ReadResult<Condition> {
        // One more bit makes both operands signed.
        let sign_index = left.bits.len().max(right.bits.len());
        let pairs = (0..=sign_index).map(|index| (left.get_bit(index), right.get_bit(index)));
        if less == greater {
            let matches =
                pairs.map(|(a, b)| self.diagram.not(b).and_then(|not_b| self.diagram.xor(a, not_b)));
            let matches = matches.collect::<ReadResult<_>>()?;
            let is_equal = self.diagram.all(matches)?;
            return self.diagram.select(is_equal, equal.into(), less.into());
        }
        // The most significant difference decides. At the sign, the operand with the set bit is the lesser one.
        let mut result = Condition::from(equal);
        for (index, (a, b)) in pairs.enumerate() {
            let differs = self.diagram.xor(a, b)?;
            result =
                self.diagram.select(differs, if less == (index == sign_index) { a } else { b }, result)?;
        }
        Ok(result)
    }

    /// `left ++ right` for bit patterns. The left operand has the lower indices.
    pub(super) fn concatenate_bits(&mut self, left: &Value, right: &Value) -> ReadResult<Value> {
        let words = [self.convert_to_word(left)?, self.convert_to_word(right)?];
        let bits = [&words[0].bits[..], &words[1].bits].concat();
        let word_type = WordType::bits(bits.len());
        Ok(Value::from_bits(bits, word_type))
    }
}

fn compare_constants([less, equal, greater]: [bool; 3], left: &Value, right: &Value) -> ReadResult<bool> {
    const OPERAND: &str = "an operand of a comparison";
    let ordering = match (left, right) {
        (Value::Integer(a, _), Value::Integer(b, _)) => Some(a.cmp(b)),
        (Value::Duration(a), Value::Duration(b)) if !(a + b).is_nan() => a.partial_cmp(b),
        (Value::Complex(_), _) | (_, Value::Complex(_)) if less == greater => {
            (left.to_complex(OPERAND)? == right.to_complex(OPERAND)?).then_some(Ordering::Equal)
        }
        _ => left.to_float(OPERAND)?.partial_cmp(&right.to_float(OPERAND)?),
    };
    Ok(match ordering {
        Some(Ordering::Less) => less,
        Some(Ordering::Equal) => equal,
        Some(Ordering::Greater) => greater,
        None => less && greater,
    })
}
