//! The scaling of one column.

/// What is done to the values of one column.
#[derive(Clone, Debug, PartialEq)]
pub enum ColumnScale {
    /// (x − centre) / spread.
    Affine {
        /// Subtracted first.
        centre: f64,
        /// The divisor, positive.
        spread: f64,
    },
    /// Linear between the knots, and constant beyond them.
    Piecewise {
        /// Values of the column, ascending; at least one.
        knots: Vec<f64>,
        /// What each becomes, never descending.
        levels: Vec<f64>,
    },
}

impl ColumnScale {
    /// The scaled value.
    #[inline]
    pub fn apply(&self, value: f64) -> f64 {
        match self {
            Self::Affine { centre, spread } => (value - centre) / spread,
            Self::Piecewise { knots, levels } => interpolate(knots, levels, value),
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        match self {
            Self::Affine { centre, spread } => {
                centre.is_finite() && spread.is_finite() && *spread > 0.0
            }
            Self::Piecewise { knots, levels } => {
                !knots.is_empty()
                    && knots.len() == levels.len()
                    && knots.iter().chain(levels).all(|value| value.is_finite())
                    && knots.is_sorted_by(|a, b| a < b)
                    && levels.is_sorted()
            }
        }
    }
}

/// Linear between the knots, and constant beyond them.
pub(super) fn interpolate(knots: &[f64], levels: &[f64], value: f64) -> f64 {
    let above = knots.partition_point(|&knot| knot <= value);
    if above == 0 || above == knots.len() {
        return levels[above.saturating_sub(1)];
    }
    let (low, high) = (knots[above - 1], knots[above]);
    let shrink = if (high - low).is_finite() { 1.0 } else { 0.5 };
    let share = (value * shrink - low * shrink) / (high * shrink - low * shrink);
    (levels[above - 1] + share * (levels[above] - levels[above - 1])).min(levels[above])
}
