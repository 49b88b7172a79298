//! Reading a [`Table`] from NumPy's `.npy` format.

use ndarray::{Array2, ShapeBuilder};
use npyz::half::f16;
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

use super::Table;
use super::format::require_parsing_memory;
use crate::{Error, Result};

/// The magic number.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// The maximum header size. That of a numeric array is about 120 bytes.
const MAX_HEADER_SIZE: usize = 1024;

/// The unnamed table of an array of real numbers that has one or two axes.
pub fn parse(bytes: &[u8]) -> Result<Table> {
    Table::from_matrix(read_matrix(bytes)?.view())
}

pub(crate) fn read_matrix(bytes: &[u8]) -> Result<Array2<f64>> {
    check_header(bytes)?;
    let file = NpyFile::new(bytes).map_err(damaged_error)?;
    let (rows, columns) = match *file.shape() {
        [rows] => (rows, 1),
        [rows, columns] => (rows, columns),
        ref shape => {
            return Err(array_error(format!("it has {} axes; save one with rows and columns", shape.len())));
        }
    };
    let DType::Plain(kind) = file.dtype() else { return Err(dtype_error()) };
    let data_size = rows.checked_mul(columns).and_then(|cells| cells.checked_mul(kind.size_field()));
    if data_size.is_none_or(|data_size| data_size == 0 || data_size > bytes.len() as u64) {
        return Err(array_error(format!("it is empty, or too short for its shape of {rows} by {columns}")));
    }
    require_parsing_memory((rows * columns) as usize)?;
    let shape = (rows as usize, columns as usize).set_f(file.order() == Order::Fortran);
    let numbers = match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 8) => read_values(file, |x: f64| x),
        (TypeChar::Float, 4) => read_values::<f32>(file, f64::from),
        (TypeChar::Float, 2) => read_values::<f16>(file, f64::from),
        (TypeChar::Int, 8) => read_values(file, |x: i64| x as f64),
        (TypeChar::Int, 4) => read_values::<i32>(file, f64::from),
        (TypeChar::Int, 2) => read_values::<i16>(file, f64::from),
        (TypeChar::Int, 1) => read_values::<i8>(file, f64::from),
        (TypeChar::Uint, 8) => read_values(file, |x: u64| x as f64),
        (TypeChar::Uint, 4) => read_values::<u32>(file, f64::from),
        (TypeChar::Uint, 2) => read_values::<u16>(file, f64::from),
        (TypeChar::Uint, 1) => read_values::<u8>(file, f64::from),
        (TypeChar::Bool, _) => read_values::<bool>(file, f64::from),
        _ => Err(dtype_error()),
    }?;
    Array2::from_shape_vec(shape, numbers).map_err(damaged_error)
}

/// Rejects a long or nested header, on which the parser would spend memory or exponential time.
fn check_header(bytes: &[u8]) -> Result<()> {
    let (length, start) = match *bytes.get(MAGIC.len()..).unwrap_or_default() {
        [1, _, a, b, ..] => (u32::from_le_bytes([a, b, 0, 0]), 10),
        [_, _, a, b, c, d, ..] => (u32::from_le_bytes([a, b, c, d]), 12),
        _ => return Err(damaged_error("it has no header")),
    };
    let header =
        bytes[start..].get(..length as usize).ok_or_else(|| damaged_error("its header is truncated"))?;
    let brackets = header.iter().filter(|byte| b"([{".contains(byte)).count();
    if header.len() > MAX_HEADER_SIZE || brackets > 2 { Err(dtype_error()) } else { Ok(()) }
}

fn read_values<T: Deserialize>(file: NpyFile<&[u8]>, widen: fn(T) -> f64) -> Result<Vec<f64>> {
    file.data().map_err(damaged_error)?.map(|value| value.map(widen).map_err(damaged_error)).collect()
}

fn array_error(message: String) -> Error {
    Error::data("the NumPy array", message)
}

fn dtype_error() -> Error {
    array_error(
        "it does not hold plain real numbers; save it after `.astype(float)`, or as CSV if it has text"
            .into(),
    )
}

fn damaged_error(cause: impl std::fmt::Display) -> Error {
    array_error(format!("it is damaged: {cause}"))
}
