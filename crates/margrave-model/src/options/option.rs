//! What is declared of an option, and how it reaches a learner's settings.

use margrave::internal::LearnerName;
use margrave::{Error, Kernel, LinearSvm, Perceptron, Svm};

use super::value::{Arity, BOOLEAN, Field, Kind, OptionValue};

/// Finds an option's field in a learner's settings, if it has one.
type Accessor<L> = fn(&mut L) -> Option<&mut dyn Field>;

/// One entry of the table of options.
#[derive(Debug)]
pub struct ModelOption {
    /// Its name in messages, JSON and Python. The flag has hyphens for underscores.
    pub name: &'static str,
    /// What it does.
    pub help: &'static str,
    /// What stands for its value in `--help`, if not its name.
    pub placeholder: Option<&'static str>,
    /// Whether the command line makes a flag of it.
    pub has_flag: bool,
    /// The learners that take it.
    pub learners: &'static [LearnerName],
    /// Its default, or one for each of those learners. It has none if the data decides.
    pub default: &'static [&'static str],
    /// Whether `tune` takes several values.
    pub takes_list: bool,
    /// The words that it takes.
    pub words: fn() -> Vec<&'static str>,
    /// The learners that take only some of those words.
    pub(super) only: &'static [(LearnerName, &'static [&'static str])],
    pub(super) shown: Shown,
    pub(super) svm: Accessor<Svm>,
    pub(super) linear: Accessor<LinearSvm>,
    pub(super) perceptron: Accessor<Perceptron>,
    pub(super) noun: Option<&'static str>,
    pub(super) has_type: fn(&OptionValue) -> bool,
}

/// Where a setting shows an option that has a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shown {
    /// In its text and its JSON, which has the field even without a value.
    Always,
    /// In its text and its JSON.
    IfSet,
    /// In its JSON, and unless it is the default in its text.
    IfChanged,
    Never,
}

impl ModelOption {
    /// What follows from the type, and the usual for the rest.
    pub(super) const fn new<A: Arity>(name: &'static str, help: &'static str) -> Self {
        Self {
            name,
            help: help.trim_ascii(),
            placeholder: None,
            has_flag: true,
            learners: &[],
            default: &[],
            takes_list: A::IS_LIST,
            words: A::Item::words,
            only: &[],
            shown: Shown::IfSet,
            svm: |_| None,
            linear: |_| None,
            perceptron: |_| None,
            noun: A::Item::NOUN,
            has_type: |value| A::Item::read(value).is_some(),
        }
    }

    /// Whether it is only on or off.
    pub fn is_switch(&self) -> bool {
        self.noun == BOOLEAN
    }

    pub(super) fn default_for(&self, learner: LearnerName) -> Option<OptionValue> {
        let at = self.learners.iter().position(|&own| own == learner)?;
        self.default.get(at).or(self.default.first()).map(|text| OptionValue::parse(text))
    }

    /// Whether the value has its type, and is in its range.
    pub fn accepts(&self, value: &OptionValue) -> bool {
        (self.has_type)(value) && self.missed_range(value).is_none()
    }

    /// What it takes besides its words, such as "a number that is finite".
    pub fn range(&self) -> Option<String> {
        // No range of numbers has NaN, and none of counts has the largest.
        let outside = [OptionValue::Number(f64::NAN), OptionValue::Count(u64::MAX)];
        let (noun, range) = (self.noun?, outside.iter().find_map(|value| self.missed_range(value)));
        let text = range.map_or(noun.into(), |range| format!("{noun} that is {range}"));
        Some(text.replace("number that is positive", "positive number"))
    }

    /// A range is stated only in the learner's `check`, which a Rust program needs too. So we ask that.
    fn missed_range(&self, value: &OptionValue) -> Option<String> {
        let checked = match self.learners[0] {
            LearnerName::Perceptron => self.tried(Perceptron::default(), value)?.check(),
            learner if learner.is_linear() => self.tried(LinearSvm::start(learner), value)?.check(),
            // This kernel has all the parameters.
            learner => {
                self.tried(Svm::start(learner).kernel(Kernel::poly(1, 1.0, 0.0)), value)?.check()
            }
        };
        if let Err(Error::Parameter { expected, .. }) = checked { Some(expected) } else { None }
    }

    fn tried<L: Configurable>(&self, mut settings: L, value: &OptionValue) -> Option<L> {
        settings.field(self)?.put(value)?;
        Some(settings)
    }
}

/// The settings of a learner, as options reach them.
pub trait Configurable: Clone + Default {
    /// Valid settings of this learner, for the options to be set on.
    fn start(_learner: LearnerName) -> Self {
        Self::default()
    }

    fn field(&mut self, option: &ModelOption) -> Option<&mut dyn Field>;
}

impl Configurable for Svm {
    fn start(learner: LearnerName) -> Self {
        Self::default().formulation(learner.formulation(1.0))
    }

    fn field(&mut self, option: &ModelOption) -> Option<&mut dyn Field> {
        (option.svm)(self)
    }
}

impl Configurable for LinearSvm {
    fn field(&mut self, option: &ModelOption) -> Option<&mut dyn Field> {
        (option.linear)(self)
    }
}

impl Configurable for Perceptron {
    fn field(&mut self, option: &ModelOption) -> Option<&mut dyn Field> {
        (option.perceptron)(self)
    }
}
