//! One row's loss, and its proximal map from a slack to a β.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub target: f64,
    pub c: f64,
    /// The bounds on β. One of them is 0 for a class.
    pub lower: f64,
    pub upper: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Loss {
    pub epsilon: f64,
    pub is_squared: bool,
    /// The size of the targets.
    pub unit: f64,
}

/// Some rows' losses, and their part of the duality gap.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Losses {
    pub sum: f64,
    pub gap: f64,
}

impl Term {
    /// How far the slack lies out on a side that counts; negative if it is on the other.
    #[inline]
    pub fn reach(&self, slack: f64) -> f64 {
        match (self.lower < 0.0, self.upper > 0.0) {
            (true, true) => slack.abs(),
            (true, false) => -slack,
            _ => slack,
        }
    }
}

impl Loss {
    /// `side` is ±1 for a class, and 0 for a number.
    pub fn term(self, target: f64, side: f64, c: f64) -> Term {
        let bound = if self.is_squared { f64::INFINITY } else { c };
        let within = |is_open: bool| if is_open { bound } else { 0.0 };
        Term { target, c, lower: -within(side <= 0.0), upper: within(side >= 0.0) }
    }

    /// The factor on C·slack in [`prox`](Self::prox).
    #[inline]
    pub fn gain(self, damping: f64) -> f64 {
        1.0 / (damping + if self.is_squared { 0.5 } else { f64::MIN_POSITIVE })
    }

    /// The β that is best for this slack, if a move from `centre` costs damping·move²/(2·C).
    #[inline]
    pub fn prox(self, term: &Term, slack: f64, centre: f64, (damping, gain): (f64, f64)) -> f64 {
        let (pull, dead) = (term.c * slack + damping * centre, term.c * self.epsilon);
        let beyond = pull - pull.max(-dead).min(dead);
        (gain * beyond).max(term.lower).min(term.upper)
    }

    /// The row's loss, and its part of the duality gap.
    #[inline]
    pub fn of(self, term: &Term, slack: f64, beta: f64) -> Losses {
        let excess = (term.reach(slack) - self.epsilon).max(0.0);
        let unpaid = beta.abs() * (excess + self.epsilon) - beta * slack;
        match self.is_squared {
            _ if term.c == 0.0 => Losses::default(),
            // In this form the gap has no cancellation.
            true => {
                let miss = 2.0 * term.c * excess - beta.abs();
                let gap = miss * miss / (4.0 * term.c) + unpaid;
                Losses { sum: term.c * excess * excess, gap }
            }
            false => Losses { sum: term.c * excess, gap: (term.c - beta.abs()) * excess + unpaid },
        }
    }
}

impl std::iter::Sum for Losses {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self { sum: a.sum + b.sum, gap: a.gap + b.gap })
    }
}
