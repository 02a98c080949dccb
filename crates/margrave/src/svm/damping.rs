//! A second try for a linear problem whose largest features have drowned it in rounding.
//!
//! A feature of spread s needs a weight of about 1/s, whose penalty, 1/(2s²), is next to nothing
//! beside the errors' Σ C_i. Dividing the feature by a factor raises only that penalty, by the
//! factor's square. So the largest features are *damped*, as far as their penalty stays negligible.
//! That is not the problem that was asked for, so the status remains the precision limit.

use super::{Formulation, Svm};
use crate::data::{ColumnScale, Dataset, Scaler, Scaling, centre_and_spread};
use crate::error::Error;
use crate::kernel::Kernel;
use crate::solver::Status;

/// Σ C_i over the penalty of a damped feature. More is truer to the problem, and rounds worse.
const NEGLIGIBLE: f64 = 1e8;
/// Without a finite C there is only the penalty of the other features to go by: a damped feature
/// stays this many times as wide as a typical one.
const WIDER: f64 = 1e3;

/// The scaler to try again with, if the fit ended in a way that damping may mend.
pub(super) fn scaler(
    settings: &Svm,
    data: &Dataset,
    ending: Result<Status, &Error>,
) -> Option<Scaler> {
    let is_drowned = matches!(ending, Ok(Status::PrecisionLimit) | Err(Error::NoSolution(_)));
    // A one-class model of w is all penalty, so its largest feature does decide.
    let is_one_class = matches!(settings.formulation, Formulation::OneClass(_));
    if !is_drowned
        || is_one_class
        || !data.encoding.errors.is_empty()
        || (&settings.kernel, settings.scaling) != (&Kernel::Linear, Scaling::None)
    {
        return None;
    }
    let weights = data.row_weights();
    let standard = Scaler::learn((Scaling::Standard, settings.errors_mode), data, &weights).ok()?;
    let spread = |(column, scale): (u32, &ColumnScale)| match *scale {
        ColumnScale::Affine { spread, .. } => Some((column, spread)),
        ColumnScale::Piecewise { .. } => None,
    };
    let mut spreads: Vec<(u32, f64)> = standard.columns().filter_map(spread).collect();
    let widest = if settings.formulation.has_c() && settings.c.is_finite() {
        let unit = |values: &[f64]| centre_and_spread(values.iter().map(|&value| (value, 1.0))).1;
        let unit = data.targets().numbers().map_or(1.0, unit);
        (NEGLIGIBLE * unit / (settings.c * weights.iter().sum::<f64>())).sqrt()
    } else {
        let mut sorted: Vec<f64> = spreads.iter().map(|column| column.1).collect();
        sorted.sort_by(f64::total_cmp);
        WIDER * sorted.get(sorted.len().saturating_sub(1) / 2)?
    };
    spreads.retain(|column| column.1 > 2.0 * widest);
    spreads.first()?;
    // A power of two rounds nothing, so the model can give its support vectors back as they were.
    let damped = |(column, spread): (u32, f64)| {
        (
            column,
            ColumnScale::Affine { centre: 0.0, spread: (spread / widest).log2().floor().exp2() },
        )
    };
    let mut scaler = Scaler::new(Scaling::None, spreads.into_iter().map(damped).collect()).ok()?;
    scaler.encoder = standard.encoder;
    Some(scaler)
}
