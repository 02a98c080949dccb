//! `margrave train`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use margrave::{Dataset, RunOptions, Status, SvmModel};
use margrave_io::{Data, ModelFile, Result, Roles, check_output};

use super::Outcome;
use crate::args::{ColumnArgs, ModelArgs, RunArgs, WhereArgs};
use crate::console::Console;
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
    /// CSV with a header, or LIBSVM text; plain or gzip
    data: PathBuf,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    columns: ColumnArgs,
    #[command(flatten)]
    rows: WhereArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    console: Console,
}

impl Train {
    pub fn run(self) -> Result<Outcome> {
        check_output(&self.output, &[&self.data])?;
        let roles = Roles::from(self.columns);
        let data = self.rows.apply(Data::read(&self.data, &[roles.label_name()])?)?;
        let training = roles.apply(data, self.model.is_precomputed())?;
        let svm = self.model.svm(&training)?;
        self.console.warn(&training.warnings);
        self.console.warn(self.model.idle_flags(&training));

        let bar = self.console.progress_bar();
        let started = Instant::now();
        let fitted = svm.fit(&training.dataset, &self.run.options(&bar));
        let fit_seconds = started.elapsed().as_secs_f64();
        bar.finish_and_clear();
        let model = fitted.map_err(|error| training.origin.locate(error))?;

        let file = ModelFile { model, schema: training.schema };
        file.save(&self.output)?;
        let training_accuracy =
            cheap_accuracy(&file.model, &training.dataset, &self.run.threads.options());
        let run = TrainingRun { fit_seconds, training_accuracy };
        self.console.show(&Summary::new(&file, &self.output).with_run(run))?;
        let status = file.model.report().status;
        self.console.warn(shortfall(status));
        Ok(if status == Status::Converged { Outcome::Done } else { Outcome::StoppedByLimit })
    }
}

/// The unweighted accuracy on the rows of positive weight, unless it would take noticeable time.
fn cheap_accuracy(model: &SvmModel, data: &Dataset, options: &RunOptions) -> Option<f64> {
    let per_row = model.support_rows().len() as f64 * data.features().columns() as f64;
    if data.rows() as f64 * (per_row + model.biases().len() as f64) > CHEAP_PREDICTION {
        return None;
    }
    let predicted = model.predict_indices(data.features(), options).ok()?;
    let labels = data.targets().labels().ok()?;
    let counted = || (0..data.rows()).filter(|&row| data.weights().is_none_or(|w| w[row] > 0.0));
    let is_correct =
        |&row: &usize| model.classes()[predicted[row]] == labels.classes()[labels.indices()[row]];
    Some(counted().filter(is_correct).count() as f64 / counted().count() as f64)
}
