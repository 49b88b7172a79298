//! Choosing the reader of a file by its magic number.

use std::borrow::Cow;
use std::fmt::Display;

use encoding_rs::UTF_8;

use super::csv::{self, Content, Header};
use super::{MEMORY_PER_BYTE, RawTable, Table, arff, compression, npy, workbook};
use crate::memory_limit::{self, Bytes};
use crate::{Error, Result};

const PARQUET_MAGIC: &[u8] = b"PAR1";

/// The bytes at the start of a text that are searched for NUL.
const NUL_SEARCH_LENGTH: usize = 4096;

pub(super) fn read_table(bytes: &[u8], header: Header) -> Result<Table> {
    let bytes = compression::decompress(bytes)?;
    if bytes.starts_with(npy::MAGIC) {
        return npy::parse(&bytes);
    }
    read_uncompressed(&bytes, header, Content::Table)?.into_table()
}

/// The cells of an edge list.
pub(crate) fn read_edge_cells(bytes: &[u8], header: Header) -> Result<RawTable> {
    read_uncompressed(&compression::decompress(bytes)?, header, Content::Edges)
}

fn read_uncompressed(bytes: &[u8], header: Header, content: Content) -> Result<RawTable> {
    if bytes.starts_with(npy::MAGIC) {
        Ok(RawTable::from_matrix(&npy::read_matrix(bytes)?))
    } else if bytes.starts_with(PARQUET_MAGIC) && bytes.get(PARQUET_MAGIC.len()).is_some_and(is_binary) {
        cfg_select! {
            feature = "parquet" => super::parquet::read(bytes),
            _ => Err(Error::data("the Parquet file", "ketlearn was built without the feature \"parquet\"")),
        }
    } else if bytes.starts_with(workbook::XLSX_MAGIC) || bytes.starts_with(workbook::XLS_MAGIC) {
        workbook::read(bytes, header, content)
    } else {
        match decode_text(bytes)? {
            text if arff::is_arff(&text) => arff::read(&text),
            text if text.starts_with("%%MatrixMarket") => Err(Error::data(
                "line 1",
                "a Matrix Market file is neither a table nor an edge list; read it with scipy.io.mmread",
            )),
            text => csv::read(&text, None, header, content),
        }
    }
}

/// Whether a byte is not printable. It distinguishes Parquet from text whose first column is named `PAR1`.
fn is_binary(byte: &u8) -> bool {
    !byte.is_ascii_graphic() && !byte.is_ascii_whitespace()
}

/// Decodes UTF-8, or the encoding that a byte-order mark names.
pub(super) fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    require_parsing_memory(bytes.len())?;
    let (text, _, has_errors) = UTF_8.decode(bytes);
    // UTF-16 without a byte-order mark is valid UTF-8, but has NUL bytes.
    let invalid_offset = (has_errors.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten())
        .or_else(|| text.bytes().take(NUL_SEARCH_LENGTH).position(|byte| byte == 0));
    let Some(offset) = invalid_offset else { return Ok(text) };
    Err(Error::data(
        format!("line {}", 1 + text[..offset].matches('\n').count()),
        "this is not UTF-8 text; save the file as \"CSV UTF-8\", or as .csv.gz, .xlsx, Parquet or .npy",
    ))
}

pub(super) fn require_parsing_memory(byte_count: usize) -> Result<()> {
    Ok(memory_limit::require(Bytes(byte_count as f64 * MEMORY_PER_BYTE), |_| {
        ("parsing the table".into(), "use fewer rows or columns".into())
    })?)
}

/// The error for a file that the library of its `format` rejects.
pub(super) fn make_read_error(format: &str, cause: impl Display) -> Error {
    Error::data(format!("the {format} file"), format!("it is damaged or unsupported: {cause}"))
}
