//! Each kernel's formula in ONNX operators, and the same in plain arithmetic.

use margrave::Kernel;
use margrave::internal::KernelName;

use super::graph::{Element, Tensor};

#[derive(Clone, Copy)]
pub(super) enum Function {
    Poly { gamma: f64, coef0: f64, degree: u32 },
    Sigmoid { gamma: f64, coef0: f64 },
    Rbf { gamma: f64 },
    Laplacian { gamma: f64 },
    Tanimoto,
}

/// A kernel's argument, from a row x and a support vector v.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    /// on_product·x·v + on_squares·(‖x‖² + ‖v‖²) + constant, which is one matrix product.
    Bilinear { on_product: f64, on_squares: f64, constant: f64 },
    /// factor·‖x − v‖₁.
    Manhattan { factor: f64 },
}

impl Function {
    /// `None` if the values come from the caller.
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let [gamma, coef0] = [kernel.gamma(), kernel.coef0()].map(Option::unwrap_or_default);
        Some(match kernel.name()? {
            KernelName::Linear => Self::Poly { gamma: 1.0, coef0: 0.0, degree: 1 },
            KernelName::Poly => Self::Poly { gamma, coef0, degree: kernel.degree()? },
            KernelName::Sigmoid => Self::Sigmoid { gamma, coef0 },
            KernelName::Rbf => Self::Rbf { gamma },
            KernelName::Laplacian => Self::Laplacian { gamma },
            KernelName::Tanimoto => Self::Tanimoto,
            KernelName::Precomputed => return None,
        })
    }

    pub fn argument(self) -> Argument {
        let bilinear = |on_product, on_squares, constant| Argument::Bilinear {
            on_product,
            on_squares,
            constant,
        };
        match self {
            Self::Poly { gamma, coef0, .. } | Self::Sigmoid { gamma, coef0 } => {
                bilinear(gamma, 0.0, coef0)
            }
            Self::Rbf { gamma } => bilinear(2.0 * gamma, -gamma, 0.0),
            Self::Laplacian { gamma } => Argument::Manhattan { factor: -gamma },
            Self::Tanimoto => bilinear(-2.0, 1.0, 0.0),
        }
    }

    /// Whether it depends only on x − v, so that rows may be centred.
    pub fn is_stationary(self) -> bool {
        match self {
            Self::Rbf { .. } | Self::Laplacian { .. } => true,
            Self::Poly { .. } | Self::Sigmoid { .. } | Self::Tanimoto => false,
        }
    }

    /// The inverse of its length scale, or 0 if it has none.
    pub fn sharpness(self) -> f64 {
        match self {
            Self::Rbf { gamma } => gamma.sqrt(),
            Self::Laplacian { gamma } => gamma,
            Self::Poly { .. } | Self::Sigmoid { .. } | Self::Tanimoto => 0.0,
        }
    }

    /// Whether a feature counts even if it is 0 in the support vector.
    pub fn uses_norms(self) -> bool {
        !matches!(self.argument(), Argument::Bilinear { on_squares: 0.0, .. })
    }

    /// Each row's distance from 0, as a column.
    pub fn norms(self, rows: Tensor) -> Tensor {
        match self.argument() {
            Argument::Bilinear { .. } => (rows * rows).row_sums(),
            Argument::Manhattan { .. } => rows.map("Abs").row_sums(),
        }
    }

    /// `squares` makes ‖x‖² + ‖v‖² for each of the arguments.
    pub fn values<'g>(
        self,
        arguments: Tensor<'g>,
        element: Element,
        squares: impl FnOnce() -> Tensor<'g>,
    ) -> Tensor<'g> {
        match self {
            Self::Poly { degree: 0, .. } => arguments.with("Sub", arguments).map("Exp"),
            Self::Poly { degree, .. } => (0..degree.ilog2()).rev().fold(arguments, |power, bit| {
                if degree >> bit & 1 == 1 { power * power * arguments } else { power * power }
            }),
            Self::Sigmoid { .. } => arguments.map("Tanh"),
            Self::Rbf { .. } | Self::Laplacian { .. } => arguments.map("Exp"),
            Self::Tanimoto => {
                let constant = |value: f64| arguments.graph.reals(element, &[], [value]);
                let below = (squares() + arguments).with("Max", constant(least(element)));
                constant(1.0) - (arguments + arguments) / below
            }
        }
    }

    /// One of those [`values`](Self::values).
    pub fn value(self, argument: f64, element: Element, squares: f64) -> f64 {
        match self {
            Self::Poly { degree, .. } => argument.powf(degree.into()),
            Self::Sigmoid { .. } => argument.tanh(),
            Self::Rbf { .. } | Self::Laplacian { .. } => argument.exp(),
            Self::Tanimoto => 1.0 - 2.0 * argument / (squares + argument).max(least(element)),
        }
    }
}

/// The smallest denominator, with which Tanimoto's kernel is 1 for two rows of zeros.
fn least(element: Element) -> f64 {
    if element == Element::Float { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
}
