//! What a user asks of the model, and the setting or the grid that follows for some data.

use margrave::internal::centre_and_spread;
use margrave::{
    ClassWeight, Gamma, Kernel, Label, Perceptron, QualityMode, RowOrder, Scaling, Svm, SvmGrid,
};

use crate::error::{Error, Result, abridged};
use crate::labels::{Target, find_class};
use crate::names::{KernelName, LearnerName};
use crate::study::Grid;
use crate::training::Training;

/// The most candidates that lists may multiply to.
const LARGEST_GRID: usize = 100_000;

const DEFAULT_NU: f64 = 0.5;
const DEFAULT_EPSILON: f64 = 0.1;

/// The flags of the model group. An empty list is a flag that was not given.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the manual describes the flags")]
pub struct ModelOptions {
    pub learner: LearnerName,
    pub kernel: Vec<KernelName>,
    pub c: Vec<f64>,
    pub nu: Vec<f64>,
    pub epsilon: Vec<f64>,
    pub probability: bool,
    pub gamma: Vec<Gamma>,
    pub degree: Vec<u32>,
    pub coef0: Vec<f64>,
    /// Classes may be named by their text.
    pub class_weight: Option<ClassWeight>,
    pub quality_mode: Vec<QualityMode>,
    pub quality_strength: Vec<f64>,
    pub scale: Vec<Scaling>,
    pub steps: Option<u64>,
    pub target_error: Option<f64>,
    pub order: Option<RowOrder>,
    pub no_threshold: bool,
    pub seed: u64,
}

impl ModelOptions {
    /// Each flag, the number of its values, and whether the learner takes it.
    fn flags(&self) -> Vec<(&'static str, usize, bool)> {
        use LearnerName::{NuSvc, NuSvr, OneClass, Svc, Svr};
        let is = |names: &[LearnerName]| names.contains(&self.learner);
        let is_svm = self.learner != LearnerName::Perceptron;
        vec![
            ("kernel", self.kernel.len(), is_svm),
            ("C", self.c.len(), is(&[Svc, Svr, NuSvr])),
            ("nu", self.nu.len(), is(&[NuSvc, NuSvr, OneClass])),
            ("epsilon", self.epsilon.len(), is(&[Svr])),
            ("probability", usize::from(self.probability), is(&[Svc, NuSvc])),
            ("gamma", self.gamma.len(), is_svm),
            ("degree", self.degree.len(), is_svm),
            ("coef0", self.coef0.len(), is_svm),
            ("class_weight", self.class_weight.iter().len(), is(&[Svc, NuSvc])),
            ("quality_mode", self.quality_mode.len(), is_svm),
            ("quality_strength", self.quality_strength.len(), is_svm),
            ("scale", self.scale.len(), true),
            ("steps", self.steps.iter().len(), !is_svm),
            ("target_error", self.target_error.iter().len(), !is_svm),
            ("order", self.order.iter().len(), !is_svm),
            ("no_threshold", usize::from(self.no_threshold), !is_svm),
        ]
    }

    /// Fails if a flag belongs to another learner, or has a list where none is taken.
    pub fn check(&self, takes_lists: bool) -> Result<()> {
        let mut size: usize = 1;
        for (flag, values, applies) in self.flags() {
            if values > 0 && !applies {
                return Err(self.learner.refuse(flag));
            }
            if values > 1 && !takes_lists {
                let fault = "takes one value here; `tune` chooses among several";
                return Err(Error::Usage(format!("`{flag}` {fault}")));
            }
            size = size.saturating_mul(values.max(1));
        }
        if size > LARGEST_GRID {
            return Err(Error::Usage(format!(
                "the lists make {size} candidates, and the limit is {LARGEST_GRID}; shorten them"
            )));
        }
        if self.is_precomputed() && self.kernel.iter().any(|&k| k != KernelName::Precomputed) {
            let fault = "a precomputed kernel takes other data than the rest; tune it on its own";
            return Err(Error::Usage(fault.into()));
        }
        Ok(())
    }

