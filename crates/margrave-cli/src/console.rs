//! Results go to stdout; progress, warnings and errors go to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::time::Duration;

use crate::error::{Error, Result};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use margrave::Progress;
use margrave::internal::printable;
use serde::Serialize;

use crate::flags::SPELLING;

/// How a command talks.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Console {
    /// Print the result as one JSON document
    #[arg(long)]
    pub json: bool,
    /// Print only the result and errors: no progress, notes or warnings
    #[arg(long, short)]
    quiet: bool,
}

impl Console {
    pub fn note(&self, message: impl Display) {
        if !self.quiet {
            to_stderr(message);
        }
    }

    pub fn warn(&self, messages: impl IntoIterator<Item = impl Display>) {
        messages.into_iter().for_each(|message| self.note(format!("warning: {message}")));
    }

    /// Prints a result, as JSON or as text.
    pub fn show(&self, result: &(impl Serialize + Display)) -> Result<()> {
        if self.json { print_json(result) } else { print(|out| write!(out, "{result}")) }
    }

    /// A bar on stderr, which is drawn only on a terminal and is wiped when it is dropped.
    pub fn progress_bar(&self) -> ProgressBar {
        if self.quiet {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed} [{bar:24}] {wide_msg}")
            .expect("the template is valid")
            .progress_chars("=> ");
        let bar =
            ProgressBar::new(BAR_STEPS).with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        bar
    }
}

const BAR_STEPS: u64 = 1000;

/// Moves the bar by finished pairs of classes or, with one pair, by the digits of `tol` gained.
pub fn advance(bar: &ProgressBar, progress: &Progress, tol: f64) {
    let Progress { done, total, iterations, violation, .. } = *progress;
    let share = if total > 1 {
        bar.set_message(format!("{done} of {total} pairs of classes"));
        done as f64 / total as f64
    } else {
        bar.set_message(format!("{iterations} steps, violation {violation:.1e}"));
        // The standard problem starts at a violation of 2.
        (2.0 / violation).ln() / (2.0 / tol).ln()
    };
    bar.set_position(((share * BAR_STEPS as f64) as u64).clamp(bar.position(), BAR_STEPS));
}

/// Moves the bar by a perceptron's steps.
pub fn advance_by_steps(bar: &ProgressBar, progress: &Progress) {
    if !bar.is_hidden() {
        bar.set_message(format!("{} steps, error {:.3}", progress.done, progress.violation));
        bar.set_position((progress.done as f64 / progress.total as f64 * BAR_STEPS as f64) as u64);
    }
}

/// Moves the bar through each round of a search, and through the fits between the rounds.
pub fn advance_by_fits(bar: &ProgressBar, progress: &Progress) {
    let Progress { done, total, iterations, violation, .. } = *progress;
    bar.set_message(match iterations {
        0 if violation == 0.0 => format!("{done} of this round's {total} fits"),
        _ => format!("fitting, {iterations} steps"),
    });
    bar.set_position((done as f64 / total as f64 * BAR_STEPS as f64) as u64);
}

/// Writes to stdout. A reader that has seen enough, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    stream(write).map(drop)
}

/// The same, and says whether anyone is still reading.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<bool> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(Error::Data(format!("cannot write the standard output: {cause}"))),
    }
}

pub fn print_json(document: &impl Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, document)?;
        writeln!(out)
    })
}

/// Prints the message, and gives back the exit status.
pub fn error(message: &str, status: u8) -> u8 {
    to_stderr(format!("error: {message}"));
    status
}

pub fn to_stderr(message: impl Display) {
    // If stderr is closed there is nobody left to tell.
    writeln!(io::stderr(), "{}", printable(&SPELLING.apply(&message.to_string()))).ok();
}
