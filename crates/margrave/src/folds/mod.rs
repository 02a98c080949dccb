//! Folds and hold-out parts, stratified on any number of columns. `docs/folds.md` has the promises.

mod balanced;
mod cells;
mod copies;
mod forward;
mod groups;
mod polish;
mod random;
mod rounding;
mod split;
mod splitter;
mod stratum;
mod tally;

pub use copies::first_of_copies;
pub(crate) use random::Random;
pub use split::Split;
pub use splitter::{Allocation, Splitter};
pub use stratum::Stratum;
