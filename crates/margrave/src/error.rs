//! Everything that can go wrong, each with its cause and its remedy.

/// The result of a fallible margrave call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no result. Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside its range.
    #[error("{name} is {value}, but it must be {expected}")]
    #[non_exhaustive]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// The value that it was given.
        value: String,
        /// The values that it may take.
        expected: String,
    },
    /// Settings that are valid alone cannot be used together.
    #[error("{0}")]
    Incompatible(String),
    /// The data as a whole cannot be used: its sizes disagree, or something is missing.
    #[error("{0}")]
    Data(String),
    /// One value of one row cannot be used.
    #[error("row {row} has {what} {value}; {remedy}")]
    #[non_exhaustive]
    Value {
        /// The row.
        row: usize,
        /// Which of the row's values it is.
        what: String,
        /// The value.
        value: f64,
        /// What to do.
        remedy: &'static str,
    },
    /// The optimisation problem has no solution.
    #[error(transparent)]
    NoSolution(#[from] NoSolution),
    /// The caller's cancellation flag was set.
    #[error("cancelled")]
    Cancelled,
}

/// The ways in which a well-formed problem can lack a solution.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoSolution {
    /// Hard margin, and the classes overlap in the kernel's feature space.
    #[error(
        "not separable: the classes overlap, so there is no hard margin (rows {} are in \
         conflict); use a finite C",
        list(rows)
    )]
    #[non_exhaustive]
    Overlap {
        /// A few of the rows in conflict.
        rows: Vec<usize>,
    },
    /// Hard margin, and the margin is so thin that rounding would swamp the decision values.
    #[error(
        "not separable at working precision: the margin is thinner than rounding error (tightest \
         at rows {}); use a finite C, or with the rbf kernel a larger gamma",
        list(rows)
    )]
    #[non_exhaustive]
    BeyondPrecision {
        /// A few of the rows that hold the margin.
        rows: Vec<usize>,
    },
    /// Regression with an infinite C, and no function keeps every row within ε of its target.
    #[error(
        "no function keeps every row within epsilon of its target (rows {} are in conflict), as an \
         infinite C demands; use a finite C, or a larger epsilon",
        list(rows)
    )]
    #[non_exhaustive]
    TubeTooNarrow {
        /// A few of the rows in conflict.
        rows: Vec<usize>,
    },
    /// Hard margin, and the quality values ask for more room than there is.
    #[error(
        "the quality values ask for a wider margin than the classes leave room for; lower the \
         quality strength or use a finite C"
    )]
    MarginsTooWide,
    /// Negative quality values have shrunk the margins until nothing is left of the classifier.
    #[error(
        "the quality values are so negative that the model collapses to a constant; bring the \
         quality strength closer to 0, or use the margin mode"
    )]
    Collapse,
    /// ν is smaller than the share of the rows that overlap, so no margin is left.
    #[error(
        "nu is so small that the classes leave no margin, and the model would be a constant; raise nu"
    )]
    NuTooSmall,
    /// Hard margin with a kernel that is not positive semidefinite on these rows.
    #[error(
        "not separable: the kernel is not positive semidefinite on these rows, so a hard margin \
         is undefined; use a finite C or another kernel"
    )]
    IndefiniteKernel,
}

impl Error {
    /// The rows that the message names, so that a caller can point to them in its own terms.
    pub fn rows(&self) -> &[usize] {
        match self {
            Self::Value { row, .. } => std::slice::from_ref(row),
            Self::NoSolution(
                NoSolution::Overlap { rows }
                | NoSolution::BeyondPrecision { rows }
                | NoSolution::TubeTooNarrow { rows },
            ) => rows,
            _ => &[],
        }
    }

    /// The same error, where row i is called `names[i]`.
    pub(crate) fn renumbered(mut self, names: &[usize]) -> Self {
        let rows = match &mut self {
            Self::Value { row, .. } => std::slice::from_mut(row),
            Self::NoSolution(
                NoSolution::Overlap { rows }
                | NoSolution::BeyondPrecision { rows }
                | NoSolution::TubeTooNarrow { rows },
            ) => rows,
            _ => &mut [],
        };
        rows.iter_mut().for_each(|row| *row = names.get(*row).copied().unwrap_or(*row));
        self
    }

    pub(crate) fn value(
        row: usize,
        what: impl Into<String>,
        value: f64,
        remedy: &'static str,
    ) -> Self {
        Self::Value { row, what: what.into(), value, remedy }
    }
}

/// Fails with [`Error::Parameter`] unless the parameter is `valid`.
pub(crate) fn require(
    valid: bool,
    name: &'static str,
    value: impl ToString,
    expected: &str,
) -> Result<()> {
    if valid {
        return Ok(());
    }
    Err(Error::Parameter { name, value: value.to_string(), expected: expected.into() })
}

/// "a, b and c".
pub(crate) fn list(items: &[impl ToString]) -> String {
    let words: Vec<String> = items.iter().map(ToString::to_string).collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}
