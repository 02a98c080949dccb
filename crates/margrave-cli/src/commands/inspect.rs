//! `margrave inspect`.

use std::path::PathBuf;

use crate::error::Result;
use clap::Args;
use margrave_model::Model;

use crate::console::Console;
use crate::error::Outcome;
use crate::summary::Summary;

/// Show what a model is and how its fit ended
#[derive(Args)]
#[command(after_help = "Example:\n  margrave inspect cells.model --json")]
pub struct Inspect {
    /// A file that `margrave tune` or `margrave train` wrote
    model: PathBuf,
    #[command(flatten)]
    console: Console,
}

impl Inspect {
    pub fn run(self) -> Result<Outcome> {
        let file = Model::load(&self.model)?;
        self.console.show(&Summary::new(&file, &self.model))?;
        Ok(Outcome::Done)
    }
}
