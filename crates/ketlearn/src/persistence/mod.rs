//! The model file, and size-checked reads and atomic writes.

mod archive;
mod bundle;
mod checksum;

use std::fs;
use std::io::Write;
use std::path::Path;

pub use archive::FORMAT_VERSION;
pub(crate) use archive::{Reader, Writer};
pub use bundle::Bundle;
pub(crate) use bundle::KIND as BUNDLE_KIND;
pub use checksum::update_checksum;

use crate::memory_limit::{self, Bytes};
use crate::{Error, Result};

/// The layout of one type of model in a model file.
pub(crate) trait Persist: Sized {
    fn write(&self, file: &mut Writer) -> Result<()>;

    /// Reads and validates what [`write`](Self::write) wrote. No file content may cause a panic, here or in the model.
    fn read(file: &Reader<'_>) -> Result<Self>;
}

/// Reads `path`. Fails if its size times `memory_per_byte` exceeds the memory limit.
pub fn read_file_checked(path: &Path, memory_per_byte: f64) -> Result<Vec<u8>> {
    let size = fs::metadata(path).map_err(Error::io("read", path))?.len();
    memory_limit::require(Bytes(size as f64 * memory_per_byte), |available| {
        let hint = format!("a file of up to {} would fit", Bytes(available.0 / memory_per_byte));
        (format!("reading {}", path.display()), hint)
    })?;
    fs::read(path).map_err(Error::io("read", path))
}

/// Atomically replaces the content of `path` with `bytes`.
///
/// Symlinks are followed and permissions are preserved. Devices and pipes are written non-atomically.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return fs::write(path, bytes);
        }
        let path = if existing.is_some() { fs::canonicalize(path) } else { std::path::absolute(path) }?;
        // Opened here and not by `tempfile`, which would make the file private to its owner.
        let mut temporary_file = tempfile::Builder::new()
            .prefix(".ketlearn-")
            .make_in(path.parent().unwrap_or(&path), |path| fs::File::create_new(path))?;
        if let Some(metadata) = existing {
            temporary_file.as_file().set_permissions(metadata.permissions())?;
        }
        temporary_file.write_all(bytes)?;
        temporary_file.as_file().sync_all()?;
        temporary_file.persist(&path)?;
        Ok(())
    };
    write().map_err(Error::io("write", path))
}
