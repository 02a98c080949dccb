//! Reads a table as rows for margrave to learn from, or to predict: delimited text, xlsx, Parquet,
//! NumPy arrays, JSON Lines, ARFF or LIBSVM text, plain or compressed. The content tells which.
//!
//! ```no_run
//! use margrave::{RunOptions, Scaling, Svm};
//!
//! let table = margrave_table::read_labelled("cells.csv", "diagnosis")?;
//! let model = Svm::default().scaling(Scaling::Standard).fit(&table.dataset, &RunOptions::default())?;
//! println!("{:?}: {:?}", table.schema.features, model.report());
//! # Ok::<(), margrave_table::Error>(())
//! ```

#[expect(missing_docs, reason = "it is internal")]
mod column;
mod error;
mod files;
mod limits;
#[expect(missing_docs, reason = "it is internal")]
mod origin;
mod read;
#[expect(missing_docs, reason = "it is internal")]
mod roles;
#[expect(missing_docs, reason = "it is internal")]
mod rows;

pub use error::{Error, Result};
pub use files::{Labelled, read_features, read_labelled, read_with_target};

/// What margrave's own crates share. It is not a promise: any release may change it.
///
/// A file becomes `Data`. `Roles` turn that into a `Training` set, whose schema is saved with the
/// model and later finds the same features in other data, as a `Query`.
#[doc(hidden)]
pub mod internal {
    pub use crate::column::{
        Cells, Column, Decimal, Declared, LONG, Numbers, Texts, TimeUnit, Vectors, missing_marker,
        neutralise,
    };
    pub use crate::origin::Origin;
    pub use crate::read::{BlankRows, Delimiter, Format, GUARDED_THREAD, ReadOptions, Reader};
    pub use crate::roles::{
        Ballots, Crowd, CrowdSource, ErrorColumns, Expected, Intake, Missing, Query, Roles, Target,
        Training, combined_quality, find_class,
    };
    pub use crate::rows::{Condition, Data, Table, no_named_columns};
}
