//! Ctrl-C and its like end the process at once, unless that would leave a temporary file behind, or
//! lose a search.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

const SIGNALS: [i32; 2] = [SIGINT, SIGTERM];

/// For each of the signals, whether it ends the process at once.
static MAY_END: LazyLock<[Arc<AtomicBool>; 2]> =
    LazyLock::new(|| SIGNALS.map(|_| Arc::new(true.into())));
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static IS_WINDING_UP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// This holds even if the parent ignores the signals. On failure their defaults remain.
pub fn listen() {
    for (signal, may_end) in SIGNALS.into_iter().zip(&*MAY_END) {
        flag::register_conditional_default(signal, may_end.clone()).ok();
        flag::register_usize(signal, RECEIVED.clone(), signal as usize).ok();
        // A second signal does not wait, in case the output is a pipe that nobody reads.
        flag::register(signal, may_end.clone()).ok();
    }
}

/// From now on, the first Ctrl-C only sets the flag, and takes effect in [`end_if_signalled`].
pub fn wind_up_on_interrupt() -> Arc<AtomicBool> {
    if flag::register(SIGINT, IS_WINDING_UP.clone()).is_ok() {
        MAY_END[0].store(false, Ordering::SeqCst);
    }
    IS_WINDING_UP.clone()
}

/// Lets `write` finish before a signal ends the process.
pub fn undisturbed<T>(write: impl FnOnce() -> T) -> T {
    let before = MAY_END.each_ref().map(|may_end| may_end.swap(false, Ordering::SeqCst));
    let result = write();
    MAY_END
        .iter()
        .zip(before)
        .for_each(|(may_end, before)| _ = may_end.fetch_or(before, Ordering::SeqCst));
    if !IS_WINDING_UP.load(Ordering::SeqCst) || RECEIVED.load(Ordering::SeqCst) == SIGTERM as usize
    {
        end_if_signalled();
    }
    result
}

/// Ends as a signal that was put off would have, so that a script around the command stops too.
pub fn end_if_signalled() {
    if let signal @ 1.. = RECEIVED.load(Ordering::SeqCst) {
        low_level::emulate_default_handler(signal as i32).ok();
    }
}
