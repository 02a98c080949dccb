//! The values of C and gamma for one kernel and scaling.

use std::ops::RangeInclusive;

use super::SvmGrid;
use crate::data::{Dataset, ErrorsMode, Scaler, centre_and_spread};
use crate::error::Result;
use crate::kernel::{Gamma, Kernel, KernelName};
use crate::run::Run;
use crate::svm::{FeatureWeights, Formulation, Svm, Tables};

/// The ratio of neighbouring values on an axis that tuning chooses.
const STEP: f64 = 4.0;

/// Up to this many rows every fit is quick, and the first grid is wider.
const SMALL_TABLE: usize = 2000;

/// From this many features on, a linear model is a real rival, and every fit is costly. Distances vary
/// little among such rows, so the best gamma is seldom far from its scale.
const WIDE: usize = 64;

pub(super) fn is_wide(data: &Dataset) -> bool {
    data.value_columns() >= WIDE || !data.encoding.vectors.is_empty()
}

/// Whether the first grid for a training part of so many rows is the small one of wide data.
pub fn is_lean(data: &Dataset, rows: usize) -> bool {
    rows > SMALL_TABLE && is_wide(data)
}

/// An axis may grow by this many steps at each end.
pub(super) const MOST_EXTENSIONS: i32 = 4;

pub(super) struct Plane {
    base: Svm,
    c: Axis<f64>,
    gamma: Axis<Gamma>,
    /// The largest sum of steps in the first grid: large C with large gamma is by far the slowest.
    corner: i32,
    /// Whether tuning chooses any second machine.
    may_blend: bool,
}

enum Axis<T> {
    /// Step i is entry i.
    Given(Vec<T>),
    /// Step i is `centre × STEP^i`.
    Chosen { centre: f64, first: RangeInclusive<i32> },
}

impl<T: Copy + From<f64>> Axis<T> {
    fn at(&self, step: i32) -> Option<T> {
        match self {
            Self::Given(values) => values.get(usize::try_from(step).ok()?).copied(),
            Self::Chosen { centre, first } => {
                let reach = first.start() - MOST_EXTENSIONS..=first.end() + MOST_EXTENSIONS;
                reach.contains(&step).then(|| (centre * STEP.powi(step)).into())
            }
        }
    }

    fn first(&self) -> RangeInclusive<i32> {
        match self {
            Self::Given(values) => 0..=values.len() as i32 - 1,
            Self::Chosen { first, .. } => first.clone(),
        }
    }

    fn is_chosen(&self) -> bool {
        matches!(self, Self::Chosen { .. })
    }

    /// A step and its neighbours. A given list has no order, so all of it is near.
    fn near(&self, step: i32) -> RangeInclusive<i32> {
        if self.is_chosen() { step - 1..=step + 1 } else { self.first() }
    }
}

