//! Ctrl-C and its like end the process at once, unless that would leave a temporary file behind.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

static MAY_END: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// This holds even if the parent ignores the signals. On failure their defaults remain.
pub fn listen() {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, MAY_END.clone()).ok();
        flag::register_usize(signal, RECEIVED.clone(), signal as usize).ok();
        // A second signal does not wait, in case the output is a pipe that nobody reads.
        flag::register(signal, MAY_END.clone()).ok();
    }
}

/// Lets `write` finish before a signal ends the process.
pub fn undisturbed<T>(write: impl FnOnce() -> T) -> T {
    MAY_END.store(false, Ordering::SeqCst);
    let result = write();
    MAY_END.store(true, Ordering::SeqCst);
    if let signal @ 1.. = RECEIVED.load(Ordering::SeqCst) {
        low_level::emulate_default_handler(signal as i32).ok();
    }
    result
}
