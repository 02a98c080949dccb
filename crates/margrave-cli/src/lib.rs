//! The `margrave` command, for its own binary and for the Python package. It is not a library to build on.

mod args;
mod commands;
mod console;
mod error;
mod flags;
mod signals;
mod summary;

use std::ffi::OsString;

use crate::error::{Error, Outcome};
use clap::{Parser, Subcommand};
use margrave_table::internal::GUARDED_THREAD;

use crate::commands::{convert, cv, folds, inspect, predict, train, tune};

const AFTER_HELP: &str = "\
Examples:
  margrave tune cells.csv --label diagnosis -o cells.model
  margrave cv cells.csv --label diagnosis -C 10
  margrave train cells.csv --label diagnosis -o cells.model
  margrave predict cells.model new-cells.csv
  margrave folds cells.csv --stratify diagnosis
  margrave inspect cells.model
  margrave convert cells.model -o cells.onnx

Exit status: 0 done, 1 bad data or no solution, 2 bad usage, 3 a limit stopped the fit.";

/// Exact support vector machines, for data whose rows differ in trustworthiness
#[derive(Parser)]
#[command(name = "margrave", bin_name = "margrave", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Tune(Box<tune::Tune>),
    Cv(Box<cv::Cv>),
    Train(Box<train::Train>),
    Predict(Box<predict::Predict>),
    Folds(Box<folds::Folds>),
    Inspect(inspect::Inspect),
    Convert(convert::Convert),
}

/// Runs the command with these arguments, the first of which is its name, and gives its exit status.
/// It takes over the process's signals, and may end it.
#[doc(hidden)]
pub fn run(arguments: Vec<OsString>) -> u8 {
    flags::remember(&arguments);
    let command = Cli::parse_from(arguments).command;
    signals::listen();
    hush_guarded_panics();
    let result = match command {
        Command::Tune(tune) => tune.run(),
        Command::Cv(cv) => cv.run(),
        Command::Train(train) => train.run(),
        Command::Predict(predict) => predict.run(),
        Command::Folds(folds) => folds.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Convert(convert) => convert.run(),
    };
    let status = match result {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::StoppedByLimit) => 3,
        Err(Error::Data(message)) => console::error(&message, 1),
        Err(Error::Usage(message)) => console::error(&message, 2),
    };
    signals::end_if_signalled();
    status
}

/// The readers of binary formats panic on some damage, which then gets an error of its own.
fn hush_guarded_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(GUARDED_THREAD) {
            report(panic);
        }
    }));
}
