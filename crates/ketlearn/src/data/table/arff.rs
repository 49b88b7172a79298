//! Reading ARFF, the format of Weka and OpenML.

use std::borrow::Cow;

use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;

use super::compression::ExpansionBudget;
use super::iso8601::format_datetime;
use super::string_column::{ColumnType, StringColumn};
use super::{MEMORY_PER_BYTE, RawTable};
use crate::{Error, Result, interrupt};

/// The result of parsing one line. The caller adds the line number to the message.
type LineResult<T> = Result<T, String>;

enum Token<'a> {
    Value(Cow<'a, str>),
    OpenBrace,
    CloseBrace,
}

struct Attribute {
    name: String,
    column: StringColumn,
    /// The value that a sparse row omits.
    default: String,
    /// The `strptime` format of a date that is not in ISO 8601.
    date_format: Option<String>,
}

/// The lines that are neither empty nor comments, with their numbers.
fn split_lines(text: &str) -> impl Iterator<Item = (&str, u64)> + Clone {
    let lines = text.split(if text.contains('\n') { '\n' } else { '\r' }).map(str::trim).zip(1..);
    lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('%'))
}

/// The text after `keyword`, if `line` starts with that word in any letter case.
fn strip_keyword<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let (word, remainder) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    word.eq_ignore_ascii_case(keyword).then_some(remainder)
}

pub(super) fn is_arff(text: &str) -> bool {
    split_lines(text).next().is_some_and(|(line, _)| strip_keyword(line, "@relation").is_some())
}

pub(super) fn read(text: &str) -> Result<RawTable> {
    let locate = |number: u64| move |message| Error::data(format!("line {number}"), message);
    let (mut lines, mut attributes) = (split_lines(text).skip(1), Vec::new());
    for (line, number) in lines.by_ref().take_while(|(line, _)| strip_keyword(line, "@data").is_none()) {
        attributes.push(parse_attribute(line).map_err(locate(number))?);
    }
    // Sparse rows expand to their defaults.
    let row_size: u64 = attributes.iter().map(|attribute| attribute.default.len().max(1) as u64).sum();
    let sparse_count = lines.clone().filter(|(line, _)| line.starts_with('{')).count() as u64;
    ExpansionBudget::new("ARFF", MEMORY_PER_BYTE).reserve(row_size.saturating_mul(sparse_count))?;
    let mut line_numbers = Vec::new();
    for (line, number) in lines {
        interrupt::check()?;
        append_row(line, &mut attributes).map_err(locate(number))?;
        line_numbers.push(number);
    }
    if line_numbers.is_empty() {
        return Err(Error::data("the ARFF file", "it has no rows after an @data line"));
    }
    let (names, columns) = attributes.into_iter().map(|attribute| (attribute.name, attribute.column)).unzip();
    Ok(RawTable { lines: Some(line_numbers), ..RawTable::new(Some(names), columns) })
}

/// Splits a line at commas and whitespace, as Weka does. `%` starts a comment.
fn tokenize_line(line: &str) -> LineResult<Vec<Token<'_>>> {
    let is_separator = |c: char| c == ',' || c.is_whitespace();
    let (mut tokens, mut remainder) = (Vec::new(), line);
    loop {
        remainder = remainder.trim_start_matches(is_separator);
        let (token, length) = match remainder.chars().next() {
            None | Some('%') => return Ok(tokens),
            Some('{') => (Token::OpenBrace, 1),
            Some('}') => (Token::CloseBrace, 1),
            Some(quote @ ('\'' | '"')) => parse_quoted(remainder, quote)?,
            Some(_) => {
                let length =
                    remainder.find(|c| is_separator(c) || "{}".contains(c)).unwrap_or(remainder.len());
                (Token::Value(remainder[..length].into()), length)
            }
        };
        tokens.push(token);
        remainder = &remainder[length..];
    }
}

/// The quoted value at the start of `text`, and its length there.
fn parse_quoted(text: &str, quote: char) -> LineResult<(Token<'_>, usize)> {
    let (mut value, mut characters) = (String::new(), text.char_indices().skip(1));
    while let Some((offset, character)) = characters.next() {
        match character {
            '\\' => value.extend(characters.next().map(|(_, escaped)| match escaped {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            })),
            _ if character == quote => return Ok((Token::Value(value.into()), offset + 1)),
            _ => value.push(character),
        }
    }
    Err("a quote is opened and never closed".into())
}

