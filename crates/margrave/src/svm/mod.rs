//! Support vector machines: from settings and data to dual problems, and from their solutions to
//! a model.

mod basis;
mod blend;
mod blend_fits;
mod calibration;
mod damping;
mod decision;
mod dual;
mod family;
mod fit;
mod formulation;
mod formulations;
mod job;
mod members;
mod model;
mod one_fit;
mod pairs;
mod params;
mod parts;
mod probability;
mod readout;
mod reduced;
mod row_terms;
mod shuffled;
mod support;
mod sweep;
mod tables;
mod training;

pub use basis::{check_basis, pilot_rows};
pub use formulation::Formulation;
pub use model::SvmModel;
pub use params::{Blend, ClassWeight, FeatureWeights, QualityMode, Svm};
pub use parts::{Machine, SvmParts};
pub use probability::Sigmoid;
pub use reduced::Streamed;

pub(crate) use calibration::Folds;
pub use job::{SweepFit, Wanted};
pub(crate) use members::Members;
pub(crate) use pairs::class_pairs;
pub(crate) use probability::{Calibration, rare_class_warning, share_of_time};
pub(crate) use readout::{Readout, summary_width, unsqueezed};
pub(crate) use row_terms::{RowSettings, RowTerms, balanced};
pub(crate) use shuffled::{Shuffle, shuffled_linear};
pub use sweep::sweep;
pub(crate) use sweep::sweep_sharing;
pub(crate) use tables::Tables;
pub(crate) use training::check_features;
