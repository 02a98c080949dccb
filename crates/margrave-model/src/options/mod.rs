//! The options of a model. [`table`] declares each once, and the front ends and the model file read it.

mod option;
mod setting;
mod table;
mod value;
mod values;

pub(crate) use option::Configurable;
pub use option::ModelOption;
pub use table::{OPTIONS, OptionValues, Setting};
pub use value::OptionValue;
