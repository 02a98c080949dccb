//! From data and options to a validated setting and a tuned model: the work of `cv` and `tune`.

mod decide;
mod examine;
mod forecast;
mod guess;
mod halving;
mod one_class;
mod predictions;
mod prepared;
mod searches;
mod test_set;

pub(crate) use predictions::number;
pub use prepared::{Study, StudyOptions};
