//! Tokens, as slices of the text.

use std::fmt;

use super::error::{ReadResult, fail_at};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Identifier,
    /// A number, including any letters that follow it.
    Number,
    /// A string, including its quotes.
    String,
    Punctuation,
    End,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// The byte offset in the text.
    pub offset: usize,
}

/// The token as it appears in error messages.
impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_LENGTH: usize = 40;
        match self.text.char_indices().nth(MAX_LENGTH) {
            _ if self.kind == TokenKind::End => f.write_str("the end of the text"),
            Some((end, _)) => write!(f, "`{}...`", self.text[..end].escape_debug()),
            None => write!(f, "`{}`", self.text.escape_debug()),
        }
    }
}

/// A text with one token of lookahead.
pub struct Lexer<'a> {
    pub text: &'a str,
    pub next: Token<'a>,
}

impl<'a> Lexer<'a> {
    /// Starts at the byte offset `start`.
    pub fn new(text: &'a str, start: usize) -> ReadResult<Self> {
        let mut lexer = Self { text, next: Token { kind: TokenKind::End, text: "", offset: start } };
        lexer.scan(start)?;
        Ok(lexer)
    }

    pub fn advance(&mut self) -> ReadResult<Token<'a>> {
        let token = self.next;
        self.scan(token.offset + token.text.len())?;
        Ok(token)
    }

    #[inline]
    pub fn is_next(&self, text: &str) -> bool {
        self.next.text == text
    }

    /// Consumes the next token if it is `text`.
    #[inline]
    pub fn accept(&mut self, text: &str) -> ReadResult<bool> {
        if self.is_next(text) { self.advance().map(|_| true) } else { Ok(false) }
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> ReadResult<()> {
        if self.accept(text)? { Ok(()) } else { self.fail_expected(&format!("`{text}`")) }
    }

    pub fn expect_identifier(&mut self, description: &str) -> ReadResult<Token<'a>> {
        if self.next.kind == TokenKind::Identifier { self.advance() } else { self.fail_expected(description) }
    }

    pub fn fail_expected<T>(&self, description: &str) -> ReadResult<T> {
        fail_at(self.next.offset, format!("expected {description}; got {}", self.next))
    }

    /// Consumes the text from the next token to the end of its line, without tokenizing it.
    pub fn take_line(&mut self) -> ReadResult<Token<'a>> {
        let (offset, end) = (self.next.offset, self.find_line_end(self.next.offset));
        self.scan(end)?;
        Ok(Token { kind: TokenKind::String, text: &self.text[offset..end], offset })
    }

    fn find_line_end(&self, start: usize) -> usize {
        self.text[start..].find('\n').map_or(self.text.len(), |length| start + length)
    }

    fn scan(&mut self, mut offset: usize) -> ReadResult<()> {
        use TokenKind::{End, Identifier, Number, Punctuation, String};
        let bytes = self.text.as_bytes();
        let (kind, length) = loop {
            match bytes[offset..] {
                [] => break (End, 0),
                [b' ' | b'\n' | b'\t' | b'\r', ..] => offset += 1,
                [b'/', b'/', ..] => offset = self.find_line_end(offset),
                [b'/', b'*', ..] => match self.text[offset + 2..].find("*/") {
                    Some(length) => offset += length + 4,
                    None => return fail_at(offset, "unterminated comment"),
                },
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => break (Number, scan_number(&bytes[offset..])),
                [quote @ (b'"' | b'\''), ref remaining_text @ ..] => {
                    match remaining_text.iter().position(|&byte| byte == quote || byte == b'\n') {
                        Some(length) if remaining_text[length] == quote => break (String, length + 2),
                        _ => return fail_at(offset, "unterminated string"),
                    }
                }
                [first @ (b'*' | b'<' | b'>'), second, b'=', ..] if first == second => {
                    break (Punctuation, 3);
                }
                [first @ (b'*' | b'<' | b'>' | b'+' | b'&' | b'|'), second, ..] if first == second => {
                    break (Punctuation, 2);
                }
                [b'-', b'>', ..] => break (Punctuation, 2),
                [first, b'=', ..] if b"=!<>+-*/%&|^".contains(&first) => break (Punctuation, 2),
                [first, ..] if first.is_ascii_punctuation() && !matches!(first, b'_' | b'$') => {
                    break (Punctuation, 1);
                }
                [first, ..] => {
                    let start = offset + usize::from(first == b'$');
                    let remaining_text = &self.text[start..];
                    match remaining_text
                        .find(|c: char| !(c.is_alphanumeric() || c == '_'))
                        .unwrap_or(remaining_text.len())
                    {
                        0 => return fail_at(offset, "unexpected character"),
                        length => break (Identifier, start + length - offset),
                    }
                }
            }
        };
        self.next = Token { kind, text: &self.text[offset..offset + length], offset };
        Ok(())
    }
}

/// The length of the number at the start of `bytes`, including any letters that follow it.
fn scan_number(bytes: &[u8]) -> usize {
    let is_decimal = !matches!(bytes, [b'0', b'x' | b'X', ..]);
    let continues_number = |pair: &[u8]| match *pair {
        [b'e' | b'E', b'+' | b'-'] => is_decimal,
        _ => pair[1].is_ascii_alphanumeric() || matches!(pair[1], b'.' | b'_'),
    };
    1 + bytes.windows(2).take_while(|pair| continues_number(pair)).count()
}
