//! `margrave cv`.

use clap::Args;
use margrave_io::{Grid, Result};

use super::Outcome;
use crate::args::{LearnerName, StudyArgs};
use crate::findings::Report;

const EXAMPLES: &str = "\
Examples:
  margrave cv cells.csv --label diagnosis -C 10 --metric balanced-error
  margrave cv cells.csv --label diagnosis --repeats 3 --predictions out-of-fold.csv";

/// Estimate the error of one setting by cross-validation
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Cv {
    #[command(flatten)]
    study: StudyArgs,
}

impl Cv {
    pub fn run(self) -> Result<Outcome> {
        let args = &self.study;
        let learner = args.model.learner(&args.run)?;
        args.model.refuse_lists()?;
        let mut options = args.options();
        if std::mem::take(&mut options.scores.nested) {
            args.console.warn(["--nested has no effect on cv, which selects nothing"]);
        }
        let seed = args.seed();
        let study = args.prepare(options, None)?;
        let grid = match learner {
            LearnerName::Svc => Grid::Svc(args.model.svm(&study.training)?.into()),
            LearnerName::Perceptron => {
                Grid::Perceptron(vec![args.model.perceptron(&study.training, seed)])
            }
        };

        let findings = args.watch(|run| study.cross_validate(&grid, run))?;
        args.finish(&study, &findings)?;
        let report = Report::new(&findings, None);
        args.console.show(&report)?;
        args.console.warn(report.shortfall());
        Ok(if report.shortfall().is_none() { Outcome::Done } else { Outcome::StoppedByLimit })
    }
}
