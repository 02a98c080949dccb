//! `margrave convert`.

use std::path::PathBuf;

use crate::error::Result;
use clap::Args;
use margrave::internal::printable;
use margrave_model::internal::convert;

use crate::console::{self, Console};
use crate::error::Outcome;
use crate::signals::undisturbed;

const EXAMPLES: &str = "\
Examples:
  margrave convert cells.model -o cells.onnx
  margrave convert cells.model -o cells.libsvm
  margrave convert trained-by-svm-train -o digits.model";

/// Export a model to ONNX, or convert it to or from LIBSVM's text format
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Convert {
    /// A model of margrave or of LIBSVM
    model: PathBuf,
    /// The file to write: in the format of its suffix, .onnx or .libsvm, and else in margrave's
    #[arg(long, short, value_name = "OTHER")]
    output: PathBuf,
    #[command(flatten)]
    console: Console,
}

impl Convert {
    pub fn run(self) -> Result<Outcome> {
        let conversion = undisturbed(|| convert(&self.model, &self.output))?;
        self.console.warn(&conversion.notes);
        match self.console.json {
            true => console::print_json(&conversion)?,
            false => console::print(|out| {
                let mut paths = conversion.written.iter();
                paths.try_for_each(|path| {
                    writeln!(out, "wrote {}", printable(&path.to_string_lossy()))
                })
            })?,
        }
        Ok(Outcome::Done)
    }
}