impl Plane {
    /// Centres the axes that `grid` leaves open on the scale of these rows.
    pub fn new(base: Svm, grid: &SvmGrid, data: &Dataset, rows: &[usize]) -> Result<Self> {
        base.check_kernel()?;
        let wider = i32::from(rows.len() <= SMALL_TABLE);
        let is_lean = is_lean(data, rows.len());
        let is_local = is_local(&base.kernel);
        let scale = || match base.feature_weights {
            FeatureWeights::Learn => Ok(1.0),
            FeatureWeights::None => scale_gamma(&base, data, rows).map(power_of_two),
        };
        let around_scale = |first| scale().map(|centre| Axis::Chosen { centre, first });
        let gamma = match (&base.kernel, &grid.gamma) {
            (kernel, _) if kernel.gamma_setting().is_none() => Axis::Given(vec![Gamma::Scale]),
            (_, Some(given)) => Axis::Given(given.clone()),
            // Without a constant term, gamma is only a factor on the kernel, as C is.
            (Kernel::Poly { coef0: 0.0, .. }, _) => Axis::Given(vec![Gamma::Scale]),
            _ if is_local && is_lean => around_scale(-1..=0)?,
            _ if is_local => around_scale(-2 - wider..=1)?,
            _ => around_scale(-2 - wider..=0)?,
        };
        let c = match &grid.c {
            _ if !base.formulation.has_c() => Axis::Given(vec![base.c]),
            Some(given) => Axis::Given(given.clone()),
            None => {
                let weight = mean(rows, |row| data.weights().map_or(1.0, |weights| weights[row]));
                let kernel_size = match base.kernel {
                    Kernel::Linear => 1.0 / scale()?,
                    Kernel::Precomputed => kernel_diagonal(data, rows),
                    _ => 1.0,
                };
                let spread = match data.targets().numbers() {
                    // A squared loss grows with the targets as the penalty does.
                    _ if base.squared_loss => 2.0,
                    Ok(values) => centre_and_spread(rows.iter().map(|&row| (values[row], 1.0))).1,
                    Err(_) => 1.0,
                };
                let centre = power_of_two(spread / (weight * kernel_size));
                // A regression gains less from a large C, and pays more for it.
                let top = 3 + wider - i32::from(base.formulation.is_regression());
                let first = match base.kernel {
                    Kernel::Linear if is_lean => 0..=1,
                    _ if is_local && is_lean => 0..=2,
                    _ => -1..=top,
                };
                Axis::Chosen { centre, first }
            }
        };
        let corner = if c.is_chosen() && gamma.is_chosen() { 3 + wider } else { i32::MAX };
        Ok(Self { base, c, gamma, corner, may_blend: grid.may_blend() })
    }

    pub fn uses_errors(&self) -> bool {
        self.base.errors_mode != ErrorsMode::None
    }

    /// Whether tuning chooses the values of C or gamma.
    pub fn is_open(&self) -> bool {
        self.c.is_chosen() || self.gamma.is_chosen()
    }

    /// The setting at these steps of C and gamma, if the axes reach them.
    pub fn at(&self, (c, gamma): (i32, i32)) -> Option<Svm> {
        let mut svm = self.base.clone().c(self.c.at(c)?);
        if svm.kernel.gamma_setting().is_some() {
            svm.kernel = svm.kernel.with_gamma(self.gamma.at(gamma)?);
        }
        Some(svm)
    }

    /// The first grid. A tie goes to the earlier, so the smoothest models come first.
    pub fn first(&self) -> impl Iterator<Item = (i32, i32)> {
        product(self.c.first(), self.gamma.first()).filter(|(c, gamma)| c + gamma <= self.corner)
    }

    /// Where a walk starts: at the likeliest gamma, with two values of C, the second of which costs little.
    pub fn start(&self) -> impl Iterator<Item = (i32, i32)> {
        let is_classifier = self.base.formulation.is_classifier();
        let (least, gamma) = match (self.base.squared_loss, self.is_laplacian()) {
            (true, true) => (-i32::from(is_classifier), 0),
            (true, false) if self.base.feature_weights == FeatureWeights::None => (0, -1),
            (true, false) => (-1, -1),
            (false, true) => (0, 0),
            // The plain RBF kernel wins only where classes hardly overlap, and there a close fit is best.
            (false, false) if is_classifier && self.base.kernel != Kernel::Linear => (1, 0),
            (false, false) => (0, -1),
        };
        let c = if self.c.is_chosen() { least..=least + 1 } else { self.c.first() };
        product(c, if self.gamma.is_chosen() { gamma..=gamma } else { self.gamma.first() })
    }

    pub fn is_laplacian(&self) -> bool {
        matches!(self.base.kernel, Kernel::Laplacian { .. })
    }

    /// Whether it has learned feature weights or a squared loss, as the planes of tables do.
    pub fn is_for_tables(&self) -> bool {
        self.base.feature_weights == FeatureWeights::Learn || self.base.squared_loss
    }

