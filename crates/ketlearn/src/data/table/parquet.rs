//! Reading Parquet.

use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::panic;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as PhysicalType};
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{self, MessageHeaderRef, MessageRef, TypeRef};

use super::compression::ExpansionBudget;
use super::format::make_read_error;
use super::iso8601::format_datetime;
use super::string_column::{ColumnType, StringColumn};
use super::{RawTable, cell};
use crate::error::format_names;
use crate::{Error, Result, interrupt};

const FORMAT: &str = "Parquet";

/// The expanded size of a cell, unless its text is longer.
const CELL_SIZE: u64 = 8;

/// The memory for each expanded byte: the text, its offset and its value, in vectors that grow by doubling.
const MEMORY_PER_BYTE: f64 = 6.0;

const EPOCH: DateTime = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// What the values of a column mean, where its [`Field`]s do not say. A unit is in nanoseconds.
#[derive(Clone, Copy)]
enum Annotation {
    Categorical,
    Timestamp { unit: i128 },
    Time { unit: i128 },
    Duration { unit: i128 },
}

pub(super) fn read(bytes: &[u8]) -> Result<RawTable> {
    // The library's record reader asserts that the file is consistent.
    panic::catch_unwind(|| read_records(bytes))
        .unwrap_or_else(|_| Err(convert_error("its pages are inconsistent")))
}

fn convert_error(cause: impl Display) -> Error {
    make_read_error(FORMAT, cause)
}

fn read_records(bytes: &[u8]) -> Result<RawTable> {
    let reader = SerializedFileReader::new(bytes::Bytes::copy_from_slice(bytes)).map_err(convert_error)?;
    let (metadata, schema) = (reader.metadata(), reader.metadata().file_metadata().schema());
    let (fields, skipped): (Vec<_>, Vec<_>) =
        schema.get_fields().iter().cloned().partition(|field| is_feature(field));
    if fields.is_empty() {
        return Err(Error::data("the Parquet file", "it has no column of numbers, text or dates"));
    }
    ExpansionBudget::new(FORMAT, MEMORY_PER_BYTE).reserve(get_declared_size(metadata, fields.len()))?;

    let arrow_annotations = read_arrow_annotations(metadata.file_metadata()).unwrap_or_default();
    let annotations = Vec::from_iter(
        fields
            .iter()
            .map(|field| get_annotation(field).or_else(|| arrow_annotations.get(field.name()).copied())),
    );
    let mut columns = Vec::from_iter(
        fields
            .iter()
            .zip(&annotations)
            .map(|(field, &annotation)| StringColumn::new(get_type(field, annotation))),
    );
    let names = fields.iter().map(|field| field.name().trim().into()).collect();
    let projection =
        Type::group_type_builder(schema.name()).with_fields(fields).build().map_err(convert_error)?;

    // A dictionary can expand further than the metadata declares.
    let (mut budget, mut text) = (ExpansionBudget::new(FORMAT, MEMORY_PER_BYTE), String::new());
    for row in reader.get_row_iter(Some(projection)).map_err(convert_error)? {
        interrupt::check()?;
        let row = row.map_err(convert_error)?;
        for ((column, &annotation), (_, field)) in
            columns.iter_mut().zip(&annotations).zip(row.get_column_iter())
        {
            text.clear();
            write_cell(&mut text, field, annotation).map_err(convert_error)?;
            budget.reserve(CELL_SIZE.max(text.len() as u64))?;
            column.push(&text);
        }
    }
    let skipped = Vec::from_iter(skipped.iter().map(|field| field.name().to_owned()));
    let note = (!skipped.is_empty())
        .then(|| format!("skipped as nested or as an index: {}", format_names(&skipped)));
    Ok(RawTable { notes: Vec::from_iter(note), ..RawTable::new(Some(names), columns) })
}

/// Whether a column has one scalar in each row, and is not the unnamed index of a pandas DataFrame.
fn is_feature(field: &Type) -> bool {
    field.is_primitive()
        && field.get_basic_info().repetition() != Repetition::REPEATED
        && field.get_basic_info().converted_type() != ConvertedType::INTERVAL
        && !field.name().starts_with("__index_level_")
}

