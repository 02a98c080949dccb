//! `margrave predict`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use margrave::{Label, PerceptronModel};
use margrave_io::{Data, Model, ModelFile, Query, Result, Score, abridged, label_json, neutralise};
use serde::Serialize;
use serde_json::Value;

use super::Outcome;
use crate::args::{ThreadArgs, WhereArgs};
use crate::console::{self, Console};
use crate::summary::{percent, shortfall};

/// Print the predicted class of each row, as CSV
#[derive(Args)]
#[command(after_help = "Example:\n  margrave predict cells.model new-cells.csv > predictions.csv")]
pub struct Predict {
    /// A file that `margrave train` wrote
    model: PathBuf,
    /// CSV with a header, or LIBSVM text; plain or gzip. Columns are matched by name
    data: PathBuf,
    /// The true classes, to score against [default: the label column of training, if present]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    #[command(flatten)]
    rows: WhereArgs,
    #[command(flatten)]
    threads: ThreadArgs,
    #[command(flatten)]
    console: Console,
}

#[derive(Serialize)]
struct Document<'a> {
    rows: usize,
    labelled_rows: usize,
    accuracy: Option<f64>,
    predictions: Vec<&'a Value>,
}

impl Predict {
    pub fn run(self) -> Result<Outcome> {
        let file = ModelFile::load(&self.model)?;
        let label = self.label.as_deref();
        let data = Data::read(&self.data, &[label.unwrap_or(file.schema.label_name())])?;
        let query = Query::new(self.rows.apply(data)?, &file, label)?;
        self.console.warn(shortfall(&file.model));
        self.console.warn(&query.warnings);
        if let Model::Perceptron(model) = &file.model
            && model.classes().is_empty()
        {
            return self.print_outputs(model, &query).map(|()| Outcome::Done);
        }

        let predicted = (file.model.predict_indices(&query.features, &self.threads.options()))
            .map_err(|error| query.origin.locate(error))?;
        let classes = file.model.classes();
        let score = query.score(classes, &predicted);
        if self.console.json {
            let classes: Vec<Value> = classes.iter().map(label_json).collect();
            console::print_json(&Document {
                rows: predicted.len(),
                labelled_rows: score.as_ref().map_or(0, |score| score.labelled),
                accuracy: score.as_ref().map(Score::accuracy),
                predictions: predicted.iter().map(|&class| &classes[class]).collect(),
            })?;
        } else {
            console::print(|out| write_csv(out, classes, &predicted))?;
        }
        if let Some(score) = score {
            self.report(&score);
        }
        Ok(Outcome::Done)
    }

    /// For a perceptron that the library trained on numbers: the 0 or 1 of each unit.
    fn print_outputs(&self, model: &PerceptronModel, query: &Query) -> Result<()> {
        let values = (model.decision_values(&query.features, &self.threads.options()))
            .map_err(|error| query.origin.locate(error))?;
        let outputs: Vec<u8> = values.iter().map(|&value| u8::from(value >= 0.0)).collect();
        let units = model.thresholds().len();
        if self.console.json {
            let rows: Vec<Value> = outputs.chunks(units).map(Value::from).collect();
            let (predictions, rows) = (rows.iter().collect(), rows.len());
            let document = Document { rows, labelled_rows: 0, accuracy: None, predictions };
            return console::print_json(&document);
        }
        let name =
            |unit| if units == 1 { "prediction".into() } else { format!("prediction_{unit}") };
        console::print(|out| {
            writeln!(out, "{}", (0..units).map(name).collect::<Vec<String>>().join(","))?;
            outputs.chunks(units).try_for_each(|row| {
                writeln!(out, "{}", row.iter().map(u8::to_string).collect::<Vec<_>>().join(","))
            })
        })
    }

    fn report(&self, score: &Score) {
        if !score.unknown_labels.is_empty() {
            let labels = abridged(&score.unknown_labels, 8);
            self.console.warn([format!("labels that the model lacks count as errors: {labels}")]);
        }
        self.console.note(format!(
            "accuracy {} ({} of {} labelled rows)",
            percent(score.accuracy()),
            score.correct,
            score.labelled
        ));
    }
}

fn write_csv(out: &mut dyn Write, classes: &[Label], predicted: &[usize]) -> io::Result<()> {
    let line = |class: &Label| {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record([&*neutralise(&class.to_string())])?;
        writer.into_inner().map_err(|error| error.into_error())
    };
    let lines: Vec<Vec<u8>> = classes.iter().map(line).collect::<io::Result<_>>()?;
    out.write_all(b"prediction\n")?;
    predicted.iter().try_for_each(|&class| out.write_all(&lines[class]))
}
