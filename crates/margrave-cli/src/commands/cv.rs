//! `margrave cv`.

use crate::error::Result;
use clap::Args;

use crate::args::StudyArgs;
use crate::error::Outcome;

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
        let model = args.model(false)?;
        let mut options = args.options(&model)?;
        if std::mem::take(&mut options.scores.nested) {
            args.console.warn(["--nested has no effect on cv, which selects nothing"]);
        }
        let study = args.prepare(options, &model, None)?;
        let findings = args.watch(|run| study.cross_validate(&model, run))?;
        args.finish(&study, &findings, &findings)
    }
}
