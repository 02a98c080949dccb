//! Runs the readers of binary formats, which panic on some damage, where that does no harm.

use std::num::NonZeroUsize;
use std::thread;

/// The name of those threads, by which a program can keep their panics off the screen.
pub const GUARDED_THREAD: &str = "margrave-reader";

/// What `read` gives for each item, or `None` if it panics. The items are shared among the cores.
pub(super) fn guarded<T: Send, R: Send>(
    items: &mut [T],
    read: impl Fn(&mut T) -> R + Sync,
) -> Option<Vec<R>> {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let share = items.len().div_ceil(cores).max(1);
    thread::scope(|scope| {
        let start = |part| {
            let work = || <[T]>::iter_mut(part).map(&read).collect::<Vec<R>>();
            thread::Builder::new().name(GUARDED_THREAD.into()).spawn_scoped(scope, work)
        };
        let threads: Vec<_> = items.chunks_mut(share).map(start).collect();
        // A thread that is not joined would pass its panic on.
        let parts: Vec<Option<Vec<R>>> =
            threads.into_iter().map(|thread| thread.ok()?.join().ok()).collect();
        Some(parts.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    })
}

pub(super) fn guarded_once<R: Send>(read: impl Fn() -> R + Sync) -> Option<R> {
    guarded(&mut [()], |()| read())?.pop()
}
