//! The flags that say when a fit stops and what it may use.

use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use clap::Args;
use indicatif::ProgressBar;
use margrave::RunOptions;

use super::positive;
use crate::console;

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct RunArgs {
    /// Stop when the optimality conditions are violated by at most this [default: 0.001]
    #[arg(long, value_parser = positive, allow_hyphen_values = true)]
    tol: Option<f64>,
    /// Stop each pair of classes after this many steps [default: no limit]
    #[arg(long, value_name = "STEPS", allow_hyphen_values = true)]
    max_iter: Option<NonZeroU64>,
    /// Stop the fit after this time [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = positive, allow_hyphen_values = true)]
    time_limit: Option<f64>,
    /// The most memory for stored kernel values [default: a share of the machine's]
    #[arg(long, value_name = "MIB")]
    #[arg(value_parser = positive, allow_hyphen_values = true)]
    cache_mb: Option<f64>,
    #[command(flatten)]
    pub threads: ThreadArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct ThreadArgs {
    /// The number of threads; results do not depend on it [default: every core]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    threads: Option<NonZeroUsize>,
}

impl RunArgs {
    /// The options of a fit that reports to `bar`.
    pub fn options(&self, bar: &ProgressBar) -> RunOptions {
        let tol = self.tol.unwrap_or(1e-3);
        let mut options = self.threads.options().tol(tol);
        if let Some(megabytes) = self.cache_mb {
            options = options.cache_mb(megabytes);
        }
        if let Some(steps) = self.max_iter {
            options = options.max_iter(steps.get());
        }
        if let Some(seconds) = self.time_limit {
            options =
                options.time_limit(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        }
        if !bar.is_hidden() {
            let bar = bar.clone();
            options = options.on_progress(move |progress| console::advance(&bar, progress, tol));
        }
        options
    }

    /// A given flag that only an SVM heeds.
    pub fn svm_flag(&self) -> Option<&'static str> {
        self.tol.map(|_| "tol").or(self.cache_mb.map(|_| "cache_mb"))
    }
}

impl ThreadArgs {
    pub fn options(&self) -> RunOptions {
        match self.threads {
            Some(threads) => RunOptions::default().threads(threads.get()),
            None => RunOptions::default(),
        }
    }
}
