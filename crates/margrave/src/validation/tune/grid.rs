//! The settings that tuning may try.

use crate::data::{Dataset, ErrorsMode, Scaling};
use crate::error::Result;
use crate::kernel::{Gamma, Kernel};
use crate::svm::{Blend, ClassWeight, FeatureWeights, Formulation, QualityMode, Svm};
use crate::validation::search::empty_grid;

/// The settings to tune an SVM over. Where a list is `None`, tuning chooses the values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SvmGrid {
    /// The formulations (default: C-SVC), with the values of ν or ε to try.
    pub formulations: Vec<Formulation>,
    /// The kernels (default: RBF). Their own gamma is replaced by [`gamma`](Self::gamma).
    pub kernels: Vec<Kernel>,
    /// How features are weighted. By default, if C and gamma are left open,
    /// the Laplacian kernel learns its weights, an RBF kernel
    /// beside it is tried with them and without, and any other goes without.
    pub feature_weights: Option<Vec<FeatureWeights>>,
    /// Whether the loss is squared. By default it then is, with the Laplacian kernel or with learned
    /// weights; and an RBF kernel beside those is tried with either loss.
    pub squared_losses: Option<Vec<bool>>,
    /// The second machine of every candidate. By default, if C and gamma are left open, the best machine
    /// with learned weights is tried with the best plain RBF one that has the same loss.
    pub blend: Option<Blend>,
    /// The scalings (default: none).
    pub scalings: Vec<Scaling>,
    /// What the data's error bars may do, if it has any (default: each mode).
    pub errors_modes: Vec<ErrorsMode>,
    /// The values of C.
    pub c: Option<Vec<f64>>,
    /// The values of gamma.
    pub gamma: Option<Vec<Gamma>>,
    /// The quality modes that may be chosen; by default none, weight and margin.
    pub quality_modes: Option<Vec<QualityMode>>,
    /// The strengths to try in each of those modes.
    pub quality_strengths: Option<Vec<f64>>,
    /// The class weights (default: equal).
    pub class_weights: Vec<ClassWeight>,
    /// Whether the chosen setting is to give probabilities (default: no). The search goes without.
    pub probability: bool,
    /// The size of a reduced basis for every candidate (default: none, so that they are exact).
    pub basis: Option<usize>,
    /// Whether ε was chosen and not given. A squared loss then goes without a tube.
    pub(super) is_tube_open: bool,
}

impl Default for SvmGrid {
    fn default() -> Self {
        Self {
            formulations: vec![Formulation::default()],
            kernels: vec![Kernel::default()],
            scalings: vec![Scaling::default()],
            errors_modes: vec![
                ErrorsMode::None,
                ErrorsMode::Shrink,
                ErrorsMode::Add,
                ErrorsMode::Both,
            ],
            c: None,
            gamma: None,
            quality_modes: None,
            quality_strengths: None,
            class_weights: vec![ClassWeight::default()],
            probability: false,
            basis: None,
            feature_weights: None,
            squared_losses: None,
            blend: None,
            is_tube_open: false,
        }
    }
}

/// The grid of just this setting.
impl From<Svm> for SvmGrid {
    fn from(svm: Svm) -> Self {
        Self {
            c: Some(vec![svm.c]),
            gamma: Some(vec![svm.kernel.gamma_setting().unwrap_or_default()]),
            quality_modes: Some(vec![svm.quality_mode]),
            quality_strengths: Some(vec![svm.strength()]),
            scalings: vec![svm.scaling],
            errors_modes: vec![svm.errors_mode],
            formulations: vec![svm.formulation],
            kernels: vec![svm.kernel],
            class_weights: vec![svm.class_weight],
            probability: svm.probability,
            basis: svm.basis,
            feature_weights: Some(vec![svm.feature_weights]),
            squared_losses: Some(vec![svm.squared_loss]),
            blend: Some(svm.blend),
            is_tube_open: false,
        }
    }
}

impl SvmGrid {
    pub(super) fn check(&self) -> Result<()> {
        let lengths = [
            Some(self.formulations.len()),
            Some(self.kernels.len()),
            Some(self.scalings.len()),
            Some(self.errors_modes.len()),
            Some(self.class_weights.len()),
            self.feature_weights.as_ref().map(Vec::len),
            self.squared_losses.as_ref().map(Vec::len),
            self.c.as_ref().map(Vec::len),
            self.gamma.as_ref().map(Vec::len),
            self.quality_modes.as_ref().map(Vec::len),
            self.quality_strengths.as_ref().map(Vec::len),
        ];
        if lengths.contains(&Some(0)) { Err(empty_grid()) } else { Ok(()) }
    }

    pub(super) fn leaves_a_choice(&self) -> bool {
        let gammas = self.gamma.as_ref().map_or(usize::MAX, Vec::len);
        [self.formulations.len(), self.kernels.len(), self.scalings.len(), gammas]
            .iter()
            .any(|&length| length > 1)
    }

    /// The first value of each list, and the default where there is none.
    pub(super) fn first_setting(&self) -> Self {
        fn first<T: Clone>(list: Option<&[T]>, default: T) -> Vec<T> {
            vec![list.and_then(<[T]>::first).cloned().unwrap_or(default)]
        }
        let quality_modes = first(self.quality_modes.as_deref(), QualityMode::default());
        let strength = quality_modes[0].default_strength();
        Self {
            formulations: self.formulations[..1].to_vec(),
            kernels: self.kernels[..1].to_vec(),
            scalings: self.scalings[..1].to_vec(),
            errors_modes: self.errors_modes[..1].to_vec(),
            class_weights: self.class_weights[..1].to_vec(),
            c: Some(first(self.c.as_deref(), 1.0)),
            gamma: Some(first(self.gamma.as_deref(), Gamma::default())),
            quality_strengths: Some(first(self.quality_strengths.as_deref(), strength)),
            quality_modes: Some(quality_modes),
            ..self.clone()
        }
    }

