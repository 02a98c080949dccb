//! Linear machines with scikit-learn's problems, solved through w.
//!
//! A row x_i, which ends in a constant for the intercept, has a target t_i, a price C_i and the
//! *slack* r_i = t_i − w·x_i. Its *excess* is how far r_i lies beyond ±ε, on the sides that count:
//! one for a class, and both in regression. With p = 1 or 2, the problem and its dual are
//!
//! ```text
//! minimise  ½‖w‖² + Σ C_i·excess_i^p
//! maximise  Σ (t_i·β_i − ε·|β_i| − [p = 2]·β_i²/(4·C_i)) − ½‖Σ β_i·x_i‖²,  with |β_i| ≤ C_i if p = 1.
//! ```
//!
//! [`rounds`] picks the rows that matter, for all classes at once. On those, [`coordinates`] is tried,
//! and [`newton`] takes over if that crawls. [`lasso`] has ‖w‖₁ in place of ½‖w‖², and [`joint`] one
//! problem for all classes.

mod band;
mod coordinates;
mod curvature;
mod fit;
mod in_parts;
mod joint;
mod lasso;
mod model;
mod newton;
mod params;
mod part;
mod rounds;
mod rows;
mod terms;
mod ties;
mod verdict;

pub use model::{LinearModel, LinearParts};
pub use params::{LinearLoss, LinearSvm, Penalty};
