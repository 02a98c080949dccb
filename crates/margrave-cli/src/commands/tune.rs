//! `margrave tune`.

use std::path::PathBuf;

use clap::Args;
use margrave_io::{Grid, Result};

use super::Outcome;
use crate::args::{LearnerName, StudyArgs};
use crate::findings::Report;

const EXAMPLES: &str = "\
The model flags take lists, which set the grid. Where -C, --gamma, --quality-mode or
--quality-strength is not given, tune chooses the values to try, in place of the default above.

Examples:
  margrave tune cells.csv --label diagnosis --uncertainty radius_se -o cells.model
  margrave tune cells.csv --label diagnosis --kernel rbf,linear -C 1,10,100 --nested -o cells.model";

/// Search for the best setting by cross-validation, and write its model to a file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Tune {
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    study: StudyArgs,
}

impl Tune {
    pub fn run(self) -> Result<Outcome> {
        let args = &self.study;
        let learner = args.model.learner(&args.run)?;
        let study = args.prepare(args.options(), Some(&self.output))?;
        let grid = match learner {
            LearnerName::Svc => Grid::Svc(args.model.svm_grid(&study.training)?),
            LearnerName::Perceptron => {
                Grid::Perceptron(args.model.perceptron_grid(&study.training, args.seed()))
            }
        };

        let (file, findings) = args.watch(|run| study.tune(&grid, run))?;
        file.save(&self.output)?;
        args.finish(&study, &findings)?;
        let report = Report::new(&findings, Some((&file, &self.output)));
        args.console.show(&report)?;
        args.console.warn(report.shortfall());
        Ok(if report.shortfall().is_none() { Outcome::Done } else { Outcome::StoppedByLimit })
    }
}
