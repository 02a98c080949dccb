//! What a user asks of the model, and the setting or the grid that follows for some data.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

use margrave::internal::{KernelName, LearnerName, Named, abridged, check_basis, has_unit_rows};
use margrave_model::internal::OptionValues;
use margrave_table::internal::{Target, Training, find_class};
use margrave_table::{Error, Result};

use margrave::{
    ClassWeight, Dataset, ErrorsMode, Kernel, Label, LinearSvm, Metric, Perceptron, QualityMode,
    Scaling, Svm, SvmGrid,
};

/// The most candidates that lists may multiply to.
const LARGEST_GRID: usize = 100_000;

/// What is to be validated.
#[derive(Clone, Debug)]
pub enum Grid {
    /// Support vector machines.
    Svm(Box<SvmGrid>),
    /// These linear machines, and whether one that ignores quality may be chosen.
    Linear(Vec<LinearSvm>, bool),
    /// These perceptrons.
    Perceptron(Vec<Perceptron>),
}

/// The options of the model, with what they mean for some data.
#[derive(Clone, Debug, Default)]
pub struct ModelOptions(pub OptionValues);

impl Deref for ModelOptions {
    type Target = OptionValues;

    fn deref(&self) -> &OptionValues {
        &self.0
    }
}

impl DerefMut for ModelOptions {
    fn deref_mut(&mut self) -> &mut OptionValues {
        &mut self.0
    }
}

impl ModelOptions {
    /// Fails if an option belongs to another learner, or has a list where none is taken.
    pub fn check(&self, takes_lists: bool) -> Result<()> {
        if let Some(option) = self.refused().filter(|_| self.regressing().refused().is_some()) {
            return Err(refusal(self.learner(), &option));
        }
        if let Some((option, _)) = self.counts().find(|own| own.1 > 1 && !takes_lists) {
            let fault = "takes one value here; `tune` chooses among several";
            return Err(Error::Usage(format!("`{option}` {fault}")));
        }
        let size = self.counts().fold(1, |size: usize, own| size.saturating_mul(own.1.max(1)));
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
        match self.learner() {
            LearnerName::Svr | LearnerName::NuSvr | LearnerName::LinearSvr => Target::Numbers,
            LearnerName::OneClass => Target::Inliers(ordinary.map(String::from)),
            _ if self.learner.is_some() || self.regressing().refused().is_some() => Target::Classes,
            _ => Target::Either,
        }
    }

    /// Whether `tune` is left to choose the kernel for a table. Such a model fills in any gaps of new
    /// rows, as those of trees do.
    pub fn is_open(&self) -> bool {
        matches!(self.learner(), LearnerName::Svc | LearnerName::Svr)
            && self.kernel.is_empty()
            && self.c.is_empty()
            && self.gamma.is_empty()
    }

    fn regressing(&self) -> Self {
        Self(OptionValues { learner: self.learner.or(Some(LearnerName::Svr)), ..self.0.clone() })
    }

    /// The same options, with the learner that the targets call for if none was given.
    pub fn settled(&self, training: &Training) -> Result<Self> {
        let settled = if training.classes().is_empty() { self.regressing() } else { self.clone() };
        match settled.refused() {
            Some(option) => Err(refusal(settled.learner(), &option)),
            None => Ok(settled),
        }
    }

    /// Whether the features are the values of a kernel.
    pub fn is_precomputed(&self) -> bool {
        self.kernel.contains(&KernelName::Precomputed)
    }