    /// What the label column holds for this learner. `ordinary` is the label of a one-class
    /// model's inliers.
    pub fn target(&self, ordinary: Option<&str>) -> Target {
        match self.learner {
            LearnerName::Svr | LearnerName::NuSvr => Target::Numbers,
            LearnerName::OneClass => Target::Inliers(ordinary.map(String::from)),
            _ => Target::Classes,
        }
    }

    /// The values of ν or ε to try.
    fn parameters(&self, training: &Training) -> Vec<f64> {
        let (targets, sizes) = (training.dataset.targets(), training.class_sizes());
        let rounded = |value: f64| format!("{value:.1e}").parse().unwrap_or(value);
        given(&self.nu).or(given(&self.epsilon)).unwrap_or_else(|| match self.learner {
            LearnerName::NuSvc => {
                let (least, most) =
                    (sizes.iter().min().unwrap_or(&1), sizes.iter().max().unwrap_or(&1));
                let largest = 2.0 * *least as f64 / (least + most) as f64;
                [0.8, 0.5, 0.3, 0.15, 0.05].map(|share| rounded(share * largest)).into()
            }
            LearnerName::Svr => {
                let values = targets.numbers().unwrap_or_default();
                vec![rounded(0.1 * centre_and_spread(values.iter().map(|&value| (value, 1.0))).1)]
            }
            LearnerName::OneClass if !sizes.contains(&0) => vec![0.01, 0.03, 0.1, 0.2, 0.5],
            _ => vec![DEFAULT_NU],
        })
    }

    /// Whether the features are the values of a kernel.
    pub fn is_precomputed(&self) -> bool {
        self.kernel.contains(&KernelName::Precomputed)
    }

    /// The one setting, as a grid.
    pub fn setting(&self, training: &Training) -> Result<Grid> {
        Ok(match self.learner {
            LearnerName::Perceptron => Grid::Perceptron(vec![self.perceptron(training)]),
            _ => Grid::Svm(self.svm(training)?.into()),
        })
    }

    /// The grid that the lists set. What they leave open, tuning chooses. `favours_rare` says that
    /// the metric counts a rare class for more than its rows.
    pub fn grid(&self, training: &Training, favours_rare: bool) -> Result<Grid> {
        if self.learner == LearnerName::Perceptron {
            return Ok(Grid::Perceptron(self.perceptron_grid(training)));
        }
        let mut grid = SvmGrid::from(self.svm(training)?);
        (grid.kernels, grid.scalings) = (self.kernels(), self.scalings(training));
        (grid.c, grid.gamma) = (given(&self.c), given(&self.gamma));
        grid.formulations = self
            .parameters(training)
            .into_iter()
            .map(|each| self.learner.formulation(each))
            .collect();
        grid.quality_modes = given(&self.quality_mode);
        grid.quality_strengths = given(&self.quality_strength);
        let is_open = self.c.is_empty() && self.class_weight.is_none();
        if favours_rare && is_open && self.learner == LearnerName::Svc && training.is_imbalanced() {
            grid.class_weights.push(ClassWeight::Balanced);
        }
        Ok(Grid::Svm(grid))
    }

    /// The perceptron, with the scaling that `training` implies.
    pub fn perceptron(&self, training: &Training) -> Perceptron {
        // Files are often sorted by class, and in sequence the last class would prevail.
        let order = self.order.unwrap_or(RowOrder::Random);
        let mut perceptron = Perceptron::default().threshold(!self.no_threshold).order(order);
        (perceptron.steps, perceptron.target_error) = (self.steps, self.target_error);
        perceptron.seed(self.seed).scaling(self.scalings(training)[0])
    }

    /// Each scaling, with several lengths of training unless a flag says when to stop.
    fn perceptron_grid(&self, training: &Training) -> Vec<Perceptron> {
        let (given, pass) = (self.perceptron(training), training.dataset.rows().max(100));
        let lengths = match (given.steps, given.target_error) {
            (None, None) => [1, 10, 100].map(|n| given.clone().steps(n * pass as u64)).to_vec(),
            _ => vec![given],
        };
        let scaled = |scaling| lengths.iter().map(move |each| each.clone().scaling(scaling));
        self.scalings(training).into_iter().flat_map(scaled).collect()
    }

