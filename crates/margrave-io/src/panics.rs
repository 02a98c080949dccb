//! Keeps a panic that a library's reader is expected to raise, and that is caught, off the screen.

use std::cell::Cell;
use std::panic;
use std::sync::Once;

thread_local! {
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
}

/// What `read` gives, or `None` if it panics.
pub(crate) fn caught<T>(read: impl FnOnce() -> T) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_EXPECTED.get() {
                report(info)
            }
        }));
    });
    IS_EXPECTED.set(true);
    let result = panic::catch_unwind(panic::AssertUnwindSafe(read));
    IS_EXPECTED.set(false);
    result.ok()
}
