//! Numbers, bit strings and the built-in constants.

use std::borrow::Cow;
use std::f64::consts::{E, PI, TAU};

use super::Parser;
use crate::Complex64;
use crate::circuit::MAX_BITS;
use crate::qasm::condition::Condition;
use crate::qasm::error::{ReadResult, fail_at};
use crate::qasm::lexer::{Token, TokenKind};
use crate::qasm::value::{Value, WordType};

impl<'a> Parser<'a> {
    /// The value of a number or string `token`. A suffix such as `ns` or `im` may be the next token.
    pub(super) fn parse_literal(&mut self, token: Token<'a>) -> ReadResult<Value> {
        let text: Cow<'_, str> =
            if token.text.contains('_') { token.text.replace('_', "").into() } else { token.text.into() };
        if token.kind == TokenKind::String {
            let message = || format!("a bit string must have at most {MAX_BITS} digits 0 and 1; got {token}");
            return parse_bit_string(&text[1..text.len() - 1])
                .map_or_else(|| fail_at(token.offset, message()), Ok);
        }
        let Some(value) = parse_number(&text) else {
            return fail_at(token.offset, format!("{token} is not a valid number"));
        };
        if self.lexer.next.kind == TokenKind::Identifier
            && let Some(value) = apply_suffix(&value, self.lexer.next.text)
        {
            return self.lexer.advance().map(|_| value);
        }
        Ok(value)
    }
}

pub fn find_constant(name: &str) -> Option<Value> {
    Some(match name {
        "pi" | "π" => Value::Float(PI),
        "tau" | "τ" => Value::Float(TAU),
        "euler" | "ℇ" => Value::Float(E),
        "true" | "false" => Condition::from(name == "true").into(),
        _ => return None,
    })
}

fn parse_bit_string(digits: &str) -> Option<Value> {
    let is_valid = digits.len() <= MAX_BITS && digits.bytes().all(|digit| matches!(digit, b'0' | b'1'));
    let bits = digits.bytes().rev().map(|digit| Condition::from(digit == b'1'));
    is_valid.then(|| Value::from_bits(bits, WordType::bits(digits.len())))
}

fn parse_number(text: &str) -> Option<Value> {
    let radix = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => {
            let (digits, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
            let value =
                digits.parse::<i128>().map(Value::from).or_else(|_| digits.parse().map(Value::Float)).ok()?;
            return if suffix.is_empty() { Some(value) } else { apply_suffix(&value, suffix) };
        }
    };
    i128::from_str_radix(&text[2..], radix).ok().map(Value::from)
}

fn apply_suffix(value: &Value, suffix: &str) -> Option<Value> {
    let number = value.as_float()?;
    let nanoseconds = match suffix {
        "im" => return Some(Value::Complex(Complex64::new(0.0, number))),
        "dt" => f64::NAN,
        "ns" => 1.0,
        "us" | "µs" | "μs" => 1e3,
        "ms" => 1e6,
        "s" => 1e9,
        _ => return None,
    };
    Some(Value::Duration(number * nanoseconds))
}
