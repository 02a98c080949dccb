//! `margrave predict`.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::error::{Error, Result};
use clap::Args;
use margrave::internal::rounded;
use margrave_model::Model;
use margrave_study::internal::{Batch, PredictOptions, Predictor, Score, io_cause};
use margrave_table::internal::{BlankRows, Data, Missing, neutralise};
use serde_json::{Map, Value};

use crate::args::{DataArgs, ThreadArgs, choice};
use crate::console::{self, Console};
use crate::error::Outcome;
use crate::summary::{percent, shortfall};

const EXAMPLES: &str = "\
Examples:
  margrave predict cells.model new-cells.csv > predictions.csv
  margrave predict cells.model new-cells.xlsx --id sample --decision-values
  margrave predict cells.model new-cells.csv --coverage 0.9 --novelty";

/// The text that is read at a time.
const BATCH_BYTES: usize = 1 << 20;

/// Print the prediction for each row, as CSV. Columns are matched by name
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Predict {
    /// A file that `margrave tune` or `margrave train` wrote
    model: PathBuf,
    /// The truth, to score against [default: the label column of training, if present]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// Columns to copy to the output, in front of the prediction
    #[arg(long, value_name = "COLS")]
    id: Vec<String>,
    /// Add the decision values
    #[arg(long)]
    decision_values: bool,
    /// Add each class's probability; the model must have been trained with --probability
    #[arg(long)]
    probability: bool,
    /// Add an interval, or a set of classes, that holds the truth with this chance; the model must be from tune
    #[arg(long, value_name = "SHARE", allow_hyphen_values = true)]
    coverage: Option<f64>,
    /// Add how unlike the training rows each row is, from 0 to 1; the model must be from tune
    #[arg(long)]
    novelty: bool,
    /// With drop, a row that lacks a feature gets an empty prediction; error refuses it [default: as in training]
    #[arg(long, value_name = "ACTION", value_parser = choice::<Missing>())]
    missing: Option<Missing>,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    threads: ThreadArgs,
    #[command(flatten)]
    console: Console,
}

impl Predict {
    pub fn run(self) -> Result<Outcome> {
        let file = Model::load(&self.model)?;
        let Self { label, id, decision_values, probability, missing, data, console, .. } = self;
        let kept = id.iter().flat_map(|entry| entry.split(',').chain([&**entry]));
        let mut reading = data.file.options().expecting(&file.schema).keeping(kept);
        let takes_gaps = match missing.unwrap_or_default() {
            Missing::Auto => file.input().takes_trailing_blanks(),
            other => other != Missing::Error,
        };
        reading.blank_rows = if takes_gaps { BlankRows::Kept } else { BlankRows::Inner };
        // The keys that JSON Lines may bring only in a later batch.
        let ids = id.iter().flat_map(|entry| entry.split(',')).map(|name| name.trim().to_string());
        let mut keys = Vec::from_iter(ids.filter(|name| !name.contains(['*', '?'])));
        keys.extend(data.conditions.iter().map(|own| own.column.clone()).chain(label.clone()));
        keys.extend(file.schema.column_names().unwrap_or_default());
        keys.retain(|key| file.schema.vectors.iter().all(|vector| vector.0 != *key));
        let reading = reading.keeping([label.as_deref().unwrap_or(file.schema.label_name())]);
        let options = PredictOptions {
            label,
            ids: id,
            decision_values,
            probability,
            coverage: self.coverage,
            novelty: self.novelty,
            missing: missing.unwrap_or_default(),
        };
        let (mut predictor, run) = (Predictor::new(&file, options)?, self.threads.options());
        let mut reader = data.open(&reading)?;
        console.warn(shortfall(&file.fitted));
        if let Some(text) = file.fitted.setting().approximation() {
            console.note(format!("the model is approximate: {text}"));
        }

        let (mut is_first, mut rows_written) = (true, 0);
        while is_first || !reader.is_spent() {
            let mut rows = reader.batch(BATCH_BYTES)?;
            if let (Data::Table(table), false) = (&mut rows, reader.is_spent()) {
                table.add_absent(keys.iter().map(String::as_str));
            }
            rows.filter(&data.conditions, is_first && reader.is_spent())?;
            let batch = predictor.predict(rows, &run)?;
            let is_open = console::stream(|out| match console.json {
                true => write_json(out, &batch, is_first, rows_written),
                false => write_csv(out, &batch, is_first),
            })?;
            if !is_open {
                return Ok(Outcome::Done);
            }
            (is_first, rows_written) = (false, rows_written + batch.cells.len());
        }
        if rows_written == 0 && !data.conditions.is_empty() {
            return Err(Error::Data(format!("{}: --where leaves no row", data.path.display())));
        }
        let (score, warnings) = predictor.finish();
        if console.json {
            // The score is known only now, so its fields follow the predictions.
            console::print(|out| {
                writeln!(out, "\n  ],{}", &serde_json::to_string_pretty(&score)?[1..])
            })?;
        }
        console.warn(warnings);
        score_text(&score).into_iter().for_each(|text| console.note(text));
        Ok(Outcome::Done)
    }
}

fn score_text(score: &Score) -> Option<String> {
    let rows = score.labelled_rows;
    if let Some(accuracy) = score.accuracy {
        return Some(format!(
            "accuracy {} ({:.0} of {rows} labelled rows)",
            percent(accuracy),
            accuracy * rows as f64
        ));
    }
    let r2 = score.r2.map(|r2| format!(", R² {r2:.4}")).unwrap_or_default();
    Some(format!(
        "RMSE {}, MAE {}{r2} ({rows} labelled rows)",
        rounded(score.rmse?, 5),
        rounded(score.mae?, 5)
    ))
}

fn write_csv(out: &mut dyn Write, batch: &Batch, is_first: bool) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    if is_first {
        writer
            .write_record(batch.names.iter().map(|name| neutralise(name).into_owned()))
            .map_err(io_cause)?;
    }
    let text = |cell: &Value| match cell {
        Value::Null => String::new(),
        // A set of classes that are numbers is no formula, even if the first is negative.
        Value::String(text)
            if text.split('|').all(|own| own.parse::<i64>().is_ok()) && !text.starts_with('+') =>
        {
            text.clone()
        }
        Value::String(text) => neutralise(text).into(),
        other => other.to_string(),
    };
    for row in batch.cells.chunks(batch.names.len()) {
        writer.write_record(row.iter().map(text)).map_err(io_cause)?;
    }
    writer.flush()
}

fn write_json(
    out: &mut dyn Write,
    batch: &Batch,
    is_first: bool,
    written: usize,
) -> io::Result<()> {
    if is_first {
        write!(out, "{{\n  \"predictions\": [")?;
    }
    for (row, at) in batch.cells.chunks(batch.names.len()).zip(written..) {
        let separator = if at == 0 { "" } else { "," };
        match row {
            [prediction] => write!(out, "{separator}\n    {prediction}")?,
            _ => {
                let fields: Map<_, _> =
                    batch.names.iter().cloned().zip(row.iter().cloned()).collect();
                write!(out, "{separator}\n    {}", Value::Object(fields))?;
            }
        }
    }
    Ok(())
}