    /// Each formulation and kernel with each scaling, errors mode and class weight, and no use of quality.
    pub(super) fn bases(&self, data: &Dataset) -> Vec<Svm> {
        let modes = if data.encoding.errors.is_empty() {
            &[ErrorsMode::None]
        } else {
            &self.errors_modes[..]
        };
        let mut bases = Vec::new();
        for class_weight in &self.class_weights {
            let plain =
                Svm { basis: self.basis, blend: self.blend.unwrap_or_default(), ..Svm::default() }
                    .class_weight(class_weight.clone())
                    .quality_mode(QualityMode::None);
            for (&scaling, &mode) in self
                .scalings
                .iter()
                .flat_map(|scaling| modes.iter().map(move |mode| (scaling, mode)))
            {
                for kernel in &self.kernels {
                    let base =
                        plain.clone().kernel(kernel.clone()).scaling(scaling).errors_mode(mode);
                    let formulated = |&form| self.variants(base.clone().formulation(form));
                    for base in self.formulations.iter().flat_map(formulated) {
                        bases.extend((!bases.contains(&base)).then_some(base));
                    }
                }
            }
        }
        bases
    }

    /// A setting with each weighting of features and each loss that is to be tried for its kernel.
    fn variants(&self, base: Svm) -> Vec<Svm> {
        use FeatureWeights::{Learn, None};
        let is_laplacian = |kernel: &Kernel| matches!(kernel, Kernel::Laplacian { .. });
        // A given C or gamma is meant for the plain loss and the features as they are.
        let is_open = self.c.is_none() && self.gamma.is_none();
        let usual = match base.kernel {
            _ if !is_open || matches!(base.formulation, Formulation::OneClass(_)) => &[None][..],
            Kernel::Laplacian { .. } => &[Learn],
            Kernel::Rbf { .. } if self.kernels.iter().any(is_laplacian) => &[Learn, None],
            _ => &[None],
        };
        let mut variants = Vec::new();
        for &weights in self.feature_weights.as_deref().unwrap_or(usual) {
            let suits = is_open && (weights == Learn || is_laplacian(&base.kernel));
            let losses = match self.may_square(base.formulation) {
                true if suits => &[true][..],
                // With a basis every loss is squared.
                true if usual.len() > 1 && self.basis.is_none() => &[true, false],
                _ => &[false],
            };
            for &is_squared in self.squared_losses.as_deref().unwrap_or(losses) {
                let mut svm = base.clone().feature_weights(weights).squared_loss(is_squared);
                let widens_tube =
                    self.quality_modes.iter().flatten().any(|&own| own == QualityMode::Margin);
                if let Formulation::Svr(epsilon) = &mut svm.formulation
                    && is_squared
                    && self.is_tube_open
                    && !widens_tube
                {
                    *epsilon = 0.0;
                }
                variants.push(svm);
            }
        }
        variants
    }

    /// Whether a formulation has a squared loss that goes with the rest of the grid.
    pub(super) fn may_square(&self, formulation: Formulation) -> bool {
        let is_vq = |mode: &QualityMode| matches!(mode, QualityMode::Vq | QualityMode::VqQuadratic);
        matches!(formulation, Formulation::Svc | Formulation::Svr(_))
            && self.c.iter().flatten().all(|c| c.is_finite())
            && !self.quality_modes.iter().flatten().any(is_vq)
    }

    pub(super) fn may_blend(&self) -> bool {
        let takes_one =
            |&form: &Formulation| matches!(form, Formulation::Svc | Formulation::Svr(_));
        let is_open = self.blend.is_none() && self.c.is_none() && self.gamma.is_none();
        is_open && self.basis.is_none() && self.formulations.iter().all(takes_one)
    }

    pub(super) fn may_ignore_quality(&self) -> bool {
        self.quality_modes.as_ref().is_none_or(|modes| modes.contains(&QualityMode::None))
    }

    /// The modes that use quality, each with each of its strengths.
    pub(super) fn quality_settings(&self) -> Vec<(QualityMode, f64)> {
        // Weights do nothing under a hard margin.
        let is_hard = self.c.as_ref().is_some_and(|c| c.iter().all(|c| c.is_infinite()));
        let mut usual = [QualityMode::Weight, QualityMode::Margin][usize::from(is_hard)..].to_vec();
        usual.retain(|&mode| self.formulations.iter().all(|form| form.takes(mode)));
        let mut settings = Vec::new();
        for &mode in self.quality_modes.as_deref().unwrap_or(&usual) {
            let usual: &[f64] = match mode {
                QualityMode::None => continue,
                QualityMode::Weight => &[1.0, 3.0, 6.0],
                QualityMode::Margin => &[1.0, 2.0, -1.0],
                // r acts in proportion to ‖w‖², which can be anything.
                QualityMode::Vq | QualityMode::VqQuadratic => &[1e-5, 1e-4, 0.001, 0.01, 0.1, 1.0],
            };
            let strengths = self.quality_strengths.as_deref().unwrap_or(usual);
            settings.extend(strengths.iter().map(|&strength| (mode, strength)));
        }
        settings
    }
}
