//! The `margrave` command.

mod args;
mod commands;
mod console;
mod flags;
mod signals;
mod summary;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use margrave_io::Error;

use crate::commands::{Outcome, convert, cv, folds, inspect, predict, train, tune};

const AFTER_HELP: &str = "\
Examples:
  margrave tune cells.csv --label diagnosis -o cells.model
  margrave cv cells.csv --label diagnosis -C 10
  margrave train cells.csv --label diagnosis -o cells.model
  margrave predict cells.model new-cells.csv
  margrave folds cells.csv --stratify diagnosis
  margrave inspect cells.model
  margrave convert cells.model -o cells.libsvm

Exit status: 0 done, 1 bad data or no solution, 2 bad usage, 3 a limit stopped the fit.";

/// Exact support vector machines, for data whose rows differ in trustworthiness
#[derive(Parser)]
#[command(name = "margrave", version, after_help = AFTER_HELP, max_term_width = 100)]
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

fn main() -> ExitCode {
    let command = Cli::parse().command;
    signals::listen();
    let result = match command {
        Command::Tune(tune) => tune.run(),
        Command::Cv(cv) => cv.run(),
        Command::Train(train) => train.run(),
        Command::Predict(predict) => predict.run(),
        Command::Folds(folds) => folds.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Convert(convert) => convert.run(),
    };
    ExitCode::from(match result {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::StoppedByLimit) => 3,
        Err(error) => {
            console::error(&error);
            if is_usage(&error) { 2 } else { 1 }
        }
    })
}

fn is_usage(error: &Error) -> bool {
    use margrave::Error::{Incompatible, Parameter};
    matches!(error, Error::Usage(_) | Error::Core(Parameter { .. } | Incompatible(_)))
}
