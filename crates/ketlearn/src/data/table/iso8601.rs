//! The text in which dates from typed formats reach a table.

use jiff::civil::{DateTime, Time};

/// A date and a time, or only the date if the time is midnight.
pub(super) fn format_datetime(datetime: DateTime) -> String {
    if datetime.time() == Time::midnight() { datetime.date().to_string() } else { datetime.to_string() }
}
