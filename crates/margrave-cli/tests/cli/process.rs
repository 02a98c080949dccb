//! Signals, pipes and links.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::{Folder, LINE};

/// Simulated rows whose labels are noise, which take minutes to fit at a large C.
fn noise(rows: usize) -> String {
    let mut state = 1u64;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state >> 48
    };
    (0..rows).map(|_| format!("{} 1:{} 2:{} 3:{}\n", next() % 2, next(), next(), next())).collect()
}

#[test]
fn ctrl_c_stops_a_long_fit_within_a_second_and_leaves_the_earlier_model() {
    let folder = Folder::with(&[("d", LINE), ("long", &noise(60_000))]);
    folder.run("train d -o m");
    let earlier = folder.read("m");

    // The warning about --degree is the last thing before the fit starts.
    let arguments = "train long -o m -C 1e6 --scale standard --gamma 10 --degree 2 --time-limit 20";
    let mut child = folder.command(arguments).stderr(Stdio::piped()).spawn().unwrap();
    let warning = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(warning.contains("--degree"), "{warning}");
    sleep(Duration::from_millis(300));

    let kill = Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status();
    let sent = Instant::now();
    let status = child.wait().unwrap();
    assert!(kill.unwrap().success() && sent.elapsed() < Duration::from_secs(1));
    assert_eq!(status.signal(), Some(2));
    assert_eq!((folder.read("m"), folder.file_count()), (earlier, 3));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let many = format!("x\n{}", "1\n".repeat(50_000));
    let folder = Folder::with(&[("d", LINE), ("many", &many)]);
    folder.run("train d -o m");
    for arguments in ["predict m many", "predict m many --json", "inspect m"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}

#[test]
fn a_link_is_followed_and_never_to_the_input() {
    let folder = Folder::with(&[("d", LINE), ("m", "earlier")]);
    for (link, target) in [("to-data", "d"), ("to-model", "m")] {
        std::os::unix::fs::symlink(target, folder.0.path().join(link)).unwrap();
    }
    folder.fails(2, "train d -o to-data", "both the input and the output");
    folder.run("train d -o to-model");
    assert_eq!(folder.run("inspect m --json").json()["rows"], 4);
}
