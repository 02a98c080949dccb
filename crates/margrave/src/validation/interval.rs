//! 95% intervals for what a model will do on new rows, from what its folds did.

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;
/// A standard error over held-out rows leaves out the luck of the training rows, which the folds
/// share. This factor on it was set by simulation: see `docs/estimate.md`.
const TRAINING_LUCK: f64 = 1.25;

/// Student's 97.5% quantile, by the first terms of its Cornish–Fisher series.
fn student(degrees: f64) -> f64 {
    let degrees = degrees.max(1.0);
    Z + 2.372 / degrees + 2.823 / degrees.powi(2) + 2.556 / degrees.powi(3)
}

/// The standard errors to each side of an estimate.
fn quantile(degrees: f64) -> f64 {
    student(degrees) + (TRAINING_LUCK - 1.0) * Z
}

/// Wilson's interval for a share of so many independent rows, at this quantile.
pub(super) fn wilson_at(share: f64, rows: f64, quantile: f64) -> [f64; 2] {
    let pull = quantile.powi(2) / rows;
    let (centre, reach) =
        (share + pull / 2.0, (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt());
    [centre - reach, centre + reach].map(|end| (end / (1.0 + pull)).clamp(0.0, 1.0))
}

pub(super) fn wilson(share: f64, rows: f64) -> [f64; 2] {
    wilson_at(share, rows, Z)
}

/// A share from 0 to 1, as it was measured on some groups.
pub(super) struct Share {
    pub value: f64,
    pub standard_error: f64,
    /// The groups that it rests on: of a rare class's recall, those that have the class.
    pub groups: usize,
}

impl Share {
    /// The independent rows that would give this standard error. A part of one more group counts as
    /// wrong, so that a count of 0 errors gives as many rows as there are groups, and not infinity.
    pub fn effective_rows(&self) -> f64 {
        const PART: f64 = 0.25;
        let one = 1.0 / self.groups.max(1) as f64;
        (self.value * (1.0 - self.value) + PART * one)
            / (self.standard_error.powi(2) + PART * one * one)
    }

    /// The interval of a corrected value of this share, whose variance came from so many groups.
    pub fn interval(&self, corrected: f64, all_groups: usize) -> [f64; 2] {
        wilson_at(corrected, self.effective_rows(), quantile(all_groups as f64 - 1.0))
    }
}

/// The interval of a corrected loss that has no upper limit. It is symmetric in the logarithm, and
/// wider if a few groups make up most of the variance (Satterthwaite's degrees of freedom).
pub(super) fn of_loss(
    corrected: f64,
    (error, standard_error): (f64, f64),
    influence: &[f64],
    groups: usize,
) -> [f64; 2] {
    let squares: f64 = influence.iter().map(|own| own * own).sum();
    if !(squares > 0.0 && error > 0.0) {
        return [corrected; 2];
    }
    let fourths: f64 = influence.iter().map(|own| (own * own / squares).powi(2)).sum();
    let degrees = (2.0 / (fourths - 1.0 / groups as f64).max(0.0)).min(groups as f64 - 1.0);
    // Large losses that the sample has missed can only raise the error.
    let factor = |degrees: f64| (quantile(degrees) * standard_error / error).exp();
    [corrected / factor(groups as f64 - 1.0), corrected * factor(degrees)]
}

/// How far the next period may lie from the mean of these, beyond the luck of their rows, as a
/// standard error.
pub(super) fn between_periods(errors: &[f64], standard_error: f64) -> f64 {
    let count = errors.len() as f64;
    let mean = errors.iter().sum::<f64>() / count;
    let variance = errors.iter().map(|each| (each - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let excess = (variance - count * standard_error.powi(2)).max(0.0);
    (excess * (1.0 + 1.0 / count)).sqrt() * student(count - 1.0) / quantile(f64::INFINITY)
}

/// The interval of a fold's largest error: that of one more draw from among these, in the logarithm.
pub(super) fn of_maximum(corrected: f64, fold_errors: &[f64]) -> [f64; 2] {
    let logs = Vec::from_iter(fold_errors.iter().filter(|&&each| each > 0.0).map(|each| each.ln()));
    let count = logs.len() as f64;
    let mean = logs.iter().sum::<f64>() / count;
    let variance = logs.iter().map(|each| (each - mean).powi(2)).sum::<f64>() / (count - 1.0);
    // One fold shows no spread, and a factor of two in the distance is usual.
    let reach = if count > 1.0 {
        student(count - 1.0) * (variance * (1.0 + 1.0 / count)).sqrt()
    } else {
        4f64.ln()
    };
    [corrected / reach.exp(), corrected * reach.exp()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantiles_are_those_of_the_tables() {
        for (degrees, quantile) in [(4.0, 2.776), (9.0, 2.262), (29.0, 2.045), (1e6, 1.96)] {
            assert!((student(degrees) - quantile).abs() < 0.01, "{degrees}");
        }
    }

    #[test]
    fn no_errors_count_as_one_row_for_each_group() {
        let none = Share { value: 0.0, standard_error: 0.0, groups: 30 };
        assert!((none.effective_rows() - 30.0).abs() < 1e-9);
        let [least, most] = none.interval(0.0, 30);
        assert!(least < 1e-12 && (0.1..0.25).contains(&most), "{most}");
    }
}
