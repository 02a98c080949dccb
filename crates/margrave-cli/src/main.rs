//! The `margrave` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    margrave_cli::run(std::env::args_os().collect()).into()
}
