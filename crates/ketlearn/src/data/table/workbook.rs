//! Reading the table in an Excel workbook.
//!
//! A sheet has titles, totals and an optional header as delimited text has, so it is written as CSV and read as that.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Cursor;

use calamine::{Data, ExcelDateTime, Reader, SheetType, SheetVisible, Xls, Xlsx};
use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use zip::ZipArchive;

use super::compression::{ExpansionBudget, count_expanded_bytes};
use super::csv::{self, Content, Header};
use super::format::make_read_error;
use super::iso8601::format_datetime;
use super::records::Syntax;
use super::{MEMORY_PER_BYTE, RawTable};
use crate::{Error, Result, interrupt};

pub(super) const XLSX_MAGIC: &[u8] = b"PK\x03\x04";
pub(super) const XLS_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";

const FORMAT: &str = "Excel";

/// The memory that the library may take for each byte of XML.
const MEMORY_PER_XML_BYTE: f64 = 4.0;

/// A sheet with fewer rows of several cells is a cover page.
const MIN_TABLE_ROWS: usize = 3;

type Input<'a> = Cursor<&'a [u8]>;

/// The non-empty cells of a sheet.
struct Sheet {
    /// The row, the column and the CSV field of each.
    cells: Vec<(u32, u32, String)>,
    budget: ExpansionBudget,
}

pub(super) fn read(bytes: &[u8], header: Header, content: Content) -> Result<RawTable> {
    let (sheet, note) = if bytes.starts_with(XLSX_MAGIC) { read_xlsx(bytes) } else { read_xls(bytes) }?;
    let mut table = csv::read(&sheet.into_csv()?, Some(Syntax::new(b',')), header, content)?;
    table.notes.splice(0..0, note);
    Ok(table)
}

fn convert_error(cause: impl Display) -> Error {
    make_read_error(FORMAT, cause)
}

fn read_xlsx(bytes: &[u8]) -> Result<(Sheet, Option<String>)> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(convert_error)?;
    if archive.index_for_name("[Content_Types].xml").is_none() {
        let message = "it is not an .xlsx workbook; extract the table, or save it as .xlsx or CSV";
        return Err(Error::data("the zip archive", message));
    }
    let size = (0..archive.len()).try_fold(0, |total, index| {
        count_expanded_bytes(FORMAT, archive.by_index(index).map_err(convert_error)?, total)
    })?;
    ExpansionBudget::new(FORMAT, MEMORY_PER_XML_BYTE).reserve(size)?;
    select_sheet(bytes, |workbook: &mut Xlsx<Input<'_>>, name, sheet| {
        // Unlike a `Range`, this takes no memory for the empty cells between distant ones.
        let mut cells = workbook.worksheet_cells_reader(name).map_err(convert_error)?;
        while let Some(cell) = cells.next_cell().map_err(convert_error)? {
            sheet.insert(cell.get_position(), &cell.get_value().clone().into())?;
        }
        Ok(())
    })
}

fn read_xls(bytes: &[u8]) -> Result<(Sheet, Option<String>)> {
    select_sheet(bytes, |workbook: &mut Xls<Input<'_>>, name, sheet| {
        let range = workbook.worksheet_range(name).map_err(convert_error)?;
        let (top, left) = range.start().unwrap_or_default();
        (range.used_cells()).try_for_each(|(row, column, value)| {
            sheet.insert((top + row as u32, left + column as u32), value)
        })
    })
}

/// The first visible worksheet that holds a table or else the largest, and a note that names it if there are others.
fn select_sheet<'a, W: Reader<Input<'a>, Error: Display>>(
    bytes: &'a [u8],
    read_cells: impl Fn(&mut W, &str, &mut Sheet) -> Result<()>,
) -> Result<(Sheet, Option<String>)> {
    let mut workbook = W::new(Cursor::new(bytes)).map_err(convert_error)?;
    let mut worksheets = workbook.sheets_metadata().to_vec();
    worksheets.retain(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let (mut selected, mut note) = (Sheet::new(), None);
    for worksheet in &worksheets {
        let mut sheet = Sheet::new();
        read_cells(&mut workbook, &worksheet.name, &mut sheet)?;
        sheet.cells.sort_by_key(|&(row, column, _)| (row, column));
        let is_table = sheet.rows().filter(|row| row.len() > 1).count() >= MIN_TABLE_ROWS;
        if is_table || sheet.cells.len() > selected.cells.len() {
            let count = worksheets.len();
            (selected, note) =
                (sheet, (count > 1).then(|| format!("read the sheet {:?}, of {count}", worksheet.name)));
        }
        if is_table {
            break;
        }
    }
    Ok((selected, note))
}

impl Sheet {
    fn new() -> Self {
        Self { cells: Vec::new(), budget: ExpansionBudget::new(FORMAT, MEMORY_PER_BYTE) }
    }

    /// The cells of each non-empty row, once they are sorted.
    fn rows(&self) -> impl Iterator<Item = &[(u32, u32, String)]> {
        self.cells.chunk_by(|a, b| a.0 == b.0)
    }

    fn insert(&mut self, (row, column): (u32, u32), value: &Data) -> Result<()> {
        let field = match value {
            Data::Empty => return Ok(()),
            Data::String(text) => format!("\"{}\"", text.replace('"', "\"\"")),
            Data::Bool(value) => super::cell::format_boolean(*value).into(),
            Data::DateTime(value) => format_temporal(value).unwrap_or_else(|| value.as_f64().to_string()),
            other => other.to_string(),
        };
        if self.cells.len().is_multiple_of(4096) {
            interrupt::check()?;
        }
        // Five bytes, at `MEMORY_PER_BYTE`, cover the entry in `cells`.
        self.budget.reserve(field.len().max(5) as u64)?;
        self.cells.push((row, column, field));
        Ok(())
    }

    /// CSV with a line for each row of the sheet, and without its empty columns.
    fn into_csv(mut self) -> Result<String> {
        let columns = BTreeSet::from_iter(self.cells.iter().map(|cell| cell.1));
        let empty_count = (self.rows().count() * columns.len()).saturating_sub(self.cells.len());
        self.budget.reserve(empty_count as u64)?;
        let (mut text, mut line) = (String::new(), 0);
        for row in self.rows() {
            text.extend((line..row[0].0).map(|_| '\n'));
            line = row[0].0;
            for column in &columns {
                text += row.binary_search_by_key(column, |cell| cell.1).map_or("", |index| &row[index].2);
                text.push(',');
            }
            text.pop();
        }
        Ok(text + "\n")
    }
}

/// A duration, a time of day or a date, in ISO 8601.
fn format_temporal(value: &ExcelDateTime) -> Option<String> {
    let elapsed = SignedDuration::from_millis((value.as_f64() * 86_400_000.0).round() as i64);
    if value.is_duration() {
        return Some(elapsed.to_string());
    }
    if (0.0..1.0).contains(&value.as_f64()) {
        return Some(Time::midnight().wrapping_add(elapsed).to_string());
    }
    let (year, month, day, hour, minute, second, millisecond) = value.to_ymd_hms_milli();
    let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(u8::cast_signed);
    let nanosecond = i32::from(millisecond) * 1_000_000;
    DateTime::new(year.cast_signed(), month, day, hour, minute, second, nanosecond).ok().map(format_datetime)
}
