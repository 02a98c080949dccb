//! What one row adds to the sums of a pass.

/// The loss of a row's excess e.
#[derive(Clone, Copy, Debug)]
pub(super) enum Loss {
    /// max(e, 0)².
    Squared,
    /// The pseudo-Huber loss (e + √(e² + smoothing²)) / 2. Unlike the usual Huber loss it curves
    /// everywhere, so Newton's method sees the rows that it is about to cross.
    Huber {
        /// The width over which the hinge is smoothed.
        smoothing: f64,
        /// The size of a usual target.
        unit: f64,
    },
}

/// The sums that precede a gradient, or one row's part in them.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    /// The loss that is minimised, less a constant. Without that, one wild target would round away the rest.
    pub descended: f64,
    /// The loss without smoothing.
    pub exact: f64,
    /// The same, but no excess counts for more than a unit. The tolerance is a share of this.
    pub usual: f64,
    /// What the smoothing adds to the duality gap.
    pub slack: f64,
    /// The rows on which the loss curves, each as a share of the most that it can.
    pub curved: f64,
}

impl Totals {
    pub const LENGTH: usize = 5;

    pub fn read(sums: &[f64]) -> Self {
        Self { descended: sums[0], exact: sums[1], usual: sums[2], slack: sums[3], curved: sums[4] }
    }

    pub fn add_to(self, c: f64, sums: &mut [f64]) {
        let weighted = [self.descended, self.exact, self.usual, self.slack];
        sums.iter_mut().zip(weighted).for_each(|(sum, own)| *sum += c * own);
        sums[4] += self.curved;
    }
}

impl Loss {
    /// The largest second derivative.
    pub(super) fn max_curvature(self) -> f64 {
        match self {
            Self::Squared => 2.0,
            Self::Huber { smoothing, .. } => 0.5 / smoothing,
        }
    }

    /// The totals and the slope at the excess `start` − `gain`, unless all are 0.
    pub(super) fn at(self, start: f64, gain: f64) -> Option<(Totals, f64)> {
        let excess = start - gain;
        let Self::Huber { smoothing, unit } = self else {
            let exact = excess * excess;
            let totals = Totals { descended: exact, exact, usual: exact, slack: 0.0, curved: 1.0 };
            return (excess > 0.0 || excess.is_nan()).then_some((totals, 2.0 * excess));
        };
        let (exact, distance) = (excess.max(0.0), excess.abs() / smoothing);
        let root = (distance * distance + 1.0).sqrt();
        // How far the smoothed loss lies above the exact one, and how far their slopes differ.
        let lift = 0.5 / (root + distance);
        let lean = lift / root;
        let rise = if start > 0.0 && excess > 0.0 { -gain } else { exact - start.max(0.0) };
        let totals = Totals {
            descended: rise + smoothing * lift,
            exact,
            usual: exact.min(unit),
            slack: lean * excess.abs(),
            curved: root.powi(-3),
        };
        Some((totals, if excess > 0.0 { 1.0 - lean } else { lean }))
    }
}
