//! Compiling the kernels with NVRTC, once for each GPU architecture and precision, with a disk cache.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;

use ketlearn_sim::{Precision, Result};

use crate::nvrtc::compile_to_cubin;

const SOURCE: &str = concat!(
    include_str!("../cuda/thread_block.cu"),
    include_str!("../cuda/initial_state.cu"),
    include_str!("../cuda/tape.cu"),
    include_str!("../cuda/exponential.cu"),
    include_str!("../cuda/walsh.cu"),
    include_str!("../cuda/gates.cu"),
    include_str!("../cuda/readout.cu"),
    include_str!("../cuda/run.cu"),
    include_str!("../cuda/gram.cu"),
);

/// The name of a precision in the kernels' source, and at the end of their names.
pub fn type_name(dtype: Precision) -> &'static str {
    if dtype == Precision::Float32 { "float" } else { "double" }
}

/// Calls `load` with the machine code for an `architecture` such as 90.
///
/// If `load` rejects the cached code, as it does a corrupt file, the code is recompiled.
pub fn with_machine_code<T>(
    architecture: i32,
    dtype: Precision,
    load: impl Fn(&[u8]) -> Result<T>,
) -> Result<T> {
    let options =
        [format!("-arch=sm_{architecture}"), format!("-DREAL={}", type_name(dtype)), "-std=c++17".into()];
    let name =
        format!("sm_{architecture}-{}-{:016x}.cubin", type_name(dtype), compute_hash((SOURCE, &options)));
    let path = dirs::cache_dir().map(|directory| directory.join("ketlearn").join(name));
    let stored = path.as_ref().and_then(|path| fs::read(path).ok()).unwrap_or_default();
    // The driver takes no length argument, so a truncated file must not reach it.
    if let Some((code, checksum)) = stored.split_last_chunk()
        && compute_hash(code) == u64::from_le_bytes(*checksum)
        && let Ok(loaded) = load(code)
    {
        return Ok(loaded);
    }
    let code = compile_to_cubin(SOURCE, &options)?;
    // Without a cache, the next process compiles again.
    let _ = path.map(|path| write_cache_file(&path, &code));
    load(&code)
}

fn compute_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn write_cache_file(path: &Path, code: &[u8]) -> std::io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    let mut temporary_file = tempfile::NamedTempFile::new_in(directory)?;
    temporary_file.write_all(&[code, &compute_hash(code).to_le_bytes()].concat())?;
    Ok(temporary_file.persist(path).map(drop)?)
}
