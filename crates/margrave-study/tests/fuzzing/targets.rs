//! What is run on arbitrary bytes, here and by the fuzzer in `fuzz/`. Errors are fine; panics,
//! hangs and large allocations are not.

use margrave::{Matrix, RunOptions};
use margrave_model::Model;
use margrave_model::internal::from_libsvm;
use margrave_study::internal::{FoldOptions, FoldTable};
use margrave_table::internal::{Format, Missing, ReadOptions, Reader, Roles};
use sha2::{Digest, Sha256};

fn read(bytes: &[u8], format: Option<Format>) {
    let options = ReadOptions { format, ..ReadOptions::default() }.keeping(["label"]);
    let Ok(data) = Reader::new(bytes, "f", &options).and_then(Reader::all) else { return };
    for missing in [Missing::Drop, Missing::Median] {
        Roles { missing, ..Roles::default() }
            .apply(&mut data.clone(), bytes.len().is_multiple_of(7))
            .ok();
    }
    let folds = FoldOptions { folds: 2, stratify: vec!["*".into()], ..FoldOptions::default() };
    FoldTable::new(data, &Roles::default(), folds).ok();
}

pub fn table(bytes: &[u8]) {
    read(bytes, None);
}

pub fn libsvm(bytes: &[u8]) {
    read(bytes, Some(Format::Libsvm));
    if let Ok(Ok(file)) = str::from_utf8(bytes).map(from_libsvm) {
        exercise(&file);
    }
}

/// The checksum is put right first, or nothing behind it would ever be tried.
pub fn model(bytes: &[u8]) {
    let content = &bytes[..bytes.len().saturating_sub(32)];
    if let Ok(file) = Model::from_bytes(&[content, &Sha256::digest(content)].concat()) {
        exercise(&file);
    }
}

fn exercise(file: &Model) {
    let (options, width) = (RunOptions::default(), file.input().width);
    if let Ok(rows) = Matrix::sparse(vec![0, 1], vec![0], vec![1.0], width) {
        file.fitted.decision_values(&rows, &options).ok();
        file.predict_indices(&rows, &options).ok();
    }
    file.to_bytes().ok();
    if width < 1 << 16 {
        file.to_onnx().ok();
    }
}
