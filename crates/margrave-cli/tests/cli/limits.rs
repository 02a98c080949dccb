//! Files past the limits, and a full disk, under a cap on memory and processor time.

use std::process::Command;

use crate::files::packed;
use crate::{Folder, LINE};

/// The exit status and stderr, with 1 GiB of address space and whatever else `limits` sets.
fn capped(folder: &Folder, limits: &str, arguments: &str) -> (Option<i32>, String) {
    let script =
        format!("ulimit -v 1048576; ulimit -t 60; {limits} exec \"$0\" {arguments} --threads 1");
    let mut shell = Command::new("sh");
    let output = shell
        .args(["-c", &script, env!("CARGO_BIN_EXE_margrave")])
        .current_dir(&folder.0)
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[track_caller]
fn refused(content: impl AsRef<[u8]>, command: &str, expected: &str) {
    let folder = Folder::with(&[]);
    folder.write("d", content);
    let (status, message) = capped(&folder, "", &format!("{command} d -o m"));
    assert!(matches!(status, Some(1 | 2)) && message.contains(expected), "{status:?}: {message}");
}

/// Frames of zstd follow one another, so a small one makes a file of any unpacked size.
fn repeated(start: &str, piece: &str, times: usize) -> Vec<u8> {
    let frame = |text: &str| packed(text.as_bytes(), niffler::Format::Zstd);
    [frame(start), frame(&piece.repeat((1 << 20) / piece.len())).repeat(times)].concat()
}

#[test]
fn a_file_that_unpacks_without_end() {
    refused(repeated("x,label\n", "1,a\n", 20_000), "train", "over 200 times its size");
}

#[test]
fn a_line_without_end() {
    refused(repeated("x,label\n1,a\n", "1", 20_000), "train", "line 3: the line is longer");
}

#[test]
fn too_many_columns_classes_or_candidates() {
    refused("x,".repeat(1_000_001), "train", "limit of 1,000,000");
    let rows: String = (0..5000).map(|row| format!("c{},{row}\n", row % 1200)).collect();
    refused(
        format!("kind,label\n{}", rows.replace('c', "")),
        "train --learner svc",
        "the limit is 2000 classes",
    );
    let list = Vec::from_iter((1..400).map(|value| value.to_string())).join(",");
    refused(LINE, &format!("tune -C {list} --gamma {list}"), "the limit is 100000");
}

#[test]
fn a_huge_feature_index_takes_little_memory() {
    let rows = "0 1:1\n1 2000000000:1\n0 1:2\n1 2000000000:2\n";
    let folder = Folder::with(&[("d", rows)]);
    for flags in
        ["", "--kernel linear", "--scale standard", "--learner svr", "--learner perceptron"]
    {
        assert_eq!(capped(&folder, "", &format!("train d -o m {flags}")).0, Some(0), "{flags}");
        assert_eq!(capped(&folder, "", "predict m d").0, Some(0), "{flags}");
    }
    assert_eq!(capped(&folder, "", "tune d --folds 2 -o m").0, Some(0));
}

#[test]
fn a_write_that_fails_leaves_the_earlier_model() {
    let folder = Folder::with_example();
    folder.write("m", "earlier");
    let (status, message) =
        capped(&folder, "trap '' XFSZ; ulimit -f 4;", "train cells.csv --label diagnosis -o m");
    assert!(status == Some(1) && message.contains("cannot write m"), "{message}");
    assert_eq!((folder.read("m"), folder.file_count()), (b"earlier".into(), 2));
}
