//! The flags that describe the model to fit.

use clap::{Args, ValueEnum};
use margrave::{ClassWeight, Gamma, Kernel, Label, Perceptron, QualityMode, Scaling, Svm};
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
    #[arg(long)]
    kernel: Option<KernelName>,
    /// The price of a margin error; inf is the hard margin [default: 1]
    #[arg(short = 'C', value_parser = price, allow_hyphen_values = true)]
    c: Option<f64>,
    /// For rbf, poly and sigmoid: a number, scale for 1 / (features × variance), or auto for
    /// 1 / features [default: scale]
    #[arg(long, value_parser = gamma, allow_hyphen_values = true)]
    gamma: Option<Gamma>,
    /// The power of the poly kernel [default: 3]
    #[arg(long, allow_hyphen_values = true)]
    degree: Option<u32>,
    /// The constant term of the poly and sigmoid kernels [default: 0]
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    coef0: Option<f64>,
    /// A factor on C for each class: balanced, or a list such as yes=5,no=1
    #[arg(long, value_name = "WEIGHTS", value_parser = class_weight, allow_hyphen_values = true)]
    class_weight: Option<ClassWeight>,
    /// What the quality or uncertainty column does [default: weight]
    #[arg(long, value_name = "MODE", value_parser = choice::<QualityMode>())]
    quality_mode: Option<QualityMode>,
    /// How strongly it does so [default: 3 for weight, else 1]
    #[arg(long, value_name = "S", value_parser = finite, allow_hyphen_values = true)]
    quality_strength: Option<f64>,
    /// How features are scaled; the model remembers it [default: standard for tables, none for
    /// LIBSVM text]
    #[arg(long, value_parser = choice::<Scaling>())]
    scale: Option<Scaling>,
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
            ("--kernel", self.kernel.is_some()),
            ("-C", self.c.is_some()),
            ("--gamma", self.gamma.is_some()),
            ("--degree", self.degree.is_some()),
            ("--coef0", self.coef0.is_some()),
            ("--class-weight", self.class_weight.is_some()),
            ("--quality-mode", self.quality_mode.is_some()),
            ("--quality-strength", self.quality_strength.is_some()),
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

    pub fn is_precomputed(&self) -> bool {
        self.kernel == Some(KernelName::Precomputed)
    }

    pub fn perceptron(&self, training: &Training, seed: u64) -> Perceptron {
        let scaling = self.scale.unwrap_or(training.default_scaling);
        self.perceptron.settings().seed(seed).scaling(scaling)
    }

    /// The settings, with the defaults and the classes that `training` implies.
    pub fn svm(&self, training: &Training) -> Result<Svm> {
        let mut svm = Svm::default()
            .kernel(self.kernel())
            .c(self.c.unwrap_or(1.0))
            .class_weight(self.class_weight(training.dataset.targets().labels()?.classes())?)
            .quality_mode(self.quality_mode.unwrap_or_default())
            .scaling(self.scale.unwrap_or(training.default_scaling));
        svm.quality_strength = self.quality_strength;
        Ok(svm)
    }

    /// A warning for each flag that was given and changes nothing.
    pub fn idle_flags(&self, training: &Training) -> Vec<String> {
        use KernelName::{Poly, Rbf, Sigmoid};
        let (kernel, no_column) = ("with this kernel", "without --quality or --uncertainty");
        let name = self.kernel.unwrap_or(Rbf);
        let has_quality = training.dataset.quality().is_some();
        [
            ("--gamma", self.gamma.is_some(), matches!(name, Rbf | Poly | Sigmoid), kernel),
            ("--degree", self.degree.is_some(), name == Poly, kernel),
            ("--coef0", self.coef0.is_some(), matches!(name, Poly | Sigmoid), kernel),
            ("--quality-mode", self.quality_mode.is_some(), has_quality, no_column),
            ("--quality-strength", self.quality_strength.is_some(), has_quality, no_column),
        ]
        .into_iter()
        .filter(|&(_, given, applies, _)| given && !applies)
        .map(|(flag, _, _, reason)| format!("{flag} has no effect {reason}"))
        .collect()
    }

    fn kernel(&self) -> Kernel {
        let (gamma, coef0) = (self.gamma.unwrap_or_default(), self.coef0.unwrap_or(0.0));
        match self.kernel.unwrap_or(KernelName::Rbf) {
            KernelName::Rbf => Kernel::rbf(gamma),
            KernelName::Linear => Kernel::Linear,
            KernelName::Poly => Kernel::poly(self.degree.unwrap_or(3), gamma, coef0),
            KernelName::Sigmoid => Kernel::sigmoid(gamma, coef0),
            KernelName::Precomputed => Kernel::Precomputed,
        }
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