    /// Whether it has learned weights, and the other is the plane of its second machines.
    pub fn blends_with(&self, other: &Self) -> bool {
        let second = self.base.clone().blend(0.5, other.base.c, Gamma::default()).second_machine();
        let plain = other.base.clone().kernel(other.base.kernel.with_gamma(Gamma::default()));
        self.may_blend
            && self.base.feature_weights == FeatureWeights::Learn
            && second == Some(plain)
    }

    /// Whether its score is known to rise and fall gently along C and gamma, both of which are open.
    pub fn is_smooth(&self) -> bool {
        let is_plain = matches!(self.base.formulation, Formulation::Svc | Formulation::Svr(_));
        let is_open = is_local(&self.base.kernel) && self.gamma.is_chosen();
        is_plain && self.c.is_chosen() && (is_open || self.base.kernel == Kernel::Linear)
    }

    /// Whether all its fits, on any split, can look up the products of the rows in one table.
    pub fn can_share_table(&self, data: &Dataset, run: &Run) -> bool {
        is_wide(data) && Tables::serve_all(&self.base, data, run)
    }

    /// The neighbours of a point, less the one that is slower in both directions.
    pub fn around(&self, (c, gamma): (i32, i32)) -> impl Iterator<Item = (i32, i32)> {
        let slowest = (self.corner != i32::MAX).then_some((c + 1, gamma + 1));
        product(self.c.near(c), self.gamma.near(gamma)).filter(move |&at| Some(at) != slowest)
    }

    /// A point and its neighbours in C, which share its kernel values. Weights that mute the noise
    /// leave no call for a smaller C than the noise needed.
    pub fn along_c(
        &self,
        (c, gamma): (i32, i32),
        mutes_noise: bool,
    ) -> impl Iterator<Item = (i32, i32)> {
        let steps = if mutes_noise && self.c.is_chosen() { c..=c + 1 } else { self.c.near(c) };
        product(steps, gamma..=gamma)
    }
}

/// Whether a larger gamma makes the kernel more local, and leaves its values at most 1.
fn is_local(kernel: &Kernel) -> bool {
    use KernelName::{Laplacian, Linear, Poly, Precomputed, Rbf, Sigmoid, Tanimoto};
    match kernel.name() {
        Some(Rbf | Laplacian) => true,
        Some(Linear | Poly | Sigmoid | Tanimoto | Precomputed) | None => false,
    }
}

fn product(c: RangeInclusive<i32>, gamma: RangeInclusive<i32>) -> impl Iterator<Item = (i32, i32)> {
    c.flat_map(move |c| gamma.clone().map(move |gamma| (c, gamma)))
}

/// What [`Gamma::Scale`] comes to on these rows, once they are scaled. A kernel without a gamma
/// gets that of the RBF kernel.
pub(crate) fn scale_gamma(base: &Svm, data: &Dataset, rows: &[usize]) -> Result<f64> {
    let data = data.select(rows);
    data.check_finite().map_err(|error| error.renumbered(rows))?;
    if rows.is_empty() || data.features().columns() == 0 {
        return Ok(1.0);
    }
    let weights = data.row_weights();
    let scaler = Scaler::learn(base.preparation(), &data, &weights)?;
    let own = base.kernel.gamma_setting().map(|_| base.kernel.with_gamma(Gamma::Scale));
    let kernel = own.unwrap_or_default().resolve(&scaler.apply(data.features())?, &weights)?;
    Ok(kernel.gamma().unwrap_or(1.0))
}

fn kernel_diagonal(data: &Dataset, rows: &[usize]) -> f64 {
    let kernel = data.features();
    mean(rows, |row| if row < kernel.columns() { kernel.get(row, row).abs() } else { 1.0 })
}

fn mean(rows: &[usize], value: impl Fn(usize) -> f64) -> f64 {
    rows.iter().map(|&row| value(row)).sum::<f64>() / rows.len() as f64
}

/// Rounding gives values that can be typed, and that hardly depend on any one row.
pub(crate) fn power_of_two(value: f64) -> f64 {
    if value.is_normal() { value.log2().round().exp2() } else { 1.0 }
}
