//! The classifier, through the public API.

mod blend;
mod containers;
mod large;
mod limits;
mod linear;
mod no_solution;
mod numerics;
mod oracle;
mod paths;
mod properties;
mod quality;
mod reference;
mod soft;
mod support;
mod sweep;
mod weights;
