//! `margrave train`.

use std::path::PathBuf;
use std::time::Instant;

use crate::error::Result;
use clap::Args;
use indicatif::ProgressBar;
use margrave::internal::LearnerName;
use margrave::{Dataset, Learner, RunOptions, Status};
use margrave_model::Model;
use margrave_model::internal::{Fitted, check_output};
use margrave_study::internal::{AnnotatorRecord, ModelOptions};
use margrave_table::internal::Training;

use crate::args::{ColumnArgs, DataArgs, ModelArgs, RunArgs};
use crate::console::{self, Console};
use crate::error::Outcome;
use crate::signals::undisturbed;
use crate::summary::{Summary, TrainingRun, shortfall};

const EXAMPLES: &str = "\
Examples:
  margrave train cells.csv --label diagnosis --uncertainty radius_se -o cells.model
  margrave train digits.svm.gz -C 10 --gamma 0.01 -o digits.model";

/// The most rows × support vectors × features for which training accuracy costs next to nothing.
const CHEAP_PREDICTION: f64 = 2e8;

/// Fit one model and write it to a file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Train {
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    columns: ColumnArgs,
    #[command(flatten)]
    model: ModelArgs,
    /// Decides a perceptron's start and order, the folds of --probability, and a --basis [default: 0]
    #[arg(long, value_name = "N", allow_hyphen_values = true, help_heading = "Model")]
    seed: Option<u64>,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    console: Console,
}

impl Train {
    pub fn run(self) -> Result<Outcome> {
        let model = self.model.options(&self.run, self.seed.unwrap_or(0), false)?;
        let inputs = Vec::from_iter(
            self.data.inputs().into_iter().chain(self.columns.votes_file.as_deref()),
        );
        undisturbed(|| check_output(&self.output, &inputs, &["safetensors"]))?;
        let roles = self.columns.roles(model.target(None))?;
        let mut data = self.data.read(&self.data.file.options().keeping(roles.as_text()))?;
        let training = roles.apply(&mut data, model.is_precomputed())?;
        drop(data);
        let model = model.settled(&training)?;
        self.console.warn(&training.warnings);
        self.console.warn(model.idle_options(&training));
        if self.seed.is_some()
            && model.learner() != LearnerName::Perceptron
            && !model.probability
            && model.basis.is_none()
        {
            self.console.warn(["--seed has no effect on an SVM without --probability or --basis"]);
        }

        let bar = self.console.progress_bar();
        let started = Instant::now();
        let fitted = self.fit(&model, &training, &bar);
        let fit_seconds = started.elapsed().as_secs_f64();
        bar.finish_and_clear();

        let (fitted, annotators) =
            (Model::new(fitted?, training.schema), AnnotatorRecord::all(&training.dataset));
        self.console.warn(fitted.svm().map_or(&[][..], |svm| svm.warnings()));
        let training_accuracy =
            cheap_accuracy(&fitted, &training.dataset, &self.run.threads.options());
        let file = fitted.without_idle_errors()?;
        undisturbed(|| file.save(&self.output))?;
        let run =
            TrainingRun { intake: training.intake, fit_seconds, training_accuracy, annotators };
        self.console.show(&Summary::new(&file, &self.output).with_run(run))?;
        self.console.warn(shortfall(&file.fitted));
        let converged = file.fitted.status() == Status::Converged;
        Ok(if converged { Outcome::Done } else { Outcome::StoppedByLimit })
    }

    fn fit(&self, model: &ModelOptions, training: &Training, bar: &ProgressBar) -> Result<Fitted> {
        let (data, options) = (&*model.rows(training), self.run.options(bar));
        let fitted = match model.learner() {
            LearnerName::Perceptron => {
                let bar = bar.clone();
                let options = options.on_progress(move |at| console::advance_by_steps(&bar, at));
                model.perceptron(training).fit(data, &options).map(Fitted::from)
            }
            learner if learner.is_linear() => {
                let linear = model.linear(training)?;
                bar.suspend(|| self.console.warn(linear.probability_warning(data)));
                linear.fit(data, &options).map(Fitted::from)
            }
            _ => {
                let svm = model.svm(training)?;
                svm.fit(data, &options).map(Fitted::from).map_err(|error| match error {
                    margrave::Error::NoSolution(margrave::NoSolution::NuTooSmall) => {
                        margrave::Error::Data(svm.explain(&error, data, &options))
                    }
                    other => other,
                })
            }
        };
        fitted.map_err(|error| training.origin.locate(error).into())
    }
}

/// The unweighted accuracy on the rows of positive weight, unless it would take noticeable time.
fn cheap_accuracy(model: &Model, data: &Dataset, options: &RunOptions) -> Option<f64> {
    // Any other fit has made many passes over the rows already.
    let per_row = model.svm().map_or(0.0, |svm| {
        svm.support_rows().len() as f64 * model.input().width as f64 + svm.biases().len() as f64
    });
    let is_classifier = model.svm().is_none_or(|svm| svm.settings().formulation.is_classifier());
    if !is_classifier || data.rows() as f64 * per_row > CHEAP_PREDICTION {
        return None;
    }
    let predicted = model.predict_indices(data.features(), options).ok()?;
    let labels = data.targets().labels().ok()?;
    let counted = || (0..data.rows()).filter(|&row| data.weights().is_none_or(|w| w[row] > 0.0));
    let is_correct =
        |&row: &usize| model.classes()[predicted[row]] == labels.classes()[labels.indices()[row]];
    Some(counted().filter(is_correct).count() as f64 / counted().count() as f64)
}
