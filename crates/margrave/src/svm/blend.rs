//! A blend: the weighted mean of the decision values of two machines on the same rows.
//!
//! A kernel with learned weights follows steps along single columns, and a plain RBF kernel follows
//! smooth slopes across many. Their errors differ, so their mean errs less than either.

use std::ops::Range;

use super::{Blend, FeatureWeights, Formulation, Svm, SvmParts};
use crate::data::Matrix;
use crate::error::{Error, Result, require};
use crate::kernel::{Gamma, Kernel};

/// Rows are blended a few at a time, so that no more decision values of a machine than this are held.
const MOST_VALUES: usize = 1 << 21;

impl Blend {
    /// The decision values of one row, from those of the two machines.
    pub(super) fn mix(self, first: &[f64], second: &[f64]) -> Vec<f64> {
        first.iter().zip(second).map(|(a, b)| (1.0 - self.share) * a + self.share * b).collect()
    }
}

impl Svm {
    /// Gives this share of each decision value to [a second machine](Blend) with this C and gamma.
    pub fn blend(mut self, share: f64, c: f64, gamma: impl Into<Gamma>) -> Self {
        self.blend = Blend { share, c, gamma: gamma.into() };
        self
    }

    /// The same settings, without any second machine.
    pub(crate) fn first_machine(&self) -> Self {
        Self { blend: Blend::default(), ..self.clone() }
    }

    /// The settings of the second machine, if there is one.
    pub(crate) fn second_machine(&self) -> Option<Self> {
        let Blend { share, c, gamma } = self.blend;
        let plain = || self.first_machine().feature_weights(FeatureWeights::None);
        (share != 0.0).then(|| plain().kernel(Kernel::rbf(gamma)).c(c))
    }

    pub(super) fn check_blend(&self) -> Result<()> {
        let Blend { share, c, gamma } = self.blend;
        require((0.0..1.0).contains(&share), "blend", share, "at least 0 and below 1")?;
        require(c > 0.0 && c.is_finite(), "blend_C", c, "positive and finite")?;
        if let Gamma::Value(gamma) = gamma {
            let is_valid = gamma.is_finite() && gamma >= 0.0;
            require(is_valid, "blend_gamma", gamma, "finite and not negative")?;
        }
        let need = match self.kernel {
            _ if share == 0.0 => return Ok(()),
            _ if !matches!(self.formulation, Formulation::Svc | Formulation::Svr(_)) => {
                "`learner=svc` or `learner=svr`"
            }
            _ if self.basis.is_some() => "exact machines; leave out `basis`",
            Kernel::Laplacian { .. } | Kernel::Rbf { .. } => return Ok(()),
            _ => "the laplacian or the rbf kernel",
        };
        Err(Error::Incompatible(format!("`blend` needs {need}")))
    }
}

impl SvmParts {
    /// The model of these settings, from its two machines.
    pub(super) fn blended(mut self, second: Self, settings: &Svm) -> Self {
        let gamma = second.settings.kernel.gamma_setting().unwrap_or_default();
        self.settings.blend = Blend { gamma, ..settings.blend };
        self.second = Some(Box::new(second));
        self
    }

    /// The parts of its one machine, or of the two of a blend.
    pub fn each(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.second.as_deref())
    }
}

/// Calls `visit` with runs of the rows that have few enough decision values, at `width` for each.
pub(super) fn in_batches(
    rows: &Matrix,
    width: usize,
    mut visit: impl FnMut(&Matrix, Range<usize>) -> Result<()>,
) -> Result<()> {
    let size = (MOST_VALUES / width.max(1)).max(1);
    if rows.rows() <= size {
        return visit(rows, 0..rows.rows());
    }
    (0..rows.rows()).step_by(size).try_for_each(|first| {
        let range = first..rows.rows().min(first + size);
        let own = Vec::from_iter(range.clone());
        visit(&rows.select(&own), range).map_err(|error| error.renumbered(&own))
    })
}
