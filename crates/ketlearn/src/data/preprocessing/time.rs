//! Dates, times of day and durations in text, as seconds.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::{Span, SpanRelativeTo, Unit};
use serde::{Deserialize, Serialize};

/// Date formats that have one interpretation. A format precedes those that match a prefix of its texts.
const DATE_FORMATS: [&str; 20] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d %B %Y",
    "%d %b %y",
    "%a, %d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%Y-%m",
    "%m/%Y",
    "%b %Y",
    "%B %Y",
    "%b-%y",
];
const DAY_FIRST_FORMATS: [&str; 4] = ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"];
const MONTH_FIRST_FORMATS: [&str; 4] = ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"];
const TIME_FORMATS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
const OFFSET_FORMATS: [&str; 2] = ["%:z", "%z"];

/// How to read a date such as `01/02/2024`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    MonthFirst,
    DayFirst,
}

/// A calendar period on which a target can depend, as it does on the hour, the weekday or the season.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cycle {
    Day,
    Week,
    Year,
}

impl Cycle {
    pub const ALL: [Self; 3] = [Self::Day, Self::Week, Self::Year];

    /// The period in seconds.
    pub fn period(self) -> f64 {
        let days = match self {
            Self::Day => 1.0,
            Self::Week => 7.0,
            Self::Year => 365.2425,
        };
        86_400.0 * days
    }

    /// Computes the cosine and the sine of a time's phase. Both are 0 for a missing time.
    pub fn encode(self, seconds: f64) -> [f64; 2] {
        let (sine, cosine) = (std::f64::consts::TAU * (seconds / self.period()).fract()).sin_cos();
        if seconds.is_nan() { [0.0; 2] } else { [cosine, sine] }
    }
}

/// The seconds since 1970 of a date, the seconds since midnight of a time of day, or the length of a duration.
pub fn parse_seconds(text: &str, order: DateOrder) -> Option<f64> {
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let ordered = if order == DateOrder::DayFirst { DAY_FIRST_FORMATS } else { MONTH_FIRST_FORMATS };
    (DATE_FORMATS.into_iter().chain(ordered).find_map(|format| parse_date(format, text)))
        .or_else(|| parse_time(text))
        .or_else(|| parse_quarter(text))
        .or_else(|| {
            text.parse::<Span>().ok()?.total((Unit::Second, SpanRelativeTo::days_are_24_hours())).ok()
        })
}

/// The fields that `format` matches at the start of `text`, and the remaining text.
fn parse_prefix<'a>(format: &str, text: &'a str) -> Option<(BrokenDownTime, &'a str)> {
    let (fields, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    Some((fields, text.get(length..)?))
}

fn parse_date(format: &str, text: &str) -> Option<f64> {
    let (fields, remainder) = parse_prefix(format, text)?;
    let midnight = compute_midnight(fields.year()?, fields.month()?, fields.day().unwrap_or(1))?;
    let time = if remainder.is_empty() { 0.0 } else { parse_time(remainder.strip_prefix(['T', ' '])?)? };
    Some(midnight + time)
}

fn compute_midnight(year: i16, month: i8, day: i8) -> Option<f64> {
    // `%Y` also matches a day or a two-digit year.
    let date = Date::new(year, month, day).ok().filter(|_| year >= 1000)?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs_f64())
}

/// A time of day, minus its UTC offset if it has one.
fn parse_time(text: &str) -> Option<f64> {
    TIME_FORMATS.into_iter().find_map(|format| {
        let (fields, remainder) = parse_prefix(format, text)?;
        let offset = match remainder.trim_start() {
            "" | "Z" | "UTC" | "GMT" => 0,
            offset => {
                let parse = |format| BrokenDownTime::parse(format, offset).ok()?.offset();
                OFFSET_FORMATS.into_iter().find_map(parse)?.seconds()
            }
        };
        let seconds = fields.to_time().ok()?.duration_since(jiff::civil::Time::midnight()).as_secs_f64();
        Some(seconds - f64::from(offset))
    })
}

/// The start of a quarter such as `2024Q1`, `2024-Q1` or `Q1 2024`.
fn parse_quarter(text: &str) -> Option<f64> {
    const SEPARATORS: [char; 3] = [' ', '-', '/'];
    let (before, after) = text.split_once('Q')?;
    let (quarter, after) = after.split_at_checked(1)?;
    let year = if before.is_empty() { after } else { after.is_empty().then_some(before)? };
    let quarter = quarter.parse::<i8>().ok().filter(|quarter| (1..=4).contains(quarter))?;
    compute_midnight(year.trim_matches(SEPARATORS).parse().ok()?, 3 * quarter - 2, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_seconds() {
        let april = 1_711_929_600.0;
        let cases: [(f64, &[&str]); 5] = [
            (
                april,
                &[
                    "2024-04-01",
                    "2024/4/1",
                    "01.04.2024",
                    "1 Apr 24",
                    "01-Apr-2024",
                    "April 1, 2024",
                    "4/1/24",
                ],
            ),
            (april, &["2024-04", "04/2024", "Apr 2024", "2024Q2", "Q2 2024", "2024-Q2", "2024年4月1日"]),
            (
                april + 45_000.0,
                &[
                    "2024-04-01T12:30:00.000Z",
                    "2024-04-01 14:30:00+02:00",
                    "04/01/2024 12:30 PM",
                    "Mon, 01 Apr 2024 12:30:00 GMT",
                ],
            ),
            (45_000.0, &["12:30", "12:30:00", "12:30 pm", "PT45000S", "12h 30m"]),
            (93_784.0, &["1 days 02:03:04", "P1DT2H3M4S"]),
        ];
        for (expected, texts) in cases {
            for text in texts {
                assert_eq!(parse_seconds(text, DateOrder::MonthFirst), Some(expected), "{text}");
            }
        }
        assert_eq!(parse_seconds("01/04/2024", DateOrder::DayFirst), Some(april));
        for text in ["12", "1.5", "1-2", "2024-13-01", "Q5 2024", "March", "A1", "3 kg", "25:00"] {
            assert_eq!(parse_seconds(text, DateOrder::MonthFirst), None, "{text}");
        }
    }
}