/// The larger of the size of the cells and that of the decompressed pages.
fn get_declared_size(metadata: &ParquetMetaData, column_count: usize) -> u64 {
    let sum =
        |sizes: &mut dyn Iterator<Item = i64>| sizes.map(i64::unsigned_abs).fold(0, u64::saturating_add);
    let chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
    let mut sizes = chunks
        .map(|chunk| chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0)));
    let row_count = sum(&mut metadata.row_groups().iter().map(|group| group.num_rows()));
    sum(&mut sizes).max(row_count.saturating_mul(CELL_SIZE * column_count as u64))
}

fn get_annotation(field: &Type) -> Option<Annotation> {
    let to_nanoseconds = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1,
    };
    match field.get_basic_info().logical_type_ref()? {
        LogicalType::Timestamp(timestamp) => {
            Some(Annotation::Timestamp { unit: to_nanoseconds(&timestamp.unit) })
        }
        LogicalType::Time(time) => Some(Annotation::Time { unit: to_nanoseconds(&time.unit) }),
        LogicalType::Enum => Some(Annotation::Categorical),
        _ => None,
    }
}

/// Durations and categories have no Parquet type. pandas and Polars record them in an embedded Arrow schema.
fn read_arrow_annotations(metadata: &FileMetaData) -> Option<HashMap<String, Annotation>> {
    let entry = metadata.key_value_metadata()?.iter().find(|entry| entry.key == "ARROW:schema")?;
    let message = BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // A continuation marker and a length precede the message.
    let header = MessageRef::read_as_root(message.get(8..)?).ok()?.header().ok()??;
    let MessageHeaderRef::Schema(schema) = header else { return None };
    let annotations = schema.fields().ok()??.iter().flatten().filter_map(|field| {
        let annotation = match field.type_().ok()?? {
            TypeRef::Duration(duration) => Annotation::Duration {
                unit: match duration.unit().ok()? {
                    ipc::TimeUnit::Second => 1_000_000_000,
                    ipc::TimeUnit::Millisecond => 1_000_000,
                    ipc::TimeUnit::Microsecond => 1000,
                    ipc::TimeUnit::Nanosecond => 1,
                },
            },
            _ => field.dictionary().ok()?.map(|_| Annotation::Categorical)?,
        };
        Some((field.name().ok()??.into(), annotation))
    });
    Some(annotations.collect())
}

fn get_type(field: &Type, annotation: Option<Annotation>) -> ColumnType {
    match annotation {
        Some(Annotation::Categorical) => ColumnType::Categorical,
        _ if field.get_physical_type() == PhysicalType::BYTE_ARRAY => ColumnType::Inferred,
        _ => ColumnType::Numeric,
    }
}

/// Writes a value as a CSV file would hold it. A float has its shortest exact form.
fn write_cell(text: &mut String, field: &Field, annotation: Option<Annotation>) -> std::fmt::Result {
    let to_duration = |count: i64, unit: i128| SignedDuration::from_nanos_i128(i128::from(count) * unit);
    let format_timestamp = |count, unit| format_datetime(EPOCH.saturating_add(to_duration(count, unit)));
    let format_time = |count, unit| Time::midnight().wrapping_add(to_duration(count, unit)).to_string();
    let value: &dyn Display = match (field, annotation) {
        (Field::Null, _) => &"",
        (Field::Bool(value), _) => &cell::format_boolean(*value),
        (Field::Float16(value), _) => &value.to_f32(),
        (Field::Float(value), _) => value,
        (Field::Double(value), _) => value,
        (Field::Str(value), _) => &value.trim(),
        (Field::Bytes(value), _) => &String::from_utf8_lossy(value.data()),
        (&Field::TimestampMillis(count), _) => &format_timestamp(count, 1_000_000),
        (&Field::TimestampMicros(count), _) => &format_timestamp(count, 1000),
        (&Field::Long(count), Some(Annotation::Timestamp { unit })) => &format_timestamp(count, unit),
        (&Field::TimeMillis(count), _) => &format_time(count.into(), 1_000_000),
        (&Field::TimeMicros(count), _) => &format_time(count, 1000),
        (&Field::Int(count), Some(Annotation::Time { unit })) => &format_time(count.into(), unit),
        (&Field::Long(count), Some(Annotation::Time { unit })) => &format_time(count, unit),
        (&Field::Long(count), Some(Annotation::Duration { unit })) => &to_duration(count, unit),
        (other, _) => other,
    };
    write!(text, "{value}")
}
