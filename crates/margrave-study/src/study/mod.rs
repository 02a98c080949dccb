//! From data and options to a validated setting and a tuned model: the work of `cv` and `tune`.

mod examine;
mod predictions;
mod prepared;
mod review;
mod test_set;

pub(crate) use predictions::number;
pub use prepared::{Study, StudyOptions};
