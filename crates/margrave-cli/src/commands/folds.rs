//! `margrave folds`.

use crate::error::Result;
use clap::Args;
use margrave_study::internal::FoldTable;
use margrave_table::internal::{BlankRows, Roles};

use crate::args::{DataArgs, FoldArgs};
use crate::console::{self, Console};
use crate::error::Outcome;

/// Wider tables would not fit a terminal.
const SHOWN_FOLDS: usize = 12;

/// Print the table as CSV, with the fold of each row
#[derive(Args)]
#[command(
    after_help = "Example:\n  margrave folds cells.csv --stratify diagnosis,radius_se > folds.csv"
)]
pub struct Folds {
    /// Stratify first on this column, as categories; cv and tune do so
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// Stratify next on the rank of this quality; cv and tune do so
    #[arg(long, value_name = "COLS", conflicts_with = "uncertainty")]
    quality: Vec<String>,
    /// The same for an uncertainty
    #[arg(long, value_name = "COLS")]
    uncertainty: Vec<String>,
    #[command(flatten)]
    folds: FoldArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    console: Console,
}

impl Folds {
    pub fn run(self) -> Result<Outcome> {
        let Self { label, quality, uncertainty, console, .. } = self;
        let options = self.folds.options();
        let mut reading = self.data.file.options().keeping(&label).keeping(&options.group);
        reading = reading.keeping(self.data.conditions.iter().map(|condition| &condition.column));
        (reading.as_text.all, reading.blank_rows) = (true, BlankRows::Inner);
        let data = self.data.read(&reading)?;
        let roles = Roles { label, quality, uncertainty, ..Roles::default() };
        let table = FoldTable::new(data, &roles, options)?;
        match console.json {
            true => console::print_json(&table)?,
            false => console::print(|out| table.write_csv(out))?,
        }
        shares(&table).into_iter().for_each(|line| console.note(line));
        Ok(Outcome::Done)
    }
}

fn shares(table: &FoldTable) -> Vec<String> {
    let line = |name: &str, cell: &dyn Fn(usize) -> String| {
        let cells =
            (0..table.sizes.len().min(SHOWN_FOLDS)).map(|fold| format!("{:>8}", cell(fold)));
        let more = if table.sizes.len() > SHOWN_FOLDS { " …" } else { "" };
        format!("{name:<26}{}{more}", cells.collect::<String>())
    };
    let mut lines = vec![
        line("fold", &|fold| fold.to_string()),
        line("rows", &|fold| table.sizes[fold].to_string()),
    ];
    for stratum in &table.strata {
        lines.push(format!("{} (spread in rows: {})", stratum.column, stratum.spread));
        for each in &stratum.levels {
            let name = if each.level.is_empty() { "(missing)" } else { &each.level };
            let share = |fold: usize| 100.0 * each.rows[fold] as f64 / table.sizes[fold] as f64;
            lines.push(line(&format!("  {name}"), &|fold| format!("{:.1}%", share(fold))));
        }
    }
    lines
}
