//! A margrave model together with the names of its features: save it, load it, and predict with it.
//!
//! A service that only predicts needs nothing but this crate and `margrave`.
//!
//! ```no_run
//! use margrave::Matrix;
//! use margrave_model::Model;
//!
//! let model = Model::load("cells.model")?;
//! println!("it takes {:?}", model.schema().features);
//! let row = vec![0.0; model.input().width];
//! println!("{}", model.predict(&Matrix::dense(&row, 1, row.len())?)?[0]);
//! # Ok::<(), margrave_model::Error>(())
//! ```

mod aim;
mod confidence;
mod error;
mod files;
mod fitted;
mod format;
mod libsvm;
mod model;
mod onnx;
mod options;
mod output;
mod weights;

pub use error::{Error, Result};
pub use files::Saved;
pub use model::Model;

/// What margrave's own crates share. It is not a promise: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::files::{MODEL_SUFFIXES, convert, from_libsvm, open};
    pub use crate::fitted::{Fitted, label_json};
    pub use crate::options::{ModelOption, OPTIONS, OptionValue, OptionValues, Setting};
    pub use crate::output::{check_output, write_atomically};
}
