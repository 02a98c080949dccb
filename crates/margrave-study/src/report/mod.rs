//! The evidence behind a study, as one page that needs nothing else.

mod boundary;
mod charts;
mod decisions;
mod held_out;
mod markup;
mod page;
mod rows;
mod search;
mod svg;
