//! A quick, seeded run of the fuzz targets on damaged copies of the other crates' fixtures.

mod targets;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const PIECES: [&str; 16] = [
    ",",
    ";",
    "\n",
    "\r",
    "\"",
    " ",
    "\t",
    "#",
    ":",
    "-",
    "0",
    "1e999",
    "4294967294",
    "NA",
    "é",
    "−",
];

fn run(endings: &[&str], keeps_length: bool, target: fn(&[u8])) {
    let folder = |name| {
        std::fs::read_dir(format!("{}/../{name}/tests/fixtures", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
    };
    let paths = ["margrave-model", "margrave-table"]
        .into_iter()
        .flat_map(folder)
        .map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| endings.iter().any(|e| path.extension().unwrap() == *e)).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let (whole, mut random) = (std::fs::read(path).unwrap(), ChaCha8Rng::seed_from_u64(0));
        let mut below = |limit: usize| random.next_u32() as usize % limit;
        for _ in 0..1000 {
            let mut bytes = whole.clone();
            for _ in 0..1 + below(4) {
                let at = below(bytes.len());
                let end = bytes.len().min(at + below(12));
                match below(if keeps_length { 2 } else { 4 }) {
                    0 => bytes[at] = below(256) as u8,
                    1 => bytes[at] = b'0' + below(10) as u8,
                    _ => drop(bytes.splice(at..end, PIECES[below(PIECES.len())].bytes())),
                }
            }
            target(&bytes);
        }
    }
}

#[test]
fn tables() {
    run(&["csv", "arff", "jsonl"], false, targets::table);
}

#[test]
fn binary_tables() {
    run(&["parquet", "xlsx", "npy", "npz"], true, targets::table);
}

#[test]
fn libsvm_text_and_models() {
    run(&["svm", "libsvm"], false, targets::libsvm);
}

#[test]
fn model_files() {
    run(&["model"], true, targets::model);
}
