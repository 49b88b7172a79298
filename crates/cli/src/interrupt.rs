//! Signal handling: Ctrl-C terminates the command immediately, except during an atomic file write.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// Whether a signal may terminate the process now. Handlers cannot be unregistered, so all of them read this flag.
static CAN_TERMINATE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Runs `job` to completion. A termination signal that arrives meanwhile takes effect afterward.
pub fn defer_signals<T>(job: impl FnOnce() -> T) -> io::Result<T> {
    let pending_signal = Arc::new(AtomicUsize::new(0));
    CAN_TERMINATE.store(false, Ordering::SeqCst);
    for signal in [SIGINT, SIGTERM] {
        flag::register_usize(signal, pending_signal.clone(), signal as usize)?;
        flag::register_conditional_default(signal, CAN_TERMINATE.clone())?;
    }
    let result = job();
    CAN_TERMINATE.store(true, Ordering::SeqCst);
    match pending_signal.load(Ordering::SeqCst) {
        0 => Ok(result),
        signal => low_level::emulate_default_handler(signal as i32).map(|()| result),
    }
}
