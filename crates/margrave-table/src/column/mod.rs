//! One column of a table: its cells, what they mean, and what it is good for.

mod cell;
mod dates;
mod kind;
mod notation;
mod numbers;
mod texts;
mod values;
mod vectors;

pub use cell::{
    finite_number, identity, loose_name, missing_marker, neutralise, one_line, restore,
};
pub use dates::TimeUnit;
pub use kind::Kind;
pub use notation::Decimal;
pub use numbers::{Form, LONG, Numbers};
pub use texts::Texts;
pub use values::{Cells, Column, Declared};
pub use vectors::{VectorCell, Vectors, is_vector};
