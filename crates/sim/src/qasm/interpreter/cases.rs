//! Values that depend on measurements, split into constant cases and merged again.

use foldhash::HashMap;

use super::Interpreter;
use crate::qasm::condition::{Condition, check_case_count};
use crate::qasm::error::{ReadResult, fail};
use crate::qasm::value::{Value, Word};

/// The cost of one stored case.
const STEPS_PER_CASE: usize = 4;

impl Interpreter<'_> {
    /// Applies `function` to each combination of the cases of `values`. The result is valid where the guard holds.
    pub(super) fn map_cases(
        &mut self,
        values: &[Value],
        mut function: impl FnMut(&mut Self, &[Value]) -> ReadResult<Value>,
    ) -> ReadResult<Value> {
        if !values.iter().any(Value::is_dynamic) {
            return function(self, values);
        }
        let mut results = Vec::new();
        for (condition, constants) in self.list_combinations(values)? {
            results.push((condition, function(self, &constants)?));
        }
        self.merge_cases(results)
    }

    /// Runs `body` for each combination of the cases of `values`, with its condition added to the guard.
    pub(super) fn for_each_case(
        &mut self,
        values: &[Value],
        mut body: impl FnMut(&mut Self, &[Value]) -> ReadResult<()>,
    ) -> ReadResult<()> {
        if !values.iter().any(Value::is_dynamic) {
            return body(self, values);
        }
        (self.list_combinations(values)?.into_iter()).try_for_each(|(condition, constants)| {
            self.with_condition(condition, |this| body(this, &constants))
        })
    }

    /// The single value that `value` has where the guard holds.
    pub(super) fn resolve_constant(&mut self, value: Value, description: &str) -> ReadResult<Value> {
        if !value.is_dynamic() {
            return Ok(value);
        }
        match <[_; 1]>::try_from(self.list_combinations(&[value])?) {
            Ok([(_, mut constants)]) => Ok(constants.remove(0)),
            Err(_) => fail(format!("{description} must not depend on measurements")),
        }
    }

    fn list_combinations(&mut self, values: &[Value]) -> ReadResult<Vec<(Condition, Vec<Value>)>> {
        // The guard is false only in the remainder of an expression that has executed `end`.
        let domain = if self.guard == Condition::FALSE { Condition::TRUE } else { self.guard };
        let mut combinations = vec![(domain, Vec::new())];
        for value in values {
            let mut extended = Vec::new();
            for (condition, prefix) in combinations {
                for (condition, constant) in self.split_cases(value, condition)? {
                    self.budget.add_steps(STEPS_PER_CASE * (1 + prefix.len()))?;
                    extended.push((condition, [&prefix[..], &[constant]].concat()));
                    check_case_count(extended.len())?;
                }
            }
            combinations = extended;
        }
        Ok(combinations)
    }

    /// The constants that `value` can be where `domain` holds.
    fn split_cases(&mut self, value: &Value, domain: Condition) -> ReadResult<Vec<(Condition, Value)>> {
        match value {
            _ if domain == Condition::FALSE => Ok(Vec::new()),
            Value::Word(word) => self.split_word(word, domain),
            Value::Cases(cases) => {
                let mut constants = Vec::new();
                self.budget.add_steps(cases.len())?;
                for (condition, value) in cases.iter() {
                    let domain = self.diagram.and(*condition, domain)?;
                    constants.extend(self.split_cases(value, domain)?);
                }
                Ok(constants)
            }
            constant => Ok(vec![(domain, constant.clone())]),
        }
    }

    /// Splits on one bit at a time, from the sign down.
    fn split_word(&mut self, word: &Word, domain: Condition) -> ReadResult<Vec<(Condition, Value)>> {
        let mut cases = vec![(domain, 0i128)];
        for index in (0..=word.bits.len()).rev() {
            self.budget.add_steps(cases.len())?;
            let bit = word.get_bit(index);
            let weight = if index == word.bits.len() { -1 } else { 1 };
            let mut refined = Vec::new();
            for (condition, number) in cases {
                let Some(doubled) = number.checked_mul(2) else {
                    return fail(format!(
                        "integer overflow: arithmetic on {} needs over 128 bits",
                        word.word_type
                    ));
                };
                refined.push((self.diagram.select(bit, Condition::FALSE, condition)?, doubled));
                refined.push((self.diagram.and(bit, condition)?, doubled + weight));
            }
            refined.retain(|&(condition, _)| condition != Condition::FALSE);
            check_case_count(refined.len())?;
            cases = refined;
        }
        Ok(cases
            .into_iter()
            .map(|(condition, number)| (condition, Value::Integer(number, word.word_type)))
            .collect())
    }

    /// `if condition { if_true } else { if_false }`.
    pub(super) fn select_value(
        &mut self,
        condition: Condition,
        if_true: Value,
        if_false: Value,
    ) -> ReadResult<Value> {
        if condition == Condition::TRUE {
            return Ok(if_true);
        }
        let negation = self.diagram.not(condition)?;
        self.merge_cases(vec![(condition, if_true), (negation, if_false)])
    }

    /// One value from mutually exclusive cases. Equal constants become one case.
    pub(super) fn merge_cases(&mut self, cases: Vec<(Condition, Value)>) -> ReadResult<Value> {
        if let [(_, value)] = &cases[..] {
            return Ok(value.clone());
        }
        let word_type = cases.first().and_then(|(_, value)| value.get_word_type());
        let is_bitwise = |value: &Value| value.is_bit_register() || matches!(value, Value::Word(_));
        let is_compatible = |value: &Value| value.get_word_type() == word_type && value.has_bit_pattern();
        if cases.iter().all(|(_, value)| is_compatible(value))
            && cases.iter().any(|(_, value)| is_bitwise(value))
        {
            let word = self.merge_words(&cases)?;
            return Ok(Value::from_bits(word.bits.iter().copied(), word.word_type));
        }
        let (mut merged, mut indices) = (Vec::<(Condition, Value)>::new(), HashMap::default());
        for (domain, value) in cases {
            for (condition, value) in self.split_cases(&value, domain)? {
                self.budget.add_steps(STEPS_PER_CASE)?;
                let key = match value {
                    Value::Integer(number, word_type) => Some((number, Some(word_type))),
                    Value::Float(number) => Some((number.to_bits().into(), None)),
                    _ => None,
                };
                let index = key.map_or(merged.len(), |key| *indices.entry(key).or_insert(merged.len()));
                match merged.get_mut(index) {
                    Some(case) => case.0 = self.diagram.or(condition, case.0)?,
                    None => merged.push((condition, value)),
                }
                check_case_count(merged.len())?;
            }
        }
        Ok(if merged.len() == 1 { merged.remove(0).1 } else { Value::Cases(merged.into()) })
    }

    /// The bit pattern of mutually exclusive cases of one type.
    pub(super) fn merge_words(&mut self, cases: &[(Condition, Value)]) -> ReadResult<Word> {
        let mut merged: Option<Word> = None;
        for (condition, value) in cases {
            let word = self.convert_to_word(value)?;
            let other = merged.as_ref().unwrap_or(&word);
            let bits = (0..word.bits.len().max(other.bits.len()))
                .map(|index| self.diagram.select(*condition, word.get_bit(index), other.get_bit(index)));
            merged = Some(Word { bits: bits.collect::<ReadResult<_>>()?, word_type: word.word_type });
        }
        merged.map_or_else(|| fail("the expression has no value"), Ok)
    }
}
