//! The checksum of a model file: a tensor that holds the CRC-32 of every other byte of the file.

use std::ops::Range;

use safetensors::SafeTensors;

use crate::{Error, Result};

pub(super) const TENSOR_NAME: &str = "checksum";

/// The size of the tensor, in bytes.
pub(super) const SIZE: usize = size_of::<u32>();

/// Recomputes the checksum in the content of a model file, after that content was edited on purpose.
pub fn update_checksum(bytes: &mut [u8]) -> Result<()> {
    let range = locate_checksum(bytes)?;
    let checksum = compute_checksum(bytes, &range);
    bytes[range].copy_from_slice(&checksum.to_le_bytes());
    Ok(())
}

pub(super) fn verify_checksum(bytes: &[u8]) -> Result<()> {
    let range = locate_checksum(bytes)?;
    let actual = compute_checksum(bytes, &range);
    let expected = u32::from_le_bytes(bytes[range].try_into().expect("the range has SIZE bytes"));
    if actual == expected {
        return Ok(());
    }
    Err(Error::model_file(format!(
        "it was damaged or edited after it was saved: its checksum must be {expected:08x}; got {actual:08x}"
    )))
}

/// The offsets of the tensor's data in the file.
fn locate_checksum(bytes: &[u8]) -> Result<Range<usize>> {
    let (header_size, header) = SafeTensors::read_metadata(bytes).map_err(Error::model_file)?;
    let data_start = size_of::<u64>() + header_size;
    let offsets = header.info(TENSOR_NAME).map(|tensor| tensor.data_offsets);
    let range = offsets.map(|(start, end)| data_start + start..data_start + end);
    range
        .filter(|range| range.len() == SIZE)
        .ok_or_else(|| Error::model_file(format!("it has no tensor {TENSOR_NAME:?} of {SIZE} bytes")))
}

fn compute_checksum(bytes: &[u8], excluded: &Range<usize>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&bytes[..excluded.start]);
    hasher.update(&bytes[excluded.end..]);
    hasher.finalize()
}
