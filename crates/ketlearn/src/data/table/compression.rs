//! gzip, and the limit on how far any compressed or sparse input may expand.

use std::borrow::Cow;
use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;

use super::MEMORY_PER_BYTE;
use super::format::make_read_error;
use crate::memory_limit::{self, Bytes};
use crate::{Error, Result, interrupt};

/// The maximum size of a file after decompression.
const MAX_EXPANDED_BYTES: u64 = 1 << 31;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// A running total of expanded bytes, which is held to the limit and to the available memory.
pub(super) struct ExpansionBudget {
    format: &'static str,
    memory_per_byte: f64,
    total: u64,
    /// The total for which memory was last checked.
    checked_total: u64,
}

impl ExpansionBudget {
    pub fn new(format: &'static str, memory_per_byte: f64) -> Self {
        Self { format, memory_per_byte, total: 0, checked_total: 0 }
    }

    /// Adds bytes that are about to be allocated.
    pub fn reserve(&mut self, byte_count: u64) -> Result<()> {
        self.total = self.total.saturating_add(byte_count);
        if self.total > MAX_EXPANDED_BYTES {
            let message = format!(
                "it expands to more than {}, which is the limit; use fewer rows or columns",
                Bytes(MAX_EXPANDED_BYTES as f64)
            );
            return Err(Error::data(format!("the {} file", self.format), message));
        }
        // Querying the operating system is slow, so it happens only when the total has grown by an eighth.
        if self.total - self.checked_total > self.checked_total / 8 {
            self.checked_total = self.total;
            memory_limit::require(Bytes(self.total as f64 * self.memory_per_byte), |_| {
                let description = format!(
                    "reading a {} file that expands to {} or more",
                    self.format,
                    Bytes(self.total as f64)
                );
                (description, "use fewer rows or columns".into())
            })?;
        }
        Ok(())
    }
}

/// The length of a decompressed stream, counted without storing it. Counting ends once it exceeds the limit.
///
/// `previous_total` is the length of the file's earlier streams, and is included in the result.
pub(super) fn count_expanded_bytes(format: &str, mut stream: impl Read, previous_total: u64) -> Result<u64> {
    const CHUNK_SIZE: u64 = 1 << 24;
    let mut total = previous_total;
    while total <= MAX_EXPANDED_BYTES {
        interrupt::check()?;
        let chunk = &mut stream.by_ref().take(CHUNK_SIZE);
        match io::copy(chunk, &mut io::sink()).map_err(|error| make_read_error(format, error))? {
            0 => break,
            count => total += count,
        }
    }
    Ok(total)
}

/// The content of a gzip file. Any other file is returned as it is.
pub(super) fn decompress(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !bytes.starts_with(GZIP_MAGIC) {
        return Ok(bytes.into());
    }
    // The size in gzip's trailer is that of the last member only, modulo 2^32.
    let size = count_expanded_bytes("gzip", MultiGzDecoder::new(bytes), 0)?;
    ExpansionBudget::new("gzip", 1.0 + MEMORY_PER_BYTE).reserve(size)?;
    let mut content = Vec::with_capacity(size as usize);
    MultiGzDecoder::new(bytes).read_to_end(&mut content).map_err(|error| make_read_error("gzip", error))?;
    Ok(content.into())
}
