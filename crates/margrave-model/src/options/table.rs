//! The table of options, in the order in which they are set and shown.

use margrave::Formulation as Form;
use margrave::internal::LearnerName::{
    LinearSvc, LinearSvr, NuSvc, NuSvr, OneClass, Perceptron, Svc, Svr,
};
use margrave::internal::{KernelName, LearnerName};
use margrave::{
    ClassWeight, ErrorsMode, FeatureWeights, Gamma, LinearLoss, Penalty, QualityMode, RowOrder,
    Scaling,
};

use super::option::{ModelOption, Shown};
use super::value::{Arity, Choice, Field};

/// Makes of each entry a [`ModelOption`], and a field of `OptionValues` and of `Setting`. An entry's
/// doc comment is its help.
macro_rules! options {
    ($($(#[doc = $help:literal])+ $field:ident: $type:ty { $($key:ident: $value:expr,)+ })+) => {
        /// Every option of a model.
        pub static OPTIONS: &[ModelOption] = &[$(ModelOption {
            $($key: $value,)+
            ..ModelOption::new::<$type>(stringify!($field), concat!($($help),+))
        }),+];

        /// What a user asks of the model. An empty field was not given.
        #[derive(Clone, Debug, Default)]
        #[expect(missing_docs, reason = "the table describes the options")]
        pub struct OptionValues {
            pub learner: Option<LearnerName>,
            $(pub $field: $type,)+
        }

        /// The options of one candidate or model. Those that do not apply are empty.
        #[derive(Clone, Debug, Default, PartialEq)]
        #[expect(missing_docs, reason = "the table describes the options")]
        pub struct Setting {
            pub learner: LearnerName,
            $(pub $field: <$type as Arity>::One,)+
        }

        options!(@fields OptionValues: $($field)+);
        options!(@fields Setting: $($field)+);
    };
    (@fields $owner:ident: $($field:ident)+) => {
        impl $owner {
            pub(super) fn fields(&self) -> impl Iterator<Item = (&'static ModelOption, &dyn Field)> {
                OPTIONS.iter().zip([$(&self.$field as &dyn Field),+])
            }

            pub(super) fn fields_mut(
                &mut self,
            ) -> impl Iterator<Item = (&'static ModelOption, &mut dyn Field)> {
                OPTIONS.iter().zip([$(&mut self.$field as &mut dyn Field),+])
            }
        }
    };
}

impl Choice for ErrorsMode {}
impl Choice for FeatureWeights {}
impl Choice for KernelName {}
impl Choice for LinearLoss {}
impl Choice for Penalty {}
impl Choice for QualityMode {}
impl Choice for RowOrder {}
impl Choice for Scaling {}

const WITH_KERNEL: &[LearnerName] = &[Svc, NuSvc, Svr, NuSvr, OneClass];
const SVMS: &[LearnerName] = &[Svc, NuSvc, Svr, NuSvr, OneClass, LinearSvc, LinearSvr];
const ALL: &[LearnerName] = &[Svc, NuSvc, Svr, NuSvr, OneClass, LinearSvc, LinearSvr, Perceptron];

options! {
    /// The kernel; with precomputed, feature j is the kernel value with training row j. On a table
    /// tune tries laplacian too, and on wide data linear
    kernel: Vec<KernelName> {
        learners: WITH_KERNEL,
        default: &["rbf"],
        shown: Shown::Always,
        svm: |svm| Some(&mut svm.kernel),
    }
    /// For rbf and laplacian: whether to learn how much each feature counts, along its range. On a
    /// table, tune tries both
    feature_weights: Vec<FeatureWeights> {
        placeholder: Some("HOW"),
        learners: &[Svc, NuSvc, Svr, NuSvr],
        default: &["none"],
        shown: Shown::IfChanged,
        svm: |svm| Some(&mut svm.feature_weights),
    }
    /// The loss function. On a table, tune squares it for laplacian and for learned weights
    loss: Vec<LinearLoss> {
        learners: &[Svc, Svr, LinearSvc, LinearSvr],
        default: &["hinge", "epsilon-insensitive", "squared-hinge", "epsilon-insensitive"],
        svm: |svm| Some(svm),
        only: &[
            (Svc, &["hinge", "squared-hinge"]),
            (Svr, &["epsilon-insensitive", "squared-epsilon-insensitive"]),
            (LinearSvc, &["squared-hinge", "hinge", "crammer-singer"]),
            (LinearSvr, &["epsilon-insensitive", "squared-epsilon-insensitive"]),
        ],
        linear: |linear| Some(&mut linear.loss),
    }
    /// For linear-svc: the penalty on the weights; l1 leaves many at 0
    penalty: Option<Penalty> {
        learners: &[LinearSvc],
        default: &["l2"],
        linear: |linear| Some(&mut linear.penalty),
    }
    /// For linear-svc and linear-svr: the constant feature whose weight is the intercept; 0 for none
    intercept_scaling: Option<f64> {
        placeholder: Some("SIZE"),
        learners: &[LinearSvc, LinearSvr],
        default: &["1"],
        shown: Shown::IfChanged,
        linear: |linear| Some(&mut linear.intercept_scaling),
    }
    /// The penalty on a margin error; inf is the hard margin
    c: Vec<f64> {
        name: "C",
        learners: &[Svc, Svr, NuSvr, LinearSvc, LinearSvr],
        default: &["1"],
        shown: Shown::Always,
        svm: |svm| Some(&mut svm.c),
        linear: |linear| Some(&mut linear.c),
    }
    /// For nu-svc, nu-svr and one-class: the largest share of rows that are errors
    nu: Vec<f64> {
        learners: &[NuSvc, NuSvr, OneClass],
        default: &["0.5"],
        shown: Shown::Always,
        svm: |svm| match &mut svm.formulation {
            Form::NuSvc(nu) | Form::NuSvr(nu) | Form::OneClass(nu) => Some(nu),
            _ => None,
        },
    }
    /// In regression, errors up to this cost nothing
    epsilon: Vec<f64> {
        learners: &[Svr, LinearSvr],
        default: &["0.1", "0"],
        shown: Shown::Always,
        svm: |svm| if let Form::Svr(epsilon) = &mut svm.formulation { Some(epsilon) } else { None },
        linear: |linear| Some(&mut linear.epsilon),
    }
    /// For rbf, laplacian, poly and sigmoid: a number, auto for 1 / features, or scale for
    /// 1 / (features × variance), which under laplacian is 1 / the mean L1 distance
    gamma: Vec<Gamma> {
        learners: WITH_KERNEL,
        default: &["scale"],
        shown: Shown::Always,
        svm: |svm| Some(svm.kernel.parameters_mut().0?),
    }
    /// For rbf and laplacian: the share of a second machine, with the plain rbf kernel, in each decision
    /// value. On a table, tune chooses it
    blend: Option<f64> {
        placeholder: Some("SHARE"),
        learners: &[Svc, Svr],
        default: &["0"],
        svm: |svm| Some(&mut svm.blend.share),
    }
    /// That machine's C
    blend_c: Option<f64> {
        name: "blend_C",
        placeholder: Some("C"),
        learners: &[Svc, Svr],
        default: &["1"],
        svm: |svm| Some(&mut svm.blend.c),
    }
    /// That machine's gamma
    blend_gamma: Option<Gamma> {
        placeholder: Some("GAMMA"),
        learners: &[Svc, Svr],
        default: &["scale"],
        svm: |svm| Some(&mut svm.blend.gamma),
    }
    /// The power of the poly kernel
    degree: Vec<u32> {
        learners: WITH_KERNEL,
        default: &["3"],
        shown: Shown::Always,
        svm: |svm| Some(svm.kernel.parameters_mut().1?),
    }
    /// The constant term of the poly and sigmoid kernels
    coef0: Vec<f64> {
        learners: WITH_KERNEL,
        default: &["0"],
        shown: Shown::Always,
        svm: |svm| Some(svm.kernel.parameters_mut().2?),
    }
    /// For svc and svr: fit an approximate model with at most M support vectors, in time that grows
    /// only as the rows do [default: exact]
    basis: Option<usize> {
        placeholder: Some("M"),
        learners: &[Svc, Svr],
        svm: |svm| Some(&mut svm.basis),
    }
    /// The most steps, of one row each [default: 100 for each row, and at least 10000]
    steps: Option<u64> {
        placeholder: Some("N"),
        learners: &[Perceptron],
        perceptron: |perceptron| Some(&mut perceptron.steps),
    }
    /// Stop once the mean squared error on the training rows is at most this
    target_error: Option<f64> {
        placeholder: Some("ERROR"),
        learners: &[Perceptron],
        shown: Shown::Never,
        perceptron: |perceptron| Some(&mut perceptron.target_error),
    }
    // Files are often sorted by class, and in sequence the last class would prevail.
    /// Which row a step takes
    order: Option<RowOrder> {
        learners: &[Perceptron],
        default: &["random"],
        shown: Shown::Never,
        perceptron: |perceptron| Some(&mut perceptron.order),
    }
    /// Keep the threshold at 0
    no_threshold: bool {
        learners: &[Perceptron],
        shown: Shown::Never,
    }
    /// A factor on C for each class: balanced, or a list such as yes=5,no=1
    class_weight: Option<ClassWeight> {
        placeholder: Some("WEIGHTS"),
        learners: &[Svc, NuSvc, LinearSvc],
        shown: Shown::Always,
        svm: |svm| Some(&mut svm.class_weight),
        linear: |linear| Some(&mut linear.class_weight),
    }
    /// How features are scaled; the model remembers it [default: standard for tables, whole if they
    /// have vectors, none for LIBSVM text, lone vectors of length 1 and the tanimoto kernel]
    scale: Vec<Scaling> {
        learners: ALL,
        svm: |svm| Some(&mut svm.scaling),
        linear: |linear| Some(&mut linear.scaling),
        perceptron: |perceptron| Some(&mut perceptron.scaling),
    }
    /// What --errors do: shrink noisy values, add the errors' logarithms as features, or both
    errors_mode: Vec<ErrorsMode> {
        placeholder: Some("MODE"),
        learners: SVMS,
        default: &["both"],
        svm: |svm| Some(&mut svm.errors_mode),
        linear: |linear| Some(&mut linear.errors_mode),
    }
    /// What the quality or uncertainty column does
    quality_mode: Vec<QualityMode> {
        placeholder: Some("MODE"),
        learners: SVMS,
        default: &["weight"],
        only: &[(LinearSvc, &["none", "weight"]), (LinearSvr, &["none", "weight"])],
        shown: Shown::Always,
        svm: |svm| Some(&mut svm.quality_mode),
    }
    /// How strongly it does so [default: 3 for weight, else 1]
    quality_strength: Vec<f64> {
        placeholder: Some("S"),
        learners: SVMS,
        shown: Shown::Always,
        svm: |svm| Some(&mut svm.quality_strength),
        linear: |linear| Some(&mut linear.quality_strength),
    }
    /// Learn each row's majority, or its likeliest class, in place of the --votes or --soft-labels
    hard_labels: bool {
        learners: ALL,
    }
    /// Let a classifier give probabilities, and predict the most probable class
    probability: bool {
        learners: &[Svc, NuSvc, LinearSvc],
        shown: Shown::Always,
        svm: |svm| Some(&mut svm.probability),
        linear: |linear| Some(&mut linear.probability),
    }
    /// Let decision values break ties between votes
    break_ties: bool {
        has_flag: false,
        learners: &[Svc, NuSvc],
        shown: Shown::Never,
        svm: |svm| Some(&mut svm.break_ties),
    }
    // The seed also shuffles the folds, so each command has its own flag for it.
    /// Decides a perceptron's start and order, the folds of the probabilities, and a basis
    seed: u64 {
        has_flag: false,
        learners: ALL,
        shown: Shown::Never,
        svm: |svm| Some(&mut svm.seed),
        linear: |linear| Some(&mut linear.seed),
        perceptron: |perceptron| Some(&mut perceptron.seed),
    }
}
