//! The flags that describe the model to fit.

use crate::error::Result;
use clap::Args;
use margrave::internal::{KernelName, LearnerName};
use margrave::{ClassWeight, ErrorsMode, Gamma, LinearLoss, Penalty, QualityMode, Scaling};
use margrave_study::internal::ModelOptions;
use margrave_study::internal::refusal;

use super::perceptron::PerceptronArgs;
use super::{RunArgs, choice, finite, number};

#[derive(Args, Clone)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// A support vector machine for classes, numbers (svr) or outliers; a linear one, as
    /// scikit-learn's LinearSVC and LinearSVR; or Rosenblatt's perceptron
    #[arg(long, default_value = "svc", value_parser = choice::<LearnerName>())]
    learner: LearnerName,
    /// The kernel; with precomputed, feature j is the kernel value with training row j [default:
    /// rbf; on wide data, tune tries linear too]
    #[arg(long, value_delimiter = ',', value_parser = choice::<KernelName>())]
    kernel: Vec<KernelName>,
    /// The price of a margin error; inf is the hard margin [default: 1]
    #[arg(short = 'C', value_parser = price, allow_hyphen_values = true)]
    #[arg(value_delimiter = ',')]
    c: Vec<f64>,
    /// For nu-svc, nu-svr and one-class: the largest share of rows that are errors [default: 0.5]
    #[arg(long, value_parser = share, allow_hyphen_values = true, value_delimiter = ',')]
    nu: Vec<f64>,
    /// In regression, errors up to this cost nothing [default: 0.1, but 0 for linear-svr]
    #[arg(long, value_parser = width, allow_hyphen_values = true, value_delimiter = ',')]
    epsilon: Vec<f64>,
    /// Let a classifier give probabilities, and predict the most probable class
    #[arg(long)]
    probability: bool,
    /// For svc and svr: fit an approximate model with at most M support vectors, in time that grows only
    /// as the rows do [default: exact]
    #[arg(long, value_name = "M", allow_hyphen_values = true)]
    basis: Option<usize>,
    /// For rbf, laplacian, poly and sigmoid: a number, auto for 1 / features, or scale for
    /// 1 / (features × variance), which under laplacian is 1 / the mean L1 distance [default: scale]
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
    /// How features are scaled; the model remembers it [default: standard for tables, whole if they
    /// have vectors, none for LIBSVM text, lone vectors of length 1 and the tanimoto kernel]
    #[arg(long, value_parser = choice::<Scaling>())]
    #[arg(value_delimiter = ',')]
    scale: Vec<Scaling>,
    /// What --errors do: shrink noisy values, add the errors' logarithms as features, or both [default: both]
    #[arg(long, value_name = "MODE", value_parser = choice::<ErrorsMode>(), value_delimiter = ',')]
    errors_mode: Vec<ErrorsMode>,
    /// Learn each row's majority, or its likeliest class, in place of the --votes or --soft-labels
    #[arg(long)]
    hard_labels: bool,
    /// For linear-svc and linear-svr: what a miss costs [default: squared-hinge; epsilon-insensitive]
    #[arg(long, value_parser = choice::<LinearLoss>())]
    loss: Option<LinearLoss>,
    /// For linear-svc: what the weights cost; l1 leaves many at 0 [default: l2]
    #[arg(long, value_parser = choice::<Penalty>())]
    penalty: Option<Penalty>,
    /// For both: the constant feature whose weight is the intercept; 0 for none [default: 1]
    #[arg(long, value_name = "SIZE", value_parser = width, allow_hyphen_values = true)]
    intercept_scaling: Option<f64>,
    #[command(flatten)]
    perceptron: PerceptronArgs,
}

impl ModelArgs {
    /// The options, or an error if a flag does not belong with the learner or the command.
    pub fn options(&self, run: &RunArgs, seed: u64, takes_lists: bool) -> Result<ModelOptions> {
        let Self {
            learner,
            kernel,
            c,
            nu,
            epsilon,
            probability,
            basis,
            gamma,
            degree,
            coef0,
            class_weight,
            quality_mode,
            quality_strength,
            scale,
            errors_mode,
            hard_labels,
            loss,
            penalty,
            intercept_scaling,
            perceptron,
        } = self.clone();
        let PerceptronArgs { steps, target_error, order, no_threshold } = perceptron;
        let options = ModelOptions {
            learner,
            kernel,
            c,
            nu,
            epsilon,
            probability,
            basis,
            gamma,
            degree,
            coef0,
            class_weight,
            quality_mode,
            quality_strength,
            scale,
            errors_mode,
            hard_labels,
            loss,
            penalty,
            intercept_scaling,
            steps,
            target_error,
            order,
            no_threshold,
            seed,
        };
        options.check(takes_lists)?;
        match run.svm_flag().filter(|_| learner == LearnerName::Perceptron) {
            Some(flag) => Err(refusal(learner, flag).into()),
            None => Ok(options),
        }
    }
}

fn price(text: &str) -> Result<f64, String> {
    number(text, |c| c > 0.0, "a positive number, or inf for a hard margin")
}

fn share(text: &str) -> Result<f64, String> {
    number(text, |nu| nu > 0.0 && nu <= 1.0, "above 0 and at most 1")
}

fn width(text: &str) -> Result<f64, String> {
    number(text, not_negative, "a number that is not negative")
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
