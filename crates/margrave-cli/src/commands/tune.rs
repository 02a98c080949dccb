//! `margrave tune`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use crate::error::Result;
use clap::Args;
use margrave_study::internal::{Findings, StudyOptions};
use serde::Serialize;

use crate::args::{StudyArgs, positive};
use crate::console::to_stderr;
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
    pub fn run(mut self) -> Result<Outcome> {
        let args = &self.study;
        let model = args.model(true)?;
        let budget = self.time_budget.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let deadline = budget.and_then(|budget| Instant::now().checked_add(budget));
        let mut options = StudyOptions { deadline, ..args.options(&model)? };
        options.roles.expects_gaps = model.is_open();
        let study = args.prepare(options, &model, Some(&self.output))?;
        let interrupt = wind_up_on_interrupt();
        study
            .forecast(&model, &args.quiet_options())
            .into_iter()
            .for_each(|text| args.console.note(text));
        let (file, findings) =
            args.watch(|run| study.tune(&model, &run.clone().interrupt_flag(interrupt.clone())))?;
        if interrupt.load(Ordering::SeqCst) {
            self.spare_earlier_files();
        }
        undisturbed(|| file.save(&self.output))?;
        let (model, refit) = (self.output.display().to_string(), Summary::new(&file, &self.output));
        self.study.finish(&study, &findings, &Tuned { findings: &findings, model, refit })
    }

    /// Even `--quiet` tells the new names, or the old files would be taken for the result.
    fn spare_earlier_files(&mut self) {
        for output in [&mut self.output].into_iter().chain(self.study.outputs()) {
            let spare = spare_name(output);
            if spare != *output {
                to_stderr(format!(
                    "interrupted: {} stays as it was, and the best so far goes to {}",
                    output.display(),
                    spare.display()
                ));
                *output = spare;
            }
        }
    }
}

/// The result of an interrupted run must not replace that of a finished one. It goes to `output` if that
/// is no file yet, and else to a free name beside it, with the same suffix.
fn spare_name(output: &Path) -> PathBuf {
    if !output.is_file()
        || output
            .parent()
            .is_some_and(|folder| ["/dev", "/dev/fd"].map(Path::new).contains(&folder))
    {
        return output.into();
    }
    let numbered = |number: u32| {
        let mut name = output.file_stem().unwrap_or_default().to_owned();
        name.push(if number > 1 {
            format!(".interrupted-{number}")
        } else {
            ".interrupted".into()
        });
        if let Some(suffix) = output.extension() {
            name.extend([".".as_ref(), suffix]);
        }
        output.with_file_name(name)
    };
    (1..).map(numbered).find(|path| !path.exists()).expect("the numbers never end")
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
