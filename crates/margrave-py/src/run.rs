//! Runs work without the GIL, while the calling thread listens for Ctrl-C and shows progress.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use margrave::{Progress, RunOptions};
use pyo3::prelude::*;

use crate::error::{Failure, Result};

const POLL: Duration = Duration::from_millis(50);
/// Work of fewer multiply-adds ends before anyone could interrupt it.
const SHORTEST_WATCHED: usize = 1 << 28;
/// After this time, a small task starts again under watch.
const UNWATCHED: Duration = Duration::from_millis(10);

/// `_run.Run`.
#[derive(FromPyObject)]
pub struct Run<'py> {
    tol: f64,
    max_iter: Option<u64>,
    time_limit: Option<f64>,
    cache_mb: Option<f64>,
    threads: Option<usize>,
    progress: Option<Bound<'py, PyAny>>,
}

impl Run<'_> {
    /// Runs `task`, of at most about `work` multiply-adds.
    pub fn perform<T: Send, E: Into<Failure> + Send>(
        &self,
        py: Python,
        work: usize,
        task: impl FnOnce(&RunOptions) -> std::result::Result<T, E> + Send,
    ) -> Result<T> {
        self.watch(py, work, None, task).map(|(result, _)| result)
    }

    /// The same for a task that is probably over sooner than a thread could start, but may not be.
    /// It is first tried on the calling thread alone.
    pub fn perform_small<T: Send>(
        &self,
        py: Python,
        task: impl Fn(&RunOptions) -> margrave::Result<T> + Sync,
    ) -> Result<margrave::Result<T>> {
        if self.progress.is_none() {
            let brief = self.options().threads(1).halted_at(Instant::now() + UNWATCHED);
            match py.detach(|| task(&brief)) {
                Err(margrave::Error::Cancelled) => {}
                outcome => return Ok(outcome),
            }
        }
        self.perform(py, usize::MAX, |options| Result::Ok(task(options)))
    }

    /// The same. After the time `long`, Ctrl-C winds the task up, and its exception comes with the result.
    pub fn watch<T: Send, E: Into<Failure> + Send>(
        &self,
        py: Python,
        work: usize,
        long: Option<Duration>,
        task: impl FnOnce(&RunOptions) -> std::result::Result<T, E> + Send,
    ) -> Result<(T, Option<PyErr>)> {
        let mut options = self.options();
        if work < SHORTEST_WATCHED && self.progress.is_none() {
            return Ok((py.detach(|| task(&options)).map_err(Into::into)?, None));
        }
        let (cancel, latest) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(None)));
        let (interrupt, started, mut put_off) =
            (Arc::new(AtomicBool::new(false)), Instant::now(), None);
        options = options.cancel_flag(cancel.clone()).interrupt_flag(interrupt.clone());
        if self.progress.is_some() {
            let latest = latest.clone();
            options = options
                .on_progress(move |progress| _ = latest.lock().map(|mut l| l.replace(*progress)));
        }
        let callback = self.progress.as_ref().map(|callback| callback.clone().unbind());
        let attend = |py: Python| -> PyResult<()> {
            let news: Option<Progress> = latest.lock().ok().and_then(|mut latest| latest.take());
            if let Some((callback, p)) = callback.as_ref().zip(news) {
                callback.call1(py, (p.done, p.total, p.iterations, p.violation))?;
            }
            py.check_signals()
        };
        let outcome = py.detach(|| {
            std::thread::scope(|scope| {
                let (finished, waiting) = mpsc::channel::<()>();
                let worker = scope.spawn(move || {
                    let _dropped_at_the_end = finished;
                    task(&options)
                });
                while waiting.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    let Err(error) = Python::attach(attend) else { continue };
                    if long.is_none_or(|long| started.elapsed() < long)
                        || interrupt.swap(true, Ordering::Relaxed)
                    {
                        cancel.store(true, Ordering::Relaxed);
                        return Err(error);
                    }
                    put_off = Some(error);
                }
                PyResult::Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        })?;
        attend(py)?;
        Ok((outcome.map_err(Into::into)?, put_off))
    }

    fn options(&self) -> RunOptions {
        let mut options = RunOptions::default().tol(self.tol);
        if let Some(megabytes) = self.cache_mb {
            options = options.cache_mb(megabytes);
        }
        if let Some(steps) = self.max_iter {
            options = options.max_iter(steps);
        }
        if let Some(limit) =
            self.time_limit.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        {
            options = options.time_limit(limit);
        }
        if let Some(threads) = self.threads {
            options = options.threads(threads);
        }
        options
    }
}
