//! The flags that `cv` and `tune` share, and the steps before and after their fits.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use clap::Args;
use margrave::RunOptions;
use margrave::internal::LearnerName;
use margrave_model::internal::{check_output, write_atomically};
use margrave_study::internal::{Findings, ModelOptions, Study, StudyOptions};
use margrave_table::internal::Reader;

use serde::Serialize;

use super::scores::ScoreArgs;
use super::{ColumnArgs, DataArgs, FoldArgs, ModelArgs, RunArgs};
use crate::console::{self, Console};
use crate::error::Outcome;
use crate::flags::{self, SPELLING};
use crate::signals::undisturbed;
use indicatif::ProgressBar;

#[derive(Args)]
pub struct StudyArgs {
    #[command(flatten)]
    columns: ColumnArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    folds: FoldArgs,
    #[command(flatten)]
    scores: ScoreArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    pub console: Console,
}

impl StudyArgs {
    pub fn model(&self, takes_lists: bool) -> Result<ModelOptions> {
        self.model.options(&self.run, self.folds.seed, takes_lists)
    }

    pub fn options(&self, model: &ModelOptions) -> Result<StudyOptions> {
        Ok(StudyOptions {
            roles: self.columns.roles(model.target(self.scores.options().positive.as_deref()))?,
            precomputed: model.is_precomputed(),
            folds: self.folds.options(),
            scores: self.scores.options(),
            spelling: SPELLING,
            deadline: None,
        })
    }

    /// Checks the outputs, reads the data, and warns of whatever is doubtful.
    pub fn prepare(
        &self,
        options: StudyOptions,
        asked: &ModelOptions,
        model: Option<&Path>,
    ) -> Result<Study> {
        let ScoreArgs { predictions, review, report, test, test_with, .. } = &self.scores;
        let test = test.as_deref();
        let inputs: Vec<&Path> = test
            .into_iter()
            .chain(test_with.iter().map(AsRef::as_ref))
            .chain(self.data.inputs())
            .chain(self.columns.votes_file.as_deref())
            .collect();
        let outputs: [(_, &[&str]); 4] = [
            (model, &["safetensors"]),
            (predictions.as_deref(), &["csv"]),
            (review.as_deref(), &["csv"]),
            (report.as_deref(), &["html", "htm"]),
        ];
        let outputs =
            Vec::from_iter(outputs.into_iter().filter_map(|(path, own)| Some((path?, own))));
        for (at, (output, own)) in outputs.iter().enumerate() {
            undisturbed(|| check_output(output, &inputs, own))?;
            if outputs[..at].iter().any(|earlier| is_same_file(earlier.0, output)) {
                return Err(Error::Usage(format!(
                    "two outputs would go to one file, {}; give each its own",
                    output.display()
                )));
            }
        }

        let reading = options.reading(self.data.file.options());
        let data = self.data.read(&reading)?;
        let reading = reading.keeping(&options.scores.truth).keeping(data.text_columns());
        let test = test
            .map(|path| Reader::open(path, &reading)?.with(test_with, &reading)?.all())
            .transpose()?;
        let idle_positive = options.scores.positive.is_some()
            && !options.scores.takes_positive()
            && asked.learner() != LearnerName::OneClass;

        let study = Study::new(data, test, options)?;
        self.console.warn(&study.training.warnings);
        self.console.warn(asked.idle_options(&study.training));
        self.console.warn(idle_positive.then_some("--positive has no effect with this metric"));
        Ok(study)
    }

    /// The files that [`finish`](Self::finish) writes.
    pub fn outputs(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let ScoreArgs { predictions, review, report, .. } = &mut self.scores;
        [predictions, review, report].into_iter().flatten()
    }

    pub fn quiet_options(&self) -> RunOptions {
        self.run.options(&ProgressBar::hidden())
    }

    /// Runs the fits under a progress bar.
    pub fn watch<T>(&self, fits: impl FnOnce(&RunOptions) -> T) -> T {
        let bar = self.console.progress_bar();
        let mut options = self.run.options(&bar);
        if !bar.is_hidden() {
            let bar = bar.clone();
            options = options.on_progress(move |progress| console::advance_by_fits(&bar, progress));
        }
        let result = fits(&options);
        bar.finish_and_clear();
        result
    }

    /// Writes the files that were asked for, and prints the result.
    pub fn finish(
        &self,
        study: &Study,
        findings: &Findings,
        result: &(impl Serialize + Display),
    ) -> Result<Outcome> {
        self.console.warn(&findings.warnings);
        let predictions =
            self.scores.predictions.iter().map(|path| (path, study.predictions_csv(findings)));
        for (path, csv) in predictions
            .chain(self.scores.review.iter().map(|path| (path, study.review_csv(findings))))
        {
            let csv = csv.map_err(|cause| Error::Data(cause.to_string()))?;
            undisturbed(|| write_atomically(path, &csv))?;
        }
        if let Some(path) = &self.scores.report {
            let page = study.report(findings, flags::command(), &self.run.threads.options());
            undisturbed(|| write_atomically(path, page.as_bytes()))?;
        }
        self.console.show(result)?;
        self.console.warn(findings.shortfall());
        Ok(if findings.shortfall().is_none() { Outcome::Done } else { Outcome::StoppedByLimit })
    }
}

/// The files need not exist yet.
fn is_same_file(first: &Path, second: &Path) -> bool {
    let place = |path: &Path| {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    place(first).is_some_and(|first| Some(first) == place(second))
}
