//! What one row adds to the sums of a pass.

/// The loss of a row's excess e.
#[derive(Clone, Copy, Debug)]
pub(super) enum Loss {
    /// max(e, 0)².
    Squared,
    /// max(e, 0), with its corner rounded off: (e + √(e² + corner²)) / 2. Unlike a loss that is straight
    /// beyond the corner, it curves everywhere, so Newton's method sees the rows that it is about to cross.
    Rounded {
        /// The width that is rounded off.
        corner: f64,
        /// The size of a usual target.
        unit: f64,
    },
}

/// The sums that precede a gradient, or one row's part in them.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    /// The loss that is minimised, less a constant. Without that, one wild target would round away the rest.
    pub descended: f64,
    /// The loss without any rounding of its corner.
    pub exact: f64,
    /// The same, but no excess counts for more than a unit. The tolerance is a share of this.
    pub usual: f64,
    /// What the rounded corner adds to the duality gap.
    pub slack: f64,
    /// The rows on which the loss curves, each as a share of the most that it can.
    pub curved: f64,
}

impl Totals {
    pub const LENGTH: usize = 5;

    pub fn read(sums: &[f64]) -> Self {
        Self { descended: sums[0], exact: sums[1], usual: sums[2], slack: sums[3], curved: sums[4] }
    }

    pub fn add_to(self, price: f64, sums: &mut [f64]) {
        let priced = [self.descended, self.exact, self.usual, self.slack];
        sums.iter_mut().zip(priced).for_each(|(sum, own)| *sum += price * own);
        sums[4] += self.curved;
    }
}

impl Loss {
    /// The largest second derivative.
    pub(super) fn bend(self) -> f64 {
        match self {
            Self::Squared => 2.0,
            Self::Rounded { corner, .. } => 0.5 / corner,
        }
    }

    /// The totals and the slope at the excess `start` − `gain`, unless all are 0.
    pub(super) fn at(self, start: f64, gain: f64) -> Option<(Totals, f64)> {
        let excess = start - gain;
        let Self::Rounded { corner, unit } = self else {
            let exact = excess * excess;
            let totals = Totals { descended: exact, exact, usual: exact, slack: 0.0, curved: 1.0 };
            return (excess > 0.0 || excess.is_nan()).then_some((totals, 2.0 * excess));
        };
        let (exact, distance) = (excess.max(0.0), excess.abs() / corner);
        let root = (distance * distance + 1.0).sqrt();
        // How far the rounded loss lies above the exact one, and its slope from that one's.
        let lift = 0.5 / (root + distance);
        let lean = lift / root;
        let rise = if start > 0.0 && excess > 0.0 { -gain } else { exact - start.max(0.0) };
        let totals = Totals {
            descended: rise + corner * lift,
            exact,
            usual: exact.min(unit),
            slack: lean * excess.abs(),
            curved: root.powi(-3),
        };
        Some((totals, if excess > 0.0 { 1.0 - lean } else { lean }))
    }
}
