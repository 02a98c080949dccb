//! Thread pools. Work is always cut into the same pieces, so no result depends on their size.

mod team;

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
pub(crate) use team::{Team, team_size, with_team};

/// Less work than this, in multiply-adds, is done before another thread could wake.
const SMALLEST_SHARED_WORK: usize = 1 << 21;

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Runs `task` where the functions below can use `threads` threads. `work` is a rough count of its
/// multiply-adds. A nested call stays in the pool that it is in.
pub(crate) fn install<R: Send>(
    threads: Option<usize>,
    work: usize,
    task: impl FnOnce() -> R + Send,
) -> R {
    if IS_WORKER.get() || work < SMALLEST_SHARED_WORK {
        return task();
    }
    let cores = cores();
    // A few more than the cores does no harm; thousands would exhaust the system.
    let threads = threads.unwrap_or(cores).min(4 * cores);
    match (threads > 1).then(|| pool(threads)).flatten() {
        Some(pool) => pool.install(task),
        None => task(),
    }
}

/// The threads that the functions below have here.
pub(crate) fn available() -> usize {
    if IS_WORKER.get() { rayon::current_num_threads() } else { 1 }
}

/// Those that the process may use.
pub(crate) fn cores() -> usize {
    // Asking the system takes as long as a small fit. A forked child may have been given other cores.
    thread_local!(static KNOWN: Cell<(u32, usize)> = const { Cell::new((0, 1)) });
    let process = std::process::id();
    if KNOWN.get().0 != process {
        KNOWN.set((process, std::thread::available_parallelism().map_or(1, usize::from)));
    }
    KNOWN.get().1
}

fn pool(threads: usize) -> Option<Arc<ThreadPool>> {
    // Threads do not survive `fork`, so a pool serves only the process that made it.
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let build = || {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        let builder = builder.thread_name(|index| format!("margrave-{index}"));
        builder.start_handler(|_| IS_WORKER.set(true)).build().ok().map(Arc::new)
    };
    // In a forked child the lock may be held by a thread that no longer exists.
    let Ok(mut pools) = POOLS.try_lock() else { return build() };
    let process = std::process::id();
    let known =
        pools.iter().find(|(by, pool)| *by == process && pool.current_num_threads() == threads);
    if let Some((_, pool)) = known {
        return Some(pool.clone());
    }
    let pool = build()?;
    pools.push((process, pool.clone()));
    Some(pool)
}

/// Visits every item, in parallel if the total `work` is worth it.
pub(crate) fn for_each<T: Send>(
    work: usize,
    items: impl Iterator<Item = T>,
    visit: impl Fn(T) + Sync + Send,
) {
    if IS_WORKER.get() && work >= SMALLEST_SHARED_WORK {
        items.collect::<Vec<T>>().into_par_iter().with_max_len(1).for_each(visit);
    } else {
        items.for_each(visit);
    }
}

/// `job(0)`, `job(1)`, …, in parallel if the total `work` is worth it.
pub(crate) fn collect<R: Send + Sync>(
    work: usize,
    count: usize,
    job: impl Fn(usize) -> R + Sync,
) -> Vec<R> {
    map(count, if work >= SMALLEST_SHARED_WORK { count } else { 1 }, job)
}

pub(crate) fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if IS_WORKER.get() { rayon::join(first, second) } else { (first(), second()) }
}

/// `job(0)`, `job(1)`, …, started in that order, with at most `at_once` running.
pub(crate) fn map<R: Send + Sync>(
    count: usize,
    at_once: usize,
    job: impl Fn(usize) -> R + Sync,
) -> Vec<R> {
    if !IS_WORKER.get() || count.min(at_once) < 2 {
        return (0..count).map(job).collect();
    }
    let results: Vec<OnceLock<R>> = (0..count).map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let runners = rayon::current_num_threads().min(at_once).min(count);
    (0..runners).into_par_iter().with_max_len(1).for_each(|_| {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(result) = results.get(index) else { break };
            result.set(job(index)).ok();
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
