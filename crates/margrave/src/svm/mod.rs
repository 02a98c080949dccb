//! Support vector machines: from settings and data to dual problems, and from their solutions to
//! a model.

mod classify;
mod decision;
mod family;
mod model;
mod pair;
mod params;
mod parts;
mod row_terms;
mod sweep;
mod training;

pub(crate) use decision::classes_and_scores;
pub use model::SvmModel;
pub use params::{ClassWeight, QualityMode, Svm};
pub use parts::{Machine, SvmParts};
pub use sweep::{SweepFit, sweep};
