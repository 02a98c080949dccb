//! Linear machines with the problems of scikit-learn's `LinearSVC` and `LinearSVR`. The solvers are
//! in [`crate::solver::linear`].

mod fit;
mod in_parts;
mod model;
mod params;

pub use model::{LinearModel, LinearParts};
pub use params::{LinearLoss, LinearSvm, Penalty};
