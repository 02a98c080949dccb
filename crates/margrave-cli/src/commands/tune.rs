//! `margrave tune`.

use std::fmt;
use std::path::PathBuf;

use crate::error::Result;
use clap::Args;
use margrave_study::internal::{Findings, StudyOptions};
use serde::Serialize;

use crate::args::{StudyArgs, positive};
use crate::error::Outcome;
use crate::signals::{undisturbed, wind_up_on_interrupt};
use crate::summary::Summary;
use std::time::{Duration, Instant};

const EXAMPLES: &str = "\
The model flags take lists, which set the grid. Where -C, --gamma, --errors-mode,
--quality-mode or --quality-strength is not given, tune chooses the values to try, in place of the
default above.

Examples:
  margrave tune planets.csv --label status --errors '{}_err' -o planets.model
  margrave tune songs.csv --votes 'annotator_*' --review doubtful.csv -o songs.model
  margrave tune cells.csv --label diagnosis --kernel rbf,linear -C 1,10,100 --nested -o cells.model";

/// Search for the best setting by cross-validation, and write its model to a file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Tune {
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    /// Plan the work to end in this time, on samples of the rows if need be
    #[arg(long, value_name = "SECONDS", value_parser = positive, allow_hyphen_values = true, conflicts_with = "nested")]
    time_budget: Option<f64>,
    #[command(flatten)]
    study: StudyArgs,
}

impl Tune {
    pub fn run(self) -> Result<Outcome> {
        let args = &self.study;
        let model = args.model(true)?;
        let budget = self.time_budget.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let deadline = budget.and_then(|budget| Instant::now().checked_add(budget));
        let study = args.prepare(
            StudyOptions { deadline, ..args.options(&model)? },
            &model,
            Some(&self.output),
        )?;
        let interrupt = wind_up_on_interrupt();
        study
            .forecast(&model, &args.quiet_options())
            .into_iter()
            .for_each(|text| args.console.note(text));
        let (file, findings) =
            args.watch(|run| study.tune(&model, &run.clone().interrupt_flag(interrupt)))?;
        undisturbed(|| file.save(&self.output))?;
        let (model, refit) = (self.output.display().to_string(), Summary::new(&file, &self.output));
        args.finish(&study, &findings, &Tuned { findings: &findings, model, refit })
    }
}

#[derive(Serialize)]
struct Tuned<'a> {
    #[serde(flatten)]
    findings: &'a Findings,
    model: String,
    refit: Summary<'a>,
}

impl fmt::Display for Tuned<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.write(Some(&self.model), f)
    }
}
