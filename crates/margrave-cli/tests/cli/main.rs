//! The binary, run as a user runs it.

mod convert;
mod files;
mod folds;
#[cfg(target_os = "linux")]
mod limits;
mod perceptron;
mod predict;
#[cfg(unix)]
mod process;
mod train;
mod validate;

use std::fs;
use std::process::Command;

use serde_json::Value;

const LINE: &str = "x,label\n0,low\n1,low\n2,high\n3,high\n";

/// An empty working directory.
struct Folder(tempfile::TempDir);

struct Printed {
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| fs::write(folder.0.path().join(name), text).unwrap());
        folder
    }

    fn with_example() -> Self {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/breast-cancer.csv");
        Self::with(&[("cells.csv", &fs::read_to_string(path).unwrap())])
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn file_count(&self) -> usize {
        self.0.path().read_dir().unwrap().count()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_margrave"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    #[track_caller]
    fn exits(&self, status: i32, arguments: &str) -> Printed {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        assert_eq!(output.status.code(), Some(status), "{arguments}: {stderr}");
        Printed { stdout, stderr }
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> Printed {
        self.exits(0, arguments)
    }

    #[track_caller]
    fn fails(&self, status: i32, arguments: &str, message: &str) {
        let printed = self.exits(status, arguments);
        assert!(printed.stderr.contains(message), "{arguments}: {}", printed.stderr);
        assert_eq!(printed.stdout, "");
    }
}

impl Printed {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

#[test]
fn help_shows_an_example_of_each_command() {
    let folder = Folder::with(&[]);
    for command in ["tune", "cv", "train", "predict", "folds", "inspect", "convert"] {
        let example = format!("\n  margrave {command} cells.");
        assert!(folder.run("--help").stdout.contains(&example));
        assert!(folder.run(&format!("{command} --help")).stdout.contains(&example));
    }
}
