//! Support vector machines: from settings and data to dual problems, and from their solutions to
//! a model.

mod classify;
mod decision;
mod model;
mod pair;
mod params;
mod parts;
mod row_terms;
mod training;

pub(crate) use decision::classes_and_scores;
pub use model::SvmModel;
pub use params::{ClassWeight, QualityMode, Svm};
pub use parts::{Machine, SvmParts};