    /// The rows as a fit is to learn them.
    pub fn rows<'a>(&self, training: &'a Training) -> Cow<'a, Dataset<'a>> {
        training_rows(training, self.hard_labels)
    }

    /// The one setting, as a grid.
    pub fn setting(&self, training: &Training) -> Result<Grid> {
        Ok(match self.learner() {
            LearnerName::Perceptron => Grid::Perceptron(vec![self.perceptron(training)]),
            learner if learner.is_linear() => {
                let (linear, strengths) = (self.linear(training)?, self.linear_strengths(training));
                let mut all = vec![linear; strengths.len()];
                all.iter_mut().zip(strengths).for_each(|(own, each)| own.quality_strength = each);
                Grid::Linear(all, false)
            }
            _ => Grid::Svm(Box::new(self.svm(training)?.into())),
        })
    }

    /// The grid that the lists set. What they leave open, tuning chooses.
    pub fn grid(&self, training: &Training, metric: &Metric) -> Result<Grid> {
        let data = &training.dataset;
        if self.learner() == LearnerName::Perceptron {
            let scaled =
                |scaling| self.perceptron(training).scaling(scaling).usual_lengths(data.rows());
            return Ok(Grid::Perceptron(
                self.scalings(training).into_iter().flat_map(scaled).collect(),
            ));
        }
        if self.learner().is_linear() {
            return Ok(Grid::Linear(
                self.linear_candidates(training)?,
                self.allows(QualityMode::None),
            ));
        }
        self.basis.map_or(Ok(()), |size| check_basis(size, data))?;
        let mut grid = SvmGrid::from(self.svm(training)?);
        (grid.kernels, grid.scalings) = (self.kernels(), self.tuned_scalings(training));
        grid.errors_modes = self.errors_modes(training);
        grid.feature_weights = given(&self.feature_weights);
        grid.blend = grid.blend.filter(|_| self.blend.is_some());
        grid.squared_losses =
            given(&Vec::from_iter(self.loss.iter().map(|loss| loss.is_squared())));
        (grid.c, grid.gamma) = (given(&self.c), given(&self.gamma));
        (grid.quality_modes, grid.quality_strengths) =
            (given(&self.quality_mode), given(&self.quality_strength));
        match given(&self.nu).or(given(&self.epsilon)) {
            Some(all) => {
                grid.formulations =
                    all.into_iter().map(|each| self.learner().formulation(each)).collect()
            }
            None => grid.choose_nu_and_epsilon(data),
        }
        if self.kernel.is_empty() {
            grid.choose_kernels(data);
        }
        if self.class_weight.is_none() {
            grid.choose_class_weights(data, metric);
        }
        Ok(Grid::Svm(grid.into()))
    }

    /// The linear machine, with the defaults and the classes that `training` implies.
    pub fn linear(&self, training: &Training) -> Result<LinearSvm> {
        let mut linear = self
            .to_linear()
            .class_weight(self.class_weight(training.classes())?)
            .scaling(self.scalings(training)[0]);
        linear.errors_mode = self.errors_mode(training);
        linear.quality_strength = self.linear_strengths(training).pop().unwrap_or_default();
        Ok(linear)
    }

    fn allows(&self, mode: QualityMode) -> bool {
        self.quality_mode.is_empty() || self.quality_mode.contains(&mode)
    }

    /// The strengths with which quality may weight the rows. The first is 0, which the verdict needs.
    fn linear_strengths(&self, training: &Training) -> Vec<f64> {
        let weighs = training.dataset.quality().is_some() && self.allows(QualityMode::Weight);
        let strengths = or(&self.quality_strength, LinearSvm::default().quality_strength);
        [0.0].into_iter().chain(strengths.into_iter().filter(|&own| weighs && own != 0.0)).collect()
    }

    fn linear_candidates(&self, training: &Training) -> Result<Vec<LinearSvm>> {
        if self.loss.len() > 1 {
            let of_loss = |&loss| {
                Self(OptionValues { loss: vec![loss], ..self.0.clone() })
                    .linear_candidates(training)
            };
            return Ok(self.loss.iter().map(of_loss).collect::<Result<Vec<_>>>()?.concat());
        }
        let (mut base, mut candidates) = (self.linear(training)?, Vec::new());
        for strength in self.linear_strengths(training) {
            let (scalings, modes) = (self.tuned_scalings(training), self.errors_modes(training));
            for (&scaling, &mode) in
                scalings.iter().flat_map(|scaling| modes.iter().map(move |mode| (scaling, mode)))
            {
                base.errors_mode = mode;
                for epsilon in or(&self.epsilon, base.epsilon) {
                    (base.quality_strength, base.scaling, base.epsilon) =
                        (strength, scaling, epsilon);
                    candidates.extend(match given(&self.c) {
                        Some(all) => all.into_iter().map(|c| base.clone().c(c)).collect(),
                        None => base
                            .with_usual_c(&training.dataset)
                            .map_err(|error| training.origin.locate(error))?,
                    });
                }
            }
        }
        Ok(candidates)
    }

    /// The perceptron, with the scaling that `training` implies.
    pub fn perceptron(&self, training: &Training) -> Perceptron {
        self.to_perceptron().scaling(self.scalings(training)[0])
    }

    /// The settings, with the defaults and the classes that `training` implies.
    pub fn svm(&self, training: &Training) -> Result<Svm> {
        Ok(self
            .to_svm()
            .class_weight(self.class_weight(training.classes())?)
            .scaling(self.scalings(training)[0])
            .errors_mode(self.errors_mode(training)))
    }

    /// A warning for each option that was given and changes nothing.
    pub fn idle_options(&self, training: &Training) -> Vec<String> {
        let (kernel, no_column) = ("with this kernel", "without `quality` or `uncertainty`");
        let uses = |takes: fn(&Kernel) -> bool| self.kernels().iter().any(takes);
        let (is_blend, no_blend) = (self.blend.is_some_and(|own| own > 0.0), "without `blend`");
        let is_soft = training.dataset.learns_soft_labels();
        let (has_quality, has_errors) =
            (training.dataset.quality().is_some(), !training.schema.errors.is_empty());
        [
            ("gamma", !self.gamma.is_empty(), uses(|own| own.gamma_setting().is_some()), kernel),
            ("degree", !self.degree.is_empty(), uses(|own| own.degree().is_some()), kernel),
            ("coef0", !self.coef0.is_empty(), uses(|own| own.coef0().is_some()), kernel),
            ("blend_C", self.blend_c.is_some(), is_blend, no_blend),
            ("blend_gamma", self.blend_gamma.is_some(), is_blend, no_blend),
            ("quality_mode", !self.quality_mode.is_empty(), has_quality, no_column),
            ("quality_strength", !self.quality_strength.is_empty(), has_quality, no_column),
            ("errors_mode", !self.errors_mode.is_empty(), has_errors, "without `errors`"),
            ("hard_labels", self.hard_labels, is_soft, "without `votes` or `soft_labels`"),
            ("errors", has_errors, self.learner() != LearnerName::Perceptron, "on a perceptron"),
        ]
        .into_iter()
        .filter(|&(_, given, applies, _)| given && !applies)
        .map(|(option, _, _, reason)| format!("`{option}` has no effect {reason}"))
        .collect()
    }

    /// The one to use where there is no search.
    fn errors_mode(&self, training: &Training) -> ErrorsMode {
        self.errors_modes(training).pop().unwrap_or_default()
    }

    /// At least one. The last of those that tuning tries is the default.
    fn errors_modes(&self, training: &Training) -> Vec<ErrorsMode> {
        match training.schema.errors[..] {
            [] => vec![ErrorsMode::None],
            _ => given(&self.errors_mode).unwrap_or(SvmGrid::default().errors_modes),
        }
    }

    /// At least one, each with the first gamma.
    fn kernels(&self) -> Vec<Kernel> {
        let OptionValues { kernel, gamma, degree: degrees, coef0: constants, .. } =
            OptionValues { learner: None, ..self.0.clone() }.with_defaults();
        let gamma = gamma[0];
        let of_name = |name: KernelName| {
            let first = name.kernel(gamma, degrees[0], constants[0]);
            let degrees = if first.degree().is_some() { &degrees[..] } else { &degrees[..1] };
            let constants = if first.coef0().is_some() { &constants[..] } else { &constants[..1] };
            let of_degree =
                |&degree| constants.iter().map(move |&coef0| name.kernel(gamma, degree, coef0));
            Vec::from_iter(degrees.iter().flat_map(of_degree))
        };
        kernel.into_iter().flat_map(of_name).collect()
    }

    /// At least one.
    fn scalings(&self, training: &Training) -> Vec<Scaling> {
        // Centring would change which features a fingerprint has.
        let is_tanimoto = self.kernel == [KernelName::Tanimoto];
        or(&self.scale, if is_tanimoto { Scaling::None } else { training.default_scaling })
    }

    /// Numbers that are the coordinates of an embedding stay as they are, unless a given C or gamma
    /// may be meant for scaled ones.
    fn tuned_scalings(&self, training: &Training) -> Vec<Scaling> {
        let is_open = self.scale.is_empty() && self.c.is_empty() && self.gamma.is_empty();
        let is_embedding =
            || training.schema.categories.is_empty() && has_unit_rows(training.dataset.features());
        if is_open && is_embedding() { vec![Scaling::None] } else { self.scalings(training) }
    }

    /// The option names classes by their text; the library wants the labels themselves.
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

pub(crate) fn training_rows(training: &Training, hard_labels: bool) -> Cow<'_, Dataset<'_>> {
    match hard_labels && training.dataset.learns_soft_labels() {
        true => Cow::Owned(training.dataset.with_hard_labels()),
        false => Cow::Borrowed(&training.dataset),
    }
}

/// The error for an option that a learner does not take.
pub fn refusal(learner: LearnerName, option: &str) -> Error {
    let learner = learner.name();
    Error::Usage(format!(
        "`{option}` does not apply to `learner={learner}`; leave it out, or choose another"
    ))
}

fn given<T: Clone>(list: &[T]) -> Option<Vec<T>> {
    (!list.is_empty()).then(|| list.to_vec())
}

fn or<T: Clone>(list: &[T], default: T) -> Vec<T> {
    given(list).unwrap_or_else(|| vec![default])
}
