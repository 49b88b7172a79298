//! NVRTC, NVIDIA's run-time compiler, loaded from a path that the caller may choose.
#![allow(unsafe_code, reason = "cudarc loads the first libnvrtc on the library path, whatever its version")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use ketlearn_sim::{Error, Result};
use libloading::Library;

/// The file names of the supported major versions, newest first. An unversioned name could be any release.
const LIBRARY_NAMES: [&str; 2] = if cfg!(windows) {
    ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    ["libnvrtc.so.13", "libnvrtc.so.12"]
};

static LIBRARY_PATH: OnceLock<PathBuf> = OnceLock::new();

type Program = *mut c_void;

/// Selects the NVRTC library that compiles the kernels, instead of one on the library path. Only the first call has an
/// effect.
pub fn set_nvrtc_path(path: PathBuf) {
    LIBRARY_PATH.get_or_init(|| path);
}

fn load_library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Library> = OnceLock::new();
    ketlearn_sim::support::threads::get_or_try_init(&LIBRARY, || {
        let mut paths = LIBRARY_PATH.get().cloned().into_iter().chain(LIBRARY_NAMES.map(PathBuf::from));
        // SAFETY: NVRTC's initializers have no preconditions.
        paths.find_map(|path| unsafe { Library::new(path) }.ok()).ok_or_else(|| {
            Error::Unavailable(
                "NVRTC, which compiles the GPU's kernels, was not found. Run: pip install 'ketlearn[cuda]'; or \
                 install the CUDA toolkit 12 or 13, and add the directory of its libnvrtc to the library path"
                    .into(),
            )
        })
    })
}

/// Compiles CUDA C++ to machine code, which unlike PTX loads on any driver of the same major version.
pub fn compile_to_cubin(source: &str, options: &[String]) -> Result<Vec<u8>> {
    let library = load_library()?;
    // Calls a function of `nvrtc.h` whose parameters have these types.
    macro_rules! call {
        ($name:expr, $($value:expr => $kind:ty),*) => {
            match library.get::<unsafe extern "C" fn($($kind),*) -> c_int>($name).map(|function| function($($value),*)) {
                Ok(0) => Ok(()),
                Ok(status) => Err(format!("{} returned status {status}", $name)),
                Err(error) => Err(error.to_string()),
            }
        };
    }
    let to_c_string = |text: &str| CString::new(text).expect("the source and options have no zero byte");
    let (source, arguments) =
        (to_c_string(source), Vec::from_iter(options.iter().map(|text| to_c_string(text))));
    let arguments = Vec::from_iter(arguments.iter().map(|argument| argument.as_ptr()));
    // SAFETY: the signatures are those of `nvrtc.h`, the program lives until the last call, and each output
    // buffer has the size that NVRTC reported for it.
    let result = unsafe {
        let mut program: Program = null_mut();
        call!("nvrtcCreateProgram", &mut program => *mut Program, source.as_ptr() => *const c_char,
            c"ketlearn.cu".as_ptr() => *const c_char, 0 => c_int, null() => *const c_void, null() => *const c_void)
        .and_then(|()| {
            let read_output = |name: &str| {
                let mut size = 0;
                call!(format!("{name}Size").as_str(), program => Program, &mut size => *mut usize)?;
                let mut bytes = vec![0; size];
                call!(name, program => Program, bytes.as_mut_ptr() => *mut u8).map(|()| bytes)
            };
            let cubin = call!("nvrtcCompileProgram", program => Program, arguments.len() as c_int => c_int,
                arguments.as_ptr() => *const *const c_char)
            .and_then(|()| read_output("nvrtcGetCUBIN"))
            .map_err(|status| {
                let log = read_output("nvrtcGetProgramLog").unwrap_or_default();
                format!("{status}\n{}", CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy())
            });
            call!("nvrtcDestroyProgram", &mut program => *mut Program).and(cubin)
        })
    };
    result.map_err(|cause| Error::Device(format!("NVRTC could not compile with {options:?}: {cause}")))
}