fn parse_attribute(line: &str) -> LineResult<Attribute> {
    let syntax_error = || format!("expected `@attribute NAME TYPE` or `@data`; got {line:?}");
    let tokens = tokenize_line(strip_keyword(line, "@attribute").ok_or_else(syntax_error)?)?;
    let [Token::Value(name), definition @ ..] = &tokens[..] else { return Err(syntax_error()) };
    let (column_type, default, date_format) = match definition {
        [Token::OpenBrace, Token::Value(first), ..] => (ColumnType::Categorical, &first[..], None),
        [Token::Value(type_name), options @ ..] => match (&type_name.to_lowercase()[..], options) {
            ("numeric" | "real" | "integer", _) => (ColumnType::Numeric, "0", None),
            ("date", [Token::Value(pattern), ..]) => {
                (ColumnType::Inferred, "", Some(convert_pattern(pattern)))
            }
            ("string" | "date", _) => (ColumnType::Inferred, "", None),
            _ => {
                return Err(format!(
                    "the type of {name:?} must be numeric, string, date or a list of values; got {type_name:?}"
                ));
            }
        },
        _ => return Err(syntax_error()),
    };
    let column = StringColumn::new(column_type);
    Ok(Attribute { name: name.trim().into(), column, default: default.into(), date_format })
}

/// The `strptime` format of a pattern of Java's `SimpleDateFormat`.
fn convert_pattern(pattern: &str) -> String {
    let (characters, mut is_literal) = (Vec::from_iter(pattern.chars()), false);
    let directives = characters.chunk_by(char::eq).map(|run| {
        is_literal ^= run == ['\''];
        let directive = match (run[0], run.len()) {
            ('\'', 1) => "",
            _ if is_literal => return String::from_iter(run),
            ('y', 2) => "%y",
            ('y', _) => "%Y",
            ('M', 1 | 2) => "%m",
            ('M', 3) => "%b",
            ('M', _) => "%B",
            ('d', _) => "%d",
            ('H', _) => "%H",
            ('h', _) => "%I",
            ('m', _) => "%M",
            ('s', _) => "%S",
            ('S', _) => "%f",
            ('a', _) => "%p",
            _ => return String::from_iter(run),
        };
        directive.into()
    });
    directives.collect()
}

/// A date in a `strptime` format. An omitted month or day is the first.
fn parse_date(format: &str, text: &str) -> Option<DateTime> {
    let mut fields = BrokenDownTime::parse(format, text).ok()?;
    fields.set_month(fields.month().or(Some(1))).ok()?;
    fields.set_day(fields.day().or(Some(1))).ok()?;
    fields.to_datetime().ok()
}

fn append_row(line: &str, attributes: &mut [Attribute]) -> LineResult<()> {
    let tokens = tokenize_line(line)?;
    let (is_sparse, tokens) = match &tokens[..] {
        [Token::OpenBrace, entries @ .., Token::CloseBrace] => (true, entries),
        tokens => (false, tokens),
    };
    let values = tokens.iter().map(|token| match token {
        Token::Value(value) => Ok(&value[..]),
        _ => Err("instance weights in braces are not supported; remove them".to_string()),
    });
    let values = values.collect::<LineResult<Vec<_>>>()?;
    let count = attributes.len();
    let mut cells = vec![None; count];
    if is_sparse {
        for entry in values.chunks(2) {
            let index = entry[0].parse().ok().filter(|&index: &usize| index < count && entry.len() == 2);
            let index = index.ok_or_else(|| {
                format!(
                    "a sparse entry must be an index below {count} and a value; got {:?}",
                    entry.join(" ")
                )
            })?;
            cells[index] = Some(entry[1]);
        }
    } else if values.len() == count {
        cells = values.into_iter().map(Some).collect();
    } else {
        return Err(format!(
            "it has {} values, but {count} attributes are declared; write ? for a missing value, and quote \
             values that contain spaces or commas",
            values.len()
        ));
    }
    for (Attribute { column, default, date_format, .. }, cell) in attributes.iter_mut().zip(cells) {
        let text = cell.unwrap_or(default);
        let datetime = date_format.as_ref().and_then(|format| parse_date(format, text));
        column.push(datetime.map(format_datetime).as_deref().unwrap_or(text));
    }
    Ok(())
}
