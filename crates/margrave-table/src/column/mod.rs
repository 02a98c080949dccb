//! One column of a table: its cells, what they mean, and what it is good for.

mod cell;
mod dates;
mod durations;
mod instants;
mod kind;
mod notation;
mod numbers;
mod texts;
mod values;
mod vectors;

pub use cell::{
    bytes_text, finite_number, identity, is_missing_category, loose_name, missing_marker,
    neutralise, one_line, plain_whole, restore,
};
pub use dates::TimeUnit;
pub use durations::{DAY, days_in};
pub use kind::Kind;
pub use notation::Decimal;
pub use numbers::{Form, LONG, Numbers};
pub use texts::Texts;
pub use values::{Cells, Column, Declared};
pub use vectors::{VectorCell, Vectors, is_vector};
