//! How a fit runs: when it stops, what it may use, and who is told about it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Error, Result, require};
use crate::memory::Allowance;
use crate::path::Path;

type ProgressCallback = Arc<dyn Fn(&Progress) + Send + Sync>;

/// The stopping rule, resources and callbacks of a fit.
#[derive(Clone)]
pub struct RunOptions {
    pub(crate) tol: f64,
    pub(crate) max_iter: Option<u64>,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) cache_mb: Option<f64>,
    pub(crate) threads: Option<usize>,
    pub(crate) cancel: Option<Arc<AtomicBool>>,
    pub(crate) interrupt: Option<Arc<AtomicBool>>,
    pub(crate) halt: Option<Instant>,
    pub(crate) progress: Option<ProgressCallback>,
    pub(crate) on_path: Option<Arc<dyn Fn(Path) + Send + Sync>>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            tol: 1e-3,
            max_iter: None,
            time_limit: None,
            cache_mb: None,
            threads: None,
            cancel: None,
            interrupt: None,
            halt: None,
            progress: None,
            on_path: None,
        }
    }
}

impl RunOptions {
    /// Stops when the optimality conditions are violated by at most `tol` (default 1e-3).
    pub fn tol(mut self, tol: f64) -> Self {
        self.tol = tol;
        self
    }

    /// Stops each pair of classes after this many steps (default: no limit).
    pub fn max_iter(mut self, steps: u64) -> Self {
        self.max_iter = Some(steps);
        self
    }

    /// Stops the whole fit after this time (default: no limit).
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// The most memory, in MiB, that stored kernel values may take. The default follows the machine
    /// and its container: at most a quarter of the memory for a fit, and half for all that run at once.
    pub fn cache_mb(mut self, megabytes: f64) -> Self {
        self.cache_mb = Some(megabytes);
        self
    }

    /// The number of threads (default: every core that the process may use).
    /// Results do not depend on it.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Ends the work with [`Error::Cancelled`] soon after `flag` is set.
    pub fn cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancel = Some(flag);
        self
    }

    /// Once `flag` is set, tuning winds up within seconds, with the best setting so far and a model of
    /// it. Any other work is cancelled.
    pub fn interrupt_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = Some(flag);
        self
    }

    /// If the work has been interrupted, the options to wind it up with.
    #[doc(hidden)]
    pub fn winding_up(&self) -> Option<Self> {
        self.interrupt
            .as_ref()
            .filter(|flag| flag.load(Ordering::Relaxed))
            .map(|_| self.unstoppable())
    }

    /// The same, but that only the cancellation flag ends the work.
    #[doc(hidden)]
    pub fn unstoppable(&self) -> Self {
        Self { interrupt: None, halt: None, ..self.clone() }
    }

    /// Cancels the work at this moment.
    #[doc(hidden)]
    pub fn halted_at(&self, moment: Instant) -> Self {
        Self { halt: Some(moment), ..self.clone() }
    }

    /// Calls `report` as the work advances: often, and from any thread.
    pub fn on_progress(mut self, report: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(report));
        self
    }

    /// Calls `note` whenever a fit takes a path.
    #[doc(hidden)]
    pub fn on_path(mut self, note: impl Fn(Path) + Send + Sync + 'static) -> Self {
        self.on_path = Some(Arc::new(note));
        self
    }

    /// Checks the options and starts the clock.
    pub(crate) fn start(&self) -> Result<Run<'_>> {
        require(self.tol > 0.0 && self.tol.is_finite(), "tol", self.tol, "a positive number")?;
        let allowance = match self.cache_mb {
            Some(size) => {
                require(size > 0.0, "the cache size", size, "a positive number of MiB")?;
                let bytes = (size * f64::from(1 << 20)) as usize;
                Allowance { each: bytes, all: bytes }
            }
            None => Allowance::of_machine(),
        };
        require(self.threads != Some(0), "threads", 0, "at least 1")?;
        let deadline = self.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        Ok(Run { options: self, deadline, allowance })
    }
}

impl fmt::Debug for RunOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunOptions")
            .field("tol", &self.tol)
            .field("max_iter", &self.max_iter)
            .field("time_limit", &self.time_limit)
            .field("cache_mb", &self.cache_mb)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}

/// How far the work has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Finished parts: pairs of classes in an SVM's fit, steps in a perceptron's, and fits in a search.
    pub done: usize,
    /// All parts.
    pub total: usize,
    /// Steps taken so far in the part that reports.
    pub iterations: u64,
    /// That part's violation of the optimality conditions, which falls towards `tol`; for a
    /// perceptron, its training error.
    pub violation: f64,
}

/// Checked options with a running clock.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub options: &'a RunOptions,
    deadline: Option<Instant>,
    allowance: Allowance,
}

impl Run<'_> {
    pub fn check_cancelled(&self) -> Result<()> {
        let RunOptions { cancel, interrupt, halt, .. } = self.options;
        let is_set = cancel.iter().chain(interrupt).any(|flag| flag.load(Ordering::Relaxed));
        if is_set || halt.is_some_and(|moment| Instant::now() >= moment) {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }

    pub fn out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// The same run, with only this share of the time that is left.
    pub fn with_share_of_time(self, share: f64) -> Self {
        let left = self.time_left().filter(|_| share < 1.0);
        Self {
            deadline: left.map(|left| Instant::now() + left.mul_f64(share)).or(self.deadline),
            ..self
        }
    }

    pub fn should_stop(&self) -> bool {
        self.check_cancelled().is_err() || self.out_of_time()
    }

    pub fn cache_bytes(&self) -> usize {
        self.allowance.each
    }

    /// What fits that run at once may take together, beyond [`Self::cache_bytes`].
    pub fn spare_bytes(&self) -> usize {
        self.allowance.all - self.allowance.each
    }

    pub fn note(&self, path: Path) {
        self.options.on_path.iter().for_each(|note| note(path));
    }

    pub fn report(&self, progress: Progress) {
        if let Some(callback) = &self.options.progress {
            callback(&progress);
        }
    }
}