    /// The settings, with the defaults and the classes that `training` implies.
    pub fn svm(&self, training: &Training) -> Result<Svm> {
        let usual = if self.learner == LearnerName::Svr { DEFAULT_EPSILON } else { DEFAULT_NU };
        let parameter = self.nu.first().or(self.epsilon.first()).copied().unwrap_or(usual);
        let mut svm = Svm::default()
            .formulation(self.learner.formulation(parameter))
            .probability(self.probability)
            .kernel(self.kernels().swap_remove(0))
            .c(self.c.first().copied().unwrap_or(1.0))
            .class_weight(self.class_weight(training.classes())?)
            .quality_mode(self.quality_mode.first().copied().unwrap_or_default())
            .scaling(self.scalings(training)[0]);
        svm.seed = self.seed;
        svm.quality_strength = self.quality_strength.first().copied();
        Ok(svm)
    }

    /// A warning for each flag that was given and changes nothing.
    pub fn idle_flags(&self, training: &Training) -> Vec<String> {
        use KernelName::{Poly, Rbf, Sigmoid};
        let (kernel, no_column) = ("with this kernel", "without `quality` or `uncertainty`");
        let uses = |names: &[KernelName]| or(&self.kernel, Rbf).iter().any(|k| names.contains(k));
        let has_quality = training.dataset.quality().is_some();
        [
            ("gamma", !self.gamma.is_empty(), uses(&[Rbf, Poly, Sigmoid]), kernel),
            ("degree", !self.degree.is_empty(), uses(&[Poly]), kernel),
            ("coef0", !self.coef0.is_empty(), uses(&[Poly, Sigmoid]), kernel),
            ("quality_mode", !self.quality_mode.is_empty(), has_quality, no_column),
            ("quality_strength", !self.quality_strength.is_empty(), has_quality, no_column),
        ]
        .into_iter()
        .filter(|&(_, given, applies, _)| given && !applies)
        .map(|(flag, _, _, reason)| format!("`{flag}` has no effect {reason}"))
        .collect()
    }

    /// At least one, each with the first gamma.
    fn kernels(&self) -> Vec<Kernel> {
        let gamma = self.gamma.first().copied().unwrap_or_default();
        let (degrees, constants) = (or(&self.degree, 3), or(&self.coef0, 0.0));
        let poly = |&degree| constants.iter().map(move |&coef0| Kernel::poly(degree, gamma, coef0));
        let of_name = |name| match name {
            KernelName::Rbf => vec![Kernel::rbf(gamma)],
            KernelName::Linear => vec![Kernel::Linear],
            KernelName::Poly => degrees.iter().flat_map(poly).collect(),
            KernelName::Sigmoid => constants.iter().map(|&c| Kernel::sigmoid(gamma, c)).collect(),
            KernelName::Precomputed => vec![Kernel::Precomputed],
        };
        or(&self.kernel, KernelName::Rbf).into_iter().flat_map(of_name).collect()
    }

    /// At least one.
    fn scalings(&self, training: &Training) -> Vec<Scaling> {
        or(&self.scale, training.default_scaling)
    }

    /// The flag names classes by their text; the library wants the labels themselves.
    fn class_weight(&self, classes: &[Label]) -> Result<ClassWeight> {
        let Some(ClassWeight::Given(named)) = &self.class_weight else {
            return Ok(self.class_weight.clone().unwrap_or_default());
        };
        let mut weights: Vec<(Label, f64)> = Vec::new();
        for (name, weight) in named {
            let Some(class) = find_class(classes, &name.to_string()) else {
                return Err(Error::Usage(format!(
                    "`class_weight` names the class {name}, but the classes are {}",
                    abridged(classes, 12)
                )));
            };
            if weights.iter().any(|(earlier, _)| *earlier == classes[class]) {
                return Err(Error::Usage(format!("`class_weight` names the class {name} twice")));
            }
            weights.push((classes[class].clone(), *weight));
        }
        Ok(ClassWeight::Given(weights))
    }
}

fn given<T: Clone>(list: &[T]) -> Option<Vec<T>> {
    (!list.is_empty()).then(|| list.to_vec())
}

fn or<T: Clone>(list: &[T], default: T) -> Vec<T> {
    given(list).unwrap_or_else(|| vec![default])
}
