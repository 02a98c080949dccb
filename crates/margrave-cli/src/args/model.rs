//! The flags that describe the model to fit.

use clap::{Args, ValueEnum};
use margrave::{ClassWeight, Gamma, Kernel, Label, Perceptron, QualityMode, Scaling, Svm, SvmGrid};
use margrave_io::{Error, Result, Training, abridged, find_class};

use super::perceptron::PerceptronArgs;
use super::{RunArgs, choice, finite, number};

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// A support vector classifier, or Rosenblatt's perceptron
    #[arg(long, default_value = "svc")]
    learner: LearnerName,
    /// The kernel; with precomputed, feature j is the kernel value with training row j [default:
    /// rbf]
    #[arg(long, value_delimiter = ',')]
    kernel: Vec<KernelName>,
    /// The price of a margin error; inf is the hard margin [default: 1]
    #[arg(short = 'C', value_parser = price, allow_hyphen_values = true)]
    #[arg(value_delimiter = ',')]
    c: Vec<f64>,
    /// For rbf, poly and sigmoid: a number, scale for 1 / (features × variance), or auto for
    /// 1 / features [default: scale]
    #[arg(long, value_parser = gamma, allow_hyphen_values = true)]
    #[arg(value_delimiter = ',')]
    gamma: Vec<Gamma>,
    /// The power of the poly kernel [default: 3]
    #[arg(long, allow_hyphen_values = true)]
    #[arg(value_delimiter = ',')]
    degree: Vec<u32>,
    /// The constant term of the poly and sigmoid kernels [default: 0]
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    #[arg(value_delimiter = ',')]
    coef0: Vec<f64>,
    /// A factor on C for each class: balanced, or a list such as yes=5,no=1
    #[arg(long, value_name = "WEIGHTS", value_parser = class_weight, allow_hyphen_values = true)]
    class_weight: Option<ClassWeight>,
    /// What the quality or uncertainty column does [default: weight]
    #[arg(long, value_name = "MODE", value_parser = choice::<QualityMode>())]
    #[arg(value_delimiter = ',')]
    quality_mode: Vec<QualityMode>,
    /// How strongly it does so [default: 3 for weight, else 1]
    #[arg(long, value_name = "S", value_parser = finite, allow_hyphen_values = true)]
    #[arg(value_delimiter = ',')]
    quality_strength: Vec<f64>,
    /// How features are scaled; the model remembers it [default: standard for tables, none for
    /// LIBSVM text]
    #[arg(long, value_parser = choice::<Scaling>())]
    #[arg(value_delimiter = ',')]
    scale: Vec<Scaling>,
    #[command(flatten)]
    perceptron: PerceptronArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LearnerName {
    Svc,
    Perceptron,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum KernelName {
    Rbf,
    Linear,
    Poly,
    Sigmoid,
    Precomputed,
}

impl ModelArgs {
    /// The learner, or an error if a flag belongs to another one.
    pub fn learner(&self, run: &RunArgs) -> Result<LearnerName> {
        let svm_flags = [
            ("--kernel", !self.kernel.is_empty()),
            ("-C", !self.c.is_empty()),
            ("--gamma", !self.gamma.is_empty()),
            ("--degree", !self.degree.is_empty()),
            ("--coef0", !self.coef0.is_empty()),
            ("--class-weight", self.class_weight.is_some()),
            ("--quality-mode", !self.quality_mode.is_empty()),
            ("--quality-strength", !self.quality_strength.is_empty()),
        ];
        let (foreign, owner) = match self.learner {
            LearnerName::Svc => (self.perceptron.flags().to_vec(), "perceptron"),
            LearnerName::Perceptron => ([&svm_flags[..], &run.svm_flags()].concat(), "svc"),
        };
        match foreign.into_iter().find(|(_, given)| *given) {
            Some((flag, _)) => Err(Error::Usage(format!(
                "{flag} applies only to --learner {owner}; leave it out, or choose that learner"
            ))),
            None => Ok(self.learner),
        }
    }

    /// Fails if a flag has several values, for the commands that fit one setting.
    pub fn refuse_lists(&self) -> Result<()> {
        let lengths = [
            ("--kernel", self.kernel.len()),
            ("-C", self.c.len()),
            ("--gamma", self.gamma.len()),
            ("--degree", self.degree.len()),
            ("--coef0", self.coef0.len()),
            ("--quality-mode", self.quality_mode.len()),
            ("--quality-strength", self.quality_strength.len()),
            ("--scale", self.scale.len()),
        ];
        match lengths.into_iter().find(|(_, length)| *length > 1) {
            Some((flag, _)) => Err(Error::Usage(format!(
                "{flag} takes one value here; `margrave tune` chooses among several"
            ))),
            None => Ok(()),
        }
    }

    pub fn is_precomputed(&self) -> bool {
        self.kernel.contains(&KernelName::Precomputed)
    }

    pub fn perceptron(&self, training: &Training, seed: u64) -> Perceptron {
        self.perceptron.settings().seed(seed).scaling(self.scalings(training)[0])
    }

    /// Each scaling, with several lengths of training unless a flag says when to stop.
    pub fn perceptron_grid(&self, training: &Training, seed: u64) -> Vec<Perceptron> {
        let (given, pass) = (self.perceptron(training, seed), training.dataset.rows().max(100));
        let lengths = match (given.steps, given.target_error) {
            (None, None) => [1, 10, 100].map(|n| given.clone().steps(n * pass as u64)).to_vec(),
            _ => vec![given],
        };
        let scaled = |scaling| lengths.iter().map(move |each| each.clone().scaling(scaling));
        self.scalings(training).into_iter().flat_map(scaled).collect()
    }

    /// The settings, with the defaults and the classes that `training` implies.
    pub fn svm(&self, training: &Training) -> Result<Svm> {
        let mut svm = Svm::default()
            .kernel(self.kernels().swap_remove(0))
            .c(self.c.first().copied().unwrap_or(1.0))
            .class_weight(self.class_weight(training.dataset.targets().labels()?.classes())?)
            .quality_mode(self.quality_mode.first().copied().unwrap_or_default())
            .scaling(self.scalings(training)[0]);
        svm.quality_strength = self.quality_strength.first().copied();
        Ok(svm)
    }

    /// The grid that the lists set. What they leave open, tuning chooses.
    pub fn svm_grid(&self, training: &Training) -> Result<SvmGrid> {
        if self.is_precomputed() && self.kernel.iter().any(|&k| k != KernelName::Precomputed) {
            let fault = "a precomputed kernel takes other data than the rest; tune it on its own";
            return Err(Error::Usage(fault.into()));
        }
        let mut grid = SvmGrid::from(self.svm(training)?);
        (grid.kernels, grid.scalings) = (self.kernels(), self.scalings(training));
        (grid.c, grid.gamma) = (given(&self.c), given(&self.gamma));
        grid.quality_modes = given(&self.quality_mode);
        grid.quality_strengths = given(&self.quality_strength);
        Ok(grid)
    }

    /// A warning for each flag that was given and changes nothing.
    pub fn idle_flags(&self, training: &Training) -> Vec<String> {
        use KernelName::{Poly, Rbf, Sigmoid};
        let (kernel, no_column) = ("with this kernel", "without --quality or --uncertainty");
        let uses = |names: &[KernelName]| or(&self.kernel, Rbf).iter().any(|k| names.contains(k));
        let has_quality = training.dataset.quality().is_some();
        [
            ("--gamma", !self.gamma.is_empty(), uses(&[Rbf, Poly, Sigmoid]), kernel),
            ("--degree", !self.degree.is_empty(), uses(&[Poly]), kernel),
            ("--coef0", !self.coef0.is_empty(), uses(&[Poly, Sigmoid]), kernel),
            ("--quality-mode", !self.quality_mode.is_empty(), has_quality, no_column),
            ("--quality-strength", !self.quality_strength.is_empty(), has_quality, no_column),
        ]
        .into_iter()
        .filter(|&(_, given, applies, _)| given && !applies)
        .map(|(flag, _, _, reason)| format!("{flag} has no effect {reason}"))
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
                    "--class-weight names the class {name}, but the classes are {}",
                    abridged(classes, 12)
                )));
            };
            if weights.iter().any(|(earlier, _)| *earlier == classes[class]) {
                return Err(Error::Usage(format!("--class-weight names the class {name} twice")));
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

fn price(text: &str) -> Result<f64, String> {
    number(text, |c| c > 0.0, "a positive number, or inf for a hard margin")
}

fn not_negative(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}

fn gamma(text: &str) -> Result<Gamma, String> {
    match text {
        "scale" => Ok(Gamma::Scale),
        "auto" => Ok(Gamma::Auto),
        _ => number(text, not_negative, "scale, auto or a number that is not negative")
            .map(Gamma::Value),
    }
}

fn class_weight(text: &str) -> Result<ClassWeight, String> {
    if text == "balanced" {
        return Ok(ClassWeight::Balanced);
    }
    let expected = "balanced, or CLASS=WEIGHT pairs such as yes=5,no=1 with no negative weight";
    let entry = |entry: &str| {
        let (class, weight) = entry.rsplit_once('=').unwrap_or((entry, ""));
        Ok((class.trim().into(), number(weight.trim(), not_negative, expected)?))
    };
    text.split(',').map(entry).collect::<Result<_, String>>().map(ClassWeight::Given)
}
